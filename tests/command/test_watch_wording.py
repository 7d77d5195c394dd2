"""What watch mode says of a change in the scoring, and of a crash."""

import shlex
import sys

import pytest

from evalglass_tui.formats.base import Command
from evalglass_tui.watch.present import crash_words, error_tail, why_stale
from evalglass_tui.watch.rerun import find_crash
from tests.support.driving import until
from tests.support.logs import inspect_log
from tests.support.projects import EVALUATOR, Project, metric, row, rows
from tests.support.shop import Shop
from tests.support.watching import RUNNER, following, save

pytestmark = pytest.mark.usefixtures("events_only")

INVERTED = EVALUATOR.replace('row["score"]', '1 - row["score"]')


async def second_iteration(top, change):
    async with following(top) as (_, said):
        await until(lambda: said)
        change()
        await until(lambda: said[-1].startswith("#2"))
    return said[-1].split(" ", 2)[2]


@pytest.mark.parametrize(
    ("scores", "kind", "expected"),
    [
        ([1, 0, 0], "binary", "2 no longer flagged, 1 newly flagged"),
        ([0.2, 0.3], "continuous", "2 rated better"),
    ],
)
async def test_an_edited_evaluator_fixes_and_breaks_nothing(root, scores, kind, expected):
    project = Project.create(root, rows(scores), [metric(score_type=kind)])
    assert await second_iteration(root, lambda: (save(project, INVERTED), project.run())) == expected


async def test_new_outputs_are_fixed_or_broke(root):
    project = Project.create(root, rows([1, 0]))
    assert await second_iteration(root, lambda: project.run([row(0, 1), row(1, 1, output="new")])) == "1 fixed"


async def test_when_both_changed_it_says_so(root):
    project = Project.create(root, rows([1, 0]))

    def change():
        save(project, INVERTED)
        project.run([row(0, 0), row(1, 0, output="new")])

    assert await second_iteration(root, change) == "1 fixed (the scoring changed too)"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("prompts.py", "6", "4"), "2 fixed"),
        (("evaluators/exact.py", "is_lenient or", "True or"), "6 no longer flagged"),
    ],
)
async def test_with_a_task_its_files_tell_the_application_from_the_scoring(root, edit, expected):
    shop = Shop.create(root, task=True, judge=False)
    assert await second_iteration(root, lambda: shop.edit(*edit).run()) == expected


async def test_a_log_whose_scorer_was_set_up_differently_is_a_rescoring(root):
    def loosened(fields):
        fields["eval"]["scorers"][0]["options"] = {"location": "any"}

    inspect_log(root, "CCII")
    assert await second_iteration(root, lambda: inspect_log(root, "CCCI", 2, start=loosened)) == "1 no longer flagged"


async def test_a_crash_is_shown_at_its_file_and_line(root):
    project = Project.create(root, rows([1]))
    async with following(root, Command(RUNNER, root)) as (watcher, said):
        await until(lambda: said)
        save(project, "import json\n\njson.loads('{')\n")
        await until(lambda: watcher.failure)
        assert why_stale(watcher).startswith("evaluators/check.py:3 crashed")
        assert crash_words(watcher).startswith("Crash at evaluators/check.py:3: json.decoder.JSONDecodeError: Expect")
        assert error_tail(watcher)[-3].startswith("    ")
        save(project)
        await until(lambda: said[-1].startswith("#2") and not watcher.is_running)
        assert crash_words(watcher) == ""


def test_a_crash_is_never_put_in_a_vendored_or_installed_file(tmp_path):
    files = ["app.py", "_evalglass/cli.py", ".venv/lib/x.py"]
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    output = [*(f'  File "{name}", line 7, in f' for name in (*files, "/usr/lib/y.py", "<string>")), "KeyError: 1"]
    opening = "Traceback (most recent call last):"
    crash = find_crash([opening, *output], tmp_path, [])
    assert (crash.place, crash.error) == ("app.py:7", "KeyError: 1")
    assert find_crash([opening, *output[1:]], tmp_path, []) is None
    assert find_crash(output, tmp_path, []) is None  # a stack that was only printed
    later = [opening, *output[1:]]
    assert find_crash([opening, *output, *later], tmp_path, []) is None  # the first was logged and survived
    chained = ["", "The above exception was the direct cause of the following exception:", ""]
    assert find_crash([opening, *output, *chained, *later], tmp_path, []).place == "app.py:7"


async def test_a_runner_that_refuses_the_flag_for_tracebacks_is_run_without_it(root):
    project = Project.create(root, rows([1]))
    script = f"import argparse, os; argparse.ArgumentParser().parse_args(); os.system({RUNNER!r})"
    command = Command(shlex.join([sys.executable, "-c", script, "--debug"]), root, "--debug")
    async with following(root, command) as (watcher, said):
        await until(lambda: said)
        save(project, INVERTED)
        await until(lambda: said[-1] == "#2 verified 1 newly flagged")
        assert not watcher.plan.command.text.endswith("--debug")
