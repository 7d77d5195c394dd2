"""A project's runs in order, with one metric's trend."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from rich.text import Text

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunKey, RunRef
from evalglass_tui.model.run import Revision, RunSummary
from evalglass_tui.number_text import number, span
from evalglass_tui.present.drawings import Axis, Scale
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.table import bar_tone
from evalglass_tui.present.runs.table import (
    commit_cell,
    commit_column,
    mark_sign,
    run_key,
    run_marks,
    time_cell,
    time_column,
    verdict_cells,
)
from evalglass_tui.present.text import line
from evalglass_tui.wording import join_with_and

Summaries = Mapping[RunRef, RunSummary]


def _metric_of(summaries: Summaries, run: RunRef, name: str) -> Metric | None:
    return summaries[run].metrics.get(name) if run in summaries else None


def _comparable_sections(runs: Sequence[RunRef], summaries: Summaries) -> list[tuple[str, list[RunRef]]]:
    """Groups consecutive comparable runs. Each group is titled with what changed."""
    known = [run for run in runs if run in summaries and summaries[run].fingerprints]
    breaks = {b: summaries[b].incomparable_in(summaries[a]) for a, b in pairwise(known)}
    sections: list[tuple[str, list[RunRef]]] = [("", [])]
    for run in runs:
        if differing := breaks.get(run):
            changed = join_with_and([fingerprint.covers for fingerprint in differing.values()])
            sections.append((f"╌╌ not comparable across this line: {changed} changed", []))
        sections[-1][1].append(run)
    return sections


def _has_verdicts(runs: Sequence[RunRef], summaries: Summaries) -> bool:
    if summaries:
        return any(summary.verdict for summary in summaries.values())
    return any(run.features.has_verdict for run in runs)


def history_listing(
    runs: Sequence[RunRef],
    summaries: Summaries,
    name: str,
    revisions: Mapping[RunKey, Revision | None],
    marked: Collection[RunRef] = (),
    with_verification: bool = True,
) -> Listing[RunRef]:
    """Returns a table of runs with their figures for the metric called `name`.

    The intervals share a scale, so that they read down the page as a trend.
    """
    metrics = [metric for run in summaries if (metric := _metric_of(summaries, run, name))]
    marks = [mark for metric in metrics for mark in (metric.measured.value, metric.threshold)]
    scale = Scale.around(marks, intervals=(metric.measured.interval for metric in metrics))
    has_verdicts = _has_verdicts(runs, summaries)

    def cells(run: RunRef) -> list[Cell]:
        metric = _metric_of(summaries, run, name)
        trend: list[Cell] = [None] * 4
        verdict, status = verdict_cells(summaries.get(run))
        if metric:
            measured = metric.measured
            style = bar_tone(metric, summaries[run].trusted)
            drawing = Axis(measured.value, measured.interval, metric.threshold, scale, style)
            trend = [(number(measured.value), "strong"), drawing, span(measured.interval), f"{measured.n:,}"]

        def time(width: int) -> Text:
            return line(mark_sign(run, marked), time_cell(run, width - 2))

        status_glyph = line(status)[:1] if run in summaries else None
        status_word = line(status)[2:]
        return [time, verdict, status_glyph, status_word, *trend, run_marks(run), commit_cell(revisions.get(run.key))]

    verdicts = (verdict_cells(summary)[0] for summary in summaries.values())
    times = time_column(drop_order=2)
    columns = [
        replace(times, title="  time", width=times.width + 2, preferred=times.preferred + 2),
        Col("verdict", widest(verdicts, 7) if has_verdicts else 0),
        Col("", 1 if with_verification else 0),
        Col("verification", 12 if with_verification else 0, drop_order=4),
        Col("value", widest((number(metric.measured.value) for metric in metrics), 5), align="right"),
        Col(name, widest([name], 14, 18), 40, drop_order=1),
        Col("interval", widest((span(metric.measured.interval) for metric in metrics), 8)),
        Col("n", widest((f"{metric.measured.n:,}" for metric in metrics), 1), align="right", drop_order=3),
        Col("", widest(map(run_marks, runs[:200])), drop_order=0 if with_verification else 5),
        commit_column(revisions.values()),
    ]
    sections = _comparable_sections(runs, summaries)
    if not all(run.has_recorded_time for run in runs):
        sections[0] = "In the order of their files' dates, since the runs record no time", sections[0][1]
    return Listing(columns, sections, cells, "There are no runs.", key=run_key)
