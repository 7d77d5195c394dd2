"""What a log keeps of each try at an example: errors, choices, grades and the conversation."""

from collections.abc import Sequence
from typing import Any

from evalglass_tui.model.examples import Attempt, Choice, Example, Grade
from evalglass_tui.number_text import number
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import InField, bullet, facts, section, spaced, stack
from evalglass_tui.present.passages import Mark, Passage, long_text
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.triage.media import without_media

_GRADE_MARKS = {True: ("✓", "good"), False: ("✗", "bad"), None: ("·", "muted")}


def attempts_detail(example: Example | None) -> Piece:
    """An only attempt's output is left out, since it is shown beside the reference."""
    attempts = example.attempts if example else ()
    if len(attempts) == 1:
        return spaced(*(section(title, piece) for title, piece in _parts(attempts[0])))
    return spaced(*map(_one_of_several, attempts)) if attempts else None


def _one_of_several(attempt: Attempt) -> Piece:
    parts = [("Output", InField("output", readable(attempt.output))), *_parts(attempt)]
    return section(attempt.name, facts((title.lower(), piece) for title, piece in parts))


def _parts(attempt: Attempt) -> list[tuple[str, Piece]]:
    return [
        ("Error", long_text(attempt.error) if attempt.error else None),
        ("Choices", _choices(attempt.choices) if attempt.choices else None),
        ("Grades", stack(*(_grade(grade) for grade in attempt.grades)) if attempt.grades else None),
        ("Conversation", readable(list(attempt.conversation)) if attempt.conversation else None),
    ]


def _grade(grade: Grade) -> Piece:
    said = long_text(grade.reason) if grade.reason else None
    return bullet(_GRADE_MARKS[grade.passed], joined("  ", (grade.by, "strong"), grade.value), below=said)


def _choices(choices: Sequence[Choice]) -> Piece:
    has_likelihoods = any(choice.log_likelihood is not None for choice in choices)
    rows: list[tuple[Part, Piece]] = [("log-likelihood", line())] if has_likelihoods else []
    for place, choice in enumerate(choices):
        letter = chr(ord("A") + place) if place < 26 else ""
        text, marks = without_media(choice.text), list[Mark]()
        chosen = ("chosen", "good" if choice.is_expected else "warn") if choice.is_chosen else None
        for word, style in filter(None, [chosen, ("expected", "accent") if choice.is_expected else None]):
            text += f", {word}" if marks else f"  {word}"
            marks.append(Mark(len(text) - len(word), len(text), style))
        label = number(choice.log_likelihood).rjust(len("log-likelihood")) if has_likelihoods else letter
        rows.append((label, Passage(text, marks)))
    return facts(rows)


def attempt_document(attempt: Attempt) -> dict[str, Any]:
    lists = {"grades": [g._asdict() for g in attempt.grades], "choices": [c._asdict() for c in attempt.choices]}
    return attempt._asdict() | lists
