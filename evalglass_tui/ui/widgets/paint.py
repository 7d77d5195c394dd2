"""Turns Rich text into screen lines, with markup off and the theme's named styles. `Bar` shows one such line."""

import io
from collections.abc import Callable
from functools import cache

from rich.console import Console, RenderableType
from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from evalglass_tui.present import styles


@cache
def _console(dark: bool) -> Console:
    theme = styles.DARK if dark else styles.LIGHT
    return Console(file=io.StringIO(), theme=theme, markup=False, highlight=False, emoji=False, legacy_windows=False)


def named_style(widget: Widget, name: str) -> Style:
    return _console(widget.app.current_theme.dark).get_style(name)


def paint_line(widget: Widget, text: Text, width: int, base: Style | None = None) -> Strip:
    """Returns one line of text as a strip of exactly this width.

    `base` is the style under the text. Giving it spares asking the widget for its style, which is slow.
    """
    base = base or widget.rich_style
    segments = text.render(_console(widget.app.current_theme.dark))
    return Strip(segments).apply_style(base).adjust_cell_length(width, base)


def paint(widget: Widget, renderable: RenderableType, width: int) -> list[Strip]:
    """Returns a renderable's lines, wrapped to this width."""
    console = _console(widget.app.current_theme.dark)
    return [Strip(line) for line in console.render_lines(renderable, console.options.update_width(max(width, 1)))]


class Bar(Widget):
    """One line of text, which `compose_text` makes for the current width each time that it is drawn."""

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
    """Makes a click on the text run an action, and returns the text.

    `action` must be our own, never text from a run.
    """
    text.stylize(Style.from_meta({"@click": action}))
    return text
