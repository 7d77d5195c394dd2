"""Looks for the causes of a metric's failures in the background, for a pane whose detail names them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from evalglass_tui.triage.items import Items
from evalglass_tui.ui.panes.base import Pane


class SliceSearch:
    def __init__(self, pane: Pane[Any]) -> None:
        self._pane = pane
        self._busy_with: Items | None = None

    def look_for(self, items: Items, metric: str) -> None:
        """A search that has begun is finished first, since the next metric can use the text that it reads."""
        if self._busy_with is not items and not items.is_ranked(metric):
            self._busy_with = items
            start = partial(self._pane.jobs.start, f"causes for {self._pane.TITLE}", partial(items.rankings, metric))
            self._pane.call_after_refresh(start, self._found, holds_keys=False)  # or it would slow the drawing

    def _found(self, _: object) -> None:
        self._busy_with = None
        self._pane.redraw_detail()  # which asks again, if the cursor has moved on

    def then(self, items: Items, metric: str, act: Callable[[], object]) -> None:
        """Acts once the causes are known, unless the user has turned to something else by then."""
        pane, key = self._pane, self._pane.table.item_key

        def act_if_wanted(_: object) -> None:
            if pane.display and pane.screen.is_current and pane.table.item_key == key:
                act()

        if items.is_ranked(metric):
            act()
        else:
            pane.jobs.start("wait for causes", partial(items.rankings, metric), act_if_wanted)
