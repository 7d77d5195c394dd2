"""Whole commands, timed from outside."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

OURS = (sys.executable, "-m", "evalglass_tui")
_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    BINDINGS = [("q", "quit"), ("z", "answer")]
    def compose(self): yield Static("drawn")
    def action_answer(self): self.query_one(Static).update("answered")

Empty().run()
"""
REPEATS = 11
CLOSE_CALL_REPEATS = 31
"""The rounds for a ratio that is nearer to its target than eleven rounds can tell."""
_PATIENCE_SECONDS = 120
_STYLE = re.compile(rb"\x1b\[[0-9;]*m")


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


def in_turn(*commands: Sequence[object], repeats: int = REPEATS) -> list[Cost]:
    """Taking turns, so that a change in the machine's speed touches each alike."""
    rounds = [[cost(*command) for command in commands] for _ in range(repeats)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def python(code: str, *arguments: object) -> tuple[object, ...]:
    return sys.executable, "-c", code, *arguments


def probe(name: str, *paths: Path) -> dict[str, float]:
    argv = [sys.executable, "-m", "benchmarks.probes", name, *map(str, paths)]
    return json.loads(subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout)


class Step(NamedTuple):
    keys: str
    awaited: str
    """A regex for what the terminal is sent after those keys."""


VERIFIED_AND_TAKING_KEYS = Step("", r"✓ (verified|recomputed)|· no claims"), Step("z", r"n next")
"""The key zooms the first row's detail, and the hint for the next row appears."""


def until_drawn(argv: Sequence[object], *steps: Step) -> tuple[float, float]:
    """Seconds until a terminal of 160 by 50 has got through these steps, and then from `q` to the exit."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, argv)), stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            for keys, awaited in steps:
                os.write(ours, keys.encode())
                sent = b""
                while not re.search(awaited.encode(), _STYLE.sub(b"", sent)):
                    left = max(0, began + _PATIENCE_SECONDS - time.perf_counter())
                    assert select.select([ours], [], [], left)[0], f"{awaited} never appeared"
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


def against_an_empty_app(path: Path, *steps: Step, repeats: int = REPEATS) -> list[float]:
    """The seconds that the explorer takes over these steps, and an app with one word over as many."""
    own_steps = (Step("", "drawn"), Step("z", "answered"))[: len(steps)]
    rounds = [
        (until_drawn((*OURS, path), *steps)[0], until_drawn(python(_EMPTY_APP), *own_steps)[0]) for _ in range(repeats)
    ]
    return list(map(median, zip(*rounds, strict=True)))
