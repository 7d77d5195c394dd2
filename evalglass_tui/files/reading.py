"""Opening files that may be missing, huge, unreadable or not files at all."""

import codecs
import hashlib
import io
import os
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
_CAUSES = {
    "missing": "missing",
    "model_type": "should be an object of keys and values",
    "extra_forbidden": "an unknown key",
}
_SELF_EXPLAINING = ("value_error", "too_long", "too_short")


@contextmanager
def open_bytes(path: Path, limit: int = limits.JSON_VALUE_BYTES) -> Iterator[BinaryIO]:
    try:
        info = path.stat()
    except (OSError, ValueError) as error:
        raise InputError(path, _cause(error)) from None
    if not stat.S_ISREG(info.st_mode):
        raise InputError(path, "not a regular file; folders, devices and pipes are never read")
    if info.st_size > limit:
        raise InputError(path, f"larger than the limit of {limit // limits.MIB:,} MiB")
    try:
        with path.open("rb") as file:
            yield file
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(path, _cause(error)) from None


@contextmanager
def open_text(path: Path, limit: int = limits.JSON_VALUE_BYTES, encoding: str = "utf-8-sig") -> Iterator[TextIO]:
    """UTF-8 without its BOM and with line ends read as \\n: the text that seals are made over."""
    with open_bytes(path, limit) as file, io.TextIOWrapper(file, encoding=encoding) as text:
        yield text


def read_bytes(path: Path, limit: int = limits.JSON_VALUE_BYTES) -> bytes:
    with open_bytes(path, limit) as file:
        return file.read()


def read_text(path: Path, limit: int = limits.JSON_VALUE_BYTES, encoding: str = "utf-8-sig") -> str:
    with open_text(path, limit, encoding) as file:
        return file.read()


def read_start(path: Path, size: int) -> str:
    """The first bytes as text, for telling what a file is. Empty if it cannot be read."""
    try:
        with open_bytes(path, sys.maxsize) as file:
            return file.read(size).decode("utf-8-sig", "replace")
    except InputError:
        return ""


def read_json(path: Path, limit: int = limits.JSON_VALUE_BYTES) -> Any:
    value = decode_json(read_text(path, limit), path)
    if is_too_deep(value):
        raise InputError(path, TOO_DEEP)
    return value


def decode_json(text: str | bytes, path: Path, place: str = "") -> Any:
    """`place` is where the text lies in the file, if it is only a part of it."""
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
        raise InputError(
            path, f"not JSON: {cause}" + ("; it may have been cut short" if is_cut else ""), where
        ) from None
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
        with open_bytes(self.path, limits.SOURCE_BYTES) as file:
            file.seek(self.offset)
            text = file.read(self.size)
        if zlib.crc32(text) != self.checksum:
            raise InputError(self.path, CHANGED)
        return self.decode(text)

    def decode(self, text: bytes) -> Any:
        place = f"line {self.number:,}"
        value = decode_json(text, self.path, place)
        if text.count(b"[") + text.count(b"{") > limits.NESTING and is_too_deep(value):
            raise InputError(self.path, TOO_DEEP, place)
        return value


def read_json_lines(path: Path, limit: int = limits.SOURCE_BYTES) -> Generator[tuple[JsonLine, Any]]:
    """Each line that is not blank, with its value."""
    with open_bytes(path, limit) as file:
        offset = 0
        size = os.fstat(file.fileno()).st_size
        for number, text in enumerate(iter(partial(file.readline, limits.LINE_BYTES + 1), b""), 1):
            if len(text) > limits.LINE_BYTES:
                raise InputError(path, LINE_TOO_LONG, f"line {number:,}")
            if text.removeprefix(codecs.BOM_UTF8).strip():
                line = JsonLine(path, number, offset, len(text), zlib.crc32(text))
                yield line, line.decode(text)
            offset += len(text)
            progress.report("reading scores", min(1.0, offset / max(size, 1)))


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        holders = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)]
        if not holders:
            return False
        level = [child for holder in holders for child in holder]
    return True


def validate(model: type[M], data: Any, path: Path) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        cause = first["msg"].removeprefix("Value error, ") if first["type"] in _SELF_EXPLAINING else None
        cause = _CAUSES.get(first["type"], cause)
        raise InputError(path, cause or f"{first['msg']}, not {first['input']!r:.60}", place.lstrip(".")) from None


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return NOT_UTF8
    if isinstance(error, PermissionError):
        return "permission denied (runs are often written with mode 0600, for their owner only)"
    if isinstance(error, FileNotFoundError):
        return "no such file"
    return error.strerror or str(error) if isinstance(error, OSError) else "not a usable path"


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with open_text(path, limits.RECORD_BYTES) as file:
        while piece := file.read(limits.MIB):
            digest.update(piece.encode())
    return digest.hexdigest()


def parse_time(text: Any) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (TypeError, ValueError, OverflowError):
        return None
