"""Agreement's figures, against hand calculation and published tables."""

import numpy as np
import pytest
from pytest import approx

from evalglass_tui.stats.agreement import Confusion, corrected_rate


@pytest.mark.parametrize(
    ("table", "kappa"),
    [
        ((20, 5, 10, 15), 0.4),  # agreement 0.7, and 0.5 by chance
        ((45, 15, 25, 15), 0.06 / 0.46),  # 0.6, and 0.54
        ((10, 0, 0, 10), 1),
        ((0, 10, 10, 0), -1),
        ((40, 10, 0, 0), 0),  # it passes everything
        ((0, 5, 0, 0), 0),
        ((9, 0, 0, 0), None),
        ((0, 0, 0, 9), None),
        ((0, 0, 0, 0), None),
    ],
)
def test_kappa(table, kappa):
    assert Confusion(*table).kappa == (None if kappa is None else approx(kappa))


def test_positive_is_pass():
    verdicts, labels = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0], bool), np.array([1, 0, 0, 1, 1, 1, 0, 0, 0, 0], bool)
    assert Confusion.of(verdicts, labels) == (1, 2, 3, 4)


def test_the_rates_have_wilson_intervals():
    """Newcombe (1998) gives them for 81 of 263 and 15 of 148."""
    table = Confusion(tp=81, fn=182, tn=15, fp=133)
    found = [(r.n, r.interval.lower, r.interval.upper) for r in (table.true_positive_rate, table.true_negative_rate)]
    assert found == [approx((263, 0.2553, 0.3662), abs=5e-5), approx((148, 0.0624, 0.1605), abs=5e-5)]
    assert Confusion(tp=3).true_negative_rate.value is None


def test_perfect_agreement_on_a_few_labels_is_not_certain():
    assert Confusion(8, 0, 0, 2).kappa_interval().lower < 0.5


def test_the_corrected_rate_weights_the_labels_by_the_verdicts():
    assert corrected_rate(0.8, 1000, Confusion(34, 6, 1, 9)).value == approx(0.8 * 0.85 + 0.2 * 0.1)


def test_it_is_the_tuned_prediction_powered_estimate():
    verdicts, labels = np.repeat([1, 1, 0, 0], [30, 12, 2, 6]), np.repeat([1, 0, 1, 0], [30, 12, 2, 6])
    weight = np.cov(verdicts, labels)[0, 1] / verdicts.var(ddof=1)
    wanted = labels.mean() + weight * (0.7 - verdicts.mean())
    assert corrected_rate(0.7, 500, Confusion(30, 12, 2, 6)).value == approx(wanted)


def test_with_no_disagreement_the_interval_keeps_a_width():
    """With 40 of 40, the exact lower bound is 0.025 ** (1 / 40). The evaluator's own rate is all but known."""
    found = corrected_rate(0.8, 10**12, Confusion(40, 0, 0, 10))
    wanted = (0.8, 0.8 * 0.025 ** (1 / 40), 0.8 + 0.2 * (1 - 0.025 ** (1 / 10)))
    assert (found.value, found.interval.lower, found.interval.upper) == approx(wanted, abs=1e-5)


def test_a_verdict_that_the_sample_lacks_could_be_all_wrong():
    found = corrected_rate(0.97, 10**12, Confusion(50, 0, 0, 0))
    assert (found.value, found.interval.upper) == approx((0.97, 1))


def test_items_that_lack_a_label_count_against_each_end():
    def ends(*table, lacking=0):
        found = corrected_rate(0.8, 500, Confusion(*table), lacking).interval
        return found.lower, found.upper

    assert ends(34, 6, 1, 9, lacking=3) == (ends(34, 9, 1, 12)[0], ends(37, 6, 4, 9)[1])
