"""Writing a file whole or not at all, and the locks that keep writers apart."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import LOCKS_FOLDER, exists, is_inside, real

PRIVATE = 0o600
ORDINARY = 0o666
_SCRATCH_PREFIX = ".evalglass-tui-"
_OPEN_FILES = Path("/proc/self/fd")


def write_whole(path: Path, pieces: Iterable[bytes], mode: int = ORDINARY) -> None:
    """Writes through a scratch file and a rename, so that a failure or a kill leaves what was there before.

    An ordinary file that is replaced keeps its permissions and its group, and also its owner if root writes it.
    """
    target = real(path)  # a link stays a link
    if exists(target) and not target.is_file():
        raise UserError(f"{path} is not a regular file, so it was left alone")
    scratch = target.with_name(f"{_SCRATCH_PREFIX}{os.getpid()}-{secrets.token_hex(4)}.tmp")
    try:
        _remove_scratch_of_killed_writers(target.parent)
        replaced = target.stat() if exists(target) and mode == ORDINARY else None
        _write_scratch(scratch, pieces, PRIVATE if replaced else mode)
        if replaced:
            _copy_access(replaced, scratch)
        scratch.replace(target)
    except (OSError, ValueError) as error:
        raise cannot_write(path, error) from None
    finally:
        with suppress(OSError, ValueError):
            scratch.unlink()


def _remove_scratch_of_killed_writers(folder: Path) -> None:
    """Removes each scratch file whose process is gone. On Windows, signal 0 would not be a mere question."""
    if os.name != "posix":
        return
    for scratch in folder.glob(f"{_SCRATCH_PREFIX}*-*.tmp"):
        with suppress(OSError, ValueError, OverflowError):
            writer_pid = int(scratch.name.removeprefix(_SCRATCH_PREFIX).partition("-")[0])
            try:
                os.kill(writer_pid, 0)
            except ProcessLookupError:
                scratch.unlink()


def _write_scratch(scratch: Path, pieces: Iterable[bytes], mode: int) -> None:
    """Writes a new file. Where the system allows, it gets its name only once it is whole, so a kill leaves nothing."""
    nameless = _open_nameless(scratch.parent, mode)
    with nameless or open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())
        if nameless:
            # Given any `src_dir_fd`, Python follows the link in /proc to the file itself.
            os.link(_OPEN_FILES / str(file.fileno()), scratch, src_dir_fd=file.fileno())


def _open_nameless(folder: Path, mode: int) -> BinaryIO | None:
    """Opens a file that has no name yet. Returns None except on Linux, and on a file system that has no such files."""
    if hasattr(os, "O_TMPFILE") and exists(_OPEN_FILES):
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode), "wb")
    return None


def _copy_access(original: os.stat_result, copy: Path) -> None:
    """Gives a file the access of the one that it replaces, as far as this user and this file system allow."""
    mode = original.st_mode & 0o777
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(copy, -1, original.st_gid)
            os.chown(copy, original.st_uid, -1)
    if copy.stat().st_gid != original.st_gid:  # another group must not gain what the old one was allowed
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError):
        copy.chmod(mode)


def add_to_end(path: Path, content: bytes) -> None:
    """Appends to a file that exists. If not all of it fits, the part that was written is taken off again."""
    try:
        with path.open("ab", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            left = content
            try:
                while left:
                    left = left[file.write(left) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
    except OSError as error:
        raise cannot_write(path, error) from None


def write_new(path: Path, content: bytes) -> None:
    """Writes a file, but never in the place of anything that is there, a link included."""
    make_folder(path.parent)
    try:
        path.open("xb").close()
    except FileExistsError:
        raise UserError(f"{path} exists, and is never overwritten. Choose another name.") from None
    except (OSError, ValueError) as error:
        raise cannot_write(path, error) from None
    try:
        write_whole(path, [content])
    except UserError:
        path.unlink()
        raise


def make_folder(path: Path, mode: int = 0o777) -> None:
    try:
        path.mkdir(mode, parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise cannot_write(path, error) from None


def cannot_write(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} could not be written, and is as it was: {getattr(error, 'strerror', None) or error}")


@contextmanager
def locked(home: Path, name: str, seconds: float = 60) -> Iterator[None]:
    """Holds a project's lock of this name, after waiting for any other holder. A kill releases it."""
    from filelock import FileLock, Timeout  # only a writer needs it

    path = home / LOCKS_FOLDER / name
    if not is_inside(path, home):
        raise UserError(f"{path} is a link that leads outside the project, so it is not used")
    _make_shared_folder(path.parent)
    lock = FileLock(path, timeout=seconds, mode=ORDINARY)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"Another process is still writing in {home}, so nothing was written.") from None
    except OSError as error:
        raise cannot_write(path, error) from None
    try:
        yield
    finally:
        lock.release()


def _make_shared_folder(folder: Path) -> None:
    """Makes a folder that git ignores, and that is open to all who may write beside it, whatever the umask."""
    ignore = folder / ".gitignore"
    if os.path.lexists(ignore):  # a link that came with a repository could lead anywhere
        return
    make_folder(folder)
    with suppress(UserError):  # another writer may be at it too
        write_whole(ignore, [b"*\n"])
    with suppress(OSError):
        folder.chmod(folder.parent.stat().st_mode & 0o2777)
        ignore.chmod(0o644)
