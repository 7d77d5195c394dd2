"""Opening, decoding and validating files that may be missing, huge, unreadable or not files at all."""

import codecs
import hashlib
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from evalglass_tui import json_codec, limits, progress
from evalglass_tui.errors import InputError

M = TypeVar("M", bound=BaseModel)

NOT_UTF8 = "not UTF-8 text; save it as UTF-8"
CHANGED = "it has changed since it was read"
LINE_TOO_LONG = f"longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB"
TOO_DEEP = f"nested more than {limits.NESTING} levels deep"
_VALIDATION_CAUSES = {
    "missing": "missing",
    "model_type": "should be an object of keys and values",
    "extra_forbidden": "an unknown key",
}
_SELF_EXPLAINING_ERRORS = ("value_error", "too_long", "too_short")
"""The kinds of pydantic error whose message is clear without the value that was refused."""


@contextmanager
def open_bytes(path: Path, limit: int = limits.JSON_VALUE_BYTES) -> Iterator[BinaryIO]:
    """Opens a regular file of at most `limit` bytes. Raises InputError if it cannot be opened or read."""
    try:
        info = path.stat()
    except (OSError, ValueError) as error:
        raise InputError(path, _why_unreadable(error)) from None
    if not stat.S_ISREG(info.st_mode):
        raise InputError(path, "not a regular file; folders, devices and pipes are never read")
    if info.st_size > limit:
        raise InputError(path, f"larger than the limit of {limit // limits.MIB:,} MiB")
    try:
        with path.open("rb") as file:
            yield file
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(path, _why_unreadable(error)) from None


@contextmanager
def open_text(path: Path, limit: int = limits.JSON_VALUE_BYTES, encoding: str = "utf-8-sig") -> Iterator[TextIO]:
    """Opens a file as UTF-8, without its BOM and with line ends read as \\n. Seals are made over this text."""
    with open_bytes(path, limit) as file, io.TextIOWrapper(file, encoding=encoding) as text:
        yield text


def read_bytes(path: Path, limit: int = limits.JSON_VALUE_BYTES) -> bytes:
    with open_bytes(path, limit) as file:
        return file.read()


@contextmanager
def advising_on_excel() -> Iterator[None]:
    """Adds to an error that a CSV file is not UTF-8 how that is saved in Excel."""
    try:
        yield
    except InputError as error:
        if error.cause != NOT_UTF8:
            raise
        raise InputError(error.path, f'{NOT_UTF8}. In Excel, that is "CSV UTF-8"', error.place) from None


def read_text(path: Path, limit: int = limits.JSON_VALUE_BYTES, encoding: str = "utf-8-sig") -> str:
    with open_text(path, limit, encoding) as file:
        return file.read()


def read_start(path: Path, size: int) -> str:
    """Returns a file's first bytes as text, for telling what it is. Empty if it cannot be read."""
    try:
        with open_bytes(path, sys.maxsize) as file:
            return file.read(size).decode("utf-8-sig", "replace")
    except InputError:
        return ""


def opens_like_json(path: Path) -> bool:
    """Whether a file begins as an object does, or a list of them."""
    return re.match(r'\s*\[?\s*\{\s*"', read_start(path, 256)) is not None


def read_json(path: Path, limit: int = limits.JSON_VALUE_BYTES) -> Any:
    value = decode_json(read_text(path, limit), path)
    if is_too_deep(value):
        raise InputError(path, TOO_DEEP)
    return value


def decode_json(text: str | bytes, path: Path, place: str = "") -> Any:
    """Decodes JSON from a file, or raises InputError. `place` says where the text lies, if it is only a part."""
    try:
        return json_codec.decode(text)
    except json_codec.DecodeError as error:
        if not (place or error.doc.strip()):
            raise InputError(path, "the file is empty") from None
        if "\0" in error.doc[:2]:
            raise InputError(path, "not JSON: it opens with zero bytes. If it is in UTF-16, save it as UTF-8") from None
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        is_cut = error.pos >= len(error.doc.rstrip()) or cause == "Unterminated string"
        where = place or f"line {error.lineno}, column {error.colno}"
        hint = "; it may have been cut short" if is_cut else ""
        raise InputError(path, f"not JSON: {cause}{hint}", where) from None
    except UnicodeDecodeError:
        raise InputError(path, NOT_UTF8, place) from None
    except RecursionError:
        raise InputError(path, TOO_DEEP, place) from None
    except ValueError:
        raise InputError(path, "holds a number with thousands of digits", place) from None


class JsonLine(NamedTuple):
    """Where a line of a JSON Lines file is, so that it can be read again."""

    path: Path
    number: int
    offset: int
    size: int
    checksum: int

    def read(self) -> Any:
        """Reads the line again and returns its value. Raises InputError if the line has changed."""
        with open_bytes(self.path, limits.SOURCE_BYTES) as file:
            file.seek(self.offset)
            text = file.read(self.size)
        if zlib.crc32(text) != self.checksum:
            raise InputError(self.path, CHANGED)
        return self.decode(text)

    def decode(self, text: bytes) -> Any:
        place = f"line {self.number:,}"
        value = decode_json(text, self.path, place)
        # A line with few brackets cannot be too deep, and counting them is quicker than walking the value.
        if text.count(b"[") + text.count(b"{") > limits.NESTING and is_too_deep(value):
            raise InputError(self.path, TOO_DEEP, place)
        return value


def read_json_lines(path: Path, limit: int = limits.SOURCE_BYTES) -> Generator[tuple[JsonLine, Any]]:
    """Yields each line of a JSON Lines file that is not blank, with its value."""
    with open_bytes(path, limit) as file:
        offset = 0
        size = os.fstat(file.fileno()).st_size
        read_line = partial(file.readline, limits.LINE_BYTES + 1)
        for number, text in enumerate(iter(read_line, b""), 1):
            if len(text) > limits.LINE_BYTES:
                raise InputError(path, LINE_TOO_LONG, f"line {number:,}")
            if text.removeprefix(codecs.BOM_UTF8).strip():
                line = JsonLine(path, number, offset, len(text), zlib.crc32(text))
                yield line, line.decode(text)
            offset += len(text)
            progress.report("reading scores", min(1.0, offset / max(size, 1)))


def is_too_deep(value: Any) -> bool:
    """Whether a value has more than limits.NESTING levels of lists and objects."""
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return False
        level = [child for container in containers for child in container]
    return True


def validate(model: type[M], data: Any, path: Path) -> M:
    """Returns a file's data as a model, or raises InputError for the first field that is wrong."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        cause = first["msg"].removeprefix("Value error, ") if first["type"] in _SELF_EXPLAINING_ERRORS else None
        cause = _VALIDATION_CAUSES.get(first["type"], cause)
        raise InputError(path, cause or f"{first['msg']}, not {first['input']!r:.60}", place.lstrip(".")) from None


def _why_unreadable(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return NOT_UTF8
    if isinstance(error, PermissionError):
        return "permission denied (runs are often written with mode 0600, for their owner only)"
    if isinstance(error, FileNotFoundError):
        return "no such file"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return "not a usable path"


def file_digest(path: Path) -> str:
    """Returns the SHA-256 of a file's text as `open_text` reads it, so a BOM and line ends make no difference."""
    digest = hashlib.sha256()
    with open_text(path, limits.RECORD_BYTES) as file:
        while piece := file.read(limits.MIB):
            digest.update(piece.encode())
    return digest.hexdigest()


def parse_time(text: Any) -> float | None:
    """Returns an ISO 8601 time as seconds since the epoch, or None if it is not one."""
    try:
        return datetime.fromisoformat(text).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None


def code_digest(path: Path) -> str:
    """Returns a file's SHA-256, ignoring a BOM and the kind of line ends, so that it is the same on every checkout."""
    with open_bytes(path, limits.SOURCE_BYTES) as file:
        digest = hashlib.sha256(file.readline().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
        for line in file:
            digest.update(line.replace(b"\r\n", b"\n"))
    return digest.hexdigest()
