"""How a trial's two definitions differ."""

from evalglass_tui.ontave.definition import Difference, lined_up
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.present.badges import badge
from evalglass_tui.present.layout import Piece, as_text, facts, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.text import joined, line


def _gist(part: Difference) -> str:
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
        return [badge(part.state), (part.kind, "muted"), part.name, (_gist(part), "muted")]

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
