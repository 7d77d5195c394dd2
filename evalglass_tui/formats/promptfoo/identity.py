"""Tells which rows are the same test, in one file and across files. Stored notes depend on the ids and the traits."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from evalglass_tui.formats.logs.fields import (
    digest,
    has_gold_name,
    mapping,
    names_in_template,
    sequence,
    text,
    whole_number,
    without_gold,
)
from evalglass_tui.formats.logs.settings import settings_digest
from evalglass_tui.formats.promptfoo.rows import Row
from evalglass_tui.model.run import Traits

RowsByExample = dict[str, list[Row]]

_ID_DIGITS = 8
_VARIABLE_IN_AN_ASSERTION = re.compile(r"\A\s*\{\{\s*(\w+)[^{}]*\}\}\s*\Z|\bvars\W{1,4}(\w+)")
_GRADER_OPTIONS = ("provider", "rubricPrompt", "transform", "postprocess", "factuality")


class Tests(NamedTuple):
    """The rows of a column, which is one prompt sent to one provider, grouped into tests."""

    rows: RowsByExample
    """The repeats of each test, by its id."""
    some_by_position: bool
    """Whether some tests have nothing but their order to tell them apart."""


def grading_digest(row: Row) -> str:
    """Returns a digest of how a row's test is graded: its assertions, threshold, fixed output and grader options."""
    options = {key: mapping(row.test, "options").get(key) for key in _GRADER_OPTIONS}
    return settings_digest(
        [row.test.get("assert") or [], row.test.get("threshold"), row.test.get("providerOutput"), options]
    )


def group_into_tests(rows: list[Row], repeats: int) -> Tests:
    """Groups a column's rows into tests. `repeats` is how often the run says that it repeated each.

    A test is known by its variables. Those alike are told apart by description, then assertions, and then order.
    """
    ordered = sorted(rows, key=lambda row: whole_number(row.fields.get("testIdx")) or 0)
    groups: RowsByExample = {}
    first_positions: dict[str, int | None] = {}
    for place, row in enumerate(ordered):
        position = whole_number(row.fields.get("testIdx", place))
        if row.repeat_group:
            position = first_positions.setdefault(row.repeat_group, position)
        key = digest(row.lasting_vars or row.description or ["position", position])
        groups.setdefault(key, []).append(row)
    for key_of in (lambda row: row.description, grading_digest):
        groups = {
            key: members for name, alike in groups.items() for key, members in _split(name, alike, key_of).items()
        }
    by_position = any(not (row.lasting_vars or row.description) for row in rows)
    tests: RowsByExample = {}
    for name, alike in groups.items():
        first, *others = _split_into_tests(alike, repeats)
        tests[name] = first
        tests |= {digest([name, number]): test_rows for number, test_rows in enumerate(others, 2)}
        by_position = by_position or bool(others and (first[0].has_hidden_vars or first[0].varying))
    with_short_ids = {name[:_ID_DIGITS]: members for name, members in tests.items()}
    return Tests(with_short_ids if len(with_short_ids) == len(tests) else tests, by_position)


def _split(name: str, rows: list[Row], key_of: Callable[[Row], str]) -> RowsByExample:
    """Divides a group of rows by a key, with a new id for each part. A group that does not divide keeps its id."""
    if len(rows) <= 1:
        return {name: rows}
    parts: RowsByExample = {}
    for row in rows:
        parts.setdefault(digest([name, key_of(row)]), []).append(row)
    return parts if len(parts) > 1 else {name: rows}


def _split_into_tests(alike: list[Row], repeats: int) -> list[list[Row]]:
    """Divides rows that look alike into the repeats of each test."""
    tests: dict[object, list[Row]] = {}
    rows_with_prompt: Counter[str] = Counter()
    for place, row in enumerate(alike):
        test_key: object = row.repeat_group
        if not test_key and len(alike) > 1 and row.has_hidden_vars:
            # What is redacted, such as an image, may be all that differs. Then only the count of repeats can tell.
            # Here, any variables that the row has are redacted ones.
            may_differ_unseen = bool(row.lasting_vars) or row.has_hidden_prompt
            batch = rows_with_prompt[row.sent_prompt] // repeats if may_differ_unseen else 0
            test_key = (row.sent_prompt, batch)
            rows_with_prompt[row.sent_prompt] += 1
        elif not test_key and len(alike) > 1 and row.varying:
            # A variable that looks made up may be the user's, and all that tells two tests apart.
            test_key = place // repeats
        tests.setdefault(test_key, []).append(row)
    return list(tests.values())


def _variables_in_grading(row: Row) -> set[str]:
    """Returns the variables that an assertion takes as its whole value, or that a script reads.

    One that a rubric only mentions is as likely to be the question.
    """
    variables = set()
    for assertion in row.assertions:
        for value in sequence(assertion.get("value")) or [assertion.get("value")]:
            for as_whole_value, read_by_script in _VARIABLE_IN_AN_ASSERTION.findall(text(value)):
                variables.add(as_whole_value or read_by_script)
    return variables


def traits_of(examples: RowsByExample, template: str) -> dict[str, Traits]:
    """Returns the traits of each test. `template` is the column's prompt."""
    in_template = names_in_template(template)

    def traits(row: Row) -> Traits:
        def is_sent(name: str) -> bool:
            if in_template:
                return name in in_template
            # A prompt that lists the possible answers holds the gold one too, so there the name has to decide.
            return not has_gold_name(name) and text(row.lasting_vars[name]) in row.sent_prompt

        question = without_gold(row.lasting_vars, _variables_in_grading(row), is_sent)
        # Stored notes depend on this order. The question comes first. The second digest is the one that
        # `group_into_tests` starts from, so it is the id that the test would have if no other had its variables.
        return (
            digest(["question", question or row.description]),
            digest(row.lasting_vars or row.description),
            digest(["description", row.description]),
            digest(["metadata", row.metadata]),
            grading_digest(row),
        )

    return {name: traits(first) for name, (first, *_) in examples.items()}


def fleeting_ids(examples: RowsByExample, repeats: int) -> dict[str, str]:
    """Returns each test's id, by the one that it would have if the variables that each run makes up counted too."""
    if not any(row.varying for rows in examples.values() for row in rows):
        return {}
    id_of = {replace(row, varying=frozenset()): name for name, rows in examples.items() for row in rows}
    fleeting = group_into_tests(list(id_of), repeats).rows
    return {name: id_of[rows[0]] for name, rows in fleeting.items() if name not in examples}
