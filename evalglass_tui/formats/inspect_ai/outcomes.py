"""How each example did under one of a log's scorers, whether its scores are numbers, plain verdicts or other text."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.inspect_ai.entries import EntryReading
from evalglass_tui.formats.inspect_ai.samples import Sample
from evalglass_tui.formats.inspect_ai.values import (
    LETTERS,
    average,
    is_readable,
    is_unscored,
    to_number,
    value_at,
    verdict_number,
)
from evalglass_tui.formats.logs.outcomes import IN_A_FIGURE, Outcome, finding, own_words
from evalglass_tui.model.scores import Finding

UNREADABLE = "unreadable_score"
"""The code of the finding on a score that Inspect cannot read, and so counts as 0."""


def _given_values(reading: EntryReading, samples: Iterable[Sample]) -> list[Any]:
    """Returns the values that the scorer gave some samples, as they are stored, without the unscored ones."""
    scores = (sample.scores.get(reading.entry.scorer) for sample in samples)
    values = (value_at(score.value, reading.key) for score in scores if score)
    return [value for value in values if not is_unscored(value)]


def all_given_values(reading: EntryReading) -> list[Any]:
    return _given_values(reading, (sample for _, sample in reading.log.every_sample()))


def is_all_unread(reading: EntryReading) -> bool:
    """Whether Inspect's figures are 0 only because it could read none of the scores, which then test nothing."""
    if reading.reads_verdicts or not reading.entry.metrics or any(metric.value for metric in reading.entry.metrics):
        return False
    values = all_given_values(reading)
    reduced = (value_at(value, reading.key) for value in (reading.reduced or {}).values())
    is_zeroed = reading.entry.mean not in (None, *reading.figures.unconfirmed) or all(value == 0 for value in reduced)
    return bool(values) and is_zeroed and not any(map(is_readable, values))


def with_verdicts_read(reading: EntryReading) -> EntryReading:
    """Returns a reading that takes "pass" for 1 and "fail" for 0, if the values are texts and mostly such words.

    Any other word is then unscored. Where Inspect's own mean has counted them as 0, that stands, with a warning.
    """
    mean = reading.entry.mean
    if not reading.log.samples or (mean and mean not in reading.figures.unconfirmed):
        return reading
    values = all_given_values(reading)
    as_verdicts = replace(reading, reads_verdicts=True, uses_stored_reductions=False)
    verdicts = [verdict for verdict in map(verdict_number, values) if verdict is not None]
    are_verdicts = 2 * len(verdicts) > len(values) or {0, 1} <= set(verdicts)
    if not are_verdicts or any(type(value) is not str for value in values) or as_verdicts.reduced is None:
        return reading
    reading.log.scorers_of_verdicts.add(reading.entry.scorer)
    return as_verdicts


def outcome_of(reading: EntryReading, samples: list[Sample], reduced: Any, tally: Counter[str]) -> Outcome:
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
            why = "the score is no plain pass or fail" if reading.reads_verdicts else "the scorer gave no value"
            findings.append(finding(f"unscored.{score.reason}".rstrip("."), "warning", why))
        elif score and not is_readable(value) and not reading.uses_stored_reductions:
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
    words = own_words(_given_values(reading, samples)) if reading.reads_verdicts else ""
    return Outcome(
        reduced_number, status, tuple(dict.fromkeys(findings)), tuple(repeats) if len(repeats) > 1 else (), words
    )


def pooled_outcomes(reading: EntryReading) -> dict[str, Outcome]:
    """Returns each example's outcome in a figure, with its score as text, since that is not known as a number."""
    outcomes = {}
    unread = (finding(UNREADABLE, "warning", "Inspect counts its score as 0"),) if is_all_unread(reading) else ()
    for example, samples in reading.log.samples.items():
        findings = tuple(dict.fromkeys(finding for sample in samples for finding in sample.findings))
        if values := _given_values(reading, filter(reading.score_of, samples)):
            outcomes[example] = IN_A_FIGURE._replace(findings=findings + unread, text=own_words(values))
        else:
            status = "error" if any(sample.error for sample in samples) else "skipped"
            outcomes[example] = Outcome(None, status, findings)
    return outcomes
