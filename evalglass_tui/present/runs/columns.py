"""The columns of a table with their roles and a few of their values, and the roles that one can be given."""

from collections.abc import Mapping, Sequence

from evalglass_tui.model.columns import GUESS, POSSIBLE, ROLES, ColumnChoice
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.text import Part, line

_TONES = {"score": "strong", POSSIBLE: "warn", "metadata": "muted", "ignore": "muted"}


def columns_listing(columns: Sequence[ColumnChoice], changes: Mapping[str, str | None]) -> Listing[ColumnChoice]:
    """Returns a row for each column. `changes` has the unsaved roles, and None for one to guess again."""

    def cells(column: ColumnChoice) -> list[Cell]:
        role = changes.get(column.name, column.role) or "to guess"
        source: Part = ("● not saved", "accent") if column.name in changes else (column.source, "muted")
        values = " · ".join(column.values) or "(empty)"
        return [column.name, line((role, _TONES.get(role, ""))), source, (values, "muted")]

    name_width = widest((column.name for column in columns), 6, 40)
    headings = [
        Col("column", min(name_width, 20), name_width, preferred=name_width),
        Col("role", 9),
        Col("from", 11 if changes else widest((column.source for column in columns), len(GUESS))),
        Col("values", 16, 200),
    ]
    return Listing(headings, [("", columns)], cells, key=lambda column: column.name)


def roles_listing() -> Listing[str]:
    headings = [Col("role", 9), Col("means", 20, 100)]
    return Listing(headings, [("", list(ROLES))], lambda role: [(role, "strong"), ROLES[role]], key=str)
