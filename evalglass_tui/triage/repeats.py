"""A metric's scores attempt by attempt, and how reliably its examples pass over their repeats."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.model.measurement import Interval
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Floats, Mask, Rows, unpack, values_that_fail
from evalglass_tui.stats.estimates import Clusters, mean, rate_interval, student_t


class Rate(NamedTuple):
    """A mean with its 95% interval."""

    value: float
    interval: Interval | None
    n: int


@dataclass(frozen=True, eq=False)
class Tries:
    """The scores of a metric that count, with an entry for each repeat where a score is made of several."""

    rows: Rows
    places: Rows
    """Which of its score's repeats each one is."""
    repeats: Rows
    """How many repeats its score has, whether they count or not."""
    values: Floats
    passed: Mask | None
    """None if nothing says which values fail."""
    clusters: Clusters
    """Which of them are not independent, as the repeats of an example are."""

    def rate(self, outcomes: Mask, among: Mask) -> Rate | None:
        """Returns the share of some tries that have an outcome, or None if there are none."""
        if not among.any():
            return None
        values = outcomes[among].astype(float)
        return Rate(mean(values), rate_interval(values, self._clusters_of(among)), len(values))

    def result(self, among: Mask) -> Rate | None:
        """Returns the pass rate of some tries or, if nothing says which values fail, their mean."""
        if self.passed is not None:
            return self.rate(self.passed, among)
        values = self.values[among]
        return (
            Rate(mean(values), student_t(values, clusters=self._clusters_of(among)), len(values))
            if len(values)
            else None
        )

    def _clusters_of(self, among: Mask) -> Clusters:
        return None if self.clusters is None else self.clusters[among]


def repeat_values(run: Run, packed: bytes) -> list[float | None]:
    """Returns the value of each repeat that was folded into a score, from its packed fields. It may have none."""
    repeats = unpack(packed).get("repeats") if run.ref.features.folds_repeats else None
    return list(repeats) if isinstance(repeats, list | tuple) else []


def tries_of(run: Run, metric: Metric) -> Tries:
    scores = run.scores
    rows = scores.counting_rows(metric.name)
    places, repeats, values = np.zeros_like(rows), np.ones_like(rows), scores.value[rows]
    codes = distinct_in(scores.rest.codes[rows]).tolist() if run.ref.features.folds_repeats else []
    folded = {code: own for code in codes if (own := repeat_values(run, scores.rest.values[code]))}
    if folded:
        by_row = [
            folded.get(code, [value]) for code, value in zip(scores.rest.codes[rows].tolist(), values, strict=True)
        ]
        sizes = np.array(list(map(len, by_row)))
        values = np.array([value for own in by_row for value in own], dtype=float)
        places = np.arange(len(values)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        counts = np.isfinite(values)
        rows, repeats = np.repeat(rows, sizes)[counts], np.repeat(sizes, sizes)[counts]
        places, values = places[counts], values[counts]
    clusters = run.clusters_at(rows)
    if clusters is None and np.bincount(examples := scores.example_key(rows)).max(initial=0) > 1:
        clusters = examples
    passed = None if metric.has_no_failure_rule else ~values_that_fail(values, metric)
    return Tries(rows, places, repeats, values, passed, clusters)


class Reliability(NamedTuple):
    """How the examples of a metric did over their repeats."""

    k: int
    """The commonest number of scored repeats."""
    always: int
    sometimes: int
    never: int
    pass_at_k: Rate
    """The chance that at least one of k attempts at an example passes."""
    pass_all_k: Rate
    left_out: int
    """The number of examples that have fewer than k scored repeats, and are in none of the other figures."""


def reliability_of(run: Run, metric: Metric) -> Reliability | None:
    """Returns how reliably a metric's examples pass, or None if most have no repeats or nothing says what passes."""
    if metric.has_no_failure_rule or metric.is_usage or metric.is_run_level:
        return None
    tries = tries_of(run, metric)
    if tries.clusters is None or tries.passed is None:
        return None
    keys = run.scores.example_key(tries.rows)
    _, firsts, example, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    times = np.bincount(sizes)
    k = int(np.flatnonzero(times == times.max())[-1])
    if k < 2:
        return None
    has_enough = sizes >= k
    passes, sizes = np.bincount(example, tries.passed).astype(int)[has_enough], sizes[has_enough]
    clusters = run.clusters_at(tries.rows[firsts[has_enough]])

    def chance_that_all_are(among: Rows) -> Floats:
        """For each example, the chance that k of its repeats, drawn without replacement, all are among so many."""
        pairs = list(zip(among.tolist(), sizes.tolist(), strict=True))
        chances = {(some, n): math.comb(some, k) / math.comb(n, k) for some, n in set(pairs)}
        return np.array([chances[pair] for pair in pairs])

    def as_rate(chances: Floats) -> Rate:
        return Rate(mean(chances), rate_interval(chances, clusters), len(chances))

    always, never = int((passes == sizes).sum()), int((passes == 0).sum())
    return Reliability(
        k,
        always,
        len(sizes) - always - never,
        never,
        pass_at_k=as_rate(1 - chance_that_all_are(sizes - passes)),
        pass_all_k=as_rate(chance_that_all_are(passes)),
        left_out=len(distinct_in(run.scores.example_key(run.scores.example_rows(metric.name)))) - len(sizes),
    )
