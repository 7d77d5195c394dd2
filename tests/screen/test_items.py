"""The Items tab: filtering, reading, copying and exporting."""

import json
import shutil

import pytest
from textual.events import Key

from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.workspace.catalog import Catalog
from tests.support.commands import run
from tests.support.driving import Driver, explore, until
from tests.support.projects import SAMPLES, Project, call, row, rows


async def test_from_the_first_screen_to_the_cause_in_two_keys():
    async with explore(SAMPLES / "library-desk") as ui:
        assert "cause channel=phone, topic=renewal: 23 of 27 failures" in ui.text
        await ui.press("enter")
        assert "meta.channel:phone" in ui.text
        assert "23 of the 27 failing items; o lists the other 4." in ui.text
        await ui.press("enter")
        assert "Can I keep" in ui.text
        assert "action output extend_loan reference renew" in ui.text
        await ui.press("escape", "escape")
        assert "[1 Metrics]" in ui.text


async def test_the_failures_that_a_finding_leaves_are_one_key_away():
    async with explore(SAMPLES / "library-desk") as ui:
        await ui.press("enter", "o")
        assert "The other 4 of the 27 failing items." in ui.text


async def test_a_fresh_clones_baseline_is_not_taken_for_a_run(desk):
    shutil.rmtree(desk.root / "reports")
    assert "there is no run here" in run("show", desk.root).err
    async with explore(desk.root) as ui:
        assert "this is the baseline" in ui.lines[1]


async def test_filtering_as_you_type_and_the_view_by_example():
    async with explore(SAMPLES / "library-desk", (160, 50)) as ui:
        await ui.press("slash")
        await ui.type("id:q-00")
        await ui.type("* value<x")
        assert "expected a number" in ui.text
        await ui.press("backspace", "9", "e", "9", "enter", "v")
        assert sum(" q-00" in line[:8] or "▌  q-00" in line for line in ui.lines[:20]) == 9


async def test_chat_messages_read_as_a_conversation(root):
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Good day"}]
    async with explore(Project.create(root, [row(0, 0, input=chat)]).root) as ui:
        await ui.press("2", "enter")
        assert "user Hello assistant Good day" in ui.text


async def test_what_if_is_marked_and_writes_nothing(desk):
    before = desk.config.read_bytes()
    async with explore(desk.root) as ui:
        await ui.press("w")
        await ui.type("0.8")
        assert "HYPOTHETICAL gate ✓ pass verdict ✓ pass (today: fail)" in ui.text
        await ui.press("ctrl+y")
        assert "threshold: 0.8\n" in ui.app.clipboard
    assert desk.config.read_bytes() == before


async def test_export_asks_before_replacing_and_the_clipboard_holds_no_forbidden_text(root, monkeypatch):
    project = Project.create(root, rows([0, 1]), policy="forbidden")
    monkeypatch.chdir(root)
    (root / "items.jsonl").write_text("mine")
    async with explore(project.root) as ui:
        await ui.press("2", "Y")
        assert "question 0" in ui.text
        assert json.loads(ui.app.clipboard)["input"] is None
        await ui.press("x", "enter")
        assert (root / "items.jsonl").read_text() == "mine"
        await ui.press("enter")
    assert [json.loads(line)["example_id"] for line in (root / "items.jsonl").open()] == ["e0", "e1"]


async def test_a_filter_typed_in_one_burst_at_start_up_arrives_whole(desk):
    app = Explorer(desk.root, Catalog().find_current(desk.root), Options())
    async with app.run_test() as pilot:
        for key, character in [("slash", "/"), ("q", "q"), ("minus", "-"), *((digit, digit) for digit in "004")]:
            app.post_message(Key(key, character))
        await until(lambda: "/ q-004 5 of 1,000" in Driver(pilot).text)


@pytest.mark.parametrize("is_allowed", [False, True])
async def test_the_export_dialog_writes_forbidden_text_only_when_it_is_allowed_there(
    root, tmp_path, monkeypatch, is_allowed
):
    monkeypatch.chdir(tmp_path)
    async with explore(Project.create(root, rows([1]), policy="forbidden").root) as ui:
        await ui.press("2", "x", *(["ctrl+f"] if is_allowed else []), "enter")
    assert ("question 0" in (tmp_path / "items.jsonl").read_text()) == is_allowed


async def test_tool_calls_are_shown_searched_and_exported(root):
    Project.create(root, rows([1])).with_trace([call("a", behavior={"input": "q", "tool_calls": ["find_parcel"]})])
    found = run("items", root, "--filter=find_parcel", "--format=jsonl").json
    assert found["details"] == {"tool_calls": ["find_parcel"]}
    async with explore(root) as ui:
        await ui.press("2", "G")
        assert 'tool calls ["find_parcel"]' in ui.text
