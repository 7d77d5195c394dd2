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
from dulwich.index import IndexEntry
from dulwich.object_store import iter_tree_contents, tree_lookup_path
from dulwich.objectspec import parse_commit
from dulwich.repo import Repo

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import in_seconds, real
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.model.run import Commit

P = ParamSpec("P")
T = TypeVar("T")

_DESCRIBED = re.compile(r"(?:.*-\d+-g)?([0-9a-f]{4,64})")
"""A hash, alone or as `git describe` writes it after a tag."""


class WorkingTree(NamedTuple):
    """Of the files that git tracks."""

    is_dirty: bool
    last_changed: float


def _or_none(read: Callable[Concatenate["Repository", P], T]) -> Callable[Concatenate["Repository", P], T | None]:
    """dulwich has no common error for what is missing, damaged or too new for it, and none of it may stop a job."""

    @wraps(read)
    def guarded(repository: "Repository", /, *args: P.args, **options: P.kwargs) -> T | None:
        try:
            with Repo(repository.top) as repository.opened:
                return read(repository, *args, **options)
        except Exception:
            return None

    return guarded


class Repository:
    """Each method gives None for what the repository lacks, or where it cannot be read. Use one in one thread."""

    opened: Repo

    def __init__(self, top: Path) -> None:
        self.top = real(top)
        self._main_line: list[Commit] = []
        """The first parents from HEAD, as far back as they have been needed."""

    @_or_none
    def shallow_ends(self) -> set[str]:
        """The commits whose parents a shallow clone lacks."""
        return {sha.decode() for sha in self.opened.get_shallow()}

    @_or_none
    def head(self) -> Commit:
        return _as_commit(self._commit(self.opened.head().decode()))

    @_or_none
    def named(self, name: str) -> Commit:
        """By a hash or its start, by a tag, or by the output of `git describe`."""
        described = _DESCRIBED.fullmatch(name)
        return _as_commit(parse_commit(self.opened, described[1] if described else f"refs/tags/{name}"))

    @_or_none
    def last_before(self, time: float) -> Commit | None:
        return next((commit for commit in self._first_parents() if commit.time <= time), None)

    @_or_none
    def first_after(self, time: float) -> Commit | None:
        return [None, *takewhile(lambda commit: commit.time > time, self._first_parents())][-1]

    @_or_none
    def made_between(self, start: float, end: float) -> list[Commit]:
        """On any branch that leads to HEAD."""
        walker = self.opened.get_walker(since=int(start), until=int(end))
        return [commit for commit in _listed(entry.commit for entry in walker) if commit.time > start]

    @_or_none
    def leading_to(self, tips: Iterable[str], without: Iterable[str]) -> list[Commit]:
        """As `git log TIPS --not WITHOUT`, newest first, up to limits.COMMITS_LISTED."""
        include, exclude = ([objects.ObjectID(sha.encode()) for sha in group] for group in (tips, without))
        return _listed(entry.commit for entry in self.opened.get_walker(include=include, exclude=exclude))

    @_or_none
    def that_added(self, path: Path) -> Commit | None:
        """The commit since which a file has had the content that it has on disk."""
        on_disk = _hashes_of(read_bytes(path, limits.RECORD_BYTES))
        found = None
        for commit in self._first_parents():
            if self._entry(commit.sha, path) not in on_disk:
                return found
            found = commit
        return None if self.opened.get_shallow() else found

    @_or_none
    def content(self, commit: str, path: Path) -> bytes | None:
        blob = self._entry(commit, path)
        content = self.opened[blob].as_raw_string() if blob else None
        return content if content and len(content) <= limits.SAVED_BYTES else None

    @_or_none
    def working_tree(self, left_out: Collection[Path]) -> WorkingTree:
        """Not dulwich's own status, which runs the filters that a repository configures."""
        index = self.opened.open_index()
        is_dirty = False
        last_changed = 0.0
        tree = self._commit(self.opened.head().decode()).tree
        committed = {entry.path: entry.sha for entry in iter_tree_contents(self.opened.object_store, tree)}
        indexed_at, skipped = os.stat(index.path).st_mtime_ns, tuple(f"{real(path)}/" for path in left_out)  # noqa: PTH116
        for name in {*committed, *index}:
            progress.report("reading the repository")
            path, entry = self.top / os.fsdecode(name), index[name] if name in index else None  # noqa: SIM401
            if f"{path}/".startswith(skipped):
                continue
            if not isinstance(entry, IndexEntry) or entry.sha != committed.get(name):
                is_dirty = True
            elif not objects.S_ISGITLINK(entry.mode) and (os.path.lexists(path) or not entry.skip_worktree):
                is_dirty = is_dirty or _differs(path, entry, indexed_at)
            if os.path.lexists(path) and not path.is_dir():
                last_changed = max(last_changed, in_seconds(path.lstat().st_mtime_ns))
        return WorkingTree(is_dirty, last_changed)

    def _commit(self, sha: str) -> objects.Commit:
        return cast(objects.Commit, self.opened[objects.ObjectID(sha.encode())])

    def _first_parents(self) -> Iterator[Commit]:
        line = self._main_line
        yield from line
        while following := (
            self.opened.get_parents(objects.ObjectID(line[-1].sha.encode())) if line else [self.opened.head()]
        ):
            progress.report("reading the repository")
            line.append(_as_commit(self._commit(following[0].decode())))
            yield line[-1]

    def _entry(self, commit: str, path: Path) -> objects.ObjectID | None:
        """The hash of a regular file."""
        name = os.fsencode(real(path).relative_to(self.top).as_posix())
        try:
            mode, blob = tree_lookup_path(self.opened.__getitem__, self._commit(commit).tree, name)
        except KeyError:
            return None
        return blob if stat.S_ISREG(mode) else None


def _as_commit(commit: objects.Commit) -> Commit:
    subject = commit.message.strip().partition(b"\n")[0].decode(errors="replace").strip()
    return Commit(commit.id.decode(), subject, commit.commit_time)


def _listed(commits: Iterable[objects.Commit]) -> list[Commit]:
    return list(map(_as_commit, islice(commits, limits.COMMITS_LISTED)))


def _hashes_of(content: bytes) -> set[bytes]:
    """As it is, and with the line ends that git may have stored."""
    return {objects.Blob.from_string(form).id for form in {content, content.replace(b"\r\n", b"\n")}}


def _differs(path: Path, entry: IndexEntry, indexed_at: int) -> bool:
    """As in git, a file is read only if its time or size has changed, or it is as new as the index."""
    try:
        info = path.lstat()
        is_as_indexed = (divmod(info.st_mtime_ns, 10**9), info.st_size) == (entry.mtime, entry.size)
        if is_as_indexed and info.st_mtime_ns < indexed_at:
            return False
        is_link = stat.S_ISLNK(info.st_mode)
        content = os.fsencode(path.readlink()) if is_link else read_bytes(path, limits.SAVED_BYTES)
    except (OSError, InputError):
        return True
    return entry.sha not in _hashes_of(content)
