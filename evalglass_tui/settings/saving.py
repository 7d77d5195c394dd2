"""Writes the roles of a table's columns into the settings file, and leaves all else in it as it was."""

import os
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from evalglass_tui import limits
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.files.writing import write_new, write_whole
from evalglass_tui.model.columns import ROLES, SINGLE_ROLES, settings_key
from evalglass_tui.settings.file import read_settings

_OPENING = "## Settings for evalglass-tui. Commit this file.\n"


def save_roles(path: Path, roles: Mapping[str, str | None]) -> None:
    """Gives some columns a role under [table], or with None takes theirs away. Raises UserError if it cannot."""
    is_new = not os.path.lexists(path)
    if not is_new:
        read_settings(path)  # a file that is wrong is not ours to rewrite
    text = _OPENING if is_new else read_bytes(path, limits.CONFIG_BYTES).decode("utf-8-sig")
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    table = document.setdefault("table", tomlkit.table())
    # New roles come first, so that a key which passes to another column keeps its place and its comment.
    for name, new_role in sorted(roles.items(), key=lambda change: change[1] is None):
        for role in ROLES:
            key = settings_key(role)
            if role != new_role:
                _take_out(table, key, name)
            elif role in SINGLE_ROLES:
                table[key] = name
            else:
                _put_in(table, key, name)
    content = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n").encode(errors="replace")
    if is_new:
        write_new(path, content)
    else:
        write_whole(path, [content])


def _take_out(table: MutableMapping[str, Any], key: str, name: str) -> None:
    """Takes a column out of a key, where it may stand in another letter case."""
    value = table.get(key, [])
    if isinstance(value, list):
        for place in reversed([place for place, other in enumerate(value) if other.casefold() == name.casefold()]):
            del value[place]
    elif value.casefold() == name.casefold():
        del table[key]


def _put_in(table: MutableMapping[str, Any], key: str, name: str) -> None:
    if not isinstance(table.get(key), list):
        table[key] = [table[key]] if key in table else []
    if name not in table[key]:
        table[key].append(name)
