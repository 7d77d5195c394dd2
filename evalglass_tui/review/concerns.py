"""Reasons not to promote, the waivers that set them aside, and what could not be checked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run

Recommendation = Literal["promote", "review", "reject"]
# An open concern with one of these codes rejects the candidate. Any other only calls for a review.
REJECTING = ("contradicted", "verdict_red", "unfinished", "regression", "no_improvement")
# Every code, in the order in which a review lists its concerns.
CODES = (
    *REJECTING,
    "informational_regression",
    "group_regression",
    "inconclusive",
    "drift",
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
    "stale_run",
    "no_receipt",
    "no_baseline",
    "unchecked",
)


@dataclass(frozen=True)
class Concern:
    """One reason not to promote a candidate."""

    code: str
    message: str
    """The details of the concern. With no metrics it is a whole sentence, and the part before a colon sums it up."""
    metrics: tuple[str, ...] = ()
    """The names of the metrics that it is about, or none if it is about the run as a whole."""
    items: str = "changed"
    """The word for the `is:` filter that lists the items behind the concern."""
    summary: str = ""
    """What the metrics did, in the past tense, where the usual words for its code would not fit."""
    public_message: str = ""
    """The message to use in a pull request comment. It must be set wherever `message` quotes a run's text."""
    remedy: str = ""
    """What to do about it short of a waiver, as a command, where the usual words for its code would not fit."""
    subject: str = ""
    """For a concern about no metric, a word by which it can be waived apart from the others of its code."""
    is_approved: bool = False
    """Whether a promotion in the branch under review has waived it."""
    against: str = ""
    """What it was found against, if that is not the review's parent."""

    @property
    def with_public_message(self) -> "Concern":
        """The concern with a message that is safe to post in a pull request comment."""
        return replace(self, message=self.public_message or self.message)

    @property
    def waiver(self) -> str | None:
        """The narrowest single waiver that sets the concern aside, or None if it cannot be waived."""
        if self.code == "contradicted":
            return None
        return self.own_waivers[0] if len(self.own_waivers) == 1 else self.code

    @property
    def own_waivers(self) -> list[str]:
        """The waivers that together set it aside, and nothing about other metrics or subjects."""
        return [f"{self.code}:{name}" for name in self.metrics or filter(None, [self.subject])]

    def is_waived(self, waivers: Collection[str]) -> bool:
        is_each_metric_waived = bool(self.own_waivers) and all(waiver in waivers for waiver in self.own_waivers)
        return self.waiver is not None and (self.is_approved or self.code in waivers or is_each_metric_waived)

    def split_by(self, waivers: Collection[str]) -> list["Concern"]:
        """Returns the concern split into its open and its waived metrics, or whole if the waivers do not divide it."""
        waived = tuple(name for name in self.metrics if f"{self.code}:{name}" in waivers)
        if not waived or self.is_waived(waivers):
            return [self]
        others = tuple(name for name in self.metrics if name not in waived)
        return [replace(self, metrics=others), replace(self, metrics=waived)]


class Waivable:
    """The base of a review: it splits the concerns into open and waived, and gives the recommendation."""

    candidate: Run
    concerns: tuple[Concern, ...]
    waivers: frozenset[str]
    notices: tuple[str, ...]
    subject_noun: ClassVar[str] = "metric"
    """The noun for what the names in `Concern.metrics` stand for."""

    @property
    def unchecked(self) -> tuple[str, ...]:
        """Everything to list under "Not checked"."""
        raise NotImplementedError

    def metric(self, name: str) -> Metric | None:
        """Returns the metric that a concern names, or None if there is no such metric."""
        return None

    @property
    def open(self) -> list[Concern]:
        return [concern for concern in self.concerns if not concern.is_waived(self.waivers)]

    @property
    def waived(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.is_waived(self.waivers)]

    @property
    def waivers_used(self) -> list[str]:
        """The waivers that set aside at least one concern."""
        applicable = set()
        for concern in self.waived:
            applicable.add(concern.code)
            applicable.update(concern.own_waivers)
        return sorted(self.waivers & applicable)

    @property
    def waivers_unused(self) -> list[str]:
        return sorted(self.waivers.difference(self.waivers_used))

    @property
    def recommendation(self) -> Recommendation:
        if any(concern.code in REJECTING for concern in self.open):
            return "reject"
        return "review" if self.open else "promote"


def checked_waivers(waivers: Sequence[str]) -> frozenset[str]:
    """Returns the waivers that a user gave. Raises UserError unless each starts with the code of a concern."""
    for waiver in waivers:
        if waiver.partition(":")[0] not in CODES:
            raise UserError(f"--allow {waiver}: no concern has that code. The codes are {', '.join(CODES)}.")
    return frozenset(waivers)


@dataclass
class ReviewFindings:
    """What some checks contribute to a review. The findings of several checks are joined with `+`."""

    concerns: list[Concern] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """The checks that apply to this review and could not be made. Each is worded to follow "Not checked:"."""
    notices: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """The ids of the examples whose input, reference, context or metadata differs."""
    rewritten: dict[str, list[str]] = field(default_factory=dict)
    """By key of the metadata that a run may itself have written: the examples in which it differs."""

    def __add__(self, other: "ReviewFindings") -> "ReviewFindings":
        return ReviewFindings(
            self.concerns + other.concerns,
            self.unchecked + other.unchecked,
            self.notices + other.notices,
            self.edited + other.edited,
            self.rewritten | other.rewritten,
        )
