"""How far one metric's evaluator agrees with the labels, and how that changed from one run to another."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Mask
from evalglass_tui.notes.entries import PASS
from evalglass_tui.notes.notebook import Notebook, Verdicts
from evalglass_tui.notes.sample import Sample
from evalglass_tui.stats.agreement import Confusion, corrected_rate
from evalglass_tui.stats.estimates import mean, wilson


class Cut(NamedTuple):
    """A threshold, and how the evaluator would agree with the labels under it.

    A score passes from the threshold up or, where lower is better, from it down.
    """

    threshold: float
    confusion: Confusion


class Uncounted(NamedTuple):
    """How many labels do not count towards agreement, by reason."""

    stale: int
    """Examples that have labels only of other outputs."""
    unscored: int
    """Examples whose labelled output has no score that counts."""
    repeats: int
    """Labels beyond the first on the repeats of one example."""
    elsewhere: int
    """Labels of examples that this run does not have, or has with another input."""


@dataclass(frozen=True, eq=False)
class Agreement:
    """How far the evaluator of one metric agrees with the labels in a notebook."""

    notebook: Notebook
    name: str
    """The metric's name."""

    @property
    def verdicts(self) -> Verdicts:
        return self.notebook.verdicts(self.name)

    @property
    def metric(self) -> Metric:
        return self.notebook.run.metrics[self.name]

    @cached_property
    def _labelled_rows_by_example(self) -> dict[str, list[int]]:
        """The metric's rows that have a label, stale or not, by example id."""
        scores = self.notebook.run.scores
        by_example = defaultdict(list)
        for row, notes in sorted(self.notebook.by_row.items()):
            if scores.metric[row] == self.name and (notes.labels or notes.stale_labels):
                by_example[scores.example[row]].append(row)
        return by_example

    @cached_property
    def rows(self) -> list[int]:
        """The labelled rows that count, one for each example.

        Repeats are not more evidence, so only one is taken, by preference one that was sampled at random.
        """
        notebook = self.notebook
        is_counted = notebook.run.scores.is_counted
        chosen = []
        for rows in self._labelled_rows_by_example.values():
            usable = [row for row in rows if notebook[row].labels and is_counted[row]]
            if usable:
                chosen.append(max(usable, key=lambda row: notebook[row].has_label("random")))
        return chosen

    @cached_property
    def uncounted(self) -> Uncounted:
        # For each example, the latest label of each of its rows. The set is empty if it has only stale labels.
        latest = [
            {entry for row in rows for entry in self.notebook[row].labels[-1:]}
            for rows in self._labelled_rows_by_example.values()
        ]
        current = [labels for labels in latest if labels]
        return Uncounted(
            stale=len(latest) - len(current),
            unscored=len(current) - len(self.rows),
            repeats=sum(map(len, current)) - len(current),
            elsewhere=sum(entry.kind == "label" and entry.metric == self.name for entry in self.notebook.left_behind),
        )

    @property
    def contested_count(self) -> int:
        """How many items have been labelled both ways, as on two branches. The later label counts."""
        return sum(len({entry.value for entry in self.notebook[row].labels}) > 1 for row in self.rows)

    @property
    def given_after_seeing_score(self) -> int:
        """How many labels agree with the evaluator, and were given or changed when its score could be seen."""
        return sum(self.notebook[row].labels[-1].saw_score and not self.notebook.is_disputed(row) for row in self.rows)

    @cached_property
    def disputed_rows(self) -> list[int]:
        """The rows whose label differs from the evaluator's verdict, including repeats that do not count."""
        return [
            row for rows in self._labelled_rows_by_example.values() for row in rows if self.notebook.is_disputed(row)
        ]

    @property
    def random_count(self) -> int:
        """How many of the labels that count were sampled at random."""
        return sum(self.notebook[row].has_label("random") for row in self.rows)

    def _labels(self, rows: list[int]) -> Mask:
        """Returns, for each row, whether its label is a pass."""
        return np.array([self.notebook[row].label == PASS for row in rows], dtype=bool)

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.verdicts.passes[self.rows], self._labels(self.rows))

    @property
    def threshold(self) -> float | None:
        """The threshold that the evaluator's verdicts use now, which may be an assumed one."""
        rule = self.verdicts.metric.effective_failure_rule
        return rule.above if self.metric.is_high_bad else rule.below

    @cached_property
    def cuts(self) -> list[Cut]:
        """The cuts at the current threshold and at each labelled score, the most lenient first.

        There are none for a binary metric, or for fewer than two distinct scores.
        """
        values = self.notebook.run.scores.value[self.rows]
        labels = self._labels(self.rows)
        if self.metric.is_binary:
            return []
        thresholds = distinct_in(values)
        if len(thresholds) < 2:
            return []
        if self.threshold is not None:
            thresholds = np.union1d(thresholds, [self.threshold])
        sign = -1 if self.metric.is_high_bad else 1
        return [Cut(float(at), Confusion.of(sign * values >= sign * at, labels)) for at in thresholds[::sign]]

    @property
    def best_cut(self) -> Cut | None:
        """The cut with the highest kappa, or None unless one does better than chance.

        A tie goes to the current threshold, or else to the strictest.
        """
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
        """The evaluator's pass rate over all examples, labelled or not."""
        passes = self.verdicts.passes
        repeats = self.sample.draw.repeats.values()
        shares = np.array([passes[rows[0]] if len(rows) == 1 else passes[rows].mean() for rows in repeats], dtype=float)
        n = len(shares)
        if not n:
            return Measurement(None, 0, 0)
        return Measurement(mean(shares), n, n, wilson(float(shares.sum()), n))

    @cached_property
    def corrected_pass_rate(self) -> Measurement | None:
        """The pass rate corrected for the evaluator's errors, or None until the random sample is large enough."""
        rate = self.pass_rate
        passes = self.verdicts.passes
        rows = self.sample.labelled
        if self.sample.labels_needed or rate.value is None:
            return None
        confusion = Confusion.of(passes[rows], self._labels(rows))
        return corrected_rate(rate.value, rate.n, confusion, self.sample.lacking)

    def is_agreed_by_label(self) -> dict[str, bool]:
        """Returns whether the evaluator agrees with each label that counts, by the name of the label's entry."""
        return {self.notebook[row].labels[-1].entry: not self.notebook.is_disputed(row) for row in self.rows}


class Progress(NamedTuple):
    """One metric's agreement in a run, against an earlier run. Only a label that counts in both can move."""

    metric: str
    agreed: int
    labels: int
    uncounted: Uncounted
    resolved: int
    """How many labels were disputed in the earlier run, and are agreed with in this one."""
    newly_disputed: int
    is_compared: bool
    """Whether any label counts in both runs."""


def progress_since(before: Notebook | None, after: Notebook) -> list[Progress]:
    """Returns the progress of each metric that has labels, with those in which a label moved first."""
    per_metric = []
    for name in after.labelled_metrics:
        agreement = Agreement(after, name)
        now = agreement.is_agreed_by_label()
        then = Agreement(before, name).is_agreed_by_label() if before and name in before.run.metrics else {}
        pairs = [(then[label], now[label]) for label in now.keys() & then.keys()]
        progress = Progress(
            metric=name,
            agreed=sum(now.values()),
            labels=len(now),
            uncounted=agreement.uncounted,
            resolved=pairs.count((False, True)),
            newly_disputed=pairs.count((True, False)),
            is_compared=bool(pairs),
        )
        per_metric.append(progress)
    return sorted(per_metric, key=lambda progress: not (progress.resolved or progress.newly_disputed))
