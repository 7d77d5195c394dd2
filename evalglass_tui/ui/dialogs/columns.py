"""The dialog in which the user says which of a table's columns is what, and saves that to the settings."""

from collections.abc import Sequence
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.errors import OpenQuestion, UserError
from evalglass_tui.files.paths import short_path
from evalglass_tui.model.columns import FLAG, GUESS, POSSIBLE, SINGLE_ROLES, ColumnChoice
from evalglass_tui.present.runs.columns import columns_listing, roles_listing
from evalglass_tui.present.text import line
from evalglass_tui.ui.dialogs.choice import ChoiceDialog
from evalglass_tui.wording import plural


class ColumnsDialog(ChoiceDialog[bool]):
    """Lists the columns with their roles. Its result is whether any change was saved."""

    BINDINGS = [
        Binding("enter", "choose", "change role"),
        Binding("u", "guess_again", "guess again"),
        Binding("s", "save", "save"),
        Binding("escape", "dismiss", "close"),
    ]

    def __init__(
        self, title: str, columns: Sequence[ColumnChoice], settings: Path, question: OpenQuestion | None
    ) -> None:
        """Takes the settings file to save to, and any question that keeps the table from being read."""
        super().__init__(title)
        self._columns = columns
        self._settings = settings
        self._question = question
        self._changes: dict[str, str | None] = {}

    def on_mount(self) -> None:
        self._show(at=self._question.column if self._question else "")

    def _show(self, problem: str = "", at: str = "") -> None:
        """Shows the columns and a note. The cursor goes to the column `at`, or else stays where it is."""
        self._table.show(columns_listing(self._columns, self._changes), at or self._table.item_key)
        if problem:
            self._note.show(line((problem, "bad")))
        elif self._changes:
            self._note.show(line(f"s saves {plural(len(self._changes), 'change')} to {short_path(self._settings)}."))
        elif self._question:
            self._note.show(line((self._question.question, "warn"), " Press enter on a column to say what it is."))
        else:
            has_possible = any(column.role == POSSIBLE for column in self._columns)
            confirming = "A possible score is not reviewed until you make it a score. " if has_possible else ""
            self._note.show(line((f"{confirming}Changes go under [table] in {short_path(self._settings)}.", "muted")))
        self.refresh_bindings()
        self.query_one("#hints").refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "save" or bool(self._changes)

    def action_choose(self) -> None:
        column = self._table.item

        def chosen(role: str | None) -> None:
            if role:
                self._give(column, role)

        now = self._changes.get(column.name) or column.role
        self.app.push_screen(_RoleDialog(column.name, "score" if now == POSSIBLE else now), chosen)

    def action_guess_again(self) -> None:
        self._give(self._table.item, None)

    def _give(self, column: ColumnChoice, role: str | None) -> None:
        """Changes a column's role. A role that only one column can have is taken from the one that had it."""
        others = (other for other in self._columns if other is not column and role in SINGLE_ROLES)
        displaced = [other for other in others if self._changes.get(other.name, other.role) == role]
        if fixed := next((own for own in (column, *displaced) if own.source == FLAG), None):
            self._show(f"The role of {fixed.name} comes from {FLAG}, which counts before the settings.")
            return
        self._changes |= dict.fromkeys((other.name for other in displaced), None) | {column.name: role}
        if role == (None if column.source == GUESS else column.role):  # it is as it was
            del self._changes[column.name]
        self._show()

    def action_save(self) -> None:
        from evalglass_tui.settings.saving import save_roles

        if self.app.screen is not self:
            return
        try:
            save_roles(self._settings, self._changes)
        except UserError as error:
            self._show(str(error))
        else:
            self.dismiss(True)


class _RoleDialog(ChoiceDialog[str]):
    BINDINGS = [Binding("enter", "choose", "choose")]

    def __init__(self, column: str, role: str) -> None:
        super().__init__(f"What is {column}?")
        self._role = role

    def compose_body(self) -> ComposeResult:
        yield self._table

    def on_mount(self) -> None:
        self._table.show(roles_listing(), self._role)

    def action_choose(self) -> None:
        self.dismiss(self._table.item)
