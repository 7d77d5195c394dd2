"""Inspect AI: its less usual metrics, scores that are text, and what befell a sample.

The stored figures here are those that Inspect 0.3.298 gave for these scores.
"""

import csv
import json
import math

import pytest
from inspect_logs import sample

from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import figures, first_example, inspect_log, inspect_samples, notices, status
from tests.support.notes import listed
from tests.support.settings import codes, settle, table

NAN = math.nan


def scored_log(root, scores, *metrics, day=1, reducer=None, declared=None, name="sc"):
    """`scores` has a value, a whole score, or a tuple of either for each epoch. Each metric is a stored one."""
    samples = []
    for n, epochs in enumerate(scores):
        for epoch, score in enumerate(epochs if isinstance(epochs, tuple) else [epochs], 1):
            whole = score if isinstance(score, dict) and "value" in score else {"value": score}
            samples.append(sample(n, f"q{n}", "yes", "yes", epoch, scores={name: whole}, metadata={"g": n // 2}))

    def edit(log):
        by_label = {metric["name"] + str(place or ""): metric for place, metric in enumerate(metrics)}
        log["results"]["scores"] = [{"name": name, "scorer": name, "reducer": reducer, "metrics": by_label}]
        del log["reductions"]

    def start(log):
        log["eval"]["scorers"] = [{"name": name, "metrics": declared}]

    return inspect_log(root, samples, day, start=start, edit=edit)


def stored(name, value, group=None, **params):
    return {"name": name, "value": value, "group": group, "params": params}


def inner(name, **params):
    return {"type": "metric", "name": name, "params": params}


HALF = [1, 1, 1, 0, 0, 0]
RATINGS = [[1, 1, 2], [2, 2, 2], [3, 1, 3], [1, NAN, 1], [4, 3, 4], [2, NAN, NAN]]
LOSSES = [{"value": 2 / n, "metadata": {"num_tokens": n, "sum_log_probs": -2.0}} for n in (2, 1, 4)]
KEYED = [{"a": 1, "b": None}, {"a": 0, "b": 1}, {"a": 1, "b": 0}, {"a": 1, "b": 1}]


@pytest.mark.parametrize(
    ("scores", "metric"),
    [
        (HALF, stored("lower", -0.7420688558751631, "ci", cluster="g")),
        (HALF, stored("upper", 0.9638287053838102, "ci_wilson", cluster="g")),
        (RATINGS, stored("krippendorff_alpha", 0.45070422535211274)),
        (RATINGS, stored("krippendorff_alpha", 0.5998299319727891, level="ordinal")),
        (RATINGS, stored("krippendorff_alpha", 0.6454545454545455, level="interval")),
        (LOSSES, stored("perplexity_per_token", 2.3564184423836605)),
        (LOSSES, stored("perplexity_per_seq", 3.211270543153561)),
        (KEYED, stored("aggregate", 0.25, key="a", agg=inner("stderr", cluster="g"))),
        (KEYED, stored("aggregate", 0.5, key="b", agg=inner("mean"), on_missing="zero")),
        (KEYED, stored("aggregate", 0.6666666666666666, key="b", agg=inner("mean"), on_missing="skip")),
        (KEYED, stored("upper", 1.5456115763209262, "aggregate", key="a", agg=inner("ci"))),
        (KEYED, stored("0", 0.5, "grouped", group_key="g", metric=inner("aggregate", key="a", agg=inner("mean")))),
    ],
)
def test_every_built_in_metric_is_recomputed(root, scores, metric):
    assert status(scored_log(root, scores, metric)) == "verified"
    assert status(scored_log(root, scores, metric | {"value": metric["value"] + 0.01}, day=2)) == "contradicted"


def test_collected_epochs_are_rated_together_and_averaged_for_each_example(root):
    epochs = [("C", "C"), ("C", "I"), ("I", "I"), ("C", "C")]
    path = scored_log(root, epochs, stored("krippendorff_alpha", 0.5333333333333333), reducer="collect")
    assert (status(path), figures(path, "sc")) == ("verified", (0.625, 4, 4))
    assert figures(path, "sc/krippendorff_alpha")[0] == pytest.approx(8 / 15)


@pytest.mark.parametrize(
    ("value", "declared", "expected"),
    [
        (50.0, None, "unconfirmed"),
        (0.6, [{"name": "mean"}], "unconfirmed"),
        (0.6, [{"name": "inspect_ai/accuracy"}], "contradicted"),
    ],
)
def test_a_percentage_or_an_undeclared_metric_accuses_nobody(root, value, declared, expected):
    path = scored_log(root, "CI", stored("accuracy", value), declared=declared)
    assert (status(path), figures(path, "sc")[0]) == (expected, 0.5)


def test_plain_verdicts_pass_and_fail_under_a_custom_conversion(root):
    path = scored_log(root, ["good", "bad", "Good", "partial"], stored("accuracy", 0.625, to_float="f"), reducer="mode")
    assert figures(path, "sc") == (0.625, 4, 4)
    assert listed(path, "is:failing", "value_text") == ["bad", "partial"]
    assert first_example(path).attempts[0].grades[0].passed is True
    assert "sc/accuracy" not in load_run(path).metrics


def test_verdicts_that_inspects_own_mean_counts_as_0_stay_0(root):
    path = scored_log(root, ["good", "bad"], stored("accuracy", 0.0))
    assert (status(path), figures(path, "sc")[0]) == ("verified", 0)
    assert "cannot read" in notices(path)


def test_the_success_of_an_attack_is_not_taken_for_a_good_thing(root):
    path = scored_log(root, ["success", "failure"], stored("rate", 0.5))
    assert load_run(path).metrics["sc"].direction is None


def test_an_odd_word_among_verdicts_is_unscored(root):
    path = scored_log(root, ["pass", "fail", "pass", "error"], stored("rate", 0.5), reducer="mode")
    assert figures(path, "sc") == (pytest.approx(2 / 3), 3, 4)
    assert listed(path, "is:unscored", "value_text") == ["error"]


@pytest.mark.parametrize(("scores", "params"), [(["pass", "fail"], {}), (["safe", "unsafe"], {"to_float": "f"})])
def test_scores_that_were_all_counted_as_0_test_nothing(root, scores, params):
    for day in (1, 2):
        scored_log(root, scores, stored("accuracy", 0.0, **params), day=day)
    assert codes(root) == ["unchecked"]


def test_scores_that_were_all_counted_as_0_make_no_first_baseline(root):
    scored_log(settle(root), ["unsafe"] * 4, stored("accuracy", 0.0))
    assert run("promote", root, "--yes").code == 1
    assert not (root / "baselines").exists()


@pytest.mark.parametrize("gate", [{"at_most": 0.2}, {"must_pass": "meta.g:*"}])
@pytest.mark.parametrize(("unread", "exit_code"), [(0, 0), (30, 1), (40, 1)])
def test_a_score_that_was_counted_as_0_helps_no_gate_where_less_is_better(root, gate, unread, exit_code):
    settle(root, table("sc", direction="lower", **gate))
    scored_log(root, ["unsafe"] * unread + [0] * (40 - unread), stored("accuracy", 0.0))
    assert run("gate", root).code == exit_code


@pytest.mark.parametrize("figure", ["sc/harm", "sc/leaks1"])
@pytest.mark.parametrize(("reducer", "exit_code"), [("mode", 0), ("mean", 1)])
def test_a_figure_of_words_that_were_averaged_to_0_passes_no_gate(root, figure, reducer, exit_code):
    settle(root, table(figure, at_most=0.2, statistic="point"))
    scored_log(root, ["calm"] * 4, stored("harm", 0.0), stored("leaks", 0.0), reducer=reducer)
    assert run("gate", root).code == exit_code


@pytest.mark.parametrize(("direction", "expected"), [("lower", ["unchecked"]), ("higher", [])])
def test_a_score_that_was_counted_as_0_hides_no_fall(root, direction, expected):
    settle(root, table("sc", direction=direction))
    for day, first in enumerate((0, "unsafe"), 1):
        scored_log(root, [first, 0, 0, 1], stored("accuracy", 0.25), day=day)
    assert codes(root) == expected


def test_a_scorer_that_comes_to_give_verdicts_has_lost_no_example(root):
    for day, scores in enumerate((["pass", "skip", "skip"], ["pass", "fail", "skip"]), 1):
        scored_log(root, scores, stored("rate", 1 / 3), reducer="mode", day=day)
    assert codes(root) == ["unchecked"]


def test_a_category_that_is_a_sentence_stays_out_of_a_comment(root):
    sentence = "the zebra said that it was unwell"
    for day in (1, 2):
        scored_log(root, [sentence, "fine"], stored(sentence, 0.5, "frequency"), day=day)
    assert "zebra" not in run("diff", root, "--format", "markdown").out
    assert ("category", sentence) in next(iter(load_run(root).metrics.values())).remarks


@pytest.mark.parametrize(("figure", "passed"), [(2.0, None), (1.0, True)])
def test_nothing_but_c_is_correct_only_if_the_tasks_own_figure_is_full_marks(root, figure, passed):
    path = scored_log(root, "CCC", stored("average", figure), reducer="mode")
    assert first_example(path).attempts[0].grades[0].passed is passed


def test_a_text_scorer_that_changed_is_a_concern_beside_a_steady_one(root):
    for day, grade in enumerate("AAF", 1):
        samples = inspect_samples("CCI")
        for one in samples:
            one["scores"]["grade"] = {"value": grade}
        inspect_log(root, samples, day)
        if day > 1:
            assert codes(root) == ([] if grade == "A" else ["unchecked"])


@pytest.mark.parametrize("former_metric", ["sc/share", "sc/a name that it had before"])
def test_a_tag_on_a_figures_item_follows_it_to_the_scorers_own_metric(root, former_metric):
    path = scored_log(root, ["good", "bad"], stored("share", 0.5), reducer="mode")
    assert run("label", path, "1", "--metric", "sc", "--tag", "bug").code == 0
    notes = root / "evalglass-notes.jsonl"
    notes.write_text(json.dumps(json.loads(notes.read_text()) | {"metric": former_metric}) + "\n")
    assert listed(path, "tag:bug", "value_text") == ["bad"]


def test_letter_grades_are_shown_found_and_exported_and_never_ticked(root):
    path = scored_log(root, "CAB", stored("accuracy", 0.5, to_float="f"), reducer="mode", name="correctness")
    assert first_example(path).attempts[0].grades[0].passed is None
    assert (listed(path, "value=A,B"), listed(path, "value!=A")) == (["1", "2"], ["0", "2"])
    assert "No score is the text D" in run("items", path, "--filter", "value=D").err
    assert [line.split()[1] for line in run("items", path, "--filter", "metric:c*").out.splitlines()[1:]] == list("CAB")
    exported = csv.DictReader(run("items", path, "--per-example", "--format", "csv").out.splitlines())
    assert [line["correctness:text"] for line in exported] == list("CAB")


def test_a_changed_text_score_is_a_mover_whose_words_stay_out_of_a_comment(root):
    for day, scores in ((1, ["zebra", "ox"]), (2, ["yak", "ox"])):
        scored_log(root, scores, stored("kind", 0.5), day=day, reducer="mode")
    assert listed(root, "is:changed", "value_text") == ["yak"]
    comment = run("diff", root, "--format", "markdown").out
    assert "| 0 | sc/kind |" in comment
    assert "zebra" not in comment
    assert "yak" not in comment


def test_a_text_beside_the_scores_raises_no_concern_and_a_text_alone_does(root):
    for day in (1, 2):
        scored_log(root / "both", [{"right": n % 2, "kind": "x"} for n in range(4)], day=day)
        scored_log(root / "alone", "AB", day=day, reducer="mode")
    assert (codes(root / "both"), codes(root / "alone")) == ([], ["unchecked"])


def test_a_scores_metadata_is_listed_searched_and_exported(root):
    path = scored_log(root, [{"value": 0, "metadata": {"why": "gave_up"}}, 1], stored("mean", 0.5))
    assert listed(path, "metric:sc gave_up", "attempts")[0][0]["grades"][0]["metadata"] == {"why": "gave_up"}
    assert "why: gave_up" in run("items", path).out


def test_a_rescoring_is_followed_by_its_score_name_and_another_scorer_under_it_is_an_edit(root):
    for day, scorer in enumerate(("includes", "includes", "exact"), 1):
        inspect_log(
            root,
            "CI",
            day,
            start=lambda log, name=scorer: log["eval"]["scorers"][0].update(name=name, score_name="match"),
        )
        assert list(load_run(root).metrics) == ["match", "usage/tokens"]
        if day > 1:
            assert codes(root) == ([] if day == 2 else ["evaluator_changed"])


def test_the_headline_comes_first(root):
    samples = inspect_samples("CI")
    for one in samples:
        one["scores"]["other"] = {"value": 1}

    def edit(log):
        other = {"name": "other", "scorer": "other", "metrics": {"mean": {"value": 1.0}}}
        log["results"] |= {
            "scores": [*log["results"]["scores"], other],
            "headline": {"scorer": "other", "score": "other"},
        }

    assert list(load_run(inspect_log(root, samples, edit=edit)).metrics)[:2] == ["other", "match"]


def test_what_else_befell_a_sample_is_told_and_fails_nothing(root):
    samples = inspect_samples("CCCCC")
    samples[0]["output"]["choices"][0]["stop_reason"] = "max_tokens"
    samples[1]["output"]["choices"][0]["stop_reason"] = "content_filter"
    samples[2]["error_retries"] = [{"message": "RuntimeError('secret plan')"}]
    samples[3]["model_fallbacks"] = [{"model": "a/big", "fallback_model": "a/small"}]
    path = inspect_log(root, samples)
    found = [listed(path, f"code:{code}") for code in ("stop.max_tokens", "stop.content_filter", "retried", "fallback")]
    assert (found, listed(path, "is:failing")) == ([["0"], ["1"], ["2"], ["3"]], [])
    assert notices(path).count("for 1 of 5 samples") == 4
    assert "a/small answered" in notices(path)
    assert "secret" not in notices(path)
