"""The entries that a file of labels, tags and notes comes to. One bad row stops the whole import."""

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
from evalglass_tui.files.reading import NOT_UTF8, read_json_lines, read_start, read_text
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.run import metric_named
from evalglass_tui.notes.edits import NamedItems, Target
from evalglass_tui.notes.entries import FAIL, PASS, Entry, ImportedSample, tag_name
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.notes.subjects import short_digest
from evalglass_tui.wording import first_few

COLUMNS = ("id", "metric", "label", "tag", "note", "unit_id", "input", "output")
_OTHER_NAMES = {"example_id": "id", "tags": "tag", "notes": "note"}
_DELIMITERS = ",;\t"
_HEADER_WITHIN = 20
_START_BYTES = 4096
_NO_HEADER = "no row names the columns. It needs id and label, and may have metric, tag and note"

Row = Mapping[str, str]
"""It has each of COLUMNS, and the file's other columns."""

_LABELS = {"pass": PASS, "passed": PASS, "fail": FAIL, "failed": FAIL}
_GUARD = re.compile(r"^'(?=\s*[-=+@＝＋－＠])")
"""An export puts an apostrophe before text that a spreadsheet would run."""
_LOST_IN_A_CELL = re.compile(
    r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|r)|[\s\x00-\x1f\x7f-\x9f\u061c\u200e-\u202e\u2066-\u2069\ud800-\udfff]"
)
_LONGEST_CELL = 32_767
_ROWS_NAMED = 20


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


@dataclass
class Import:
    entries: list[Entry] = field(default_factory=list)
    labels: int = 0
    """How many the file has, new or not."""
    blank_rows: int = 0
    """They name an example, and say nothing of it."""
    changed_labels: int = 0
    over_stale_labels: int = 0
    other_columns: Sequence[str] = ()


class _Line(NamedTuple):
    place: str
    row: Row
    target: Target
    label: str | None


@contextmanager
def _at(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise InputError(path, str(error), place) from None


def prepare_import(notebook: Notebook, path: Path, metric: str | None, is_random: bool) -> Import:
    """Writes nothing. `metric` is for the rows that name none."""
    lines = list(_lines(notebook, path, metric))
    samples = _samples(lines) if is_random else {}
    found = Import()
    first_labels: dict[object, _Line] = {}
    outdated: list[str] = []
    said: set[object] = set()
    for done, line in enumerate(lines):
        progress.report("importing", done / len(lines))
        place, row, target, label = line
        with _at(path, place):
            entries = _tags_and_note(target, row)
            found.blank_rows += not (label or row["tag"] or row["note"])
            if label and (first := first_labels.setdefault(target.output_key, line)) is line:
                entries += target.labelling(label, sample=samples.get(target.metric))
                found.changed_labels += target.said[0].label not in (None, label)
                found.over_stale_labels += target.said[0].has_label("stale") and not row["output"]
            elif label and first.label != label:
                raise UserError(f"{target.name} is labelled {label} here, and {first.label} in {first.place}")
            if entries and not _has_the_runs_text(line):
                outdated.append(place)
        for entry in entries:  # a row may be there twice
            if (key := (target.output_key, entry.output, entry.kind, entry.value)) not in said:
                said.add(key)
                found.entries.append(entry)
    if outdated:
        raise InputError(
            path,
            "the input or output there is not what this run has under that id. If the example has changed since, "
            "take the row out. If only a spreadsheet changed the text, take out the columns input and output",
            first_few(outdated, _ROWS_NAMED),
        )
    found.labels = len(first_labels)
    columns = dict.fromkeys(name for line in lines for name, cell in line.row.items() if cell)
    found.other_columns = [name or "(no title)" for name in columns if name not in COLUMNS]
    return found


def _lines(notebook: Notebook, path: Path, metric: str | None) -> Iterator[_Line]:
    rows = read_rows(path)
    items = NamedItems(notebook, [name for row in rows.values() for name in (row["id"], _GUARD.sub("", row["id"]))])
    for place, row in rows.items():
        with _at(path, place):
            # Not 1 or TRUE, which for a metric such as toxicity could mean either.
            if (label := _LABELS.get(row["label"].casefold())) is None and row["label"]:
                raise UserError(f"the label is {row['label'][:60]}, and should be pass or fail")
            if not (name := row["id"] if row["id"] in items else _GUARD.sub("", row["id"])):
                raise UserError("it has no id")
            own_metric = metric_named([notebook.run], row["metric"]).name if row["metric"] else metric
            target = items.target(name, own_metric, needs_metric=label is not None, unit=row["unit_id"])
        yield _Line(place, row, target, label)


def _samples(lines: Sequence[_Line]) -> dict[str | None, ImportedSample]:
    """By metric. A row that was left blank was drawn all the same."""
    names = defaultdict[str | None, set[str]](set)
    scores = lines[0].target.notebook.run.scores
    for line in lines:
        names[line.target.metric].add(line.target.name)
    members = {metric: own | names.get(None, set()) for metric, own in names.items() if metric}
    return {
        metric: ImportedSample(short_digest(sorted(own)), len(own), max(scores.examples_in(metric), len(own)))
        for metric, own in members.items()
    }


def _tags_and_note(target: Target, row: Row) -> list[Entry]:
    tags = filter(None, map(tag_name, re.split("[,;]", row["tag"])))
    entries = [entry for tag in tags for entry in target.tagging(tag)]
    is_exported = all(_is_same_text(row["note"], said.note_text) for said in target.said)
    return entries + (target.noting(_GUARD.sub("", row["note"])) if row["note"] and not is_exported else [])


def _is_same_text(cell: str, text: str) -> bool:
    """Allowing for what an export and a spreadsheet do to text."""
    if {cell.casefold(), text.casefold()} in ({"true"}, {"false"}):
        return True
    in_cell = _LOST_IN_A_CELL.sub("", _GUARD.sub("", cell))
    whole = _LOST_IN_A_CELL.sub("", _GUARD.sub("", text))
    return whole.startswith(in_cell) if len(cell) == _LONGEST_CELL else whole == in_cell


def _has_the_runs_text(line: _Line) -> bool:
    """An export may be filled in days later, when rows have moved or outputs have changed."""
    given = {name: line.row[name] for name in ("input", "output") if line.row[name]}
    example = line.target.notebook.subjects.examples.for_score(line.target.rows[0]) if given else None
    if example is None:
        return True
    checked = given if example.has_results else given.keys() - {"output"}
    return all(_is_same_text(given[name], as_text(getattr(example, name))) for name in checked)
