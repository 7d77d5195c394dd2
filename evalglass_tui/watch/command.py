"""The command that reruns a project."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.store.layout import USUAL_PROJECT, VENDORED

_PYTHONS = ("python", "python3", "python3.14", "python3.13", "python3.12")


@dataclass(frozen=True)
class Command:
    text: str
    """For the shell."""
    folder: Path


def own_command(config: Path) -> Command:
    """The vendored runner if the project has one, or else the installed one. They are not interchangeable."""
    root = config.parent
    folder = root.parent if root.name == USUAL_PROJECT else root
    arguments = ["run", "--config", os.path.relpath(config, folder)]
    if (root / VENDORED).is_dir():
        module = shlex.join([_recent_python(), "-m", f"{VENDORED}.harness.cli", *arguments])
        return Command(f"PYTHONPATH={shlex.quote(os.path.relpath(root, folder))} {module}", folder)
    if not shutil.which("evalglass"):
        raise UserError(f"evalglass is not on the PATH, and there is no {root / VENDORED}. Give a command with --exec.")
    return Command(shlex.join(["evalglass", *arguments]), folder)


def _recent_python() -> str:
    for name in filter(shutil.which, _PYTHONS):
        probe = [name, "-I", "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0:
            return name
    raise UserError("The vendored runner needs Python 3.12 or later on the PATH. Or give a command with --exec.")
