"""Which version of the code a run was made from."""

from typing import Literal, NamedTuple


class Revision(NamedTuple):
    commit: str
    """Its hash. A runner may record only the start of one."""
    is_dirty: bool | None = None
    """Whether there were uncommitted edits. None if that is not known."""
    source: Literal["recorded", "noted", "inferred"] = "recorded"
    """The runner recorded it, watch or promote noted it, or it is the last commit before the time of the run."""
    subject: str = ""

    @property
    def is_inferred(self) -> bool:
        return self.source == "inferred"


class Commit(NamedTuple):
    sha: str
    subject: str
    time: float


def short_hash(commit: str) -> str:
    return commit[:7] if commit.isalnum() else commit
