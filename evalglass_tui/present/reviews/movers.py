"""The items of a diff: as a list, side by side, and for export."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import cast

import numpy as np
from rich.text import Text

from evalglass_tui.model.examples import Example
from evalglass_tui.model.scores import Rows, ScoreTable
from evalglass_tui.number_text import NO_VALUE, number, told_apart
from evalglass_tui.present.badges import badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.history.sentences import item_history
from evalglass_tui.present.layout import SideBySide, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, SlowCell, widest
from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.notes.items import note_cells, note_columns
from evalglass_tui.present.scores.attempts import attempts_detail, steps_detail
from evalglass_tui.present.scores.detail import (
    annotation_rows,
    input_section,
    judge_section,
    metadata_section,
    not_yet_told,
    other_scores,
    output_section,
    reference_section,
    source_row,
)
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.scores.exports import Document, item_documents
from evalglass_tui.present.scores.fields import diagnostics
from evalglass_tui.present.scores.invisible import is_same
from evalglass_tui.present.scores.table import (
    GISTS_KEPT,
    NO_MATCH_HINT,
    IdColumn,
    ItemKey,
    find_item,
    gist,
    history_cell,
    history_column,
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

_WORDS_FOR_CROSSING = {"better": ("fixed", "no longer flagged"), "worse": ("broke", "newly flagged")}
_BATCH = 200
_MEASURED = 50
_OF_THE_CANDIDATE = ("value", "status", "validity", "output", "details", "diagnostics")


def move_word(move: str, crossed: bool, is_rescoring: bool) -> str:
    """Of an item that got better or worse. A change in the scoring fixes nothing, and breaks nothing."""
    if not crossed:
        return f"rated {move}" if is_rescoring else move
    return _WORDS_FOR_CROSSING[move][is_rescoring]


def move_badge(movers: Movers, row: int) -> Text:
    (side, at), move = movers.side_of(row), movers.move(row)
    if movers.is_rescoring and move in ("better", "worse"):
        return badge(move, trusted=False, word=move_word(move, movers.crossed(row), is_rescoring=True))
    return badge(move or ("repeat" if side.scores.is_example[at] else "unpaired"), movers.diff.trusted)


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
        return line((NO_VALUE, "muted"))
    return float(scores.value[at]) if scores.is_counted[at] else score_value(scores, at)


def _paired_repeat(movers: Movers, row: int) -> int | None:
    """Of an example's repeats, one stands for them all in a diff."""
    if movers.move(row):
        return row
    scores = movers.candidate.scores
    rows = scores.rows_of(scores.metric[row])
    repeats: list[int] = rows[scores.example.codes[rows] == scores.example.codes[row]].tolist()
    return next(filter(movers.move, repeats), None)


def in_the_parent(movers: Movers, row: int, parent_name: str) -> Text:
    """What a score of the candidate was in the parent."""
    diff = movers.diff
    paired = _paired_repeat(movers, row)
    if paired is None or movers.pair(paired)[0] is None:
        return line((f"not in {parent_name}", "muted"))
    (old, new), is_mean = values(movers, paired), movers.means(paired) is not None
    needs_more_digits = new.plain != score_value(movers.candidate.scores, row).plain
    now = line(", as a mean of repeats" if is_mean else None, "; now ", new) if is_mean or needs_more_digits else None
    doubt = "contradicted" if not diff.parent.trusted else "" if diff.is_compared else "not comparable"
    move = (f"({doubt})", "warn") if doubt else move_badge(movers, paired) if movers.flags["changed"][paired] else None
    return joined("  ", line(old, f" in {parent_name}", now), move)


def _about_repeats(movers: Movers, row: int) -> Piece:
    if (means := movers.means(row)) is None:
        return None
    counts = f"{plural(means[0].of, 'repeat')} in the parent and {means[1].of:,} in the candidate"
    return line((f"The values are means, of {counts}. Below is the worst of each.", "muted"))


def movers_listing(movers: Movers, rows: Rows, with_gist: bool = True) -> Listing[int]:
    ids = IdColumn(movers.candidate.scores)
    first_values = [values(movers, row) for row in rows[:_MEASURED].tolist()]
    gist_of = lru_cache(GISTS_KEPT)(gist)
    history = movers.candidate.history

    def value_column(title: str, place: int, side: Items) -> Col:
        return Col(title, widest((both[place] for both in first_values), value_width(side.scores)), align="right")

    def cells(row: int) -> list[Cell]:
        (side, at), move = movers.side_of(row), move_badge(movers, row)
        name = ids.cell(move[:1], side.scores.example_name(side.scores.example[at]))
        metric = partial(metric_name, side.run, side.scores.metric[at])
        past = history_cell(history if side is movers.candidate else None, at)
        said = note_cells(side, [at])
        return [name, metric, *values(movers, row), move[2:], *said, past, SlowCell(partial(gist_of, side, at))]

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
        metric_column(movers.candidate.run),
        value_column("parent", 0, movers.parent),
        value_column("now", 1, movers.candidate),
        Col("move", 8),
        *note_columns(movers.candidate, rows),
        history_column(history),
        Col("diagnostics, input", 10 if with_gist else 0, 300, drop=1),
    ]
    return Listing(columns, [("", cast(Sequence[int], rows))], cells, NO_MATCH_HINT, key, find)


def mover_detail(movers: Movers, row: int) -> Piece:
    (before, after), (side, at) = movers.pair(row), movers.side_of(row)
    old, old_remarks = (None, None) if before is None else source_row(movers.parent, before)
    new, new_remarks = (None, None) if after is None else source_row(movers.candidate, after)
    example = new or old
    name = side.scores.example_name(side.scores.example[at]), "strong"
    metric, (others, all_others) = metric_name(side.run, side.scores.metric[at]), other_scores(side, at)
    both = values(movers, row)
    title = joined("  ", name, metric, joined(" → ", *both), move_badge(movers, row))
    was, now = (None, None) if movers.means(row) else both  # under a mean, each side shows the one repeat
    return spaced(
        stack(
            title,
            _about_repeats(movers, row),
            facts([*annotation_rows(side, at), ("history", item_history(side.history, at)), ("also", others)]),
            _both(old, new) if old and new else _one(example, new is None) if example else None,
        ),
        SideBySide(
            [
                score_side("Parent", movers.parent, before, was, old, old_remarks),
                score_side("Candidate", movers.candidate, after, now, new, new_remarks),
            ]
        ),
        SideBySide([metadata_section(example) if example else None, all_others]),
    )


def _both(old: Example, new: Example) -> Piece:
    if old.stepwise and new.stepwise:
        sides = (("Parent's steps", old), ("Candidate's", new))
        return SideBySide([section(name, steps_detail(side)) for name, side in sides], last_on_top=True)

    def changed(field: str, now: str) -> Piece:
        values = getattr(old, field), getattr(new, field)
        return None if is_same(*values) else compared((f"Parent's {field}", now), *values, (field, field))

    outputs = compared(("Parent's output", "Candidate's"), old.output, new.output, ("output", "output"))
    if old.output is None and new.output is None:  # which does not show that they were the same
        outputs = output_section("Output", new)
    if not (has_results := old.has_results and new.has_results):
        outputs = stack(output_section("Parent's output", old), output_section("Candidate's output", new))
    return stack(
        changed("input", "Edited input") or input_section(new),
        outputs,
        changed("reference", "Edited reference") or reference_section(new),
        *(changed(field, "Candidate's") for field in ("details", "context", "metadata") if has_results),
    )


def _one(example: Example, is_parents: bool) -> Piece:
    if example.stepwise:
        return steps_detail(example)
    output = output_section("Parent's output" if is_parents else "Candidate's output", example)
    return stack(input_section(example), output, reference_section(example))


def score_side(
    role: str, items: Items, row: int | None, value: Text | None, example: Example | None, remarks: Piece
) -> Piece:
    if row is None:
        return section(role, line(("No score is paired with this one.", "muted")))
    found = not_yet_told(items.scores.extras(row), example)
    title = line((role, "heading"), "  ", marked_value(items, row, value))
    return stack(title, remarks, diagnostics(found), judge_section(items.run, row), attempts_detail(example))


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
