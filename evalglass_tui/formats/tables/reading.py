"""Reads a CSV, TSV, JSON, JSON Lines or Parquet file as a sheet."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain, compress, count, islice
from pathlib import Path
from statistics import median_low
from typing import Any

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import (
    advising_on_excel,
    open_bytes,
    open_text,
    opens_like_json,
    read_json,
    read_json_lines,
    read_start,
)
from evalglass_tui.formats.logs.recognition import first_line
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import is_value, is_verdict
from evalglass_tui.formats.tables.json_shapes import sheet_in
from evalglass_tui.formats.tables.sheet import Sheet, check_size, columns_of, distinct_titles, flattened
from evalglass_tui.json_codec import round_trip
from evalglass_tui.wording import first_few

_DELIMITERS = [",", ";", "\t", "|"]
_SNIFFED_CHARACTERS = 16_000
_HEADER_WITHIN_ROWS = 30
_LONGEST_TITLE = 80
_BATCH_ROWS = 10_000
_RULE = " \t-=_\xa0"
"""The characters of a row that is empty, or only a line between others."""


class NoRows(InputError):
    """A JSON file is sound, and holds nothing like a table."""


def read_sheet(path: Path) -> Sheet:
    """Reads a file's rows. Raises InputError if it is damaged, or has none."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        sheet = flattened(_parquet(path))
    elif suffix in (".json", ".jsonl", ".ndjson") or opens_like_json(path):
        sheet = flattened(_json(path))
    else:
        sheet = _delimited(path)
    if not len(sheet):
        raise InputError(path, "it has a header and no rows")
    return sheet


def _json(path: Path) -> Sheet:
    if not _is_json_lines(path):
        if sheet := sheet_in(read_json(path, limits.TABLE_BYTES), path):
            return sheet
        raise NoRows(path, "it holds no list of rows")
    rows = []
    line_numbers = []
    for line, value in read_json_lines(path, limits.TABLE_BYTES):
        if type(value) is not dict:
            raise InputError(path, "should be an object, as the first line is", f"line {line.number:,}")
        rows.append(value)
        line_numbers.append(line.number)
    return Sheet(path, columns_of(path, rows), line_numbers, "line")


def _is_json_lines(path: Path) -> bool:
    """Whether a file has an object on each line. People give such files either suffix."""
    if path.suffix.lower() == ".json" and not re.search(r"\}\s*\n\s*\{", read_start(path, limits.MIB)):
        return False
    try:
        return type(first_line(path)) is dict
    except InputError:
        return False


def _parquet(path: Path) -> Sheet:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        how = "In a clone of evalglass-tui, install it again with: pipx install --force '.[parquet]'"
        raise InputError(path, f"reading Parquet needs the extra parquet. {how}") from None
    with open_bytes(path, limits.TABLE_BYTES) as file:
        try:
            parquet = pyarrow.parquet.ParquetFile(file)
            about = parquet.metadata
            check_size(path, about.num_rows, about.num_columns)
            if sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)) > limits.TABLE_BYTES:
                raise InputError(path, f"it inflates to more than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
            table = parquet.read(use_threads=False)
            cells = [_as_json(column.to_pylist()) for column in table.columns]
        except (pyarrow.ArrowException, ValueError, OverflowError) as error:
            raise InputError(path, f"not Parquet, or damaged: {error}") from None
    columns = dict(zip(distinct_titles(table.column_names), cells, strict=True))
    return Sheet(path, columns, range(1, table.num_rows + 1))


def _as_json(cells: list[Any]) -> list[Any]:
    """Returns cells as JSON values. Parquet also has times, decimals and bytes."""
    kinds = set(map(type, cells))
    if Decimal in kinds:
        return [None if cell is None else float(cell) for cell in cells]
    return cells if kinds <= {str, int, float, bool, type(None)} else list(round_trip(cells))


def _delimited(path: Path) -> Sheet:
    with advising_on_excel():
        rows = _split_rows(path)
    above = _header_index(rows[:_HEADER_WITHIN_ROWS])
    if above is None:
        raise InputError(path, f"none of its first {_HEADER_WITHIN_ROWS} rows names the columns")
    header = rows[above]
    width = len(header)
    check_size(path, len(rows), width)
    body = rows[above + 1 :]
    title = header[0]
    odd = [index for index, row in enumerate(body) if len(row) != width or row[0] == title or not row[0].strip(_RULE)]
    is_kept = [True] * len(body)
    usual_width = max(width, median_low(map(len, body))) if odd else width  # each row may end in a separator
    for index in odd:
        row = body[index]
        if not "".join(row).strip(_RULE) or row == header or row[0].startswith("```"):
            is_kept[index] = False
        elif len(row) > usual_width or any(map(str.strip, row[width:])):
            cause = f"it has more cells than the header in row {above + 1}. Put quotes round text with a separator"
            raise InputError(path, cause, f"row {above + index + 2:,}")
        else:
            row[:] = [*row, *[""] * width][:width]
    cells = list(chain.from_iterable(compress(body, is_kept)))
    columns = {name: cells[place::width] for place, name in enumerate(distinct_titles(header))}
    full_rows = [number for number, row in enumerate(rows[:above], 1) if sum(map(bool, row)) >= max(width, 3)]
    doubts = (
        [f"row {above + 1} was taken for the header, so row {first_few(full_rows)} is left out"] if full_rows else []
    )
    return Sheet(path, columns, list(compress(count(above + 2), is_kept)), doubts=doubts)


def _split_rows(path: Path) -> list[list[str]]:
    csv.field_size_limit(limits.LINE_BYTES)
    rows: list[list[str]] = []
    with open_text(path, limits.TABLE_BYTES) as file:
        start = file.read(_SNIFFED_CHARACTERS)
        if not start.strip():
            raise InputError(path, "the file is empty")
        file.seek(0)
        reader = csv.reader(file, delimiter=_delimiter_in(start), skipinitialspace=True, strict=True)
        try:
            for first in reader:
                rows.append(first)
                rows.extend(islice(reader, _BATCH_ROWS))
                check_size(path, len(rows), 1)
                progress.report("reading scores")
        except csv.Error as error:
            cause = f"not CSV: {error}. Is a quote left open, or not doubled inside a cell?"
            raise InputError(path, cause, f"row {len(rows) + 1:,}") from None
    return rows


def _delimiter_in(text: str) -> str:
    if not any(rival in text for rival in _DELIMITERS if rival != ","):
        return ","  # the detector could say nothing else, and takes an eighth of a second to import
    from clevercsv import Detector

    # Only double quotes are read as quotes. The single ones of a printed Python list would mislead the detector.
    dialect = Detector().detect(text.replace("\0", "").replace("'", ""), _DELIMITERS)
    return (dialect and dialect.delimiter) or ","


def _header_index(rows: Sequence[list[str]]) -> int | None:
    """Returns the place of the row that names the columns.

    It is the first wide row of words, unless a later one, before any numbers, is plainly more like a header.
    """
    filled = [[cell for cell in row[: limits.TABLE_COLUMNS] if cell.strip(_RULE)] for row in rows]
    # The first column of a data frame has no title.
    breadths = [len(cells) + bool(cells and not row[0].strip()) for cells, row in zip(filled, rows, strict=True)]
    widest = max(breadths)
    times_in_column = Counter(cell for row in set(map(tuple, rows)) for cell in enumerate(row) if cell[1].strip())

    def likeness(index: int) -> tuple[int, int]:
        titles = [cell for cell in filled[index] if len(cell) <= _LONGEST_TITLE and cell.count(" ") < 3]
        return sum(names.is_known(title) and not is_verdict(title) for title in titles), breadths[index]

    best = None
    for index, cells in enumerate(filled):
        if sum(map(is_value, cells)) > len(cells) // 10:
            if best is not None and breadths[best] == widest:
                break
        elif 2 * breadths[index] > widest:
            has_a_cell_that_recurs = any(times_in_column[cell] > 1 for cell in enumerate(rows[index]))
            if best is None or (likeness(index) > likeness(best) and not has_a_cell_that_recurs):
                best = index
    return best
