"""The History tab."""

import json
import os
import threading

from inspect_logs import sample

from evalglass_tui.formats.evalglass.format import EvalGlass
from evalglass_tui.ui import loading
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan
from tests.support.driving import PATIENCE_SECONDS, drive, explore, until
from tests.support.history import at, commit, copies, empty_project, project_with, run_on
from tests.support.logs import inspect_log, inspect_samples
from tests.support.projects import SAMPLES, Project, passing, previous, row


async def test_an_index_without_times_gives_way_to_file_times(root):
    project = Project.create(root, passing(1))
    for count in (2, 3, 4):
        project.run(passing(count))
    index = root / "reports/.series/index.jsonl"
    lines = [json.loads(text) for text in index.read_text().splitlines()]
    for minute, line in enumerate(lines):
        moment = project.record.stat().st_mtime - 60 * (3 - minute)
        os.utime(root / "reports/.series/runs" / line["run_key"] / "runrecord.json", (moment, moment))
        del line["generated_at"]
    index.write_text("".join(json.dumps(lines[place]) + "\n" for place in (2, 0, 3, 1)))
    value, why = previous(root)
    assert value == 0.3
    assert "ordered by file times" in why
    async with explore(root, (160, 50)) as ui:
        await ui.press("4", "enter")
        assert "In the order of their files' dates" in ui.text
        values = [line.partition("verified")[2].split()[0] for line in ui.lines[3:9] if "verified" in line]
        assert values == ["0.400", "0.300", "0.200", "0.100"]


async def test_history_draws_a_trend_and_diffs_two_runs():
    async with explore(SAMPLES / "library-desk", (160, 50)) as ui:
        await ui.press("4", "enter")
        assert sum("verified" in line and "●" in line for line in ui.lines[3:12]) == 7
        await ui.press("j", "j", "j", "space", "G", "d")
        assert "the run of 2026-12-07" in ui.text
        assert "against the run of 2026-11-23" in ui.text


async def test_a_trend_is_broken_where_runs_stop_being_comparable(root):
    Project.create(root, passing(8)).configure(lambda config: config["datasets"][0].update(version="2")).run()
    async with explore(root) as ui:
        await ui.press("4", "enter")
        assert "not comparable across this line: the list of datasets changed" in ui.text


async def test_a_break_names_its_commit_and_opens_its_diff_and_its_items(root):
    project_with(root, "✓✓✗✗", "✓✓✗✗", "✓✗✓✗", "✓✓✓✓")
    commit(root, "first", at(1, 7))
    culprit = commit(root, "[/bold] shorten the prompt", at(3, 7))
    async with explore(root, (160, 50)) as ui:
        await ui.press("4")
        assert "e2 ✓ ✗ ✓ ✗ flaky" in ui.text
        assert "2 steady never failed" in ui.text
        assert "e3" not in ui.text
        await ui.press("j", "j")
        assert f"2 began to fail on 2026-03-03 ▌ └ {culprit[:7]} (inferred) [/bold] shorten the prompt" in ui.text
        await ui.press("enter")
        assert "the run of 2026-03-03" in ui.text.partition("against the run of 2026-03-02")[0]
        await ui.press("escape", "a")
        assert "is:broke" in ui.text
        assert "2 of 5" in ui.text


async def test_the_diff_leads_to_its_flaky_movers(root):
    async with explore(project_with(root, "✓✗✓✗", "✓✓✓✗").root, (160, 50)) as ui:
        await ui.press("3", "b", "j")
        while "known to be flaky" not in ui.cursor_line and "Not checked" not in ui.text.partition("▌")[0]:
            await ui.press("j")
        assert "1 of 2 that got worse" in ui.cursor_line
        await ui.press("enter")
        assert "e0" in ui.cursor_line
        assert "1 of 3" in ui.text


async def test_a_skipped_run_is_named_at_the_top(root):
    (copies(project_with(root, "✓✓✗"))[1] / "runrecord.json").write_text("{")
    async with explore(root) as ui:
        await ui.press("4")
        assert "A run was skipped" in ui.lines[5]


async def test_keys_work_and_the_newest_runs_show_while_the_rest_is_read(root, monkeypatch):
    oldest, may_go_on = copies(project_with(root, "✓✗✗"))[0], threading.Event()
    load = EvalGlass.load

    def held_up(format, ref, use):
        assert ref.path.parent != oldest or may_go_on.wait(PATIENCE_SECONDS)
        return load(format, ref, use)

    monkeypatch.setattr(loading, "_FIRST_SECONDS", 0)
    async with explore(root, (160, 50)) as ui:
        monkeypatch.setattr(EvalGlass, "load", held_up)
        await ui.pilot.press("ctrl+r")
        await until(lambda: "1 failed in all of them, over the 2 runs read so far" in ui.text)
        await ui.pilot.press("slash", *"is:broke", "enter")
        await until(lambda: "1 older run has not been read yet" in ui.text)
        may_go_on.set()
        await until(lambda: "broke 1 run ago" in ui.text)


async def test_in_watch_mode_only_the_new_run_is_read(root, monkeypatch):
    project = project_with(root, "✓✓")
    async with drive(Explorer(root, [], Options(watch=WatchPlan(WatchScope(root)))), (160, 50)) as ui:
        await until(lambda: "verified" in ui.text)
        await ui.press("4")
        await until(lambda: "2 runs" in ui.text)
        load, uses = EvalGlass.load, []
        monkeypatch.setattr(EvalGlass, "load", lambda format, ref, use: uses.append(use) or load(format, ref, use))
        run_on(project, 3, [row(0, 0)])
        await until(lambda: "e0 ✓ ✓ ✗ broke in this run" in ui.text)
    assert "history" not in uses


async def test_an_edit_after_the_first_watched_log_gets_its_seam(root):
    inspect_log(root, "CC", 1)
    async with drive(Explorer(root, [], Options(watch=WatchPlan(WatchScope(root)))), (160, 50)) as ui:
        await until(lambda: "recomputed" in ui.text)
        await ui.press("4")
        await until(lambda: "no earlier run" in ui.text)
        inspect_log(root, [sample(0, "riddle 0", "edited", "yes", metadata={"side": 0}), inspect_samples("CC")[1]], 2)
        await until(lambda: "0 ✓┊✗ broke" in ui.text)


async def test_a_diff_does_not_take_an_unknown_output_for_a_changed_one(root):
    project = empty_project(root)
    project.write_rows([row(0, 1, context={"ms": 5}), row("-day", 1)])
    commit(root, "first", at(1, 7))
    run_on(run_on(project, 1), 2, [row(0, 0, context={"ms": 5})])
    async with explore(root, (160, 50)) as ui:
        await ui.press("3", "b", "a")
        assert "Parent's output Not known." in ui.text
        assert "Parent's context" not in ui.text
