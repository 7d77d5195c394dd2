"""Everything about one metric: its estimate, its scores, and where to look for the cause of its failures."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from evalglass_tui.files.paths import short_path
from evalglass_tui.gates.what_if import remedy
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.number_text import number, setting, share, signed, span
from evalglass_tui.present.agents.tools import Toolbox, tools_section
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Axis, Tally, distribution
from evalglass_tui.present.history.sentences import failures_by_past
from evalglass_tui.present.layout import SideBySide, Stack, and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.metrics.confusion import matrix_with_notes
from evalglass_tui.present.metrics.gates import gate_sentences, obstacles_list, remedy_words
from evalglass_tui.present.metrics.names import label_and_name
from evalglass_tui.present.metrics.repeats import reliability_section
from evalglass_tui.present.metrics.slices import explanation, ranking_listing
from evalglass_tui.present.metrics.table import bar_tone, explain_change, metric_scale
from evalglass_tui.present.notes.items import unseen_sentence
from evalglass_tui.present.scores.table import items_listing
from evalglass_tui.present.text import line
from evalglass_tui.stats.estimates import METHOD_NAMES, SMALL_N, rule_of_three
from evalglass_tui.triage.clusters import shared_title
from evalglass_tui.triage.items import TROUBLES, Items
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.slices.findings import MEAN
from evalglass_tui.triage.transcripts.behaviour import known_behaviour
from evalglass_tui.wording import shortened

_WORST_SHOWN = 10
_TEXTS_SHOWN = 8
_LONGEST_TEXT = 20


def metric_detail(items: Items, metric: Metric, panels: Sequence[Piece] = ()) -> Stack:
    """Returns a metric's whole detail. `panels` are the sections that the run's format adds."""
    scores = _text_scores(items, metric) or distribution(items.scores.value[items.scores.counting_rows(metric.name)])
    reliability = reliability_section(items.reliability(metric.name))
    behaviour = None if metric not in items.run.scored_metrics else known_behaviour(items.examples)
    confusion = items.known_confusion(metric.name)
    return spaced(
        _opening(items, metric),
        SideBySide([_estimate(metric, items.run.trusted), reliability, section("Scores", scores), *panels], 36),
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
        Axis(measured.value, interval, threshold, metric_scale(metric), bar_tone(metric, trusted)),
        facts(
            [
                (f"● {metric.aggregation}", number(measured.value) + (f", n = {measured.n:,}" if measured.n else "")),
                ("─ interval", f"{span(interval)}, {method}" if interval else f"none for {method}"),
                ("┃ threshold", None if threshold is None else setting(threshold)),
            ]
        ),
    )


def _sample_warning(measured: Measurement) -> Piece:
    """Returns a warning if a sample is small or all its outcomes are the same, or else None."""
    if measured.warning == "rule_of_three":
        bound = share(rule_of_three(measured.n))
        words = f"Every outcome is the same (n = {measured.n:,}), yet the other could occur up to {bound} of the time."
    elif 0 < measured.n < SMALL_N:
        words = f"Small sample: n = {measured.n} describes these items and says little about others."
    else:
        return None
    return bullet(("▲", "warn"), words)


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


def findings(items: Items, metric: Metric, of: str | None = None) -> list[Text]:
    """Returns the sentences on where a metric's failures concentrate. `of` picks one ranking, such as "failing".

    It never waits for the rankings: the caller asks for them, beforehand or in the background.
    """
    if not items.is_ranked(metric.name):
        return [line(("Looking for causes…", "muted"))]
    return explanation([ranking for ranking in items.rankings(metric.name) if of in (None, ranking.of)])


def past_and_findings(items: Items, metric: Metric) -> list[Text]:
    """Returns sentences on which of a metric's failures have been seen, since when they fail, and in which slices."""
    past = unseen_sentence(items, metric.name), failures_by_past(items.history, metric.name)
    return [*filter(None, past), *findings(items, metric)]


def _cautions(metric: Metric) -> list[Piece]:
    """Returns a bullet for each of a metric's checks that does not hold, and any warning about its sample."""
    doubts = (
        bullet(glyph(check.status), (f"{check.readable_name}: ", "muted"), check.message) for check in metric.doubts
    )
    return [*doubts, _sample_warning(metric.measured)]


def _outage(items: Items, metric: Metric) -> Piece:
    """Returns a line with the commonest error among a metric's unscored items, or None if none has an error."""
    scores = items.scores
    rows = scores.rows_of(metric.name)
    unscored = rows[scores.is_unscored[rows]]
    first_errors = (
        next((one for one in findings if one.severity == "error"), None) for findings in scores.findings.take(unscored)
    )
    errors = [error for error in first_errors if error]
    if not errors:
        return None
    code, times = Counter(error.code for error in errors).most_common(1)[0]
    message = (
        shared_title(list(dict.fromkeys(as_text(error.message) for error in errors if error.code == code))) or code
    )
    how_many = "Nothing was scored" if times == len(rows) else f"{times:,} of {len(rows):,} are unscored"
    return line((f"{how_many}: ", "warn"), message)


def metric_summary(items: Items, metric: Metric) -> Piece:
    """Returns the few lines that explain a metric: its gate, its past, its causes and any caution."""
    if metric.is_run_level and not metric.has_gate and (texts := items.scores.texts_of(metric.name)):
        example = literal(texts.most_common(1)[0][0])
        how = f" To list one, filter by value={example}." if len(example) <= _LONGEST_TEXT else ""
        words = f"Its scores cannot be read as numbers here, so none is called failing.{how}"
        return stack(line(words), *_cautions(metric))
    outage = _outage(items, metric)
    if outage and not metric.measured.n:  # with nothing scored, advice on gates and causes is beside the point
        return stack(
            outage, *(gate_sentences(metric, items.run.trusted) if metric.needs_attention else ()), *_cautions(metric)
        )
    if not metric.has_gate:
        return stack(*past_and_findings(items, metric), *_cautions(metric))
    needed = remedy(metric, items.scores.value[items.scores.counting_rows(metric.name)])
    return stack(
        *gate_sentences(metric, items.run.trusted),
        outage if metric.is_blocked_by_unscored else None,
        remedy_words(needed) if needed else None,
        *past_and_findings(items, metric),
        obstacles_list(metric),
        *_cautions(metric),
    )


def _opening(items: Items, metric: Metric) -> Piece:
    if not metric.has_gate:
        return stack(label_and_name(metric, "strong"), metric_summary(items, metric))
    holds = items.run.trusted and not metric.doubts
    confirmed = line(glyph("ok"), (" Recomputed from the scores; the stored numbers hold.", "muted"))
    return stack(
        metric_summary(items, metric),
        _ignored_repeats_warning(metric) or explain_change(metric.delta, holds),
        confirmed if holds and metric.authority else None,
        _whose_gate(items.run) if metric.user_gate else None,
    )


def _whose_gate(run: Run) -> Text | None:
    settings = run.settings_file
    return (
        line((f"Your gate is set in {short_path(settings.path)}, and not by the runner.", "muted"))
        if settings
        else None
    )


def _ignored_repeats_warning(metric: Metric) -> Piece:
    """Returns a warning if the recorded change counts only the last repeat of each example, or else None."""
    if not (metric.delta and metric.delta_ignores_repeats):
        return None
    recorded = f"The run records a change of {signed(metric.delta.delta or 0)} against the baseline"
    return line((f"{recorded}, from only the last repeat of each example. The diff averages them all.", "warn"))
