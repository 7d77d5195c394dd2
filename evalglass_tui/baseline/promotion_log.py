"""The log of promotions, and the plain copies of what they replaced."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from evalglass_tui import json_codec, limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import BACKUPS, exists
from evalglass_tui.files.reading import read_bytes, read_text
from evalglass_tui.files.state_folder import DIGEST, StateFolder, versioned
from evalglass_tui.json_codec import json_bytes
from evalglass_tui.model.base import Model

FORMAT = "evalglass-tui.promotion/1"
LOG = "promotions.jsonl"
_Copy = Annotated[str, Field(pattern=DIGEST)] | None


class LogEntry(Model):
    action: Literal["promote", "undo"]
    time: str
    target: Any
    identity: str | None = None
    """Of the baseline afterwards. None if an undo left none."""
    previous: str | None = None
    """The same, before."""
    backup: _Copy = None
    receipt_backup: _Copy = None
    waivers: tuple[Any, ...] = ()


def entry(action: Literal["promote", "undo"], **fields: Any) -> LogEntry:
    return LogEntry(action=action, time=datetime.now(UTC).isoformat(timespec="seconds"), **fields)


def read_log(state: StateFolder) -> list[LogEntry]:
    path, entries = state.path(LOG), []
    for number, text in enumerate(read_text(path).split("\n") if exists(path) else (), 1):
        try:
            entries += [versioned(LogEntry, json_codec.decode(text), [FORMAT], path)] if text.strip() else []
        except (ValueError, RecursionError):
            raise InputError(path, "not JSON; mend or remove that line", f"line {number}") from None
    return entries


def log_bytes(state: StateFolder) -> bytes:
    return read_bytes(state.path(LOG)).rstrip() + b"\n" if exists(state.path(LOG)) else b""


def log_line(new: LogEntry) -> bytes:
    return json_bytes({"format": FORMAT} | dict(new), None)


def keep_copy(state: StateFolder, content: bytes | None) -> str | None:
    if content is None:
        return None
    digest = hashlib.sha256(content).hexdigest()
    state.write(f"{BACKUPS}/{digest}.json", content)
    return digest


def read_copy(state: StateFolder, digest: str | None) -> bytes | None:
    if digest is None:
        return None
    path = state.path(f"{BACKUPS}/{digest}.json")
    content = read_bytes(path, limits.RECORD_BYTES)
    if hashlib.sha256(content).hexdigest() != digest:
        raise InputError(path, "the kept copy has been changed, so it is not restored")
    return content
