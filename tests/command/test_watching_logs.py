"""Watch mode on logs, with real file events."""

import os
import shlex
import sys
import time
from pathlib import Path

import pytest

from evalglass_tui.formats.base import Command
from evalglass_tui.lookup import Lookup
from evalglass_tui.watch import follower
from evalglass_tui.watch.present import why_stale
from evalglass_tui.watch.scope import WatchScope
from tests.support.driving import until
from tests.support.logs import LOG_OF, inspect_log, lm_eval_log, promptfoo_log
from tests.support.projects import SAMPLES, Project, rows
from tests.support.settings import settle, table
from tests.support.watching import following, looks_again


async def test_a_running_log_is_one_iteration_with_its_progress(root):
    inspect_log(root, "CCII")
    async with following(root) as (watcher, said):
        for count, (pattern, ends) in enumerate([("", False), ("IC", False), ("ICCC", True)], 1):
            await until(lambda count=count: len(said) == count)
            inspect_log(root, pattern, 2, planned=4, ends=ends)
        await until(lambda: len(said) == 4)
    assert said[1].startswith("#2 unconfirmed 0 of 4 done")
    assert said[2].startswith("#2 unconfirmed 2 of 4 done")
    assert said[2].endswith("so far: 1 broke")
    assert (said[3], len(watcher.follower.timeline.iterations)) == ("#2 verified 2 fixed, 1 broke", 2)


async def test_a_run_that_was_cut_off_is_no_measure_for_the_next(root):
    inspect_log(root, "CCII")
    async with following(root) as (_, said):
        await until(lambda: len(said) == 1)
        inspect_log(root, "C", 2, planned=4, ends=False)
        await until(lambda: len(said) == 2)
        inspect_log(root, "CCIC", 3)
        await until(lambda: len(said) == 3)
    assert said[2] == "#3 verified 1 fixed since #1"


async def test_with_nothing_scored_it_does_not_say_that_nothing_moved(root):
    inspect_log(root, "EE")
    async with following(root) as (_, said):
        await until(lambda: said)
        inspect_log(root, "EE", 2)
        await until(lambda: len(said) == 2)
    assert said[1].endswith("no item has a score in both runs")


async def test_half_an_output_is_never_shown(root):
    path = promptfoo_log(root, "CI")
    later = promptfoo_log(root.with_name("elsewhere"), "CC", 2).read_bytes()
    async with following(root) as (watcher, said):
        await until(lambda: said)
        path.write_bytes(later[: len(later) // 2])
        await until(lambda: watcher.follower.disk != "whole")
        path.write_bytes(later)
        await until(lambda: len(said) == 2)
    assert said[1] == "#2 verified 3 fixed (in 1 example)"


async def test_rows_are_not_shown_while_more_may_come(root):
    promptfoo_log(root, "CI")
    async with following(root) as (watcher, said):
        await until(lambda: said)
        rows_so_far = promptfoo_log(root.with_name("elsewhere"), "C", 2, ".jsonl")
        os.utime(rows_so_far, (time.time() - 2,) * 2)  # long enough ago for any other kind of file to be shown
        rows_so_far.rename(root / rows_so_far.name)
        await until(lambda: watcher.follower.disk == "writing")
        await looks_again(watcher)
        assert (watcher.follower.disk, len(said)) == ("writing", 1)


async def test_results_wait_for_their_samples(root, monkeypatch):
    monkeypatch.setattr(follower, "UNFINISHED_SECONDS", 0.2)
    lm_eval_log(root, "CI")
    later = lm_eval_log(root.with_name("elsewhere"), "CC", 2)
    async with following(root) as (watcher, said):
        await until(lambda: said)
        later.rename(root / later.name)
        await until(lambda: watcher.follower.disk == "unfinished")
        for samples in later.parent.iterdir():
            samples.rename(root / samples.name)
        await until(lambda: len(said) == 2)
    assert said[1] == "#2 verified 1 fixed"


@pytest.mark.parametrize(("runner", "code"), [("inspect", 0), ("promptfoo", 100), ("lm-eval", 0)])
async def test_a_save_reruns_the_command_once(root, runner, code):
    root.mkdir()
    (root / "answers.txt").write_text("II")
    script = (
        f"import pathlib, sys; sys.path += {[str(SAMPLES.parent), str(SAMPLES / 'tools')]};"
        "from tests.support.logs import LOG_OF; answers = open('answers.txt').read();"
        f"LOG_OF[{runner!r}](pathlib.Path('logs'), answers, 1 + answers.count('C')); sys.exit({code})"
    )
    async with following(root, Command(shlex.join([sys.executable, "-c", script]), root), also=[root]) as (
        watcher,
        said,
    ):
        watcher.rerun_now()
        await until(lambda: said and not watcher.is_running)
        (root / "answers.txt").write_text("CI")
        await until(lambda: len(said) == 2 and not watcher.is_running)
        second = watcher.rerun
        await looks_again(watcher)
        assert said[1].removesuffix(" (in 1 example)").endswith(" fixed")
        assert why_stale(watcher) == ""
        assert watcher.rerun == second


def test_a_project_is_watched_without_the_logs_in_it(root):
    Project.create(root, rows([1]))
    LOG_OF["inspect"](root / "logs", "CI")

    def formats(top, **options):
        scope = WatchScope(top, Lookup(**options))
        return {files.ref.format for files in scope.snapshot().runs.values()}, bool(scope.configs)

    assert formats(root) == ({"evalglass"}, True)
    assert formats(root / "logs") == formats(root, runner="inspect") == ({"inspect"}, False)


async def test_watching_starts_on_the_newest_run_even_if_an_older_one_was_copied_in_later(root):
    newer = promptfoo_log(root, "CI", when=2)
    os.utime(newer, (1e9, 1e9))
    promptfoo_log(root, "CC", when=1)
    async with following(root) as (watcher, said):
        await until(lambda: said)
        assert watcher.follower.shown.run.path == newer
        promptfoo_log(root, "II", when=3)
        await until(lambda: len(said) > 1)
    assert said[-1] == "#2 verified 3 broke (in 1 example)"


async def test_the_settings_are_applied_again_when_they_are_saved(root):
    LOG_OF["inspect"](root / "logs", "CCCCCCCCCI")
    async with following(root) as (watcher, said):
        await until(lambda: said)
        settle(root, table("match", at_least=0.9))
        await until(lambda: watcher.follower.shown.run.verdict == "fail")
        settle(root, table("match", at_lest=0.5))
        await until(lambda: "Did you mean at_least?" in why_stale(watcher))
        settle(root, table("match", at_least=0.5))
        await until(lambda: watcher.follower.shown.run.verdict == "pass")
        assert why_stale(watcher) == ""
        assert len(watcher.follower.timeline.iterations) == 1


async def test_a_run_is_read_once_its_settings_are_mended(root):
    os.utime(LOG_OF["inspect"](settle(root, "[metrics") / "logs", "CI"), (1e9, 1e9))
    async with following(root) as (watcher, said):
        await until(lambda: "not TOML" in why_stale(watcher))
        settle(root)
        await until(lambda: said)


async def test_the_files_that_the_settings_name_start_a_rerun_and_the_settings_do_not(root):
    text = "[review]\napplication = ['**']\n"
    LOG_OF["inspect"](settle(root, text) / "logs", "CI")
    async with following(root / "logs", Command("true", root)) as (watcher, said):
        await until(lambda: said)
        settle(root, text + "# saved again")
        LOG_OF["inspect"](root / "logs", "CC", when=2)
        await looks_again(watcher)
        assert watcher.rerun is None
        (root / "app.py").touch()
        await until(lambda: watcher.rerun)


async def test_a_run_in_a_new_folder_is_compared_with_the_one_before(root):
    LOG_OF["inspect"](root / "monday", "CI")
    async with following(Path(f"{root}::timetable")) as (_, said):
        await until(lambda: said)
        LOG_OF["inspect"](root / "tuesday", "CC", when=2)
        await until(lambda: len(said) > 1)
    assert said[-1] == "#2 verified 1 fixed"
