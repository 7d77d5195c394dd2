"""Groups of the examples in which a number is over, or up to, some cut."""

from collections.abc import Callable
from decimal import ROUND_CEILING, Decimal
from itertools import count, pairwise

import numpy as np

from evalglass_tui.model.scores import Floats, Mask, Rows
from evalglass_tui.triage.slices.findings import Condition
from evalglass_tui.triage.slices.groups import Family, Groups

MOST_CUTS = 64
_LARGEST = 1e15  # past it, a number is an id that a float cannot hold


class Ranges(Groups):
    """First those over each cut, and then those up to each, both from the narrowest."""

    def __init__(
        self, family: Family, field: str, lowest: Floats, highest: Floats, describe: Callable[[str, str], Condition]
    ) -> None:
        """Per example, the extremes of its numbers, or NaN. `describe` is given an operator and a cut."""
        self.family, self.field, self._describe = family, field, describe
        self._cuts = _cuts(highest[np.abs(highest) <= _LARGEST])
        cuts, size = np.array(self._cuts, dtype=float), len(self._cuts)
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
    lowest, highest = np.full(size, np.nan), np.full(size, np.nan)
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
