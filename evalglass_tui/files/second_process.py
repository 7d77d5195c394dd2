"""Reads a file in a second process, since decoding holds the interpreter lock and a thread would gain nothing."""

import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")

# It is started with -P, so that no module is taken from the current folder. `multiprocessing` would take one.
_PROGRAM = """
import gc, pickle, sys
gc.disable()
sys.path[:] = sys.argv[1:]
read, path = pickle.load(sys.stdin.buffer)
pickle.dump(read(path), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
sys.stdout.flush()
"""


class Reading(Generic[T]):
    """A call of `read(path)` that is under way in another process, which is stopped if nobody waits for it."""

    def __init__(self, read: Callable[[Path], T], path: Path) -> None:
        """Starts the call. Raises OSError if no process can be started."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        weakref.finalize(self, _stop, self._process)
        assert self._process.stdin
        with self._process.stdin as request:
            pickle.dump((read, path), request)

    def result(self) -> T | None:
        """Waits for the result. It is None if the call failed, for the caller to make it itself and see why."""
        assert self._process.stdout
        try:
            result: T = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return None
        return result


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.kill()
