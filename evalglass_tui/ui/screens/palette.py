"""The command palette: every action of the screen, by name. Textual's own crashes on Page Down in an empty list."""

from collections.abc import Callable, Iterable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.fuzzy import FuzzySearch
from textual.widgets import Input

from evalglass_tui.present.listing import Listing
from evalglass_tui.ui.screens.dialog import Dialog
from evalglass_tui.ui.widgets.table import Table

Command = tuple[str, Callable[[], object]]


class Palette(Dialog[Command]):
    BINDINGS = [
        Binding("enter", "choose", "run", priority=True),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self, commands: Iterable[Command]) -> None:
        super().__init__("Commands")
        self.add_class("palette")
        self._commands, self._table = list(commands), Table()
        self._input = Input(placeholder="type to search", compact=True)
        self._table.can_focus = False

    def compose_body(self) -> ComposeResult:
        yield self._input
        yield self._table

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        typed, found = self._input.value.strip(), self._commands
        if typed:
            scores = {name: FuzzySearch().match(typed, name[:80])[0] for name, _ in found}
            found = sorted(
                (command for command in found if scores[command[0]]), key=lambda command: -scores[command[0]]
            )
        self._table.show(Listing([], [("", found)], lambda command: [command[0]], "No command matches."))

    def action_move(self, step: int) -> None:
        self._table.action_move(step)

    def on_table_chosen(self) -> None:
        self.action_choose()

    def action_choose(self) -> None:
        if self._table.item:
            self.dismiss(self._table.item)
