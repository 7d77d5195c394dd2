"""Which screen is up."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from textual.app import App

from evalglass_tui.model.location import RunRef
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.runs import RunList
from evalglass_tui.ui.screens.following import FollowingScreen
from evalglass_tui.ui.screens.live import LiveScreen
from evalglass_tui.ui.screens.picker import Picker
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.ui.screens.trial import TrialScreen
from evalglass_tui.watch.watcher import Watcher, WatchPlan


class Navigation:
    def __init__(self, app: App[None], top: Path, refs: Sequence[RunRef], options: Options) -> None:
        self._app, self._options = app, options
        self._runs = RunList(top, refs, options.config)

    async def start(self) -> None:
        choices = self._runs.refs
        if self._options.watch:
            await self._watch(self._options.watch)
        else:
            await self._app.push_screen(
                self._screen_for(choices[0]) if len(choices) == 1 else Picker(self._runs, is_first=True)
            )

    def _screen_for(self, ref: RunRef) -> TabbedScreen:
        if ref.role == "trial":
            return TrialScreen(ref, self._options, self._runs.refs)
        return LiveScreen(ref, self._options)

    async def _watch(self, plan: WatchPlan) -> None:
        """The watcher outlives its screen, which changes when a trial lands after a run, or a run after a trial."""
        screen: FollowingScreen = LiveScreen(None, self._options)

        def changed() -> None:
            nonlocal screen
            is_trial = watcher.follower.trial is not None
            if is_trial != isinstance(screen, TrialScreen) and self._app.screen is screen:
                screen = TrialScreen(None, self._options, ()) if is_trial else LiveScreen(None, self._options)
                self._app.switch_screen(screen)
                screen.call_later(changed)
            elif screen.is_mounted:
                screen.watched(watcher)

        watcher = Watcher(plan, changed, lambda work: screen.jobs.in_thread(work))
        await self._app.push_screen(screen)
        self._app.run_worker(cast(Any, watcher.watch), group="watch")

    async def open(self, ref: RunRef) -> None:
        while len(self._app.screen_stack) > 2:
            await self._app.pop_screen()
        screen = self._screen_for(ref)
        screen.is_a_visit = self._options.watch is not None  # watching goes on underneath
        await (self._app.push_screen if screen.is_a_visit else self._app.switch_screen)(screen)

    def pick(self) -> None:
        self._app.push_screen(Picker(self._runs, is_first=False))

    def help(self) -> None:
        if isinstance(self._app.screen, TabbedScreen):
            self._app.screen.show_help()

    def palette(self) -> None:
        if isinstance(self._app.screen, TabbedScreen):
            self._app.screen.show_palette()
