"""Loads a run with all that the package knows of it. The Python API gives only what is documented."""

from pathlib import Path

from evalglass_tui.lookup import Lookup
from evalglass_tui.workspace.workspace import Workspace


def load_run(path, config=None):
    workspace = Workspace(Lookup(Path(config) if config else None))
    return workspace.load(workspace.catalog.find_one(Path(path)))
