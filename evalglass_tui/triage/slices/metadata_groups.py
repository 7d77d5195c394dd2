"""The groups that metadata makes: values, keys that are set or not, pairs of values and numeric ranges.

The groups made from text use the ranges too, for numeric fields and for lengths.
"""

from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, Decimal
from functools import partial
from itertools import combinations, count, pairwise
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.arrays import distinct_in
from evalglass_tui.model.metadata import Metadata
from evalglass_tui.model.scores import NO_ROWS, Codes, Floats, Mask, Rows
from evalglass_tui.triage.folding import Values, as_number, values_of
from evalglass_tui.triage.query import keyed, literal
from evalglass_tui.triage.slices.findings import Condition
from evalglass_tui.triage.slices.groups import SMALLEST, Absences, Family, Group, Groups, Memberships

_MOST_KEYS_PAIRED = 12
_MOST_CELLS = 100_000
_FEWEST_IN_A_RANGE = 3

_MOST_CUTS = 64
_LARGEST_CUT = 1e15  # past it, a number is an id that a float cannot hold


class _Key(NamedTuple):
    """A metadata key, with its values and the group of each value."""

    name: str
    values: Values
    groups: Memberships


class MetadataGroups(NamedTuple):
    groups: list[Groups]
    skipped_keys: tuple[str, ...]
    """The keys whose values are nearly unique, and so make no groups."""
    keys_left_out: int
    """The number of keys that were not looked at because there are too many."""


def metadata_groups(metadata: Metadata, numbers: Codes, most_keys: int) -> MetadataGroups:
    """Returns the groups that the commonest `most_keys` keys make among the examples with these numbers."""
    keys: list[_Key] = []
    ranges: list[Groups] = []
    skipped: list[str] = []
    size = len(numbers)
    counts = metadata.counts_among(numbers)
    names = sorted((name for name in counts if counts[name] >= SMALLEST), key=lambda name: -counts[name])
    for name in names[:most_keys]:
        progress.report("looking for causes")
        values = values_of(metadata[name], numbers)
        as_numbers = np.array(list(map(as_number, values.names)), dtype=float)
        is_numeric = np.count_nonzero(~np.isnan(as_numbers)) >= max(_FEWEST_IN_A_RANGE, len(as_numbers) / 2)
        if is_numeric:
            lowest, highest = extremes(size, values.places, as_numbers[values.labels])
            ranges.append(Ranges("pair or range", "meta", lowest, highest, partial(_range_condition, name)))
            if values.are_nearly_unique:
                continue
        describe = partial(_value_condition, name, values.names, values.has_lists)
        groups = Memberships("value", "meta", size, values.places, values.labels, describe)
        if len(groups.labels):
            keys.append(_Key(name, values, groups))
        elif values.are_nearly_unique:
            skipped.append(name)
    keys.sort(key=lambda key: (len(key.values.names), key.name))
    sometimes_missing = [name for name in names[:most_keys] if counts[name] < size]
    presence = _presence_groups(metadata, sometimes_missing, numbers)
    all_groups = [*(key.groups for key in keys), Absences(presence), presence, *ranges, *_pair_groups(keys, size)]
    return MetadataGroups(all_groups, tuple(skipped), keys_left_out=len(names[most_keys:]))


def _presence_groups(metadata: Metadata, names: Sequence[str], numbers: Codes) -> Memberships:
    """Returns a group for each of these keys, of the examples that have it."""
    holders = [np.flatnonzero(metadata[name].codes[numbers]) for name in names]

    def describe(label: int) -> tuple[Condition]:
        key = names[label]
        return (Condition("meta", key, "set", f"{keyed('meta', key)}:*", f"{key} is set", f"{key} is not set"),)

    labels = np.repeat(np.arange(len(names)), list(map(len, holders)))
    return Memberships("value", "meta", len(numbers), np.concatenate([NO_ROWS, *holders]), labels, describe)


class Pairs(Groups):
    """The groups that each value of one key makes with each value of another.

    Their members are worked out when needed, to save memory.
    """

    family = "pair or range"
    field = "meta"

    def __init__(self, keys: Sequence[_Key], labels: Sequence[Codes]) -> None:
        self._groups = [key.groups for key in keys]
        self._labels = labels
        # Each key has one extra label, for the examples that lack it.
        self._shape = [len(key.values.names) + 1 for key in keys]

    def sums(self, weights: Floats) -> Floats:
        rows, columns = self._shape
        cells = np.bincount(self._labels[0] * columns + self._labels[1], weights, rows * columns)
        return np.asarray(cells.reshape(self._shape)[:-1, :-1].ravel(), dtype=float)

    def members(self, index: int) -> Mask:
        first, second = self.halves(index)
        return first.members & second.members

    def conditions(self, index: int) -> tuple[Condition, ...]:
        return tuple(condition for half in self.halves(index) for condition in half.conditions)

    def halves(self, index: int) -> Sequence[Group]:
        first_label, second_label = divmod(index, self._shape[1] - 1)
        return [self._groups[0].labelled(first_label), self._groups[1].labelled(second_label)]


def _pair_groups(keys: Sequence[_Key], size: int) -> list[Pairs]:
    def varies(values: Values) -> bool:
        return (len(values.names) > 1 or len(values.places) < size) and not values.are_nearly_unique

    paired = [key for key in keys if varies(key.values) and not key.values.has_lists][:_MOST_KEYS_PAIRED]
    labels = {key.name: np.full(size, len(key.values.names), dtype=np.int32) for key in paired}
    for key in paired:
        labels[key.name][key.values.places] = key.values.labels
    return [
        Pairs((first, second), (labels[first.name], labels[second.name]))
        for first, second in combinations(sorted(paired, key=lambda key: key.name), 2)
        if len(first.values.names) * len(second.values.names) <= _MOST_CELLS
    ]


def _value_condition(key: str, names: Sequence[str], has_lists: bool, label: int) -> tuple[Condition]:
    value = names[label]
    words = f"{key} has {value}" if has_lists and value != "[]" else f"{key}={value}"
    return (Condition("meta", key, value, f"{keyed('meta', key)}:{literal(value)}", words),)


def _range_condition(key: str, operator: str, cut: str) -> Condition:
    return Condition("meta", key, operator + cut, keyed("meta", key) + operator + cut, key + operator + cut)


class Ranges(Groups):
    """The groups of examples whose number is over a cut, or up to a cut.

    The groups over each cut come first, and then those up to each. Both series start with the narrowest group.
    """

    def __init__(
        self, family: Family, field: str, lowest: Floats, highest: Floats, describe: Callable[[str, str], Condition]
    ) -> None:
        """Takes each example's lowest and highest number, or NaN. `describe` is called with an operator and a cut."""
        self.family = family
        self.field = field
        self._describe = describe
        self._cuts = _cuts(highest[np.abs(highest) <= _LARGEST_CUT])
        cuts = np.array(self._cuts, dtype=float)
        size = len(self._cuts)
        # For each side of the cuts, the narrowest group that each example is in. `size` stands for none.
        over = np.where(np.isnan(highest), size, size - np.searchsorted(cuts, highest))
        up_to = np.searchsorted(cuts, lowest)
        self._narrowest = over.astype(np.int8), up_to.astype(np.int8)
        self._with_a_number = np.flatnonzero(~np.isnan(highest)).astype(np.int32)  # of text, only a sample has one

    def sums(self, weights: Floats) -> Floats:
        size = len(self._cuts)
        weights = weights.take(self._with_a_number)
        sides = (side.take(self._with_a_number) for side in self._narrowest)
        return np.concatenate([np.cumsum(np.bincount(side, weights, size + 1))[:size] for side in sides])

    def members(self, index: int) -> Mask:
        side, place = divmod(index, len(self._cuts))
        return self._narrowest[side] <= place

    def conditions(self, index: int) -> tuple[Condition, ...]:
        is_up_to, place = divmod(index, len(self._cuts))
        cut = self._cuts[place if is_up_to else -1 - place].normalize() + 0  # adding zero turns -0 into 0
        operator = "<=" if is_up_to else ">"
        cut_text = f"{cut:f}" if cut.adjusted() > -7 else f"{cut:e}"
        return (self._describe(operator, cut_text),)


class Lengths(Ranges):
    """The ranges of the length of a text field."""

    def __init__(self, field: str, lengths: Floats, describe: Callable[[str, str], Condition]) -> None:
        super().__init__("form", field, lengths, lengths, describe)
        self._lengths = lengths

    def has_similar_sides(self, index: int) -> bool:
        """Whether the typical text on the longer side of the cut is less than twice as long as on the other."""
        inside = self.members(index)
        shorter, longer = sorted(float(np.nanmedian(self._lengths[side])) for side in (inside, ~inside))
        return longer < 2 * shorter


def extremes(size: int, examples: Rows, numbers: Floats) -> tuple[Floats, Floats]:
    """Returns the lowest and the highest number of each example, given which example has each of `numbers`."""
    lowest = np.full(size, np.nan)
    highest = np.full(size, np.nan)
    np.fmin.at(lowest, examples, numbers)
    np.fmax.at(highest, examples, numbers)
    return lowest, highest


def _cuts(values: Floats) -> list[Decimal]:
    """Returns round numbers, in ascending order, that fall between the distinct values or between their quantiles."""
    edges = distinct_in(values)
    if len(edges) > _MOST_CUTS + 1:
        edges = distinct_in(np.quantile(values, np.linspace(0, 1, _MOST_CUTS + 1), method="nearest"))
    return [_roundest(Decimal(repr(low)), Decimal(repr(high))) for low, high in pairwise(edges.tolist())]


def _roundest(low: Decimal, high: Decimal) -> Decimal:
    """Returns the number with the fewest digits that is at least `low` and less than `high`."""
    places = count(max(abs(low), abs(high)).adjusted() + 1, -1)
    steps = (Decimal(digit).scaleb(place) for place in places for digit in (5, 1))
    rounded_up = ((low / step).to_integral_value(ROUND_CEILING) * step for step in steps)
    return next(cut for cut in rounded_up if cut < high)
