"""Writes that fail, are killed, or are made by two users."""

import os
import resource
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from evalglass_tui.errors import UserError
from evalglass_tui.files import writing
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.files.writing import locked, write_new, write_whole
from evalglass_tui.notes.entries import Subject, new_entry
from evalglass_tui.notes.file import NotesFile

ONE_USER, ANOTHER_USER, TEAM = 61001, 61002, 61000


def notes_saying(*texts):
    return [new_entry(Subject("q", False, "in", "out", "run"), None, "note", text) for text in texts]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@contextmanager
def room_for(size):
    """Lets no file grow past this size, as on a disk that fills up."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize("earlier", [[], ["first"]])
@pytest.mark.parametrize("added", [["one"], ["one", "two"]])
def test_a_full_disk_leaves_the_notes_as_they_were(tmp_path, earlier, added):
    notes = NotesFile(tmp_path)
    notes.append(notes_saying(*earlier))
    before = files_in(tmp_path)
    with pytest.raises(UserError, match="is as it was"), room_for(sum(map(len, before.values())) + 50):
        notes.append(notes_saying(*added))
    assert files_in(tmp_path) == before


def test_a_full_disk_leaves_no_empty_file_in_the_way_of_the_next_try(tmp_path):
    with pytest.raises(UserError, match="is as it was"), room_for(1):
        write_new(tmp_path / "draft.json", b"{}")
    assert files_in(tmp_path) == {}


@pytest.mark.parametrize("mode", [0o666, 0o664, 0o640, 0o600, 0o755])
def test_a_file_that_is_replaced_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "file").write_text("old")
    path.chmod(mode)
    write_whole(path, [b"new"])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


def test_a_write_under_way_has_no_file_that_a_kill_could_leave(tmp_path):
    def pieces():
        yield b"half"
        assert files_in(tmp_path) == {}
        yield b" and half"

    if writing._open_nameless(tmp_path, 0o600) is None:
        pytest.skip("this system has no files without a name")
    write_whole(tmp_path / "file", pieces())
    assert files_in(tmp_path) == {"file": b"half and half"}


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_what_a_kill_does_leave_is_removed_by_the_next_write(tmp_path, monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "mine.tmp").write_bytes(b"")
    with monkeypatch.context() as killed:
        killed.setattr(os, "getpid", lambda: 2**22 + 1)  # no process has it
        killed.setattr(Path, "replace", lambda *paths: None)
        killed.setattr(Path, "unlink", lambda path: None)
        write_whole(tmp_path / "file", [b"killed before the rename"])
    assert len(files_in(tmp_path)) == 2
    write_whole(tmp_path / "file", [b"next"])
    assert files_in(tmp_path) == {"file": b"next", "mine.tmp": b""}


def test_a_write_leaves_the_scratch_file_of_another_that_is_under_way(tmp_path, monkeypatch):
    def pieces():
        write_whole(tmp_path / "file", [b"the other"])
        yield b"this one"

    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    write_whole(tmp_path / "file", pieces())
    assert files_in(tmp_path) == {"file": b"this one"}


@pytest.fixture
def shared_folder():
    """A team's folder. pytest's own are closed to other users."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as two other users")
    folder = Path(tempfile.mkdtemp())
    with locked(folder, "to import all that locking takes, while Python's own files can be read"):
        shutil.rmtree(folder)
    folder.mkdir()
    os.chown(folder, -1, TEAM)
    folder.chmod(0o2770)
    yield folder
    shutil.rmtree(folder)


@contextmanager
def acting_as(user):
    """Root stays the saved user, so that it can be taken up again."""
    users, groups = os.getresuid(), os.getresgid()
    os.setresgid(TEAM, TEAM, groups[2])
    os.setresuid(user, user, users[2])
    try:
        yield
    finally:
        os.setresuid(*users)
        os.setresgid(*groups)


def test_two_users_share_a_notes_file_and_each_has_a_private_folder(shared_folder):
    notes, state = NotesFile(shared_folder), StateFolder(shared_folder)
    with acting_as(ONE_USER):
        state.write("saved", b"one's")
        notes.append(notes_saying("a"))
        notes.path.chmod(0o664)
    with acting_as(ANOTHER_USER), locked(shared_folder, "promotion.lock"):
        state.write("saved", b"another's")
        notes.append(notes_saying("b"))
        notes.append(notes_saying("c", "d"))
    with acting_as(ONE_USER), locked(shared_folder, "promotion.lock"):
        notes.append(notes_saying("e"))
        assert state.path("saved").read_bytes() == b"one's"
    assert [entry.value for entry in notes.read().entries] == list("abcde")


def test_root_leaves_a_file_to_its_owner(shared_folder):
    (path := shared_folder / "file").touch()
    os.chown(path, ONE_USER, TEAM + 5)
    write_whole(path, [b"new"])
    assert (path.stat().st_uid, path.stat().st_gid) == (ONE_USER, TEAM + 5)


def test_a_group_that_cannot_be_kept_hands_on_none_of_its_access(shared_folder):
    (path := shared_folder / "file").touch()
    os.chown(path, ONE_USER, TEAM + 5)
    path.chmod(0o664)
    with acting_as(ONE_USER):
        write_whole(path, [b"new"])
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (TEAM, 0o644)


@pytest.mark.parametrize("target", ["missing", "folder"])
def test_a_lock_writes_through_no_link_that_came_with_a_repository(root, target):
    locks, outside = root / "project/.evalglass-tui-locks", root / "outside"
    locks.mkdir(parents=True)
    (outside / "folder").mkdir(0o700, parents=True)
    (locks / ".gitignore").symlink_to(outside / target)
    with locked(locks.parent, "notes.lock"):
        assert [(path.name, path.stat().st_mode & 0o777) for path in outside.iterdir()] == [("folder", 0o700)]
