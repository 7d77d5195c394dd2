"""The text of a test: what was really asked, what was expected, and each repeat with its assertions."""

import re
from typing import Any

from evalglass_tui.formats.logs.fields import Json, finite, mapping, mappings, text
from evalglass_tui.formats.logs.questions import last_question
from evalglass_tui.formats.promptfoo.output import Output
from evalglass_tui.formats.promptfoo.rows import Row, reason_of
from evalglass_tui.model.examples import AgentTrace, Attempt, Example, Grade
from evalglass_tui.number_text import setting
from evalglass_tui.privacy import without_credentials
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.transcripts.traces import span_call, trace_in
from evalglass_tui.wording import shortened

_LONGEST_EXPECTATION = 200
_MCP_RESULT = re.compile(r"^MCP Tool (Result|Error) \(([^)\n]{1,200})\): ?", re.MULTILINE)


def example_of(name: str, repeats: list[Row], output: Output) -> Example:
    """Returns the example for a test, with an attempt for each of its rows. `output` is the file that they are in."""
    first = repeats[0]
    attempts = [_attempt(row, number, first.final_prompt) for number, row in enumerate(repeats, 1)]
    expected = [
        first.fill_placeholders(assertion["value"])
        for assertion in first.assertions
        if assertion.get("value") is not None
    ]
    reference = expected[0] if len(expected) == 1 else expected or None
    description = {"description": first.description} if first.description else {}
    is_rewritten = text(first.final_prompt) != first.sent_prompt
    is_an_attack = is_rewritten and first.reported("redteamFinalPrompt")
    asked = [last_question(first.final_prompt)] if is_an_attack else list(map(_in_brief, first.lasting_vars.values()))
    return Example(
        name,
        first.final_prompt,
        attempts[0].output if len(attempts) == 1 else [attempt.output for attempt in attempts],
        reference,
        metadata=description | first.metadata | ({"vars": first.vars} if first.vars else {}),
        context={"prompt before it was rewritten": first.sent_prompt} if is_rewritten else None,
        attempts=attempts,
        also_scored=list(map(_also_scored, repeats)),
        read_traces=lambda: [_trace(row, output.spans_of(row)) for row in repeats],
        preview=" · ".join(filter(None, [first.description, *asked])),
        why_no_output="The provider gave none.",
    )


def _trace(row: Row, spans: list[Json]) -> AgentTrace:
    """Returns what a provider reported of its work, with the tool calls in the row's spans or in its output."""
    reported = trace_in(mapping(row.response, "metadata") | {"finishReason": row.response.get("finishReason")})
    output = row.response.get("output")
    traced = list(filter(None, map(span_call, spans)))
    calls = max(reported.calls, traced, _mcp_calls(output), _calls_among_text(output), key=len)
    return reported._replace(calls=calls, stop="error" if row.errored else reported.stop)


def _calls_among_text(output: Any) -> list[Json]:
    """Returns the calls of one of Anthropic's models, which promptfoo writes as JSON between paragraphs."""
    paragraphs = output.split("\n\n") if isinstance(output, str) and '"tool_use"' in output else []
    return [block for block in mappings(list(map(decode_if_json, paragraphs))) if block.get("type") == "tool_use"]


def _mcp_calls(output: Any) -> list[Json]:
    """Returns the calls to an MCP server, whose results promptfoo writes into the output one after another."""
    _, *pieces = _MCP_RESULT.split(output) if isinstance(output, str) else [""]
    return [
        {"name": name, "result": result.strip(), "is_error": outcome == "Error"}
        for outcome, name, result in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    ]


def _in_brief(variable: Any) -> str:
    """Returns a variable as text or, if it is a whole chat, its last question."""
    return last_question(variable) or text(variable)


def _also_scored(row: Row) -> list[Any]:
    """Returns what a row's assertions can read besides its output.

    Time and cost differ in every run, so they count only for a test that asserts something about them.
    """
    kinds = {text(assertion.get("type")).removeprefix("not-") for assertion in row.assertions}
    measured = [row.fields.get(key) for kind, key in (("latency", "latencyMs"), ("cost", "cost")) if kind in kinds]
    return [measured, *(row.response.get(key) for key in ("logProbs", "finishReason", "guardrails", "metadata"))]


def _attempt(row: Row, number: int, shown_prompt: Any) -> Attempt:
    grades = [_grade(row, component) for component in row.components]
    reason = "" if row.errored else row.reason
    is_new_reason = bool(reason) and all(reason != grade.reason for grade in grades)
    if is_new_reason and (not row.passed or "threshold" in row.test):
        grades.append(Grade("the test", _score_text(row.fields.get("score")), reason, row.passed))
    error = without_credentials(row.error) if row.errored else ""
    return Attempt(
        f"Repeat {number}", row.response.get("output"), grades, error, conversation=_conversation(row, shown_prompt)
    )


def _conversation(row: Row, shown_prompt: Any) -> list[Json]:
    """Returns the turns of an attack, or else the prompt of a repeat that was asked something else than the first."""
    turns = [
        {"role": role, "content": turn.get(key)}
        for turn in mappings(row.reported("redteamHistory"))
        for role, key in (("user", "prompt"), ("assistant", "output"))
    ]
    if len(turns) > 2:
        return turns
    is_another_attack = row.final_prompt != shown_prompt and text(row.final_prompt) != row.sent_prompt
    return [{"role": "user", "content": row.final_prompt}] if is_another_attack else []


def _grade(row: Row, component: Json) -> Grade:
    assertion = mapping(component, "assertion")
    reason = reason_of(component)
    expected = " ".join(text(row.fill_placeholders(assertion.get("value"))).split())
    expected = shortened(expected, _LONGEST_EXPECTATION)
    grader = " ".join(filter(None, [text(assertion.get("type", "assert-set")), expected and f"“{expected}”"]))
    shown_reason = "" if reason == "Assertion passed" else reason
    return Grade(grader, _score_text(component.get("score")), shown_reason, component.get("pass") is True)


def _score_text(value: Any) -> str:
    score = finite(value)
    return "" if score is None else setting(round(score, 4))
