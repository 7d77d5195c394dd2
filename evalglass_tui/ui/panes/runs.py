"""A list of runs that verifies the ones in view."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual.binding import Binding
from textual.message import Message

from evalglass_tui.model.glance import Glance
from evalglass_tui.model.location import Location
from evalglass_tui.ontave.verify import glance_at_trial
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.run_detail import run_detail
from evalglass_tui.present.runs import runs_listing
from evalglass_tui.store.shelf import Shelf
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.pane import Pane
from evalglass_tui.verify.glance import glance


@dataclass(frozen=True)
class RunList:
    top: Path
    locations: Sequence[Location]
    config: Path | None


class OpenRun(Message):
    def __init__(self, location: Location) -> None:
        super().__init__()
        self.location = location


class RunsPane(Pane[RunList]):
    TITLE = "Runs"
    BINDINGS = [Binding("enter", "open", "open", tooltip="Open this run")]

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.glances: dict[Location, Glance] = {}
        self._shelf = Shelf()
        self._verifying: Location | None = None

    def rebuild(self, data: RunList) -> None:
        self.jobs.cancel("glance")
        self.glances, self._shelf, self._verifying = {}, Shelf(data.config), None
        super().rebuild(data)

    def listing(self, data: RunList) -> Listing[Location]:
        return runs_listing(data.locations, data.top, lambda location: self.glances.get(location))

    def detail(self, data: RunList, item: Location) -> Piece:
        return run_detail(item, self.glances.get(item))

    def wanted(self) -> list[Location]:
        return [self.table.item, *self.table.items_in_view]

    def on_table_moved(self) -> None:
        self._verify_next()

    def _verify_next(self) -> None:
        if self._verifying is None and self.display:
            self._verifying = next((run for run in self.wanted() if run and run not in self.glances), None)
            if location := self._verifying:
                look = glance_at_trial if location.kind == "trial" else partial(glance, shelf=self._shelf)
                self.jobs.start("glance", partial(look, location), partial(self._verified, location))

    def _verified(self, location: Location, seen: Glance) -> None:
        self.glances[location], self._verifying = seen, None
        self.relist()

    def relist(self) -> None:
        if self.data is not None:
            self.swap_in(self.data, self.listing(self.data), self.table.item_key)

    def action_open(self) -> None:
        if self.table.item:
            self.post_message(OpenRun(self.table.item))
