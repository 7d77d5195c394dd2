"""A log holds digests of its examples and names its scorers, so edits can be seen in every run."""

from evalglass_tui.formats.history_reader import HistoryReader
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.history.versions import Versions


class LogHistoryReader(HistoryReader[LogRun]):
    def versions(self, run: LogRun) -> Versions:
        examples = {name: f"{one.input} {one.reference} {one.grading}" for name, one in run.digests.items()}
        scoring = dict.fromkeys(run.metrics, "")
        for _, scorer in sorted(run.scoring.items()):
            scoring |= {metric: scoring.get(metric, "") + scorer.settings for metric in scorer.metrics}
        return Versions(examples, scoring)

    def caveats(self) -> list[str]:
        return ["A log holds only the names and options of its scorers, so an edit to their code is not seen."]
