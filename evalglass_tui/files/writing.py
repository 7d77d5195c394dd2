"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import exists, real

PRIVATE = 0o600
ORDINARY = 0o666


def write_whole(path: Path, pieces: Iterable[bytes], mode: int = ORDINARY) -> None:
    """Through a temporary file and a rename, so that a failure or a kill leaves what was there before."""
    target = real(path)  # a link stays a link
    scratch = target.with_name(f".{secrets.token_hex(4)}.tmp")
    if exists(target) and not target.is_file():
        raise UserError(f"{path} is not a regular file, so it was left alone")
    try:
        if exists(target) and mode == ORDINARY:
            mode = target.stat().st_mode & ORDINARY  # a private file stays private
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    except (OSError, ValueError) as error:
        raise cannot_write(path, error) from None
    finally:
        with suppress(OSError, ValueError):
            scratch.unlink()


def write_new(path: Path, content: bytes) -> None:
    """Never in the place of anything that is there, a link included."""
    make_folder(path.parent)
    try:
        path.open("xb").close()
    except FileExistsError:
        raise UserError(f"{path} exists, and is never overwritten. Choose another name.") from None
    except (OSError, ValueError) as error:
        raise cannot_write(path, error) from None
    write_whole(path, [content])


def make_folder(path: Path, mode: int = 0o777) -> None:
    try:
        path.mkdir(mode, parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise cannot_write(path, error) from None


def cannot_write(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} could not be written, and is as it was: {getattr(error, 'strerror', None) or error}")
