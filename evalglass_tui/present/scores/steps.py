"""A trajectory, step by step. Where a step's input repeats the chat so far, only what it adds is shown."""

from collections.abc import Iterator
from typing import Any

from evalglass_tui.model.examples import Example
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import InField, facts, section, spaced, stack
from evalglass_tui.present.scores.conversation import Message, ToolNames, conversation, entries_of, readable, turns
from evalglass_tui.present.text import line
from evalglass_tui.wording import plural


def details_rows(details: dict[str, Any] | None) -> list[tuple[str, Piece]]:
    return [(name.replace("_", " "), readable(value)) for name, value in (details or {}).items()]


def steps_detail(example: Example) -> Piece:
    return spaced(*_steps(example))


def _steps(example: Example) -> Iterator[Piece]:
    tools: ToolNames = {}
    before, answered, count = None, None, len(example.input)
    for number, (given, output, details) in enumerate(zip(example.input, example.output, example.details, strict=True)):
        now = entries_of(given) or given
        added = _added(now, before, answered, tools) or readable(given)
        said = conversation(messages, tools) if (messages := turns(output)) else readable(output)
        rows = [("input", InField("input", added)), ("output", InField("output", said)), *details_rows(details)]
        yield section(f"Step {number + 1:,} of {count:,}", facts(rows))
        before, answered = now, output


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
