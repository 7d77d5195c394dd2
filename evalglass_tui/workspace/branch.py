"""The review of a branch: against what is committed at its base, with the concerns that it has approved itself."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui.baseline.receipt import Lineage, PastPromotion, red_marks
from evalglass_tui.errors import NoBaseline
from evalglass_tui.files.committed import CommittedFiles
from evalglass_tui.files.paths import exists, real, repository_of
from evalglass_tui.formats.base import Format
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef, naming_committed_files
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import SettingsFile
from evalglass_tui.review.concerns import CODES, Concern, ReviewFindings
from evalglass_tui.review.review import Review, review, strictness_concern
from evalglass_tui.review.rules import red_gate_concerns
from evalglass_tui.review.settings_edits import rule_edits
from evalglass_tui.settings.file import folder_of, places_for, read_settings
from evalglass_tui.settings.named_files import settings_record
from evalglass_tui.wording import plural
from evalglass_tui.workspace.loader import Loader

_OWN = "the run that this change promoted"
_ABOUT_THE_CANDIDATE_ALONE = ("verdict_red", "unfinished", "unconfirmed", "stale_run", "duplicate_ids")
"""The concerns that a review against any parent raises alike, so that one approval has to serve for both."""


class BaseRevision:
    """The baseline and the settings that a candidate's project has at a git revision, and the baseline on disk."""

    def __init__(self, format: Format[Any], candidate: Run, revision: str, named_settings: Path | None) -> None:
        self.format = format
        self._candidate = candidate
        self._places = places_for(folder_of(candidate), named_settings)
        self.revision = revision
        # A log that CI has just made may lie outside the checkout, and the settings may have been deleted.
        project = candidate.settings_file.folder if candidate.settings_file else candidate.home
        self._files = CommittedFiles(project if exists(repository_of(real(project)) / ".git") else Path.cwd(), revision)

    @cached_property
    def settings(self) -> SettingsFile | None:
        """The settings that the candidate would have had at the revision."""
        for path in self._places:
            if exists(copy := self._files.copy_of(path)):
                with naming_committed_files(self._files):
                    return replace(read_settings(copy), path=path)
        return None

    @cached_property
    def baseline(self) -> RunRef | None:
        """The baseline at the revision, which lies beside the settings that it had."""
        with suppress(NoBaseline):
            return self.format.baseline(replace(self._candidate, settings_file=self.settings), self._files)
        return None

    @cached_property
    def own_baseline(self) -> RunRef | None:
        """The baseline on disk."""
        with suppress(NoBaseline):
            return self.format.baseline(self._candidate)
        return None

    def parent(self) -> RunRef:
        """Returns the baseline at the revision or, if the branch brings the first, its own."""
        if parent := self.baseline or self.own_baseline:
            return parent
        return self.format.baseline(self._candidate)  # it raises the reason why there is none

    def lineage(self, own_path: Path) -> Lineage:
        """Returns the lineage at the revision. With no baseline there, it stands for the lack of one at a path."""
        return Lineage.of(self.baseline) if self.baseline else Lineage.of_nothing(self._files.place_of(own_path))


class _Approvals(NamedTuple):
    """What the promotions in a branch have waived."""

    waivers: frozenset[str] = frozenset()
    is_reviewed: bool = False
    """Whether those promotions were reviewed against the base at all."""

    @classmethod
    def of(cls, promotions: Sequence[PastPromotion], candidate: Run) -> "_Approvals":
        """Returns the waivers of some promotions. That of a red gate counts only while no more is red than then."""
        waivers = {str(waiver) for promotion in promotions for waiver in promotion.waivers}
        waivers = {waiver for waiver in waivers if waiver.partition(":")[0] != "verdict_red"}
        was_red = promotions[-1].red if promotions else {}
        still_as_red = (
            name for name, marks in red_marks(candidate).items() if name in was_red and {*marks} <= {*was_red[name]}
        )
        return cls(frozenset({*waivers, *(f"verdict_red:{name}" for name in still_as_red)}), bool(promotions))

    def marked(self, concerns: Iterable[Concern]) -> list[Concern]:
        """Returns the concerns, with those that are approved marked so."""
        parts = (part for concern in concerns for part in concern.split_by(self.waivers))
        return [replace(part, is_approved=part.is_waived(self.waivers)) for part in parts]


def review_branch(
    base: BaseRevision,
    against_parent: Review,
    loader: Loader,
    examples: Callable[[], Examples],
    waivers: frozenset[str],
) -> Review:
    """Returns the review of a branch, from the one against `base.parent()`, with the user's `waivers` applied.

    What the branch's own promotions waived is approved against the base, and never against the run that they promoted.
    So an approval covers no later edit.
    """
    candidate = against_parent.candidate
    own = base.own_baseline
    has_promoted = own is not None and not base.lineage(own.path).includes(Lineage.of(own))
    promotions = Lineage.of(own).promotions_since(base.lineage(own.path)) if own and has_promoted else []
    approvals = _Approvals.of(promotions, candidate)
    if base.baseline:
        reviewed = against_parent.waiving(approvals.waivers | waivers)
        findings = ReviewFindings(approvals.marked(reviewed.concerns))
    else:  # the parent is the branch's own
        reviewed = against_parent.waiving(waivers)
        message = f"{base.revision} has no baseline for this run, so nothing shows how the change compares with it"
        standing = [
            concern
            for concern in reviewed.concerns
            if concern.code in _ABOUT_THE_CANDIDATE_ALONE or concern == strictness_concern(reviewed.missed)
        ]
        findings = ReviewFindings(approvals.marked([*standing, Concern("no_baseline", message)]))
        findings.concerns += (concern for concern in reviewed.concerns if concern not in standing)
    loosened = _settings_concerns(base, candidate, loader, approvals.waivers | waivers)
    findings.concerns += approvals.marked(concern for concern in loosened if not _is_among(concern, reviewed.concerns))
    if base.baseline and own is None:
        findings.notices.append("this change removes the baseline, so later ones will have no parent")
    elif base.baseline and own and has_promoted:
        against_own = review(loader.earlier(own, candidate, "parent"), candidate, base.format, examples).waiving(
            waivers
        )
        still_open = [concern for concern in findings.concerns if not concern.is_approved]
        findings += _findings_against_own(against_own, reviewed, approvals, still_open, base.revision)
    branch = replace(
        reviewed,
        concerns=tuple(sorted(findings.concerns, key=lambda concern: CODES.index(concern.code))),
        notices=(*reviewed.notices, *findings.notices),
        missed=(*reviewed.missed, *findings.unchecked),
        if_compared=None,
        base=base.revision,
    )
    return branch.waiving(waivers)


def _findings_against_own(
    against_own: Review, against_base: Review, approvals: _Approvals, still_open: Sequence[Concern], revision: str
) -> ReviewFindings:
    """Returns what a review against the branch's own baseline adds to the one against the base."""
    concerns = [
        replace(concern, against=_OWN)
        for concern in against_own.concerns
        if concern.code not in _ABOUT_THE_CANDIDATE_ALONE and not _is_among(concern, still_open)
    ]
    missed = [f"against {_OWN}, {words}" for words in against_own.unseen_edits if words not in against_base.missed]
    if missed and approvals.waivers and approvals.waivers.isdisjoint(("unchecked", "unchecked:strict")):
        concerns.append(
            Concern(
                "unchecked",
                'edits since the approval cannot be ruled out: see "Not checked"',
                remedy="mend what it lists",
            )
        )
    metrics = against_own.diff.metrics.values() if against_own.diff else ()
    worse, better = (
        sum(metric.counts[move] for metric in metrics if not metric.is_usage) for move in ("worse", "better")
    )
    notice = (
        f"this change promotes a run of its own. Against that, {plural(worse, 'score')} got worse and {better:,} better"
    )
    if not approvals.is_reviewed:
        notice = f"this change's baseline was not reviewed against the one at {revision}, so it approves nothing"
    return ReviewFindings(concerns, missed, [notice])


def _is_among(concern: Concern, others: Sequence[Concern]) -> bool:
    """Whether the same has been said already, of these metrics and perhaps more."""
    return any(
        (other.code, other.message) == (concern.code, concern.message) and {*concern.metrics} <= {*other.metrics}
        for other in others
    )


def _settings_concerns(
    base: BaseRevision, candidate: Run, loader: Loader, waivers: frozenset[str]
) -> Iterator[Concern]:
    """Yields a concern for each setting that is looser than at the base, which may be newer than its receipt.

    Until that is waived, the candidate is held to the base's gates too.
    """
    before, after = (settings_record(candidate, file) for file in (base.settings, candidate.settings_file))
    loosened = rule_edits(candidate, before, after).concerns
    yield from loosened
    in_dispute = {name for concern in loosened if not concern.is_waived(waivers) for name in concern.metrics}
    if in_dispute:
        red_today = {concern.metrics for concern in red_gate_concerns(candidate)}
        for concern in red_gate_concerns(loader.under(candidate, base.settings, "subject")):
            if in_dispute.intersection(concern.metrics) and concern.metrics not in red_today:
                yield replace(concern, against=f"the settings at {base.revision}")
