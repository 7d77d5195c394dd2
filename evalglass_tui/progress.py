"""Lets long work say how far it is, and be stopped, without a callback in every signature."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]
"""Takes the words for what is being done, and the fraction that is done, if that is known."""

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


class Cancelled(BaseException):
    """Raised by a listener to stop the work that reported to it."""


def report(doing: str, fraction: float | None = None) -> None:
    """Tells the current listener, if there is one, how far the work is. The listener may raise Cancelled."""
    if listener := _listener.get():
        listener(doing, fraction)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Sends the reports that are made inside the block to a listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def as_one_step(doing: str, fraction: float) -> Iterator[None]:
    """Replaces every report that is made inside the block with this one."""
    outer = _listener.get()
    with listening(lambda *_: outer(doing, fraction) if outer else None):
        yield
