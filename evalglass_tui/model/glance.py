"""The little that a list of runs needs to know about each. It keeps no scores."""

from dataclasses import dataclass, field

from evalglass_tui.model.checks import Check, Status
from evalglass_tui.model.report import Metric


@dataclass(frozen=True)
class RunSummary:
    status: Status
    name: str = ""
    verdict: str | None = None
    size: int = 0
    doubts: tuple[Check, ...] = ()
    metrics: dict[str, Metric] = field(default_factory=dict)
    dimensions: dict[str, str] = field(default_factory=dict)
