"""Reviewing one log against another: which is the parent, and what was edited in between."""

from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.reviewer import Reviewer
from evalglass_tui.model.ref import RunRef


class LogReviewer(Reviewer[LogRun]):
    why_no_promotion = (
        "A log has no baseline to be promoted to. Keep the log that you trust, and use diff --parent with it."
    )

    def possible_parents(self, run: LogRun) -> list[RunRef]:
        """Neither a retry or copy of the run itself, nor an attempt that a retry has replaced."""
        return [
            ref
            for ref in super().possible_parents(run)
            if ref.key == run.ref.key or (ref.role != "history" and not (ref.origin and ref.origin == run.ref.origin))
        ]
