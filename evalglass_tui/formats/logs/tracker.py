"""The part of watch mode that is the same for every kind of log."""

from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.tracker import RunDigests, RunText, Tracker


class LogTracker(Tracker[LogRun]):
    def text_of(self, run: LogRun) -> RunText:
        return RunText(self.format.examples(run), run_digests=_makeup(run))


def _makeup(run: LogRun) -> RunDigests:
    """A new revision counts as a change in the application, whose code a log does not hold."""
    settings = {name: one.shown for name, one in run.settings.items() if name.partition(".")[0] not in run.fingerprints}
    inputs, gold = ({name: getattr(one, part) for name, one in run.digests.items()} for part in ("input", "reference"))
    scorers = {name: scoring.settings for name, scoring in run.scoring.items()}
    assertions = sorted({one.grading for one in run.digests.values()})
    return RunDigests(digest([settings, inputs]), digest(gold), digest([scorers, assertions]))
