"""The baseline's file and its receipt: replacing them under a lock, with a log and copies so that nothing is lost."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from evalglass_tui import json_codec, limits
from evalglass_tui.baseline.receipt import receipt_path
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import BACKUPS, exists, is_inside, real
from evalglass_tui.files.reading import read_bytes, read_text
from evalglass_tui.files.state_folder import DIGEST, StateFolder, versioned
from evalglass_tui.files.writing import cannot_write, locked, make_folder, write_whole
from evalglass_tui.json_codec import json_bytes
from evalglass_tui.model.base import Model

FORMAT = "evalglass-tui.promotion/1"
LOG = "promotions.jsonl"
_Copy = Annotated[str, Field(pattern=DIGEST)] | None

_LOCK = "promotion.lock"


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
    path = state.path(LOG)
    entries = []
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


def identity_of(content: bytes) -> str:
    """As a seal has it: without a BOM, and with line ends read as \\n."""
    text = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return hashlib.sha256(text).hexdigest()


class Digests(NamedTuple):
    """The digests of a baseline and of its receipt, at one moment. None for a file that is not there."""

    identity: str | None
    receipt: str | None


@dataclass(frozen=True)
class BaselineFile:
    path: Path
    state: StateFolder
    """Holds the log of promotions, and the copies of what they replaced."""
    forget_text: Callable[[str], None] = lambda identity: None
    """Removes the text that was saved for the run with this identity."""
    cost_of_removal: str = ""
    """Sentences on what goes wrong in the runner once the file is gone."""

    def __post_init__(self) -> None:
        """Refuses a path at which the baseline would hit a folder, or its receipt would follow a link elsewhere."""
        if self.path.is_dir():
            raise UserError(f"{self.path} is a folder. Name a file with --to.")
        if not is_inside(receipt_path(self.path), self.path.parent):
            raise UserError(f"{receipt_path(self.path)} is a link that leads elsewhere, so nothing was written.")

    @property
    def name(self) -> str:
        """As the log has it, so that the project can be moved."""
        return Path(os.path.relpath(real(self.path), real(self.state.root))).as_posix()

    def promote(
        self, reviewed: Digests, record: bytes, receipt: bytes, waivers: list[str], first: Callable[[], None]
    ) -> None:
        """`first` is called once it is certain that the promotion will go ahead."""
        with locked(self.state.root, _LOCK):
            if self.digests() != reviewed:
                raise UserError(
                    f"{self.path} has changed since it was reviewed, so nothing was written. Review it again."
                )
            first()
            self._replace("promote", (record, receipt), waivers=waivers)

    def digests(self) -> Digests:
        record, receipt = (_content(path) for path in (self.path, receipt_path(self.path)))
        return Digests(*(None if content is None else identity_of(content) for content in (record, receipt)))

    def _replace(self, action: Literal["promote", "undo"], new: tuple[bytes | None, bytes | None], **log: Any) -> None:
        """Put a record and its receipt in place of the baseline, under the lock.

        The copies and the log come first, so that whenever this is killed, the old baseline can be had back.
        """
        old = _content(self.path)
        old_receipt = _content(receipt_path(self.path))
        logged = entry(
            action,
            target=self.name,
            identity=None if new[0] is None else identity_of(new[0]),
            previous=None if old is None else identity_of(old),
            backup=keep_copy(self.state, old),
            receipt_backup=keep_copy(self.state, old_receipt),
            **log,
        )
        log_before = log_bytes(self.state)
        self.state.write(LOG, log_before + log_line(logged))
        try:
            _put(self.path, new[0])
        except UserError:
            with suppress(UserError):
                self.state.write(LOG, log_before)
            raise
        try:
            _put(receipt_path(self.path), new[1])
        except UserError as error:
            raise UserError(f"The baseline was replaced, but not its receipt: {error}") from None

    def last_promotion(self) -> LogEntry:
        """The one that an undo would take back."""
        content = _content(self.path)
        identity = None if content is None else identity_of(content)
        entries = [logged for logged in read_log(self.state) if logged.target == self.name]
        in_effect: list[LogEntry] = []
        for logged, next_found in zip(entries, [*(later.previous for later in entries[1:]), identity], strict=False):
            if next_found == logged.previous != logged.identity:
                continue  # killed after it was logged, before it took effect
            in_effect = [*in_effect, logged] if logged.action == "promote" else in_effect[:-1]
        if not in_effect:
            raise UserError(f"No promotion to {self.path} is left to undo.")
        if in_effect[-1].identity != identity:
            raise UserError(f"{self.path} has been replaced by other means since the last promotion; it is left alone.")
        return in_effect[-1]

    def undo(self, promotion: LogEntry) -> None:
        with locked(self.state.root, _LOCK):
            if self.last_promotion() != promotion:
                raise UserError(f"{self.path} has changed since you were asked, so nothing was written.")
            old = read_copy(self.state, promotion.backup), read_copy(self.state, promotion.receipt_backup)
            self._replace("undo", old)
            # The same record was promoted twice. The text saved the second time may have other gold, so it goes too.
            if promotion.identity and promotion.identity == promotion.previous:
                self.forget_text(promotion.identity)


def _content(path: Path) -> bytes | None:
    return read_bytes(path, limits.RECORD_BYTES) if exists(path) else None


def _put(path: Path, content: bytes | None) -> None:
    if content is not None:
        make_folder(path.parent)
        write_whole(path, [content])
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from None
