"""What a column of a table can be taken for."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

ROLES = {
    "score": "a result of each example, which reviews and gates judge",
    "usage": "the time, tokens or cost of each example",
    "id": "the name by which an example is known from run to run",
    "id_part": "what else tells examples apart, such as a turn or a dataset",
    "input": "what the application was asked",
    "output": "what it answered",
    "reference": "what it should have answered",
    "reason": "why a score was given",
    "error": "why a row has no result. A row with one is unscored",
    "run": "which run a row belongs to, in a file that holds several",
    "metadata": "something to filter and break down by",
    "ignore": "left out altogether",
}
"""The roles that a user can give a column, each with its meaning."""
SINGLE_ROLES = ("id", "input", "output", "reference", "run")
"""The roles that only one column can have."""
POSSIBLE = "possible"
"""The role that is guessed for a column which may be a score. It holds until the user gives another."""

# Where a role comes from.
GUESS = "a guess"
SETTINGS = "[table]"
FLAG = "--column"


def settings_key(role: str) -> str:
    """Returns the key under [table] that names the columns of a role."""
    return "scores" if role == "score" else role


class Given(NamedTuple):
    """A role that the user gave a column."""

    role: str
    name: str
    source: str


class ColumnChoice(NamedTuple):
    """A column as the user sees it when choosing its role."""

    name: str
    role: str
    source: str
    values: Sequence[str]
    """A few of its distinct values."""


def as_flag(role: str, name: str) -> str:
    """Returns the flag that gives a column a role, as it is typed in a shell."""
    return f"{FLAG} {shlex.quote(f'{role}={name}')}"
