"""The project's runs in order, with a metric's trend. Two can be picked to diff."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from textual.binding import Binding

from evalglass_tui.catalog import Catalog
from evalglass_tui.comparing import ParentChoice
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.present.layout import Piece, spaced
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.runs.history import TREND_RUNS, history_listing, trends
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.diff import CompareOnce
from evalglass_tui.ui.panes.runs import RunsPane


class HistoryPane(RunsPane):
    TITLE = "History"
    BINDINGS = [
        Binding("m", "next_metric", "metric", tooltip="Draw the next metric"),
        Binding("space", "mark", "mark", tooltip="Mark a run to diff"),
        Binding("d", "diff", "diff", tooltip="Diff with the marked run, or the one before"),
    ]

    def __init__(self, jobs: Jobs, config: Path | None, can_diff: bool) -> None:
        super().__init__(jobs, Path(), config)
        self._can_diff = can_diff
        self._due: Run | None = None
        self._open: RunRef | None = None
        self._metrics = [""]
        self._marked: RunRef | None = None

    def follow(self, items: Items, movers: Movers | None) -> None:
        names = [metric.name for metric in by_urgency(items.run.metrics.values())]
        if set(names) != set(self._metrics):
            self._metrics = names or [""]
        self._due, self._open = items.run, items.run.ref
        if self.display:
            self.catch_up()

    def catch_up(self) -> None:
        run, self._due = self._due, None
        if run is not None:
            self.jobs.start(self.TITLE, partial(Catalog(self._config).format(run.ref.format).history, run), self.show)
        super().catch_up()

    def starts_on(self, ref: RunRef) -> bool:
        return self._open is not None and ref.key == self._open.key

    def listing(self, data: Sequence[RunRef]) -> Listing[RunRef]:
        return history_listing(data, self.summaries, self._metrics[0], self._marked)

    def detail(self, data: Sequence[RunRef], item: RunRef) -> Piece:
        return spaced(trends(data, self.summaries, item), super().detail(data, item))

    def wanted(self) -> list[RunRef]:
        runs = self.data or ()
        start = runs.index(self.table.item) if self.table.item in runs else 0
        return [*super().wanted(), *runs[start : start + TREND_RUNS]]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._can_diff if action in ("mark", "diff") else super().check_action(action, parameters)

    def action_next_metric(self) -> None:
        self._metrics.append(self._metrics.pop(0))
        self.relist()

    def action_mark(self) -> None:
        self._marked = None if self._marked == self.table.item else self.table.item
        self.relist()

    def action_diff(self) -> None:
        runs, here = list(self.data or ()), self.table.item
        if here in runs:
            other = runs.index(self._marked) if self._marked in runs and self._marked != here else runs.index(here) + 1
            newer, older = sorted((runs.index(here), other))
            if older < len(runs):
                self.post_message(CompareOnce(runs[newer], ParentChoice("", lambda reviewer, run: runs[older])))
            else:
                self.notify("No run comes before this one. Mark one with space.")
