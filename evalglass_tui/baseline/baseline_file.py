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
from evalglass_tui.files.state_folder import DIGEST, StateFolder, validate_versioned
from evalglass_tui.files.writing import cannot_write, locked, make_folder, write_whole
from evalglass_tui.json_codec import json_bytes
from evalglass_tui.model.base import Model

FORMAT = "evalglass-tui.promotion/1"
LOG = "promotions.jsonl"
_CopyDigest = Annotated[str, Field(pattern=DIGEST)] | None

_LOCK = "promotion.lock"


class LogEntry(Model):
    """One promotion or undo in the log of promotions."""

    action: Literal["promote", "undo"]
    time: str
    target: Any
    """The `BaselineFile.name` of the baseline that was replaced. It is Any, as pydantic's str refuses some names."""
    identity: str | None = None
    """The baseline's identity afterwards, or None if an undo left no baseline."""
    previous: str | None = None
    """The baseline's identity before, or None if there was no baseline."""
    backup: _CopyDigest = None
    """The digest that names the kept copy of the replaced baseline."""
    receipt_backup: _CopyDigest = None
    waivers: tuple[Any, ...] = ()


def identity_of(content: bytes) -> str:
    """Returns a file's digest as a run's identity is computed: without a BOM, and with line ends read as \\n."""
    text = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return hashlib.sha256(text).hexdigest()


class Digests(NamedTuple):
    """The digests of a baseline and of its receipt, at one moment. None for a file that is not there."""

    identity: str | None
    receipt: str | None


@dataclass(frozen=True)
class BaselineFile:
    """A baseline's file with its receipt, which a promotion replaces and an undo restores."""

    path: Path
    state: StateFolder
    """The folder that holds the log of promotions, and the copies of what they replaced."""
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
        """The baseline's path as the log records it: relative to the project, so that the project can be moved."""
        return Path(os.path.relpath(real(self.path), real(self.state.root))).as_posix()

    def promote(
        self, reviewed: Digests, record: bytes, receipt: bytes, waivers: list[str], before_writing: Callable[[], None]
    ) -> None:
        """Replaces the baseline and its receipt. Raises UserError if they are no longer the ones that were reviewed.

        `before_writing` is called once it is certain that the promotion will go ahead.
        """
        with locked(self.state.root, _LOCK):
            if self.digests() != reviewed:
                raise UserError(
                    f"{self.path} has changed since it was reviewed, so nothing was written. Review it again."
                )
            before_writing()
            self._replace("promote", record, receipt, waivers=waivers)

    def digests(self) -> Digests:
        record = _read_if_exists(self.path)
        receipt = _read_if_exists(receipt_path(self.path))
        return Digests(_identity_if_any(record), _identity_if_any(receipt))

    def _replace(
        self, action: Literal["promote", "undo"], record: bytes | None, receipt: bytes | None, **log: Any
    ) -> None:
        """Puts a record and its receipt in place of the baseline, or removes one that is None. The lock must be held.

        The copies and the log come first, so that the old baseline can be restored whenever the process is killed.
        """
        old = _read_if_exists(self.path)
        old_receipt = _read_if_exists(receipt_path(self.path))
        logged = _new_log_entry(
            action,
            target=self.name,
            identity=_identity_if_any(record),
            previous=_identity_if_any(old),
            backup=_keep_copy(self.state, old),
            receipt_backup=_keep_copy(self.state, old_receipt),
            **log,
        )
        log_before = log_bytes(self.state)
        self.state.write(LOG, log_before + _log_line(logged))
        try:
            _write_or_remove(self.path, record)
        except UserError:
            with suppress(UserError):
                self.state.write(LOG, log_before)
            raise
        try:
            _write_or_remove(receipt_path(self.path), receipt)
        except UserError as error:
            raise UserError(f"The baseline was replaced, but not its receipt: {error}") from None

    def last_promotion(self) -> LogEntry:
        """Returns the promotion that an undo would take back. Raises UserError if there is none that it can."""
        identity = _identity_if_any(_read_if_exists(self.path))
        entries = [logged for logged in read_log(self.state) if logged.target == self.name]
        in_effect: list[LogEntry] = []
        # What each entry left behind is what the next one found or, for the last, what is there now.
        identities_afterwards = [*(later.previous for later in entries[1:]), identity]
        for logged, identity_afterwards in zip(entries, identities_afterwards, strict=False):
            was_meant_to_change = logged.identity != logged.previous
            if was_meant_to_change and identity_afterwards == logged.previous:
                continue  # the process was killed after this was logged, but before it took effect
            in_effect = [*in_effect, logged] if logged.action == "promote" else in_effect[:-1]
        if not in_effect:
            raise UserError(f"No promotion to {self.path} is left to undo.")
        if in_effect[-1].identity != identity:
            raise UserError(f"{self.path} has been replaced by other means since the last promotion; it is left alone.")
        return in_effect[-1]

    def undo(self, promotion: LogEntry) -> None:
        """Restores what a promotion replaced. Raises UserError if that promotion is no longer the last."""
        with locked(self.state.root, _LOCK):
            if self.last_promotion() != promotion:
                raise UserError(f"{self.path} has changed since you were asked, so nothing was written.")
            record = _read_copy(self.state, promotion.backup)
            receipt = _read_copy(self.state, promotion.receipt_backup)
            self._replace("undo", record, receipt)
            # If the same record was promoted twice, its text was saved again, perhaps with edited reference answers.
            if promotion.identity and promotion.identity == promotion.previous:
                self.forget_text(promotion.identity)


def _read_if_exists(path: Path) -> bytes | None:
    return read_bytes(path, limits.RECORD_BYTES) if exists(path) else None


def _identity_if_any(content: bytes | None) -> str | None:
    return None if content is None else identity_of(content)


def _write_or_remove(path: Path, content: bytes | None) -> None:
    if content is not None:
        make_folder(path.parent)
        write_whole(path, [content])
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from None


def _new_log_entry(action: Literal["promote", "undo"], **fields: Any) -> LogEntry:
    return LogEntry(action=action, time=datetime.now(UTC).isoformat(timespec="seconds"), **fields)


def read_log(state: StateFolder) -> list[LogEntry]:
    path = state.path(LOG)
    entries = []
    lines = read_text(path).split("\n") if exists(path) else []
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            entries.append(validate_versioned(LogEntry, json_codec.decode(text), [FORMAT], path))
        except (ValueError, RecursionError):
            raise InputError(path, "not JSON; mend or remove that line", f"line {number}") from None
    return entries


def log_bytes(state: StateFolder) -> bytes:
    """Returns the log's content, ending in one line end so that a line can be added. Empty if there is no log."""
    return read_bytes(state.path(LOG)).rstrip() + b"\n" if exists(state.path(LOG)) else b""


def _log_line(new: LogEntry) -> bytes:
    return json_bytes({"format": FORMAT} | dict(new), None)


def _keep_copy(state: StateFolder, content: bytes | None) -> str | None:
    """Saves a backup of a file's content, and returns the digest that names it. With no content, it returns None."""
    if content is None:
        return None
    digest = hashlib.sha256(content).hexdigest()
    state.write(f"{BACKUPS}/{digest}.json", content)
    return digest


def _read_copy(state: StateFolder, digest: str | None) -> bytes | None:
    """Returns the backup that a digest names. Raises InputError if it is missing or has been changed."""
    if digest is None:
        return None
    path = state.path(f"{BACKUPS}/{digest}.json")
    content = read_bytes(path, limits.RECORD_BYTES)
    if hashlib.sha256(content).hexdigest() != digest:
        raise InputError(path, "the kept copy has been changed, so it is not restored")
    return content
