"""An example that took several goes: the attempts that a log keeps, and the steps of a trajectory."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalglass_tui.model.examples import Attempt, Choice, Example, Grade
from evalglass_tui.number_text import number
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import InField, bullet, facts, section, spaced, stack
from evalglass_tui.present.passages import Mark, Passage, long_text
from evalglass_tui.present.scores.conversation import Message, ToolNames, conversation, entries_of, readable, turns
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.triage.media import without_media
from evalglass_tui.wording import plural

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
        text = without_media(choice.text)
        marks: list[Mark] = []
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


def details_rows(details: dict[str, Any] | None) -> list[tuple[str, Piece]]:
    return [(name.replace("_", " "), readable(value)) for name, value in (details or {}).items()]


def steps_detail(example: Example) -> Piece:
    return spaced(*_steps(example))


def _steps(example: Example) -> Iterator[Piece]:
    tools: ToolNames = {}
    before = None
    answered = None
    count = len(example.input)
    for step, (given, output, details) in enumerate(zip(example.input, example.output, example.details, strict=True)):
        now = entries_of(given) or given
        added = _added(now, before, answered, tools) or readable(given)
        said = conversation(messages, tools) if (messages := turns(output)) else readable(output)
        rows = [("input", InField("input", added)), ("output", InField("output", said)), *details_rows(details)]
        yield section(f"Step {step + 1:,} of {count:,}", facts(rows))
        before = now
        answered = output


def _added(now: Any, before: Any, answered: Any, tools: ToolNames) -> Piece:
    """None unless the input goes on from the one before."""
    if not (before and type(now) is type(before) and isinstance(now, str | list) and now[: len(before)] == before):
        return None
    if len(now) == len(before):
        return line(("(as in the step before)", "muted"))
    if isinstance(now, str):
        rest = now[len(before) :]
        answer = answered.strip() if isinstance(answered, str) else ""
        after = rest.lstrip().removeprefix(answer)
        has_answer = answer and rest.lstrip().startswith(answer) and after[:1] in ("", "\n")
        rest = after if has_answer else rest
        earlier = "input and output" if has_answer else "input"
        return stack(line((f"(the {earlier} of the step before, and then)", "muted")), readable(rest.lstrip("\n")))
    if (new := turns(now[len(before) :])) is None:
        return None
    repeated = _repeats_of(answered, new)
    opening = f"(the {plural(len(before) + repeated, 'turn')} so far{', and then' if new[repeated:] else ''})"
    return stack(line((opening, "muted")), conversation(new[repeated:], tools))


def _repeats_of(answered: Any, new: list[Message]) -> int:
    """How many of the new turns only repeat the output of the step before."""
    said = turns(answered) or [{"role": "assistant", "content": answered}]

    def filled(messages: list[Message]) -> list[Message]:
        return [{key: field for key, field in message.items() if field} for message in messages]

    return len(said) if filled(new[: len(said)]) == filled(said) else 0
