"""The notes file. Lines are only ever added to it, and one that cannot be read is passed over and kept."""

import codecs
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from evalglass_tui import limits
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import NOTES_FILE, Stamp, exists, stamp
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.files.writing import cannot_write, write_whole
from evalglass_tui.model.run import Run
from evalglass_tui.notes.entries import FORMAT, Entry, in_force
from evalglass_tui.wording import first_few, is_or_are

_LOCK = "notes.lock"
_LOCK_SECONDS = 10
_LINES_REMEMBERED = 100_000
_ENTRY_START = re.compile(rb'(?=\{"format")')
"""Joining two files puts an entry right behind a last line that has no line end. In a note, the quote is escaped."""
_CONFLICT_MARKS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")


class Contents(NamedTuple):
    entries: Sequence[Entry] = ()
    """Those in force."""
    problems: Sequence[str] = ()
    """Sentences."""
    stamp: Stamp | None = None


@dataclass(frozen=True)
class NotesFile:
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / NOTES_FILE

    def read(self) -> Contents:
        if (found := stamp(self.path)) is None:
            return Contents()
        try:
            content = read_bytes(self.path, limits.NOTES_BYTES)
        except InputError as error:
            return Contents((), [f"No note or label could be read from {NOTES_FILE}: {error.cause}."], found)
        entries, skipped = list[Entry](), dict[str, dict[int, None]]()
        for number, line in enumerate(content.splitlines(), 1):
            for found_there in _entries_in(line):
                if isinstance(found_there, Entry):
                    entries.append(found_there)
                else:
                    skipped.setdefault(found_there, {})[number] = None
        return Contents(in_force(entries), [_skipping(list(lines), why) for why, lines in skipped.items()], found)

    def check_writable(self) -> None:
        """Raises UserError. Ask before the user types anything."""
        if self.path.is_symlink():  # a repository could point it at any of the user's files
            raise UserError(f"Notes cannot be saved: {self.path} is a link, and links are not written through.")
        if exists(self.path) and not (self.path.is_file() and os.access(self.path, os.R_OK)):
            raise UserError(f"Notes cannot be saved: {self.path} is not a file that can be read.")
        for path in filter(exists, (self.folder, self.path, StateFolder(self.folder).path(""))):
            if not os.access(path, os.W_OK):
                raise UserError(f"Notes cannot be saved: {path} is read-only.")

    def append(self, entries: Sequence[Entry]) -> None:
        """All or none of them, even if the process is killed."""
        if not entries:
            return
        self.check_writable()
        lines = b"".join(map(_encoded, entries))
        with StateFolder(self.folder).locked(_LOCK, _LOCK_SECONDS):
            before = read_bytes(self.path, limits.NOTES_BYTES) if exists(self.path) else b""
            added = lines if before[-1:] in (b"", b"\n") else b"\n" + lines
            if len(before) + len(added) > limits.NOTES_BYTES:
                limit = limits.NOTES_BYTES // limits.MIB
                raise UserError(f"Nothing was written, since {self.path} would be over its limit of {limit} MiB.")
            if len(entries) > 1:
                write_whole(self.path, [before, added])
            else:
                self._add_to_end(added)

    def _add_to_end(self, line: bytes) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise cannot_write(self.path, error) from None


def has_notes(run: Run) -> bool:
    """If so, its examples have to be read, since entries are matched by digests of the text."""
    return exists(NotesFile(run.home).path)


def _encoded(entry: Entry) -> bytes:
    """Half a surrogate pair, which an id may hold, becomes its JSON escape."""
    return json.dumps(msgspec.to_builtins(entry), ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


@lru_cache(_LINES_REMEMBERED)
def _entries_in(line: bytes) -> tuple[Entry | str, ...]:
    """Remembered, since the file is read again after each key that adds a line."""
    pieces = (piece.removesuffix(codecs.BOM_UTF8) for piece in _ENTRY_START.split(line))
    return tuple(map(_decoded, filter(bytes.strip, pieces)))


def _decoded(text: bytes) -> Entry | str:
    """The entry, or else what the text is."""
    if text.startswith(_CONFLICT_MARKS):
        return "left over from a merge conflict"
    try:
        fields = json.loads(text)
        form = fields.get("format") if isinstance(fields, dict) else None
        if form != FORMAT and str(form).startswith(FORMAT.rstrip("1")):
            return "from a later release"
        return msgspec.convert(fields, Entry) if form == FORMAT else "damaged"
    except (ValueError, RecursionError, msgspec.ValidationError):
        return "damaged"


def _skipping(lines: Sequence[int], why: str) -> str:
    which = "Line" if len(lines) == 1 else "Lines"
    return f"{which} {first_few(lines)} of {NOTES_FILE} {is_or_are(len(lines))} {why}: skipped, and kept."
