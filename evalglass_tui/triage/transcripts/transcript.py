"""Turns an example into a transcript for each attempt, from wherever its runner recorded the steps."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from evalglass_tui.json_codec import as_text
from evalglass_tui.model.examples import AgentTrace, Attempt, Example
from evalglass_tui.triage.transcripts.literals import structure_in
from evalglass_tui.triage.transcripts.messages import (
    Call,
    as_call,
    as_message,
    calls_in,
    chat_in,
    entries_of,
)
from evalglass_tui.triage.transcripts.steps import AGENT, AGENT_ROLES, Chat, Step
from evalglass_tui.triage.transcripts.traces import trace_in

Record = Literal["chat", "calls", "answer", "unread"]
"""How much of an attempt was kept: its whole chat, its calls, only its answer, or a chat of no shape that is known."""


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
    record: Record
    adds_to_the_attempt: bool
    """Whether it has steps that are in neither the attempt's conversation nor its output."""

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "call"]

    @property
    def is_an_agents(self) -> bool:
        """Whether there is more to it than one answer."""
        return (self.turns or 0) > 1 or self.record == "unread" or any(step.kind != "message" for step in self.steps)


def transcripts_of(example: Example) -> list[Transcript]:
    """Returns the transcript of each of an example's attempts, or none if its results are not known."""
    if not example.has_results:
        return []
    attempts = example.attempts or [Attempt("", None if example.stepwise else example.output)]
    traces = example.read_traces() if example.read_traces else [AgentTrace()] * len(attempts)
    given = example.input[0] if example.stepwise else example.input
    return [_transcript(given, attempt, trace) for attempt, trace in zip(attempts, traces, strict=True)]


def _transcript(given: Any, attempt: Attempt, own_trace: AgentTrace) -> Transcript:
    output = structure_in(attempt.output)
    trace = _with_parts_of(output, own_trace)
    asked = chat_in(structure_in(given))
    kept = Chat(trace.messages or attempt.conversation)
    has_chat = bool(kept.steps)
    chat = kept if has_chat else Chat(answer_in(output))
    if has_chat and isinstance(output, str) and output and not (chat.has_answered or attempt.conversation):
        chat.add({"role": AGENT, "content": output})
    if not chat.steps and asked and asked[-1]["role"] in AGENT_ROLES:  # the input is the whole conversation
        chat, asked, has_chat = Chat(asked), [], True
    history = Chat(asked).steps
    start = _end_of_prompt(chat.steps, history)
    steps = _with_calls(chat.steps[start:], trace.calls)
    has_more_calls = len(steps) > len(chat.steps) - start
    has_chat |= trace.keeps_the_chat or (isinstance(output, list) and any(map(as_message, output)))
    has_calls = trace.would_show_calls or any(step.kind == "call" for step in steps)
    record: Record = "chat" if has_chat else "calls" if has_calls else "answer"
    is_counted = has_chat or not (trace.would_show_calls or has_more_calls)
    turns = sum(place >= start for place in chat.turn_starts) if is_counted else 0
    return Transcript(
        attempt.name,
        prompt=chat.steps[:start] or history or [Step("message", "user", given)],
        steps=steps,
        turns=trace.turns or turns or None,
        stop=trace.stop,
        record="unread" if kept.has_unread_calls or chat.has_unread_calls else record,
        adds_to_the_attempt=(bool(own_trace.messages) and chat is kept) or (bool(own_trace.calls) and has_more_calls),
    )


def _with_parts_of(output: Any, trace: AgentTrace) -> AgentTrace:
    """Returns a trace with what it lacks taken from an output such as {"answer": ..., "tool_calls": ...}."""
    if not isinstance(output, dict) or as_message(output):
        return trace
    return AgentTrace._make(own or inner for own, inner in zip(trace, trace_in(output), strict=True))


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
        own = Chat(())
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
