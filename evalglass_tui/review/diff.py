"""Two runs, paired metric by metric and item by item."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evalglass_tui import progress
from evalglass_tui.model.measurement import Delta, Direction
from evalglass_tui.model.metric import Metric, agreed_direction
from evalglass_tui.model.run import Fingerprint, Run
from evalglass_tui.model.scores import Floats, Mask, ScoreTable
from evalglass_tui.stats.estimates import ORDER_STATISTICS, TOLERANCE, Clusters, aggregate, is_close
from evalglass_tui.stats.losses import Losses
from evalglass_tui.stats.pairing import ABSENT, Pairing, PerExample, paired_delta
from evalglass_tui.stats.significance import Significance, holm, significance
from evalglass_tui.stats.unpaired import Gap, summary_of, unpaired_delta

# What can happen to an example between two runs, the worst first. "changed" is a move in a metric whose direction is
# unknown, and "unscored" means that the example has a score that counts in neither run.
MOVES = ("worse", "lost", "dropped", "changed", "better", "regained", "added", "unscored", "same")
REAL_MOVES = MOVES[:-2]
"""The moves in which something changed: all but "unscored" and "same"."""
Moves = NDArray[np.int8]
"""An array of indexes into MOVES."""


@dataclass(frozen=True, eq=False)
class MetricDiff:
    """One metric of two runs, paired by example.

    `before`, `after` and `moves` have one entry for each example id that either run has for the metric.
    """

    name: str
    parent: Metric | None
    candidate: Metric | None
    direction: Direction | None
    before: PerExample
    after: PerExample
    moves: Moves
    is_compared: bool
    """Whether the runs are comparable in it, or the user waived that. If not, its outcome is "not_comparable"."""
    clusters: Clusters = None
    """The cluster of each example in the candidate."""

    @property
    def either(self) -> Metric:
        """The candidate's metric, or the parent's if the candidate lacks it."""
        side = self.candidate or self.parent
        assert side is not None
        return side

    @property
    def title(self) -> str:
        return self.either.title

    @property
    def is_paired(self) -> Mask:
        """For each example, whether it has a score that counts in both runs."""
        return (self.before.counting > 0) & (self.after.counting > 0)

    @property
    def repeated(self) -> Mask:
        """For each example, whether its id has several scores in either run."""
        return (self.before.scores > 1) | (self.after.scores > 1)

    @cached_property
    def differences(self) -> Floats:
        """The candidate's value minus the parent's, for each paired example."""
        with np.errstate(over="ignore"):
            gaps = np.nan_to_num(self.after.value - self.before.value)
        gaps[self.repeated & (self.moves == MOVES.index("same"))] = 0  # means can differ in their last digit
        return gaps[self.is_paired]

    def clusters_of(self, examples: Mask) -> Clusters:
        return None if self.clusters is None else self.clusters[examples]

    @property
    def worse_sign(self) -> int:
        """The sign of a change for the worse. With no direction, the way that the metric moved may be the worse."""
        if self.direction is None:
            return 1 if self.change > 0 else -1
        return -1 if self.direction == "higher_is_better" else 1

    @cached_property
    def losses(self) -> Losses:
        return Losses(self.worse_sign * self.differences, self.clusters_of(self.is_paired))

    def with_values(self, old: Floats, new: Floats) -> Self:
        """Returns the diff that other values for each example would give."""
        before, after = (
            side._replace(value=values, counting=(~np.isnan(values)).astype(np.int32))
            for side, values in ((self.before, old), (self.after, new))
        )
        return replace(self, before=before, after=after, moves=_classify_moves(before, after, self.direction))

    @cached_property
    def gap(self) -> Gap | None:
        """The candidate's value minus the parent's, where a run lacks its scores and stores enough for a test."""
        if not (self.parent and self.candidate and self.lacks_scores):
            return None
        old, new = summary_of(self.parent, self.before.value), summary_of(self.candidate, self.after.value)
        return Gap.between(old, new) if old and new else None

    @property
    def gap_for_the_worse(self) -> Gap | None:
        """The gap, turned so that a change for the worse is above zero, as in `losses`."""
        return -self.gap if self.gap and self.worse_sign < 0 else self.gap

    @property
    def lacks_scores(self) -> bool:
        return any(side.lacks_scores for side in (self.parent, self.candidate) if side)

    @property
    def has_moved_its_items(self) -> bool:
        """Whether it is a figure that has items of its own in one run, and rests on another metric's in the other."""
        if not (self.parent and self.candidate) or self.lacks_scores:
            return False
        return bool(self.parent.made_from) != bool(self.candidate.made_from) and len(self.moves) > 0

    @cached_property
    def delta(self) -> Delta:
        if self.gap:
            return self._judged(unpaired_delta(self.name, self.gap, self.direction or "higher_is_better"))
        return self.delta_of(self.differences, self.clusters_of(self.is_paired))

    def delta_of(self, differences: Floats, clusters: Clusters) -> Delta:
        """Returns the mean change and its outcome for some of the paired differences, such as those of one group."""
        return self._judged(paired_delta(self.name, differences, self.direction or "higher_is_better", clusters))

    def _judged(self, delta: Delta) -> Delta:
        """Returns a change with the outcome that it has in this metric, where it may be negligible or mean nothing."""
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
        """Whether every move is from 0 to 1 or back: the metric is binary, and no repeats are averaged."""
        return all(side.is_binary for side in (self.parent, self.candidate) if side) and not self.repeated.any()

    @cached_property
    def significance(self) -> Significance:
        return significance(self.differences, self.moves_are_flips, self.clusters_of(self.is_paired))

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of examples that made each of MOVES."""
        return dict(zip(MOVES, np.bincount(self.moves, minlength=len(MOVES)).tolist(), strict=True))

    @property
    def can_gate(self) -> bool:
        return self.candidate is not None and self.candidate.can_gate

    @property
    def is_decisive(self) -> bool:
        """Whether a regression in it rejects the candidate. In a format without gates, all but usage metrics do."""
        return self.can_gate or (self.candidate is not None and self.candidate.gate is None and not self.is_usage)

    @property
    def is_neutral(self) -> bool:
        """Whether no move in it is good or bad, since the settings say so or it may be no score at all."""
        return self.either.settings.direction == "none" or self.is_possible

    @property
    def is_possible(self) -> bool:
        """Whether it only may be a score. One that either run knows for a score is reviewed."""
        return all(side.is_possible for side in (self.parent, self.candidate) if side)

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The metric's value in the parent and in the candidate."""
        old, new = (side.measured.value if side else None for side in (self.parent, self.candidate))
        return old, new

    @property
    def change(self) -> float:
        """The mean change of the pairs or, with none, the change in its value."""
        if self.delta.delta is not None:
            return self.delta.delta
        old, new = self.values
        return 0.0 if old is None or new is None else new - old

    @property
    def is_change_of_another_figure(self) -> bool:
        """Whether the metric is a median, minimum or maximum, while its change is that of the mean of its pairs."""
        return self.either.aggregation in ORDER_STATISTICS and self.delta.n_paired > 0

    @cached_property
    def has_improved(self) -> bool:
        """Whether the mean improved beyond noise, and the metric's own figure is no worse on the same pairs."""
        if self.delta.outcome != "improvement" or not self.is_change_of_another_figure:
            return self.delta.outcome == "improvement"
        was, now = (
            aggregate(side.value[self.is_paired], self.either.aggregation) or 0.0 for side in (self.before, self.after)
        )
        return self.worse_sign * (now - was) <= TOLERANCE

    @property
    def is_usage(self) -> bool:
        return any(side.is_usage for side in (self.parent, self.candidate) if side)

    @property
    def is_run_level(self) -> bool:
        return any(side.is_run_level for side in (self.parent, self.candidate) if side)

    @property
    def delta_differs_from_value_gap(self) -> bool:
        """Whether the paired delta differs from the candidate's value minus the parent's.

        That happens when some items are unpaired, or when the value is not a mean.
        """
        old, new = self.values
        if old is None or new is None or self.delta.delta is None:
            return False
        return not is_close(new - old, self.delta.delta)


class SettingChange(NamedTuple):
    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, eq=False)
class Diff:
    """A parent and a candidate, with a diff for each metric that either has."""

    parent: Run
    candidate: Run
    metrics: dict[str, MetricDiff]

    @property
    def changed_fingerprints(self) -> dict[str, Fingerprint]:
        """The fingerprints in which the two runs differ, by name."""
        return self.candidate.differing_fingerprints(self.parent)

    @property
    def changed_parts(self) -> set[str]:
        """The parts of the runs' inputs that differ, going by the runner's own fingerprints."""
        return {fingerprint.part for fingerprint in self.changed_fingerprints.values()}

    @property
    def changed_settings(self) -> list[SettingChange]:
        old, new = self.parent.settings, self.candidate.settings
        changed = []
        for name in {**new, **old}:
            was, now = old.get(name), new.get(name)
            if was != now:
                changed.append(SettingChange(name, was.shown if was else None, now.shown if now else None))
        return changed

    @property
    def trusted(self) -> bool:
        return self.parent.trusted and self.candidate.trusted

    @cached_property
    def adjusted_p(self) -> dict[str, float]:
        """The p-value of each metric that has a test, after Holm's adjustment across those metrics."""
        p_values = {name: metric.significance.p for name, metric in self.metrics.items()}
        tested = {name: p for name, p in p_values.items() if p is not None}
        return dict(zip(tested, holm(list(tested.values())), strict=True))

    @property
    def is_compared(self) -> bool:
        return all(metric.is_compared for metric in self.metrics.values())

    def with_metrics(self, metrics: Iterable[MetricDiff]) -> Self:
        """Returns the diff with these in place of the metrics that have their names."""
        return replace(self, metrics=self.metrics | {metric.name: metric for metric in metrics})

    def compared_except_in(self, names: Collection[str]) -> Self:
        """Returns the diff with the outcomes that it has if the runs are comparable in all but these metrics."""
        return self.with_metrics(replace(own, is_compared=name not in names) for name, own in self.metrics.items())


def diff_runs(parent: Run, candidate: Run) -> Diff:
    pairing = Pairing(parent.scores, candidate.scores)
    names = {**candidate.metrics, **parent.metrics}
    comparable = not candidate.incomparable_in(parent)
    metrics = {}
    for done, name in enumerate(names):
        progress.report("comparing", done / len(names))
        metrics[name] = _diff_metric(name, parent, candidate, pairing, comparable)
    return Diff(parent, candidate, metrics)


def _diff_metric(name: str, parent_run: Run, candidate_run: Run, pairing: Pairing, comparable: bool) -> MetricDiff:
    parent, candidate = parent_run.metrics.get(name), candidate_run.metrics.get(name)
    direction = agreed_direction(filter(None, (parent, candidate)))
    before, after = pairing.sides(name, direction)
    moves = _classify_moves(before, after, direction)
    clusters = candidate_run.clusters_at(after.row) if candidate else None
    metric = MetricDiff(name, parent, candidate, direction, before, after, moves, comparable, clusters)
    # Examples that were only not logged, or are listed under another metric, are not dropped or added.
    if (metric.lacks_scores and parent and candidate) or metric.has_moved_its_items:
        metric.moves[:] = MOVES.index("unscored")
    elif metric.is_run_level:
        _mark_changed_texts(metric, parent_run.scores, candidate_run.scores)
    if metric.is_usage:  # lost, dropped and added items are reported under the real scores, not under usage
        metric.moves[~metric.is_paired] = MOVES.index("unscored")
    return metric


def _mark_changed_texts(metric: MetricDiff, old: ScoreTable, new: ScoreTable) -> None:
    """Marks the examples whose scores are known only as text as changed, or as the same."""
    for place in np.flatnonzero(metric.moves == MOVES.index("unscored")).tolist() if old.text and new.text else ():
        was, now = old.text_at(metric.before.row[place]), new.text_at(metric.after.row[place])
        if was and now:
            metric.moves[place] = MOVES.index("same" if was == now else "changed")


def _classify_moves(before: PerExample, after: PerExample, direction: Direction | None) -> Moves:
    old, new = before.value, after.value
    with np.errstate(over="ignore", invalid="ignore"):
        is_same = (new == old) | (abs(new - old) <= TOLERANCE)
    # The first condition that holds names the move. If none does, the example got worse.
    conditions = {
        "dropped": after.row == ABSENT,
        "added": before.row == ABSENT,
        "unscored": np.isnan(old) & np.isnan(new),
        "lost": np.isnan(new),
        "regained": np.isnan(old),
        "same": is_same,
        "changed": np.full(len(old), direction is None),
        "better": (new > old) == (direction == "higher_is_better"),
    }
    codes = [np.int8(MOVES.index(move)) for move in conditions]
    return np.select(list(conditions.values()), codes, np.int8(MOVES.index("worse")))
