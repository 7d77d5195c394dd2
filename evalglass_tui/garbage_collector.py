"""Our settings for Python's garbage collector. At its usual pace it takes a fifth of a short command's time."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Imports make a few hundred thousand objects and no garbage, and a command's data is held until it exits.
_OBJECTS_PER_COLLECTION_IN_A_COMMAND = 500_000
# A frame makes objects by the thousand. At the usual 700, many reach the oldest generation and bring on full
# collections.
_OBJECTS_PER_COLLECTION_ON_SCREEN = 10_000


def tune_for_a_command() -> None:
    """Makes collections rare, for a process that does one job and then exits."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION_IN_A_COMMAND)
    atexit.register(gc.freeze)  # otherwise the collections at exit scan everything that was imported


@contextmanager
def starting_the_explorer() -> Iterator[None]:
    """Wraps the explorer's start, so that later collections are too short to delay a key press.

    Those collections are small, and skip what was imported. That is done by freezing, which is permanent, so use this
    only in a process that runs one explorer and then exits.
    """
    gc.freeze()  # before the first screen is made, since a frozen screen and its run could never be freed
    yield
    gc.set_threshold(_OBJECTS_PER_COLLECTION_ON_SCREEN)
