"""A run and those before it, lined up item by item. Runs are numbered from the oldest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalglass_tui.history.item_index import FAILING, NO_ITEM, PASSING, ItemIndex, ItemStates
from evalglass_tui.history.noise import chance_of_break, chance_of_streak, recoveries
from evalglass_tui.history.patterns import NEVER_SCORED, NO_RUN, PATTERNS, Patterns, patterns_of
from evalglass_tui.history.revisions import CommitRange, Moment, Revisions
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fingerprint, Revision, Run, RunSummary
from evalglass_tui.model.scores import Mask, Rows
from evalglass_tui.stats.estimates import ALPHA
from evalglass_tui.wording import plural

Hashes = NDArray[np.int64]
_UNKNOWN = 0


def hashes_of(digests: Mapping[str, str], names: Sequence[str]) -> Hashes:
    """Returns a hash of each name's digest, or 0 where it has none.

    The hashes take a tenth of the digests' memory, and mean nothing to another process. Each is made odd, so that
    none is taken for _UNKNOWN.
    """
    if not digests:
        return np.zeros(len(names), dtype=np.int64)
    return np.array([hash(digests[name]) | 1 if name in digests else _UNKNOWN for name in names], dtype=np.int64)


def _is_known(hashes: Hashes) -> Mask:
    return np.asarray(hashes != _UNKNOWN)


def _changes_in(runs: Sequence[Hashes]) -> list[Mask]:
    """Returns, for each run, which hashes differ from the last known ones before it."""
    last = runs[0]
    changes = []
    for hashes in runs:
        changes.append(_is_known(hashes) & _is_known(last) & (hashes != last))
        last = np.where(_is_known(hashes), hashes, last)
    return changes


class PastRun(NamedTuple):
    """What a history keeps of one run."""

    summary: RunSummary
    identity: str
    files_state: object
    """A value that changes when the run's files do, so that an unchanged run need not be read again."""
    outcomes: ItemStates
    example_hashes: Hashes
    """A hash of each example's version, indexed by the code that the example has in the newest run."""
    scoring_hashes: Hashes
    """A hash of how each metric was scored, indexed by the code that the metric has in the newest run."""
    unknown: tuple[str, ...]
    """Which of "the examples" and "the scoring" could have been edited unseen."""
    revision: Revision | None = None

    @property
    def time(self) -> float | None:
        return self.summary.ref.made_at


class Skipped(NamedTuple):
    """An earlier run that was left out of the history, with the reason."""

    ref: RunRef
    why: str


class Seam(NamedTuple):
    """The reasons why a change between two runs may not be the application's. It is false if there are none."""

    incomparable_in: Sequence[Fingerprint] = ()
    is_rescored: bool = False
    """Whether the metric's scoring changed."""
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
    """The items that have failed ever since."""
    fixed_since: Rows
    passed_earlier: int
    """How many of the items have no score in the last good run, and so may have broken before it."""
    is_beyond_noise: bool = True
    alongside: "tuple[Break, ...]" = ()
    """Where it stands for a whole event: the smaller breaks that other metrics have in the same run."""

    @property
    def size(self) -> int:
        return len(self.items) + len(self.fixed_since)


def largest_first(breaks: Iterable[Break]) -> list[Break]:
    """Sorts breaks by how many of their items still fail, the most first."""
    return sorted(breaks, key=lambda break_: (-len(break_.items), -len(break_.fixed_since), -break_.run, break_.metric))


def as_events(breaks: Iterable[Break]) -> list[Break]:
    """Returns the first break of each run, with the others of that run alongside it."""
    by_run: dict[int, list[Break]] = {}
    for break_ in breaks:
        by_run.setdefault(break_.run, []).append(break_)
    return [first._replace(alongside=tuple(others)) for first, *others in by_run.values()]


class Failures(NamedTuple):
    """Counts of the examples that fail a metric in the newest run, by their past."""

    broke: dict[int, int]
    """How many broke in each run, by the run's number. The largest count comes first."""
    chronic: int
    flaky: int
    first_scored: int
    """How many have no score that counts in any earlier run."""


@dataclass(frozen=True, eq=False)
class History:
    """The results of the newest run's items, in that run and in those before it."""

    index: ItemIndex
    runs: Sequence[PastRun]
    """The runs, oldest first."""
    skipped: Sequence[Skipped] = ()
    unread: int = 0
    """How many older runs have not been read."""
    is_complete: bool = True
    """Whether reading has finished. It is False while more of the older runs are being read."""
    caveats: Sequence[str] = ()
    """Sentences on what can differ between the runs without being seen, or make their order a guess."""
    revisions: Revisions | None = None
    """The source of the commits between runs. It is None until the history is complete."""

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
        """For each pattern, a mask of the newest run's scores that have it."""
        # The appended code is what NO_ITEM, being -1, picks.
        codes = np.append(self.patterns.codes, np.int8(NEVER_SCORED))[self.index.of_row]
        return {name: codes == code for code, name in enumerate(PATTERNS)}

    def prepared(self) -> "History":
        """Computes the slow cached properties and returns itself. Call it in a worker, so the screen need not wait."""
        _ = self.breaks, self._commits, self.flags, self.all_seams
        return self

    def item_of(self, row: int) -> int | None:
        """Returns the item of a score in the newest run, or None if that score is of no example."""
        item = int(self.index.of_row[row])
        return None if item == NO_ITEM else item

    def items_of(self, metric: str) -> Rows:
        span = self.index.of_metric.get(metric, slice(0, 0))
        return np.arange(span.start, span.stop)

    def items_with_pattern(self, pattern: str, items: Rows) -> Rows:
        """Returns those of the items that have a pattern."""
        kept: Rows = items[self.patterns.codes[items] == PATTERNS.index(pattern)]
        return kept

    def failures(self, metric: str) -> Failures:
        items = self.items_of(metric)
        failing = items[self.runs[-1].outcomes.states[items] == FAILING]
        runs, counts = np.unique(self.patterns.since[self.items_with_pattern("broke", failing)], return_counts=True)
        broke = dict(sorted(zip(runs.tolist(), counts.tolist(), strict=True), key=lambda pair: (-pair[1], -pair[0])))
        chronic = self.items_with_pattern("chronic", failing)
        flaky = self.items_with_pattern("flaky", failing)
        # An item that has been scored only once, and failed, has the pattern chronic. It is counted apart.
        first_scored = int((self.patterns.scored[failing] == 1).sum())
        return Failures(broke, len(chronic) - first_scored, len(flaky), first_scored)

    @cached_property
    def breaks(self) -> list[Break]:
        """A break for each metric and run in which some items began to fail, noise or not, the largest first."""
        breaks = []
        patterns = self.patterns
        for metric in self.index.of_metric:
            items = self.items_of(metric)
            broke = self.items_with_pattern("broke", items)
            fixed = self.items_with_pattern("fixed", items)
            breaking_runs = set(patterns.broke_in[np.concatenate([broke, fixed])].tolist()) - {NO_RUN}
            for run in breaking_runs:
                still_failing = broke[patterns.broke_in[broke] == run]
                fixed_since = fixed[patterns.broke_in[fixed] == run]
                # Some may have had an error in the run before, so the last good run is the median of their last passes.
                last_passes = np.sort(patterns.passed_before_in[still_failing if len(still_failing) else fixed_since])
                last_good = int(last_passes[(len(last_passes) - 1) // 2])
                passed_earlier = int((last_passes < last_good).sum())
                breaks.append(Break(metric, run, last_good, still_failing, fixed_since, passed_earlier))
        return largest_first(self._tested(breaks))

    def _tested(self, breaks: Sequence[Break]) -> Iterator[Break]:
        """Yields the breaks, each marked as beyond noise or not. All metrics and runs share the risk of a false one."""
        steps = len(self.runs) - 1
        metrics = {break_.metric for break_ in breaks}
        patterns = self.patterns
        for metric in metrics:
            span = self.index.of_metric[metric]
            states = [run.outcomes.states[span] for run in self.runs]
            recovered = recoveries(states)
            changed = int(np.count_nonzero(patterns.changes[span]))
            clusters = self.newest.clusters_at(self.index.rows[span])
            for break_ in (break_ for break_ in breaks if break_.metric == metric):
                streak = 1.0
                if len(for_good := break_.items[patterns.changes[break_.items] == 1]):
                    item = for_good[patterns.scored[for_good].argmax()] - span.start
                    past = [run[item] for run in states]
                    streak = chance_of_streak(past.count(PASSING), past.count(FAILING), changed)
                p = chance_of_break(states[break_.last_good], states[break_.run], clusters, steps, recovered, streak)
                yield break_._replace(is_beyond_noise=p * steps * len(metrics) < ALPHA)

    def break_of(self, metric: str, run: int) -> Break | None:
        return next((break_ for break_ in self.breaks if (break_.metric, break_.run) == (metric, run)), None)

    @cached_property
    def _commits(self) -> dict[tuple[int, int], CommitRange | None]:
        """The commits of each break, by the numbers of its last good run and its first bad one."""
        if self.revisions is None:
            return {}
        moments = [Moment(run.time, run.revision) for run in self.runs]
        ends = {(break_.last_good, break_.run) for break_ in self.breaks}
        return {(good, bad): self.revisions.between(moments[good], moments[bad]) for good, bad in ends}

    def commits_of(self, break_: Break) -> CommitRange | None:
        """Returns the commits between a break's last good run and its first bad one."""
        return self._commits.get((break_.last_good, break_.run))

    @cached_property
    def incomparable(self) -> list[list[Fingerprint]]:
        """For each run, what keeps it from being compared with the one before."""
        pairs = pairwise(run.summary for run in self.runs)
        return [[], *(list(after.incomparable_in(before).values()) for before, after in pairs)]

    @cached_property
    def edited(self) -> list[Mask]:
        """For each run, the examples that are first known to have been edited in it."""
        return _changes_in([run.example_hashes for run in self.runs])

    @cached_property
    def _rescored(self) -> list[Mask]:
        """For each run, the metrics whose scoring is first known to have changed in it."""
        return _changes_in([run.scoring_hashes for run in self.runs])

    def seam(self, metric: str | None, items: Rows | None, after: int, up_to: int) -> Seam:
        """Returns what else changed from run `after` to run `up_to`, for a metric and for some of its items."""
        between = range(after + 1, up_to + 1)
        code = self.newest.scores.metric.code_of.get(metric)
        fingerprints = {fingerprint.covers: fingerprint for run in between for fingerprint in self.incomparable[run]}
        is_rescored = code is not None and any(self._rescored[run][code] for run in between)
        edits = [] if items is None else [self.edited[run][self.index.examples[items]] for run in between]
        return Seam(list(fingerprints.values()), is_rescored, int(np.any(edits, axis=0).sum()))

    def has_seam_by_run(self, metric: str | None, item: int | None = None) -> list[bool]:
        """Returns, for each run, whether a seam lies before it for this metric and item."""
        code = self.newest.scores.metric.code_of.get(metric)
        example = None if item is None else self.index.examples[item]
        return [
            bool(differing or (code is not None and rescored[code]) or (example is not None and edited[example]))
            for differing, rescored, edited in zip(self.incomparable, self._rescored, self.edited, strict=True)
        ]

    @cached_property
    def all_seams(self) -> list[bool]:
        """For each run, whether a seam lies before it for any metric or item."""
        changes = zip(self.incomparable, self._rescored, self.edited, strict=True)
        return [bool(differing or rescored.any() or edited.any()) for differing, rescored, edited in changes]

    def seam_of(self, break_: Break) -> Seam:
        """Returns what else changed between a break's last good run and its first bad one."""
        items = break_.items if len(break_.items) else break_.fixed_since
        return self.seam(break_.metric, items, break_.last_good, break_.run)

    @property
    def gaps(self) -> list[str]:
        """Sentences about the runs that are missing from the history."""
        gaps = [f"A run was skipped: {skipped.why.removesuffix('.')}." for skipped in self.skipped]
        if not self.is_complete:
            return [*gaps, f"{plural(self.unread, 'older run has', 'older runs have')} not been read yet."]
        if self.unread:
            older = plural(self.unread, "older run was", "older runs were")
            gaps.append(f"{older} not read. evalglass-tui history --last N goes further back.")
        if not gaps and not self.has_past:
            return ["There is no earlier run, so no example has a past yet."]
        return gaps
