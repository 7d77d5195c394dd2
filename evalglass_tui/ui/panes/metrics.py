"""The Metrics tab, and the search for causes that it shares with the Clusters tab."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.metrics.detail import metric_detail
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.presenter import Presenter
from evalglass_tui.present.text import Part, line, safe
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.transcripts.behaviour import known_behaviour
from evalglass_tui.ui.clipboard import copy
from evalglass_tui.ui.dialogs.slices import SlicesDialog
from evalglass_tui.ui.editor import open_in_editor
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import REPORT_BINDING, Pane, ShowItems

if TYPE_CHECKING:
    from evalglass_tui.review.movers import Movers

_SHOW_TOOLS = "screen.look_into('Tools')"
_SHOW_CONFUSION = "screen.look_into('Confusion')"


class MetricsPane(Pane[Items | RunSummary]):
    """Lists every metric, and explains the one under the cursor.

    It shows the run's stored summary while the scores are being read.
    """

    TITLE = "Metrics"
    BINDINGS = [
        Binding("enter", "open", "why", tooltip="List the items behind it"),
        Binding("W", _SHOW_TOOLS, "tools", tooltip="The agent's tools, their errors and pass rates"),
        Binding("L", "screen.label", "label", tooltip="Label a random sample of its items"),
        Binding("w", "what_if", "what if", tooltip="Try other gate settings"),
        Binding("c", "screen.compare", "compare", tooltip="Set the run beside others"),
        REPORT_BINDING,
        Binding("z", "zoom", "Explain it in sentences, on the whole screen", show=False),
        Binding("a", "all_items", "all items", tooltip="List all its items"),
        Binding("S", "slices", "slices", tooltip="Where its failures concentrate"),
        Binding("B", "screen.break_down", "breakdown", tooltip="Break the metrics down by a key, or by tool"),
        Binding("C", _SHOW_CONFUSION, "confusion", tooltip="The confusion matrix of its labels"),
        Binding("o", "others", "List the failures that no finding explains", show=False),
        Binding("e", "edit", "Open its evaluator in $EDITOR", show=False),
        Binding("y", "copy", "Copy its name", show=False),
    ]

    def __init__(self, jobs: Jobs, presenter: Presenter[Any, Any]) -> None:
        super().__init__(jobs)
        self._presenter = presenter
        self._marks: dict[str, Part] = {}
        self._slice_search = SliceSearch(self)

    def follow(self, items: Items, movers: "Movers | None") -> None:
        # Verification can change which gate is most urgent, and an untouched cursor should be on that one.
        is_untouched = isinstance(self.newest_data, RunSummary) and self.table.is_on_first_item
        self._marks = {}
        if movers is not None:
            from evalglass_tui.watch.present import metric_marks

            self._marks = metric_marks(movers)
        self.show(items)
        if is_untouched:
            self.table.action_end(-1)
        self.refresh_bindings()

    def changes_arrived(self) -> None:
        """Lists the metrics again with their changes. A cursor that is still at the top goes to the most urgent."""
        if self.newest_data is not None:
            is_untouched = self.display and not self._marks and self.table.is_on_first_item
            self.show(self.newest_data)
            if is_untouched:
                self.table.action_end(-1)

    def items_changed(self) -> None:
        self.when_looked_at(self.redraw_detail)

    def listing(self, data: Items | RunSummary) -> Listing[Metric]:
        if isinstance(data, RunSummary):
            return metrics_listing(data.metrics.values(), data.trusted)
        return metrics_listing(data.run.metrics.values(), data.run.trusted, data.changes, self._marks)

    def detail(self, data: Items | RunSummary, item: Metric) -> Piece:
        if isinstance(data, RunSummary):
            return line(("These are the stored numbers. The scores are being read to check them.", "muted"))
        self._slice_search.start_ranking(data, item.name)
        return metric_detail(data, item, self._presenter.metric_panels(item), in_sentences=self.zoomed)

    def _items_and_metric(self) -> tuple[Items, Metric] | None:
        """Returns the run's items and the metric under the cursor, or None while either is missing."""
        return (self.data, self.table.item) if isinstance(self.data, Items) and self.table.item else None

    @property
    def current_metric(self) -> str | None:
        return self.table.item.name if self.table.item else None

    def is_worth_a_hint(self, action: str) -> bool:
        if action not in (_SHOW_TOOLS, _SHOW_CONFUSION):
            return True
        if (current := self._items_and_metric()) is None:
            return False
        items, metric = current
        behaviour = known_behaviour(items.examples)
        return bool(
            behaviour and behaviour.of_kind("tool") if action == _SHOW_TOOLS else items.known_confusion(metric.name)
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "edit":
            return not isinstance(self.data, Items) or self.data.run.ref.features.has_evaluator_files
        return super().check_action(action, parameters)

    def action_open(self) -> None:
        if current := self._items_and_metric():
            items, metric = current

            def show_top_cause() -> None:
                self._show_items(items, metric, items.filter_for_top_cause(metric.name))

            if items.main_trouble(metric.name):
                self._slice_search.when_ranked(items, metric.name, show_top_cause)
            else:
                self.action_all_items()

    def action_others(self) -> None:
        if current := self._items_and_metric():
            items, metric = current
            name = metric.name

            def show_the_rest() -> None:
                self._show_slice(items.rankings(name)[0].filter_for(None))

            self._slice_search.when_ranked(items, name, show_the_rest)

    def action_all_items(self) -> None:
        if current := self._items_and_metric():
            items, metric = current
            self._show_items(items, metric, items.filter_for_metric(metric.name))

    def _show_items(self, items: Items, metric: Metric, query: str) -> None:
        names = (metric.name, *metric.made_from)
        if metric.is_run_level and not any(len(items.scores.rows_of(name)) for name in names):
            self.notify(f"The run holds no items for {metric.name}.")
        else:
            self.post_message(ShowItems(query))

    def action_slices(self) -> None:
        if current := self._items_and_metric():
            items, metric = current
            name = metric.name

            def offer() -> None:
                self.app.push_screen(SlicesDialog(items.rankings(name), items.run.metric_title(name)), self._show_slice)

            self._slice_search.when_ranked(items, name, offer)

    def _show_slice(self, query: str | None) -> None:
        if query:
            self.post_message(ShowItems(query))

    def action_what_if(self) -> None:
        from evalglass_tui.ui.dialogs.form import FormDialog

        if current := self._items_and_metric():
            items, metric = current
            with self.reporting_errors():
                self.app.push_screen(FormDialog(self._presenter.what_if(items.run, metric)))

    def action_copy(self) -> None:
        if metric := self.table.item:
            copy(self.app, safe(metric.name), metric.name)

    def action_edit(self) -> None:
        if current := self._items_and_metric():
            _, metric = current
            with self.reporting_errors():
                if metric.evaluator_file is None:
                    raise UserError("Its evaluator is not a file of this project.")
                open_in_editor(self.app, metric.evaluator_file, 1)


class SliceSearch:
    """Ranks the slices of a metric in the background, and redraws a pane's detail when they are known."""

    def __init__(self, pane: Pane[Any]) -> None:
        self._pane = pane
        self._busy_with: Items | None = None

    def start_ranking(self, items: Items, metric: str) -> None:
        """Starts to rank a metric's slices, and then to survey it, unless that is done or these items are being read.

        A ranking that has begun is finished first, since the next metric can use the text that it reads.
        """
        if self._busy_with is not items and not (items.is_ranked(metric) and items.is_surveyed(metric)):
            self._busy_with = items
            work = partial(items.survey if items.is_ranked(metric) else items.rankings, metric)
            start = partial(self._pane.jobs.start, f"causes for {self._pane.TITLE}", work)
            # The job starts after the refresh, or it would slow the drawing.
            self._pane.call_after_refresh(start, self._ranking_done, holds_keys=False)

    def _ranking_done(self, _: object) -> None:
        self._busy_with = None
        self._pane.refresh_bindings()  # the hints and the tabs follow what has been found
        self._pane.redraw_detail()  # this starts the next ranking, if the cursor has moved on

    def when_ranked(self, items: Items, metric: str, act: Callable[[], object]) -> None:
        """Calls `act` once the metric's slices are ranked, unless the user has turned to something else by then."""
        pane = self._pane
        key = self._pane.table.item_key

        def act_if_wanted(_: object) -> None:
            if pane.display and pane.screen.is_current and pane.table.item_key == key:
                act()

        if items.is_ranked(metric):
            act()
        else:
            pane.jobs.start("wait for causes", partial(items.rankings, metric), act_if_wanted)
