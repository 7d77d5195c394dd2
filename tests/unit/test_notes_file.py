"""The notes file: merging, damage, and writers that race or are killed."""

import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from evalglass_tui import limits
from evalglass_tui.errors import UserError
from evalglass_tui.files.writing import locked
from evalglass_tui.notes import file as notes_file
from evalglass_tui.notes.entries import Subject, in_force, new_entry, undo_entry
from evalglass_tui.notes.file import NotesFile
from tests.support.history import commit, git
from tests.support.projects import HOSTILE

SUBJECT = Subject("q", False, "in", "out", "run")


def entry(kind, value="", *replaces, time=None):
    made = new_entry(SUBJECT, "m", kind, value, replaces)
    return msgspec.structs.replace(made, time=time) if time else made


def values(entries):
    return [one.value for one in entries]


@pytest.fixture
def notes(root):
    root.mkdir()
    return NotesFile(root)


def test_any_order_and_any_repeats_give_one_result():
    tag, first, note = entry("tag", "bug"), entry("label", "pass"), entry("note", "gone")
    wrong = entry("label", "fail", first)
    entries = [tag, first, note, wrong, undo_entry(wrong), entry("clear", "", note), entry("note", "kept")]
    draw = random.Random(1)
    for _ in range(50):
        lines = entries + draw.choices(entries, k=5)
        draw.shuffle(lines)
        assert values(in_force(lines)) == ["bug", "pass", "kept"]


def test_a_slow_clock_does_not_bring_a_label_back():
    first = entry("label", "pass", time="2030")
    assert values(in_force([first, entry("label", "fail", first, time="2020")])) == ["fail"]


def test_clearing_spares_what_another_branch_said_meanwhile():
    mine = entry("tag", "bug")
    assert values(in_force([mine, entry("note", "theirs"), entry("clear", "", mine)])) == ["theirs"]


@pytest.mark.parametrize("attributes", ["evalglass-notes.jsonl merge=union\n", ""])
def test_two_branches_merge_with_git_even_into_a_conflict(notes, attributes):
    (notes.folder / ".gitattributes").write_text(attributes)
    notes.append([entry("note", "base")])
    commit(notes.folder, "base")
    for branch in ("theirs", "ours"):
        git(notes.folder, "checkout", "-b", branch, "main")
        notes.append([entry("note", branch)])
        commit(notes.folder, branch)
    try:
        git(notes.folder, "merge", "theirs")
    except subprocess.CalledProcessError:
        assert not attributes
    conflict = "Lines 2, 4, 6 of evalglass-notes.jsonl are left over from a merge conflict: skipped, and kept."
    found = notes.read()
    assert (values(found.entries), found.problems) == (["base", "theirs", "ours"], [] if attributes else [conflict])


@pytest.mark.parametrize("added", [1, 2])
@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (b'{"format": "evalglass-tui.note/1", "entry": "cut sh', "damaged"),
        (b"\xff\xfe\x00", "damaged"),
        (b"[]\n", "damaged"),
        (b"[" * 5000, "damaged"),
        (b'{"format": "evalglass-tui.note/1", "id": 7}\n', "damaged"),
        (b'{"format": "evalglass-tui.note/2"}\n', "from a later release"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_skipped_with_a_notice_and_kept(notes, damage, why, added):
    notes.append([entry("note", "before")])
    notes.path.write_bytes(before := notes.path.read_bytes() + damage)
    notes.append([entry("note", "after") for _ in range(added)])
    found = notes.read()
    assert values(found.entries) == ["before", *["after"] * added]
    assert found.problems == [f"Line 2 of evalglass-notes.jsonl is {why}: skipped, and kept."]
    assert notes.path.read_bytes().startswith(before)
    assert json.loads(notes.path.read_bytes().splitlines()[2])["value"] == "after"


def test_a_file_cut_at_any_byte_loses_only_its_last_entry(notes):
    notes.append([entry("note", "first")])
    start = notes.path.stat().st_size
    notes.append([entry("note", "zweimal prüfen")])
    whole = notes.path.read_bytes()
    for end in range(start, len(whole) - 1):
        notes.path.write_bytes(whole[:end] + whole[:start].replace(b"first", b"joined on"))
        assert values(notes.read().entries) == ["first", "joined on"]


def test_any_text_comes_back_from_a_file_as_editors_save_it(notes):
    texts = [HOSTILE, '{"format": "x"}', "line\u2028break\x85", "\ufeff{評価"]
    notes.append([entry("note", text) for text in texts])
    notes.path.write_bytes(b"\xef\xbb\xbf" + notes.path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert (values(notes.read().entries), notes.read().problems) == (texts, [])


def test_writers_at_once_lose_nothing(notes):
    def write(writer):
        for number in range(10):
            notes.append([entry("note", f"{writer} {number} {part}") for part in range(1 + number % 2)])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert (len(notes.read().entries), notes.read().problems) == (6 * 15, [])


def test_a_writer_gives_up_on_a_lock_and_says_so(notes, monkeypatch):
    monkeypatch.setattr(notes_file, "_LOCK_SECONDS", 0.05)
    with locked(notes.folder, "notes.lock"), ThreadPoolExecutor(1) as pool:
        assert "nothing was written" in str(pool.submit(notes.append, [entry("tag", "bug")]).exception())
    assert not notes.path.exists()


def test_a_kill_in_the_middle_of_many_entries_leaves_none_of_them(notes):
    notes.append([entry("note", "first")])
    script = (
        "import resource, signal, sys, pathlib\n"
        "from tests.unit.test_notes_file import NotesFile, entry\n"
        "import filelock\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))\n"
        "NotesFile(pathlib.Path(sys.argv[1])).append([entry('note', 'many') for _ in range(100)])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, notes.folder], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
    assert list(notes.folder.glob("*.tmp")) == []
    notes.append([entry("note", "next")])
    assert done.returncode < 0
    assert values(notes.read().entries) == ["first", "next"]
    assert notes.read().problems == []


def test_it_is_not_written_through_a_link(notes, tmp_path):
    (tmp_path / "profile").write_text("mine")
    notes.path.symlink_to(tmp_path / "profile")
    with pytest.raises(UserError, match="is a link"):
        notes.append([entry("tag", "bug")])
    assert (tmp_path / "profile").read_text() == "mine"


def test_it_never_grows_past_what_can_be_read(notes, monkeypatch):
    notes.append([entry("tag", "bug")])
    monkeypatch.setattr(limits, "NOTES_BYTES", notes.path.stat().st_size + 10)
    with pytest.raises(UserError, match="over its limit"):
        notes.append([entry("tag", "flaky")])
    assert values(notes.read().entries) == ["bug"]
