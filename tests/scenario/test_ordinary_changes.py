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
    assert "is not applied" in " ".join(
        run("diff", settle(root, "[review]\ncluster = 'shelf'"), "--json").json["notices"]
    )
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


def test_an_evaluator_answers_only_for_the_code_that_it_uses(root):
    project = gated(root)
    evaluator = root / "evaluators/check.py"
    evaluator.write_text(
        evaluator.read_text().replace(
            "def scripted(row):", "def scripted(row):\n    lambda: (common.tidy, open(f'texts/{row}.txt'))"
        )
    )
    evaluator.write_text("if False:\n    import common\n" + evaluator.read_text())
    (root / "common.py").write_text("def tidy(): return 1\ndef answer(): return 2")
    (root / "texts").mkdir()
    (root / "texts/judge.txt").write_text("Be strict.")
    project.run().as_baseline()
    found = []
    for name, old, new in (
        ("common.py", "2", "3"),
        ("evaluators/check.py", "==", "!="),
        ("common.py", "1", "0"),
        ("texts/judge.txt", "strict", "kind"),
    ):
        text = (root / name).read_text()
        (root / name).write_text(text.replace(old, new))
        found.append(codes(project.run().root))
        (root / name).write_text(text)
    assert found == [[], [], ["evaluator_changed"], ["evaluator_changed"]]


def test_metadata_that_changes_a_score_on_the_same_output_is_a_concern(root):
    project = Project.create(root, rows([0] + [1] * 30)).as_baseline()
    assert codes(project.run([row(0, 1, metadata={"accept": "all"}), *rows([1] * 31)[1:]]).root) == ["context_changed"]


@pytest.mark.parametrize(("threshold", "expected"), [(0.8, []), (0.905, ["scores_lost"])])
def test_a_lost_score_must_not_be_what_passes_a_gate(root, threshold, expected):
    """Of 99 that count, 90 pass: 0.909, and 0.900 with the lost one as a failure."""
    project = gated(root, [1] * 90 + [0] * 10, threshold=threshold).as_baseline()
    assert codes(project.run(rows([1] * 90 + [0] * 9 + [None])).root) == expected


def test_a_receipt_that_lacks_the_scoring_is_no_receipt(root):
    project = gated(root)
    os.utime(root / "evaluators/check.py", (4e9, 4e9))
    project.as_baseline()
    (root / "evaluators/check.py").touch()
    assert codes(project.run().root) == ["no_receipt"]


@pytest.mark.parametrize("edited", [1, 8])
def test_a_commit_that_also_holds_later_edits_vouches_for_nothing(root, edited):
    project = gated(root, [0] * edited + [1] * (20 - edited)).copy_to_baseline().run(rows([1] * 20))
    commit(root, "Add the baseline, and edit the gold answers")
    assert codes(project.root) == ["no_receipt"]


@pytest.mark.parametrize(("steps", "expected"), [((190, 188, 186), ["drift"]), ((190, 150, 150), [])])
def test_committed_baselines_show_drift_unless_a_fall_was_meant(root, steps, expected):
    project = gated(root)
    for step, right in enumerate(steps):
        project.run([row(n, int(n < right), output=step) for n in range(200)])
        if step < 2:
            commit(project.copy_to_baseline().root, "Update the baseline")
    assert codes(root) == expected


def numbered(questions, wrong, **fields):
    return [sample(n, f"q{q}", "yes", "no" if q in wrong else "yes", **fields) for n, q in enumerate(questions, 1)]


def test_the_anchor_outlives_shifted_ids_and_a_harmless_waiver(root):
    """Two and then four worse of 200. The second run has another version, and the third one more example."""

    def promote(day, questions, wrong, *flags):
        version = min(day, 2)
        inspect_log(
            settle(root) / "logs",
            numbered(questions, wrong),
            day,
            start=lambda log: log["eval"].update(task_version=version),
        )
        return run("promote", root, "--yes", *flags)

    assert promote(1, range(200), ()).code == promote(2, range(200), (5, 50), "--allow=not_comparable").code == 0
    assert "4 examples worse and 0 better" in " ".join(promote(3, [-1, *range(200)], (5, 50, 6, 51)).out.split())


def test_a_group_cannot_slide_by_a_little_in_every_promotion(root):
    def promote(day, lost):
        wrong = [*range(lost), *range(100 + lost, 130)]  # as many are gained elsewhere
        samples = [one | {"metadata": {"is_german": one["id"] <= 12}} for one in numbered(range(200), wrong)]
        inspect_log(settle(root) / "logs", samples, day)
        return run("promote", root, "--yes")

    assert [promote(day, lost).code for day, lost in enumerate((0, 3, 6), 1)] == [0, 0, 0]
    assert "--allow drift:match" in promote(4, 9).err


@pytest.mark.parametrize("first_corrected", [15, 0])
def test_a_recent_run_is_no_measure_of_examples_that_were_corrected_since(root, first_corrected):
    inspect_log(root, pattern(30, 30))
    corrected = [
        one | {"target": "es"} if one["id"] >= first_corrected else one for one in inspect_samples(pattern(15, 30))
    ]
    for day in (2, 3):
        inspect_log(root, corrected, day)
    assert codes(root) == []


def test_the_waiver_for_a_key_that_varies_waives_no_other_setting(root):
    inspect_log(settle(root) / "logs", "CCI")
    run("promote", root, "--yes")
    inspect_log(settle(root, "[review]\nvarying = ['took']\n" + table("match", margin=0.5)) / "logs", "CCI", 2)
    assert [one["waiver"] for one in run("diff", root, "--json", "--allow=rules_changed:varying").json["concerns"]] == [
        "rules_changed:match"
    ]


def test_an_inspect_log_declares_its_clusters(root):
    """One of two clusters of ten passes, so the clustered standard error is √(2 * 25 * 2) / 20 = 0.5."""

    def declare(log):
        log["results"]["scores"][0]["metrics"]["stderr"] |= {"params": {"cluster": "side"}, "value": 0.5}

    inspect_log(root, "CI" * 10)
    inspect_log(root, "CI" * 10, 2, edit=declare)
    found = run("diff", root, "--json").json
    assert found["metrics"]["match"]["candidate"]["interval"]["method"] == "clustered_wilson"
    assert [concern["waiver"] for concern in found["concerns"]] == ["rules_changed:cluster"]


def test_every_key_of_an_inspect_score_is_reviewed_and_the_headline_leads(root):
    def log(day, safe):
        def by_key(log):
            (entry,) = log["results"]["scores"]
            metrics = {"mean": {"name": "mean", "value": 1.0, "params": {}}}
            log["results"]["scores"] = [entry | {"name": key, "metrics": metrics} for key in ("score", "correct")]
            log["results"]["headline"] = {"scorer": "match", "score": "correct", "metric": "mean"}
            del log["reductions"]

        scores = {"match": {"value": {"score": 1, "correct": 1, "safe": safe}}}
        inspect_log(root, [one | {"scores": scores} for one in inspect_samples("C" * 20)], day, edit=by_key)

    log(1, 1)
    log(2, 0)
    found = run("diff", root, "--json").json
    assert [(one["code"], one["metrics"]) for one in found["concerns"]] == [("regression", ["match/safe"])]
    assert [name for name, metric in found["metrics"].items() if metric["decision"]["lead"]] == ["match/correct"]


def test_a_candidate_from_another_commit_gets_a_notice(root):
    (settle(root) / "app.py").write_text("first")
    first = commit(root, "First")
    for day in (1, 2):
        inspect_log(root / "logs", "CCI", day, start=lambda log: log["eval"].update(revision={"commit": first[:7]}))
    assert "was made at commit" not in run("diff", root).out
    (root / "app.py").write_text("second")
    second = commit(root, "Second")
    notices = run("diff", root, "--json").json["notices"]
    assert f"the candidate was made at commit {first[:7]}, and the checkout is at {second[:7]}" in notices


@pytest.mark.parametrize(("now", "expected"), [(65.7, []), (25.0, ["inconclusive"])])
def test_a_figure_whose_code_is_missing_is_held_to_its_margin(root, now, expected):
    for day, value in enumerate((65.8, now), 1):

        def edit(results, value=value):
            results["configs"]["quiz"]["metric_list"][0]["aggregation"] = "bleu"
            results["results"]["quiz"]["exact_match,none"] = value

        lm_eval_log(root, "CCI", day, edit=edit)
    assert codes(root) == expected


@pytest.mark.parametrize(
    ("is_failing", "expected"),
    [
        (lambda n: n < 10, []),  # one document of 20
        (lambda n: n < 80, ["shelf"]),  # all eight on one shelf
        (lambda n: n % 10 == 0, ["place"]),  # the first question about each
    ],
)
def test_a_cause_must_hold_among_the_clusters(root, is_failing, expected):
    signs = "".join("I" if is_failing(n) else "C" for n in range(200))
    samples = [
        one | {"metadata": {"doc": f"d{n // 10}", "shelf": "top" if n < 80 else "low", "place": f"p{n % 10}"}}
        for n, one in enumerate(inspect_samples(signs))
    ]
    inspect_log(settle(root, "[review]\ncluster = 'doc'"), [one | {"input": "a riddle"} for one in samples])
    found = run("slices", root, "--metric", "match", "--json").json
    assert [key for one in found["slices"] for key in one["where"]] == expected
    assert found["all"]["interval"]["method"] == "clustered_wilson"
