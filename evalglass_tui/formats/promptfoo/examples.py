"""Which rows are the same test, in this file and in another, and their text."""

from collections.abc import Callable
from typing import Any

from evalglass_tui.formats.logs.fields import Json, count, digest, finite, mapping, text
from evalglass_tui.formats.logs.run import ExampleDigests, brief_metadata
from evalglass_tui.formats.logs.settings import comparable
from evalglass_tui.formats.promptfoo.rows import Row
from evalglass_tui.model.examples import Attempt, Example, Grade
from evalglass_tui.present.numbers import setting
from evalglass_tui.wording import shortened

_ID_DIGITS = 8
_LONGEST_EXPECTATION = 200
_GRADER_OPTIONS = ("provider", "rubricPrompt", "transform", "postprocess", "factuality")


def _description(row: Row) -> str:
    return text(row.test.get("description"))


def _grading(row: Row) -> str:
    options = {key: mapping(row.test, "options").get(key) for key in _GRADER_OPTIONS}
    return comparable(
        [row.test.get("assert") or [], row.test.get("threshold"), row.test.get("providerOutput"), options]
    )


def has_no_identity(row: Row) -> bool:
    return not row.vars and not _description(row)


def by_example(rows: list[Row]) -> dict[str, list[Row]]:
    """A test is known by its variables. Those alike are told apart by description, then assertions; the rest repeat."""
    ordered = sorted(rows, key=lambda row: count(row.fields.get("testIdx")) or 0)
    groups: dict[str, list[Row]] = {}
    for place, row in enumerate(ordered):
        position = count(row.fields.get("testIdx", place))
        groups.setdefault(digest(row.vars or _description(row) or ["position", position]), []).append(row)
    for trait in (_description, _grading):
        groups = {key: members for name, alike in groups.items() for key, members in _split(name, alike, trait).items()}
    short = {name[:_ID_DIGITS]: members for name, members in groups.items()}
    return short if len(short) == len(groups) else groups


def _split(name: str, rows: list[Row], trait: Callable[[Row], str]) -> dict[str, list[Row]]:
    parts: dict[str, list[Row]] = {}
    for row in rows if len(rows) > 1 else ():
        parts.setdefault(digest([name, trait(row)]), []).append(row)
    return parts if len(parts) > 1 else {name: rows}


def _metadata(row: Row) -> Json:
    own = {key: value for key, value in mapping(row.test, "metadata").items() if not key.startswith("_promptfoo")}
    return own | ({"vars": row.vars} if row.vars else {})


def digests_of(row: Row) -> ExampleDigests:
    """The rendered prompt is left out: a new prompt is the change under review, and no edit to the test."""
    return ExampleDigests(brief_metadata(_metadata(row)), grading=_grading(row))


def example_of(name: str, repeats: list[Row]) -> Example:
    first = repeats[0]
    attempts = [_attempt(row, number) for number, row in enumerate(repeats, 1)]
    expected = [first.filled(one["value"]) for one in first.assertions if one.get("value") is not None]
    return Example(
        name,
        mapping(first.fields, "prompt").get("raw"),
        attempts[0].output if len(attempts) == 1 else [attempt.output for attempt in attempts],
        expected[0] if len(expected) == 1 else expected or None,
        metadata=({"description": _description(first)} if _description(first) else {}) | _metadata(first),
        attempts=attempts,
        preview=" · ".join(filter(None, [_description(first), *map(text, first.vars.values())])),
        why_no_output="The provider gave none.",
    )


def _attempt(row: Row, number: int) -> Attempt:
    grades = [_grade(row, component) for component in row.components]
    reason = text(row.grading.get("reason")) or ("" if row.errored else row.error)
    if reason and all(reason != grade.reason for grade in grades) and (not row.passed or "threshold" in row.test):
        grades.append(Grade("the test", _score(row.fields.get("score")), reason, row.passed))
    return Attempt(f"Repeat {number}", row.response.get("output"), grades, row.error if row.errored else "")


def _grade(row: Row, component: Json) -> Grade:
    assertion, reason = mapping(component, "assertion"), text(component.get("reason"))
    expected = " ".join(text(row.filled(assertion.get("value"))).split())
    expected = shortened(expected, _LONGEST_EXPECTATION)
    by = " ".join(filter(None, [text(assertion.get("type", "assert-set")), expected and f"“{expected}”"]))
    said = "" if reason == "Assertion passed" else reason
    return Grade(by, _score(component.get("score")), said, component.get("pass") is True)


def _score(value: Any) -> str:
    return "" if (score := finite(value)) is None else setting(round(score, 4))
