"""One line of text that is composed for the width it gets."""

from collections.abc import Callable

from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from evalglass_tui.ui.widgets.paint import paint_line


class Bar(Widget):
    ALLOW_SELECT = False

    def __init__(self, compose_text: Callable[[int], Text], id: str) -> None:
        super().__init__(id=id)
        self._compose_text = compose_text
        self.auto_links = False

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        text = self._compose_text(width) if y == 0 else Text()
        text.truncate(width, overflow="ellipsis")
        return paint_line(self, text, width)


def clickable(text: Text, action: str) -> Text:
    """`action` is always our own, never text from a run."""
    text.stylize(Style.from_meta({"@click": action}))
    return text
