"""The application: themes, the keys that work everywhere, and a first frame before the rest is imported."""

import asyncio
import importlib
import os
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
from evalglass_tui.present.text import line
from evalglass_tui.ui.key_queue import KeyQueue
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.widgets.paint import paint_line
from evalglass_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from evalglass_tui.ui.navigation import Navigation
    from evalglass_tui.ui.panes.runs import CompareRuns, OpenRun


# The colours of text are in `present.styles`.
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
    def __init__(self, top: Path, refs: Sequence[RunRef], stored: RunSummary | None) -> None:
        super().__init__()
        self.drawn = asyncio.Event()
        self._top = top
        self._refs = refs
        self._stored = stored
        self._lines: dict[int, list[Text]] = {}

    def on_mount(self) -> None:
        self.call_after_refresh(self.drawn.set)

    def _compose_lines(self, width: int) -> list[Text]:
        """Where the screen that replaces it will have them."""
        listing: Listing[Any]
        if self._stored:
            above = [run_header(self._stored, width - 2), Text()]
            listing = metrics_listing(self._stored.metrics.values(), trusted=False)
        elif len(self._refs) > 1:
            above = [picker_header(self._top)]
            listing = runs_listing(self._refs, self._top, lambda run: None)
        else:
            return []
        rows = islice(listing.lines(width - 2), self.size.height // 2)
        return [*(line(" ", text) for text in above), line(("─" * width, "faint")), *(line(" ", row) for row in rows)]

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if width not in self._lines:
            self._lines[width] = self._compose_lines(width)
        return paint_line(self, next(iter(self._lines[width][y:]), Text()), width)


class Explorer(App[None], inherit_bindings=False):
    TITLE = "evalglass-tui"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # it is opened by our own keys, with the commands of the screen in view
    NOTIFICATION_TIMEOUT = 4
    BINDINGS = [
        Binding("ctrl+p,colon", "palette", "Command palette", show=False),
        Binding("t", "switch_theme", "Dark or light theme", show=False),
        Binding("question_mark", "help", "help", tooltip="List the keys"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c,ctrl+q", "quit", "quit", show=False, priority=True),
    ]
    navigation: "Navigation"
    owns_the_process = False
    """Whether it may tune the garbage collector, as it may when a command runs it."""

    def __init__(self, top: Path, refs: Sequence[RunRef], options: Options, workspace: Workspace | None = None) -> None:
        """`refs` are those that the path stands for."""
        super().__init__()
        workspace = workspace or options.new_workspace()
        top = absolute(top)
        own = workspace.format(refs[0].format) if len(refs) == 1 else None
        self._top = own.picker_folder(top, refs[0]) if own else top
        self._refs = refs
        self._options = options
        self._workspace = workspace
        self._first_frame = None
        if not (own and is_small(refs[0].path)):  # for a small run, it would only hold up the real screen
            self._first_frame = FirstFrame(self._top, refs, own.stored_summary(refs[0]) if own else None)
        self._keys = KeyQueue(self)
        self.register_theme(_DARK)
        self.register_theme(_LIGHT)
        self.set_reactive(App.theme, _DARK.name)  # assigning it would have all the CSS parsed twice
        self.stylesheet.set_variables(self.get_css_variables())
        if (wanted := os.environ.get("TEXTUAL_THEME", "")) in self.available_themes:
            self.theme = wanted

    def run_to_exit_code(self) -> int:
        """Runs as a command's whole work. Returns 2 after a crash, which `run` itself does not raise."""
        self.owns_the_process = True
        self.run()
        return 2 if self.return_code else 0

    def compose(self) -> ComposeResult:
        if self._first_frame:
            yield self._first_frame

    async def on_mount(self) -> None:
        if self._first_frame:
            self.run_worker(self._open_behind(self._first_frame))
        else:
            await self._open()

    async def _open_behind(self, first_frame: FirstFrame) -> None:
        await first_frame.drawn.wait()
        await asyncio.to_thread(importlib.import_module, "evalglass_tui.ui.navigation")
        await self._open()

    async def _open(self) -> None:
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

    def on_compare_runs(self, message: "CompareRuns") -> None:
        self.navigation.compare(message.refs)

    async def action_quit(self) -> None:
        """Not `exit()`: it stops all mounting at once, and a screen that is opening would miss its widgets."""
        self.post_message(ExitApp())

    def notify(self, message: str, **options: Any) -> None:
        """Every widget's notifications come through here. They may quote a run, so they are never markup."""
        self.clear_notifications()  # a stack of them would cover a small screen
        options["markup"] = False
        super().notify(line(message).plain, **options)

    def action_pick(self) -> None:
        self.navigation.pick()

    def action_palette(self) -> None:
        self.navigation.palette()

    def action_help(self) -> None:
        self.navigation.help()

    def action_switch_theme(self) -> None:
        self.theme = _LIGHT.name if self.current_theme.dark else _DARK.name
