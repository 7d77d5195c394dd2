"""Lists of runs, for the picker and for a format's own tab. They verify each run as it comes into view."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.runs.table import run_detail, run_key, run_matches, runs_listing
from evalglass_tui.present.text import line
from evalglass_tui.present.views import RunsView
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.widgets.filter_bar import FilterBar

if TYPE_CHECKING:
    from evalglass_tui.review.movers import Movers


class OpenRun(Message):
    """Asks the app to open a run."""

    def __init__(self, ref: RunRef) -> None:
        super().__init__()
        self.ref = ref


class CompareRuns(Message):
    """Asks the app to show these runs side by side."""

    def __init__(self, refs: Sequence[RunRef]) -> None:
        super().__init__()
        self.refs = refs


class RunsPane(Pane[Sequence[RunRef]]):
    TITLE = "Runs"
    BINDINGS = [
        Binding("enter", "open", "open", tooltip="Open this run"),
        Binding("space", "mark", "mark", tooltip="Mark a run to compare, or unmark it"),
        Binding("c", "compare", "compare", tooltip="Compare the marked runs, or the columns of this file"),
    ]

    def __init__(self, jobs: Jobs, top: Path, options: Options) -> None:
        super().__init__(jobs)
        self.summaries: dict[RunRef, RunSummary] = {}
        self._top = top
        self._options = options
        self._workspace = options.new_workspace()
        self._verifying: RunRef | None = None
        self._marked_keys: list[Hashable] = []

    def marked_runs(self, refs: Sequence[RunRef]) -> list[RunRef]:
        """Returns those of the runs that are marked, in the order in which they were marked."""
        by_key = {run_key(ref): ref for ref in refs} if self._marked_keys else {}
        return [by_key[key] for key in self._marked_keys if key in by_key]

    def chosen_runs(self) -> list[RunRef]:
        """Returns the marked runs and, if there are fewer than two, the one under the cursor as well."""
        marked = self.marked_runs(self.data or ())
        if len(marked) > 1:
            return marked
        with_cursor = filter(None, [*marked, self.table.item])
        return list(dict.fromkeys(with_cursor))

    def rebuild(self, data: Sequence[RunRef]) -> None:
        self.jobs.cancel(f"verify for {self.TITLE}")
        self.summaries = {}
        self._workspace = self._options.new_workspace()
        self._verifying = None
        listing = self.listing(data)
        first = next(filter(self.starts_on, data), None)
        self.swap_in(data, listing, self.table.item_key or (listing.key(first) if first else None))

    def starts_on(self, ref: RunRef) -> bool:
        """Whether the cursor may start on this run. It starts on the first such run."""
        return False

    def listing(self, data: Sequence[RunRef]) -> Listing[RunRef]:
        return runs_listing(data, self._top, lambda ref: self.summaries.get(ref), self.marked_runs(data))

    def detail(self, data: Sequence[RunRef], item: RunRef) -> Piece:
        summary = self.summaries.get(item)
        format_detail = self._workspace.presenter(item.format).summary_detail(summary) if summary else None
        return run_detail(item, summary, format_detail)

    def _runs_to_verify(self) -> list[RunRef]:
        """Returns the runs in view, the one under the cursor first."""
        return [self.table.item, *self.table.items_in_view]

    def on_table_moved(self) -> None:
        """Starts to verify the next run in view that has no summary, one run at a time."""
        if self._verifying is None and self.display:
            self._verifying = next((run for run in self._runs_to_verify() if run and run not in self.summaries), None)
            if ref := self._verifying:
                self.jobs.start(
                    f"verify for {self.TITLE}",
                    partial(self._summary_of, ref),
                    partial(self._verified, ref),
                    holds_keys=False,
                )

    def _summary_of(self, ref: RunRef) -> RunSummary:
        self._workspace.presenter(ref.format)  # imported here, to spare the interface thread
        return self._workspace.summary(ref)

    def _verified(self, ref: RunRef, summary: RunSummary) -> None:
        self.summaries[ref] = summary
        self._verifying = None
        self.relist()

    def relist(self) -> None:
        """Redraws the same runs, with their current summaries and marks."""
        if self.data is not None:
            self.swap_in(self.data, self.listing(self.data), self.table.item_key)

    def action_open(self) -> None:
        if self.table.item:
            self.post_message(OpenRun(self.table.item))

    def action_mark(self) -> None:
        if (key := self.table.item_key) is not None:
            keys = self._marked_keys
            self._marked_keys = [other for other in keys if other != key] if key in keys else [*keys, key]
            self.relist()

    def action_compare(self) -> None:
        chosen = self.chosen_runs()
        if len(chosen) == 1 and not self._marked_keys:
            chosen = [ref for ref in self.data or () if ref.path == chosen[0].path]
        if len(chosen) > 1:
            self.post_message(CompareRuns(chosen))
        else:
            self.notify("Mark two or more runs with space, then press c.")


class PickerPane(RunsPane):
    """The picker's list of runs, with a filter above it."""

    BINDINGS = [Binding("slash", "filter", "filter", tooltip="Filter by name, model, commit, verdict or date")]

    def __init__(self, jobs: Jobs, top: Path, options: Options) -> None:
        super().__init__(jobs, top, options)
        self._bar = FilterBar(lambda text: [])
        self._bar.input.placeholder = "name, model, commit, verdict or date"

    def compose(self) -> ComposeResult:
        yield self._bar
        yield from super().compose()

    @property
    def _query(self) -> str:
        return self._bar.input.value.strip()

    def listing(self, data: Sequence[RunRef]) -> Listing[RunRef]:
        if not self._query:
            return super().listing(data)
        kept = [ref for ref in data if run_matches(self._query, ref, self._top, self.summaries.get(ref))]
        listing = runs_listing(kept, self._top, self.summaries.get, self.marked_runs(data))
        return replace(listing, empty="No run matches. Press / to change the filter, or Esc to clear it.")

    def swap_in(self, data: Sequence[RunRef], listing: Listing[Any], key: Any) -> None:
        super().swap_in(data, listing, key)
        kept = sum(len(runs) for _, runs in listing.sections)
        unread = sum(ref not in self.summaries for ref in data)
        count = f"{kept:,} of {len(data):,}" + (f", {unread:,} still to read" if unread else "")
        if self._bar.is_mounted:
            self._bar.report(line((count if self._query else " ", "muted")))

    def _runs_to_verify(self) -> list[RunRef]:
        """Returns the runs in view and, with a filter, all others: a verdict or a commit is known only once read."""
        return [*super()._runs_to_verify(), *((self.data or ()) if self._query else ())]

    def on_input_changed(self) -> None:
        self.relist()

    def on_filter_bar_finished(self) -> None:
        self.take_focus()

    def action_filter(self) -> None:
        self.remove_class("zoomed")
        self._bar.edit()

    def reset(self) -> bool:
        had_a_filter = bool(self._query)
        self._bar.input.value = ""
        return had_a_filter


class RunsViewPane(RunsPane):
    """The pane for a format's `RunsView`, which lists other runs that belong with the open one."""

    def __init__(self, jobs: Jobs, view: RunsView[Any], started_on: Sequence[RunRef], options: Options) -> None:
        self.TITLE = view.title
        self._view = view
        self._started_on = started_on
        super().__init__(jobs, Path(), options)
        self._run: Run | None = None

    def follow(self, items: Items, movers: "Movers | None") -> None:
        self._run = items.run
        self.jobs.start(self.TITLE, partial(self._view.runs, items.run, self._started_on), self.show)

    def starts_on(self, ref: RunRef) -> bool:
        return self._view.starts_on(self._run, ref)

    def detail(self, data: Sequence[RunRef], item: RunRef) -> Piece:
        view_detail = self._view.detail(self._run, self.summaries[item]) if item in self.summaries else None
        return view_detail or super().detail(data, item)
