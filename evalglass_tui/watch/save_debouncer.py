"""Turns changes to input files into saves: one for each burst."""

import time
from contextlib import suppress
from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import absolute
from evalglass_tui.files.reading import file_digest
from evalglass_tui.formats.tracker import WatchedProject
from evalglass_tui.watch.scope import FileSnapshot

QUIET_SECONDS = 0.15


class SaveDebouncer:
    def __init__(self, first: FileSnapshot) -> None:
        self._last, self._quiet_at = first, 0.0
        self.pending: set[Path] = set()
        self.just_changed: set[Path] = set()
        """Between the last two looks."""
        self._data_at_start: dict[Path, str] = {}
        self._command_runs = False

    def notice(self, snapshot: FileSnapshot) -> list[Path]:
        """The files of a save, once they have stopped changing. An editor may take several writes over one."""
        before, self._last = self._last, snapshot
        changed = {
            path for path in snapshot.inputs | before.inputs if snapshot.inputs.get(path) != before.inputs.get(path)
        }
        if self._command_runs:  # or a command that writes a file which it names would start itself for ever
            changed -= snapshot.possible_outputs | before.possible_outputs
        self.just_changed = changed if before.config in (snapshot.config, None) else set()
        if self.just_changed:
            self.pending |= changed
            self._quiet_at = time.monotonic() + QUIET_SECONDS
        if not self.pending or time.monotonic() < self._quiet_at:
            return []
        saved, self.pending = sorted(self.pending), set()
        return [path for path in saved if path not in self._data_at_start or self._data_at_start[path] != _digest(path)]

    def command_starts(self, project: WatchedProject | None) -> None:
        """A command may write its datasets out again. While it runs, the same content is no save."""
        paths = list(map(absolute, project.datasets)) if project else []
        self._data_at_start = {path: _digest(path) for path in paths}
        self._command_runs = True

    def command_is_over(self) -> None:
        self._data_at_start, self._command_runs = {}, False


def _digest(path: Path) -> str:
    with suppress(InputError):
        return file_digest(path)
    return ""
