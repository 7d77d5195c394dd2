"""One run of any format, in the tabs that its format asks for. It can follow the files as new runs land."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.catalog import Catalog
from evalglass_tui.comparing import parent_choices
from evalglass_tui.errors import UserError
from evalglass_tui.formats.base import Format
from evalglass_tui.formats.presenter import Presenter, StandardTab, Tab
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.present.badges import loud_badge
from evalglass_tui.present.notes.unseen import notes_line
from evalglass_tui.present.runs.checks import checks_view
from evalglass_tui.present.runs.header import alert, run_header, title
from evalglass_tui.present.text import line
from evalglass_tui.present.views import RunsView, View
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.dialogs.palette import Command
from evalglass_tui.ui.editor import open_in_editor
from evalglass_tui.ui.history_loader import HistoryLoader
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.agreement import AgreementPane
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.panes.breakdown import BreakdownPane
from evalglass_tui.ui.panes.diff import CompareOnce, DiffPane
from evalglass_tui.ui.panes.history import HistoryPane
from evalglass_tui.ui.panes.metrics import ClustersPane, MetricsPane
from evalglass_tui.ui.panes.runs import RunsViewPane
from evalglass_tui.ui.panes.scores import ItemsPane, ShowItems
from evalglass_tui.ui.panes.timeline import TimelinePane, WatchStrip, iteration_choice
from evalglass_tui.ui.panes.view import OuterViewPane, ViewPane
from evalglass_tui.ui.screens.noting import NotingScreen
from evalglass_tui.watch.present import agreement_line, watch_line, why_stale
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import Watcher, WatchPlan

P = TypeVar("P", bound=Pane[Any])


class RunScreen(NotingScreen):
    BINDINGS = [
        Binding("R", "rerun", "rerun", tooltip="Run the command now"),
        Binding("E", "edit_crash", "Open the line that crashed in $EDITOR", show=False),
        Binding("f", "follow", "Follow new runs, or pause", show=False),
        Binding("ctrl+r", "reload", "Read the run again", show=False),
        Binding("slash", "filter", "filter", tooltip="Filter and search the items"),
        Binding("d", "diff", "diff", tooltip="Compare with its parent"),
        Binding("r", "app.pick", "runs", tooltip="Choose another run"),
        Binding("P", "explain_no_promotion", show=False),
    ]

    def __init__(self, format: Format[Any], ref: RunRef | None, options: Options, started_on: Sequence[RunRef]) -> None:
        """With no ref, it waits for a watcher."""
        super().__init__()
        self.format, self._ref, self._options = format, ref, options
        self.shown: RunSummary | None = None
        self.watcher: Watcher | None = None
        self._reviewer, presenter = format.reviewer(), format.presenter()
        self.signs, self._strip = presenter.signs, WatchStrip()
        self._timeline = TimelinePane(self.jobs, can_diff="Diff" in presenter.tabs)
        tabs = [self._pane_for(tab, presenter, started_on) for tab in presenter.tabs]
        self.agreement = AgreementPane(self.jobs, self._reviewer)
        self.panes = [*tabs, self._timeline, *(pane.inner for pane in tabs if pane.inner), self.agreement]
        self._diff = self._pane(DiffPane)
        self._history = HistoryLoader(self.jobs, "read the history", options.config, self.items_changed)

    def _pane_for(self, tab: Tab, presenter: Presenter[Any, Any], started_on: Sequence[RunRef]) -> Pane[Any]:
        jobs, options = self.jobs, self._options
        if isinstance(tab, RunsView):
            return RunsViewPane(jobs, tab, started_on, options.config)
        if isinstance(tab, View):
            return OuterViewPane(jobs, tab, tab.inner) if tab.inner else ViewPane(jobs, tab)
        parents = parent_choices(self._reviewer, options.parent)
        standard: dict[StandardTab, Callable[[], Pane[Any]]] = {
            "Metrics": lambda: MetricsPane(jobs, presenter, BreakdownPane(jobs, parents[0], options.config)),
            "Clusters": lambda: ClustersPane(jobs, presenter),
            "Items": lambda: ItemsPane(jobs, options, parents if "Diff" in presenter.tabs else ()),
            "Diff": lambda: DiffPane(jobs, self._reviewer, options),
            "Checks": lambda: ViewPane(jobs, checks_view(presenter.check_sections)),
            "History": lambda: HistoryPane(jobs, options.config, can_diff="Diff" in presenter.tabs),
        }
        return standard[tab]()

    def _pane(self, kind: type[P]) -> P | None:
        return next((pane for pane in self.panes if isinstance(pane, kind)), None)

    def compose(self) -> ComposeResult:
        *above, status = super().compose()
        yield from (*above, self._strip, status)

    def on_mount(self) -> None:
        self._explain_emptiness("Reading…")
        self.shown = self.format.stored_summary(self._ref) if self._ref else None
        if self.shown and (metrics := self._pane(MetricsPane)):
            metrics.show(self.shown)
        self.call_after_refresh(self._load)

    def _explain_emptiness(self, why: str) -> None:
        for pane in self.panes:
            if pane is not self._timeline:
                pane.explain_emptiness(why)

    def _load(self, find_again: bool = False) -> None:
        """In two steps, so that the verified numbers do not wait for the examples."""
        ref, catalog = self._ref, Catalog(self._options.config)
        if ref is None or self.watcher:  # a watcher sees to it
            return

        def verify() -> Items:
            run = catalog.load(catalog.find_again(ref) if find_again else ref)
            return Items(
                run, replace(Examples.none(run.scores, "The sources are being read."), is_being_read=True)
            ).prepared()

        def verified(items: Items) -> None:
            self._swap_in(items)
            self.jobs.start("load", lambda: Items(items.run, catalog.examples(items.run)).prepared(), joined)

        def joined(items: Items) -> None:
            self._swap_in(items)
            self._history.read_for(items)

        def failed(error: UserError) -> None:
            self.shown = RunSummary.unreadable(ref, error)
            self._explain_emptiness(f"{error}. Press r to choose another run, or ctrl+r to try again.")
            self.refresh_bars()

        self.jobs.start("load", verify, verified, failed)

    def _swap_in(self, items: Items, movers: Movers | None = None) -> None:
        self.items, self.shown, self._ref = items, items.run, items.run.ref
        with self.app.batch_update():
            for pane in self.panes:
                pane.follow(items, movers)
            self.refresh_bars()

    def watched(self, watcher: Watcher) -> None:
        """Called on the interface thread, whenever the watcher may have something new."""
        if not self.jobs.owner_is_up:
            return
        self.watcher, self._timeline.has_tab, follower = watcher, True, watcher.follower
        if (shown := follower.shown) is None and self._ref is None:
            start = "Press R to run the command, or save an input." if watcher.plan.command else "It will show here."
            if watcher.plan.runs_once:
                start = "Press R to run the command again." if watcher.failure else "The command is running."
            self._explain_emptiness(f"No run in {watcher.plan.scope.top} yet. {start}")
        elif shown is not None and shown is not self.items and shown.run.ref.format == self.format.name:
            self._offer_iteration()
            self._swap_in(shown, follower.movers)
        if shown is not None and shown is self.items and not watcher.is_saving:  # the history reads what is saved
            self._history.read_for(shown)
        self._timeline.show(watcher)
        self._strip.report(None if self.pane is self._timeline else watcher)
        self.refresh_bars()

    def _offer_iteration(self, prefer: bool = False) -> None:
        if self._diff and self.watcher:
            timeline = self.watcher.follower.timeline
            iteration = timeline.parent_of_newest(timeline.pinned)
            self._diff.offer_iteration(iteration_choice(timeline, iteration) if iteration else None, prefer)

    def header(self, width: int) -> Text:
        if self.shown and self.shown.status != "unreadable":
            return run_header(self.shown, width, stale=self.watcher is not None and bool(why_stale(self.watcher)))
        if self.watcher:
            return line(title(self.watcher.plan.scope.top.name), ("  waiting for a run", "muted"))
        return line(title(self._ref.name if self._ref else ""), "  ", loud_badge("unreadable") if self.shown else None)

    def alerts(self) -> list[Text]:
        about_run = alert(self.shown) if isinstance(self.shown, Run) else None
        iterations = self.watcher.follower.timeline.iterations if self.watcher else ()
        about_notes = notes_line(self.items, agreement_line(iterations[-1]) if iterations else None)
        return list(filter(None, [watch_line(self.watcher) if self.watcher else None, about_notes, about_run]))

    def go_to(self, pane: Pane[Any]) -> None:
        if self._diff and pane not in (self._diff, self._diff.inner):
            self._diff.drop_pick()
        super().go_to(pane)
        self._strip.report(None if pane is self._timeline else self.watcher)

    def action_tab(self, index: int) -> None:
        if self._diff and index < len(self.tabs):
            self._diff.drop_pick()
        super().action_tab(index)

    def on_show_items(self, message: ShowItems) -> None:
        if items := self._pane(ItemsPane):
            self.drill(items, items.bookmark())
            items.narrow_to(message.query)

    def on_compare_once(self, message: CompareOnce) -> None:
        if self._diff:
            self._diff.pick(message.candidate, message.choice)
            self.drill(self._diff)

    def on_diff_pane_promoted(self) -> None:
        self._load()

    def on_timeline_pane_pinned(self) -> None:
        self._offer_iteration(prefer=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_possible = {
            "rerun": self.watcher is not None and self.watcher.plan.command is not None,
            "edit_crash": self.watcher is not None and self.watcher.crash is not None,
            "reload": self.watcher is None,
            "diff": self._diff is not None and self.pane not in (self._diff, self._diff.inner),
            "explain_no_promotion": not self._reviewer.has_baselines,
        }
        return is_possible[action] if action in is_possible else super().check_action(action, parameters)

    def action_filter(self) -> None:
        self.on_show_items(ShowItems(""))
        if items := self._pane(ItemsPane):
            items.action_filter()

    def action_diff(self) -> None:
        if self._diff:
            self.drill(self._diff)

    def action_explain_no_promotion(self) -> None:
        self.notify(self._reviewer.why_no_promotion)

    def action_reload(self) -> None:
        self._history.forget()
        self._load(find_again=True)

    def action_rerun(self) -> None:
        if self.watcher:
            self.watcher.rerun_now()

    def action_edit_crash(self) -> None:
        if self.watcher and (crash := self.watcher.crash):
            with self.pane.reporting_errors():
                open_in_editor(self.app, crash.file, crash.line)

    def action_follow(self) -> None:
        if self.watcher:
            self.watcher.toggle_pause()
        elif ref := self._ref:
            top = ref.folder if ref.folder and not (ref.is_a_folder and ref.role == "latest") else ref.path.parent
            runner, series = (ref.format, ref.series) if ref.is_log else (None, None)
            plan = WatchPlan(WatchScope(top, self._options.config, runner=runner, series=series), saves_context=False)
            watcher: Watcher = Watcher(plan, lambda: self.watched(watcher), self.jobs.in_thread)
            self.jobs.cancel("load")
            self.watched(watcher)
            self.run_worker(cast(Any, watcher.watch), group="watch")

    def commands(self) -> Iterator[Command]:
        yield from super().commands()
        if metrics := self._pane(MetricsPane):
            for metric in self.shown.metrics.values() if self.shown else ():
                yield f"Metric: {metric.title}", partial(self._go_to_row, metrics, metric.name)

    def _go_to_row(self, pane: Pane[Any], key: str) -> None:
        self.go_to(pane)
        pane.go_to_row(key)
