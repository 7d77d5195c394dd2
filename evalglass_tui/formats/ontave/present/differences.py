"""How a trial's two definitions differ, and how its suite differs from another trial's."""

from collections.abc import Sequence

from evalglass_tui.formats.ontave.definition import Difference, lined_up
from evalglass_tui.formats.ontave.present.tasks import why
from evalglass_tui.formats.ontave.review import SuiteChange, revisions
from evalglass_tui.formats.ontave.trial import Trial
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.text import joined, line


def _summary_of(part: Difference) -> str:
    if part.before and part.after and part.keys:
        return "; ".join(f"{key} {as_text(part.before.get(key))} → {as_text(part.after.get(key))}" for key in part.keys)
    own = part.after or part.before or {}
    if part.kind == "relation":
        return f"{own['source']} → {own['target']}"
    flags = [key for key in ("optional", "nullable") if own.get(key)]
    return ", ".join([own["type"], *flags]) if part.kind == "field" else str(own["description"])


def schema_listing(trial: Trial, with_unchanged: bool = True) -> Listing[Difference]:
    parent, candidate = trial.definitions["parent"], trial.definitions["candidate"]
    parts = lined_up(parent.content, candidate.content) if parent.content and candidate.content else []
    changed, same = ([part for part in parts if (part.state == "same") == wanted] for wanted in (False, True))

    def cells(part: Difference) -> list[Cell]:
        return [badge(part.state), (part.kind, "muted"), part.name, (_summary_of(part), "muted")]

    names = widest((part.name for part in parts), 4)
    columns = [Col("", 9), Col("kind", 8), Col("name", min(names, 28), names), Col("", 16, 300)]
    sections = [("", changed)]
    if with_unchanged:
        sections.append(("Unchanged" if changed else "The definitions are the same", same))
    empty = "The definitions are the same." if parts else parent.doubt or candidate.doubt
    return Listing(columns, sections, cells, empty, key=lambda part: part[:2])


def part_detail(part: Difference) -> Piece:
    title = joined("  ", badge(part.state), line(f"{part.kind} ", (part.name, "strong")))
    if part.state == "changed":
        return stack(title, compared(("Parent", "Candidate"), part.before, part.after))
    return stack(title, facts((key, as_text(v)) for key, v in (part.after or part.before or {}).items() if v))


def revisions_section(older: Trial, newer: Trial, found: Sequence[SuiteChange] | None) -> Piece:
    title = f"From the suite of {older.run_id} to that of {newer.run_id}"
    if older.report.suite_hash == newer.report.suite_hash:
        return section(title, line("They are the same suite."))
    if found is None:
        return section(
            title, bullet(glyph("unconfirmed"), "They differ, but one's suite.json is missing or not its own.")
        )
    listed = (
        bullet(
            glyph("warning" if r.loosens else "changed"),
            ("looser  ", "warn") if r.loosens else None,
            (r.where, "strong"),
            " ",
            r.words,
        )
        for r in found
    )
    return section(title, *listed, line(("A pass under one suite does not repair a failure under another.", "muted")))


def other_trial_detail(trial: Trial, other: RunSummary) -> Piece:
    if not isinstance(other, Trial):
        return None
    if other.path == trial.path:
        return stack(
            why(trial), line(("This is the open trial. Move to another to see how its suite differs.", "muted"))
        )
    older, newer = sorted((other, trial), key=lambda one: one.ref.time or 0)
    return spaced(revisions_section(older, newer, revisions(older, newer)), why(other))
