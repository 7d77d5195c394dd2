"""A trial holds its suite, so it shows which tasks were edited."""

from evalglass_tui.formats.history_reader import HistoryReader
from evalglass_tui.formats.ontave.trial import METRIC, Trial
from evalglass_tui.history.versions import Versions


class TrialHistoryReader(HistoryReader[Trial]):
    def versions(self, run: Trial) -> Versions:
        tasks = {result.id: repr(result.task) for result in run.tasks if result.task}
        return Versions(tasks, {METRIC: str(run.report.evaluator_version)})
