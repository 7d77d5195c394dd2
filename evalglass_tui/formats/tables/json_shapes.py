"""Finds the rows in a JSON document: a list, one of pandas' layouts, a map by id, or any of those inside a wrapper."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.formats.logs.fields import Json, mapping, sequence
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.sheet import Cells, Sheet, cell_text, check_size, columns_of, distinct_titles

_LEVELS = 3
LIST = "list"
"""The name of the column that says which list a row is from, where several have rows of one kind."""


def sheet_in(document: Any, path: Path) -> Sheet | None:
    """Returns the rows of a document, or None if it has none."""
    if _is_list_of_rows(document):
        return _sheet(path, _columns_of_list(path, document, "entry"))
    if type(document) is not dict:
        return None
    if columns := _as_pandas_writes(path, document):
        return _sheet(path, columns)
    inside = dict(_values_within(document, _LEVELS))
    lists = {key: value for key, value in inside.items() if _is_list_of_rows(value)}
    if lists:
        return replace(_sheet(path, _columns_of_lists(path, lists)), stored=document)
    maps = [value for value in (document, *inside.values()) if _is_map_of_rows(value)]
    if not maps:
        return None
    rows = max(maps, key=len)
    columns = columns_of(path, list(rows.values()))
    stored = {} if rows is document else document
    return replace(_sheet(path, {"example_id": list(rows), **columns}), stored=stored)


def _sheet(path: Path, columns: dict[str, Cells]) -> Sheet:
    size = len(next(iter(columns.values()), ()))
    check_size(path, size, len(columns))
    return Sheet(path, columns, range(1, size + 1), "entry")


def _is_list_of_rows(value: Any) -> bool:
    return type(value) is list and bool(value) and 2 * sum(type(entry) is dict for entry in value) >= len(value)


def _is_map_of_rows(value: Any) -> bool:
    """Whether a value is an object of several objects that have a key in common."""
    rows = list(mapping(value).values())
    return len(rows) > 1 and all(type(row) is dict and not row.keys().isdisjoint(rows[0]) for row in rows)


def _values_within(document: Json, levels: int) -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        yield key, value
        if type(value) is dict and levels > 1 and not (len(value) > 20 and _is_map_of_rows(value)):
            yield from ((f"{key}.{inner}", found) for inner, found in _values_within(value, levels - 1))


def _columns_of_list(path: Path, rows: list[Any], name: str) -> dict[str, Cells]:
    for number, row in enumerate(rows, 1):
        if type(row) is not dict:
            raise InputError(path, "should be an object, as the others are", f"{name} {number:,}")
    return columns_of(path, rows)


def _columns_of_lists(path: Path, lists: dict[str, list[Any]]) -> dict[str, Cells]:
    """Returns the longest list with scores, and the rows that others add: of other runs, or that failed or raised."""
    main = max(lists, key=lambda name: (_has_scores(lists[name]), len(lists[name])))
    added = {name: rows if name == main else _rows_added(rows, lists[main]) for name, rows in lists.items()}
    added = {name: rows for name, rows in added.items() if rows}
    columns = _columns_of_list(path, [row for rows in added.values() for row in rows], f"{main}, entry")
    return columns | {LIST: [name for name, rows in added.items() for _ in rows]} if len(added) > 1 else columns


def _keys_of(rows: list[Any]) -> dict[str, None]:
    return dict.fromkeys(key for row in rows[:100] for key in mapping(row))


def _has_scores(rows: list[Any]) -> bool:
    return any(names.is_score(key) or names.may_list_scores(key) for key in _keys_of(rows))


def _rows_added(rows: list[Any], main: list[Any]) -> list[Any]:
    """Returns the rows of a list that belong with the main one's, and do not only repeat some of those."""
    keys, main_keys = _keys_of(rows), _keys_of(main)
    shared = [key for key in keys if key in main_keys]
    telling = [key for key in shared if any(names.rank_as(role, key) is not None for role in ("id", "input"))]
    if not telling and 2 * len(shared) <= len(main_keys):
        return []
    compared = shared if _has_scores(rows) else telling or shared
    in_main = {cell_text([mapping(row).get(key) for key in compared]) for row in main}
    new = [row for row in rows if cell_text([mapping(row).get(key) for key in compared]) not in in_main]
    return rows if _has_scores(rows) and (new or len(rows) == len(main)) else new


def _as_pandas_writes(path: Path, document: Json) -> dict[str, Cells] | None:
    """Returns the columns of `{columns, data}`, `{column: {label: cell}}` or `{column: [cell]}`, or else None."""
    titles, data = sequence(document.get("columns")), sequence(document.get("data"))
    if titles and data and all(type(row) is list for row in data):
        for number, row in enumerate(data, 1):
            if len(row) != len(titles):
                raise InputError(path, f"it has {len(row):,} cells for {len(titles):,} columns", f"entry {number:,}")
        columns: dict[str, Cells] = dict(zip(distinct_titles(map(str, titles)), zip(*data, strict=True), strict=True))
        return _with_labels(columns, sequence(document.get("index")), len(data))
    values = list(document.values())
    if len(values) < 2 or not any(map(names.is_known, document)) or type(values[0]) not in (list, dict):
        return None
    if any(type(value) is not type(values[0]) or len(value) != len(values[0]) for value in values):
        return None
    if type(values[0]) is list:
        return None if all(map(_is_list_of_rows, values)) else document
    labels = list(values[0])
    if any(value.keys() != values[0].keys() for value in values) or any(map(names.is_known, labels[:20])):
        return None
    return _with_labels(
        {name: [cells[label] for label in labels] for name, cells in document.items()}, labels, len(labels)
    )


def _with_labels(columns: dict[str, Cells], labels: list[Any], size: int) -> dict[str, Cells]:
    """Returns the columns with a data frame's index as their id, unless it is only the numbers of the rows."""
    are_names = len(labels) == size and not all(str(label).isdecimal() for label in labels)
    return {"id": labels, **columns} if are_names else columns
