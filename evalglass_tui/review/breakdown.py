"""Each metric's mean, interval and change for each value of a metadata key, or of what an agent did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.arrays import distinct_in
from evalglass_tui.model.measurement import Delta, Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Rows, ScoreTable
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.estimates import ALPHA, measure
from evalglass_tui.stats.significance import holm, paired_p
from evalglass_tui.triage.folding import as_number
from evalglass_tui.triage.grouping import Grouping, grouping_by
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.transcripts.behaviour import Behaviour

MOST_GROUPS = 500


@dataclass(frozen=True, eq=False)
class GroupFigures:
    """The figures of one metric in one group of examples."""

    metric: Metric
    group: str | None
    """The metadata value that the group shares, or None for the examples that lack the key."""
    filter: str
    """The filter that lists the group's items."""
    rows: Rows
    measured: Measurement
    delta: Delta | None = None
    """The change since the parent, if there is a diff."""


class MetricBreakdown(NamedTuple):
    metric: Metric
    overall: Measurement
    groups: list[GroupFigures]
    """The metric's figures by group: in numeric order if the values are numbers, and otherwise the worst first."""


@dataclass(frozen=True, eq=False)
class Breakdown:
    """Some metrics of a run, broken down by the values of one metadata key."""

    items: Items
    key: str
    metrics: list[MetricBreakdown]
    groups: list[str | None]
    """The key's values, the largest group first. A None at the end stands for the examples that lack the key."""
    left_out: int
    """The number of small groups that were left out because there are more than MOST_GROUPS."""
    has_lists: bool
    """Whether some values are lists, in which case an example can be in several groups."""
    is_nearly_unique: bool
    """Whether the key has so many values that it names examples rather than groups them."""
    diff: Diff | None
    behaviour: Behaviour | None
    """What the agent did, if the key is of that and no metadata."""


def break_down(items: Items, typed_key: str, metrics: Sequence[Metric], rows: Rows, diff: Diff | None) -> Breakdown:
    """Returns the breakdown of some metrics by a key, counting only the scores in `rows`.

    A metric that has no item scores is left out.
    """
    grouping = grouping_by(items.examples, typed_key)
    key = grouping.key
    values = grouping.values_of(items.examples.of_score[rows])
    sizes = np.bincount(values.labels, minlength=len(values.names))
    places_in_label_order = values.places[np.argsort(values.labels, kind="stable")]
    rows_by_label = np.split(rows[places_in_label_order], np.cumsum(sizes)[:-1])
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS].tolist()
    members: dict[str | None, Rows] = {values.names[label]: rows_by_label[label] for label in largest}
    if len(rows_without_key := np.delete(rows, values.places)):
        members[None] = rows_without_key
    broken_down = []
    for done, metric in enumerate(metrics):
        progress.report("breaking down", done / len(metrics))
        overall = _measure_mean(items.run, metric, _rows_of_metric(items.scores, metric, rows))
        if overall.n:
            groups = list(_group_figures(items.run, metric, grouping, members))
            if diff:
                groups = _with_deltas(groups, diff.metrics[metric.name], items.run)
            broken_down.append(MetricBreakdown(metric, overall, _sorted_groups(groups, metric)))
    left_out = len(sizes) - len(largest)
    examples = distinct_in(items.examples.of_score[rows])
    is_nearly_unique = grouping.values_of(examples).are_nearly_unique
    return Breakdown(
        items,
        key,
        broken_down,
        list(members),
        left_out,
        values.has_lists,
        is_nearly_unique,
        diff,
        grouping.behaviour,
    )


def _rows_of_metric(scores: ScoreTable, metric: Metric, rows: Rows) -> Rows:
    return np.compress(scores.metric.codes[rows] == scores.metric.code_of.get(metric.name, -1), rows)


def _group_figures(
    run: Run, metric: Metric, grouping: Grouping, members: dict[str | None, Rows]
) -> Iterator[GroupFigures]:
    for name, rows in members.items():
        if len(metric_rows := _rows_of_metric(run.scores, metric, rows)):
            query = f"metric:{literal(metric.name)} {grouping.term_for(name)}"
            yield GroupFigures(metric, name, query, metric_rows, _measure_mean(run, metric, metric_rows))


def _measure_mean(run: Run, metric: Metric, rows: Rows) -> Measurement:
    """Returns the mean of these rows, with its interval.

    Repeats of an example are averaged first, or the interval would be too narrow.
    """
    scores = run.scores
    counted = rows[scores.is_counted[rows]]
    _, firsts, example, repeats = np.unique(
        scores.example_key(counted), return_index=True, return_inverse=True, return_counts=True
    )
    values = np.bincount(example, scores.value[counted] / repeats[example]).astype(float)
    # Repeats that all agree give only zeros and ones, for which a t interval may have no width.
    is_binary = (metric.is_binary or metric.counts_passes) and bool(np.isin(values, (0, 1)).all())
    is_binary |= metric.is_binary and len(values) == len(counted)
    score_range = (0.0, 1.0) if metric.is_binary else metric.score_range
    total = len(distinct_in(scores.example_key(rows)))
    return measure(
        values, total, "mean", binary=is_binary, score_range=score_range, clusters=run.clusters_at(counted[firsts])
    )


def _with_deltas(groups: list[GroupFigures], metric: MetricDiff, run: Run) -> list[GroupFigures]:
    """Returns the groups, each with its change since the parent.

    A change is called real only if it holds after Holm's correction for the number of groups.
    """
    difference_of_row = np.full(len(run.scores), np.nan)
    difference_of_row[metric.after.row[metric.is_paired]] = metric.differences
    paired_rows = [group.rows[~np.isnan(difference_of_row[group.rows])] for group in groups]
    p_values = [
        paired_p(difference_of_row[rows], metric.moves_are_flips, run.clusters_at(rows)) for rows in paired_rows
    ]
    with_deltas = []
    for group, rows, p in zip(groups, paired_rows, holm(p_values), strict=True):
        delta = metric.delta_of(difference_of_row[rows], run.clusters_at(rows))
        if delta.outcome in ("improvement", "regression") and p >= ALPHA:
            delta = delta.model_copy(update={"outcome": "within_noise"})
        with_deltas.append(replace(group, delta=delta))
    return with_deltas


def _sorted_groups(groups: list[GroupFigures], metric: Metric) -> list[GroupFigures]:
    """Returns the groups in the order of `MetricBreakdown.groups`, with the examples that lack the key last."""
    named = [group for group in groups if group.group is not None]
    numbers = {group: as_number(group.group or "") for group in named}
    if None in numbers.values():
        sign = -1 if metric.is_high_bad else 1
        named.sort(key=lambda group: (not group.measured.n, sign * (group.measured.value or 0), -group.measured.n))
    else:
        named.sort(key=lambda group: numbers[group] or 0)
    return named + [group for group in groups if group.group is None]
