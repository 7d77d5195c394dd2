"""The column that shows each item's past in a list of scores."""

from rich.text import Text

from evalglass_tui.history.history import History
from evalglass_tui.present.history.sentences import pattern_words
from evalglass_tui.present.history.strips import item_seams, item_signs, strip
from evalglass_tui.present.listing import Cell, Col
from evalglass_tui.present.text import line

_TITLE = "history"
_MOST_SIGNS = 10
_WORDS_WIDTH = len(" flaky, last 10 failed")


def _strip_width(history: History) -> int:
    return min(len(history.runs) + sum(history.all_seams), _MOST_SIGNS)


def history_column(history: History | None) -> Col:
    if history is None or not history.has_past:
        return Col(_TITLE, 0)
    width = _strip_width(history)
    return Col(_TITLE, max(width, len(_TITLE)), preferred=width + _WORDS_WIDTH)


def history_cell(history: History | None, row: int) -> Cell:
    """The signs, and the words too where there is room."""
    if history is None or (item := history.item_of(row)) is None:
        return None

    def draw(width: int) -> Text:
        room = _strip_width(history)
        signs = strip(item_signs(history, item), item_seams(history, item))(room)
        signs.align("right", room)
        return line(signs, " ", pattern_words(history, item)) if width >= room + _WORDS_WIDTH else signs

    return draw
