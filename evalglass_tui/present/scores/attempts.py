"""The parts of an example that has several: the attempts that a log keeps, and the steps of a trajectory."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalglass_tui.model.examples import Attempt, Choice, Example, Grade
from evalglass_tui.number_text import number
from evalglass_tui.present.agents.steps import steps_in_full
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_facts
from evalglass_tui.present.layout import InField, bullet, facts, section, spaced, stack
from evalglass_tui.present.passages import Mark, Passage, long_text
from evalglass_tui.present.scores.conversation import ToolNames, conversation, readable
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.triage.media import without_media
from evalglass_tui.triage.transcripts.messages import Message, entries_of, messages_of
from evalglass_tui.triage.transcripts.transcript import Transcript, transcripts_of
from evalglass_tui.wording import plural

_GRADE_MARKS = {True: ("✓", "good"), False: ("✗", "bad"), None: ("·", "muted")}


def attempts_detail(example: Example | None, transcripts: Sequence[Transcript] = ()) -> Piece:
    """Returns an example's attempts in full, or None if it has none.

    If there is only one, its output is left out, since that is shown beside the reference. A caller that
    has made its `transcripts` passes them.
    """
    if example is None or not example.attempts:
        return None
    transcripts = transcripts or transcripts_of(example)
    if len(example.attempts) == 1:
        return spaced(*(section(title, piece) for title, piece in _attempt_parts(example.attempts[0], transcripts[0])))
    return spaced(*map(_attempt_section, example.attempts, transcripts))


def _attempt_section(attempt: Attempt, transcript: Transcript) -> Piece:
    parts = [("Output", InField("output", readable(attempt.output))), *_attempt_parts(attempt, transcript)]
    return section(attempt.name, facts((title.lower(), piece) for title, piece in parts))


def _attempt_parts(attempt: Attempt, transcript: Transcript) -> list[tuple[str, Piece]]:
    """Returns the title and content of each part of an attempt but its output. A part that it lacks is None."""
    return [
        ("Error", long_text(attempt.error) if attempt.error else None),
        ("Choices", _choices_table(attempt.choices) if attempt.choices else None),
        ("Grades", stack(*(_grade_bullet(grade) for grade in attempt.grades)) if attempt.grades else None),
        ("Conversation", readable(list(attempt.conversation)) if attempt.conversation else None),
        ("Steps", steps_in_full(transcript.steps) if transcript.adds_to_the_attempt else None),
    ]


def _grade_bullet(grade: Grade) -> Piece:
    reason = long_text(grade.reason) if grade.reason else None
    below = stack(reason, json_facts(grade.metadata)) if grade.metadata else reason
    return bullet(_GRADE_MARKS[grade.passed], join_parts("  ", (grade.by, "strong"), grade.value), below=below)


def _choices_table(choices: Sequence[Choice]) -> Piece:
    """Returns the options of a multiple-choice question, with the chosen and the expected ones marked."""
    has_likelihoods = any(choice.log_likelihood is not None for choice in choices)
    rows: list[tuple[Part, Piece]] = [("log-likelihood", line())] if has_likelihoods else []
    for place, choice in enumerate(choices):
        letter = chr(ord("A") + place) if place < 26 else ""
        text = without_media(choice.text)
        marks: list[Mark] = []
        chosen = ("chosen", "good" if choice.is_expected else "warn") if choice.is_chosen else None
        expected = ("expected", "accent") if choice.is_expected else None
        for word, style in filter(None, [chosen, expected]):
            text += f", {word}" if marks else f"  {word}"
            marks.append(Mark(len(text) - len(word), len(text), style))
        label = number(choice.log_likelihood).rjust(len("log-likelihood")) if has_likelihoods else letter
        rows.append((label, Passage(text, marks)))
    return facts(rows)


def attempt_document(attempt: Attempt) -> dict[str, Any]:
    grades = [grade._asdict() for grade in attempt.grades]
    choices = [choice._asdict() for choice in attempt.choices]
    return attempt._asdict() | {"grades": grades, "choices": choices}


def details_rows(details: dict[str, Any] | None) -> list[tuple[str, Piece]]:
    """Returns an example's `details` as rows for `facts`."""
    return [(name.replace("_", " "), readable(value)) for name, value in (details or {}).items()]


def steps_detail(example: Example) -> Piece:
    """Returns a trajectory step by step. An input that extends the one before shows only what it adds."""
    return spaced(*_step_sections(example))


def _step_sections(example: Example) -> Iterator[Piece]:
    tools: ToolNames = {}
    previous_input = None
    previous_output = None
    count = len(example.input)
    steps = zip(example.input, example.output, example.details, strict=True)
    for step, (recorded_input, output, details) in enumerate(steps):
        step_input = entries_of(recorded_input) or recorded_input
        shown_input = _added_input(step_input, previous_input, previous_output, tools) or readable(recorded_input)
        messages = messages_of(output)
        shown_output = conversation(messages, tools) if messages else readable(output)
        rows = [
            ("input", InField("input", shown_input)),
            ("output", InField("output", shown_output)),
            *details_rows(details),
        ]
        yield section(f"Step {step + 1:,} of {count:,}", facts(rows))
        previous_input = step_input
        previous_output = output


def _added_input(current: Any, previous: Any, previous_output: Any, tools: ToolNames) -> Piece:
    """Returns what a step's input adds to the input of the step before, or None if it does not extend that."""
    if not (previous and type(current) is type(previous) and isinstance(current, str | list)):
        return None
    if current[: len(previous)] != previous:
        return None
    if len(current) == len(previous):
        return line(("(as in the step before)", "muted"))
    if isinstance(current, str):
        rest = current[len(previous) :]
        answer = previous_output.strip() if isinstance(previous_output, str) else ""
        after_answer = rest.lstrip().removeprefix(answer)
        has_answer = answer and rest.lstrip().startswith(answer) and after_answer[:1] in ("", "\n")
        rest = after_answer if has_answer else rest
        earlier = "input and output" if has_answer else "input"
        return stack(line((f"(the {earlier} of the step before, and then)", "muted")), readable(rest.lstrip("\n")))
    new_turns = messages_of(current[len(previous) :])
    if new_turns is None:
        return None
    repeated = _count_repeated_turns(previous_output, new_turns)
    opening = f"(the {plural(len(previous) + repeated, 'turn')} so far{', and then' if new_turns[repeated:] else ''})"
    return stack(line((opening, "muted")), conversation(new_turns[repeated:], tools))


def _count_repeated_turns(previous_output: Any, new_turns: list[Message]) -> int:
    """Returns how many of the new turns only repeat the output of the step before."""
    output_turns = messages_of(previous_output) or [{"role": "assistant", "content": previous_output}]

    def without_empty_fields(messages: list[Message]) -> list[Message]:
        return [{key: field for key, field in message.items() if field} for message in messages]

    count = len(output_turns)
    return count if without_empty_fields(new_turns[:count]) == without_empty_fields(output_turns) else 0
