"""A list of runs with verdict and verification, and the run under its cursor."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial
from pathlib import Path

from rich.text import Text

from evalglass_tui.model.checks import WORST_FIRST
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Revision, RunSummary, short_hash
from evalglass_tui.number_text import number, span, timestamp
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, bullet, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.runs.header import status_badge, verdict_badge
from evalglass_tui.present.text import Part, join_parts, line, safe, shorten_name
from evalglass_tui.wording import plural

_DOUBTS_SHOWN = 3
_GRAVE = ("contradicted", "unreadable")
_LEAST_COMMIT = 24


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


def _status_cell(status: Text, width: int) -> Text:
    """Returns a run's verification, or only its sign where that is narrow. A bare tick would read as a pass."""
    if status.cell_len <= width:
        return status
    return Text() if status.plain.startswith("✓") else status[:1]


def time_cell(ref: RunRef, width: int) -> Text:
    """Returns a run's time, without its year where the column is narrow."""
    written = timestamp(ref.time)
    return line(written if len(written) <= width else written[len("2026-") :])


def time_column(drop_order: int) -> Col:
    return Col("time", len("12-31 23:59"), preferred=len("2026-12-31 23:59"), drop_order=drop_order)


def commit_cell(revision: Revision | None) -> Text:
    """Returns a commit's short hash and subject. A sign after the hash says that it is inferred, or had edits."""
    if revision is None:
        return Text()
    sign = "?" if revision.is_inferred else "+" if revision.is_dirty else " "
    return line(
        (short_hash(revision.commit), "accent"), (sign, "muted"), " " if sign != " " else None, revision.subject
    )


def commit_column(revisions: Iterable[Revision | None], drop_order: int = 0) -> Col:
    """Returns the column for these commits. Its title explains their signs, and it keeps room for a few words."""
    known = [revision for revision in revisions if revision]
    signs = ["? inferred"] * any(own.is_inferred for own in known) + ["+ edits"] * any(own.is_dirty for own in known)
    title = f"commit ({', '.join(signs)})" if signs else "commit"
    width = widest([title, *map(commit_cell, known)], most=70) if known else 0
    return Col(title, min(width, _LEAST_COMMIT), width, drop_order=drop_order)


def _lead_score(summary: RunSummary | None) -> Metric | None:
    """Returns the metric that stands for a run in a list: its first gate, or else its first score."""
    metrics = summary.metrics.values() if summary else ()
    scores = [metric for metric in metrics if not (metric.is_usage or metric.is_possible)]
    return min(scores, key=lambda metric: not metric.can_gate, default=None)


def _name_of(ref: RunRef, summary: RunSummary | None) -> str:
    return (summary and summary.run_id) or ref.name or ref.path.parent.name


def _model_of(ref: RunRef, summary: RunSummary | None) -> str:
    """Returns a run's model, unless that is not known or its name already has it."""
    model = summary.settings.get("model") if summary else None
    return model.shown if model and model.shown not in _name_of(ref, summary) else ""


def run_matches(query: str, ref: RunRef, top: Path, summary: RunSummary | None) -> bool:
    """Whether each word of a query is in what a list says of a run, in any letter case."""
    lead = _lead_score(summary)
    parts: list[Part] = [
        _heading(ref, top),
        _name_of(ref, summary),
        ref.shown_path.name,
        timestamp(ref.time),
        run_marks(ref),
    ]
    if summary:
        parts += [_model_of(ref, summary), commit_cell(summary.revision), lead.name if lead else ""]
    words = join_parts(" ", *parts, *verdict_cells(summary)).plain.casefold()
    return all(word in words for word in query.casefold().split())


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
        verdict, status = map(line, verdict_cells(summary))
        lead = _lead_score(summary)
        return [
            lambda width: line(mark_sign(ref, marked), shorten_name(safe(_name_of(ref, summary)), width - 2)),
            verdict,
            partial(_status_cell, status),
            (number(lead.measured.value), "strong") if lead else None,
            (lead.name, "muted") if lead else None,
            span(lead.measured.interval) if lead else None,
            _size_cell(summary),
            _model_of(ref, summary),
            partial(time_cell, ref),
            run_marks(ref),
            commit_cell(summary.revision if summary else None),
        ]

    summaries = list(filter(None, map(summary_of, refs)))
    leads = list(filter(None, map(_lead_score, summaries)))
    name_width = widest((ref.name for ref in refs[:200]), 4, 60)
    has_verdicts = any(ref.features.has_verdict for ref in refs)
    # A run that cannot be believed says so in a word, however narrow the screen.
    doubts = (verdict_cells(own)[1] for own in summaries if own.unfinished or own.status in _GRAVE)
    model_width = widest(_model_of(own.ref, own) for own in summaries)
    columns = [
        Col("  run", 2 + min(name_width, 24), 2 + name_width),
        Col(
            "verdict",
            widest(map(verdict_badge, summaries), 7 * (has_verdicts or any(own.verdict for own in summaries))),
        ),
        Col("", widest(doubts, 1), preferred=len("✓ contradicted"), drop_order=7),
        Col("score", widest((number(lead.measured.value) for lead in leads), 5), align="right"),
        Col("", widest((lead.name for lead in leads), most=24), drop_order=4),
        Col("interval", widest(span(lead.measured.interval) for lead in leads), drop_order=6),
        Col("size", widest(map(_size_cell, summaries), 4), align="right", drop_order=5),
        Col("model", min(model_width, 16), model_width, drop_order=1),
        time_column(drop_order=3),
        Col("", widest(map(run_marks, refs[:200]))),
        commit_column((own.revision for own in summaries), drop_order=2),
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
