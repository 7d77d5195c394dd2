"""What a log keeps of each try at an example: errors, choices, grades and the conversation."""

from collections.abc import Sequence
from typing import Any

from rich.table import Table

from evalglass_tui.model.examples import Attempt, Choice, Example, Grade
from evalglass_tui.present.layout import Piece, bullet, facts, long_text, section, spaced, stack
from evalglass_tui.present.numbers import number
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.present.text import joined, line

_MOST_SHOWN = 20
_GRADE_MARKS = {True: ("✓", "good"), False: ("✗", "bad"), None: ("·", "muted")}


def attempts_detail(example: Example | None, limit: int) -> Piece:
    """An only attempt's output is left out, since it is shown beside the reference."""
    attempts = example.attempts if example else ()
    if len(attempts) == 1:
        return spaced(*(section(title, piece) for title, piece in _parts(attempts[0], limit)))
    hidden = len(attempts) - _MOST_SHOWN
    more = line((f"and {hidden:,} more, which an export holds", "muted")) if hidden > 0 else None
    return spaced(*(_one_of_several(attempt, limit) for attempt in attempts[:_MOST_SHOWN]), more) if attempts else None


def _one_of_several(attempt: Attempt, limit: int) -> Piece:
    parts = [("Output", readable(attempt.output, limit)), *_parts(attempt, limit)]
    return section(attempt.name, facts((title.lower(), piece) for title, piece in parts))


def _parts(attempt: Attempt, limit: int) -> list[tuple[str, Piece]]:
    return [
        ("Error", long_text(attempt.error, limit) if attempt.error else None),
        ("Choices", _choices(attempt.choices) if attempt.choices else None),
        ("Grades", stack(*(_grade(grade, limit) for grade in attempt.grades)) if attempt.grades else None),
        ("Conversation", readable(list(attempt.conversation), limit) if attempt.conversation else None),
    ]


def _grade(grade: Grade, limit: int) -> Piece:
    said = long_text(grade.reason, limit) if grade.reason else None
    return bullet(_GRADE_MARKS[grade.passed], joined("  ", (grade.by, "strong"), grade.value), below=said)


def _choices(choices: Sequence[Choice]) -> Piece:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    table.add_column(no_wrap=True)
    has_likelihoods = any(choice.log_likelihood is not None for choice in choices)
    if has_likelihoods:
        table.add_row(line(("log-likelihood", "muted")))
    for place, choice in enumerate(choices):
        chosen = ("chosen", "good" if choice.is_expected else "warn") if choice.is_chosen else None
        marks = joined(", ", chosen, ("expected", "accent") if choice.is_expected else None)
        first = number(choice.log_likelihood) if has_likelihoods else chr(ord("A") + place) if place < 26 else ""
        table.add_row(line(first), long_text(choice.text), marks)
    return table


def attempt_document(attempt: Attempt) -> dict[str, Any]:
    lists = {"grades": [g._asdict() for g in attempt.grades], "choices": [c._asdict() for c in attempt.choices]}
    return attempt._asdict() | lists
