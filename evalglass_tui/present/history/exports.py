"""What `history` prints: text, and JSON whose keys are a public interface."""

from typing import Any

import numpy as np
from rich.console import RenderableType

from evalglass_tui.history.history import Break, History, PastRun
from evalglass_tui.history.patterns import NO_RUN
from evalglass_tui.model.run import Revision
from evalglass_tui.number_text import iso_time
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.history.details import break_detail, trend_listing
from evalglass_tui.present.history.overview import Overview, overview_listing
from evalglass_tui.present.history.sentences import break_remarks, failures_by_past, history_notices
from evalglass_tui.present.layout import bullet, section, spaced, stack
from evalglass_tui.present.notes.items import note_document

_EXAMPLES_PRINTED = 20
_BREAKS_EXPLAINED = 3


def printed_history(overview: Overview) -> RenderableType:
    history = overview.history
    first_metric = next(iter(overview.metrics), None)
    breaks = [
        break_detail(history, breakage)
        for breakage in overview.events[:_BREAKS_EXPLAINED]
        if len(breakage.items) and breakage.is_beyond_noise
    ]
    listing = overview_listing(overview, most=_EXAMPLES_PRINTED if overview.is_chosen is None else None)
    trend = None
    if first_metric:
        name = first_metric.name
        trend = section(first_metric.title, failures_by_past(history, name), trend_listing(history, name))
    return spaced(
        listing,
        trend,
        section("The largest breaks", spaced(*breaks) if breaks else None),
        stack(*(bullet(glyph("notice"), words) for words in history_notices(history))),
    )


def history_document(overview: Overview) -> dict[str, Any]:
    history = overview.history
    sure = [breakage for breakage in overview.breaks if breakage.is_beyond_noise]
    within_noise = [breakage for breakage in overview.breaks if not breakage.is_beyond_noise]
    return {
        "runs": [_run_entry(overview, place, run) for place, run in enumerate(history.runs)],
        "items": [item for metric in overview.metrics for item in _item_entries(overview, metric.name)],
        "breaks": [_break_entry(history, breakage) for breakage in sure if len(breakage.items)],
        "fixed_breaks": [_break_entry(history, breakage) for breakage in sure if not len(breakage.items)],
        "within_noise": [_break_entry(history, breakage) for breakage in within_noise],
        "skipped": [{"path": str(skip.ref.path), "part": skip.ref.part, "why": skip.why} for skip in history.skipped],
        "unread": history.unread,
        "notices": history_notices(history),
    }


def revision_document(revision: Revision | None) -> dict[str, Any]:
    """Returns the JSON keys for the commit that a run was made from. All are null if it is not known."""
    if not revision:
        return {"commit": None, "commit_source": None, "dirty": None}
    return {"commit": revision.commit, "commit_source": revision.source, "dirty": revision.is_dirty}


def _run_entry(overview: Overview, place: int, run: PastRun) -> dict[str, Any]:
    summary = run.summary
    history = overview.history
    metrics = (summary.metrics[metric.name] for metric in overview.metrics if metric.name in summary.metrics)
    return {
        "path": str(summary.path),
        "part": summary.ref.part,
        "run_id": summary.run_id,
        "identity": run.identity,
        "time": iso_time(run.time),
        "verdict": summary.verdict,
        "unfinished": summary.unfinished._asdict() if summary.unfinished else None,
        **revision_document(run.revision),
        "not_comparable": [fingerprint.covers for fingerprint in history.incomparable[place]],
        "metrics": {
            metric.name: {key: getattr(metric.measured, key) for key in ("value", "n", "total", "interval")}
            | {"scoring_changed": history.seam(metric.name, None, place - 1, place).is_rescored}
            for metric in metrics
        },
    }


def _item_entries(overview: Overview, metric: str) -> list[dict[str, Any]]:
    history = overview.history
    items = overview.items_of(metric)
    values = np.stack([run.outcomes.values[items] for run in history.runs], axis=1)
    edited = np.stack([mask[history.index.examples[items]] for mask in history.edited], axis=1)

    def note_keys(rows: list[int]) -> dict[str, Any]:
        is_withheld = any(map(overview.items.examples.is_withheld, rows))
        return note_document(overview.items.notebook, rows, is_withheld)

    def since(item: int) -> int | None:
        run = int(history.patterns.since[item])
        return None if run == NO_RUN else run

    return [
        {
            "metric": metric,
            "id": history.index.example(item),
            "values": [None if value != value else value for value in item_values.tolist()],  # NaN is no score
            "pattern": history.patterns.name(item),
            "since": since(item),
            "edited": np.flatnonzero(edits).tolist(),
            **note_keys(overview.noted_rows.get(item, [])),
        }
        for item, item_values, edits in zip(items.tolist(), values, edited, strict=True)
    ]


def _break_entry(history: History, breakage: Break) -> dict[str, Any]:
    commit_range = history.commits_of(breakage)
    commits = commit_range.commits if commit_range else ()
    seam = history.seam_of(breakage)
    return {
        "metric": breakage.metric,
        "run": breakage.run,
        "last_good": breakage.last_good,
        "broke": len(breakage.items),
        "fixed_since": len(breakage.fixed_since),
        "commits": [{"sha": commit.sha, "subject": commit.subject} for commit in commits],
        "inferred": commit_range is not None and commit_range.is_inferred,
        "remarks": list(break_remarks(history, breakage)),
        "not_comparable": [fingerprint.covers for fingerprint in seam.incomparable_in],
        "scoring_changed": seam.is_rescored,
        "edited": seam.edited,
    }
