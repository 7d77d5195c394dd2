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
    """The mean of its scores that count. NaN if none does."""
    states: States
    other_examples: int
    """How many examples of that run are in no item."""


class ItemIndex:
    def __init__(self, run: Run) -> None:
        self.run = run
        scores = run.scores
        rows = np.flatnonzero(scores.is_example)
        self._keys, first = np.unique(self._key(scores.metric.codes, scores.example.codes)[rows], return_index=True)
        self.rows: Rows = rows[first]
        """For each item, one of its scores. The items of a metric are together."""
        self.examples: Codes = scores.example.codes[self.rows]
        self.of_row = self._items_of(scores, np.arange(len(scores.example.values), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.rows)

    def _key(self, metrics: Codes, examples: Codes) -> NDArray[np.int64]:
        return metrics.astype(np.int64) * len(self.run.scores.example.values) + examples

    def _items_of(self, scores: ScoreTable, example_codes: Codes) -> Rows:
        metrics = self.run.scores.metric.codes_of(scores.metric.values)[scores.metric.codes]
        examples = example_codes[scores.example.codes]
        keys = np.where((metrics < 0) | (examples < 0), -2, self._key(metrics, examples))
        places = np.searchsorted(self._keys, keys)
        return np.where(np.append(self._keys, -1)[places] == keys, places, NO_ITEM)

    @cached_property
    def of_metric(self) -> dict[str, slice]:
        names = self.run.scores.metric.values
        starts = np.searchsorted(self.run.scores.metric.codes[self.rows], np.arange(len(names) + 1)).tolist()
        return {name: slice(starts[code], starts[code + 1]) for code, name in enumerate(names)}

    def metric(self, item: int) -> str:
        return str(self.run.scores.metric[self.rows[item]])

    def example(self, item: int) -> str:
        return str(self.run.scores.example[self.rows[item]])

    def outcomes_in(self, scores: ScoreTable) -> ItemStates:
        """By the failure rules of the indexed run, so that a new threshold alone makes no item break."""
        example_codes = self.run.scores.example.codes_of(scores.example.values)
        items = self._items_of(scores, example_codes)
        states = np.full(len(self) + 1, NOT_IN_RUN, dtype=np.int8)  # the last slot takes what is no item
        states[items] = UNSCORED
        states[items[scores.is_counted]] = PASSING
        states[items[failing_scores(scores, self.run.metrics)]] = FAILING
        counted = scores.is_counted & (items != NO_ITEM)
        times = np.bincount(items[counted], minlength=len(self))
        means = np.bincount(items[counted], scores.value[counted] / times[items[counted]], minlength=len(self))
        others = np.bincount(scores.example.codes[scores.is_example & (example_codes[scores.example.codes] < 0)])
        return ItemStates(np.where(times > 0, means, np.nan), states[:-1], int(np.count_nonzero(others)))

    def is_like(self, other: "ItemIndex") -> bool:
        """Whether outcomes that were worked out with one hold for the other."""

        def terms(index: ItemIndex) -> object:
            rules = {name: metric.fails_by for name, metric in index.run.metrics.items()}
            return index.run.scores.metric.values, index.run.scores.example.values, rules

        return terms(self) == terms(other) and np.array_equal(self._keys, other._keys)
