"""Which rows are the same test, in this file and in another. Stored notes depend on the ids and the traits."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from evalglass_tui.formats.logs.fields import (
    count,
    digest,
    has_gold_name,
    mapping,
    names_in_template,
    sequence,
    text,
    without_gold,
)
from evalglass_tui.formats.logs.settings import comparable
from evalglass_tui.formats.promptfoo.rows import Row
from evalglass_tui.model.run import Traits

RowsByExample = dict[str, list[Row]]

_ID_DIGITS = 8
_VARIABLE_IN_AN_ASSERTION = re.compile(r"\A\s*\{\{\s*(\w+)[^{}]*\}\}\s*\Z|\bvars\W{1,4}(\w+)")
_GRADER_OPTIONS = ("provider", "rubricPrompt", "transform", "postprocess", "factuality")


class Tests(NamedTuple):
    rows: RowsByExample
    """The repeats of each test, by its id."""
    some_by_position: bool
    """Some tests have nothing but their order to tell them apart."""


def grading_digest(row: Row) -> str:
    options = {key: mapping(row.test, "options").get(key) for key in _GRADER_OPTIONS}
    return comparable(
        [row.test.get("assert") or [], row.test.get("threshold"), row.test.get("providerOutput"), options]
    )


def tests_among(rows: list[Row], repeats: int) -> Tests:
    """Groups a column's rows into tests. `repeats` is how often the run says that it repeated each.

    A test is known by its variables. Those alike are told apart by description, then assertions, and then order.
    """
    ordered = sorted(rows, key=lambda row: count(row.fields.get("testIdx")) or 0)
    groups: RowsByExample = {}
    first_positions: dict[str, int | None] = {}
    for place, row in enumerate(ordered):
        position = count(row.fields.get("testIdx", place))
        if row.repeat_group:
            position = first_positions.setdefault(row.repeat_group, position)
        groups.setdefault(digest(row.vars or row.description or ["position", position]), []).append(row)
    for trait in (lambda row: row.description, grading_digest):
        groups = {key: members for name, alike in groups.items() for key, members in _split(name, alike, trait).items()}
    by_position = any(not (row.vars or row.description) for row in rows)
    tests: RowsByExample = {}
    for name, alike in groups.items():
        first, *others = _repeats_among(alike, repeats)
        tests[name] = first
        tests |= {digest([name, number]): own for number, own in enumerate(others, 2)}
        by_position = by_position or bool(others and first[0].has_hidden_vars)
    short = {name[:_ID_DIGITS]: members for name, members in tests.items()}
    return Tests(short if len(short) == len(tests) else tests, by_position)


def _split(name: str, rows: list[Row], trait: Callable[[Row], str]) -> RowsByExample:
    parts: RowsByExample = {}
    for row in rows if len(rows) > 1 else ():
        parts.setdefault(digest([name, trait(row)]), []).append(row)
    return parts if len(parts) > 1 else {name: rows}


def _repeats_among(alike: list[Row], repeats: int) -> list[list[Row]]:
    """Divides rows that look alike into the repeats of each test."""
    tests: dict[object, list[Row]] = {}
    rows_with_prompt = Counter[str]()
    for row in alike:
        test: object = row.repeat_group
        if not test and len(alike) > 1 and row.has_hidden_vars:
            # What is redacted, such as an image, may be all that differs. Then only the count of repeats can tell.
            may_differ_unseen = bool(row.vars) or row.has_hidden_prompt
            test = row.sent, rows_with_prompt[row.sent] // repeats if may_differ_unseen else 0
            rows_with_prompt[row.sent] += 1
        tests.setdefault(test, []).append(row)
    return list(tests.values())


def _compared_with(row: Row) -> set[str]:
    """Returns the variables that an assertion takes as its whole value, or that a script reads.

    One that a rubric only mentions is as likely to be the question.
    """
    values = (text(value) for one in row.assertions for value in sequence(one.get("value")) or [one.get("value")])
    return {whole or read for value in values for whole, read in _VARIABLE_IN_AN_ASSERTION.findall(value)}


def traits_of(examples: RowsByExample, template: str) -> dict[str, Traits]:
    """Returns the traits of each test. `template` is the column's prompt."""
    in_template = names_in_template(template)

    def traits(row: Row) -> Traits:
        def is_sent(name: str) -> bool:
            if in_template:
                return name in in_template
            # A prompt that lists the possible answers holds the gold one too, so there the name has to decide.
            return not has_gold_name(name) and text(row.vars[name]) in row.sent

        question = without_gold(row.vars, _compared_with(row), is_sent)
        details = row.vars or row.description, ["description", row.description], ["metadata", row.metadata]
        return digest(["question", question or row.description]), *map(digest, details), grading_digest(row)

    return {name: traits(first) for name, (first, *_) in examples.items()}
