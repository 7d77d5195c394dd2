"""One run of the watched command: a process group that cannot outlive us, the end of its output, and any crash."""

import asyncio
import codecs
import os
import re
import signal
import subprocess
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute
from evalglass_tui.formats.base import Command
from evalglass_tui.wording import without_colours

_LOG_LINES = 500
_LINE_CHARACTERS = 1000
_GRACE_SECONDS = 1
# Standard input is a pipe from us. It closes however we die, and then this guard takes the whole group down.
_GUARD_SCRIPT = f"""
exec 3<&0 </dev/null
(trap '' TERM; read -r _ <&3; kill -TERM -$$; sleep {_GRACE_SECONDS}; kill -KILL -$$) >/dev/null 2>&1 &
exec sh -c "$1" 3<&-
"""

_FRAME = re.compile(r'\s*File "(?P<file>.+)", line (?P<line>\d{1,9})(, in .*)?')
_TRACEBACK_OPENING = "Traceback (most recent call last)"
_CHAINED = re.compile("During handling of the above exception|The above exception was the direct cause")


class Rerun:
    """A command that is started at once, in a process group of its own. Its output is read on the event loop."""

    def __init__(self, command: Command) -> None:
        self._lines: deque[str] = deque(maxlen=_LOG_LINES)
        self._unfinished_line = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._began = time.monotonic()
        self._ended: float | None = None
        try:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD_SCRIPT, "sh", command.text],
                cwd=command.folder,
                # Unbuffered, so that output streams; and no bytecode, which misses an edit within the same second.
                env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise UserError(f"the command could not be started: {error}") from None
        assert self._process.stdout is not None
        self._output = self._process.stdout.fileno()
        os.set_blocking(self._output, False)
        asyncio.get_running_loop().add_reader(self._output, self._read)

    @property
    def lines(self) -> list[str]:
        """The last lines of its output, including one that is still being written."""
        return [*self._lines, *filter(None, [_displayed_line(self._unfinished_line)])]

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._began

    @property
    def is_over(self) -> bool:
        """Whether `stop` has cleaned up after it. The command itself may have exited earlier."""
        return self._ended is not None

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def _read(self) -> None:
        with suppress(BlockingIOError):
            if not (data := os.read(self._output, 1 << 16)):
                asyncio.get_running_loop().remove_reader(self._output)
            *whole_lines, rest = (self._unfinished_line + self._decoder.decode(data)).split("\n")
            self._lines.extend(map(_displayed_line, whole_lines[-_LOG_LINES:]))
            self._unfinished_line = rest[-_LINE_CHARACTERS:]

    async def stop(self) -> None:
        """Ends the whole process group. Call it even if the command has exited, since that may have left children."""
        if self.is_over:
            return
        try:
            self._signal(signal.SIGTERM)
            deadline = time.monotonic() + _GRACE_SECONDS
            while self.exit_code is None and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
        finally:
            self._signal(signal.SIGKILL)
            self._ended = time.monotonic()
            self._read()
            asyncio.get_running_loop().remove_reader(self._output)
            with self._process:  # closes its pipes and waits for it
                pass

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)


def _displayed_line(text: str) -> str:
    """Returns a line of output without colours, and with only the last state of a progress line."""
    return without_colours(text.rstrip("\r").rpartition("\r")[2][:_LINE_CHARACTERS])


class Crash(NamedTuple):
    """The place in the user's code at which a Python traceback ends, and its error."""

    file: Path
    line: int
    place: str
    """The file and line for display, as in `evaluators/check.py:12`."""
    error: str
    printed_at: int
    """The index of the line of output that names the place."""


def find_crash(output: Sequence[str], folder: Path, inputs: Collection[Path]) -> Crash | None:
    """Returns the crash that the last traceback in some output shows, or None if none is in the user's files.

    It is placed at the innermost frame in one of the watched `inputs`, or else in any file of the user's below
    `folder`.
    """
    folder = absolute(folder)
    frames: list[tuple[int, Path, int]] = []
    for index, text in islice(enumerate(output), _start_of_last_traceback(output), None):
        if frame := _FRAME.fullmatch(text):
            frames.append((index, absolute(folder / frame["file"]), int(frame["line"])))
    candidates = [(index, file, line) for index, file, line in frames if file in inputs]
    if not candidates:
        candidates = [(index, file, line) for index, file, line in frames if _is_user_file(file, folder)]
    if not candidates:
        return None
    index, file, line = candidates[-1]
    error = next((text for text in output[index:] if text[:1].strip() and _TRACEBACK_OPENING not in text), "")
    return Crash(file, line, f"{os.path.relpath(file, folder)}:{line}", error, index)


def _start_of_last_traceback(output: Sequence[str]) -> int:
    """Returns the index at which the last traceback, or its chain, starts, or the output's length if there is none.

    Python gives a script's syntax error no opening line, so then the whole output counts.
    """
    starts = [index for index, text in enumerate(output) if _TRACEBACK_OPENING in text]
    unchained = [
        index for index in starts if not any(_CHAINED.match(text) for text in output[max(index - 2, 0) : index])
    ]
    if starts:
        return (unchained or [0])[-1]
    return 0 if any(text.startswith(("SyntaxError", "IndentationError")) for text in output) else len(output)


def _is_user_file(file: Path, folder: Path) -> bool:
    """Whether a file below `folder` is the user's own: not in an installed package, or a hidden or vendored folder."""
    if not (file.is_relative_to(folder) and os.path.isfile(file)):  # noqa: PTH113
        return False
    return not any(part == "site-packages" or part[0] in "._" for part in file.relative_to(folder).parts[:-1])
