"""A folder with no run: the offer to make one, or to open the demo."""

import io
import os
import shutil

import pytest

from evalglass_tui.cli import explore, first_contact
from evalglass_tui.lookup import Lookup
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from tests.support.commands import run
from tests.support.driving import drive, until
from tests.support.projects import Project, rows
from tests.support.watching import RUNNER, save


@pytest.fixture
def unrun(root, tmp_path, monkeypatch):
    """A project with no run, and a runner on the PATH that counts its runs."""
    project = Project.create(root, rows([1, 0]))
    shutil.move(root / "reports", tmp_path / "reports")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/evalglass").write_text(f"#!/bin/sh\necho >> {tmp_path}/calls\nexec {RUNNER}")
    (tmp_path / "bin/evalglass").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return project


@pytest.fixture
def answering(monkeypatch):
    """Runs the explorer as if in a terminal. Gives its output, and the explorer if one was opened."""

    def answer(text, path):
        opened = []
        for module in (explore, first_contact):
            monkeypatch.setattr(module, "has_terminal", lambda: True)
        monkeypatch.setattr(Explorer, "run", lambda self: opened.append(self))
        return run(path, typed=f"{text}\n"), opened[0] if opened else None

    return answer


def test_without_a_terminal_the_command_is_named_and_not_run(unrun, tmp_path):
    done = run(unrun.root)
    assert done.code == 2
    assert "evalglass run --config evalglass.yaml" in done.err
    assert not (tmp_path / "calls").exists()


@pytest.mark.parametrize("answer", ["", "n"])
def test_nothing_is_run_unless_the_user_says_yes(answering, unrun, tmp_path, answer):
    done, app = answering(answer, unrun.root)
    assert done.code == 2
    assert app is None
    assert "evalglass run --config evalglass.yaml" in done.out
    assert not (tmp_path / "calls").exists()


def test_on_yes_the_explorer_opens_with_the_command(answering, unrun):
    plan = answering("y", unrun.root)[1]._options.watch
    assert (plan.command.folder, plan.runs_once) == (unrun.root, True)


async def test_the_first_run_is_made_once_and_not_again_on_a_save(unrun, tmp_path, monkeypatch):
    monkeypatch.setattr(first_contact, "has_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    plan = first_contact.offer_first_run(first_contact.project_without_run(unrun.root, Lookup()))
    async with drive(Explorer(unrun.root, [], Options(watch=plan))) as ui:
        await until(lambda: "verified" in ui.text and "● watching" in ui.text)
        save(unrun, "# edited")
        await until(lambda: "changed after this run" in ui.text)
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_fresh_clone_is_offered_a_run_and_otherwise_opens_its_baseline(answering, unrun, tmp_path):
    unrun.baseline.parent.mkdir()
    shutil.copyfile(tmp_path / "reports/suite/runrecord.json", unrun.baseline)
    done, app = answering("n", unrun.root)
    assert "Run it now?" in done.out
    assert [ref.role for ref in app._refs] == ["baseline"]


def test_a_folder_inside_a_project_that_has_runs_is_not_told_otherwise(root):
    Project.create(root, rows([1]))
    assert "yet" not in run(root / "evaluators").err


def test_with_nothing_the_formats_are_listed_and_the_demo_is_offered(answering, tmp_path):
    done, app = answering("n", tmp_path)
    assert all(name in done.out for name in ("EvalGlass", "Ontave", "Inspect AI", "promptfoo", "lm-evaluation-harness"))
    assert (done.code, app) == (2, None)
    demo = answering("", tmp_path)[1]
    assert ([ref.name for ref in demo._refs], demo._top.name) == (["desk"], "samples")  # one run, and r lists the rest
