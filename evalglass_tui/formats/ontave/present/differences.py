"""How a trial's two definitions differ, and how its suite differs from another trial's."""

from collections.abc import Sequence

from evalglass_tui.formats.ontave.definition import Difference, compare_definitions
from evalglass_tui.formats.ontave.present.tasks import verdict_line
from evalglass_tui.formats.ontave.review import SuiteChange, suite_changes
from evalglass_tui.formats.ontave.trial import Trial
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.scores.differences import comparison_detail
from evalglass_tui.present.text import join_parts, line


def _summary_of(part: Difference) -> str:
    """Returns one line on a part: which of its keys changed or, for a new, dropped or unchanged part, what it is."""
    if part.before and part.after and part.changed_keys:
        return "; ".join(
            f"{key} {as_text(part.before.get(key))} → {as_text(part.after.get(key))}" for key in part.changed_keys
        )
    attributes = part.after or part.before or {}
    if part.kind == "relation":
        return f"{attributes['source']} → {attributes['target']}"
    flags = [key for key in ("optional", "nullable") if attributes.get(key)]
    return ", ".join([attributes["type"], *flags]) if part.kind == "field" else str(attributes["description"])


def schema_listing(trial: Trial, with_unchanged: bool = True) -> Listing[Difference]:
    """Returns the list of the concepts, fields and relations in a trial's two definitions, the changed ones first."""
    parent = trial.definitions["parent"]
    candidate = trial.definitions["candidate"]
    parts = compare_definitions(parent.content, candidate.content) if parent.content and candidate.content else []
    changed = [part for part in parts if part.state != "same"]
    same = [part for part in parts if part.state == "same"]

    def cells(part: Difference) -> list[Cell]:
        return [badge(part.state), (part.kind, "muted"), part.name, (_summary_of(part), "muted")]

    name_width = widest((part.name for part in parts), 4)
    columns = [Col("", 9), Col("kind", 8), Col("name", min(name_width, 28), name_width), Col("", 16, 300)]
    sections = [("", changed)]
    if with_unchanged:
        sections.append(("Unchanged" if changed else "The definitions are the same", same))
    empty = "The definitions are the same." if parts else parent.doubt or candidate.doubt
    return Listing(columns, sections, cells, empty, key=lambda part: (part.kind, part.name))


def part_detail(part: Difference) -> Piece:
    title = join_parts("  ", badge(part.state), line(f"{part.kind} ", (part.name, "strong")))
    if part.state == "changed":
        return stack(title, comparison_detail(("Parent", "Candidate"), part.before, part.after))
    attributes = part.after or part.before or {}
    return stack(title, facts((key, as_text(value)) for key, value in attributes.items() if value))


def revisions_section(older: Trial, newer: Trial, changes: Sequence[SuiteChange] | None) -> Piece:
    """Returns the section on how two trials' suites differ. `changes` is None if they could not be compared."""
    title = f"From the suite of {older.run_id} to that of {newer.run_id}"
    if older.report.suite_hash == newer.report.suite_hash:
        return section(title, line("They are the same suite."))
    if changes is None:
        return section(
            title, bullet(glyph("unconfirmed"), "They differ, but one's suite.json is missing or not its own.")
        )
    bullets = (
        bullet(
            glyph("warning" if change.loosens else "changed"),
            ("looser  ", "warn") if change.loosens else None,
            (change.where, "strong"),
            " ",
            change.words,
        )
        for change in changes
    )
    return section(title, *bullets, line(("A pass under one suite does not repair a failure under another.", "muted")))


def other_trial_detail(trial: Trial, other: RunSummary) -> Piece:
    """Returns the Suites tab's detail of `other`: how its suite differs from the open trial's, and its verdict."""
    if not isinstance(other, Trial):
        return None
    if other.path == trial.path:
        return stack(
            verdict_line(trial),
            line(("This is the open trial. Move to another to see how its suite differs.", "muted")),
        )
    older, newer = sorted((other, trial), key=lambda run: run.ref.time or 0)
    return spaced(revisions_section(older, newer, suite_changes(older, newer)), verdict_line(other))
