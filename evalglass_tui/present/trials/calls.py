"""A trial's model calls."""

from typing import Any

from evalglass_tui.ontave.evaluation import Trace
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.present.badges import badge
from evalglass_tui.present.layout import Piece, as_text, facts, free_form
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.trials.summary import seconds

_UNKNOWN = "unknown", "warn"


def _tokens(usage: Any, key: str) -> Cell:
    count = usage.get(key) if isinstance(usage, dict) else None
    return f"{count:,}" if type(count) is int else _UNKNOWN


def calls_listing(trial: Trial) -> Listing[Trace]:
    def cells(trace: Trace) -> list[Cell]:
        status = badge("ok" if trace.status == "complete" else "error", trial.trusted, trace.status)
        usage = (_tokens(trace.usage, key) for key in ("inputTokens", "outputTokens"))
        model = _UNKNOWN if trace.model is None else as_text(trace.model)
        return [trace.task_id, trace.side, status, seconds(trace.duration_ms), *usage, model]

    calls = trial.report.attempts
    names = widest((trace.task_id for trace in calls), 4)
    columns = [
        Col("task", min(names, 16), names),
        Col("side", 9),
        Col("call", 10),
        Col("time", 7, align="right"),
        Col("tokens in", 9, align="right"),
        Col("out", 7, align="right"),
        Col("model", 7, 60, drop=1),
    ]
    return Listing(columns, [("", calls)], cells, "No call was made.", key=lambda trace: (trace.task_id, trace.side))


def call_detail(trace: Trace) -> Piece:
    usage = _UNKNOWN if trace.usage is None else free_form(trace.usage)
    return facts([("usage", usage), ("error", free_form(trace.error)), ("output", free_form(trace.output))])
