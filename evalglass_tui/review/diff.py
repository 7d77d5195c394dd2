"""Two runs, paired metric by metric and item by item."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evalglass_tui import progress
from evalglass_tui.model.measurement import Delta, Direction
from evalglass_tui.model.metric import Metric, agreed_direction
from evalglass_tui.model.run import Fingerprint, Run
from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.stats.estimates import TOLERANCE, close
from evalglass_tui.stats.pairing import ABSENT, Pairing, PerExample, paired_delta
from evalglass_tui.stats.significance import Significance, holm, significance

# Worst first. "changed" is a move in an unknown direction, and "unscored" counts on neither side.
MOVES = ("worse", "lost", "dropped", "changed", "better", "regained", "added", "unscored", "same")
REAL_MOVES = MOVES[:-2]
Moves = NDArray[np.int8]
NO_GATE = "no gate"


@dataclass(frozen=True, eq=False)
class MetricDiff:
    """`before`, `after` and `moves` have one entry per example id on either side."""

    name: str
    parent: Metric | None
    candidate: Metric | None
    direction: Direction | None
    before: PerExample
    after: PerExample
    moves: Moves
    is_compared: bool
    """False where the runs are not comparable and that is not waived. The delta then has no outcome."""

    @property
    def either(self) -> Metric:
        """The candidate's, unless it is gone."""
        side = self.candidate or self.parent
        assert side is not None
        return side

    @property
    def title(self) -> str:
        return self.either.title

    @property
    def is_paired(self) -> Mask:
        return (self.before.counting > 0) & (self.after.counting > 0)

    @property
    def repeated(self) -> Mask:
        """The id has several scores on a side."""
        return (self.before.scores > 1) | (self.after.scores > 1)

    @property
    def differences(self) -> Floats:
        """Candidate minus parent, for each example that is paired."""
        with np.errstate(over="ignore"):
            gaps = np.nan_to_num(self.after.value - self.before.value)
        gaps[self.repeated & (self.moves == MOVES.index("same"))] = 0  # means can differ in their last digit
        return gaps[self.is_paired]

    @cached_property
    def delta(self) -> Delta:
        return self.delta_of(self.differences)

    def delta_of(self, differences: Floats) -> Delta:
        delta = paired_delta(self.name, differences, self.direction or "higher_is_better")
        if self.is_compared and self.direction:
            is_negligible = delta.interval and self.parent and abs(delta.delta or 0) < self.parent.negligible_change
            return delta.model_copy(update={"outcome": "within_noise"}) if is_negligible else delta
        outcome = "direction_unknown" if self.is_compared else "not_comparable"
        return delta.model_copy(update={"outcome": outcome, "direction_adjusted_delta": None})

    @property
    def has_moved_beyond_noise(self) -> bool:
        interval = self.delta.interval
        return interval is not None and not interval.lower <= 0 <= interval.upper

    @cached_property
    def moves_are_flips(self) -> bool:
        return all(side.is_binary for side in (self.parent, self.candidate) if side) and not self.repeated.any()

    @cached_property
    def significance(self) -> Significance:
        return significance(self.differences, binary=self.moves_are_flips)

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(zip(MOVES, np.bincount(self.moves, minlength=len(MOVES)).tolist(), strict=True))

    @property
    def can_gate(self) -> bool:
        return self.candidate is not None and self.candidate.can_gate

    @property
    def is_decisive(self) -> bool:
        """Whether a regression in it rejects the candidate. In a format without gates, every score is."""
        return self.can_gate or (self.candidate is not None and self.candidate.gate is None and not self.is_usage)

    @property
    def is_usage(self) -> bool:
        return any(side.is_usage for side in (self.parent, self.candidate) if side)

    @property
    def is_run_level(self) -> bool:
        return any(side.is_run_level for side in (self.parent, self.candidate) if side)

    @property
    def delta_is_not_the_difference(self) -> bool:
        """Subtracting the two values gives another number, as when items are unpaired or a value is a median."""
        old, new = (side.measured.value if side else None for side in (self.parent, self.candidate))
        if old is None or new is None or self.delta.delta is None:
            return False
        return not close(new - old, self.delta.delta)


class SettingChange(NamedTuple):
    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, eq=False)
class Diff:
    parent: Run
    candidate: Run
    metrics: dict[str, MetricDiff]

    @property
    def changed_dimensions(self) -> dict[str, Fingerprint]:
        return self.candidate.differs_from(self.parent)

    @property
    def changed_settings(self) -> list[SettingChange]:
        old, new = self.parent.settings, self.candidate.settings
        both = ((name, old.get(name), new.get(name)) for name in {**new, **old})
        return [
            SettingChange(name, was.shown if was else None, now.shown if now else None)
            for name, was, now in both
            if was != now
        ]

    @property
    def trusted(self) -> bool:
        return self.parent.trusted and self.candidate.trusted

    @cached_property
    def adjusted_p(self) -> dict[str, float]:
        """Holm's adjustment across the metrics that have a test."""
        tested = {name: p for name, metric in self.metrics.items() if (p := metric.significance.p) is not None}
        return dict(zip(tested, holm(list(tested.values())), strict=True))

    @property
    def is_compared(self) -> bool:
        return all(metric.is_compared for metric in self.metrics.values())

    def compared_anyway(self) -> Self:
        return replace(self, metrics={name: replace(m, is_compared=True) for name, m in self.metrics.items()})


def diff_runs(parent: Run, candidate: Run) -> Diff:
    pairing = Pairing(parent.scores, candidate.scores)
    names = {**candidate.metrics, **parent.metrics}
    comparable = not candidate.incomparable_in(parent)
    metrics = {}
    for done, name in enumerate(names):
        progress.report("comparing", done / len(names))
        metrics[name] = _diff_metric(name, parent.metrics.get(name), candidate.metrics.get(name), pairing, comparable)
    return Diff(parent, candidate, metrics)


def _diff_metric(
    name: str, parent: Metric | None, candidate: Metric | None, pairing: Pairing, comparable: bool
) -> MetricDiff:
    direction = agreed_direction(filter(None, (parent, candidate)))
    before, after = pairing.sides(name, direction)
    metric = MetricDiff(name, parent, candidate, direction, before, after, _moves(before, after, direction), comparable)
    if metric.is_usage:  # it is the scores that say which items were lost, dropped or added
        metric.moves[~metric.is_paired] = MOVES.index("unscored")
    return metric


def _moves(before: PerExample, after: PerExample, direction: Direction | None) -> Moves:
    old, new = before.value, after.value
    with np.errstate(over="ignore"):
        still = np.isclose(new, old, rtol=0, atol=TOLERANCE)
    first_match = {
        "dropped": after.row == ABSENT,
        "added": before.row == ABSENT,
        "unscored": np.isnan(old) & np.isnan(new),
        "lost": np.isnan(new),
        "regained": np.isnan(old),
        "same": still,
        "changed": np.full(len(old), direction is None),
        "better": (new > old) == (direction == "higher_is_better"),
    }
    codes = [MOVES.index(move) for move in first_match]
    return np.select(list(first_match.values()), codes, MOVES.index("worse")).astype(np.int8)


class Change(NamedTuple):
    kind: str
    metric: str
    before: str | int | None
    """None if it was not there."""
    after: str | int | None
    code: str | None = None
    """A cluster's."""


def changes(diff: Diff) -> Iterator[Change]:
    for name, metric in diff.metrics.items():
        before, after = metric.parent, metric.candidate
        if before is None or after is None:
            was, now = ((side.recorded_result or NO_GATE) if side else None for side in (before, after))
            yield Change("metric", name, was, now)
            continue
        if before.recorded_result != after.recorded_result:
            yield Change("gate", name, before.recorded_result, after.recorded_result)
        if before.authority != after.authority:
            yield Change("authority", name, _authority(before), _authority(after))
    old, new = ({(c.metric, c.code): c.count for c in side.clusters} for side in (diff.parent, diff.candidate))
    for key in new | old:
        if old.get(key) != new.get(key):
            yield Change("cluster", key[0], old.get(key), new.get(key), key[1])


def _authority(metric: Metric) -> str:
    """A value of the JSON, so it keeps the reason codes."""
    if metric.authority is None:
        return "none"
    return "can gate" if metric.can_gate else f"cannot gate ({', '.join(metric.authority.reasons)})"
