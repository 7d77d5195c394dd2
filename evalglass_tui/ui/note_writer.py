"""Writes the explorer's tags, notes and labels, and remembers how to take each back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalglass_tui.notes.edits import Target
from evalglass_tui.notes.entries import Entry, undoing
from evalglass_tui.triage.items import Items


class ItemAtCursor(NamedTuple):
    """An item as it was on screen. A new run may land while a dialog is open, and what is said is not of that."""

    items: Items
    row: int
    is_whole_example: bool = False

    def target(self) -> Target:
        """Raises UserError if nothing can be written."""
        self.items.notebook.check_writable()
        self.items.refresh_notebook()
        target = Target.at(self.items.notebook, self.row)
        if self.is_whole_example:
            return replace(target, rows=self.items.siblings(self.row).tolist(), metric=None)
        return target


class Written(NamedTuple):
    item: ItemAtCursor
    entries: Sequence[Entry]
    what: str
    """As in "q-17 tagged bug"."""
    go_back: Callable[[], object] | None


class NoteWriter:
    """It writes at once, on the interface thread, so that quitting straight after a key loses nothing."""

    def __init__(self) -> None:
        self.written: list[Written] = []

    def write(
        self, item: ItemAtCursor, entries: Sequence[Entry], what: str, go_back: Callable[[], object] | None = None
    ) -> None:
        item.items.notebook = item.items.notebook.after_writing(entries)
        if entries:
            self.written.append(Written(item, entries, what, go_back))

    def undo(self) -> Written:
        items = self.written[-1].item.items
        items.notebook = items.notebook.after_writing(list(map(undoing, self.written[-1].entries)))
        return self.written.pop()
