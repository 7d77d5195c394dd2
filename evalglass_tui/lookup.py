"""The flags that every command takes. Declaring the commands needs this, so it imports nothing of the package."""

from pathlib import Path
from typing import NamedTuple


class Lookup(NamedTuple):
    """What the user has named, in place of what would otherwise be looked for."""

    config: Path | None = None
    """The runner's own config file."""
    runner: str | None = None
    """The only format to look for in a folder, or ALL. A file that is named is read whatever its format."""
    settings: Path | None = None
    """The settings file."""
    columns: tuple[tuple[str, str], ...] = ()
    """The role and the name of each column of a table that was named."""
