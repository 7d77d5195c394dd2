"""Watch mode, with real file events and real child processes."""

import asyncio
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
import runner

from evalglass_tui.formats.base import Command
from evalglass_tui.limits import ITERATIONS_KEPT
from evalglass_tui.watch import follower
from evalglass_tui.watch.present import error_tail, what_moved, why_stale
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import ChangeSignal, Watcher, WatchPlan
from tests.support.driving import until
from tests.support.formats import quiz_run, write_quiz
from tests.support.projects import EVALUATOR, GATE, SAMPLES, Project, metric, promotion_of, row, rows
from tests.support.shop import Shop
from tests.support.watching import RUNNER, looks_again, save

pytestmark = pytest.mark.usefixtures("events_only")

DIES_AFTER_THE_RECORD = (
    "import os, pathlib, runner; here = pathlib.Path(); "
    "runner.seal(here / 'reports/suite', runner.evaluate(here), lambda name: os.kill(os.getpid(), 9))"
)


@pytest.fixture
def project(root):
    return Project.create(root, rows([1, 0, 0, 1]), [metric(**GATE, threshold=0.5)])


class Watching:
    def __init__(self, plan):
        self.statuses = set()
        self.watcher = Watcher(plan, self.changed)
        self.follower = self.watcher.follower

    def changed(self):
        self.statuses |= {self.follower.shown.run.status} if self.follower.shown is not None else set()

    @property
    def number(self):
        return self.follower.timeline.iterations[-1].number if self.follower.timeline.iterations else 0

    @property
    def stale(self):
        return why_stale(self.watcher)

    async def iteration(self, number):
        await until(lambda: self.number >= number and not self.watcher.is_running)
        return what_moved(self.follower.timeline.iterations[-1]).plain


@asynccontextmanager
async def watching(project, command=None, also=(), **options):
    seen = Watching(
        WatchPlan(WatchScope(project.root, also=also), command and Command(command, project.root), **options)
    )
    task = asyncio.create_task(seen.watcher.watch())
    try:
        await (seen.iteration(1) if (project.root / "reports").exists() else looks_again(seen.watcher))
        yield seen
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


async def pids_in(file, count=1):
    await until(lambda: file.exists() and len(file.read_text().split()) >= count)
    return [int(pid) for pid in file.read_text().split()]


@pytest.mark.parametrize("poll", [False, True])
async def test_each_run_says_what_moved(project, poll, monkeypatch):
    if poll:
        monkeypatch.setattr(ChangeSignal, "_listen", None)
    async with watching(project, poll=poll) as seen:
        project.run(rows([0, 1, 1, 1]))
        assert await seen.iteration(2) == "2 no longer flagged, 1 newly flagged"
        project.run()
        assert await seen.iteration(3) == "no change"
        await looks_again(seen.watcher)
        assert seen.stale == ""
        project.run(rows([0, 0, 0]))
        assert await seen.iteration(4) == "2 broke, correct went red, 1 dropped"


async def test_it_starts_before_any_run_and_survives_the_reports_being_deleted(project):
    shutil.rmtree(project.root / "reports")
    async with watching(project) as seen:
        project.run()
        await seen.iteration(1)
        shutil.rmtree(project.root / "reports")
        await until(lambda: "gone" in seen.stale)
        project.run(rows([1, 1, 0, 1]))
        assert await seen.iteration(2) == "1 no longer flagged"
        project.configure(lambda config: config["run"].update(id="other")).run()
        await until(lambda: seen.follower.shown.run.run_id == "other")


async def test_an_edit_verifies_again_and_marks_the_run_stale(project):
    async with watching(project) as seen:
        project.set_metric(threshold=0.9)
        await until(lambda: seen.stale == "evalglass.yaml changed after this run")
        assert (seen.follower.shown.run.status, seen.number) == ("unconfirmed", 1)
        project.run()
        await seen.iteration(2)
        assert seen.stale == ""


async def test_a_slow_write_is_never_shown_torn_and_an_abandoned_one_is_reported(project, monkeypatch):
    async with watching(project) as seen:
        project.write_rows(rows([1, 1, 1, 1]))
        states = []

        def dawdle(name):
            time.sleep(0.3)
            states.append(seen.follower.disk)

        await asyncio.to_thread(runner.seal, project.latest, runner.evaluate(project.root), dawdle)
        assert await seen.iteration(2) == "2 no longer flagged"
        assert "writing" in states[:3]
        assert seen.statuses == {"verified"}
        monkeypatch.setattr(follower, "UNFINISHED_SECONDS", 0.2)
        (project.latest / "run.complete").unlink()
        await until(lambda: "unfinished" in seen.stale)


async def test_a_producer_killed_between_files_leaves_the_last_good_run(project):
    python = shlex.join([sys.executable, "-c", DIES_AFTER_THE_RECORD])
    async with watching(project, f"PYTHONPATH={shlex.quote(str(SAMPLES / 'tools'))} exec {python}") as seen:
        project.write_rows(rows([1, 1, 1, 1]))
        await until(lambda: seen.watcher.failure)
        assert seen.stale.endswith("signal 9 and wrote no finished run; a newer write was left unfinished")
        assert (seen.number, seen.statuses) == (1, {"verified"})


async def test_it_recovers_when_a_marker_or_another_folder_comes_and_goes(project):
    async with watching(project) as seen:
        marker, other = project.latest / "run.complete", project.root / "reports/other"
        marker.rename(marker.with_name("aside"))
        await until(lambda: seen.follower.disk == "writing")
        marker.with_name("aside").rename(marker)
        await until(lambda: seen.follower.disk == "whole")
        project.run(rows([1, 1, 1, 1]))
        shutil.copytree(
            marker.parent, other, ignore=shutil.ignore_patterns("run.complete"), copy_function=shutil.copyfile
        )
        assert await seen.iteration(2) == "2 no longer flagged"
        shutil.rmtree(other)
        await until(lambda: seen.follower.disk == "whole")


async def test_an_evaluator_edit_that_is_taken_back_is_still_held_against_its_run(project):
    promotion_of(project.load()).carry_out(frozenset())
    save(project, EVALUATOR.replace('row["score"]', "1"))
    project.run()
    for _ in range(2):
        async with watching(project) as seen:
            await looks_again(seen.watcher)
            assert len(list(project.root.glob(".evalglass-tui/contexts/*.json"))) == 2
        save(project)
    assert [concern.code for concern in promotion_of(project.load()).review.open] == ["evaluator_changed"]


async def test_of_a_burst_the_last_run_wins(project):
    async with watching(project) as seen:
        await asyncio.to_thread(lambda: [project.run(rows([1] * size)) for size in range(5, 16)])
        await until(lambda: len(seen.follower.shown) == 15)
        assert seen.statuses == {"verified"}


async def test_one_save_is_one_run_and_its_own_output_starts_none(project, tmp_path):
    count = tmp_path / "count"
    litter = "mkdir -p evaluators/__pycache__; date >evaluators/__pycache__/x.pyc; cp gold.jsonl .g; mv .g gold.jsonl"
    async with watching(project, f"echo $$ >>{count}; {litter}; {RUNNER}", also=[project.root]) as seen:
        assert not count.exists()
        save(project, EVALUATOR.replace('row["score"]', "0"))
        assert await seen.iteration(2) == "2 newly flagged, correct went red"
        await looks_again(seen.watcher)
        assert not seen.watcher.is_running
        assert (len(await pids_in(count)), seen.watcher.rerun.exit_code, seen.stale) == (1, 1, "")
        (project.root / "prompt.txt").write_text("Be brief.")
        assert await seen.iteration(3) == "no change"


@pytest.mark.parametrize("name", ["judges/judge.py", "app.py", "prompts.py", "prompt.txt", "evaluators/exact.py"])
async def test_a_save_to_a_judge_a_task_or_a_file_evaluator_reruns(root, tmp_path, name):
    async with watching(Shop.create(root, size=2, task=True), f"echo $$ >>{tmp_path}/runs"):
        (root / name).write_text((root / name).read_text() + "\n")
        assert len(await pids_in(tmp_path / "runs")) == 1


async def test_a_file_that_the_task_names_and_writes_starts_no_further_run(root, tmp_path):
    async with watching(Shop.create(root, size=2, task=True), f"echo $$ | tee -a prompt.txt >>{tmp_path}/runs") as seen:
        seen.watcher.rerun_now()
        await pids_in(tmp_path / "runs")
        first = seen.watcher.rerun
        await until(lambda: first.is_over)
        await looks_again(seen.watcher)
        assert seen.watcher.rerun is first


async def test_a_newer_save_cancels_the_run_and_quitting_leaves_nothing(project, tmp_path):
    async with watching(project, f"(trap '' TERM; sleep 600) & echo $! >>{tmp_path}/pids; wait") as seen:
        seen.watcher.rerun_now()
        await pids_in(tmp_path / "pids")
        save(project)
        first, second = await pids_in(tmp_path / "pids", 2)
        await until(lambda: not is_alive(first))
        assert is_alive(second)
    await until(lambda: not is_alive(second))


@pytest.mark.parametrize(
    ("command", "expected"),
    [("true", "exited with 0 and wrote no finished run"), (f"{RUNNER}; exit 2", "the command exited with 2")],
)
async def test_a_command_that_leaves_no_run_to_trust_marks_it_stale(project, command, expected):
    async with watching(project, command) as seen:
        save(project)
        await until(lambda: seen.stale.endswith(expected))


async def test_the_log_is_bounded(project):
    async with watching(project, "seq 100000; exit 3") as seen:
        seen.watcher.rerun_now()
        await until(lambda: seen.watcher.failure)
        assert (len(seen.watcher.rerun.lines), error_tail(seen.watcher)[-1]) == (500, "100000")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
async def test_with_no_terminal_it_prints_lines_and_dies_with_its_children(project, tmp_path, number):
    command = f"{RUNNER}; sleep 600 & echo $! >{tmp_path}/pid; wait"
    argv = [sys.executable, "-m", "evalglass_tui", "watch", project.root, "--exec", command]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=project.root, text=True, preexec_fn=default_signals, **pipes) as process:
        try:
            assert process.stdout.readline().split()[1:5] == ["#1", "suite", "pass", "verified"]
            project.write_rows(rows([1, 1, 0, 1]))
            assert process.stdout.readline().endswith("#2  suite  pass  verified  1 no longer flagged\n")
            (pid,) = await pids_in(tmp_path / "pid")
        finally:
            process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    await until(lambda: not is_alive(pid))


def default_signals():
    """A test run that is itself in the background would pass on signals that are ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


async def test_many_reloads_keep_a_bounded_timeline_and_spare_the_baseline(project):
    promotion_of(project.load()).carry_out(frozenset())
    contexts = project.root / ".evalglass-tui/contexts"
    (baselines,) = contexts.iterdir()
    async with watching(project) as seen:
        for number in range(2, ITERATIONS_KEPT + 12):
            shutil.rmtree(project.root / "reports/.series")
            project.run([row(n, n % 2, id=f"{number}-{n}") for n in range(10)])
            await seen.iteration(number)
        assert len(seen.follower.timeline.iterations) == ITERATIONS_KEPT
    assert baselines.exists()
    assert len(list(contexts.iterdir())) <= ITERATIONS_KEPT + 2


def test_the_demo_says_what_to_edit_and_the_edit_raises_the_agreement():
    argv = [sys.executable, "-m", "evalglass_tui", "watch", "--demo"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, text=True, preexec_fn=default_signals, **pipes) as process:
        try:
            assert (
                "#1  parcels  pass  verified  first run seen  right_day agrees with 41 of 50"
                in process.stdout.readline()
            )
            file = Path([process.stderr.readline() for _ in range(2)][1].partition("Edit ")[2].strip())
            file.write_text(file.read_text().replace("ONLY = False", "ONLY = True"))
            # Of the labelled replies, eight hedge between two days, and one rightly names two.
            assert (
                "went red  right_day agrees with 48 of 50 labels, up 7; 1 newly disputed" in process.stdout.readline()
            )
        finally:
            process.send_signal(signal.SIGINT)
    assert not file.exists()


async def test_a_run_with_no_config_is_stale_once_a_named_input_is_newer(project):
    project.config.unlink()
    later = project.record.stat().st_mtime + 60
    os.utime(project.root / "gold.jsonl", (later, later))
    async with watching(project, also=[project.root / "gold.jsonl"]) as seen:
        assert seen.stale == "gold.jsonl changed after this run"


def test_a_copy_in_the_history_can_be_watched(project):
    (copy,) = project.root.glob("reports/.series/runs/*/runrecord.json")
    assert [list(WatchScope(top).snapshot().runs) for top in (copy, copy.parent)] == [[(copy, None)]] * 2


def test_a_file_beside_the_logs_is_an_input_and_the_next_log_is_not(root, with_toy_format):
    both = write_quiz(root / "both.quiz", quiz_run(1e9), quiz_run(2e9))
    scope = WatchScope(root, also=[root])
    scope.snapshot()
    for name in ("prompt.txt", "next.quiz"):
        (root / name).touch()
    assert list(scope.snapshot().inputs) == [root / "prompt.txt"]
    assert list(WatchScope(Path(f"{both}::1")).snapshot().runs) == [(both, 1)]


async def test_a_log_under_a_new_name_is_found_as_its_command_ends(project, tmp_path, with_toy_format):
    log = write_quiz(tmp_path / "log", quiz_run(1e9))
    async with watching(project, f"cp {log} new.quiz; exit 100") as seen:
        seen.watcher.rerun_now()
        await until(lambda: seen.watcher.failure)
        assert (seen.number, seen.stale) == (2, "the command exited with 100")
