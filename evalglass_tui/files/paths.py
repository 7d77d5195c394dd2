"""Looking at paths that may be missing, broken or links, and the names of our own files. Nothing here raises."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from evalglass_tui import limits

T = TypeVar("T")

GRACE_SECONDS = 5
"""How far apart the times of files from one copy or clone may be."""
OUR_FOLDER = ".evalglass-tui"
LOCKS_FOLDER = ".evalglass-tui-locks"
"""The folder of the locks. It is apart from our own folder, which is private to one user."""
NOTES_FILE = "evalglass-notes.jsonl"
REPORT_SUFFIXES = (".html", ".htm")
SETTINGS_FILE = "evalglass-tui.toml"
BASELINES = "baselines"
"""The usual folder of a project's baselines."""
RECEIPT_ENDING = ".receipt.json"
BACKUPS = "backups"
"""The folder, inside our own, that holds the baselines which promotions have replaced."""
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})
"""The names that mark a folder as a Python environment."""
CONFIG_SUFFIXES = (".yaml", ".yml")
_CHECKOUT_SECONDS = 0.25  # a checkout may write a run just before the files that it was made from
_FILES_REMEMBERED = 100_000
_SCRATCH_ENDINGS = ("~", ".pyc", ".swp", ".swx", ".tmp", ".bak", ".orig")


class Stamp(NamedTuple):
    """A file's time, size and inode, which together change whenever it is written or replaced."""

    mtime_ns: int
    size: int
    inode: int


def stamp(path: Path) -> Stamp | None:
    try:
        info = path.stat()
    except (OSError, ValueError):
        return None
    return Stamp(info.st_mtime_ns, info.st_size, info.st_ino)


def cached_until_changed(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """Decorates a function of a file, to cache its result until the file changes. The result should be small."""

    @lru_cache(_FILES_REMEMBERED)
    def remembered(path: Path, state: object) -> T:
        return read(path)

    def current(path: Path) -> T:
        try:
            info = path.stat()
        except (OSError, ValueError):
            return read(path)
        return remembered(path, (info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino))

    return current


def in_seconds(nanoseconds: int) -> float:
    """Converts a file time to seconds.

    Use it for every file time that is compared with another, since `st_mtime` rounds the same instant differently.
    """
    return nanoseconds / 1e9


def modified_time(path: Path) -> float | None:
    """Returns a file's modification time, or None if it cannot be looked at."""
    file_stamp = stamp(path)
    return in_seconds(file_stamp.mtime_ns) if file_stamp else None


def inode_change_time(path: Path) -> float | None:
    """Returns when a file was last written, renamed or given other permissions."""
    try:
        return in_seconds(path.stat().st_ctime_ns)
    except (OSError, ValueError):
        return None


def is_newer(path: Path, written: float) -> bool:
    """Whether a file was modified after a time, by more than a copy or a clone takes."""
    return (modified_time(path) or 0) > written + GRACE_SECONDS


def first_saved_after(written: float, paths: Iterable[Path], config: Path) -> Path | None:
    """Returns the first of a project's files that was saved after a run was written, if any was.

    Copying a project takes a while, so files may be GRACE_SECONDS newer where its `config` is as new as the run.
    """
    was_copied = (modified_time(config) or 0) > written - GRACE_SECONDS
    limit = written + (GRACE_SECONDS if was_copied else _CHECKOUT_SECONDS)
    # A file that is moved back into place keeps its modification time, but its inode's change time shows the move.
    # That time tells nothing if the whole project was copied after the run, as the config's inode would show.
    time_of = inode_change_time if (inode_change_time(config) or 0) < written else modified_time
    return next((path for path in paths if max(modified_time(path) or 0, time_of(path) or 0) > limit), None)


def exists(path: Path) -> bool:
    """Whether a path exists. Unlike Path.exists it never raises, since paths come from configs and manifests."""
    return stamp(path) is not None


def entries(folder: Path) -> list[Path]:
    """Returns a folder's entries in order, or none if it cannot be read."""
    try:
        return sorted(folder.iterdir())
    except (OSError, ValueError):
        return []


def absolute(path: Path) -> Path:
    """Returns an absolute path with its links kept, since the config is sought above where the user sees the run."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def real(path: Path) -> Path:
    """Returns a path with its links resolved. Path.resolve would raise on a loop of links, or on a null byte."""
    try:
        return Path(os.path.realpath(path))
    except ValueError:
        return path


def is_inside(path: Path, folder: Path) -> bool:
    """Whether a path is in or below a folder, once links are resolved."""
    return real(path).is_relative_to(real(folder))


def our_folder(home: Path) -> Path:
    """Returns this user's private folder in a project. The first user to write there has the usual name."""
    usual = home / OUR_FOLDER
    is_anothers = exists(usual) and not os.access(usual, os.R_OK | os.X_OK)
    return home / f"{OUR_FOLDER}-{os.getuid()}" if is_anothers else usual


def is_ours(name: str) -> bool:
    """Whether a folder's name is that of some user's private folder, or of the locks."""
    return re.fullmatch(rf"{re.escape(OUR_FOLDER)}(-\d+)?", name) is not None or name == LOCKS_FOLDER


def repository_of(folder: Path) -> Path:
    """Returns the top of the git checkout that holds a folder, or else the folder itself."""
    return next((above for above in (folder, *folder.parents) if exists(above / ".git")), folder)


def is_scratch(name: str) -> bool:
    """Whether a name is hidden, or one that Python, editors and tools leave lying about.

    Vim probes a folder with a file called 4913.
    """
    is_known_name = name in ("__pycache__", "node_modules", "4913")
    return is_known_name or name.startswith((".", "#")) or name.endswith(_SCRATCH_ENDINGS)


def files_below(top: Path) -> Iterator[Path]:
    """Yields the files below a folder, except scratch files.

    Links to folders are followed, unless they lead back to a folder above them.
    """
    for folder, folders, files in os.walk(top, followlinks=True):
        above = [real(path) for path in (Path(folder), *Path(folder).parents)]
        folders[:] = sorted(name for name in folders if not is_scratch(name) and real(Path(folder, name)) not in above)
        yield from (Path(folder, name) for name in sorted(files) if not is_scratch(name))


def is_small(path: Path) -> bool:
    """Whether a run in this file is likely to be read before anyone would notice the wait."""
    file_stamp = stamp(path)
    return file_stamp is not None and file_stamp.size < limits.SMALL_RUN_BYTES


def short_path(path: Path) -> str:
    """Returns a path relative to the current folder if it lies below that, and otherwise as it is."""
    with suppress(ValueError, OSError):
        return str(path.relative_to(Path.cwd()))
    return str(path)
