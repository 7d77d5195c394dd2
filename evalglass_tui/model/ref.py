"""Where a run was found, and what its format has. A `RunRef` needs no scores, and neither NumPy nor pydantic."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from evalglass_tui.errors import InputError

Role = Literal["standalone", "latest", "history", "baseline"]
"""A run's standing among those in its folder.

A folder stands for its latest runs, and the newest standalone one of each series. Any other has to be named.
"""

Use = Literal["subject", "parent", "history"]
"""What a run is read for: to be looked at or reviewed, to be compared with, or as one of many earlier runs."""

RunKey = tuple[Path, int | None]
"""A run's file, and which of that file's runs it is."""


@dataclass(frozen=True, kw_only=True)
class Features:
    """What the runs of one format have. Shared code asks these, and never which format it is."""

    has_seal: bool = False
    """The runner stores digests that show whether a run was edited afterwards."""
    has_verdict: bool = False
    """The runner says whether a run passes."""
    has_baseline: bool = False
    """A run can be promoted to a baseline, which is then the usual parent of later runs."""
    needs_baseline: bool = False
    """With no baseline, a review has no usual parent. Otherwise the previous run takes its place."""
    has_evaluator_files: bool = False
    """A metric's evaluator may be a file of the project, which the user can open."""
    holds_its_parent: bool = False
    """A run is itself a comparison of two sides, so its presenter reviews it without another run."""
    holds_its_text: bool = False
    """The examples' text is in the run's own files. A list can then show it beside ids that may be mere digests."""
    folds_repeats: bool = False
    """An example's repeats are folded into one score, and kept as its `attempts`."""
    has_columns: bool = False
    """The user may say which of a run's columns is what."""
    may_claim_nothing: bool = False
    """A run may hold only raw scores. With nothing to check it then has "no_claims", and is not unconfirmed."""
    is_known_by_series: bool = False
    """Unrelated evaluations share a folder, under file names that say little. Only the series tells them apart."""


class Committed(Protocol):
    """A repository's files as they are at one revision."""

    revision: str
    """The revision, as the user named it."""

    def copy_of(self, path: Path) -> Path:
        """Returns a temporary copy of a file, or of a folder's files. It does not exist if the revision has none."""

    def reworded(self, error: InputError) -> InputError:
        """Returns an error about a copy as one about the committed file."""


@contextmanager
def naming_committed_files(committed: Committed | None) -> Iterator[None]:
    """Makes an InputError about the temporary copy of a committed file name the file itself."""
    try:
        yield
    except InputError as error:
        raise (committed.reworded(error) if committed else error) from None


class Variant(NamedTuple):
    """What tells a run from others that share its name, such as prompts that have no label. Baselines store it."""

    kind: str
    """A key that it shares with those others, and with all of its own versions."""
    marks: tuple[str, ...]
    """Digests of what it is, the most lasting first. An edit can change them all."""
    of_siblings: tuple[tuple[str, ...], ...] = ()
    """The marks of the others of its kind that were run with it."""
    is_of_examples: bool = False
    """Whether the marks are of some of its examples, and the last of its file's name. Its ids then prove nothing."""


@dataclass(frozen=True)
class RunRef:
    """Where a run is, and what can be told of it without loading it."""

    format: str
    path: Path
    """The file that holds the run, or the main one of several."""
    role: Role = "standalone"
    part: int | None = None
    """Which of the file's runs it is, from 1. None if the file holds only one."""
    is_a_folder: bool = False
    """Whether users know the run by the folder that holds `path`."""
    name: str = ""
    """The run id, as far as can be told without loading the run."""
    time: float | None = None
    """When the run was made, in seconds since the epoch."""
    has_recorded_time: bool = True
    """Whether the runner recorded `time`. An older run's time, and so its place in the history, comes from its file."""
    folder: Path | None = None
    """The folder that holds the other runs of its series."""
    is_alone: bool = False
    """Whether it is a run only because the user named it, so that the files beside it are none."""
    series_folders: tuple[Path, ...] = ()
    """All the folders in which those may lie, its own included, if each run has a folder to itself."""
    series: str = ""
    """A key that tells apart the series in one folder. The runs of a series are versions of one evaluation."""
    series_in_notes: str = ""
    """The key by which notes record its series, if that is another. Stored notes depend on it."""
    variant: Variant | None = None
    """What tells it from other runs of its name, where the name does not."""
    heading: str = ""
    """The heading that a list of runs groups it under, in place of its folder."""
    identity: str | None = None
    """The digest that the run is said to have. It has not been checked."""
    is_baseline: bool = False
    """Whether it is a baseline, or a baseline is a copy of it."""
    features: Features = Features()
    """The features of its format."""
    origin: str = ""
    """A key shared by logs that hold the same outputs of the model, as a retry, a copy or a rescoring does."""
    damage: str = ""
    """Why the file could not be read when it was found. It may then be a run of any series."""
    why_chosen: str = ""
    """For a parent, what a reader of the review should know about how it was picked."""
    stands_in_for_baseline: bool = False
    """For a parent, whether it is the previous run, and was picked only because there is no baseline."""
    committed: Committed | None = None
    """The revision to read it from, for a baseline that is not the one on disk."""

    def readable(self, path: Path | None = None) -> Path:
        """Returns the file from which to read the run, or another file that goes with it."""
        path = path or self.path
        return self.committed.copy_of(path) if self.committed else path

    @property
    def key(self) -> RunKey:
        return self.path, self.part

    @property
    def shown_path(self) -> Path:
        """The path that a user would type for it."""
        path = self.path.parent if self.is_a_folder else self.path
        return path if self.part is None else Path(f"{path}::{self.part}")

    @property
    def made_at(self) -> float | None:
        """When the run was made. None for a baseline, whose file has the time of a promotion or a checkout."""
        return None if self.role == "baseline" else self.time

    def status_word(self, status: str) -> str:
        """Returns the word to show for a status. A run with no seal is only "recomputed", never "verified"."""
        return "recomputed" if status == "verified" and not self.features.has_seal else status.replace("_", " ")

    @property
    def series_key(self) -> tuple[str, object, str]:
        """A key that the runs of one series share, if they were found at the same time."""
        return self.format, self.series_folders or self.folder, self.series

    @property
    def series_in_baselines(self) -> str:
        """The key by which a baseline records its series, which must not depend on the files around it."""
        return self.variant.kind if self.variant else self.series

    def is_beside(self, other: "RunRef") -> bool:
        """Whether two runs lie in one folder, or in two that hold one series."""
        return self.folder in (other.folder, *other.series_folders) or other.folder in self.series_folders
