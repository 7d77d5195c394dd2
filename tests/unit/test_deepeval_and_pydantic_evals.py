"""The two tools whose files are read as tables with known columns."""

import os

import pytest

from tests.support.commands import run
from tests.support.settings import codes
from tests.support.tables import (
    TIMEOUT,
    deepeval_result,
    deepeval_run,
    figures,
    pydantic_case,
    pydantic_result,
    shown,
    write,
)


def graded(*scores, threshold=0.5, name="Tone", is_lower_better=False):
    passes = (lambda score: score <= threshold) if is_lower_better else (lambda score: score >= threshold)
    return [[deepeval_result(name, score, passes(score), threshold, reason=f"it is {score}")] for score in scores]


def failing(path, metric):
    done = run("items", path, "--filter", f"is:failing metric:{metric}", "--format", "jsonl")
    return done.json["input"], done.json["rationale"]


@pytest.mark.parametrize(
    ("is_lower_better", "scores", "direction"),
    [(False, (0.9, 0.5, 0.25), "higher_is_better"), (True, (0.1, 0.5, 0.75), "lower_is_better")],
)
def test_the_side_of_the_threshold_that_passes_gives_the_direction(root, is_lower_better, scores, direction):
    path = write(root / "a.json", deepeval_run(graded(*scores, is_lower_better=is_lower_better)))
    assert shown(path)["metrics"]["Tone"]["direction"] == direction
    assert failing(path, "Tone") == ("riddle 2", f"it is {scores[2]}")


def test_a_metric_that_raised_is_unscored_and_so_is_a_case_that_only_it_failed(root):
    cases = graded(1, 1, 0)
    for results in cases[1:]:
        results.append(deepeval_result("Judge", None, False, error=TIMEOUT))
    path = write(root / "a.json", deepeval_run(cases))
    assert figures(path) == {"success": (0.5, 2, 3), "Tone": (0.666667, 3, 3), "Judge": (None, 0, 3)}
    assert shown(path)["status"] == "verified"


def test_cases_are_paired_by_input_and_not_by_their_counted_names(root):
    parent = write(root / "a.json", deepeval_run(graded(1, 0, 0), ["a", "b", "c"]))
    candidate = write(root / "b.json", deepeval_run(graded(0, 0, 1), ["c", "b", "a"]))
    tone = run("diff", candidate, "--parent", parent, "--json").json["metrics"]["Tone"]
    assert (tone["n_paired"], tone["better"], tone["worse"]) == (3, 0, 0)


def test_a_softer_threshold_is_raised(root):
    parent = write(root / "a.json", deepeval_run(graded(0.9, 0.4)))
    candidate = write(root / "b.json", deepeval_run(graded(0.9, 0.4, threshold=0.3)))
    assert "evaluator_changed" in codes(candidate, "--parent", parent)


@pytest.mark.parametrize(
    ("stored", "status"),
    [
        ({"metricsScores": [{"metric": "Tone", "scores": [1, 0], "passes": 1, "fails": 1, "errors": 0}]}, "verified"),
        (
            {"metricsScores": [{"metric": "Tone", "scores": [1, 1], "passes": 1, "fails": 1, "errors": 0}]},
            "contradicted",
        ),
        ({"testPassed": 2}, "contradicted"),
    ],
)
def test_deepevals_totals_are_checked(root, stored, status):
    assert shown(write(root / "a.json", deepeval_run(graded(1, 0), **stored)))["status"] == status


def test_a_case_cannot_pass_that_a_metric_failed(root):
    forged = deepeval_run(graded(1, 0), testPassed=2, testFailed=0)
    forged["testCases"][1]["success"] = True
    assert shown(write(root / "a.json", forged))["status"] == "contradicted"


def test_the_copies_of_a_test_run_are_one_run(root):
    test_run = deepeval_run(graded(1, 0), runDuration=1.25)
    write(root / ".deepeval/.latest_test_run.json", {"testRunData": test_run})
    write(root / ".deepeval/.latest_run_full.json", test_run)
    assert shown(root)["format"] == "deepeval"
    kept = write(root / "results/test_run_20261201_120000.json", test_run)
    assert [row["path"] for row in run("verify", "--json", root).json["runs"]] == [str(kept)]


def report(path, cases, failures=()):
    return write(path, {"name": "solve", "cases": cases, "failures": list(failures)})


def test_a_task_or_an_evaluator_that_raised_is_unscored(root):
    raised = {"name": "Judge", "error_message": TIMEOUT, "source": {"name": "Judge"}}
    cases = [
        pydantic_case(0, assertions=pydantic_result("Tidy", True), scores=pydantic_result("tone", 0.5, "Judge")),
        pydantic_case(1, assertions=pydantic_result("Tidy", False, reason="too long"), evaluator_failures=[raised]),
    ]
    cases[0]["metrics"] = {"tokens": 60, "requests": 2}
    failure = {"name": "q2", "inputs": "riddle 2", "error_message": TIMEOUT, "error_stacktrace": "..."}
    path = report(root / "a.json", cases, [failure])
    usage = {"task_duration": (0.5, 2, 2), "tokens": (60, 1, 1)}
    assert figures(path) == {"Tidy": (0.5, 2, 3), "tone": (0.5, 1, 3), **usage}
    assert failing(path, "Tidy") == ("riddle 1", "too long")
    assert run("items", path, "--filter", "metric:tone status:error", "--format=jsonl").out.count(TIMEOUT) >= 2


def test_repeats_are_one_example(root):
    cases = [
        pydantic_case(
            n, name=f"q{n} [{turn}/2]", source_case_name=f"q{n}", assertions=pydantic_result("ok", n or turn == 1)
        )
        for n in (False, True)
        for turn in (1, 2)
    ]
    assert figures(report(root / "a.json", cases))["ok"] == (0.75, 2, 2)


def test_an_evaluator_with_other_arguments_is_raised(root):
    for name, arguments in (("a", ["strict"]), ("b", ["kind"])):
        results = pydantic_result("ok", True, arguments=arguments)
        report(root / f"{name}.json", [pydantic_case(n, assertions=results, total_duration=ord(name)) for n in (0, 1)])
    os.utime(root / "a.json", (1e9, 1e9))
    assert codes(root) == ["evaluator_changed"]


def test_a_dataset_is_no_report(root):
    write(root / "a.json", {"name": "riddles", "cases": [{"name": "q1", "inputs": "riddle", "evaluators": []}]})
    assert "No run found" in run("show", root).err


def test_a_label_that_says_pass_or_fail_is_a_score_and_a_script_is_no_run(root):
    labels = [pydantic_result("review", word) | pydantic_result("tone", "plain") for word in ("pass", "fail")]
    path = report(root / "a.json", [pydantic_case(n, labels=own) for n, own in enumerate(labels)])
    assert figures(path) == {"review": (0.5, 2, 2), "task_duration": (0.5, 2, 2)}
    write(root / "run.py", "import pydantic_evals\n")
    assert run("history", path).err == ""


def test_cases_with_one_input_and_other_contexts_are_other_examples(root):
    test_run = deepeval_run(graded(1, 0), ["sum up", "sum up"])
    for n, case in enumerate(test_run["testCases"]):
        case["context"] = [f"text {n}"]
    assert figures(write(root / "a.json", test_run))["Tone"] == (0.5, 2, 2)
