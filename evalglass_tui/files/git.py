"""A git repository, read through dulwich. The git command would run programs that the repository's config names."""

import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import wraps
from itertools import islice, takewhile
from pathlib import Path
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from dulwich import objects
from dulwich.config import StackedConfig
from dulwich.errors import NotTreeError
from dulwich.index import EXTENDED_FLAG_SKIP_WORKTREE, SerializedIndexEntry, Stage
from dulwich.object_format import ObjectFormat
from dulwich.object_store import tree_lookup_path
from dulwich.objectspec import parse_commit, parse_object
from dulwich.repo import Repo

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.git_index import index_entries
from evalglass_tui.files.paths import exists, in_seconds, real
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.model.run import Commit

P = ParamSpec("P")
T = TypeVar("T")

_DESCRIBED = re.compile(r"(?:.*-\d+-g)?([0-9a-f]{4,64})")
"""A hash, alone or as `git describe` writes it after a tag."""


class WorkingTree(NamedTuple):
    """The state on disk of the files that git tracks."""

    is_dirty: bool
    last_changed: float


def _opens_repository(
    read: Callable[Concatenate["Repository", P], T],
) -> Callable[Concatenate["Repository", P], T | None]:
    """Decorates a method so that it runs with the repository open, and returns None on any error.

    dulwich has no common error for what is missing, damaged or too new for it, and none of that may stop a job.
    """

    @wraps(read)
    def guarded(repository: "Repository", /, *args: P.args, **options: P.kwargs) -> T | None:
        try:
            with Repo(repository.top) as repository.opened:
                return read(repository, *args, **options)
        except Exception:
            return None

    return guarded


class Repository:
    """A git repository, for use in one thread.

    Each public method returns None for what the repository lacks, or if it cannot be read.
    """

    opened: Repo
    """The dulwich repository, which is open only during a call of a public method."""

    def __init__(self, top: Path) -> None:
        self.top = real(top)
        self._first_parents_read: list[Commit] = []
        """The first parents from HEAD, as far back as they have been needed."""

    @_opens_repository
    def shallow_ends(self) -> set[str]:
        """Returns the hashes of the commits whose parents a shallow clone lacks."""
        return {sha.decode() for sha in self.opened.get_shallow()}

    @_opens_repository
    def head(self) -> Commit:
        return _as_commit(self._commit(self.opened.head().decode()))

    @_opens_repository
    def commit_named(self, name: str) -> Commit:
        """Returns the commit named by a hash or its start, by a tag, or by the output of `git describe`."""
        described = _DESCRIBED.fullmatch(name)
        return _as_commit(parse_commit(self.opened, described[1] if described else f"refs/tags/{name}"))

    @_opens_repository
    def commit_at(self, revision: str) -> Commit:
        """Returns the commit that a revision stands for, such as a branch, a hash or HEAD~1."""
        return _as_commit(self._resolved(revision))

    @_opens_repository
    def files_at(self, commit: str, path: Path) -> dict[Path, bytes]:
        """Returns the content of a file in a commit, or of each file in a folder. It is empty if there is neither."""
        name = os.fsencode(real(path).relative_to(self.top).as_posix())
        try:
            mode, sha = tree_lookup_path(self.opened.__getitem__, self._commit(commit).tree, name)
        except (KeyError, NotTreeError):
            return {}
        entries = [(path, mode, sha)]
        if stat.S_ISDIR(mode):
            tree = cast(objects.Tree, self.opened[sha])
            entries = [(path / Path(os.fsdecode(entry.path)).name, entry.mode, entry.sha) for entry in tree.items()]
        return {file: self.opened[sha].as_raw_string() for file, mode, sha in entries if stat.S_ISREG(mode)}

    @_opens_repository
    def last_before(self, time: float) -> Commit | None:
        """Returns the last commit made up to a time, following first parents from HEAD."""
        return next((commit for commit in self._first_parents() if commit.time <= time), None)

    @_opens_repository
    def first_after(self, time: float) -> Commit | None:
        """Returns the first commit made after a time, following first parents from HEAD."""
        later = list(takewhile(lambda commit: commit.time > time, self._first_parents()))
        return later[-1] if later else None

    @_opens_repository
    def made_between(self, start: float, end: float) -> list[Commit]:
        """Returns the commits made between two times, on any branch that leads to HEAD."""
        walker = self.opened.get_walker(since=int(start), until=int(end))
        return [commit for commit in _commit_list(entry.commit for entry in walker) if commit.time > start]

    @_opens_repository
    def commits_leading_to(self, tips: Iterable[str], without: Iterable[str]) -> list[Commit]:
        """Returns what `git log TIPS --not WITHOUT` lists, newest first, up to limits.COMMITS_LISTED."""
        include = [objects.ObjectID(sha.encode()) for sha in tips]
        exclude = [objects.ObjectID(sha.encode()) for sha in without]
        return _commit_list(entry.commit for entry in self.opened.get_walker(include=include, exclude=exclude))

    @_opens_repository
    def commit_that_added(self, path: Path, revision: str | None = None) -> Commit | None:
        """Returns the commit since which a file has had the content that it has on disk, or else at a revision."""
        commits = self._first_parents()
        if revision is None:
            wanted = _blob_hashes_of(read_bytes(path, limits.RECORD_BYTES), self.opened.object_format)
        else:
            tip = self._resolved(revision)
            commits = self._first_parents(tip.id)
            wanted = set(filter(None, [self._blob_hash(tip.id.decode(), path)]))
        oldest_match = None
        for commit in commits:
            if self._blob_hash(commit.sha, path) not in wanted:
                return oldest_match
            oldest_match = commit
        return None if self.opened.get_shallow() else oldest_match

    @_opens_repository
    def content(self, commit: str, path: Path) -> bytes | None:
        """Returns a file's content in a commit, or None if it is missing, empty or too large."""
        blob = self._blob_hash(commit, path)
        content = self.opened[blob].as_raw_string() if blob else None
        return content if content and len(content) <= limits.SAVED_BYTES else None

    @_opens_repository
    def working_tree(self, left_out: Collection[Path]) -> WorkingTree:
        """Returns whether the tracked files outside `left_out` have uncommitted edits, and when they last changed.

        It avoids dulwich's own status, which runs the filters that a repository configures.
        """
        index_path = Path(self.opened.index_path())
        index = {entry.name: entry for entry in index_entries(index_path, self.opened.object_format)}
        is_dirty = False
        last_changed = 0.0
        tree = self._commit(self.opened.head().decode()).tree
        committed = dict(self._committed_entries(tree, b"", index))
        indexed_at = index_path.stat().st_mtime_ns
        skipped = tuple(f"{real(path)}/" for path in left_out)
        for name in {*committed, *index}:
            progress.report("reading the repository")
            path = self.top / os.fsdecode(name)
            entry = index.get(name)
            if f"{path}/".startswith(skipped):
                continue
            if entry is None or entry.stage() != Stage.NORMAL or entry.sha != committed.get(name):
                is_dirty = True
            elif _is_checked_out(path, entry):
                is_dirty = is_dirty or _differs_from_index(path, entry, indexed_at, self.opened.object_format)
            if os.path.lexists(path) and not path.is_dir():
                last_changed = max(last_changed, in_seconds(path.lstat().st_mtime_ns))
        return WorkingTree(is_dirty, last_changed)

    def _committed_entries(
        self, tree: objects.ObjectID, prefix: bytes, index: Collection[bytes]
    ) -> Iterator[tuple[bytes, objects.ObjectID]]:
        """Yields the name and hash of each file below a tree. A folder that a sparse index keeps whole stays whole."""
        for entry in cast(objects.Tree, self.opened[tree]).items():
            is_a_folder = stat.S_ISDIR(entry.mode)
            name = prefix + entry.path + (b"/" if is_a_folder else b"")
            if is_a_folder and name not in index:
                yield from self._committed_entries(entry.sha, name, index)
            else:
                yield name, entry.sha

    def _resolved(self, revision: str) -> objects.Commit:
        return parse_commit(self.opened, parse_object(self.opened, os.fsencode(revision)).id)

    def _commit(self, sha: str) -> objects.Commit:
        return cast(objects.Commit, self.opened[objects.ObjectID(sha.encode())])

    def _first_parents(self, tip: objects.ObjectID | None = None) -> Iterator[Commit]:
        """Yields a commit, its first parent, and so on. Those from HEAD, which is the default, are read only once."""
        chain = [] if tip else self._first_parents_read
        yield from chain
        while True:
            if chain:
                next_hashes = self.opened.get_parents(objects.ObjectID(chain[-1].sha.encode()))
            else:
                next_hashes = [tip or self.opened.head()]
            if not next_hashes:
                return
            progress.report("reading the repository")
            chain.append(_as_commit(self._commit(next_hashes[0].decode())))
            yield chain[-1]

    def _blob_hash(self, commit: str, path: Path) -> objects.ObjectID | None:
        """Returns the hash of a file in a commit, or None unless it is a regular file there."""
        name = os.fsencode(real(path).relative_to(self.top).as_posix())
        try:
            mode, blob = tree_lookup_path(self.opened.__getitem__, self._commit(commit).tree, name)
        except KeyError:
            return None
        return blob if stat.S_ISREG(mode) else None


def user_name(top: Path) -> str:
    """Returns git's user.name in a repository or, outside one, the user's own. It is "" if none is set."""
    try:
        if exists(top / ".git"):
            with Repo(top) as repository:
                config = repository.get_config_stack()
        else:
            config = StackedConfig.default()
        return config.get((b"user",), b"name").decode(errors="replace")
    except Exception:  # dulwich has no common error, and a label must not be lost for want of a name
        return ""


def _as_commit(commit: objects.Commit) -> Commit:
    subject = commit.message.strip().partition(b"\n")[0].decode(errors="replace").strip()
    return Commit(commit.id.decode(), subject, commit.commit_time)


def _commit_list(commits: Iterable[objects.Commit]) -> list[Commit]:
    """Converts dulwich's commits to ours, up to limits.COMMITS_LISTED of them."""
    return list(map(_as_commit, islice(commits, limits.COMMITS_LISTED)))


def _blob_hashes_of(content: bytes, hashing: ObjectFormat) -> set[bytes]:
    """Returns the hashes under which git may have stored some content: as it is, and with CRLF made LF."""
    return {objects.Blob.from_string(form).get_id(hashing) for form in {content, content.replace(b"\r\n", b"\n")}}


def _is_checked_out(path: Path, entry: SerializedIndexEntry) -> bool:
    """Whether an entry is of a file that should be on disk, and not of a submodule or what a sparse checkout omits."""
    if objects.S_ISGITLINK(entry.mode) or stat.S_ISDIR(entry.mode):
        return False
    return os.path.lexists(path) or not entry.extended_flags & EXTENDED_FLAG_SKIP_WORKTREE


def _differs_from_index(path: Path, entry: SerializedIndexEntry, indexed_at: int, hashing: ObjectFormat) -> bool:
    """Whether a file on disk differs from its entry in the index.

    As in git, it is read only if its time or size has changed, or it is as new as the index.
    """
    try:
        info = path.lstat()
        is_as_indexed = (divmod(info.st_mtime_ns, 10**9), info.st_size) == (entry.mtime, entry.size)
        if is_as_indexed and info.st_mtime_ns < indexed_at:
            return False
        is_link = stat.S_ISLNK(info.st_mode)
        content = os.fsencode(path.readlink()) if is_link else read_bytes(path, limits.SAVED_BYTES)
    except (OSError, InputError):
        return True
    return entry.sha not in _blob_hashes_of(content, hashing)
