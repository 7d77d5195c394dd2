"""Everything about one metric: its estimate, its scores, and where to look for the cause of its failures."""

from collections.abc import Sequence

from rich.text import Text

from evalglass_tui.gates.what_if import remedy
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import number, setting, share, signed, span
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Axis, distribution
from evalglass_tui.present.history.sentences import failures_by_past
from evalglass_tui.present.layout import SideBySide, Stack, and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.metrics.gates import explain, obstacles_list, remedy_words
from evalglass_tui.present.metrics.names import titled
from evalglass_tui.present.metrics.slices import explanation, ranking_listing
from evalglass_tui.present.metrics.table import bar_tone, explain_change, scale
from evalglass_tui.present.notes.items import unseen_sentence
from evalglass_tui.present.scores.table import items_listing
from evalglass_tui.present.text import line
from evalglass_tui.stats.estimates import METHOD_NAMES, SMALL_N, rule_of_three
from evalglass_tui.triage.items import TROUBLES, Items
from evalglass_tui.triage.slices.findings import MEAN

_WORST_SHOWN = 10


def metric_detail(items: Items, metric: Metric, panels: Sequence[Piece] = ()) -> Stack:
    """Returns a metric's whole detail. `panels` are the sections that the run's format adds."""
    scores = distribution(items.scores.value[items.scores.counting_rows(metric.name)])
    return spaced(
        _opening(items, metric),
        SideBySide([_estimate(metric, items.run.trusted), section("Scores", scores), *panels], least_width=36),
        facts(metric.remarks),
        where_to_look(items, metric),
        _worst_items(items, metric),
    )


def _worst_items(items: Items, metric: Metric) -> Piece:
    rows = items.worst(metric.name, _WORST_SHOWN)
    troubled = sum(items.count(metric.name, trouble) for trouble in TROUBLES)
    more = and_more(troubled - len(rows), " failing or unscored. Press a for all its items.")
    return section("Worst items", items_listing(items, rows), more) if len(rows) else None


def _estimate(metric: Metric, trusted: bool) -> Piece:
    measured = metric.measured
    interval = metric.measured.interval
    if measured.value is None:
        return None
    if metric.is_run_level:
        words = (
            f"{number(measured.value)} is no mean of item scores ({metric.aggregation}), so it has no interval here."
        )
        return section("Figure", line(words))
    if interval:
        method = f"{interval.level * 100:g}% {METHOD_NAMES.get(interval.method, interval.method)}"
    else:
        method = "one score" if measured.n == 1 and metric.aggregation == "mean" else f"a {metric.aggregation}"
    mark = metric.threshold
    return section(
        "Estimate (derived)" if metric.is_derived else "Estimate",
        Axis(measured.value, interval, mark, scale(metric), bar_tone(metric, trusted)),
        facts(
            [
                (f"● {metric.aggregation}", f"{number(measured.value)}, n = {measured.n:,}"),
                ("─ interval", f"{span(interval)}, {method}" if interval else f"none for {method}"),
                ("┃ threshold", None if mark is None else setting(mark)),
            ]
        ),
    )


def sample_warning(measured: Measurement) -> Piece:
    if measured.warning == "rule_of_three":
        bound = share(rule_of_three(measured.n))
        words = f"Every outcome is the same (n = {measured.n:,}), yet the other could occur up to {bound} of the time."
    elif 0 < measured.n < SMALL_N:
        words = f"Small sample: n = {measured.n} describes these items and says little about others."
    else:
        return None
    return bullet(("▲", "warn"), words)


def failing_means(metric: Metric) -> str:
    rule = metric.fails_by
    if metric.has_no_failure_rule:
        return "a warning or an error"
    limits = (("under", rule.below), ("over", rule.above), ("of at least", rule.at_least))
    return "a value " + " or ".join(f"{word} {setting(limit)}" for word, limit in limits if limit is not None)


def where_to_look(items: Items, metric: Metric) -> Piece:
    sections = []
    for ranking in items.rankings(metric.name) if items.is_ranked(metric.name) else ():
        subject = "the mean" if ranking.of == MEAN else f"{items.count(metric.name, ranking.of):,} {ranking.of}"
        means = f", with {failing_means(metric)}" if ranking.of == "failing" else ""
        title = line((f"Slices of {subject}", "heading"), (means, "muted"))
        sections.append(section(title, ranking_listing(ranking) if ranking.findings else None))
    return SideBySide(sections, least_width=74) if any(sections) else None


def findings(items: Items, metric: Metric, of: str | None = None) -> list[Text]:
    """It never waits for them: whoever shows it asks for the rankings, before or in the background."""
    if not items.is_ranked(metric.name):
        return [line(("Looking for causes…", "muted"))]
    return explanation([ranking for ranking in items.rankings(metric.name) if of in (None, ranking.of)])


def past_and_findings(items: Items, metric: Metric) -> list[Text]:
    """Which of its failures have been seen, since when they fail, and then where they concentrate."""
    known = unseen_sentence(items, metric.name), failures_by_past(items.history, metric.name)
    return [*filter(None, known), *findings(items, metric)]


def cautions_about(metric: Metric) -> list[Piece]:
    doubts = (bullet(glyph(c.status), (f"{c.what}: ", "muted"), c.message) for c in metric.doubts)
    return [*doubts, sample_warning(metric.measured)]


def metric_summary(items: Items, metric: Metric) -> Piece:
    """Returns the few lines that explain a metric: its gate, its past, its causes and any caution."""
    if metric.gate is None:
        return stack(*past_and_findings(items, metric), *cautions_about(metric))
    needed = remedy(metric, items.scores.value[items.scores.counting_rows(metric.name)])
    return stack(
        explain(metric, items.run.trusted),
        remedy_words(needed) if needed else None,
        *past_and_findings(items, metric),
        obstacles_list(metric),
        *cautions_about(metric),
    )


def _opening(items: Items, metric: Metric) -> Piece:
    if metric.gate is None:
        return stack(titled(metric, "strong"), metric_summary(items, metric))
    holds = items.run.trusted and not metric.doubts
    confirmed = line(glyph("ok"), (" Recomputed from the scores; the stored numbers hold.", "muted"))
    return stack(
        metric_summary(items, metric),
        _last_repeats_only(metric) or explain_change(metric.delta, holds),
        confirmed if holds and metric.authority else None,
    )


def _last_repeats_only(metric: Metric) -> Piece:
    if not (metric.delta and metric.delta_ignores_repeats):
        return None
    recorded = f"The run records a change of {signed(metric.delta.delta or 0)} against the baseline"
    return line((f"{recorded}, from only the last repeat of each example. The diff averages them all.", "warn"))
