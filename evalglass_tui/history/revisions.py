"""The commit that a run was made from, and the commits between two runs."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import Field

from evalglass_tui import limits
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import exists, real, repository_of
from evalglass_tui.files.reading import read_json
from evalglass_tui.files.state_folder import StateFolder, validate_versioned
from evalglass_tui.json_codec import json_bytes
from evalglass_tui.model.base import Flag, Model, Number
from evalglass_tui.model.run import Commit, Revision, Run, RunSummary, short_hash

if TYPE_CHECKING:
    from evalglass_tui.files.git import Repository

FORMAT = "evalglass-tui.revision/1"


class _RevisionNote(Model):
    """Our stored record of the commit that was checked out when a run was made."""

    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
    dirty: Flag
    written: Number
    """The run file's modification time."""


class Moment(NamedTuple):
    """When a run was made, and from what."""

    time: float | None
    revision: Revision | None


class CommitRange(NamedTuple):
    """The commits that a later run has and an earlier one had not."""

    commits: Sequence[Commit] = ()
    """The commits, newest first."""
    is_inferred: bool = False
    """Whether the commit of either run is inferred or unknown."""
    doubts: Sequence[str] = ()
    """Clauses that say why the cause of a change may be in none of the commits."""
    is_known: bool = True
    """Whether the commits could be worked out. If not, an empty list says nothing."""
    has_edits: bool = False
    """Whether one of the runs was made with uncommitted edits."""
    next_commit: Commit | None = None
    """The first commit after the later run, if that run's is inferred. People often commit only after they run."""


class Revisions:
    """Finds the commits of the runs in one folder. With no repository around it, only what a run records is known."""

    def __init__(self, home: Path) -> None:
        self._state = StateFolder(home)
        self._top = repository_of(real(home))

    @cached_property
    def repository(self) -> "Repository | None":
        if not exists(self._top / ".git"):
            return None
        from evalglass_tui.files.git import Repository  # importing dulwich takes a tenth of a second

        return Repository(self._top)

    def note(self, run: Run, written: float | None, own_files: Collection[Path]) -> None:
        """Stores HEAD for a run that records no revision, unless the checkout has changed since the run was written.

        Changes to `own_files` do not count.
        """
        if (
            run.revision
            or run.unfinished
            or self.repository is None
            or exists(self._state.path(_note_name(run.identity)))
        ):
            return
        head = self.repository.head()
        tree = self.repository.working_tree(own_files)
        if head and tree and written and tree.last_changed <= written:
            note = {"format": FORMAT, "commit": head.sha, "dirty": tree.is_dirty, "written": written}
            self._state.write(_note_name(run.identity), json_bytes(note))

    def of(self, run: RunSummary, identity: str, made_after: float | None = None) -> Revision | None:
        """Returns the commit that a run was made from: as recorded, as noted, or else as inferred.

        `made_after` is the time of the run before it. A note older than that is of an earlier run with the same result.
        """
        known = run.revision or self._noted_revision(identity, made_after)
        if self.repository is None:
            return known
        if known:
            commit = self.repository.commit_named(known.commit)
            return known._replace(commit=commit.sha, subject=commit.subject) if commit else known
        time = run.ref.made_at
        commit = self.repository.commit_that_added(run.path) if time is None else self.repository.last_before(time)
        return Revision(commit.sha, None, "inferred", commit.subject) if commit else None

    def _noted_revision(self, identity: str, made_after: float | None) -> Revision | None:
        with suppress(UserError):  # with no readable note, the commit is inferred, and is shown as inferred
            path = self._state.path(_note_name(identity))
            note = validate_versioned(_RevisionNote, read_json(path), [FORMAT], path)
            if note.written >= (made_after or 0):
                return Revision(note.commit, note.dirty, "noted")
        return None

    def between(self, good: Moment, bad: Moment) -> CommitRange | None:
        """Returns the commits between two runs, or None if there is neither a repository nor a recorded revision."""
        ends = [moment.revision for moment in (good, bad) if moment.revision]
        if self.repository is None:
            return CommitRange(doubts=["no git repository holds the runs"], is_known=False) if ends else None
        repository = self.repository
        is_inferred = len(ends) < 2 or any(end.is_inferred for end in ends)
        if repository.head() is None:
            return CommitRange(doubts=["the repository has no commit yet, or cannot be read"], is_known=False)
        shallow_ends = repository.shallow_ends() or set()
        doubts = ["the clone is shallow, so it may lack some commits"] if shallow_ends else []
        if missing := [short_hash(end.commit) for end in ends if repository.commit_named(end.commit) is None]:
            return CommitRange(doubts=[f"this clone has no commit {missing[0]}"], is_known=False)
        if bad.revision is None or (good.revision is None and good.time is None):
            return CommitRange(doubts=doubts or ["the repository has none from the time of the runs"], is_known=False)
        old = [good.revision.commit] if good.revision else []
        new = [bad.revision.commit]
        if bad.revision.is_inferred and good.time and bad.time:  # the run may have been made on a branch
            new += (commit.sha for commit in repository.made_between(good.time, bad.time) or ())
        if (commits := repository.commits_leading_to(new, old)) is None:
            return CommitRange(doubts=["the repository could not be read"], is_known=False)
        if not old:
            commits = [commit for commit in commits if commit.time > (good.time or 0)]
        elif repository.commits_leading_to(old, new):
            doubts.append("the earlier run has commits that the later one lacks, as after a rebase or a checkout")
        elif shallow_ends.isdisjoint(commit.sha for commit in commits):
            doubts = []  # the clone has both ends and all between them, so being shallow does not matter
        if len(commits) >= limits.COMMITS_LISTED:
            doubts.append(f"only the newest {limits.COMMITS_LISTED:,} commits are listed")
        if has_edits := any(end.is_dirty for end in ends):
            doubts.append("there were uncommitted edits too")
        next_commit = repository.first_after(bad.time) if bad.revision.is_inferred and bad.time else None
        return CommitRange(commits, is_inferred, doubts, next_commit=next_commit, has_edits=has_edits)


def _note_name(identity: str) -> str:
    """Returns the file name for a run's note. The identity is hashed, since a format may put anything in it."""
    return f"revisions/{hashlib.sha256(identity.encode()).hexdigest()}.json"
