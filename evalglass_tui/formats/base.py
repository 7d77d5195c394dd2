"""The protocol that every format follows. Only `find`, `load` and `examples` have to be written.

The first frame waits for this module and for a format's own, so their heavier parts are imported on first use.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from evalglass_tui.files.paths import entries
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import PARTS, RunInputs
from evalglass_tui.model.ref import RunRef, Use
from evalglass_tui.model.run import RunSummary, RunT

if TYPE_CHECKING:
    from evalglass_tui.formats.history_reader import HistoryReader
    from evalglass_tui.formats.presenter import Presenter
    from evalglass_tui.formats.reviewer import Reviewer
    from evalglass_tui.formats.tracker import Tracker
    from evalglass_tui.review.concerns import ReviewFindings
    from evalglass_tui.review.diff import Diff


@dataclass(frozen=True)
class Search:
    """Where a format is asked to look for its runs."""

    top: Path
    """The folder that was searched, or the one file that the user named."""
    files: list[Path]
    """Any of them may be another program's."""
    with_history: bool = True
    unread: dict[Path, str] = field(default_factory=dict)
    """Folders that could not be read, with the cause. A format adds those that only it looks into."""

    @property
    def is_one_file(self) -> bool:
        return self.files == [self.top]


class Format(ABC, Generic[RunT]):
    """An instance serves one job, so it may remember the files that it has read."""

    name: ClassVar[str]
    """Its key in the registry."""
    noun: ClassVar[str]
    """One of its runs, as a sentence would have it: "an Acme log"."""
    kind: ClassVar[str] = "run"
    """The `kind` of its rows in `verify --json`."""
    never_checked: ClassVar[str] = (
        "in any review, whether the scores are true, and what an evaluator or judge takes from elsewhere: "
        "packages, models, the environment, and files that it does not name"
    )
    """What no review of its runs can check. It follows the words "Not checked:"."""

    def __init__(self, config: Path | None = None) -> None:
        """`config` is the one that the user named."""
        self.config = config

    @abstractmethod
    def find(self, search: Search) -> Iterable[RunRef]:
        """Its runs among these files, without reading their scores. Include a damaged one, for `load` to say why."""

    @abstractmethod
    def load(self, ref: RunRef) -> RunT:
        """Reads a run and recomputes what it claims. Raises InputError if it is unreadable."""

    @abstractmethod
    def examples(self, run: RunT) -> Examples:
        """The text and metadata behind its scores."""

    def inputs(self, run: RunT, use: Use, with_examples: bool = True) -> RunInputs:
        """Returns digests of what the run was made from. Without `with_examples`, it may skip those of the examples."""
        return RunInputs(source="the run", doubts=dict.fromkeys(PARTS, f"{self.noun} keeps no record of them"))

    def own_findings(self, candidate: RunT, diff: "Diff | None") -> "ReviewFindings":
        """Returns the concerns and notices that only this format can see. There is no diff before a first promotion."""
        from evalglass_tui.review.concerns import ReviewFindings

        return ReviewFindings()

    def has_project(self, search: Search) -> bool:
        """Whether these files describe a project of this format, even one that has no run yet."""
        return False

    def stored_summary(self, ref: RunRef) -> RunSummary | None:
        """What the run says of itself, where that is quick to read."""
        return None

    def runs_in_folder(self, folder: Path) -> Iterable[RunRef]:
        """Its runs among the files of one folder, without those of the folders below."""
        return self.find(Search(folder, [path for path in entries(folder) if path.is_file()]))

    def series(self, ref: RunRef) -> list[RunRef]:
        """The runs of its series, newest first. A run that names no series, such as a damaged one, may be of any."""
        found = self.runs_in_folder(ref.folder or ref.path.parent)
        return sorted(
            (other for other in found if other.series in (ref.series, "")), key=lambda other: -(other.time or 0)
        )

    def runs_around(self, run: RunT) -> list[RunRef]:
        """What the History tab lists, newest first. Later runs are among them."""
        return self.series(run.ref)

    def distinct(self, refs: list[RunRef]) -> list[RunRef]:
        """Each run once, for a format that keeps copies."""
        return refs

    def picker_folder(self, path: Path, ref: RunRef) -> Path:
        """Where the picker looks for other runs, when `path` stood for this one alone."""
        return path if path.is_dir() else ref.path.parent

    def verification_keys(self, run: RunT) -> dict[str, Any]:
        """What it adds to a row of `verify --json`."""
        return {}

    def presenter(self) -> "Presenter[Any, Any]":
        from evalglass_tui.formats.presenter import Presenter

        return Presenter()

    def reviewer(self) -> "Reviewer[Any]":
        from evalglass_tui.formats.reviewer import Reviewer

        return Reviewer(self)

    def history_reader(self, run: RunT) -> "HistoryReader[Any]":
        from evalglass_tui.formats.history_reader import HistoryReader

        return HistoryReader(self, run)

    def tracker(self) -> "Tracker[Any]":
        from evalglass_tui.formats.tracker import Tracker

        return Tracker(self)
