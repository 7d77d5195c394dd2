"""Reads a column as numbers, however its cells are written: 0.5, 0,5, 50%, TRUE, yes or pass."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui.formats.logs.fields import number
from evalglass_tui.formats.tables.sheet import Cells, cell_text
from evalglass_tui.model.scores import Floats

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
_WITH_SEPARATORS = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,234, whose mark may stand before decimals or thousands."""
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d+)?") for mark in ".,"}
_AROUND_DIGITS = re.compile(r"^[$€£]\s*|\s*[$€£]$|(?<=\d)[ '’](?=\d{3}(?!\d))")
_UNIT = re.compile(r"(?<=\d) ?(ms|s|secs?|seconds|min|tokens|usd|eur|points|pts)$")
_FRACTION = re.compile(r"(\d{1,4}(?:\.\d+)?) ?/ ?([1-9]\d{0,3})")


class Numbers(NamedTuple):
    """A column as numbers."""

    values: Floats
    """The number in each cell, or NaN."""
    errors: Mapping[str, None] = {}
    """The texts in it that tell of an error."""
    strange: Mapping[str, None] = {}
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


def _plain(cell: Any) -> str:
    return unicodedata.normalize("NFKC", cell_text(cell)).strip().lower().replace("−", "-")


def _digits(text: str) -> str:
    """Returns a plain text without what may stand around and among the digits of a number."""
    return _AROUND_DIGITS.sub("", _UNIT.sub("", text.removesuffix("%").strip()))


def is_value(cell: Any) -> bool:
    """Whether a cell is a number, or true or false, which the title of a column is not."""
    text = _plain(cell)
    return text in ("true", "false", "yes", "no") or bool(_WITH_SEPARATORS.fullmatch(_digits(text)))


def is_nothing(cell: Any) -> bool:
    return _plain(cell) in _NOTHING


def is_an_error(cell: Any) -> bool:
    """Whether a cell in a column of errors tells of one."""
    return bool(cell) and _plain(cell) not in _NO_ERROR


def mostly_numbers(sample: Collection[Any]) -> bool:
    """Whether at least half of some cells are numbers or verdicts. Gaps and errors are not counted."""
    if any(type(cell) in (list, dict) for cell in sample):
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
        value_of: dict[Any, float] = dict.fromkeys(cells, math.nan)
    except TypeError:  # a list or an object
        cells = [cell_text(cell) if type(cell) in (list, dict) else cell for cell in cells]
        value_of = dict.fromkeys(cells, math.nan)
    odd = []
    may_group_by_points = "," in marks_of_file
    for cell in value_of:
        try:
            value = float(cell)
        except (TypeError, ValueError, OverflowError):
            value = math.nan
        if math.isfinite(value) and not (may_group_by_points and type(cell) is str and "." in cell):
            value_of[cell] = value
        else:
            odd.append(cell)
    texts = {cell: _plain(cell) if number(cell) not in (math.inf, -math.inf) else "inf" for cell in odd}
    marks = (
        decimal_marks(value_of) or set(marks_of_file) if any(map(_WITH_SEPARATORS.search, texts.values())) else {"."}
    )
    has_percentages = any(text.endswith("%") for text in texts.values())
    ambiguous = ""
    if has_percentages and (bare := next((cell for cell, value in value_of.items() if value > 1), None)):
        ambiguous = f"{bare} has no % sign where other cells have one, so it may be a percentage or not"
    if len(units := sorted({match[1] for match in map(_UNIT.search, texts.values()) if match})) > 1:
        ambiguous = f"the cells have several units, {' and '.join(units)}"
    errors: dict[str, None] = {}
    strange: dict[str, None] = {}
    for cell, text in texts.items():
        read = _VERDICTS.get(text.rstrip("."), _value(text, max(marks, default=".")))
        if len(marks) != 1 and _EITHER_WAY.fullmatch(_digits(text)):
            ambiguous = f"{cell} may have a decimal mark or a mark for thousands, and no other number shows which"
        if read is not None and math.isfinite(read):
            value_of[cell] = read
        elif text not in _NOTHING:
            (errors if _TELLS_OF_AN_ERROR.search(text) else strange)[cell_text(cell)] = None
            value_of[cell] = PARTIAL if text in _PARTLY else math.nan
    words = {text.rstrip(".") for text in texts.values()}
    return Numbers(
        np.fromiter(map(value_of.__getitem__, cells), np.float64, len(cells)),
        errors,
        strange,
        ambiguous,
        has_verdicts=not words.isdisjoint(_VERDICTS) or any(type(cell) is bool for cell in cells[:100]),
        has_judgements=not words.isdisjoint(_JUDGEMENTS),
        has_percentages=has_percentages,
    )
