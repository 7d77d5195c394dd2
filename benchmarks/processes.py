"""Whole commands, timed from outside."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Sequence
from typing import NamedTuple

OURS = (sys.executable, "-m", "evalglass_tui")
EMPTY_APP = (
    sys.executable,
    "-c",
    "from textual.app import App\nfrom textual.widgets import Static\n"
    "class Empty(App):\n    BINDINGS = [('q', 'quit')]\n    def compose(self): yield Static('drawn')\nEmpty().run()",
)
_PATIENCE_SECONDS = 120


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(*argv: object) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, argv)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1), argv
    return Cost(time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def until_drawn(argv: Sequence[object], *words: str) -> tuple[float, float]:
    """Seconds until a terminal has been sent all of these words, and then from `q` to the exit."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
    began, sent = time.perf_counter(), b""
    with subprocess.Popen(list(map(str, argv)), stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            while not all(word.encode() in sent for word in words):
                assert select.select([ours], [], [], _PATIENCE_SECONDS)[0], f"{words} never appeared"
                sent += os.read(ours, 1 << 16)
            drawn = time.perf_counter()
            os.write(ours, b"q")
            while process.poll() is None:
                if select.select([ours], [], [], 0.002)[0]:
                    os.read(ours, 1 << 16)
            return drawn - began, time.perf_counter() - drawn
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
