"""The frame that every main screen shares: header, tabs, panes and a status line."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from evalglass_tui.errors import UserError
from evalglass_tui.formats.presenter import Presenter, Signs
from evalglass_tui.present.drawings import progress_bar
from evalglass_tui.present.layout import ends
from evalglass_tui.present.text import block, joined, line
from evalglass_tui.ui.dialogs.base import Note
from evalglass_tui.ui.dialogs.help import help_for
from evalglass_tui.ui.dialogs.palette import Command, Palette
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.keys import declared, describe, hints
from evalglass_tui.ui.panes.base import Drill, Pane
from evalglass_tui.ui.widgets.paint import Bar, clickable

_CLOCK_SECONDS = 30
_ALERT_LINES = 3


class _Step(NamedTuple):
    pane: Pane[Any]
    undo: Callable[[], object] | None


class TabbedScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]
    VERTICAL_BREAKPOINTS = [(0, "short"), (44, "tall")]
    BINDINGS = [
        Binding("escape", "back", "back", tooltip="Go back"),
        Binding("tab,shift+tab", "app.focus_next", "List or detail", show=False),
        Binding("right,l,right_square_bracket", "turn(1)", "Next tab", show=False),
        Binding("left,h,left_square_bracket", "turn(-1)", "Previous tab", show=False),
        *(Binding(str(number), f"tab({number - 1})", show=False) for number in range(1, 10)),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._status_bar = Bar(self._status, id="status")
        self.jobs = Jobs(self, self._status_bar.refresh, self.complain)
        self.panes: list[Pane[Any]] = []
        self.signs: Signs = Presenter.signs
        self.closes_on_escape = False
        """It lies over another screen, to which Esc leads back."""
        self._current = 0
        self._trail: list[_Step] = []

    @property
    def pane(self) -> Pane[Any]:
        return self.panes[self._current]

    @property
    def tabs(self) -> list[Pane[Any]]:
        return [pane for pane in self.panes if pane.has_tab]

    @property
    def _tab(self) -> int:
        """The tab in view, or the one that the pane in view was reached from."""
        path = (self.pane, *(step.pane for step in reversed(self._trail)))
        return next((self.panes.index(pane) for pane in path if pane.has_tab), 0)

    def header(self, width: int) -> Text:
        raise NotImplementedError

    def alerts(self) -> list[Text]:
        return []

    def compose(self) -> ComposeResult:
        yield Bar(self.header, id="header")
        for index in range(_ALERT_LINES):
            yield Bar(partial(self._alert, index), id=f"alert-{index}")
        yield Bar(self._tabs, id="tabs")
        for pane in self.panes:
            pane.display = pane is self.pane
            yield pane
        yield self._status_bar

    def on_mount(self) -> None:
        self.query_one("#tabs").display = len(self.panes) > 1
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
        for index, pane in enumerate(self.tabs):
            tab = line((f" {index + 1} ", "muted"), pane.TITLE, " ")
            if index == self._tab:
                tab = line((f"[{index + 1} {pane.TITLE}]", "heading"))
            tabs.append_text(clickable(tab, f"screen.tab({index})"))
        trail = joined(" › ", *(step.pane.TITLE for step in self._trail[-2:]), self.pane.TITLE)
        return ends(tabs, line(trail, " ", style="muted") if self._trail else Text(), width)

    def _status(self, width: int) -> Text:
        matches = line((self.pane.detail_view.matches_in_brief, "warn"))
        state = progress_bar(*self.jobs.progress) if self.jobs.progress else matches
        return ends(hints(self, width - (state.cell_len + 2 if state else 0)), state, width)

    def complain(self, error: UserError) -> None:
        self.app.push_screen(Note("That did not work", block(str(error))))

    def go_to(self, pane: Pane[Any]) -> None:
        self._current = self.panes.index(pane)
        for other in self.panes:
            other.display = other is pane
        pane.catch_up()
        pane.take_focus()
        self.refresh_bars()

    def drill(self, pane: Pane[Any], undo: Callable[[], object] | None = None) -> None:
        """Go to a pane in a way that Esc takes back."""
        self._trail.append(_Step(self.pane, undo))
        pane.remove_class("zoomed")
        self.go_to(pane)

    def on_drill(self, message: Drill) -> None:
        self.drill(message.pane)
        message.then()

    def action_tab(self, index: int) -> None:
        if index < len(self.tabs):
            self._trail.clear()
            self.go_to(self.panes[index])

    def action_turn(self, step: int) -> None:
        self.action_tab((self._tab + step) % len(self.tabs))

    def action_back(self) -> None:
        if self.pane.back():
            return
        if self._trail:
            step = self._trail.pop()
            if step.undo:
                step.undo()
            self.go_to(step.pane)
        elif not self.pane.reset():
            self.leave()

    def leave(self) -> None:
        """Esc with no step left to take back."""
        if self.closes_on_escape and not self._current and self.app.screen is self:
            self.app.pop_screen()
        else:
            self.action_tab(0)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "back" or bool(
            self.closes_on_escape or self._current or self._trail or self.pane.zoomed or not self.pane.table.has_focus
        )

    def show_help(self) -> None:
        self.app.push_screen(help_for(self, self.pane, self.signs))

    def show_palette(self) -> None:
        self.app.push_screen(Palette(self.commands()))

    def commands(self) -> Iterator[Command]:
        for index, pane in enumerate(self.tabs):
            yield f"Go to {pane.TITLE}", partial(self.action_tab, index)
        for pane in sorted(self.panes, key=lambda pane: pane is not self.pane):
            for binding in declared(pane):
                is_offered = pane is self.pane or (pane.has_tab and binding not in Pane.BINDINGS)
                if is_offered and pane.check_action(binding.action.partition("(")[0], ()):
                    yield f"{pane.TITLE}: {describe(binding)}", partial(self._run_in, pane, binding.action)
        for node in (self, self.app):
            for binding in declared(node):
                if node.check_action(binding.action.partition("(")[0], ()):
                    yield describe(binding), partial(self.app.run_action, binding.action, node)

    async def _run_in(self, pane: Pane[Any], action: str) -> None:
        self.go_to(pane)
        await self.app.run_action(action, pane)
