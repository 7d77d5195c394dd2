"""How far one metric's evaluator agrees with the labels, and how that changed from one run to another."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Mask
from evalglass_tui.notes.entries import PASS
from evalglass_tui.notes.notebook import Notebook, Verdicts
from evalglass_tui.notes.sample import Sample
from evalglass_tui.stats.agreement import Confusion, corrected_rate
from evalglass_tui.stats.estimates import mean, wilson


class Cut(NamedTuple):
    """A threshold. A score passes from there up or, where lower is better, from there down."""

    threshold: float
    confusion: Confusion


class Uncounted(NamedTuple):
    stale: int
    """Examples that have labels only of other outputs."""
    unscored: int
    repeats: int
    """Further labels of an example that already counts."""
    elsewhere: int


@dataclass(frozen=True, eq=False)
class Agreement:
    notebook: Notebook
    name: str

    @property
    def verdicts(self) -> Verdicts:
        return self.notebook.verdicts(self.name)

    @property
    def metric(self) -> Metric:
        return self.notebook.run.metrics[self.name]

    @cached_property
    def _by_example(self) -> dict[str, list[int]]:
        """The rows that have a label, stale or not."""
        scores = self.notebook.run.scores
        found = defaultdict(list)
        for row, said in sorted(self.notebook.by_row.items()):
            if scores.metric[row] == self.name and (said.labels or said.stale_labels):
                found[scores.example[row]].append(row)
        return found

    @cached_property
    def rows(self) -> list[int]:
        """Those that count. Repeats are not more evidence, so an example has one: by preference, a random one."""
        notebook = self.notebook
        is_counted = self.notebook.run.scores.is_counted
        usable = ([r for r in rows if notebook[r].labels and is_counted[r]] for rows in self._by_example.values())
        return [max(rows, key=lambda row: notebook[row].has_label("random")) for rows in usable if rows]

    @cached_property
    def uncounted(self) -> Uncounted:
        labels = [{entry for r in rows for entry in self.notebook[r].labels[-1:]} for rows in self._by_example.values()]
        current = list(filter(None, labels))
        repeats = sum(map(len, current)) - len(current)
        elsewhere = sum((entry.kind, entry.metric) == ("label", self.name) for entry in self.notebook.left_behind)
        return Uncounted(len(labels) - len(current), len(current) - len(self.rows), repeats, elsewhere)

    @property
    def contested(self) -> int:
        """Items that have been labelled both ways, as on two branches. The later label counts."""
        return sum(len({entry.value for entry in self.notebook[row].labels}) > 1 for row in self.rows)

    @property
    def given_after_seeing_score(self) -> int:
        """Labels that agree with the evaluator, and were given or changed when its score could be seen."""
        return sum(self.notebook[row].labels[-1].saw_score and not self.notebook.is_disputed(row) for row in self.rows)

    @cached_property
    def disputed(self) -> list[int]:
        """With the repeats that do not count."""
        return [row for rows in self._by_example.values() for row in rows if self.notebook.is_disputed(row)]

    @property
    def random(self) -> int:
        return sum(self.notebook[row].has_label("random") for row in self.rows)

    def _labels(self, rows: list[int]) -> Mask:
        return np.array([self.notebook[row].label == PASS for row in rows], dtype=bool)

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.verdicts.passes[self.rows], self._labels(self.rows))

    @property
    def threshold(self) -> float | None:
        rule = self.verdicts.metric.fails_by
        return rule.above if self.metric.is_high_bad else rule.below

    @cached_property
    def cuts(self) -> list[Cut]:
        """At today's threshold and at each labelled score, the most lenient first. A binary metric has none."""
        values = self.notebook.run.scores.value[self.rows]
        labels = self._labels(self.rows)
        if self.metric.is_binary or len(distinct := np.unique(values)) < 2:
            return []
        distinct = distinct if self.threshold is None else np.union1d(distinct, [self.threshold])
        sign = -1 if self.metric.is_high_bad else 1
        return [Cut(float(at), Confusion.of(sign * values >= sign * at, labels)) for at in distinct[::sign]]

    @property
    def best_cut(self) -> Cut | None:
        """By kappa; of equals today's, or else the strictest. None unless one does better than chance."""
        best = max(
            reversed(self.cuts),
            key=lambda cut: (cut.confusion.kappa or 0, cut.threshold == self.threshold),
            default=None,
        )
        return best if best and (best.confusion.kappa or 0) > 0 else None

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.notebook, self.name)

    @cached_property
    def pass_rate(self) -> Measurement:
        """The evaluator's own, over all examples."""
        passes = self.verdicts.passes
        repeats = self.sample.draw.repeats.values()
        shares = np.array([passes[rows[0]] if len(rows) == 1 else passes[rows].mean() for rows in repeats], dtype=float)
        if not (n := len(shares)):
            return Measurement(None, 0, 0)
        return Measurement(mean(shares), n, n, wilson(float(shares.sum()), n))

    @cached_property
    def corrected(self) -> Measurement | None:
        """None until the random sample is large enough."""
        rate = self.pass_rate
        passes = self.verdicts.passes
        rows = self.sample.labelled
        if self.sample.needed or rate.value is None:
            return None
        return corrected_rate(rate.value, rate.n, Confusion.of(passes[rows], self._labels(rows)), self.sample.lacking)

    def is_agreed_by_label(self) -> dict[str, bool]:
        return {self.notebook[row].labels[-1].entry: not self.notebook.is_disputed(row) for row in self.rows}


class Progress(NamedTuple):
    """Agreement in one run, against an earlier one. Only a label that counts in both can move."""

    metric: str
    agreed: int
    labels: int
    uncounted: Uncounted
    resolved: int
    newly_disputed: int
    is_compared: bool


def progress_since(before: Notebook | None, after: Notebook) -> list[Progress]:
    """For each metric that has labels, those that moved first."""
    found = []
    for name in after.labelled_metrics:
        agreement = Agreement(after, name)
        now = agreement.is_agreed_by_label()
        then = Agreement(before, name).is_agreed_by_label() if before and name in before.run.metrics else {}
        pairs = [(then[label], now[label]) for label in now.keys() & then.keys()]
        moves = pairs.count((False, True)), pairs.count((True, False))
        found.append(Progress(name, sum(now.values()), len(now), agreement.uncounted, *moves, bool(pairs)))
    return sorted(found, key=lambda one: not (one.resolved or one.newly_disputed))
