"""Rows of any origin as named columns, before anything is known of what they mean."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.formats.logs.fields import Json, digest, mapping, mappings
from evalglass_tui.formats.tables import names
from evalglass_tui.json_codec import sorted_json
from evalglass_tui.privacy import public_name

Cells = Sequence[Any]

_MOST_KEYS = 100
"""The most keys that are spread into columns. An object with more is a map, as by document, and stays whole."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of equal length. A cell is any JSON value."""

    path: Path
    columns: Mapping[str, Cells]
    row_numbers: Sequence[int]
    row_noun: str = "row"
    """What those numbers count: "row" as in a spreadsheet, "line" or "entry"."""
    objects: frozenset[str] = frozenset()
    """The columns of objects whose keys are columns too. One is of use only as a whole input, output or reference."""
    named_scores: Mapping[str, str] = field(default_factory=dict)
    """The columns that were made from a metric's name and its score, and so need no guess, each with that name."""
    stored: Json = field(default_factory=dict)
    """What the file holds besides its rows, which may include totals."""
    doubts: Sequence[str] = ()
    """What may have gone wrong in finding the rows."""
    _texts: dict[str | None, list[str]] = field(default_factory=dict, init=False)
    _distinct: dict[str | None, Set[str]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def place(self, row: int) -> str:
        return f"{self.row_noun} {self.row_numbers[row]:,}"

    def take(self, rows: Sequence[int]) -> "Sheet":
        """Returns a sheet of only these rows."""
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, row_numbers=[self.row_numbers[row] for row in rows])

    def texts(self, name: str | None) -> list[str]:
        """Returns a column as texts that are equal where its cells mean the same. With no name, all are empty."""
        if name not in self._texts:
            cells = [""] * len(self) if name is None else self.columns[name]
            try:
                self._texts[name] = list(map(str.strip, cells))
            except TypeError:
                self._texts[name] = list(map(cell_text, cells))
        return self._texts[name]

    def distinct(self, name: str | None) -> Set[str]:
        """Returns the different texts of a column."""
        if name not in self._distinct:
            self._distinct[name] = set(self.texts(name))
        return self._distinct[name]

    def constants(self, columns: Iterable[str]) -> dict[str, str]:
        """Returns those of some columns that have one text wherever they are filled, each with that text."""
        return {name: min(texts) for name in columns if len(texts := self.distinct(name) - {""}) == 1}

    def first_filled(self, name: str, most: int = 50) -> list[Any]:
        """Returns the first few cells of a column that hold something."""
        return list(islice(filter(is_filled, self.columns[name]), most))


def is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if type(cell) is str else cell is not None and cell == cell  # NaN differs from itself


def cell_text(cell: Any) -> str:
    if not is_filled(cell):
        return ""
    return cell.strip() if type(cell) is str else sorted_json(cell)


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > limits.TABLE_COLUMNS:
        raise InputError(path, f"it has more than the limit of {limits.TABLE_COLUMNS:,} columns")
    if rows * columns > limits.TABLE_CELLS:
        raise InputError(path, f"it has more than the limit of {limits.TABLE_CELLS:,} cells")


def distinct_titles(titles: Iterable[str]) -> list[str]:
    """Returns a name for each column. One with no title is named by its place, and a title that recurs is numbered."""
    taken: dict[str, None] = {}
    for place, title in enumerate(titles, 1):
        name = first = " ".join(title.split()) or f"column {place}"
        number = 1
        while name in taken:
            number += 1
            name = f"{first} ({number})"
        taken[name] = None
    return list(taken)


def metric_name(text: str) -> str:
    """Returns the name of a metric that a cell gives. A sentence may be private, so a digest stands for it."""
    return text if public_name(text) == text else f"criterion {digest(text)[:6]}"


def columns_of(path: Path, rows: Sequence[Json]) -> dict[str, Cells]:
    """Returns a column for each key that any of some objects has."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    check_size(path, len(rows), len(keys))
    return {key: [row.get(key) for row in rows] for key in keys}


def flattened(sheet: Sheet) -> Sheet:
    """Returns a sheet with columns for the keys of its objects, joined by dots, and for the scores in its lists."""
    titled: list[tuple[str, Cells]] = []
    objects: set[str] = set()
    named_scores: dict[str, str] = {}

    def add(name: str, cells: Cells) -> None:
        progress.report("reading scores")
        check_size(sheet.path, len(sheet), len(titled) + 1)
        kinds = set(map(type, cells))
        if list in kinds and (by_metric := _listed_scores(name, cells)):
            for title, entries in by_metric.items():
                metric = metric_name(title)
                named_scores[" ".join(f"{name}.{metric}".split())] = title
                for key, column in _parts_of_scores(entries):
                    titled.append((".".join(filter(None, [name, metric, key])), column))
            return
        titled.append((name, cells))
        inner = list(map(mapping, cells)) if dict in kinds else []
        if 0 < len(keys := dict.fromkeys(chain.from_iterable(inner))) <= _MOST_KEYS:
            if 2 * sum(map(bool, inner)) > sum(map(is_filled, cells)):  # among scores, one may tell of an error
                objects.add(" ".join(name.split()))
            for key in keys:
                add(f"{name}.{key}", [row.get(key) for row in inner])

    for name, cells in sheet.columns.items():
        add(name, cells)
    columns = dict(zip(distinct_titles(name for name, _ in titled), (cells for _, cells in titled), strict=True))
    return replace(sheet, columns=columns, objects=frozenset(objects), named_scores=named_scores)


def _listed_scores(name: str, cells: Cells) -> dict[str, list[Json]]:
    """Returns each metric's entry for every row, if the cells are lists of a name and a score. Else it is empty."""
    by_metric: dict[str, list[Json]] = {}
    for row, cell in enumerate(cells if names.may_list_scores(name) else ()):
        entries = mappings(cell)
        titles = [next((str(entry[key]) for key in entry if names.is_metrics_name(key)), "") for entry in entries]
        if not all(titles) or len(by_metric) > _MOST_KEYS:
            return {}
        for metric, entry in zip(distinct_titles(titles), entries, strict=True):
            if metric not in by_metric:
                by_metric[metric] = [{}] * len(cells)
            by_metric[metric][row] = entry
    has_scores = any(names.score_among(entry) for entries in by_metric.values() for entry in entries)
    return by_metric if has_scores else {}


def _parts_of_scores(entries: list[Json]) -> Iterable[tuple[str, Cells]]:
    """Yields the scores of one metric's entries, under no key, and then their other fields."""
    keys = list(dict.fromkeys(chain.from_iterable(entries)))[:_MOST_KEYS]
    score = names.score_among(keys) or ""
    yield "", [entry.get(score) for entry in entries]
    for key in keys:
        if key != score and not names.is_metrics_name(key):
            yield key, [entry.get(key) for entry in entries]
