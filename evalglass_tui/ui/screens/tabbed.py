"""The frame that every main screen shares: header, tabs, panes and a status line."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from evalglass_tui.errors import UserError
from evalglass_tui.present.drawings import progress_bar
from evalglass_tui.present.layout import ends
from evalglass_tui.present.presenter import Presenter, Signs
from evalglass_tui.present.text import block, joined, line
from evalglass_tui.ui.dialogs.base import Note
from evalglass_tui.ui.dialogs.palette import Command, Palette
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.keys import declared, describe, hints
from evalglass_tui.ui.panes.base import Drill, Pane
from evalglass_tui.ui.widgets.paint import Bar, clickable

_CLOCK_SECONDS = 30
_ALERT_LINES = 3
_WIDTHS = [(0, "narrow"), (130, "wide")]
_HEIGHTS = [(0, "short"), (44, "tall")]


class _Step(NamedTuple):
    pane: Pane[Any]
    undo: Callable[[], object] | None


class TabbedScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = _WIDTHS
    VERTICAL_BREAKPOINTS = _HEIGHTS
    BINDINGS = [
        Binding("escape", "back", "back", tooltip="Go back"),
        Binding("tab,shift+tab", "app.focus_next", "List or detail", show=False),
        Binding("right,l,right_square_bracket", "turn(1)", "Next tab", show=False),
        Binding("left,h,left_square_bracket", "turn(-1)", "Previous tab", show=False),
        *(Binding(str(number), f"tab({number - 1})", show=False) for number in range(1, 10)),
    ]

    def __init__(self) -> None:
        super().__init__()
        for size, steps in zip(self.app.size, (_WIDTHS, _HEIGHTS), strict=True):  # or it is laid out twice at first
            self.add_class(max(step for step in steps if step[0] <= size)[1])
        self._status_bar = Bar(self._status, id="status")
        self.jobs = Jobs(self, self._status_bar.refresh, self.complain)
        self.tabs: list[str] = []
        """Their titles. A pane is made and mounted when it is first wanted, since all of them would slow the start."""
        self._made: dict[str, Pane[Any]] = {}
        self.signs: Signs = Presenter.signs
        self.closes_on_escape = False
        """It lies over another screen, to which Esc leads back."""
        self._current: Pane[Any] | None = None
        self._trail: list[_Step] = []

    def make_pane(self, title: str) -> Pane[Any]:
        raise NotImplementedError

    def introduce(self, pane: Pane[Any]) -> None:
        """Gives a new pane what the others have been given so far."""

    def pane_titled(self, title: str) -> Pane[Any]:
        if title not in self._made:
            self._made[title] = self.make_pane(title)
            for pane in self._made[title].with_inner:
                pane.display = False
                self.introduce(pane)
        return self._made[title]

    def pane_if_made(self, title: str) -> Pane[Any] | None:
        return self._made.get(title)

    @property
    def panes(self) -> list[Pane[Any]]:
        """Those that have been made so far."""
        return [pane for outer in self._made.values() for pane in outer.with_inner]

    @property
    def pane(self) -> Pane[Any]:
        return self._current or self.pane_titled(self.tabs[0])

    @property
    def _is_on_first_tab(self) -> bool:
        return self.pane is self.pane_titled(self.tabs[0])

    @property
    def _tab(self) -> int:
        """The tab in view, or the one that the pane in view was reached from."""
        tab_of = {self._made.get(title): index for index, title in enumerate(self.tabs)}
        path = (self.pane, *(step.pane for step in reversed(self._trail)))
        return next((tab_of[pane] for pane in path if pane in tab_of), 0)

    def header(self, width: int) -> Text:
        raise NotImplementedError

    def alerts(self) -> list[Text]:
        return []

    def compose(self) -> ComposeResult:
        yield Bar(self.header, id="header")
        for index in range(_ALERT_LINES):
            yield Bar(partial(self._alert, index), id=f"alert-{index}")
        yield Bar(self._tabs, id="tabs")
        self.pane.display = True
        yield from self.pane.with_inner
        yield self._status_bar

    def on_mount(self) -> None:
        self.query_one("#tabs").display = len(self.tabs) > 1 or self.pane.inner is not None
        self.pane.take_focus()
        self.refresh_bars()
        self.bindings_updated_signal.subscribe(self, lambda screen: self._status_bar.refresh())
        self.set_interval(_CLOCK_SECONDS, self.refresh_bars)

    def refresh_bars(self) -> None:
        alerts = len(self.alerts())
        for bar in self.query(Bar):
            if bar.id and bar.id.startswith("alert-"):
                bar.display = int(bar.id[-1]) < alerts
            bar.refresh()

    def _alert(self, index: int, width: int) -> Text:
        return next(iter(self.alerts()[index:]), Text())

    def _tabs(self, width: int) -> Text:
        tabs = Text()
        for index, title in enumerate(self.tabs):
            tab = line((f" {index + 1} ", "muted"), title, " ")
            if index == self._tab:
                tab = line((f"[{index + 1} {title}]", "heading"))
            tabs.append_text(clickable(tab, f"screen.tab({index})"))
        trail = joined(" › ", *(step.pane.TITLE for step in self._trail[-2:]), self.pane.TITLE)
        return ends(tabs, line(trail, " ", style="muted") if self._trail else Text(), width)

    def _status(self, width: int) -> Text:
        matches = line((self.pane.detail_view.matches_in_brief, "warn"))
        state = progress_bar(*self.jobs.progress) if self.jobs.progress else matches
        return ends(hints(self, width - (state.cell_len + 2 if state else 0)), state, width)

    def complain(self, error: UserError) -> None:
        self.app.push_screen(Note("That did not work", block(str(error))))

    async def mount_once(self, pane: Pane[Any]) -> None:
        if pane.parent is None:
            await self.mount_all(pane.with_inner, after=self.pane)

    async def go_to(self, pane: Pane[Any]) -> None:
        await self.mount_once(pane)
        self._current = pane
        for other in self.panes:
            other.display = other is pane
        pane.catch_up()
        pane.take_focus()
        self.refresh_bars()

    async def drill(self, pane: Pane[Any], undo: Callable[[], object] | None = None) -> None:
        """Go to a pane in a way that Esc takes back."""
        self._trail.append(_Step(self.pane, undo))
        pane.remove_class("zoomed")
        await self.go_to(pane)

    async def on_drill(self, message: Drill) -> None:
        await self.drill(message.pane)
        message.then()

    async def action_tab(self, index: int) -> None:
        if index < len(self.tabs):
            self._trail.clear()
            await self.go_to(self.pane_titled(self.tabs[index]))

    async def action_turn(self, step: int) -> None:
        await self.action_tab((self._tab + step) % len(self.tabs))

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
        """Esc with no step left to take back."""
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

        self.app.push_screen(help_for(self, self.pane, self.signs))

    def show_palette(self) -> None:
        self.app.push_screen(Palette(self.commands()))

    def commands(self) -> Iterator[Command]:
        for index, title in enumerate(self.tabs):
            yield f"Go to {title}", partial(self.action_tab, index)
        for pane in dict.fromkeys([self.pane, *map(self.pane_titled, self.tabs)]):
            for binding in declared(pane):
                is_offered = pane is self.pane or binding not in Pane.BINDINGS
                if is_offered and pane.check_action(binding.action.partition("(")[0], ()):
                    yield f"{pane.TITLE}: {describe(binding)}", partial(self._run_in, pane, binding.action)
        for node in (self, self.app):
            for binding in declared(node):
                if node.check_action(binding.action.partition("(")[0], ()):
                    yield describe(binding), partial(self.app.run_action, binding.action, node)

    async def _run_in(self, pane: Pane[Any], action: str) -> None:
        await self.go_to(pane)
        await self.app.run_action(action, pane)
