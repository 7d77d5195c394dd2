"""The examples of a report: which to list, in what order, and what to show of each."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from rich.text import Text

from evalglass_tui.model.examples import Example
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Mask, Rows
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, facts, section, spaced, stack
from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.notes.items import marks_in_brief
from evalglass_tui.present.report.material import Material
from evalglass_tui.present.reviews.movers import move_badge, mover_detail, mover_values, parent_value_line
from evalglass_tui.present.scores.detail import annotation_rows, example_with_remarks, item_detail, score_evidence
from evalglass_tui.present.scores.differences import comparison_detail
from evalglass_tui.present.scores.fields import is_one_line
from evalglass_tui.present.scores.table import gist, item_glyph, public_id, score_number, score_value
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.review.diff import REAL_MOVES
from evalglass_tui.triage.filter_help import why_nothing_can_fail
from evalglass_tui.triage.items import ORDERS, TROUBLES, Items

STATES = (*REAL_MOVES, *TROUBLES)
"""The words by which a reader can filter the examples."""
_HARMS = ("worse", "lost", "dropped")
_GIST_WIDTH = 120
_SCORES_NAMED = 4
_REPEATS_SHOWN = 10
_GRADES_LISTED = 10
WORST_OF_A_GRADE = 20


class Entry(NamedTuple):
    """One example in a report's list."""

    name: Text
    scores: Piece
    """A line for each of its listed scores."""
    gist: Piece
    detail: Piece
    matches: set[tuple[str, str]]
    """Each pair of a metric and one of STATES that it has. An empty word stands for any."""


class ExampleList:
    """The examples that a filter kept, or else those that failed or moved, the worst first."""

    def __init__(self, material: Material) -> None:
        self._finding = material
        self._movers = material.movers
        self._scored = material.items if material.movers is None else material.movers
        has_other_examples = material.movers is not None or material.chosen is not None
        self.graded = [] if has_other_examples else without_failures(material.items.run)[:_GRADES_LISTED]
        """The metrics whose worst scores are listed, since nothing can fail in them and there are no moves to list."""
        self._has_moved = self._moves_that_count()
        self._rows = self._worst_first()
        self._example_of_row = self._example_numbers()[self._rows]
        self._examples = _first_of_each(self._example_of_row)

    def __len__(self) -> int:
        return len(self._examples)

    def __iter__(self) -> Iterator[Entry]:
        return (self._entry(self._rows[self._example_of_row == example].tolist()) for example in self._examples)

    def _moves_that_count(self) -> Mask:
        """Returns which rows are shown as having moved. Jitter is only if a filter may have asked for it."""
        movers = self._movers
        if movers is None:
            return np.zeros(len(self._finding.items), dtype=bool)
        return movers.flags["changed"] & ~movers.is_jitter if self._finding.chosen is None else movers.flags["changed"]

    def _worst_first(self) -> Rows:
        """Returns the listed rows: those that came to harm, then those that fail or are unscored, then the rest."""
        items, movers, chosen = self._finding.items, self._movers, self._finding.chosen
        by_value = items.order(ORDERS[0])
        groups = [by_value[items.is_in_trouble[by_value]]]
        for metric in self.graded:
            groups.append(by_value[items.scores.metric.is_one_of([metric.name])[by_value]][:WORST_OF_A_GRADE])
        if movers is not None:
            by_move = movers.order(ORDERS[0])
            moved = by_move[(movers.flags["changed"] & ~movers.is_jitter)[by_move]]
            is_harmed = np.any([movers.flags[move][moved] for move in _HARMS], axis=0)
            groups = [moved[is_harmed], *groups, moved[~is_harmed]]
        if chosen is None:
            return _first_of_each(np.concatenate(groups))
        rows = _first_of_each(np.concatenate([*groups, by_value, chosen]))
        return rows[np.isin(rows, chosen)]

    def _example_numbers(self) -> Rows:
        """Returns a number for each row, which all the scores and repeats of an example share in both runs."""
        number_of: dict[str | None, int] = {}
        numbers = []
        for side in self._finding.sides:
            ids = side.scores.example
            by_code = np.array([number_of.setdefault(name, len(number_of)) for name in ids.values], dtype=np.intp)
            numbers.append(np.where(side.scores.is_example, by_code[ids.codes], -1 - side.scores.subject))
        return np.concatenate(numbers)

    def _move(self, row: int) -> str | None:
        """Returns how a row moved, or None if it did not."""
        return self._movers.move(row) if self._movers is not None and self._has_moved[row] else None

    def _entry(self, rows: list[int]) -> Entry:
        side, first = self._scored.side_of(rows[0])
        is_public = self._finding.is_public
        name = public_id(side.scores, first) if is_public else side.scores.example_name(side.scores.example[first])
        return Entry(
            join_parts("  ", (name, "strong"), marks_in_brief(side.notebook, side.siblings(first).tolist())),
            stack(*map(self._score_line, rows[:_SCORES_NAMED]), and_more(len(rows) - _SCORES_NAMED)),
            None if is_public else gist(side, first).at(_GIST_WIDTH),
            None if is_public else self._repeats_in_full(rows),
            {match for row in rows for match in self._matches(row)},
        )

    def _matches(self, row: int) -> Iterator[tuple[str, str]]:
        side, own_row = self._scored.side_of(row)
        troubles = (word for word in TROUBLES if side is self._finding.items and side.flags[word][own_row])
        states = ["", *filter(None, [self._move(row)]), *troubles]
        return product(("", side.scores.metric[own_row]), states)

    def _score_line(self, row: int) -> Text:
        side, own_row = self._scored.side_of(row)
        is_public = self._finding.is_public
        metric = metric_name(side.run, side.scores.metric[own_row])
        if self._movers is not None and self._move(row):
            values = join_parts(" → ", *mover_values(self._movers, row, is_public))
            return join_parts("  ", metric, values, move_badge(self._movers, row))
        value = (score_number if is_public else score_value)(side.scores, own_row)
        return join_parts("  ", metric, line(value, " ", item_glyph(side, own_row)))

    def _repeats_in_full(self, rows: list[int]) -> Piece:
        """Returns the detail of each repeat that has rows of its own. A log folds them, so it has only one."""
        rows_by_repeat: dict[tuple[Items, int], list[int]] = {}
        for row in rows:
            side, own_row = self._scored.side_of(row)
            rows_by_repeat.setdefault((side, side.scores.subject[own_row]), []).append(row)
        shown = map(self._detail, islice(rows_by_repeat.values(), _REPEATS_SHOWN))
        return spaced(*shown, and_more(len(rows_by_repeat) - _REPEATS_SHOWN, " of its repeats"))

    def _detail(self, rows: list[int]) -> Piece:
        """Returns the first of one output's scores in full, and then what is particular to each of the others."""
        side, first = self._scored.side_of(rows[0])
        example, _ = example_with_remarks(side, first)
        if self._movers is None:
            in_full = item_detail(side, first)
        elif self._move(rows[0]):
            in_full = spaced(mover_detail(self._movers, rows[0]), _against_its_reference(example))
        else:
            in_full = item_detail(side, first, parent_value_line(self._movers, first, "the parent"))
        others = []
        for own_row in side.siblings(first).tolist():
            row = own_row + rows[0] - first  # a parent's rows are numbered after the candidate's
            has_own_notes = side.notebook[own_row] != side.notebook[first]
            if own_row != first and (row in rows or has_own_notes):
                notes = facts(annotation_rows(side, own_row)) if has_own_notes else None
                others.append(stack(self._score_line(row), notes, *score_evidence(side, own_row, example)))
        return spaced(in_full, section("Its other scores", *others))


def without_failures(run: Run) -> list[Metric]:
    """Returns the metrics that score items, and in which none could be called failing."""
    return [metric for metric in run.scored_metrics if any(why_nothing_can_fail(run, [metric]))]


def _against_its_reference(example: Example | None) -> Piece:
    """Returns an output against its reference, unless both are short enough to be compared at a glance."""
    if example is None or example.stepwise or len(example.attempts) > 1 or None in (example.output, example.reference):
        return None
    if is_one_line(example.output) and is_one_line(example.reference):
        return None
    return comparison_detail(("Output", "Reference"), example.output, example.reference)


def _first_of_each(numbers: Rows) -> Rows:
    """Returns the numbers without any that has come before."""
    first: Rows = numbers[np.sort(np.unique(numbers, return_index=True)[1])]
    return first
