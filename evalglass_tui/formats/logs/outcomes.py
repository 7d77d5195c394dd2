"""How each example did on a metric, the findings that explain that, and the score table that they all make."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.files.score_columns import fold_scores
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.scores import POOLED, STATUSES, Codes, Column, Finding, Floats, ScoreTable
from evalglass_tui.number_text import number
from evalglass_tui.privacy import without_credentials
from evalglass_tui.stats.estimates import mean
from evalglass_tui.wording import one_line, shortened, without_colours

_BATCH_SIZE = 2000
_VALIDITY = {"scored": "valid", POOLED: "not_applicable"}
_LONGEST_MESSAGE = 300
_LONGEST_TEXT = 200
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Timeout)\b")
_WORDS = re.compile(r"\b[^\W\d]{2,}\b")


class Outcome(NamedTuple):
    """How one example did on one metric."""

    value: float | None
    status: str = "scored"
    findings: tuple[Finding, ...] = ()
    repeats: tuple[float | None, ...] = ()
    """The value of each epoch or repeat, if there are several. None for one that does not count."""
    text: str = ""
    """What the scorer gave, where the value does not say it."""


IN_A_FIGURE = Outcome(None, POOLED)
"""The outcome of an example that goes into a figure such as BLEU, and has no number of its own to be averaged."""


class Outcomes(NamedTuple):
    """How some examples did on one metric, as columns. Most outcomes are a bare number, and need no object."""

    ids: Sequence[str]
    values: Floats
    """The value of each example, or NaN where it has none."""
    details: Mapping[int, Outcome]
    """By its place, each outcome that is more than a finite number."""

    @classmethod
    def of(cls, outcomes: "Mapping[str, Outcome] | Outcomes") -> "Outcomes":
        if isinstance(outcomes, Outcomes):
            return outcomes
        values = np.array([outcome.value for outcome in outcomes.values()], dtype=np.float64)
        details = {
            place: outcome
            for place, (outcome, is_finite) in enumerate(zip(outcomes.values(), np.isfinite(values), strict=True))
            if not is_finite or outcome[1:] != _BARE[1:]
        }
        return cls(list(outcomes), values, details)

    @property
    def counted(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def are_passes_or_failures(self) -> bool:
        """Whether each value is 0 or 1, or else the mean of repeats that are."""
        repeats = {place: outcome.repeats for place, outcome in self.details.items() if outcome.repeats}
        unrepeated = np.delete(self.values, list(repeats))
        is_graded = (unrepeated != 0) & (unrepeated != 1) & ~np.isnan(unrepeated)
        return not is_graded.any() and set(chain.from_iterable(repeats.values())) <= {0, 1, None}


_BARE = Outcome(0.0)


def own_words(values: Iterable[Any]) -> str:
    """Returns what a scorer gave an example as one short text. Repeats that agree are not listed one by one."""
    texts = [number(value) if type(value) is float else one_line(as_text(value), _LONGEST_TEXT) for value in values]
    return shortened(", ".join(texts if len(set(texts)) > 1 else texts[:1]), _LONGEST_TEXT)


def mean_of_repeats(repeats: Sequence[Outcome]) -> Outcome:
    """Folds an example's repeats into one outcome, with the mean of their values and all of their findings."""
    if len(repeats) == 1:
        return repeats[0]
    values = [repeat.value for repeat in repeats if repeat.value is not None]
    findings = tuple(dict.fromkeys(finding for repeat in repeats for finding in repeat.findings))
    repeat_values = tuple(repeat.value for repeat in repeats)
    if not values:
        return Outcome(None, repeats[0].status, findings, repeat_values)
    return Outcome(mean(np.array(values)), "scored", findings, repeat_values)


def score_table(by_metric: Mapping[str, Outcomes], path: Path) -> ScoreTable:
    """Returns the outcomes of all metrics as a score table.

    Each distinct kind of outcome is checked and folded once, and the rows then refer to their kind.
    """
    columns = {name: outcomes for name, outcomes in by_metric.items() if outcomes.ids}
    kinds: dict[Outcome, int] = {}
    kind_codes = _joined([_kind_codes(outcomes, kinds) for outcomes in columns.values()])
    folded = fold_scores(_batches(kinds), path, (*STATUSES, POOLED))
    texts = {text: code for code, text in enumerate(dict.fromkeys(["", *(kind.text for kind in kinds)]))}
    text = Column(np.array([texts[kind.text] for kind in kinds], dtype=np.int32), tuple(texts))

    def by_row(of_kinds: Column) -> Column:
        return Column(of_kinds.codes[kind_codes], of_kinds.values)

    sizes = [len(outcomes.ids) for outcomes in columns.values()]
    return ScoreTable(
        metric=Column(np.repeat(np.arange(len(columns), dtype=np.int32), sizes), tuple(columns)),
        example=_id_column([outcomes.ids for outcomes in columns.values()]),
        value=np.concatenate([np.empty(0), *(outcomes.values for outcomes in columns.values())]),
        status=by_row(folded.status),
        validity=by_row(folded.validity),
        unit=by_row(folded.unit),
        version=by_row(folded.version),
        findings=by_row(folded.findings),
        rest=by_row(folded.rest),
        text=by_row(text) if len(texts) > 1 else None,
    )


def _joined(parts: list[Codes]) -> Codes:
    return np.concatenate([np.empty(0, np.int32), *parts])


def _kind_codes(outcomes: Outcomes, kinds: dict[Outcome, int]) -> Codes:
    """Returns the code of each outcome's kind, which is all of it but a finite value. New kinds are added."""
    progress.report("checking")
    codes = np.zeros(len(outcomes.ids), dtype=np.int32)
    if len(outcomes.details) < len(codes):
        codes[:] = kinds.setdefault(_BARE, len(kinds))
    for place, outcome in outcomes.details.items():
        kind = outcome if outcome.value is None or not math.isfinite(outcome.value) else Outcome(0.0, *outcome[1:])
        codes[place] = kinds.setdefault(kind, len(kinds))
    return codes


def _id_column(ids_by_metric: list[Sequence[str]]) -> Column:
    """Returns the column of all metrics' ids. Most metrics have the ids of the first, which are in order already."""
    first = ids_by_metric[0] if ids_by_metric else []
    in_order = np.arange(len(first), dtype=np.int32)
    if all(ids is first for ids in ids_by_metric):
        return Column(np.tile(in_order, len(ids_by_metric)), tuple(first))
    code_of: dict[str, int] = {}
    parts = [np.array([code_of.setdefault(name, len(code_of)) for name in ids], np.int32) for ids in ids_by_metric]
    return Column(_joined(parts), tuple(code_of))


def _batches(kinds: Iterable[Outcome]) -> Iterator[list[dict[str, Any]]]:
    remaining = iter(kinds)
    while batch := list(map(_score_row, islice(remaining, _BATCH_SIZE))):
        progress.report("checking")
        yield batch


def _score_row(outcome: Outcome) -> dict[str, Any]:
    """Returns an outcome as the dict that `fold_scores` takes."""
    value, status, findings, repeats, _ = outcome
    validity = _VALIDITY.get(status, "not_measured")
    score: dict[str, Any] = {"metric": "", "status": status, "validity": validity, "value": value}
    if findings:
        score["diagnostics"] = [finding._asdict() for finding in findings]
    if repeats:
        score["repeats"] = list(repeats)
    return score


def _first_line(message: str, longest: int = _LONGEST_MESSAGE) -> str:
    return message.strip().partition("\n")[0][:longest]


def finding(code: str, severity: str, message: str) -> Finding:
    """Returns a finding that keeps only the start of a message's first line."""
    return Finding(code, severity, _first_line(message))


def error_finding(message: str) -> Finding:
    """Returns the finding for an error message, with credentials hidden.

    Its code names the exception's class, or else the words that the message opens with.
    """
    # Credentials are hidden before the message gets its final length, since a key that is cut is not recognised.
    message = without_credentials(_first_line(message, 10 * _LONGEST_MESSAGE))
    opening = unicodedata.normalize("NFC", without_colours(_first_line(message)))
    exception = _EXCEPTION.search(opening)
    first_phrase = re.split(r"[:(\[{\"']", opening.removeprefix("Error:"))[0]
    words = _WORDS.findall(first_phrase)[:3]
    kind = exception[0] if exception else "_".join(words).lower()
    return Finding(f"error.{kind}" if kind else "error", "error", _first_line(message))
