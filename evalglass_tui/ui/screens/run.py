"""One run, in tabs."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from rich.text import Text
from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.report import Preview, Run
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.numbers import short_path
from evalglass_tui.present.runs.header import alert, run_header
from evalglass_tui.review.comparing import ParentChoice
from evalglass_tui.review.context import examples_of
from evalglass_tui.review.parents import baseline_of, previous_of
from evalglass_tui.store.examples import Examples
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.dialogs.help import filter_help
from evalglass_tui.ui.dialogs.palette import Command
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.panes.checks import ChecksPane
from evalglass_tui.ui.panes.clusters import ClustersPane
from evalglass_tui.ui.panes.diff import DiffPane
from evalglass_tui.ui.panes.filtered import FilteredPane
from evalglass_tui.ui.panes.history import HistoryPane
from evalglass_tui.ui.panes.metrics import MetricsPane
from evalglass_tui.ui.panes.scores import ItemsPane, MoversPane, ShowItems
from evalglass_tui.ui.screens.following import FollowingScreen
from evalglass_tui.verify.preview import preview
from evalglass_tui.verify.run import open_run


def _parent_choices(given: RunRef | None) -> list[ParentChoice]:
    usual = [ParentChoice("the baseline", baseline_of), ParentChoice("the previous run", previous_of)]
    return [ParentChoice(short_path(given.shown_path), lambda run, cache: given), *usual] if given else usual


class RunScreen(FollowingScreen):
    BINDINGS = [
        Binding("slash", "filter", "filter", tooltip="Filter and search the items"),
        Binding("d", "diff", "diff", tooltip="Compare with the baseline"),
        Binding("r", "app.pick", "runs", tooltip="Choose another run"),
    ]

    def __init__(self, ref: RunRef | None, options: Options) -> None:
        super().__init__(ref, options)
        self.shown: Run | Preview | None = None
        self.metrics, self.clusters, self.checks = (
            MetricsPane(self.jobs),
            ClustersPane(self.jobs),
            ChecksPane(self.jobs),
        )
        self.items = ItemsPane(self.jobs, options.include_forbidden)
        self.diff = DiffPane(self.jobs, _parent_choices(options.parent), options.config)
        self.history = HistoryPane(self.jobs, options.config)
        self.movers = MoversPane(self.jobs, options.include_forbidden)
        self.panes = [self.metrics, self.clusters, self.items, self.diff, self.checks, self.history]
        self.panes += [self.timeline, self.movers]

    def show_at_once(self) -> None:
        self.shown = preview(self.ref, RunCache(self.options.config)) if self.ref else None
        if self.shown:
            self.metrics.show(self.shown)

    def load(self, ref: RunRef) -> None:
        """In two steps, so that the verified numbers do not wait for the sources."""

        def verify() -> Items:
            run = open_run(ref, RunCache(self.options.config))
            return Items(run, Examples.none(run.record, "The sources are being read.")).prepared()

        def verified(items: Items) -> None:
            self.swap_in(items)
            self.jobs.start("load", lambda: Items(items.run, examples_of(items.run)).prepared(), self.swap_in)

        self.jobs.start("load", verify, verified, self.failed)

    def swap_in(self, items: Items) -> None:
        # Verification can change which gate is most urgent, and an untouched cursor should be on that one.
        untouched = isinstance(self.shown, Preview) and self.metrics.table.cursor <= 1
        self.shown, self.unreadable = items.run, False
        with self.app.batch_update():
            for pane in (self.metrics, self.clusters, self.items):
                pane.show(items)
            self.checks.show(items.run)
            self.diff.follow(items)
            if self.pane is self.movers:
                self.diff.catch_up()  # it is hidden, but the list in view is made from it
            self.history.follow(items.run)
            if untouched:
                self.metrics.table.action_end(-1)
            self.refresh_bars()

    def more_help(self) -> Piece:
        return filter_help() if isinstance(self.pane, FilteredPane) else None

    def action_filter(self) -> None:
        self.on_show_items(ShowItems(""))
        self.items.action_filter()

    def failed(self, error: UserError) -> None:
        self.shown = None
        super().failed(error)

    def header(self, width: int) -> Text:
        return run_header(self.shown, width, self.is_stale) if self.shown else super().header(width)

    def alerts(self) -> list[Text]:
        found = alert(self.shown) if isinstance(self.shown, Run) else None
        return super().alerts() + ([found] if found else [])

    def on_show_items(self, message: ShowItems) -> None:
        self.drill(self.items, self.items.bookmark())
        self.items.narrow_to(message.query)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return (
            self.pane not in (self.diff, self.movers) if action == "diff" else super().check_action(action, parameters)
        )

    def action_diff(self) -> None:
        self.drill(self.diff)

    def on_diff_pane_compared(self, message: DiffPane.Compared) -> None:
        if message.movers is None:
            self.movers.explain_emptiness("The runs could not be compared. Press Esc to see why.")
        else:
            self.movers.show(message.movers)

    def on_diff_pane_show_movers(self, message: DiffPane.ShowMovers) -> None:
        self.drill(self.movers)
        self.movers.narrow_to(message.query)

    def on_diff_pane_promoted(self) -> None:
        self.action_reload()

    def on_history_pane_picked(self, message: HistoryPane.Picked) -> None:
        self.compare_once(message.candidate, ParentChoice("", lambda run, cache: message.parent))

    def compare_once(self, candidate: RunRef | None, choice: ParentChoice) -> None:
        self.diff.pick(candidate, choice)
        self.drill(self.diff)

    def go_to(self, pane: Pane[Any]) -> None:
        if pane not in (self.diff, self.movers):
            self.diff.drop_pick()
        super().go_to(pane)

    def action_tab(self, index: int) -> None:
        if index < len(self.tabs):
            self.diff.drop_pick()
        super().action_tab(index)

    def commands(self) -> Iterator[Command]:
        yield from super().commands()
        for name in self.shown.metrics if self.shown else ():
            yield f"Metric: {name}", partial(self._go_to_metric, name)

    def _go_to_metric(self, name: str) -> None:
        self.go_to(self.metrics)
        self.metrics.table.move_to(self.metrics.table.listing.index_of(name) or 0)
