"""Other trials, by suite, each with how its suite differs from the open one's."""

from collections.abc import Sequence

from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.ontave.verify import TrialSummary
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.trials.suites import other_trial_detail
from evalglass_tui.store.trials import by_suite, trials_beside
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.runs import RunList, RunsPane


class SuitesPane(RunsPane):
    TITLE = "Suites"

    def __init__(self, jobs: Jobs, found_elsewhere: Sequence[RunRef]) -> None:
        super().__init__(jobs)
        self._found_elsewhere = [ref for ref in found_elsewhere if ref.role == "trial"]
        self._trial: Trial | None = None

    def follow(self, trial: Trial) -> None:
        def look() -> RunList:
            found = {other.path: other for other in (*self._found_elsewhere, *trials_beside(trial.ref))}
            return RunList(trial.ref.shown_path.parent, by_suite(found.values()), None)

        self._trial = trial
        self.jobs.start(self.TITLE, look, self.show)

    def rebuild(self, data: RunList) -> None:
        is_first, own = self.table.item is None, self._trial.ref.suite if self._trial else ""
        super().rebuild(data)
        if is_first and (revised := next((other for other in data.refs if other.suite != own), None)):
            self.table.move_to(self.table.listing.index_of(revised.path) or 0)

    def detail(self, data: RunList, item: RunRef) -> Piece:
        seen = self.summaries.get(item)
        if self._trial and isinstance(seen, TrialSummary) and seen.trial:
            return other_trial_detail(self._trial, seen.trial)
        return super().detail(data, item)
