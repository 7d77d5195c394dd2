"""The arithmetic, against published tables and hand calculation."""

import math

import numpy as np
import pytest
from scipy.special import bdtr, stdtr, stdtrit

from evalglass_tui.formats.evalglass.rules.authority import SourceStatus, effective_gating, resolve_authority
from evalglass_tui.formats.evalglass.rules.fingerprints import baseline_state, digest, framework_name
from evalglass_tui.formats.evalglass.rules.gates import gate_rule, verdict_from_gates
from evalglass_tui.formats.evalglass.schema.config import Calibration, Gating, MetricSpec
from evalglass_tui.gates.deciding import decide
from evalglass_tui.model.gate import DecisionPolicy, Gate, GateRule
from evalglass_tui.model.measurement import Interval, Measurement
from evalglass_tui.stats.distributions import at_most_heads, t_quantile, t_tails
from evalglass_tui.stats.estimates import aggregate, mean, measure, student_t, wilson
from evalglass_tui.stats.pairing import paired_delta
from tests.support.projects import metric

HIGHER, LOWER = "higher_is_better", "lower_is_better"


def floats(*values):
    return np.array(values, dtype=float)


@pytest.mark.parametrize(
    ("how", "expected"), [("mean", 4), ("rate", 4), ("median", 2.5), ("min", 1), ("max", 10), ("none", None)]
)
def test_aggregates(how, expected):
    assert aggregate(floats(10, 1, 3, 2), how) == expected
    assert aggregate(floats(), how) is None


# Newcombe (1998), Statistics in Medicine 17, table II, method 3.
@pytest.mark.parametrize(
    ("hits", "n", "lower", "upper"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0.0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_wilson(hits, n, lower, upper):
    interval = wilson(hits, n)
    assert (interval.lower, interval.upper) == pytest.approx((lower, upper), abs=5e-5)


@pytest.mark.parametrize("probability", [0.55, 0.8, 0.95, 0.975, 0.995, 0.9995, 0.999999999])
def test_the_t_quantile_agrees_with_scipy(probability):
    freedoms = [*range(1, 140), 999, 1000, 99_999, 100_000]
    ours = [t_quantile(freedom, probability) for freedom in freedoms]
    assert ours == pytest.approx(stdtrit(freedoms, probability), rel=1e-12, abs=0)


@pytest.mark.parametrize("t", [0, 0.1, 1, -2, 3.2, 3.4, 3.6, 5, -8, 30, 700, 1e9, math.inf])
def test_the_tails_of_t_agree_with_scipy(t):
    freedoms = [*range(1, 140), 999, 1000, 99_999, 100_000]
    ours = [t_tails(freedom, t) for freedom in freedoms]
    assert ours == pytest.approx(2 * stdtr(freedoms, -abs(t)), rel=1e-9, abs=1e-300)


@pytest.mark.parametrize("tosses", [1, 7, 100, 101, 1000, 100_000])
def test_the_tail_of_a_coin_agrees_with_scipy(tosses):
    heads = [int(tosses * share) for share in (0, 0.1, 0.3, 0.45, 0.49, 0.5)]
    ours = [at_most_heads(count, tosses) for count in heads]
    assert ours == pytest.approx(bdtr(heads, tosses, 0.5), rel=1e-8, abs=1e-300)


def test_the_tail_of_a_few_tosses_is_exact():
    assert (at_most_heads(0, 0), at_most_heads(0, 6), at_most_heads(1, 3)) == (1, 1 / 64, 1 / 2)


def test_the_t_quantile_is_exact_enough_to_verify_with():
    # Closed forms for one and two degrees of freedom.
    expected = math.tan(math.pi * 0.475), 0.95 * math.sqrt(2 / (1 - 0.95**2))
    assert (t_quantile(1, 0.975), t_quantile(2, 0.975)) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize("orders_of_magnitude", [0, 3, 30, 300])
@pytest.mark.parametrize("size", [2001, 4095, 4096, 50_000])
def test_the_mean_of_many_values_has_the_last_digit_of_an_exact_sum(size, orders_of_magnitude):
    draw = np.random.default_rng(size)
    values = draw.random(size) * 10.0 ** draw.uniform(-orders_of_magnitude, orders_of_magnitude, size)
    nearly_cancelling = np.concatenate([values, -draw.permutation(values), [1e-310, 3e-40]])
    for sample in (values, -values, values * draw.choice([-1, 1], size), nearly_cancelling):
        assert mean(sample) == math.fsum(sample) / len(sample)


@pytest.mark.parametrize("value", [0, 5e-324, 1.5e308, math.inf])
def test_the_mean_of_many_equal_values_is_that_value_however_extreme(value):
    assert mean(np.full(4096, value, dtype=float)) == value


def test_student_t():
    # Mean 3, variance 2.5, so the standard error is √0.5; t(4, 0.975) is 2.776.
    interval = student_t(floats(1, 2, 3, 4, 5))
    assert (interval.lower, interval.upper) == pytest.approx((1.037, 4.963), abs=1e-3)
    clamped = student_t(floats(1, 2, 3, 4, 5), within=(2, 4.5))
    assert (clamped.lower, clamped.upper) == (2, 4.5)
    assert student_t(floats(7)) is None
    assert student_t(floats(0.3, 0.3, 0.3)).lower == student_t(floats(0.3, 0.3, 0.3)).upper == 0.3


@pytest.mark.parametrize(
    ("values", "how", "binary", "method", "warning"),
    [
        ((1, 0, 0.5), "rate", True, "wilson", None),
        ((1, 0.5, 1), "mean", True, "wilson", "rule_of_three"),
        ((1, 2, 3, 4), "mean", False, "student_t", "low_reliability_small_n"),
        ((1, 2, 3, 4, 5), "mean", False, "student_t", None),
        ((1,), "mean", False, None, "low_reliability_small_n"),
        ((1, 2), "rate", False, None, "no_interval_for_aggregation"),
        ((1, 0), "median", True, None, "no_interval_for_aggregation"),
        ((1, 0), "none", True, None, None),
    ],
)
def test_which_estimate(values, how, binary, method, warning):
    measured = measure(floats(*values), len(values), how, binary=binary)
    assert (measured.interval and measured.interval.method, measured.warning) == (method, warning)


NINE_OF_TEN = Measurement(0.9, 10, 10, Interval(method="wilson", level=0.95, lower=0.6, upper=0.98))


@pytest.mark.parametrize(
    ("direction", "threshold", "policy", "measured", "result", "reason"),
    [
        (HIGHER, 0.9, None, NINE_OF_TEN, "pass", None),
        (HIGHER, 0.91, None, NINE_OF_TEN, "fail", "below_threshold"),
        (LOWER, 0.5, None, NINE_OF_TEN, "fail", "above_threshold"),
        (HIGHER, None, None, NINE_OF_TEN, "blocked", "no_approved_threshold"),
        (HIGHER, 0.5, None, Measurement(1, 9, 10), "blocked", "incomplete_measurement"),
        (HIGHER, 0.5, None, Measurement(None, 0, 10), "blocked", "no_measured_value"),
        (HIGHER, 0.6, {}, NINE_OF_TEN, "pass", None),
        (HIGHER, 0.7, {}, NINE_OF_TEN, "fail", "lower_confidence_bound_below_threshold"),
        (LOWER, 0.95, {}, NINE_OF_TEN, "fail", "upper_confidence_bound_above_threshold"),
        (HIGHER, 0.7, {"decision_statistic": "point"}, NINE_OF_TEN, "pass", None),
        (HIGHER, 0.5, {"min_n_effective": 11}, NINE_OF_TEN, "blocked", "insufficient_samples"),
        (HIGHER, 0.5, {}, Measurement(1, 9, 10), "blocked", "excessive_missing_evidence"),
        (
            HIGHER,
            0.5,
            {"max_missing_fraction": 0.1},
            Measurement(1, 9, 10),
            "blocked",
            "decision_statistic_unavailable",
        ),
    ],
)
def test_gates(direction, threshold, policy, measured, result, reason):
    rule = GateRule(direction, threshold, None if policy is None else DecisionPolicy(**policy))
    assert decide(rule, measured) == Gate(result, (reason,) if reason else ())


@pytest.mark.parametrize(
    ("results", "word", "red"),
    [
        (["pass", "fail", "blocked"], "blocked", True),
        (["pass", "fail"], "fail", True),
        (["informational", "pass"], "pass", False),
        (["informational"], "informational", False),
    ],
)
def test_verdict(results, word, red):
    decided = verdict_from_gates({str(index): Gate(result) for index, result in enumerate(results)})
    assert (decided.verdict, decided.ci_should_fail) == (word, red)


def test_authority_lists_its_reasons_in_order():
    draft = Gating("draft", None, "proposed", "uncalibrated", False, "synthetic_test_double")
    assert resolve_authority(draft, SourceStatus("proposed", "forbidden"), "comparable").reasons == (
        *("judge_fake_non_authoritative", "metric_status=draft", "threshold_proposed"),
        *("dataset_proposed", "judge_uncalibrated"),
    )
    drifted = Gating("gating", 0.5, "approved", "drifted", True, "measurement")
    blocked = resolve_authority(drifted, SourceStatus("retired", "unknown"), "missing_baseline")
    assert blocked.blocked
    assert blocked.reasons == ("policy_unknown", "judge_drifted", "dataset_retired", "baseline_missing_baseline")
    sound = Gating("gating", 0.5, "approved", None, True, None)
    assert resolve_authority(sound, SourceStatus("validated", "redacted"), "comparable").can_gate


def test_a_calibration_file_sets_the_threshold_but_a_policy_keeps_its_own():
    fields = metric(required_evidence=["judge"], threshold=0.99, threshold_approval="approved")
    spec, calibration = (
        MetricSpec(**fields),
        Calibration(calibration={"status": "calibrated"}, threshold={"value": 0.6}),
    )
    assert effective_gating(spec, None, "command").threshold_approval == "proposed"
    gating = effective_gating(spec, calibration, "command")
    assert gate_rule(spec, gating).threshold == 0.6
    assert gate_rule(MetricSpec(**fields, decision_policy={}), gating).threshold == 0.99


def test_paired_delta():
    # Mean 2, standard error √(1/3); t(2, 0.975) is 4.303, so the interval is 2 ± 2.484.
    noise = paired_delta("m", floats(1, 2, 3), HIGHER)
    assert (noise.interval.lower, noise.outcome) == (pytest.approx(-0.484, abs=1e-3), "within_noise")
    slower = paired_delta("m", floats(11, 12, 13), LOWER)
    assert (slower.direction_adjusted_delta, slower.outcome) == (-12, "regression")
    assert paired_delta("m", floats(5), HIGHER).outcome == "unresolved"


def test_baseline_states():
    states = [baseline_state(*case) for case in ((False, []), (True, None), (True, ["dataset"]), (True, []))]
    assert states == ["comparison_not_requested", "missing_baseline", "not_comparable", "comparable"]


def test_digests_are_those_of_real_evalglass_records():
    assert digest(None) == "74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"
    assert digest(["permitted"]) == "331892c697ad548a7f6eb7f166cc4e456c1bf505c8aa66bca1c6090d1ec752f1"
    assert framework_name("6cd3138fa4d1e537234d6ac1895a632d5f8664cf09c96c5082b6b7e1d49eb6f9") == "evalglass@0.2.2"
