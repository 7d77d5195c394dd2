"""What watch mode adds to a run's screen: its lines in the header, the timeline, and the strip under other tabs."""

from typing import cast

from rich.text import Text

from evalglass_tui.ui.panes.diff import DiffPane
from evalglass_tui.ui.panes.timeline import TimelinePane, WatchStrip, iteration_choice
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.watch.present import agreement_line, watch_line, why_stale
from evalglass_tui.watch.watcher import Watcher


class WatchDisplay:
    def __init__(self, screen: TabbedScreen, watcher: Watcher) -> None:
        self._screen, self.watcher, self._strip = screen, watcher, WatchStrip()
        screen.tabs.append(TimelinePane.TITLE)
        screen.mount(self._strip, before="#status")
        self._timeline = cast(TimelinePane, screen.pane_titled(TimelinePane.TITLE))

    @property
    def is_stale(self) -> bool:
        return bool(why_stale(self.watcher))

    @property
    def state_line(self) -> Text | None:
        return watch_line(self.watcher)

    @property
    def agreement_line(self) -> Text | None:
        iterations = self.watcher.follower.timeline.iterations
        return agreement_line(iterations[-1]) if iterations else None

    @property
    def why_no_run(self) -> str:
        plan = self.watcher.plan
        start = "Press R to run the command, or save an input." if plan.command else "It will show here."
        if plan.runs_once:
            start = "Press R to run the command again." if self.watcher.failure else "The command is running."
        return f"No run in {plan.scope.top} yet. {start}"

    def offer_iteration(self, prefer: bool = False) -> None:
        """To the Diff tab, as a parent."""
        if DiffPane.TITLE in self._screen.tabs:
            diff, timeline = cast(DiffPane, self._screen.pane_titled(DiffPane.TITLE)), self.watcher.follower.timeline
            iteration = timeline.parent_of_newest(timeline.pinned)
            diff.offer_iteration(iteration_choice(timeline, iteration) if iteration else None, prefer)

    def redraw(self) -> None:
        self._timeline.show(self.watcher)
        self._strip.report(None if self._screen.pane is self._timeline else self.watcher)
