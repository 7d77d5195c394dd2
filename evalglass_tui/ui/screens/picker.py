"""Choosing a run."""

from dataclasses import replace

from rich.text import Text

from evalglass_tui.model.location import RunRef
from evalglass_tui.present.runs.table import picker_header
from evalglass_tui.store.discovery import discover, distinct
from evalglass_tui.store.projects import Projects
from evalglass_tui.ui.panes.runs import RunList, RunsPane
from evalglass_tui.ui.screens.tabbed import TabbedScreen


class Picker(TabbedScreen):
    def __init__(self, runs: RunList, is_first: bool) -> None:
        """The first picker shows the latest runs while it looks for the rest."""
        super().__init__()
        self.runs, self.is_a_visit = runs, not is_first
        self.panes = [RunsPane(self.jobs)]
        self._count: int | None = None

    def on_mount(self) -> None:
        runs = self.runs
        if not self.is_a_visit:
            self.pane.show(runs)
        self.jobs.start("discover", lambda: distinct(discover(runs.top, Projects(runs.config))), self._found)

    def _found(self, refs: list[RunRef]) -> None:
        self._count = len(refs)
        self.pane.show(replace(self.runs, refs=refs))
        self.refresh_bars()

    def header(self, width: int) -> Text:
        return picker_header(self.runs.top, self._count)
