"""The text of a test, and the digests that show whether it was edited."""

from typing import Any

from evalglass_tui.formats.logs.fields import Json, finite, mapping, text
from evalglass_tui.formats.logs.run import KeptExample, brief_metadata
from evalglass_tui.formats.promptfoo.identity import grading_digest
from evalglass_tui.formats.promptfoo.rows import Row, reason_of
from evalglass_tui.model.examples import Attempt, Example, Grade
from evalglass_tui.number_text import setting
from evalglass_tui.privacy import without_credentials
from evalglass_tui.wording import shortened

_LONGEST_EXPECTATION = 200


def _metadata(row: Row) -> Json:
    return row.metadata | ({"vars": row.vars} if row.vars else {})


def digests_of(row: Row) -> KeptExample:
    """The rendered prompt is left out: a new prompt is the change under review, and no edit to the test."""
    return KeptExample(brief_metadata(_metadata(row)), grading=grading_digest(row))


def example_of(name: str, repeats: list[Row]) -> Example:
    first = repeats[0]
    attempts = [_attempt(row, number) for number, row in enumerate(repeats, 1)]
    expected = [first.filled(one["value"]) for one in first.assertions if one.get("value") is not None]
    return Example(
        name,
        mapping(first.fields, "prompt").get("raw"),
        attempts[0].output if len(attempts) == 1 else [attempt.output for attempt in attempts],
        expected[0] if len(expected) == 1 else expected or None,
        metadata=({"description": first.description} if first.description else {}) | _metadata(first),
        attempts=attempts,
        preview=" · ".join(filter(None, [first.description, *map(text, first.vars.values())])),
        why_no_output="The provider gave none.",
    )


def _attempt(row: Row, number: int) -> Attempt:
    grades = [_grade(row, component) for component in row.components]
    reason = "" if row.errored else row.reason
    if reason and all(reason != grade.reason for grade in grades) and (not row.passed or "threshold" in row.test):
        grades.append(Grade("the test", _score(row.fields.get("score")), reason, row.passed))
    error = without_credentials(row.error) if row.errored else ""
    return Attempt(f"Repeat {number}", row.response.get("output"), grades, error)


def _grade(row: Row, component: Json) -> Grade:
    assertion, reason = mapping(component, "assertion"), reason_of(component)
    expected = " ".join(text(row.filled(assertion.get("value"))).split())
    expected = shortened(expected, _LONGEST_EXPECTATION)
    by = " ".join(filter(None, [text(assertion.get("type", "assert-set")), expected and f"“{expected}”"]))
    said = "" if reason == "Assertion passed" else reason
    return Grade(by, _score(component.get("score")), said, component.get("pass") is True)


def _score(value: Any) -> str:
    return "" if (score := finite(value)) is None else setting(round(score, 4))
