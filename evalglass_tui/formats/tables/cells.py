"""Reads a column as numbers, however its cells are written: 0.5, 0,5, 50%, TRUE, yes or pass."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui.formats.logs.fields import number
from evalglass_tui.formats.tables.sheet import Cells, cell_text
from evalglass_tui.model.scores import Floats
from evalglass_tui.wording import shortened

PARTIAL = 0.5
_JUDGEMENTS = {
    **dict.fromkeys(("pass", "passed", "correct", "✓", "✔", "✅"), 1.0),
    **dict.fromkeys(("fail", "failed", "incorrect", "wrong", "✗", "✘", "❌"), 0.0),
}
_VERDICTS = {
    **_JUDGEMENTS,
    **dict.fromkeys(("true", "yes", "y", "t", "ok", "success", "wahr", "vrai", "verdadero"), 1.0),
    **dict.fromkeys(("false", "no", "n", "f", "failure", "falsch", "faux", "falso"), 0.0),
}
_PARTLY = ("partial", "partially", "partly", "partially correct")
_NOTHING = frozenset(("", "-", "–", "—", "nan", "null", "none", "nil", "na", "n/a", "#n/a", "<na>"))
_NO_ERROR = _NOTHING | {"0", "0.0", "false", "no", "ok", "success", "no error", "[]", "{}"}
_TELLS_OF_AN_ERROR = re.compile(
    r"^#|^err$|error|exception|traceback|time[ds]? ?out|^skip|^failed to|^[-+]?inf(inity)?$"
)
_WITH_SEPARATORS = re.compile(r"[-+]?[\d.,]{0,400}\d(e[-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,234, whose mark may stand before decimals or thousands."""
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d+)?") for mark in ".,"}
_AROUND_DIGITS = re.compile(r"^[$€£] ?| ?[$€£]$|(?<=\d)[ '’](?=\d{3}(?!\d))")
_UNIT = re.compile(r"(?<=\d) ?(ms|s|secs?|seconds|min|tokens|usd|eur|points|pts)$")
_FRACTION = re.compile(r"(\d{1,4}(?:\.\d+)?) ?/ ?([1-9]\d{0,3})")


class Numbers(NamedTuple):
    """A column as numbers."""

    values: Floats
    """The number in each cell, or NaN."""
    errors: Mapping[str, None] = {}
    """The texts in it that tell of an error."""
    unknown_words: Mapping[str, None] = {}
    """Its other texts that are no number or verdict. They have no value, except that "partial" is a half."""
    ambiguous: str = ""
    """A cell that could be either of two numbers, with words for both."""
    has_verdicts: bool = False
    has_judgements: bool = False
    """Whether its verdicts are words such as pass and fail, which say which is the better."""
    has_percentages: bool = False

    def take(self, rows: Sequence[int]) -> "Numbers":
        return self._replace(values=self.values[list(rows)])

    @property
    def counted(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def is_all_zero_or_one(self) -> bool:
        return set(self.counted.tolist()) <= {0, 1}


def _plain(cell: Any) -> str:
    return unicodedata.normalize("NFKC", cell_text(cell)).strip().lower().replace("−", "-")


def _digits(text: str) -> str:
    """Returns a plain text without what may stand around and among the digits of a number."""
    return _AROUND_DIGITS.sub("", _UNIT.sub("", text.removesuffix("%").strip()))


def is_value(cell: Any) -> bool:
    """Whether a cell is a number, or true or false, which the title of a column is not."""
    text = _plain(cell)
    return text in ("true", "false", "yes", "no") or bool(_WITH_SEPARATORS.fullmatch(_digits(text)))


def is_verdict(cell: Any) -> bool:
    return _plain(cell) in _VERDICTS


def is_judgement(cell: Any) -> bool:
    return _plain(cell) in _JUDGEMENTS


def is_an_error(cell: Any) -> bool:
    """Whether a cell in a column of errors tells of one."""
    return bool(cell) and _plain(cell) not in _NO_ERROR


def mostly_numbers(sample: Collection[Any]) -> bool:
    """Whether at least half of some cells are numbers or verdicts. Gaps and errors are not counted."""
    if 2 * sum(type(cell) in (list, dict) for cell in sample) > len(sample):
        return False
    texts = [text for text in map(_plain, sample) if text not in _NOTHING and not _TELLS_OF_AN_ERROR.search(text)]
    readable = sum(text.rstrip(".") in (*_VERDICTS, *_PARTLY) or _value(text, ".") is not None for text in texts)
    return 2 * readable >= len(texts)


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """Returns the marks that surely stand before the decimals of some cells."""
    marks = set()
    for text in (_digits(_plain(cell)) for cell in cells if type(cell) is str):
        if _WITH_SEPARATORS.fullmatch(text) and not _EITHER_WAY.fullmatch(text) and (found := re.findall("[.,]", text)):
            marks.add(found[-1] if found.count(found[-1]) == 1 else _other(found[-1]))
    return marks


def _other(mark: str) -> str:
    return "." if mark == "," else ","


def _value(text: str, usual_mark: str) -> float | None:
    """Returns the number in a plain text. `usual_mark` is the decimal mark of one that could be read either way."""
    if fraction := _FRACTION.fullmatch(text):
        return float(fraction[1]) / float(fraction[2])
    digits = _digits(text)
    if not _WITH_SEPARATORS.fullmatch(digits):
        return None
    mark = next(iter(decimal_marks([digits])), usual_mark)
    if _other(mark) in digits and not _GROUPED[_other(mark)].fullmatch(digits):
        return None
    digits = digits.replace(_other(mark), "").replace(mark, ".")
    with suppress(ValueError):
        return float(f"{digits}e-2" if text.endswith("%") else digits)  # dividing would add a rounding error
    return None


def read_numbers(cells: Cells, marks_of_file: Collection[str] = ()) -> Numbers:
    """Returns a column as numbers. `marks_of_file` are the decimal marks that the file's other numbers have."""
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:  # a list or an object
        cells = [cell_text(cell) if type(cell) in (list, dict) else cell for cell in cells]
        distinct = dict.fromkeys(cells)
    plain = _plain_numbers(distinct, may_group_by_points="," in marks_of_file)
    texts = {cell: "inf" if number(cell) else _plain(cell) for cell in distinct if cell not in plain and cell == cell}
    has_marks = any(_WITH_SEPARATORS.fullmatch(_digits(text)) for text in texts.values())
    marks = (decimal_marks(distinct) or set(marks_of_file)) if has_marks else {"."}
    value_of = dict(plain)
    errors: dict[str, None] = {}
    unknown_words: dict[str, None] = {}
    for cell, text in texts.items():
        value = _VERDICTS.get(text.rstrip("."), _value(text, max(marks, default=".")))
        if value is not None and math.isfinite(value):
            value_of[cell] = value
        elif text not in _NOTHING:
            (errors if _TELLS_OF_AN_ERROR.search(text) else unknown_words)[cell_text(cell)] = None
            value_of[cell] = PARTIAL if text in _PARTLY else math.nan
    words = {text.rstrip(".") for text in texts.values()}
    return Numbers(
        np.fromiter(map(value_of.get, cells, repeat(math.nan)), np.float64, len(cells)),
        errors,
        unknown_words,
        _ambiguity(plain, texts.values(), marks),
        has_verdicts=not words.isdisjoint(_VERDICTS) or any(type(cell) is bool for cell in cells[:100]),
        has_judgements=not words.isdisjoint(_JUDGEMENTS),
        has_percentages=any(text.endswith("%") for text in words),
    )


def _plain_numbers(cells: Iterable[Any], may_group_by_points: bool) -> dict[Any, float]:
    """Returns the value of each cell that is a finite number as Python writes it, which nearly all are."""
    values = {}
    for cell in cells:
        try:
            value = float(cell)
        except (TypeError, ValueError, OverflowError):
            continue
        if math.isfinite(value) and not (may_group_by_points and type(cell) is str and "." in cell):
            values[cell] = value
    return values


def _ambiguity(plain: Mapping[Any, float], others: Collection[str], marks: Collection[str]) -> str:
    """Returns words for a cell that could be either of two numbers, or "" if a column has none."""
    if len(marks) != 1 and (text := next((text for text in others if _EITHER_WAY.fullmatch(_digits(text))), "")):
        return f"{text} may have a decimal mark or a mark for thousands, and no other number shows which"
    if len(units := sorted({match[1] for match in map(_UNIT.search, others) if match})) > 1:
        return f"the cells have several units, {' and '.join(units)}"
    share = next((text for text in others if text.endswith("%") or _FRACTION.fullmatch(text)), "")
    if share and (bare := next((cell for cell, value in plain.items() if value > 1), None)):
        return f"{bare} may be on the scale of {shortened(share, 20)}, or on another"
    return ""
