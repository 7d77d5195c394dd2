"""The items of a diff, ready to filter, sort and slice.

A row is a score of the candidate or, numbered after those, a score of the parent. Of the parent's, only the dropped
ones are listed.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalglass_tui import progress
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.scores import NO_ROWS, Mask, Rows
from evalglass_tui.notes.notebook import STATES
from evalglass_tui.review.advice import slices_of_move
from evalglass_tui.review.diff import MOVES, REAL_MOVES, Diff, MetricDiff, Moves, diff_runs
from evalglass_tui.review.review import Review
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.triage.filter_help import completions
from evalglass_tui.triage.items import Items, Mean
from evalglass_tui.triage.matching import matching
from evalglass_tui.triage.query import Query
from evalglass_tui.triage.slices.findings import Ranking

MOVER_ORDERS = ("worst first", "best first", "as recorded")
UNPAIRED = -1
_GAINS = ("better", "regained", "added")


@dataclass(frozen=True, eq=False)
class Movers:
    diff: Diff
    parent: Items
    candidate: Items
    edited: Collection[str] = ()
    """The ids whose input, reference, context or metadata differs, where that was looked for."""
    is_rescoring: bool = False
    """As far as can be told, the application is the same in both runs, and it is the scoring that changed."""
    _orders: dict[str, Rows] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.order("as recorded"))

    def _rows_of(self, metric: MetricDiff) -> Rows:
        return np.where(metric.after.row == ABSENT, metric.before.row + len(self.candidate), metric.after.row)

    @cached_property
    def _lined_up(self) -> tuple[Moves, Rows, Mask]:
        """Per row: its move, the parent's row for it, and whether its id is repeated."""
        size = len(self.candidate) + len(self.parent)
        offset = len(self.candidate)
        moves = np.full(size, UNPAIRED, dtype=np.int8)
        before = np.full(size, ABSENT, dtype=np.intp)
        repeated = np.zeros(size, dtype=bool)
        for metric in self.diff.metrics.values():
            progress.report("comparing")
            rows = self._rows_of(metric)
            moves[rows], before[rows], repeated[rows] = metric.moves, metric.before.row, metric.repeated
        repeated[:offset] |= (moves[:offset] == UNPAIRED) & self.candidate.scores.is_example
        return moves, before, repeated

    @cached_property
    def _place_in_metric(self) -> Rows:
        places = np.zeros(len(self.candidate) + len(self.parent), dtype=np.intp)
        for metric in self.diff.metrics.values():
            places[self._rows_of(metric)] = np.arange(len(metric.moves))
        return places

    def move(self, row: int) -> str | None:
        """None for a marker, or for a repeat other than the one that stands for its example."""
        code = self._lined_up[0][row]
        return None if code == UNPAIRED else MOVES[code]

    def pair(self, row: int) -> tuple[int | None, int | None]:
        """The parent's row and the candidate's."""
        before = int(self._lined_up[1][row])
        return None if before == ABSENT else before, row if row < len(self.candidate) else None

    def means(self, row: int) -> tuple[Mean, Mean] | None:
        """The parent's and the candidate's, for a row that stands for an example with repeats."""
        if self.move(row) is None or not self._lined_up[2][row]:
            return None
        side, at = self.side_of(row)
        metric = self.diff.metrics[side.scores.metric[at]]
        index = self._place_in_metric[row]
        old, new = (Mean(float(one.value[index]), int(one.counting[index])) for one in (metric.before, metric.after))
        return old, new

    def side_of(self, row: int) -> tuple[Items, int]:
        return (self.candidate, row) if row < len(self.candidate) else (self.parent, row - len(self.candidate))

    @cached_property
    def flags(self) -> dict[str, Mask]:
        moves, _, repeated = self._lined_up
        sides = (self.candidate, self.parent)
        edited = list(self.edited)
        return {
            **{move: moves == MOVES.index(move) for move in REAL_MOVES},
            **{flag: np.concatenate([side.flags[flag] for side in sides]) for flag in self.candidate.flags},
            "changed": (moves != UNPAIRED) & (moves < len(REAL_MOVES)),
            "edited": np.concatenate([side.scores.example.among(edited) for side in sides]),
            "duplicate": repeated,
        }

    def select(self, query: Query, order: str = MOVER_ORDERS[0]) -> Rows:
        rows = self.order(order)
        offset = len(self.candidate)
        keep = np.concatenate([np.ones(offset, dtype=bool), self.flags["dropped"][offset:]])
        for side, part in ((self.candidate, slice(offset)), (self.parent, slice(offset, None))):
            if keep[part].any():
                flags = {flag: mask[part] for flag, mask in self.flags.items()} | dict(side.note_states)
                for pattern, mask in self.candidate.history_flags.items():  # a dropped item has none
                    flags[pattern] = mask if side is self.candidate else np.zeros(len(side), dtype=bool)
                keep[part] = matching(query, side.notebook, side.examples, flags, keep[part])
        return np.compress(keep[rows], rows)

    def order(self, name: str) -> Rows:
        if name not in self._orders:
            self._orders[name] = self._sorted(name)
        return self._orders[name]

    def _sorted(self, name: str) -> Rows:
        moves = self._lined_up[0]
        offset = len(self.candidate)
        if name == "as recorded":
            return np.flatnonzero((moves != UNPAIRED) | (np.arange(len(moves)) < offset))
        by_size = [NO_ROWS]  # sizes compare only within a metric, so the metrics that can gate come first
        for metric in sorted(self.diff.metrics.values(), key=lambda metric: not metric.can_gate):
            progress.report("sorting")
            with np.errstate(over="ignore"):
                size = np.nan_to_num(abs(metric.after.value - metric.before.value))
            rows = self._rows_of(metric)
            by_size.append(rows[np.argsort(-size, kind="stable")])
        rows = np.concatenate([*by_size, np.flatnonzero(moves[:offset] == UNPAIRED)])
        wanted = MOVES if name == "worst first" else sorted(MOVES, key=lambda move: move not in _GAINS)
        rank = np.array([*map(wanted.index, MOVES), len(MOVES)], dtype=np.int8)
        usage = [name for name, metric in self.diff.metrics.items() if metric.is_usage]
        is_usage = np.concatenate([side.scores.metric.among(usage) for side in (self.candidate, self.parent)])
        last = is_usage[rows] * np.int8(len(rank))  # or the jitter of timings would bury the scores that moved
        return rows[np.argsort(rank[moves[rows]] + last, kind="stable")]

    def means_of(self, rows: Rows) -> dict[str, Mean]:
        """In the candidate."""
        return self.candidate.means_of(rows[rows < len(self.candidate)])

    def crossed(self, row: int) -> bool:
        """Whether it fails on one side and not on the other."""
        before, after = self.pair(row)
        if before is None or after is None:
            return False
        return bool(self.parent.flags["failing"][before] != self.candidate.flags["failing"][after])

    def rankings(self, metric: str) -> list[Ranking]:
        """For each kind of move that the metric has, the worst first."""
        counts = self.diff.metrics[metric].counts
        return [self.ranking(metric, move) for move in [m for m in REAL_MOVES if counts[m]] or ["worse"]]

    def ranking(self, metric: str, move: str) -> Ranking:
        return slices_of_move(self.diff.metrics[metric], move, self.parent if move == "dropped" else self.candidate)

    def completions(self, text: str) -> list[tuple[str, str]]:
        return completions(text, self.candidate.notebook, self.candidate.examples, [*self.flags, *STATES, *PATTERNS])

    def filter_warnings(self, query: Query) -> list[str]:
        """A name that either run knows is no warning."""
        of_the_parent = self.parent.filter_warnings(query) if self.flags["dropped"].any() else None
        return [
            warning
            for warning in self.candidate.filter_warnings(query)
            if of_the_parent is None or warning in of_the_parent
        ]

    @property
    def has_forbidden(self) -> bool:
        return self.parent.has_forbidden or self.candidate.has_forbidden


@dataclass(frozen=True, eq=False, kw_only=True)
class ReviewedMovers(Movers):
    review: Review

    @classmethod
    def of(cls, review: Review, parent: Items, candidate: Items) -> "ReviewedMovers":
        assert review.diff is not None
        return cls(review.diff, parent, candidate, review.edited, review=review)


def movers_of(parent: Items, candidate: Items, is_rescoring: bool = False) -> Movers:
    """Pairs the items of two runs. Call it in a worker: it also fills the caches that the screen would wait for."""
    movers = Movers(diff_runs(parent.run, candidate.run), parent, candidate, is_rescoring=is_rescoring)
    _ = movers.order("as recorded"), movers.flags
    return movers
