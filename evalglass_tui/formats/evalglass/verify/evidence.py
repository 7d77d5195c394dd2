"""Checks judge scores against the judge calls that they came from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.formats.evalglass.schema.record import Evidence, judge_ref
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.checks import CheckStatus
from evalglass_tui.model.scores import Rows, ScoreTable, unpack
from evalglass_tui.stats.claims import claim_text
from evalglass_tui.stats.estimates import is_close

JUDGE_EVALUATORS = ("judge_score", "judge_score@1")


class _Fault(NamedTuple):
    """One score that does not follow from its judge call."""

    certain: bool
    """Whether no honest run could have it, given that the built-in judge evaluator scored the metric."""
    message: str
    stored: float | None = None
    recomputed: float | None = None


def check_evidence(verifier: Verifier) -> None:
    """Checks the scores of each metric that the built-in judge evaluator scored against the record's judge calls."""
    scores = verifier.scores
    evidence = verifier.record.evidence
    for name in scores.rows_by_metric:
        rows = scores.example_rows(name)
        current_spec = verifier.current_spec(name)
        proven = current_spec is not None and verifier.proves("metric_spec")
        if current_spec and proven:
            judged = current_spec.evaluator_ref in JUDGE_EVALUATORS
        else:
            judged = bool(scores.version.is_one_of(JUDGE_EVALUATORS)[rows].any())
        if not judged:
            _notice_dangling_refs(verifier, name, rows)
        elif evidence is None:
            verifier.notice(f"{name}: the record holds no judge calls to check its scores against")
        else:
            _check_judged(verifier, evidence, name, rows, proven)


def _check_judged(verifier: Verifier, evidence: Evidence, name: str, rows: Rows, proven: bool) -> None:
    """Records one check for a judged metric. A fault contradicts the run only if the metric's spec is `proven`."""
    scores = verifier.scores
    spec = verifier.proven_spec(name)
    score_range = spec.score_range if spec else None
    faults = sorted(_faults(scores, evidence, name, rows, score_range), key=lambda fault: not fault.certain)
    if faults:
        first = faults[0]
        status: CheckStatus = "contradicted" if first.certain and proven else "unconfirmed"
        message = first.message
        if len(faults) > 1:
            message += f" (and {len(faults) - 1:,} more)"
        verifier.add("judge_evidence", status, message, name, first.stored, first.recomputed)
    else:
        message = f"all {len(rows):,} scores follow from the judge's calls"
        verifier.add("judge_evidence", "ok", message, name, len(rows), len(rows))
    if repeats := len(rows) - scores.count_examples(name):
        verifier.notice(f"{name}: {repeats:,} repeated example ids were given the first one's judgement")


def _faults(
    scores: ScoreTable, evidence: Evidence, name: str, rows: Rows, score_range: tuple[float, float] | None
) -> Iterator[_Fault]:
    """Yields each way in which a metric's scores do not follow from their judge calls.

    A judge's value outside the metric's range gives an error score. With no range known, 0 to 1 is assumed.
    """
    low, high = score_range or (0, 1)
    columns = zip(scores.example.take(rows), scores.value[rows].tolist(), scores.rest.take(rows), strict=True)
    for done, (example_id, value, rest) in enumerate(columns):
        if done % 512 == 0:
            progress.report("checking judge calls", done / len(rows))
        own_ref = judge_ref(example_id, name)
        scored = value == value  # an unscored row has NaN
        refs = _judge_refs(rest) or ([own_ref] if scored else [])
        for ref in refs:
            call = evidence.get(ref)
            if call is None:
                yield _Fault(True, f"{ref} names no judge call", value if scored else None)
            elif ref != own_ref:
                yield _Fault(False, f"{example_id} points to another item's judge call, {ref}")
            elif scored and call.status != "ok":
                yield _Fault(
                    True, f"{example_id} is scored {claim_text(value)}, but the call ended as {call.status}", value
                )
            elif scored and not is_close(value, call.parsed_value):
                message = (
                    f"{example_id} is scored {claim_text(value)}, but the judge gave {claim_text(call.parsed_value)}"
                )
                yield _Fault(True, message, value, call.parsed_value)
            elif scored and score_range and not low <= value <= high:
                message = f"{example_id} is scored {claim_text(value)}, outside its range, {claim_text(score_range)}"
                yield _Fault(True, message, value)
            elif (
                not scored
                and call.status == "ok"
                and call.parsed_value is not None
                and low <= call.parsed_value <= high
            ):
                message = f"{example_id} is unscored, although the judge gave {claim_text(call.parsed_value)}"
                yield _Fault(False, message, None, call.parsed_value)


def _judge_refs(packed_rest: bytes) -> list[str]:
    """Returns the references to judge calls among a score's packed fields."""
    refs = unpack(packed_rest).get("evidence_refs") if b"judge:" in packed_rest else None
    if not isinstance(refs, list):
        return []
    return [ref for ref in refs if isinstance(ref, str) and ref.startswith("judge:")]


def _notice_dangling_refs(verifier: Verifier, name: str, rows: Rows) -> None:
    """Adds a notice if a score of this metric refers to a judge call that the record does not hold."""
    rest = verifier.scores.rest
    calls = verifier.record.evidence or {}
    distinct_codes = np.flatnonzero(np.bincount(rest.codes[rows])).tolist()
    refs = (ref for code in distinct_codes for ref in _judge_refs(rest.values[code]))
    if dangling := next((ref for ref in refs if ref not in calls), None):
        verifier.notice(f"{name}: its evaluator refers to a judge call that the record does not hold, {dangling}")
