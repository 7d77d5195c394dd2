"""Reasons not to promote, the waivers that set them aside, and what could not be checked."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric

Recommendation = Literal["promote", "review", "reject"]
REJECTING = ("contradicted", "verdict_red", "unfinished", "regression", "no_improvement")
CODES = (
    *REJECTING,
    "informational_regression",
    "direction_unknown",
    "unconfirmed",
    "not_comparable",
    "gate_disarmed",
    "passes_by_additions",
    "gated_value_worse",
    "rules_changed",
    "scores_lost",
    "examples_dropped",
    "duplicate_ids",
    "reference_changed",
    "context_changed",
    "evaluator_changed",
    "unexplained_gain",
    "unchecked",
)


@dataclass(frozen=True)
class Concern:
    code: str
    message: str
    """The particulars. With no metrics it is the whole sentence, and what stands before a colon sums it up."""
    metrics: tuple[str, ...] = ()
    """Empty if it is about the run as a whole."""
    items: str = "changed"
    """The word for `is:` that lists the items behind it."""
    summary: str = ""
    """What the metrics did, in the past tense, where the usual words for its code would not fit."""
    public_message: str = ""
    """Takes the message's place in a comment. It must be set wherever the message quotes a run's text."""

    @property
    def for_a_comment(self) -> "Concern":
        return replace(self, message=self.public_message or self.message)

    @property
    def waiver(self) -> str | None:
        """The narrowest single one that sets it aside."""
        if self.code == "contradicted":
            return None
        return f"{self.code}:{self.metrics[0]}" if len(self.metrics) == 1 else self.code

    def is_waived(self, waivers: Collection[str]) -> bool:
        each_metric = bool(self.metrics) and all(f"{self.code}:{name}" in waivers for name in self.metrics)
        return self.waiver is not None and (self.code in waivers or each_metric)

    def split_by(self, waivers: Collection[str]) -> list["Concern"]:
        """Where only some of its metrics are waived: one concern for the others, and one for those."""
        waived = tuple(name for name in self.metrics if f"{self.code}:{name}" in waivers)
        if not waived or self.is_waived(waivers):
            return [self]
        others = tuple(name for name in self.metrics if name not in waived)
        return [replace(self, metrics=others), replace(self, metrics=waived)]


class Waivable:
    """Splits concerns into open and waived, and gives the recommendation."""

    concerns: tuple[Concern, ...]
    waivers: frozenset[str]
    subject_noun: ClassVar[str] = "metric"
    """What the names in a concern stand for."""

    def metric(self, name: str) -> Metric | None:
        return None

    @property
    def open(self) -> list[Concern]:
        return [concern for concern in self.concerns if not concern.is_waived(self.waivers)]

    @property
    def waived(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.is_waived(self.waivers)]

    @property
    def waivers_used(self) -> list[str]:
        fitting = {w for c in self.waived for w in (c.code, *(f"{c.code}:{metric}" for metric in c.metrics))}
        return sorted(self.waivers & fitting)

    @property
    def recommendation(self) -> Recommendation:
        if any(concern.code in REJECTING for concern in self.open):
            return "reject"
        return "review" if self.open else "promote"


def check_waiver(waiver: str) -> None:
    if waiver.partition(":")[0] not in CODES:
        raise UserError(f"--allow {waiver}: no concern has that code. The codes are {', '.join(CODES)}.")


@dataclass
class ReviewFindings:
    concerns: list[Concern] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Checks that apply to this review and could not be made. Each reads on from "Not checked:"."""
    notices: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """The ids whose input, reference, context or metadata differs."""

    def __add__(self, other: "ReviewFindings") -> "ReviewFindings":
        return ReviewFindings(
            self.concerns + other.concerns,
            self.unchecked + other.unchecked,
            self.notices + other.notices,
            self.edited + other.edited,
        )
