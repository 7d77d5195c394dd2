"""The text behind a score: finding it, showing it and getting it out."""

import csv
import io
import json
import os
import subprocess
import sys

import pytest
from textual.events import Key

from evalglass_tui.api import load_run
from evalglass_tui.model.config import Trace
from evalglass_tui.present.differences import word_diff
from evalglass_tui.store.examples import todays_examples
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.store.sources import SourceIndex
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.editor import editor_command
from evalglass_tui.ui.options import Options
from evalglass_tui.verify.choose import find_current
from tests.driving import Driver, explore, until
from tests.projects import HOSTILE, SAMPLES, UNSAFE, Project, command, row, rows


def inputs(report):
    examples = todays_examples(report)
    return [example and example.input for example in examples.read(examples.of_score.tolist())], examples


def exported(path, *flags):
    return [json.loads(line) for line in command("items", path, "--format=jsonl", *flags).stdout.splitlines()]


def test_moved_lines_are_found_by_id_with_a_caveat(root):
    project = Project.create(root, rows([1, 0]))
    project.write_rows([row(9, 1), row(1, 0), row(0, 1)])
    texts, examples = inputs(project.load())
    assert (texts, examples.caveat) == (["question 0", "question 1"], "the ids in the sources are not the run's")


def test_twins_keep_their_own_text(root):
    texts, _ = inputs(Project.create(root, [row(0, 1, id="same"), row(1, 0, id="same")]).load())
    assert texts == ["question 0", "question 1"]


def test_an_older_run_never_borrows_todays_text(root):
    project = Project.create(root, rows([1, 0])).copy_to_baseline().run(rows([0, 0]))
    assert inputs(load_run(project.baseline))[0] == [None, None]


@pytest.mark.parametrize(
    ("settings", "lines", "expected"),
    [
        ({}, [{"trace_id": "t", "unit_id": "u", "behavior": {"input": 1, "output": 2}}], ("u", 1, 2)),
        (
            {"format": "opentelemetry"},
            ["broken", {"span_id": "s", "attributes": {"gen_ai.prompt": "a", "output.value": "b"}}],
            ("calls#2", "a", "b"),
        ),
        (
            {"unit": "trajectory"},
            [{"trace_id": "t", "behavior": {"input": n, "output": -n}} for n in (1, 2)],
            ("trajectory:t", [1, 2], [-1, -2]),
        ),
    ],
)
def test_trace_rows(tmp_path, settings, lines, expected):
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with SourceIndex(Trace(path="t.jsonl", name="calls", **settings), tmp_path / "t.jsonl").reading() as read:
        example = read(0)
    assert (example.example_id, example.input, example.output) == expected


def test_word_diff_marks_only_the_words_that_differ():
    sides = word_diff("due in two weeks", "due in three weeks")
    assert [[side.plain[s.start : s.end] for s in side.spans] for side in sides] == [["two"], ["three"]]


def test_forbidden_text_needs_asking_for_and_cannot_be_probed(root):
    project = Project.create(root, rows([1]), policy="forbidden")
    assert [item["input"] for item in exported(project.root)] == [None]
    assert exported(project.root, "--filter=question") == []
    assert [item["input"] for item in exported(project.root, "--include-forbidden")] == ["question 0"]


def test_exports_keep_hostile_text_harmless(root):
    project = Project.create(root, [row(0, 0, input="=cmd()", output=HOSTILE)])
    assert exported(project.root)[0]["output"] == HOSTILE
    (cells,) = csv.DictReader(io.StringIO(command("items", project.root, "--format=csv").stdout))
    assert cells["input"] == "'=cmd()"
    assert not set(UNSAFE) & set(cells["output"])


def test_items_is_quiet_when_its_pipe_closes():
    reader, writer = os.pipe()
    os.close(reader)
    argv = [sys.executable, "-m", "evalglass_tui", "items", SAMPLES / "library-desk", "--format=jsonl"]
    done = subprocess.run(argv, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert b"Error" not in done.stderr


def test_slices_command():
    found = json.loads(command("slices", SAMPLES / "library-desk", "--metric=right_action", "--json").stdout)
    assert found["slices"][0]["where"] == {"channel": "phone", "topic": "renewal"}
    assert "It has: right_action" in command("slices", SAMPLES / "library-desk", "--metric=nope").stderr


def test_editor_command(monkeypatch, tmp_path):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "code --wait")
    assert editor_command(tmp_path / "a b", 7) == ["code", "--wait", "--goto", f"{tmp_path}/a b:7"]


async def test_from_the_first_screen_to_the_cause_in_two_keys():
    async with explore(SAMPLES / "library-desk") as ui:
        assert "concentrate in channel=phone, topic=renewal" in ui.text
        await ui.press("enter")
        assert "meta.channel:phone" in ui.text
        await ui.press("enter")
        assert "Can I keep" in ui.text
        assert "action output extend_loan reference renew" in ui.text
        await ui.press("escape", "escape")
        assert "[1 Metrics]" in ui.text


async def test_filtering_as_you_type_and_the_view_by_example():
    async with explore(SAMPLES / "library-desk", (160, 50)) as ui:
        await ui.press("slash")
        await ui.type("id:q-00")
        await ui.type("* value<x")
        assert "value needs a number" in ui.text
        await ui.press("backspace", "9", "e", "9", "enter", "v")
        assert sum(" q-00" in line[:8] or "▌  q-00" in line for line in ui.lines[:20]) == 9


async def test_chat_messages_read_as_a_conversation(root):
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Good day"}]
    async with explore(Project.create(root, [row(0, 0, input=chat)]).root) as ui:
        await ui.press("3", "enter")
        assert "user Hello assistant Good day" in ui.text


async def test_what_if_is_marked_and_writes_nothing(desk):
    before = desk.config.read_bytes()
    async with explore(desk.root) as ui:
        await ui.press("w")
        await ui.type("0.8")
        assert "HYPOTHETICAL gate ✓ pass verdict ✓ pass (really fail)" in ui.text
        await ui.press("ctrl+y")
        assert "threshold: 0.8\n" in ui.app.clipboard
    assert desk.config.read_bytes() == before


async def test_export_asks_before_replacing_and_the_clipboard_holds_no_forbidden_text(root, monkeypatch):
    project = Project.create(root, rows([0, 1]), policy="forbidden")
    monkeypatch.chdir(root)
    (root / "items.jsonl").write_text("mine")
    async with explore(project.root) as ui:
        await ui.press("3", "Y")
        assert "question 0" in ui.text
        assert json.loads(ui.app.clipboard)["input"] is None
        await ui.press("x", "enter")
        assert (root / "items.jsonl").read_text() == "mine"
        await ui.press("enter")
    assert [json.loads(line)["example_id"] for line in (root / "items.jsonl").open()] == ["e0", "e1"]


async def test_a_filter_typed_in_one_burst_at_start_up_arrives_whole(desk):
    app = Explorer(desk.root, find_current(desk.root, RunCache()), Options())
    async with app.run_test() as pilot:
        for key, character in [("slash", "/"), ("q", "q"), ("minus", "-"), *((digit, digit) for digit in "004")]:
            app.post_message(Key(key, character))
        await until(lambda: "/ q-004 5 of 1,000" in Driver(pilot).text)


def test_slips_are_named(desk):
    said = command("items", desk.root, "--filter", "metric:right meta.chanel:phone").stderr
    assert ("Did you mean right_action?" in said, "Did you mean channel?" in said) == (True, True)
    assert "Did you mean verify?" in command("verfy", desk.root).stderr
    (desk.root / "datasets/questions.jsonl").write_text('[\n{"input": "a"},\n]')
    desk.record.touch()
    assert "line 1: not a row" in command("items", desk.root).stderr


@pytest.mark.parametrize("is_allowed", [False, True])
async def test_the_export_dialog_writes_forbidden_text_only_when_it_is_allowed_there(
    root, tmp_path, monkeypatch, is_allowed
):
    monkeypatch.chdir(tmp_path)
    async with explore(Project.create(root, rows([1]), policy="forbidden").root) as ui:
        await ui.press("3", "x", *(["ctrl+f"] if is_allowed else []), "enter")
    assert ("question 0" in (tmp_path / "items.jsonl").read_text()) == is_allowed
