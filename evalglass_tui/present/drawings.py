"""Intervals, distributions and progress, drawn in characters."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from evalglass_tui.model.measurement import Interval
from evalglass_tui.model.scores import Floats
from evalglass_tui.number_text import number, share
from evalglass_tui.present.layout import left_and_right
from evalglass_tui.present.text import Part, line

_EIGHTHS = " ▏▎▍▌▋▊▉█"
_BINS = 8


@dataclass(frozen=True)
class Scale:
    """The range of values that a drawing spans."""

    low: float
    high: float

    @classmethod
    def around(
        cls, marks: Sequence[float | None], least_span: float = 0.0, intervals: Iterable[Interval | None] = ()
    ) -> "Scale":
        """Returns a scale that holds every mark and interval.

        `least_span` keeps a tight interval from being stretched to look wide.
        """
        limits = (limit for interval in intervals if interval for limit in (interval.lower, interval.upper))
        points = [mark for mark in (*marks, *limits) if mark is not None] or [0.0]
        low, high = min(points), max(points)
        shortfall = max(0.0, least_span - (high - low))
        margin = shortfall / 2 if least_span or high > low else 1.0
        return cls(low - margin, high + margin)

    def fraction(self, value: float) -> float:
        """Returns how far along the scale a value is, from 0 to 1. It is clamped to the ends."""
        # Halving first keeps the differences from overflowing.
        fraction = (value / 2 - self.low / 2) / ((self.high / 2 - self.low / 2) or 1.0)
        return 0.0 if fraction != fraction else min(1.0, max(0.0, fraction))  # the first is NaN

    def cell(self, value: float, width: int) -> int:
        """Returns the index of the cell in which a value falls, among `width` cells."""
        return round(self.fraction(value) * (width - 1))


def interval_bar(
    value: float | None,
    interval: Interval | None,
    mark: float | None,
    scale: Scale,
    width: int,
    tone: str,
    margin: float | None = None,
    has_track: bool = False,
) -> Text:
    """Draws `├──●──┤` to scale, with `┃` at the mark, which is a threshold or zero, and `╎` at a margin.

    With `has_track`, dots show how far the scale reaches.
    """
    if value is None or width < 3:
        return Text()
    points = {"●": value}
    if interval:
        points |= {"├": interval.lower, "┤": interval.upper}
    # One cell is kept free at each end, for a point that has to step aside for the mark.
    cells = {glyph: 1 + scale.cell(point, width - 2) for glyph, point in points.items()}
    drawn = [(" ", ""), *[("·", "faint") if has_track else (" ", "")] * (width - 2), (" ", "")]
    mark_cell = None if mark is None else 1 + scale.cell(mark, width - 2)
    for glyph, point in points.items():
        if mark is not None and cells[glyph] == mark_cell and point != mark:
            cells[glyph] += 1 if point > mark else -1  # which side of the mark it is on matters most
    for cell in range(cells.get("├", 0), cells.get("┤", 0)):
        drawn[cell] = "─", tone
    for glyph in reversed(points):
        drawn[cells[glyph]] = glyph, tone
    if margin is not None and mark is not None:
        drawn[_margin_cell(margin, mark, points, cells, scale, width)] = "╎", "warn"
    if mark_cell is not None:
        drawn[mark_cell] = "◆" if cells["●"] == mark_cell else "┃", "strong"
    return line(*((glyph * len(list(run)), style) for (glyph, style), run in groupby(drawn)))


def _margin_cell(
    margin: float, mark: float, points: Mapping[str, float], cells: Mapping[str, int], scale: Scale, width: int
) -> int:
    """Returns the cell of a margin. It steps aside for the mark and for the value, and stays on its side of each."""
    cell = 1 + scale.cell(margin, width - 2)
    for point, taken in ((mark, 1 + scale.cell(mark, width - 2)), (points["●"], cells["●"])):
        if cell == taken:
            cell += 1 if (margin, margin) > (point, mark) else -1
    return min(max(cell, 0), width - 1)


@dataclass(frozen=True)
class Axis:
    """An interval bar. As a piece it has the ends of its scale below it, and as a cell it is called with its width."""

    value: float | None
    interval: Interval | None
    mark: float | None
    scale: Scale
    tone: str
    margin: float | None = None
    has_track: bool = False
    """Whether the scale is the whole range of the value, and so is worth drawing."""

    def __call__(self, width: int) -> Text:
        return interval_bar(
            self.value, self.interval, self.mark, self.scale, width, self.tone, self.margin, self.has_track
        )

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = min(options.max_width, 60)
        yield self(width)
        low = line((f" └ {number(self.scale.low)}", "muted"))
        high = line((f"{number(self.scale.high)} ┘ ", "muted"))
        yield left_and_right(low, high, width)


@dataclass(frozen=True)
class Tally:
    """Labelled counts as bars."""

    rows: Sequence[tuple[Part, int, str]]
    """The label, count and tone of each bar."""
    total: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        labels = [line(label) for label, _, _ in self.rows]
        label_width = max(label.cell_len for label in labels)
        count_width = len(f"{self.total:,}")
        room = max(1, min(30, options.max_width - label_width - count_width - 10))
        tallest = max(1, *(count for _, count, _ in self.rows))
        for label, (_, count, tone) in zip(labels, self.rows, strict=True):
            label.align("left", label_width)
            percentage = (f" {share(count / max(self.total, 1)):>6} ", "muted")
            yield line(label, f"  {count:>{count_width},}", percentage, _solid_bar(count / tallest, room, tone))


def _solid_bar(fraction: float, width: int, tone: str) -> Text:
    """Draws a solid bar to an eighth of a cell. Any fraction above zero is visible."""
    eighths = max(round(fraction * width * 8), 1 if fraction else 0)
    filled = "█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()
    return line((filled.ljust(width), tone))


def distribution(values: Floats) -> Tally | None:
    """Returns a histogram, with a bar for each distinct value if there are few. None if there are no values."""
    if not len(values):
        return None
    distinct = sorted(set(values[:1000].tolist()))
    if len(distinct) <= _BINS and np.isin(values, distinct).all():
        return Tally(
            [(number(value), int(np.count_nonzero(values == value)), "accent") for value in distinct], len(values)
        )
    edges = np.linspace(values.min() / 2, values.max() / 2, _BINS + 1) * 2
    counts = np.bincount(np.searchsorted(edges[1:-1], values, side="right"), minlength=_BINS).tolist()
    labels = [f"{number(edges[i])} to {number(edges[i + 1])}" for i in range(_BINS)]
    return Tally([(label, count, "accent") for label, count in zip(labels, counts, strict=True)], len(values))


def progress_bar(activity: str, fraction: float | None) -> Text:
    """Draws a label, a bar and a percentage, or only the label if the fraction is not known."""
    if fraction is None:
        return line((f"{activity}…", "accent"))
    filled = round(10 * min(1.0, fraction))
    return line(
        (f"{activity} ", "muted"), ("━" * filled, "accent"), ("━" * (10 - filled), "faint"), f" {fraction:4.0%}"
    )
