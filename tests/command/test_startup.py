"""What each command imports, which is most of its time on an everyday run; and shell completion."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.commands import run
from tests.support.projects import SAMPLES, Project, rows

RUNNING = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import evalglass_tui.__main__"
BEFORE_THE_FIRST_FRAME = """
import pathlib, sys
import evalglass_tui.cli.explore
from evalglass_tui.workspace.catalog import Catalog
from evalglass_tui.ui.app import Explorer, Options

top = pathlib.Path(sys.argv[1])
Explorer(top, Catalog().find_current(top), Options())
print(*sys.modules)
"""
OPENING = """
import asyncio, pathlib, sys
from evalglass_tui.workspace.catalog import Catalog
from evalglass_tui.workspace.workspace import Workspace
from evalglass_tui.ui.app import Explorer, Options

Workspace.changes = lambda *_: None  # it starts in the background once the screen is drawn, and would race the print

async def open_it(top):
    async with Explorer(top, Catalog().find_current(top), Options()).run_test():
        print(*sys.modules)

asyncio.run(open_it(pathlib.Path(sys.argv[1])))
"""


def last_words_printed(code, *arguments):
    argv = [sys.executable, "-c", code, *arguments]
    return set(subprocess.run(argv, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split())


def imported_among(names, code, *arguments):
    """Returns which of these modules the code imports. Each must exist, or a rename would disarm the test."""
    assert [name for name in names if find_spec(name) is None] == []
    return last_words_printed(code, *arguments).intersection(names)


def ours(*names):
    return [f"evalglass_tui.{name}" for name in names]


@pytest.mark.parametrize("arguments", [["--help"], ["diff", "--help"], ["--completion", "zsh"]])
def test_help_imports_no_library_but_click(arguments):
    assert imported_among(["click", "numpy", "pydantic", "rich", "yaml", "msgspec"], RUNNING, *arguments) == {"click"}


def test_verify_imports_neither_scipy_nor_what_explains_a_run():
    names = ["numpy", "scipy", "textual", "regex", *ours("triage", "formats.ontave")]
    assert imported_among(names, RUNNING, "verify", SAMPLES / "library-desk") == {"numpy"}


def test_a_review_does_not_wait_for_scipy(root):
    project = Project.create(root, rows([1, 0] * 10)).as_baseline().run(rows([0, 1] + [1] * 18))
    names = ["scipy", *ours("review.falls")]
    assert imported_among(names, RUNNING, "show", project.root) == {names[1]}


def test_the_first_frame_does_not_wait_for_the_heavy_imports():
    names = ["textual", "scipy", "regex", "watchfiles", *ours("review", "formats.ontave", "formats.logs", "ui.screens")]
    assert imported_among(names, BEFORE_THE_FIRST_FRAME, SAMPLES / "library-desk") == {"textual"}


def test_the_first_screen_imports_no_other_tab():
    tabs = ours("ui.panes.metrics", "ui.panes.scores", "ui.panes.diff")
    names = [*tabs, "scipy", "watchfiles", *ours("review", "watch.watcher", "formats.logs")]
    assert imported_among(names, OPENING, SAMPLES / "library-desk") == {tabs[0]}


def completed(typed, folder):
    """As bash asks for them."""
    words = f"evalglass-tui {typed}"
    asked = {"_EVALGLASS_TUI_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    argv = [sys.executable, "-m", "evalglass_tui"]
    return subprocess.run(argv, env=os.environ | asked, cwd=folder, capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("s", ["plain,show", "plain,slices", "plain,scores"]),
        ("scores/", ["file,scores/"]),
        ("--d", ["plain,--demo"]),
        ("diff --pre", ["plain,--previous"]),
        ("diff --format m", ["plain,markdown"]),
        ("promote --allow ref", ["plain,reference_changed"]),
        ("verify sc", ["file,sc"]),
        ("shwo --runner p", ["plain,promptfoo", "plain,pydantic-evals"]),
    ],
)
def test_the_tab_key_completes_commands_flags_and_paths(tmp_path, typed, expected):
    (tmp_path / "scores").mkdir()
    assert completed(typed, tmp_path) == expected


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_the_completion_script_calls_back_as_its_shell(shell):
    done = run(f"--completion={shell}")
    assert done.code == 0
    assert f"_EVALGLASS_TUI_COMPLETE={shell}_complete" in done.out


FREEZING = """
import asyncio, gc, pathlib, sys
from evalglass_tui.ui.app import Explorer, Options
from evalglass_tui.workspace.catalog import Catalog

async def first_screen(top):
    app = Explorer(top, Catalog().find_current(top), Options())
    app.owns_the_process = True
    async with app.run_test():
        return app.screen

screen = asyncio.run(first_screen(pathlib.Path(sys.argv[1])))
# Only now, since listing all objects can crash a worker that is building a tuple.
print(gc.get_freeze_count() > 0, any(one is screen for one in gc.get_objects()))
"""


def test_the_first_screen_is_not_frozen_out_of_the_garbage_collectors_reach():
    """Or its run, however large, would stay in memory once another is opened."""
    assert last_words_printed(FREEZING, SAMPLES / "library-desk") == {"True"}
