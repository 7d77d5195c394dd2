"""Reads a file in a second process, since decoding holds the interpreter lock and a thread would gain nothing."""

import gc
import os
import pickle
import signal
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, Generic, TypeVar

from evalglass_tui import progress

T = TypeVar("T")


class Reading(Generic[T]):
    """A call of `read` that is under way in another process, which is stopped if nobody waits for it.

    The process is a fork, since a new one would spend a third of a second on imports. A fork is not safe beside
    threads that hold locks, so this is for commands, and not for the explorer.
    """

    def __init__(self, read: Callable[[], T]) -> None:
        """Starts the call. Raises OSError if no process can be started."""
        if not hasattr(os, "fork"):
            raise OSError("this system cannot fork")
        incoming, outgoing = os.pipe()
        self._results = os.fdopen(incoming, "rb")
        with os.fdopen(outgoing, "wb") as pipe:
            self._process = os.fork()
            if not self._process:
                try:
                    self._results.close()
                    _send_result(read, pipe)
                finally:
                    os._exit(0)  # whatever happened, it must not go on as a second copy of the command
        weakref.finalize(self, _stop, self._process, self._results)

    def result(self) -> T | None:
        """Waits for the result. It is None if the call failed, for the caller to make it itself and see why."""
        try:
            result: T = pickle.load(self._results)
        except (EOFError, pickle.UnpicklingError):
            return None
        return result


def _send_result(read: Callable[[], object], pipe: BinaryIO) -> None:
    gc.disable()
    with progress.listening(lambda *_: None):
        # All is pickled before any is written, or the pickling would wait at a full pipe until the result is wanted.
        pipe.write(pickle.dumps(read(), pickle.HIGHEST_PROTOCOL))
        pipe.flush()


def _stop(process: int, results: BinaryIO) -> None:
    results.close()
    with suppress(ChildProcessError):
        if os.waitpid(process, os.WNOHANG) == (0, 0):  # it is still running, so the number is still its own
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
