"""The column of example ids. An id that does not fit keeps the part that tells it from the others."""

import re
from collections.abc import Callable
from itertools import takewhile

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from evalglass_tui.model.scores import ScoreTable
from evalglass_tui.present.listing import Col, widest
from evalglass_tui.present.text import Part, line, safe

_MEASURED = 200
_MARK_WIDTH = 2
_LAST_WORD = re.compile(r"[^\W_]{1,8}$")


class IdColumn:
    def __init__(self, scores: ScoreTable) -> None:
        names = [safe(scores.example_name(example)) for example in scores.example.values[:_MEASURED] if example]
        width = widest(names, 7)
        self.column = Col("  example", _MARK_WIDTH + min(width, 18), _MARK_WIDTH + width)
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        self._shared_start = _LAST_WORD.sub("", "".join(letters[0] for letters in shared))

    def cell(self, mark: Part, name: str) -> Callable[[int], Text]:
        """`mark` is one character."""
        return lambda width: line(mark, " ", shortened(safe(name), width - _MARK_WIDTH, self._shared_start))


def shortened(name: str, width: int, shared_start: str = "") -> str:
    """What is left out is the end of the shared start and, if that is not enough, the middle of the rest."""
    if cell_len(name) <= width:
        return name
    own = name.removeprefix(shared_start)
    if cell_len(own) < width:
        return f"{set_cell_size(name, width - 1 - cell_len(own))}…{own}"
    lead = "…" if own != name else ""
    end = set_cell_size(own[::-1], max(0, (width - 1) // 2))[::-1]
    return f"{set_cell_size(lead + own, max(0, width - 1 - cell_len(end)))}…{end}"
