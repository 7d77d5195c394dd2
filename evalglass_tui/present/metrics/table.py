"""The table of metrics, and the bars and counts that other views of a metric share with it."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import partial

from rich.text import Text

from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import POSSIBLE_SCORES, Metric, by_urgency
from evalglass_tui.number_text import NO_VALUE, number, setting, span
from evalglass_tui.present.badges import glyph, short_word, tone
from evalglass_tui.present.drawings import Axis, Scale
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.changes import Changes, change_cell, change_of
from evalglass_tui.present.metrics.names import label_and_name, name_column
from evalglass_tui.present.text import Part, join_parts, line

_LEAST_SPAN = 0.15
_UNIT = Scale(0.0, 1.0)
_WIDEST_RANGE = 100
"""A declared range that is wider than this is a limit on an amount, and no scale of grades."""


def _range_of(metric: Metric) -> Scale | None:
    """Returns the whole range that a metric's value can take, or None if it has no ends or they are not known."""
    if metric.is_usage:
        return None
    if metric.score_range and not metric.is_binary:
        scale = Scale(*metric.score_range)
    elif metric.is_binary or metric.counts_passes or metric.direction == "higher_is_better":
        scale = _UNIT
    else:
        return None
    marks = (mark for mark in (metric.measured.value, metric.threshold) if mark is not None)
    holds_them = all(scale.low <= mark <= scale.high for mark in marks)
    return scale if holds_them and 0 < scale.high - scale.low <= _WIDEST_RANGE else None


def _close_up(metric: Metric) -> Scale:
    """Returns a scale that just holds a metric's interval and its threshold."""
    measured = metric.measured
    whole = _range_of(metric)
    size = whole.high - whole.low if whole else abs(measured.value or 0.0)
    near = Scale.around([measured.value, metric.threshold], _LEAST_SPAN * size, [measured.interval])
    if whole is None:
        return near
    # Slide the scale back within the range that scores can take.
    shift = max(0.0, whole.low - near.low) - max(0.0, near.high - whole.high)
    return Scale(max(whole.low, near.low + shift), min(whole.high, near.high + shift))


def metric_axis(metric: Metric, trusted: bool, close_up: bool = False) -> Axis | None:
    """Returns a metric's interval bar on its whole range or, with `close_up` or no range, around its threshold.

    With neither a range nor a threshold there is nothing to place the value against, so there is no bar.
    """
    measured = metric.measured
    whole = _range_of(metric)
    style = bar_tone(metric, trusted)
    if metric.threshold is not None and (close_up or whole is None):
        return Axis(measured.value, measured.interval, metric.threshold, _close_up(metric), style)
    return Axis(measured.value, measured.interval, metric.threshold, whole, style, has_track=True) if whole else None


def bar_tone(metric: Metric, trusted: bool) -> str:
    result = metric.effective_result
    return "accent" if result is None or result == "informational" else tone(result, trusted)


def _authority_chip(metric: Metric) -> Text:
    """Returns a metric's role: YOURS with a user's gate, and by the runner's authority SUB, HELD, GATE or INFO."""
    if metric.user_gate:
        return line(("YOURS", "heading"))
    if metric.authority is None:
        return line(("SUB" if metric.gate else "", "muted"))
    if metric.authority.blocked:
        return line(("HELD", "warn"))
    return line(("GATE", "heading") if metric.can_gate else ("INFO", "muted"))


def _chip(metric: Metric, width: int = 0) -> Text:
    """Returns a metric's role with its word of caution or, where that does not fit, a sign in place of the word."""
    role = _authority_chip(metric)
    if not metric.caution:
        return role
    in_full = join_parts(" ", role, (metric.caution, "warn"))
    return in_full if in_full.cell_len <= width else line(role, glyph("warning"))


def _count_cell(metric: Metric) -> Part:
    measured = metric.measured
    if metric.is_run_level and not measured.total:
        return NO_VALUE, "muted"
    return counted_of_total(measured)


def counted_of_total(measured: Measurement) -> Text:
    return line((f"{measured.n:,}", "" if measured.n == measured.total else "warn"), (f"/{measured.total:,}", "muted"))


def metrics_listing(
    metrics: Iterable[Metric], trusted: bool, changes: Changes = None, marks: Mapping[str, Part] | None = None
) -> Listing[Metric]:
    """Returns the table of metrics, the most urgent first. `marks` says what moved in each since the run before."""
    ordered = by_urgency(metrics)
    marks = marks or {}
    change_by_name = {metric.name: change_of(metric, changes, trusted) for metric in ordered}
    regressed = {name for name, change in change_by_name.items() if change and change.is_regression}
    ordered.sort(key=lambda metric: (not metric.needs_attention, metric.name not in regressed))
    axes = {metric.name: metric_axis(metric, trusted) for metric in ordered}
    levels = {m.measured.interval.level for m in ordered if m.measured.interval}
    level = f"{levels.pop() * 100:g}% " if len(levels) == 1 else ""

    def gate_word(metric: Metric) -> Part:
        return None if metric.state == "ungated" else (short_word(metric.state), tone(metric.state, trusted))

    def cells(metric: Metric) -> list[Cell]:
        measured = metric.measured
        is_undecided = metric.state in ("ungated", "informational")
        sign = glyph("worse") if metric.name in regressed and is_undecided else glyph(metric.state, trusted)
        style = "strong" if metric.needs_attention or metric.name in regressed else ""
        return [
            lambda width: line(sign, " ", label_and_name(metric, style, width - 2)),
            (number(measured.value), "strong"),
            change_cell(change_by_name[metric.name]),
            axes[metric.name],
            (span(measured.interval), "" if measured.interval else "muted"),
            _count_cell(metric),
            marks.get(metric.name),
            gate_word(metric),
            partial(_chip, metric),
        ]

    change_width = widest(map(change_cell, change_by_name.values()))
    gate_width = widest(map(gate_word, ordered))
    chip_width = widest(map(_chip, ordered))
    drawn = [axis for axis in axes.values() if axis and axis.value is not None]
    columns = [
        name_column(ordered, narrow=30, indent=2),
        Col("value", widest((number(m.measured.value) for m in ordered), 5), align="right"),
        Col("change", change_width and max(change_width, len("change")), align="right"),
        Col(_axis_title(drawn), 11 if drawn else 0, 41, drop_order=1),
        Col(f"{level}interval", widest((span(m.measured.interval) for m in ordered), 8 + len(level))),
        Col("n", widest(map(_count_cell, ordered), 1), align="right"),
        Col("moved", widest(marks.values(), 5) if marks else 0),
        Col("gate", gate_width and max(gate_width, len("gate")), drop_order=3),
        Col("role" if gate_width else "", chip_width, preferred=widest(_chip(m, 40) for m in ordered), drop_order=2),
    ]
    sections = _sections(ordered, regressed)
    return Listing(columns, sections, cells, "This run has no metrics.", key=lambda metric: metric.name)


def _axis_title(axes: Sequence[Axis]) -> str:
    """Returns the title of the column of bars: the scale, if they all share one."""
    scales = {axis.scale if axis.has_track else None for axis in axes}
    if len(scales) == 1 and (scale := scales.pop()):
        return f" {setting(scale.low)} to {setting(scale.high)}"
    return " range" if any(axis.has_track for axis in axes) else "┃ threshold"


def _sections(ordered: list[Metric], regressed: Container[str]) -> list[tuple[str, list[Metric]]]:
    """Returns the table's sections, starting with the group that has the most urgent metric."""
    groups: dict[str, list[Metric]] = {}
    for metric in ordered:
        groups.setdefault(metric.group or "Other", []).append(metric)
    if len(groups) < 2 and POSSIBLE_SCORES not in groups:
        return [("", ordered)]

    def is_urgent(metric: Metric) -> bool:
        return metric.needs_attention or metric.name in regressed

    urgent = list(filter(is_urgent, ordered))
    if len({metric.group for metric in urgent}) < 2:
        return list(groups.items())
    # Red metrics in several groups would otherwise be parted by green ones.
    calm = [(title, [metric for metric in members if not is_urgent(metric)]) for title, members in groups.items()]
    return [("Needs attention", urgent), *calm]
