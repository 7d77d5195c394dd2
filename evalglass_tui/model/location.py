"""Where a run was found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Role = Literal["latest", "history", "baseline", "trial"]


@dataclass(frozen=True)
class RunRef:
    path: Path
    """The record file, or a trial's evaluation.json."""
    role: Role
    reports: Path | None = None
    """The folder that holds this run's relatives."""
    name: str = ""
    """The run id, as far as can be told without opening the record."""
    time: float | None = None
    """Seconds since the epoch."""
    identity: str | None = None
    """What the seal says the record's digest is. Not checked."""
    is_baseline: bool = False
    suite: str = ""
    """What a trial says its suite's digest is. Not checked."""
    suite_name: str = ""
    has_index_time: bool = True
    """False for a copy in the history whose time, and so its place there, comes from its file."""
    why_chosen: str = ""
    """For a parent, what a reader of the review should know about how it was picked."""

    @property
    def shown_path(self) -> Path:
        """The path that a user would type for it."""
        return self.path if self.role == "baseline" else self.path.parent
