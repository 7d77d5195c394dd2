"""One Ontave trial, in tabs."""

from collections.abc import Sequence

from rich.text import Text
from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.review import PUBLISHED_IN_ONTAVE
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.ontave.verify import open_trial
from evalglass_tui.present.trials.summary import trial_alert, trial_header
from evalglass_tui.store.trials import locate_trial
from evalglass_tui.ui.dialogs.help import TRIAL_SIGNS
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.checks import ChecksPane
from evalglass_tui.ui.panes.suites import SuitesPane
from evalglass_tui.ui.panes.trial import CallsPane, MatchesPane, SchemaPane, TasksPane
from evalglass_tui.ui.screens.following import FollowingScreen
from evalglass_tui.watch.watcher import Watcher


class TrialScreen(FollowingScreen):
    SIGNS = TRIAL_SIGNS
    BINDINGS = [
        Binding("r", "app.pick", "runs", tooltip="Choose another run or trial"),
        Binding("P", "promote", show=False),
    ]

    def __init__(self, ref: RunRef | None, options: Options, others: Sequence[RunRef]) -> None:
        super().__init__(ref, options)
        self.trial: Trial | None = None
        self.tasks, self.matches = TasksPane(self.jobs), MatchesPane(self.jobs)
        self.suites = SuitesPane(self.jobs, others)
        self.schema, self.calls, self.checks = SchemaPane(self.jobs), CallsPane(self.jobs), ChecksPane(self.jobs)
        self.panes = [self.tasks, self.schema, self.calls, self.suites, self.checks, self.timeline, self.matches]

    def load(self, ref: RunRef) -> None:
        self.jobs.start("load", lambda: open_trial(locate_trial(ref.shown_path)), self._swap_in, self.failed)

    def take_from(self, watcher: Watcher) -> None:
        if (trial := watcher.follower.trial) and trial is not self.trial:
            self._swap_in(trial)

    def _swap_in(self, trial: Trial) -> None:
        self.trial, self.ref, self.unreadable = trial, trial.ref, False
        with self.app.batch_update():
            for pane in (self.tasks, self.schema, self.calls):
                pane.show(trial)
            self.checks.show(trial)
            self.suites.follow(trial)
            if opened := self.matches.data:
                self._show_matches(opened[1].id)
            self.refresh_bars()

    def _show_matches(self, task_id: str) -> None:
        if self.trial and (task := next((task for task in self.trial.tasks if task.id == task_id), None)):
            self.matches.show((self.trial, task))
        else:
            self.matches.explain_emptiness("This trial has no such task.")

    def failed(self, error: UserError) -> None:
        self.trial = None
        for pane in (self.tasks, self.calls):
            pane.summary.show(None)
        super().failed(error)

    def header(self, width: int) -> Text:
        return trial_header(self.trial, width, self.is_stale) if self.trial else super().header(width)

    def alerts(self) -> list[Text]:
        found = trial_alert(self.trial) if self.trial else None
        return super().alerts() + ([found] if found else [])

    def on_tasks_pane_opened(self) -> None:
        self.matches.explain_emptiness("")
        self._show_matches(self.tasks.table.item_key)
        self.drill(self.matches)

    def action_promote(self) -> None:
        self.notify(PUBLISHED_IN_ONTAVE)
