"""One run under examination, and the checks made of it so far."""

from dataclasses import dataclass, field
from typing import Any

from evalglass_tui.model.checks import Check, CheckStatus, Notice
from evalglass_tui.model.config import Gating, MetricSpec, Project
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.run import Record
from evalglass_tui.model.scorecard import Scorecard
from evalglass_tui.model.scores import ScoreTable
from evalglass_tui.stats.estimates import close
from evalglass_tui.store.run_cache import RunCache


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

    def compare(
        self, check: str, metric: str | None, stored: dict[str, Any], recomputed: dict[str, Any], holds: str
    ) -> bool:
        self.checks.append(comparison(check, metric, stored, recomputed, holds))
        return self.checks[-1].status == "ok"

    def notice(self, message: str, stale: bool = False) -> None:
        self.notices.append(Notice(message, stale))


def comparison(check: str, about: str | None, stored: dict[str, Any], recomputed: dict[str, Any], holds: str) -> Check:
    """That named values agree, or which of them do not."""
    wrong = differences(stored, recomputed)
    return Check(check, "contradicted" if wrong else "ok", wrong or holds, about, stored, recomputed)


def agree(a: Any, b: Any) -> bool:
    return close(a, b) if isinstance(a, float) and isinstance(b, float) else bool(a == b)


def differences(stored: dict[str, Any], recomputed: dict[str, Any]) -> str:
    return "; ".join(
        f"{key} is stored as {plain(stored.get(key))} but recomputes to {plain(recomputed.get(key))}"
        for key in stored | recomputed
        if not agree(stored.get(key), recomputed.get(key))
    )


def plain(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(plain, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
