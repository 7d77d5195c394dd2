"""The sample projects that ship with the package."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAIN_SAMPLE = "library-desk"
LABELLED_SAMPLE = "parcel-replies"

_PACKAGE = Path(__file__).parent


@contextmanager
def sample_copy() -> Iterator[Path]:
    """Yields a temporary copy of the samples, so that the demo can edit files and promote runs."""
    in_wheel = _PACKAGE / "sample_runs"
    original = in_wheel if in_wheel.is_dir() else _PACKAGE.parent / "sample_runs"
    with tempfile.TemporaryDirectory(prefix="evalglass-demo-") as scratch:
        ignore = shutil.ignore_patterns("__pycache__")
        # Without settings of their own, the samples would be held to those in the current folder.
        Path(scratch, "evalglass-tui.toml").touch()
        yield shutil.copytree(original, Path(scratch, "samples"), ignore=ignore, copy_function=shutil.copyfile)
