"""A notebook that is brought up to date holds what one that is read afresh does."""

import msgspec

from evalglass_tui.notes.entries import new_entry, undo_entry
from tests.support.notes import notebook_of
from tests.support.projects import Project, rows


def test_added_undone_and_backdated_entries_all_land_in_order(root):
    empty = notebook_of(Project.create(root, rows([1, 0])).root)
    first, second = empty.subjects.of([0, 1])
    bug, slow = (new_entry(first, None, "tag", name) for name in ("bug", "slow"))
    other = new_entry(second, None, "tag", "bug")
    gone = new_entry(first._replace(id="gone"), None, "tag", "bug")
    note = new_entry(second, None, "note", "why")
    entries = [bug, slow, other, gone, note, undo_entry(bug)]
    entries = [msgspec.structs.replace(entry, time=f"202{place}") for place, entry in enumerate(entries)]
    backdated = msgspec.structs.replace(new_entry(first, None, "tag", "old"), time="2000")
    notebooks = [empty]
    for entry in (*entries, backdated):
        notebooks.append(notebooks[-1].write([entry]))
        afresh = notebook_of(root)
        assert (notebooks[-1].by_row, notebooks[-1].left_behind) == (afresh.by_row, afresh.left_behind)
    tags = [" ".join(notebook[0].tag_names) for notebook in notebooks]
    assert tags == ["", "bug", *["bug slow"] * 4, "slow", "old slow"]
    assert [len(notebook.left_behind) for notebook in notebooks] == [0] * 4 + [1] * 4
