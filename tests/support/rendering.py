"""What a piece of a detail reads as."""

from rich.console import Console

from evalglass_tui.present.styles import DARK


def lines_of(piece, width=80):
    console = Console(width=width, theme=DARK)
    return ["".join(segment.text for segment in row).rstrip() for row in console.render_lines(piece)]


def words_of(piece, width=80):
    """As one line, so that wrapping does not matter."""
    return " ".join(" ".join(lines_of(piece, width)).split())
