"""Puts what a judge or a task said as it failed in place of EvalGlass's own words, which only say that it did."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.model.scores import Column, Finding, ScoreTable, unpack
from evalglass_tui.wording import one_line, without_colours

_LONGEST_MESSAGE = 300
_ERROR = re.compile(r"^\S.*?(?:error|exception)|^(?:error|exception)", re.IGNORECASE)
_OF_ANY_OUTAGE = "judge evidence is not usable"


def with_own_messages(scores: ScoreTable) -> ScoreTable:
    """Returns a table in which the findings of unscored items say why. Its diagnostics and clusters stay as stored."""
    codes = distinct_in(scores.rest.codes[scores.is_unscored]).tolist()
    by_rest = {
        code: findings for code in codes if (findings := _telling(unpack(scores.rest.values[code]).get("diagnostics")))
    }
    if not by_rest:
        return scores
    code_of = {
        findings: code for code, findings in enumerate(dict.fromkeys(by_rest.values()), len(scores.findings.values))
    }
    new_codes = np.full(len(scores.rest.values), -1, dtype=np.int32)
    new_codes[list(by_rest)] = [code_of[findings] for findings in by_rest.values()]
    of_rows = new_codes[scores.rest.codes]
    merged = np.where(scores.is_unscored & (of_rows >= 0), of_rows, scores.findings.codes)
    return replace(
        scores, findings=Column(merged, [*scores.findings.values, *code_of]), stored_findings=scores.findings
    )


def _telling(diagnostics: list[dict[str, Any]] | None) -> tuple[Finding, ...]:
    """Returns a score's findings with the most telling message that each can have, or none if they have it already."""
    stored = [one_line(str(entry.get("message") or ""), _LONGEST_MESSAGE) for entry in diagnostics or ()]
    messages = [_last_line(entry.get("cause")) or own for entry, own in zip(diagnostics or (), stored, strict=True)]
    if specific := [message for message in messages if not message.startswith(_OF_ANY_OUTAGE)]:
        messages = [specific[0] if message.startswith(_OF_ANY_OUTAGE) else message for message in messages]
    if messages == stored:
        return ()
    pairs = zip(diagnostics or (), messages, strict=True)
    return tuple(Finding(entry["code"], entry["severity"], message) for entry, message in pairs)


def _last_line(cause: Any) -> str:
    """Returns the last line that names an error in what a failed command wrote, or else its very last line."""
    lines = without_colours(cause).strip().splitlines() if isinstance(cause, str) else []
    telling = [line for line in lines if _ERROR.search(line)] or lines
    return one_line(telling[-1], _LONGEST_MESSAGE) if telling else ""
