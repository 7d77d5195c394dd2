"""Checks, notices, fingerprints and the project's settings, as one list."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rich.table import Table
from rich.text import Text

from evalglass_tui.model.checks import WORST_FIRST, Check, Notice
from evalglass_tui.model.config import Project
from evalglass_tui.model.report import Run
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.layout import Piece, as_text, facts, spaced, stack
from evalglass_tui.present.listing import Col, Listing, widest
from evalglass_tui.present.text import line
from evalglass_tui.rules.fingerprints import DIMENSIONS, framework_name
from evalglass_tui.verify.verifier import agree, plain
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


def checks_listing(
    checks: Sequence[Check], notices: Sequence[Notice], more: Sequence[tuple[str, Sequence[CheckRow]]] = ()
) -> Listing[CheckRow]:
    ordered = sorted(checks, key=lambda check: WORST_FIRST.index(check.status))
    entries = [CheckRow(c.status, c.check, c.metric or "", c.message, c.stored, c.recomputed) for c in ordered]
    doubts = [entry for entry in entries if entry.state != "ok"]
    noticed = [
        CheckRow("stale" if n.stale else "notice", "stale" if n.stale else "notice", "", n.message) for n in notices
    ]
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


def run_checks_listing(run: Run) -> Listing[CheckRow]:
    settings = list(_settings(run.project)) if run.project else []
    more = [("Fingerprints, against the project today", list(_fingerprints(run))), ("Project", settings)]
    return checks_listing(run.checks, run.notices, more)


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
        look = "" if agree(*pair) else "bad"
        table.add_row(line(("≠" if look else "", look)), line((key, "muted")), *(line((plain(v), look)) for v in pair))
    return table


def _fingerprints(run: Run) -> Iterator[CheckRow]:
    examples_hold = all(check.status == "ok" for check in run.checks if check.check == "examples")
    for name, covers in DIMENSIONS.items():
        stored = run.record.dimensions.get(name)
        today = run.project.digests.get(name) if run.project else None
        if name == "framework":
            producer = framework_name(stored)
            state, result = "notice", producer or "an unknown version"
        elif name in ("example", "evidence"):
            state, result = ("ok", "rebuilt") if examples_hold else ("stale", "not rebuilt")
        elif today is None:
            state, result = "notice", "unknown today"
        else:
            state, result = ("ok", "matches") if today == stored else ("stale", "differs")
        yield CheckRow(state, name, result, f"covers {covers}", stored, today, ("in the run", "today"))


def _settings(project: Project) -> Iterator[CheckRow]:
    config = project.config
    yield CheckRow("notice", "config", project.config_path.name, str(project.config_path))
    for d in config.datasets:
        yield CheckRow(
            "notice", "dataset", d.name, f"{d.path}: {d.status}, version {d.version}, data policy {d.data_policy}"
        )
    for t in config.traces:
        yield CheckRow("notice", "trace", t.name, f"{t.path}: {t.format}, by {t.unit}, data policy {t.data_policy}")
    for lane in config.lanes:
        state = "enabled" if lane.enabled else "disabled"
        yield CheckRow(
            "notice", "lane", lane.name, f"{state}, data policy {lane.data_policy}; never contacted from here"
        )
    for spec in (spec for spec in config.metrics if spec.is_judge):
        adapter = " ".join(filter(None, [config.judge.adapter, config.judge.model])) if config.judge else "fake"
        gating = project.gating.get(spec.name)
        calibration = as_text(gating.judge_calibration) if gating else "calibration unreadable"
        rubric = f", rubric {spec.rubric.path}" if spec.rubric else ""
        yield CheckRow("notice", "judge", spec.name, f"adapter {adapter}, {calibration}{rubric}")
    requested = "comparison requested" if config.baseline.comparison_requested else "no comparison requested"
    yield CheckRow("notice", "baseline", "", f"{config.baseline.path or 'none is set'}, {requested}")
