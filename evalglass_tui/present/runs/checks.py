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
from evalglass_tui.present.text import Part, line
from evalglass_tui.present.views import View
from evalglass_tui.stats.claims import agree, claim_text
from evalglass_tui.wording import plural

_MEANINGS = {
    "unconfirmed": "Nothing disagrees, but this claim could not be recomputed.",
    "contradicted": "This disagrees with the raw data, the seal, or settings that provably were in use.",
    "unreadable": "The file is not what it should be.",
}


@dataclass(frozen=True)
class CheckRow:
    """A row of the Checks tab: a check, a notice, or something that the run's format adds."""

    state: str
    what: str
    subject: str
    message: str
    stored: Any = None
    recomputed: Any = None
    sides: tuple[str, str] = ("stored", "recomputed")
    """The labels of the two values."""


def _status_counts(checks: Iterable[Check]) -> str:
    """Returns how many checks have each status, as in "1 contradicted, 40 ok" or "all 41 checks hold"."""
    counts = Counter(check.status for check in checks)
    if not counts:
        return "the file stores no total to check"
    if counts == {"ok": 1}:
        return "its one check holds"
    doubts = [f"{counts[status]:,} {status}" for status in WORST_FIRST[:-1] if counts[status]]
    return ", ".join([*doubts, f"{counts['ok']:,} ok"]) if doubts else f"all {plural(counts['ok'], 'check')} hold"


def notice_state(notice: Notice) -> str:
    """Returns the state whose glyph a notice is shown with."""
    if notice.stale:
        return "stale"
    return "warning" if notice.qualifies_scores else "notice"


def _checks_listing(
    checks: Sequence[Check], notices: Sequence[Notice], more: Sequence[tuple[str, Sequence[CheckRow]]] = ()
) -> Listing[CheckRow]:
    """Returns the table of checks and notices. `more` holds the sections that the run's format adds."""
    ordered = sorted(checks, key=lambda check: WORST_FIRST.index(check.status))
    entries = [CheckRow(c.status, c.readable_name, c.metric or "", c.message, c.stored, c.recomputed) for c in ordered]
    doubts = [entry for entry in entries if entry.state != "ok"]
    notice_rows = [CheckRow(notice_state(n), "stale" if n.stale else "notice", "", n.message) for n in notices]
    sections = [
        (f"Checks: {_status_counts(checks)}", doubts),
        ("Notices", notice_rows),
        *more,
        ("Checks that hold" if doubts else f"Checks: {_status_counts(checks)}", entries[len(doubts) :]),
    ]
    if not doubts:  # the checks then come before the format's sections
        sections.insert(2, sections.pop())
    all_rows = [entry for _, members in sections for entry in members]
    subject_width = widest((entry.subject for entry in all_rows), 5)
    columns = [
        Col("  what", 2 + widest((entry.what for entry in all_rows), 4)),
        Col("about", min(subject_width, 16), subject_width),
        Col("result", 20, 400),
    ]
    empty = "The file stores no total to check. Every figure is worked out from its scores."
    return Listing(columns, sections, _cells, empty, key=lambda entry: (entry.what, entry.subject, entry.message[:12]))


def _cells(entry: CheckRow) -> list[Part]:
    message = entry.message, "muted" if entry.state == "ok" else ""
    return [line(glyph(entry.state), " ", entry.what), entry.subject, message]


def _row_detail(entry: CheckRow) -> Piece:
    state = badge(entry.state) if entry.state in WORST_FIRST else glyph(entry.state)
    meaning = _MEANINGS.get(entry.state)
    return spaced(
        stack(
            line(state, "  ", (entry.what, "strong"), "  ", entry.subject),
            line(entry.message),
        ),
        _stored_and_recomputed(entry),
        line((meaning, "muted")) if meaning else None,
    )


def _stored_and_recomputed(entry: CheckRow) -> Piece:
    """Returns a row's stored and recomputed values. Two mappings are compared key by key."""
    stored, recomputed = entry.stored, entry.recomputed
    if not (isinstance(stored, dict) or isinstance(recomputed, dict)):
        values = (None if value is None else claim_text(value) for value in (stored, recomputed))
        return facts(zip(entry.sides, values, strict=True))
    if recomputed is None:
        return facts((key, claim_text(value)) for key, value in stored.items())
    table = Table.grid(padding=(0, 2))
    for _ in range(4):
        table.add_column(overflow="fold")
    table.add_row(Text(), Text(), *(line((side, "muted")) for side in entry.sides))
    for key in (stored or {}) | recomputed:
        pair = (stored or {}).get(key), recomputed.get(key)
        style = "" if agree(*pair) else "bad"
        sign = line(("≠" if style else "", style))
        table.add_row(sign, line((key, "muted")), *(line((claim_text(value), style)) for value in pair))
    return table


def checks_line(run: RunSummary) -> Text:
    return line(status_badge(run), f": {_status_counts(run.checks)}")


def checks_in_brief(run: RunSummary, already_told: Collection[str] = ()) -> Stack:
    """Returns a run's status and the checks that do not hold, except those of the metrics in `already_told`."""
    doubts = [check for check in run.checks if check.status != "ok" and check.metric not in already_told]
    return stack(
        checks_line(run),
        *(bullet(glyph(check.status), (f"{check.subject}: ", "muted"), check.message) for check in doubts),
    )


def verification_lines(run: RunSummary) -> Iterator[Text]:
    """Yields what `verify` prints of a run: its status, the checks that do not hold, and its notices."""
    status = status_badge(run)
    status.align("left", 15)
    verdict = f"  ({'verdict' if run.trusted else 'stored verdict'}: {run.verdict})" if run.verdict else ""
    yield line(status, short_path(run.path if run.ref.part is None else run.ref.shown_path), (verdict, "muted"))
    if run.how_it_was_read:
        yield line("    ", (f"· {run.how_it_was_read}", "muted"))
    if run.unfinished:
        yield line("    ", badge("unfinished"), f": it {run.unfinished.why_and_how_far}")
    for check in run.checks:
        if check.status != "ok":
            yield line("    ", glyph(check.status), " ", (f"{check.subject}: ", "muted"), check.message)
    for notice in run.notices:
        if notice.qualifies_scores:
            yield line("    ", glyph("warning"), f" {notice.message}")
        else:
            yield line("    ", (f"· {notice.message}", "muted"))


def checks_view(more: Callable[[Any], Sequence[tuple[str, Sequence[CheckRow]]]]) -> View[Run]:
    """Returns the Checks tab. `more` gives the sections that the run's format adds."""
    return View(
        "Checks", lambda run: _checks_listing(run.checks, run.notices, more(run)), lambda run, row: _row_detail(row)
    )
