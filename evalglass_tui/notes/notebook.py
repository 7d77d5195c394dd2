"""The tags, notes and labels of one run's items, and the evaluator's verdicts that labels are compared with."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.errors import UserError
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.metric import FailureRule, Metric, by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Mask, failing_scores
from evalglass_tui.notes.entries import FAIL, PASS, Entry
from evalglass_tui.notes.file import Contents, NotesFile
from evalglass_tui.notes.subjects import Subjects, has_seen_output, judges_output

STATES = ("unseen", "noted", "labelled", "disputed")
LABEL_KINDS = (PASS, FAIL, "random", "stale")
NOTHING_TO_LABEL = "No metric of this run has items to label."


class Verdicts(NamedTuple):
    """The evaluator's pass or fail for each score of one metric."""

    metric: Metric
    """The metric, with the failure rule that was used."""
    passes: Mask
    """A mask over all rows of the run. It is meaningful only for this metric's scores that count."""
    is_assumed: bool
    """Whether the metric has no failure rule, so that the middle of its range was taken as the threshold."""


def _verdicts_of(run: Run, metric: Metric) -> Verdicts:
    """Returns the evaluator's verdicts for a metric.

    An item passes unless it is failing. If the metric has no threshold, an item also fails on the bad half of the
    range.
    """
    failing = failing_scores(run.scores, {metric.name: metric})
    rows = run.scores.counting_rows(metric.name)
    if not metric.has_no_failure_rule or not len(rows):
        return Verdicts(metric, ~failing, is_assumed=False)
    values = run.scores.value[rows]
    low, high = float(values.min()), float(values.max())
    if metric.score_range:
        low, high = metric.score_range
    elif low >= 0 and high <= 1:
        low, high = 0, 1
    middle = low / 2 + high / 2
    rule = FailureRule(above=middle) if metric.is_high_bad else FailureRule(below=middle)
    metric = replace(metric, failure_rule=rule)
    on_the_bad_half = failing_scores(run.scores, {metric.name: metric})
    return Verdicts(metric, ~(failing | on_the_bad_half), is_assumed=True)


def can_be_labelled(run: Run, metric: Metric) -> bool:
    return not (metric.is_usage or metric.is_run_level) and len(run.scores.rows_of(metric.name)) > 0


def check_can_be_labelled(run: Run, metric: Metric) -> None:
    if not can_be_labelled(run, metric):
        raise UserError(f"{metric.name} passes or fails no item, so there is nothing to compare a label with.")


@dataclass(slots=True)
class ItemNotes:
    """The tags, notes and labels of one item. Each list has the oldest first."""

    tags: list[Entry] = field(default_factory=list)
    notes: list[Entry] = field(default_factory=list)
    labels: list[Entry] = field(default_factory=list)
    """The labels of this very output. There are several if two people labelled it unaware of each other."""
    stale_labels: list[Entry] = field(default_factory=list)
    """The labels of other outputs that the example has had."""
    seen: list[Entry] = field(default_factory=list)
    """The entries of any kind that were written since the output last changed."""

    def __add__(self, later: "ItemNotes") -> "ItemNotes":
        return ItemNotes(*(getattr(self, part.name) + getattr(later, part.name) for part in fields(self)))

    @property
    def tag_names(self) -> list[str]:
        return list(dict.fromkeys(entry.value for entry in self.tags))

    @property
    def note_text(self) -> str:
        return "\n".join(dict.fromkeys(entry.value for entry in self.notes))

    @property
    def label(self) -> str | None:
        return self.labels[-1].value if self.labels else None

    def has_label(self, kind: str) -> bool:
        """Whether the item has a label of a kind, which is one of LABEL_KINDS."""
        if kind == "stale":
            return bool(self.stale_labels) and not self.labels
        if kind == "random":
            return any(entry.drawn or entry.sample for entry in self.labels)
        return self.label == kind


class TriageCounts(NamedTuple):
    """How many items are failing, and how many of those nobody has looked at."""

    failing: int
    unseen: int
    tags: Counter[str]
    """How many of the failing items that have been seen have each tag."""
    outputs_unknown: int
    """How many items count as seen although it cannot be told whether their output has changed."""


class Notebook:
    """The entries of the notes file, placed on the rows of one run. It never changes: writing returns a new one."""

    def __init__(self, subjects: Subjects, earlier: "Notebook | None" = None) -> None:
        """Reads the notes file. If entries were only added since an `earlier` notebook, only those are placed."""
        self.subjects = subjects
        self.run = subjects.run
        self.file = NotesFile.of(subjects.run)
        self.contents = Contents() if subjects.examples.is_being_read else self.file.read()
        self.left_behind: list[Entry] = []
        """The entries about examples that this run does not have, or has with another input."""
        self.by_row: Mapping[int, ItemNotes] = self._place_entries(earlier)
        self._triaged: dict[str | None, TriageCounts] = {}
        self._verdicts: dict[str, Verdicts] = {}

    @classmethod
    def of(cls, run: Run, examples: Examples) -> "Notebook":
        """Returns a run's notebook. It reads the unrestricted examples, as a data policy hides text but not digests."""
        return cls(Subjects(run, examples.unrestricted or examples))

    def _place_entries(self, earlier: "Notebook | None") -> dict[int, ItemNotes]:
        """Returns the notes of each row that has any, and fills `left_behind`."""
        entries = self.contents.entries
        kept: Mapping[int, ItemNotes] = {}
        if earlier and entries[: len(earlier.contents.entries)] == earlier.contents.entries:
            entries = entries[len(earlier.contents.entries) :]
            kept, self.left_behind = earlier.by_row, list(earlier.left_behind)
        by_row: defaultdict[int, ItemNotes] = defaultdict(ItemNotes)
        for entry, rows in zip(entries, self.subjects.place(entries), strict=True):
            is_of_this_series = entry.series == self.subjects.series
            if is_of_this_series and not rows:
                self.left_behind.append(entry)
            # Of an example's repeats, a label belongs to the one that it judges.
            judged = {}
            if entry.kind == "label":
                judged = {row: subject for row, subject in rows.items() if judges_output(entry, subject)}
            for row, subject in (judged or rows).items():
                item = by_row[row]
                if entry.kind == "tag":
                    item.tags.append(entry)
                elif entry.kind != "label":
                    item.notes.append(entry)
                elif judged:
                    item.labels.append(entry)
                elif is_of_this_series:
                    item.stale_labels.append(entry)
                if has_seen_output(entry, subject):
                    item.seen.append(entry)
        return {**kept, **{row: kept[row] + item if row in kept else item for row, item in by_row.items()}}

    def __getitem__(self, row: int) -> ItemNotes:
        return self.by_row.get(row) or ItemNotes()

    def tags_and_notes_of(self, rows: Sequence[int]) -> ItemNotes:
        """Returns the tags and notes of several items together, such as the scores of one example."""
        items = [self[row] for row in rows]
        return ItemNotes(
            tags=[tag for item in items for tag in item.tags],
            notes=[note for item in items for note in item.notes],
        )

    @property
    def is_in_use(self) -> bool:
        """Whether the project has a notes file, even one that says nothing of this run."""
        return bool(self.contents.stamps)

    @property
    def is_outdated(self) -> bool:
        """Whether the notes file has changed since it was read."""
        return not self.subjects.examples.is_being_read and self.file.stamps != self.contents.stamps

    def up_to_date(self) -> "Notebook":
        return Notebook(self.subjects, self) if self.is_outdated else self

    def check_writable(self) -> None:
        if self.subjects.examples.is_being_read:
            raise UserError("The examples are still being read. Try again in a moment.")
        self.file.check_writable()

    def check_text_is_sure(self) -> None:
        """Raises UserError if the text that is shown may not be what was scored. Call it before taking a label.

        Text from a commit that is in doubt needs no refusal, since it comes without outputs.
        """
        examples = self.subjects.examples
        if self.run.config_problem:
            raise UserError(f"No label can be given until the config can be read again: {self.run.config_problem}")
        if examples.caveat and not examples.is_from_a_copy:
            raise UserError(
                f"No label can be given, since the text may not be what was scored: {examples.caveat}. "
                "Run the evaluation again first."
            )

    def write(self, entries: Sequence[Entry]) -> "Notebook":
        """Appends entries to the notes file, and returns a notebook that has them."""
        self.file.append(entries)
        return self.up_to_date()

    def verdicts(self, metric: str) -> Verdicts:
        if metric not in self._verdicts:
            self._verdicts[metric] = _verdicts_of(self.run, self.run.metrics[metric])
        return self._verdicts[metric]

    def verdict(self, row: int) -> str | None:
        """Returns the evaluator's verdict on a row, or None for an item that does not count."""
        scores = self.run.scores
        if not scores.is_counted[row] or scores.metric[row] not in self.run.metrics:
            return None
        return PASS if self.verdicts(scores.metric[row]).passes[row] else FAIL

    def is_disputed(self, row: int) -> bool:
        """Whether a row's label differs from the evaluator's verdict."""
        label = self[row].label
        return label is not None and self.verdict(row) not in (None, label)

    def mask(self, rows: Sequence[int]) -> Mask:
        """Returns a mask over the run's scores in which only these rows are set."""
        mask = np.zeros(len(self.run.scores), dtype=bool)
        mask[list(rows)] = True
        return mask

    @cached_property
    def _seen(self) -> Mask:
        return self.mask([row for row, item in self.by_row.items() if item.seen])

    @cached_property
    def _states(self) -> dict[str, Mask]:
        items = self.by_row.items()
        return {
            "noted": self.mask([row for row, item in items if item.tags or item.notes]),
            "labelled": self.mask([row for row, item in items if item.labels]),
            "disputed": self.mask([row for row, item in items if item.labels and self.is_disputed(row)]),
        }

    def states(self, failing: Mask) -> dict[str, Mask]:
        """Returns a mask for each of STATES. Most are cached, since every key typed in a filter asks for them."""
        return {"unseen": failing & ~self._seen, **self._states}

    def triage_counts(self, failing: Mask, metric: str | None = None) -> TriageCounts:
        """Returns the counts of failing and unseen items, in one metric or in all.

        The result is cached by metric, so `failing` must be this run's mask, and the same in every call.
        """
        if metric not in self._triaged:
            if metric is not None:
                failing = failing & self.run.scores.metric.is_one_of([metric])
            seen = np.flatnonzero(failing & self._seen).tolist()
            unsure = [
                row
                for row in seen
                if not all(entry.output for entry in self[row].seen) or not len(self.subjects.examples)
            ]
            unknown = sum(
                subject.output is None and all(entry.run != subject.run for entry in self[row].seen)
                for row, subject in zip(unsure, self.subjects.of(unsure), strict=True)
            )
            count = int(np.count_nonzero(failing))
            tags = Counter(name for row in seen for name in self[row].tag_names)
            self._triaged[metric] = TriageCounts(count, count - len(seen), tags, unknown)
        return self._triaged[metric]

    @cached_property
    def tag_names(self) -> list[str]:
        """The tags in the whole notes file, the commonest first."""
        counts = Counter(entry.value for entry in self.contents.entries if entry.kind == "tag")
        return [name for name, _ in counts.most_common()]

    @cached_property
    def labelled_metrics(self) -> list[str]:
        names = {self.run.scores.metric[row] for row, item in self.by_row.items() if item.labels or item.stale_labels}
        return [name for name in self.run.metrics if name in names]


def metrics_to_label(notebook: Notebook) -> list[str]:
    """Returns the metrics that have labels, and then those that could have them, the most urgent first."""
    run = notebook.run
    labellable = (metric.name for metric in by_urgency(run.metrics.values()) if can_be_labelled(run, metric))
    return [name for name in dict.fromkeys([*notebook.labelled_metrics, *labellable]) if name in run.metrics]
