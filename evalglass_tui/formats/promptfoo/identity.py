"""Which rows are the same test, in this file and in another. Stored notes depend on the ids and the traits."""

from collections.abc import Callable
from typing import NamedTuple

from evalglass_tui.formats.logs.fields import canonical, count, digest, mapping, text
from evalglass_tui.formats.logs.gold import names_in_template, without_gold, words_in
from evalglass_tui.formats.logs.settings import comparable
from evalglass_tui.formats.promptfoo.rows import Row
from evalglass_tui.model.run import Traits

RowsByExample = dict[str, list[Row]]

_ID_DIGITS = 8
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

    def test_of(place: int, row: Row) -> object:
        if row.repeat_group:
            return row.repeat_group
        if not row.has_hidden_vars:
            return None
        return place // repeats if row.has_hidden_prompt else row.sent

    tests: dict[object, list[Row]] = {}
    for place, row in enumerate(alike):
        tests.setdefault(test_of(place, row) if len(alike) > 1 else None, []).append(row)
    return list(tests.values())


def traits_of(examples: RowsByExample, template: str | None) -> dict[str, Traits]:
    """Returns the traits of each test that has variables or a description. `template` is the column's prompt."""
    in_template = names_in_template(template or "")

    def traits(row: Row) -> Traits:
        def is_sent(name: str) -> bool:
            return name in in_template if in_template else text(row.vars[name]) in row.sent

        question = without_gold(row.vars, words_in(canonical([one.get("value") for one in row.assertions])), is_sent)
        details = ["description", row.description], row.vars or row.description, ["metadata", row.metadata]
        return digest(["question", question or row.description]), *map(digest, details), grading_digest(row)

    return {name: traits(first) for name, (first, *_) in examples.items() if first.vars or first.description}
