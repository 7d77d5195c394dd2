"""The results of verification."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

CheckStatus = Literal["ok", "unconfirmed", "contradicted", "unreadable"]
Status = Literal["verified", "unconfirmed", "contradicted", "unreadable"]

WORST_FIRST: tuple[CheckStatus, ...] = ("unreadable", "contradicted", "unconfirmed", "ok")


@dataclass(frozen=True)
class Check:
    check: str
    status: CheckStatus
    message: str
    metric: str | None = None
    stored: Any = None
    recomputed: Any = None

    @property
    def in_words(self) -> str:
        return f"{self.metric} {self.check}: {self.message}" if self.metric else self.message


@dataclass(frozen=True)
class Notice:
    """Worth knowing, but no claim of the run depends on it."""

    message: str
    stale: bool = False
    leaves_repository: bool = False
    qualifies_scores: bool = False
    """The run's figures could mislead somebody who did not know it."""


def overall(checks: Iterable[Check]) -> Status:
    worst: CheckStatus = min((check.status for check in checks), key=WORST_FIRST.index, default="unconfirmed")
    return "verified" if worst == "ok" else worst
