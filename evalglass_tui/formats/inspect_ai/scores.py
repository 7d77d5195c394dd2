"""A log's metrics and items: one metric for each entry of its results, or for each scorer if it has none."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from evalglass_tui.formats.inspect_ai.entries import EntryReading, checked
from evalglass_tui.formats.inspect_ai.header import Entry, Header, StoredMetric, unqualified
from evalglass_tui.formats.inspect_ai.log import Log, Sample
from evalglass_tui.formats.inspect_ai.metrics import is_built_in, is_random
from evalglass_tui.formats.inspect_ai.values import LETTERS, is_readable, is_unscored, leaf, to_number
from evalglass_tui.formats.logs.direction import HIGHER, LOWER, UNKNOWN, Sense, sense_of
from evalglass_tui.formats.logs.fields import Json, mapping, mappings, sequence, text
from evalglass_tui.formats.logs.scoreboard import AS_STORED, IN_A_FIGURE, Outcome, Scoreboard, finding
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.scores import Finding
from evalglass_tui.number_text import number
from evalglass_tui.wording import first_few, plural

UNREADABLE = "unreadable_score"
_LISTED_BY = f"code:{UNREADABLE}"

_PALETTES = {"good-high": HIGHER, "good-low": LOWER, "neutral": UNKNOWN}
_BUILT_IN = {
    **dict.fromkeys(("answer", "choice", "exact", "f1", "includes", "match", "math", "pattern"), HIGHER),
    **dict.fromkeys(("model_graded_fact", "model_graded_qa"), HIGHER),
    **dict.fromkeys(("perplexity", "target_perplexity", "perplexity_per_token", "perplexity_per_seq"), LOWER),
}


def add_scores(board: Scoreboard, log: Log) -> None:
    names = {entry.scorer for entry in log.header.entries}
    for entry in log.header.entries:
        _add_entry(board, log, entry)
    in_samples = (scorer for _, sample in log.every_sample() for scorer in sample.scores)
    for scorer in dict.fromkeys([*log.header.scorers, *in_samples]) or ([] if names else ["score"]):
        if scorer not in names:
            _add_derived(board, log, scorer)


def _values(log: Log, scorer: str) -> Iterator[Any]:
    yield from (sample.scores[scorer].value for _, sample in log.every_sample() if scorer in sample.scores)
    for (own, _), reduced in log.reductions.items():
        yield from reduced.values() if own == scorer else ()


def _first_value(log: Log, scorer: str) -> Any:
    return next((value for value in _values(log, scorer) if not is_unscored(value)), None)


def keys_without_a_metric(log: Log) -> Iterator[str]:
    """Nothing says whether more of such a key is better, so it is no metric here either."""
    for scorer in dict.fromkeys(entry.scorer for entry in log.header.entries if entry.name != entry.scorer):
        named = {entry.name for entry in log.header.entries if entry.scorer == scorer}
        yield from (f"{scorer}/{key}" for key in mapping(_first_value(log, scorer)) if key not in named)


def _key_of(log: Log, entry: Entry) -> str | None:
    """An entry is named after its scorer or after a key of its values, and a key may be called like the scorer."""
    first = _first_value(log, entry.scorer)
    is_key = entry.name in first if isinstance(first, dict) else first is None and entry.name != entry.scorer
    return entry.name if is_key else None


def _add_entry(board: Scoreboard, log: Log, entry: Entry) -> None:
    key = _key_of(log, entry)
    name = log.header.metric_name(entry, key)
    reading, checks = checked(log, entry, key, name)
    board.checks += checks
    if random := [metric.label for metric in entry.metrics if is_random(metric)]:
        board.notices.append(Notice(f"{name}: {first_few(random)} is drawn at random, so it was not checked"))
    unconfirmed = list(entry.metrics) if reading.reduced is None else reading.figures.unconfirmed
    custom = [m for m in entry.metrics if m in unconfirmed and (m.is_mean or not is_built_in(m))]
    has_own_entries = key is None and any(o.scorer == entry.scorer != o.name for o in log.header.entries)
    if name in board.metrics or (has_own_entries and not entry.mean):
        pass  # only its custom figures are new
    elif _has_item_scores(reading):
        _add_mean(board, name, reading)
    elif entry.mean:
        custom = [metric for metric in custom if metric is not entry.mean]
        outcomes = _pooled(reading)
        remarks = _remarks(entry)
        n = None if outcomes else entry.scored or 0
        board.add_figure(
            name,
            entry.mean.value,
            "stored",
            sense=sense_of_scores(log.header, entry, key),
            n=n,
            outcomes=outcomes,
            caution=AS_STORED,
            remarks=remarks,
        )
    elif isinstance(_first_value(log, entry.scorer), dict) and key is None:
        _add_derived(board, log, entry.scorer)
    else:  # its values are categories
        custom += [metric for metric in entry.metrics if metric.group == "frequency" and metric not in custom]
    for metric in custom:
        _add_figure(board, name, metric, reading, metric in unconfirmed)
    if not custom and not any(own.startswith(entry.scorer) for own in board.metrics) and not has_own_entries:
        _add_derived(board, log, entry.scorer)  # or its items could not be read


def _has_item_scores(reading: EntryReading) -> bool:
    """False where the numbers of the items are known only to code that is not in the log."""
    if reading.reduced is None:
        return False
    mean = reading.entry.mean
    if mean and mean not in reading.figures.unconfirmed:
        return True
    raw = (leaf(value, reading.key) for value in _values(reading.log, reading.entry.scorer))
    has_own_conversion = mean is not None and mean.params.get("to_float") is not None
    return not has_own_conversion and all(is_unscored(value) or is_readable(value) for value in raw)


def _add_figure(board: Scoreboard, name: str, metric: StoredMetric, reading: EntryReading, is_stored: bool) -> None:
    with_items = [own for own in board.metrics if own.partition("/")[0] == name or own == name]
    outcomes = {} if with_items else _pooled(reading)
    board.add_figure(
        board.free_name(f"{name}/{metric.label}"),
        metric.value,
        "frequency" if metric.group == "frequency" else "custom",
        sense=sense_of_figure(reading.log.header, reading.entry, reading.key, metric),
        n=reading.entry.scored,
        outcomes=outcomes,
        made_from=with_items[:1] if metric.group == "frequency" else with_items,
        caution=AS_STORED if is_stored else "",
    )


def _add_derived(board: Scoreboard, log: Log, scorer: str) -> None:
    """For scores of which the log stores no mean, as before it ends."""
    first = _first_value(log, scorer)
    reducers = sequence(log.header.config.get("epochs_reducer"))
    keys = [k for k, v in first.items() if is_unscored(v) or is_readable(v)] if isinstance(first, dict) else [None]
    for key in keys:
        for reducer in reducers if len(reducers) > 1 else [None]:
            reading = EntryReading(log, Entry(scorer, key or scorer, reducer and text(reducer)), key)
            name = scorer + ("" if key is None else f"/{key}") + (f",{text(reducer)}" if reducer else "")
            if name in board.metrics:
                continue
            if _has_item_scores(reading) or not log.samples:
                _add_mean(board, name, reading, "no stored mean")
            else:
                board.add_figure(name, None, "custom", sense=UNKNOWN, outcomes=_pooled(reading))


def _add_mean(board: Scoreboard, name: str, reading: EntryReading, caution: str = "") -> None:
    log = reading.log
    reduced = reading.reduced or {}
    outcomes = {}
    raw = Counter[str]()
    for example in log.samples or reduced:
        samples = log.samples.get(example, [])
        outcomes[example] = _outcome(reading, samples, leaf(reduced.get(example), reading.key), raw)
    if unreadable := sum(times for value, times in raw.items() if value not in LETTERS):
        board.warn(f"{name}: Inspect counts as 0 the {plural(unreadable, 'score')} that it cannot read ({_LISTED_BY})")
    remarks = _remarks(reading.entry)
    values = [one.value for one in outcomes.values() if one.value is not None]
    if values and (errored := sum(one.status == "error" for one in outcomes.values())):
        words = f"{number(sum(values) / (len(values) + errored))}, if the {errored:,} left out for an error counted"
        remarks.append(("with errors as 0", words))
    if not reading.is_reduced and any(one.repeats for one in outcomes.values()):
        remarks.append(("epochs", "Inspect takes each for an item. Here they are averaged for each example first."))
    elif any(one.repeats for one in outcomes.values()):
        remarks.append(("epochs", f"reduced by {reading.reducer_name or 'mean'}, to one value for each example"))
    caution = AS_STORED if reading.uses_stored_reductions else caution
    has_letters = not LETTERS.keys().isdisjoint(raw)
    sense = sense_of_scores(log.header, reading.entry, reading.key, has_letters)
    board.add_mean(name, outcomes, sense=sense, is_pass_or_fail=has_letters, caution=caution, remarks=remarks)


def _outcome(reading: EntryReading, samples: list[Sample], reduced: Any, raw: Counter[str]) -> Outcome:
    """`raw` tallies the letters, and the values that Inspect cannot read."""
    findings: list[Finding] = []
    repeats: list[float | None] = []
    status = "skipped"
    for sample in samples:
        score = reading.score_of(sample)
        value = leaf(score.value, reading.key) if score else None
        if sample.error or sample.limit:
            findings += filter(None, (sample.error, sample.limit))
        if type(value) is str and value in LETTERS:
            raw[value] += 1
        elif score and is_unscored(value):
            status = "non_evaluable"
            findings.append(finding(f"unscored.{score.reason}".rstrip("."), "warning", "the scorer gave no value"))
        elif score and not is_readable(value):
            raw[shown := repr(value)[:40]] += 1
            findings.append(finding(UNREADABLE, "warning", f"Inspect counts {shown} as 0"))
        repeats.append(None if is_unscored(value) else to_number(value))
    worth = None if is_unscored(reduced) else to_number(reduced)
    if worth is not None and math.isfinite(worth):
        status = "scored"
    elif worth is not None or any(value is not None for value in repeats):
        why = "the score is infinite" if worth else "the reducer gives these epochs no value"
        worth = None
        status = "non_evaluable"
        findings = [*findings, finding("unscored", "warning", why)]
    elif any(sample.error for sample in samples):
        status = "error"
    return Outcome(worth, status, tuple(dict.fromkeys(findings)), tuple(repeats) if len(repeats) > 1 else ())


def _pooled(reading: EntryReading) -> dict[str, Outcome]:
    outcomes = {}
    for example, samples in reading.log.samples.items():
        findings = tuple(dict.fromkeys(found for s in samples for found in (s.error, s.limit) if found))
        scores = filter(None, map(reading.score_of, samples))
        if any(not is_unscored(leaf(score.value, reading.key)) for score in scores):
            outcomes[example] = IN_A_FIGURE._replace(findings=findings)
        else:
            outcomes[example] = Outcome(None, "error" if any(s.error for s in samples) else "skipped", findings)
    return outcomes


def _remarks(entry: Entry) -> list[tuple[str, str]]:
    stored = ", ".join(f"{metric.label} {number(metric.value)}" for metric in entry.metrics)
    return [("the log stores", stored)] if stored else []


def sense_of_scores(header: Header, entry: Entry, key: str | None, has_letters: bool = False) -> Sense:
    """Returns the sense of a scorer's values, or of one key of them. `has_letters` says that some are C or I."""
    if stated := next(_stated(header, key or entry.scorer), None):
        return stated
    scorer = unqualified(header.scorers.get(entry.scorer, {}).get("name", entry.scorer))  # `match1` is a `match`
    if key is None and scorer in _BUILT_IN:
        return _BUILT_IN[scorer]
    metrics = [metric.name for metric in entry.metrics] or header.declared_metrics(entry.scorer)
    is_pass_or_fail = has_letters or "accuracy" in map(unqualified, metrics)
    return sense_of(key or entry.scorer, is_pass_or_fail, context=entry.scorer)


def sense_of_figure(header: Header, entry: Entry, key: str | None, metric: StoredMetric) -> Sense:
    """Returns the sense of a figure that the log works out from those values."""
    if metric.group == "frequency":
        return UNKNOWN
    of_scores = sense_of_scores(header, entry, key)
    if metric.is_mean:
        return of_scores
    by_name = _BUILT_IN.get(metric.name) or sense_of(metric.name, context=f"{entry.scorer} {key or ''}")
    return UNKNOWN if (of_scores, by_name) == (LOWER, HIGHER) else by_name  # as for a `median_score` of harms


def _stated(header: Header, score: str) -> Iterator[Sense]:
    """Yields what each view of the task says through the colours that it gives a score."""
    views = mapping(header.eval, "viewer").get("task_samples_view")
    for view in mappings(views if isinstance(views, list) else [views]):
        scale = mapping(view, "score_color_scales").get(score)
        palette = text(mapping(scale).get("palette", scale))
        if sense := _PALETTES.get(palette) or _sense_of_roles(mapping(scale)):
            yield sense


def _sense_of_roles(roles: Json) -> Sense | None:
    """Reads a scale such as {"C": "bad", "I": "good"}."""

    def numbers(wanted: Any) -> list[float]:
        return [to_number(value) for value, role in roles.items() if role == wanted and is_readable(value)]

    good = numbers("good")
    bad = numbers("bad")
    if not (good and bad):
        return None
    return HIGHER if min(good) > max(bad) else LOWER if max(good) < min(bad) else UNKNOWN
