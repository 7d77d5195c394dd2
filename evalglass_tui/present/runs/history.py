"""A project's runs in order, with each metric's trend."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

from rich.text import Text

from evalglass_tui.model.glance import RunSummary
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.report import Metric
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.drawings import Scale, interval_bar
from evalglass_tui.present.layout import Piece, facts, section, spaced
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.table import bar_tone, threshold
from evalglass_tui.present.numbers import number, span, timestamp
from evalglass_tui.present.runs.table import run_detail, run_marks, verdict_cells
from evalglass_tui.present.text import line
from evalglass_tui.review.diff import breaks_comparison

Summaries = Mapping[RunRef, RunSummary]
TREND_RUNS = 30
_LEVELS = "▁▂▃▄▅▆▇█"


def _measured(summaries: Summaries, run: RunRef, name: str) -> Metric | None:
    return summaries[run].metrics.get(name) if run in summaries else None


def _stretches(runs: Sequence[RunRef], summaries: Summaries) -> list[tuple[str, list[RunRef]]]:
    """Runs that compare with each other, each stretch under what parts it from the one before."""
    known = [run for run in runs if run in summaries and summaries[run].dimensions]
    breaks = {b: breaks_comparison(summaries[a].dimensions, summaries[b].dimensions) for a, b in pairwise(known)}
    stretches: list[tuple[str, list[RunRef]]] = [("", [])]
    for run in runs:
        if differing := breaks.get(run):
            stretches.append((f"╌╌ not comparable across this line: {', '.join(differing)} changed", []))
        stretches[-1][1].append(run)
    return stretches


def history_listing(runs: Sequence[RunRef], summaries: Summaries, name: str, marked: RunRef | None) -> Listing[RunRef]:
    """One metric's intervals share a scale, so that they read down the page as a trend."""
    seen = [metric for run in summaries if (metric := _measured(summaries, run, name))]
    intervals = [metric.measured.interval for metric in seen if metric.measured.interval]
    marks = [
        *(m.measured.value for m in seen),
        *map(threshold, seen),
        *(b for i in intervals for b in (i.lower, i.upper)),
    ]
    scale = Scale.around(marks)

    def cells(run: RunRef) -> list[Cell]:
        metric, trend = _measured(summaries, run, name), list[Cell]([None] * 4)
        verdict, status = verdict_cells(summaries.get(run))
        if metric:
            measured, look = metric.measured, bar_tone(metric, summaries[run].status != "contradicted")
            drawing = partial(interval_bar, measured.value, measured.interval, threshold(metric), scale, tone=look)
            trend = [(number(measured.value), "strong"), drawing, span(measured.interval), f"{measured.n:,}"]
        time = line(("◆ " if run == marked else "  ", "key"), timestamp(run.time))
        brief = glyph(summaries[run].status) if run in summaries else None
        return [time, verdict, brief, line(status)[2:], *trend, run_marks(run)]

    columns = [
        Col("  time", 18),
        Col("verdict", widest((verdict_cells(seen)[0] for seen in summaries.values()), 7)),
        Col("", 1),
        Col("verification", 12, drop=1),
        Col("value", widest((number(metric.measured.value) for metric in seen), 5), align="right"),
        Col(name, 14, 50),
        Col("interval", widest(map(span, intervals), 8), drop=2),
        Col("n", widest((f"{metric.measured.n:,}" for metric in seen), 1), align="right", drop=3),
        Col("", widest(map(run_marks, runs[:200]), 8)),
    ]
    sections = _stretches(runs, summaries)
    if not all(run.has_index_time for run in runs):
        sections[0] = "In the order of file times: the index has no times", sections[0][1]
    return Listing(columns, sections, cells, "There are no runs.", key=lambda run: run.identity or run.path)


def history_detail(runs: Sequence[RunRef], summaries: Summaries, run: RunRef) -> Piece:
    """The trends end at the run under the cursor."""
    seen, start = summaries.get(run), runs.index(run)
    stretches = [members[::-1] for _, members in _stretches(runs[start : start + TREND_RUNS], summaries)][::-1]
    trends = facts((name, _sparkline(stretches, summaries, name)) for name in (seen.metrics if seen else ()))
    title = "Trends up to this run" + ("; runs do not compare across ┊" if len(stretches) > 1 else "")
    return spaced(section(title, trends), run_detail(run, seen))


def _sparkline(stretches: Sequence[Sequence[RunRef]], summaries: Summaries, name: str) -> Text:
    series = [
        [m.measured.value if (m := _measured(summaries, run, name)) else None for run in runs] for runs in stretches
    ]
    known = [value for values in series for value in values if value is not None]
    scale = Scale.around(known)
    drawn = ("".join("·" if v is None else _LEVELS[scale.cell(v, len(_LEVELS))] for v in values) for values in series)
    extent = f"  {number(known[0])} → {number(known[-1])}" if known else ""
    return line(("┊".join(drawn), "accent"), (extent, "muted"))
