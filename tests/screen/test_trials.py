"""Ontave trials in the explorer and in watch mode."""

import shutil

import pytest

from evalglass_tui.formats.base import Command
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan
from tests.support.commands import run
from tests.support.driving import drive, explore, until
from tests.support.projects import HOSTILE, UNSAFE, Project, rows
from tests.support.trials import abort, forge, item, one_task, sample_trials, want


@pytest.fixture
def top(root):
    return sample_trials(root)


async def test_from_the_picker_to_the_near_miss_and_the_loosened_suite(top):
    async with explore(top) as ui:
        assert ui.text.count("Ontave suite") == 2
        await ui.press("j", "enter")
        assert "Fails: the candidate does not pass cracked-spine" in ui.text
        assert "not a measure of a model" in ui.text
        assert "still failing" in ui.cursor_line
        await ui.press("enter")
        assert 'the value is "Send it for rebinding", not "rebinding"' in ui.text
        await ui.press("2")
        assert "added field damage.fee money" in ui.text
        await ui.press("3")
        assert "Calls 4 of 6" in ui.text
        assert "unknown" in ui.cursor_line
        await ui.press("4")
        assert 'looser cracked-spine: damage.remedy now also accepts "Send it for rebinding"' in ui.text
        await ui.press("enter", "enter")
        await ui.press("j", "j")
        assert 'accepted as equivalent: "Send it for rebinding"' in ui.text


async def test_an_aborted_trial_and_a_forged_one(top):
    forge(top / "revised-suite", abort)
    async with explore(top / "revised-suite") as ui:
        assert "ABORTED" in ui.lines[0]
        assert "Aborted: out of time" in ui.text
        assert "not run" in ui.cursor_line
    forge(top / "strict-suite", lambda e, r: (e.update(passed=True), r["outcomes"][1].update(candidate=1, passed=True)))
    async with explore(top / "strict-suite") as ui:
        assert "stored pass, recomputed fail" in ui.lines[0]
        assert "fail (says pass)" in ui.cursor_line


async def test_hostile_text_stays_text(root):
    text = HOSTILE.replace("\ud83d", "")
    task, output = {"expected": [want("label", text)]}, {"entities": [item(label=(f"{text}!", text))]}
    trial = one_task(root, text, task, output, fields=(0, 1, 1))
    printed = run("show", root).out + run("diff", root, "--format", "markdown").out
    async with explore(root, (160, 50)) as ui:
        for key in ("enter", "j", "2", "3", "4", "5"):
            await ui.press(key)
            printed += ui.text
    assert trial.status == "verified"
    assert "[@click=app.quit]" in printed
    assert set(UNSAFE) & set(printed) == set()


async def test_watching_follows_trials_and_runs_and_never_shows_a_torn_export(top, tmp_path):
    spare = shutil.move(top / "revised-suite", tmp_path / "spare")
    evaluation = top / "strict-suite/evaluation.json"
    plan = WatchPlan(WatchScope(top), Command("touch strict-suite/evaluation.json", top))
    async with drive(Explorer(top, [], Options(watch=plan))) as ui:
        await until(lambda: "Fails: the candidate" in ui.text)
        await ui.press("R")
        await until(lambda: "#2 no change" in ui.text)
        whole = evaluation.read_text()
        evaluation.write_text("")
        await until(lambda: "writing" in ui.text and "verified" in ui.lines[0])
        evaluation.write_text(whole)
        await until(lambda: "#3 no change" in ui.text)
        shutil.move(spare, top / "revised-suite")
        await until(lambda: "under another suite" in ui.text and "PASS" in ui.lines[0])
        Project.create(top / "evals", rows([1]))
        await until(lambda: "[1 Metrics]" in ui.text and "verified" in ui.lines[0])


async def test_the_history_starts_on_the_open_trial_and_offers_no_diff(top):
    async with explore(top / "strict-suite") as ui:
        await ui.press("6", "enter")
        assert "fail" in ui.cursor_line
        assert "0.750" in ui.cursor_line
        assert "the tasks and what they expect changed" in ui.text
        assert [name for name, _ in ui.app.screen.commands() if "Diff" in name] == []
