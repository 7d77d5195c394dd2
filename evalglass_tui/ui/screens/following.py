"""A screen that can follow the files: in watch mode, or after `f` in the plain explorer."""

from typing import Any, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import RunRef
from evalglass_tui.present.badges import loud_badge
from evalglass_tui.present.runs.header import title
from evalglass_tui.present.text import block, line
from evalglass_tui.present.watching import error_tail, watch_line, why_stale
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.panes.timeline import TimelinePane
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.ui.widgets.text_view import TextView
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import Watcher, WatchPlan


class FollowingScreen(TabbedScreen):
    BINDINGS = [
        Binding("R", "rerun", "rerun", tooltip="Run the command now"),
        Binding("f", "follow", "Follow new runs, or pause", show=False),
        Binding("ctrl+r", "reload", "Read the run again", show=False),
    ]

    def __init__(self, ref: RunRef | None, options: Options) -> None:
        """With no location, it waits for a watcher."""
        super().__init__()
        self.ref, self.options = ref, options
        self.watcher: Watcher | None = None
        self.unreadable = False
        self.timeline = TimelinePane(self.jobs)
        self._strip, self._strip_text = TextView(), ""

    def show_at_once(self) -> None:
        """Whatever can be drawn before loading."""

    def load(self, ref: RunRef) -> None:
        raise NotImplementedError

    def take_from(self, watcher: Watcher) -> None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        *above, status = super().compose()
        self._strip.id, self._strip.display, self._strip.can_focus = "strip", False, False
        yield from (*above, self._strip, status)

    def on_mount(self) -> None:
        self.explain_emptiness("Reading…")
        self.show_at_once()
        self.call_after_refresh(self.action_reload)

    def explain_emptiness(self, why: str) -> None:
        for pane in self.panes:
            if pane is not self.timeline:
                pane.explain_emptiness(why)

    def failed(self, error: UserError) -> None:
        self.unreadable = True
        self.explain_emptiness(f"{error}. Press r to choose another run, or ctrl+r to try again.")
        self.refresh_bars()

    def watched(self, watcher: Watcher) -> None:
        """Called whenever the watcher may have something new."""
        if not self.jobs.owner_is_up:
            return
        self.watcher, self.timeline.has_tab = watcher, True
        if watcher.follower.timeline.iterations:
            self.take_from(watcher)
        elif self.ref is None:
            start = "Press R to run the command, or save an input." if watcher.plan.command else "It will show here."
            self.explain_emptiness(f"No run in {watcher.plan.scope.top} yet. {start}")
        self.timeline.show(watcher)
        self._update_strip()
        self.refresh_bars()

    def go_to(self, pane: Pane[Any]) -> None:
        super().go_to(pane)
        self._update_strip()

    def _update_strip(self) -> None:
        if watcher := self.watcher:
            hint = watcher.plan.hint if watcher.follower.movers is None else ""
            text = "" if self.pane is self.timeline else "\n".join(error_tail(watcher)) or hint
            if text != self._strip_text:
                self._strip_text, self._strip.display = text, bool(text)
                self._strip.show(block(text, "bad" if watcher.failure else "strong"))

    @property
    def is_stale(self) -> bool:
        return self.watcher is not None and bool(why_stale(self.watcher))

    def header(self, width: int) -> Text:
        """While there is nothing to show."""
        if self.watcher:
            return line(title(self.watcher.plan.scope.top.name), ("  waiting for a run", "muted"))
        name = self.ref.name if self.ref else ""
        return line(title(name), "  ", loud_badge("unreadable") if self.unreadable else None)

    def alerts(self) -> list[Text]:
        return [watch_line(self.watcher)] if self.watcher else []

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "rerun":
            return self.watcher is not None and self.watcher.plan.command is not None
        return self.watcher is None if action == "reload" else super().check_action(action, parameters)

    def action_reload(self) -> None:
        if self.ref and self.watcher is None:  # a watcher sees to it
            self.load(self.ref)

    def action_follow(self) -> None:
        if self.watcher:
            self.watcher.toggle_pause()
        elif ref := self.ref:
            top = ref.reports if ref.role != "latest" and ref.reports else ref.path.parent
            plan = WatchPlan(WatchScope(top, self.options.config), saves_context=False)
            watcher: Watcher = Watcher(plan, lambda: self.watched(watcher), self.jobs.in_thread)
            self.jobs.cancel("load")
            self.watched(watcher)
            self.run_worker(cast(Any, watcher.watch), group="watch")

    def action_rerun(self) -> None:
        if self.watcher:
            self.watcher.rerun_now()
