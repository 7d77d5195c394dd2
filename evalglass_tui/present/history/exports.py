"""What `history` prints: text, and JSON whose keys are a public interface."""

from typing import Any

import numpy as np
from rich.console import RenderableType

from evalglass_tui.history.history import Break, History, PastRun
from evalglass_tui.history.patterns import NO_RUN
from evalglass_tui.model.run import Revision
from evalglass_tui.number_text import iso_time
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.history.details import break_detail, runs_of
from evalglass_tui.present.history.overview import Overview, overview_listing
from evalglass_tui.present.history.sentences import break_remarks, history_notices, sorted_failures
from evalglass_tui.present.layout import bullet, section, spaced, stack
from evalglass_tui.present.notes.items import note_document

_EXAMPLES_PRINTED = 20
_BREAKS_EXPLAINED = 3


def printed_history(overview: Overview) -> RenderableType:
    history = overview.history
    first = next(iter(overview.metrics), None)
    breaks = [break_detail(history, found) for found in overview.breaks[:_BREAKS_EXPLAINED] if len(found.items)]
    return spaced(
        overview_listing(overview, most=_EXAMPLES_PRINTED if overview.is_chosen is None else None),
        section(first.title, sorted_failures(history, first.name), runs_of(history, first.name)) if first else None,
        section("The largest breaks", spaced(*breaks) if breaks else None),
        stack(*(bullet(glyph("notice"), words) for words in history_notices(history))),
    )


def history_document(overview: Overview) -> dict[str, Any]:
    history = overview.history
    return {
        "runs": [_run(overview, place, run) for place, run in enumerate(history.runs)],
        "items": [item for metric in overview.metrics for item in _items(overview, metric.name)],
        "breaks": [_break(history, found) for found in overview.breaks if len(found.items)],
        "fixed_breaks": [_break(history, found) for found in overview.breaks if not len(found.items)],
        "skipped": [{"path": str(one.ref.path), "part": one.ref.part, "why": one.why} for one in history.skipped],
        "unread": history.unread,
        "notices": history_notices(history),
    }


def revision_document(revision: Revision | None) -> dict[str, Any]:
    known = (revision.commit, revision.source, revision.is_dirty) if revision else (None,) * 3
    return dict(zip(("commit", "commit_source", "dirty"), known, strict=True))


def _run(overview: Overview, place: int, run: PastRun) -> dict[str, Any]:
    summary = run.summary
    history = overview.history
    own = (summary.metrics[metric.name] for metric in overview.metrics if metric.name in summary.metrics)
    return {
        "path": str(summary.path),
        "part": summary.ref.part,
        "run_id": summary.run_id,
        "identity": run.identity,
        "time": iso_time(run.time),
        "verdict": summary.verdict,
        "unfinished": summary.unfinished._asdict() if summary.unfinished else None,
        **revision_document(run.revision),
        "not_comparable": [one.covers for one in history.incomparable[place]],
        "metrics": {
            metric.name: {key: getattr(metric.measured, key) for key in ("value", "n", "total", "interval")}
            | {"scoring_changed": history.seam(metric.name, None, place - 1, place).is_rescored}
            for metric in own
        },
    }


def _items(overview: Overview, metric: str) -> list[dict[str, Any]]:
    history = overview.history
    items = overview.items_of(metric)
    values = np.stack([run.outcomes.values[items] for run in history.runs], axis=1)
    edited = np.stack([mask[history.index.examples[items]] for mask in history.edited], axis=1)

    def said(rows: list[int]) -> dict[str, Any]:
        return note_document(overview.items.notebook, rows, any(map(overview.items.examples.is_withheld, rows)))

    return [
        {
            "metric": metric,
            "id": history.index.example(item),
            "values": [None if value != value else value for value in own.tolist()],
            "pattern": history.patterns.name(item),
            "since": None if (since := int(history.patterns.since[item])) == NO_RUN else since,
            "edited": np.flatnonzero(edits).tolist(),
            **said(overview.noted_rows.get(item, [])),
        }
        for item, own, edits in zip(items.tolist(), values, edited, strict=True)
    ]


def _break(history: History, found: Break) -> dict[str, Any]:
    commits = history.commits_of(found)
    seam = history.seam_of(found)
    return {
        "metric": found.metric,
        "run": found.run,
        "last_good": found.last_good,
        "broke": len(found.items),
        "fixed_since": len(found.fixed_since),
        "commits": [{"sha": one.sha, "subject": one.subject} for one in (commits.commits if commits else ())],
        "inferred": commits is not None and commits.is_inferred,
        "remarks": list(break_remarks(history, found)),
        "not_comparable": [one.covers for one in seam.incomparable_in],
        "scoring_changed": seam.is_rescored,
        "edited": seam.edited,
    }
