"""A run's scores joined to their text, ready to filter, sort and slice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.metric import FailureRule, by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import NO_ROWS, Mask, Rows, ScoreTable
from evalglass_tui.triage.completion import completions, unknown_names
from evalglass_tui.triage.matching import matching
from evalglass_tui.triage.query import Query, literal
from evalglass_tui.triage.slices import Ranking, rank_slices

ORDERS = ("worst first", "best first", "by example", "as recorded")
TROUBLES = ("failing", "unscored")


@dataclass(frozen=True, eq=False)
class Items:
    run: Run
    examples: Examples
    _orders: dict[str, Rows] = field(default_factory=dict, init=False)
    _rankings: dict[tuple[str, str], Ranking] = field(default_factory=dict, init=False)

    @property
    def scores(self) -> ScoreTable:
        return self.run.scores

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def tags(self) -> Mapping[str, Mask]:
        return {"failing": _failing(self.run), "unscored": self.scores.is_unscored}

    def prepared(self) -> "Items":
        """Do in a worker what the screen would otherwise wait for."""
        self.order(ORDERS[0])
        if len(self):
            self.siblings(0)
        for name in self.run.metrics:
            for trouble in TROUBLES:
                self.slices(name, trouble)
        return self

    def select(self, query: Query, order: str = ORDERS[0]) -> Rows:
        rows = self.order(order)
        return rows[matching(query, self.run, self.examples, self.tags)[rows]] if query.terms else rows

    def order(self, name: str) -> Rows:
        if name not in self._orders:
            self._orders[name] = self._sorted(name)
        return self._orders[name]

    def _sorted(self, name: str) -> Rows:
        scores = self.scores
        if name == "as recorded":
            return np.arange(len(scores))
        if name == "by example":
            ids = [str(example) for example in scores.example.values]
            ranks = np.argsort(sorted(range(len(ids)), key=ids.__getitem__))
            return np.argsort(ranks[scores.example.codes], kind="stable")
        by_metric = [NO_ROWS]
        for metric in by_urgency(self.run.metrics.values()):
            progress.report("sorting")
            rows = scores.rows_of(metric.name)
            falling = ((metric.direction or metric.likely_direction) == "lower_is_better") == (name == "worst first")
            by_metric.append(rows[np.argsort(scores.value[rows] * (-1 if falling else 1), kind="stable")])
        rows = np.concatenate(by_metric)
        failing, unscored = (self.tags[trouble][rows].view(np.int8) for trouble in TROUBLES)
        tier = -2 * failing - unscored if name == "worst first" else failing + 2 * unscored
        return rows[np.argsort(tier, kind="stable")]

    @cached_property
    def _by_subject(self) -> tuple[Rows, Rows]:
        subjects = self.scores.subject
        return np.argsort(subjects, kind="stable"), np.cumsum([0, *np.bincount(subjects).tolist()])

    def siblings(self, row: int) -> Rows:
        """Every score of the same example, this one included."""
        order, starts = self._by_subject
        subject = int(self.scores.subject[row])
        return order[starts[subject] : starts[subject + 1]]

    def one_per_example(self, rows: Rows) -> Rows:
        """The first of these rows for each example."""
        subjects = self.scores.subject[rows]
        first = np.full(int(subjects.max(initial=0)) + 1, len(rows))
        first[subjects[::-1]] = np.arange(len(rows))[::-1]
        kept: Rows = rows[np.sort(first[first < len(rows)])]
        return kept

    def worst(self, metric: str, most: int) -> Rows:
        """The first of a metric's failing and unscored items."""
        troubled = self.order(ORDERS[0])[: sum(int(np.count_nonzero(self.tags[trouble])) for trouble in TROUBLES)]
        own = self.scores.metric.codes[troubled] == self.scores.metric.code_of.get(metric, -1)
        return np.compress(own, troubled)[:most]

    def count(self, metric: str, trouble: str) -> int:
        return int(np.count_nonzero(self.tags[trouble][self.scores.rows_of(metric)]))

    def slices(self, metric: str, trouble: str) -> Ranking:
        if (metric, trouble) not in self._rankings:
            rows = self.scores.counting_rows(metric) if trouble == "failing" else self.scores.rows_of(metric)
            ranking = rank_slices(self.examples.metadata, self.examples.of_score[rows], self.tags[trouble][rows])
            self._rankings[metric, trouble] = ranking
        return self._rankings[metric, trouble]

    def rankings(self, metric: str) -> dict[str, Ranking]:
        """By kind of trouble, the main one first."""
        troubles = sorted(TROUBLES, key=lambda trouble: trouble != self.main_trouble(metric))
        return {trouble: self.slices(metric, trouble) for trouble in troubles}

    @property
    def why_no_slices(self) -> str:
        if not len(self.examples):
            return f"Slices need the source rows. {self.examples.why_missing}"
        return "" if self.examples.metadata else "The source rows have no metadata to slice by."

    @property
    def has_forbidden(self) -> bool:
        return bool(self.examples.forbidden.any())

    def side_of(self, row: int) -> tuple["Items", int]:
        """The run that a row belongs to. A diff has two."""
        return self, row

    def completions(self, text: str) -> list[tuple[str, str]]:
        return completions(text, self.run, self.examples, self.tags)

    def unknown_names(self, query: Query) -> list[str]:
        return list(unknown_names(query, self.run, self.examples))

    def main_trouble(self, metric: str) -> str | None:
        """What to look at first: the unscored items if they block the gate, else the failing ones."""
        troubles = TROUBLES[::-1] if self.run.metrics[metric].is_blocked_by_unscored else TROUBLES[:1]
        return next((trouble for trouble in troubles if self.count(metric, trouble)), None)

    def all_of(self, metric: str) -> str:
        """The filter that lists the items behind a metric."""
        return "metric:" + ",".join(map(literal, self.run.metrics[metric].made_from or (metric,)))

    def lead(self, metric: str) -> str:
        """The filter that goes from a metric to the likeliest cause of its trouble."""
        terms = [self.all_of(metric)]
        if trouble := self.main_trouble(metric):
            finding = self.slices(metric, trouble).finding
            terms += [f"is:{trouble}", *([finding.terms] if finding else [])]
        return " ".join(terms)


def _failing(run: Run) -> Mask:
    scores = run.scores
    flagged = scores.findings.where([any(f.severity != "info" for f in found) for found in scores.findings.values])
    failing = np.zeros(len(scores), dtype=bool)
    for name, metric in run.metrics.items():
        rows, rule = scores.counting_rows(name), metric.fails_by
        if rule == FailureRule():
            failing[rows] = flagged[rows]
        for limit, past in ((rule.below, np.less), (rule.above, np.greater), (rule.at_least, np.greater_equal)):
            if limit is not None:
                failing[rows] |= past(scores.value[rows], limit)
    return failing
