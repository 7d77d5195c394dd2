"""What the `diff` command prints of a review."""

import shlex
from dataclasses import replace
from pathlib import Path

import click
from rich.console import RenderableType

from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    warn,
    warn_of_unused_waivers,
)
from evalglass_tui.files.paths import short_path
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
from evalglass_tui.present.reviews.overview import printed_review
from evalglass_tui.review.concerns import Waivable
from evalglass_tui.review.movers import ReviewedMovers
from evalglass_tui.review.review import Review, ReviewOptions
from evalglass_tui.workspace.workspace import Workspace

_MOVERS_PRINTED = 10


def print_review(reviewed: Waivable, output: ReviewOutput, form: str, approval: str) -> None:
    warn_of_unused_waivers(reviewed)
    if form == "text":
        print_trimmed(console(), output.text())
    elif form == "junit":
        click.echo(review_junit(reviewed))
    else:
        click.echo(to_json(output.document()) if form == "json" else as_comment(output.markdown()))
    if form == "text" and approval:
        warn(f"{HOW_TO_APPROVE}\n  {approval}")


def approval_command(reviewed: Review, candidate: Path, options: ReviewOptions, lookup: Lookup) -> str:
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


def review_output(workspace: Workspace, reviewed: Review, parent_flag: str, approval: str) -> ReviewOutput:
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
