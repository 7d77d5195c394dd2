"""A sign for each run, oldest first, as in ✓✓✓·✓✗✗."""

from collections.abc import Callable, Sequence

from rich.text import Text

from evalglass_tui.history.history import History
from evalglass_tui.history.item_index import FAILING, PASSING, UNSCORED
from evalglass_tui.model.metric import Metric
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.drawings import Scale
from evalglass_tui.present.text import Part, line

SEAM = "┊"
GAP: Part = "·", "muted"
_LEVELS = "▁▂▃▄▅▆▇█"


def _level(scale: Scale, value: float) -> str:
    return _LEVELS[scale.cell(value, len(_LEVELS))]


def item_signs(history: History, item: int) -> list[Part]:
    """Where no value fails as such, a tick would say too much, so the value is drawn."""
    metric = history.newest.metrics[history.index.metric(item)]
    outcomes = [run.outcomes for run in history.runs]
    states = [one.states[item] for one in outcomes]
    values = [float(one.values[item]) for one in outcomes]
    scale = Scale.around([value for value in values if value == value], abs(metric.measured.value or 0))
    signs: dict[int, Part] = {FAILING: glyph("fail"), PASSING: glyph("pass", history.newest.trusted)}
    return [
        (_level(scale, value), "muted")
        if state == PASSING and metric.has_no_failure_rule
        else signs.get(state, ("·", "warn") if state == UNSCORED else GAP)
        for state, value in zip(states, values, strict=True)
    ]


def trend_signs(history: History, metric: Metric) -> list[Part]:
    """The scale holds the intervals too, so that noise does not fill it."""
    measured = [own.measured if (own := run.summary.metrics.get(metric.name)) else None for run in history.runs]
    values = [one.value if one else None for one in measured]
    scale = Scale.around(values, intervals=(one.interval for one in measured if one))
    return [GAP if value is None else (_level(scale, value), "accent") for value in values]


def item_seams(history: History, item: int) -> list[bool]:
    return history.seams(history.index.metric(item), item)


def strip(signs: Sequence[Part], seams: Sequence[bool], room: Sequence[bool] | None = None) -> Callable[[int], Text]:
    """A seam stands before its run. Strips line up if each leaves the same `room` for seams.

    Where the width is too little, the oldest runs give way.
    """
    parts: list[Part] = []
    for sign, is_seam, has_room in zip(signs, seams, seams if room is None else room, strict=True):
        parts += [(SEAM, "warn") if is_seam else " ", sign] if has_room else [sign]
    return lambda width: line(*parts) if len(parts) <= width else line(("…", "muted"), *parts[len(parts) - width + 1 :])
