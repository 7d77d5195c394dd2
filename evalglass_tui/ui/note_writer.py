"""Writes the explorer's tags, notes and labels, and remembers how to take each back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalglass_tui.notes.edits import Target
from evalglass_tui.notes.entries import Entry, undo_entry
from evalglass_tui.triage.items import Items


class ItemAtCursor(NamedTuple):
    """An item as it was on screen when a key was pressed.

    It keeps its own `items`, since a new run may land while a dialog is open, and the note is not about that run.
    """

    items: Items
    row: int
    is_whole_example: bool = False

    def target(self) -> Target:
        """Returns what a tag, note or label on this item is attached to. Raises UserError if none can be written."""
        self.items.notebook.check_writable()
        self.items.refresh_notebook()
        target = Target.at(self.items.notebook, self.row)
        if self.is_whole_example:
            return replace(target, rows=self.items.siblings(self.row).tolist(), metric=None)
        return target


class Written(NamedTuple):
    """One edit to the notes, with what it takes to undo it."""

    item: ItemAtCursor
    entries: Sequence[Entry]
    description: str
    """The edit in words, such as "q-17 tagged bug"."""
    go_back: Callable[[], object] | None
    """Puts the cursor back on the item after an undo."""


class NoteWriter:
    """Writes edits to the notes, and keeps a stack of them for undo.

    It writes at once, on the interface thread, so that quitting straight after a key loses nothing.
    """

    def __init__(self) -> None:
        self.written: list[Written] = []

    def write(
        self,
        item: ItemAtCursor,
        entries: Sequence[Entry],
        description: str,
        go_back: Callable[[], object] | None = None,
    ) -> None:
        item.items.notebook = item.items.notebook.write(entries)
        if entries:
            self.written.append(Written(item, entries, description, go_back))

    def undo(self) -> Written:
        """Takes back the last edit by writing entries that cancel it, and returns that edit."""
        last = self.written[-1]
        items = last.item.items
        items.notebook = items.notebook.write(list(map(undo_entry, last.entries)))
        return self.written.pop()
