"""The errors that reach a user as a message rather than a traceback."""

from pathlib import Path

COULD_NOT = 2
"""The exit code of any command whose job could not be done."""


class UserError(Exception):
    """A job cannot be done. The message says why."""


class NoRunFound(UserError):
    """A folder holds no run of any format."""


class NoParent(UserError):
    """The run that a candidate should be compared with cannot be found."""


class NoBaseline(UserError):
    """No run has been promoted that a candidate could be compared with."""


class InputError(UserError):
    """A file cannot be read as what it should be. `place` says where in the file, as in "line 3"."""

    def __init__(self, path: Path, cause: str, place: str = "") -> None:
        super().__init__(f"{path}: {place}: {cause}" if place else f"{path}: {cause}")
        self.path = path
        self.cause = cause
        self.place = place


class OpenQuestion(InputError):
    """A file cannot be read until the user says which of its columns is what."""

    def __init__(self, path: Path, question: str, answers: str, place: str = "", column: str = "") -> None:
        """Takes what is unclear, sentences on the flags that settle it, and the column if it is about one."""
        super().__init__(path, f"{question}. {answers}", place)
        self.column = column
        self.question = f"{place.capitalize()}: {question}." if place else f"{question[:1].upper()}{question[1:]}."
