"""Checks and notices: as a list, in full, and as the commands print them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rich.table import Table
from rich.text import Text

from evalglass_tui.files.paths import short_path
from evalglass_tui.model.checks import WORST_FIRST, Check, Notice
from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import Stack, bullet, facts, spaced, stack
from evalglass_tui.present.listing import Col, Listing, widest
from evalglass_tui.present.runs.header import status_badge
from evalglass_tui.present.text import line
from evalglass_tui.present.views import View
from evalglass_tui.stats.claims import agree, plain
from evalglass_tui.wording import plural

_MEANINGS = {
    "unconfirmed": "Nothing disagrees, but this claim could not be recomputed.",
    "contradicted": "This disagrees with the raw data, the seal, or settings that provably were in use.",
    "unreadable": "The file is not what it should be.",
}


@dataclass(frozen=True)
class CheckRow:
    state: str
    what: str
    subject: str
    message: str
    stored: Any = None
    recomputed: Any = None
    sides: tuple[str, str] = ("stored", "recomputed")


def tally(checks: Iterable[Check]) -> str:
    counts = Counter(check.status for check in checks)
    doubts = [f"{counts[status]:,} {status}" for status in WORST_FIRST[:-1] if counts[status]]
    return ", ".join([*doubts, f"{counts['ok']:,} ok"]) if doubts else f"all {plural(counts['ok'], 'check')} hold"


def notice_state(notice: Notice) -> str:
    return "stale" if notice.stale else "warning" if notice.qualifies_scores else "notice"


def checks_listing(
    checks: Sequence[Check], notices: Sequence[Notice], more: Sequence[tuple[str, Sequence[CheckRow]]] = ()
) -> Listing[CheckRow]:
    ordered = sorted(checks, key=lambda check: WORST_FIRST.index(check.status))
    entries = [CheckRow(c.status, c.what, c.metric or "", c.message, c.stored, c.recomputed) for c in ordered]
    doubts = [entry for entry in entries if entry.state != "ok"]
    noticed = [CheckRow(notice_state(n), "stale" if n.stale else "notice", "", n.message) for n in notices]
    sections = [
        (f"Checks: {tally(checks)}", doubts),
        ("Notices", noticed),
        *more,
        ("Checks that hold" if doubts else f"Checks: {tally(checks)}", entries[len(doubts) :]),
    ]
    if not doubts:
        sections.insert(2, sections.pop())
    every = [entry for _, members in sections for entry in members]
    subject_width = widest((entry.subject for entry in every), 5)
    columns = [
        Col("  what", 2 + widest((entry.what for entry in every), 4)),
        Col("about", min(subject_width, 16), subject_width),
        Col("result", 20, 400),
    ]
    return Listing(
        columns,
        sections,
        lambda e: [line(glyph(e.state), " ", e.what), e.subject, (e.message, "muted" if e.state == "ok" else "")],
        key=lambda entry: (entry.what, entry.subject, entry.message[:12]),
    )


def entry_detail(entry: CheckRow) -> Piece:
    state = badge(entry.state) if entry.state in WORST_FIRST else glyph(entry.state)
    meaning = _MEANINGS.get(entry.state)
    return spaced(
        stack(
            line(state, "  ", (entry.what, "strong"), "  ", entry.subject),
            line(entry.message),
        ),
        _side_by_side(entry),
        line((meaning, "muted")) if meaning else None,
    )


def _side_by_side(entry: CheckRow) -> Piece:
    stored, recomputed = entry.stored, entry.recomputed
    if not (isinstance(stored, dict) or isinstance(recomputed, dict)):
        values = (None if value is None else plain(value) for value in (stored, recomputed))
        return facts(zip(entry.sides, values, strict=True))
    if recomputed is None:
        return facts((key, plain(value)) for key, value in stored.items())
    table = Table.grid(padding=(0, 2))
    for _ in range(4):
        table.add_column(overflow="fold")
    table.add_row(Text(), Text(), *(line((side, "muted")) for side in entry.sides))
    for key in (stored or {}) | recomputed:
        pair = (stored or {}).get(key), recomputed.get(key)
        style = "" if agree(*pair) else "bad"
        table.add_row(
            line(("≠" if style else "", style)), line((key, "muted")), *(line((plain(v), style)) for v in pair)
        )
    return table


def checks_in_brief(run: RunSummary, already_told: Collection[str] = ()) -> Stack:
    doubts = [check for check in run.checks if check.status != "ok" and check.metric not in already_told]
    return stack(
        line(status_badge(run), f": {tally(run.checks)}"),
        *(bullet(glyph(c.status), (f"{c.subject}: ", "muted"), c.message) for c in doubts),
    )


def verification_lines(run: RunSummary) -> Iterator[Text]:
    status = status_badge(run)
    status.align("left", 15)
    verdict = f"  ({'verdict' if run.trusted else 'stored verdict'}: {run.verdict})" if run.verdict else ""
    yield line(status, short_path(run.path if run.ref.part is None else run.ref.shown_path), (verdict, "muted"))
    if run.unfinished:
        yield line("    ", badge("unfinished"), f": it {run.unfinished.why_and_how_far}")
    for check in run.checks:
        if check.status != "ok":
            yield line("    ", glyph(check.status), " ", (f"{check.subject}: ", "muted"), check.message)
    for notice in run.notices:
        words = (
            (glyph("warning"), f" {notice.message}") if notice.qualifies_scores else ((f"· {notice.message}", "muted"),)
        )
        yield line("    ", *words)


def checks_view(more: Callable[[Any], Sequence[tuple[str, Sequence[CheckRow]]]]) -> View[Run]:
    """`more` gives the sections that the run's format adds."""
    return View(
        "Checks", lambda run: checks_listing(run.checks, run.notices, more(run)), lambda run, row: entry_detail(row)
    )
