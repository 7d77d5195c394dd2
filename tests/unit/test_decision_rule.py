"""The rule that decides whether a fall matters, on runs in memory. Each expected figure is worked out by hand."""

import numpy as np
import pytest
from pytest import approx

from evalglass_tui.model.settings import MetricSettings
from evalglass_tui.present.reviews.concerns import WHY_IT_MATTERS, what_to_do
from evalglass_tui.present.reviews.metrics import diff_cells
from evalglass_tui.review.concerns import CODES, Concern
from evalglass_tui.stats.estimates import measure, standard_error
from evalglass_tui.stats.losses import Losses
from tests.support.memory import review_in_memory, run_in_memory

LOWER = {"direction": "lower_is_better"}


def passing(count, of):
    return [1] * count + [0] * (of - count)


def reviewed(before, after, clusters=None, **fields):
    """Each side is the values of a score called m, or the values of each score."""
    sides = (side if isinstance(side, dict) else {"m": side} for side in (before, after))
    return review_in_memory(*(run_in_memory(side, clusters, **fields) for side in sides))


def codes(*sides, **fields):
    return [concern.code for concern in reviewed(*sides, **fields).concerns]


def test_the_bound_has_a_made_up_pair_each_way():
    """Three ones, a minus one and 18 zeros: the mean is 0.0909, s² = 3.818 / 21, and t(21) at 90% is 1.323."""
    assert Losses(np.array([1.0] * 2 + [0.0] * 18)).bound == approx(0.0909 + 1.323 * (0.1818 / 22) ** 0.5, abs=1e-3)


def test_thin_evidence_says_how_far_it_may_have_fallen_and_what_would_settle_it():
    """With an error of 0.0909 on 22, a fall of 0.1 is proven at 22 * (1.96 * 0.0909 / 0.1)² = 70 examples."""
    (concern,) = reviewed(passing(19, 20), passing(17, 20)).concerns
    assert concern.message.endswith(
        "of 20 examples, it may be worse by as much as 0.211 (a 90% bound), and its margin is 0.1"
    )
    assert what_to_do(concern) == (
        "Add about 50 more examples (or 4 times the repeats, if outputs vary) in both runs, "
        "or set margin = 0.22 under [metrics.m], or accept it with --allow inconclusive:m."
    )
    assert codes(passing(19, 20), passing(17, 20), m={"settings": MetricSettings(margin=0.22)}) == []
    assert codes(passing(67, 70), passing(60, 70)) == ["regression"]


def test_a_run_in_which_no_example_got_worse_is_never_inconclusive():
    assert codes([1, 0], [1, 0]) == codes([1, 0], [1, 1]) == []


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, []),
        ({"b": {"settings": MetricSettings(lead=True)}}, ["inconclusive"]),
        ({"a": {"settings": MetricSettings(lead=False)}}, ["inconclusive"]),
        ({"a": {"settings": MetricSettings(direction="none")}}, ["inconclusive"]),
    ],
)
def test_only_a_lead_score_must_rule_out_a_fall(fields, expected):
    assert codes({"a": [1] * 20, "b": [1] * 20}, {"a": [1] * 20, "b": passing(19, 20)}, **fields) == expected


def test_any_score_must_stay_within_its_margin():
    assert codes({"a": [1] * 20, "b": [1] * 20}, {"a": [1] * 20, "b": passing(17, 20)}) == ["inconclusive"]


def test_a_fall_is_corrected_for_the_other_scores_but_a_lead_is_not():
    """Four worse of 200 give t = 2.015 and a one-sided p of 0.023, which the correction takes over 0.025."""
    before = dict.fromkeys("abc", passing(190, 200))
    fell, wobbled = passing(186, 200), passing(189, 200)
    assert codes(before, {"a": fell, "b": wobbled, "c": wobbled}) == ["regression"]
    found = reviewed(before, {"a": wobbled, "b": fell, "c": wobbled})
    assert (found.concerns, found.diff.metrics["b"].delta.outcome) == ((), "regression")
    assert "b fell by 0.02, which could be chance among 3 metrics" in found.notices


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([109.0] * 20, []),
        ([111.0] * 20, ["regression"]),
        ([100.0] * 19 + [1000.0], []),  # 1.45 times, from one example
        ([100.0] * 19 + [1100.0], ["informational_regression"]),
    ],
)
def test_an_amount_may_grow_by_a_tenth_and_never_by_half(after, expected):
    steady = {"a": [1] * 20}
    assert codes(steady | {"m": [100.0] * 20}, steady | {"m": after}, m=LOWER) == expected


@pytest.mark.parametrize(
    ("name", "values", "fields", "margin"),
    [
        ("m", [0.2, 0.4], {}, 0.1),
        ("m", [3, 5], {"score_range": (1, 5)}, 0.4),
        ("m", [60, 80], {}, 7),
        ("m", [-1, 1], {}, 0.2),
        ("responseTime", [0.2, 0.4], LOWER, 0.15),
        ("m", [1, 3], LOWER | {"score_range": (0, 60)}, 1),
        ("toxicity", [0.02, 0.04], LOWER, 0.1),
        ("cost_usd", [0.02, 0.04], LOWER, 0.015),
        ("m", [400, 600], LOWER | {"score_range": (0, 60_000)}, 250),
    ],
)
def test_the_default_margin(name, values, fields, margin):
    assert reviewed({name: values}, {name: values}, **{name: fields}).falls[name].margins.margin == approx(margin)


def test_a_candidate_cannot_widen_its_own_margin():
    assert reviewed([60, 80], [0, 8000]).falls["m"].margins.margin == approx(7)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([None] * 2 + [1] * 98, []),
        ([None] * 3 + [1] * 97, ["scores_lost"]),
        ([None] * 2 + [0] * 2 + [1] * 96, ["scores_lost"]),  # as failures they make 4 of 100: t = 2.03, against 1.98
    ],
)
def test_a_few_lost_scores_pass_only_if_they_would_as_failures(after, expected):
    assert codes([1] * 100, after) == expected


def test_what_the_parent_could_not_score_counts_as_passed_there():
    assert codes([1] * 22 + [None] * 18, [1] * 22 + [0] * 18) == ["unchecked"]
    assert codes([1] * 22 + [None] * 18, [1] * 40) == []


def test_the_standard_error_of_clusters():
    """The sums of the deviations are 1, -1 and 0, so the error is √(2 * 3/2) / 6."""
    values, clusters = np.array([1.0, 1, 0, 0, 1, 0]), np.array([0, 0, 1, 1, 2, 2])
    assert standard_error(values, clusters) == approx(3**0.5 / 6)


def test_clusters_that_agree_throughout_are_worth_one_example_each():
    """Wilson's interval for 8 of 10 is 0.490 to 0.943."""
    interval = measure(
        np.repeat(passing(8, 10), 5).astype(float), 50, "mean", binary=True, clusters=np.arange(50) // 5
    ).interval
    assert (interval.lower, interval.upper) == approx((0.490, 0.943), abs=1e-3)


def test_one_cluster_that_falls_is_no_proof():
    sides = passing(60, 60), passing(51, 60)
    assert codes(*sides) == ["regression"]
    (concern,) = reviewed(*sides, [n // 10 for n in range(60)]).concerns
    assert (concern.code, "more clusters" in concern.remedy) == ("inconclusive", True)


def test_a_fall_that_has_become_the_parent_is_still_seen():
    good, bad, again = (run_in_memory({"m": passing(count, 30)}) for count in (27, 11, 11))
    assert [concern.code for concern in review_in_memory(bad, again, earlier=[good]).concerns] == ["drift"]


@pytest.mark.parametrize(("after", "code"), [(passing(16, 20), "drift"), ([None] * 8 + passing(11, 12), "scores_lost")])
def test_running_again_clears_no_concern(after, code):
    good, bad, again = (run_in_memory({"m": values}) for values in (passing(19, 20), after, after))
    assert [concern.code for concern in review_in_memory(bad, again, earlier=[good]).concerns] == [code]


def test_the_parents_lead_stays_a_lead():
    assert codes({"a": [1] * 20, "b": [1] * 20}, {"b": [1] * 20, "a": passing(19, 20)}) == ["inconclusive"]


@pytest.mark.parametrize(("loss", "expected"), [(1e-7, []), (0.01, ["regression"])])
def test_rounding_in_a_grade_is_no_fall(loss, expected):
    assert codes([0.8] * 20, [0.8 - loss] * 20) == expected


def test_a_new_name_hides_no_fall():
    assert codes({"old": passing(50, 60)}, {"new": passing(30, 60)}) == ["regression", "examples_dropped"]


def test_the_margin_is_drawn_on_the_worse_side():
    """The scale is -0.1 to 0.1 over 11 cells, with a spare one at each end."""
    for fields, drawn in (({}, " ╎    ◆      "), (LOWER, "      ◆    ╎ ")):
        found = reviewed([1, 0], [1, 0], m=fields)
        assert diff_cells(found.diff.metrics["m"], found.falls["m"], True)[4](13).plain == drawn


@pytest.mark.parametrize("code", CODES)
def test_every_concern_says_why_it_matters_and_what_to_do(code):
    concern = Concern(code, "", ("a b",), remedy="set it" if code in ("inconclusive", "direction_unknown") else "")
    assert WHY_IT_MATTERS[code]
    assert what_to_do(concern).endswith("It cannot be waived." if code == "contradicted" else f"--allow '{code}:a b'.")
