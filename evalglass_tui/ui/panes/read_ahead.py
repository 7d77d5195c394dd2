"""Where items are slow to read, makes the next one's detail in the background, so that the cursor need not wait."""

import time
from collections.abc import Callable
from typing import NamedTuple

from evalglass_tui.present.blocks import Piece, ViewState, blocks_of
from evalglass_tui.ui.jobs import Jobs

_SLOW_SECONDS = 0.015
_HEAD_START_SECONDS = 0.06
_ANY_WIDTH = 80


class Wanted(NamedTuple):
    key: object
    make: Callable[[], Piece]


class ReadAhead:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._ready: tuple[object, Piece] | None = None

    def take(self, now: Wanted, later: Wanted) -> Piece:
        """`later` is the detail that will likely be wanted next."""
        ready, self._ready, began = self._ready, None, time.thread_time()
        was_ready = ready is not None and ready[0] == now.key
        piece = ready[1] if ready and was_ready else now.make()
        if (was_ready or time.thread_time() - began > _SLOW_SECONDS) and later.key != now.key:
            self._jobs.start("read ahead", lambda: (later.key, _prepared(later.make)), self._keep, holds_keys=False)
        return piece

    def forget(self) -> None:
        self._jobs.cancel("read ahead")
        self._ready = None

    def _keep(self, ready: tuple[object, Piece]) -> None:
        self._ready = ready


def _prepared(make: Callable[[], Piece]) -> Piece:
    time.sleep(_HEAD_START_SECONDS)  # or it would take the interpreter from the frame that is being drawn
    piece = make()
    blocks_of(piece, ViewState(), _ANY_WIDTH)  # JSON keeps the layout that this gives it
    return piece
