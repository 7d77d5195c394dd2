"""Our settings for Python's garbage collector. docs/performance.md has what each is worth."""

import gc

# A frame or a log makes objects by the thousand. At the usual 700 they grow old, and bring on full collections.
_OBJECTS_PER_COLLECTION = 10_000


def collect_rarely() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)


def pause_for_imports() -> None:
    """They make many objects and no garbage."""
    gc.disable()


def resume() -> None:
    """Freezes only after a pause: it is for good, and a process that opens many explorers would keep them all."""
    if not gc.isenabled():
        gc.freeze()  # or the collections at exit go through all that was imported, which delays quitting
    gc.enable()
