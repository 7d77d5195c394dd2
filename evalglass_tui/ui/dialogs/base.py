"""The base of every dialog, and the two simplest dialogs: a text to read and a prompt."""

from collections.abc import Callable
from typing import TypeVar

from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen, Screen
from textual.widgets import Input

from evalglass_tui.errors import UserError
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.text import line
from evalglass_tui.ui.keys import hints
from evalglass_tui.ui.widgets.paint import Bar
from evalglass_tui.ui.widgets.text_view import TextView

R = TypeVar("R")
_FRAME_ROWS = 6  # the border, the title, the hints and the gaps beside them


class ClosesOnce(Screen[R]):
    """A screen that ignores being closed a second time.

    A second key or click can arrive before the first has closed it, and would close the screen underneath.
    """

    def dismiss(self, result: R | None = None) -> AwaitComplete:
        return super().dismiss(result) if self.app.screen is self else AwaitComplete()


class Dialog(ModalScreen[R], ClosesOnce[R]):
    """A box over the screen, with a title and its own key hints. `R` is the result that it is dismissed with."""

    BINDINGS = [Binding("escape", "dismiss", "close")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def compose(self) -> ComposeResult:
        with Vertical(classes="box"):
            yield Bar(lambda width: line((self._heading, "heading")), id="title")
            yield from self.compose_body()
            yield Bar(lambda width: hints(self, width), id="hints")

    def retitle(self, title: str) -> None:
        self._heading = title
        self.query_one("#title").refresh()

    def compose_body(self) -> ComposeResult:
        """Yields the widgets between the title and the hints."""
        raise NotImplementedError


class Note(Dialog[None]):
    """A dialog that only shows something to read."""

    BINDINGS = [Binding("q,enter,question_mark", "dismiss", show=False)]

    def __init__(self, title: str, content: Piece) -> None:
        super().__init__(title)
        self._content = content

    def compose_body(self) -> ComposeResult:
        yield TextView(self._content)

    def on_resize(self) -> None:
        self.query_one(TextView).styles.max_height = max(self.size.height - _FRAME_ROWS, 1)


class Prompt(Dialog[bool]):
    """A dialog that asks for a line of text and passes it to `save`.

    If `save` raises UserError, the dialog shows the error, and stays open with the text as it was typed.
    """

    BINDINGS = [Binding("enter", "save", "save", priority=True), Binding("escape", "dismiss", "discard")]

    def __init__(self, title: str, save: Callable[[str], object], below: Piece = None, value: str = "") -> None:
        super().__init__(title)
        self._save = save
        self._input = Input(value, compact=True)
        self._below = TextView(below)

    def compose_body(self) -> ComposeResult:
        yield self._input
        yield self._below

    def action_save(self) -> None:
        if self.app.screen is not self:
            return
        try:
            self._save(self._input.value)
        except UserError as error:
            self._below.show(line((str(error), "bad")))
        else:
            self.dismiss(True)
