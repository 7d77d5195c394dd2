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

_FEWEST_LABELS = 50
_MOST_LACKING = 0.2
"""The largest share of a sample that may lack a label.

Items that were skipped, or whose output has changed, need not be like the rest.
"""
_SEED = "evalglass-tui.sample/1"
_REPORT_EVERY = 20_000


@dataclass(frozen=True)
class Draw:
    """A metric's examples in random order. It does not depend on any label, or on the value of any score."""

    subjects: Subjects
    metric: str

    @cached_property
    def repeats(self) -> dict[str, list[int]]:
        """The rows of each example whose score counts, by the example's id."""
        scores = self.subjects.run.scores
        rows = scores.counting_rows(self.metric)
        return scores.example.rows_by_value(rows[scores.is_example[rows]])

    @cached_property
    def sort_keys(self) -> dict[str, int]:
        """A pseudo-random number for each example, which it keeps from run to run whatever else comes or goes."""
        # A row number changes when rows move, so such an example is keyed by its input instead.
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
        """The examples' ids in random order. Every prefix of it is a random sample."""
        return sorted(self.repeats, key=self.sort_keys.__getitem__)

    def row_of(self, name: str) -> int:
        """Returns the row to label for an example: one of its repeats, picked at random but always the same."""
        rows = self.repeats[name]
        return rows[self.sort_keys[name] % len(rows)]


class _Part(NamedTuple):
    """One random sample: the ids of its labelled examples, and how many of its examples lack a label."""

    labelled: set[str]
    lacking: int


@dataclass(frozen=True)
class Sample:
    """A metric's random labels, drawn or imported, and which of them a pass rate can be estimated from."""

    notebook: Notebook
    draw: Draw

    @classmethod
    def of(cls, notebook: Notebook, metric: str) -> "Sample":
        return cls(notebook, Draw(notebook.subjects, metric))

    @cached_property
    def _random_rows(self) -> list[int]:
        """The metric's rows that have a random label."""
        metric_of = self.notebook.run.scores.metric
        by_row = self.notebook.by_row
        return sorted(row for row in by_row if metric_of[row] == self.draw.metric and by_row[row].has_label("random"))

    @cached_property
    def _labelled_rows(self) -> dict[str, int]:
        """The first row with a random label and a score that counts, for each example that has one, by its id."""
        scores = self.notebook.run.scores
        return {scores.example[row]: row for row in reversed(self._random_rows) if scores.is_counted[row]}

    def _drawn_part(self) -> _Part:
        """Returns the labelling flow's sample: the longest prefix of the order in which few labels are lacking.

        An example that was skipped, has changed or has joined the dataset since thus counts as a gap, and is not
        overlooked.
        """
        if not any(entry.drawn for row in self._random_rows for entry in self.notebook[row].labels):
            return _Part(set(), 0)
        start = self.draw.order[: 2 * len(self._labelled_rows)]
        gaps = list(accumulate(name not in self._labelled_rows for name in start))
        usable_sizes = (
            size
            for size, name in enumerate(start, 1)
            if name in self._labelled_rows and gaps[size - 1] <= _MOST_LACKING * size
        )
        size = max(usable_sizes, default=0)
        labelled = self._labelled_rows.keys() & start[:size]
        return _Part(labelled, size - len(labelled))

    def _imported_parts(self) -> list[_Part]:
        """Returns the imported random samples in which few labels are lacking."""
        scores = self.notebook.run.scores
        samples = self.notebook.contents.samples
        members: defaultdict[ImportedSample, set[str]] = defaultdict(set)
        for row in self._random_rows:
            for sample in (sample for entry in self.notebook[row].labels for sample in samples.get(entry.entry, ())):
                members[sample].add(scores.example[row])
        parts = []
        population = scores.count_examples(self.draw.metric) if members else 0
        for sample, names in sorted(members.items(), key=lambda member: (-len(member[1]), member[0].name)):
            # The size grows with the run, since the sample would have had its share of the examples added since.
            size = max(sample.size, round(sample.size * population / sample.population))
            lacking = max(size - len(names), 0)
            if lacking <= _MOST_LACKING * size:
                parts.append(_Part(names & self._labelled_rows.keys(), lacking))
        return parts

    @cached_property
    def _usable(self) -> _Part:
        """The drawn and the imported samples together. One that adds no labelled example is ignored."""
        drawn = self._drawn_part()
        labelled: set[str] = set()
        lacking = 0
        for part in (drawn, *self._imported_parts()):
            if not part.labelled <= labelled:
                labelled = labelled | part.labelled
                lacking = lacking + part.lacking
        return _Part(labelled, min(lacking, len(self.draw.repeats) - len(labelled)))

    @property
    def labelled(self) -> list[int]:
        """The rows of the random labels that count."""
        return sorted(self._labelled_rows[name] for name in self._usable.labelled)

    @property
    def lacking(self) -> int:
        """How many items of the samples that count have no label."""
        return self._usable.lacking

    @property
    def left_out(self) -> int:
        """How many random labels do not count, because too many of the items drawn with them lack a label."""
        return len(self._labelled_rows) - len(self._usable.labelled)

    @property
    def labels_needed(self) -> int:
        """How many more items must be labelled, in the order in which they are offered, to estimate a rate."""
        wanted = min(_FEWEST_LABELS, len(self.draw.repeats))
        shortfall = wanted - len(self._usable.labelled)
        if shortfall <= 0 or not self.left_out:
            return max(shortfall, 0)
        # Labels that are left out may count again once the gaps before them are filled.
        gaps = sum(name not in self._labelled_rows for name in self.draw.order[:wanted])
        return max(gaps, 1)

    def rows_to_label(self) -> list[int]:
        """Returns a row for each example that has no random label yet, in the order in which they are offered."""
        return [self.draw.row_of(name) for name in self.draw.order if name not in self._labelled_rows]
