"""Holds many JSON values on disk, so that memory does not grow with their text."""

import tempfile
import threading
import weakref
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.model.scores import pack, unpack

_IN_MEMORY = 8 * limits.MIB


class Place(NamedTuple):
    offset: int
    size: int


class Spool:
    """A store of objects. Past a few MiB it moves to a temporary file that has no name, and goes with the process."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, value: dict[str, Any]) -> Place:
        with self._lock:
            return Place(self._file.seek(0, 2), self._file.write(pack(value)))

    def get(self, place: Place) -> dict[str, Any]:
        with self._lock:
            self._file.seek(place.offset)
            return unpack(self._file.read(place.size))
