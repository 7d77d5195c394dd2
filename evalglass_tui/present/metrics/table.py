"""The table of metrics, and the scales, counts and changes that other views of a metric share with it."""

from collections.abc import Iterable, Mapping

from rich.text import Text

from evalglass_tui.model.measurement import Delta, Measurement
from evalglass_tui.model.metric import POSSIBLE_SCORES, Metric, by_urgency
from evalglass_tui.number_text import NO_VALUE, number, signed, span
from evalglass_tui.present.badges import badge, glyph, tone
from evalglass_tui.present.drawings import Axis, Scale
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.names import label_and_name, name_column
from evalglass_tui.present.text import Part, line
from evalglass_tui.wording import plural

_LEAST_SPAN = 0.15
_OUTCOMES = {
    "improvement": ("an improvement", "good"),
    "regression": ("a regression", "bad"),
    "within_noise": ("within noise", "muted"),
    "unresolved": ("too few pairs to tell", "muted"),
}


def metric_scale(metric: Metric) -> Scale:
    """Returns the scale for a metric's interval bar. Each metric has its own, in its own unit."""
    measured = metric.measured
    marks = [measured.value, metric.threshold]
    if measured.interval:
        marks += [measured.interval.lower, measured.interval.upper]
    bounds = (0.0, 1.0) if metric.is_binary else metric.score_range
    size = 1.0 if bounds == (0.0, 1.0) else abs(measured.value or 0.0)
    unbounded = Scale.around(marks, _LEAST_SPAN * size)
    if bounds and all(mark is None or bounds[0] <= mark <= bounds[1] for mark in marks):
        # Slide the scale back within the range that scores can take.
        shift = max(0.0, bounds[0] - unbounded.low) - max(0.0, unbounded.high - bounds[1])
        return Scale(max(bounds[0], unbounded.low + shift), min(bounds[1], unbounded.high + shift))
    return unbounded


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


def _tier_chip(metric: Metric) -> Text:
    """Returns a metric's tier, or its word of caution if it has one."""
    return line((metric.caution, "warn") if metric.caution else (metric.tier, "muted"))


def _count_cell(metric: Metric) -> Part:
    measured = metric.measured
    if metric.is_run_level and not measured.total:
        return NO_VALUE, "muted"
    return counted_of_total(measured)


def counted_of_total(measured: Measurement) -> Text:
    return line((f"{measured.n:,}", "" if measured.n == measured.total else "warn"), (f"/{measured.total:,}", "muted"))


def metrics_listing(
    metrics: Iterable[Metric], trusted: bool, marks: Mapping[str, Part] | None = None
) -> Listing[Metric]:
    """Returns the table of metrics, the most urgent first. `marks` says what moved in each since the run before."""
    ordered = by_urgency(metrics)
    marks = marks or {}
    levels = {m.measured.interval.level for m in ordered if m.measured.interval}
    has_gates = any(metric.has_gate for metric in ordered)
    level = f"{levels.pop() * 100:g}% " if len(levels) == 1 else ""

    def cells(metric: Metric) -> list[Cell]:
        measured = metric.measured
        state = metric.state
        drawing = Axis(
            measured.value, measured.interval, metric.threshold, metric_scale(metric), bar_tone(metric, trusted)
        )
        result = badge(state, trusted, "info" if state == "informational" else state)
        style = "strong" if metric.needs_attention else ""
        return [
            lambda width: line(glyph(state, trusted), " ", label_and_name(metric, style, width - 2)),
            (number(measured.value), "strong"),
            None if metric.is_run_level and not measured.interval else drawing,
            (span(measured.interval), "" if measured.interval else "muted"),
            _count_cell(metric),
            marks.get(metric.name),
            _recorded_change(metric, trusted),
            None if state == "ungated" else result[2:],  # without its glyph, which stands before the name
            _authority_chip(metric),
            _tier_chip(metric),
        ]

    columns = [
        name_column(ordered, narrow=30, indent=2),
        Col("value", widest((number(m.measured.value) for m in ordered), 5), align="right"),
        Col("┃ threshold" if any(m.threshold is not None for m in ordered) else "", 11, 41),
        Col(f"{level}interval", widest((span(m.measured.interval) for m in ordered), 8 + len(level))),
        Col("n", widest(map(_count_cell, ordered), 1), align="right"),
        Col("moved", widest(marks.values(), 5) if marks else 0),
        Col("vs baseline", 11 if any(m.delta for m in ordered) else 0, align="right", drop_order=3),
        Col(
            "gate",
            widest((m.state.replace("informational", "info") for m in ordered if m.state != "ungated"), 4)
            if has_gates
            else 0,
            drop_order=4,
        ),
        Col("role", widest(map(_authority_chip, ordered), 4) if has_gates else 0, drop_order=1),
        Col("tier" if any(m.gate for m in ordered) else "", widest(map(_tier_chip, ordered), 0, 14), drop_order=2),
    ]
    return Listing(columns, _sections(ordered), cells, "This run has no metrics.", key=lambda metric: metric.name)


def _sections(ordered: list[Metric]) -> list[tuple[str, list[Metric]]]:
    """Returns the table's sections, starting with the group that has the most urgent gate."""
    groups: dict[str, list[Metric]] = {}
    for metric in ordered:
        groups.setdefault(metric.group or "Other", []).append(metric)
    if len(groups) < 2 and POSSIBLE_SCORES not in groups:
        return [("", ordered)]
    urgent = [metric for metric in ordered if metric.needs_attention]
    if len({metric.group for metric in urgent}) < 2:
        return list(groups.items())
    # Red gates in several groups would otherwise be parted by green ones.
    calm = [(title, [metric for metric in members if not metric.needs_attention]) for title, members in groups.items()]
    return [("Needs attention", urgent), *calm]


def _recorded_change(metric: Metric, trusted: bool) -> Cell:
    if metric.delta_ignores_repeats:
        return "see diff", "warn"
    return change_cell(metric.delta, trusted and not metric.doubts)


def change_cell(delta: Delta | None, trusted: bool = True) -> Text:
    """Returns a signed change as a table cell. Its tone, and the glyph after it, follow its outcome."""
    if delta is None or delta.delta is None:
        return Text()
    style = _OUTCOMES.get(delta.outcome, ("", "muted"))[1]
    outcome_sign = {"improvement": "✓", "regression": "✗", "within_noise": "~"}.get(delta.outcome, "?")
    return line((f"{signed(delta.delta)} {outcome_sign}", style if trusted or style == "bad" else "muted"))


def explain_change(delta: Delta | None, trusted: bool = True, against: str = "the baseline") -> Text | None:
    """Returns a sentence with a change, its interval and its outcome, or None if there is no change to explain."""
    if delta is None:
        return None
    words, style = _OUTCOMES.get(delta.outcome, (delta.outcome.replace("_", " "), "muted"))
    source = "unpaired" if delta.interval and not delta.n_paired else plural(delta.n_paired, "pair")
    figures = f"{signed(delta.delta)} ({span(delta.interval)}, {source}), "
    return line(f"Against {against}: ", figures, (words, style if trusted else "muted"), ".")
