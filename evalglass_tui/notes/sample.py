"""The seeded random sample that the labelling flow offers, and the part of it from which a rate can be estimated."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from evalglass_tui.notes.entries import Sampling
from evalglass_tui.notes.notebook import Notebook

FEWEST_LABELS = 50
MOST_UNLABELLED = 0.2
"""Of a sample. Those that were skipped, or whose output has changed, need not be like the rest."""


@dataclass(frozen=True)
class Sample:
    notebook: Notebook
    metric: str

    @cached_property
    def repeats(self) -> dict[str, list[int]]:
        """By id, the rows of each example whose score counts."""
        scores, found = self.notebook.run.scores, defaultdict(list)
        rows = scores.counting_rows(self.metric)
        rows = rows[scores.is_example[rows]]
        for row, name in zip(rows.tolist(), scores.example.take(rows), strict=True):
            found[name].append(row)
        return found

    @cached_property
    def order(self) -> list[str]:
        """Every start of it is a random sample."""
        return sorted(self.repeats, key=self.notebook.subjects.lots.__getitem__)

    def row_of(self, name: str) -> int:
        """The repeat that stands for an example: the one with a random label, or else one chosen by lot."""
        rows = self.repeats[name]
        return self._labelled.get(name, rows[self.notebook.subjects.lots[name] % len(rows)])

    def _sampled(self, way: Sampling | None = None, is_stale: bool = False) -> dict[str, int]:
        """The examples that have a random label, each with its row."""
        scores = self.notebook.run.scores
        return {
            scores.example[row]: row
            for row, said in sorted(self.notebook.by_row.items(), reverse=True)
            if scores.metric[row] == self.metric and scores.is_counted[row]
            for entry in (said.stale_labels if is_stale else said.labels)
            if entry.random and way in (None, entry.random)
        }

    @cached_property
    def _labelled(self) -> dict[str, int]:
        return self._sampled()

    @cached_property
    def members(self) -> set[str]:
        """The examples of the sample so far, with those that lack a label.

        Drawn labels count as far along the order as few are lacking. So an example that was skipped, has changed, or
        has joined the dataset since is noticed as a gap, and is not quietly left out.
        """
        imported = self._sampled("imported").keys() | self._sampled("imported", is_stale=True).keys()
        if len(imported - self._labelled.keys()) > MOST_UNLABELLED * len(imported):
            imported = set()
        if not (drawn := self._sampled("drawn")):
            return imported
        lacking = accumulate(name not in self._labelled for name in self.order)
        ends = (
            size
            for size, (name, count) in enumerate(zip(self.order, lacking, strict=True), 1)
            if name in drawn and count <= MOST_UNLABELLED * size
        )
        return imported | set(self.order[: max(ends, default=0)])

    @property
    def labelled(self) -> list[int]:
        return sorted(self._labelled[name] for name in self.members if name in self._labelled)

    @property
    def unlabelled(self) -> list[int]:
        return sorted(self.row_of(name) for name in self.members if name not in self._labelled)

    @property
    def left_out(self) -> int:
        """Random labels that do not count, because too many around them are lacking."""
        return len(self._labelled.keys() - self.members)

    @property
    def wanted(self) -> int:
        return min(FEWEST_LABELS, len(self.repeats))

    @property
    def needed(self) -> int:
        """How many more to label, in the order in which they are offered."""
        short = self.wanted - len(self.labelled)
        if short <= 0 or not self.left_out:
            return max(short, 0)
        return max(sum(name not in self._labelled for name in self.order[: self.wanted]), 1)

    def to_label(self) -> list[int]:
        return [self.row_of(name) for name in self.order if name not in self._labelled]
