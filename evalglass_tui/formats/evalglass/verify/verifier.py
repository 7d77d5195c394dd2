"""The state that all the checks of one run share."""

from dataclasses import dataclass, field
from typing import Any

from evalglass_tui.formats.evalglass.schema.config import Gating, MetricSpec, Project
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.schema.scorecard import Scorecard
from evalglass_tui.formats.evalglass.store.record import RunCache
from evalglass_tui.model.checks import Check, CheckStatus, Notice
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.scores import ScoreTable
from evalglass_tui.stats.claims import comparison_check


@dataclass
class Verifier:
    """One run under examination, and the checks and notices made of it so far."""

    record: Record
    ref: RunRef
    project: Project | None
    cache: RunCache
    checks: list[Check] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    @property
    def card(self) -> Scorecard:
        return self.record.scorecard

    @property
    def scores(self) -> ScoreTable:
        return self.record.scores

    def proves(self, *dimensions: str) -> bool:
        """Whether these fingerprints of the run are the same as those of today's project."""
        return self.project is not None and self.project.rebuilds(self.record.dimensions, *dimensions)

    def current_spec(self, metric: str) -> MetricSpec | None:
        """Returns the metric's entry in today's config."""
        return self.project.config.metric(metric) if self.project else None

    def proven_spec(self, metric: str) -> MetricSpec | None:
        """Returns the metric's entry in today's config, if the fingerprints prove that the run used its definition."""
        return self.current_spec(metric) if self.proves("metric_spec") else None

    def proven_gating(self, metric: str) -> Gating | None:
        """Returns the metric's gating fields, if the fingerprints prove that the run used them."""
        return self.project.gating.get(metric) if self.project and self.proves("authority") else None

    def add(
        self,
        check: str,
        status: CheckStatus,
        message: str,
        metric: str | None = None,
        stored: Any = None,
        recomputed: Any = None,
    ) -> None:
        """Records the outcome of one check."""
        self.checks.append(Check(check, status, message, metric, stored, recomputed))

    def add_missing_history(self, check: str, message: str) -> None:
        """Records a check as unconfirmed for want of an earlier run."""
        self.checks.append(Check(check, "unconfirmed", message, needs_history=True))

    def compare(
        self, check: str, metric: str | None, stored: dict[str, Any], recomputed: dict[str, Any], ok_message: str
    ) -> bool:
        """Records a check of stored fields against recomputed ones, and returns whether they agree.

        `ok_message` is the check's message if they do.
        """
        self.checks.append(comparison_check(check, metric, stored, recomputed, ok_message))
        return self.checks[-1].status == "ok"

    def notice(self, message: str, stale: bool = False) -> None:
        """Records a remark that is no check. `stale` marks one that says the project has changed since the run."""
        self.notices.append(Notice(message, stale))
