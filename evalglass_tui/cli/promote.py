"""The `promote` command, which reviews a candidate and makes it the baseline."""

from pathlib import Path

import click

from evalglass_tui.baseline.promotion import Undo
from evalglass_tui.cli.shared import (
    console,
    has_terminal,
    print_trimmed,
    warn,
    warn_of_unused_waivers,
    working,
)
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import SETTINGS_FILE, short_path
from evalglass_tui.lookup import Lookup
from evalglass_tui.present.reviews.concerns import waiver_flags
from evalglass_tui.present.reviews.overview import printed_review, run_name
from evalglass_tui.present.text import safe
from evalglass_tui.review.concerns import checked_waivers
from evalglass_tui.review.review import ReviewOptions
from evalglass_tui.wording import join_with_and
from evalglass_tui.workspace.promoting import promotion_of, undo_at
from evalglass_tui.workspace.workspace import Workspace

_REFUSED = 1


def promote(
    candidate: Path,
    to: Path | None,
    base: str,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    yes: bool,
    undo: bool,
    lookup: Lookup,
) -> int:
    workspace = Workspace(lookup)
    if undo:
        return _undo(undo_at(workspace, candidate, to), yes)
    allowed = checked_waivers(waivers)
    with working(workspace):
        run = workspace.load(workspace.catalog.find_candidate(candidate))
        promotion = promotion_of(workspace, run, to, ReviewOptions(require_improvement, strict, base), allowed)
    reviewed = promotion.review
    target = promotion.files[0]
    # No waiver helps a run that is refused, so none may turn its banner green.
    print_trimmed(console(), printed_review(reviewed.waiving(()) if promotion.refusal else reviewed))
    warn_of_unused_waivers(reviewed)
    if promotion.refusal or reviewed.open:
        reason = promotion.refusal or f"concerns are open. To promote all the same, add {waiver_flags(reviewed)}"
        warn(f"Not promoted: {reason}")
        return _REFUSED
    if not promotion.draft.is_latest:
        warn(f"this is not the latest run, but {run_name(reviewed.candidate)}")
    for note in promotion.notes:
        warn(note)
    and_settings = f", and write {SETTINGS_FILE}" if promotion.draft.new_settings else ""
    if not _user_agrees(f"Make this run the baseline at {short_path(target)}{and_settings}?", yes):
        return _REFUSED
    promotion.carry_out(reviewed.waivers)
    click.echo("\n" + safe(f"Promoted. Commit {join_with_and(list(map(short_path, promotion.files)))}."))
    return 0


def _undo(undo: Undo, yes: bool) -> int:
    if undo.warning:
        warn(undo.warning)
    if not _user_agrees(undo.question, yes):
        return _REFUSED
    undo.carry_out()
    click.echo(safe(undo.outcome))
    return 0


def _user_agrees(question: str, yes: bool) -> bool:
    """Whether the user agrees, by --yes or when asked. Raises UserError if there is no terminal to ask in."""
    if not yes and not has_terminal():
        raise UserError("Nothing was written: there is no terminal to ask in. Add --yes.")
    return yes or click.confirm(safe(question))
