"""A candidate's review: its diff, its concerns, what could not be checked, and the recommendation."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Generic

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run, RunT
from evalglass_tui.review.concerns import (
    CODES,
    Concern,
    ReviewFindings,
    Waivable,
)
from evalglass_tui.review.diff import Diff, diff_runs
from evalglass_tui.review.flaky import FlakyMovers
from evalglass_tui.review.rules import (
    about_gain,
    about_items,
    about_runs,
    about_untested_move,
    parents_doubts,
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


class FormatChecks(Generic[RunT]):
    """What a format adds to a review."""

    never_checked: ClassVar[str] = (
        "in any review, whether the scores are true, and what an evaluator or judge takes from elsewhere: "
        "packages, models, the environment, and files that it does not name"
    )

    def about_candidate(self, candidate: RunT) -> ReviewFindings:
        return ReviewFindings()

    def about_edits(self, diff: Diff[RunT, Any]) -> ReviewFindings:
        """Whether scores moved because the examples or the scoring changed. What is not looked at has to be named."""
        edits = "changes to the examples and to what scores them: they are not compared for this format"
        return ReviewFindings(unchecked=[edits, *parents_doubts(diff.parent.checks)])

    def about_outcomes(self, diff: Diff[RunT, Any]) -> ReviewFindings:
        """Asked a second time for runs that are not comparable, as if they were."""
        return ReviewFindings([concern for metric in diff.metrics.values() for concern in about_untested_move(metric)])


def review(
    parent: RunT | None, candidate: RunT, own: FormatChecks[RunT], options: ReviewOptions | None = None
) -> Review:
    options = options or ReviewOptions()
    found = ReviewFindings(list(about_runs(parent, candidate))) + own.about_candidate(candidate)
    if parent is None:
        found.unchecked.append("any change: there is no baseline to compare with")
        return _concluded(candidate, None, found, own, options)
    if parent.ref.why_chosen:
        found.notices.append(parent.ref.why_chosen)
    if parent.identity == candidate.identity:
        found.notices.append("both runs have the very same record. If you expected a new run, check that it was made")
    diff = diff_runs(parent, candidate)
    found += own.about_edits(diff)
    made = _concluded(candidate, diff, found, own, options)
    if diff.is_compared:
        return made
    return replace(made, if_compared=_concluded(candidate, diff.compared_anyway(), found, own, options))


def _concluded(
    candidate: Run, diff: Diff[Any, Any] | None, found: ReviewFindings, own: FormatChecks[Any], options: ReviewOptions
) -> Review:
    """Adds what depends on the outcomes of the diff."""
    found += ReviewFindings(list(about_gain(diff)) if options.improvement else [])
    if diff:
        on_items = [concern for metric in diff.metrics.values() for concern in about_items(metric)]
        found += ReviewFindings(on_items, list(untested_metrics(diff))) + own.about_outcomes(diff)
    if options.every_check and found.unchecked:
        missed = plural(len(found.unchecked), "check")
        found += ReviewFindings([Concern("unchecked", f'{missed} could not be made: see "Not checked"')])
    concerns = _merged(found.concerns)
    return Review(
        candidate, diff, concerns, tuple(found.unchecked), own.never_checked, tuple(found.notices), found.edited
    )


def _merged(concerns: list[Concern]) -> tuple[Concern, ...]:
    """One concern for all the metrics of which the same is said."""
    merged: dict[Concern, list[str]] = {}
    for concern in sorted(concerns, key=lambda concern: CODES.index(concern.code)):
        merged.setdefault(replace(concern, metrics=()), []).extend(concern.metrics)
    return tuple(replace(concern, metrics=tuple(metrics)) for concern, metrics in merged.items())


@dataclass(frozen=True, eq=False)
class Promotion:
    """A candidate that could become the baseline. All has been read, and nothing is written yet."""

    review: Review
    target: str
    """The baseline's file, as the project names it."""
    files: tuple[Path, ...]
    """What will be written and should be committed. The baseline comes first."""
    is_first: bool
    is_latest: bool
    notes: tuple[str, ...]
    """What will not be kept, and why."""
    why_unfit: str
    """Why the format will not take this run as a baseline."""
    write: Callable[[list[str]], None]
    """It is given the waivers that were used."""

    @property
    def refusal(self) -> str:
        """Why no waiver will do."""
        if any(concern.waiver is None for concern in self.review.concerns):
            return "a contradicted run cannot be promoted, or promoted over"
        return self.why_unfit

    def carry_out(self, waivers: frozenset[str]) -> None:
        decided = self.review.waiving(waivers)
        if self.refusal or decided.open:
            raise UserError(f"Not promoted: {self.refusal or 'a concern is still open'}.")
        self.write(decided.waivers_used)
