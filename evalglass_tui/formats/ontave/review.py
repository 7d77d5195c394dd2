"""A trial's concerns. It holds both sides, so it needs no other parent."""

from collections.abc import Iterator
from dataclasses import dataclass

from evalglass_tui.formats.ontave.finding import trials_beside
from evalglass_tui.formats.ontave.revisions import Revision, revisions
from evalglass_tui.formats.ontave.trial import Trial
from evalglass_tui.review.concerns import Concern, Waivable, first_doubt

UNCHECKED = (
    "whether the outputs came from a model, and what a read really returns: no model or SQL is run",
    "that candidate.json holds the definition that ran: its hash covers the proposal, and not the definition",
)


@dataclass(frozen=True, eq=False)
class TrialReview(Waivable):
    trial: Trial
    earlier: Trial | None
    revisions: list[Revision] | None
    concerns: tuple[Concern, ...]
    waivers: frozenset[str]
    notices: tuple[str, ...]


def review_trial(trial: Trial, earlier: Trial | None = None, waivers: frozenset[str] = frozenset()) -> TrialReview:
    """`earlier` is a trial whose suite this one's is held against."""
    concerns, revised = list(_concerns(trial)), revisions(earlier, trial) if earlier else None
    if earlier and not earlier.trusted:
        concerns.insert(
            0, Concern("contradicted", f"{earlier.run_id} disagrees with its own data: {first_doubt(earlier.checks)}")
        )
    if earlier and earlier.report.suite_hash != trial.report.suite_hash:
        looser = ", and is looser" if any(revision.loosens for revision in revised or ()) else ""
        concerns.append(Concern("rules_changed", f"the suite is not the one that {earlier.run_id} ran{looser}"))
    return TrialReview(trial, earlier, revised, tuple(concerns), waivers, () if earlier else _other_revisions(trial))


def _other_revisions(trial: Trial) -> tuple[str, ...]:
    beside = trials_beside(trial.ref)
    own = next(ref for ref in beside if ref.path == trial.path)
    others = [other.name for other in beside if other.suite_name == own.suite_name and other.suite != own.suite]
    return (f"{', '.join(others[:3])} ran another revision of this suite; compare with --parent",) if others else ()


def _concerns(trial: Trial) -> Iterator[Concern]:
    if trial.status == "contradicted":
        yield Concern("contradicted", f"the trial disagrees with its own data: {first_doubt(trial.checks)}")
    if failure := trial.report.failure:
        yield Concern("verdict_red", f"the trial was aborted: {failure.code}, {failure.message}")
    for task in trial.tasks:
        if task.has_failed:
            yield Concern("verdict_red", "the candidate fails this task", (task.id,))
        if task.mark == "regressed":
            yield Concern("regression", "the parent passed it", (task.id,))
    if trial.cause != "aborted" and not any(task.mark == "new_capability" for task in trial.tasks):
        yield Concern("no_improvement", "no task went from failing on the parent to passing on the candidate")
    if trial.status == "unconfirmed":
        yield Concern("unconfirmed", f"the trial is not fully verified: {first_doubt(trial.checks)}")
