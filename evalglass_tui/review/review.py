"""A candidate's review: its diff, its concerns, what could not be checked, and the recommendation."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import Use
from evalglass_tui.model.run import Run
from evalglass_tui.review.advice import FlakyMovers
from evalglass_tui.review.concerns import (
    CODES,
    Concern,
    ReviewFindings,
    Waivable,
)
from evalglass_tui.review.diff import Diff, diff_runs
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
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.wording import plural


@dataclass(frozen=True)
class ReviewOptions:
    """What the user asks of a candidate, beyond doing no harm."""

    improvement: bool = False
    every_check: bool = False


@dataclass(frozen=True, eq=False)
class Review(Waivable):
    candidate: Run
    diff: Diff | None
    """None before a first promotion."""
    concerns: tuple[Concern, ...]
    missed: tuple[str, ...] = ()
    """Checks that apply and could not be made. Each reads on from "Not checked:"."""
    never_checked: str = ""
    """The same, of the limits that every review has."""
    notices: tuple[str, ...] = ()
    edited: Collection[str] = ()
    """The ids whose input, reference, context or metadata differs."""
    waivers: frozenset[str] = frozenset()
    if_compared: "Review | None" = None
    """For runs that are not comparable, the review that follows from waiving that."""
    worse: tuple[Ranking, ...] = ()
    """Where the items that got worse concentrate. It is advice, and raises no concern."""
    flaky: FlakyMovers | None = None

    @property
    def unchecked(self) -> tuple[str, ...]:
        return (*self.missed, self.never_checked)

    def metric(self, name: str) -> Metric | None:
        return (
            self.diff.metrics[name].either
            if self.diff and name in self.diff.metrics
            else self.candidate.metrics.get(name)
        )

    def waiving(self, waivers: Iterable[str]) -> "Review":
        """Call it on the review as it was made: a waiver cannot be taken back from the result."""
        given = frozenset(waivers)
        chosen = self.if_compared if self.if_compared and "not_comparable" in given else self
        concerns = tuple(part for concern in chosen.concerns for part in concern.split_by(given))
        return replace(chosen, concerns=concerns, waivers=given)


class FormatChecks(Protocol):
    """What a review asks of the runs' format. `Format` describes each of these."""

    never_checked: ClassVar[str]

    def inputs(self, run: Any, use: Use, with_examples: bool = True) -> RunInputs: ...

    def own_findings(self, candidate: Any, diff: Diff | None) -> ReviewFindings | None: ...


def review(parent: Run | None, candidate: Run, format: FormatChecks, options: ReviewOptions | None = None) -> Review:
    """Returns the review of a candidate, with no concern waived. There is no parent before a first promotion."""
    options = options or ReviewOptions()
    diff = diff_runs(parent, candidate) if parent else None
    found = run_findings(parent, candidate)
    found += format.own_findings(candidate, diff) or ReviewFindings()
    if diff is None:
        found.unchecked.append("any change: there is no baseline to compare with")
    else:
        found += edit_findings(diff, format)
    made = _concluded(candidate, diff, found, format.never_checked, options)
    if diff is None or diff.is_compared:
        return made
    return replace(
        made, if_compared=_concluded(candidate, diff.compared_anyway(), found, format.never_checked, options)
    )


def edit_findings(diff: Diff, format: FormatChecks) -> ReviewFindings:
    """Returns what was edited between two runs, and how far the parent can be believed."""
    before = format.inputs(diff.parent, "parent")
    after = format.inputs(diff.candidate, "subject", with_examples=before.examples is not None)
    return find_edits(diff, before, after) + parent_doubts(diff.parent, before.run_was_verified)


def _concluded(
    candidate: Run, diff: Diff | None, found: ReviewFindings, never_checked: str, options: ReviewOptions
) -> Review:
    """Returns the review, after adding the findings that depend on the outcomes of the diff."""
    found += ReviewFindings(list(improvement_concerns(diff)) if options.improvement else [])
    if diff:
        on_items = [concern for metric in diff.metrics.values() for concern in item_concerns(metric)]
        found += ReviewFindings([*on_items, *evidence_concerns(diff)], list(untested_metrics(diff)))
        found += gate_findings(diff)
    if options.every_check and found.unchecked:
        missed = plural(len(found.unchecked), "check")
        found += ReviewFindings([Concern("unchecked", f'{missed} could not be made: see "Not checked"')])
    concerns = _merged(found.concerns)
    return Review(candidate, diff, concerns, tuple(found.unchecked), never_checked, tuple(found.notices), found.edited)


def _merged(concerns: list[Concern]) -> tuple[Concern, ...]:
    """One concern for all the metrics of which the same is said."""
    merged: dict[Concern, list[str]] = {}
    for concern in sorted(concerns, key=lambda concern: CODES.index(concern.code)):
        merged.setdefault(replace(concern, metrics=()), []).extend(concern.metrics)
    return tuple(replace(concern, metrics=tuple(metrics)) for concern, metrics in merged.items())
