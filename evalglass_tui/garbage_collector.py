"""Our settings for Python's garbage collector. At its usual pace it takes a fifth of a short command's time."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Imports make a few hundred thousand objects and no garbage, and a command's data is held until it exits.
_OBJECTS_PER_COLLECTION_IN_A_COMMAND = 500_000
# A frame makes objects by the thousand. At the usual 700 they grow old, and bring on full collections.
_OBJECTS_PER_COLLECTION_ON_SCREEN = 10_000


def tune_for_a_command() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION_IN_A_COMMAND)
    atexit.register(gc.freeze)  # or the collections at exit go through all that was imported


@contextmanager
def starting_the_explorer() -> Iterator[None]:
    """Makes later collections small, and has them pass over what was imported, so that they do not hold up a key.

    Freezing is for good, so use it only in a process that runs one explorer and then exits.
    """
    gc.freeze()  # before the first screen is made, or it and its run could never be freed
    yield
    gc.set_threshold(_OBJECTS_PER_COLLECTION_ON_SCREEN)
