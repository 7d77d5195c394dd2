"""Diffs, and the ways in which a candidate can look better than it is."""

import os
import shutil
import time

import pytest

from evalglass_tui.model.examples import Examples
from evalglass_tui.review.concerns import CODES
from evalglass_tui.review.movers import ReviewedMovers, movers_of
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from tests.support.memory import review_in_memory, run_in_memory
from tests.support.projects import EVALUATOR, GATE, Project, metric, promotion_of, row, rows
from tests.support.reviews import EIGHT_OF_TEN, LAX, edit_gold, gated, promote, repeats, reviewed


def codes(project):
    """The concerns, as for a user who knows that a baseline which was copied into place has no receipt."""
    return {concern.code for concern in reviewed(project).waiving(["no_receipt"]).open}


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
    assert reviewed(project, improvement=True).waiving(["no_receipt"]).recommendation == "promote"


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
        (lambda p: p.forge(lambda record: record["scores"][0].update(value=0.0)), {"contradicted", "inconclusive"}),
        (lambda p: p.run(), set()),
    ],
)
def test_concerns_that_need_only_the_records(root, change, expected):
    assert codes(change(gated(root).copy_to_baseline())) == expected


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
    assert concern.code == "stale_run"
    assert "check.py is newer than the run" in concern.message
    # In a project that was not just copied, a second is enough.
    written = project.record.stat().st_mtime
    for name, moment in (
        ("evalglass.yaml", written - 60),
        ("evaluators/check.py", written),
        ("gold.jsonl", written + 1),
    ):
        os.utime(root / name, (moment, moment))
    assert [concern.message.partition(": ")[2] for concern in reviewed(project).open] == [
        "gold.jsonl is newer than the run"
    ]


def test_a_receipt_for_another_baseline_is_ignored_with_a_notice(root):
    project = promote(gated(root)).run(rows([1] * 10)).copy_to_baseline()
    assert "written for another baseline" in reviewed(project).notices[-1]


def test_ids_from_line_numbers_get_a_warning_unless_the_text_is_compared(root):
    nameless = [{"input": n, "score": 1} for n in range(4)]
    project = Project.create(root, nameless).copy_to_baseline().run(nameless[::-1])
    assert any("paired by line number" in words for words in reviewed(project).unchecked)
    assert len(reviewed(project.as_baseline().run()).unchecked) == 1
    (concern,) = reviewed(project.run(nameless)).open
    assert concern.code == "reference_changed"
    assert "paired by line number" in concern.message


@pytest.mark.parametrize(("scores", "also"), [((1, None, 1), set()), ((1, 1), {"duplicate_ids"})])
def test_failing_repeats_cannot_be_lost_or_dropped_unseen(root, scores, also):
    project = Project.create(root, repeats(1, 0, 1)).copy_to_baseline().run(repeats(*scores))
    assert codes(project) == {"scores_lost", *also}


def test_a_contradicted_run_cannot_be_waived(root):
    project = gated(root).copy_to_baseline().forge(lambda record: record["scores"][0].update(value=0.0))
    assert reviewed(project).waiving(CODES).recommendation == "reject"


def test_a_contradicted_parent_rejects_too(root):
    project = gated(root).forge(lambda record: record["scores"][0].update(value=0.0)).copy_to_baseline()
    assert codes(project.run()) == {"contradicted"}


def test_a_parent_that_was_promoted_unconfirmed_is_still_named_so(root):
    project = gated(root).set_metric(threshold=0.6)
    promotion_of(project.load()).carry_out(frozenset({"unconfirmed"}))
    assert any("the parent is unconfirmed" in words for words in reviewed(project.run()).unchecked)


def test_an_edit_that_gives_the_very_same_record_is_seen(root):
    project = promote(Project.create(root, rows(EIGHT_OF_TEN), baseline={}))
    edit_gold(project)
    assert project.record.read_bytes() == project.baseline.read_bytes()
    assert codes(project) == {"reference_changed"}


def test_a_blocked_gate_is_red(root):
    project = gated(root, [1] * 3 + [None] * 7).as_baseline()
    assert (reviewed(project).recommendation, codes(project)) == ("reject", {"verdict_red"})


def test_lower_is_better_turns_the_moves_round(root):
    project = gated(root, [1] * 8, direction="lower_is_better", threshold=1).copy_to_baseline().run(rows([0] * 7 + [1]))
    found = reviewed(project).diff.metrics["correct"]
    assert (found.counts["better"], found.counts["worse"], found.delta.outcome) == (7, 0, "improvement")


def test_only_a_metric_that_can_gate_is_an_improvement(root):
    project = Project.create(root, rows([0] * 8)).copy_to_baseline().run(rows([1] * 7 + [0]))
    assert [concern.code for concern in reviewed(project, improvement=True).waiving(["no_receipt"]).open] == [
        "no_improvement"
    ]


def test_a_fall_in_a_metric_that_cannot_gate_is_for_review(root):
    project = Project.create(root, rows([1] * 8)).as_baseline().run(rows([0] * 7 + [1]))
    assert (reviewed(project).recommendation, codes(project)) == ("review", {"informational_regression"})


def test_an_unconfirmed_candidate_is_for_review(root):
    project = gated(root).copy_to_baseline().run(rows([1] * 10)).set_metric(threshold=0.6)
    assert "unconfirmed" in codes(project)


def test_a_metric_that_could_not_be_tested_is_named(root):
    project = promote(gated(root, [1], threshold=0, decision_policy=LAX | {"min_n_effective": 1}))
    assert len(reviewed(project.run()).unchecked) == 1
    assert "fewer than two examples" in reviewed(project.run(rows([0]))).unchecked[0]


def test_a_required_improvement_is_not_corrected_for_the_number_of_gates(root):
    """Five flips in 40 give t = 2.36 and p = 0.023, which three tries would take over 0.05."""
    gates = [metric(name, **GATE, threshold=0.5, decision_policy=LAX) for name in "abc"]
    project = Project.create(root, rows([0] * 5 + [1] * 35), gates).as_baseline()
    project.run([row(n, 1, output="new") for n in range(40)])
    assert reviewed(project, improvement=True).recommendation == "promote"


def test_an_example_with_repeats_is_listed_by_its_worst_score_with_its_own_means(root):
    def pairs(*scores):
        return [row(number, score) for number, own in enumerate(scores) for score in own]

    parent = Project.create(root / "a", pairs([1, 1], [1, 0])).load()
    candidate = Project.create(root / "b", pairs([0, 1, None], [1, 1])).load()
    movers = movers_of(*(Items(run, Examples.none(run.scores)) for run in (parent, candidate)))
    listed = movers.select(parse("is:changed"), "as recorded").tolist()
    assert listed == [0, 4]
    assert [movers.means(place) for place in listed] == [((1, 2), (0.5, 2)), ((0.5, 2), (1, 2))]


def test_the_worst_movers_go_by_move_then_metric_then_size_and_usage_comes_last():
    usage = {"is_usage": True, "direction": "lower_is_better"}
    before = {"cost": [1, 1, 1, 1], "a": [1, 1, 1, 0], "b": [1, 1, 0.5, 1]}
    after = {"cost": [3, 5, 3, 3], "a": [0.8, None, 0.1, 1], "b": [1, 0, 0.6]}
    runs = [run_in_memory(side, cost=usage) for side in (before, after)]
    movers = ReviewedMovers.of(review_in_memory(*runs), *(Items(run, Examples.none(run.scores)) for run in runs))

    def named(rows):
        return " ".join(side.scores.metric[row] + side.scores.example[row] for side, row in map(movers.side_of, rows))

    expected = "a2 a0 b1 a1 b3 a3 b2 cost1 cost0 cost2 cost3"
    assert named(movers.select(parse("is:changed"))) == expected
    assert named(movers.select(parse("is:changed"), "best first")).startswith("a3 b2 a2 a0 b1")
    for most, more in ((3, 8), (20, 0)):
        rows, hidden = movers.worst(most)
        assert (named(rows).split(), hidden) == (expected.split()[:most], more)


def test_a_cost_that_only_jitters_is_counted_among_the_movers_and_not_listed():
    usage = {"is_usage": True, "direction": "lower_is_better"}
    sides = {"cost": [10, 11], "a": [1, 1]}, {"cost": [11, 10], "a": [1, 0]}
    runs = [run_in_memory(side, cost=usage) for side in sides]
    movers = ReviewedMovers.of(review_in_memory(*runs), *(Items(run, Examples.none(run.scores)) for run in runs))
    rows, hidden = movers.worst(10)
    assert (runs[1].scores.metric.take(rows), hidden) == (["a"], 2)
