"""Turns an example into transcripts: for each attempt, what was said, called and returned, in order."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from evalglass_tui.json_codec import as_text, sorted_json
from evalglass_tui.model.examples import Attempt, Example, Trace
from evalglass_tui.privacy import without_credentials
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.transcripts.messages import (
    RESULT_KEYS,
    TOOL_ROLES,
    Call,
    Message,
    as_call,
    as_message,
    call_entries,
    call_id,
    calls_in,
    chat_in,
    content_of,
    content_parts,
    entries_of,
    text_of,
)
from evalglass_tui.triage.transcripts.traces import as_step, structure_in, trace_in

AGENT = "assistant"
_AGENT_ROLES = (AGENT, "model", "ai", "agent")
_UNNAMED = "(unnamed)"
_ERROR_FLAGS = ("is_error", "isError")
_ERROR_OPENING = re.compile(
    r"\s*+(?:<tool_use_error>|Traceback \(most recent call last\)"
    r"|(?i:error)(?:\s*+[:\[(]| \d{3}\b| (?:execu|call|invok))"
    r"|(?:[\w.]{1,80}\.)?[A-Z]\w{0,60}(?:Error|Exception)[:(]|Exception:|An error occurred\b)"
)
"""Matches the start of a result by which frameworks that have no flag for it report that a tool failed."""


class Step(NamedTuple):
    """A message, a tool call or a tool's result."""

    kind: Literal["message", "call", "result"]
    name: str
    """The role of whoever speaks, or the name of the tool."""
    content: Any
    """The message, the arguments, or the result. If the tool failed, it is the error."""
    is_error: bool = False
    arguments: Any = None
    """For a result, the arguments of the call that it answers."""

    @property
    def key(self) -> tuple[str, str, str, bool]:
        """What two steps share if they are the same, whatever their ids and the order of their keys."""
        return self.kind, self.name, _comparable(self.content), self.is_error

    @property
    def is_given(self) -> bool:
        """Whether somebody else said it to the agent."""
        return self.kind == "message" and self.name != AGENT


def _comparable(content: Any) -> str:
    return content.strip() if isinstance(content, str) else sorted_json(content)


class Transcript(NamedTuple):
    """One attempt, step by step."""

    name: str
    prompt: Sequence[Step]
    """What the agent was given, which may include calls from an earlier conversation."""
    steps: Sequence[Step]
    turns: int | None
    """How often the model answered. None where only its calls and its last answer were kept."""
    stop: str
    """Why it stopped, in the words of its runner or API. It is "" if that was not recorded."""
    would_show_calls: bool
    """Whether it is more than the answer of an application whose calls nobody recorded."""
    adds_to_the_attempt: bool
    """Whether it has steps that are in neither the attempt's conversation nor its output."""

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "call"]

    @property
    def is_an_agents(self) -> bool:
        """Whether there is more to it than one answer."""
        return (self.turns or 0) > 1 or any(step.kind != "message" for step in self.steps)


def transcripts_of(example: Example) -> list[Transcript]:
    """Returns the transcript of each of an example's attempts, or none if its results are not known."""
    if not example.has_results:
        return []
    attempts = example.attempts or [Attempt("", None if example.stepwise else example.output)]
    traces = example.read_traces() if example.read_traces else [Trace()] * len(attempts)
    given = example.input[0] if example.stepwise else example.input
    return [_transcript(given, attempt, trace) for attempt, trace in zip(attempts, traces, strict=True)]


def _transcript(given: Any, attempt: Attempt, trace: Trace) -> Transcript:
    output = structure_in(attempt.output)
    has_own_chat, has_own_calls = bool(trace.messages), bool(trace.calls)
    if isinstance(output, dict) and not as_message(output):  # such as {"answer": ..., "tool_calls": ...}
        trace = Trace._make(own or inner for own, inner in zip(trace, trace_in(output), strict=True))
    asked = chat_in(structure_in(given))
    chat = _Chat(trace.messages or attempt.conversation)
    if not chat.steps:
        chat = _Chat(answer_in(output))
    elif isinstance(output, str) and output and not chat.has_answered and not attempt.conversation:
        chat.add({"role": AGENT, "content": output})
    if not chat.steps and asked and asked[-1]["role"] in _AGENT_ROLES:  # the input is the whole conversation
        chat, asked = _Chat(asked), []
    history = _Chat(asked).steps
    start = _end_of_prompt(chat.steps, history)
    prompt = chat.steps[:start] or history or [Step("message", "user", given)]
    steps = _with_calls(chat.steps[start:], trace.calls)
    turns = sum(place >= start for place in chat.turn_starts)
    has_more_calls = len(steps) > len(chat.steps) - start
    is_counted = bool(turns) and (bool(trace.messages or attempt.conversation) or not has_more_calls)
    adds = has_own_chat or (has_own_calls and has_more_calls)
    is_full = trace.would_show_calls or bool(trace.messages) or any(step.kind == "call" for step in steps)
    return Transcript(
        attempt.name, prompt, steps, trace.turns or (turns if is_counted else None), trace.stop, is_full, adds
    )


def answer_in(output: Any) -> list[Any]:
    """Returns an output as messages: those that it is, or else one by the agent that holds it."""
    if output is None or output == "":
        return []
    if isinstance(output, dict) and isinstance(output.get("choices"), list) and output["choices"]:
        output = output["choices"][0] if as_message(output["choices"][0]) else output
    entries = entries_of(output) or []
    if any(map(as_message, entries)):
        return entries
    if calls_in(output):
        return [{"role": AGENT, "tool_calls": output}]
    has_parts = any(isinstance(entry, dict) and entry.get("type") == "tool_use" for entry in entries)
    return [{"role": AGENT, "content": entries if has_parts else as_text(output)}]


def _end_of_prompt(steps: Sequence[Step], history: Sequence[Step]) -> int:
    """Returns the place of the agent's first step, after any earlier conversation that the steps repeat."""
    own = [place for place, step in enumerate(steps) if not step.is_given]
    earlier = [step.key[:3] for step in history if not step.is_given]
    if [steps[place].key[:3] for place in own[: len(earlier)]] == earlier:
        del own[: len(earlier)]
    return own[0] if own else len(steps)


class _Chat:
    """The steps of some messages, among which there may be bare tool calls."""

    def __init__(self, entries: Iterable[Any]) -> None:
        self.steps: list[Step] = []
        self.turn_starts: list[int] = []
        """The place in `steps` at which each answer of the model starts."""
        self._waiting: list[Call] = []
        for entry in entries:
            self.add(entry)

    @property
    def has_answered(self) -> bool:
        return self.steps[-1][:2] == ("message", AGENT)

    @property
    def _is_answering(self) -> bool:
        return bool(self.steps) and (self.has_answered or self.steps[-1].kind == "call")

    def add(self, entry: Any) -> None:
        message = as_message(entry)
        if message is None:
            if call := as_step(entry) and as_call(entry, is_expected=True):
                self.turn_starts.append(len(self.steps))
                self.add_call(call)
        elif message["role"] in TOOL_ROLES:
            self._add_result(message, content_of(message))
        elif message["role"] in _AGENT_ROLES:
            # One API lists each call of an answer as an entry of its own.
            is_same_answer = entry.get("type") == "function_call" and self._is_answering
            if not is_same_answer:
                self.turn_starts.append(len(self.steps))
                self._waiting.clear()  # a call that got no result by now must not take a later one's
            self._add_content(AGENT, message)
        else:
            self._add_content(as_text(message["role"]), message)

    def _add_content(self, role: str, message: Message) -> None:
        for part in content_parts(message):
            if (text := text_of(part)) is not None:
                if text.strip():
                    self.steps.append(Step("message", role, text))
            elif call := as_call(part):
                self.add_call(call)
            elif isinstance(part, dict) and str(part.get("type")).endswith(("tool_result", "tool-result")):
                self._add_result(part, part.get("content", part.get("output", part.get("result"))))
            elif isinstance(part, dict) and isinstance(answer := part.get("functionResponse"), dict):
                self._add_result(answer, answer.get("response"))
        for entry in call_entries(message):
            if call := as_call(entry, is_expected=True):
                self.add_call(call)

    def add_call(self, call: Call) -> None:
        self.steps.append(Step("call", call.name, call.arguments))
        result = next((call.rest[key] for key in (*RESULT_KEYS, "observation") if key in call.rest), None)
        step = _result(call, call.rest, result) if call.rest else None
        if step and (result is not None or step.is_error):
            self.steps.append(step)
        else:
            self._waiting.append(call)

    def _add_result(self, fields: Mapping[str, Any], content: Any) -> None:
        """Adds a result, as that of the call with its id, or else of the first that waits and could be its own."""
        own_id = call_id({key: value for key, value in fields.items() if key != "id"}) or fields.get("id")
        name = fields.get("name") or fields.get("function")
        by_id = (call for call in self._waiting if call.id and call.id == own_id)
        call = next(by_id, None) or next((call for call in self._waiting if name in (None, call.name)), None)
        if call:
            self._waiting.remove(call)
        self.steps.append(_result(call or Call(as_text(name or _UNNAMED), None, "", {}), fields, content))


def _result(call: Call, fields: Mapping[str, Any], content: Any) -> Step:
    if isinstance(content, list) and content and None not in (texts := list(map(text_of, content))):
        content = "\n".join(filter(None, texts))
    error = _error_in(fields, content)
    shown = content if error is None else without_credentials(error)
    return Step("result", call.name, shown, error is not None, call.arguments)


def _error_in(fields: Mapping[str, Any], content: Any) -> str | None:
    """Returns the error of a result, or None if the tool did not fail. What the runner says outweighs the text."""
    error = fields.get("error")
    flags = [fields[key] for key in _ERROR_FLAGS if fields.get(key) is not None]
    if error or any(flags) or fields.get("status") in ("error", "failed", "ERROR"):
        message = error.get("message", error) if isinstance(error, dict) else error
        return as_text((None if message is True else message) or content or "")
    if flags:
        return None
    if isinstance(content, str) and _ERROR_OPENING.match(content):
        return content
    is_worth_decoding = not isinstance(content, str) or "rror" in content[:200]
    inner = decode_if_json(content) if is_worth_decoding else None
    if isinstance(inner, dict) and isinstance(inner.get("error") or inner.get("isError"), str | dict | bool):
        # A status here may be that of what was looked up, such as a failed payment, and so is no sign.
        return _error_in({key: inner.get(key) for key in ("error", "isError")} | {"is_error": False}, inner)
    return None


def _with_calls(steps: Sequence[Step], recorded: Sequence[Any]) -> Sequence[Step]:
    """Returns the steps of a chat together with the calls that were recorded apart from it, each call once.

    One that the chat has too adds only its result, if the chat has none or hides that it failed. Any other goes after
    the call that was recorded before it.
    """
    calls = [call for entry in recorded if (call := as_call(entry, is_expected=True))]
    if not calls:
        return steps
    merged = [[step] for step in steps]
    result_places = _result_places(steps)
    after = 0
    opening: list[Step] = []
    twins = _twins(calls, steps)
    for call, place in zip(calls, twins, strict=True):
        own = _Chat(())
        own.add_call(call)
        result = own.steps[1:]
        if place is None:
            (merged[after - 1] if after else opening).extend(own.steps)
        elif place not in result_places:
            merged[place] += result
            after = place + 1
        else:
            if result and result[0].is_error and not steps[result_places[place]].is_error:
                merged[result_places[place]][0] = result[0]
            after = result_places[place] + 1
    return [*opening, *(step for group in merged for step in group)]


def _twins(calls: Sequence[Call], steps: Sequence[Step]) -> list[int | None]:
    """Returns the place of each call among the steps, or None: first by its arguments, and then by its tool alone."""
    places: list[int | None] = [None] * len(calls)
    for length in (3, 2):
        taken = set(places)
        free: dict[object, deque[int]] = defaultdict(deque)
        for place, step in enumerate(steps):
            if step.kind == "call" and place not in taken:
                free[step.key[:length]].append(place)
        for index, call in enumerate(calls):
            if places[index] is None and (alike := free[Step("call", call.name, call.arguments).key[:length]]):
                places[index] = alike.popleft()
    return places


def _result_places(steps: Sequence[Step]) -> dict[int, int]:
    """Returns the place of each call's result, by the place of the call."""
    waiting: dict[object, deque[int]] = defaultdict(deque)
    places = {}
    for place, step in enumerate(steps):
        if step.kind == "call":
            waiting[step.name, id(step.content)].append(place)
        elif step.kind == "result" and (calls := waiting[step.name, id(step.arguments)]):
            places[calls.popleft()] = place
    return places
