"""A list of runs with verdict and verification, and the run under its cursor."""

from collections.abc import Callable, Collection, Hashable, Sequence
from pathlib import Path

from rich.text import Text

from evalglass_tui.model.checks import WORST_FIRST
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunSummary
from evalglass_tui.number_text import ago, timestamp
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, bullet, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.runs.header import status_badge, verdict_badge
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.wording import plural

_DOUBTS_SHOWN = 3


def _heading(ref: RunRef, top: Path) -> str:
    """Returns the heading of a run's section: the run's own, or else its folder, from `top` down if it lies there."""
    folder = ref.folder or ref.path.parent
    if ref.heading or not folder.is_relative_to(top):
        return ref.heading or str(folder)
    return "/".join((top.name, *folder.relative_to(top).parts))


def run_marks(ref: RunRef) -> Text:
    """Returns the words "latest" and "baseline", where they apply to a run."""
    latest = ("latest", "accent") if ref.role == "latest" else None
    return join_parts(" ", latest, ("baseline", "warn") if ref.is_baseline else None)


def run_key(ref: RunRef) -> Hashable:
    """Returns the key by which the cursor finds a run again: its folder and identity, where that is known."""
    return (ref.folder, ref.identity) if ref.identity else ref.key


def mark_sign(ref: RunRef, marked: Collection[RunRef]) -> Part:
    """Returns the ◆ that stands before a marked run, or blanks of the same width."""
    return "◆ " if ref in marked else "  ", "key"


def verdict_cells(summary: RunSummary | None) -> tuple[Part, Part]:
    """Returns the cells for a run's verdict and its verification. `summary` is None until it has been verified."""
    if summary is None:
        return None, ("… verifying", "muted")
    if summary.ref.role == "baseline" and summary.lacks_only_history:
        return verdict_badge(summary), badge("notice", word="recomputed")
    if summary.unfinished and summary.status != "contradicted":
        return verdict_badge(summary), badge("unfinished")
    return verdict_badge(summary), status_badge(summary)


def runs_listing(
    refs: Sequence[RunRef],
    top: Path,
    summary_of: Callable[[RunRef], RunSummary | None],
    marked: Collection[RunRef] = (),
) -> Listing[RunRef]:
    """Returns a table of runs, grouped by folder. `summary_of` gives None for a run that has not been verified yet."""
    groups: dict[tuple[str, Path | None], list[RunRef]] = {}
    for ref in refs:
        groups.setdefault((ref.heading, ref.folder), []).append(ref)

    def cells(ref: RunRef) -> list[Cell]:
        summary = summary_of(ref)
        return [
            line(mark_sign(ref, marked), (summary and summary.run_id) or ref.name or ref.path.parent.name),
            *verdict_cells(summary),
            timestamp(ref.time),
            (ago(ref.time), "muted"),
            _size_cell(summary),
            run_marks(ref),
        ]

    name_width = widest((ref.name for ref in refs[:200]), 8, 60)
    has_verdicts = any(ref.features.has_verdict for ref in refs)
    has_users_gates = any(summary.verdict for summary in filter(None, map(summary_of, refs[:200])))
    columns = [
        Col("  run", 2 + min(name_width, 14 if has_verdicts else 32 - 10 * has_users_gates), 2 + name_width),
        Col("verdict", 15 if has_verdicts else 9 * has_users_gates),
        Col("verification", 14),
        Col("time", 16),
        Col("", 10, drop_order=2),
        Col("size", 8, align="right", drop_order=1),
        Col("", widest(map(run_marks, refs[:200]))),
    ]
    has_headings = len(groups) > 1 or any(ref.heading for ref in refs)
    sections = [(_heading(members[0], top) if has_headings else "", members) for members in groups.values()]
    return Listing(columns, sections, cells, "There are no runs yet.", key=run_key)


def picker_header(top: Path, count: int | None = None) -> Text:
    return line(("Choose a run", "heading"), (f"  {plural(count, 'run') if count else 'looking'} in {top}", "muted"))


def run_detail(ref: RunRef, summary: RunSummary | None, figures: Piece) -> Piece:
    """Returns a listed run's figures, its worst checks and its path. `figures` is what the run's format shows of it."""
    doubts = [check for check in (summary.checks if summary else ()) if check.status != "ok"]
    doubts.sort(key=lambda check: WORST_FIRST.index(check.status))
    bullets = [bullet(glyph(check.status), check.in_words) for check in doubts[:_DOUBTS_SHOWN]]
    more = and_more(len(doubts) - len(bullets), ", on the run's Checks tab")
    return spaced(figures, stack(*bullets, more), line((str(ref.shown_path), "muted")))


def _size_cell(summary: RunSummary | None) -> str | None:
    if summary is None or summary.status == "unreadable":
        return None
    return f"{summary.size:,}" if summary.size_unit == "example" else plural(summary.size, summary.size_unit)
