"""Scores as a list: one row per score, or one row per example."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import cast

import numpy as np
from rich.text import Text

from evalglass_tui.errors import InputError
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.scores import POOLED, Rows, ScoreTable
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.numbers import number
from evalglass_tui.present.scores.conversation import last_asked
from evalglass_tui.present.scores.ids import IdColumn
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.wording import as_text

NO_MATCH_HINT = "No item matches. Press / to change the filter, or Esc to go back."
_MEASURED = 200

ItemKey = tuple[str | None, str | None, str | None]


def score_value(scores: ScoreTable, row: int) -> Text:
    """An item that does not count shows its cause, never a number."""
    if scores.is_counted[row]:
        return line(number(float(scores.value[row])))
    if scores.status[row] == POOLED:
        return line((POOLED, "muted"))
    return line((scores.why_unscored(row).replace("_", " "), "warn"))


def item_glyph(items: Items, row: int) -> Part:
    return ("✗", "bad") if items.tags["failing"][row] else ("○", "warn") if items.tags["unscored"][row] else " "


def marked_value(items: Items, row: int) -> Text:
    style = "bad" if items.tags["failing"][row] else ""
    return line("✗ " if style else None, score_value(items.scores, row), style=style)


def gist(items: Items, row: int) -> Text:
    """The diagnostic codes, and then the start of the input or, of a chat, its last question."""
    try:
        example = items.examples.for_score(row)
    except InputError:
        example = None
    codes = " ".join(dict.fromkeys(finding.code for finding in items.scores.findings[row]))
    shown = (example.preview or last_asked(example.input) or example.input) if example else None
    start = "" if shown is None else " ".join(as_text(shown)[:300].split())
    return joined("  ", (codes, "warn") if codes else None, (start, "muted") if start else None)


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


def metric_column(scores: ScoreTable) -> Col:
    width = widest(scores.metric.values[:_MEASURED], 6)
    return Col("metric", min(width, 16), width)


def value_width(scores: ScoreTable) -> int:
    extremes = np.nan_to_num([np.fmin.reduce(scores.value, initial=0), np.fmax.reduce(scores.value, initial=0)])
    return widest([*map(number, extremes.tolist()), *scores.status.values], 7)


def items_listing(items: Items, rows: Rows, marks: Callable[[int], Part] | None = None) -> Listing[int]:
    """`marks` says, per score, how it moved since the run before."""
    scores, ids = items.scores, IdColumn(items.scores)

    def cells(row: int) -> list[Cell]:
        return [
            ids.cell(item_glyph(items, row), scores.example_name(scores.example[row])),
            scores.metric[row],
            score_value(scores, row),
            marks(row) if marks else None,
            lambda width: gist(items, row),
        ]

    columns = [
        ids.column,
        metric_column(scores),
        Col("value", value_width(scores), align="right"),
        Col("moved", 10 if marks else 0),
        Col("diagnostics, input", 10, 300, drop=1),
    ]
    return _listing(items, rows, columns, cells)


def examples_listing(items: Items, rows: Rows) -> Listing[int]:
    """`rows` holds one score of each example."""
    scores, ids = items.scores, IdColumn(items.scores)
    names = [metric.name for metric in by_urgency(items.run.metrics.values())]

    def cells(row: int) -> list[Cell]:
        own: dict[str, list[int]] = {}
        for sibling in items.siblings(row).tolist():
            own.setdefault(scores.metric[sibling], []).append(sibling)
        values = (joined(", ", *(marked_value(items, r) for r in own.get(name, ())[:5])) for name in names)
        return [ids.cell(" ", scores.example_name(scores.example[row])), *values]

    least = value_width(scores) + 2
    columns = [ids.column, *(Col(name, widest([name], least, 26), align="right") for name in names)]
    return _listing(items, rows, columns, cells, sideways=True)


def _listing(
    items: Items, rows: Rows, columns: list[Col], cells: Callable[[int], list[Cell]], sideways: bool = False
) -> Listing[int]:
    key, find = partial(item_key, items.scores), partial(find_item, items.scores, rows)
    return Listing(columns, [("", cast(Sequence[int], rows))], cells, NO_MATCH_HINT, key, find, sideways)
