"""What has been said of the items of one run."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalglass_tui.errors import UserError
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.metric import FailureRule, Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Mask, failing_scores
from evalglass_tui.notes.entries import FAIL, PASS, Entry
from evalglass_tui.notes.file import Contents, NotesFile
from evalglass_tui.notes.subjects import Subjects, has_seen, judges

STATES = ("unseen", "noted", "labelled", "disputed")
LABEL_KINDS = (PASS, FAIL, "random", "stale")


class Verdicts(NamedTuple):
    metric: Metric
    """With the rule that was used."""
    passes: Mask
    """Over all rows. It means something only for this metric's scores that count."""
    is_assumed: bool


def verdicts_of(run: Run, metric: Metric) -> Verdicts:
    """An item passes unless it is failing. With no threshold, it also fails on the wrong side of its range's middle."""
    failing = failing_scores(run.scores, {metric.name: metric})
    rows = run.scores.counting_rows(metric.name)
    if not metric.has_no_failure_rule or not len(rows):
        return Verdicts(metric, ~failing, is_assumed=False)
    low, high = float(run.scores.value[rows].min()), float(run.scores.value[rows].max())
    low, high = metric.score_range or ((0, 1) if low >= 0 and high <= 1 else (low, high))
    middle = low / 2 + high / 2
    metric = replace(
        metric, failure_rule=FailureRule(above=middle) if metric.is_high_bad else FailureRule(below=middle)
    )
    return Verdicts(metric, ~(failing | failing_scores(run.scores, {metric.name: metric})), is_assumed=True)


def can_be_labelled(run: Run, metric: Metric) -> bool:
    return not (metric.is_usage or metric.is_run_level) and len(run.scores.rows_of(metric.name)) > 0


def check_can_be_labelled(run: Run, metric: Metric) -> None:
    if not can_be_labelled(run, metric):
        raise UserError(f"{metric.name} passes or fails no item, so there is nothing to compare a label with.")


@dataclass
class ItemNotes:
    """Of one item. Each list has the oldest first."""

    tags: list[Entry] = field(default_factory=list)
    notes: list[Entry] = field(default_factory=list)
    labels: list[Entry] = field(default_factory=list)
    """Of this very output. There are several where two people labelled it unaware of each other."""
    stale_labels: list[Entry] = field(default_factory=list)
    seen: list[Entry] = field(default_factory=list)
    """Those of all the above that were written since the output last changed."""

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
        """`kind` is one of LABEL_KINDS."""
        if kind == "stale":
            return bool(self.stale_labels) and not self.labels
        return any(entry.drawn or entry.sample for entry in self.labels) if kind == "random" else self.label == kind


class Triaged(NamedTuple):
    failing: int
    unseen: int
    tags: Counter[str]
    """Of the failing items that have been seen."""
    outputs_unknown: int
    """So many count as seen although it cannot be told whether their output has changed."""


class Notebook:
    """It never changes. Writing gives a new one."""

    def __init__(self, subjects: Subjects) -> None:
        self.subjects = subjects
        self.run = subjects.run
        self.file = NotesFile.of(subjects.run)
        self.contents = Contents() if subjects.examples.is_being_read else self.file.read()
        self.left_behind: list[Entry] = []
        """Of examples that this run does not have, or has with another input."""
        self.by_row: Mapping[int, ItemNotes] = self._placed()
        self._triaged: dict[str | None, Triaged] = {}
        self._verdicts: dict[str, Verdicts] = {}

    @classmethod
    def of(cls, run: Run, examples: Examples) -> "Notebook":
        """A data policy holds back text, but not its digests."""
        return cls(Subjects(run, examples.unrestricted or examples))

    def _placed(self) -> dict[int, ItemNotes]:
        by_row = defaultdict[int, ItemNotes](ItemNotes)
        entries = self.contents.entries
        for entry, rows in zip(entries, self.subjects.place(entries), strict=True):
            is_of_this_series = entry.series == self.subjects.series
            if is_of_this_series and not rows:
                self.left_behind.append(entry)
            # Of an example's repeats, a label belongs to the one that it judges.
            judged = {row: one for row, one in rows.items() if judges(entry, one)} if entry.kind == "label" else {}
            for row, subject in (judged or rows).items():
                said = by_row[row]
                if entry.kind != "label":
                    (said.tags if entry.kind == "tag" else said.notes).append(entry)
                elif judged or is_of_this_series:
                    (said.labels if judged else said.stale_labels).append(entry)
                if has_seen(entry, subject):
                    said.seen.append(entry)
        return dict(by_row)

    def __getitem__(self, row: int) -> ItemNotes:
        return self.by_row.get(row) or ItemNotes()

    def tags_and_notes_of(self, rows: Sequence[int]) -> ItemNotes:
        """Of several items together, such as the scores of one example."""
        saids = [self[row] for row in rows]
        return ItemNotes([tag for said in saids for tag in said.tags], [note for said in saids for note in said.notes])

    @property
    def is_in_use(self) -> bool:
        """Whether the project has a notes file, even one that says nothing of this run."""
        return bool(self.contents.stamps)

    @property
    def is_outdated(self) -> bool:
        return not self.subjects.examples.is_being_read and self.file.stamps != self.contents.stamps

    def up_to_date(self) -> "Notebook":
        return Notebook(self.subjects) if self.is_outdated else self

    def check_writable(self) -> None:
        if self.subjects.examples.is_being_read:
            raise UserError("The examples are still being read. Try again in a moment.")
        self.file.check_writable()

    def check_text_is_sure(self) -> None:
        """Ask before taking a label. Text from a commit that is in doubt comes without outputs."""
        examples = self.subjects.examples
        if self.run.config_problem:
            raise UserError(f"No label can be given until the config can be read again: {self.run.config_problem}")
        if examples.caveat and not examples.is_saved and self.run.has_scored_outputs:
            raise UserError(
                f"No label can be given, since the text may not be what was scored: {examples.caveat}. "
                "Run the evaluation again first."
            )

    def after_writing(self, entries: Sequence[Entry]) -> "Notebook":
        self.file.append(entries)
        return self.up_to_date()

    def verdicts(self, metric: str) -> Verdicts:
        if metric not in self._verdicts:
            self._verdicts[metric] = verdicts_of(self.run, self.run.metrics[metric])
        return self._verdicts[metric]

    def verdict(self, row: int) -> str | None:
        """The evaluator's. None for an item that does not count."""
        scores = self.run.scores
        if not scores.is_counted[row] or scores.metric[row] not in self.run.metrics:
            return None
        return PASS if self.verdicts(scores.metric[row]).passes[row] else FAIL

    def is_disputed(self, row: int) -> bool:
        return (label := self[row].label) is not None and self.verdict(row) not in (None, label)

    def mask(self, rows: Sequence[int]) -> Mask:
        mask = np.zeros(len(self.run.scores), dtype=bool)
        mask[list(rows)] = True
        return mask

    @cached_property
    def _seen(self) -> Mask:
        return self.mask([row for row, said in self.by_row.items() if said.seen])

    @cached_property
    def _states(self) -> dict[str, Mask]:
        said = self.by_row.items()
        return {
            "noted": self.mask([row for row, one in said if one.tags or one.notes]),
            "labelled": self.mask([row for row, one in said if one.labels]),
            "disputed": self.mask([row for row, one in said if one.labels and self.is_disputed(row)]),
        }

    def states(self, failing: Mask) -> dict[str, Mask]:
        """A mask for each of STATES. Every key typed in a filter asks for them."""
        return {"unseen": failing & ~self._seen, **self._states}

    def triaged(self, failing: Mask, metric: str | None = None) -> Triaged:
        """`failing` is that of this run, and the same in every call."""
        if metric not in self._triaged:
            failing = failing if metric is None else failing & self.run.scores.metric.among([metric])
            seen = [row for row, said in self.by_row.items() if said.seen and failing[row]]
            unsure = [
                row for row in seen if not all(one.output for one in self[row].seen) or not len(self.subjects.examples)
            ]
            unknown = sum(
                subject.output is None and all(entry.run != subject.run for entry in self[row].seen)
                for row, subject in zip(unsure, self.subjects.of(unsure), strict=True)
            )
            count = int(np.count_nonzero(failing))
            tags = Counter(name for row in seen for name in self[row].tag_names)
            self._triaged[metric] = Triaged(count, count - len(seen), tags, unknown)
        return self._triaged[metric]

    @cached_property
    def tag_names(self) -> list[str]:
        """Of the whole file, the commonest first."""
        counts = Counter(entry.value for entry in self.contents.entries if entry.kind == "tag")
        return [name for name, _ in counts.most_common()]

    @cached_property
    def labelled_metrics(self) -> list[str]:
        names = {self.run.scores.metric[row] for row, said in self.by_row.items() if said.labels or said.stale_labels}
        return [name for name in self.run.metrics if name in names]
