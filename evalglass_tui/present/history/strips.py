"""Strips: lines with a sign for each run of a history, oldest first, as in ✓✓✓·✓✗✗."""

from collections.abc import Callable, Sequence

from rich.text import Text

from evalglass_tui.history.history import History
from evalglass_tui.history.item_index import FAILING, PASSING, UNSCORED
from evalglass_tui.model.metric import Metric
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.drawings import Scale
from evalglass_tui.present.text import Part, line

SEAM = "┊"
_NO_SIGN: Part = "·", "muted"
_LEVELS = "▁▂▃▄▅▆▇█"


def _level(scale: Scale, value: float) -> str:
    """Returns a block character whose height shows a value."""
    return _LEVELS[scale.cell(value, len(_LEVELS))]


def item_signs(history: History, item: int) -> list[Part]:
    """Returns a sign for an item's outcome in each run.

    In a metric that has no failure rule, a tick would say too much, so the value is drawn as a bar.
    """
    metric = history.newest.metrics[history.index.metric(item)]
    outcomes = [run.outcomes for run in history.runs]
    states = [outcome.states[item] for outcome in outcomes]
    values = [float(outcome.values[item]) for outcome in outcomes]
    scored = [value for value in values if value == value]  # NaN is no score
    scale = Scale.around(scored, abs(metric.measured.value or 0))
    signs: dict[int, Part] = {FAILING: glyph("fail"), PASSING: glyph("pass", history.newest.trusted)}
    signs[UNSCORED] = "·", "warn"
    return [
        (_level(scale, value), "muted")
        if state == PASSING and metric.has_no_failure_rule
        else signs.get(state, _NO_SIGN)
        for state, value in zip(states, values, strict=True)
    ]


def trend_signs(history: History, metric: Metric) -> list[Part]:
    """Returns a bar for a metric's value in each run. The scale holds the intervals too, so noise does not fill it."""
    in_each_run = (run.summary.metrics.get(metric.name) for run in history.runs)
    measurements = [past.measured if past else None for past in in_each_run]
    values = [measured.value if measured else None for measured in measurements]
    scale = Scale.around(values, intervals=(measured.interval for measured in measurements if measured))
    return [_NO_SIGN if value is None else (_level(scale, value), "accent") for value in values]


def item_seams(history: History, item: int) -> list[bool]:
    """Returns, for each run, whether a seam that affects an item lies before it."""
    return history.has_seam_by_run(history.index.metric(item), item)


def strip(signs: Sequence[Part], seams: Sequence[bool], is_spaced: bool = False) -> Callable[[int], Text]:
    """Returns a function that draws signs at a width, leaving out the oldest if they do not all fit.

    A seam is drawn before its run. In a spaced strip it takes the place of a space, so such strips always line up.
    """
    parts: list[Part] = []
    for place, (sign, is_seam) in enumerate(zip(signs, seams, strict=True)):
        if is_seam or (is_spaced and place):
            parts.append((SEAM, "warn") if is_seam else " ")
        parts.append(sign)

    def draw(width: int) -> Text:
        if len(parts) <= width:
            return line(*parts)
        return line(("…", "muted"), *parts[len(parts) - width + 1 :])

    return draw
