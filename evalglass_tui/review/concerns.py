"""Reasons not to promote, the waivers that set them aside, and what could not be checked."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from evalglass_tui.errors import UserError
from evalglass_tui.model.checks import Check, overall
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.estimates import close
from evalglass_tui.wording import listed, plural

Recommendation = Literal["promote", "review", "reject"]
REJECTING = ("contradicted", "verdict_red", "unfinished", "regression", "no_improvement")
CODES = (
    *REJECTING,
    "informational_regression",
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


def about_runs(parent: Run | None, candidate: Run) -> Iterator[Concern]:
    for role, run in (("parent", parent), ("candidate", candidate)):
        if run and run.status == "contradicted":
            yield Concern("contradicted", f"the {role} disagrees with its own data: {first_doubt(run.checks)}")
    if left := candidate.unfinished:
        yield Concern("unfinished", f"the candidate {left.why_and_how_far}")
    if parent and (left := parent.unfinished):
        yield Concern(
            "unchecked", f"the parent is unfinished: it {left.why_and_how_far}. Name a finished one with --parent"
        )
    if candidate.status == "unconfirmed":
        yield Concern("unconfirmed", f"the candidate is not fully verified: {first_doubt(candidate.checks)}")
    for name, metric in candidate.metrics.items():
        if metric.recorded_result == "fail":
            yield Concern("verdict_red", metric.gate_reasons, (name,), "failing")
        elif metric.recorded_result == "blocked":
            yield Concern(
                "verdict_red", metric.gate_reasons, (name,), "unscored", "could not be decided, and so failed CI"
            )
    if candidate.verdict in ("fail", "blocked") and not any(metric.gate for metric in candidate.metrics.values()):
        yield Concern("verdict_red", f"the candidate's own verdict is {candidate.verdict}", items="failing")
    if parent and (broken := candidate.incomparable_in(parent)):
        differing = listed([own.in_full for own in broken.values()])
        yield Concern("not_comparable", f"the runs are not comparable: they differ in {differing}")


def about_items(metric: MetricDiff) -> Iterator[Concern]:
    counts, names = metric.counts, (metric.name,)
    if metric.delta.outcome == "regression":
        code = "regression" if metric.is_decisive else "informational_regression"
        message = f"{plural(counts['worse'], 'example')} worse and {counts['better']:,} better, which is beyond noise"
        yield Concern(code, message, names, "worse")
    if counts["lost"]:
        yield Concern(
            "scores_lost", f"{plural(counts['lost'], 'example')} had a score in the parent, and none now", names, "lost"
        )
    if counts["dropped"]:
        yield Concern("examples_dropped", f"{counts['dropped']:,} of the parent's examples are gone", names, "dropped")
    # Losing an example's failing repeats raises its mean, while it still counts in both runs.
    has_fewer = metric.is_paired & (metric.after.counting < metric.before.counting)
    if thinned := int(has_fewer.sum()):
        message = f"in {plural(thinned, 'example')}, fewer repeats count than in the parent"
        yield Concern("scores_lost", message, names, "duplicate")
    if repeated := int(metric.repeated.sum()):
        message = f"the scores of {plural(repeated, 'id')} are averaged before pairing"
        yield Concern("duplicate_ids", message, names, "duplicate")


def about_gain(diff: Diff | None) -> Iterator[Concern]:
    metrics = diff.metrics.values() if diff else ()
    if not any(metric.is_decisive and metric.delta.outcome == "improvement" for metric in metrics):
        which = "score" if diff and diff.candidate.ref.is_log else "metric that can gate"
        yield Concern("no_improvement", f"an improvement is required, and no {which} shows one")


def first_doubt(checks: Sequence[Check]) -> str:
    status = overall(checks)
    return next(check for check in checks if check.status == status).in_words


@dataclass
class Findings:
    concerns: list[Concern] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Checks that apply to this review and could not be made. Each reads on from "Not checked:"."""
    notices: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """The ids whose input, reference, context or metadata differs."""

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.concerns + other.concerns,
            self.unchecked + other.unchecked,
            self.notices + other.notices,
            self.edited + other.edited,
        )


def about_untested_move(metric: MetricDiff) -> Iterator[Concern]:
    """With no gate to catch it, a value that may have got worse must not pass just because it has no pairs."""
    was, now = (side.measured.value if side else None for side in (metric.parent, metric.candidate))
    if metric.is_usage or was is None or close(was, now):
        return
    if metric.delta.outcome not in ("direction_unknown", "unresolved"):
        return
    if now is None or metric.direction is None or (now < was) == (metric.direction == "higher_is_better"):
        ended = "no value" if now is None else f"{now:.6g}"
        message = f"it went from {was:.6g} to {ended}, and that could not be tested for a regression"
        yield Concern("unchecked", message, (metric.name,))
