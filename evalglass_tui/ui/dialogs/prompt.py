"""Asks for one line of text."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from evalglass_tui.errors import UserError
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.text import line
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.text_view import TextView


class Prompt(Dialog[bool]):
    """If `save` raises UserError, it stays open with the text as it was typed."""

    BINDINGS = [Binding("enter", "save", "save", priority=True), Binding("escape", "dismiss", "discard")]

    def __init__(self, title: str, save: Callable[[str], object], below: Piece = None, value: str = "") -> None:
        super().__init__(title)
        self._save, self._input, self._words = save, Input(value, compact=True), TextView(below)

    def compose_body(self) -> ComposeResult:
        yield self._input
        yield self._words

    def action_save(self) -> None:
        if self.app.screen is not self:
            return
        try:
            self._save(self._input.value)
        except UserError as error:
            self._words.show(line((str(error), "bad")))
        else:
            self.dismiss(True)
