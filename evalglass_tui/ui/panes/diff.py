"""The review: concerns, metrics and changes against a parent."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from textual.binding import Binding
from textual.message import Message

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import RunRef
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.reviews.overview import Row, review_listing, row_detail, run_name
from evalglass_tui.review.comparing import ParentChoice, compare
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import Change, MetricDiff
from evalglass_tui.review.movers import Movers
from evalglass_tui.review.promotion import Promotion, prepare
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal
from evalglass_tui.ui.dialogs.promote import PromoteDialog
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Pane


class DiffPane(Pane[Movers]):
    TITLE = "Diff"
    BINDINGS = [
        Binding("enter", "open", "items", tooltip="List the items behind it"),
        Binding("slash", "all_movers", "movers", tooltip="List every item that moved"),
        Binding("b", "next_parent", "other parent", tooltip="Compare with another parent"),
        Binding("P", "promote", "promote", tooltip="Make the candidate the baseline"),
    ]

    class Compared(Message):
        def __init__(self, movers: Movers | None) -> None:
            super().__init__()
            self.movers = movers

    class ShowMovers(Message):
        def __init__(self, query: str) -> None:
            super().__init__()
            self.query = query

    class Promoted(Message):
        pass

    def __init__(self, jobs: Jobs, choices: Sequence[ParentChoice], config: Path | None) -> None:
        super().__init__(jobs)
        self.choices, self._config = list(choices), config
        self._open_run: Items | None = None
        self._picked: tuple[RunRef | None, ParentChoice] | None = None
        self._due = False

    def follow(self, items: Items) -> None:
        """The run that is open. It is compared only once somebody looks."""
        self._open_run = items
        self._compare_when_seen()

    def pick(self, candidate: RunRef | None, choice: ParentChoice) -> None:
        """One pair in place of the usual ones. With no candidate, it is the run that is open."""
        self._picked = candidate, choice
        self.explain_emptiness("Comparing…")
        self._compare_when_seen()

    def drop_pick(self) -> None:
        """At once, or P could still promote the run that was picked."""
        if self._picked:
            self.jobs.cancel(self.TITLE)
            self.jobs.cancel("review for promotion")
            self._picked, self._due = None, True
            self.explain_emptiness("Comparing…")

    def prefer(self, choice: ParentChoice) -> None:
        self.choices, self._picked = [choice, *(other for other in self.choices if other is not choice)], None
        self._compare_when_seen()

    def _compare_when_seen(self) -> None:
        self._due = True
        if self.display:
            self.catch_up()

    def catch_up(self) -> None:
        picked, choice = self._picked or (None, self.choices[0])
        candidate = picked or self._open_run
        if self._due and candidate is not None:
            self._due = False
            self.jobs.start(self.TITLE, partial(compare, candidate, choice, self._config), self._compared, self._failed)

    def _compared(self, movers: Movers) -> None:
        self.rebuild(movers)
        self.post_message(self.Compared(movers))

    def _failed(self, error: UserError) -> None:
        self.explain_emptiness(f"{error} Press b for another parent, or P to promote this run.")
        self.post_message(self.Compared(None))

    def listing(self, data: Movers) -> Listing[Row]:
        picked, choice = self._picked or (None, self.choices[0])
        against = f"against {choice.name}"
        if picked:
            against = f"{run_name(data.diff.candidate)} against {run_name(data.diff.parent)}"
        return review_listing(data.review, data.diff, against)

    def detail(self, data: Movers, item: Row) -> Piece:
        return row_detail(data.review, data.diff, item)

    def action_open(self) -> None:
        row = self.table.item
        if isinstance(row, Concern):
            metrics = f"metric:{','.join(map(literal, row.metrics))} " if 0 < len(row.metrics) < 4 else ""
            self.post_message(self.ShowMovers(f"{metrics}is:{row.items}"))
        elif isinstance(row, MetricDiff):
            self.post_message(self.ShowMovers(f"metric:{literal(row.name)} is:changed"))
        elif isinstance(row, Change):
            which = f"code:{literal(row.code)}" if row.code and row.after else "is:changed"
            self.post_message(self.ShowMovers(f"metric:{literal(row.metric)} {which}"))
        else:
            self.action_zoom()

    def action_all_movers(self) -> None:
        if self.data is not None:
            self.post_message(self.ShowMovers("is:changed"))

    def action_next_parent(self) -> None:
        if not self._picked:
            self.choices.append(self.choices.pop(0))
        self.explain_emptiness(f"Comparing with {self.choices[0].name}…")
        self.prefer(self.choices[0])

    def action_promote(self) -> None:
        """Always reviewed afresh against the baseline, whichever parent is on show."""
        candidate = self.data.candidate if self.data is not None else None if self._picked else self._open_run
        if candidate is not None:
            self.jobs.start(
                "review for promotion", partial(prepare, candidate.run, None, RunCache(self._config)), self._ask
            )

    def _ask(self, promotion: Promotion) -> None:
        def answered(waivers: frozenset[str] | None) -> None:
            if waivers is not None:
                self.jobs.start("promote", partial(promotion.carry_out, waivers), promoted)

        def promoted(_: None) -> None:
            self.notify(f"Promoted. Commit {promotion.baseline.name} and its receipt.")
            self.post_message(self.Promoted())

        self.app.push_screen(PromoteDialog(promotion), answered)
