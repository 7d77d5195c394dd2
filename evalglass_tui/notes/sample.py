"""The seeded random order that the labelling flow offers, and the labels from which a rate can be estimated."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from evalglass_tui import progress
from evalglass_tui.notes.entries import ImportedSample
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.notes.subjects import Subjects

FEWEST_LABELS = 50
MOST_LACKING = 0.2
"""Of a sample. Items that were skipped, or whose output has changed, need not be like the rest."""
_SEED = "evalglass-tui.sample/1"
_REPORT_EVERY = 20_000


@dataclass(frozen=True)
class Draw:
    """A metric's examples in random order. It does not depend on any label, or on the value of any score."""

    subjects: Subjects
    metric: str

    @cached_property
    def repeats(self) -> dict[str, list[int]]:
        """By id, the rows of each example whose score counts."""
        scores = self.subjects.run.scores
        rows = scores.counting_rows(self.metric)
        return scores.example.rows_by_value(rows[scores.is_example[rows]])

    @cached_property
    def sort_keys(self) -> dict[str, int]:
        """An example keeps its number from run to run, whatever else comes or goes."""
        keys: dict[str, str] = {}
        sort_keys = {}
        for digest, names in self.subjects.row_numbers_by_input.items():
            keys |= {name: f"{digest} {twin}" for twin, name in enumerate(names)}
        for done, name in enumerate(self.repeats):
            if done % _REPORT_EVERY == 0:
                progress.report("drawing the sample", done / len(self.repeats))
            text = f"{_SEED} {keys.get(name, name)}".encode(errors="backslashreplace")
            sort_keys[name] = int.from_bytes(hashlib.sha256(text).digest()[:8])
        return sort_keys

    @cached_property
    def order(self) -> list[str]:
        """Every start of it is a random sample."""
        return sorted(self.repeats, key=self.sort_keys.__getitem__)

    def row_of(self, name: str) -> int:
        rows = self.repeats[name]
        return rows[self.sort_keys[name] % len(rows)]


class _Part(NamedTuple):
    """One random sample."""

    labelled: set[str]
    lacking: int


@dataclass(frozen=True)
class Sample:
    notebook: Notebook
    draw: Draw

    @classmethod
    def of(cls, notebook: Notebook, metric: str) -> "Sample":
        return cls(notebook, Draw(notebook.subjects, metric))

    @cached_property
    def _random_rows(self) -> list[int]:
        metric_of = self.notebook.run.scores.metric
        said = self.notebook.by_row
        return sorted(row for row in said if metric_of[row] == self.draw.metric and said[row].has_label("random"))

    @cached_property
    def _row_of(self) -> dict[str, int]:
        """For each example that has a random label and a score."""
        scores = self.notebook.run.scores
        return {scores.example[row]: row for row in reversed(self._random_rows) if scores.is_counted[row]}

    def _drawn(self) -> _Part:
        """As far along the order as few labels are lacking.

        So an example that was skipped, has changed or has joined the dataset since is a gap, and is not overlooked.
        """
        if not any(entry.drawn for row in self._random_rows for entry in self.notebook[row].labels):
            return _Part(set(), 0)
        start = self.draw.order[: 2 * len(self._row_of)]
        gaps = list(accumulate(name not in self._row_of for name in start))
        ends = (at + 1 for at, name in enumerate(start) if name in self._row_of and gaps[at] <= MOST_LACKING * (at + 1))
        labelled = self._row_of.keys() & start[: (size := max(ends, default=0))]
        return _Part(labelled, size - len(labelled))

    def _imported(self) -> list[_Part]:
        scores = self.notebook.run.scores
        members = defaultdict[ImportedSample, set[str]](set)
        for row in self._random_rows:
            for sample in filter(None, (entry.sample for entry in self.notebook[row].labels)):
                members[sample].add(scores.example[row])
        parts = []
        population = scores.examples_in(self.draw.metric) if members else 0
        for sample, names in members.items():
            # Had today's new examples been there, the sample would have had its share of them.
            size = max(sample.size, round(sample.size * population / sample.population))
            if (lacking := max(size - len(names), 0)) <= MOST_LACKING * size:
                parts.append(_Part(names & self._row_of.keys(), lacking))
        return parts

    @cached_property
    def _usable(self) -> _Part:
        drawn = self._drawn()
        labelled: set[str] = set()
        lacking = 0
        for part in (drawn, *self._imported()):
            if not part.labelled <= labelled:
                labelled = labelled | part.labelled
                lacking = lacking + part.lacking
        return _Part(labelled, min(lacking, len(self.draw.repeats) - len(labelled)))

    @property
    def labelled(self) -> list[int]:
        """The rows of the random labels that count."""
        return sorted(self._row_of[name] for name in self._usable.labelled)

    @property
    def lacking(self) -> int:
        """How many items were drawn with them, and have no label."""
        return self._usable.lacking

    @property
    def left_out(self) -> int:
        """Random labels that do not count, because too many of those drawn with them are lacking."""
        return len(self._row_of) - len(self._usable.labelled)

    @property
    def needed(self) -> int:
        """How many more to label, in the order in which they are offered."""
        wanted = min(FEWEST_LABELS, len(self.draw.repeats))
        if (short := wanted - len(self._usable.labelled)) <= 0 or not self.left_out:
            return max(short, 0)
        return max(sum(name not in self._row_of for name in self.draw.order[:wanted]), 1)

    def to_label(self) -> list[int]:
        return [self.draw.row_of(name) for name in self.draw.order if name not in self._row_of]
