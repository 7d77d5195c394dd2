"""The groups that metadata makes: values, keys that are set or not, pairs of values and numeric ranges."""

from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, Decimal
from functools import partial
from itertools import combinations, count, pairwise
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.metadata import Metadata
from evalglass_tui.model.scores import NO_ROWS, Codes, Floats, Mask, Rows
from evalglass_tui.triage.folding import Values, as_number, values_of
from evalglass_tui.triage.query import keyed, literal
from evalglass_tui.triage.slices.findings import Condition
from evalglass_tui.triage.slices.groups import SMALLEST, Absences, Family, Group, Groups, Memberships

KEYS_PAIRED = 12
_MOST_CELLS = 100_000
_FEWEST_IN_A_RANGE = 3

MOST_CUTS = 64
_LARGEST = 1e15  # past it, a number is an id that a float cannot hold


class _Key(NamedTuple):
    name: str
    values: Values
    groups: Memberships


class Pairs(Groups):
    """Each value of one key with each of another. The cells are worked out when needed, to save memory."""

    family = "pair or range"
    field = "meta"

    def __init__(self, keys: Sequence[_Key], labels: Sequence[Codes]) -> None:
        self._groups = [key.groups for key in keys]
        self._labels = labels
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
        return list(map(Memberships.labelled, self._groups, divmod(index, self._shape[1] - 1)))


class MetadataGroups(NamedTuple):
    groups: list[Groups]
    skipped_keys: tuple[str, ...]
    """Their values are nearly unique, so of no use."""
    keys_left_out: int


def metadata_groups(metadata: Metadata, numbers: Codes, most_keys: int) -> MetadataGroups:
    """Over the examples with these numbers."""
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
            ranges.append(Ranges("pair or range", "meta", lowest, highest, partial(_range, name)))
            if values.are_nearly_unique:
                continue
        describe = partial(_value, name, values.names, values.has_lists)
        groups = Memberships("value", "meta", size, values.places, values.labels, describe)
        if len(groups.labels):
            keys.append(_Key(name, values, groups))
        elif values.are_nearly_unique:
            skipped.append(name)
    keys.sort(key=lambda key: (len(key.values.names), key.name))
    presence = _presence(metadata, [name for name in names[:most_keys] if counts[name] < size], numbers)
    every = [*(key.groups for key in keys), Absences(presence), presence, *ranges, *_pairs(keys, size)]
    return MetadataGroups(every, tuple(skipped), len(names[most_keys:]))


def _presence(metadata: Metadata, names: Sequence[str], numbers: Codes) -> Memberships:
    """For each of these keys, the examples that have it."""
    holders = [np.flatnonzero(metadata[name].codes[numbers]) for name in names]

    def describe(label: int) -> tuple[Condition]:
        key = names[label]
        return (Condition("meta", key, "set", f"{keyed('meta', key)}:*", f"{key} is set", f"{key} is not set"),)

    labels = np.repeat(np.arange(len(names)), list(map(len, holders)))
    return Memberships("value", "meta", len(numbers), np.concatenate([NO_ROWS, *holders]), labels, describe)


def _pairs(keys: Sequence[_Key], size: int) -> list[Pairs]:
    def varies(values: Values) -> bool:
        return (len(values.names) > 1 or len(values.places) < size) and not values.are_nearly_unique

    paired = [key for key in keys if varies(key.values) and not key.values.has_lists][:KEYS_PAIRED]
    labels = {key.name: np.full(size, len(key.values.names), dtype=np.int32) for key in paired}
    for key in paired:
        labels[key.name][key.values.places] = key.values.labels
    return [
        Pairs((first, second), (labels[first.name], labels[second.name]))
        for first, second in combinations(sorted(paired, key=lambda key: key.name), 2)
        if len(first.values.names) * len(second.values.names) <= _MOST_CELLS
    ]


def _value(key: str, names: Sequence[str], has_lists: bool, label: int) -> tuple[Condition]:
    value = names[label]
    words = f"{key} has {value}" if has_lists and value != "[]" else f"{key}={value}"
    return (Condition("meta", key, value, f"{keyed('meta', key)}:{literal(value)}", words),)


def _range(key: str, operator: str, cut: str) -> Condition:
    return Condition("meta", key, operator + cut, keyed("meta", key) + operator + cut, key + operator + cut)


class Ranges(Groups):
    """First those over each cut, and then those up to each, both from the narrowest."""

    def __init__(
        self, family: Family, field: str, lowest: Floats, highest: Floats, describe: Callable[[str, str], Condition]
    ) -> None:
        """Per example, the extremes of its numbers, or NaN. `describe` is given an operator and a cut."""
        self.family = family
        self.field = field
        self._describe = describe
        self._cuts = _cuts(highest[np.abs(highest) <= _LARGEST])
        cuts = np.array(self._cuts, dtype=float)
        size = len(self._cuts)
        # Per side and example, the narrowest group that it is in. `size` stands for none.
        over = np.where(np.isnan(highest), size, size - np.searchsorted(cuts, highest))
        self._narrowest = over.astype(np.int8), np.searchsorted(cuts, lowest).astype(np.int8)

    def sums(self, weights: Floats) -> Floats:
        size = len(self._cuts)
        return np.concatenate([np.cumsum(np.bincount(side, weights, size + 1))[:size] for side in self._narrowest])

    def members(self, index: int) -> Mask:
        side, place = divmod(index, len(self._cuts))
        return self._narrowest[side] <= place

    def conditions(self, index: int) -> tuple[Condition, ...]:
        side, place = divmod(index, len(self._cuts))
        cut = self._cuts[place if side else -1 - place].normalize() + 0
        return (self._describe("<=" if side else ">", f"{cut:f}" if cut.adjusted() > -7 else f"{cut:e}"),)


class Lengths(Ranges):
    def __init__(self, field: str, lengths: Floats, describe: Callable[[str, str], Condition]) -> None:
        super().__init__("form", field, lengths, lengths, describe)
        self._lengths = lengths

    def is_slight(self, index: int) -> bool:
        """Whether the typical text on the longer side of the cut is less than twice as long as on the other."""
        inside = self.members(index)
        shorter, longer = sorted(float(np.nanmedian(self._lengths[side])) for side in (inside, ~inside))
        return longer < 2 * shorter


def extremes(size: int, examples: Rows, numbers: Floats) -> tuple[Floats, Floats]:
    """The lowest and the highest number of each example, from a list of which has which."""
    lowest = np.full(size, np.nan)
    highest = np.full(size, np.nan)
    np.fmin.at(lowest, examples, numbers)
    np.fmax.at(highest, examples, numbers)
    return lowest, highest


def _cuts(values: Floats) -> list[Decimal]:
    edges = np.unique(values)
    if len(edges) > MOST_CUTS + 1:
        edges = np.unique(np.quantile(values, np.linspace(0, 1, MOST_CUTS + 1), method="nearest"))
    return [_roundest(Decimal(repr(low)), Decimal(repr(high))) for low, high in pairwise(edges.tolist())]


def _roundest(low: Decimal, high: Decimal) -> Decimal:
    """The number with the fewest digits from `low` up to, but short of, `high`."""
    places = count(max(abs(low), abs(high)).adjusted() + 1, -1)
    steps = (Decimal(digit).scaleb(place) for place in places for digit in (5, 1))
    return next(cut for step in steps if (cut := (low / step).to_integral_value(ROUND_CEILING) * step) < high)
