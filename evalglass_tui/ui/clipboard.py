"""Copies text, and says "Copied" only where that is known to have worked."""

import os
import subprocess
from contextlib import suppress
from typing import Any

from textual.app import App

_PROGRAMS = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "--clipboard", "--input"])
_PATIENCE_SECONDS = 2


def copy(app: App[Any], text: str, what: str) -> None:
    """Puts a text on the clipboard, and tells the user. `what` names it, as in "the item as JSON".

    The terminal is asked too. That works over SSH, but some terminals ignore the request, and none answers it.
    """
    app.copy_to_clipboard(text)
    is_at_this_machine = not (app.is_headless or "SSH_CONNECTION" in os.environ)
    if is_at_this_machine and copied_by_a_program(text):
        app.notify(f"Copied {what}.")
    else:
        app.notify(f"Asked the terminal to copy {what}. Not every terminal does.")


def copied_by_a_program(text: str) -> bool:
    """Gives a text to the first of the system's clipboard programs that takes it, and returns whether one did."""
    for program in _PROGRAMS:
        with suppress(OSError, subprocess.SubprocessError):
            # Some stay behind to hold the text, and would keep a pipe open.
            quiet = subprocess.DEVNULL
            content = text.encode(errors="backslashreplace")
            subprocess.run(program, input=content, stdout=quiet, stderr=quiet, timeout=_PATIENCE_SECONDS, check=True)
            return True
    return False
