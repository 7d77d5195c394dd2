"""Importing labels, tags and notes from a CSV or JSON Lines file. One bad row stops the whole import."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.reading import advising_on_excel, read_json_lines, read_start, read_text
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.run import metric_named
from evalglass_tui.notes.edits import NamedItems, Target
from evalglass_tui.notes.entries import FAIL, PASS, Entry, ImportedSample, tag_name
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.notes.subjects import short_digest
from evalglass_tui.wording import first_few

_COLUMNS = ("id", "metric", "label", "tag", "note", "unit_id", "input", "output")
_COLUMN_ALIASES = {"example_id": "id", "tags": "tag", "notes": "note"}
_DELIMITERS = ",;\t"
_HEADER_WITHIN_LINES = 20
_START_BYTES = 4096
_NO_HEADER = "no row names the columns. It needs id and label, and may have metric, tag and note"

Row = Mapping[str, str]
"""A row's cells by column name. It has each of _COLUMNS, and the file's other columns."""

_LABELS = {"pass": PASS, "passed": PASS, "fail": FAIL, "failed": FAIL}
_FORMULA_GUARD = re.compile(r"^'(?=\s*[-=+@＝＋－＠])")
"""The apostrophe that an export puts before text that a spreadsheet would run as a formula."""
_LOST_IN_A_CELL = re.compile(
    r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|r)|[\s\x00-\x1f\x7f-\x9f\u061c\u200e-\u202e\u2066-\u2069\ud800-\udfff]"
)
"""The white space, invisible characters and escapes that an export or a spreadsheet may alter."""
_LONGEST_CELL = 32_767
"""The length at which a spreadsheet cuts off a cell's text."""
_ROWS_NAMED = 20


@dataclass
class Import:
    """The entries that an import would write, and the counts that are reported of it."""

    entries: list[Entry] = field(default_factory=list)
    labels: int = 0
    """How many labels the file has, new or not."""
    blank_rows: int = 0
    """How many rows name an example but have no label, tag or note."""
    changed_labels: int = 0
    over_stale_labels: int = 0
    """How many labels are for an item whose label is stale, in a row with no output to show which one was judged."""
    other_columns: Sequence[str] = ()
    """The titles of the columns that hold something but are not imported."""


class _ResolvedRow(NamedTuple):
    """A row of the file, with the item that it names and the label that it gives."""

    place: str
    row: Row
    target: Target
    label: str | None


@contextmanager
def _errors_located_at(path: Path, place: str) -> Iterator[None]:
    """Turns a UserError into an InputError that names the file and the place in it."""
    try:
        yield
    except UserError as error:
        raise InputError(path, str(error), place) from None


def prepare_import(notebook: Notebook, path: Path, metric: str | None, is_random: bool) -> Import:
    """Returns what importing a file would add, and writes nothing. `metric` is for the rows that name none."""
    lines = list(_resolve_rows(notebook, path, metric))
    samples = _imported_samples(lines) if is_random else {}
    result = Import()
    first_labels: dict[object, _ResolvedRow] = {}
    outdated: list[str] = []
    added: set[object] = set()
    for done, line in enumerate(lines):
        progress.report("importing", done / len(lines))
        place, row, target, label = line
        with _errors_located_at(path, place):
            entries = _tags_and_note(target, row)
            result.blank_rows += not (label or row["tag"] or row["note"])
            if label:
                first = first_labels.setdefault(target.output_key, line)
                if first is line:
                    entries += target.label_entries(label, sample=samples.get(target.metric), is_imported=True)
                    existing = target.item_notes[0]
                    result.changed_labels += existing.label not in (None, label)
                    result.over_stale_labels += existing.has_label("stale") and not row["output"]
                elif first.label != label:
                    raise UserError(f"{target.name} is labelled {label} here, and {first.label} in {first.place}")
            if entries and not _has_the_runs_text(line):
                outdated.append(place)
        for entry in entries:  # the file may repeat a row
            key = target.output_key, entry.output, entry.kind, entry.value
            if key not in added:
                added.add(key)
                result.entries.append(entry)
    if outdated:
        raise InputError(
            path,
            "the input or output there is not what this run has under that id. If the example has changed since, "
            "take the row out. If only a spreadsheet changed the text, take out the columns input and output",
            first_few(outdated, _ROWS_NAMED),
        )
    result.labels = len(first_labels)
    columns = dict.fromkeys(name for line in lines for name, cell in line.row.items() if cell)
    result.other_columns = [name or "(no title)" for name in columns if name not in _COLUMNS]
    return result


def _resolve_rows(notebook: Notebook, path: Path, metric: str | None) -> Iterator[_ResolvedRow]:
    rows = _read_rows(path)
    # A leading apostrophe may be part of the id or an export's guard, so both readings are looked up.
    names = [name for row in rows.values() for name in (row["id"], _FORMULA_GUARD.sub("", row["id"]))]
    items = NamedItems(notebook, names)
    for place, row in rows.items():
        with _errors_located_at(path, place):
            # 1 and TRUE are refused, since for a metric such as toxicity they could mean either pass or fail.
            label = _LABELS.get(row["label"].casefold())
            if label is None and row["label"]:
                raise UserError(f"the label is {row['label'][:60]}, and should be pass or fail")
            name = row["id"] if row["id"] in items else _FORMULA_GUARD.sub("", row["id"])
            if not name:
                raise UserError("it has no id")
            row_metric = metric_named([notebook.run], row["metric"]).name if row["metric"] else metric
            target = items.target(name, row_metric, needs_metric=label is not None, unit=row["unit_id"])
        yield _ResolvedRow(place, row, target, label)


def _imported_samples(lines: Sequence[_ResolvedRow]) -> dict[str | None, ImportedSample]:
    """Returns the random sample that the rows make up in each metric. A row left blank was drawn all the same."""
    names: defaultdict[str | None, set[str]] = defaultdict(set)
    scores = lines[0].target.notebook.run.scores
    for line in lines:
        names[line.target.metric].add(line.target.name)
    # A row that names no metric is in the sample of every metric.
    members = {metric: ids | names.get(None, set()) for metric, ids in names.items() if metric}
    return {
        metric: ImportedSample(short_digest(sorted(ids)), len(ids), max(scores.count_examples(metric), len(ids)))
        for metric, ids in members.items()
    }


def _tags_and_note(target: Target, row: Row) -> list[Entry]:
    """Returns the entries for a row's tags and note. A note that only repeats the item's exported notes is skipped."""
    tags = filter(None, map(tag_name, re.split("[,;]", row["tag"])))
    entries = [entry for tag in tags for entry in target.tag_entries(tag)]
    is_exported = all(_is_same_text(row["note"], notes.note_text) for notes in target.item_notes)
    if row["note"] and not is_exported:
        entries += target.note_entries(_FORMULA_GUARD.sub("", row["note"]))
    return entries


def _is_same_text(cell: str, text: str) -> bool:
    """Whether a cell holds a text, allowing for what an export and a spreadsheet do to text."""
    if {cell.casefold(), text.casefold()} in ({"true"}, {"false"}):
        return True
    in_cell = _LOST_IN_A_CELL.sub("", _FORMULA_GUARD.sub("", cell))
    whole = _LOST_IN_A_CELL.sub("", _FORMULA_GUARD.sub("", text))
    return whole.startswith(in_cell) if len(cell) == _LONGEST_CELL else whole == in_cell


def _has_the_runs_text(line: _ResolvedRow) -> bool:
    """Whether a row's input and output, if it has them, are those of its example in this run.

    An export may be filled in days later, when rows have moved or outputs have changed.
    """
    cells = {name: line.row[name] for name in ("input", "output") if line.row[name]}
    example = line.target.notebook.subjects.examples.for_score(line.target.rows[0]) if cells else None
    if example is None:
        return True
    compared = cells if example.has_results else cells.keys() - {"output"}
    return all(_is_same_text(cells[name], as_text(getattr(example, name))) for name in compared)


def _read_rows(path: Path) -> dict[str, Row]:
    """Returns the rows of a CSV or JSON Lines file by their place, such as "row 3"."""
    is_json = read_start(path, _START_BYTES).lstrip().startswith("{")
    rows = dict(_json_rows(path) if is_json else _table_rows(_table_text(path), path))
    if not rows:
        raise InputError(path, "it has no rows to import")
    return rows


def _table_text(path: Path) -> str:
    with advising_on_excel():
        return read_text(path, limits.NOTES_BYTES)


def _column_name(title: str) -> str:
    """Returns the standard name for a column's title, whatever its case, spacing or alias."""
    name = "_".join(title.casefold().split())
    return _COLUMN_ALIASES.get(name, name)


def _as_row(fields: Mapping[str, Any]) -> Row:
    cells = {name: as_text(cell).strip() for name, cell in fields.items() if cell is not None}
    return dict.fromkeys(_COLUMNS, "") | cells


def _is_header(columns: Sequence[str]) -> bool:
    """Whether some column names include the id, and a label, tag or note."""
    return "id" in columns and not {"label", "tag", "note"}.isdisjoint(columns)


def _json_rows(path: Path) -> Iterator[tuple[str, Row]]:
    for line, value in read_json_lines(path, limits.NOTES_BYTES):
        place = f"line {line.number:,}"
        fields = {_column_name(key): cell for key, cell in value.items()} if isinstance(value, dict) else {}
        if not _is_header(list(fields)):
            raise InputError(path, "should be an object with an id, and a label, tag or note", place)
        yield place, _as_row(fields)


def _find_header(text: str, path: Path) -> tuple[int, str, list[str]]:
    """Returns the number of lines above a table's header, such as a title, then its delimiter and its columns."""
    for above, line in enumerate(text.split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES]):
        for delimiter in _DELIMITERS:
            titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = list(map(_column_name, titles))
            if not _is_header(columns):
                continue
            if repeated := [name for name in _COLUMNS if columns.count(name) > 1]:
                raise InputError(path, f"two columns give the {repeated[0]}", f"row {above + 1}")
            return above, delimiter, columns
    raise InputError(path, _NO_HEADER)


def _table_rows(text: str, path: Path) -> Iterator[tuple[str, Row]]:
    """Yields each row of a CSV text with its place, numbered as in a spreadsheet. It skips blank rows and headers."""
    csv.field_size_limit(limits.NOTES_BYTES)  # an export holds whole outputs
    number = 0
    try:
        number, delimiter, columns = _find_header(text, path)
        body = io.StringIO(text.split("\n", number)[-1])
        for cells in csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            if any(map(str.strip, cells[len(columns) :])):
                cause = f"it has more cells than the header. Put quotes round text that holds a {delimiter!r}"
                raise InputError(path, cause, f"row {number:,}")
            if any(map(str.strip, cells)) and list(map(_column_name, cells)) != columns:
                yield f"row {number:,}", _as_row(dict(zip(columns, cells, strict=False)))
    except csv.Error as error:
        raise InputError(path, f"not CSV: {error}. Is a quote left open?", f"row {number + 1:,}") from None
