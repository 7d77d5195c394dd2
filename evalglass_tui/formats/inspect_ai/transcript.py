"""The text of a sample: its input, output, grades and conversation."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import TOO_DEEP, is_too_deep
from evalglass_tui.formats.inspect_ai.values import is_readable, to_number, verdict_number
from evalglass_tui.formats.logs.fields import Json, digest, mapping, mappings, sequence, text
from evalglass_tui.model.examples import AgentTrace, Attempt, Choice, Example, Grade
from evalglass_tui.model.measurement import Direction
from evalglass_tui.privacy import without_credentials
from evalglass_tui.triage.media import without_media

_SHOWN_FIELDS = ("epoch", "input", "target", "choices", "messages", "output", "scores", "score", "metadata", "error")
_KEPT_FIELDS = (*_SHOWN_FIELDS, "store", "limit")
_CALL_FIELDS = ("function", "arguments", "result", "error")
_ATTACHMENT_MARKS = ("attachment://", "tc://")


class Marks(NamedTuple):
    """What tells whether a scorer's value is a pass."""

    directions: Mapping[str, Direction | None]
    """Which way is better, for each scorer whose values are known as numbers."""
    scorers_of_verdicts: Collection[str]

    def passes(self, scorer: str, value: Any) -> bool | None:
        """Whether a value is the best of 0 and 1. None if it is neither, or its meaning is unknown."""
        if scorer in self.scorers_of_verdicts:
            value = verdict_number(value)
        direction = self.directions.get(scorer)
        if direction is None or not is_readable(value) or to_number(value) not in (0, 1):
            return None
        return to_number(value) == (1 if direction == "higher_is_better" else 0)


def without_bulk(sample: Json) -> Json:
    """Returns only the fields of a sample that are shown or scored, with each attachment put in its place.

    Of the events, only the tool calls stay. The table of attachments is dropped, since most belong to the others.
    """
    kept = {key: sample[key] for key in _KEPT_FIELDS if key in sample}
    return with_attachments(kept | {"events": _tool_events(sample)}, sample)


def _tool_events(sample: Json) -> list[Json]:
    """Returns the events of a sample's tool calls, up to where scoring begins, or none if the messages tell all.

    The messages lack the calls of a sub-agent, the one that submits the answer, and any that compaction took out.
    """
    events = mappings(sample.get("events") or mapping(sample, "transcript").get("events"))
    solving = takewhile(lambda event: event.get("type") not in ("scorers", "scorer"), events)
    calls = list(_calls_among(_with_inner_events(solving)))
    answered = {text(message.get("tool_call_id")) for message in mappings(sample.get("messages"))} if calls else set()
    if all(text(event.get("id")) in answered and not _has_failed(event) for event in calls):
        return []
    return [{key: event.get(key) for key in ("event", "id", "failed", *_CALL_FIELDS)} for event in calls]


def _calls_among(events: Iterable[Json]) -> Iterator[Json]:
    """Yields the tool calls, without a sub-agent's `submit`, which is only the result of the tool that ran it."""
    inside_a_tool = set()
    for event in events:
        if event.get("event") == "span_begin":
            if event.get("type") == "tool" or text(event.get("parent_id")) in inside_a_tool:
                inside_a_tool.add(text(event.get("id")))
        elif event.get("event") == "tool":
            is_nested = text(event.get("span_id")) in inside_a_tool
            yield from () if is_nested and event.get("function") == "submit" else [event]


def _has_failed(event: Json) -> bool:
    """Whether a tool gave an error, or raised one that ended the sample and so is in no message."""
    return bool(event.get("error") or event.get("failed"))


def _with_inner_events(events: Iterable[Json], depth: int = 0) -> Iterator[Json]:
    """Yields events, each followed by those inside it, where older releases keep the calls of a sub-agent."""
    for event in events:
        yield event
        if event.get("events") and depth < limits.NESTING:
            yield from _with_inner_events(mappings(event["events"]), depth + 1)


def with_attachments(part: Json, sample: Json) -> Json:
    """Returns a part of a sample with each attachment put in its place."""
    attachments = mapping(sample, "attachments") or mapping(sample, "transcript", "content")
    return _resolved(part, attachments) if attachments and not is_too_deep(part) else part


def _resolved(value: Any, attachments: Json) -> Any:
    """Returns a value with each reference to an attachment replaced by its content."""
    if isinstance(value, dict):
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    if isinstance(value, list):
        return [_resolved(inner, attachments) for inner in value]
    if isinstance(value, str) and value.startswith(_ATTACHMENT_MARKS):
        return attachments.get(value.partition("://")[2], value)
    return value


def input_digest(sample: Json) -> str:
    """Returns a digest of a sample's input and choices. Messages have random ids, so only role and content count."""
    question = sample.get("input")
    if type(question) is not str:
        resolved = _resolved(question, mapping(sample, "attachments"))
        question = [(message.get("role"), message.get("content")) for message in mappings(resolved)]
    return digest([question, sample["choices"]] if sample.get("choices") else question)


def example_of(name: str, epochs: list[Json], path: Path, marks: Marks) -> Example:
    """Returns an example from the JSON of its samples, with an attempt for each epoch."""
    samples = list(map(without_bulk, epochs))
    if is_too_deep(samples):
        raise InputError(path, TOO_DEEP, f"sample {name}")
    first = samples[0]
    attempts = [_attempt(sample, marks) for sample in samples]
    raw_input = first.get("input")
    input_messages = list(map(_message, mappings(raw_input)))
    return Example(
        name,
        input_messages or raw_input,
        attempts[0].output if len(attempts) == 1 else [attempt.output for attempt in attempts],
        first.get("target") or None,
        metadata=first.get("metadata"),
        attempts=attempts,
        also_scored=list(map(_also_scored, samples)),
        read_traces=lambda: list(map(_trace, samples)),
        preview=next((message["content"] for message in reversed(input_messages) if message["role"] == "user"), ""),
        why_no_output="The model gave none.",
    )


def _trace(sample: Json) -> AgentTrace:
    stops = [text(choice.get("stop_reason")) for choice in mappings(mapping(sample, "output").get("choices"))]
    stop = "error" if sample.get("error") else next(iter(stops), "")
    if limit := mapping(sample, "limit"):
        stop = f"{text(limit.get('type')) or 'unknown'}_limit"
    calls = [
        {key: event[key] for key in _CALL_FIELDS} | {"is_error": event["failed"] or None} for event in sample["events"]
    ]
    return AgentTrace(calls=calls, stop=stop, keeps_the_chat=True)


def _also_scored(sample: Json) -> list[Any]:
    """Returns what a scorer can read of a sample besides its messages: its store, and each choice's other fields."""
    choices = mappings(mapping(sample, "output").get("choices"))
    return [
        sample.get("store"),
        [{key: value for key, value in choice.items() if key != "message"} for choice in choices],
    ]


def _attempt(sample: Json, marks: Marks) -> Attempt:
    output = _output(mapping(sample, "output"))
    error = mapping(sample, "error")
    scores = mapping(sample, "scores")
    if not scores and "score" in sample:  # a log of version 1 has a single score
        scores = {"score": sample["score"]}
    messages = list(map(_message, mappings(sample.get("messages"))))
    error_texts = dict.fromkeys(text(error[key]).strip() for key in ("message", "traceback") if error.get(key))
    question = {"role": "user", "content": sample.get("input")}
    answer = {"role": "assistant", "content": output}
    is_conversation_redundant = messages in ([question], [question, answer])
    return Attempt(
        f"Epoch {text(sample.get('epoch', 1))}",
        output,
        [_grade(name, mapping(score), output, marks) for name, score in scores.items()],
        without_credentials("\n\n".join(error_texts)),
        _choices(sample, scores),
        () if is_conversation_redundant else messages,
    )


def _output(output: Json) -> str | None:
    if output.get("completion"):
        return text(output["completion"])
    choices = mappings(output.get("choices"))
    return _content_text(mapping(choices[0], "message").get("content")) if choices else None


def _choices(sample: Json, scores: Json) -> list[Choice]:
    """Returns the choices of a multiple-choice sample, whose target and answer name them by letter."""
    target = sample.get("target")
    expected = target if isinstance(target, list) else [target]
    answered = text(mapping(scores, "choice").get("answer")).replace(",", " ").split()
    letters = map(chr, range(ord("A"), ord("A") + 1000))
    pairs = zip(letters, sequence(sample.get("choices")), strict=False)
    return [Choice(text(choice), None, letter in answered, letter in expected) for letter, choice in pairs]


def _grade(scorer: str, score: Json, output: str | None, marks: Marks) -> Grade:
    value = score.get("value")
    explanation = text(score.get("explanation"))
    answer = text(score.get("answer"))
    edits = [mapping(entry, "provenance") for entry in mappings(score.get("history"))]
    lines = [
        f"answer: {answer}" if answer and answer != output else "",
        explanation if explanation != output else "",  # many scorers only repeat the output
        f"reason: {text(score['reason'])}" if score.get("reason") else "",
        *(f"edited by {text(edit.get('author'))}: {text(edit.get('reason'))}" for edit in edits if edit),
    ]
    shown = "no score" if value is None or value != value else text(value)
    metadata = mapping(score, "metadata") or None
    return Grade(scorer, shown, "\n".join(filter(None, lines)), marks.passes(scorer, value), metadata)


def _message(message: Json) -> Json:
    """Returns a message's role and text, with any function name, reasoning, tool calls and error."""
    calls = [{key: call.get(key) for key in ("function", "arguments")} for call in mappings(message.get("tool_calls"))]
    thoughts = [text(part.get("reasoning")) for part in mappings(message.get("content")) if "reasoning" in part]
    extras = {
        "name": text(message.get("function")),
        "reasoning": "\n".join(thoughts) or text(message.get("reasoning")),
        "tool_calls": calls,
        "error": text(mapping(message, "error").get("message")),
    }
    essentials = {"role": text(message.get("role")), "content": _content_text(message.get("content"))}
    return essentials | {key: value for key, value in extras.items() if value}


def _content_text(content: Any) -> str:
    """Returns the text of a message's content, without its reasoning."""
    if not isinstance(content, list):
        return text(content)
    return "\n".join(_part_text(part) for part in mappings(content) if "reasoning" not in part)


def _part_text(part: Json) -> str:
    """Returns one part of a message's content as text, with a placeholder for media."""
    kind = text(part.get("type", "text"))
    if kind == "text":
        return text(part.get("text"))
    data = part.get(kind)
    if isinstance(data, str) and data.startswith("data:"):
        return without_media(data)
    return f"[{kind}: {text(part if data is None else data)}]"
