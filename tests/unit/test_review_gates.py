"""Gates that stay quiet although the candidate is no better, or worse."""

import random

import pytest

from tests.support.commands import run
from tests.support.seeds import rounds
from tests.support.shop import CORRECT, LATENCY, Shop, example, examples


def strict_shop(root, rows):
    return Shop.create(root, rows, judge=False, metrics=[CORRECT | {"threshold": 0.9}])


def easy(count):
    return [example(100 + number) for number in range(count)]


def test_one_trace_row_disarms_every_gate(root):
    shop = Shop.create(root, judge=False).promote().with_trace([example(99) | {"trace_id": "t", "behavior": {}}])
    assert shop.concerns() == {"gate_disarmed": {"correct", "latency"}}
    assert "trace source" in shop.said("gate_disarmed")


def test_a_gate_that_is_gone(root):
    shop = Shop.create(root, judge=False).promote().configure(lambda config: config["metrics"].pop()).run()
    assert shop.concerns("not_comparable", "rules_changed", "examples_dropped") == {"gate_disarmed": {"latency"}}


def test_a_blocked_gate_that_turns_informational_is_disarmed(root):
    shop = Shop.create(root, judge=False, metrics=[CORRECT])
    shop.configure(lambda config: config["datasets"][0].update(data_policy="unknown")).run().promote("verdict_red")
    shop.with_trace([example(99) | {"trace_id": "t", "behavior": {}}])
    assert shop.concerns("not_comparable") == {"gate_disarmed": {"correct"}}


def test_a_gate_passed_by_adding_easy_rows(root):
    shop = strict_shop(root, examples(wrong=2)).promote("verdict_red").run(examples(wrong=2) + easy(10))  # 18 of 20
    assert shop.concerns() == {"passes_by_additions": {"correct"}}
    assert "10 examples that both runs have, its value is 0.8, which is under" in shop.said("passes_by_additions")


def test_a_gate_passed_by_repeating_easy_rows(root):
    shop = strict_shop(root, examples(wrong=2)).promote("verdict_red").run(examples(wrong=2) + [example(9)] * 10)
    assert shop.concerns("duplicate_ids", "reference_changed") == {"passes_by_additions": {"correct"}}


def test_a_gate_unblocked_by_diluting_its_errors(root):
    def rows(scores):
        return [example(number) | {"score": score} for number, score in enumerate(scores)]

    scripted = CORRECT | {"evaluator_ref": "evaluators/check.py:scripted"}
    shop = Shop.create(root, rows([None] * 3 + [1] * 2), judge=False, metrics=[scripted]).promote("verdict_red")
    assert "too many scores are missing: 3 of 5" in shop.run(rows([None] * 3 + [1] * 5)).said("passes_by_additions")


def test_examples_added_to_tighten_a_bound_are_honest(root):
    # Wilson's lower bound is 0.596 for 9 of 10, and 0.946 for 99 of 100. The ten sit on the threshold.
    shop = strict_shop(root, examples(wrong=1)).set_metric(decision_policy={}).run().promote("verdict_red")
    assert shop.run(examples(wrong=1) + easy(90)).concerns() == {}


def test_copies_under_new_ids_do_not_tighten_a_bound(root):
    shop = strict_shop(root, examples(wrong=1)).set_metric(decision_policy={}).run().promote("verdict_red")
    copies = [example(9) | {"id": f"copy {number}"} for number in range(90)]
    assert shop.run(examples(wrong=1) + copies).concerns() == {"passes_by_additions": {"correct"}}
    assert shop.run(examples(wrong=1) + easy(90) + copies[:2]).concerns() == {}


def timed(root, before, after, **fields):
    def rows(times):
        return [example(number, ms=ms) for number, ms in enumerate(times)]

    return Shop.create(root, rows(before), judge=False, metrics=[LATENCY | fields]).promote().run(rows(after))


@pytest.mark.parametrize(
    ("before", "after", "fields", "words"),
    [
        ([250] * 50 + [9000] * 10, [750] * 60, {}, "median went from 250 to 750"),
        ([250] * 13 + [9000] * 7, [750] * 20, {}, "median went from 250 to 750"),  # too few for the bootstrap
        ([250] * 80 + [9000] * 20, [250] * 42 + [750] * 58, {}, "median went from 250 to 750"),
        (range(940, 1000), [100] * 59 + [9500], {"aggregation": "max"}, "maximum went from 999 to 9500"),
        (
            [0.8] * 30,
            [0.9] * 29 + [0.2],
            {"aggregation": "min", "direction": "higher_is_better", "threshold": 0.1},
            "minimum went from 0.8 to 0.2",
        ),
    ],
)
def test_a_gated_figure_that_gets_worse_while_the_mean_improves(root, before, after, fields, words):
    shop = timed(root, before, after, **fields)
    assert shop.review().diff.metrics["latency"].delta.outcome == "improvement"
    assert shop.concerns() == {"gated_value_worse": {"latency"}}
    assert words in shop.said("gated_value_worse")


@pytest.mark.parametrize(
    ("before", "after", "fields"),
    [
        ([250] * 50 + [9000] * 10, [300] * 60, {"metric_status": "informational"}),
        ([500] * 9 + [999], [400] * 9 + [1005], {"aggregation": "max"}),  # by less than 1%
        ([750] * 60, [250] * 59 + [751], {}),
    ],
)
def test_a_figure_that_is_not_gated_or_no_worse(root, before, after, fields):
    assert timed(root, before, after, **fields).concerns() == {}


def test_a_figure_with_no_gate_that_is_far_worse(root):
    project = timed(root, [250] * 50 + [9000] * 10, [750] * 60, metric_status="informational")
    assert project.concerns() == {"informational_regression": {"latency"}}


@pytest.mark.parametrize("status", ["gating", "informational"])
def test_the_row_of_a_median_that_tripled_does_not_read_as_an_improvement(root, status):
    timed(root, [250] * 50 + [9000] * 10, [750] * 60, metric_status=status)
    for form in ("text", "markdown"):
        printed = run("diff", root, "--format", form).out
        assert "median worse" in printed
        assert "improvement" not in printed
    assert "A review would stop: latency got worse." in run("show", root).out


def test_a_median_that_is_a_little_worse_has_not_improved_along_with_the_mean(root):
    timed(root, [250] * 50 + [9000] * 10, [300] * 60, metric_status="informational")
    printed = run("diff", root).out
    assert "only mean better" in printed
    assert "nothing improved beyond noise" in printed


@pytest.mark.parametrize(("now", "code"), [(252, 1), (250, 0), (200, 0)])
def test_a_required_improvement_is_not_met_by_the_mean_alone(root, now, code):
    timed(root, [250] * 50 + [9000] * 10, [now] * 60)  # 252 is worse by under 1%, which raises nothing
    assert run("diff", root).code == 0
    assert run("diff", root, "--require-improvement").code == code


def test_a_figure_is_taken_on_the_paired_examples_only(root):
    assert timed(root, [250, 260, 270], [250, 260, 270, 9000], aggregation="max").concerns() == {}


def test_a_maximum_just_past_the_usual_spread_is_a_concern(root):
    # As below, but the maximum rises by 450.
    assert (
        "gated_value_worse"
        in timed(root, [500] * 9, [400, 500, 600] * 2 + [400, 500, 950], aggregation="max").concerns()
    )


def test_a_maximum_that_doubles_is_a_concern_however_wide_the_spread(root):
    # The differences have a median absolute deviation of 400, so up to 1,779 would be noise.
    assert "gated_value_worse" in timed(root, [500] * 9, [100, 500, 1000] * 3, aggregation="max").concerns()


def test_a_median_that_is_a_little_but_surely_worse(root):
    shop = timed(root, [250] * 50 + [9000] * 10, [275] * 60)
    assert shop.said("gated_value_worse") == "the gated median went from 250 to 275 on 60 pairs, beyond noise"


def test_a_maximum_within_the_usual_spread_is_a_notice(root):
    # The differences are -100, 0 and 100: their median absolute deviation is 100, so up to 445 is noise.
    shop = timed(root, [500] * 9, [400, 500, 600] * 3, aggregation="max")
    assert shop.concerns() == {}
    assert "500 to 600 on 9 pairs. That is worse, but within" in shop.review().notices[0]


@pytest.mark.seeded
@pytest.mark.parametrize("aggregation", ["median", "max"])
def test_noise_alone_seldom_raises_it(tmp_path, aggregation):
    draw, raised, trials = random.Random(0), 0, rounds(brief=10, thorough=30)
    for trial in range(trials):
        usual = [draw.uniform(200, 600) for _ in range(40)]
        before, after = ([ms * draw.lognormvariate(0, 0.2) for ms in usual] for _ in range(2))
        raised += "gated_value_worse" in timed(tmp_path / str(trial), before, after, aggregation=aggregation).concerns()
    assert raised <= trials / 10
