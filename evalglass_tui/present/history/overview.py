"""A history as one list whose strips line up: the runs, a trend for each metric, the breaks, and the examples."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from rich.text import Text

from evalglass_tui.history.history import Break, History, as_events, largest_first
from evalglass_tui.history.patterns import NEVER_SCORED, PATTERNS
from evalglass_tui.model.metric import Metric, by_urgency
from evalglass_tui.model.run import RunSummary
from evalglass_tui.model.scores import Mask, Rows
from evalglass_tui.number_text import day, number, span
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.history.sentences import (
    break_words,
    commits_in_brief,
    extent_words,
    pattern_words,
    seam_words,
)
from evalglass_tui.present.history.strips import SEAM, item_seams, item_signs, strip, trend_signs
from evalglass_tui.present.listing import Cell, Col, Heading, Listing, Remark, SlowCell, widest
from evalglass_tui.present.metrics.names import label_and_name, metric_name, name_column
from evalglass_tui.present.notes.items import marks_in_brief
from evalglass_tui.present.scores.table import IdColumn, gist_cells
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import plural

_BREAKS_SHOWN = 8
_NOISE_SHOWN = 3
_LEAST_STRIP = 20
_PAST_WIDTH = len("broke in this run")
_INDENT = 2


class RunsRow(NamedTuple):
    """The row that stands for all the runs, with the verdict of each."""

    runs: int


class FoldedExamples(NamedTuple):
    """The row that stands for a metric's steady and never scored examples, which are not listed one by one."""

    metric: str
    steady: int
    never_scored: int


Row = RunsRow | Remark | Metric | Break | FoldedExamples | int
"""A row of the overview. A number is an item of the history."""


@dataclass(frozen=True, eq=False)
class Overview:
    """A history, with the metrics and items that are chosen for showing."""

    items: Items
    history: History
    chosen_metrics: Sequence[Metric] = ()
    """The metrics to show. If it is empty, all are shown."""
    is_chosen: Mask | None = None
    """A mask of the items to show. With None, all are shown, and the steady ones are folded."""

    @cached_property
    def metrics(self) -> Sequence[Metric]:
        return self.chosen_metrics or by_urgency(self.history.newest.metrics.values())

    @cached_property
    def noted_rows(self) -> dict[int, list[int]]:
        """The rows of the scores that have notes, by item."""
        rows_by_item: dict[int, list[int]] = {}
        for row in self.items.notebook.by_row:
            if (item := self.history.item_of(row)) is not None:
                rows_by_item.setdefault(item, []).append(row)
        return rows_by_item

    def items_of(self, metric: str) -> Rows:
        """Returns a metric's chosen items in the order of PATTERNS and, within a pattern, the last to change first."""
        items = self.history.items_of(metric)
        patterns = self.history.patterns
        if self.is_chosen is not None:
            items = items[self.is_chosen[items]]
        ordered: Rows = items[np.lexsort((-patterns.since[items], patterns.codes[items]))]
        return ordered

    @cached_property
    def breaks(self) -> list[Break]:
        """The breaks in the chosen metrics, narrowed to the chosen items."""
        names = {metric.name for metric in self.metrics}
        chosen = self.is_chosen
        breaks = [breakage for breakage in self.history.breaks if breakage.metric in names]
        if chosen is None:
            return breaks
        narrowed = (
            breakage._replace(
                items=breakage.items[chosen[breakage.items]],
                fixed_since=breakage.fixed_since[chosen[breakage.fixed_since]],
            )
            for breakage in breaks
        )
        return largest_first(breakage for breakage in narrowed if breakage.size)

    @cached_property
    def events(self) -> list[Break]:
        """One break for each run that has any, standing for those of all its metrics. Noise comes last."""
        return as_events(sorted(self.breaks, key=lambda breakage: not breakage.is_beyond_noise))


def overview_listing(overview: Overview, with_warnings: bool = False, most: int | None = None) -> Listing[Row]:
    """Returns the overview as a table. `most` limits how many examples of each metric are listed."""
    history = overview.history
    ids = IdColumn(overview.history.newest.scores)
    gist_cell = gist_cells()

    def cells(row: Row) -> Sequence[Cell]:
        if isinstance(row, int):
            drawn = strip(item_signs(history, row), item_seams(history, row), is_spaced=True)
            notes = marks_in_brief(overview.items.notebook, overview.noted_rows.get(row, ()))
            past = join_parts("  ", pattern_words(history, row), notes)
            question = gist_cell(overview.items, int(history.index.rows[row]), False)
            return [ids.cell(" ", history.index.example(row)), drawn, SlowCell(partial(_side_by_side, past, question))]
        if isinstance(row, Metric):
            drawn = strip(trend_signs(history, row), history.has_seam_by_run(row.name), is_spaced=True)
            return [
                lambda width: line("  ", label_and_name(row, width=width - _INDENT)),
                drawn,
                partial(_trend_words, history, row),
            ]
        if isinstance(row, Break):
            return _break_cells(history, row)
        if isinstance(row, FoldedExamples):
            return _folded_cells(history, row)
        if isinstance(row, Remark):
            return [line(row.cell.sign, " ", row.cell.words)]
        drawn = strip(
            [_verdict_sign(run.summary) for run in history.runs], history.has_seam_by_run(None), is_spaced=True
        )
        start = history.runs[0].time
        legend = line((SEAM, "warn"), (" examples or scoring changed", "muted")) if any(history.all_seams) else None
        since = (f"since {day(start).removeprefix('on ')}", "muted") if start else None
        return [f"  {plural(row.runs, 'run')}", drawn, join_parts("  ", since, legend)]

    warnings = [Remark("warning", words) for words in history.gaps] if with_warnings else []
    sections: list[tuple[str, Sequence[Row | Heading]]] = [("", [RunsRow(len(history.runs)), *warnings])]
    sections.append(("Trends", list(overview.metrics)))
    if history.has_past:
        sections += _break_sections(overview)
        followed = (metric for metric in overview.metrics if not metric.is_usage and not metric.is_run_level)
        sections += ((f"Examples in {metric.title}", _example_rows(overview, metric, most)) for metric in followed)
    names = name_column(overview.metrics, narrow=20, indent=_INDENT)
    strip_width = 2 * len(history.runs) - 1
    name_width = widest([f"  {len(history.index):,} steady"], max(names.width, ids.column.width))
    columns = [
        Col("", name_width, max(names.max_width, ids.column.max_width), preferred=names.preferred),
        Col("old → new", max(min(strip_width, _LEAST_STRIP), 9), strip_width),
        Col("", 24, 200),
    ]
    listing = Listing(columns, sections, cells, key=partial(row_key, history))
    keys = (None if isinstance(row, Heading) else row_key(history, row) for row in listing.rows())
    return replace(listing, find={key: place for place, key in enumerate(keys)}.get)


def _side_by_side(past: Text, question: SlowCell, width: int) -> Text:
    """Returns an example's past in words, and after it as much of its question as fits."""
    past = past.copy()
    past.align("left", max(past.cell_len, _PAST_WIDTH))
    return line(past, "  ", question.read(width - past.cell_len - 2))


def row_key(history: History, row: Row) -> Hashable:
    """Returns a key for a row that stays the same when more runs are read."""
    if isinstance(row, int):
        return history.index.metric(row), history.index.example(row)
    if isinstance(row, Break):
        return "Break", row.metric, history.runs[row.run].identity
    if isinstance(row, Metric | FoldedExamples):
        name = row.name if isinstance(row, Metric) else row.metric
        return type(row).__name__, name, None
    return row if isinstance(row, Remark) else "runs"


def _example_rows(overview: Overview, metric: Metric, most: int | None) -> list[Row]:
    items = overview.items_of(metric.name)
    folded: list[Row] = []
    if overview.is_chosen is None:
        codes = overview.history.patterns.codes[items]
        steady = int((codes == PATTERNS.index("steady")).sum())
        never_scored = int((codes == NEVER_SCORED).sum())
        items = items[: len(items) - steady - never_scored]  # those two kinds are sorted last
        folded = [FoldedExamples(metric.name, steady, never_scored)] if steady + never_scored else []
    hidden = len(items) - len(items[:most])
    more = [Remark("notice", f"And {hidden:,} more, which --filter and --json list")] if hidden else []
    return [*items[:most].tolist(), *more, *folded]


def _break_sections(overview: Overview) -> list[tuple[str, Sequence[Row | Heading]]]:
    """Returns the rows of the breaks, and apart from them, of the runs in which examples began to fail within noise."""

    def with_its_commits(event: Break) -> list[Row | Heading]:
        commits = commits_in_brief(overview.history.commits_of(event))
        return (
            [
                event,
                Heading(line(("    └ ", "muted"), (commits, "" if event.is_beyond_noise else "muted")), continues=True),
            ]
            if commits
            else [event]
        )

    def rows(events: list[Break], most: int) -> list[Row | Heading]:
        hidden = len(events) - most
        more = Remark("notice", f"And {hidden:,} smaller, which evalglass-tui history --json lists")
        return [*chain.from_iterable(map(with_its_commits, events[:most])), *([more] if hidden > 0 else [])]

    breaks = rows([event for event in overview.events if event.is_beyond_noise], _BREAKS_SHOWN)
    noise = rows([event for event in overview.events if not event.is_beyond_noise], _NOISE_SHOWN)
    which = "the examples below" if overview.chosen_metrics or overview.is_chosen is not None else "the examples"
    none = f"None of {which} broke over {extent_words(overview.history)}, flaky ones aside."
    return [
        ("Breaks", breaks or [Remark("notice", "There is no break beyond noise." if noise else none)]),
        ("Within noise", noise),
    ]


def _verdict_sign(run: RunSummary) -> Part:
    if run.unfinished or not run.trusted:
        return glyph("unfinished" if run.trusted else "contradicted")
    return glyph(run.verdict) if run.verdict else ("•", "muted")


def _trend_words(history: History, metric: Metric, width: int) -> Text:
    """Returns a metric's newest figures, and as much of its earliest as fits."""
    earlier = (run.summary.metrics.get(metric.name) for run in history.runs[:-1])
    first = next((past for past in earlier if past and past.measured.value is not None), None)
    starts = [f", from {_value_and_interval(first)}", f", from {number(first.measured.value)}"] if first else []
    now = _value_and_interval(metric)
    fitting_start = next((start for start in starts if len(now + start) <= width), "")
    return line(now, (fitting_start, "muted"))


def _value_and_interval(metric: Metric) -> str:
    measured = metric.measured
    return number(measured.value) + (f" ({span(measured.interval)})" if measured.interval else "")


def _folded_cells(history: History, row: FoldedExamples) -> list[Cell]:
    metric = history.newest.metrics[row.metric]
    if metric.is_run_level:
        return [None, None, ("its items have no numbers to follow", "muted")]
    has_no_failure_rule = metric.has_no_failure_rule
    steady = "never flagged; no value fails as such" if has_no_failure_rule else "never failed"
    never = f"{row.never_scored:,} never scored" if row.never_scored else ""
    words = "; ".join(filter(None, [steady if row.steady else "", never]))
    return [(f"  {row.steady:,} steady", "muted"), None, (words, "muted")]


def _break_cells(history: History, breakage: Break) -> list[Cell]:
    signs: list[Part] = [" "] * len(history.runs)
    is_red = len(breakage.items) and breakage.is_beyond_noise
    signs[breakage.run] = "▼" if breakage.is_beyond_noise else "▽", "bad" if is_red else "muted"
    seam = history.seam_of(breakage)
    doubt = (f"when {seam_words(seam, breakage.size == 1)}", "warn") if seam else None
    also = f"also in {plural(len(breakage.alongside), 'other metric')}" if breakage.alongside else None
    return [
        lambda width: line("  ", metric_name(history.newest, breakage.metric, width - _INDENT)),
        strip(signs, [False] * len(signs), is_spaced=True),
        join_parts(", ", break_words(history, breakage), doubt, also),
    ]
