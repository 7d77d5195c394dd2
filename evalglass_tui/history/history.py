"""A run and those before it, lined up item by item. Runs are numbered from the oldest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalglass_tui.history.item_index import FAILING, NO_ITEM, ItemIndex, ItemStates
from evalglass_tui.history.patterns import NEVER_SCORED, NO_RUN, PATTERNS, Patterns, patterns_of
from evalglass_tui.history.revisions import CommitRange, Moment, Revisions
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fingerprint, Revision, Run, RunSummary
from evalglass_tui.model.scores import Mask, Rows
from evalglass_tui.wording import plural

Hashes = NDArray[np.int64]
_UNKNOWN = 0


def hashes_of(digests: Mapping[str, str], names: Sequence[str]) -> Hashes:
    """A number for each name. They take a tenth of the memory, and mean nothing to another process."""
    if not digests:
        return np.zeros(len(names), dtype=np.int64)
    return np.array([hash(digests[name]) | 1 if name in digests else _UNKNOWN for name in names], dtype=np.int64)


def _is_known(hashes: Hashes) -> Mask:
    return np.asarray(hashes != _UNKNOWN)


def changes_in(runs: Sequence[Hashes]) -> list[Mask]:
    """For each run, which hashes differ from the last known ones before it."""
    last = runs[0]
    changes = []
    for hashes in runs:
        changes.append(_is_known(hashes) & _is_known(last) & (hashes != last))
        last = np.where(_is_known(hashes), hashes, last)
    return changes


class PastRun(NamedTuple):
    summary: RunSummary
    identity: str
    state: object
    """It changes when the run's files do."""
    outcomes: ItemStates
    example_hashes: Hashes
    """By the code that the example has in the newest run."""
    scoring_hashes: Hashes
    """The same, by metric."""
    unknown: tuple[str, ...]
    """Which of "the examples" and "the scoring" could have been edited unseen."""
    revision: Revision | None = None

    @property
    def time(self) -> float | None:
        return self.summary.ref.made


class Skipped(NamedTuple):
    ref: RunRef
    why: str


class Seam(NamedTuple):
    """Why a change between two runs may not be the application's."""

    incomparable_in: Sequence[Fingerprint] = ()
    is_rescored: bool = False
    edited: int = 0
    """How many of the examples in question were edited."""

    def __bool__(self) -> bool:
        return any(self)


class Break(NamedTuple):
    """The items of one metric that began to fail in one run. Flaky ones are left out."""

    metric: str
    run: int
    last_good: int
    items: Rows
    """Those that have failed ever since."""
    fixed_since: Rows
    passed_earlier: int
    """How many of them have no score in the last good run, and so may have broken before it."""

    @property
    def size(self) -> int:
        return len(self.items) + len(self.fixed_since)


def largest_first(breaks: Iterable[Break]) -> list[Break]:
    """Going by the items that still fail."""
    return sorted(breaks, key=lambda one: (-len(one.items), -len(one.fixed_since), -one.run, one.metric))


class Failures(NamedTuple):
    """The examples that fail a metric in the newest run, by their past."""

    broke: dict[int, int]
    """How many, by the run in which they did. The most come first."""
    chronic: int
    flaky: int
    first_scored: int
    """They count in no earlier run."""


@dataclass(frozen=True, eq=False)
class History:
    index: ItemIndex
    runs: Sequence[PastRun]
    skipped: Sequence[Skipped] = ()
    unread: int = 0
    """How many older runs there are."""
    is_complete: bool = True
    """False while more of those are being read."""
    caveats: Sequence[str] = ()
    """What the format says of following its examples."""
    revisions: Revisions | None = None
    """Given once it is complete."""

    @property
    def newest(self) -> Run:
        return self.index.run

    @property
    def has_past(self) -> bool:
        return len(self.runs) > 1

    @cached_property
    def patterns(self) -> Patterns:
        return patterns_of([run.outcomes.states for run in self.runs])

    @cached_property
    def flags(self) -> dict[str, Mask]:
        """For each pattern, the scores of the newest run that have it."""
        codes = np.append(self.patterns.codes, np.int8(NEVER_SCORED))[self.index.of_row]
        return {name: codes == code for code, name in enumerate(PATTERNS)}

    def prepared(self) -> "History":
        """Do in a worker what the screen would otherwise wait for."""
        _ = self.breaks, self._commits, self.flags, self.all_seams
        return self

    def item_of(self, row: int) -> int | None:
        item = int(self.index.of_row[row])
        return None if item == NO_ITEM else item

    def items_of(self, metric: str) -> Rows:
        own = self.index.of_metric.get(metric, slice(0, 0))
        return np.arange(own.start, own.stop)

    def having(self, pattern: str, items: Rows) -> Rows:
        kept: Rows = items[self.patterns.codes[items] == PATTERNS.index(pattern)]
        return kept

    def failures(self, metric: str) -> Failures:
        items = self.items_of(metric)
        failing = items[self.runs[-1].outcomes.states[items] == FAILING]
        runs, counts = np.unique(self.patterns.since[self.having("broke", failing)], return_counts=True)
        broke = dict(sorted(zip(runs.tolist(), counts.tolist(), strict=True), key=lambda pair: (-pair[1], -pair[0])))
        always = self.having("chronic", failing)
        first_scored = int((self.patterns.scored[failing] == 1).sum())
        return Failures(broke, len(always) - first_scored, len(self.having("flaky", failing)), first_scored)

    @cached_property
    def breaks(self) -> list[Break]:
        found = []
        patterns = self.patterns
        for metric in self.index.of_metric:
            items = self.items_of(metric)
            broke = self.having("broke", items)
            fixed = self.having("fixed", items)
            for run in set(patterns.broke_in[np.concatenate([broke, fixed])].tolist()) - {NO_RUN}:
                still, since_fixed = (group[patterns.broke_in[group] == run] for group in (broke, fixed))
                # Some may have had an error in the run before. The cause is where most of them last passed.
                passed = np.sort(patterns.passed_before_in[still if len(still) else since_fixed])
                last_good = int(passed[(len(passed) - 1) // 2])
                found.append(Break(metric, run, last_good, still, since_fixed, int((passed < last_good).sum())))
        return largest_first(found)

    def break_of(self, metric: str, run: int) -> Break | None:
        return next((one for one in self.breaks if (one.metric, one.run) == (metric, run)), None)

    @cached_property
    def _commits(self) -> dict[tuple[int, int], CommitRange | None]:
        """For the last good and the first bad run of each break."""
        if self.revisions is None:
            return {}
        moments = [Moment(run.time, run.revision) for run in self.runs]
        ends = {(found.last_good, found.run) for found in self.breaks}
        return {(good, bad): self.revisions.between(moments[good], moments[bad]) for good, bad in ends}

    def commits_of(self, found: Break) -> CommitRange | None:
        return self._commits.get((found.last_good, found.run))

    @cached_property
    def incomparable(self) -> list[list[Fingerprint]]:
        """For each run, what keeps it from being compared with the one before."""
        pairs = pairwise(run.summary for run in self.runs)
        return [[], *(list(after.incomparable_in(before).values()) for before, after in pairs)]

    @cached_property
    def edited(self) -> list[Mask]:
        """For each run, the examples that are first known to have been edited in it."""
        return changes_in([run.example_hashes for run in self.runs])

    @cached_property
    def _rescored(self) -> list[Mask]:
        return changes_in([run.scoring_hashes for run in self.runs])

    def seam(self, metric: str | None, items: Rows | None, after: int, up_to: int) -> Seam:
        """Between two runs, for a metric and for some of its items."""
        between = range(after + 1, up_to + 1)
        code = self.newest.scores.metric.code_of.get(metric)
        fingerprints = {one.covers: one for run in between for one in self.incomparable[run]}
        is_rescored = code is not None and any(self._rescored[run][code] for run in between)
        edits = [] if items is None else [self.edited[run][self.index.examples[items]] for run in between]
        return Seam(list(fingerprints.values()), is_rescored, int(np.any(edits, axis=0).sum()))

    def seams(self, metric: str | None, item: int | None = None) -> list[bool]:
        """For each run, whether a seam lies before it."""
        code = self.newest.scores.metric.code_of.get(metric)
        example = None if item is None else self.index.examples[item]
        return [
            bool(differing or (code is not None and rescored[code]) or (example is not None and edited[example]))
            for differing, rescored, edited in zip(self.incomparable, self._rescored, self.edited, strict=True)
        ]

    @cached_property
    def all_seams(self) -> list[bool]:
        """The same, for any metric or item."""
        changes = zip(self.incomparable, self._rescored, self.edited, strict=True)
        return [bool(differing or rescored.any() or edited.any()) for differing, rescored, edited in changes]

    def seam_of(self, found: Break) -> Seam:
        items = found.items if len(found.items) else found.fixed_since
        return self.seam(found.metric, items, found.last_good, found.run)

    @property
    def gaps(self) -> list[str]:
        """Sentences about the runs that are missing from it."""
        gaps = [f"A run was skipped: {skipped.why.removesuffix('.')}." for skipped in self.skipped]
        if not self.is_complete:
            return [*gaps, f"{plural(self.unread, 'older run has', 'older runs have')} not been read yet."]
        if self.unread:
            older = plural(self.unread, "older run was", "older runs were")
            gaps.append(f"{older} not read. evalglass-tui history --last N goes further back.")
        return gaps or ([] if self.has_past else ["There is no earlier run, so no example has a past yet."])
