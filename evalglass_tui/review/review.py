"""A candidate's review: its diff, its concerns, what could not be checked, and the recommendation."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

from evalglass_tui.model.inputs import Anchor, RunInputs
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import Use
from evalglass_tui.model.run import Run
from evalglass_tui.review.advice import FlakyMovers
from evalglass_tui.review.concerns import CODES, Concern, ReviewFindings, Waivable
from evalglass_tui.review.diff import Diff, diff_runs
from evalglass_tui.review.drift import drift_concerns
from evalglass_tui.review.edits import find_edits
from evalglass_tui.review.gate_concerns import gate_findings
from evalglass_tui.review.rules import (
    evidence_concerns,
    improvement_concerns,
    item_concerns,
    parent_doubts,
    run_findings,
    untested_metrics,
)
from evalglass_tui.review.settings_edits import settings_edits
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.wording import plural


@dataclass(frozen=True)
class ReviewOptions:
    """What the user asks of a candidate, beyond doing no harm."""

    improvement: bool = False
    """Whether a decisive metric must improve beyond noise."""
    every_check: bool = False
    """Whether a check that could not be made raises a concern."""
    base: str = ""
    """The git revision that the parent is from, for the review of a branch."""


@dataclass(frozen=True, eq=False)
class Review(Waivable):
    """Everything found about a candidate, with the waivers that the user gave."""

    candidate: Run
    diff: Diff | None
    """The diff against the parent, or None before a first promotion."""
    concerns: tuple[Concern, ...]
    missed: tuple[str, ...] = ()
    """The checks that apply to this review and could not be made. Each is worded to follow "Not checked:"."""
    unseen_edits: tuple[str, ...] = ()
    """Those of `missed` that are about edits which could not be looked for."""
    never_checked: str = ""
    """What no review of this format can check, worded like the entries of `missed`."""
    notices: tuple[str, ...] = ()
    edited: Collection[str] = ()
    """The ids of the examples whose input, reference, context or metadata differs."""
    waivers: frozenset[str] = frozenset()
    if_compared: "Review | None" = None
    """The review that results from waiving `not_comparable`. It is None unless the runs are not comparable."""
    worse: tuple[Ranking, ...] = ()
    """Where the items that got worse concentrate. It is advice, and raises no concern."""
    flaky: FlakyMovers | None = None
    """How many of the items that moved are flaky. It too is only advice."""
    anchor: Anchor = field(default_factory=dict)
    """What the parent's receipt keeps of earlier baselines."""
    base: str = ""
    """The git revision that a branch was reviewed against."""

    @property
    def unchecked(self) -> tuple[str, ...]:
        """Everything to list under "Not checked"."""
        return (*self.missed, self.never_checked)

    def metric(self, name: str) -> Metric | None:
        if self.diff and name in self.diff.metrics:
            return self.diff.metrics[name].either
        return self.candidate.metrics.get(name)

    def waiving(self, waivers: Iterable[str]) -> "Review":
        """Returns the review with these waivers applied.

        Call it on the original review, because a waiver cannot be taken back from the result.
        """
        waiver_set = frozenset(waivers)
        chosen = self.if_compared if self.if_compared and "not_comparable" in waiver_set else self
        concerns = tuple(part for concern in chosen.concerns for part in concern.split_by(waiver_set))
        return replace(chosen, concerns=concerns, waivers=waiver_set)


class FormatChecks(Protocol):
    """What a review asks of the runs' format. `Format` describes each of these."""

    never_checked: ClassVar[str]

    def inputs(self, run: Any, use: Use, with_examples: bool = True) -> RunInputs: ...

    def own_findings(self, candidate: Any, diff: Diff | None) -> ReviewFindings | None: ...


def review(parent: Run | None, candidate: Run, format: FormatChecks, options: ReviewOptions | None = None) -> Review:
    """Returns the review of a candidate, with no concern waived. There is no parent before a first promotion."""
    options = options or ReviewOptions()
    diff = diff_runs(parent, candidate) if parent else None
    findings = run_findings(parent, candidate)
    findings += format.own_findings(candidate, diff) or ReviewFindings()
    if diff is None:
        findings.unchecked.append("any change: there is no baseline to compare with")
        return _finish_review(Review(candidate, None, (), never_checked=format.never_checked), findings, options)
    before = format.inputs(diff.parent, "parent")
    edits = edit_findings(diff, format, before)
    findings += edits + parent_doubts(diff.parent, before.run_was_verified)
    begun = Review(
        candidate,
        diff,
        (),
        never_checked=format.never_checked,
        unseen_edits=tuple(edits.unchecked),
        anchor=before.anchor,
    )
    unwaived = _finish_review(begun, findings, options)
    if diff.is_compared:
        return unwaived
    return replace(unwaived, if_compared=_finish_review(replace(begun, diff=diff.compared_anyway()), findings, options))


def edit_findings(diff: Diff, format: FormatChecks, before: RunInputs) -> ReviewFindings:
    """Returns what was edited between two runs. `before` is the parent's inputs."""
    after = format.inputs(diff.candidate, "subject", with_examples=before.examples is not None)
    return find_edits(diff, before, after) + settings_edits(diff, before.settings)


def _finish_review(begun: Review, findings: ReviewFindings, options: ReviewOptions) -> Review:
    """Returns the review, after adding the findings that depend on the outcomes of the diff."""
    diff = begun.diff
    if options.improvement:
        findings += ReviewFindings(list(improvement_concerns(diff)))
    if diff:
        concerns_on_items = [concern for metric in diff.metrics.values() for concern in item_concerns(metric)]
        findings += ReviewFindings([*concerns_on_items, *evidence_concerns(diff)], list(untested_metrics(diff)))
        findings += gate_findings(diff) + ReviewFindings(list(drift_concerns(diff, begun.anchor, findings.edited)))
    if options.every_check and findings.unchecked:
        findings += ReviewFindings([strictness_concern(findings.unchecked)])
    return replace(
        begun,
        concerns=_merge_across_metrics(findings.concerns),
        missed=tuple(findings.unchecked),
        notices=tuple(findings.notices),
        edited=findings.edited,
    )


def strictness_concern(missed: Collection[str]) -> Concern:
    """Returns the concern that a review raises for the checks that it could not make, if it is to make every one."""
    return Concern("unchecked", f'{plural(len(missed), "check")} could not be made: see "Not checked"')


def _merge_across_metrics(concerns: list[Concern]) -> tuple[Concern, ...]:
    """Returns the concerns in the order of CODES, joining those that differ only in their metrics."""
    merged: dict[Concern, list[str]] = {}
    for concern in sorted(concerns, key=lambda concern: CODES.index(concern.code)):
        merged.setdefault(replace(concern, metrics=()), []).extend(concern.metrics)
    return tuple(replace(concern, metrics=tuple(metrics)) for concern, metrics in merged.items())
