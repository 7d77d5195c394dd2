"""The Diff tab, which reviews a run against a parent, and the dialog that promotes the run to be the baseline."""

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
    promoted_run_lines,
    promotion_listing,
    review_listing,
    row_detail,
    run_name,
)
from evalglass_tui.review.advice import FlakyMovers, flaky_movers
from evalglass_tui.review.behaviour import HabitChange
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import MetricDiff
from evalglass_tui.review.movers import MOVER_ORDERS, Movers, ReviewedMovers
from evalglass_tui.review.review import ReviewOptions
from evalglass_tui.review.structure import Change
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import any_of, literal, parse
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.loading import HistoryLoader
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import REPORT_BINDING, Drill, Pane
from evalglass_tui.ui.panes.scores import MoversPane
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView
from evalglass_tui.wording import join_with_and
from evalglass_tui.workspace.parents import ParentChoice, parent_choices
from evalglass_tui.workspace.promoting import promotion_of


class CompareOnce(Message):
    """Asks the screen for one diff in place of the usual one. With no candidate, the open run is the candidate."""

    def __init__(self, candidate: RunRef | None, choice: ParentChoice) -> None:
        super().__init__()
        self.candidate = candidate
        self.choice = choice


class DiffPane(Pane[ReviewedMovers]):
    """Lists a review's concerns, metrics and changes. Its inner pane lists the items that moved."""

    TITLE = "Diff"
    BINDINGS = [
        Binding("enter", "open", "items", tooltip="List the items behind it"),
        Binding("P", "promote", "promote", tooltip="Make the candidate the baseline"),
        Binding("z", "zoom", "details", tooltip="Read the row's details on the whole screen"),
        Binding("slash", "filter", "filter", tooltip="Filter and search the items that moved"),
        REPORT_BINDING,
        Binding("a", "all_movers", "all movers", tooltip="List every item that moved"),
        Binding("S", "slices", "Where the items that moved in this metric concentrate", show=False),
        Binding("b", "next_parent", "other parent", tooltip="Compare with another parent"),
    ]
    inner: MoversPane

    class Promoted(Message):
        """The candidate has been made the baseline."""

    def __init__(self, jobs: Jobs, features: Features, options: Options) -> None:
        super().__init__(jobs)
        self.inner = MoversPane(jobs, options.include_forbidden)
        self._choices = parent_choices(features, options.parent)
        """The parents to compare with. The first is the one in use."""
        self._options = options
        self._can_promote = features.has_baseline
        self._open_run: Items | None = None
        self._picked_pair: tuple[RunRef | None, ParentChoice] | None = None
        """The candidate and parent of a one-off diff. With no candidate, the open run is meant."""
        self._iteration_choice: ParentChoice | None = None
        self._picked_history = HistoryLoader(jobs, "read the picked run's history", options, self._redraw_both_panes)

    def follow(self, items: Items, movers: Movers | None) -> None:
        """Takes a new version of the open run, which is compared only once somebody looks."""
        self._open_run = items
        self.when_looked_at(self._compare)

    def items_changed(self) -> None:
        if self.data is not None:
            self.rebuild(self.data)

    def _redraw_both_panes(self) -> None:
        self.items_changed()
        self.inner.items_changed()

    def offer_iteration(self, choice: ParentChoice | None, prefer: bool) -> None:
        """Sets the iteration of watch mode that is among the parents to compare with, or removes it with None.

        The first iteration goes to the front of the choices, and each later one takes the place of the last. With
        `prefer`, the pane switches to it.
        """
        old_choice = self._iteration_choice
        self._iteration_choice = choice
        if old_choice:
            choices = [choice if other is old_choice else other for other in self._choices]
        else:
            choices = [choice, *self._choices]
        self._choices = list(filter(None, choices))
        if prefer:
            self._prefer(choice or self._choices[0])

    def pick(self, candidate: RunRef | None, choice: ParentChoice) -> None:
        """Compares this one pair of runs in place of the usual pair, until `drop_pick`."""
        self._picked_pair = candidate, choice
        self.explain_emptiness("Comparing…")
        self.when_looked_at(self._compare)

    def drop_pick(self) -> None:
        """Goes back to the usual pair. The diff is cleared at once, or P could still promote the picked run."""
        if self._picked_pair:
            self.jobs.cancel(self.TITLE)
            self.jobs.cancel("review for promotion")
            self._picked_pair = None
            self.explain_emptiness("Comparing…")
            self._waiting_work = self._compare  # not compared at once, since the user is leaving the pane

    def _prefer(self, choice: ParentChoice) -> None:
        """Moves a parent to the front of the choices, and compares the open run with it."""
        others = [other for other in self._choices if other is not choice]
        self._choices = [choice, *others]
        self._picked_pair = None
        self.when_looked_at(self._compare)

    @property
    def is_looked_at(self) -> bool:
        return self.display or self.inner.display

    @property
    def parent_choice(self) -> ParentChoice:
        """The parent that the open run is compared with."""
        return self._choices[0]

    def _compare(self) -> None:
        picked, choice = self._picked_pair or (None, self._choices[0])
        candidate = picked or self._open_run
        if candidate is not None:
            self.jobs.start(self.TITLE, partial(self._review, candidate, choice), self._show_review, self._show_failure)

    def _review(self, candidate: Items | RunRef, choice: ParentChoice) -> ReviewedMovers:
        """Returns the review of a candidate against a parent, with the items that moved.

        It runs in a worker. The history is left to the screen, which reads it in the background.
        """
        workspace = self._options.new_workspace()
        if isinstance(candidate, RunRef):
            candidate = workspace.open(candidate)
        parent = workspace.parent(candidate.run, choice)
        review = workspace.review(candidate, parent.run, ReviewOptions(base=choice.base), reads_history=False)
        movers = ReviewedMovers.of(review, parent, candidate)
        # These are cached. Working them out here spares the interface thread.
        _ = movers.diff.adjusted_p, parent.notebook
        for order in (MOVER_ORDERS[0], MOVER_ORDERS[-1]):
            movers.select(parse("is:changed"), order)
        return movers

    def _show_review(self, movers: ReviewedMovers) -> None:
        self.rebuild(movers)
        self.inner.show(movers)
        if self._picked_pair and self._picked_pair[0]:
            self._picked_history.read_for(movers.candidate)

    def _show_failure(self, error: UserError) -> None:
        promotion_hint = ", or P to promote this run" if self._can_promote else ""
        self.explain_emptiness(f"{error} Press b for another parent{promotion_hint}.")
        self.inner.explain_emptiness("The runs could not be compared. Press Esc to see why.")

    def listing(self, data: ReviewedMovers) -> Listing[Row]:
        picked, choice = self._picked_pair or (None, self._choices[0])
        against = f"against {choice.name_of(data.diff.parent.ref)}"
        if picked:
            new, old = data.diff.candidate, data.diff.parent
            against = f"{run_name(new, beside=old)} against {run_name(old, beside=new)}"
        flaky = flaky_movers(data.diff, data.review.falls, data.candidate.history)
        return review_listing(replace(data.review, flaky=flaky), against)

    def detail(self, data: ReviewedMovers, item: Row) -> Piece:
        return row_detail(data.review, data.diff, item)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._can_promote if action == "promote" else super().check_action(action, parameters)

    def _show_movers(self, query: str) -> None:
        self.post_message(Drill(self.inner, then=partial(self.inner.narrow_to, query)))

    def action_open(self) -> None:
        row = self.table.item
        if isinstance(row, Concern):
            self._show_movers(f"{_metric_term(row.metrics)}is:{row.items}")
        elif isinstance(row, MetricDiff):
            self._show_movers(f"{_metric_term([row.name])}is:changed")
        elif isinstance(row, WorseFinding):
            self._show_movers(row.ranking.filter_for(row.finding))
        elif isinstance(row, HabitChange):
            self._show_movers(row.filter)
        elif isinstance(row, FlakyMovers):
            self._show_movers("is:worse,better is:flaky")
        elif isinstance(row, Change):
            self._show_movers(f"{_metric_term([row.metric])}is:changed")
        elif isinstance(row, ClusterChange):
            term = f"code:{literal(row.code)}" if row.after else "is:changed"
            self._show_movers(_metric_term(row.metrics) + term)
        else:
            self.action_zoom()

    def action_all_movers(self) -> None:
        if self.data is not None:
            self._show_movers("is:changed")

    def action_filter(self) -> None:
        """Opens the list of movers, with the cursor in its filter.

        It does so even while the runs are still being compared, or what is typed next would be taken for commands.
        """

        def begin() -> None:
            self.inner.narrow_to("is:changed ")
            self.inner.action_filter()

        self.post_message(Drill(self.inner, then=begin))

    def action_slices(self) -> None:
        row = self.table.item
        movers = self.data
        names: Sequence[str] = ()
        if isinstance(row, Concern):
            names = row.metrics
        elif isinstance(row, MetricDiff):
            names = (row.name,)
        if movers is None or not names:
            self.notify("Move to a metric first.")
            return
        metric = names[0]
        self.offer_slices(partial(movers.rankings, metric), movers.diff.metrics[metric].title, self._show_movers)

    def action_next_parent(self) -> None:
        if not self._picked_pair:
            self._choices.append(self._choices.pop(0))
        self.explain_emptiness(f"Comparing with {self._choices[0].name}…")
        self._prefer(self._choices[0])

    def action_promote(self) -> None:
        """Reviews the candidate afresh against the baseline, whichever parent is on show, and offers to promote it."""
        candidate = None if self._picked_pair else self._open_run
        if self.data is not None:
            candidate = self.data.candidate
        if candidate is not None:
            base = self._options.parent.base if self._options.parent else ""
            prepare = partial(promotion_of, self._options.new_workspace(), candidate, None, ReviewOptions(base=base))
            self.jobs.start("review for promotion", prepare, self._confirm_promotion)

    def _confirm_promotion(self, promotion: Promotion) -> None:
        def answered(waivers: frozenset[str] | None) -> None:
            if waivers is not None:
                self.jobs.start("promote", partial(promotion.carry_out, waivers), promoted)

        def promoted(_: None) -> None:
            self.notify(f"Promoted. Commit {join_with_and([file.name for file in promotion.files])}.")
            self.post_message(self.Promoted())

        self.app.push_screen(PromoteDialog(promotion), answered)


def _metric_term(metrics: Sequence[str]) -> str:
    """Returns a filter term for these metrics, followed by a space.

    It is empty if there are no metrics, or so many that they would make the filter unreadable.
    """
    return f"{any_of('metric:', metrics)} " if 0 < len(metrics) <= MOST_NAMED else ""


class PromoteDialog(Dialog[frozenset[str]]):
    """Asks the user to confirm a promotion and to waive its concerns. Its result is the waivers."""

    BINDINGS = [Binding("space", "waive", "waive"), Binding("y", "promote", "promote")]

    def __init__(self, promotion: Promotion) -> None:
        super().__init__(f"Promote {promotion.review.candidate.run_id} to {promotion.draft.file.name}")
        self._promotion = promotion
        self._review = promotion.review
        self._table = Table()
        self._next_step = TextView()

    def compose_body(self) -> ComposeResult:
        summary = TextView(stack(*promoted_run_lines(self._promotion)))
        summary.can_focus = False
        self._next_step.can_focus = False
        yield summary
        yield self._table
        yield self._next_step

    def on_mount(self) -> None:
        self._show_review()

    def _show_review(self) -> None:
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
        concern_waivers = {f"{concern.code}:{metric}" for metric in concern.metrics} or {concern.code}
        waivers = self._review.waivers
        toggled = waivers - concern_waivers if concern.is_waived(waivers) else waivers | concern_waivers
        self._review = self._promotion.review.waiving(toggled)
        self._show_review()

    def action_promote(self) -> None:
        self.dismiss(self._review.waivers)
