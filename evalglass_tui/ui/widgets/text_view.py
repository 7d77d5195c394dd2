"""A scrolling view of wrapped text."""

from rich.style import Style
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from evalglass_tui.present.layout import Piece
from evalglass_tui.ui.widgets.paint import paint


class TextView(ScrollView, can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "lines(1)", "Scroll down", show=False),
        Binding("up,k", "lines(-1)", "Scroll up", show=False),
        Binding("pagedown,ctrl+d", "pages(1)", "Page down", show=False),
        Binding("pageup,ctrl+u", "pages(-1)", "Page up", show=False),
        Binding("home,g", "pages(-1e9)", "Top", show=False),
        Binding("end,G", "pages(1e9)", "Bottom", show=False),
    ]

    def __init__(self, content: Piece = None) -> None:
        super().__init__()
        self._content = content
        self._width, self._style = 0, Style()
        self._lines: list[Strip] = []
        self._painted_for: tuple[int, bool] | None = None

    @property
    def text(self) -> str:
        return "\n".join(strip.text.rstrip() for strip in self._lines)

    def show(self, content: Piece, keep_place: bool = False) -> None:
        self._content, self._painted_for = content, None
        if not keep_place:
            self.scroll_to(y=0, animate=False, immediate=True, force=True)
        self._repaint(self.scrollable_content_region.width)

    def _repaint(self, width: int) -> None:
        wanted = width, self.app.current_theme.dark
        if width > 0 and self._painted_for != wanted:
            self._painted_for = wanted
            self._lines = [] if self._content is None else paint(self, self._content, width - 1)
            # Only a view that is sized by its text needs the screen laid out again.
            sized_by_text = self.styles.height is not None and self.styles.height.is_auto
            self.set_reactive(ScrollView.virtual_size, Size(0, len(self._lines)))
            self._fit_scrollbar()
            self.refresh(layout=sized_by_text)

    def _fit_scrollbar(self) -> None:
        """Textual does this when it lays the screen out, which is too slow to do for every move of a cursor."""
        height = self.container_size.height
        self.show_vertical_scrollbar = len(self._lines) > height > 0
        if self.show_vertical_scrollbar:
            self.vertical_scrollbar.window_virtual_size, self.vertical_scrollbar.window_size = len(self._lines), height
        self.scroll_y = min(self.scroll_y, self.max_scroll_y)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._repaint(width - self.styles.scrollbar_size_vertical)
        return len(self._lines)

    def action_lines(self, count: float) -> None:
        self.scroll_to(y=self.scroll_y + count, animate=False, immediate=True)

    def action_pages(self, count: float) -> None:
        self.action_lines(count * max(1, self.size.height - 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._width, self._style = self.scrollable_content_region.width, self.rich_style
        self._repaint(self._width)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        if index >= len(self._lines):
            return Strip.blank(self._width, self._style)
        return self._lines[index].apply_style(self._style).adjust_cell_length(self._width, self._style)
