"""The rows of a file of labels, from CSV as spreadsheets save it or from JSON Lines."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import NOT_UTF8, read_json_lines, read_start, read_text
from evalglass_tui.json_codec import as_text

COLUMNS = ("id", "metric", "label", "tag", "note", "unit_id", "input", "output")
_OTHER_NAMES = {"example_id": "id", "tags": "tag", "notes": "note"}
_DELIMITERS = ",;\t"
_HEADER_WITHIN = 20
_START_BYTES = 4096
_NO_HEADER = "no row names the columns. It needs id and label, and may have metric, tag and note"

Row = Mapping[str, str]
"""It has each of COLUMNS, and the file's other columns."""


def read_rows(path: Path) -> dict[str, Row]:
    """By their place, such as "row 3"."""
    is_json = read_start(path, _START_BYTES).lstrip().startswith("{")
    if rows := dict(_json_rows(path) if is_json else _table_rows(_table_text(path), path)):
        return rows
    raise InputError(path, "it has no rows to import")


def _table_text(path: Path) -> str:
    try:
        return read_text(path, limits.NOTES_BYTES)
    except InputError as error:
        advice = '. In Excel, that is "CSV UTF-8"' if error.cause == NOT_UTF8 else ""
        raise InputError(path, error.cause + advice) from None


def _column(title: str) -> str:
    name = "_".join(title.casefold().split())
    return _OTHER_NAMES.get(name, name)


def _row(fields: Mapping[str, Any]) -> Row:
    return dict.fromkeys(COLUMNS, "") | {
        name: as_text(cell).strip() for name, cell in fields.items() if cell is not None
    }


def _names_the_columns(columns: Sequence[str]) -> bool:
    return "id" in columns and not {"label", "tag", "note"}.isdisjoint(columns)


def _json_rows(path: Path) -> Iterator[tuple[str, Row]]:
    for line, value in read_json_lines(path, limits.NOTES_BYTES):
        place = f"line {line.number:,}"
        fields = {_column(key): cell for key, cell in value.items()} if isinstance(value, dict) else {}
        if not _names_the_columns(list(fields)):
            raise InputError(path, "should be an object with an id, and a label, tag or note", place)
        yield place, _row(fields)


def _header(text: str, path: Path) -> tuple[int, str, list[str]]:
    """How many lines are above it, as a title may be; its delimiter; and its columns."""
    for above, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]):
        for delimiter in _DELIMITERS:
            columns = list(map(_column, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])))
            if not _names_the_columns(columns):
                continue
            if twice := [name for name in COLUMNS if columns.count(name) > 1]:
                raise InputError(path, f"two columns give the {twice[0]}", f"row {above + 1}")
            return above, delimiter, columns
    raise InputError(path, _NO_HEADER)


def _table_rows(text: str, path: Path) -> Iterator[tuple[str, Row]]:
    """Rows are numbered as in a spreadsheet."""
    csv.field_size_limit(limits.NOTES_BYTES)  # an export holds whole outputs
    number = 0
    try:
        number, delimiter, columns = _header(text, path)
        body = io.StringIO(text.split("\n", number)[-1])
        for cells in csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            if any(map(str.strip, cells[len(columns) :])):
                cause = f"it has more cells than the header. Put quotes round text that holds a {delimiter!r}"
                raise InputError(path, cause, f"row {number:,}")
            if any(map(str.strip, cells)) and list(map(_column, cells)) != columns:
                yield f"row {number:,}", _row(dict(zip(columns, cells, strict=False)))
    except csv.Error as error:
        raise InputError(path, f"not CSV: {error}. Is a quote left open?", f"row {number + 1:,}") from None
