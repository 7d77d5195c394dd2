"""The steps and deeds of a transcript, in the shapes of each API and runner, and how two are lined up."""

import json

import inspect_logs
import pytest

from evalglass_tui.model.examples import AgentTrace, Attempt, Example
from evalglass_tui.triage.transcripts.alignment import MOST_ALIGNED, align
from evalglass_tui.triage.transcripts.deeds import deeds_of, masked, stop_word
from evalglass_tui.triage.transcripts.steps import Step
from evalglass_tui.triage.transcripts.traces import trace_in
from evalglass_tui.triage.transcripts.transcript import transcripts_of
from tests.support import logs
from tests.unit.test_sources import span, spans_read

ASKED, SAID = {"role": "user", "content": "where?"}, {"role": "assistant", "content": "here"}


def transcript(output, given="where?", **trace):
    return transcripts_of(Example("e", given, output, read_traces=lambda: [AgentTrace(**trace)]))[0]


def outline(found):
    """Each call as its tool's name, and each result as "ok" or "failed"."""
    words = {("result", False): "ok", ("result", True): "failed"}
    return " ".join(words.get((step.kind, step.is_error), step.name) for step in found.steps)


def calling(*names, **arguments):
    calls = [{"id": name, "function": {"name": name, "arguments": json.dumps(arguments)}} for name in names]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def answering(name, content, **more):
    return {"role": "tool", "tool_call_id": name, "content": content, **more}


SHAPES = {
    "openai": [calling("find", n=1), answering("find", "Error: gone")],
    "calls as JSON strings, results with no id": [
        {"role": "assistant", "content": "", "tool_calls": [json.dumps(calling("find", n=1)["tool_calls"][0])]},
        {"role": "tool", "content": "Traceback (most recent call last):\n  File 'a'\ngone"},
    ],
    "responses": [
        {"type": "function_call", "call_id": "1", "name": "find", "arguments": '{"n": 1}'},
        {"type": "function_call_output", "call_id": "1", "output": '{"error": "gone"}'},
    ],
    "anthropic": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "find", "input": {"n": 1}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "gone", "is_error": True}]},
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "find", "args": {"n": 1}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"error": "gone"}}}]},
    ],
    "the AI SDK": [
        {
            "role": "assistant",
            "content": [{"type": "tool-call", "toolCallId": "1", "toolName": "find", "input": {"n": 1}}],
        },
        {
            "role": "tool",
            "content": [{"type": "tool-result", "toolCallId": "1", "output": {"type": "error-text", "value": "gone"}}],
        },
    ],
    "gemini, from Python": [
        {"role": "model", "parts": [{"function_call": {"name": "find", "args": {"n": 1}}}]},
        {"role": "function", "parts": [{"function_response": {"name": "find", "response": {"error": "gone"}}}]},
    ],
    "bedrock": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "find", "input": {"n": 1}}}]},
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "1", "status": "error", "content": [{"text": "gone"}]}}],
        },
    ],
    "a tool that anthropic runs": [
        {
            "role": "assistant",
            "content": [
                {"type": "server_tool_use", "id": "1", "name": "find", "input": {"n": 1}},
                {
                    "type": "find_tool_result",
                    "tool_use_id": "1",
                    "content": {"type": "find_error", "error_code": "gone"},
                },
            ],
        },
    ],
    "pydantic-ai": [
        {
            "kind": "response",
            "parts": [{"part_kind": "tool-call", "tool_name": "find", "args": {"n": 1}, "tool_call_id": "1"}],
        },
        {
            "kind": "request",
            "parts": [{"part_kind": "retry-prompt", "tool_name": "find", "content": "gone", "tool_call_id": "1"}],
        },
    ],
    "langchain, in its wrappers": [
        {"type": "ai", "data": {"content": "", "tool_calls": [{"name": "find", "args": {"n": 1}, "id": "1"}]}},
        {
            "lc": 1,
            "type": "constructor",
            "kwargs": {"type": "tool", "content": "{'error': 'gone'}", "tool_call_id": "1"},
        },
    ],
    "langchain": [
        {"type": "ai", "content": "", "tool_calls": [{"name": "find", "args": {"n": 1}, "id": "1"}]},
        {"type": "tool", "content": "gone", "tool_call_id": "1", "id": "m2", "name": "find", "status": "error"},
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_failed_call_reads_the_same_in_every_api(shape):
    found = transcript([ASKED, *SHAPES[shape], SAID])
    assert (outline(found), found.turns, found.steps[0].content) == ("find failed assistant", 2, {"n": 1})
    assert found.steps[1].name == "find"
    assert "gone" in found.steps[1].content


def test_objects_are_read_as_python_prints_them_and_nothing_is_run():
    printed = (
        "[HumanMessage(content='where?', at=datetime.datetime(2026, 1, 1)), "
        "AIMessage(content='', tool_calls=[{'name': 'find', 'args': {'n': -1, 'm': exit(3)}, 'id': 'a'}]), "
        "ToolMessage(content='gone', tool_call_id='a', status='error'), {'role': 'assistant', 'content': 'here'}]"
    )
    found = transcript(printed)
    assert (outline(found), found.steps[0].content) == ("find failed assistant", {"n": -1, "m": "exit(3)"})


def test_results_go_to_their_calls_by_id_whatever_their_order():
    found = transcript([calling("a", "b"), answering("b", "Error: no"), answering("a", "fine"), SAID])
    assert ([step.name for step in found.steps if step.is_error], found.turns) == (["b"], 2)
    found = transcript([calling("a"), calling("b"), answering("a", "Error: no"), answering("b", "fine")])
    assert [step.name for step in found.steps if step.is_error] == ["a"]


@pytest.mark.parametrize(
    ("result", "is_error"),
    [
        (answering("a", "ValueError: bad"), True),
        (answering("a", "requests.exceptions.HTTPError: 500"), True),
        (answering("a", "Error executing tool a: no"), True),
        (answering("a", {"error": {"message": "no"}}), True),
        (answering("a", "Error rates fell in May"), False),
        (answering("a", "fine", error=float("nan"), is_error="false"), False),
        (answering("a", "No errors were found"), False),
        (answering("a", '{"error": null, "rows": 3}'), False),
        (answering("a", '{"error": 0.25}'), False),
        (answering("a", '{"payment": 7, "status": "failed", "errors": []}'), False),
        (answering("a", "Error: the first line of the log that was asked for", is_error=False), False),
    ],
)
def test_what_is_a_tool_error(result, is_error):
    assert transcript([calling("a"), result]).steps[1].is_error == is_error


def test_the_calls_of_a_given_conversation_are_not_the_agents():
    earlier = [ASKED, calling("old"), answering("old", "Error: x"), SAID, ASKED]
    found = transcript(
        "here", earlier, messages=[{"role": "system", "content": "be kind"}, *earlier, calling("new"), SAID]
    )
    assert (outline(found), found.turns) == ("new assistant", 2)
    assert (outline(transcript("here", earlier)), outline(transcript(None, earlier[:4]))) == (
        "assistant",
        "old failed assistant",
    )


def test_a_call_that_is_recorded_twice_counts_once_and_keeps_its_error():
    apart = [{"name": "a", "arguments": {"n": 1}, "error": "refused"}, {"name": "inner", "result": "fine"}]
    assert outline(transcript([calling("a", n=1), answering("a", ""), SAID], calls=apart)) == (
        "a failed inner ok assistant"
    )


def test_turns_are_unknown_where_only_the_calls_were_kept():
    assert [transcript("here", calls=["a", "b"], turns=turns).turns for turns in (None, 3)] == [None, 3]


def test_an_answer_in_json_is_no_call():
    assert not transcript({"tool": "hammer", "name": "Ann", "price": 3}).is_an_agents
    assert not transcript({"name": "Ann Lee", "arguments": ["it is cheap"]}).is_an_agents


def test_a_call_is_repeated_only_with_the_same_known_arguments():
    def repeats(*calls):
        return {
            deed.name: n for deed, n in deeds_of(transcript("", calls=calls)).items() if deed.kind == "repeated-call"
        }

    same = [{"name": "a", "arguments": text} for text in ('{"x": 1, "y": 2}', '{"y":2,"x":1}', '{"x": 1, "y": 2}')]
    assert repeats(*same, {"name": "a", "arguments": {"x": 2}}, {"name": "b", "arguments": {"x": 2}}) == {"a": 2}
    assert repeats({"name": "a", "input": {}}, {"name": "a", "input": {}}, "b", "b") == {}


@pytest.mark.parametrize(
    ("error", "arguments", "gist"),
    [
        ("HTTP 503 for https://a.example/x after 120 ms", None, "HTTP 503 for … after … ms"),
        ("404 order 404 not found", None, "404 order … not found"),
        ("No customer called Ann Lee", {"name": "Ann Lee"}, "No customer called …"),
        ("can't open '/tmp/a b': it isn't there", None, "can't open …: it isn't there"),
        ("Traceback (most recent call last):\n  File 'x'\nKeyError: 'ann'\n", None, "KeyError: …"),
        ("unknown id ORD-1008 of ann@example.org", None, "unknown id … of …"),
        ("", None, "(no message)"),
        ("{}", None, "(no message)"),
    ],
)
def test_a_message_is_masked(error, arguments, gist):
    assert masked(error, arguments) == gist


def test_one_word_for_each_stop():
    recorded = [
        "end_turn",
        "tool_calls",
        "length",
        "FinishReason.MAX_TOKENS",
        "max_turns",
        "unknown",
        "gaveUp",
        "Ann is ill",
    ]
    assert list(map(stop_word, recorded)) == ["finished"] * 2 + ["max_tokens"] * 2 + [
        "turn_limit",
        "",
        "gave_up",
        "other",
    ]


def test_fields_are_known_by_name_and_what_was_expected_is_not_read():
    fields = {
        "expected_tool_calls": ["x"],
        "tools": [{"name": "y"}],
        "outputs.toolsUsed": "a, b",
        "Finish Reason": "length",
    }
    assert trace_in(fields | {"max_turns": 9, "num_turns": "4"}) == AgentTrace(
        (), ["a", "b"], "length", 4, would_show_calls=True
    )
    assert [trace_in({"tool_calls": cell}).calls for cell in (3, "3", "none", "", "it used a search")] == [[]] * 5


def test_inspect_has_a_sub_agents_calls_in_its_events_and_a_scorers_are_left_out(root):
    def event(name, **more):
        return {"event": "tool", "id": name, "function": name, "arguments": {}, "result": "fine"} | more

    sample = inspect_logs.with_calls(inspect_logs.sample(0, "riddle", "yes", "yes"), [("helper", {}, "fine")])
    failed = event("fetch", error={"message": "attachment://e"})
    events = [
        event("helper", id="call-0"),
        failed,
        event("crash", failed=True),
        {"event": "span_begin", "type": "scorers"},
        event("grade"),
    ]
    events[1:1] = [{"event": "span_begin", "type": "tool", "id": "s"}, event("submit", span_id="s")]
    sample |= {"events": events, "attachments": {"e": "refused"}, "limit": {"type": "message", "limit": 4}}
    for suffix in (".eval", ".json"):
        (found,) = transcripts_of(logs.first_example(logs.inspect_log(root, [sample], suffix=suffix)))
        assert (outline(found), found.stop) == ("helper ok fetch failed crash failed assistant", "message_limit")
        assert found.steps[3].content == "refused"


def test_promptfoo_has_calls_in_a_rows_spans_and_in_the_output_of_an_mcp_server(root):
    def add_trace(whole):
        late = {"name": "x", "startTime": 2, "attributes": {"tool.name": "pay"}, "statusCode": 2, "statusMessage": "no"}
        early = {"name": "x", "startTime": 1, "attributes": {"gen_ai.tool.name": "look", "tool.output": "fine"}}
        spans = [late, early, {"name": "chat", "attributes": {}}]
        whole["traces"] = [
            {"metadata": {"testIdx": n, "promptIdx": 0}, "spans": own} for n, own in enumerate([spans, []])
        ]

    (traced,) = transcripts_of(logs.first_example(logs.promptfoo_log(root, "CC", edit=add_trace)))
    assert outline(traced) == "look ok pay failed assistant"
    (row,) = logs.promptfoo_rows("C")
    row["response"]["output"] = "MCP Tool Result (look): yes\nMCP Tool Error (pay): declined"
    assert outline(transcripts_of(logs.first_example(logs.promptfoo_log(root, [row])))[0]) == outline(traced)
    row["response"]["output"] = 'Let me see.\n\n{"type":"tool_use","id":"1","name":"look","input":{}}'
    assert len(transcripts_of(logs.first_example(logs.promptfoo_log(root, [row])))[0].calls) == 1


def test_a_tool_span_that_evalglass_passed_over_still_counts_as_a_failed_call(tmp_path):
    def of_kind(kind, name, **attributes):
        return span("A", name, **{"openinference.span.kind": kind}, **attributes)

    offered = {"llm.tools": [{"type": "function", "function": {"name": "unused", "parameters": {}}}]}
    lines = [
        of_kind("AGENT", "root", **{"input.value": "where?", "output.value": "here"}),
        of_kind("LLM", "llm", **{"llm.output_messages": [calling("find", n=1)]}, **offered),
        of_kind("TOOL", "find", **{"input.value": '{"n": 1}'}) | {"status_code": "ERROR", "status_message": "gone"},
        of_kind("LLM", "llm", **{"output.value": "here"}),
    ]
    (found,) = transcripts_of(*spans_read(tmp_path, lines, unit="trajectory"))
    assert (outline(found), found.turns, found.steps[1].content) == ("find failed assistant", 2, "gone")


def test_a_local_trajectory_may_only_name_its_tools(tmp_path):
    steps = [("where?", {"tool": "search"}), ("Error: no page", {"answer": "yes"})]
    lines = [{"trace_id": "t", "behavior": {"input": given, "output": output}} for given, output in steps]
    (found,) = transcripts_of(*spans_read(tmp_path, lines, format="local", unit="trajectory"))
    assert (outline(found), found.turns) == ("search failed assistant", 2)


def test_each_attempt_has_its_own_transcript_and_unknown_results_have_none():
    attempts = [Attempt("1", "here", conversation=[ASKED, calling("a"), SAID]), Attempt("2", "here")]
    assert list(map(outline, transcripts_of(Example("e", "where?", None, attempts=attempts)))) == [
        "a assistant",
        "assistant",
    ]
    assert transcripts_of(Example("e", "where?", None, has_results=False)) == []


def lined_up(first, second):
    """A step is a letter for its tool, and then its arguments."""
    pairs = align(*([Step("call", word[0], word[1:]) for word in steps.split()] for steps in (first, second)))
    sides = [[step.name + step.content if step else "-" for step in pair[:2]] for pair in pairs]
    return " ".join(own[0] if pair.is_same else "/".join(own) for pair, own in zip(pairs, sides, strict=True))


def test_steps_are_lined_up_past_an_insertion_and_then_by_tool():
    assert lined_up("a b1 c", "a x b2 c d") == "a -/x b1/b2 c -/d"


def test_the_first_difference_is_the_true_one_even_where_a_later_match_is_longer():
    assert lined_up("a b c d", "a x a b c d") == "a -/x -/a b c d"


def test_no_step_of_a_very_long_transcript_is_lost():
    first, second = (
        " ".join(f"{tool}{n}" for n in range(MOST_ALIGNED + extra)) for tool, extra in (("a", 5), ("b", 9))
    )
    assert len(lined_up(first, second).split()) == MOST_ALIGNED + 9
