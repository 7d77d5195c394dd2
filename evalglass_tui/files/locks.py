"""Locks that keep two writers apart, whichever users they run as."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import LOCKS_FOLDER, is_inside
from evalglass_tui.files.writing import ORDINARY, cannot_write, make_folder, write_whole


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
