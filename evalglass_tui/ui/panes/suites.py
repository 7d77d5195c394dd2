"""Other trials, by suite, each with how its suite differs from the open one's."""

from collections.abc import Sequence

from evalglass_tui.model.location import Location
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.ontave.verify import TrialGlance
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.trials.suites import other_trial_detail
from evalglass_tui.store.trials import by_suite, trials_beside
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.runs import RunList, RunsPane


class SuitesPane(RunsPane):
    TITLE = "Suites"

    def __init__(self, jobs: Jobs, found_elsewhere: Sequence[Location]) -> None:
        super().__init__(jobs)
        self._found_elsewhere = [location for location in found_elsewhere if location.kind == "trial"]
        self._trial: Trial | None = None

    def follow(self, trial: Trial) -> None:
        def look() -> RunList:
            found = {other.path: other for other in (*self._found_elsewhere, *trials_beside(trial.location))}
            return RunList(trial.location.shown_path.parent, by_suite(found.values()), None)

        self._trial = trial
        self.jobs.start(self.TITLE, look, self.show)

    def rebuild(self, data: RunList) -> None:
        is_first, own = self.table.item is None, self._trial.location.suite if self._trial else ""
        super().rebuild(data)
        if is_first and (revised := next((other for other in data.locations if other.suite != own), None)):
            self.table.move_to(self.table.listing.index_of(revised.path) or 0)

    def detail(self, data: RunList, item: Location) -> Piece:
        seen = self.glances.get(item)
        if self._trial and isinstance(seen, TrialGlance) and seen.trial:
            return other_trial_detail(self._trial, seen.trial)
        return super().detail(data, item)
