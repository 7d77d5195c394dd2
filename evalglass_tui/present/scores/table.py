"""Scores as a list: one row per score, or one row per example."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, cast

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from evalglass_tui.errors import InputError
from evalglass_tui.history.history import History
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import POOLED, Rows, ScoreTable
from evalglass_tui.number_text import number
from evalglass_tui.present.history.sentences import pattern_words
from evalglass_tui.present.history.strips import item_seams, item_signs, strip
from evalglass_tui.present.listing import Cell, Col, Listing, SlowCell, widest
from evalglass_tui.present.metrics.names import metric_name, name_column
from evalglass_tui.present.notes.items import note_cells, note_columns
from evalglass_tui.present.scores.conversation import last_asked
from evalglass_tui.present.text import Part, joined, line, safe
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.triage.media import without_media
from evalglass_tui.wording import one_line

NO_MATCH_HINT = "No item matches. Press / to change the filter, or Esc to go back."
GISTS_KEPT = 200
"""Reading an example can be slow, and the row under the cursor is drawn again and again."""
_LONGEST_FINDING = 40
_MARKS_MEASURED = 200
_REPEATS_SHOWN = 5

ItemKey = tuple[str | None, str | None, str | None]

_MEASURED = 200
_MARK_WIDTH = 2
_LAST_WORD = re.compile(r"[^\W_]{1,8}$")


def score_value(scores: ScoreTable, row: int) -> Text:
    """An item that does not count shows its cause, never a number."""
    if scores.is_counted[row]:
        return line(number(float(scores.value[row])))
    if scores.status[row] == POOLED:
        return line((POOLED, "muted"))
    return line((scores.why_unscored(row).replace("_", " "), "warn"))


def item_glyph(items: Items, row: int) -> Part:
    return ("✗", "bad") if items.flags["failing"][row] else ("○", "warn") if items.flags["unscored"][row] else " "


def marked_value(items: Items, row: int, value: Text | None = None) -> Text:
    """`value` is given where it needs more digits than usual."""
    style = "bad" if items.flags["failing"][row] else ""
    return line("✗ " if style else None, value or score_value(items.scores, row), style=style)


def gist(items: Items, row: int, with_diagnostic: bool = True) -> Text:
    """What the first diagnostic says, and then the start of the input or, of a chat, its last question."""
    try:
        example = items.examples.for_score(row)
    except InputError:
        example = None
    findings = items.scores.findings[row] if with_diagnostic else ()
    said = line((_start_of(findings[0].message or findings[0].code), "warn")) if findings else line()
    said.truncate(_LONGEST_FINDING, overflow="ellipsis")
    others = (f" +{len(findings) - 1}", "warn") if len(findings) > 1 else None
    given = example and (example.input[0] if example.stepwise else example.input)
    shown = (example.preview or last_asked(given) or given) if example else None
    return joined("  ", line(said, others), None if shown is None else line((_start_of(shown), "muted")))


def _start_of(value: Any) -> str:
    return one_line(without_media(as_text(value)), 300)


def means_in_brief(means: Mapping[str, Mean]) -> str:
    each = (f"{name} {number(mean.value)} (n = {mean.of:,})" for name, mean in means.items())
    return f"Mean of these: {', '.join(each)}" if means else ""


def item_key(scores: ScoreTable, row: int) -> ItemKey:
    return scores.metric[row], scores.example[row], scores.unit[row]


def find_item(scores: ScoreTable, rows: Rows, key: ItemKey) -> int | None:
    """Where an item is among these rows. The example must match; the metric and the unit break ties."""
    metric, example, unit = key
    found = np.flatnonzero(scores.example.codes[rows] == scores.example.code_of.get(example, -1))
    for column, wanted in ((scores.metric, metric), (scores.unit, unit)):
        closer = found[column.codes[rows[found]] == column.code_of.get(wanted, -1)]
        found = closer if len(closer) else found
    return int(found[0]) if len(found) else None


def metric_column(run: Run) -> Col:
    return name_column(run.metrics.values(), narrow=16)


def value_width(scores: ScoreTable) -> int:
    extremes = np.nan_to_num([np.fmin.reduce(scores.value, initial=0), np.fmax.reduce(scores.value, initial=0)])
    return widest([*map(number, extremes.tolist()), *scores.status.values], 7)


def items_listing(items: Items, rows: Rows, marks: Callable[[int], Part] | None = None) -> Listing[int]:
    """`marks` says, per score, how it moved since the run before."""
    scores = items.scores
    ids = IdColumn(items.scores)
    gist_of = lru_cache(GISTS_KEPT)(gist)
    history = items.history

    def cells(row: int) -> list[Cell]:
        return [
            ids.cell(item_glyph(items, row), scores.example_name(scores.example[row])),
            partial(metric_name, items.run, scores.metric[row]),
            score_value(scores, row),
            marks(row) if marks else None,
            *note_cells(items, [row]),
            history_cell(history, row),
            SlowCell(partial(gist_of, items, row)),
        ]

    columns = [
        ids.column,
        metric_column(items.run),
        Col("value", value_width(scores), align="right"),
        Col("moved", widest(map(marks, rows[:_MARKS_MEASURED].tolist()), 10) if marks else 0),
        *note_columns(items, rows),
        history_column(history),
        Col("diagnostics, input", 10, 300, drop=1),
    ]
    return _listing(items, rows, columns, cells)


def examples_listing(items: Items, rows: Rows) -> Listing[int]:
    """`rows` holds one score of each example."""
    scores = items.scores
    ids = IdColumn(items.scores)
    names = [metric.name for metric in by_urgency(items.run.metrics.values())]

    def repeats_in_brief(rows: list[int]) -> Text:
        more = (f"+{len(rows) - _REPEATS_SHOWN:,} more", "muted") if len(rows) > _REPEATS_SHOWN else None
        return joined(", ", *(marked_value(items, row) for row in rows[:_REPEATS_SHOWN]), more)

    def cells(row: int) -> list[Cell]:
        own: dict[str, list[int]] = {}
        siblings = items.siblings(row).tolist()
        for sibling in siblings:
            own.setdefault(scores.metric[sibling], []).append(sibling)
        said = note_cells(items, siblings)
        values = (repeats_in_brief(own.get(name, [])) for name in names)
        return [ids.cell(" ", scores.example_name(scores.example[row])), *values, *said]

    least = value_width(scores) + 2
    of_metrics = (Col(name, widest([name], least, 26), align="right") for name in names)
    columns = [ids.column, *of_metrics, *note_columns(items)]
    return _listing(items, rows, columns, cells, sideways=True)


def _listing(
    items: Items, rows: Rows, columns: list[Col], cells: Callable[[int], list[Cell]], sideways: bool = False
) -> Listing[int]:
    key = partial(item_key, items.scores)
    find = partial(find_item, items.scores, rows)
    return Listing(columns, [("", cast(Sequence[int], rows))], cells, NO_MATCH_HINT, key, find, sideways)


class IdColumn:
    def __init__(self, scores: ScoreTable) -> None:
        names = [safe(scores.example_name(example)) for example in scores.example.values[:_MEASURED] if example]
        width = widest(names, 7)
        self.column = Col("  example", _MARK_WIDTH + min(width, 18), _MARK_WIDTH + width)
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        self._shared_start = _LAST_WORD.sub("", "".join(letters[0] for letters in shared))

    def cell(self, mark: Part, name: str) -> Callable[[int], Text]:
        """`mark` is one character."""
        return lambda width: line(mark, " ", shortened(safe(name), width - _MARK_WIDTH, self._shared_start))


def shortened(name: str, width: int, shared_start: str = "") -> str:
    """What is left out is the end of the shared start and, if that is not enough, the middle of the rest."""
    if cell_len(name) <= width:
        return name
    own = name.removeprefix(shared_start)
    if cell_len(own) < width:
        return f"{set_cell_size(name, width - 1 - cell_len(own))}…{own}"
    lead = "…" if own != name else ""
    end = set_cell_size(own[::-1], max(0, (width - 1) // 2))[::-1]
    return f"{set_cell_size(lead + own, max(0, width - 1 - cell_len(end)))}…{end}"


_TITLE = "history"


_MOST_SIGNS = 10


_WORDS_WIDTH = len(" flaky, last 10 failed")


def _strip_width(history: History) -> int:
    return min(len(history.runs) + sum(history.all_seams), _MOST_SIGNS)


def history_column(history: History | None) -> Col:
    if history is None or not history.has_past:
        return Col(_TITLE, 0)
    width = _strip_width(history)
    return Col(_TITLE, max(width, len(_TITLE)), preferred=width + _WORDS_WIDTH)


def history_cell(history: History | None, row: int) -> Cell:
    """The signs, and the words too where there is room."""
    if history is None or (item := history.item_of(row)) is None:
        return None

    def draw(width: int) -> Text:
        room = _strip_width(history)
        signs = strip(item_signs(history, item), item_seams(history, item))(room)
        signs.align("right", room)
        return line(signs, " ", pattern_words(history, item)) if width >= room + _WORDS_WIDTH else signs

    return draw
