"""lm-evaluation-harness behind the format protocol."""

import re
from pathlib import Path

from evalglass_tui.files.paths import exists, until_changed
from evalglass_tui.formats.lm_eval.results import NAME, Results, ResultsRef
from evalglass_tui.formats.logs.format import LogFormat
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.tracker import LogTracker
from evalglass_tui.model.ref import RunRef


class LmEval(LogFormat):
    name, noun = NAME, "a result of lm-evaluation-harness"
    first_keys = frozenset({"results", "config"})
    opening = re.compile(r'(?s).*?"results"\s*:\s*\{\s*"[^"]*"\s*:\s*\{[^{}]*("alias"|_stderr[,"]|,none")')

    def runs_in(self, path: Path) -> list[RunRef]:
        return _refs(path)

    def read(self, ref: RunRef) -> LogRun:
        from evalglass_tui.formats.lm_eval.loading import open_results

        return open_results(ref)

    def tracker(self) -> LogTracker:
        return _ResultsTracker(self)


class _ResultsTracker(LogTracker):
    """The samples are written after the results, and in place."""

    verdict_exit_codes = (0,)
    settle_seconds = 15.0

    def may_be_half_written(self, run: LogRun) -> bool:
        return run.status == "contradicted"

    def files(self, ref: RunRef) -> list[Path]:
        return [ref.path, *(ref.samples if isinstance(ref, ResultsRef) else ())]

    def may_be_finished(self, ref: RunRef) -> bool:
        return all(map(exists, self.files(ref)))


@until_changed
def _refs(path: Path) -> list[RunRef]:
    results = Results.read(path)
    return [results.ref()] if results.is_from_the_harness else []


FORMAT = LmEval
