"""A candidate's review: its diff, its concerns, what could not be checked, and the recommendation."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from evalglass_tui.errors import UserError
from evalglass_tui.model.report import RunReport
from evalglass_tui.review.basis import Gold, KnownBasis, todays_basis, todays_gold
from evalglass_tui.review.concerns import CODES, Concern, Waivable, about_gain, about_items, about_runs
from evalglass_tui.review.context import is_saved_since_written, saved_basis
from evalglass_tui.review.diff import Diff, diff_runs
from evalglass_tui.review.edits import find_edits
from evalglass_tui.review.receipt import read_receipt, receipt_path
from evalglass_tui.store.examples import is_latest
from evalglass_tui.store.files import exists

_ALWAYS_UNCHECKED = "whether the scores themselves are true; code that an evaluator imports from outside its folder"
_SHIFTED = "ids come from line numbers and the two lists of ids differ, so items may be paired with the wrong ones"


@dataclass(frozen=True, eq=False)
class Review(Waivable):
    candidate: RunReport
    diff: Diff | None
    """None before a first promotion."""
    concerns: tuple[Concern, ...]
    unchecked: tuple[str, ...]
    notices: tuple[str, ...] = ()
    edited: Collection[str] = ()
    """The ids whose input or reference differs."""
    waivers: frozenset[str] = frozenset()

    def waiving(self, waivers: Iterable[str]) -> "Review":
        return replace(self, waivers=frozenset(waivers))


def review(parent: RunReport | None, candidate: RunReport, require_improvement: bool = False) -> Review:
    diff = diff_runs(parent, candidate) if parent else None
    concerns = [*about_runs(parent, candidate), *(about_gain(diff) if require_improvement else ())]
    if diff is None:
        unchecked = ("any change: there is no baseline to compare with", _ALWAYS_UNCHECKED)
        return Review(candidate, None, _merged(concerns), unchecked)
    notices = [_SHIFTED] if diff.ids_may_have_shifted else []
    before = _parents_basis(diff.parent, notices)
    after = candidates_basis(candidate, notices, with_gold=before.basis.examples is not None)
    edits = find_edits(diff, before, after)
    concerns += [*(concern for metric in diff.metrics.values() for concern in about_items(metric)), *edits.concerns]
    if diff.parent.status == "unconfirmed":
        claims = dict.fromkeys(check.check for check in diff.parent.checks if check.status == "unconfirmed")
        edits.unchecked.append(f"some claims of the parent, which is unconfirmed: {', '.join(claims)}")
    if unknown := [m.name for m in diff.metrics.values() if m.delta.outcome == "direction_unknown"]:
        edits.unchecked.append(f"regressions in {', '.join(unknown)}: the direction is unknown")
    unchecked_too = (*edits.unchecked, _ALWAYS_UNCHECKED)
    return Review(candidate, diff, _merged(concerns), unchecked_too, tuple(notices), edits.examples)


def _merged(concerns: list[Concern]) -> tuple[Concern, ...]:
    """One concern for all the metrics of which the same is said."""
    merged: dict[Concern, list[str]] = {}
    for concern in sorted(concerns, key=lambda concern: CODES.index(concern.code)):
        merged.setdefault(replace(concern, metrics=()), []).extend(concern.metrics)
    return tuple(replace(concern, metrics=tuple(metrics)) for concern, metrics in merged.items())


def _parents_basis(parent: RunReport, notices: list[str]) -> KnownBasis:
    is_baseline = parent.location.kind == "baseline"
    baseline = parent.path if is_baseline else parent.project.baseline if parent.project else None
    if baseline and exists(receipt_path(baseline)):
        try:
            return read_receipt(receipt_path(baseline), parent.run.identity)
        except UserError as error:
            notices += [f"a receipt is ignored: {error}"] * is_baseline
    saved = _saved(parent, notices)
    if saved is None and parent.project and parent.location.kind == "latest":
        return todays_basis(
            parent, parent.project, todays_gold(parent, parent.project)
        )  # another checkout brings its own
    return saved or KnownBasis()


def candidates_basis(candidate: RunReport, notices: list[str], with_gold: bool = True) -> KnownBasis:
    """What was saved after the run beats today's files, in which an edit may have been taken back since."""
    saved = _saved(candidate, notices)
    if not (candidate.project and is_latest(candidate)):
        return saved or KnownBasis()
    today = todays_basis(
        candidate, candidate.project, todays_gold(candidate, candidate.project) if with_gold else Gold()
    )
    if saved is None or not is_saved_since_written(candidate):
        return today
    parts = {part: value for part, value in saved.basis if value is not None}
    doubts = {part: why for part, why in today.doubts.items() if part not in parts}
    return KnownBasis(today.basis.model_copy(update=parts), saved.source, doubts, today.overtaken.difference(parts))


def _saved(report: RunReport, notices: list[str]) -> KnownBasis | None:
    try:
        return saved_basis(report)
    except UserError as error:
        notices.append(f"saved context is ignored: {error}")
        return None
