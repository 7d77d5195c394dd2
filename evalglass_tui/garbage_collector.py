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
    """From then on, collections are small and pass over what was imported, so they do not hold up a key."""
    is_a_command = gc.get_threshold()[0] == _OBJECTS_PER_COLLECTION_IN_A_COMMAND  # freezing is for good, so only once
    if is_a_command:
        gc.freeze()  # before the first screen is made, or it and its run could never be freed
    yield
    if is_a_command:
        gc.set_threshold(_OBJECTS_PER_COLLECTION_ON_SCREEN)
