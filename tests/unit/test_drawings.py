"""Intervals drawn in characters."""

import pytest

from evalglass_tui.model.measurement import Interval
from evalglass_tui.present.drawings import Scale, interval_bar


@pytest.mark.parametrize(
    ("value", "bounds", "order"),
    [
        (0.499, None, "●┃"),
        (0.501, None, "┃●"),
        (0.5, None, "◆"),
        (0.7, (0.499, 0.9), "├┃●┤"),
        (0.7, (0.501, 0.9), "┃├●┤"),
        (0.3, (0.1, 0.501), "├●┃┤"),
    ],
)
def test_a_point_is_drawn_on_its_own_side_of_the_threshold_however_near(value, bounds, order):
    interval = bounds and Interval(method="wilson", level=0.95, lower=bounds[0], upper=bounds[1])
    drawn = interval_bar(value, interval, 0.5, Scale(0, 1), 23, "")
    assert drawn.plain.replace(" ", "").replace("─", "") == order
