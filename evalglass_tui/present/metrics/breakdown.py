"""A breakdown as a list with interval bars, and as JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalglass_tui.files.paths import short_path
from evalglass_tui.model.measurement import Delta, MetricChange
from evalglass_tui.number_text import number, span
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Axis, Scale
from evalglass_tui.present.layout import and_more, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.changes import change_cell, change_sentence, plain_change
from evalglass_tui.present.metrics.table import counted_of_total
from evalglass_tui.present.scores.table import items_listing
from evalglass_tui.present.text import line
from evalglass_tui.review.breakdown import Breakdown, GroupFigures, MetricBreakdown
from evalglass_tui.triage.items import ORDERS
from evalglass_tui.wording import plural

_WORST_SHOWN = 20


def _group_name(breakdown: Breakdown, group: str | None) -> str:
    missing = "(none recorded)" if breakdown.behaviour else "(not set)"
    return missing if group is None else group or '""'


def _scale(metric_breakdown: MetricBreakdown) -> Scale:
    """Returns one scale for all groups, so that their bars can be compared. A tiny group's interval may run off it."""
    if metric_breakdown.metric.is_binary:
        return Scale(0.0, 1.0)
    intervals = [group.measured.interval for group in metric_breakdown.groups if group.measured.n >= 5]
    return Scale.around(
        [metric_breakdown.overall.value, *(group.measured.value for group in metric_breakdown.groups)],
        intervals=intervals,
    )


def _change(breakdown: Breakdown, delta: Delta | None) -> MetricChange | None:
    return plain_change(delta, "the parent", _is_trusted(breakdown)) if delta else None


def _is_trusted(breakdown: Breakdown) -> bool:
    return breakdown.diff is None or breakdown.diff.trusted


def breakdown_listing(breakdown: Breakdown) -> Listing[GroupFigures]:
    mark_and_scale = {
        metric_breakdown.metric.name: (metric_breakdown.overall.value, _scale(metric_breakdown))
        for metric_breakdown in breakdown.metrics
    }
    rows = [group for metric_breakdown in breakdown.metrics for group in metric_breakdown.groups]

    def cells(row: GroupFigures) -> list[Cell]:
        measured = row.measured
        return [
            line("  ", (_group_name(breakdown, row.group), "muted" if row.group is None else "")),
            (number(measured.value), "strong"),
            Axis(measured.value, measured.interval, *mark_and_scale[row.metric.name], tone="accent"),
            (span(measured.interval), "" if measured.interval else "muted"),
            counted_of_total(measured),
            change_cell(_change(breakdown, row.delta)),
        ]

    name_width = 2 + widest([breakdown.key, *(_group_name(breakdown, group) for group in breakdown.groups)], 6, 48)
    change_width = widest((change_cell(_change(breakdown, row.delta)) for row in rows), 0)
    columns = [
        Col(f"  {breakdown.key}", min(name_width, 22), name_width),
        Col("mean", widest((number(row.measured.value) for row in rows), 5), align="right"),
        Col("┃ mean of all", 15, 51),
        Col("95% interval", widest((span(row.measured.interval) for row in rows), 12), drop_order=1),
        Col("n", widest((counted_of_total(row.measured) for row in rows), 1), align="right"),
        Col("change", change_width and max(change_width, 6), align="right"),
    ]
    sections = [
        (f"{metric_breakdown.metric.title}, {number(metric_breakdown.overall.value)} over all", metric_breakdown.groups)
        for metric_breakdown in breakdown.metrics
    ]
    return Listing(columns, sections, cells, "No item counts.", key=lambda row: (row.metric.name, row.group))


def breakdown_notes(breakdown: Breakdown) -> Iterator[str]:
    """Yields the sentences that say how to read a breakdown, and what it leaves out."""
    if diff := breakdown.diff:
        yield f"Changes are paired, against {short_path(diff.parent.ref.shown_path)}."
        if not diff.is_compared:
            yield "The two runs are not comparable, so no change is judged."
        elif not diff.trusted:
            yield "One of the two runs is contradicted."
        else:
            yield "✓ and ✗ mark a change beyond noise, allowing for the number of groups; ~ marks one within noise."
            if any(metric_breakdown.metric.direction is None for metric_breakdown in breakdown.metrics):
                yield "? marks a change that is not judged, as where the metric's direction is unknown."
    if breakdown.is_nearly_unique and not breakdown.behaviour:
        yield "This key is nearly unique, so its groups say little. Slices try ranges of numbers, and words."
    if breakdown.behaviour:
        yield "An example is in the group of everything that any of its attempts did, in this run."
        yield from filter(None, [breakdown.behaviour.caveat])
    elif breakdown.has_lists:
        yield "An example is in one group for each element of its list."
    if breakdown.left_out:
        yield f"Left out: {plural(breakdown.left_out, 'smaller group')}."
    if (caveat := breakdown.items.examples.caveat) and not breakdown.behaviour:
        yield f"The metadata may not be what was scored: {caveat}"


def group_detail(breakdown: Breakdown, row: GroupFigures) -> Piece:
    measured = row.measured
    order = breakdown.items.order(ORDERS[0])
    figures = f": {row.metric.title} is {number(measured.value)} ({span(measured.interval)}, n = {measured.n:,})."
    worst = order[np.isin(order, row.rows, kind="table")]
    more = and_more(len(worst) - _WORST_SHOWN, ". Enter lists them all.")
    return spaced(
        stack(
            line((f"{breakdown.key} {_group_name(breakdown, row.group)}", "strong"), figures),
            change_sentence(_change(breakdown, row.delta)),
            _multiple_testing_note(row.delta),
            line((" ".join(breakdown_notes(breakdown)), "muted")),
        ),
        section("Worst items", items_listing(breakdown.items, worst[:_WORST_SHOWN]), more),
    )


def _multiple_testing_note(delta: Delta | None) -> Piece:
    """Returns a note for a change that is within noise although its interval leaves out zero, or else None."""
    interval = delta.interval if delta and delta.outcome == "within_noise" else None
    if interval is None or interval.lower <= 0 <= interval.upper:
        return None
    return line(("The interval leaves out zero, but among this many groups chance can do that.", "muted"))


def breakdown_document(breakdown: Breakdown, within: str) -> dict[str, Any]:
    """Returns a breakdown as JSON. `within` is the filter that chose its items.

    Keys are a public interface: add, but never rename or remove.
    """
    metrics_by_group: dict[str | None, dict[str, Any]] = {name: {} for name in breakdown.groups}
    for row in (group for metric_breakdown in breakdown.metrics for group in metric_breakdown.groups):
        metrics_by_group[row.group][row.metric.name] = {
            **{key: getattr(row.measured, key) for key in ("value", "n", "total", "interval")},
            **{key: getattr(row.delta, key, None) for key in ("delta", "n_paired", "outcome")},
            "delta_interval": row.delta.interval if row.delta else None,
            "filter": f"{within} {row.filter}".strip(),
        }
    return {
        "by": breakdown.key,
        "parent": str(breakdown.diff.parent.path) if breakdown.diff else None,
        "groups": [{"group": name, "metrics": metrics} for name, metrics in metrics_by_group.items()],
        "groups_left_out": breakdown.left_out,
    }
