"""Diffs, and the ways in which a candidate can look better than it is."""

import json
import os
import shutil
import time

import pytest

from evalglass_tui.api import load_run
from evalglass_tui.present.review_exports import markdown_text
from evalglass_tui.review.concerns import CODES
from evalglass_tui.review.promotion import prepare
from evalglass_tui.review.review import Demands, review
from evalglass_tui.store.run_cache import RunCache
from tests.driving import explore
from tests.projects import EVALUATOR, GATE, HOSTILE, UNSAFE, Project, command, metric, row, rows

LAX = {"decision_statistic": "point", "max_missing_fraction": 0.5}
EIGHT_OF_TEN = [1] * 8 + [0] * 2


def gated(root, scores=EIGHT_OF_TEN, **fields):
    return Project.create(root, rows(scores), [metric(**GATE, threshold=0.5, decision_policy=LAX) | fields])


def reviewed(project, **demands):
    return review(load_run(project.baseline), project.load(), Demands(**demands))


def codes(project):
    return {concern.code for concern in reviewed(project).concerns}


def diff_json(root, *flags):
    return json.loads(command("diff", root, "--json", *flags).stdout)


def promote(project):
    prepare(project.load(), None, RunCache()).carry_out(frozenset())
    return project


def test_every_kind_of_move_is_counted(root):
    project = gated(root, [1, 0, 1, 1, None, 1, None]).copy_to_baseline()
    project.run([*rows([0, 1, 1, None, 1]), row(6, None), row(7, 1)])
    counts = reviewed(project).diff.metrics["correct"].counts
    assert counts == dict.fromkeys(counts, 1) | {"changed": 0}


def test_the_delta_and_its_advice(root):
    project = gated(root, [0] * 6 + [1] * 4).copy_to_baseline().run(rows([1] * 10))
    found = reviewed(project).diff.metrics["correct"]
    # Six ones and four zeros: s = 0.5164, so the error is 0.1633; t(9) is 2.262 at 97.5% and 0.883 at 80%.
    assert (found.delta.delta, found.delta.outcome) == (0.6, "improvement")
    assert found.delta.interval.lower == pytest.approx(0.6 - 2.262 * 0.1633, abs=1e-3)
    assert (found.significance.p, found.significance.detectable) == (pytest.approx(2 / 64), 0.6)
    assert reviewed(project, improvement=True).recommendation == "promote"


async def test_a_delta_that_is_not_the_difference_of_the_values_is_explained(root):
    words = "the items that count in both runs"
    project = gated(root).copy_to_baseline().run(rows([1] * 10))  # 0.8 to 1.0, by a delta of 0.2
    assert words not in command("diff", project.root).stdout
    project.run(rows([1] * 8))  # 0.8 to 1.0, by a delta of 0
    for style in ("text", "markdown"):
        assert words in command("diff", project.root, "--format", style).stdout
    async with explore(project.root) as ui:
        await ui.press("d")
        assert words in ui.text


def test_a_tiny_sample_that_moves_alike_is_flagged(root):
    project = gated(root, [0, 0, 0]).copy_to_baseline().run(rows([1, 1, 1]))
    assert "The interval has no width" in command("diff", project.root).stdout


def test_with_no_known_direction_nothing_is_better_or_worse(root):
    project = Project.create(root, rows([0] * 8), baseline={}).copy_to_baseline().run(rows([1] * 8))
    project.config.unlink()
    found = reviewed(project).diff.metrics["correct"]
    assert (found.delta.outcome, found.counts["better"], found.counts["changed"]) == ("direction_unknown", 0, 8)
    assert "regressions in correct: the direction is unknown" in reviewed(project).unchecked


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda p: p.run(rows(EIGHT_OF_TEN[:8])), {"examples_dropped"}),
        (lambda p: p.run(rows([1] * 8 + [None] * 2)), {"scores_lost"}),
        (lambda p: p.run([*rows(EIGHT_OF_TEN), row(9, 1)]), {"duplicate_ids"}),
        (lambda p: p.set_metric(threshold=0.1).run(), {"rules_changed"}),
        (lambda p: p.configure(lambda c: c["datasets"][0].update(version="2")).run(), {"not_comparable"}),
        (lambda p: p.run(rows([0] * 10)), {"regression", "verdict_red"}),
        (lambda p: p.run(rows([{"value": v, "evaluator_version": "2"} for v in EIGHT_OF_TEN])), {"evaluator_changed"}),
        (lambda p: p.forge(lambda record: record["scores"][0].update(value=0.0)), {"contradicted"}),
        (lambda p: p.run(), set()),
    ],
)
def test_concerns_that_need_only_the_records(root, change, expected):
    assert codes(change(gated(root).copy_to_baseline())) == expected


def edit_gold(project):
    project.run([row(n, score) | ({"reference": "other"} if n == 9 else {}) for n, score in enumerate(EIGHT_OF_TEN)])


def edit_evaluator(project):
    (project.root / "evaluators/check.py").write_text(EVALUATOR.replace('["score"]', '["score"] or 1'))
    project.run()


def edit_helper(project):
    (project.root / "evaluators/words.txt").write_text("yes")
    project.run()


def loosen_policy(project):
    project.set_metric(decision_policy=LAX | {"max_missing_fraction": 0.9}).run()


@pytest.mark.parametrize("gone", [".evalglass-tui", "baselines/main.receipt.json"])
@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (edit_gold, "reference_changed"),
        (edit_evaluator, "evaluator_changed"),
        (edit_helper, "evaluator_changed"),
        (loosen_policy, "rules_changed"),
    ],
)
def test_edits_are_caught_by_the_receipt_alone_and_by_saved_context_alone(root, gone, edit, expected):
    project = promote(gated(root))
    assert (codes(project), len(reviewed(project).unchecked)) == (set(), 1)
    (shutil.rmtree if gone.startswith(".") else os.unlink)(root / gone)
    edit(project)
    assert codes(project) == {expected}


def test_a_checkout_with_crlf_is_no_edit(root):
    project = promote(gated(root))
    for file in (path for path in root.rglob("*.*") if path.is_file() and ".evalglass-tui" not in path.parts):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert (codes(project), len(reviewed(project).unchecked)) == (set(), 1)


def test_an_evaluator_put_back_after_the_run_is_not_taken_for_unchanged(root):
    project = promote(gated(root))
    edit_evaluator(project)
    (root / "evaluators/check.py").write_text(EVALUATOR)
    os.utime(root / "evaluators/check.py", (time.time() + 60,) * 2)
    (concern,) = reviewed(project).open
    assert (concern.code, "check.py is newer than the run" in concern.message) == ("evaluator_changed", True)
    # In a project that was not just copied, a second is enough.
    written = project.record.stat().st_mtime
    for name, moment in (
        ("evalglass.yaml", written - 60),
        ("evaluators/check.py", written),
        ("gold.jsonl", written + 1),
    ):
        os.utime(root / name, (moment, moment))
    assert [concern.code for concern in reviewed(project).open] == ["reference_changed"]


def test_a_receipt_for_another_baseline_is_ignored_with_a_notice(root):
    project = promote(gated(root)).run(rows([1] * 10)).copy_to_baseline()
    assert "written for another baseline" in reviewed(project).notices[-1]


def test_another_checkout_brings_its_own_sources(root):
    parent, candidate = gated(root / "old"), gated(root / "new")
    edit_gold(candidate)
    done = command("diff", candidate.root, "--parent", parent.root, "--format=json")
    assert (done.returncode, [c["code"] for c in json.loads(done.stdout)["concerns"]]) == (1, ["reference_changed"])


def test_ids_from_line_numbers_get_a_warning_unless_the_text_is_compared(root):
    nameless = [{"input": n, "score": 1} for n in range(4)]
    project = Project.create(root, nameless).copy_to_baseline().run(nameless[::-1])
    assert any("paired by line number" in words for words in reviewed(project).unchecked)
    assert len(reviewed(promote(project).run()).unchecked) == 1
    (concern,) = reviewed(project.run(nameless)).open
    assert (concern.code, "paired by line number" in concern.message) == ("reference_changed", True)


def repeats(*scores):
    """Four examples, each with these scores."""
    return [row(number, score, output=score) for number in range(4) for score in scores]


def test_repeats_are_averaged_before_pairing(root):
    project = Project.create(root, repeats(1, 1, 0)).copy_to_baseline().run(repeats(0, 0, 1))
    found = reviewed(project).diff.metrics["correct"]
    assert (found.delta.n_paired, found.delta.delta) == (4, pytest.approx(1 / 3 - 2 / 3))
    assert (found.delta.outcome, found.counts["worse"], project.load().status) == ("regression", 4, "verified")
    assert found.significance.test != "exact_flips"  # a mean of repeats is no flip
    assert "e0 correct 0.667 0.333 worse" in " ".join(command("diff", root).stdout.split())


async def test_an_example_with_repeats_is_shown_by_its_worst(root):
    Project.create(root, repeats(1, 1, 1)).copy_to_baseline().run(repeats(1, 0, 1))
    async with explore(root, (160, 50)) as ui:
        await ui.press("d", "slash", "Y")
        assert "means, of 3 repeats in the parent and 3 in the candidate" in ui.text
        assert json.loads(ui.app.clipboard).items() >= {"value": 0, "parent_mean": 1, "mean": 2 / 3}.items()


@pytest.mark.parametrize("scores", [(1, None, 1), (1, 1)])
def test_failing_repeats_cannot_be_lost_or_dropped_unseen(root, scores):
    project = Project.create(root, repeats(1, 0, 1)).copy_to_baseline().run(repeats(*scores))
    assert codes(project) == {"scores_lost", "duplicate_ids"}


def new_version(project):
    return project.configure(lambda config: config["datasets"][0].update(version="2"))


def test_waiving_not_comparable_compares_the_runs(root):
    project = new_version(gated(root, [1] * 10, threshold=0.1).copy_to_baseline()).run(rows([1] * 4 + [0] * 6))
    plain, waived = (diff_json(root, *flags) for flags in ([], ["--allow=not_comparable"]))
    assert (plain["recommendation"], plain["metrics"]["correct"]["outcome"]) == ("review", "not_comparable")
    assert (waived["recommendation"], [c["code"] for c in waived["concerns"]]) == ("reject", ["regression"])
    assert command("promote", root, "--yes", "--allow=not_comparable").returncode == 1
    project.run(rows([1] * 10))
    assert diff_json(root, "--allow=not_comparable")["recommendation"] == "promote"


def test_a_waiver_takes_one_metric_out_of_a_concern(root):
    project = Project.create(root, rows([1] * 6), [metric(name, **GATE, threshold=0) for name in "ab"])
    project.copy_to_baseline().run(rows([0] * 6))
    found = diff_json(root, "--allow=regression:a")
    listed = [[(c["metrics"], c["waiver"]) for c in found[key]] for key in ("concerns", "waived")]
    assert listed == [[(["b"], "regression:b")], [(["a"], "regression:a")]]


@pytest.mark.parametrize("gone", ["reports", "reports/suite"])
def test_with_no_latest_run_there_is_nothing_to_review(root, gone):
    project = gated(root).copy_to_baseline().run(rows([1] * 10))
    shutil.rmtree(root / gone)
    for name in ("diff", "promote"):
        done = command(name, root, "--allow=unconfirmed")
        assert (done.returncode, "no latest run" in done.stderr) == (2, True)
    assert command("diff", project.baseline, "--allow=unconfirmed").returncode == 2


def test_a_run_is_not_its_own_parent(root):
    assert command("diff", root, "--parent", gated(root).latest).returncode == 2


def test_a_contradicted_run_cannot_be_waived(root):
    project = gated(root).copy_to_baseline().forge(lambda record: record["scores"][0].update(value=0.0))
    assert reviewed(project).waiving(CODES).recommendation == "reject"


def test_a_contradicted_parent_rejects_too(root):
    project = gated(root).forge(lambda record: record["scores"][0].update(value=0.0)).copy_to_baseline()
    assert codes(project.run()) == {"contradicted"}


def test_a_parent_that_was_promoted_unconfirmed_is_still_named_so(root):
    project = gated(root).set_metric(threshold=0.6)
    prepare(project.load(), None, RunCache()).carry_out(frozenset({"unconfirmed"}))
    assert any("the parent, which is unconfirmed" in words for words in reviewed(project.run()).unchecked)


def test_an_edit_that_gives_the_very_same_record_is_seen(root):
    project = promote(Project.create(root, rows(EIGHT_OF_TEN), baseline={}))
    edit_gold(project)
    assert (project.record.read_bytes() == project.baseline.read_bytes(), codes(project)) == (
        True,
        {"reference_changed"},
    )


def test_a_blocked_gate_is_red(root):
    project = gated(root, [1] * 3 + [None] * 7).copy_to_baseline()
    assert (reviewed(project).recommendation, codes(project)) == ("reject", {"verdict_red"})


def test_lower_is_better_turns_the_moves_round(root):
    project = gated(root, [1] * 8, direction="lower_is_better", threshold=1).copy_to_baseline().run(rows([0] * 7 + [1]))
    found = reviewed(project).diff.metrics["correct"]
    assert (found.counts["better"], found.counts["worse"], found.delta.outcome) == (7, 0, "improvement")


def test_only_a_metric_that_can_gate_is_an_improvement(root):
    project = Project.create(root, rows([0] * 8)).copy_to_baseline().run(rows([1] * 7 + [0]))
    assert [concern.code for concern in reviewed(project, improvement=True).open] == ["no_improvement"]


def test_a_fall_in_a_metric_that_cannot_gate_is_for_review(root):
    project = Project.create(root, rows([1] * 8)).copy_to_baseline().run(rows([0] * 7 + [1]))
    assert (reviewed(project).recommendation, codes(project)) == ("review", {"informational_regression"})


def test_an_unconfirmed_candidate_is_for_review(root):
    project = gated(root).copy_to_baseline().run(rows([1] * 10)).set_metric(threshold=0.6)
    assert "unconfirmed" in codes(project)


def test_the_t_test_is_two_sided_and_adjusted_across_metrics(root):
    # The ten differences of Student's sleep data, for which R's t.test gives p = 0.002833.
    gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    project = Project.create(root, rows([0] * 10), [metric(name, score_type="continuous") for name in "abc"])
    project.copy_to_baseline().run(rows(gains))
    advice = diff_json(root)["metrics"]["a"]["advice"]
    assert (advice["p"], advice["adjusted_p"]) == pytest.approx((0.002833, 3 * 0.002833), rel=1e-3)


def test_a_metric_that_could_not_be_tested_is_named(root):
    project = promote(gated(root, [1], threshold=0, decision_policy=LAX | {"min_n_effective": 1}))
    assert len(reviewed(project.run()).unchecked) == 1
    assert "fewer than two examples" in reviewed(project.run(rows([0]))).unchecked[0]


def test_waivers_and_exit_codes(root):
    project = Project.create(root, rows(EIGHT_OF_TEN), [metric("a"), metric("b")])
    assert command("diff", root).returncode == 2
    project.copy_to_baseline().run(rows(EIGHT_OF_TEN[:8]))
    attempts = ([], ["examples_dropped:a"], ["examples_dropped:a", "examples_dropped:b"], ["examples_dropped"], ["x"])
    exits = [command("diff", root, "--previous", *(f"--allow={w}" for w in given)).returncode for given in attempts]
    assert exits == [1, 1, 0, 0, 2]


def test_markdown_keeps_hostile_text_as_text(root):
    assert markdown_text("a_b *c* [x](www.y) @z <b>|") == r"a_b \*c\* \[x\](www\.y) @&#8288;z \<b\>\|"
    project = Project.create(root, [row(0, 1, id=HOSTILE)]).copy_to_baseline().run([row(0, 0, id=HOSTILE)])
    printed = command("diff", project.root, "--format=markdown").stdout
    assert r"\[/bold\]" in printed
    assert not set(UNSAFE) & set(printed)


async def test_a_concern_leads_to_its_items_with_both_outputs(root):
    project = promote(gated(root))
    project.run([row(0, 0, output="answer zero"), *rows(EIGHT_OF_TEN)[1:9]])
    async with explore(root, (160, 50)) as ui:
        await ui.press("d")
        assert "REVIEW against the baseline 1 open concern" in ui.text
        assert "examples_dropped" in ui.cursor_line
        await ui.press("enter")
        assert ui.cursor_line.split()[1:6] == ["e9", "correct", "0.000", "—", "dropped"]
        await ui.press("escape", "slash", "enter")
        assert "Parent's output Candidate's answer 0 answer zero" in ui.text
        await ui.press("Y")
        assert json.loads(ui.app.clipboard).items() >= {"move": "worse", "parent_output": "answer 0"}.items()
