"""Builds a table from a tool's own file, whose reader knows what each value is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.formats.logs.fields import Json
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import read_numbers
from evalglass_tui.formats.tables.sheet import Sheet, check_size, distinct_titles
from evalglass_tui.formats.tables.table import Table

_WRITTEN = "written"
_ORDER = ("score", "usage", "reason", "error", "id", "input", "output", "reference", "metadata", _WRITTEN)
"""The order in which columns get their names, so that a metric keeps its own where two are called the same."""


@dataclass
class KnownRow:
    """The values of one row, by their role and name."""

    cells: dict[tuple[str, str], Any] = field(default_factory=dict)

    def add(self, role: str, name: str, value: Any) -> None:
        if value is not None:
            self.cells[role, name] = value

    def add_score(self, name: str, value: Any, reason: Any = None, error: Any = None) -> None:
        self.cells["score", name] = value
        self.add("reason", f"{name}.reason", reason)
        self.add("error", f"{name}.error", error)

    def add_metadata(self, metadata: Json, is_written: bool = False) -> None:
        """Adds what the example was given or, with `is_written`, what the run recorded besides its output."""
        for key, value in metadata.items():
            self.add(_WRITTEN if is_written else "metadata", f"metadata.{key}", value)


def table_of(path: Path, rows: Sequence[KnownRow], **more: Any) -> Table:
    """Returns the rows as a table. `more` has other fields of `Table`. A name that is only a position is no id."""
    for row in rows:
        if ("input", "input") in row.cells and names.is_position(str(row.cells.get(("id", "name")))):
            del row.cells["id", "name"]
    keys = sorted(dict.fromkeys(key for row in rows for key in row.cells), key=lambda key: _ORDER.index(key[0]))
    check_size(path, len(rows), len(keys))
    if not any(role == "score" for role, _ in keys):
        raise InputError(path, "none of its cases has a score" if rows else "it has no cases")
    if not any(role in ("id", "input") for role, _ in keys):
        raise InputError(path, "its cases have neither a name nor an input")
    titled = dict(zip(distinct_titles(name for _, name in keys), keys, strict=True))
    sheet = Sheet(
        path,
        {title: [row.cells.get(key) for row in rows] for title, key in titled.items()},
        range(1, len(rows) + 1),
        "case",
    )
    return Table(
        sheet,
        roles={title: "metadata" if role == _WRITTEN else role for title, (role, _) in titled.items()},
        numbers={
            title: read_numbers(sheet.columns[title])
            for title, (role, _) in titled.items()
            if role in ("score", "usage")
        },
        written=frozenset(title for title, (role, _) in titled.items() if role == _WRITTEN),
        **more,
    )
