"""The History tab, with trends, breaks and examples against runs, and the list of runs that it opens."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from textual.binding import Binding

from evalglass_tui.history.history import Break
from evalglass_tui.model.metric import Metric, by_urgency
from evalglass_tui.model.ref import RunRef
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.history.details import row_detail
from evalglass_tui.present.history.overview import FoldedExamples, Overview, Row, RunsRow, overview_listing, row_key
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.runs.history import history_listing
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.note_writer import ItemAtCursor
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import NOTE_BINDINGS, Drill, Pane, ShowItems
from evalglass_tui.ui.panes.diff import CompareOnce
from evalglass_tui.ui.panes.runs import RunsPane
from evalglass_tui.workspace.parents import ParentChoice


def _diff_request(older: RunRef, newer: RunRef) -> CompareOnce:
    return CompareOnce(newer, ParentChoice.named(older))


class SeriesPane(RunsPane):
    """Lists the runs of the open run's series, including later runs and those that the history skips."""

    BINDINGS = [
        Binding("d", "diff", "diff", tooltip="Diff with the marked run, or the one before"),
        Binding("m", "next_metric", "metric", tooltip="Draw the next metric"),
    ]

    def __init__(self, jobs: Jobs, options: Options, can_diff: bool) -> None:
        super().__init__(jobs, Path(), options)
        self._can_diff = can_diff
        self._items: Items | None = None
        self.metric = ""

    def follow(self, items: Items, movers: Movers | None) -> None:
        self._items = items
        if self.metric not in items.run.metrics:
            self.metric = next((metric.name for metric in by_urgency(items.run.metrics.values())), "")
        find_runs = partial(self._options.new_workspace().runs_around, items.run)
        self.when_looked_at(partial(self.jobs.start, self.TITLE, find_runs, self.show))

    def items_changed(self) -> None:
        if self.display:
            self.relist()

    def catch_up(self) -> None:
        super().catch_up()
        self.relist()

    def starts_on(self, ref: RunRef) -> bool:
        return self._items is not None and ref.key == self._items.run.ref.key

    def listing(self, data: Sequence[RunRef]) -> Listing[RunRef]:
        history = self._items.history if self._items is not None else None
        revisions = {run.summary.ref.key: run.revision for run in (history.runs if history else ())}
        return history_listing(data, self.summaries, self.metric, revisions, self.marked_runs(data))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._can_diff if action == "diff" else super().check_action(action, parameters)

    def action_next_metric(self) -> None:
        if self._items is None:
            return
        names = [metric.name for metric in by_urgency(self._items.run.metrics.values())]
        if names:
            self.metric = names[(names.index(self.metric) + 1) % len(names)]
            self.relist()

    def action_diff(self) -> None:
        runs = list(self.data or ())
        if self.table.item not in runs:
            return
        places = [runs.index(ref) for ref in self.chosen_runs()]
        if len(places) == 1:  # the list is newest first, so the next row is the run before
            places.append(places[0] + 1)
        if len(places) > 2:
            self.notify("A diff is of two runs. Press c to compare more.")
        elif max(places) < len(runs):
            self.post_message(_diff_request(runs[max(places)], runs[min(places)]))
        else:
            self.notify("No run comes before this one. Mark one with space.")


class HistoryPane(Pane[Overview]):
    TITLE = "History"
    BINDINGS = [
        Binding("enter", "open", "open", tooltip="Open the list of runs, the diff of a break, or an example"),
        Binding("a", "examples", "its items", tooltip="List the row's items"),
        *NOTE_BINDINGS,
    ]
    inner: SeriesPane

    def __init__(self, jobs: Jobs, options: Options, can_diff: bool) -> None:
        super().__init__(jobs)
        self.inner = SeriesPane(jobs, options, can_diff)
        self._can_diff = can_diff
        self._items: Items | None = None

    def follow(self, items: Items, movers: Movers | None) -> None:
        """Takes a new version of the open run.

        The old history stays on screen until the new one is read, since a watcher's next run mostly changes little.
        """
        self._items = items
        self.items_changed()

    def items_changed(self) -> None:
        if self._items is not None and self._items.history:
            self.show(Overview(self._items, self._items.history))

    def rebuild(self, data: Overview) -> None:
        def show_listing(listing: Listing[Row]) -> None:
            key = self.table.item_key
            self.swap_in(data, listing, key)
            if key is None and data.metrics:
                self.go_to_row(row_key(data.history, data.metrics[0]))

        self.jobs.start(self.TITLE, partial(overview_listing, data, with_warnings=True), show_listing)

    def detail(self, data: Overview, item: Row) -> Piece:
        return row_detail(data, item)

    @property
    def item_at_cursor(self) -> ItemAtCursor | None:
        if self.data is None or not isinstance(self.table.item, int):
            return None
        return ItemAtCursor(self.data.items, int(self.data.history.index.rows[self.table.item]))

    def action_open(self) -> None:
        row = self.table.item
        if isinstance(row, RunsRow | Metric):
            self._list_runs()
        elif self.data and isinstance(row, Break) and self._can_diff:
            runs = self.data.history.runs
            self.post_message(_diff_request(runs[row.last_good].summary.ref, runs[row.run].summary.ref))
        elif isinstance(row, Break | FoldedExamples):
            self.action_examples()
        else:
            self.action_zoom()

    def _list_runs(self) -> None:
        if isinstance(self.table.item, Metric):
            self.inner.metric = self.table.item.name
        self.post_message(Drill(self.inner))

    def action_examples(self) -> None:
        if self.data is None:
            return
        row = self.table.item
        index = self.data.history.index
        if isinstance(row, Metric):
            self.post_message(ShowItems(self.data.items.filter_for_metric(row.name)))
        elif isinstance(row, FoldedExamples):
            self.post_message(ShowItems(f"metric:{literal(row.metric)} -is:broke,flaky,chronic,fixed"))
        elif isinstance(row, int):
            self.post_message(ShowItems(f"id:{literal(index.example(row))}"))
        elif isinstance(row, Break):
            items = [*row.items.tolist(), *row.fixed_since.tolist()]
            all_broken = self.data.history.items_with_pattern("broke", self.data.history.items_of(row.metric))
            is_all = len(items) == len(all_broken)
            ids = "id:" + ",".join(literal(index.example(item)) for item in items)
            term = "is:broke" if is_all and not len(row.fixed_since) else ids
            self.post_message(ShowItems(f"metric:{literal(row.metric)} {term}"))
