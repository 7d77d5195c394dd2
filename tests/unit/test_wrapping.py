"""Where long lines break."""

import random

from rich.console import Console
from rich.text import Text

from evalglass_tui.present.text import line_breaks


def test_a_line_breaks_between_words_and_inside_one_that_is_too_long():
    assert line_breaks("one two three", 7) == [8]
    assert line_breaks("a 0123456789 b", 4) == [2, 6, 10]
    assert line_breaks("日本語のテスト", 6) == [3, 6]


def test_lines_break_where_rich_breaks_them():
    draw, console = random.Random(1), Console()
    for _ in range(300):
        text = "".join(draw.choices("abc語  ", k=draw.randrange(1, 60))).rstrip()
        width = draw.randrange(2, 20)
        ours = [piece.plain.strip() for piece in Text(text).divide(line_breaks(text, width))]
        assert ours == [piece.plain.strip() for piece in Text(text).wrap(console, width)]
