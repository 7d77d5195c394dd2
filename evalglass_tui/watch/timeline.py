"""The iterations so far. Only the newest, the one before and a pinned one keep their scores in memory."""

import time
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.model.checks import Status
from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.store.history import series
from evalglass_tui.triage.items import Items
from evalglass_tui.watch.movement import Movement

ITERATIONS_KEPT = 50


@dataclass(frozen=True, eq=False)
class Iteration:
    number: int
    time: float
    ref: RunRef
    name: str
    verdict: str
    status: Status
    moved: Movement | None
    """None for the first of its folder."""
    since: int | None
    """The iteration that `moved` is measured from."""


class Timeline:
    def __init__(self) -> None:
        self.iterations: deque[Iteration] = deque(maxlen=ITERATIONS_KEPT)
        self.pinned: Iteration | None = None
        self._held: dict[Iteration, Items] = {}

    @property
    def previous(self) -> Iteration | None:
        """The one before the newest, from the same folder."""
        *earlier, newest = self.iterations or [None]
        return next((i for i in reversed(earlier) if i and newest and i.ref.path == newest.ref.path), None)

    def next_parent(self, record: Path) -> Iteration | None:
        """What a new run in this folder is compared with."""
        choices = (self.pinned, *reversed(self.iterations))
        return next((iteration for iteration in choices if iteration and iteration.ref.path == record), None)

    @property
    def _next_number(self) -> int:
        return self.iterations[-1].number + 1 if self.iterations else 1

    def add_trial(self, trial: Trial, moved: Movement | None) -> None:
        about = trial.ref, trial.name, trial.verdict, trial.status
        self.iterations.append(Iteration(self._next_number, time.time(), *about, moved, None))

    def add(self, items: Items, moved: Movement | None, since: Iteration | None) -> Iteration:
        run, number = items.run, self._next_number
        ref, about = replace(run.ref, identity=run.identity), (run.run_id, run.verdict)
        added = Iteration(number, time.time(), ref, *about, run.status, moved, since.number if since else None)
        self.iterations.append(added)
        # Its folder will be overwritten, so nothing may take today's files for its own.
        self._held[added] = Items(replace(run, ref=replace(ref, role="history")), items.examples)
        self._held = {kept: held for kept, held in self._held.items() if kept in (added, self.previous, self.pinned)}
        return added

    def recall(self, iteration: Iteration) -> Items | RunRef:
        """From memory, or else where the producer's history has it."""
        if (held := self._held.get(iteration)) is not None:
            return held
        ref = iteration.ref
        for copy in series(ref.reports) if ref.reports else ():
            if copy.identity == ref.identity:
                return copy
        raise UserError(f"Iteration {iteration.number} is no longer in memory, and the history has no copy of it.")
