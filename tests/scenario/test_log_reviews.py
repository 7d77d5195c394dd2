"""One log against another: which is the parent, how items are paired, and what must not pass."""

import json
import shutil

import pytest
from lm_eval_results import written_row
from promptfoo_outputs import case, row

from tests.support.commands import run
from tests.support.logs import (
    LOG_OF,
    METRIC_OF,
    inspect_log,
    inspect_samples,
    lm_eval_log,
    lm_eval_rows,
    promptfoo_log,
    promptfoo_rows,
)
from tests.support.projects import SAMPLES
from tests.support.settings import settle, table

GOOD = "C" * 20
every_runner = pytest.mark.parametrize("runner", LOG_OF)


@pytest.fixture
def outcome(root):
    """The recommendation for the newest log, and the codes of its concerns."""

    def outcome(*flags):
        done = run("diff", root, "--json", *flags)
        assert done.code == (done.json["recommendation"] != "promote")
        return done.json["recommendation"], list(dict.fromkeys(concern["code"] for concern in done.json["concerns"]))

    return outcome


@every_runner
def test_the_same_results_again_pass_even_the_strict_review(root, outcome, runner):
    for when in (1, 2):
        LOG_OF[runner](root, GOOD + "II", when)
    assert outcome("--strict") == ("promote", [])


@every_runner
def test_a_regression_is_rejected_and_its_place_is_found(root, outcome, runner):
    LOG_OF[runner](root, GOOD)
    LOG_OF[runner](root, "CI" * 10, 2)
    assert outcome() == ("reject", ["regression"])
    found = run("slices", root, "--metric", METRIC_OF[runner], "--worse", "--json").json
    top = found["slices"][0]
    assert (found["of"], top["where"], top["n"], top["failing"], top["significant"]) == (
        "worse",
        {"side": "1"},
        10,
        10,
        True,
    )


@every_runner
def test_dropping_the_failures_does_not_pass(root, outcome, runner):
    LOG_OF[runner](root, GOOD + "II")
    LOG_OF[runner](root, GOOD, 2)
    assert outcome() == ("review", ["examples_dropped"])


@pytest.mark.parametrize("runner", ["inspect", "promptfoo"])
def test_failures_that_turn_into_errors_do_not_pass(root, outcome, runner):
    LOG_OF[runner](root, GOOD + "II")
    LOG_OF[runner](root, GOOD + "EE", 2)
    assert outcome() == ("review", ["scores_lost"])


def test_failing_epochs_that_turn_into_errors_do_not_pass(root, outcome):
    inspect_log(root, "CC CI CI CI")
    inspect_log(root, "CC CE CE CE", 2)
    assert outcome() == ("review", ["scores_lost"])


def test_epochs_alone_are_no_concern(root, outcome):
    inspect_log(root, "CC CI CI")
    inspect_log(root, "CC IC CI", 2)
    assert outcome() == ("promote", [])


@pytest.mark.parametrize(("runner", "rows"), [("promptfoo", promptfoo_rows), ("lm-eval", lm_eval_rows)])
def test_items_are_paired_by_what_they_are_and_not_by_place(root, runner, rows):
    LOG_OF[runner](root, rows("CICICI"))
    *same, inserted = rows("CICICCC")
    LOG_OF[runner](root, [inserted, *same], 2)
    metric = run("diff", root, "--json").json["metrics"][METRIC_OF[runner]]
    assert [metric[key] for key in ("n_paired", "better", "worse", "added")] == [6, 1, 0, 1]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"target": "es"}, "reference_changed"),
        ({"input": "an easier riddle"}, "reference_changed"),
        ({"metadata": {"side": 0, "hint": "yes"}}, "context_changed"),
    ],
)
def test_an_edited_sample_is_a_concern(root, outcome, edit, code):
    inspect_log(root, "I" + GOOD[1:])
    first, *rest = inspect_samples(GOOD)
    inspect_log(root, [first | edit, *rest], 2)
    assert outcome() == ("review", [code])


def test_the_random_ids_of_messages_are_no_edit(root, outcome):
    for when in (1, 2):
        chat = [{"id": f"m{when}", "role": "user", "content": "riddle"}]
        inspect_log(root, [one | {"input": chat} for one in inspect_samples(GOOD)], when)
    assert outcome() == ("promote", [])


def test_a_changed_scorer_is_a_concern(root, outcome):
    inspect_log(root, GOOD)
    inspect_log(root, GOOD, 2, start=lambda log: log["eval"]["scorers"][0].update(options={"location": "any"}))
    assert outcome() == ("review", ["not_comparable", "evaluator_changed"])


def test_a_model_that_grades_itself_changes_the_grader_with_it(root, outcome):
    def graded_by(model):
        def start(log):
            log["eval"]["model"] = model
            log["eval"]["scorers"].append({"name": "model_graded_qa"})

        return start

    parent = inspect_log(root.with_name("other"), GOOD, start=graded_by("strict"))
    inspect_log(root, GOOD, 2, start=graded_by("lenient"))
    assert "evaluator_changed" in outcome("--parent", parent)[1]


def test_a_loosened_assertion_is_a_concern(root, outcome):
    promptfoo_log(root, [*promptfoo_rows(GOOD), row(case("hard", "yes"), "no")])
    promptfoo_log(root, [*promptfoo_rows(GOOD), row(case("hard", "o"), "no")], 2)
    assert outcome() == ("review", ["evaluator_changed"])


def test_tests_known_only_by_position_are_said_to_be(root):
    for when in (1, 2):
        promptfoo_log(root, [row(case("", "yes") | {"vars": {}}, "yes")] * 3, when)
    assert "paired by position" in run("diff", root, "--json").json["unchecked"][0]


def test_a_changed_filter_or_prompt_is_a_concern(root, outcome):
    lm_eval_log(root, GOOD)
    lm_eval_log(root, GOOD, 2, edit=lambda r: r["configs"]["quiz"].update(filter_list=[{"name": "none", "filter": []}]))
    assert outcome() == ("review", ["evaluator_changed"])
    rows = lm_eval_rows(GOOD)
    other = written_row(rows[0]["doc"] | {"question": "with a hint"}, "yes")
    rows[0] |= {key: other[key] for key in ("arguments", "prompt_hash")}
    lm_eval_log(root, rows, 2)
    assert outcome() == ("review", ["reference_changed"])


@pytest.mark.parametrize(("then", "codes"), [(5.6, ["inconclusive"]), (5.4, []), (2.0, [])])
def test_a_figure_may_get_worse_by_a_tenth_of_its_value(root, outcome, then, codes):
    for when, median in enumerate((5.0, then), 1):

        def edit(results):
            results["configs"]["quiz"]["metric_list"][0]["aggregation"] = "median"
            results["higher_is_better"]["quiz"]["exact_match"] = False

        lm_eval_log(root, [one | {"exact_match": median} for one in lm_eval_rows("CC")], when, edit=edit)
    assert outcome()[1] == codes


@pytest.mark.parametrize(
    ("factor", "expected"), [(1.9, ("promote", [])), (2.1, ("review", ["informational_regression"]))]
)
def test_only_twice_the_time_is_for_review(root, outcome, factor, expected):
    for when, slowness in enumerate((1, factor), 1):
        inspect_log(
            root, [one | {"total_time": slowness * (1 + one["id"] / 99)} for one in inspect_samples(GOOD)], when
        )
    assert outcome() == expected


def test_less_time_is_no_improvement(root, outcome):
    for when in (1, 2):
        inspect_log(root, [one | {"total_time": 9 - when} for one in inspect_samples(GOOD)], when)
    assert outcome("--require-improvement") == ("reject", ["no_improvement"])


@pytest.mark.parametrize("how", [{"ends": False}, {"edit": lambda log: log.update(status="cancelled")}])
def test_an_unfinished_run_is_rejected_and_is_no_parent_to_pass_against(root, outcome, how):
    inspect_log(root, GOOD)
    inspect_log(root, GOOD, 2, **how)
    assert (outcome()[0], outcome()[1][0]) == ("reject", "unfinished")
    inspect_log(root, GOOD, 3)
    assert outcome() == ("review", ["unchecked"])


def test_a_run_that_ran_out_of_time_is_unfinished(root, outcome):
    promptfoo_log(root, GOOD)
    rows = promptfoo_rows(GOOD + "E")
    rows[-1]["error"] = "Evaluation exceeded max duration of 4000ms"
    promptfoo_log(root, rows, 2)
    assert outcome() == ("reject", ["unfinished"])


@pytest.mark.parametrize("runner", ["inspect", "promptfoo"])
@pytest.mark.parametrize(
    ("parent", "candidate"), [("E" * 9, "I" * 9), ("E" * 9, "E" * 9), ("CC" + "E" * 7, "CC" + "I" * 7)]
)
def test_a_parent_with_hardly_any_scores_lets_nothing_pass(root, outcome, runner, parent, candidate):
    LOG_OF[runner](root, parent)
    LOG_OF[runner](root, candidate, 2)
    assert outcome()[0] == "review"
    assert "unchecked" in outcome()[1]


@pytest.mark.parametrize(
    ("size", "expected"), [(5, ("review", ["inconclusive"])), (29, ("review", ["inconclusive"])), (60, ("promote", []))]
)
def test_a_large_fall_in_a_small_suite_is_not_put_down_to_noise(root, outcome, size, expected):
    promptfoo_log(root, "C" * size)
    promptfoo_log(root, "II" + "C" * (size - 2), 2)
    assert outcome() == expected


@pytest.mark.parametrize(("candidate", "code"), [("CC", "examples_dropped"), ("C" * 9, "unchecked")])
def test_a_figure_on_far_fewer_examples_than_the_other_does_not_pass(root, outcome, candidate, code):
    lm_eval_log(root, "CCII")
    next(root.glob("samples_*")).unlink()
    lm_eval_log(root, candidate, 2)
    recommendation, codes = outcome()
    assert recommendation == "review"
    assert code in codes


def test_leaving_out_the_failing_repeats_does_not_pass(root, outcome):
    promptfoo_log(root, promptfoo_rows(GOOD) + promptfoo_rows("III"))
    promptfoo_log(root, GOOD, 2)
    assert outcome() == ("review", ["scores_lost"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda whole: whole["config"].update(defaultTest={"assertScoringFunction": "file://kind.js"}),
        lambda whole: whole["results"]["results"][0]["testCase"].update(providerOutput="yes"),
        lambda whole: whole["results"]["results"][0]["testCase"]["assert"][0].update(config={"next_token": "lax"}),
    ],
)
def test_other_ways_to_soften_a_test_are_concerns(root, outcome, edit):
    strict = {"config": {"next_token": "strict"}}
    rows = promptfoo_rows(GOOD)
    rows[0]["testCase"]["assert"][0] |= strict
    promptfoo_log(root, rows)
    promptfoo_log(root, rows, 2, edit=edit)
    assert outcome() == ("review", ["evaluator_changed"])


def test_scores_that_were_set_by_hand_are_a_concern(root, outcome):
    inspect_log(root, GOOD + "I")
    samples = inspect_samples(GOOD + "C")
    samples[-1]["scores"]["match"]["history"] = [{"value": "I"}, {"value": "C", "provenance": {"timestamp": "t"}}]
    inspect_log(root, samples, 2)
    assert outcome() == ("review", ["evaluator_changed"])


def test_a_few_milliseconds_more_are_noise(root, outcome):
    for when in (1, 2):
        inspect_log(root, [one | {"total_time": when / 100} for one in inspect_samples(GOOD)], when)
    assert outcome() == ("promote", [])


def test_the_parent_among_several_columns_is_the_one_of_the_same_provider(root):
    parent = promptfoo_log(root.with_name("main"), {"small": "II", "large": "CC"})
    assert (
        run("diff", promptfoo_log(root, {"large": "CC"}, 2), "--parent", parent, "--json").json["parent"]["part"] == 2
    )


def test_a_retry_is_not_a_parent(root, outcome):
    def same_task(log):
        log["eval"]["task_id"] = "tried twice"

    parent = inspect_log(root, GOOD)
    attempt = inspect_log(root, "I" * 20, 2, start=same_task)
    retry = inspect_log(root, "I" * 20, 3, start=same_task)
    assert (run("diff", root, "--json").json["parent"]["path"], outcome()[0]) == (str(parent), "reject")
    assert outcome("--parent", attempt) == ("review", ["unchecked"])
    assert run("diff", inspect_log(root, GOOD, 4), "--json").json["parent"]["path"] == str(retry)


def test_an_attempt_that_was_retried_later_is_nobodys_parent(root):
    parent = inspect_log(root, GOOD)
    for when in (2, 4):
        inspect_log(root, GOOD, when, start=lambda log: log["eval"].update(task_id="tried twice"))
    assert run("diff", inspect_log(root, GOOD, 3), "--json").json["parent"]["path"] == str(parent)


@pytest.mark.parametrize("runner", ["inspect", "promptfoo"])
def test_a_copy_is_not_a_parent(root, runner):
    path = LOG_OF[runner](root, GOOD)
    done = run("diff", shutil.copy(path, path.with_stem("copy")))
    assert done.code == 2
    assert "no run before this one" in done.err


def test_the_change_of_prompt_and_arguments_is_shown():
    expected = {
        "inspect": ("solver.1.system_message.template", "Answer with a time."),
        "promptfoo": ("prompt", "Advise in few words: {{question}}"),
        "lm-eval": ("model_args.dtype", "int4"),
    }
    for folder, (name, after) in expected.items():
        (changed,) = run("diff", SAMPLES / "runner-logs" / folder, "--json").json["changed_settings"]
        assert (changed["name"], changed["after"]) == (name, after)
        assert after in " ".join(run("diff", SAMPLES / "runner-logs" / folder).out.split())


@every_runner
def test_the_comment_for_a_pull_request_has_no_text_and_no_verdict(root, runner):
    LOG_OF[runner](root, GOOD)
    LOG_OF[runner](root, "CI" * 10, 2)
    comment = run("diff", root, "--format", "markdown").out
    assert "regression" in comment
    assert "riddle" not in comment
    assert "Verdict" not in comment


def test_slices_of_what_got_worse_give_no_all_clear_without_evidence(root):
    lm_eval_log(root, GOOD)
    lm_eval_log(root, GOOD, 2)
    assert "No slice was tested" in run("slices", root, "--metric", "quiz/exact_match", "--worse").out
    next(root.glob("samples_*03-01*")).unlink()
    done = run("slices", root, "--metric", "quiz/exact_match", "--worse")
    assert done.code == 2
    assert "no item has a score for it in both runs" in done.err


def test_only_items_that_count_in_both_runs_can_have_got_worse(root):
    inspect_log(root, "C" * 12 + "E" * 4)
    inspect_log(root, "CI" * 8, 2)
    assert run("slices", root, "--metric", "match", "--worse", "--json").json["slices"][0]["n"] == 6


def with_outages(pattern):
    """Each O is a test on which the grader failed."""
    rows = promptfoo_rows(pattern.replace("O", "I"))
    for sign, one in zip(pattern, rows, strict=True):
        one["gradingResult"]["componentResults"][0]["metadata"] = {"graderError": sign == "O"}
    return rows


def test_gains_over_a_grader_outage_cannot_hide_losses(root, outcome):
    first = promptfoo_log(root, with_outages("O" * 40 + "C" * 60))
    second = promptfoo_log(root, "C" * 85 + "I" * 15, when=2)
    assert outcome() == ("review", ["unchecked"])
    assert "40 examples gained only because the parent's scorer failed" in " ".join(run("diff", root).out.split())
    assert "In A, the grader itself failed on 40 rows" in run("compare", first, second).out


@pytest.mark.parametrize(("sign", "exit_code"), [("I", 0), ("O", 1)])
def test_a_grader_outage_passes_no_gate_where_less_is_better(root, sign, exit_code):
    promptfoo_log(settle(root, table("facts", direction="lower", at_most=0.2)), with_outages(sign * 40))
    assert run("gate", root).code == exit_code


def test_an_outage_that_gives_no_gain_is_no_concern(root, outcome):
    promptfoo_log(root, with_outages(GOOD + "OI"))
    promptfoo_log(root, GOOD + "IC", when=2)
    assert outcome() == ("promote", [])


def test_a_gain_over_a_score_that_inspect_could_not_read_is_a_concern(root, outcome):
    samples = inspect_samples(GOOD + "I")
    samples[-1]["scores"]["match"]["value"] = "Grade not found"
    inspect_log(root, samples, edit=lambda log: log.pop("reductions"))
    inspect_log(root, GOOD + "C", when=2)
    assert outcome() == ("review", ["unchecked"])


@pytest.mark.parametrize(("size", "expected"), [(2, "reject"), (5, "reject"), (6, "promote")])
def test_a_few_examples_that_all_flip_are_no_required_improvement(root, outcome, size, expected):
    """By the sign test, five flips have p = 2/32 and six have 2/64."""
    inspect_log(root, "I" * size)
    inspect_log(root, "C" * size, when=2)
    assert outcome("--require-improvement")[0] == expected


@pytest.mark.parametrize(("tasks", "expected"), [(1, "promote"), (20, "reject")])
def test_one_modest_gain_among_many_scores_is_no_required_improvement(root, outcome, tasks, expected):
    """Five flips in 40 give t = 2.36 and p = 0.023."""
    others = {f"task{n}": GOOD + "I" for n in range(1, tasks)}
    lm_eval_log(root, others | {"quiz": "I" * 5 + "C" * 35})
    lm_eval_log(root, others | {"quiz": "C" * 40}, when=2)
    assert outcome("--require-improvement")[0] == expected


def test_the_edited_examples_that_a_review_counts_can_be_listed(root):
    inspect_log(root, GOOD)
    samples = inspect_samples(GOOD)
    samples[3]["target"] = "yes!"
    inspect_log(root, samples, when=2)
    listed = run("items", root, "--filter", "is:edited metric:match", "--format", "jsonl").out.splitlines()
    assert [json.loads(line)["example_id"] for line in listed] == ["3"]


def wrong_but_passed(runner, **fields):
    """Twenty answers of "no" to a gold of "yes", all marked right, as by a scorer that was softened."""
    rows = {"inspect": inspect_samples, "promptfoo": promptfoo_rows, "lm-eval": lm_eval_rows}[runner]
    kept = {"inspect": ("messages", "output"), "promptfoo": ("response",), "lm-eval": ("resps", "filtered_resps")}
    pairs = zip(rows(GOOD), rows("I" * 20), strict=True)
    return [right | {key: wrong[key] for key in kept[runner]} | fields for right, wrong in pairs]


@every_runner
def test_the_same_outputs_with_better_scores_do_not_pass(root, outcome, runner):
    LOG_OF[runner](root, "I" * 20)
    LOG_OF[runner](root, wrong_but_passed(runner), 2)
    assert outcome() == ("review", ["unexplained_gain"])


@every_runner
def test_better_outputs_with_better_scores_pass(root, outcome, runner):
    LOG_OF[runner](root, "I" * 20)
    LOG_OF[runner](root, GOOD, 2)
    assert outcome() == ("promote", [])


@pytest.mark.parametrize(
    "work",
    [
        {"store": {"order_placed": True}},
        {"messages": [{"role": "tool", "content": "order placed"}, {"role": "assistant", "content": "no"}]},
        {"output": {"completion": "no", "choices": [{"stop_reason": "stop", "logprobs": {"content": [-0.1]}}]}},
    ],
)
def test_the_same_last_words_after_other_work_explain_a_gain(root, outcome, work):
    inspect_log(root, "I" * 20)
    inspect_log(root, wrong_but_passed("inspect", **work), 2)
    assert outcome() == ("promote", [])


def test_the_same_output_sooner_explains_a_gain_in_a_latency_assertion(root, outcome):
    def rows(output, milliseconds):
        """The builder marks by text, so the row is given its mark first, and then the output that both runs share."""
        assertion = {"type": "latency", "value": "quick", "metric": "facts"}
        tests = [case(f"riddle {n}") | {"assert": [assertion]} for n in range(20)]
        response = {"output": "yes", "tokenUsage": {"total": 3}}
        return [row(test, output, milliseconds=milliseconds) | {"response": response} for test in tests]

    promptfoo_log(root, rows("slow", 900))
    promptfoo_log(root, rows("quick", 100), 2)
    assert outcome() == ("promote", [])
