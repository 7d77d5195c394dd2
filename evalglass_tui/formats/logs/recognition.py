"""Recognises a runner's logs by their content, and the release of the runner that wrote one.

Logs are told from other programs' JSON, and damaged files that may be logs are picked out too.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import NOTES_FILE, cached_until_changed, is_small
from evalglass_tui.files.reading import open_bytes, read_json, read_json_lines, read_start
from evalglass_tui.formats.logs.fields import Json, mapping
from evalglass_tui.model.ref import Features

LOG_FEATURES = Features(has_baseline=True, holds_its_text=True, folds_repeats=True, is_known_by_series=True)

_FIRST_KEY = re.compile(r'\{\s*"([^"]*)"')
_OPENS_OTHER_DATA = re.compile(r'\[|#|/[/*]|\{\s*/[/*]|\{[{%#]|\{\s*"[^"]{40}')
"""Matches a list, a comment, a template or a very long key, with which no log begins."""
_BASELINE_OPENING = re.compile(r'\s*\{\s*"format"\s*:\s*"evalglass-tui\.baseline/')
_OVERLAP_BYTES = 64
"""How much of one piece of a file is scanned again with the next, to find a mark that spans both."""
_MACOS_ATTRIBUTES_PREFIX = "._"
"""The prefix of the files in which macOS keeps another file's attributes."""

_VERSION_NUMBERS = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")


class Verdict(NamedTuple):
    """What parsing a file showed. With neither field set, it is another program's."""

    is_log: bool = False
    damage: InputError | None = None


@dataclass(frozen=True, eq=False)
class Signature:
    """What sets one runner's JSON logs apart."""

    top_keys: frozenset[str]
    """The keys that its JSON may open with, in whatever order they were saved."""
    marks: tuple[bytes, ...]
    """Byte strings of which every log holds at least one, so a large file that holds none need not be parsed."""
    fits: Callable[[Json], bool]
    """Tests whether a JSON object is one of the runner's logs, or the first line of one."""
    opening: re.Pattern[str] | None = None
    """How a log begins as the runner writes it. A file that matches need not be parsed."""
    suffix: str = ""
    """The suffix that makes a file a log, whatever it holds."""

    def logs_among(self, files: Sequence[Path], is_named: bool) -> Iterator[tuple[Path, InputError | None]]:
        """Yields each file that is a log or may be one, with its damage if that hides what it is.

        Most files are ruled out by their first key, which keeps the search of a large repository quick. A closer look
        is taken where a log is expected: at a file that the user named, that lies beside a log or is called like one.
        """
        files = [path for path in files if is_named or not path.name.startswith(_MACOS_ATTRIBUTES_PREFIX)]
        candidates = (
            path
            for path in files
            if is_named or path.suffix.lower() == self.suffix or _first_key(path) in self.top_keys
        )
        logs = {path for path in candidates if self._is_surely_a_log(path)}
        if not logs:
            return
        folders = {path.parent for path in logs}
        suffixes = {".json", ".jsonl", self.suffix or ".json", *(path.suffix.lower() for path in logs)}
        names = set(map(_name_without_digits, logs))
        for path in files:
            is_expected = path.parent in folders or _name_without_digits(path) in names
            if path in logs or (is_expected and path.suffix.lower() in suffixes and self._may_be_a_log(path)):
                verdict = self.verdict(path)
                if verdict.is_log or verdict.damage is not None:
                    yield path, verdict.damage

    def _is_surely_a_log(self, path: Path) -> bool:
        """Whether a file is one of its logs, whole or damaged."""
        progress.report("looking for runs")
        if path.suffix.lower() == self.suffix or self.has_usual_opening(path):
            return True
        if path.suffix.lower() == ".jsonl":  # its first line is quicker to parse than the rest is to scan
            with suppress(InputError):
                return self.fits(mapping(first_line(path)))
        if not self._holds_a_mark(path):
            return False
        verdict = self.verdict(path)
        return verdict.is_log or (verdict.damage is not None and self._could_open_a_log(path))

    def _may_be_a_log(self, path: Path) -> bool:
        """Whether a file is worth parsing. A small one may be a log that was cut before its first mark."""
        if path.name == NOTES_FILE or is_our_own_output(path):
            return False
        if _first_key(path) is None:
            return True
        if path.suffix.lower() == ".jsonl":
            return self._could_open_a_log(path) or self._is_surely_a_log(path)
        return (self._could_open_a_log(path) and is_small(path)) or self._holds_a_mark(path)

    def _could_open_a_log(self, path: Path) -> bool:
        """Whether a file's first key is one that a log may open with, or cannot be told."""
        return _first_key(path) is None or _first_key(path) in self.top_keys

    @cached_property
    def verdict(self) -> Callable[[Path], Verdict]:
        """A function that gives the verdict on a file, and remembers it until the file changes."""
        return cached_until_changed(self._parse)

    def _parse(self, path: Path) -> Verdict:
        if path.suffix.lower() == self.suffix or self.has_usual_opening(path):
            return Verdict(is_log=True)
        with suppress(InputError):
            return Verdict(self.fits(mapping(first_line(path))))
        try:
            return Verdict(self.fits(mapping(read_json(path, limits.WHOLE_JSON_BYTES))))
        except InputError as error:
            # The verdict is cached, so it gets a copy of the error, which does not keep the file's text alive.
            return Verdict(damage=InputError(path, error.cause, error.place))

    def has_usual_opening(self, path: Path) -> bool:
        """Whether a file begins exactly as the runner writes its logs."""
        return self.opening is not None and self.opening.match(read_start(path, 1024)) is not None

    @cached_property
    def _holds_a_mark(self) -> Callable[[Path], bool]:
        """A function that tells whether a file holds a mark, and remembers that until the file changes."""
        return cached_until_changed(self._scan_for_marks)

    def _scan_for_marks(self, path: Path) -> bool:
        with suppress(InputError), open_bytes(path, sys.maxsize) as file:
            text = b""
            for piece in iter(partial(file.read, limits.MIB), b""):
                text = text[-_OVERLAP_BYTES:] + piece.replace(b"\0", b"")  # in UTF-16, every other byte is a zero
                if any(mark in text for mark in self.marks):
                    return True
        return False


def is_a_baseline(path: Path) -> bool:
    """Whether a file begins as a baseline that `promote` made of a log does, in any version."""
    return _first_key(path) == "format" and _BASELINE_OPENING.match(read_start(path, 256)) is not None


def first_line(path: Path) -> Any:
    """Returns the value on the first line that is not blank. Raises InputError if that is no whole JSON value."""
    with closing(read_json_lines(path)) as lines:
        for _, value in lines:
            return value
    raise InputError(path, "the file is empty")


@cached_until_changed
def _first_key(path: Path) -> str | None:
    """Returns the key that a file opens with: "" for data that is plainly no log, and None if it cannot be told.

    One short read, shared by all formats, rules out nearly every JSON file of a repository.
    """
    start = read_start(path, 256).replace("\0", "").lstrip("\ufffd \t\r\n")  # so that UTF-16 reads too
    if match := _FIRST_KEY.match(start):
        return match[1]
    return "" if _OPENS_OTHER_DATA.match(start) else None


def is_our_own_output(path: Path) -> bool:
    """Whether the shell has made this file for the command that is running, as in `diff . --json > review.json`."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return True
    return False


def _name_without_digits(path: Path) -> str:
    return re.sub(r"\d+", "0", path.name)


class Release(NamedTuple):
    """The version of the runner that wrote a log."""

    numbers: tuple[int, ...] | None
    """The major, minor and patch numbers, or None if the log does not give them."""
    is_development: bool = False

    @classmethod
    def parse(cls, version: Any) -> "Release":
        """Parses a version such as "0.3.298". Anything else gives an unknown release."""
        match = _VERSION_NUMBERS.match(version) if isinstance(version, str) else None
        if not match:
            return cls(None)
        return cls(tuple(map(int, match.groups())), "dev" in version)

    def may_precede(self, *numbers: int) -> bool:
        """Whether this release may be older than the one with these numbers.

        That is so for an unknown release, and for a development build of that very one.
        """
        return self.numbers is None or self.numbers < numbers or (self.is_development and self.numbers == numbers)
