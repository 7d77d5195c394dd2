"""Everything about one metric: its estimate, its scores, and where to look for the cause of its failures."""

from collections.abc import Sequence

from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import number, setting, span
from evalglass_tui.present.agents.tools import Toolbox, tools_section
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Tally, distribution
from evalglass_tui.present.layout import SideBySide, Stack, and_more, facts, section, spaced, stack
from evalglass_tui.present.metrics.confusion import matrix_with_notes
from evalglass_tui.present.metrics.explanation import metric_in_brief, metric_in_sentences
from evalglass_tui.present.metrics.repeats import reliability_section
from evalglass_tui.present.metrics.slices import ranking_listing
from evalglass_tui.present.metrics.table import metric_axis
from evalglass_tui.present.scores.table import items_listing
from evalglass_tui.present.text import line
from evalglass_tui.stats.estimates import METHOD_NAMES
from evalglass_tui.triage.items import TROUBLES, Items
from evalglass_tui.triage.slices.findings import MEAN
from evalglass_tui.triage.transcripts.behaviour import known_behaviour
from evalglass_tui.wording import shortened

_MORE = line(("z", "key"), (" says this in sentences", "muted"))
_WORST_SHOWN = 10
_TEXTS_SHOWN = 8
_LONGEST_TEXT = 20


def metric_detail(items: Items, metric: Metric, panels: Sequence[Piece] = (), in_sentences: bool = False) -> Stack:
    """Returns a metric's whole detail. `panels` are the sections that the run's format adds."""
    scores = _text_scores(items, metric) or distribution(items.scores.value[items.scores.counting_rows(metric.name)])
    reliability = reliability_section(items.reliability(metric.name))
    behaviour = None if metric not in items.run.scored_metrics else known_behaviour(items.examples)
    confusion = items.known_confusion(metric.name)
    return spaced(
        metric_in_sentences(items, metric) if in_sentences else stack(metric_in_brief(items, metric), _MORE),
        SideBySide(
            [
                _estimate(metric, items.run.trusted),
                reliability,
                None if reliability else section("Scores", scores),
                *panels,
            ],
            36,
        ),
        tools_section(Toolbox.of(items, behaviour, metric), ". Press W for all.") if behaviour else None,
        section("Confusion", matrix_with_notes(confusion)) if confusion and confusion.is_the_metrics else None,
        facts(metric.remarks),
        _slice_tables(items, metric),
        _worst_items(items, metric),
    )


def _text_scores(items: Items, metric: Metric) -> Piece:
    """Returns how often the scorer gave each text, or None if its scores are plain numbers."""
    counts = items.scores.texts_of(metric.name)
    if not counts:
        return None
    bars = [(shortened(text, _LONGEST_TEXT), count, "accent") for text, count in counts.most_common(_TEXTS_SHOWN)]
    return stack(Tally(bars, counts.total()), and_more(len(counts) - len(bars)))


def _worst_items(items: Items, metric: Metric) -> Piece:
    rows = items.worst_rows(metric.name, _WORST_SHOWN)
    troubled = sum(items.count(metric.name, trouble) for trouble in TROUBLES)
    more = and_more(troubled - len(rows), " failing or unscored. Press a for all its items.")
    return section("Worst items", items_listing(items, rows), more) if len(rows) else None


def _estimate(metric: Metric, trusted: bool) -> Piece:
    measured = metric.measured
    interval = measured.interval
    if measured.value is None:
        return None
    if metric.is_run_level and not interval:
        why = f"is no mean of item scores ({metric.aggregation})"
        if metric.lacks_scores:
            why = "is stored without its scores or a standard error"
        return section("Figure", line(f"{number(measured.value)} {why}, so it has no interval here."))
    if interval:
        method = f"{interval.level * 100:g}% {METHOD_NAMES.get(interval.method, interval.method)}"
    else:
        method = "one score" if measured.n == 1 and metric.aggregation == "mean" else f"a {metric.aggregation}"
    threshold = metric.threshold
    return section(
        "Estimate (derived)" if metric.is_derived else "Estimate",
        metric_axis(metric, trusted, close_up=True),
        facts(
            [
                (f"● {metric.aggregation}", number(measured.value) + (f", n = {measured.n:,}" if measured.n else "")),
                ("─ interval", f"{span(interval)}, {method}" if interval else f"none for {method}"),
                ("┃ threshold", None if threshold is None else setting(threshold)),
            ]
        ),
    )


def failure_rule_words(metric: Metric) -> str:
    """Returns what counts as failing in a metric, as a phrase such as "a value under 0.5"."""
    rule = metric.effective_failure_rule
    if metric.has_no_failure_rule:
        return "a warning or an error"
    limits = (("under", rule.below), ("over", rule.above), ("of at least", rule.at_least))
    return "a value " + " or ".join(f"{word} {setting(limit)}" for word, limit in limits if limit is not None)


def _slice_tables(items: Items, metric: Metric) -> Piece:
    """Returns the tables of the slices that were found for a metric. None if there are none, or none yet."""
    sections = []
    for ranking in items.rankings(metric.name) if items.is_ranked(metric.name) else ():
        subject = "the mean" if ranking.of == MEAN else f"{items.count(metric.name, ranking.of):,} {ranking.of}"
        failure_rule = f", with {failure_rule_words(metric)}" if ranking.of == "failing" else ""
        title = line((f"Slices of {subject}", "heading"), (failure_rule, "muted"))
        sections.append(section(title, ranking_listing(ranking) if ranking.findings else None))
    return SideBySide(sections, least_width=74) if any(sections) else None
