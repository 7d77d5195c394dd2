"""Reading and appending to the notes file. Lines are only ever added, and an unreadable one is skipped but kept."""

import codecs
import os
import re
from collections.abc import Collection, Mapping, Sequence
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
from evalglass_tui.notes.entries import FORMAT, Entry, ImportedSample, in_force, samples_by_entry
from evalglass_tui.wording import first_few, is_or_are

_LOCK = "notes.lock"
_LOCK_SECONDS = 10
_LINES_REMEMBERED = 100_000
_ENTRY_START = re.compile(rb'(?=\{"format")')
"""The place where an entry starts, which may be in the middle of a line.

Joining two files puts an entry right behind a last line that has no line end. The pattern cannot match inside a note,
where the quotes are escaped.
"""
_CONFLICT_MARKS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")


class Contents(NamedTuple):
    """What was read from the notes file."""

    entries: Sequence[Entry] = ()
    """The entries that are in force."""
    problems: Sequence[str] = ()
    """Sentences for the user on what could not be read, or is only in a stray file."""
    stamps: tuple[Stamp, ...] = ()
    """The stamps of the files that it was read from."""
    samples: Mapping[str, Collection[ImportedSample]] = {}
    """The imported samples of each label, by the label's name."""


@dataclass(frozen=True)
class NotesFile:
    folder: Path
    stray_folders: Sequence[Path] = ()
    """Other folders that may hold a notes file. Its entries count too, and the next write copies them here."""
    series_folders: Sequence[Path] = ()
    """The folders of a series whose runs have one each. The entries in all of them count, and stay where they are."""

    @classmethod
    def of(cls, run: Run) -> "NotesFile":
        return cls(run.home, run.stray_homes, run.ref.series_folders)

    @property
    def path(self) -> Path:
        return self.folder / NOTES_FILE

    @property
    def _stray_files(self) -> list[Path]:
        return self._files_in(self.stray_folders)

    def _files_in(self, folders: Sequence[Path]) -> list[Path]:
        paths = (folder / NOTES_FILE for folder in folders if folder != self.folder)
        return [path for path in paths if exists(path) and not path.is_symlink()]

    @property
    def stamps(self) -> tuple[Stamp, ...]:
        """The stamps of the file and its strays, which change when there is something new to read.

        Empty if none exists.
        """
        paths = [self.path, *self._stray_files, *self._files_in(self.series_folders)]
        return tuple(filter(None, map(stamp, paths)))

    def read(self) -> Contents:
        stamps = self.stamps
        try:
            entries, problems = _parse(self._content())
        except InputError as error:
            return Contents((), [f"No note or label could be read from {NOTES_FILE}: {error.cause}."], stamps)
        for path in self._files_in(self.series_folders):
            with suppress(InputError):
                entries += _parse(read_bytes(path, limits.NOTES_BYTES))[0]
        for path, missing in self._stray_entries(entries).items():
            entries += missing
            where = os.path.relpath(path, self.folder)
            problems.append(
                f"Some notes are only in {where}. Your next tag, note or label copies them to {NOTES_FILE}."
            )
        return Contents(in_force(entries), problems, stamps, samples_by_entry(entries))

    def _content(self) -> bytes:
        return read_bytes(self.path, limits.NOTES_BYTES) if exists(self.path) else b""

    def _stray_entries(self, existing: Sequence[Entry]) -> dict[Path, list[Entry]]:
        """Returns the entries of each stray file that this one lacks."""
        missing_by_file = {}
        for path in self._stray_files:
            with suppress(InputError):
                entries, _ = _parse(read_bytes(path, limits.NOTES_BYTES))
                known = set(existing)
                # An entry with a series is about a log, and the folder of that log is where it belongs.
                if missing := [entry for entry in entries if entry.series is None and entry not in known]:
                    missing_by_file[path] = missing
        return missing_by_file

    def check_writable(self) -> None:
        """Raises UserError if notes cannot be saved. Call it before the user types anything."""
        if self.path.is_symlink():  # a repository could point it at any of the user's files
            raise UserError(f"Notes cannot be saved: {self.path} is a link, and links are not written through.")
        if exists(self.path) and not (self.path.is_file() and os.access(self.path, os.R_OK)):
            raise UserError(f"Notes cannot be saved: {self.path} is not a file that can be read.")
        for path in filter(exists, (self.folder, self.path, self.folder / LOCKS_FOLDER)):
            if not os.access(path, os.W_OK):
                raise UserError(f"Notes cannot be saved: {path} is read-only.")

    def append(self, entries: Sequence[Entry]) -> None:
        """Adds entries to the file: all of them or none, even if the disk is full or the process is killed."""
        if not entries:
            return
        self.check_writable()
        with locked(self.folder, _LOCK, _LOCK_SECONDS):
            before = self._content()
            if self._stray_files:
                existing, _ = _parse(before)
                strays = self._stray_entries(existing)
                entries = [*chain.from_iterable(strays.values()), *entries]
            lines = b"".join(map(_encode, entries))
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


def _parse(content: bytes) -> tuple[list[Entry], list[str]]:
    """Returns every entry of a file, and a sentence for each kind of line that had to be skipped."""
    entries: list[Entry] = []
    skipped: dict[str, dict[int, None]] = {}
    for number, line in enumerate(content.splitlines(), 1):
        for decoded in _entries_in(line):
            if isinstance(decoded, Entry):
                entries.append(decoded)
            else:
                skipped.setdefault(decoded, {})[number] = None
    return entries, [_skipped_lines_sentence(list(lines), why) for why, lines in skipped.items()]


def _encode(entry: Entry) -> bytes:
    """Returns an entry as a line of the file. Half a surrogate pair, which an id may hold, becomes its JSON escape."""
    return readable_json(entry.as_fields()).encode(errors="backslashreplace") + b"\n"


@lru_cache(_LINES_REMEMBERED)
def _entries_in(line: bytes) -> tuple[Entry | str, ...]:
    """Returns each entry in a line or, for a piece that is none, why it is skipped.

    It is cached, since the file is read again after each keypress that adds a line.
    """
    pieces = (piece.removesuffix(codecs.BOM_UTF8) for piece in _ENTRY_START.split(line))
    return tuple(map(_decode, filter(bytes.strip, pieces)))


def _decode(text: bytes) -> Entry | str:
    """Returns the entry that a text holds or, if it holds none, words for what it is, such as "damaged"."""
    if text.startswith(_CONFLICT_MARKS):
        return "left over from a merge conflict"
    try:
        fields = json_codec.decode(text)
        line_format = fields.get("format") if isinstance(fields, dict) else None
        if line_format != FORMAT and str(line_format).startswith(FORMAT.rstrip("1")):
            return "from a later release"
        return Entry.from_fields(fields) if line_format == FORMAT else "damaged"
    except (ValueError, RecursionError):
        return "damaged"


def _skipped_lines_sentence(lines: Sequence[int], why: str) -> str:
    which = "Line" if len(lines) == 1 else "Lines"
    return f"{which} {first_few(lines)} of {NOTES_FILE} {is_or_are(len(lines))} {why}: skipped, and kept."
