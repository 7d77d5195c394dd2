"""The review of a branch: against what is committed at its base, with the concerns that it has approved itself."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from evalglass_tui.baseline.receipt import Lineage
from evalglass_tui.errors import InputError, NoBaseline
from evalglass_tui.files.committed import CommittedFiles
from evalglass_tui.files.paths import exists, real, repository_of
from evalglass_tui.formats.base import Format
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import SettingsFile
from evalglass_tui.review.concerns import CODES, Concern
from evalglass_tui.review.review import Review, ReviewOptions, review
from evalglass_tui.review.rules import red_gate_concerns
from evalglass_tui.review.settings_edits import rule_edits
from evalglass_tui.settings.applying import settings_record
from evalglass_tui.settings.file import folder_of, places_for, read_settings
from evalglass_tui.workspace.loader import Loader

_OWN = "the run that this change promoted"
_ABOUT_THE_CANDIDATE_ALONE = ("verdict_red", "unfinished", "unconfirmed", "stale_run", "duplicate_ids")
"""The concerns that a review against any parent raises alike, so that one approval has to serve for both."""


class Base:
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
        for path in filter(self._files.holds, self._places):
            if exists(copy := self._files.copy_of(path)):
                try:
                    return replace(read_settings(copy), path=path)
                except InputError as error:
                    raise self._files.reworded(error) from None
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
        raise NoBaseline(f"There is no baseline for this run, at {self.revision} or here; promote makes the first.")


def review_branch(
    base: Base, against_parent: Review, loader: Loader, options: ReviewOptions, waivers: frozenset[str]
) -> Review:
    """Returns the review of a branch, from the one against `base.parent()`, with the user's `waivers` applied.

    What the branch's own promotions waived is approved. So that this covers no later edit, the candidate must also
    pass against the run that was promoted.
    """
    candidate = against_parent.candidate
    own = base.own_baseline
    at_base = Lineage.of(base.baseline) if base.baseline else None
    on_disk = Lineage.of(own) if own else None
    has_promoted = on_disk is not None and not (at_base and at_base.includes(on_disk))
    since_base = on_disk.waivers_since(at_base) if on_disk and has_promoted else None
    approvals = since_base or frozenset()

    reviewed = against_parent.waiving(approvals | waivers)
    concerns = [*reviewed.concerns]
    concerns += (concern for concern in _settings_concerns(base, reviewed, loader) if not _is_among(concern, concerns))
    concerns = [
        replace(part, is_approved=part.is_waived(approvals))
        for concern in concerns
        for part in concern.split_by(approvals)
    ]
    notices = [*reviewed.notices]
    missed = [*reviewed.missed]
    if base.baseline is None and own:
        message = f"{base.revision} has no baseline for this run, so it is compared only with {_OWN}"
        concerns.append(Concern("unchecked", message, is_approved=True))
    elif own is None and base.baseline:
        notices.append("this change removes the baseline, so later ones will have no parent")
    elif own and has_promoted:
        own_options = ReviewOptions(every_check=options.every_check and "unchecked" not in approvals)
        against_own = review(loader.earlier(own, candidate, "parent"), candidate, base.format, own_options).waiving(
            waivers
        )
        still_open = [concern for concern in concerns if not concern.is_approved]
        concerns += (
            replace(concern, against=_OWN)
            for concern in against_own.concerns
            if concern.code not in _ABOUT_THE_CANDIDATE_ALONE and not _is_among(concern, still_open)
        )
        missed += (f"against {_OWN}, {words}" for words in against_own.missed if words not in reviewed.missed)
        notices.append(
            "this change promotes a run of its own, and the candidate was checked against that too"
            if since_base is not None
            else f"this change's baseline was not reviewed against the one at {base.revision}, so it approves nothing"
        )
    concerns.sort(key=lambda concern: CODES.index(concern.code))
    branch = replace(reviewed, concerns=tuple(concerns), notices=tuple(notices), missed=tuple(missed))
    return replace(branch, if_compared=None, base=base.revision).waiving(waivers)


def _is_among(concern: Concern, others: list[Concern]) -> bool:
    """Whether the same has been said already, of these metrics and perhaps more."""
    return any(
        (other.code, other.message) == (concern.code, concern.message) and {*concern.metrics} <= {*other.metrics}
        for other in others
    )


def _settings_concerns(base: Base, reviewed: Review, loader: Loader) -> Iterator[Concern]:
    """Yields a concern for each setting that is looser than at the base, which may be newer than its receipt.

    Until that is waived, the candidate is held to the base's gates too.
    """
    candidate = reviewed.candidate
    before, after = (
        settings_record(candidate, file, with_files=False) for file in (base.settings, candidate.settings_file)
    )
    loosened = rule_edits(candidate, before, after).concerns
    yield from loosened
    in_dispute = {name for concern in loosened if not concern.is_waived(reviewed.waivers) for name in concern.metrics}
    if in_dispute:
        red_today = {concern.metrics for concern in red_gate_concerns(candidate)}
        for concern in red_gate_concerns(loader.under(candidate, base.settings, "subject")):
            if in_dispute.intersection(concern.metrics) and concern.metrics not in red_today:
                yield replace(concern, against=f"the settings at {base.revision}")
