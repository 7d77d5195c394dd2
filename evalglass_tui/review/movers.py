"""The items of a diff, ready to filter, sort and slice.

Rows number the candidate's scores first, and then the parent's. Of the parent's scores, only the dropped ones are
listed.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.scores import Codes, Mask, Rows
from evalglass_tui.notes.notebook import STATES
from evalglass_tui.review.advice import slices_of_move
from evalglass_tui.review.diff import MOVES, REAL_MOVES, Diff, MetricDiff, Moves, diff_runs
from evalglass_tui.review.review import Review
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.triage.filter_help import completions
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.triage.matching import matching
from evalglass_tui.triage.query import AGENT_WORDS, Query
from evalglass_tui.triage.slices.findings import Ranking

MOVER_ORDERS = ("worst first", "best first", "as recorded")
UNPAIRED = -1
"""The move of a row that does not stand for an example in the diff."""
_GAINS = ("better", "regained", "added")
_COMINGS_AND_GOINGS = ("lost", "regained", "dropped", "added")
_USAGE_LAST = (False, True)  # or the jitter of timings would bury the scores that moved


class _PairedRows(NamedTuple):
    """What the diff says about each row."""

    moves: Moves
    """The row's index into MOVES, or UNPAIRED."""
    parent_rows: Codes
    """The parent's row for the same example and metric, or ABSENT."""
    is_repeated: Mask
    """Whether the row's example id has several scores."""


@dataclass(frozen=True, eq=False)
class Movers:
    """The items of two runs, each with its move. It offers a list on the screen the same methods as `Items`."""

    diff: Diff
    parent: Items
    candidate: Items
    edited: Collection[str] = ()
    """The ids of the examples whose input, reference, context or metadata differs, if that was checked."""
    is_rescoring: bool = False
    """Whether, as far as can be told, the application is the same in both runs and only the scoring changed."""
    _orders: dict[str, Rows] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.order("as recorded"))

    def _rows_of(self, metric: MetricDiff, places: Rows | slice = slice(None)) -> Rows:
        """Returns the row that stands for each of a metric's examples: the candidate's, or else the parent's."""
        before, after = metric.before.row[places], metric.after.row[places]
        return np.where(after == ABSENT, before + len(self.candidate), after)

    @cached_property
    def _paired_rows(self) -> _PairedRows:
        size = len(self.candidate) + len(self.parent)
        offset = len(self.candidate)
        moves = np.full(size, UNPAIRED, dtype=np.int8)
        parent_rows = np.full(size, ABSENT, dtype=np.int32)
        is_repeated = np.zeros(size, dtype=bool)
        for metric in self.diff.metrics.values():
            progress.report("comparing")
            rows = self._rows_of(metric)
            moves[rows] = metric.moves
            parent_rows[rows] = metric.before.row
            is_repeated[rows] = metric.repeated
        is_repeated[:offset] |= (moves[:offset] == UNPAIRED) & self.candidate.scores.is_example
        return _PairedRows(moves, parent_rows, is_repeated)

    @cached_property
    def _place_in_metric(self) -> Rows:
        """For each row that stands for an example, the example's index in the arrays of its `MetricDiff`."""
        places = np.zeros(len(self.candidate) + len(self.parent), dtype=np.intp)
        for metric in self.diff.metrics.values():
            places[self._rows_of(metric)] = np.arange(len(metric.moves))
        return places

    def move(self, row: int) -> str | None:
        """Returns a row's move, or None for a marker or for a repeat other than the one that stands for its example."""
        code = self._paired_rows.moves[row]
        return None if code == UNPAIRED else MOVES[code]

    def pair(self, row: int) -> tuple[int | None, int | None]:
        """Returns the item's row in the parent and its row in the candidate, with None for a run that lacks it."""
        before = int(self._paired_rows.parent_rows[row])
        parent_row = None if before == ABSENT else before
        candidate_row = row if row < len(self.candidate) else None
        return parent_row, candidate_row

    def means(self, row: int) -> tuple[Mean, Mean] | None:
        """Returns the parent's mean and the candidate's, if the row stands for an example with repeats."""
        if self.move(row) is None or not self._paired_rows.is_repeated[row]:
            return None
        side, row_in_side = self.side_of(row)
        metric = self.diff.metrics[side.scores.metric[row_in_side]]
        index = self._place_in_metric[row]
        old = Mean(float(metric.before.value[index]), int(metric.before.counting[index]))
        new = Mean(float(metric.after.value[index]), int(metric.after.counting[index]))
        return old, new

    def side_of(self, row: int) -> tuple[Items, int]:
        """Returns the items of the run that a row belongs to, and the row's number within them."""
        return (self.candidate, row) if row < len(self.candidate) else (self.parent, row - len(self.candidate))

    @cached_property
    def flags(self) -> dict[str, Mask]:
        """For each word that `is:` takes in a diff, the rows that it keeps. Notes and history add more words."""
        moves, _, repeated = self._paired_rows
        sides = (self.candidate, self.parent)
        edited = list(self.edited)
        return {
            **{move: moves == MOVES.index(move) for move in REAL_MOVES},
            **{flag: np.concatenate([side.flags[flag] for side in sides]) for flag in self.candidate.flags},
            "changed": (moves != UNPAIRED) & (moves < len(REAL_MOVES)),
            "edited": np.concatenate([side.scores.example.is_one_of(edited) for side in sides]),
            "duplicate": repeated,
        }

    def select(self, query: Query, order: str = MOVER_ORDERS[0]) -> Rows:
        """Returns the rows that a query keeps, in one of MOVER_ORDERS."""
        rows = self.order(order)
        offset = len(self.candidate)
        keep = np.concatenate([np.ones(offset, dtype=bool), self.flags["dropped"][offset:]])
        for side, part in ((self.candidate, slice(offset)), (self.parent, slice(offset, None))):
            if keep[part].any():
                flags = {flag: mask[part] for flag, mask in self.flags.items()} | dict(side.note_states)
                for pattern, mask in self.candidate.history_flags.items():  # a dropped item has no history
                    flags[pattern] = mask if side is self.candidate else np.zeros(len(side), dtype=bool)
                keep[part] = matching(query, side.notebook, side.examples, flags, keep[part])
        return np.compress(keep[rows], rows)

    def order(self, name: str) -> Rows:
        """Returns all the listed rows, in one of MOVER_ORDERS."""
        if name not in self._orders:
            self._orders[name] = self._sort_rows(name)
        return self._orders[name]

    def _sort_rows(self, name: str) -> Rows:
        moves = self._paired_rows.moves
        offset = len(self.candidate)
        if name == "as recorded":
            return np.flatnonzero((moves != UNPAIRED) | (np.arange(len(moves)) < offset))
        unpaired = np.flatnonzero(moves[:offset] == UNPAIRED)
        usage = [name for name, metric in self.diff.metrics.items() if metric.is_usage]
        of_usage = self.candidate.scores.metric.is_one_of(usage)[unpaired]
        move_order = MOVES if name == "worst first" else sorted(MOVES, key=lambda move: move not in _GAINS)
        parts: list[Rows] = []
        for is_usage in _USAGE_LAST:
            parts += (self._largest_first(*own) for own in self._kinds_of_move(move_order, is_usage))
            parts.append(unpaired[of_usage == is_usage])
        return np.concatenate(parts)

    def _kinds_of_move(self, moves: Sequence[str], is_usage: bool) -> Iterator[tuple[MetricDiff, str]]:
        """Yields each of these moves with each metric that has it, either the usage metrics or the others."""
        metrics = [metric for metric in self.diff.metrics.values() if metric.is_usage == is_usage]
        metrics.sort(key=lambda metric: not metric.can_gate)  # sizes compare only within a metric
        return ((metric, move) for move in moves for metric in metrics if metric.counts[move])

    def _largest_first(self, metric: MetricDiff, move: str) -> Rows:
        """Returns the rows that made one move in one metric."""
        progress.report("sorting")
        places = np.flatnonzero(metric.moves == MOVES.index(move))
        with np.errstate(over="ignore"):
            size = np.nan_to_num(abs(metric.after.value[places] - metric.before.value[places]))
        return self._rows_of(metric, places[np.argsort(-size, kind="stable")])

    def means_of(self, rows: Rows) -> dict[str, Mean]:
        """Returns the candidate's mean in each metric over these rows."""
        return self.candidate.means_of(rows[rows < len(self.candidate)])

    def fails_in_one_run_only(self, row: int) -> bool:
        """Whether the row's item fails in one run and not in the other."""
        before, after = self.pair(row)
        if before is None or after is None:
            return False
        return bool(self.parent.flags["failing"][before] != self.candidate.flags["failing"][after])

    def rankings(self, metric: str) -> list[Ranking]:
        """Returns a ranking of slices for each kind of move that the metric has, the worst kind first."""
        counts = self.diff.metrics[metric].counts
        moves = [move for move in REAL_MOVES if counts[move]] or ["worse"]
        return [self.ranking(metric, move) for move in moves]

    def ranking(self, metric: str, move: str) -> Ranking:
        side = self.parent if move == "dropped" else self.candidate
        return slices_of_move(self.diff.metrics[metric], move, side)

    def completions(self, text: str) -> list[tuple[str, str]]:
        flags = [*self.flags, *AGENT_WORDS, *STATES, *PATTERNS]
        return completions(text, self.candidate.notebook, self.candidate.examples, flags)

    def filter_warnings(self, query: Query) -> list[str]:
        """Returns the warnings about a query. If dropped items are listed, a name that either run knows gives none."""
        if not self.flags["dropped"].any():
            return self.candidate.filter_warnings(query)
        parent_warnings = self.parent.filter_warnings(query)
        return [warning for warning in self.candidate.filter_warnings(query) if warning in parent_warnings]

    @property
    def has_forbidden(self) -> bool:
        """Whether either run has text that a data policy forbids, or may forbid, exporting."""
        return self.parent.has_forbidden or self.candidate.has_forbidden


@dataclass(frozen=True, eq=False, kw_only=True)
class ReviewedMovers(Movers):
    """The items of a diff, together with the review that the diff belongs to."""

    review: Review

    @classmethod
    def of(cls, review: Review, parent: Items, candidate: Items) -> "ReviewedMovers":
        assert review.diff is not None
        return cls(review.diff, parent, candidate, review.edited, review=review)

    @cached_property
    def steady_amounts(self) -> list[str]:
        """The costs and times whose mean has not moved. They move a little in every item, which is no news."""

        def is_steady(metric: MetricDiff) -> bool:
            fall = self.review.falls.get(metric.name)
            if metric.delta.outcome == "improvement":
                return False
            if metric.is_usage:
                return not (fall and fall.is_regression)
            return bool(fall and fall.margins.is_amount and metric.direction and fall.finding == "none")

        return [name for name, metric in self.diff.metrics.items() if is_steady(metric)]

    @cached_property
    def is_jitter(self) -> Mask:
        """For each row, whether it only went up or down in one of `steady_amounts`."""
        sides = (self.candidate, self.parent)
        is_steady = np.concatenate([side.scores.metric.is_one_of(self.steady_amounts) for side in sides])
        is_jitter: Mask = is_steady & ~np.any([self.flags[move] for move in _COMINGS_AND_GOINGS], 0)
        return is_jitter

    def worst(self, most: int) -> tuple[Rows, int]:
        """Returns the first few rows that changed, jitter aside, and how many more there are. It sorts no others."""
        kinds = [kind for is_usage in _USAGE_LAST for kind in self._kinds_of_move(REAL_MOVES, is_usage)]
        rows = (
            row
            for metric, move in kinds
            if move in _COMINGS_AND_GOINGS or metric.name not in self.steady_amounts
            for row in self._largest_first(metric, move)
        )
        shown = np.fromiter(islice(rows, most), np.intp)
        return shown, sum(metric.counts[move] for metric, move in kinds) - len(shown) if len(shown) else 0


def movers_of(parent: Items, candidate: Items, is_rescoring: bool = False) -> Movers:
    """Pairs the items of two runs. Call it in a worker: it also fills the caches that the screen would wait for."""
    movers = Movers(diff_runs(parent.run, candidate.run), parent, candidate, is_rescoring=is_rescoring)
    _ = movers.order("as recorded"), movers.flags
    return movers
