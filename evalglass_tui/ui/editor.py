"""Opening a source line in the user's editor."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from evalglass_tui.errors import UserError


def editor_command(path: Path, line: int) -> list[str]:
    """Returns the command that opens a file at a line in $VISUAL or $EDITOR."""
    try:
        editor = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "")
    except ValueError as error:
        raise UserError(f"$EDITOR cannot be read: {error}") from None
    if not editor:
        raise UserError(f"Set $EDITOR to open {path} at line {line}.")
    program = Path(editor[0]).stem
    file = str(path.absolute())  # absolute, so that it cannot pass for an option
    if program in ("code", "codium", "cursor"):
        return [*editor, "--goto", f"{file}:{line}"]
    if program in ("subl", "zed", "hx"):
        return [*editor, f"{file}:{line}"]
    return [*editor, f"+{line}", file]


def open_in_editor(app: App[Any], path: Path, line: int) -> None:
    """Hands the terminal to the user's editor until that exits. Raises UserError if it cannot."""
    command = editor_command(path, line)
    failure = None
    try:
        with app.suspend():
            try:
                subprocess.run(command, env=os.environ, check=False)
            except OSError as error:  # caught inside, or Textual would not take the terminal back
                failure = UserError(f"{command[0]} could not be started: {error.strerror}")
    except SuspendNotSupported:
        failure = UserError(f"This terminal cannot be handed to an editor. The row is at {path}:{line}.")
    if failure:
        raise failure
