"""Opens the explorer's screens and switches between them.

The screens that are not needed at the start are imported when they open.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from textual.app import App

from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.model.ref import RunRef
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.loading import read_if_quick
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.screens.run import RunScreen
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from evalglass_tui.watch.watcher import WatchPlan


class Navigation:
    def __init__(self, app: App[None], top: Path, refs: Sequence[RunRef], options: Options) -> None:
        self._app = app
        self._top = top
        self._refs = refs
        self._options = options

    async def start(self, workspace: Workspace) -> None:
        """Opens the first screen: watch mode, the only run, or the picker.

        `workspace` is the one that found the runs, and has already read their config.
        """
        if self._options.watch:
            await self._watch(self._options.watch)
        elif len(self._refs) == 1:
            await self._app.push_screen(await self._screen_for(self._refs[0], workspace))
            self._options = replace(self._options, greeting="")
        else:
            await self._app.push_screen(self._picker(self._refs))

    async def _screen_for(self, ref: RunRef | None, workspace: Workspace) -> RunScreen:
        """Returns the screen for a run or, with None, an empty one that waits for a watcher."""
        run_format = workspace.format(ref.format if ref else next(iter(FORMATS)))

        def prepare() -> Items | None:
            # The presenter is imported here, since on the interface thread that would freeze the screen.
            workspace.presenter(run_format.name)
            return read_if_quick(ref, workspace) if ref else None

        items = await asyncio.to_thread(prepare)
        return RunScreen(run_format, ref if items is None else items, self._options, self._refs)

    async def _watch(self, plan: "WatchPlan") -> None:
        """Opens a screen and starts a watcher that feeds it.

        The watcher outlives the screen, which is replaced when a run of another format lands.
        """
        from evalglass_tui.watch.watcher import Watcher

        screen = await self._screen_for(None, self._options.new_workspace())

        def show_news() -> None:
            nonlocal screen
            shown = watcher.follower.shown
            if shown is not None and shown.run.ref.format != screen.format.name and self._app.screen is screen:
                run_format = self._options.new_workspace().format(shown.run.ref.format)
                screen = RunScreen(run_format, None, self._options, ())
                self._app.switch_screen(screen)
                screen.call_later(show_news)
            elif screen.is_mounted:
                screen.update_from_watcher(watcher)

        watcher = Watcher(plan, show_news, lambda work: screen.jobs.in_thread(work))
        await self._app.push_screen(screen)
        self._app.run_worker(cast(Any, watcher.watch), group="watch")

    async def open(self, ref: RunRef) -> None:
        """Opens a run in place of the screens that are up. In watch mode, it opens over the watching screen."""
        screen = await self._screen_for(ref, self._options.new_workspace())
        while len(self._app.screen_stack) > 2:
            await self._app.pop_screen()
        screen.closes_on_escape = self._options.watch is not None  # watching goes on underneath
        if screen.closes_on_escape:
            await self._app.push_screen(screen)
        else:
            await self._app.switch_screen(screen)

    async def reopen(self, file: Path, refs: Sequence[RunRef]) -> None:
        """Opens the only run that a file now holds, or the picker on its several."""
        from evalglass_tui.ui.screens.picker import Picker

        if len(refs) == 1:
            await self.open(refs[0])
        else:
            await self._app.switch_screen(Picker(file, refs, self._options))

    def _picker(self, known_runs: Sequence[RunRef]) -> TabbedScreen:
        from evalglass_tui.ui.screens.picker import Picker

        return Picker(self._top, known_runs, self._options)

    def show_picker(self) -> None:
        picker = self._picker(())
        picker.closes_on_escape = True
        self._app.push_screen(picker)

    def compare(self, refs: Sequence[RunRef]) -> None:
        from evalglass_tui.ui.screens.compare import CompareScreen

        self._app.push_screen(CompareScreen(refs, self._options))

    def show_help(self) -> None:
        if isinstance(self._app.screen, TabbedScreen):
            self._app.screen.show_help()

    def show_palette(self) -> None:
        if isinstance(self._app.screen, TabbedScreen):
            self._app.screen.show_palette()
