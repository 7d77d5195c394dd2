"""Which screen is up."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from textual.app import App

from evalglass_tui.catalog import Catalog
from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.model.ref import RunRef
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.screens.compare import CompareScreen
from evalglass_tui.ui.screens.picker import Picker
from evalglass_tui.ui.screens.run import RunScreen
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.watch.watcher import Watcher, WatchPlan


class Navigation:
    def __init__(self, app: App[None], top: Path, refs: Sequence[RunRef], options: Options) -> None:
        self._app, self._top, self._refs, self._options = app, top, refs, options

    async def start(self) -> None:
        if self._options.watch:
            await self._watch(self._options.watch)
        elif len(self._refs) == 1:
            await self._app.push_screen(await self._screen_for(self._refs[0].format, self._refs[0]))
        else:
            await self._app.push_screen(Picker(self._top, self._refs, self._options.config))

    async def _screen_for(self, name: str, ref: RunRef | None) -> RunScreen:
        own = Catalog(self._options.config).format(name)
        await asyncio.to_thread(lambda: (own.presenter(), own.reviewer()))  # importing them would freeze the screen
        return RunScreen(own, ref, self._options, self._refs)

    async def _watch(self, plan: WatchPlan) -> None:
        """The watcher outlives its screen, which changes when a run of another format lands."""
        screen = await self._screen_for(next(iter(FORMATS)), None)

        def changed() -> None:
            nonlocal screen
            shown = watcher.follower.shown
            if shown is not None and shown.run.ref.format != screen.format.name and self._app.screen is screen:
                screen = RunScreen(Catalog(self._options.config).format(shown.run.ref.format), None, self._options, ())
                self._app.switch_screen(screen)
                screen.call_later(changed)
            elif screen.is_mounted:
                screen.watched(watcher)

        watcher = Watcher(plan, changed, lambda work: screen.jobs.in_thread(work))
        await self._app.push_screen(screen)
        self._app.run_worker(cast(Any, watcher.watch), group="watch")

    async def open(self, ref: RunRef) -> None:
        screen = await self._screen_for(ref.format, ref)
        while len(self._app.screen_stack) > 2:
            await self._app.pop_screen()
        screen.closes_on_escape = self._options.watch is not None  # watching goes on underneath
        await (self._app.push_screen if screen.closes_on_escape else self._app.switch_screen)(screen)

    def pick(self) -> None:
        picker = Picker(self._top, (), self._options.config)
        picker.closes_on_escape = True
        self._app.push_screen(picker)

    def compare(self, refs: Sequence[RunRef]) -> None:
        self._app.push_screen(CompareScreen(refs, self._options.config))

    def help(self) -> None:
        if isinstance(self._app.screen, TabbedScreen):
            self._app.screen.show_help()

    def palette(self) -> None:
        if isinstance(self._app.screen, TabbedScreen):
            self._app.screen.show_palette()
