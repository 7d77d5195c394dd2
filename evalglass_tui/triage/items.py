"""A run's scores joined to their text, ready to filter, sort and slice."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import UserError
from evalglass_tui.history.history import History
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.measurement import MetricChange
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import NO_ROWS, Mask, Rows, ScoreTable, failing_scores
from evalglass_tui.notes.notebook import STATES, Notebook
from evalglass_tui.stats.estimates import mean
from evalglass_tui.triage.confusion import Confusion, confusion_of
from evalglass_tui.triage.filter_help import completions, filter_warnings, tag_warnings
from evalglass_tui.triage.matching import matching
from evalglass_tui.triage.query import AGENT_WORDS, Query, any_of
from evalglass_tui.triage.repeats import Reliability, reliability_of
from evalglass_tui.triage.slices.findings import MEAN, Ranking, Slice
from evalglass_tui.triage.slices.outcomes import outcomes_of
from evalglass_tui.triage.slices.slicer import Effort, Slicer
from evalglass_tui.triage.transcripts.behaviour import Behaviour, agents_behaviour

ORDERS = ("worst first", "best first", "by example", "as recorded")
TROUBLES = ("failing", "unscored")
"""The two ways in which an item can be in trouble. Each is a word that `is:` takes."""


class Mean(NamedTuple):
    value: float
    of: int
    """The number of scores that count. With none, the value is NaN."""


@dataclass(eq=False)
class Items:
    """The items of one run. An item is one score with its example, and is named by its row in the score table."""

    run: Run
    examples: Examples
    effort: Effort = field(default_factory=Effort)
    """How much text is read to find slices."""
    history: History | None = None
    """The run's history, or None until someone sets it, which the explorer does in the background.

    Only this, the changes and `notebook` ever change.
    """
    changes: Mapping[str, MetricChange] | None = None
    """Each metric's change against the parent. None until someone sets it, and if there is no parent."""
    why_no_changes: str = ""
    """Why the parent could not be read, if there is one."""
    _orders: dict[str, Rows] = field(default_factory=dict, init=False)
    _rankings: dict[tuple[str, str], Ranking] = field(default_factory=dict, init=False)
    _reliabilities: dict[str, Reliability | None] = field(default_factory=dict, init=False)
    _surveyed: set[str] = field(default_factory=set, init=False)
    _confusions: dict[str, Confusion | UserError] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        # Withheld text is removed from the scores here, so that no list, cluster or export has to remember to.
        if self.examples.withheld is not None:
            self.run = replace(self.run, scores=self.run.scores.without_text(self.examples.withheld))

    @cached_property
    def _exportable(self) -> "Items":
        return Items(self.run, self.examples.exportable)

    def exportable(self, include_forbidden: bool) -> "Items":
        """Returns the items without the text that a data policy forbids, or what an evaluator quoted of it."""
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
        """For each word that `is:` takes without notes, history or a diff, the scores that it keeps."""
        return {"failing": failing_scores(self.scores, self.run.metrics), "unscored": self.scores.is_unscored}

    @cached_property
    def notebook(self) -> Notebook:
        """The notes on the run's items. It is replaced whenever the notes file is read again."""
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
        """Returns the items with their caches filled. Call it in a worker, so that the screen need not wait."""
        _ = self.order(ORDERS[0]), self.notebook
        if len(self):
            self.siblings(0)
        return self

    def select(self, query: Query, order: str = ORDERS[0]) -> Rows:
        """Returns the rows that a query keeps, in one of ORDERS."""
        rows = self.order(order)
        if not query.terms:
            return rows
        flags = {**self.flags, **self.note_states, **self.history_flags}
        return rows[matching(query, self.notebook, self.examples, flags)[rows]]

    def order(self, name: str) -> Rows:
        """Returns all the rows, in one of ORDERS."""
        if name not in self._orders:
            self._orders[name] = self._sort_rows(name)
        return self._orders[name]

    def _sort_rows(self, name: str) -> Rows:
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
            is_descending = metric.is_high_bad == (name == "worst first")
            sign = -1 if is_descending else 1
            by_metric.append(rows[np.argsort(scores.value[rows] * sign, kind="stable")])
        rows = np.concatenate(by_metric)
        failing, unscored = (self.flags[trouble][rows].view(np.int8) for trouble in TROUBLES)
        # Worst first is failing, unscored, the rest. Best first is the rest, failing, unscored.
        tier = -2 * failing - unscored if name == "worst first" else failing + 2 * unscored
        return rows[np.argsort(tier, kind="stable")]

    @cached_property
    def _by_subject(self) -> tuple[Rows, Rows]:
        """The rows sorted by subject, and the index at which each subject's rows start among them."""
        subjects = self.scores.subject
        return np.argsort(subjects, kind="stable"), np.cumsum([0, *np.bincount(subjects).tolist()])

    def siblings(self, row: int) -> Rows:
        """Returns the rows of every score of the same example, this row included."""
        order, starts = self._by_subject
        subject = int(self.scores.subject[row])
        return order[starts[subject] : starts[subject + 1]]

    def one_per_example(self, rows: Rows) -> Rows:
        """Returns the first of these rows for each example."""
        subjects = self.scores.subject[rows]
        first = np.full(int(subjects.max(initial=0)) + 1, len(rows))
        first[subjects[::-1]] = np.arange(len(rows))[::-1]
        kept: Rows = rows[np.sort(first[first < len(rows)])]
        return kept

    def worst_rows(self, metric: str, most: int) -> Rows:
        """Returns the rows of a metric's failing and unscored items, the worst first, up to `most` of them."""
        worst_first = self.order(ORDERS[0])
        n_troubled = sum(int(np.count_nonzero(self.flags[trouble])) for trouble in TROUBLES)
        troubled = worst_first[:n_troubled]
        is_of_metric = self.scores.metric.codes[troubled] == self.scores.metric.code_of.get(metric, -1)
        return np.compress(is_of_metric, troubled)[:most]

    def means_of(self, rows: Rows) -> dict[str, Mean]:
        """Returns the mean over these rows of each metric that has a score among them that counts."""
        is_listed = np.zeros(len(self), dtype=bool)
        is_listed[rows] = self.scores.is_counted[rows]
        means = {}
        for metric in by_urgency(self.run.metrics.values()):
            metric_rows = self.scores.rows_of(metric.name)
            values = self.scores.value[metric_rows[is_listed[metric_rows]]]
            if len(values):
                means[metric.name] = Mean(mean(values), len(values))
        return means

    def count(self, metric: str, trouble: str) -> int:
        """Returns how many of a metric's items are in one of TROUBLES."""
        return int(np.count_nonzero(self.flags[trouble][self.scores.rows_of(metric)]))

    @cached_property
    def is_in_trouble(self) -> Mask:
        return self.flags["failing"] | self.flags["unscored"]

    def behaviour(self) -> Behaviour | None:
        """Returns what the run's agent did, or None if it has none. The first call reads the transcripts."""
        return agents_behaviour(self.examples, self.is_in_trouble)

    @cached_property
    def slicer(self) -> Slicer:
        return Slicer(self.examples, self.effort, partial(agents_behaviour, self.examples, self.is_in_trouble))

    def slices(self, metric: str, of: str) -> Ranking:
        """Returns the slices where a metric does worst. `of` is one of TROUBLES, or MEAN to go by its values.

        It reads the examples' text, so the screen asks for it in a worker.
        """
        if (metric, of) not in self._rankings:
            definition = self.run.metrics[metric]
            is_bad_side_known = definition.likely_direction or definition.direction or of != MEAN
            sides = [definition.is_high_bad] if is_bad_side_known else [False, True]
            rankings = [self._ranking(metric, of, is_high_bad, len(sides)) for is_high_bad in sides]
            # Where both low and high values were searched, one finding is often just the other's complement. The
            # smaller group is then the one that differs.
            self._rankings[metric, of] = min(
                rankings, key=lambda ranking: ranking.finding.inside.n if ranking.finding else np.inf
            )
        return self._rankings[metric, of]

    def _ranking(self, metric: str, of: str, is_high_bad: bool, searches: int) -> Ranking:
        rows = self.scores.rows_of(metric) if of == "unscored" else self.scores.counting_rows(metric)
        hit = self.flags["failing" if of == MEAN else of][rows]
        outcomes = outcomes_of(of, self.run, self.examples, metric, rows, hit, is_high_bad=is_high_bad)
        return self.slicer.rank(outcomes, searches)

    def _kinds_to_slice(self, metric: str) -> list[str]:
        """Returns the values of `of` that `slices` is worth calling with for a metric, the main trouble first."""
        by_mean = self.run.metrics[metric].has_no_failure_rule and len(self.scores.counting_rows(metric))
        kinds = [MEAN] if by_mean else []
        kinds += [trouble for trouble in TROUBLES if self.count(metric, trouble)]
        return sorted(kinds, key=lambda kind: kind != self.main_trouble(metric)) or ["failing"]

    def rankings(self, metric: str) -> list[Ranking]:
        """Returns a ranking of slices for each kind of trouble that the metric has, the main one first."""
        return [self.slices(metric, of) for of in self._kinds_to_slice(metric)]

    def is_ranked(self, metric: str) -> bool:
        """Whether `rankings` and `filter_for_top_cause` would return at once."""
        return all((metric, of) in self._rankings for of in self._kinds_to_slice(metric))

    def reliability(self, metric: str) -> Reliability | None:
        """Returns how a metric's examples did over their repeats, or None if they have none."""
        if metric not in self._reliabilities:
            self._reliabilities[metric] = reliability_of(self.run, self.run.metrics[metric])
        return self._reliabilities[metric]

    def confusion(self, metric: str) -> Confusion:
        """Returns a metric's confusion matrix, or raises UserError to say why it has none. It reads the text."""
        if metric not in self._confusions:
            try:
                self._confusions[metric] = confusion_of(self.run, self.examples, self.run.metrics[metric])
            except UserError as error:
                self._confusions[metric] = error.with_traceback(None)
        if isinstance(found := self._confusions[metric], UserError):
            raise found
        return found

    def known_confusion(self, metric: str) -> Confusion | None:
        """Returns a metric's confusion matrix if it has one, and that has been worked out."""
        found = self._confusions.get(metric)
        return found if isinstance(found, Confusion) else None

    def survey(self, metric: str) -> None:
        """Reads all that a metric's detail shows besides its slices: the agent's behaviour and the confusion matrix."""
        self.behaviour()
        with suppress(UserError):
            self.confusion(metric)
        self._surveyed.add(metric)

    def is_surveyed(self, metric: str) -> bool:
        return metric in self._surveyed

    def _slices_found_so_far(self) -> list[tuple[Ranking, Slice]]:
        """Returns each slice and part, with its ranking, of the troubles that have been ranked so far."""
        rankings = (ranking for ranking in list(self._rankings.values()) if ranking.of != MEAN)
        return [
            (ranking, slice_)
            for ranking in rankings
            for finding in ranking.findings
            for slice_ in (finding, *finding.parts)
        ]

    def ranking_excluded_by(self, query: str) -> Ranking | None:
        """Returns the ranking, if any, for which this filter lists the items outside one or all of its findings."""
        for ranking, slice_ in self._slices_found_so_far():
            if query.strip() in (ranking.filter_for(None), ranking.filter_outside(slice_)):
                return ranking
        return None

    def slice_listed_by(self, query: str) -> tuple[Ranking, Slice] | None:
        """Returns the slice, if any, whose items this filter lists, together with its ranking."""
        for ranking, slice_ in self._slices_found_so_far():
            if ranking.filter_for(slice_) == query.strip():
                return ranking, slice_
        return None

    @property
    def has_forbidden(self) -> bool:
        """Whether the run has text that a data policy forbids, or may forbid, exporting."""
        return bool(self.examples.forbidden.any()) or self.examples.has_unknown_policy

    def side_of(self, row: int) -> tuple["Items", int]:
        """Returns these items and the row unchanged. It mirrors `Movers.side_of`, where there are two runs."""
        return self, row

    def completions(self, text: str) -> list[tuple[str, str]]:
        return completions(text, self.notebook, self.examples, [*self.flags, *AGENT_WORDS, *STATES, *PATTERNS])

    def filter_warnings(self, query: Query) -> list[str]:
        history_gaps = self.history.gaps if self.history and query.needs_history else []
        warnings = [*history_gaps, *filter_warnings(query, self.run, self.examples)]
        warnings += tag_warnings(query, self.notebook)
        return list(dict.fromkeys(warnings))

    def main_trouble(self, metric: str) -> str | None:
        """Returns the trouble to look at first: "unscored" if that blocks the gate, else "failing", or None."""
        troubles = TROUBLES[::-1] if self.run.metrics[metric].is_blocked_by_unscored else TROUBLES[:1]
        return next((trouble for trouble in troubles if self.count(metric, trouble)), None)

    def filter_for_metric(self, metric: str) -> str:
        """Returns the filter that lists the items behind a metric."""
        return any_of("metric:", self.run.metrics[metric].made_from or (metric,))

    def filter_for_top_cause(self, metric: str) -> str:
        """Returns the filter that lists the items in the likeliest cause of a metric's trouble."""
        user_gate = self.run.metrics[metric].user_gate
        if user_gate and (must_pass := user_gate.must_pass) and (must_pass.failing or must_pass.unscored):
            which = " is:failing" if must_pass.failing else ""
            return f"{self.filter_for_metric(metric)}{which} {must_pass.filter}"
        if (trouble := self.main_trouble(metric)) is None:
            return self.filter_for_metric(metric)
        ranking = self.slices(metric, trouble)
        return ranking.filter_for(ranking.finding)
