"""One run under examination, and the checks made of it so far."""

from dataclasses import dataclass, field
from typing import Any

from evalglass_tui.formats.evalglass.schema.config import Gating, MetricSpec, Project
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.schema.scorecard import Scorecard
from evalglass_tui.formats.evalglass.store.record import RunCache
from evalglass_tui.model.checks import Check, CheckStatus, Notice
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.scores import ScoreTable
from evalglass_tui.stats.claims import comparison


@dataclass
class Verifier:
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
        return self.project is not None and self.project.rebuilds(self.record.dimensions, *dimensions)

    def current_spec(self, metric: str) -> MetricSpec | None:
        return self.project.config.metric(metric) if self.project else None

    def proven_spec(self, metric: str) -> MetricSpec | None:
        """The metric's meaning, if the run provably used it."""
        return self.current_spec(metric) if self.proves("metric_spec") else None

    def gating(self, metric: str) -> Gating | None:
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
        self.checks.append(Check(check, status, message, metric, stored, recomputed))

    def miss_history(self, check: str, message: str) -> None:
        self.checks.append(Check(check, "unconfirmed", message, needs_history=True))

    def compare(
        self, check: str, metric: str | None, stored: dict[str, Any], recomputed: dict[str, Any], holds: str
    ) -> bool:
        self.checks.append(comparison(check, metric, stored, recomputed, holds))
        return self.checks[-1].status == "ok"

    def notice(self, message: str, stale: bool = False) -> None:
        self.notices.append(Notice(message, stale))
