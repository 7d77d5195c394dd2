"""A large parent is read in a second process, and the review is the same for it."""

import shutil
import sys
import time

import pytest

from evalglass_tui.files.second_process import Reading
from evalglass_tui.formats.evalglass.store import record
from tests.support.commands import run
from tests.support.projects import Project, rows


@pytest.fixture
def project(root):
    project = Project.create(root / "now", rows([1] * 30)).as_baseline()
    shutil.copytree(project.root, root / "before")
    project.run(rows([1] * 10 + [0] * 20))
    return project


@pytest.fixture
def read_here(monkeypatch):
    """Makes every record count as large, and lists those that this process reads itself."""
    paths, stream = [], record.JsonStream
    monkeypatch.setattr(record, "_WORTH_A_PROCESS", 0)
    monkeypatch.setattr(record, "JsonStream", lambda file, path, piece: paths.append(path) or stream(file, path, piece))
    return paths


@pytest.mark.parametrize("is_named", [False, True])
def test_only_the_candidate_is_read_here_and_the_review_is_the_same(project, root, request, is_named):
    arguments = ["diff", project.root, "--json", *["--parent", root / "before"] * is_named]
    usual = run(*arguments)
    read_here = request.getfixturevalue("read_here")
    assert run(*arguments) == usual
    assert usual.code == 1
    assert read_here[0] == project.record
    assert not any("before" in path.parts for path in read_here) if is_named else len(read_here) == 1


def test_a_damaged_parent_is_told_with_its_place(project, root, read_here):
    damaged = next((root / "before").glob("reports/suite/runrecord.json"))
    damaged.write_text(damaged.read_text()[:-40])
    done = run("diff", project.root, "--parent", root / "before")
    assert done.code == 2
    assert "runrecord.json: line" in done.err
    assert "cut short" in done.err


def test_with_no_second_process_the_parent_is_read_here(project, read_here, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    assert run("diff", project.root).code == 1
    assert len(read_here) == 2


def test_a_record_that_was_replaced_meanwhile_is_read_again(project, read_here):
    cache = record.RunCache()
    cache.read_ahead(project.record)
    (reading,) = cache._ahead.values()
    reading._process.stdout.peek()  # the old record has been read
    project.run(rows([1, 0, 1]))
    assert len(cache.record(project.record).scores) == 3


def test_no_module_of_the_current_folder_is_run(project, read_here, monkeypatch):
    (project.root / "pickle.py").write_text("open('was run', 'w')")
    monkeypatch.chdir(project.root)
    assert run("diff").code == 1
    assert not (project.root / "was run").exists()
    assert len(read_here) == 1


def test_a_reading_that_nobody_waits_for_is_stopped():
    process = Reading(time.sleep, 60)._process
    assert process.returncode < 0
