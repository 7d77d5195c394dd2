"""The interval of a run's distance from the best."""

import numpy as np
import pytest

from evalglass_tui.stats.pairing import bonferroni_level, gap_interval


def bounds(differences, runs=2):
    interval = gap_interval(np.array(differences, dtype=float), bonferroni_level(runs))
    return pytest.approx((interval.lower, interval.upper), abs=1e-4)


def test_the_level_allows_for_every_pair():
    assert [bonferroni_level(runs) for runs in (2, 3, 4)] == pytest.approx([0.95, 1 - 0.05 / 3, 1 - 0.05 / 6])


def test_moves_of_several_sizes_weigh_by_them():
    """The mean is 2.5 and its standard error 0.6455; the tables give t = 3.1824. They count as 10² / 30 moves."""
    assert bounds([1, 2, 3, 4]) == (2.5 * (2 * 0.025**0.3 - 1), 4.5543)


def test_making_a_loss_smaller_puts_no_run_behind():
    assert gap_interval(np.array([-1.0] * 4 + [-0.5] + [0] * 95), 0.95).upper > 0


def test_small_gains_do_not_hide_large_losses():
    assert gap_interval(np.array([-1.0] * 8 + [0.01] * 8), 0.95).upper < 0


def test_five_flips_are_not_enough_and_six_are():
    """Student's lower end is -0.25 - 2.093 * 0.09934. For 0 of n, the exact upper share is 1 - 0.025^(1/n)."""
    assert bounds([-1] * 5 + [0] * 15) == (-0.4579, 0.25 * (2 * 0.52182 - 1))
    assert bounds([-1] * 6 + [0] * 14) == (-0.5200, 0.3 * (2 * 0.45926 - 1))


def test_a_few_pairs_that_moved_alike_are_no_certainty():
    assert bounds([0.5] * 3) == (0.5 * (2 * 0.29240 - 1), 0.5)


@pytest.mark.parametrize("draw", [lambda r, size: r.random(size) < 0.8, lambda r, size: r.normal(size=size)])
def test_equal_runs_are_seldom_put_behind(draw):
    random, false_alarms = np.random.default_rng(3), 0
    for _ in range(400):
        runs = draw(random, (5, 60)).astype(float)
        best = runs[runs.mean(axis=1).argmax()]
        false_alarms += any(gap_interval(one - best, bonferroni_level(5)).upper < 0 for one in runs)
    assert false_alarms <= 0.05 * 400
