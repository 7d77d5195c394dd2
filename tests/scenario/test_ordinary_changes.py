"""Ordinary changes pass with no waiver, and the harmful change that looks most like each does not."""

import json
import os

import pytest
from inspect_logs import sample

from tests.support.commands import run
from tests.support.history import commit, git
from tests.support.logs import inspect_log, inspect_samples, lm_eval_log, lm_eval_rows
from tests.support.notes import agreement, import_labels
from tests.support.projects import GATE, Project, metric, row, rows
from tests.support.reviews import EIGHT_OF_TEN, LAX, edit_gold, gated
from tests.support.settings import codes, pattern, settle, table


def test_a_comment_in_an_evaluator_is_no_edit(root):
    project = gated(root).as_baseline()
    evaluator = root / "evaluators/check.py"
    evaluator.write_text('"""Scores."""\n# A comment.' + evaluator.read_text())
    assert codes(project.run().root) == []
    evaluator.write_text(evaluator.read_text().replace('["score"]', '["score"] + 0'))
    assert codes(project.run().root) == ["evaluator_changed"]


def test_a_comment_in_a_file_that_the_settings_name_is_no_edit(root):
    scorer = settle(root, "[review]\nscoring = ['scorer.py']") / "scorer.py"
    found = []
    for day, code in enumerate(("A = 1", "A = 1  # one", "A = 2"), 1):
        scorer.write_text(code)
        inspect_log(root / "logs", "CCI", day)
        found.append(codes(root) if day > 1 else run("promote", root, "--yes").code)
    assert found == [0, [], ["evaluator_changed"]]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"threshold": 0.6}, []),
        ({"threshold": 0.4}, ["rules_changed"]),
        ({"threshold": 0.6, "decision_policy": LAX | {"max_missing_fraction": 0.9}}, ["rules_changed"]),
        ({"threshold": 0.6, "params": {"lax": True}}, ["rules_changed"]),
    ],
)
def test_only_a_stricter_threshold_is_no_concern(root, fields, expected):
    assert codes(gated(root).as_baseline().set_metric(**fields).run().root) == expected


def test_a_new_gate_is_no_concern(root):
    project = Project.create(root, rows(EIGHT_OF_TEN)).as_baseline()
    assert codes(project.set_metric(**GATE, threshold=0.1).run().root) == []


def test_a_metric_that_is_defined_anew_hides_no_fall_in_another(root):
    project = Project.create(root, rows([1] * 10), [metric("a"), metric("b")]).as_baseline()
    project.set_metric(1, version="2").run(rows([0] * 10))
    found = run("diff", root, "--json").json["concerns"]
    assert [(one["code"], one["metrics"]) for one in found] == [
        ("informational_regression", ["a"]),
        ("not_comparable", ["b"]),
    ]
    waived = run("diff", root, "--json", "--allow=not_comparable:b").json["concerns"]
    assert [one["metrics"] for one in waived] == [["a", "b"]]


@pytest.mark.parametrize(
    ("evaluator", "output", "expected"),
    [
        ("exact_match@1", "new", []),
        ("evaluators/check.py:scripted", "answer 0", []),
        ("evaluators/check.py:scripted", "new", ["context_changed"]),
    ],
)
def test_context_matters_where_it_can_be_read_and_something_moved(root, evaluator, output, expected):
    # The tests' runner scores by the context wherever no function is named.
    def examples(first_output, hint):
        return [row(0, 1, output=first_output, context={"judge": {"value": 1}, "hint": hint})]

    project = Project.create(root, examples("answer 0", "old"), [metric(evaluator_ref=evaluator)]).as_baseline()
    project.run(examples(output, "new"))
    assert codes(root) == expected


def test_the_advice_on_a_key_that_varies_works(root):
    for day, signs in enumerate(("CCI", "CCC"), 1):
        inspect_log(root, [one | {"metadata": {"took": day}} for one in inspect_samples(signs)], day)
    (concern,) = run("diff", root, "--json").json["concerns"]
    assert 'set varying = ["took"] under [review]' in concern["message"]
    assert codes(settle(root, '[review]\nvarying = ["took"]')) == []


@pytest.mark.parametrize(
    ("inputs", "expected"), [(["ask", "found"], []), (["easier", "none", "found"], ["reference_changed"])]
)
def test_an_agents_later_steps_are_its_own(root, inputs, expected):
    def trace(steps):
        calls = ({"trace_id": "t", "score": 1, "behavior": {"input": text, "output": "ok"}} for text in steps)
        (root / "steps.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))

    source = {"name": "agent", "path": "steps.jsonl", "unit": "trajectory", "data_policy": "permitted"}
    project = Project.create(root, rows([1]))
    trace(["ask", "none", "found"])
    project.configure(lambda config: config.update(traces=[source])).run().as_baseline()
    trace(inputs)
    assert codes(project.run().root) == expected


@pytest.mark.parametrize("has_the_log", [True, False])
@pytest.mark.parametrize(
    ("questions", "expected"),
    [("axbcd", []), ("dcba", []), ("acd", ["examples_dropped"]), ("axcd", ["reference_changed"])],
)
def test_samples_with_automatic_ids_are_paired_by_their_input(root, has_the_log, questions, expected):
    def log(day, asked):
        samples = [sample(n, text, "yes", "yes" if text in "acx" else "no") for n, text in enumerate(asked, 1)]
        return inspect_log(settle(root) / "logs", samples, day)

    first = log(1, "abcd")
    assert run("promote", root, "--yes").code == 0
    if not has_the_log:
        first.unlink()
    log(2, questions)
    assert codes(root) == expected


def test_a_baseline_with_no_receipt_goes_by_the_commit_that_added_it(root):
    project = gated(root / "work").copy_to_baseline()
    assert codes(project.root) == ["no_receipt"]
    commit(project.root, "Add the baseline")
    assert codes(project.root) == []
    edit_gold(project)
    commit(project.root, "Edit the gold answers")
    assert codes(project.root) == codes(project.root, "--base", "HEAD") == ["reference_changed"]
    git(root, "clone", "--depth=1", project.root.as_uri(), "shallow")
    assert codes(Project(root / "shallow").run().root) == ["no_receipt"]


def test_a_waiver_for_a_stale_run_hides_no_later_edit(root):
    project = gated(root)
    os.utime(root / "gold.jsonl", (4e9, 4e9))
    edit_gold(project.as_baseline())
    assert codes(root) == ["no_receipt"]


def test_a_figure_cannot_fall_by_a_little_in_every_promotion(root):
    def median_of(day, value):
        def edit(results):
            results["configs"]["quiz"]["metric_list"][0]["aggregation"] = "median"

        lm_eval_log(settle(root) / "logs", [one | {"exact_match": value} for one in lm_eval_rows("CC")], day, edit=edit)
        return run("promote", root, "--yes")

    assert [median_of(day, value).code for day, value in enumerate((100.0, 93.0), 1)] == [0, 0]
    assert "--allow drift:quiz/exact_match" in median_of(3, 87.0).err


def test_scores_cannot_be_lost_a_few_in_every_promotion(root):
    """Two lost of 200 pass. Four give t = 2.02 as failures, against 1.97."""

    def promote(day, errors):
        inspect_log(settle(root) / "logs", pattern(200 - errors, 200, errors), day)
        return run("promote", root, "--yes")

    assert [promote(day, errors).code for day, errors in ((1, 0), (2, 2), (3, 4))] == [0, 0, 0]
    assert "--allow drift:match" in promote(4, 6).err


def test_small_falls_in_many_tasks_add_up_in_their_group(root):
    """Two worse of 40 prove nothing in a task. Twelve of 240 give t = 3.5."""
    tasks = [f"t{n}" for n in range(6)]
    for day, right in ((1, 38), (2, 36)):

        def edit(results, right=right):
            results["results"]["all"] = {"exact_match,none": right / 40}
            results["group_subtasks"] = {"all": tasks}

        lm_eval_log(root, dict.fromkeys(tasks, pattern(right, 40)), day, edit=edit)
    found = run("diff", root, "--json").json["concerns"]
    assert (found[0]["code"], found[0]["metrics"]) == ("regression", ["all/exact_match"])


def test_clusters_from_the_settings_widen_the_interval_and_the_test(root):
    for day, right in ((1, 60), (2, 51)):
        inspect_log(
            root, [one | {"metadata": {"doc": one["id"] // 10}} for one in inspect_samples(pattern(right, 60))], day
        )
    assert codes(root) == ["regression"]
    assert codes(settle(root, "[review]\ncluster = 'meta.doc'")) == ["inconclusive"]
    interval = run("show", root, "--json").json["metrics"]["match"]["interval"]
    assert (interval["method"], interval["lower"] < 0.5) == ("clustered_wilson", True)
    assert (
        "review.cluster: no example has the metadata key docs"
        in run("diff", settle(root, "[review]\ncluster = 'docs'")).err
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table("match", margin=0.05), []),
        (table("match", margin=0.2), ["rules_changed"]),
        (table("match", lead=True), []),
        (table("match", lead=False), ["rules_changed"]),
        ("[review]\ncluster = 'side'", ["rules_changed"]),
    ],
)
def test_a_setting_of_the_rule_cannot_be_loosened_unseen(root, text, expected):
    inspect_log(settle(root) / "logs", "CCI")
    run("promote", root, "--yes")
    inspect_log(settle(root, text) / "logs", "CCI", 2)
    assert codes(root) == expected


def test_with_no_baseline_running_a_rejected_change_again_does_not_pass_it(root):
    _, second, _ = (inspect_log(root, pattern(right, 30), day) for day, right in enumerate((27, 11, 11), 1))
    assert codes(root) == ["drift"]
    assert codes(root, "--parent", second) == []


def test_a_candidate_that_is_older_than_its_parent_gets_a_notice(root):
    old, new = (inspect_log(root, "CCI", day) for day in (1, 2))
    assert "the candidate is older than its parent" in " ".join(
        run("diff", old, "--parent", new, "--json").json["notices"]
    )


@pytest.mark.parametrize("is_declared_first", [True, False])
def test_a_label_outlives_a_key_that_varies_and_no_other(root, is_declared_first):
    def answered(text, ms):
        return [row(0, 0, output={"answer": text, "ms": ms})]

    varying = "[review]\nvarying = ['output.ms']"
    project = Project.create(settle(root, varying if is_declared_first else ""), answered("no", 1))
    import_labels(project, "F")
    settle(root, varying)
    assert agreement(root)["stale"] == 0
    project.run(answered("no", 2))
    assert agreement(root)["stale"] == (0 if is_declared_first else 1)
    assert run("show", root, "--json").json["notes"]["unseen"] == (0 if is_declared_first else 1)
    assert agreement(project.run(answered("never", 2)).root)["stale"] == 1


def test_show_explains_a_regression_whose_gate_still_passes(root):
    def examples(broken):
        return [row(n, int(n >= broken), metadata={"side": "left" if n < 10 else "right"}) for n in range(100)]

    gated(root).run(examples(0)).copy_to_baseline().run(examples(10))
    found = run("show", root, "--json").json["metrics"]["correct"]
    assert (found["gate"], "side=left" in found["explanation"]) == ("pass", True)
    assert "side=left" in run("show", root).out
