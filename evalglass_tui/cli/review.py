"""The `diff` and `promote` commands, which judge a candidate against its parent."""

import shlex
from dataclasses import replace
from pathlib import Path

import click
from rich.console import RenderableType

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
from evalglass_tui.json_codec import to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.notes.file import has_notes
from evalglass_tui.present.comment import as_comment
from evalglass_tui.present.junit import review_junit
from evalglass_tui.present.layout import and_more, section
from evalglass_tui.present.presenter import ReviewOutput
from evalglass_tui.present.reviews.concerns import HOW_TO_APPROVE, waiver_flags
from evalglass_tui.present.reviews.exports import review_document, review_markdown
from evalglass_tui.present.reviews.movers import movers_listing
from evalglass_tui.present.reviews.overview import printed_review, run_name
from evalglass_tui.present.text import safe
from evalglass_tui.review.concerns import checked_waivers
from evalglass_tui.review.movers import ReviewedMovers
from evalglass_tui.review.review import Review, ReviewOptions
from evalglass_tui.wording import join_with_and
from evalglass_tui.workspace.workspace import Workspace

_REFUSED = 1
_MOVERS_PRINTED = 10


def diff(
    candidate: Path,
    parent: Path | None,
    previous: bool,
    base: str,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    form: str,
    as_json: bool,
    lookup: Lookup,
) -> int:
    form = "json" if as_json else form
    allowed = checked_waivers(waivers)
    workspace = Workspace(lookup)
    options = ReviewOptions(require_improvement, strict, base)
    approval = ""
    with working(workspace):
        ref = workspace.catalog.find_candidate(candidate)
        named = workspace.chosen_parent(ref, parent, previous, base)
        workspace.read_ahead(ref, named)
        run = workspace.load(ref)
        reviewed = workspace.judge(run, named, options, allowed)
        if isinstance(reviewed, Review):
            approval = _approval_command(reviewed, candidate, options, lookup)
            output = _review_output(workspace, reviewed, _parent_flag(parent, previous), approval)
        else:
            output = workspace.presenter(run.ref.format).own_output(reviewed)
    warn_of_unused_waivers(reviewed)
    if form == "text":
        print_trimmed(console(), output.text())
    elif form == "junit":
        click.echo(review_junit(reviewed))
    else:
        click.echo(to_json(output.document()) if form == "json" else as_comment(output.markdown()))
    if form == "text" and approval:
        warn(f"{HOW_TO_APPROVE}\n  {approval}")
    return int(reviewed.recommendation != "promote")


def _approval_command(reviewed: Review, candidate: Path, options: ReviewOptions, lookup: Lookup) -> str:
    """Returns the command with which a branch approves its open concerns, or "" if it has none that it can.

    It has the flags that decide which concerns there are. A path outside the checkout would mean nothing to its reader.
    """
    is_beyond_approval = any(concern.code in ("contradicted", "unfinished") for concern in reviewed.open)
    if not (options.base and reviewed.open) or is_beyond_approval:
        return ""

    def shown(path: Path) -> str:
        return "PATH" if Path(short_path(path)).is_absolute() else short_path(path)

    words = ["evalglass-tui", "promote", shown(candidate), "--base", options.base]
    words += ["--require-improvement"] * options.improvement + ["--strict"] * options.every_check
    for flag, value in (("--config", lookup.config), ("--runner", lookup.runner), ("--settings", lookup.settings)):
        words += [flag, shown(Path(value))] if value else []
    for role, name in lookup.columns:
        words += ["--column", f"{role}={name}"]
    return f"{shlex.join(words)} {waiver_flags(reviewed)}"


def _parent_flag(parent: Path | None, previous: bool) -> str:
    """Returns the flag that makes another command use the same parent, after a space, or "" if none is needed."""
    if parent:
        return " --parent PATH"
    return " --previous" if previous else ""


def _review_output(workspace: Workspace, reviewed: Review, parent_flag: str, approval: str) -> ReviewOutput:
    """Returns the three forms of a review. Text is read only where notes, or the list of movers, need it."""
    assert reviewed.diff
    candidate = reviewed.candidate
    parent = reviewed.diff.parent
    with_text = has_notes(candidate)
    candidate_items = workspace.items(candidate, with_text=with_text)
    candidate_items.history = reviewed.flaky.history if reviewed.flaky else None
    movers = ReviewedMovers.of(reviewed, workspace.items(parent, "parent", with_text), candidate_items)
    command = f"evalglass-tui items PATH{parent_flag} --filter is:changed"

    def text() -> RenderableType:
        has_text = candidate.ref.features.holds_its_text
        shown = movers
        if has_text:
            shown = replace(movers, candidate=replace(candidate_items, examples=workspace.examples(candidate)))
        rows, hidden = movers.worst(_MOVERS_PRINTED)
        listing = movers_listing(shown, rows, with_gist=has_text) if len(rows) else None
        more = and_more(hidden, f", which {command} lists")
        return printed_review(reviewed, section("Movers, worst first", listing, more))

    return ReviewOutput(
        text,
        markdown=lambda: review_markdown(movers, *movers.worst(_MOVERS_PRINTED), command, approval),
        document=lambda: review_document(reviewed, movers.diff),
    )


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
        return _undo(workspace.undo(candidate, to), yes)
    allowed = checked_waivers(waivers)
    with working(workspace):
        run = workspace.load(workspace.catalog.find_candidate(candidate))
        promotion = workspace.promotion(run, to, ReviewOptions(require_improvement, strict, base), allowed)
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
