"""The review: concerns, metrics and changes against a parent."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from evalglass_tui.baseline.promotion import Promotion
from evalglass_tui.errors import UserError
from evalglass_tui.model.ref import Features, RunRef
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import stack
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.reviews.changes import ClusterChange
from evalglass_tui.present.reviews.concerns import MOST_NAMED
from evalglass_tui.present.reviews.metrics import WorseFinding
from evalglass_tui.present.reviews.overview import (
    Row,
    next_step,
    promotion_listing,
    review_listing,
    row_detail,
    run_name,
    which_run,
)
from evalglass_tui.review.advice import FlakyMovers, flaky_movers
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import Change, MetricDiff
from evalglass_tui.review.movers import MOVER_ORDERS, Movers, ReviewedMovers
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal, parse
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.loading import HistoryLoader
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import Drill, Pane
from evalglass_tui.ui.panes.scores import MoversPane
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView
from evalglass_tui.wording import listed
from evalglass_tui.workspace.parents import ParentChoice, parent_choices


def _among(metrics: Sequence[str]) -> str:
    """The filter term for a few metrics. Many would make the filter unreadable."""
    return f"metric:{','.join(map(literal, metrics))} " if 0 < len(metrics) <= MOST_NAMED else ""


class CompareOnce(Message):
    """Asks for one diff in place of the usual one. With no candidate, it is the run that is open."""

    def __init__(self, candidate: RunRef | None, choice: ParentChoice) -> None:
        super().__init__()
        self.candidate = candidate
        self.choice = choice


class DiffPane(Pane[ReviewedMovers]):
    TITLE = "Diff"
    BINDINGS = [
        Binding("enter", "open", "items", tooltip="List the items behind it"),
        Binding("z", "zoom", "details", tooltip="Read the row's details on the whole screen"),
        Binding("slash", "filter", "filter", tooltip="Filter and search the items that moved"),
        Binding("a", "all_movers", "all movers", tooltip="List every item that moved"),
        Binding("S", "slices", "Where the items that moved in this metric concentrate", show=False),
        Binding("b", "next_parent", "other parent", tooltip="Compare with another parent"),
        Binding("P", "promote", "promote", tooltip="Make the candidate the baseline"),
    ]
    inner: MoversPane

    class Promoted(Message):
        pass

    def __init__(self, jobs: Jobs, features: Features, options: Options) -> None:
        super().__init__(jobs)
        self.inner = MoversPane(jobs, options.include_forbidden)
        self._choices = parent_choices(features, options.parent)
        self._options = options
        self._can_promote = features.has_baseline
        self._open_run: Items | None = None
        self._picked: tuple[RunRef | None, ParentChoice] | None = None
        self._iteration: ParentChoice | None = None
        self._picked_history = HistoryLoader(jobs, "read the picked run's history", options, self._redraw)

    def follow(self, items: Items, movers: Movers | None) -> None:
        """The run is compared only once somebody looks."""
        self._open_run = items
        self.when_looked_at(self._compare)

    def items_changed(self) -> None:
        if self.data is not None:
            self.rebuild(self.data)

    def _redraw(self) -> None:
        self.items_changed()
        self.inner.items_changed()

    def offer_iteration(self, choice: ParentChoice | None, prefer: bool) -> None:
        """The iteration of watch mode to compare with. It comes first at the start, and then keeps its place."""
        old, self._iteration = self._iteration, choice
        choices = [choice if one is old else one for one in self._choices] if old else [choice, *self._choices]
        self._choices = list(filter(None, choices))
        if prefer:
            self._prefer(choice or self._choices[0])

    def pick(self, candidate: RunRef | None, choice: ParentChoice) -> None:
        """One pair in place of the usual ones."""
        self._picked = candidate, choice
        self.explain_emptiness("Comparing…")
        self.when_looked_at(self._compare)

    def drop_pick(self) -> None:
        """At once, or P could still promote the run that was picked."""
        if self._picked:
            self.jobs.cancel(self.TITLE)
            self.jobs.cancel("review for promotion")
            self._picked = None
            self.explain_emptiness("Comparing…")
            self._waiting_work = self._compare  # not now, since it is being left

    def _prefer(self, choice: ParentChoice) -> None:
        self._choices, self._picked = [choice, *(other for other in self._choices if other is not choice)], None
        self.when_looked_at(self._compare)

    @property
    def is_looked_at(self) -> bool:
        return self.display or self.inner.display

    def _compare(self) -> None:
        picked, choice = self._picked or (None, self._choices[0])
        if (candidate := picked or self._open_run) is not None:
            self.jobs.start(self.TITLE, partial(self._review, candidate, choice), self._compared, self._failed)

    def _review(self, candidate: Items | RunRef, choice: ParentChoice) -> ReviewedMovers:
        """Runs in a worker. The history is left to the screen, which reads it in the background."""
        workspace = self._options.new_workspace()
        if isinstance(candidate, RunRef):
            candidate = workspace.open(candidate)
        parent = workspace.parent(candidate.run, choice)
        movers = ReviewedMovers.of(workspace.review(candidate, parent.run, reads_history=False), parent, candidate)
        # These are cached. Working them out here spares the interface thread.
        _ = movers.diff.adjusted_p, parent.notebook
        for order in (MOVER_ORDERS[0], MOVER_ORDERS[-1]):
            movers.select(parse("is:changed"), order)
        return movers

    def _compared(self, movers: ReviewedMovers) -> None:
        self.rebuild(movers)
        self.inner.show(movers)
        if self._picked and self._picked[0]:
            self._picked_history.read_for(movers.candidate)

    def _failed(self, error: UserError) -> None:
        promoting = ", or P to promote this run" if self._can_promote else ""
        self.explain_emptiness(f"{error} Press b for another parent{promoting}.")
        self.inner.explain_emptiness("The runs could not be compared. Press Esc to see why.")

    def listing(self, data: ReviewedMovers) -> Listing[Row]:
        picked, choice = self._picked or (None, self._choices[0])
        against = f"against {choice.name}"
        if picked:
            new, old = data.diff.candidate, data.diff.parent
            against = f"{run_name(new, beside=old)} against {run_name(old, beside=new)}"
        return review_listing(replace(data.review, flaky=flaky_movers(data.diff, data.candidate.history)), against)

    def detail(self, data: ReviewedMovers, item: Row) -> Piece:
        return row_detail(data.review, data.diff, item)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._can_promote if action == "promote" else super().check_action(action, parameters)

    def _show_movers(self, query: str) -> None:
        self.post_message(Drill(self.inner, then=partial(self.inner.narrow_to, query)))

    def action_open(self) -> None:
        row = self.table.item
        if isinstance(row, Concern):
            self._show_movers(f"{_among(row.metrics)}is:{row.items}")
        elif isinstance(row, MetricDiff):
            self._show_movers(f"{_among([row.name])}is:changed")
        elif isinstance(row, WorseFinding):
            self._show_movers(row.ranking.filter_for(row.found))
        elif isinstance(row, FlakyMovers):
            self._show_movers("is:worse,better is:flaky")
        elif isinstance(row, Change):
            self._show_movers(f"{_among([row.metric])}is:changed")
        elif isinstance(row, ClusterChange):
            self._show_movers(_among(row.metrics) + (f"code:{literal(row.code)}" if row.after else "is:changed"))
        else:
            self.action_zoom()

    def action_all_movers(self) -> None:
        if self.data is not None:
            self._show_movers("is:changed")

    def action_filter(self) -> None:
        """Also while the runs are still being compared, or what is typed next would be taken for keys."""

        def begin() -> None:
            self.inner.narrow_to("is:changed ")
            self.inner.action_filter()

        self.post_message(Drill(self.inner, then=begin))

    def action_slices(self) -> None:
        row = self.table.item
        movers = self.data
        names = row.metrics if isinstance(row, Concern) else (row.name,) if isinstance(row, MetricDiff) else ()
        if movers is None or not names:
            self.notify("Move to a metric first.")
            return
        self.offer_slices(partial(movers.rankings, names[0]), movers.diff.metrics[names[0]].title, self._show_movers)

    def action_next_parent(self) -> None:
        if not self._picked:
            self._choices.append(self._choices.pop(0))
        self.explain_emptiness(f"Comparing with {self._choices[0].name}…")
        self._prefer(self._choices[0])

    def action_promote(self) -> None:
        """Always reviewed afresh against the baseline, whichever parent is on show."""
        candidate = self.data.candidate if self.data is not None else None if self._picked else self._open_run
        if candidate is not None:
            prepare = partial(self._options.new_workspace().promotion, candidate)
            self.jobs.start("review for promotion", prepare, self._ask)

    def _ask(self, promotion: Promotion) -> None:
        def answered(waivers: frozenset[str] | None) -> None:
            if waivers is not None:
                self.jobs.start("promote", partial(promotion.carry_out, waivers), promoted)

        def promoted(_: None) -> None:
            self.notify(f"Promoted. Commit {listed([file.name for file in promotion.files])}.")
            self.post_message(self.Promoted())

        self.app.push_screen(PromoteDialog(promotion), answered)


class PromoteDialog(Dialog[frozenset[str]]):
    """Gives back the waivers."""

    BINDINGS = [Binding("space", "waive", "waive"), Binding("y", "promote", "promote")]

    def __init__(self, promotion: Promotion) -> None:
        super().__init__(f"Promote {promotion.review.candidate.run_id} to {promotion.draft.file.name}")
        self._promotion = promotion
        self._review = promotion.review
        self._table = Table()
        self._next_step = TextView()

    def compose_body(self) -> ComposeResult:
        summary = TextView(stack(*which_run(self._promotion)))
        summary.can_focus = self._next_step.can_focus = False
        yield from (summary, self._table, self._next_step)

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        self._table.show(promotion_listing(self._promotion, self._review), self._table.item_key)
        self._next_step.show(next_step(self._promotion, self._review))
        self.on_table_moved()

    def on_table_moved(self) -> None:
        self.refresh_bindings()
        self.query_one("#hints").refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "promote":
            return not (self._promotion.refusal or self._review.open)
        return action != "waive" or (isinstance(self._table.item, Concern) and not self._promotion.refusal)

    def action_waive(self) -> None:
        concern = self._table.item
        own = {f"{concern.code}:{metric}" for metric in concern.metrics} or {concern.code}
        waivers = self._review.waivers
        self._review = self._promotion.review.waiving(waivers - own if concern.is_waived(waivers) else waivers | own)
        self._show()

    def action_promote(self) -> None:
        self.dismiss(self._review.waivers)
