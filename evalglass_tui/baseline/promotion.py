"""Making a candidate the baseline, and taking that back. All is read before the user is asked, and written after."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from evalglass_tui.baseline.baseline_file import BaselineFile, Digests, identity_of
from evalglass_tui.baseline.receipt import Lineage, promotions_after, receipt_bytes, receipt_path
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import exists, short_path
from evalglass_tui.files.writing import write_new
from evalglass_tui.model.inputs import PARTS, RunInputs
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.settings import SettingsRecord
from evalglass_tui.review.drift import next_anchor
from evalglass_tui.review.review import Review
from evalglass_tui.settings.starter import starter_text


@dataclass(frozen=True, kw_only=True)
class BaselineDraft:
    """What a format would store for a run, if that run became the baseline."""

    file: BaselineFile
    content: bytes
    inputs: RunInputs
    """What the receipt will hold."""
    find_parent: Callable[[], RunRef | None]
    """Returns the baseline that the run must be reviewed against, or None before a first promotion."""
    is_latest: bool
    notes: Sequence[str] = ()
    """Clauses on what will not be kept, and on what the runner still needs."""
    why_unfit: str = ""
    """Why the format will not take this run as a baseline."""
    save_text: Callable[[], None] = lambda: None
    """Keeps the run's examples for later reviews. It is called once the promotion is certain to go ahead."""
    new_settings: Path | None = None
    """Where a settings file has to be written too, for the baseline to be found again."""


@dataclass(frozen=True, eq=False)
class Promotion:
    """A reviewed candidate that could become the baseline. Nothing is written until `carry_out`."""

    draft: BaselineDraft
    review: Review
    replaces: Digests
    """The baseline that was reviewed against. If another has taken its place, the promotion is refused."""
    parents: Sequence[Lineage]
    """The baselines that were reviewed against, starting with the one on disk."""
    settings: SettingsRecord
    """What the receipt will hold of the user's settings."""
    note_revision: Callable[[], None]
    """Records the commit that the run was made from."""

    @property
    def files(self) -> list[Path]:
        """The baseline, its receipt and any new settings file, which are written and should be committed."""
        return list(filter(None, [self.draft.file.path, receipt_path(self.draft.file.path), self.draft.new_settings]))

    @property
    def is_first(self) -> bool:
        return self.replaces.identity is None

    @property
    def notes(self) -> list[str]:
        """Clauses on what the baseline or its receipt will lack."""
        notes = list(self.draft.notes)
        inputs = self.draft.inputs
        for why in dict.fromkeys(inputs.doubts.values()):
            parts = (PARTS[part] for part, reason in inputs.doubts.items() if reason == why)
            notes.append(f"the receipt leaves out {', '.join(parts)}: {why}")
        if not inputs.source:
            notes.append("the receipt will hold no rules, evaluators or reference answers to compare with")
        if self.draft.new_settings:
            where = short_path(self.draft.new_settings)
            notes.append(f"baselines are kept beside a settings file, so {where} is written too. It changes no result")
        return notes

    @property
    def refusal(self) -> str:
        """Why the run cannot be promoted, whatever is waived. Empty if it can be."""
        if any(concern.waiver is None for concern in self.review.concerns):
            return "a contradicted run cannot be promoted, or promoted over"
        return self.draft.why_unfit

    def carry_out(self, waivers: frozenset[str]) -> None:
        """Writes the baseline and its receipt. Raises UserError if these waivers leave a concern open."""
        decided = self.review.waiving(waivers)
        draft = self.draft
        if self.refusal or decided.open:
            raise UserError(f"Not promoted: {self.refusal or 'a concern is still open'}.")
        if draft.is_latest:
            self.note_revision()  # first, since a new baseline is an edit to the checkout
        identity = identity_of(draft.content)
        # A receipt without this waiver says that its run was verified, also where the branch had approved it before.
        still_unconfirmed = [concern.code for concern in decided.waived if concern.code == "unconfirmed"]
        recorded = sorted({*decided.waivers_used, *still_unconfirmed})
        promotions = promotions_after(self.parents, identity, recorded, decided.candidate)
        anchor = next_anchor(decided.diff, decided.anchor, decided.regraded, decided.waived) if decided.diff else {}
        receipt = receipt_bytes(identity, replace(draft.inputs, settings=self.settings, anchor=anchor), promotions)

        def before_writing() -> None:
            if draft.new_settings and not exists(draft.new_settings):
                write_new(draft.new_settings, starter_text([self.review.candidate]).encode())
            draft.save_text()

        draft.file.promote(self.replaces, draft.content, receipt, decided.waivers_used, before_writing)


class Undo(NamedTuple):
    """The step that takes back a promotion, with the words to show before and after it."""

    question: str
    warning: str
    carry_out: Callable[[], None]
    outcome: str


def prepare_undo(baseline: BaselineFile) -> Undo:
    """Returns the step that takes back the last promotion to a file. Raises UserError if there is none."""
    last = baseline.last_promotion()
    target = short_path(baseline.path)
    question = f"Take back the promotion to {target} of {last.time}?"
    carry_out = partial(baseline.undo, last)
    if last.backup:
        return Undo(question, "", carry_out, f"Took back the promotion of {last.time}. {target} is as it was before.")
    warning = f"that was the first promotion, so undoing it removes {target}. {baseline.cost_of_removal}".rstrip()
    return Undo(question, warning, carry_out, f"Removed {target}: it was the first.")
