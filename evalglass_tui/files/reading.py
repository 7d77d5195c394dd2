"""Opening files that may be missing, huge, unreadable or not files at all."""

import hashlib
import io
import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from evalglass_tui import limits
from evalglass_tui.errors import InputError

M = TypeVar("M", bound=BaseModel)

NOT_UTF8 = "not UTF-8 text; save it as UTF-8"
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


def read_json(path: Path, limit: int = limits.JSON_VALUE_BYTES) -> Any:
    try:
        value = json.loads(read_text(path, limit))
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(path, f"not JSON: {cause}", f"line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise InputError(path, TOO_DEEP) from None
    except ValueError:
        raise InputError(path, "holds a number with thousands of digits") from None
    if is_too_deep(value):
        raise InputError(path, TOO_DEEP)
    return value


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
