"""The results of verification."""

from collections.abc import Iterable
from dataclasses import dataclass, field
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
    needs_history: bool = field(default=False, kw_only=True)
    """It is unconfirmed only because earlier runs are not on this disk, as in a fresh clone."""

    @property
    def what(self) -> str:
        return self.check.replace("_", " ")

    @property
    def subject(self) -> str:
        return f"{self.what} of {self.metric}" if self.metric else self.what

    @property
    def in_words(self) -> str:
        return f"{self.subject}: {self.message}" if self.metric else self.message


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
