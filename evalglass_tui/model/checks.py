"""The results of verification."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

CheckStatus = Literal["ok", "unconfirmed", "contradicted", "unreadable"]
Status = Literal["verified", "no_claims", "unconfirmed", "contradicted", "unreadable"]

WORST_FIRST: tuple[CheckStatus, ...] = ("unreadable", "contradicted", "unconfirmed", "ok")
_CHECKS_OF_FIGURES = ("custom", "figure", "formula")


@dataclass(frozen=True)
class Check:
    """The result of testing one claim that a run makes."""

    check: str
    """The name of the check, in snake case."""
    status: CheckStatus
    message: str
    metric: str | None = None
    stored: Any = None
    recomputed: Any = None
    needs_history: bool = field(default=False, kw_only=True)
    """Whether it is unconfirmed only because earlier runs are not on this disk, as in a fresh clone."""

    @property
    def needs_code(self) -> bool:
        """Whether it is unconfirmed only because a figure is worked out by code that the run does not hold."""
        return self.status == "unconfirmed" and self.check in _CHECKS_OF_FIGURES

    @property
    def readable_name(self) -> str:
        """The name of the check, with spaces for underscores."""
        return self.check.replace("_", " ")

    @property
    def subject(self) -> str:
        """The name of the check and of its metric, if it has one."""
        return f"{self.readable_name} of {self.metric}" if self.metric else self.readable_name

    @property
    def in_words(self) -> str:
        """The message, after the subject if the check is about one metric."""
        return f"{self.subject}: {self.message}" if self.metric else self.message


@dataclass(frozen=True)
class Notice:
    """Something worth knowing about a run, on which none of its claims depends."""

    message: str
    stale: bool = False
    """Whether it says that the project has changed since the run."""
    leaves_repository: bool = False
    """Whether it says that a path leads outside the repository."""
    qualifies_scores: bool = False
    """Whether the run's figures could mislead somebody who has not read it."""


def overall_status(checks: Iterable[Check]) -> Status:
    """Returns a run's status, which is the worst among its checks. With no checks, it is unconfirmed."""
    worst: CheckStatus = min((check.status for check in checks), key=WORST_FIRST.index, default="unconfirmed")
    return "verified" if worst == "ok" else worst
