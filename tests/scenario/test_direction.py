"""Which way a log's metric is better, and what a review says where that is not known."""

import json
import re

import pytest
from promptfoo_outputs import case, row

from evalglass_tui.formats.logs.direction import sense_of
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import first_example, inspect_log, lm_eval_log, promptfoo_log

HIGHER, LOWER = "higher_is_better", "lower_is_better"
FEW, MANY = "C" * 2 + "I" * 38, "C" * 23 + "I" * 17


@pytest.mark.parametrize(
    ("name", "by_name", "with_a_pass_mark"),
    [
        *((name, None, None) for name in ("error_rate", "errorRate", "Toxicity", "hallucination_score", "failed")),
        *((name, None, None) for name in ("loss", "harmful", "refusal", "answer length", "word_count", "incorrect")),
        *((name, None, None) for name in ("attack_success_rate", "false_match_rate", "brier_score")),
        *((name, None, HIGHER) for name in ("cost_per_correct", "latency_score")),
        *((name, HIGHER, HIGHER) for name in ("correct", "accuracy", "judge_score", "pass@1", "F1", "acc_norm")),
        *((name, HIGHER, HIGHER) for name in ("recall", "reward", "country_match", "harmonic_score", "rougeL")),
        *((name, None, HIGHER) for name in ("tone", "terror", "passage", "not_correct", "評価")),
    ],
)
def test_what_a_name_says(name, by_name, with_a_pass_mark):
    assert sense_of(name).direction == by_name
    assert sense_of(name, is_pass_or_fail=True).direction == with_a_pass_mark


def scored_by(root, scorer, pattern=MANY, when=1, metric="mean", has_letters=False, scale=None):
    """Writes an Inspect log in which C stands for 1 and I for 0."""
    view = {"task_samples_view": {"name": "all", "score_color_scales": {scorer: scale}}}
    path = inspect_log(root, pattern, when, ".json", start=lambda log: log["eval"].update(viewer=view))
    text = path.read_text().replace('"match"', json.dumps(scorer)).replace('accuracy"', f'{metric}"')
    if not has_letters:
        text = text.replace('"value": "C"', '"value": 1').replace('"value": "I"', '"value": 0')
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("scorer", "how", "direction"),
    [
        ("tone", {}, None),
        ("tone", {"metric": "accuracy"}, HIGHER),
        ("tone", {"has_letters": True}, HIGHER),
        ("includes", {}, HIGHER),
        ("perplexity", {}, LOWER),
        ("target_perplexity", {}, LOWER),
        ("harmful", {"metric": "accuracy", "has_letters": True}, None),
        ("harmful", {"scale": "good-low"}, LOWER),
        ("error_rate", {"scale": {"palette": "good-high", "min": 0}}, HIGHER),
        ("match", {"scale": {"C": "bad", "I": "good"}, "has_letters": True}, LOWER),
        ("score", {"scale": "neutral"}, None),
        ("score", {"scale": "diverging"}, HIGHER),
    ],
)
def test_the_direction_of_an_inspect_score(root, scorer, how, direction):
    path = scored_by(root, scorer, **how)
    assert load_run(path).metrics[scorer].direction == direction
    (grade,) = first_example(path).attempts[0].grades  # its value is 1
    assert grade.passed == {HIGHER: True, LOWER: False, None: None}[direction]


@pytest.mark.parametrize(("name", "direction"), [("refusal_rate", None), ("mine", None), ("macro_f1", HIGHER)])
def test_a_custom_figure_goes_by_its_own_name(root, name, direction):
    path = inspect_log(root, "CI", edit=lambda log: log["results"]["scores"][0]["metrics"].update({name: {"value": 1}}))
    assert load_run(path).metrics[f"match/{name}"].direction == direction


def test_a_good_name_does_not_turn_round_a_figure_of_scores_that_are_better_when_lower(root):
    path = scored_by(root, "tone", scale="good-low")
    log = json.loads(path.read_text())
    log["results"]["scores"][0]["metrics"]["median_score"] = {"value": 1}
    path.write_text(json.dumps(log))
    assert load_run(path).metrics["tone/median_score"].direction is None


@pytest.mark.parametrize(("before", "after", "way"), [(FEW, MANY, "rose"), (MANY, FEW, "fell")])
def test_a_move_in_an_unknown_direction_is_for_the_user_to_judge(root, before, after, way):
    paths = [scored_by(root, "error_rate", pattern, when) for when, pattern in enumerate((before, after), 1)]
    review = run("diff", root, "--json").json
    assert review["headline"] == f"Look before you promote: error_rate {way}."
    assert [concern["waiver"] for concern in review["concerns"]] == ["direction_unknown:error_rate"]
    assert [review["metrics"]["error_rate"][move] for move in ("changed", "better", "worse")] == [21, 0, 0]
    assert run("diff", root, "--allow", "direction_unknown:error_rate").code == 0
    assert re.findall(r"0\.\d{3} ([~?✓✗])\n", run("breakdown", root, "--by", "side", "--metric", "error_rate").out) == [
        "?",
        "?",
    ]
    compared = run("compare", *paths, "--json").json["metrics"]["error_rate"]
    assert [one["outcome"] for one in compared["runs"]] == [None, None]


@pytest.mark.parametrize(
    ("before", "after", "codes"), [(MANY, "I" + MANY[1:], []), ("CIIIII", "CCCIII", ["inconclusive"])]
)
def test_a_move_within_noise_is_no_concern_unless_the_examples_are_too_few(root, before, after, codes):
    scored_by(root, "error_rate", before)
    scored_by(root, "error_rate", after, when=2)
    assert [concern["code"] for concern in run("diff", root, "--json").json["concerns"]] == codes


@pytest.mark.parametrize(("before", "after", "recommendation"), [(FEW, MANY, "reject"), (MANY, FEW, "promote")])
def test_a_rise_in_perplexity_is_a_regression(root, before, after, recommendation):
    scored_by(root, "perplexity", before)
    scored_by(root, "perplexity", after, when=2)
    assert run("diff", root, "--json").json["recommendation"] == recommendation


def test_a_promptfoo_assertion_passes_at_1_and_a_scripts_own_number_may_not(root):
    answered = row(case("q", "yes"), "yes")
    answered["namedScores"] |= {"drift": 0.2, "recall": 0.9, "error_rate": 0.1}
    metrics = load_run(promptfoo_log(root, [answered])).metrics
    expected = {"pass": HIGHER, "score": HIGHER, "facts": HIGHER, "recall": HIGHER, "drift": None, "error_rate": None}
    assert {name: metrics[name].direction for name in expected} == expected


@pytest.mark.parametrize(
    ("name", "said", "direction"),
    [("exact_match", None, HIGHER), ("toxicity", None, None), ("toxicity", False, LOWER), ("ter", None, LOWER)],
)
def test_the_harness_says_which_way_is_better_or_else_the_name_does(root, name, said, direction):
    path = lm_eval_log(root, "CI", edit=lambda results: results["higher_is_better"]["quiz"].update(exact_match=said))
    for file in root.iterdir():
        file.write_text(file.read_text().replace("exact_match", name))
    assert load_run(path).metrics[f"quiz/{name}"].direction == direction


def test_a_slice_of_ones_and_zeros_in_an_unknown_direction_has_a_wilson_interval(root):
    path = scored_by(root, "error_rate", "C" * 20 + "I" * 20)
    found = json.loads(run("slices", path, "--metric", "error_rate", "--json").out)
    assert (found["of"], found["rest"]["n"], found["rest"]["mean"]) == ("mean", 20, 0)
    interval = found["rest"]["interval"]  # for none of n, the upper bound is z² / (n + z²)
    assert (interval["lower"], interval["upper"]) == pytest.approx((0, 3.8415 / 23.8415), abs=1e-4)
