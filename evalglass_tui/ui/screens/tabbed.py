"""The frame that every main screen shares: header, tabs, panes and a status line."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rich.text import Text
from textual import actions
from textual.app import ComposeResult
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from evalglass_tui.errors import UserError
from evalglass_tui.present.drawings import progress_bar
from evalglass_tui.present.layout import left_and_right
from evalglass_tui.present.presenter import Presenter, Signs
from evalglass_tui.present.text import block, join_parts, line
from evalglass_tui.ui.dialogs.base import Note
from evalglass_tui.ui.dialogs.palette import Command, Palette
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.keys import declared_bindings, hints, long_description
from evalglass_tui.ui.panes.base import Drill, Pane
from evalglass_tui.ui.widgets.paint import Bar, clickable

_CLOCK_SECONDS = 30
"""How often the bars are redrawn, so that the ages in them stay right."""
_ALERT_LINES = 4
_WIDTH_CLASSES = [(0, "narrow"), (200, "wide")]
_HEIGHT_CLASSES = [(0, "short"), (44, "tall")]


class _TrailStep(NamedTuple):
    """A step that Esc can take back: the pane to return to, and anything else to undo."""

    pane: Pane[Any]
    undo: Callable[[], object] | None


class TabbedScreen(Screen[None], inherit_bindings=False):
    """A screen that shows one pane at a time. A subclass sets `tabs`, and supplies `make_pane` and `header`."""

    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = _WIDTH_CLASSES
    VERTICAL_BREAKPOINTS = _HEIGHT_CLASSES
    BINDINGS = [
        Binding("escape", "back", "back", tooltip="Go back"),
        Binding("tab,shift+tab", "app.focus_next", "List or detail", show=False),
        Binding("right,l,right_square_bracket", "turn(1)", "Next tab", show=False),
        Binding("left,h,left_square_bracket", "turn(-1)", "Previous tab", show=False),
        *(Binding(str(number), f"tab({number - 1})", show=False) for number in range(1, 10)),
    ]

    def __init__(self) -> None:
        super().__init__()
        # Textual adds the size classes only after the first layout, so the screen would be laid out twice.
        for size, breakpoints in zip(self.app.size, (_WIDTH_CLASSES, _HEIGHT_CLASSES), strict=True):
            _, class_name = max((least, name) for least, name in breakpoints if least <= size)
            self.add_class(class_name)
        self._status_bar = Bar(self._status_line, id="status")
        self._tab_bar = Bar(self._tab_line, id="tabs")
        self.jobs = Jobs(self, self._status_bar.refresh, self.show_error)
        self.tabs: list[str] = []
        """The tabs' titles. Each pane is made and mounted when first wanted, as making all would slow the start."""
        self._panes_by_title: dict[str, Pane[Any]] = {}
        self.signs: Signs = Presenter.signs
        self.closes_on_escape = False
        """Whether this screen lies over another, to which Esc leads back."""
        self._current_pane: Pane[Any] | None = None
        self._mounting = asyncio.Lock()
        """Keys are handled in the app's task and messages in the screen's, so both can ask for a pane at once."""
        self._trail: list[_TrailStep] = []
        """The steps that Esc can take back, oldest first."""

    def make_pane(self, title: str) -> Pane[Any]:
        raise NotImplementedError

    def set_up_pane(self, pane: Pane[Any]) -> None:
        """Gives a new pane the data that the other panes have been given so far."""

    def pane_titled(self, title: str) -> Pane[Any]:
        """Returns the pane with this title, and makes it first if need be."""
        if title not in self._panes_by_title:
            self._panes_by_title[title] = self.make_pane(title)
            for pane in self._panes_by_title[title].with_inner_pane:
                pane.display = False
                self.set_up_pane(pane)
        return self._panes_by_title[title]

    def pane_if_made(self, title: str) -> Pane[Any] | None:
        return self._panes_by_title.get(title)

    @property
    def panes(self) -> list[Pane[Any]]:
        """The panes that have been made so far, inner ones included."""
        return [pane for outer in self._panes_by_title.values() for pane in outer.with_inner_pane]

    @property
    def pane(self) -> Pane[Any]:
        """The pane in view."""
        return self._current_pane or self.pane_titled(self.tabs[0])

    @property
    def _is_on_first_tab(self) -> bool:
        return self.pane is self.pane_titled(self.tabs[0])

    @property
    def _tab_index(self) -> int:
        """The index of the tab in view, or of the one that the pane in view was reached from."""
        tab_of = {self._panes_by_title.get(title): index for index, title in enumerate(self.tabs)}
        path = (self.pane, *(step.pane for step in reversed(self._trail)))
        return next((tab_of[pane] for pane in path if pane in tab_of), 0)

    def is_worth_a_tab(self, title: str) -> bool:
        """Whether a tab has enough to be listed. One that is not listed still opens by its number."""
        return True

    @property
    def _listed_tabs(self) -> list[int]:
        return [
            index for index, title in enumerate(self.tabs) if index == self._tab_index or self.is_worth_a_tab(title)
        ]

    def header(self, width: int) -> Text:
        raise NotImplementedError

    def alerts(self) -> list[Text]:
        """Returns the lines to show between the header and the tabs."""
        return []

    def compose(self) -> ComposeResult:
        yield Bar(self.header, id="header")
        for index in range(_ALERT_LINES):
            yield Bar(partial(self._alert_line, index), id=f"alert-{index}")
        yield self._tab_bar
        self.pane.display = True
        yield from self.pane.with_inner_pane
        yield self._status_bar

    def on_mount(self) -> None:
        self._tab_bar.display = len(self.tabs) > 1
        self.pane.take_focus()
        self.refresh_bars()
        self.bindings_updated_signal.subscribe(self, self._refresh_hints_and_tabs)
        self.set_interval(_CLOCK_SECONDS, self.refresh_bars)

    def _refresh_hints_and_tabs(self, _: object) -> None:
        self._status_bar.refresh()
        self._tab_bar.display = len(self.tabs) > 1 or bool(self._trail)
        self._tab_bar.refresh()

    def refresh_bars(self) -> None:
        alert_count = len(self.alerts())
        for bar in self.query(Bar):
            if bar.id and bar.id.startswith("alert-"):
                bar.display = int(bar.id[-1]) < alert_count
            bar.refresh()

    def _alert_line(self, index: int, width: int) -> Text:
        alerts = self.alerts()
        return alerts[index] if index < len(alerts) else Text()

    def _tab_line(self, width: int) -> Text:
        tabs = Text()
        for index in self._listed_tabs if len(self.tabs) > 1 else ():
            title = self.tabs[index]
            tab = line((f" {index + 1} ", "muted"), title, " ")
            if index == self._tab_index:
                tab = line((f"[{index + 1} {title}]", "heading"))
            tabs.append_text(clickable(tab, f"screen.tab({index})"))
        trail = join_parts(" › ", *(step.pane.TITLE for step in self._trail[-2:]), self.pane.TITLE)
        return left_and_right(tabs, line(trail, " ", style="muted") if self._trail else Text(), width)

    def _status_line(self, width: int) -> Text:
        matches = line((self.pane.detail_view.match_status, "warn"))
        state = progress_bar(*self.jobs.progress) if self.jobs.progress else matches
        state_width = state.cell_len + 2 if state else 0
        return left_and_right(hints(self, width - state_width), state, width)

    def show_error(self, error: UserError) -> None:
        self.app.push_screen(Note("That did not work", block(str(error))))

    async def mount_once(self, pane: Pane[Any]) -> bool:
        """Mounts a pane if need be, after any that was asked for earlier, and returns whether it can be used.

        It cannot once the screen has begun to close, since Textual then leaves it half mounted.
        """
        async with self._mounting:
            if pane.parent is None:
                await self.mount_all(pane.with_inner_pane, after=self.pane)
        return self.jobs.is_owner_open

    async def go_to(self, pane: Pane[Any]) -> bool:
        """Shows and focuses a pane, and hides the others. It returns False if the screen closed first."""
        if not await self.mount_once(pane):
            return False
        self._current_pane = pane
        for other in self.panes:
            other.display = other is pane
        pane.catch_up()
        pane.take_focus()
        self.refresh_bars()
        return True

    async def drill(self, pane: Pane[Any], undo: Callable[[], object] | None = None) -> bool:
        """Goes to a pane as `go_to` does, in a way that Esc takes back. Esc then also calls `undo`."""
        self._trail.append(_TrailStep(self.pane, undo))
        pane.remove_class("zoomed")
        return await self.go_to(pane)

    async def on_drill(self, message: Drill) -> None:
        if await self.drill(message.pane):
            message.then()

    async def action_tab(self, index: int) -> None:
        if index < len(self.tabs):
            self._trail.clear()
            await self.go_to(self.pane_titled(self.tabs[index]))

    async def action_turn(self, step: int) -> None:
        listed = self._listed_tabs
        await self.action_tab(listed[(listed.index(self._tab_index) + step) % len(listed)])

    async def action_back(self) -> None:
        if self.pane.back():
            return
        if self._trail:
            step = self._trail.pop()
            if step.undo:
                step.undo()
            await self.go_to(step.pane)
        elif not self.pane.reset():
            await self.leave()

    async def leave(self) -> None:
        """Handles Esc when no step is left to take back: goes to the first tab, or from there closes the screen.

        Only a screen with `closes_on_escape` is closed.
        """
        if self.closes_on_escape and self._is_on_first_tab and self.app.screen is self:
            self.app.pop_screen()
        else:
            await self.action_tab(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action != "back" or self.closes_on_escape or self._trail:
            return True
        return not self._is_on_first_tab or self.pane.zoomed or not self.pane.table.has_focus

    def show_help(self) -> None:
        from evalglass_tui.ui.dialogs.help import help_for

        self.app.push_screen(help_for(self, self.pane, self.tabs, self.signs))

    def show_palette(self) -> None:
        self.app.push_screen(Palette(self.commands()))

    def commands(self) -> Iterator[Command]:
        """Yields the palette's commands: the tabs, the actions of their panes, and those of the screen and the app."""
        for index, title in enumerate(self.tabs):
            yield f"Go to {title}", partial(self.action_tab, index)
        for pane in dict.fromkeys([self.pane, *map(self.pane_titled, self.tabs)]):
            for binding in declared_bindings(pane):
                is_offered = pane is self.pane or binding not in Pane.BINDINGS
                if is_offered and _is_possible(pane, binding):
                    name = f"{pane.TITLE}: {long_description(binding)}"
                    yield name, partial(self._run_pane_action, pane, binding.action)
        for node in (self, self.app):
            for binding in declared_bindings(node):
                if _is_possible(node, binding):
                    yield long_description(binding), partial(self.app.run_action, binding.action, node)

    async def _run_pane_action(self, pane: Pane[Any], action: str) -> None:
        if await self.go_to(pane):
            await self.app.run_action(action, pane)


def _is_possible(node: DOMNode, binding: Binding) -> bool:
    """Whether a binding's action can be run now, with the arguments that the binding gives it."""
    namespace, name, arguments = actions.parse(binding.action)
    return bool(node.check_action(f"{namespace}.{name}" if namespace else name, arguments))
