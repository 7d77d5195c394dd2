"""A run's scores joined to their text, ready to filter, sort and slice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.history.history import History
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import NO_ROWS, Mask, Rows, ScoreTable, failing_scores
from evalglass_tui.notes.notebook import STATES, Notebook
from evalglass_tui.stats.estimates import mean
from evalglass_tui.triage.filter_help import about_tags, completions, filter_warnings
from evalglass_tui.triage.matching import matching
from evalglass_tui.triage.query import Query, literal
from evalglass_tui.triage.slices.findings import MEAN, Ranking, Slice
from evalglass_tui.triage.slices.outcomes import outcomes_of
from evalglass_tui.triage.slices.slicer import Effort, Slicer

ORDERS = ("worst first", "best first", "by example", "as recorded")
TROUBLES = ("failing", "unscored")


class Mean(NamedTuple):
    value: float
    of: int
    """How many scores count. With none, the value is NaN."""


@dataclass(eq=False)
class Items:
    run: Run
    examples: Examples
    effort: Effort = field(default_factory=Effort)
    """How much text is read to find slices."""
    history: History | None = None
    """Set by whoever reads it, which the explorer does in the background. Only this and `notebook` ever change."""
    _orders: dict[str, Rows] = field(default_factory=dict, init=False)
    _rankings: dict[tuple[str, str], Ranking] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.examples.withheld is not None:  # so that no list, cluster or export has to remember to leave it out
            self.run = replace(self.run, scores=self.run.scores.without_text(self.examples.withheld))

    @cached_property
    def _exportable(self) -> "Items":
        return Items(self.run, self.examples.exportable)

    def exportable(self, include_forbidden: bool) -> "Items":
        """Returns the items without the text that a data policy forbids, nor what an evaluator quoted of it."""
        if include_forbidden or self.examples.withheld is not None or self.examples.exportable is self.examples:
            return self
        self._exportable.notebook = self.notebook
        return self._exportable

    @property
    def scores(self) -> ScoreTable:
        return self.run.scores

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def flags(self) -> Mapping[str, Mask]:
        """For each word that `is:` takes of any run, the scores that it keeps."""
        return {"failing": failing_scores(self.scores, self.run.metrics), "unscored": self.scores.is_unscored}

    @cached_property
    def notebook(self) -> Notebook:
        """Replaced whenever the notes file is read again."""
        return Notebook.of(self.run, self.examples)

    def refresh_notebook(self) -> None:
        self.notebook = self.notebook.up_to_date()

    @property
    def note_states(self) -> Mapping[str, Mask]:
        return self.notebook.states(self.flags["failing"])

    @property
    def history_flags(self) -> Mapping[str, Mask]:
        return self.history.flags if self.history else {}

    def prepared(self) -> "Items":
        """Do in a worker what the screen would otherwise wait for."""
        _ = self.order(ORDERS[0]), self.notebook
        if len(self):
            self.siblings(0)
        return self

    def select(self, query: Query, order: str = ORDERS[0]) -> Rows:
        rows = self.order(order)
        if not query.terms:
            return rows
        flags = {**self.flags, **self.note_states, **self.history_flags}
        return rows[matching(query, self.notebook, self.examples, flags)[rows]]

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
            falling = metric.is_high_bad == (name == "worst first")
            by_metric.append(rows[np.argsort(scores.value[rows] * (-1 if falling else 1), kind="stable")])
        rows = np.concatenate(by_metric)
        failing, unscored = (self.flags[trouble][rows].view(np.int8) for trouble in TROUBLES)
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
        troubled = self.order(ORDERS[0])[: sum(int(np.count_nonzero(self.flags[trouble])) for trouble in TROUBLES)]
        own = self.scores.metric.codes[troubled] == self.scores.metric.code_of.get(metric, -1)
        return np.compress(own, troubled)[:most]

    def means_of(self, rows: Rows) -> dict[str, Mean]:
        """For each metric that has a score among these rows that counts."""
        is_listed = np.zeros(len(self), dtype=bool)
        is_listed[rows] = self.scores.is_counted[rows]
        own = {metric.name: self.scores.rows_of(metric.name) for metric in by_urgency(self.run.metrics.values())}
        values = {name: self.scores.value[some[is_listed[some]]] for name, some in own.items()}
        return {name: Mean(mean(some), len(some)) for name, some in values.items() if len(some)}

    def count(self, metric: str, trouble: str) -> int:
        return int(np.count_nonzero(self.flags[trouble][self.scores.rows_of(metric)]))

    @cached_property
    def slicer(self) -> Slicer:
        return Slicer(self.examples, self.effort)

    def slices(self, metric: str, of: str) -> Ranking:
        """`of` is a trouble, or MEAN. It reads the examples' text, so the screen asks for it in a worker."""
        if (metric, of) not in self._rankings:
            known = self.run.metrics[metric]
            sides = [known.is_high_bad] if known.likely_direction or known.direction or of != MEAN else [False, True]
            rankings = [self._ranking(metric, of, side, len(sides)) for side in sides]
            # One side's finding is often just the other's opposite. The smaller group is the one that differs.
            self._rankings[metric, of] = min(rankings, key=lambda one: one.finding.inside.n if one.finding else np.inf)
        return self._rankings[metric, of]

    def _ranking(self, metric: str, of: str, is_high_bad: bool, searches: int) -> Ranking:
        rows = self.scores.rows_of(metric) if of == "unscored" else self.scores.counting_rows(metric)
        hit = self.flags["failing" if of == MEAN else of][rows]
        outcomes = outcomes_of(of, self.scores, self.examples, metric, rows, hit, is_high_bad=is_high_bad)
        return self.slicer.rank(outcomes, searches)

    def _sliced_by(self, metric: str) -> list[str]:
        by_mean = self.run.metrics[metric].has_no_failure_rule and len(self.scores.counting_rows(metric))
        kinds = [*([MEAN] if by_mean else []), *(trouble for trouble in TROUBLES if self.count(metric, trouble))]
        return sorted(kinds, key=lambda kind: kind != self.main_trouble(metric)) or ["failing"]

    def rankings(self, metric: str) -> list[Ranking]:
        """One for each kind of trouble that the metric has, the main one first."""
        return [self.slices(metric, of) for of in self._sliced_by(metric)]

    def is_ranked(self, metric: str) -> bool:
        """Whether `rankings` and `filter_for_top_cause` would return at once."""
        return all((metric, of) in self._rankings for of in self._sliced_by(metric))

    def _slices_of_troubles(self) -> list[tuple[Ranking, Slice]]:
        """Of the troubles that have been ranked so far."""
        rankings = (ranking for ranking in list(self._rankings.values()) if ranking.of != MEAN)
        return [(ranking, one) for ranking in rankings for found in ranking.findings for one in (found, *found.parts)]

    def rest_listed_by(self, query: str) -> Ranking | None:
        """The ranking whose findings, or one of them, the filter leaves out."""
        for ranking, one in self._slices_of_troubles():
            if query.strip() in (ranking.filter_for(None), ranking.filter_outside(one)):
                return ranking
        return None

    def slice_listed_by(self, query: str) -> tuple[Ranking, Slice] | None:
        return next((pair for pair in self._slices_of_troubles() if pair[0].filter_for(pair[1]) == query.strip()), None)

    @property
    def has_forbidden(self) -> bool:
        return bool(self.examples.forbidden.any()) or self.examples.has_unknown_policy

    def side_of(self, row: int) -> tuple["Items", int]:
        """The run that a row belongs to. A diff has two."""
        return self, row

    def completions(self, text: str) -> list[tuple[str, str]]:
        return completions(text, self.notebook, self.examples, [*self.flags, *STATES, *PATTERNS])

    def filter_warnings(self, query: Query) -> list[str]:
        about_history = self.history.gaps if self.history and query.needs_history else []
        return list(
            dict.fromkeys(
                [*about_history, *filter_warnings(query, self.run, self.examples), *about_tags(query, self.notebook)]
            )
        )

    def main_trouble(self, metric: str) -> str | None:
        """What to look at first: the unscored items if they block the gate, else the failing ones."""
        troubles = TROUBLES[::-1] if self.run.metrics[metric].is_blocked_by_unscored else TROUBLES[:1]
        return next((trouble for trouble in troubles if self.count(metric, trouble)), None)

    def all_of(self, metric: str) -> str:
        """The filter that lists the items behind a metric."""
        return "metric:" + ",".join(map(literal, self.run.metrics[metric].made_from or (metric,)))

    def filter_for_top_cause(self, metric: str) -> str:
        """The filter that goes from a metric to the likeliest cause of its trouble."""
        if (trouble := self.main_trouble(metric)) is None:
            return self.all_of(metric)
        ranking = self.slices(metric, trouble)
        return ranking.filter_for(ranking.finding)
