"""Watch mode on screen: the Watch tab, the strip under the other tabs, and what adds both to a screen."""

from typing import cast

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from evalglass_tui.present.layout import stack
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.text import block
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.panes.diff import CompareOnce, DiffPane
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.ui.widgets.text_view import TextView
from evalglass_tui.watch.present import (
    agreement_line,
    command_log,
    crash_line,
    crash_words,
    error_tail,
    timeline_listing,
    watch_line,
    why_stale,
)
from evalglass_tui.watch.timeline import Iteration, Timeline
from evalglass_tui.watch.watcher import Watcher
from evalglass_tui.workspace.parents import ParentChoice


class TimelinePane(Pane[Watcher]):
    """The Watch tab, which lists the iterations above the command's output."""

    TITLE = "Watch"
    BINDINGS = [
        Binding("enter", "open", "diff", tooltip="Diff the newest run against this iteration"),
        Binding("space", "pin", "pin", tooltip="Measure later runs against this iteration"),
    ]

    class Pinned(Message):
        """An iteration has been pinned or unpinned."""

    def __init__(self, jobs: Jobs, can_diff: bool) -> None:
        super().__init__(jobs)
        self._can_diff = can_diff

    def listing(self, data: Watcher) -> Listing[Iteration]:
        return timeline_listing(data.follower.timeline)

    def rebuild(self, data: Watcher) -> None:
        """Lists the iterations. A cursor that was on the newest one moves to whichever is the newest now."""
        self.swap_in(data, self.listing(data), self.table.item_key if self.table.cursor else None)

    def redraw_detail(self) -> None:
        self.detail_view.show_growing(command_log(self.data) if self.data else None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("open", "pin"):
            return self._can_diff and self.table.item is not None
        return super().check_action(action, parameters)

    def action_open(self) -> None:
        if self.data and self.check_action("open", ()):
            timeline = self.data.follower.timeline
            if chosen := timeline.parent_of_newest(self.table.item):
                self.post_message(CompareOnce(None, _iteration_as_parent(timeline, chosen)))
            else:
                self.notify("There has been no earlier iteration.")

    def action_pin(self) -> None:
        if self.data and (iteration := self.table.item):
            timeline = self.data.follower.timeline
            timeline.pinned = None if timeline.pinned is iteration else iteration
            self.notify(f"Later runs are measured against #{iteration.number}." if timeline.pinned else "Unpinned.")
            self.rebuild(self.data)
            self.post_message(self.Pinned())


def _iteration_as_parent(timeline: Timeline, iteration: Iteration) -> ParentChoice:
    pinned = " (pinned)" if iteration is timeline.pinned else ""
    return ParentChoice(
        f"iteration #{iteration.number}{pinned}", lambda format, run: timeline.recall(iteration, format)
    )


class WatchStrip(TextView, can_focus=False):
    """A strip under every tab but Watch, with the end of a failed command's output, or a hint until something moves."""

    def __init__(self) -> None:
        super().__init__()
        self.id = "strip"
        self.display = False
        self._shown_text = ""

    def report(self, watcher: Watcher | None) -> None:
        """Shows the watcher's failure or hint. The strip is hidden if there is neither, or no watcher is given."""
        hint = watcher.plan.hint if watcher and watcher.follower.movers is None else ""
        crash = crash_words(watcher) if watcher else ""
        tail = error_tail(watcher) if watcher else []
        text = "\n".join([crash, *tail]).strip() or hint
        if text == self._shown_text:
            return
        self._shown_text = text
        self.display = bool(text)
        if not (crash or tail):
            self.show(block(hint, "strong"))
            return
        # Wrapping would part a line of code from the marks under it.
        frames = block("\n".join(tail[:-1]), "muted")
        frames.no_wrap = True
        frames.overflow = "ellipsis"
        heading = crash_line(watcher) if watcher else None
        last_line = block(tail[-1], "bad") if tail else None
        self.show(stack(heading, frames or None, last_line))


class WatchDisplay:
    """Adds the Watch tab and the strip to a screen, keeps them up to date, and words the watcher's state."""

    def __init__(self, screen: TabbedScreen, watcher: Watcher) -> None:
        self._screen = screen
        self.watcher = watcher
        self._strip = WatchStrip()
        screen.tabs.append(TimelinePane.TITLE)
        screen.mount(self._strip, before="#status")
        self._timeline = cast(TimelinePane, screen.pane_titled(TimelinePane.TITLE))

    @property
    def is_stale(self) -> bool:
        """Whether the run on screen is out of date."""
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
        """The words that the panes show until the first run lands."""
        plan = self.watcher.plan
        if plan.runs_once:
            advice = "Press R to run the command again." if self.watcher.failure else "The command is running."
        else:
            advice = "Press R to run the command, or save an input." if plan.command else "It will show here."
        return f"No run in {plan.scope.top} yet. {advice}"

    def offer_iteration(self, prefer: bool = False) -> None:
        """Offers the Diff tab the pinned iteration, or else the previous one, as a parent."""
        if DiffPane.TITLE in self._screen.tabs:
            diff = cast(DiffPane, self._screen.pane_titled(DiffPane.TITLE))
            timeline = self.watcher.follower.timeline
            iteration = timeline.parent_of_newest(timeline.pinned)
            diff.offer_iteration(_iteration_as_parent(timeline, iteration) if iteration else None, prefer)

    def redraw(self) -> None:
        self._timeline.show(self.watcher)
        self._strip.report(None if self._screen.pane is self._timeline else self.watcher)
