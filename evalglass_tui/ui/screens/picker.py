"""The screen on which the user chooses a run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.text import Text

from evalglass_tui.formats.registry import ALL
from evalglass_tui.model.ref import RunRef
from evalglass_tui.present.runs.table import picker_header
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.runs import PickerPane
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.workspace.catalog import Catalog


class Picker(TabbedScreen):
    def __init__(self, top: Path, known_runs: Sequence[RunRef], options: Options) -> None:
        """Makes a picker for the runs under `top`. It shows `known_runs` while it looks for the rest."""
        super().__init__()
        self._top = top
        self._known_runs = known_runs
        self._options = options
        self.tabs = [PickerPane.TITLE]
        self._run_count: int | None = None

    def make_pane(self, title: str) -> PickerPane:
        return PickerPane(self.jobs, self._top, self._options)

    def on_mount(self) -> None:
        if self._known_runs:
            self.pane.show(self._known_runs)
        catalog = Catalog(self._options.lookup, ALL)
        self.jobs.start("discover", partial(catalog.find_distinct, self._top), self._show_runs)

    def _show_runs(self, refs: list[RunRef]) -> None:
        self._run_count = len(refs)
        self.pane.show(refs)
        self.refresh_bars()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action == "back" or super().check_action(action, parameters)  # Esc also clears the filter

    def header(self, width: int) -> Text:
        return picker_header(self._top, self._run_count)
