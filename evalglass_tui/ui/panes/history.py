"""The project's runs in order, with a metric's trend. Two can be picked to diff."""

from pathlib import Path

from textual.binding import Binding
from textual.message import Message

from evalglass_tui.model.location import RunRef
from evalglass_tui.model.report import Run
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.runs.history import TREND_RUNS, history_detail, history_listing
from evalglass_tui.store.discovery import distinct, relatives
from evalglass_tui.triage.urgency import by_urgency
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.runs import RunList, RunsPane


class HistoryPane(RunsPane):
    TITLE = "History"
    BINDINGS = [
        Binding("m", "next_metric", "metric", tooltip="Draw the next metric"),
        Binding("space", "mark", "mark", tooltip="Mark a run to diff"),
        Binding("d", "diff", "diff", tooltip="Diff with the marked run, or the one before"),
    ]

    class Picked(Message):
        def __init__(self, parent: RunRef, candidate: RunRef) -> None:
            super().__init__()
            self.parent, self.candidate = parent, candidate

    def __init__(self, jobs: Jobs, config: Path | None) -> None:
        super().__init__(jobs)
        self._config = config
        self._due: Run | None = None
        self._metrics = [""]
        self._marked: RunRef | None = None

    def follow(self, run: Run) -> None:
        names = [metric.name for metric in by_urgency(run.metrics.values())]
        if set(names) != set(self._metrics):
            self._metrics = names or [""]
        self._due = run
        if self.display:
            self.catch_up()

    def catch_up(self) -> None:
        run, self._due = self._due, None
        if run is not None:
            self.jobs.start(self.TITLE, lambda: self._runs_like(run), self.show)
        super().catch_up()

    def _runs_like(self, run: Run) -> RunList:
        found = relatives(run.ref, run.project.baseline_file if run.project else None)
        names = ("", run.run_id, run.ref.name)
        own = [run for run in found if run.role == "baseline" or run.name in names] or [run.ref]
        return RunList(run.path.parent, distinct(own), self._config)

    def listing(self, data: RunList) -> Listing[RunRef]:
        return history_listing(data.refs, self.summaries, self._metrics[0], self._marked)

    def detail(self, data: RunList, item: RunRef) -> Piece:
        return history_detail(data.refs, self.summaries, item)

    def wanted(self) -> list[RunRef]:
        runs = self.data.refs if self.data else ()
        start = runs.index(self.table.item) if self.table.item in runs else 0
        return [*super().wanted(), *runs[start : start + TREND_RUNS]]

    def action_next_metric(self) -> None:
        self._metrics.append(self._metrics.pop(0))
        self.relist()

    def action_mark(self) -> None:
        self._marked = None if self._marked == self.table.item else self.table.item
        self.relist()

    def action_diff(self) -> None:
        runs, here = list(self.data.refs if self.data else ()), self.table.item
        if here in runs:
            other = runs.index(self._marked) if self._marked in runs and self._marked != here else runs.index(here) + 1
            newer, older = sorted((runs.index(here), other))
            if older < len(runs):
                self.post_message(self.Picked(runs[older], runs[newer]))
            else:
                self.notify("No run comes before this one. Mark one with space.")
