"""Our settings for Python's garbage collector. At its usual pace it takes a fifth of a short command's time."""

import atexit
import gc

# Imports make a few hundred thousand objects and no garbage, and a command's data is held until it exits.
_OBJECTS_PER_COLLECTION_IN_A_COMMAND = 500_000
# A frame makes objects by the thousand. At the usual 700 they grow old, and bring on full collections.
_OBJECTS_PER_COLLECTION_ON_SCREEN = 10_000


def tune_for_a_command() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION_IN_A_COMMAND)
    atexit.register(gc.freeze)  # or the collections at exit go through all that was imported


def tune_for_the_explorer() -> None:
    """Once it has started. Smaller collections, which pass over what was imported, do not hold up a key."""
    if gc.get_threshold()[0] == _OBJECTS_PER_COLLECTION_IN_A_COMMAND:  # freezing is for good, so it is done once
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION_ON_SCREEN)
