"""A candidate's review: its diff, its concerns, what could not be checked, and the recommendation."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple, Protocol

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import Anchor, RunInputs, keys_that_differ
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import Use
from evalglass_tui.model.run import Run
from evalglass_tui.review.advice import FlakyMovers, worse_slices
from evalglass_tui.review.behaviour import BehaviourChanges, behaviour_changes
from evalglass_tui.review.concerns import CODES, Concern, ReviewFindings, Waivable
from evalglass_tui.review.coverage import coverage_findings
from evalglass_tui.review.diff import Diff, diff_runs
from evalglass_tui.review.drift import RunWithInputs, drift_from_anchor, drift_from_recent_runs
from evalglass_tui.review.edits import comparability, find_edits
from evalglass_tui.review.fall_concerns import fall_findings, group_concerns, improvement_concerns
from evalglass_tui.review.falls import Fall, judge_falls
from evalglass_tui.review.gate_concerns import gate_findings, with_worse_figures
from evalglass_tui.review.possible_scores import without_possible_scores
from evalglass_tui.review.rules import parent_doubts, run_findings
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
    regraded: Collection[str] = ()
    """Those of them whose input, reference or assertions differ, so that their earlier scores are no measure."""
    waivers: frozenset[str] = frozenset()
    if_compared: "Review | None" = None
    """The review that results from waiving `not_comparable`. It is None unless the runs are not comparable."""
    falls: Mapping[str, Fall] = field(default_factory=dict)
    """What the decision rule made of each metric that it could judge."""
    worse: tuple[Ranking, ...] = ()
    """Where the items that got worse concentrate."""
    flaky: FlakyMovers | None = None
    """How many of the items that moved are flaky. It is advice, and raises no concern."""
    behaviour: BehaviourChanges | None = None
    """What an agent does differently from its parent. It is advice too."""
    anchor: Anchor = field(default_factory=dict)
    """What the parent's receipt keeps of earlier baselines."""
    base: str = ""
    """The git revision that a branch was reviewed against."""

    @property
    def unchecked(self) -> tuple[str, ...]:
        return (*self.missed, self.never_checked)

    @property
    def is_of_the_baselines_own_run(self) -> bool:
        """Whether the candidate is the very run that the baseline was made from, so that no change was tested."""
        parent = self.diff and self.diff.parent
        return bool(parent and parent.ref.origin and parent.identity == self.candidate.identity)

    def metric(self, name: str) -> Metric | None:
        if self.diff and name in self.diff.metrics:
            return self.diff.metrics[name].either
        return self.candidate.metrics.get(name)

    def waiving(self, waivers: Iterable[str]) -> "Review":
        """Returns the review with these waivers applied.

        Call it on the original review, because a waiver cannot be taken back from the result.
        """
        waiver_set = frozenset(waivers)
        compares_anyway = any(waiver.partition(":")[0] == "not_comparable" for waiver in waiver_set)
        chosen = self.if_compared if self.if_compared and compares_anyway else self
        concerns = tuple(part for concern in chosen.concerns for part in concern.split_by(waiver_set))
        return replace(chosen, concerns=concerns, waivers=waiver_set)


class FormatChecks(Protocol):
    """What a review asks of the runs' format. `Format` describes each of these."""

    never_checked: ClassVar[str]

    @property
    def is_reading_inputs_ahead(self) -> bool: ...

    def inputs(self, run: Any, use: Use, with_examples: bool = True) -> RunInputs: ...

    def own_findings(self, candidate: Any, diff: Diff | None) -> ReviewFindings | None: ...


class RecentRuns(NamedTuple):
    """The runs or baselines before a parent that has no receipt, which are read one at a time."""

    read: Iterator[Run]
    number: int
    left_out: int = 0
    """How many more would have been read, were they not so large."""


def review(
    parent: Run | None,
    candidate: Run,
    format: FormatChecks,
    examples: Callable[[], Examples],
    options: ReviewOptions | None = None,
    recent: Callable[[Run], RecentRuns | None] = lambda parent: None,
) -> Review:
    """Returns the review of a candidate, with no concern waived. There is no parent before a first promotion.

    `examples` returns the candidate's. It is called only if enough of them got worse to look for a group. `recent`
    returns the runs before a parent that has no receipt.
    """
    options = options or ReviewOptions()
    diff = diff_runs(parent, candidate) if parent else None
    findings = run_findings(parent, candidate)
    findings += format.own_findings(candidate, diff) or ReviewFindings()
    if diff is None:
        findings.unchecked.append("any change: there is no baseline to compare with")
        return _finished(Review(candidate, None, (), never_checked=format.never_checked), findings, options)
    by_scores = cache(partial(_judged_by_scores, examples=examples))
    if format.is_reading_inputs_ahead:  # otherwise the inputs come first, since one reading gives them and the text
        by_scores(diff)
    before = format.inputs(diff.parent, "parent")
    after = _candidates_inputs(diff, format, before)
    diff, incomparable = comparability(diff, before, after)
    edits = find_edits(diff, before, after) + settings_edits(diff, before.settings)
    findings += edits + parent_doubts(diff.parent, before.run_was_verified) + ReviewFindings(incomparable)
    regraded = keys_that_differ([before.example_versions(), after.example_versions()]) if edits.edited else []

    def judged(diff: Diff) -> Review:
        falls, on_scores, worse = by_scores(diff)
        in_groups = list(group_concerns(diff, falls, worse, edits.rewritten))
        told = {(concern.metrics, concern.message) for concern in in_groups}
        drift = drift_from_anchor(diff, falls, before.anchor, regraded, examples, edits.rewritten)
        on_scores.concerns += [*in_groups, *(one for one in drift if (one.metrics, one.message) not in told)]
        if not before.is_from_a_receipt and (runs := recent(diff.parent)):
            on_scores += _against_recent_runs(RunWithInputs(candidate, after), falls, runs, format)
        begun = Review(
            candidate,
            diff,
            (),
            never_checked=format.never_checked,
            unseen_edits=tuple(edits.unchecked),
            falls=falls,
            worse=worse,
            anchor=before.anchor,
            regraded=regraded,
        )
        return _finished(begun, findings + on_scores, options)

    return judged(diff) if diff.is_compared else replace(judged(diff), if_compared=judged(diff.compared_except_in(())))


def _judged_by_scores(
    diff: Diff, examples: Callable[[], Examples]
) -> tuple[Mapping[str, Fall], ReviewFindings, tuple[Ranking, ...]]:
    """Returns all that needs no check for edits: the falls, the findings on the scores, and where they got worse."""
    of_gates = gate_findings(diff)
    falls = with_worse_figures(judge_falls(diff), of_gates)
    findings = fall_findings(diff, falls) + coverage_findings(diff, falls) + of_gates
    return falls, findings, worse_slices(diff, examples)


def with_behaviour(
    reviewed: Review, examples: Callable[[], Examples], examples_of: Callable[[Run], Examples]
) -> Review:
    """Returns a review with what its agent does differently, and with that among the places where it got worse."""
    diff = reviewed.diff
    changes = behaviour_changes(diff, examples(), lambda: examples_of(diff.parent)) if diff else None
    if changes is None:
        return reviewed
    # A group that raised a concern stays, whatever else its examples share.
    with_a_group = {name for own in reviewed.concerns if own.code == "group_regression" for name in own.metrics}
    kept = {ranking.metric: ranking for ranking in reviewed.worse if ranking.metric in with_a_group}
    worse = tuple(kept.get(own.metric, own) for own in worse_slices(diff, examples, by_behaviour=True))
    return replace(reviewed, behaviour=changes, worse=worse)


def _against_recent_runs(
    candidate: RunWithInputs, falls: Mapping[str, Fall], recent: RecentRuns, format: FormatChecks
) -> ReviewFindings:
    usable = (run for run in recent.read if run.trusted and not run.unfinished)
    earlier = (RunWithInputs(run, format.inputs(run, "history")) for run in usable)
    findings = ReviewFindings(drift_from_recent_runs(candidate, falls, earlier, recent.number))
    if recent.left_out:
        runs = plural(recent.left_out, "recent run")
        findings.unchecked.append(f"a fall since {runs} before the parent: too large to read. A baseline would show it")
    return findings


def _candidates_inputs(diff: Diff, format: FormatChecks, before: RunInputs) -> RunInputs:
    return format.inputs(diff.candidate, "subject", with_examples=bool(before.source))


def edit_findings(diff: Diff, format: FormatChecks) -> ReviewFindings:
    """Returns what was edited between two runs, without the rest of a review."""
    before = format.inputs(diff.parent, "parent")
    return find_edits(diff, before, _candidates_inputs(diff, format, before)) + settings_edits(diff, before.settings)


def _finished(begun: Review, findings: ReviewFindings, options: ReviewOptions) -> Review:
    """Returns the review with its findings, and with those that the user's options add."""
    findings = without_possible_scores(findings, begun.candidate, begun.diff)
    if options.improvement:
        findings += ReviewFindings(list(improvement_concerns(begun.diff)))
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
    message = f'{plural(len(missed), "check")} could not be made: see "Not checked"'
    return Concern("unchecked", message, remedy="mend what it lists", subject="strict")


def _merge_across_metrics(concerns: list[Concern]) -> tuple[Concern, ...]:
    """Returns the concerns in the order of CODES, joining those that differ only in their metrics."""
    merged: dict[Concern, list[str]] = {}
    for concern in sorted(concerns, key=lambda concern: CODES.index(concern.code)):
        merged.setdefault(replace(concern, metrics=()), []).extend(concern.metrics)
    return tuple(replace(concern, metrics=tuple(metrics)) for concern, metrics in merged.items())
