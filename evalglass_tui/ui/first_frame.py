"""The first frame: the top of the first screen, drawn with as few imports as will do."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.runs.header import run_header
from evalglass_tui.present.runs.table import picker_header, runs_listing
from evalglass_tui.present.text import line
from evalglass_tui.ui.widgets.paint import paint_line


class FirstFrame(Widget):
    def __init__(self, top: Path, refs: Sequence[RunRef], stored: RunSummary | None) -> None:
        super().__init__()
        self.drawn = asyncio.Event()
        self._top, self._refs, self._stored = top, refs, stored
        self._lines: dict[int, list[Text]] = {}

    def on_mount(self) -> None:
        self.call_after_refresh(self.drawn.set)

    def _compose_lines(self, width: int) -> list[Text]:
        """Where the screen that replaces it will have them."""
        listing: Listing[Any]
        if self._stored:
            above = [run_header(self._stored, width - 2), Text()]
            listing = metrics_listing(self._stored.metrics.values(), trusted=False)
        elif len(self._refs) > 1:
            above, listing = [picker_header(self._top)], runs_listing(self._refs, self._top, lambda run: None)
        else:
            return []
        rows = islice(listing.lines(width - 2), self.size.height // 2)
        return [*(line(" ", text) for text in above), line(("─" * width, "faint")), *(line(" ", row) for row in rows)]

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if width not in self._lines:
            self._lines[width] = self._compose_lines(width)
        return paint_line(self, next(iter(self._lines[width][y:]), Text()), width)
