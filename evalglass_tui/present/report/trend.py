"""A metric across runs, as a chart."""

from typing import NamedTuple

from evalglass_tui.history.history import History
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import number, setting, span, timestamp
from evalglass_tui.present.drawings import Scale
from evalglass_tui.present.metrics.table import bar_tone
from evalglass_tui.wording import plural


class Point(NamedTuple):
    """One run in a chart."""

    time: str
    measured: Measurement | None
    """None if the run has no value for the metric."""
    tone: str
    follows_a_seam: bool
    """Whether the examples or the scoring changed just before it, so that no line joins it to the run before."""
    doubt: str

    @property
    def words(self) -> str:
        measured = self.measured
        figures = (
            f"{number(measured.value)} ({span(measured.interval)}, n = {measured.n:,})" if measured else "no value"
        )
        return f"{self.time}: {figures} {self.doubt}".strip()


class TrendChart(NamedTuple):
    title: str
    points: list[Point]
    """The runs, oldest first."""
    scale: Scale
    threshold: float | None

    @classmethod
    def of(cls, history: History, metric: Metric) -> "TrendChart":
        points = []
        for run, follows_a_seam in zip(history.runs, history.has_seam_by_run(metric.name), strict=True):
            summary = run.summary
            past = summary.metrics.get(metric.name)
            measured = past.measured if past and past.measured.value is not None else None
            doubt = "contradicted" if not summary.trusted else "unfinished" if summary.unfinished else ""
            tone = bar_tone(past, summary.trusted) if past and not doubt else "muted"
            points.append(Point(timestamp(run.time), measured, tone, follows_a_seam, doubt))
        known = [point.measured for point in points if point.measured]
        marks = [metric.threshold, *(measured.value for measured in known)]
        scale = Scale.around(marks, intervals=(measured.interval for measured in known))
        return cls(metric.title, points, scale, metric.threshold)

    @property
    def legend(self) -> str:
        parts = [f"{plural(len(self.points), 'run')}, each with its interval if it has one."]
        if self.threshold is not None:
            parts.append(f"The dashed line is the newest run's threshold, {setting(self.threshold)}.")
        if any(point.follows_a_seam for point in self.points[1:]):
            parts.append("At an upright dashed line, the examples or the scoring changed.")
        if any(point.doubt for point in self.points):
            parts.append("A hollow point is a run that is contradicted or unfinished.")
        return " ".join(parts)
