"""A number for each item of a run, by which the scores of other runs are lined up with it.

Here an item is one metric of one example. Its repeats are one item, which fails if any of them does.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Codes, Floats, Rows, ScoreTable, failing_scores

NO_ITEM = -1
NOT_IN_RUN, UNSCORED, PASSING, FAILING = range(4)
States = NDArray[np.int8]


class ItemStates(NamedTuple):
    """How each item did in one run."""

    values: Floats
    """For each item, the mean of its scores that count. NaN if none does."""
    states: States
    """For each item: NOT_IN_RUN, UNSCORED, PASSING or FAILING."""
    other_examples: int
    """How many examples of that run the indexed run does not have."""


class ItemIndex:
    """The numbering of one run's items."""

    def __init__(self, run: Run) -> None:
        self.run = run
        scores = run.scores
        rows = np.flatnonzero(scores.is_example)
        keys = self._key(scores.metric.codes, scores.example.codes)
        self._keys, first = np.unique(keys[rows], return_index=True)
        self.rows: Rows = rows[first]
        """For each item, the row of one of its scores. The items of a metric are together."""
        self.examples: Codes = scores.example.codes[self.rows]
        """For each item, the code of its example."""
        self.of_row = self._items_of(scores, np.arange(len(scores.example.values), dtype=np.int32))
        """For each score, its item, or NO_ITEM."""

    def __len__(self) -> int:
        return len(self.rows)

    def _key(self, metrics: Codes, examples: Codes) -> NDArray[np.int64]:
        """Combines metric codes and example codes into one number each, which sorts by metric first."""
        return metrics.astype(np.int64) * len(self.run.scores.example.values) + examples

    def _items_of(self, scores: ScoreTable, example_codes: Codes) -> Rows:
        """Returns the item of each score of any run, or NO_ITEM.

        `example_codes` maps that run's example codes to those of the indexed run.
        """
        metrics = self.run.scores.metric.codes_of(scores.metric.values)[scores.metric.codes]
        examples = example_codes[scores.example.codes]
        # Real keys are never negative. So -2 matches no item, and nothing matches the -1 that pads the search.
        keys = np.where((metrics < 0) | (examples < 0), -2, self._key(metrics, examples))
        places = np.searchsorted(self._keys, keys)
        return np.where(np.append(self._keys, -1)[places] == keys, places, NO_ITEM)

    @cached_property
    def of_metric(self) -> dict[str, slice]:
        """The range of item numbers of each metric."""
        names = self.run.scores.metric.values
        starts = np.searchsorted(self.run.scores.metric.codes[self.rows], np.arange(len(names) + 1)).tolist()
        return {name: slice(starts[code], starts[code + 1]) for code, name in enumerate(names)}

    def metric(self, item: int) -> str:
        return str(self.run.scores.metric[self.rows[item]])

    def example(self, item: int) -> str:
        return str(self.run.scores.example[self.rows[item]])

    def outcomes_in(self, scores: ScoreTable) -> ItemStates:
        """Returns how each item did in the scores of any run.

        It goes by the failure rules of the indexed run, so that a new threshold alone makes no item break.
        """
        example_codes = self.run.scores.example.codes_of(scores.example.values)
        items = self._items_of(scores, example_codes)
        states = np.full(len(self) + 1, NOT_IN_RUN, dtype=np.int8)  # a spare last slot takes the writes to NO_ITEM
        states[items] = UNSCORED
        states[items[scores.is_counted]] = PASSING
        states[items[failing_scores(scores, self.run.metrics)]] = FAILING
        counted = scores.is_counted & (items != NO_ITEM)
        score_counts = np.bincount(items[counted], minlength=len(self))
        means = np.bincount(items[counted], scores.value[counted] / score_counts[items[counted]], minlength=len(self))
        is_other_example = scores.is_example & (example_codes[scores.example.codes] < 0)
        other_examples = int(np.count_nonzero(np.bincount(scores.example.codes[is_other_example])))
        return ItemStates(np.where(score_counts > 0, means, np.nan), states[:-1], other_examples)

    def is_like(self, other: "ItemIndex") -> bool:
        """Whether outcomes that were worked out with one index hold for the other."""

        def names_and_rules(index: ItemIndex) -> object:
            rules = {name: metric.effective_failure_rule for name, metric in index.run.metrics.items()}
            return index.run.scores.metric.values, index.run.scores.example.values, rules

        return names_and_rules(self) == names_and_rules(other) and np.array_equal(self._keys, other._keys)
