"""Chats, images, tool calls and trajectories, as they are read."""

import base64
import json
from types import SimpleNamespace

import pytest

from evalglass_tui.present.passages import ProgramOutput
from evalglass_tui.present.scores.attempts import steps_detail
from evalglass_tui.present.scores.conversation import readable
from tests.support.rendering import lines_of, words_of

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(44_992)).decode()  # 45,000 bytes


def said(role, content, **fields):
    return {"role": role, "content": content} | fields


@pytest.mark.parametrize(
    "image",
    [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
        {"inline_data": {"mime_type": "image/png", "data": PNG}},
        PNG,
    ],
    ids=["data URL", "source", "inline data", "bare"],
)
def test_an_image_is_its_type_and_size(image):
    chat = [said("user", [image, {"type": "text", "text": "What is this?"}])]
    assert lines_of(readable(chat)) == ["user  [image/png, 45.0 kB]", "      What is this?"]


@pytest.mark.parametrize(
    "chat",
    [
        [
            said("assistant", None, tool_calls=[{"id": "c", "function": {"name": "find", "arguments": '{"n": 7}'}}]),
            said("tool", "in transit", tool_call_id="c"),
        ],
        [
            said("assistant", [{"type": "tool_use", "id": "c", "name": "find", "input": {"n": 7}}]),
            said("tool", "in transit", name="find"),
        ],
        [
            {"type": "function_call", "call_id": "c", "name": "find", "arguments": '{"n": 7}'},
            {"type": "function_call_output", "call_id": "c", "output": "in transit"},
        ],
    ],
)
@pytest.mark.parametrize("written", [lambda chat: chat, json.dumps], ids=["as a list", "as JSON text"])
def test_a_tool_call_reads_as_a_call_with_its_result(chat, written):
    assert words_of(readable(written(chat))) == "assistant → find(n=7) tool ← find in transit"


def test_arguments_that_the_model_broke_are_shown_as_they_are():
    assert words_of(readable({"name": "find", "arguments": '{"n": 7'})) == '→ find(…) {"n": 7'


def test_no_turn_is_left_out():
    lines = lines_of(readable([said("user", f"turn {n}") for n in range(1, 301)]))
    assert (len(lines), lines[-1]) == (300, "user  turn 300")


def test_a_step_shows_only_what_it_adds_to_the_chat():
    chat, inputs = [], []
    for n in range(1, 121):
        chat.append(said("user", f"ask {n}."))
        inputs.append(list(chat))
        chat.append(said("assistant", f"reply {n}."))
    outputs = [f"reply {n}." for n in range(1, 121)]
    text = words_of(steps_detail(SimpleNamespace(input=inputs, output=outputs, details=[None] * 120)))
    assert (text.count("ask 1."), text.count("reply 1.")) == (1, 1)
    assert text.endswith("Step 120 of 120 input (the 238 turns so far, and then) user ask 120. output reply 120.")


def test_a_step_that_rewrites_the_chat_is_shown_whole():
    inputs = [[said("user", "first")], [said("user", "edited"), said("user", "second")]]
    text = words_of(steps_detail(SimpleNamespace(input=inputs, output=["a", "b"], details=[None, None])))
    assert "Step 2 of 2 input user edited user second" in text


def test_a_tracebacks_marks_stay_only_under_a_line_that_fits():
    output = ProgramOutput(["    total = first + second", "            ~~~~~~^~~~~~~~", "TypeError"])
    assert lines_of(output, 40) == list(output.lines)
    assert lines_of(output, 20) == ["    total = first", "      + second", "TypeError"]


@pytest.mark.parametrize(
    "value",
    [
        said("assistant", {"answer": "kept", "source": "wiki"}),
        said("assistant", [{"type": "text", "text": "see", "source": "kept"}]),
        {"message": said("assistant", "cut"), "finish_reason": "kept"},
        {"role": "function", "parts": [{"functionResponse": {"name": "find", "response": "kept"}}]},
        {"tool": "hammer", "input": "nail", "type": "kept"},
    ],
)
def test_what_is_not_understood_is_still_shown(value):
    assert "kept" in words_of(readable(value))


def test_a_step_whose_new_text_only_begins_like_the_last_output_keeps_it():
    steps = SimpleNamespace(input=["Ask\n", "Ask\nNothing found"], output=["No", "Yes"], details=[None, None])
    assert "(the input of the step before, and then) Nothing found" in words_of(steps_detail(steps))
