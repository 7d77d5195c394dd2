"""The base of the dialogs in which the user chooses a row of a list."""

from typing import TypeVar

from textual.app import ComposeResult

from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView

R = TypeVar("R")


class ChoiceDialog(Dialog[R]):
    """A list with a note below it. Choosing a row calls `action_choose`."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._table = Table()
        self._note = TextView()

    def compose_body(self) -> ComposeResult:
        yield self._table
        yield self._note

    def on_table_chosen(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        raise NotImplementedError
