"""The items of a diff: as a list, side by side, and for export."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from rich.text import Text

from evalglass_tui.model.examples import Example
from evalglass_tui.model.scores import Rows, ScoreTable
from evalglass_tui.present.badges import badge
from evalglass_tui.present.layout import Piece, SideBySide, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.numbers import ABSENT, number, told_apart
from evalglass_tui.present.scores.attempts import attempts_detail
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.present.scores.detail import (
    diagnostics,
    input_section,
    judge_section,
    metadata_section,
    not_yet_told,
    source_row,
)
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.scores.exports import Document, item_documents
from evalglass_tui.present.scores.ids import IdColumn
from evalglass_tui.present.scores.table import (
    NO_MATCH_HINT,
    ItemKey,
    find_item,
    gist,
    item_key,
    marked_value,
    metric_column,
    score_value,
    value_width,
)
from evalglass_tui.present.text import joined, line
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.wording import plural

_BATCH = 200
_MEASURED = 50
_OF_THE_CANDIDATE = ("value", "status", "validity", "output", "details", "diagnostics")


def move_badge(movers: Movers, row: int) -> Text:
    side, at = movers.side_of(row)
    return badge(movers.move(row) or ("repeat" if side.scores.is_example[at] else "unpaired"), movers.diff.trusted)


def values(movers: Movers, row: int) -> list[Text]:
    sides = zip((movers.parent.scores, movers.candidate.scores), movers.pair(row), strict=True)
    old, new = map(_value, sides, movers.means(row) or (None, None))
    if isinstance(old, float) and isinstance(new, float) and movers.move(row):
        return list(map(line, told_apart(old, new)))
    return [line(number(value)) if isinstance(value, float) else value for value in (old, new)]


def _value(side: tuple[ScoreTable, int | None], mean: Mean | None) -> float | Text:
    scores, at = side
    if mean and mean.of > 1:
        return float(mean.value)
    if at is None:
        return line((ABSENT, "muted"))
    return float(scores.value[at]) if scores.is_counted[at] else score_value(scores, at)


def _about_repeats(movers: Movers, row: int) -> Piece:
    if (means := movers.means(row)) is None:
        return None
    counts = f"{plural(means[0].of, 'repeat')} in the parent and {means[1].of:,} in the candidate"
    return line((f"The values are means, of {counts}. Below is the worst of each.", "muted"))


def movers_listing(movers: Movers, rows: Rows, with_gist: bool = True) -> Listing[int]:
    ids, first_values = IdColumn(movers.candidate.scores), [values(movers, row) for row in rows[:_MEASURED].tolist()]

    def value_column(title: str, place: int, side: Items) -> Col:
        return Col(title, widest((both[place] for both in first_values), value_width(side.scores)), align="right")

    def cells(row: int) -> list[Cell]:
        (side, at), move = movers.side_of(row), move_badge(movers, row)
        name = ids.cell(move[:1], side.scores.example_name(side.scores.example[at]))
        return [name, side.scores.metric[at], *values(movers, row), move[2:], lambda width: gist(side, at)]

    def key(row: int) -> ItemKey:
        side, at = movers.side_of(row)
        return item_key(side.scores, at)

    def find(wanted: ItemKey) -> int | None:
        offset = len(movers.candidate)
        for side, first, own in ((movers.candidate, 0, rows < offset), (movers.parent, offset, rows >= offset)):
            if (found := find_item(side.scores, rows[own] - first, wanted)) is not None:
                return int(np.flatnonzero(own)[found])
        return None

    columns = [
        ids.column,
        metric_column(movers.candidate.scores),
        value_column("parent", 0, movers.parent),
        value_column("now", 1, movers.candidate),
        Col("move", 8),
        Col("diagnostics, input", 10 if with_gist else 0, 300, drop=1),
    ]
    return Listing(columns, [("", cast(Sequence[int], rows))], cells, NO_MATCH_HINT, key, find)


def mover_detail(movers: Movers, row: int, limit: int) -> Piece:
    (before, after), (side, at) = movers.pair(row), movers.side_of(row)
    old, old_remarks = (None, None) if before is None else source_row(movers.parent, before)
    new, new_remarks = (None, None) if after is None else source_row(movers.candidate, after)
    example = new or old
    name = side.scores.example_name(side.scores.example[at]), "strong"
    title = joined("  ", name, side.scores.metric[at], joined(" → ", *values(movers, row)), move_badge(movers, row))
    return spaced(
        stack(
            title,
            _about_repeats(movers, row),
            _both(old, new, limit) if old and new else _one(example, new is None, limit) if example else None,
        ),
        SideBySide(
            [
                _score("Parent", movers.parent, before, old, old_remarks, limit),
                _score("Candidate", movers.candidate, after, new, new_remarks, limit),
            ]
        ),
        metadata_section(example) if example else None,
    )


def _both(old: Example, new: Example, limit: int) -> Piece:
    given: Piece = input_section(new, limit)
    if old.input != new.input:
        given = compared(("Parent's input", "Edited input"), old.input, new.input, limit)
    reference = _reference(new, limit)
    if old.reference != new.reference:
        reference = compared(("Parent's reference", "Edited reference"), old.reference, new.reference, limit)
    outputs = compared(("Parent's output", "Candidate's"), old.output, new.output, limit)
    also_changed = [
        compared((f"Parent's {name}", "Candidate's"), getattr(old, name), getattr(new, name), limit)
        for name in ("details", "context", "metadata")
        if getattr(old, name) != getattr(new, name)
    ]
    return stack(given, outputs, reference, *also_changed)


def _one(example: Example, is_parents: bool, limit: int) -> Piece:
    output = section("Parent's output" if is_parents else "Candidate's output", readable(example.output, limit))
    return stack(input_section(example, limit), output, _reference(example, limit))


def _reference(example: Example, limit: int) -> Piece:
    return None if example.reference is None else section("Reference", readable(example.reference, limit))


def _score(role: str, items: Items, row: int | None, example: Example | None, remarks: Piece, limit: int) -> Piece:
    if row is None:
        return section(role, line(("No score is paired with this one.", "muted")))
    found = not_yet_told(items.scores.extras(row), example)
    title = line((role, "heading"), "  ", marked_value(items, row))
    return stack(title, remarks, diagnostics(found), judge_section(items.run, row), attempts_detail(example, limit))


def mover_documents(movers: Movers, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH].tolist()
        pairs = [movers.pair(row) for row in batch]
        olds, news = (
            item_documents(side, np.array([p[at] for p in pairs if p[at] is not None], np.intp), include_forbidden)
            for at, side in enumerate((movers.parent, movers.candidate))
        )
        for row, (before, after) in zip(batch, pairs, strict=True):
            old = {} if before is None else next(olds)
            new = (
                old | dict.fromkeys([*_OF_THE_CANDIDATE, *(old.keys() & {"attempts", "repeats"})])
                if after is None
                else next(news)
            )
            moved = {"move": movers.move(row), "parent_value": old.get("value"), "parent_output": old.get("output")}
            means = [mean.value if mean.of else None for mean in movers.means(row) or ()]
            yield new | moved | dict(zip(("parent_mean", "mean"), means or (None, None), strict=True))
