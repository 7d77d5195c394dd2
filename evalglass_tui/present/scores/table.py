"""Scores as a list, with one row per score or per example, and the columns and cells that other lists share."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, NamedTuple, cast

import numpy as np
from rich.text import Text

from evalglass_tui.errors import InputError
from evalglass_tui.history.history import History
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.examples import Example
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import POOLED, Rows, ScoreTable
from evalglass_tui.number_text import number
from evalglass_tui.present.history.sentences import pattern_words
from evalglass_tui.present.history.strips import item_seams, item_signs, strip
from evalglass_tui.present.listing import Cell, Col, Listing, SlowCell, widest
from evalglass_tui.present.metrics.names import metric_name, name_column
from evalglass_tui.present.notes.items import note_cells, note_columns
from evalglass_tui.present.scores.fields import grades_for
from evalglass_tui.present.text import Part, join_parts, line, safe, shorten_name
from evalglass_tui.privacy import public_name
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.triage.media import without_media
from evalglass_tui.triage.transcripts.messages import last_user_message
from evalglass_tui.wording import one_line, shortened

NO_MATCH_HINT = "No item matches. Press / to change the filter, or Esc to go back."
_GISTS_KEPT = 200
"""How many gists a list caches. Reading an example can be slow, and the row under the cursor is often redrawn."""
_LONGEST_FINDING = 40
_LONGEST_TITLE = 18
_LONGEST_VALUE = 16
_MARKS_MEASURED = 200
_REPEATS_SHOWN = 5
_IDS_MEASURED = 200
_MARK_WIDTH = 2
_LAST_WORD = re.compile(r"[^\W_]{1,8}$")
_HISTORY_TITLE = "history"
_MOST_SIGNS = 10
_PATTERN_WIDTH = len(" flaky, last 10 failed")

ItemKey = tuple[str | None, str | None, str | None]
"""An item's metric, example and unit, by which the cursor finds it again in another listing."""


def score_value(scores: ScoreTable, row: int) -> Text:
    """Returns a score's value, in its scorer's own words if it has any. One that does not count shows its cause."""
    if text := scores.text_at(row):
        return line(shortened(text, _LONGEST_VALUE))
    return score_number(scores, row)


def score_number(scores: ScoreTable, row: int) -> Text:
    """Returns a score's number or, if it does not count, its cause. Unlike a scorer's words, that may be published."""
    if scores.is_counted[row]:
        return line(number(float(scores.value[row])))
    if scores.status[row] == POOLED:
        return line((POOLED, "muted"))
    return line((scores.why_unscored(row).replace("_", " "), "warn"))


def public_id(scores: ScoreTable, row: int) -> str:
    """Returns the name of a score's example as a pull-request comment may show it."""
    return public_name(scores.example[row]) if scores.is_example[row] else scores.example_name(scores.example[row])


def item_glyph(items: Items, row: int) -> Part:
    if items.flags["failing"][row]:
        return ("✗", "bad")
    return ("○", "warn") if items.flags["unscored"][row] else " "


def marked_value(items: Items, row: int, value: Text | None = None) -> Text:
    """Returns a score's value, marked if it fails. Pass `value` where it needs more digits than usual."""
    style = "bad" if items.flags["failing"][row] else ""
    return line("✗ " if style else None, value or score_value(items.scores, row), style=style)


class Gist(NamedTuple):
    """An item in one line: its first diagnostic or its scorer's note, and then the start of its question."""

    message: Text
    others: Part
    """The count of its further diagnostics."""
    question: Text

    def at(self, width: int) -> Text:
        """Returns the line. A long message gives way to the question, which keeps up to a third of the width."""
        message = self.message.copy()
        kept = min(self.question.cell_len + 2, width // 3) if self.question else 0
        message.truncate(max(width - kept - line(self.others).cell_len, _LONGEST_FINDING), overflow="ellipsis")
        return join_parts("  ", line(message, self.others), self.question)


def gist_cells() -> Callable[..., SlowCell]:
    """Returns a function that takes the arguments of `gist`, and gives a cell. Each list has its own, for the cache."""
    gist_of = lru_cache(_GISTS_KEPT)(gist)
    return lambda *arguments: SlowCell(lambda width: gist_of(*arguments).at(width))


def gist(items: Items, row: int, with_diagnostic: bool = True) -> Gist:
    try:
        example = items.examples.for_score(row)
    except InputError:
        example = None
    findings = items.scores.findings[row] if with_diagnostic else ()
    diagnostic = line()
    if findings:
        diagnostic = line((_start_of(findings[0].message or findings[0].code), "warn"))
    elif with_diagnostic and example:
        diagnostic = line(_scorers_notes(example, items.scores.metric[row]))
    others = (f" +{len(findings) - 1}", "warn") if len(findings) > 1 else None
    first_input = example and (example.input[0] if example.stepwise else example.input)
    shown = (example.preview or last_user_message(first_input) or first_input) if example else None
    return Gist(diagnostic, others, line(None if shown is None else (_start_of(shown), "muted")))


def _scorers_notes(example: Example, metric: str) -> str:
    """Returns the short texts in the metadata of an example's scores in a metric."""
    entries = (grade.metadata.items() for grade in grades_for(example, metric) if isinstance(grade.metadata, dict))
    notes = (f"{key}: {value}" for entry in entries for key, value in entry if isinstance(value, str) and value)
    return ", ".join(dict.fromkeys(note for note in notes if len(note) <= _LONGEST_FINDING and note.isprintable()))


def _start_of(value: Any) -> str:
    return one_line(without_media(as_text(value)), 300)


def means_in_brief(means: Mapping[str, Mean]) -> str:
    each = (f"{name} {number(mean.value)} (n = {mean.of:,})" for name, mean in means.items())
    return f"Mean of these: {', '.join(each)}" if means else ""


def item_key(scores: ScoreTable, row: int) -> ItemKey:
    return scores.metric[row], scores.example[row], scores.unit[row]


def find_item(scores: ScoreTable, rows: Rows, key: ItemKey) -> int | None:
    """Returns an item's position among these rows, or None.

    The example must match; the metric and the unit break ties.
    """
    metric, example, unit = key
    positions = np.flatnonzero(scores.example.codes[rows] == scores.example.code_of.get(example, -1))
    for column, wanted in ((scores.metric, metric), (scores.unit, unit)):
        closer = positions[column.codes[rows[positions]] == column.code_of.get(wanted, -1)]
        positions = closer if len(closer) else positions
    return int(positions[0]) if len(positions) else None


def metric_columns(run: Run, rows: Rows) -> tuple[Col, str]:
    """Returns the column of metrics for a list, and "".

    Where all its rows are of one metric, the column is left out, and that metric's name is returned to head the values.
    """
    codes = run.scores.metric.codes[rows] if len(rows) and rows.max() < len(run.scores) else None
    if codes is None or codes.min() != codes.max():
        return name_column(run.metrics.values(), narrow=16), ""
    return Col("metric", 0), shorten_name(safe(run.scores.metric[rows[0]]), _LONGEST_TITLE)


def value_width(scores: ScoreTable) -> int:
    """Returns the width of a column that shows these scores' values and statuses."""
    extremes = np.nan_to_num([np.fmin.reduce(scores.value, initial=0), np.fmax.reduce(scores.value, initial=0)])
    texts = [shortened(text, _LONGEST_VALUE) for text in scores.text.values[:_IDS_MEASURED]] if scores.text else []
    return widest([*map(number, extremes.tolist()), *scores.status.values, *map(safe, texts)], 7)


def items_listing(items: Items, rows: Rows, marks: Callable[[int], Part] | None = None) -> Listing[int]:
    """Returns a list with a row for each score. `marks` says how a score moved since the run before."""
    scores = items.scores
    ids = IdColumn(items.scores)
    gist_cell = gist_cells()
    history = items.history

    def cells(row: int) -> list[Cell]:
        return [
            ids.cell(item_glyph(items, row), scores.example_name(scores.example[row])),
            partial(metric_name, items.run, scores.metric[row]),
            score_value(scores, row),
            marks(row) if marks else None,
            *note_cells(items, [row]),
            history_cell(history, row),
            gist_cell(items, row),
        ]

    metric_column, value_title = metric_columns(items.run, rows)
    columns = [
        ids.column,
        metric_column,
        Col(value_title or "value", widest([value_title], value_width(scores)), align="right"),
        Col("moved", widest(map(marks, rows[:_MARKS_MEASURED].tolist()), 10) if marks else 0),
        *note_columns(items, rows),
        history_column(history),
        Col("message, input", 10, 300, drop_order=1),
    ]
    return _listing(items, rows, columns, cells)


def examples_listing(items: Items, rows: Rows) -> Listing[int]:
    """Returns a list with a row for each example and a column for each metric. `rows` has one score per example."""
    scores = items.scores
    ids = IdColumn(items.scores)
    names = [metric.name for metric in by_urgency(items.run.metrics.values())]

    def repeats_in_brief(rows: list[int]) -> Text:
        more = (f"+{len(rows) - _REPEATS_SHOWN:,} more", "muted") if len(rows) > _REPEATS_SHOWN else None
        return join_parts(", ", *(marked_value(items, row) for row in rows[:_REPEATS_SHOWN]), more)

    def cells(row: int) -> list[Cell]:
        rows_by_metric: dict[str, list[int]] = {}
        siblings = items.siblings(row).tolist()
        for sibling in siblings:
            rows_by_metric.setdefault(scores.metric[sibling], []).append(sibling)
        notes = note_cells(items, siblings)
        values = (repeats_in_brief(rows_by_metric.get(name, [])) for name in names)
        return [ids.cell(" ", scores.example_name(scores.example[row])), *values, *notes]

    least_width = value_width(scores) + 2
    value_columns = (Col(name, widest([name], least_width, 26), align="right") for name in names)
    columns = [ids.column, *value_columns, *note_columns(items)]
    return _listing(items, rows, columns, cells, sideways=True)


def _listing(
    items: Items, rows: Rows, columns: list[Col], cells: Callable[[int], list[Cell]], sideways: bool = False
) -> Listing[int]:
    key = partial(item_key, items.scores)
    find = partial(find_item, items.scores, rows)
    empty = NO_MATCH_HINT if len(items) else f"The run holds no items. {items.examples.why_missing}".strip()
    return Listing(columns, [("", cast(Sequence[int], rows))], cells, empty, key, find, sideways)


class IdColumn:
    """The column of example ids. Where it is narrow, it first cuts the prefix that the ids share."""

    def __init__(self, scores: ScoreTable) -> None:
        names = [safe(scores.example_name(example)) for example in scores.example.values[:_IDS_MEASURED] if example]
        width = widest(names, 7)
        self.column = Col("  example", _MARK_WIDTH + min(width, 18), _MARK_WIDTH + width)
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        common_prefix = "".join(letters[0] for letters in shared)
        self._shared_start = _LAST_WORD.sub("", common_prefix)  # so that the word in which the ids differ stays whole

    def cell(self, mark: Part, name: str) -> Callable[[int], Text]:
        """Returns the cell for an id, with a `mark` of one character before it."""
        return lambda width: line(mark, " ", shorten_name(safe(name), width - _MARK_WIDTH, self._shared_start))


def _strip_width(history: History) -> int:
    return min(len(history.runs) + sum(history.all_seams), _MOST_SIGNS)


def history_column(history: History | None) -> Col:
    if history is None or not history.has_past:
        return Col(_HISTORY_TITLE, 0)
    width = _strip_width(history)
    return Col(_HISTORY_TITLE, max(width, len(_HISTORY_TITLE)), preferred=width + _PATTERN_WIDTH)


def history_cell(history: History | None, row: int) -> Cell:
    """Returns an item's signs for its recent runs, and its pattern in words too where there is room."""
    if history is None or (item := history.item_of(row)) is None:
        return None

    def draw(width: int) -> Text:
        room = _strip_width(history)
        signs = strip(item_signs(history, item), item_seams(history, item))(room)
        signs.align("right", room)
        return line(signs, " ", pattern_words(history, item)) if width >= room + _PATTERN_WIDTH else signs

    return draw
