"""Labels, tags and notes from a spreadsheet or from JSON Lines. One bad row stops the whole import."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.reading import read_json_lines, read_text
from evalglass_tui.model.run import metric_named
from evalglass_tui.notes.entries import FAIL, PASS, TAG_SEPARATORS, Entry
from evalglass_tui.notes.naming import NamedItems
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.wording import as_text

_COLUMNS = {
    **{name: name for name in ("id", "metric", "label", "tag", "note", "unit_id")},
    "example_id": "id",
    "tags": "tag",
    "notes": "note",
}
_LABELS = {"pass": PASS, "passed": PASS, "fail": FAIL, "failed": FAIL}
_DELIMITERS = ",;\t"
_HEADER_WITHIN = 20
_NO_HEADER = "no row names the columns. It needs id and label, and may have metric, tag and note"

Row = Mapping[str, str]


@dataclass
class Import:
    entries: list[Entry] = field(default_factory=list)
    labels: int = 0
    """How many the file has, new or not."""
    blank_rows: int = 0
    """They name an example, and say nothing of it."""
    changed_labels: int = 0
    over_stale_labels: int = 0


def prepare_import(notebook: Notebook, path: Path, metric: str | None, is_random: bool) -> Import:
    """Writes nothing. `metric` is for the rows that name none."""
    text = read_text(path, limits.NOTES_BYTES)
    rows = list(_json_rows(path) if text.lstrip().startswith("{") else _table_rows(text, path))
    if not rows:
        raise InputError(path, "it has no rows to import")
    # An export puts an apostrophe before text that a spreadsheet would run.
    items = NamedItems(notebook, [name for _, row in rows for name in (row["id"], row["id"].removeprefix("'"))])
    found, first_said = Import(), dict[object, tuple[str, str]]()
    for done, (place, row) in enumerate(rows):
        progress.report("importing", done / len(rows))
        try:
            label, name = _label_in(row), row["id"] if row["id"] in items else row["id"].removeprefix("'")
            if not name:
                raise UserError("it has no id")
            own_metric = metric_named([notebook.run], row["metric"]).name if row["metric"] else metric
            target = items.target(name, own_metric, needs_metric=label is not None, unit=row["unit_id"])
            tags = list(filter(None, re.split(TAG_SEPARATORS, row["tag"])))
            found.entries += (entry for tag in dict.fromkeys(tags) for entry in target.tagging(tag))
            found.entries += target.noting(row["note"]) if row["note"] else ()
            found.blank_rows += not (label or tags or row["note"])
            if label is None:
                continue
            entries = target.labelling(label, "imported" if is_random else None, keeps_imported=False)
            said_before, said_at = first_said.setdefault(target.output_key, (label, place))
            if said_before != label:
                raise UserError(f"{name} is labelled {label} here, and {said_before} in {said_at}")
        except UserError as error:
            raise InputError(path, str(error), place) from None
        if said_at == place:
            found.labels += 1
            found.entries += entries
            found.changed_labels += target.said[0].label not in (None, label)
            found.over_stale_labels += target.said[0].has_label("stale")
    return found


def _label_in(row: Row) -> str | None:
    """Not 1 or TRUE, which for a metric such as toxicity could mean either."""
    if row["label"] and row["label"].casefold() not in _LABELS:
        raise UserError(f"the label is {row['label'][:60]}, and should be pass or fail")
    return _LABELS.get(row["label"].casefold())


def _column(title: str) -> str | None:
    return _COLUMNS.get("_".join(title.casefold().split()))


def _row(fields: Mapping[str | None, Any]) -> Row:
    return {name: "" if fields.get(name) is None else as_text(fields[name]).strip() for name in _COLUMNS.values()}


def _json_rows(path: Path) -> Iterator[tuple[str, Row]]:
    for line, value in read_json_lines(path, limits.NOTES_BYTES):
        place = f"line {line.number:,}"
        fields = {_column(key): cell for key, cell in value.items()} if isinstance(value, dict) else {}
        if not _names_the_columns(list(fields)):
            raise InputError(path, "should be an object with an id, and a label, tag or note", place)
        yield place, _row(fields)


def _names_the_columns(columns: list[str | None]) -> bool:
    return "id" in columns and not {"label", "tag", "note"}.isdisjoint(columns)


def _table_rows(text: str, path: Path) -> Iterator[tuple[str, Row]]:
    """Rows are numbered as in a spreadsheet. The header, which may have a title above it, gives the delimiter."""
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    csv.field_size_limit(limits.LINE_BYTES)  # an export holds whole outputs
    number = 0
    try:
        headers = (
            (
                at,
                delimiter,
                list(map(_column, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))),
            )
            for at, line in enumerate(lines)
            for delimiter in _DELIMITERS
        )
        number, delimiter, columns = next((one for one in headers if _names_the_columns(one[2])), (0, "", []))
        if not columns:
            raise InputError(path, _NO_HEADER)
        if twice := [name for name in filter(None, columns) if columns.count(name) > 1]:
            raise InputError(path, f"two columns give the {twice[0]}", f"row {number + 1}")
        body = io.StringIO(text.split("\n", number)[-1])
        for cells in csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            if any(map(str.strip, cells[len(columns) :])):
                cause = f"it has more cells than the header. Put quotes round text that holds a {delimiter!r}"
                raise InputError(path, cause, f"row {number:,}")
            if (
                any((row := _row(dict(zip(columns, cells, strict=False)))).values())
                and [*map(_column, cells)] != columns
            ):
                yield f"row {number:,}", row
    except csv.Error as error:
        raise InputError(path, f"not CSV: {error}. Is a quote left open?", f"row {number + 1:,}") from None
