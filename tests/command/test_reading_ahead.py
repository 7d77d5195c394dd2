"""A large parent and a large dataset's digests come from other processes, and the review is the same for it."""

import os
import pickle
import shutil
import signal
import time
from contextlib import suppress

import pytest

from evalglass_tui import progress
from evalglass_tui.files import second_process
from evalglass_tui.files.second_process import Reading
from evalglass_tui.formats.evalglass.review import rows as source_digests
from evalglass_tui.formats.evalglass.store import record, sources
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.projects import Project, row, rows


def wait_for(reading):
    """Waits until the result is whole, and leaves the process for `result` to collect."""
    deadline = time.monotonic() + 60
    while True:
        with suppress(Exception):  # half a pickle can raise anything
            return pickle.loads(reading._results)
        assert time.monotonic() < deadline
        time.sleep(0.005)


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


@pytest.fixture
def digested_here(monkeypatch):
    """Makes every dataset count as large, and lists the examples that this process digests itself."""
    names, add = [], source_digests.RowDigests.add
    monkeypatch.setattr(source_digests, "_WORTH_A_PROCESS", 0)
    monkeypatch.setattr(source_digests.RowDigests, "add", lambda *given: names.append(given[1]) or add(*given))
    return names


def test_an_edit_is_found_in_digests_that_another_process_made(project, request):
    project.run([row(0, 1, reference="edited"), *rows([1] * 30)[1:]])
    usual = run("diff", project.root, "--json")
    digested_here = request.getfixturevalue("digested_here")
    assert run("diff", project.root, "--json") == usual
    assert [concern["code"] for concern in usual.json["concerns"]] == ["reference_changed"]
    assert digested_here == []


def test_the_text_that_another_process_indexed_is_the_runs_own(project, digested_here, monkeypatch):
    loaded, today = load_run(project.root), source_digests.TodaysRows()
    today.digest_ahead(loaded.project, loaded.record)
    monkeypatch.delattr(sources, "read_lines")  # this process reads no line itself
    (index,), problems = today.indexes(loaded.project, loaded.record)
    assert (index.example_ids, problems) == (tuple(f"e{number}" for number in range(30)), [])
    with index.reading() as read:
        assert read(29).input == row(29, 0)["input"]


def test_an_index_made_ahead_is_not_lent_to_another_project(project, root, digested_here):
    loaded, today = load_run(project.root), source_digests.TodaysRows()
    other = load_run(Project.create(root / "other", rows([1, 0])).root)
    today.digest_ahead(loaded.project, loaded.record)
    assert today.indexes(other.project, other.record)[0][0].example_ids == ("e0", "e1")


def test_with_no_room_for_the_result_the_parent_is_read_here(project, read_here, monkeypatch):
    monkeypatch.setattr(second_process, "_ROOM", 100)
    assert run("diff", project.root).code == 1
    assert len(read_here) == 2


def test_a_dataset_that_was_edited_meanwhile_is_digested_again(project, digested_here):
    loaded, today = load_run(project.root), source_digests.TodaysRows()
    today.digest_ahead(loaded.project, loaded.record)
    wait_for(today._ahead._digesting)  # the old rows have been digested
    project.write_rows(rows([1, 0]))
    assert list(today.digests(loaded, loaded.project).examples) == ["e0", "e1"]


def test_each_of_two_datasets_is_read_once(root, monkeypatch):
    Project.create(root / "before", rows([1] * 30))
    project = Project.create(root / "now", rows([1] * 10 + [0] * 20))
    paths, read_lines = [], sources.read_lines
    monkeypatch.setattr(sources, "read_lines", lambda file, path: paths.append(path) or read_lines(file, path))
    assert run("diff", project.root, "--parent", root / "before").code == 1
    assert sorted(path.parent.name for path in paths) == ["before", "now"]


def test_a_damaged_parent_is_told_with_its_place(project, root, read_here):
    damaged = next((root / "before").glob("reports/suite/runrecord.json"))
    damaged.write_text(damaged.read_text()[:-40])
    done = run("diff", project.root, "--parent", root / "before")
    assert done.code == 2
    assert "runrecord.json: line" in done.err
    assert "cut short" in done.err


def test_with_no_second_process_the_parent_is_read_here(project, read_here, monkeypatch):
    monkeypatch.delattr(os, "fork")
    assert run("diff", project.root).code == 1
    assert len(read_here) == 2


def test_a_record_that_was_replaced_meanwhile_is_read_again(project, read_here):
    cache = record.RunCache()
    cache.read_ahead(project.record)
    (reading,) = cache._ahead.values()
    wait_for(reading)  # the old record has been read
    project.run(rows([1, 0, 1]))
    assert len(cache.record(project.record).scores) == 3


def test_a_process_that_is_killed_gives_no_result():
    assert Reading(lambda: os.kill(os.getpid(), signal.SIGKILL)).result() is None


def test_a_process_that_is_interrupted_goes_no_further(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    here = os.getpid()
    try:
        reading = Reading(interrupt)
    finally:
        if os.getpid() != here:
            (tmp_path / "went on").touch()
            os._exit(0)
    assert reading.result() is None
    assert not (tmp_path / "went on").exists()


def test_the_second_process_draws_no_progress(tmp_path):
    with progress.listening(lambda *_: (tmp_path / "drawn").touch()):
        assert Reading(lambda: progress.report("reading") or "read").result() == "read"
    assert not (tmp_path / "drawn").exists()


def test_a_reading_that_nobody_waits_for_is_stopped():
    process = Reading(lambda: time.sleep(600))._process
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
