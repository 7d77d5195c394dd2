"""One run of the command: a process group that cannot outlive us, and the end of its output."""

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

LOG_LINES = 500
_LINE_CHARACTERS = 1000
_GRACE_SECONDS = 1
# Standard input is a pipe from us. It closes however we die, and then this guard takes the whole group down.
_GUARDED = f"""
exec 3<&0 </dev/null
(trap '' TERM; read -r _ <&3; kill -TERM -$$; sleep {_GRACE_SECONDS}; kill -KILL -$$) >/dev/null 2>&1 &
exec sh -c "$1" 3<&-
"""

_FRAME = re.compile(r'\s*File "(?P<file>.+)", line (?P<line>\d{1,9})(, in .*)?')
_OPENING = "Traceback (most recent call last)"
_CHAINED = re.compile("During handling of the above exception|The above exception was the direct cause")


class Rerun:
    def __init__(self, command: Command) -> None:
        self._lines: deque[str] = deque(maxlen=LOG_LINES)
        self._unfinished_line = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._began = time.monotonic()
        self._ended: float | None = None
        try:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _GUARDED, "sh", command.text],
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
        return [*self._lines, *filter(None, [_as_shown(self._unfinished_line)])]

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._began

    @property
    def is_over(self) -> bool:
        return self._ended is not None

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def _read(self) -> None:
        with suppress(BlockingIOError):
            if not (data := os.read(self._output, 1 << 16)):
                asyncio.get_running_loop().remove_reader(self._output)
            *whole, rest = (self._unfinished_line + self._decoder.decode(data)).split("\n")
            self._lines.extend(map(_as_shown, whole[-LOG_LINES:]))
            self._unfinished_line = rest[-_LINE_CHARACTERS:]

    async def stop(self) -> None:
        """Also for a command that has exited, which may have left children."""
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


def _as_shown(text: str) -> str:
    """Without colours, and with only the last state of a progress line."""
    return without_colours(text.rstrip("\r").rpartition("\r")[2][:_LINE_CHARACTERS])


class Crash(NamedTuple):
    file: Path
    line: int
    place: str
    """As in `evaluators/check.py:12`."""
    error: str
    printed_at: int
    """The line of the output that names the place."""


def find_crash(output: Sequence[str], folder: Path, inputs: Collection[Path]) -> Crash | None:
    """At the innermost frame in one of the watched `inputs`, or else in any file of the user's below `folder`."""
    folder = absolute(folder)
    frames: list[tuple[int, Path, int]] = []
    for at, text in islice(enumerate(output), _start_of_last_traceback(output), None):
        if frame := _FRAME.fullmatch(text):
            frames.append((at, absolute(folder / frame["file"]), int(frame["line"])))
    own = [frame for frame in frames if frame[1] in inputs] or [f for f in frames if _is_the_users(f[1], folder)]
    if not own:
        return None
    at, file, line = own[-1]
    error = next((text for text in output[at:] if text[:1].strip() and _OPENING not in text), "")
    return Crash(file, line, f"{os.path.relpath(file, folder)}:{line}", error, at)


def _start_of_last_traceback(output: Sequence[str]) -> int:
    """Where the last traceback, or its chain, starts. Python gives a script's syntax error no opening line."""
    starts = [at for at, text in enumerate(output) if _OPENING in text]
    unchained = [at for at in starts if not any(_CHAINED.match(text) for text in output[max(at - 2, 0) : at])]
    if starts:
        return (unchained or [0])[-1]
    return 0 if any(text.startswith(("SyntaxError", "IndentationError")) for text in output) else len(output)


def _is_the_users(file: Path, folder: Path) -> bool:
    """Not an installed package, nor a hidden or vendored folder."""
    if not (file.is_relative_to(folder) and os.path.isfile(file)):  # noqa: PTH113
        return False
    return not any(part == "site-packages" or part[0] in "._" for part in file.relative_to(folder).parts[:-1])
