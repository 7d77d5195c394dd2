"""The explorer, by keys and mouse."""

import asyncio
from unittest.mock import Mock

import pytest
from textual.command import CommandList
from textual.events import Key, MouseDown, MouseUp

from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.clipboard import copy
from evalglass_tui.ui.dialogs.palette import Palette
from evalglass_tui.ui.widgets.text_view import TextView
from tests.support.driving import explore, until
from tests.support.projects import GATE, HOSTILE, SAMPLES, UNSAFE, Project, metric, note, row, rows

DESK = SAMPLES / "library-desk"


async def test_the_first_screen_tells_what_fails_and_why():
    async with explore(DESK) as ui:
        assert ui.lines[0].split()[:5] == ["desk", "✗", "FAIL", "✓", "verified"]
        assert "fails CI comparable" in ui.text
        assert "✗ right_action" in ui.cursor_line
        assert "195/200" in ui.cursor_line
        assert "right_action fails: its lower bound, 0.806, is under the threshold, 0.85." in ui.lines[12]
        assert "to pass fix 8 of the 27 failures" in ui.text
        await ui.press("z")
        assert "is 0.044 under the threshold, 0.85, although its value, 0.862, is over it." in ui.text
        await ui.press("escape")
        assert "to pass fix 8" in ui.text


async def test_the_header_keeps_the_age_when_narrow_and_says_more_when_wide(root):
    run = Project.create(root, rows([1, 0]), [metric(**GATE, threshold=0.9)]).copy_to_baseline().run().latest
    async with explore(run) as ui:
        assert ui.lines[0].split()[-5:] == ["comparable", "2", "examples", "just", "now"]
    async with explore(run, (120, 30)) as ui:
        assert "baseline comparable 2 examples just now" in ui.text


async def test_a_metric_that_cannot_gate_says_what_would_let_it():
    async with explore(DESK, (160, 50)) as ui:
        await ui.press("j", "j")
        assert "INFO fake judge" in " ".join(ui.cursor_line.split())
        assert "cannot gate The judge is the fake test adapter." in ui.text
        await ui.press("z")
        assert "The judge is the fake test adapter. Set judge.adapter to a real judge." in ui.text
        await ui.press("escape", "G")
        assert "1,031.7" in ui.cursor_line
        assert "available 200" in ui.text


async def test_a_contradicted_run_shows_both_verdicts_and_no_pass():
    async with explore(SAMPLES / "tampered-recipes") as ui:
        assert "≠ CONTRADICTED stored pass, recomputed fail" in ui.text
        assert "PASS" not in ui.text
        await ui.press("7")
        assert "stored recomputed ≠ value 0.933333333333 0.8" in ui.text


async def test_enter_on_a_cluster_lists_its_members_and_escape_comes_back(root):
    project = Project.create(root, rows([1, note("weak"), 1, note("weak"), note("slow", "info")]))
    async with explore(project.root) as ui:
        await ui.press("6")
        await ui.press("enter")
        assert [name for name in ("e0", "e1", "e2", "e3", "e4") if name in ui.text] == ["e1", "e3"]
        await ui.press("escape")
        assert "[6 Clusters]" in ui.text
        assert "weak" in ui.cursor_line


async def test_an_unscored_item_shows_its_cause_and_no_number(root):
    async with explore(Project.create(root, rows([note("tool.timeout", "error", value=None)])).root) as ui:
        await ui.press("2")
        assert "error" in ui.cursor_line
        assert "0.000" not in ui.text


async def test_the_picker_comes_first_only_with_several_latest_runs():
    async with explore(SAMPLES) as ui:
        assert "Choose a run" in ui.lines[0]
        assert "latest" in ui.cursor_line
        assert "✗ fail 0.862" in " ".join(ui.cursor_line.split())  # with no bare tick, which would read as a pass
        await ui.press("j", "j", "j")
        assert "baseline" in ui.cursor_line
        await ui.press("enter")
        assert ui.lines[0].split()[:6] == ["desk", "✓", "PASS", "✓", "verified", "history"]
        await ui.press("r", "escape")
        assert "PASS" in ui.lines[0]


async def test_an_unreadable_run_says_why_and_what_to_do(desk):
    desk.record.write_text("{")
    async with explore(desk.root) as ui:
        assert "UNREADABLE" in ui.lines[0]
        assert "Press r to choose another run" in ui.text
        await ui.press("r", "j", "enter")
        assert "verified" in ui.lines[0]


async def test_a_stale_run_says_so_in_the_header(desk):
    desk.set_metric(threshold=0.5)
    async with explore(desk.root) as ui:
        assert "stale" in ui.lines[1]
        assert "The threshold and policy that it ran under are not confirmed." in ui.text


async def test_help_palette_theme_and_mouse():
    async with explore(DESK, (120, 40)) as ui:
        await ui.press("question_mark")
        assert "Explain it in sentences" in ui.text
        await ui.press("escape", "t")
        assert not ui.app.current_theme.dark
        await ui.pilot.click("#tabs", offset=(16, 0))
        assert "[2 Items]" in ui.text
        await ui.press("ctrl+p")
        await ui.type("Metric: reply_ms")
        await ui.press("enter")
        assert "reply_ms" in ui.cursor_line
        await ui.pilot.click("#metrics Table", offset=(10, 3))
        assert "cites_rule" in ui.cursor_line


async def test_hostile_text_stays_text_in_every_pane(root):
    name = HOSTILE[:40]
    examples = [
        row(0, note(HOSTILE, message=HOSTILE), id=HOSTILE, input=HOSTILE, output=HOSTILE, metadata={name: HOSTILE})
    ]
    project = Project.create(root, examples, [metric(name, **GATE, threshold=0.5, display={"workflow": name})])
    async with explore(project.root, (160, 50)) as ui:
        for key in ("1", "2", "3", "enter", "4", "5", "6", "r", "escape", "ctrl+p"):
            await ui.press(key)
            assert not set(UNSAFE) & set(ui.text)
        await ui.press("escape", "2")
        assert "[/bold] [@click=app.quit]x[/] \\x1b]52" in ui.text


@pytest.mark.parametrize("turns", range(3))
@pytest.mark.parametrize("action", ["pick", "palette"])
async def test_quitting_while_a_screen_opens_is_no_crash(desk, action, turns):
    async with explore(desk.root) as ui:
        await ui.app.run_action(action)
        for _ in range(turns):  # each turn of the event loop mounts a little more of it
            await asyncio.sleep(0)
        await ui.app.run_action("quit")
        await until(lambda: not ui.app.is_running)
    assert not ui.app.return_code


async def test_the_palette_takes_keys_typed_ahead_and_pages_through_nothing():
    async with explore(DESK) as ui:
        for key in ("colon", *"Go to Checks".replace(" ", ""), "enter"):
            ui.app.post_message(Key(key, key if len(key) == 1 else None))
        await until(lambda: "[7 Checks]" in ui.text)
        await ui.press("colon")
        await ui.type("qqqq")
        assert "qqqq" in ui.text
        await ui.press("pagedown", "pageup", "enter")
        await until(lambda: "No matches found" in ui.text)
        await ui.press("pagedown", "escape")
        assert "[7 Checks]" in ui.text


async def test_the_palette_pages_only_while_its_list_has_room():
    async with explore(DESK) as ui:
        await ui.press("colon")
        listed = ui.app.screen.query_one(CommandList)
        await until(lambda: listed.highlighted == 0)
        await ui.pilot.resize_terminal(2, 24)  # no room, as also before the list is first laid out
        await ui.press("pagedown", "pageup")
        assert listed.highlighted == 0
        await ui.pilot.resize_terminal(80, 24)
        await ui.press("pagedown")
        assert listed.highlighted > 1


async def test_hostile_text_stays_text_in_a_notification_and_in_the_palette(root):
    name = HOSTILE[:40]
    async with explore(Project.create(root, rows([1]), [metric(name)]).root, (160, 50)) as ui:
        await ui.press("y")
        assert "to copy [/bold] [@click=app.quit]x[/] \\x1b]52" in ui.text
        await ui.press("ctrl+p")
        await ui.type("Metric: bold")
        assert "Metric: [/bold] [@click=app.quit]x[/] \\x1b]52" in ui.text
        assert not set(UNSAFE) & set(ui.text)


@pytest.mark.parametrize("place", [(1, 20), (30, 5)], ids=["outside", "on a command"])
async def test_two_clicks_that_arrive_together_close_only_the_palette(place):
    async with explore(DESK) as ui:
        await ui.press("colon")
        await ui.type("Go to Checks")
        for kind in (MouseDown, MouseUp) * 2:
            ui.app.post_message(kind(None, *place, 0, 0, 1, False, False, False, *place))
        await until(lambda: not isinstance(ui.app.screen, Palette))
        await ui.settle()
        await ui.press("6")
        assert "[6 Clusters]" in ui.text


async def test_an_idle_screen_is_not_laid_out_again(monkeypatch):
    async with explore(DESK, (160, 50)) as ui:
        await ui.press("question_mark")
        layouts = []
        monkeypatch.setattr(ui.app.screen, "_refresh_layout", lambda *args, **options: layouts.append(1))
        ui.app.screen.query_one(TextView).refresh()
        await ui.settle()
        assert layouts == []


@pytest.mark.parametrize(
    ("exit_code", "variable", "said"),
    [(0, "TERM", "Copied x."), (1, "TERM", "Asked the terminal"), (0, "SSH_CONNECTION", "Asked the terminal")],
)
def test_copied_is_said_only_where_the_users_own_clipboard_took_it(tmp_path, monkeypatch, exit_code, variable, said):
    (tmp_path / "xclip").write_text(f"#!/bin/sh\n/bin/cat > {tmp_path}/clipboard\nexit {exit_code}")
    (tmp_path / "xclip").chmod(0o755)
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(variable, "set")
    app = Mock(is_headless=False)
    copy(app, "prüfung", "x")
    app.copy_to_clipboard.assert_called_once_with("prüfung")
    assert app.notify.call_args.args[0].startswith(said)
    assert variable != "TERM" or (tmp_path / "clipboard").read_text() == "prüfung"


async def test_a_filter_that_does_not_fit_says_so():
    async with explore(DESK) as ui:
        await ui.press("enter")
        assert "meta.topic:renew… 23 found" in ui.text
        await ui.press("slash", "ctrl+w", "ctrl+w", "enter")
        assert "…" not in next(text for text in ui.lines if "metric:right_action" in text)


async def test_ctrl_z_suspends_even_while_a_filter_is_typed(monkeypatch):
    suspended = []
    monkeypatch.setattr(Explorer, "action_suspend_process", lambda app: suspended.append(app))
    async with explore(DESK) as ui:
        await ui.press("slash", "ctrl+z")
    assert len(suspended) == 1


async def test_a_crash_prints_no_text_of_the_run(root, monkeypatch, capsys):
    def crash(app):
        local_text = "".join(["sk-", "secret"])
        raise ZeroDivisionError(len(local_text))

    monkeypatch.setattr(Explorer, "action_help", crash)
    with pytest.raises(ZeroDivisionError):
        async with explore(DESK) as ui:
            await ui.press("question_mark")
    printed = capsys.readouterr().err
    assert "ZeroDivisionError: 9" in printed
    assert "sk-secret" not in printed


async def test_a_metrics_detail_counts_the_tags_given_while_it_was_hidden(desk):
    async with explore(desk.root, (160, 50)) as ui:
        await ui.press("2", "T", "1", "1")
        assert "26 unseen of 27 failures; tagged 1 bug" in ui.text
