"""The screen for one run of any format."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from evalglass_tui.errors import OpenQuestion, UserError
from evalglass_tui.files.paths import SETTINGS_FILE, short_path
from evalglass_tui.formats.base import Format
from evalglass_tui.model.columns import ColumnChoice
from evalglass_tui.model.measurement import MetricChange
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.present.badges import loud_badge
from evalglass_tui.present.notes.items import notes_line
from evalglass_tui.present.runs.header import alert, reading_line, run_header, title
from evalglass_tui.present.text import line
from evalglass_tui.settings.file import find_settings, folder_for_new_settings
from evalglass_tui.triage.items import Items
from evalglass_tui.ui import loading
from evalglass_tui.ui.dialogs.palette import Command
from evalglass_tui.ui.editor import open_in_editor
from evalglass_tui.ui.loading import HistoryLoader
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import Pane, ShowItems
from evalglass_tui.ui.screens.noting import NotingScreen
from evalglass_tui.ui.screens.pane_maker import PaneMaker

if TYPE_CHECKING:  # the first screen does not wait for these
    from evalglass_tui.review.movers import Movers
    from evalglass_tui.ui.panes.breakdown import BreakdownPane
    from evalglass_tui.ui.panes.diff import CompareOnce, DiffPane
    from evalglass_tui.ui.panes.metrics import MetricsPane
    from evalglass_tui.ui.panes.scores import ItemsPane
    from evalglass_tui.ui.panes.timeline import WatchDisplay
    from evalglass_tui.watch.watcher import Watcher


@dataclass
class Reopen(Message):
    """Asks for a file to be opened anew, now that it holds these runs."""

    path: Path
    refs: Sequence[RunRef]


class RunScreen(NotingScreen):
    """Shows one run in tabs. It can follow the files as new runs land."""

    BINDINGS = [
        Binding("R", "rerun", "rerun", tooltip="Run the command now"),
        Binding("E", "edit_crash", "Open the line that crashed in $EDITOR", show=False),
        Binding("f", "follow", "Follow new runs, or pause", show=False),
        Binding("ctrl+r", "reload", "Read the run again", show=False),
        Binding("O", "columns", "columns", tooltip="Say which of the table's columns is what"),
        Binding("slash", "filter", "filter", tooltip="Filter and search the items"),
        Binding("d", "diff", "diff", tooltip="Compare with its parent"),
        Binding("c", "compare", "compare", tooltip="Set it beside the runs before it, or the others in its file"),
        Binding("r", "app.pick", "runs", tooltip="Choose another run"),
        Binding("X", "report", "report", tooltip="Write an HTML report of what is in view"),
        Binding("P", "explain_promotion", show=False),
    ]

    def __init__(
        self, format: Format[Any], run: Items | RunRef | None, options: Options, started_on: Sequence[RunRef]
    ) -> None:
        """Makes the screen for a run that has been read (Items), or that it must read itself (RunRef).

        With None for the run, it waits for a watcher. `started_on` are the runs that the explorer was started on.
        """
        super().__init__()
        self.format = format
        self._options = options
        self.items = run if isinstance(run, Items) else None
        self._ref = run.run.ref if isinstance(run, Items) else run
        self.shown: RunSummary | None = None if self.items is None else self.items.run
        """The run that the header describes. Until the run is read, it is the stored summary, if there is one."""
        self._movers: Movers | None = None
        self._compared_items: Items | None = None
        self._why_empty = "Reading…" if self.items is None else ""
        self._watcher_display: WatchDisplay | None = None
        self._pane_maker = PaneMaker(self.jobs, format, options, started_on)
        self.tabs = list(self._pane_maker.tabs)
        self.signs = self._pane_maker.presenter.signs
        self._history_loader = HistoryLoader(self.jobs, "read the history", options, self.items_changed)

    @property
    def watcher(self) -> "Watcher | None":
        return self._watcher_display.watcher if self._watcher_display else None

    def make_pane(self, title: str) -> Pane[Any]:
        return self._pane_maker.make(title)

    def is_worth_a_tab(self, title: str) -> bool:
        if title == "Clusters":
            return self.items is not None and self._pane_maker.presenter.has_clusters(self.items)
        if title == "Checks":
            run = self.shown
            return run is not None and (bool(run.notices) or any(check.status != "ok" for check in run.checks))
        return True

    def set_up_pane(self, pane: Pane[Any]) -> None:
        if self._why_empty:
            pane.explain_emptiness(self._why_empty)
        elif self.items is not None:
            pane.follow(self.items, self._movers)

    def on_mount(self) -> None:
        if self.items is not None:
            self.pane.catch_up()
            self.call_after_refresh(self._read_the_past, self.items)
            return
        self.shown = self.format.stored_summary(self._ref) if self._ref else None
        if self.shown and "Metrics" in self.tabs:
            self.pane_titled("Metrics").show(self.shown)
        self.call_after_refresh(self._load)

    def _explain_emptiness(self, why: str) -> None:
        """Shows `why` in place of the list in every pane but the Watch tab, and in those made later."""
        self._why_empty = why
        for pane in self.panes:
            if pane is not self.pane_if_made("Watch"):
                pane.explain_emptiness(why)

    def _load(self, find_again: bool = False) -> None:
        """Reads the run in the background. With `find_again`, it first looks the run up afresh."""
        if (ref := self._ref) is None or self.watcher:  # a watcher loads the runs itself
            return

        workspace = self._options.new_workspace()

        def find() -> RunRef:
            return workspace.catalog.find_again(ref) if find_again else ref

        def failed(error: UserError) -> None:
            self.shown = RunSummary.unreadable(ref, error)
            if isinstance(error, OpenQuestion):
                self._explain_emptiness(f"{error}. Press O to say which column is what.")
                self._choose_roles(error)
            else:
                self._explain_emptiness(f"{error}. Press r to choose another run, or ctrl+r to try again.")
            self.refresh_bars()

        loading.read_in_background(self.jobs, find, workspace, self._loaded, failed)

    def _loaded(self, items: Items) -> None:
        self._swap_in(items)
        if not items.examples.is_being_read:
            self._read_the_past(items)

    def _read_the_past(self, items: Items) -> None:
        """Starts to read the run's parent and its history, unless that has been started for these items."""

        def compared(changes: Mapping[str, MetricChange] | None, why_none: str = "") -> None:
            if changes is None:  # there is no parent, so the screen is right as it is
                return
            items.changes, items.why_no_changes = changes, why_none
            if (metrics := self.pane_if_made("Metrics")) and items is self.items:
                cast("MetricsPane", metrics).changes_arrived()

        if items is not self._compared_items and "Diff" in self.tabs:
            self._compared_items = items
            work = partial(self._options.new_workspace().changes, items, self._options.parent)
            self.jobs.start(
                "compare with the parent", work, compared, lambda error: compared({}, str(error)), holds_keys=False
            )
        self._history_loader.read_for(items)

    def _swap_in(self, items: Items, movers: "Movers | None" = None) -> None:
        """Makes these items the open run, and passes them to every pane."""
        self.items = items
        self.shown = items.run
        self._ref = items.run.ref
        self._movers = movers
        self._why_empty = ""
        with self.app.batch_update():
            for pane in self.panes:
                pane.follow(items, movers)
            self.refresh_bars()

    def update_from_watcher(self, watcher: "Watcher") -> None:
        """Shows the watcher's newest run and its state.

        It is called on the interface thread, whenever the watcher may have something new.
        """
        from evalglass_tui.ui.panes.timeline import WatchDisplay

        if not self.jobs.is_owner_open:
            return
        self._watcher_display = self._watcher_display or WatchDisplay(self, watcher)
        shown = watcher.follower.shown
        if shown is None and self._ref is None:
            self._explain_emptiness(self._watcher_display.why_no_run)
        elif shown is not None and shown is not self.items and shown.run.ref.format == self.format.name:
            self._watcher_display.offer_iteration()
            self._swap_in(shown, watcher.follower.movers)
        # The history reads what the watcher saves, so it waits until the saving is done.
        if shown is not None and shown is self.items and not watcher.is_saving:
            self._read_the_past(shown)
        self._watcher_display.redraw()
        self.refresh_bars()

    def header(self, width: int) -> Text:
        if self.shown and self.shown.status != "unreadable":
            is_stale = self._watcher_display is not None and self._watcher_display.is_stale
            return run_header(self.shown, width, stale=is_stale)
        if self.watcher:
            return line(title(self.watcher.plan.scope.top.name), ("  waiting for a run", "muted"))
        name = self._ref.name if self._ref else ""
        return line(title(name), "  ", loud_badge("unreadable") if self.shown else None)

    def alerts(self) -> list[Text]:
        watch = self._watcher_display
        run_alert = alert(self.shown) if isinstance(self.shown, Run) else None
        notes_alert = notes_line(self.items, watch.agreement_line if watch else None)
        watch_alert = watch.state_line if watch else None
        reading = reading_line(self.shown) if self.shown else None
        greeting = line((self._options.greeting, "accent")) if self._is_on_first_tab else None
        return list(
            filter(None, [watch_alert, notes_alert, run_alert, reading and line(("O ", "key"), reading), greeting])
        )

    @property
    def _diff_pane(self) -> "DiffPane":
        return cast("DiffPane", self.pane_titled("Diff"))

    @property
    def _items_pane(self) -> "ItemsPane":
        return cast("ItemsPane", self.pane_titled("Items"))

    async def go_to(self, pane: Pane[Any]) -> bool:
        if self.pane_if_made("Diff") and pane not in self._diff_pane.with_inner_pane:
            self._diff_pane.drop_pick()
        is_shown = await super().go_to(pane)
        if is_shown and self._watcher_display:
            self._watcher_display.redraw()
        return is_shown

    async def action_tab(self, index: int) -> None:
        if self.pane_if_made("Diff") and index < len(self.tabs):
            self._diff_pane.drop_pick()
        await super().action_tab(index)

    async def on_show_items(self, message: ShowItems) -> None:
        await self._show_items(message.query)

    async def _show_items(self, query: str) -> bool:
        """Goes to the Items tab as `drill` does, and narrows it to a filter."""
        is_shown = await self.drill(self._items_pane, self._items_pane.bookmark())
        if is_shown:
            self._items_pane.narrow_to(query)
        return is_shown

    async def on_compare_once(self, message: "CompareOnce") -> None:
        self._diff_pane.pick(message.candidate, message.choice)
        await self.drill(self._diff_pane)

    def on_diff_pane_promoted(self) -> None:
        self._load()

    def on_timeline_pane_pinned(self) -> None:
        if self._watcher_display:
            self._watcher_display.offer_iteration(prefer=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_possible = {
            "rerun": self.watcher is not None and self.watcher.plan.command is not None,
            "edit_crash": self.watcher is not None and self.watcher.crash is not None,
            "columns": self.format.features.has_columns and self._ref is not None and self._ref.role != "baseline",
            "reload": self.watcher is None,
            "diff": "Diff" in self.tabs
            and not (self.pane_if_made("Diff") and self.pane in self._diff_pane.with_inner_pane),
        }
        return is_possible[action] if action in is_possible else super().check_action(action, parameters)

    async def action_filter(self) -> None:
        if await self._show_items(""):
            self._items_pane.action_filter()

    async def action_diff(self) -> None:
        await self.drill(self._diff_pane)

    def action_compare(self) -> None:
        from evalglass_tui.ui.panes.runs import CompareRuns

        if self.items is not None:
            from evalglass_tui.workspace.comparing import runs_to_compare

            find = partial(runs_to_compare, self._options.new_workspace(), self.items.run)
            self.jobs.start("find runs to compare", find, lambda refs: self.post_message(CompareRuns(refs)), self._say)

    def _say(self, error: UserError) -> None:
        self.notify(str(error))

    async def action_break_down(self) -> None:
        if self.items is not None and (metric := self.pane.current_metric):
            breakdown = cast("BreakdownPane", self.pane_titled("Breakdown"))
            if await self.mount_once(breakdown):
                breakdown.choose_key_for(metric)

    def action_explain_promotion(self) -> None:
        can_promote = self.format.features.has_baseline
        self.notify("To promote, press P on the Diff tab." if can_promote else self.format.why_no_promotion)

    def action_report(self) -> None:
        from evalglass_tui.ui.reporting import offer_report

        diff = self._diff_pane if self.pane_if_made("Diff") else None
        with self.pane.reporting_errors():
            offer_report(self, self.items, diff, self._options)

    def action_reload(self) -> None:
        self._history_loader.forget()
        self._load(find_again=True)

    def action_columns(self) -> None:
        self._choose_roles()

    def _choose_roles(self, question: OpenQuestion | None = None) -> None:
        """Opens the dialog of columns. Other roles can give a file other runs, so after a save it is opened anew."""
        from evalglass_tui.ui.dialogs.columns import ColumnsDialog

        if (ref := self._ref) is None:
            return
        folder = ref.path.parent
        settings = (
            find_settings(folder, self._options.lookup.settings) or folder_for_new_settings(folder) / SETTINGS_FILE
        )

        def closed(has_saved: bool | None) -> None:
            if has_saved:
                self.notify(f"Saved to {short_path(settings)}.")
            if has_saved and not self.watcher:  # a watcher sees the settings change
                self.jobs.start(loading.LOAD_JOB, partial(self._options.new_workspace().catalog.find, ref.path), reopen)

        def reopen(refs: list[RunRef]) -> None:
            same = [found for found in refs if found.name == ref.name]
            self.post_message(Reopen(ref.path, same or refs))

        def ask(columns: list[ColumnChoice]) -> None:
            self.app.push_screen(ColumnsDialog(f"Columns of {ref.path.name}", columns, settings, question), closed)

        self.jobs.start("columns", partial(self.format.columns, ref), ask)

    def action_rerun(self) -> None:
        if self.watcher:
            self.watcher.rerun_now()

    def action_edit_crash(self) -> None:
        if self.watcher and (crash := self.watcher.crash):
            with self.pane.reporting_errors():
                open_in_editor(self.app, crash.file, crash.line)

    def action_follow(self) -> None:
        """Starts to watch for new runs where this one lies or, if already watching, pauses or resumes."""
        from evalglass_tui.watch.scope import WatchScope
        from evalglass_tui.watch.watcher import Watcher, WatchPlan

        if self.watcher:
            self.watcher.toggle_pause()
        elif ref := self._ref:
            top = ref.folder if ref.folder and not (ref.is_a_folder and ref.role == "latest") else ref.path.parent
            if ref.series_folders:
                top = Path(os.path.commonpath(ref.series_folders))
            runner, series = (ref.format, ref.series) if ref.features.is_known_by_series else (None, None)
            scope = WatchScope(
                ref.shown_path if ref.is_alone else top, self._options.lookup, series=series, runner=runner
            )
            plan = WatchPlan(scope, saves_context=False)
            watcher: Watcher = Watcher(plan, lambda: self.update_from_watcher(watcher), self.jobs.in_thread)
            self.jobs.cancel(loading.LOAD_JOB)
            self.update_from_watcher(watcher)
            self.run_worker(cast(Any, watcher.watch), group="watch")

    def commands(self) -> Iterator[Command]:
        yield from super().commands()
        if self.shown and "Metrics" in self.tabs:
            for metric in self.shown.metrics.values():
                yield f"Metric: {metric.title}", partial(self._go_to_metric, metric.name)

    async def _go_to_metric(self, name: str) -> None:
        if await self.go_to(self.pane_titled("Metrics")):
            self.pane.go_to_row(name)
