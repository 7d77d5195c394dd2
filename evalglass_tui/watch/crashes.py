"""Where a command crashed, read from the last Python traceback in its output."""

import os
import re
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evalglass_tui.files.paths import absolute

_FRAME = re.compile(r'\s*File "(?P<file>.+)", line (?P<line>\d{1,9})(, in .*)?')
_OPENING = "Traceback (most recent call last)"
_CHAINED = re.compile("During handling of the above exception|The above exception was the direct cause")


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
    folder, frames = absolute(folder), list[tuple[int, Path, int]]()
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
