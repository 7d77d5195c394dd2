"""A candidate's review: its diff, its concerns, what could not be checked, and the recommendation."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from evalglass_tui.model.report import Run
from evalglass_tui.review.concerns import CODES, Concern, Findings, Waivable, about_gain, about_items, about_runs
from evalglass_tui.review.diff import Diff, diff_runs
from evalglass_tui.review.edits import find_edits
from evalglass_tui.review.gate_concerns import about_gates
from evalglass_tui.review.inputs_lookup import candidates_inputs, parents_inputs
from evalglass_tui.rules.baselines import why_not_loadable
from evalglass_tui.wording import first_few, plural

_NEVER_CHECKED = (
    "in any review, whether the scores are true, and what an evaluator or judge takes from elsewhere: "
    "packages, models, the environment, and files that it does not name"
)


@dataclass(frozen=True)
class Demands:
    """What the user asks of a candidate, beyond doing no harm."""

    improvement: bool = False
    every_check: bool = False


@dataclass(frozen=True, eq=False)
class Review(Waivable):
    candidate: Run
    diff: Diff | None
    """None before a first promotion."""
    concerns: tuple[Concern, ...]
    unchecked: tuple[str, ...]
    notices: tuple[str, ...] = ()
    edited: Collection[str] = ()
    """The ids whose input, reference, context or metadata differs."""
    waivers: frozenset[str] = frozenset()
    if_compared: "Review | None" = None
    """For runs that are not comparable, the review that follows from waiving that."""

    def waiving(self, waivers: Iterable[str]) -> "Review":
        """Call it on the review as it was made: a waiver cannot be taken back from the result."""
        given = frozenset(waivers)
        chosen = self.if_compared if self.if_compared and "not_comparable" in given else self
        concerns = tuple(part for concern in chosen.concerns for part in concern.split_by(given))
        return replace(chosen, concerns=concerns, waivers=given)


def review(parent: Run | None, candidate: Run, demands: Demands | None = None) -> Review:
    demands, found = demands or Demands(), Findings(list(about_runs(parent, candidate)))
    if why := why_not_loadable(candidate.record):
        found.notices.append(f"promote will refuse this run: {why}")
    if parent is None:
        found.unchecked.append("any change: there is no baseline to compare with")
        return _concluded(candidate, None, found, demands)
    if parent.ref.why_chosen:
        found.notices.append(parent.ref.why_chosen)
    if parent.identity == candidate.identity:
        found.notices.append("both runs have the very same record. If you expected a new run, check that it was made")
    diff, before = diff_runs(parent, candidate), parents_inputs(parent, found.notices)
    after = candidates_inputs(candidate, found.notices, with_examples=before.inputs.examples is not None)
    found += find_edits(diff, before, after)
    if not before.run_was_verified:
        found.unchecked += _parents_doubts(parent)
    elif parent.status == "unconfirmed":
        found.notices.append("the parent cannot be fully verified here, but its receipt says that it was when promoted")
    made = _concluded(candidate, diff, found, demands)
    if diff.is_compared:
        return made
    return replace(made, if_compared=_concluded(candidate, diff.compared_anyway(), found, demands))


def _concluded(candidate: Run, diff: Diff | None, found: Findings, demands: Demands) -> Review:
    """Adds what depends on the outcomes of the diff."""
    found += Findings(list(about_gain(diff)) if demands.improvement else [])
    if diff:
        on_items = [concern for metric in diff.metrics.values() for concern in about_items(metric)]
        found += Findings(on_items, list(_untested_metrics(diff))) + about_gates(diff)
    if demands.every_check and found.unchecked:
        missed = plural(len(found.unchecked), "check")
        found += Findings([Concern("unchecked", f'{missed} could not be made; see "Not checked"')])
    unchecked = (*found.unchecked, _NEVER_CHECKED)
    return Review(candidate, diff, _merged(found.concerns), unchecked, tuple(found.notices), found.edited)


def _parents_doubts(parent: Run) -> Iterator[str]:
    """How the parent compared with its own parent has no bearing here."""
    doubts = (check.check for check in parent.checks if check.status == "unconfirmed")
    if claims := [claim for claim in dict.fromkeys(doubts) if claim != "paired_delta"]:
        yield f"some claims of the parent, which is unconfirmed: {', '.join(claims)}"


def _untested_metrics(diff: Diff) -> Iterator[str]:
    no_direction, too_few = [], []
    for name, metric in diff.metrics.items():
        has_values = all(side and side.measured.n for side in (metric.parent, metric.candidate))
        if metric.delta.outcome == "direction_unknown" and metric.counts["changed"]:
            no_direction.append(name)
        elif (
            metric.delta.outcome == "unresolved" and has_values and not metric.counts["same"] + metric.counts["better"]
        ):
            too_few.append(name)
    if no_direction:
        yield f"regressions in {first_few(no_direction)}: the direction is unknown"
    if too_few:
        yield f"regressions in {first_few(too_few)}: fewer than two examples count in both runs"


def _merged(concerns: list[Concern]) -> tuple[Concern, ...]:
    """One concern for all the metrics of which the same is said."""
    merged: dict[Concern, list[str]] = {}
    for concern in sorted(concerns, key=lambda concern: CODES.index(concern.code)):
        merged.setdefault(replace(concern, metrics=()), []).extend(concern.metrics)
    return tuple(replace(concern, metrics=tuple(metrics)) for concern, metrics in merged.items())
