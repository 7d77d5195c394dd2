"""The iterations so far, and what moved in each. Only the newest, the one before and a pinned one keep their scores."""

import hashlib
import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui import limits
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import modified_time
from evalglass_tui.formats.base import Format
from evalglass_tui.json_codec import canonical_json
from evalglass_tui.model.checks import Status
from evalglass_tui.model.inputs import FROM_A_TASK, RunInputs, input_part
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, RunSummary, Unfinished
from evalglass_tui.notes.agreement import Progress
from evalglass_tui.review.diff import MOVES, REAL_MOVES
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items


class InputsSummary(NamedTuple):
    """A run's inputs as three digests: enough to tell a change in the application from one in its scoring."""

    tested: str
    """The digest of the examples' inputs, and of the application or its recorded outputs."""
    gold: str
    scoring: str
    has_recorded_outputs: bool

    @classmethod
    def of(cls, inputs: RunInputs) -> "InputsSummary | None":
        """Returns the summary of a run's inputs, or None if nothing is known of the application."""
        if inputs.application is None:
            return None
        examples = inputs.examples or {}
        outputs = inputs.outputs or {}
        is_recorded = bool(outputs) and FROM_A_TASK not in outputs.values()
        questions = {name: input_part(digests) for name, digests in examples.items()}
        tested = [questions, outputs, None if is_recorded else inputs.application]
        gold = [examples, None if inputs.contexts_may_vary else inputs.contexts]
        by_metric = [_without_empty(part) for part in (inputs.evaluators, inputs.definitions, inputs.rules)]
        scorers = {name: scorer.settings for name, scorer in inputs.scorers.items()}
        named_files = inputs.settings.scoring_files if inputs.settings else {}
        scoring = [by_metric, scorers, sorted(set(inputs.gradings.values())), named_files]
        return cls(_digest(tested), _digest(gold), _digest(scoring), is_recorded)

    def is_rescoring_of(self, earlier: "InputsSummary") -> bool:
        """Whether the same work was judged anew, so that a score which moved says nothing of the application."""
        return self.tested == earlier.tested and (self.has_recorded_outputs or self != earlier)


def _without_empty(by_metric: Mapping[str, Any] | None) -> dict[str, Any]:
    """Drops the metrics of which nothing is recorded. They come and go while a log is being written."""
    return {name: recorded for name, recorded in (by_metric or {}).items() if recorded}


def _digest(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


@dataclass(frozen=True)
class Movement:
    """What moved between two runs, in counts. It is small enough to keep after their scores are dropped."""

    counts: dict[str, int]
    """The number of items, by move. One that began or ceased to fail is broke or fixed, not worse or better."""
    gates: dict[str, str]
    """The new result of each gate that changed, by the metric's title."""
    identical: bool
    """Whether the two runs have the same identity."""
    why_not_paired: str = ""
    is_rescoring: bool = False
    scoring_changed: bool = False
    examples: int = 0
    """How many distinct examples moved. One that moved in three metrics is in `counts` three times."""


def count_movement(movers: Movers, scoring_changed: bool = False) -> Movement:
    """Sums up what moved between two runs. Metrics of cost and time are left out."""
    counts = Counter(dict.fromkeys(("fixed", "broke", *REAL_MOVES), 0))
    gates: dict[str, str] = {}
    examples: set[str] = set()
    is_unfinished = movers.diff.candidate.unfinished is not None
    for metric in movers.diff.metrics.values():
        if metric.is_usage:
            continue
        is_dropped = metric.moves == MOVES.index("dropped")
        has_moved = (metric.moves < len(REAL_MOVES)) & ~is_dropped
        examples.update(movers.candidate.scores.example.take(metric.after.row[has_moved]))
        if not is_unfinished:
            examples.update(movers.parent.scores.example.take(metric.before.row[is_dropped]))
        counts.update({move: metric.counts[move] for move in REAL_MOVES})
        for move, crossing, ends_failing in (("better", "fixed", False), ("worse", "broke", True)):
            moved = metric.moves == MOVES.index(move)
            was_failing = movers.parent.flags["failing"][metric.before.row[moved]]
            is_failing = movers.candidate.flags["failing"][metric.after.row[moved]]
            crossed = int(np.count_nonzero((was_failing != is_failing) & (is_failing == ends_failing)))
            counts.update({crossing: crossed, move: -crossed})
        result = metric.candidate.effective_result if metric.candidate else None
        if metric.parent and result and result != metric.parent.result:
            gates[metric.title] = result
    if is_unfinished:  # the missing items have not been run yet
        del counts["dropped"]
    identical = movers.diff.parent.identity == movers.diff.candidate.identity
    counts = +counts  # drops the zeros
    scores = (metric for metric in movers.diff.metrics.values() if not metric.is_usage)
    has_news = identical or counts or gates or any(metric.is_paired.any() for metric in scores)
    why_not_paired = "" if has_news else "no item has a score in both runs"
    return Movement(dict(counts), gates, identical, why_not_paired, movers.is_rescoring, scoring_changed, len(examples))


@dataclass(frozen=True, eq=False)
class Iteration:
    """A run that landed during the watch, without its scores."""

    number: int
    time: float
    ref: RunRef
    """The run's reference, with the name and the identity that it was found to have."""
    verdict: str | None
    status: Status
    written: float
    """When the run's file was last modified."""
    moved: Movement | None
    """What moved since an earlier iteration. None if there is none to compare with, as for the first of a series."""
    since: int | None
    """The number of the iteration that `moved` is measured from."""
    unfinished: Unfinished | None
    size: int
    inputs: InputsSummary | None = None
    agreement: list[Progress] = field(default_factory=list)
    """Each metric's agreement with the user's labels.

    The newest iteration's follows the notes file. An older one's stays as it was when the next iteration came.
    """

    def is_continued_by(self, run: Run) -> bool:
        """Whether the run is this one, with more of it written."""
        is_the_same = run.ref.origin != "" and (self.ref.key, self.ref.origin) == (run.ref.key, run.ref.origin)
        return is_the_same and (self.unfinished is not None or self.size < run.size)


class Timeline:
    """The iterations, oldest first, and the scores of the few that are still in memory."""

    def __init__(self) -> None:
        self.iterations: deque[Iteration] = deque(maxlen=limits.ITERATIONS_KEPT)
        self.pinned: Iteration | None = None
        self._in_memory: dict[Iteration, Items] = {}

    @property
    def previous(self) -> Iteration | None:
        """The latest finished iteration before the newest, in the same series."""
        newest_first = list(reversed(self.iterations))
        return _first_in_series(newest_first[1:], newest_first[0].ref) if newest_first else None

    def parent_of_newest(self, chosen: Iteration | None) -> Iteration | None:
        """Returns the iteration to review the newest against: the chosen one, or else the previous one.

        It is never the newest itself, since a review of a run against itself would find nothing, and say promote.
        """
        return self.previous if chosen is None or chosen is self.iterations[-1] else chosen

    def next_parent(self, run: Run) -> Iteration | None:
        """Returns the iteration to compare a new run with: the pinned one or else the latest, in the run's series."""
        pinned_first = (self.pinned, *reversed(self.iterations))
        earlier = (other for other in pinned_first if other and not other.is_continued_by(run))
        return _first_in_series(earlier, run.ref)

    def add(
        self,
        items: Items,
        moved: Movement | None,
        since: Iteration | None,
        written: float,
        inputs: InputsSummary | None = None,
    ) -> None:
        """Adds a run as the newest iteration. A run that has grown takes the place of its earlier state."""
        run = items.run
        number = max((other.number for other in self.iterations), default=0) + 1
        if replaced := next((other for other in self.iterations if other.is_continued_by(run)), None):
            self.iterations.remove(replaced)
            number = replaced.number
        ref = replace(run.ref, name=run.run_id, identity=run.identity)
        added = Iteration(
            number=number,
            time=time.time(),
            ref=ref,
            verdict=run.verdict,
            status=run.status,
            written=written,
            moved=moved,
            since=since.number if since else None,
            unfinished=run.unfinished,
            size=run.size,
            inputs=inputs,
        )
        self.iterations.append(added)
        if replaced and self.pinned is replaced:
            self.pinned = added
        # Marked as history, because the next run overwrites its files.
        self._in_memory[added] = Items(replace(run, ref=replace(run.ref, role="history")), items.examples)
        self._in_memory[added].notebook = items.notebook  # it has digests of text that may soon be overwritten
        self._in_memory = {
            kept: held for kept, held in self._in_memory.items() if kept in (added, self.previous, self.pinned)
        }

    def recall(self, iteration: Iteration, format: Format[Any]) -> Items | RunRef:
        """Returns an iteration's items if they are in memory, or else its copy in the runner's history.

        Raises UserError if there is neither.
        """
        if (held := self._in_memory.get(iteration)) is not None:
            return held
        ref = iteration.ref
        written = iteration.written
        for copy in format.series(RunSummary(ref=ref, run_id=ref.name)):
            is_the_same_file = (copy.key, copy.origin, modified_time(copy.path)) == (ref.key, ref.origin, written)
            if copy.role != "latest" and (is_the_same_file or copy.identity == ref.identity):
                return copy
        raise UserError(f"Iteration {iteration.number} is no longer in memory, and the history has no copy of it.")


def _first_in_series(iterations: Iterable[Iteration], ref: RunRef) -> Iteration | None:
    """Returns the first finished iteration in a run's series. One that was cut off is no measure for a later one."""
    return next(
        (
            other
            for other in iterations
            if (other.ref.format, other.ref.series) == (ref.format, ref.series)
            and other.ref.is_beside(ref)
            and not other.unfinished
        ),
        None,
    )
