"""Why a metric stands as it does: as one line with a few labelled rows, and in sentences."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from evalglass_tui.files.paths import short_path
from evalglass_tui.gates.what_if import remedy
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.number_text import distinct_numbers, number, share, signed
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.history.sentences import commits_in_brief, extent_words, failure_clauses, failures_by_past
from evalglass_tui.present.layout import bullet, facts, stack
from evalglass_tui.present.metrics.changes import change_in_brief, change_of, change_sentence, review_words
from evalglass_tui.present.metrics.gates import (
    at_your_gate,
    gate_sentences,
    must_pass_finding,
    obstacles_list,
    remedy_words,
    threshold_sentence,
)
from evalglass_tui.present.metrics.names import label_and_name
from evalglass_tui.present.metrics.slices import explanation, findings_in_brief
from evalglass_tui.present.notes.items import unseen_clause, unseen_sentence
from evalglass_tui.present.text import Part, line
from evalglass_tui.stats.estimates import SMALL_N, rule_of_three
from evalglass_tui.triage.clusters import shared_title
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal
from evalglass_tui.wording import plural

_LONGEST_TEXT = 20

_Row = tuple[Part, Piece]


def metric_in_brief(items: Items, metric: Metric) -> Piece:
    """Returns one line on how a metric stands, and under it a labelled row for each thing that is known of why."""
    if unreadable := _unreadable_scores(items, metric):
        return stack(label_and_name(metric, "strong"), unreadable)
    return stack(_lead_line(items, metric), facts(_rows(items, metric)), *_cautions(metric))


def _lead_line(items: Items, metric: Metric) -> Text:
    """Returns the gravest thing about a metric: its gate, or else a regression, or else how many items fail."""
    name = label_and_name(metric, "strong")
    trusted = items.run.trusted
    if _is_led_by_must_pass(metric) and metric.user_gate and (gate := metric.user_gate.gate):
        return line(name, " ", at_your_gate(gate, trusted), ".")
    if metric.has_gate and (gate_line := threshold_sentence(metric, trusted, in_brief=True)):
        return gate_line
    value = metric.measured.value
    if value is None:
        return line(name, " has no value.")
    failing = items.count(metric.name, "failing")
    of_items = f"{failing:,} of {plural(metric.measured.n, 'item')} {'fails' if failing == 1 else 'fail'}"
    failures = f"; {of_items}." if failing else "."
    change = change_of(metric, items.changes, trusted)
    if change and change.is_regression:
        # With other examples in the two runs, their values can even move the other way.
        if change.before is not None and (value - change.before) * (change.delta.delta or 0) > 0:
            how = ", from {} to {}".format(*distinct_numbers(change.before, value))
        else:
            how = " on the examples that both runs have"
        return line(name, (" got worse", "bad"), how, failures)
    return line(name, f" is {number(value)}", failures)


def _is_led_by_must_pass(metric: Metric) -> bool:
    """Whether the examples that must pass decide a metric's result, since its threshold gives a milder one or none."""
    gate = metric.effective_gate
    return bool(metric.user_gate and metric.user_gate.must_pass) and (gate and gate.result) != metric.effective_result


def _rows(items: Items, metric: Metric) -> Iterator[_Row]:
    trusted = items.run.trusted
    if metric.user_gate and (must_pass := metric.user_gate.must_pass):
        yield "must pass", line((must_pass.filter, "accent"), f": {must_pass_finding(must_pass)}")
        if _is_led_by_must_pass(metric):
            yield "threshold", threshold_sentence(metric, trusted, in_brief=True)
    change = change_of(metric, items.changes, trusted)
    yield "change", change_in_brief(change) if change else _why_no_change(items, metric)
    yield (
        "review",
        line((words, "warn"), "  ", ("d", "key"), (" shows it", "muted")) if (words := review_words(change)) else None,
    )
    outage = _outage(items, metric)
    if outage and (metric.is_blocked_by_unscored or not metric.measured.n):
        yield "error", outage
    if metric.measured.n or not outage:  # with nothing scored, advice on gates and causes is beside the point
        if items.is_ranked(metric.name):
            yield from findings_in_brief(items.rankings(metric.name))
        else:
            yield "cause", line(("looking…", "muted"))
        yield from _past_rows(items, metric)
        yield "to pass", _remedy(items, metric)
        yield "notes", unseen_clause(items, metric.name)
        meanings = [line(meaning) for meaning, _ in metric.obstacles]
        yield (
            "blocked by" if metric.effective_result == "blocked" else "cannot gate",
            stack(*meanings) if meanings else None,
        )
    yield "caution", line((metric.caution, "warn")) if metric.caution and not metric.obstacles else None


def _past_rows(items: Items, metric: Metric) -> Iterator[_Row]:
    """Yields since when a metric's items fail and, if most broke together beyond noise, with which commit."""
    history = items.history
    if history is None or (clauses := failure_clauses(history, metric.name)) is None:
        return
    is_partial = history.unread or not history.is_complete
    yield "since", line(clauses, (f", over {extent_words(history)}", "muted") if is_partial else None)
    run = next(iter(history.failures(metric.name).broke), None)
    breakage = None if run is None else history.break_of(metric.name, run)
    if breakage and breakage.is_beyond_noise and (commits := commits_in_brief(history.commits_of(breakage))):
        yield "commit", line(commits)


def _remedy(items: Items, metric: Metric) -> Text | None:
    needed = remedy(metric, items.scores.value[items.scores.counting_rows(metric.name)])
    return remedy_words(needed) if needed else None


def metric_in_sentences(items: Items, metric: Metric) -> Piece:
    """Returns all that explains a metric in whole sentences, with its change and who has checked or set its gate."""
    holds = items.run.trusted and not metric.doubts
    confirmed = line(glyph("ok"), (" Recomputed from the scores; the stored numbers hold.", "muted"))
    return stack(
        None if metric.has_gate else label_and_name(metric, "strong"),
        metric_summary(items, metric),
        change_sentence(change_of(metric, items.changes, items.run.trusted)) or _why_no_change(items, metric),
        confirmed if holds and metric.authority else None,
        _whose_gate(items.run) if metric.user_gate else None,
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


def _unreadable_scores(items: Items, metric: Metric) -> Piece:
    """Returns all that can be said of a metric whose scores are not numbers, or None for any other."""
    if not (metric.is_run_level and not metric.has_gate and (texts := items.scores.texts_of(metric.name))):
        return None
    example = literal(texts.most_common(1)[0][0])
    how = f" To list one, filter by value={example}." if len(example) <= _LONGEST_TEXT else ""
    return stack(
        line(f"Its scores cannot be read as numbers here, so none is called failing.{how}"), *_cautions(metric)
    )


def metric_summary(items: Items, metric: Metric) -> Piece:
    """Returns the sentences on a metric's gate, its past, its causes and any caution."""
    if unreadable := _unreadable_scores(items, metric):
        return unreadable
    outage = _outage(items, metric)
    if outage and not metric.measured.n:  # with nothing scored, advice on gates and causes is beside the point
        return stack(
            outage, *(gate_sentences(metric, items.run.trusted) if metric.needs_attention else ()), *_cautions(metric)
        )
    if not metric.has_gate:
        return stack(*past_and_findings(items, metric), *_cautions(metric))
    to_pass = _remedy(items, metric)
    return stack(
        *gate_sentences(metric, items.run.trusted),
        outage if metric.is_blocked_by_unscored else None,
        line("To pass, ", to_pass, ".") if to_pass else None,
        *past_and_findings(items, metric),
        obstacles_list(metric),
        *_cautions(metric),
    )


def _whose_gate(run: Run) -> Text | None:
    settings = run.settings_file
    return (
        line((f"Your gate is set in {short_path(settings.path)}, and not by the runner.", "muted"))
        if settings
        else None
    )


def _why_no_change(items: Items, metric: Metric) -> Piece:
    """Returns a warning if the parent is unreadable, or the only change known counts one repeat of each example."""
    if items.why_no_changes:
        return line((f"The parent cannot be read: {items.why_no_changes}", "warn"))
    if items.changes is not None or not (metric.delta and metric.delta_ignores_repeats):
        return None
    recorded = f"The run records a change of {signed(metric.delta.delta or 0)} against the baseline"
    return line((f"{recorded}, from only the last repeat of each example. The diff averages them all.", "warn"))
