"""Reads a file in a second process, since decoding holds the interpreter lock and a thread would gain nothing."""

import gc
import mmap
import os
import pickle
import signal
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar, cast

from evalglass_tui import limits, progress

T = TypeVar("T")

_ROOM = 1024 * limits.MIB
"""The largest result that can be handed over. Only what is written takes memory: 41 MB for a million scores."""


class Reading(Generic[T]):
    """A call of `read` that is under way in another process, which is stopped if nobody waits for it.

    The process is a fork, since a new one would spend a third of a second on imports. A fork is not safe beside
    threads that hold locks, so this is for commands, and not for the explorer.
    """

    def __init__(self, read: Callable[[], T]) -> None:
        """Starts the call. Raises OSError if no process can be started."""
        if not hasattr(os, "fork"):
            raise OSError("this system cannot fork")
        # Shared memory, since a pipe is twice as slow, and a file would put text on disk that a data policy may forbid.
        self._results = mmap.mmap(-1, _ROOM)
        self._process = os.fork()
        if not self._process:
            try:
                _save_result(read, self._results)
                os._exit(0)
            finally:
                os._exit(1)  # whatever happened, it must not go on as a second copy of the command
        self._end = weakref.finalize(self, _stop, self._process, self._results)

    def result(self) -> T | None:
        """Waits for the result. It is None if the call failed, for the caller to make it itself and see why."""
        try:
            _, status = os.waitpid(self._process, 0)
            return cast(T, pickle.load(self._results)) if status == 0 else None
        except ChildProcessError:  # how it ended is unknown, where whoever started us ignores SIGCHLD
            return None
        finally:
            self._end()


def _save_result(read: Callable[[], object], results: mmap.mmap) -> None:
    gc.disable()
    with progress.listening(lambda *_: None):
        pickle.dump(read(), results, pickle.HIGHEST_PROTOCOL)


def _stop(process: int, results: mmap.mmap) -> None:
    results.close()
    with suppress(ChildProcessError):
        if os.waitpid(process, os.WNOHANG) == (0, 0):  # it is still running, so the number is still its own
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
