"""The items of a diff: as a list, side by side, and for export."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from rich.text import Text

from evalglass_tui.model.examples import Example
from evalglass_tui.model.scores import Rows, ScoreTable
from evalglass_tui.number_text import NO_VALUE, distinct_numbers, number
from evalglass_tui.present.agents.partings import runs_parting
from evalglass_tui.present.badges import badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.history.sentences import item_history
from evalglass_tui.present.layout import SideBySide, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.notes.items import note_cells, note_columns
from evalglass_tui.present.scores.attempts import attempts_detail, steps_detail
from evalglass_tui.present.scores.detail import (
    annotation_rows,
    diagnostics_to_show,
    example_with_remarks,
    input_section,
    judge_section,
    metadata_section,
    other_scores,
    output_section,
    reference_section,
)
from evalglass_tui.present.scores.differences import comparison_detail
from evalglass_tui.present.scores.exports import Document, item_documents
from evalglass_tui.present.scores.fields import diagnostics_detail
from evalglass_tui.present.scores.invisible import is_same
from evalglass_tui.present.scores.table import (
    NO_MATCH_HINT,
    IdColumn,
    ItemKey,
    find_item,
    gist_cells,
    history_cell,
    history_column,
    item_key,
    marked_value,
    metric_columns,
    score_number,
    score_value,
    value_width,
)
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.wording import plural

_WORDS_FOR_CROSSING = {"better": ("fixed", "no longer flagged"), "worse": ("broke", "newly flagged")}
"""By move, the word for an item that started or stopped failing: the usual one, and the one after a rescoring."""
_BATCH_ROWS = 200
_ROWS_MEASURED = 50
_CANDIDATE_KEYS = ("value", "status", "validity", "output", "details", "diagnostics")


def move_word(move: str, crossed: bool, is_rescoring: bool) -> str:
    """Returns the word for an item that got better or worse. `crossed` says that it fails on one side only.

    A change in the scoring fixes nothing and breaks nothing, so a rescoring has words of its own.
    """
    if not crossed:
        return f"rated {move}" if is_rescoring else move
    return _WORDS_FOR_CROSSING[move][is_rescoring]


def move_badge(movers: Movers, row: int) -> Text:
    side, side_row = movers.side_of(row)
    move = movers.move(row)
    if movers.is_rescoring and move in ("better", "worse"):
        return badge(move, trusted=False, word=move_word(move, movers.fails_in_one_run_only(row), is_rescoring=True))
    return badge(move or ("repeat" if side.scores.is_example[side_row] else "unpaired"), movers.diff.trusted)


def mover_values(movers: Movers, row: int, is_public: bool = False) -> list[Text]:
    """Returns an item's values in the parent and the candidate, with enough digits to show a move.

    A scorer's own words may quote an example, so they are left out with `is_public`.
    """
    parent_row, candidate_row = movers.pair(row)
    parent_mean, candidate_mean = movers.means(row) or (None, None)
    old = _side_value(movers.parent.scores, parent_row, parent_mean, is_public)
    new = _side_value(movers.candidate.scores, candidate_row, candidate_mean, is_public)
    if isinstance(old, float) and isinstance(new, float) and movers.move(row):
        return list(map(line, distinct_numbers(old, new)))
    return [line(number(value)) if isinstance(value, float) else value for value in (old, new)]


def _side_value(scores: ScoreTable, row: int | None, mean: Mean | None, is_public: bool) -> float | Text:
    """Returns an item's value in one run, which is the mean if it has repeats, or else text to show in its place."""
    if mean and mean.of > 1:
        return float(mean.value)
    if row is None:
        return line((NO_VALUE, "muted"))
    if scores.text_at(row) and not is_public:
        return score_value(scores, row)
    return float(scores.value[row]) if scores.is_counted[row] else score_number(scores, row)


def _paired_repeat(movers: Movers, row: int) -> int | None:
    """Returns the row that stands for all the repeats of this row's example in a diff, or None if none does."""
    if movers.move(row):
        return row
    scores = movers.candidate.scores
    rows = scores.rows_of(scores.metric[row])
    repeats: list[int] = rows[scores.example.codes[rows] == scores.example.codes[row]].tolist()
    return next(filter(movers.move, repeats), None)


def parent_value_line(movers: Movers, row: int, parent_name: str) -> Text:
    """Returns a line that says what a score of the candidate was in the parent, and how it moved."""
    diff = movers.diff
    paired = _paired_repeat(movers, row)
    if paired is None or movers.pair(paired)[0] is None:
        return line((f"not in {parent_name}", "muted"))
    old, new = mover_values(movers, paired)
    is_mean = movers.means(paired) is not None
    needs_more_digits = new.plain != score_value(movers.candidate.scores, row).plain
    now = None
    if is_mean or needs_more_digits:
        now = line(", as a mean of repeats" if is_mean else None, "; now ", new)
    move: Part = None
    if not diff.parent.trusted:
        move = ("(contradicted)", "warn")
    elif not diff.is_compared:
        move = ("(not comparable)", "warn")
    elif movers.flags["changed"][paired]:
        move = move_badge(movers, paired)
    return join_parts("  ", line(old, f" in {parent_name}", now), move)


def _repeats_note(movers: Movers, row: int) -> Piece:
    """Returns a note that an item's values are means of repeats, or None if they are not."""
    if (means := movers.means(row)) is None:
        return None
    counts = f"{plural(means[0].of, 'repeat')} in the parent and {means[1].of:,} in the candidate"
    return line((f"The values are means, of {counts}. Below is the worst of each.", "muted"))


def movers_listing(movers: Movers, rows: Rows, with_gist: bool = True) -> Listing[int]:
    """Returns these rows of a diff as a list. `with_gist` adds the column of diagnostics and input."""
    ids = IdColumn(movers.candidate.scores)
    first_values = [mover_values(movers, row) for row in rows[:_ROWS_MEASURED].tolist()]
    gist_cell = gist_cells()
    history = movers.candidate.history

    def value_column(title: str, place: int, side: Items) -> Col:
        return Col(
            title, widest([title, *(both[place] for both in first_values)], value_width(side.scores)), align="right"
        )

    def cells(row: int) -> list[Cell]:
        side, side_row = movers.side_of(row)
        move = move_badge(movers, row)  # its glyph goes before the id, and its word in the move column
        name = ids.cell(move[:1], side.scores.example_name(side.scores.example[side_row]))
        metric = partial(metric_name, side.run, side.scores.metric[side_row])
        past = history_cell(history if side is movers.candidate else None, side_row)
        notes = note_cells(side, [side_row])
        return [
            name,
            metric,
            *mover_values(movers, row),
            move[2:],
            *notes,
            past,
            gist_cell(side, side_row),
        ]

    def key(row: int) -> ItemKey:
        side, side_row = movers.side_of(row)
        return item_key(side.scores, side_row)

    def find(wanted: ItemKey) -> int | None:
        offset = len(movers.candidate)
        sides = ((movers.candidate, 0, rows < offset), (movers.parent, offset, rows >= offset))
        for side, first_row, is_on_side in sides:
            if (position := find_item(side.scores, rows[is_on_side] - first_row, wanted)) is not None:
                return int(np.flatnonzero(is_on_side)[position])
        return None

    metric_column, value_title = metric_columns(movers.candidate.run, rows)
    columns = [
        ids.column,
        metric_column,
        value_column("parent", 0, movers.parent),
        value_column(f"{value_title} now" if value_title else "now", 1, movers.candidate),
        Col("move", 8),
        *note_columns(movers.candidate, rows),
        history_column(history),
        Col("message, input", 10 if with_gist else 0, 300, drop_order=1),
    ]
    return Listing(columns, [("", cast(Sequence[int], rows))], cells, NO_MATCH_HINT, key, find)


def mover_detail(movers: Movers, row: int) -> Piece:
    """Returns one item of a diff in full, with the parent's score and the candidate's side by side."""
    parent_row, candidate_row = movers.pair(row)
    side, side_row = movers.side_of(row)
    old, old_remarks = (None, None) if parent_row is None else example_with_remarks(movers.parent, parent_row)
    new, new_remarks = (None, None) if candidate_row is None else example_with_remarks(movers.candidate, candidate_row)
    example = new or old
    name = (side.scores.example_name(side.scores.example[side_row]), "strong")
    metric = metric_name(side.run, side.scores.metric[side_row])
    others, all_others = other_scores(side, side_row)
    values = mover_values(movers, row)
    title = join_parts("  ", name, metric, join_parts(" → ", *values), move_badge(movers, row))
    # Where the title gives means, each side shows the value of its one repeat instead.
    old_value, new_value = (None, None) if movers.means(row) else values
    context = [*annotation_rows(side, side_row), ("history", item_history(side.history, side_row)), ("also", others)]
    texts = None
    parting = None
    if old and new and parent_row is not None and candidate_row is not None:
        texts = _texts_of_both_sides(old, new)
        parting = runs_parting(
            (movers.parent, parent_row, old), (movers.candidate, candidate_row, new), movers.move(row)
        )
    elif example:
        texts = _texts_of_one_side(example, is_parents=new is None)
    return spaced(
        stack(title, _repeats_note(movers, row), facts(context), parting or texts),
        parting and texts,
        SideBySide(
            [
                score_side("Parent", movers.parent, parent_row, old_value, old, old_remarks),
                score_side("Candidate", movers.candidate, candidate_row, new_value, new, new_remarks),
            ]
        ),
        SideBySide([metadata_section(example) if example else None, all_others]),
    )


def _texts_of_both_sides(old: Example, new: Example) -> Piece:
    """Returns the texts of an example that both runs have, with the differences marked."""
    if old.stepwise and new.stepwise:
        sides = (("Parent's steps", old), ("Candidate's", new))
        return SideBySide([section(name, steps_detail(side)) for name, side in sides], last_on_top=True)

    def changed(field: str, new_heading: str) -> Piece:
        values = getattr(old, field), getattr(new, field)
        return (
            None if is_same(*values) else comparison_detail((f"Parent's {field}", new_heading), *values, (field, field))
        )

    old_output, new_output = _outputs(old, new)
    outputs = comparison_detail(("Parent's output", "Candidate's"), old_output, new_output, ("output", "output"))
    if old.output is None and new.output is None:  # two missing outputs must not be shown as the same
        outputs = output_section("Output", new)
    has_results = old.has_results and new.has_results
    if not has_results:
        outputs = stack(output_section("Parent's output", old), output_section("Candidate's output", new))
    return stack(
        changed("input", "Edited input") or input_section(new),
        outputs,
        changed("reference", "Edited reference") or reference_section(new),
        *(changed(field, "Candidate's") for field in ("details", "context", "metadata") if has_results),
    )


def _outputs(*sides: Example) -> list[Any]:
    """Returns the examples' outputs. Where both have one for each attempt, those go by the attempts' names."""
    if all(len(side.attempts) > 1 and side.output == [one.output for one in side.attempts] for side in sides):
        return [{attempt.name.lower(): attempt.output for attempt in side.attempts} for side in sides]
    return [side.output for side in sides]


def _texts_of_one_side(example: Example, is_parents: bool) -> Piece:
    """Returns the texts of an example that is known from one run only."""
    if example.stepwise:
        return steps_detail(example)
    output = output_section("Parent's output" if is_parents else "Candidate's output", example)
    return stack(input_section(example), output, reference_section(example))


def score_side(
    role: str, items: Items, row: int | None, value: Text | None, example: Example | None, remarks: Piece
) -> Piece:
    """Returns one run's column of a side-by-side detail: its value, diagnostics, judge and attempts."""
    if row is None:
        return section(role, line(("No score is paired with this one.", "muted")))
    entries = diagnostics_to_show(items.scores.extras(row), example)
    title = line((role, "heading"), "  ", marked_value(items, row, value))
    return stack(title, remarks, diagnostics_detail(entries), judge_section(items, row), attempts_detail(example))


def mover_documents(movers: Movers, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
    """Yields each row for export: the candidate's item, with its move and the parent's value and output."""
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = rows[start : start + _BATCH_ROWS].tolist()
        pairs = [movers.pair(row) for row in batch]
        parent_rows = np.array([before for before, _ in pairs if before is not None], np.intp)
        candidate_rows = np.array([after for _, after in pairs if after is not None], np.intp)
        parent_documents = item_documents(movers.parent, parent_rows, include_forbidden)
        candidate_documents = item_documents(movers.candidate, candidate_rows, include_forbidden)
        for row, (before, after) in zip(batch, pairs, strict=True):
            old = {} if before is None else next(parent_documents)
            if after is None:  # a dropped item is described by the parent, with None for all that a run produces
                new = old | dict.fromkeys([*_CANDIDATE_KEYS, *(old.keys() & {"attempts", "repeats"})])
            else:
                new = next(candidate_documents)
            means = [mean.value if mean.of else None for mean in movers.means(row) or ()]
            parent_mean, candidate_mean = means or (None, None)
            yield new | {
                "move": movers.move(row),
                "parent_value": old.get("value"),
                "parent_output": old.get("output"),
                "parent_mean": parent_mean,
                "mean": candidate_mean,
            }
