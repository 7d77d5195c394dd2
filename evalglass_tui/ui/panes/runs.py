"""A list of runs that verifies the ones in view."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual.binding import Binding
from textual.message import Message

from evalglass_tui.model.glance import RunSummary
from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.verify import glance_at_trial
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.runs.table import run_detail, runs_listing
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.verify.glance import glance


@dataclass(frozen=True)
class RunList:
    top: Path
    refs: Sequence[RunRef]
    config: Path | None


class OpenRun(Message):
    def __init__(self, ref: RunRef) -> None:
        super().__init__()
        self.ref = ref


class RunsPane(Pane[RunList]):
    TITLE = "Runs"
    BINDINGS = [Binding("enter", "open", "open", tooltip="Open this run")]

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.summaries: dict[RunRef, RunSummary] = {}
        self._cache = RunCache()
        self._verifying: RunRef | None = None

    def rebuild(self, data: RunList) -> None:
        self.jobs.cancel("glance")
        self.summaries, self._cache, self._verifying = {}, RunCache(data.config), None
        super().rebuild(data)

    def listing(self, data: RunList) -> Listing[RunRef]:
        return runs_listing(data.refs, data.top, lambda ref: self.summaries.get(ref))

    def detail(self, data: RunList, item: RunRef) -> Piece:
        return run_detail(item, self.summaries.get(item))

    def wanted(self) -> list[RunRef]:
        return [self.table.item, *self.table.items_in_view]

    def on_table_moved(self) -> None:
        self._verify_next()

    def _verify_next(self) -> None:
        if self._verifying is None and self.display:
            self._verifying = next((run for run in self.wanted() if run and run not in self.summaries), None)
            if ref := self._verifying:
                look = glance_at_trial if ref.role == "trial" else partial(glance, cache=self._cache)
                self.jobs.start("glance", partial(look, ref), partial(self._verified, ref))

    def _verified(self, ref: RunRef, seen: RunSummary) -> None:
        self.summaries[ref], self._verifying = seen, None
        self.relist()

    def relist(self) -> None:
        if self.data is not None:
            self.swap_in(self.data, self.listing(self.data), self.table.item_key)

    def action_open(self) -> None:
        if self.table.item:
            self.post_message(OpenRun(self.table.item))
