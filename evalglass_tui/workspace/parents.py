"""The ways to choose the run that a candidate is compared with."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from evalglass_tui.errors import NoBaseline, UserError
from evalglass_tui.files.paths import real, short_path
from evalglass_tui.formats.base import Format
from evalglass_tui.model.ref import Features, RunRef
from evalglass_tui.model.run import Run

if TYPE_CHECKING:
    from evalglass_tui.triage.items import Items


class ParentChoice(NamedTuple):
    """A way to find the parent of a run, with the words by which the user knows it."""

    name: str
    find: Callable[[Format[Any], Run], "RunRef | Items"]
    """Returns where the parent is, or the parent itself if it is in memory. Raises UserError if there is none."""
    base: str = ""
    """The git revision whose baseline and settings a branch is reviewed against. It takes the place of `find`."""
    ref: RunRef | None = None
    """The parent, if it is the same whatever the candidate."""

    def name_of(self, parent: RunRef) -> str:
        """Returns the words for the parent that was found, where the choice could have led to another."""
        if self is not BASELINE_OR_PREVIOUS and (not self.base or parent.committed):
            return self.name
        return BASELINE.name if parent.role == "baseline" else PREVIOUS.name

    @classmethod
    def at_revision(cls, revision: str) -> "ParentChoice":
        """Returns the choice of the baseline as it is committed, or of the one on disk if that is the first."""
        return cls(f"the baseline at {revision}", _baseline, revision)

    @classmethod
    def named(cls, ref: RunRef) -> "ParentChoice":
        """Returns the choice of one particular run."""
        return cls(short_path(ref.shown_path), lambda format, run: ref, ref=ref)


def _baseline(format: Format[Any], run: Run) -> RunRef:
    baseline = format.baseline(run)
    if real(baseline.path) == real(run.path):
        raise UserError("This is the baseline itself, so there is no candidate to compare with it.")
    return baseline


def _previous_run(format: Format[Any], run: Run) -> RunRef:
    """Returns the run before this one. Where that could only be guessed, it raises UserError."""
    if recorded := format.recorded_previous(run):
        return recorded
    series = [ref for ref in format.series(run) if ref.key == run.ref.key or _is_another_result(ref, run.ref)]
    older = next((older for newer, older in pairwise(series) if newer.key == run.ref.key), None)
    if older is None:
        raise UserError("The history holds no run before this one.")
    if older.damage:
        raise UserError(f"{older.damage}\nThat file may be the run before this one.")
    times = [ref.time for ref in series]
    if None in times or times.count(run.ref.time) > 1 or times.count(older.time) > 1:
        raise UserError("Which run came before this one is unknown, as some have no time, or the same one.")
    return older


def _is_another_result(other: RunRef, candidate: RunRef) -> bool:
    """Whether a run is neither a retry or copy of the candidate, nor an attempt that a retry has replaced."""
    return other.role != "history" and not (other.origin and other.origin == candidate.origin)


def _baseline_or_previous(format: Format[Any], run: Run) -> RunRef:
    try:
        return _baseline(format, run)
    except NoBaseline as error:
        why = str(error)
    has_settings = run.settings_file is not None  # without any, the user is not likely to expect a baseline
    try:
        previous = _previous_run(format, run)
    except UserError as error:
        raise UserError(f"{why} {error}" if has_settings else str(error)) from None
    reasons = [previous.why_chosen, f"the parent is the previous run. {why}" if has_settings else ""]
    why_chosen = ". Also, ".join(filter(None, reasons))
    return replace(previous, why_chosen=why_chosen, stands_in_for_baseline=True)


BASELINE_OR_PREVIOUS = ParentChoice("the baseline, if there is one", _baseline_or_previous)
BASELINE = ParentChoice("the baseline", _baseline)
PREVIOUS = ParentChoice("the previous run", _previous_run)


def parent_choices(features: Features, named: ParentChoice | None = None) -> list[ParentChoice]:
    """Returns the parents on offer, the usual one first. That is the one that the user `named`, if any."""
    choices = [named] if named else []
    if features.has_baseline:
        choices.append(BASELINE if features.needs_baseline else BASELINE_OR_PREVIOUS)
    return [*choices, PREVIOUS]


def usual_parent(run: Run, named: ParentChoice | None = None) -> ParentChoice:
    """Returns the default parent: the named one, else the baseline, else for some formats the previous run."""
    return parent_choices(run.ref.features, named)[0]
