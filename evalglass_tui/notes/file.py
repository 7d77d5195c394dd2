"""The notes file. Lines are only ever added to it, and one that cannot be read is passed over and kept."""

import codecs
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from evalglass_tui import json_codec, limits
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import LOCKS_FOLDER, NOTES_FILE, Stamp, exists, stamp
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.files.writing import add_to_end, locked, write_whole
from evalglass_tui.json_codec import readable_json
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
    stamps: tuple[Stamp, ...] = ()
    """Of the files that it was read from."""


@dataclass(frozen=True)
class NotesFile:
    folder: Path
    stray_folders: Sequence[Path] = ()
    """The entries of a notes file in one of these count too, and the next write copies them into this one."""

    @classmethod
    def of(cls, run: Run) -> "NotesFile":
        return cls(run.home, run.stray_homes)

    @property
    def path(self) -> Path:
        return self.folder / NOTES_FILE

    @property
    def _strays(self) -> list[Path]:
        paths = (folder / NOTES_FILE for folder in self.stray_folders)
        return [path for path in paths if exists(path) and not path.is_symlink()]

    @property
    def stamps(self) -> tuple[Stamp, ...]:
        """Changes whenever there is something new to read. Empty if there is no notes file."""
        return tuple(filter(None, map(stamp, [self.path, *self._strays])))

    def read(self) -> Contents:
        stamps = self.stamps
        try:
            entries, problems = _parsed(self._content())
        except InputError as error:
            return Contents((), [f"No note or label could be read from {NOTES_FILE}: {error.cause}."], stamps)
        for path, missing in self._stray_entries(entries).items():
            entries += missing
            where = os.path.relpath(path, self.folder)
            problems.append(
                f"Some notes are only in {where}. Your next tag, note or label copies them to {NOTES_FILE}."
            )
        return Contents(in_force(entries), problems, stamps)

    def _content(self) -> bytes:
        return read_bytes(self.path, limits.NOTES_BYTES) if exists(self.path) else b""

    def _stray_entries(self, own: Sequence[Entry]) -> dict[Path, list[Entry]]:
        """Returns the entries of each stray file that this one lacks."""
        found = {}
        for path in self._strays:
            with suppress(InputError):
                entries, _ = _parsed(read_bytes(path, limits.NOTES_BYTES))
                known = set(own)
                # An entry with a series is about a log, and the folder of that log is where it belongs.
                if missing := [entry for entry in entries if entry.series is None and entry not in known]:
                    found[path] = missing
        return found

    def check_writable(self) -> None:
        """Raises UserError. Ask before the user types anything."""
        if self.path.is_symlink():  # a repository could point it at any of the user's files
            raise UserError(f"Notes cannot be saved: {self.path} is a link, and links are not written through.")
        if exists(self.path) and not (self.path.is_file() and os.access(self.path, os.R_OK)):
            raise UserError(f"Notes cannot be saved: {self.path} is not a file that can be read.")
        for path in filter(exists, (self.folder, self.path, self.folder / LOCKS_FOLDER)):
            if not os.access(path, os.W_OK):
                raise UserError(f"Notes cannot be saved: {path} is read-only.")

    def append(self, entries: Sequence[Entry]) -> None:
        """Adds all of them or none, even if the disk is full or the process is killed."""
        if not entries:
            return
        self.check_writable()
        with locked(self.folder, _LOCK, _LOCK_SECONDS):
            before = self._content()
            strays = self._stray_entries(_parsed(before)[0]) if self._strays else {}
            entries = [*chain.from_iterable(strays.values()), *entries]
            lines = b"".join(map(_encoded, entries))
            added = lines if before[-1:] in (b"", b"\n") else b"\n" + lines
            if len(before) + len(added) > limits.NOTES_BYTES:
                limit = limits.NOTES_BYTES // limits.MIB
                raise UserError(f"Nothing was written, since {self.path} would be over its limit of {limit} MiB.")
            if before and len(entries) == 1:  # quicker than writing a large file again
                add_to_end(self.path, added)
            else:
                write_whole(self.path, [before, added])


def has_notes(run: Run) -> bool:
    """Whether the run has a notes file. Its examples must then be read, as entries are matched by digests of them."""
    return bool(NotesFile.of(run).stamps)


def _parsed(content: bytes) -> tuple[list[Entry], list[str]]:
    """Returns every entry of a file, and a sentence for each kind of line that had to be skipped."""
    entries: list[Entry] = []
    skipped: dict[str, dict[int, None]] = {}
    for number, line in enumerate(content.splitlines(), 1):
        for found in _entries_in(line):
            if isinstance(found, Entry):
                entries.append(found)
            else:
                skipped.setdefault(found, {})[number] = None
    return entries, [_skipping(list(lines), why) for why, lines in skipped.items()]


def _encoded(entry: Entry) -> bytes:
    """Half a surrogate pair, which an id may hold, becomes its JSON escape."""
    return readable_json(entry.as_fields()).encode(errors="backslashreplace") + b"\n"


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
        fields = json_codec.decode(text)
        form = fields.get("format") if isinstance(fields, dict) else None
        if form != FORMAT and str(form).startswith(FORMAT.rstrip("1")):
            return "from a later release"
        return Entry.from_fields(fields) if form == FORMAT else "damaged"
    except (ValueError, RecursionError):
        return "damaged"


def _skipping(lines: Sequence[int], why: str) -> str:
    which = "Line" if len(lines) == 1 else "Lines"
    return f"{which} {first_few(lines)} of {NOTES_FILE} {is_or_are(len(lines))} {why}: skipped, and kept."
