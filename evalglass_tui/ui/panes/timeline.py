"""The iterations of watch mode, over the command's output."""

from textual.binding import Binding
from textual.message import Message

from evalglass_tui.present.listing import Listing
from evalglass_tui.present.watching import log, timeline_listing
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.watch.timeline import Iteration
from evalglass_tui.watch.watcher import Watcher


class TimelinePane(Pane[Watcher]):
    TITLE = "Watch"
    BINDINGS = [
        Binding("enter", "open", "diff", tooltip="Diff the newest run against this iteration"),
        Binding("space", "pin", "pin", tooltip="Measure later runs against this iteration"),
    ]

    class Picked(Message):
        def __init__(self, iteration: Iteration) -> None:
            super().__init__()
            self.iteration = iteration

    class Pinned(Message):
        pass

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.has_tab = False

    def listing(self, data: Watcher) -> Listing[Iteration]:
        return timeline_listing(data.follower.timeline)

    def rebuild(self, data: Watcher) -> None:
        """A cursor on the newest iteration stays on the newest."""
        self.swap_in(data, self.listing(data), self.table.item_key if self.table.cursor else None)

    def redraw_detail(self) -> None:
        """The log follows its end, unless it has been scrolled back."""
        at_end = self.detail_view.scroll_y >= self.detail_view.max_scroll_y
        self.detail_view.show(log(self.data) if self.data else None, keep_place=True)
        if at_end:
            self.detail_view.action_pages(1e9)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("open", "pin"):  # a trial holds its own parent
            return self.table.item is not None and self.table.item.ref.role != "trial"
        return super().check_action(action, parameters)

    def action_open(self) -> None:
        if self.check_action("open", ()):
            self.post_message(self.Picked(self.table.item))

    def action_pin(self) -> None:
        if self.data and (iteration := self.table.item):
            timeline = self.data.follower.timeline
            timeline.pinned = None if timeline.pinned is iteration else iteration
            self.notify(f"Later runs are measured against #{iteration.number}." if timeline.pinned else "Unpinned.")
            self.rebuild(self.data)
            self.post_message(self.Pinned())
