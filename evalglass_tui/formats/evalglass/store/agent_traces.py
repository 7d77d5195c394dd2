"""Reads what an agent did from the rows of a dataset, of a trajectory or of a trace's spans."""

from collections.abc import Sequence
from typing import Any

from evalglass_tui.formats.evalglass.store.source_rows import Row
from evalglass_tui.model.examples import AgentTrace
from evalglass_tui.triage.transcripts.literals import structure_in
from evalglass_tui.triage.transcripts.messages import as_message, call_entries, calls_in, chat_in
from evalglass_tui.triage.transcripts.steps import AGENT
from evalglass_tui.triage.transcripts.traces import as_step, span_call, span_kind, trace_in
from evalglass_tui.triage.transcripts.transcript import answer_in

_OUTER_SPANS = ("chain", "agent")
_MODEL_SPANS = ("llm", "")


def trace_of(rows: Sequence[Row]) -> AgentTrace:
    """Returns the trace of an example from its rows, in the order of their lines."""
    first = rows[0]
    if first.whole_trace_row is None:
        beside = [fields for fields in (first.metadata, first.context) if isinstance(fields, dict)]
        return trace_in({key: value for fields in beside for key, value in fields.items()})
    if "behavior" in first.whole_trace_row:
        return _trace_of_steps(rows)
    spans = [row.whole_trace_row or {} for row in rows]
    kinds = list(map(span_kind, spans))
    # A chain or an agent only repeats what the model's spans inside it say, if there are any.
    speaking = _MODEL_SPANS if set(kinds) & set(_MODEL_SPANS) else _OUTER_SPANS
    answers = [row for row, kind in zip(rows, kinds, strict=True) if kind in speaking and not row.is_rejected]
    trace = _trace_of_steps(answers)
    stops = [trace_in(row.whole_trace_row["attributes"]).stop for row in answers if row.whole_trace_row]
    return trace._replace(calls=list(filter(None, map(span_call, spans))), stop=stops[-1] if stops else "")


def _trace_of_steps(rows: Sequence[Row]) -> AgentTrace:
    """Returns rows as one chat. Each is an answer of the model, unless it names a tool beside its input and output."""
    messages: list[Any] = []
    calls = []
    beside = AgentTrace()
    has_called = False
    for row in rows:
        beside = trace_in(row.details or {})
        if len(rows) == 1 and beside.messages:
            return beside
        if row.details and (call := as_step({"input": row.input, "output": row.output, **row.details})):
            calls.append(call)
            has_called = False
            continue
        messages += _added_input(row.input, has_called) if messages else []
        answer, has_called = _answer(structure_in(row.output), beside.calls)
        messages += answer
    return AgentTrace(messages, calls, beside.stop)


def _answer(output: Any, listed_calls: Sequence[Any]) -> tuple[list[Any], bool]:
    """Returns a step's output as messages, with the calls that are listed beside it, and whether it has any call."""
    if as_step(output) or calls_in(output):
        return [{"role": AGENT, "tool_calls": listed_calls or output}], True
    if isinstance(output, dict) and not as_message(output):
        listed_calls = listed_calls or trace_in(output).calls
    *earlier, last = answer_in(output) or [{"role": AGENT, "content": ""}]
    message = as_message(last) or {}
    if listed_calls and message and not call_entries(message):
        last = message = message | {"tool_calls": listed_calls}
    return [*earlier, last], bool(call_entries(message))


def _added_input(step_input: Any, follows_a_call: bool) -> list[Any]:
    """Returns what the input of a later step adds: in a chat, the messages since the model's last answer."""
    chat = chat_in(structure_in(step_input))
    if not chat:
        return [] if step_input is None else [{"role": "tool" if follows_a_call else "user", "content": step_input}]
    last_answer = max((place for place, message in enumerate(chat) if message["role"] == AGENT), default=-1)
    return [message for message in chat[last_answer + 1 :] if message["role"] != "system"]
