"""The rows of a sheet that are no examples, such as averages, and the check of the totals that a file stores."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui.formats.logs.fields import Json, finite
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import decimal_marks, is_value, read_numbers
from evalglass_tui.formats.tables.sheet import Sheet, cell_text, is_filled
from evalglass_tui.model.checks import Check
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.claims import claim_text
from evalglass_tui.stats.estimates import TOLERANCE

_MEAN = r"averages?|avg|means?|mittelwert|durchschnitt|moyenne|promedio"
_LABEL = re.compile(
    rf"\W{{0,3}}(?:(?:grand|overall|macro|micro)\W)?(?:{_MEAN}|totals?|all|sum|summary|overall|aggregate|median|std|stdev|gesamt)"
    r"(?:\W(?:scores?|results?|accuracy))?\W{0,3}(?:\([^)]{0,50}\)\W{0,3})?",
    re.IGNORECASE,
)
_LABEL_OF_A_MEAN = re.compile(rf"\W*(?:overall\W)?(?:{_MEAN})\W*", re.IGNORECASE)
_PLACEHOLDERS = frozenset(("", "-", "--", "–", "—"))
_LONGEST_LABEL = 60
_SUMMARY = {"summary", "report", "metrics", "totals", "aggregate", "aggregates", "stats", "statistics", "overall"}
_WORDS_FOR_A_MEAN = {"avg", "average", "mean", "rate", "overall"}
_NAMES_OF_A_PASS_RATE = (("accuracy",), ("pass", "rate"), ("success", "rate"))
_COUNTS_OF_OUTCOMES = {"passed", "failed", "correct", "accuracy", "pass_rate"}
_SAME_THING = {"accuracy": "correct", "passed": "pass", "passes": "pass", "successful": "success", "is": ""}


class Total(NamedTuple):
    """A figure that a file stores about all of its rows."""

    name: str
    """The key or the row that holds it."""
    cell: Any
    column: str = ""
    """The column that it is the mean of, if its place says so."""


def rows_that_are_no_examples(sheet: Sheet, keys: Sequence[str], output: str | None) -> dict[int, str]:
    """Returns the rows of totals and of remarks, each with its label. `keys` are the id and input columns."""
    suspects = {len(sheet) - 1}
    has_no_output = list(map(_PLACEHOLDERS.__contains__, sheet.texts(output)))
    for name in keys:
        texts = sheet.texts(name)
        odd = {
            *filter(_is_a_label, compress(texts, has_no_output)),
            *filter(sheet.distinct(name).__contains__, _PLACEHOLDERS),
        }
        if odd:
            suspects.update(row for row, text in enumerate(texts) if text in odd)
    labels = {row: _label_of(sheet, row, keys, output) for row in sorted(suspects)}
    found = {row: label for row, label in labels.items() if label is not None}
    unlabelled = {row for row, label in found.items() if not label}
    if len(unlabelled) < 2:
        return found
    # One row of numbers with no name is a total. Several are examples that lack their id.
    shared = sheet.columns.keys() - _columns_of_their_own(sheet, unlabelled) if len(found) < len(sheet) else ()
    return {
        row: label
        for row, label in found.items()
        if label or not any(is_value(sheet.columns[name][row]) for name in shared)
    }


def _label_of(sheet: Sheet, row: int, keys: Sequence[str], output: str | None) -> str | None:
    """Returns the label of a row that is no example, which may be empty, or None for an example."""
    filled = {
        name: text for name, cells in sheet.columns.items() if (text := cell_text(cells[row])) not in _PLACEHOLDERS
    }
    labels = {name: text for name, text in filled.items() if _is_a_label(text)}
    others = filled.keys() - labels.keys()
    first = next(iter(sheet.columns))
    if list(filled) == [first] and first != keys[-1] and " " in filled[first]:
        return ""  # a remark below the table
    has_label_for_input = output is not None and keys[-1] in labels  # such a row may have been given the next id
    if output in others or not (has_label_for_input or others.isdisjoint(keys)):
        return None
    return next(iter(labels.values()), "")


def _is_a_label(text: str) -> bool:
    return len(text) <= _LONGEST_LABEL and _LABEL.fullmatch(text) is not None


def without_rows(sheet: Sheet, left_out: Collection[int]) -> Sheet:
    """Returns a sheet without some rows, and without the columns that only those fill."""
    rest = sheet.take([row for row in range(len(sheet)) if row not in left_out])
    own = _columns_of_their_own(sheet, left_out)
    return replace(rest, columns={name: cells for name, cells in rest.columns.items() if name not in own})


def _columns_of_their_own(sheet: Sheet, rows: Collection[int]) -> list[str]:
    """Returns the columns that are filled in some of these rows and in no other, as by a last line of totals."""
    filled = [name for name, cells in sheet.columns.items() if any(is_filled(cells[row]) for row in rows)]
    return [
        name
        for name in filled
        if not any(is_filled(cell) and row not in rows for row, cell in enumerate(sheet.columns[name]))
    ]


def stored_totals(sheet: Sheet, left_out: Mapping[int, str]) -> list[Total]:
    """Returns the figures around a sheet's rows, and in one that was left out. One among several is of a part."""
    totals = list(_totals_in(sheet.stored))
    means = [row for row, label in left_out.items() if _LABEL_OF_A_MEAN.fullmatch(label)]
    if len(means) == 1:
        totals += (Total(sheet.place(means[0]), cells[means[0]], name) for name, cells in sheet.columns.items())
    if len(left_out) == 1:
        (row,) = left_out
        totals += (Total(name, sheet.columns[name][row]) for name in _columns_of_their_own(sheet, left_out))
    return totals


def _totals_in(stored: Json) -> Iterator[Total]:
    for key, value in stored.items():
        if type(value) is dict and key.lower() in _SUMMARY:
            yield from _totals_in(value)
        elif finite(value) is not None and type(value) is not bool:
            yield Total(key, value)


def _subject(name: str) -> set[str]:
    return {_SAME_THING.get(word, word) for word in names.words(name)} - _WORDS_FOR_A_MEAN - {""}


def total_checks(
    totals: Sequence[Total], columns: Mapping[str, Sequence[Floats]], scores: Collection[str], sizes: Sequence[int]
) -> Iterator[Check]:
    """Yields a check for each total that is plainly the number of examples, or the mean of one column.

    A file does not say how it treats repeats, errors and gaps, so any usual way will do. `columns` has each metric's
    values in each such way, and `sizes` are the numbers of rows and of examples.
    """
    has_outcomes = any(total.name in _COUNTS_OF_OUTCOMES for total in totals)  # a "total" beside those is a count
    for total in totals:
        numbers = read_numbers([total.cell], decimal_marks([total.cell]))
        stored = float(numbers.values[0])
        if np.isnan(stored) or numbers.ambiguous:
            continue
        if not total.column and (names.is_size(total.name) or (total.name == "total" and has_outcomes)):
            yield _check(total, None, stored, [float(size) for size in sizes], stored in sizes)
        elif metric := _averaged_column(total, columns, scores):
            means = [float(np.nanmean(values)) for values in columns[metric] if not np.isnan(values).all()]
            rounding = _last_place(total.cell) / (100 if numbers.has_percentages else 1)
            rounding = min(rounding, 0.01) if stored in (0, 1) else rounding  # a rate is not rounded to none or all
            scales = (1, 100) if stored > 1 else (1,)
            holds = any(abs(mean * scale - stored) < rounding + TOLERANCE for mean in means for scale in scales)
            if means:
                yield _check(total, metric, stored, means, holds)


def _averaged_column(total: Total, columns: Mapping[str, Sequence[Floats]], scores: Collection[str]) -> str | None:
    """Returns the one column that a total is plainly the mean of, if there is one."""
    if total.column:
        return total.column if total.column in columns else None
    words = names.words(total.name)
    is_a_mean = words == ("accuracy",) or not _WORDS_FOR_A_MEAN.isdisjoint(words)
    alike = [name for name in columns if _subject(name) == _subject(total.name)]
    if not alike and words in _NAMES_OF_A_PASS_RATE:
        alike = [name for name, values in columns.items() if [name] == list(scores) and _are_verdicts(values[0])]
    return alike[0] if is_a_mean and len(alike) == 1 else None


def _are_verdicts(values: Floats) -> bool:
    return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def _last_place(cell: Any) -> float:
    """Returns the worth of the last digit that a number is written with. JSON keeps no zeros at the end."""
    decimals = match[1] if (match := re.search(r"[.,](\d+)", cell_text(cell))) else ""
    return 10.0 ** -len(decimals if type(cell) is str else decimals.rstrip("0"))


def _check(total: Total, metric: str | None, stored: float, recomputed: Sequence[float], holds: bool) -> Check:
    if holds:
        return Check("stored_total", "ok", f"{total.name} agrees with the rows", metric, stored, recomputed[0])
    message = f"{total.name} has {claim_text(stored)}, but the rows give {claim_text(recomputed[0])}"
    return Check("stored_total", "contradicted", message, metric, stored, recomputed[0])
