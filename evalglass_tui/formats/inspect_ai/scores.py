"""Makes an Inspect log's metrics and item scores, and works out which way each metric is better.

There is a metric for each entry of the log's results, or for each scorer that has no entry.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.inspect_ai.entries import EntryReading, check_entry
from evalglass_tui.formats.inspect_ai.header import Entry, Header, StoredMetric, unqualified
from evalglass_tui.formats.inspect_ai.log import Log, Sample
from evalglass_tui.formats.inspect_ai.metrics import is_a_figure_of_its_own, is_built_in, is_random
from evalglass_tui.formats.inspect_ai.values import (
    LETTERS,
    average,
    is_readable,
    is_unscored,
    to_number,
    value_at,
    verdict_number,
)
from evalglass_tui.formats.logs.direction import HIGHER, LOWER, UNKNOWN, Sense, sense_of
from evalglass_tui.formats.logs.fields import Json, mapping, mappings, sequence, text
from evalglass_tui.formats.logs.scoreboard import AS_STORED, IN_A_FIGURE, Outcome, Scoreboard, finding, own_words
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.scores import Finding
from evalglass_tui.number_text import number
from evalglass_tui.stats.claims import agree
from evalglass_tui.wording import first_few, plural

UNREADABLE = "unreadable_score"
"""The code of the finding on a score that Inspect cannot read, and so counts as 0."""
_UNREADABLE_FILTER = f"code:{UNREADABLE}"
"""The filter that lists those scores."""

_PALETTES = {"good-high": HIGHER, "good-low": LOWER, "neutral": UNKNOWN}
_BUILT_IN_SENSES = {
    **dict.fromkeys(("answer", "choice", "exact", "f1", "includes", "match", "math", "pattern"), HIGHER),
    **dict.fromkeys(("model_graded_fact", "model_graded_qa", "krippendorff_alpha"), HIGHER),
    **dict.fromkeys(("perplexity", "target_perplexity", "perplexity_per_token", "perplexity_per_seq"), LOWER),
}


def add_scores(board: Scoreboard, log: Log) -> None:
    """Adds the metrics of each entry in the results, and then those of each scorer or key that has no entry."""
    with_entries = {entry.scorer for entry in log.header.entries}
    for entry in log.header.entries:
        _add_entry(board, log, entry)
    in_samples = (scorer for _, sample in log.every_sample() for scorer in sample.scores)
    scorers = list(dict.fromkeys([*log.header.scorers, *in_samples]))
    if not scorers and not with_entries:
        scorers = ["score"]
    for scorer in scorers:
        keys_with_entries = {entry.name for entry in log.header.entries if entry.scorer == scorer}
        if not keys_with_entries or (keys_with_entries != {scorer} and isinstance(_first_value(log, scorer), dict)):
            _add_from_samples(board, log, scorer, without=keys_with_entries)


def _scorer_values(log: Log, scorer: str) -> Iterator[Any]:
    """Yields every value of a scorer, from the samples and then from the stored reductions."""
    yield from (sample.scores[scorer].value for _, sample in log.every_sample() if scorer in sample.scores)
    for (reduced_scorer, _), reduced in log.reductions.items():
        if reduced_scorer == scorer:
            yield from reduced.values()


def _first_value(log: Log, scorer: str) -> Any:
    """Returns a scorer's first value that is not NaN or None, which shows what shape its values have."""
    return next((value for value in _scorer_values(log, scorer) if not is_unscored(value)), None)


def put_headline_first(board: Scoreboard, log: Log) -> str:
    """Moves the metrics of the entry that the log declares as its headline to the front, and returns the first one.

    That is "" if it declares none.
    """
    headline = mapping(log.header.results, "headline")
    wanted = headline.get("scorer"), headline.get("score")
    for entry in log.header.entries:
        if (entry.scorer, entry.name) == wanted and headline.get("reducer") in (None, entry.reducer):
            name = log.header.metric_name(entry, _key_of(log, entry))
            label = text(headline.get("metric"))
            keys = (metric.params.get("key") for metric in entry.metrics if metric.label == label)
            names = [name, *(f"{name}/{part}" for part in (label, *keys))]
            if present := [name for name in names if name in board.metrics]:
                board.put_first(present)
                return present[0]
    return ""


def _key_of(log: Log, entry: Entry) -> str | None:
    """Returns the key of the scorer's values that an entry is about, or None if it is about the whole value.

    An entry is named after its scorer or after a key, and a key may have the same name as the scorer.
    """
    first = _first_value(log, entry.scorer)
    if isinstance(first, dict):
        return entry.name if entry.name in first else None
    return entry.name if first is None and entry.name != entry.scorer else None


def _add_entry(board: Scoreboard, log: Log, entry: Entry) -> None:
    """Checks an entry, and adds a metric for its item scores and one for each of its custom figures."""
    key = _key_of(log, entry)
    name = log.header.metric_name(entry, key)
    reading, checks = check_entry(log, entry, key, name)
    board.checks += checks
    if random := [metric.label for metric in entry.metrics if is_random(metric)]:
        board.notices.append(Notice(f"{name}: {first_few(random)} is drawn at random, so it was not checked"))
    unconfirmed = list(entry.metrics) if reading.reduced is None else reading.figures.unconfirmed
    custom = [
        metric
        for metric in entry.metrics
        if is_a_figure_of_its_own(metric) or (metric in unconfirmed and _needs_a_row(metric))
    ]
    shares = [metric for metric in entry.metrics if metric.group == "frequency"]
    reading = _with_verdicts_read(reading)
    has_entries_by_key = key is None and any(
        other.scorer == entry.scorer and other.name != entry.scorer for other in log.header.entries
    )
    if name in board.metrics or (has_entries_by_key and not entry.mean):
        pass  # other entries give its item scores, so only its custom figures are added
    elif _has_item_scores(reading):
        _add_mean(board, name, reading)
        custom += shares if reading.reads_verdicts else []
        if reading.reads_verdicts and entry.mean and agree(entry.mean.value, board.metrics[name].measured.value):
            custom.remove(entry.mean)  # it would only say the same again
    elif entry.mean:
        custom = [metric for metric in custom if metric is not entry.mean]
        outcomes = _pooled_outcomes(reading)
        remarks = _stored_remarks(entry)
        n = None if outcomes else entry.scored or 0
        total = (log.header.selected or 0) if n else 0
        board.add_figure(
            name,
            entry.mean.value,
            "stored",
            sense=_sense_of_scores(log.header, entry, key),
            n=n,
            total=total,
            outcomes=outcomes,
            caution=AS_STORED,
            remarks=remarks,
            stderr=next(
                (metric.value for metric in entry.metrics if metric.name == "stderr" and not metric.group), None
            ),
        )
        if not outcomes:
            board.mark_scores_as_lacking(name)
    elif isinstance(_first_value(log, entry.scorer), dict) and key is None:
        _add_from_samples(board, log, entry.scorer, aggregated=entry)
    else:  # its values are categories
        custom += shares
    for metric in custom:
        _add_figure(board, name, metric, reading, metric in unconfirmed)
    has_a_metric = any(metric_name.startswith(entry.scorer) for metric_name in board.metrics)
    if not custom and not has_a_metric and not has_entries_by_key:
        _add_from_samples(board, log, entry.scorer)  # without any metric, the scorer's items could not be shown


def _needs_a_row(metric: StoredMetric) -> bool:
    """Whether a figure that cannot be recomputed is shown as a metric. A mere spread or interval is not."""
    return metric.is_mean or not is_built_in(metric) or "aggregate" in (metric.name, metric.group)


def _given_values(reading: EntryReading, samples: Iterable[Sample]) -> list[Any]:
    """Returns the values that the scorer gave some samples, as they are stored, without the unscored ones."""
    scores = (sample.scores.get(reading.entry.scorer) for sample in samples)
    values = (value_at(score.value, reading.key) for score in scores if score)
    return [value for value in values if not is_unscored(value)]


def _with_verdicts_read(reading: EntryReading) -> EntryReading:
    """Returns a reading that takes "pass" for 1 and "fail" for 0, if all values are such words.

    Where Inspect's own mean has counted them as 0, that stands, with a warning.
    """
    mean = reading.entry.mean
    if not reading.log.samples or (mean and mean not in reading.figures.unconfirmed):
        return reading
    values = _given_values(reading, (sample for _, sample in reading.log.every_sample()))
    as_verdicts = replace(reading, reads_verdicts=True, uses_stored_reductions=False)
    if not values or any(verdict_number(value) is None for value in values) or as_verdicts.reduced is None:
        return reading
    reading.log.scorers_of_verdicts.add(reading.entry.scorer)
    return as_verdicts


def _has_item_scores(reading: EntryReading) -> bool:
    """Whether the items' numbers are known. They are not if only code outside the log can work them out."""
    if reading.reduced is None:
        return False
    mean = reading.entry.mean
    if reading.reads_verdicts or (mean and mean not in reading.figures.unconfirmed):
        return True
    values = [value_at(value, reading.key) for value in _scorer_values(reading.log, reading.entry.scorer)]
    if reading.reducer_name == "collect":
        values = [inner for value in values for inner in sequence(value) or [value]]
    has_own_conversion = mean is not None and mean.params.get("to_float") is not None
    return not has_own_conversion and all(is_unscored(value) or is_readable(value) for value in values)


def _add_figure(board: Scoreboard, name: str, metric: StoredMetric, reading: EntryReading, is_stored: bool) -> None:
    """Adds a stored figure as a run-level metric, named `name/label`. `is_stored` says that it is unconfirmed."""
    item_metrics = [other for other in board.metrics if other.partition("/")[0] == name or other == name]
    outcomes = {} if item_metrics else _pooled_outcomes(reading)
    board.add_figure(
        board.free_name(f"{name}/{metric.label}"),
        metric.value,
        (metric.group or metric.name) if is_built_in(metric) and not metric.is_mean else "custom",
        sense=_sense_of_figure(reading.log.header, reading.entry, reading.key, metric),
        n=reading.entry.scored,
        outcomes=outcomes,
        made_from=item_metrics[:1] if metric.group == "frequency" else item_metrics,
        caution=AS_STORED if is_stored else "",
    )


def _add_from_samples(
    board: Scoreboard, log: Log, scorer: str, without: Collection[str] = (), aggregated: Entry | None = None
) -> None:
    """Adds the metrics of a scorer for which the log stores no mean, as before the run ends, leaving out some keys.

    `aggregated` is an entry about its whole values, which may hold figures for some of their keys.
    """
    first = _first_value(log, scorer)
    reducers = sequence(log.header.config.get("epochs_reducer"))
    if len(reducers) <= 1:
        reducers = [None]  # a metric's name has its reducer only if there are several
    keys: list[str | None] = list(first) if isinstance(first, dict) else [None]
    for key in (key for key in keys if key not in without):
        stored = [metric for metric in aggregated.metrics if metric.params.get("key") == key] if aggregated else []
        for reducer in reducers:
            reading = _with_verdicts_read(
                EntryReading(log, Entry(scorer, key or scorer, reducer and text(reducer)), key)
            )
            key_part = "" if key is None else f"/{key}"
            reducer_part = f",{text(reducer)}" if reducer else ""
            name = scorer + key_part + reducer_part
            if name in board.metrics:
                continue
            if _has_item_scores(reading) or not log.samples:
                _add_mean(board, name, reading, "" if stored else "no stored mean")
            else:
                board.add_figure(
                    name, None, "text", sense=UNKNOWN, outcomes=_pooled_outcomes(reading), caution="not numbers"
                )


def _add_mean(board: Scoreboard, name: str, reading: EntryReading, caution: str = "") -> None:
    """Adds a metric with a score for each example, with remarks on its errors and epochs."""
    log = reading.log
    reduced = reading.reduced or {}
    outcomes = {}
    tally: Counter[str] = Counter()
    for example in log.samples or reduced:
        samples = log.samples.get(example, [])
        outcomes[example] = _outcome(reading, samples, value_at(reduced.get(example), reading.key), tally)
    if unreadable := sum(times for value, times in tally.items() if value not in LETTERS):
        board.warn(
            f"{name}: Inspect counts as 0 the {plural(unreadable, 'score')} that it cannot read ({_UNREADABLE_FILTER})"
        )
    remarks = _stored_remarks(reading.entry)
    values = [outcome.value for outcome in outcomes.values() if outcome.value is not None]
    if values and (errored := sum(outcome.status == "error" for outcome in outcomes.values())):
        mean_with_errors = sum(values) / (len(values) + errored)
        words = f"{number(mean_with_errors)}, if the {errored:,} left out for an error counted"
        remarks.append(("with errors as 0", words))
    has_epochs = any(outcome.repeats for outcome in outcomes.values())
    if has_epochs and not reading.is_reduced:
        remarks.append(("epochs", "Inspect takes each for an item. Here they are averaged for each example first."))
    elif has_epochs:
        how = (
            "collected, and averaged here"
            if reading.reducer_name == "collect"
            else f"reduced by {reading.reducer_name or 'mean'}"
        )
        remarks.append(("epochs", f"{how}, to one value for each example"))
    if reading.uses_stored_reductions:
        caution = AS_STORED
    if reading.reads_verdicts:
        verdicts = sorted(set(_given_values(reading, (sample for _, sample in log.every_sample()))))
        remarks.append(("read as", ", ".join(f"{word} = {verdict_number(word):g}" for word in verdicts)))
    has_letters = reading.reads_verdicts or not LETTERS.keys().isdisjoint(tally)
    sense = _sense_of_scores(log.header, reading.entry, reading.key, has_letters)
    board.add_mean(name, outcomes, sense=sense, is_pass_or_fail=has_letters, caution=caution, remarks=remarks)


def _outcome(reading: EntryReading, samples: list[Sample], reduced: Any, tally: Counter[str]) -> Outcome:
    """Returns an example's outcome from its epochs and their reduced value.

    It also counts in `tally` the letters, and the values that Inspect cannot read.
    """
    findings: list[Finding] = []
    repeats: list[float | None] = []
    status = "skipped"
    for sample in samples:
        score = reading.score_of(sample)
        value = value_at(score.value, reading.key) if score else None
        if sample.error or sample.limit or sample.incidents:
            findings += sample.findings
        if type(value) is str and value in LETTERS:
            tally[value] += 1
        elif score and is_unscored(value):
            status = "non_evaluable"
            findings.append(finding(f"unscored.{score.reason}".rstrip("."), "warning", "the scorer gave no value"))
        elif score and not is_readable(value):
            shown = repr(value)[:40]
            tally[shown] += 1
            findings.append(finding(UNREADABLE, "warning", f"Inspect counts {shown} as 0"))
        repeats.append(None if is_unscored(value) else to_number(value))
    if reading.reducer_name == "collect" and isinstance(reduced, list) and not reading.entry.mean:
        reduced = average(list(map(to_number, reduced)))
    reduced_number = None if is_unscored(reduced) else to_number(reduced)
    if reduced_number is not None and math.isfinite(reduced_number):
        status = "scored"
    elif reduced_number is not None or any(value is not None for value in repeats):
        why = "the score is infinite" if reduced_number else "the reducer gives these epochs no value"
        reduced_number = None
        status = "non_evaluable"
        findings.append(finding("unscored", "warning", why))
    elif any(sample.error for sample in samples):
        status = "error"
    words = own_words(_given_values(reading, samples)) if reading.reads_verdicts and status == "scored" else ""
    return Outcome(
        reduced_number, status, tuple(dict.fromkeys(findings)), tuple(repeats) if len(repeats) > 1 else (), words
    )


def _pooled_outcomes(reading: EntryReading) -> dict[str, Outcome]:
    """Returns each example's outcome in a figure, with its score as text, since that is not known as a number."""
    outcomes = {}
    for example, samples in reading.log.samples.items():
        findings = tuple(dict.fromkeys(finding for sample in samples for finding in sample.findings))
        if values := _given_values(reading, filter(reading.score_of, samples)):
            outcomes[example] = IN_A_FIGURE._replace(findings=findings, text=own_words(values))
        else:
            status = "error" if any(sample.error for sample in samples) else "skipped"
            outcomes[example] = Outcome(None, status, findings)
    return outcomes


def _stored_remarks(entry: Entry) -> list[tuple[str, str]]:
    """Returns a remark that lists the figures stored in an entry, if it has any."""
    stored = ", ".join(f"{metric.label} {number(metric.value)}" for metric in entry.metrics)
    return [("the log stores", stored)] if stored else []


def _sense_of_scores(header: Header, entry: Entry, key: str | None, has_letters: bool = False) -> Sense:
    """Returns the sense of a scorer's values, or of one key of them. `has_letters` says that some are C or I."""
    if stated := next(_stated_senses(header, key or entry.scorer), None):
        return stated
    # The declared name is used, since the second use of `match` has scores called `match1`.
    scorer = unqualified(header.scorers.get(entry.scorer, {}).get("name", entry.scorer))
    if key is None and scorer in _BUILT_IN_SENSES:
        return _BUILT_IN_SENSES[scorer]
    metrics = [metric.name for metric in entry.metrics] or header.declared_metrics(entry.scorer)
    is_pass_or_fail = has_letters or "accuracy" in map(unqualified, metrics)
    return sense_of(key or entry.scorer, is_pass_or_fail, context=entry.scorer)


def _sense_of_figure(header: Header, entry: Entry, key: str | None, metric: StoredMetric) -> Sense:
    """Returns the sense of a figure that the log works out from those values."""
    if metric.group == "frequency":
        return UNKNOWN
    of_scores = _sense_of_scores(header, entry, key)
    if metric.is_mean:
        return of_scores
    by_name = _BUILT_IN_SENSES.get(metric.name) or sense_of(metric.name, context=f"{entry.scorer} {key or ''}")
    if of_scores == LOWER and by_name == HIGHER:
        return UNKNOWN  # a good name proves nothing here, as for a `median_score` of harms
    return by_name


def _stated_senses(header: Header, score: str) -> Iterator[Sense]:
    """Yields the sense that each view of the task states through the colours that it gives a score."""
    views = mapping(header.eval, "viewer").get("task_samples_view")
    for view in mappings(views if isinstance(views, list) else [views]):
        scale = mapping(view, "score_color_scales").get(score)
        palette = text(mapping(scale).get("palette", scale))
        if sense := _PALETTES.get(palette) or _sense_of_roles(mapping(scale)):
            yield sense


def _sense_of_roles(roles: Json) -> Sense | None:
    """Returns the sense of a colour scale such as {"C": "bad", "I": "good"}, or None if it lacks either role."""

    def numbers(wanted: Any) -> list[float]:
        return [to_number(value) for value, role in roles.items() if role == wanted and is_readable(value)]

    good = numbers("good")
    bad = numbers("bad")
    if not (good and bad):
        return None
    if min(good) > max(bad):
        return HIGHER
    return LOWER if max(good) < min(bad) else UNKNOWN
