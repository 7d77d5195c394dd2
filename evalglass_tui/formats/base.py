"""The hooks through which the rest of the program reaches a format. Only `find`, `load` and `examples` are required.

A hook answers a question about the runner's files. What is done with the answer is up to `workspace` and `watch`.
The first frame waits for this module and for a format's own, so their heavier parts are imported on first use.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple

from evalglass_tui.errors import NoBaseline, UserError
from evalglass_tui.files.paths import entries
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.columns import ColumnChoice
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import PARTS, RunInputs
from evalglass_tui.model.ref import Committed, Features, RunRef, Use
from evalglass_tui.model.run import RunSummary, RunT
from evalglass_tui.model.settings import ReviewSettings

if TYPE_CHECKING:
    from evalglass_tui.baseline.baseline_file import BaselineFile
    from evalglass_tui.baseline.promotion import BaselineDraft
    from evalglass_tui.review.concerns import ReviewFindings
    from evalglass_tui.review.diff import Diff


@dataclass(frozen=True)
class Search:
    """The files among which a format is asked to look for its runs."""

    top: Path
    """The folder that was searched, or the one file that the user named."""
    files: list[Path]
    """The files that may be its runs. Any of them may also be another program's."""
    with_history: bool = True
    unread: dict[Path, str] = field(default_factory=dict)
    """Folders that could not be read, with the cause. A format adds those that only it looks into."""

    @classmethod
    def around(cls, ref: RunRef) -> "Search":
        """Returns a search of the folders that may hold a run's series, without the folders below them."""
        if ref.is_alone:
            return cls(ref.path, [ref.path])
        own = ref.folder or ref.path.parent
        return cls(own, [path for folder in ref.series_folders or [own] for path in entries(folder) if path.is_file()])

    @property
    def is_one_file(self) -> bool:
        return self.files == [self.top]


@dataclass(frozen=True)
class Command:
    """A shell command that makes a run, and the folder to run it in."""

    text: str
    """The command line, as it is given to the shell."""
    folder: Path
    optional_flag: str = ""
    """The last word of `text`, if it is left out for a runner that refuses it."""

    def without_optional_flag(self) -> "Command":
        return Command(self.text.removesuffix(f" {self.optional_flag}"), self.folder)


@dataclass(frozen=True)
class WatchedProject:
    """The files of the project that a config describes."""

    root: Path
    runs: list[RunRef]
    """Its latest runs, which may lie outside the folder that is watched."""
    inputs: list[Path]
    possible_outputs: list[Path]
    """Files that a script mentions, and may read or write."""
    datasets: list[Path]
    """Inputs that a command may write out again with the same content."""
    runs_folder: Path
    baseline_files: tuple[Path, ...]
    """The baseline's files. Changing one verifies the run again, but starts no rerun."""


class RunText(NamedTuple):
    """A run's examples as they were when it landed."""

    examples: Examples
    save: Callable[[str | None], None] | None = None
    """Keeps the examples for later reviews. It is given the identity of the pinned run, whose text must stay."""
    why_unsaved: str = ""
    inputs: RunInputs = RunInputs()


class Format(ABC, Generic[RunT]):
    """One runner's files, behind the hooks that every format shares.

    An instance serves one job, so it may remember the files that it has read. The defaults suit a run that is one
    file, with no project around it and no baseline.
    """

    name: ClassVar[str]
    """Its key in the registry."""
    noun: ClassVar[str]
    """The words for one of its runs in a sentence, such as "an Acme log"."""
    kind: ClassVar[str] = "run"
    """The `kind` of its rows in `verify --json`."""
    features: ClassVar[Features] = Features()
    """What its runs have. Give each `RunRef` the same."""
    never_checked: ClassVar[str] = (
        "in any review, whether the scores are true, and what an evaluator or judge takes from elsewhere: "
        "packages, models, the environment, and files that it does not name"
    )
    """What no review of its runs can check. It follows the words "Not checked:"."""
    why_no_promotion: ClassVar[str] = "This format has no baseline to promote a run to. To review one, use diff."
    words_if_incomparable: ClassVar[str] = ""
    """The words, if any, that watch mode shows in place of what moved between two runs that are not comparable."""
    verdict_exit_codes: ClassVar[tuple[int, ...]] = (0, 1)
    """The codes with which the runner exits after a whole run, whether that passes or fails."""
    settle_seconds: ClassVar[float] = 1.0
    """How long after a write watch mode waits for a run that is unreadable, or may be half-written."""

    def __init__(self, lookup: Lookup = Lookup()) -> None:
        self.lookup = lookup
        """The flags as the user gave them."""

    # Reading a run.

    @abstractmethod
    def find(self, search: Search) -> Iterable[RunRef]:
        """Returns its runs among some files, without reading their scores. Include a damaged one: `load` says why."""

    @abstractmethod
    def load(self, ref: RunRef, use: Use) -> RunT:
        """Reads a run and recomputes what it claims. Raises InputError if it is unreadable.

        For the history, it may leave out the checks that cannot contradict the run.
        """

    def read_ahead(self, candidate: RunRef, parent: RunRef | None) -> None:
        """May use other processes for a candidate's review. With no parent, that is against its baseline."""

    @property
    def is_reading_inputs_ahead(self) -> bool:
        """Whether another process is still to deliver what `inputs` returns, which a review then asks for last."""
        return False

    @abstractmethod
    def examples(self, run: RunT, use: Use) -> Examples:
        """Returns the text and metadata behind a run's scores. A parent's should be as they were when it was made."""

    def without_varying(self, run: RunT, review: ReviewSettings) -> RunT:
        """Returns the run with ids that do not depend on the keys which the settings say vary from run to run."""
        return run

    def stored_summary(self, ref: RunRef) -> RunSummary | None:
        """Returns what the run says of itself, if that is quick to read. It is shown while the scores are read."""
        return None

    def files(self, ref: RunRef) -> list[Path]:
        """Returns the files that hold a run, `ref.path` first. A change to any means that it was written again."""
        return [ref.path]

    def columns(self, ref: RunRef) -> list[ColumnChoice]:
        """Returns the columns whose roles the user may choose, also of a run that cannot be read until they have."""
        return []

    def has_project(self, search: Search) -> bool:
        """Whether some files describe a project of this format, even one that has no run yet."""
        return False

    # The runs around it.

    def picker_folder(self, path: Path, ref: RunRef) -> Path:
        """Returns the folder in which the picker looks for other runs, when `path` stood for this one alone."""
        if path.is_dir():
            return path
        return ref.path if ref.is_alone else ref.path.parent

    def series(self, run: RunSummary) -> list[RunRef]:
        """Returns the runs of a run's series, newest first. A damaged file may be of any."""
        in_series = self.in_series_of(run.ref, list(self.find(Search.around(run.ref))))
        return sorted(in_series, key=lambda other: -(other.time or 0))

    def in_series_of(self, ref: RunRef, others: Sequence[RunRef]) -> list[RunRef]:
        """Returns those of some runs that are versions of one, or may be as they name no series."""
        return [other for other in others if other.series in (ref.series, "")]

    def recorded_history(self, run: RunT) -> list[RunRef] | None:
        """Returns the run and those before it, newest first. With None, they are told by the times of its series."""
        return None

    def recorded_previous(self, run: RunT) -> RunRef | None:
        """Returns the run before this one, or raises UserError. With None, it is told by the times of its series."""
        return None

    # Reviews and baselines.

    def inputs(self, run: RunT, use: Use, with_examples: bool = True) -> RunInputs:
        """Returns digests of what the run was made from. Without `with_examples`, it may skip those of the examples."""
        return RunInputs(source="the run", doubts=dict.fromkeys(PARTS, f"{self.noun} keeps no record of them"))

    def own_findings(self, candidate: RunT, diff: "Diff | None") -> "ReviewFindings | None":
        """Returns the concerns and notices that only this format can see. There is no diff before a first promotion."""
        return None

    def baseline(self, run: RunT, committed: Committed | None = None) -> RunRef:
        """Returns the baseline that a run is compared with, on disk or as `committed`. Raises NoBaseline with none."""
        raise NoBaseline(self.why_no_promotion)

    def as_parent_of(self, parent: RunT, candidate: RunT) -> RunT:
        """Returns a parent in the terms of a candidate, where a baseline holds only digests of what the two share."""
        return parent

    def draft_baseline(self, run: RunT, to: Path | None) -> "BaselineDraft":
        """Returns what a promotion would store of a run, and writes nothing. `to` is the file that the user named."""
        raise UserError(self.why_no_promotion)

    def baseline_file(
        self, path: Path, to: Path | None, runs: Sequence[RunRef], settings: Path | None
    ) -> "BaselineFile":
        """Returns the file whose last promotion is to be undone, which must not need a run that can be read.

        `runs` are those that the user's `path` stands for, if any, and `settings` is their settings file.
        """
        raise UserError(self.why_no_promotion)

    # Watch mode.

    def may_be_finished(self, ref: RunRef) -> bool:
        """Whether a run is worth loading. It is not while the runner shows that it is still writing."""
        return True

    def may_be_half_written(self, run: RunT) -> bool:
        """Whether what is wrong with a run could come from reading it in the middle of a write."""
        return run.status not in ("verified", "no_claims")

    def capture(self, run: RunT) -> RunText:
        """Returns the examples and inputs of a run that has just landed, before an edit can change them."""
        return RunText(self.examples(run, "subject"), inputs=self.inputs(run, "history"))

    def configs(self, search: Search) -> list[Path]:
        """Returns the config files of the projects whose runs will land in a folder, even if none has yet."""
        return []

    def project(self, config: Path) -> WatchedProject | None:
        """Returns the files of the project that a config describes. It is called often, so it should be quick."""
        return None

    def verify_again(self, run: RunT) -> RunT:
        """Returns the run, checked against its project and settings as those are after an edit."""
        return run

    def own_command(self, config: Path) -> Command:
        """Returns the command that makes a run of a project, for `watch --run`."""
        raise UserError(f"No command is known that runs {config}. Give one with --exec.")
