"""What has been said of the items of one run."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import stamp
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Mask
from evalglass_tui.notes.entries import FAIL, PASS, Entry
from evalglass_tui.notes.file import Contents, NotesFile
from evalglass_tui.notes.subjects import Subjects, has_seen
from evalglass_tui.notes.verdicts import Verdicts, verdicts_of

STATES = ("unseen", "noted", "labelled", "disputed")
LABEL_KINDS = (PASS, FAIL, "random", "stale")


@dataclass
class Said:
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
        return any(entry.random for entry in self.labels) if kind == "random" else self.label == kind


class Notebook:
    """It never changes. Writing gives a new one."""

    def __init__(self, subjects: Subjects) -> None:
        self.subjects, self.run, self.file = subjects, subjects.run, NotesFile(subjects.run.home)
        self.contents = Contents() if subjects.examples.is_being_read else self.file.read()
        self.by_row: Mapping[int, Said]
        self.labels_elsewhere: Counter[str | None] = Counter()
        """By metric, how many are of examples that this run does not have, or has with another input."""
        self.by_row = self._placed()
        self._verdicts: dict[str, Verdicts] = {}

    @classmethod
    def of(cls, run: Run, examples: Examples) -> "Notebook":
        """A data policy holds back text, but not its digests."""
        return cls(Subjects(run, examples.unrestricted or examples))

    def _placed(self) -> dict[int, Said]:
        by_row, metric_of = defaultdict[int, Said](Said), self.run.scores.metric
        for entry, rows in self.subjects.place(self.contents.entries):
            own = {row: subject for row, subject in rows.items() if entry.metric in (None, metric_of[row])}
            self.labels_elsewhere[entry.metric] += entry.kind == "label" and not own
            if entry.kind == "label":  # of an example's repeats, it belongs to the one that it judges
                own = {row: one for row, one in own.items() if self.subjects.is_judged_by(entry, one)} or own
            for row, subject in own.items():
                said = by_row[row]
                if entry.kind != "label":
                    (said.tags if entry.kind == "tag" else said.notes).append(entry)
                else:
                    (said.labels if self.subjects.is_judged_by(entry, subject) else said.stale_labels).append(entry)
                if has_seen(entry, subject):
                    said.seen.append(entry)
        return dict(by_row)

    def __getitem__(self, row: int) -> Said:
        return self.by_row.get(row) or Said()

    @property
    def is_in_use(self) -> bool:
        """Whether the project has a notes file, even one that says nothing of this run."""
        return self.contents.stamp is not None

    @property
    def is_outdated(self) -> bool:
        return not self.subjects.examples.is_being_read and stamp(self.file.path) != self.contents.stamp

    def up_to_date(self) -> "Notebook":
        return Notebook(self.subjects) if self.is_outdated else self

    def check_writable(self) -> None:
        if self.subjects.examples.is_being_read:
            raise UserError("The examples are still being read. Try again in a moment.")
        self.file.check_writable()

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

    def states(self, failing: Mask) -> dict[str, Mask]:
        """A mask for each of STATES."""
        said = self.by_row.items()
        return {
            "unseen": failing & ~self.mask([row for row, one in said if one.seen]),
            "noted": self.mask([row for row, one in said if one.tags or one.notes]),
            "labelled": self.mask([row for row, one in said if one.labels]),
            "disputed": self.mask([row for row, one in said if one.labels and self.is_disputed(row)]),
        }

    @cached_property
    def tag_names(self) -> list[str]:
        """Of the whole file, the commonest first."""
        counts = Counter(entry.value for entry in self.contents.entries if entry.kind == "tag")
        return [name for name, _ in counts.most_common()]

    @cached_property
    def labelled_metrics(self) -> list[str]:
        names = {self.run.scores.metric[row] for row, said in self.by_row.items() if said.labels or said.stale_labels}
        return [name for name in self.run.metrics if name in names]
