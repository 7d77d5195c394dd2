"""Makes an Inspect log's metrics and item scores.

There is a metric for each entry of the log's results, or for each scorer that has no entry.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from evalglass_tui.formats.inspect_ai.entries import EntryReading, check_entry
from evalglass_tui.formats.inspect_ai.header import Entry, StoredMetric
from evalglass_tui.formats.inspect_ai.log import Log
from evalglass_tui.formats.inspect_ai.metrics import is_a_figure_of_its_own, is_built_in, is_random
from evalglass_tui.formats.inspect_ai.outcomes import (
    UNREADABLE,
    all_given_values,
    is_all_unread,
    outcome_of,
    pooled_outcomes,
    with_verdicts_read,
)
from evalglass_tui.formats.inspect_ai.senses import sense_of_figure, sense_of_scores
from evalglass_tui.formats.inspect_ai.values import (
    LETTERS,
    is_readable,
    is_unscored,
    value_at,
    verdict_number,
)
from evalglass_tui.formats.logs.direction import UNKNOWN
from evalglass_tui.formats.logs.fields import digest, mapping, sequence, text
from evalglass_tui.formats.logs.outcomes import Outcome
from evalglass_tui.formats.logs.scoreboard import AS_STORED, Scoreboard
from evalglass_tui.model.checks import Notice
from evalglass_tui.number_text import number
from evalglass_tui.privacy import public_name
from evalglass_tui.stats.claims import agree
from evalglass_tui.wording import first_few, plural

_UNREADABLE_FILTER = f"code:{UNREADABLE}"
"""The filter that lists the scores that Inspect cannot read."""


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
    reading = with_verdicts_read(reading)
    if is_all_unread(reading):
        board.unread.append(name)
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
        outcomes = pooled_outcomes(reading)
        remarks = _stored_remarks(entry)
        n = None if outcomes else entry.scored or 0
        total = (log.header.selected or 0) if n else 0
        board.add_figure(
            name,
            entry.mean.value,
            "stored",
            sense=sense_of_scores(log.header, entry, key),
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
            board.mark_scores_as_lacking(name, is_rate=entry.mean.name == "accuracy" and entry.mean.value in (0, 1))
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


def _has_item_scores(reading: EntryReading) -> bool:
    """Whether the items' numbers are known. They are not if only code outside the log can work them out."""
    if reading.reduced is None or (not reading.log.samples and reading.log.header.has_shuffled_positions):
        return False
    mean = reading.entry.mean
    if reading.reads_verdicts or (mean and mean not in reading.figures.unconfirmed):
        return True
    values = [value_at(value, reading.key) for value in _scorer_values(reading.log, reading.entry.scorer)]
    if reading.reducer_name == "collect":
        values = [inner for value in values for inner in sequence(value) or [value]]
    # With nothing but C to go by, that is "correct" only if the task's own figure is full marks. It may be a grade.
    figures = [metric.value for metric in reading.entry.metrics if not is_built_in(metric) or metric is mean]
    if figures and {1, 100}.isdisjoint(figures) and {text(value) for value in all_given_values(reading)} == {"C"}:
        return False
    has_own_conversion = mean is not None and mean.params.get("to_float") is not None
    return not has_own_conversion and all(is_unscored(value) or is_readable(value) for value in values)


def _add_figure(board: Scoreboard, name: str, metric: StoredMetric, reading: EntryReading, is_stored: bool) -> None:
    """Adds a stored figure as a run-level metric, named `name/label`. `is_stored` says that it is unconfirmed."""
    item_metrics = [other for other in board.metrics if other.partition("/")[0] == name or other == name]
    # A figure of unread scores has items of its own in any case, so that its gate sees them.
    if name in board.unread and all(board.metrics[other].is_run_level for other in item_metrics):
        item_metrics = []
    outcomes = {} if item_metrics else pooled_outcomes(reading)
    # A metric's name is published, and a category can be a whole sentence that quotes an example.
    is_nameable = not metric.group or public_name(metric.label) == metric.label
    board.add_figure(
        board.free_name(f"{name}/{metric.label if is_nameable else f'category {digest(metric.label)[:6]}'}"),
        metric.value,
        (metric.group or metric.name) if is_built_in(metric) and not metric.is_mean else "custom",
        sense=sense_of_figure(reading.log.header, reading.entry, reading.key, metric),
        n=reading.entry.scored,
        outcomes=outcomes,
        made_from=item_metrics[:1] if metric.group == "frequency" else item_metrics,
        caution=AS_STORED if is_stored else "",
        remarks=[] if is_nameable else [("category", metric.label)],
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
            reading = with_verdicts_read(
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
                    name,
                    None,
                    "text" if key is None else "note",
                    sense=UNKNOWN,
                    outcomes=pooled_outcomes(reading),
                    caution="not numbers",
                )


def _add_mean(board: Scoreboard, name: str, reading: EntryReading, caution: str = "") -> None:
    """Adds a metric with a score for each example, with remarks on its errors and epochs."""
    log = reading.log
    reduced = reading.reduced or {}
    outcomes = {}
    tally: Counter[str] = Counter()
    for example in log.samples or reduced:
        samples = log.samples.get(example, [])
        outcomes[example] = outcome_of(reading, samples, value_at(reduced.get(example), reading.key), tally)
    if reduced and not log.samples and log.header.errored:  # the examples that the reductions lack are those
        outcomes |= {example: Outcome(None, "error") for example in log.header.selected_ids if example not in reduced}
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
    is_a_pass_good = is_pass_or_fail = not LETTERS.keys().isdisjoint(tally)
    if reading.reads_verdicts:
        verdicts = {word: verdict_number(word) for word in sorted(set(all_given_values(reading)))}
        remarks.append(
            ("read as", ", ".join(f"{word} = {value:g}" for word, value in verdicts.items() if value is not None))
        )
        is_pass_or_fail = True
        is_a_pass_good = {"success", "failure"}.isdisjoint(map(str.lower, verdicts))  # those may be an attacker's
    sense = sense_of_scores(log.header, reading.entry, reading.key, is_a_pass_good)
    board.add_mean(name, outcomes, sense=sense, is_pass_or_fail=is_pass_or_fail, caution=caution, remarks=remarks)


def _stored_remarks(entry: Entry) -> list[tuple[str, str]]:
    """Returns a remark that lists the figures stored in an entry, if it has any."""
    stored = ", ".join(f"{metric.label} {number(metric.value)}" for metric in entry.metrics)
    return [("the log stores", stored)] if stored else []
