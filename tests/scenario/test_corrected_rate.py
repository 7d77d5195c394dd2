"""Seeded simulation of the intervals that labels give."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from evalglass_tui.stats.agreement import Confusion, corrected_rate

ROUNDS = 1000
# The share of good outputs that it passes, and of bad ones that it fails.
EVALUATORS = {
    "never wrong": (1, 1),
    "seldom wrong": (0.995, 0.97),
    "lenient": (0.97, 0.6),
    "very lenient": (0.995, 0.1),
    "strict": (0.8, 1),
    "useless": (0.5, 0.5),
}


def chances(true_rate, evaluator):
    good, bad = EVALUATORS[evaluator]
    return [true_rate * good, (1 - true_rate) * (1 - bad), true_rate * (1 - good), (1 - true_rate) * bad]


@cache
def interval(passed, size, sample):
    return corrected_rate(passed / size, size, Confusion(*sample)).interval


@pytest.mark.parametrize("evaluator", EVALUATORS)
def test_the_interval_covers_the_true_rate_at_least_93_times_in_100(evaluator):
    draw, covered = np.random.default_rng(16), {}
    for true_rate, (labels, size) in product(
        (0.05, 0.5, 0.7, 0.95, 0.995), ((50, 50), (50, 200), (50, 5000), (400, 1000))
    ):
        samples, rest = (draw.multinomial(n, chances(true_rate, evaluator), ROUNDS) for n in (labels, size - labels))
        passed = (samples + rest)[:, :2].sum(axis=1).tolist()
        found = [interval(count, size, tuple(sample)) for count, sample in zip(passed, samples.tolist(), strict=True)]
        covered[true_rate, labels, size] = np.mean([one.lower <= true_rate <= one.upper for one in found])
        assert np.mean([one.upper - one.lower for one in found]) < (0.33 if labels == 50 else 0.11)
    assert {case: share for case, share in covered.items() if share < 0.93} == {}


def test_it_still_covers_when_every_skipped_item_is_one_that_the_evaluator_got_wrong():
    draw, hits = np.random.default_rng(16), 0
    for tp, fp, fn, tn in draw.multinomial(100, chances(0.6, "lenient"), ROUNDS).tolist():
        found = corrected_rate(0.742, 100_000, Confusion(tp, 0, 0, tn), fp + fn).interval
        hits += found.lower <= 0.6 <= found.upper
    assert hits >= 0.93 * ROUNDS


def test_the_interval_of_kappa_covers():
    # 0.679 and 0.18 agree. By chance, 0.799 * 0.7 + 0.201 * 0.3 = 0.6196 would.
    kappa, tables = (
        (0.859 - 0.6196) / (1 - 0.6196),
        np.random.default_rng(16).multinomial(50, chances(0.7, "lenient"), 200),
    )
    found = [Confusion(*table).kappa_interval() for table in tables.tolist()]
    assert np.mean([one.lower <= kappa <= one.upper for one in found]) >= 0.92
