"""Rich renderables to screen lines, with markup off and the named styles of the current theme."""

import io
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
    """`base` spares asking the widget for its style, which is slow."""
    base = base or widget.rich_style
    segments = text.render(_console(widget.app.current_theme.dark))
    return Strip(segments).apply_style(base).adjust_cell_length(width, base)


def paint(widget: Widget, renderable: RenderableType, width: int) -> list[Strip]:
    console = _console(widget.app.current_theme.dark)
    return [Strip(line) for line in console.render_lines(renderable, console.options.update_width(max(width, 1)))]
