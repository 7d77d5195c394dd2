"""Reads a file in a second process, since decoding holds the interpreter lock and a thread would gain nothing."""

import gc
import os
import pickle
import signal
import tempfile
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
        # The file has no name. Through a pipe, the two processes would take turns, at twice the time.
        self._results = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = os.fork()
        if not self._process:
            try:
                _save_result(read, self._results)
            finally:
                os._exit(0)  # whatever happened, it must not go on as a second copy of the command
        self._end = weakref.finalize(self, _stop, self._process, self._results)

    def result(self) -> T | None:
        """Waits for the result. It is None if the call failed, for the caller to make it itself and see why."""
        try:
            with suppress(ChildProcessError):  # it has ended, where whoever started us ignores SIGCHLD
                os.waitpid(self._process, 0)
            self._results.seek(0)
            result: T = pickle.load(self._results)
        except (EOFError, pickle.UnpicklingError):
            return None
        finally:
            self._end()
        return result


def _save_result(read: Callable[[], object], file: BinaryIO) -> None:
    gc.disable()
    with progress.listening(lambda *_: None):
        pickle.dump(read(), file, pickle.HIGHEST_PROTOCOL)
        file.flush()


def _stop(process: int, results: BinaryIO) -> None:
    results.close()
    with suppress(ChildProcessError):
        if os.waitpid(process, os.WNOHANG) == (0, 0):  # it is still running, so the number is still its own
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
