"""What watch mode asks of a format."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple

from evalglass_tui.errors import UserError
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunT


@dataclass(frozen=True)
class Command:
    text: str
    """For the shell."""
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
    """Changing one verifies the run again, but starts no rerun."""


class RunText(NamedTuple):
    """A run's examples as they were when it landed."""

    examples: Examples
    save: Callable[[str | None], None] | None = None
    """Keeps them for later reviews. It is given the identity of the pinned run, whose text must stay."""
    why_unsaved: str = ""
    inputs: RunInputs = RunInputs()


class Tracker(Generic[RunT]):
    """The defaults suit a run that is one file, and that has no project around it."""

    verdict_exit_codes: ClassVar[tuple[int, ...]] = (0, 1)
    """Those with which the runner ends a run that is whole, whether it passes or fails."""
    settle_seconds: ClassVar[float] = 1.0
    """For this long after a write, a run that is unreadable or may be half-written is waited for."""

    def __init__(self, format: Format[RunT]) -> None:
        self.format = format

    def files(self, ref: RunRef) -> list[Path]:
        """A change to any of these means that the run was written again. Its own path comes first."""
        return [ref.path]

    def may_be_finished(self, ref: RunRef) -> bool:
        """False while the runner shows that it is still writing."""
        return True

    def may_be_half_written(self, run: RunT) -> bool:
        """Whether what is wrong with a run could come from reading it in the middle of a write."""
        return run.status != "verified"

    def text_of(self, run: RunT) -> RunText:
        return RunText(self.format.examples(run), inputs=self.format.inputs(run, "history"))

    def why_not_paired(self, before: RunT, after: RunT) -> str:
        """Why no item of a run can be said to have moved since another."""
        return ""

    def configs(self, search: Search) -> list[Path]:
        """Of the projects whose runs will land here, even if none has yet."""
        return []

    def config_of(self, run: RunT) -> Path | None:
        return None

    def project(self, config: Path) -> WatchedProject | None:
        """Asked for every snapshot of the files."""
        return None

    def verify_again(self, run: RunT) -> RunT:
        """After an edit to its project."""
        return run

    def own_command(self, config: Path) -> Command:
        """What `watch --run` runs."""
        raise UserError(f"No command is known that runs {config}. Give one with --exec.")
