"""The application: its themes, the keys that work everywhere, and a first frame shown while the rest is imported."""

import asyncio
import importlib
import os
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.messages import ExitApp
from textual.strip import Strip
from textual.theme import Theme
from textual.widget import Widget

from evalglass_tui import garbage_collector
from evalglass_tui.files.paths import absolute, is_small
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.runs.header import run_header
from evalglass_tui.present.runs.table import picker_header, runs_listing
from evalglass_tui.present.text import block, line
from evalglass_tui.ui.key_queue import KeyQueue
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.widgets.paint import paint_line
from evalglass_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from evalglass_tui.ui.navigation import Navigation
    from evalglass_tui.ui.panes.runs import CompareRuns, OpenRun
    from evalglass_tui.ui.screens.run import Reopen


# These themes colour the widgets. The colours of text are in `present.styles`.
_DARK = Theme(
    name="evalglass-dark",
    primary="#74b4f0",
    accent="#74b4f0",
    foreground="#dce1ea",
    background="#14171e",
    surface="#1b202a",
    panel="#454e61",
    dark=True,
)
_LIGHT = Theme(
    name="evalglass-light",
    primary="#155fb8",
    accent="#155fb8",
    foreground="#1d2330",
    background="#fcfcfd",
    surface="#f0f2f6",
    panel="#b7bfcb",
    dark=False,
)


class FirstFrame(Widget):
    """A quick stand-in for the first screen, which shows a run's stored metrics or the list of runs."""

    def __init__(self, top: Path, refs: Sequence[RunRef], stored_summary: RunSummary | None) -> None:
        super().__init__()
        self.drawn = asyncio.Event()
        self._top = top
        self._refs = refs
        self._stored_summary = stored_summary
        self._lines_by_width: dict[int, list[Text]] = {}

    def on_mount(self) -> None:
        self.call_after_refresh(self.drawn.set)

    def _compose_lines(self, width: int) -> list[Text]:
        """Returns the frame's lines, placed where the screen that replaces it will have them."""
        listing: Listing[Any]
        if self._stored_summary:
            above = [run_header(self._stored_summary, width - 2), Text()]
            listing = metrics_listing(self._stored_summary.metrics.values(), trusted=False)
        elif len(self._refs) > 1:
            above = [picker_header(self._top)]
            listing = runs_listing(self._refs, self._top, lambda run: None)
        else:
            return []
        rows = islice(listing.lines(width - 2), self.size.height // 2)
        lines = [line(" ", text) for text in above]
        lines.append(line(("─" * width, "faint")))
        if not self._stored_summary:
            lines.append(Text())  # for the picker's filter
        lines.extend(line(" ", row) for row in rows)
        return lines

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if width not in self._lines_by_width:
            self._lines_by_width[width] = self._compose_lines(width)
        lines = self._lines_by_width[width]
        return paint_line(self, lines[y] if y < len(lines) else Text(), width)


class Explorer(App[None], inherit_bindings=False):
    """The Textual application. It leaves the choice of screen to `Navigation`."""

    TITLE = "evalglass-tui"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # our own keys open the palette, with the commands of the screen in view
    NOTIFICATION_TIMEOUT = 4
    BINDINGS = [
        Binding("ctrl+p,colon", "palette", "Command palette", show=False),
        Binding("t", "switch_theme", "Dark or light theme", show=False),
        Binding("ctrl+z", "suspend_process", "Suspend, until fg", show=False, priority=True),
        Binding("question_mark", "help", "help", tooltip="List the keys"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c,ctrl+q", "quit", "quit", show=False, priority=True),
    ]
    navigation: "Navigation"
    owns_the_process = False
    """Whether the explorer may tune the garbage collector, as it may when a command runs it."""

    def __init__(self, top: Path, refs: Sequence[RunRef], options: Options, workspace: Workspace | None = None) -> None:
        """Makes an explorer for the path `top`, where `refs` are the runs that the path stands for."""
        super().__init__()
        workspace = workspace or options.new_workspace()
        top = absolute(top)
        run_format = workspace.format(refs[0].format) if len(refs) == 1 else None
        self._top = run_format.picker_folder(top, refs[0]) if run_format else top
        self._refs = refs
        self._options = options
        self._workspace = workspace
        self._first_frame = None
        # For a small run, a first frame would only hold up the real screen.
        if not (run_format and is_small(refs[0].path)):
            stored_summary = run_format.stored_summary(refs[0]) if run_format else None
            self._first_frame = FirstFrame(self._top, refs, stored_summary)
        self._keys = KeyQueue(self)
        self.register_theme(_DARK)
        self.register_theme(_LIGHT)
        self.set_reactive(App.theme, _DARK.name)  # assigning it would have all the CSS parsed twice
        self.stylesheet.set_variables(self.get_css_variables())
        theme_name = os.environ.get("TEXTUAL_THEME", "")
        if theme_name in self.available_themes:
            self.theme = theme_name

    def run_to_exit_code(self) -> int:
        """Runs the explorer as a command's whole work, and returns the exit code.

        The code is 2 after a crash, for which `run` itself raises nothing.
        """
        self.owns_the_process = True
        self.run()
        return 2 if self.return_code else 0

    def compose(self) -> ComposeResult:
        if self._first_frame:
            yield self._first_frame

    async def on_mount(self) -> None:
        if self._first_frame:
            self.run_worker(self._open_after_first_frame(self._first_frame))
        else:
            await self._open_first_screen()

    async def _open_after_first_frame(self, first_frame: FirstFrame) -> None:
        await first_frame.drawn.wait()
        await asyncio.to_thread(importlib.import_module, "evalglass_tui.ui.navigation")
        await self._open_first_screen()

    async def _open_first_screen(self) -> None:
        from evalglass_tui.ui.navigation import Navigation

        self.navigation = Navigation(self, self._top, self._refs, self._options)
        with garbage_collector.starting_the_explorer() if self.owns_the_process else nullcontext():
            await self.navigation.start(self._workspace)
        self.run_worker(self._keys.run(), group="keys")

    async def on_event(self, event: events.Event) -> None:
        if not self._keys.holds_back(event):
            await super().on_event(event)

    async def on_open_run(self, message: "OpenRun") -> None:
        await self.navigation.open(message.ref)

    async def on_reopen(self, message: "Reopen") -> None:
        await self.navigation.reopen(message.path, message.refs)

    def on_compare_runs(self, message: "CompareRuns") -> None:
        self.navigation.compare(message.refs)

    async def action_quit(self) -> None:
        """Quits once the messages that are already queued have been handled.

        `exit()` would stop all mounting at once, and a screen that is opening would miss its widgets.
        """
        self.post_message(ExitApp())

    def notify(self, message: str, **options: Any) -> None:
        """Shows a notification as plain text, in place of any earlier one.

        Every widget's notifications come through here. They may quote a run, so they are never read as markup.
        """
        self.clear_notifications()  # a stack of them would cover a small screen
        options["markup"] = False
        super().notify(line(message).plain, **options)

    def _fatal_error(self) -> None:
        """Ends the app after a crash, with a plain traceback.

        Textual has no public hook for this. Its own report lists every local variable, and so a run's text and keys.
        """
        self.panic(block(traceback.format_exc()))

    def action_pick(self) -> None:
        self.navigation.show_picker()

    def action_palette(self) -> None:
        self.navigation.show_palette()

    def action_help(self) -> None:
        self.navigation.show_help()

    def action_switch_theme(self) -> None:
        self.theme = _LIGHT.name if self.current_theme.dark else _DARK.name
