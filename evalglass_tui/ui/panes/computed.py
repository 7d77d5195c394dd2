"""A pane that is worked out from the open run in the background, and only while it is looked at."""

from functools import partial
from typing import TYPE_CHECKING, Any

from evalglass_tui.present.listing import Listing
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import D, Pane

if TYPE_CHECKING:
    from evalglass_tui.review.movers import Movers


class ComputedPane(Pane[D]):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.items: Items | None = None
        self.chosen = ""
        """What it is about, such as a metric or a metadata key."""

    def work_out(self, items: Items, chosen: str) -> tuple[D, Listing[Any]]:
        """Runs in a worker. The words of a UserError take the place of the list."""
        raise NotImplementedError

    def follow(self, items: Items, movers: "Movers | None") -> None:
        self.items = items
        self.work_out_again()

    def choose(self, chosen: str) -> None:
        self.chosen = chosen
        self.explain_emptiness("Working it out…")
        self.work_out_again()

    def work_out_again(self) -> None:
        self.when_looked_at(self._start)

    def _start(self) -> None:
        if self.items is None or not self.chosen:
            return
        self.jobs.start(
            self.TITLE,
            partial(self.work_out, self.items, self.chosen),
            lambda done: self.swap_in(*done, self.table.item_key),
            lambda error: self.explain_emptiness(str(error)),
        )
