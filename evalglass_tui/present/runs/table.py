"""A list of runs with verdict and verification, and the run under its cursor."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from rich.text import Text

from evalglass_tui.model.glance import RunSummary
from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.verify import TrialSummary
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.layout import Piece, bullet, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.numbers import ago, timestamp
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.present.trials.summary import why
from evalglass_tui.present.trials.tasks import tasks_listing
from evalglass_tui.wording import plural

_DOUBTS_SHOWN = 3


def _folder(ref: RunRef, top: Path) -> str:
    folder = ref.reports or ref.path.parent
    with suppress(ValueError):
        return "/".join((top.name, *folder.relative_to(top).parts))
    return str(folder)


def _heading(ref: RunRef, top: Path) -> str:
    if ref.role != "trial":
        return _folder(ref, top)
    return f"Ontave suite {ref.suite[:8] or 'unknown'}  {ref.suite_name}"


def run_marks(ref: RunRef) -> Text:
    latest = ("latest", "accent") if ref.role == "latest" else None
    return joined(" ", latest, ("baseline", "warn") if ref.is_baseline else None)


def verdict_cells(seen: RunSummary | None) -> tuple[Part, Part]:
    """The verdict and the verification."""
    if seen is None:
        return None, ("… verifying", "muted")
    if seen.status == "contradicted":
        return (f"says {seen.verdict}", "muted"), badge(seen.status)
    return badge(seen.verdict) if seen.verdict else None, badge(seen.status)


def runs_listing(
    refs: Sequence[RunRef],
    top: Path,
    summary_of: Callable[[RunRef], RunSummary | None],
) -> Listing[RunRef]:
    """`glance_at` gives None for a run that has not been verified yet."""
    groups: dict[Path | str | None, list[RunRef]] = {}
    for ref in refs:
        groups.setdefault(ref.suite if ref.role == "trial" else ref.reports, []).append(ref)

    def cells(ref: RunRef) -> list[Cell]:
        seen = summary_of(ref)
        return [
            (seen and seen.name) or ref.name or ref.path.parent.name,
            *verdict_cells(seen),
            timestamp(ref.time),
            (ago(ref.time), "muted"),
            f"{seen.size:,}{' tasks' if ref.role == 'trial' else ''}" if seen and seen.verdict else None,
            run_marks(ref),
        ]

    name_width = widest((ref.name for ref in refs[:200]), 8)
    columns = [
        Col("run", min(name_width, 16), name_width),
        Col("verdict", 15),
        Col("verification", 14),
        Col("time", 16),
        Col("", 10, drop=2),
        Col("size", 8, align="right", drop=1),
        Col("", widest(map(run_marks, refs[:200]))),
    ]
    titled = len(groups) > 1 or any(ref.role == "trial" for ref in refs)
    sections = [(_heading(members[0], top) if titled else "", members) for members in groups.values()]
    return Listing(columns, sections, cells, "There are no runs yet.", key=lambda ref: ref.identity or ref.path)


def picker_header(top: Path, count: int | None = None) -> Text:
    return line(("Choose a run", "heading"), (f"  {plural(count, 'run') if count else 'looking'} in {top}", "muted"))


def _doubts(seen: RunSummary) -> Piece:
    lines = [
        bullet(glyph(c.status), f"{c.metric}: " if c.metric else "", c.message) for c in seen.doubts[:_DOUBTS_SHOWN]
    ]
    return stack(*lines) if lines else None


def run_detail(ref: RunRef, seen: RunSummary | None) -> Piece:
    path = line((str(ref.shown_path), "muted"))
    if seen is None:
        return path
    if isinstance(seen, TrialSummary) and seen.trial:
        return spaced(stack(why(seen.trial), tasks_listing(seen.trial)), _doubts(seen), path)
    metrics = metrics_listing(seen.metrics.values(), seen.status != "contradicted") if seen.metrics else None
    return spaced(metrics, _doubts(seen), path)
