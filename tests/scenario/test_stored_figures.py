"""Runs that hold figures and no scores: their intervals, the unpaired test, and a comment on hundreds of them."""

import json
import math

import pytest

from evalglass_tui.present.comment import as_comment
from evalglass_tui.present.scores.clusters import clusters_listing
from evalglass_tui.stats.unpaired import Gap, Summary, passes_behind
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import figures, inspect_log, inspect_samples, lm_eval_log, notices, promptfoo_log
from tests.support.settings import codes, pattern, settle, table

ACC = "quiz/acc"
TRUSTING = "--allow=unconfirmed"


def rate(right, n, name="acc"):
    share = right / n
    return {f"{name},none": share, f"{name}_stderr,none": math.sqrt(share * (1 - share) / (n - 1))}


def stored(root, day, n=1000, edit=lambda results: None, **tasks):
    """Results with these figures for each task, as written without --log_samples."""

    def figures_only(results):
        results.update(results=tasks, task_hashes={}, configs={name: {} for name in tasks}, higher_is_better={})
        results["n-samples"] = {name: {"original": n, "effective": n} for name in tasks}
        edit(results)

    path = lm_eval_log(root, "CI", day, edit=figures_only)
    next(root.glob("samples_*")).unlink()
    return path


def bounds(interval):
    return pytest.approx((interval.lower, interval.upper), abs=5e-4)


def test_two_rates_get_the_interval_of_agresti_and_caffo():
    # 8/36 - 2/36 is 0.1667, and 1.96 * √((8 * 28 + 2 * 34) / 36³) is 0.1551.
    gap = Gap.between(Summary(1 / 34, 0, 34, is_rate=True), Summary(7 / 34, 0, 34, is_rate=True))
    assert bounds(gap.interval()) == (0.012, 0.322)
    assert gap.size == pytest.approx(6 / 34)


def test_two_means_get_welchs_test():
    gap = Gap.between(Summary(10, 1, 10), Summary(13, 1, 10))  # 18 degrees of freedom, so t is 2.101, or 1.330 at 90%
    assert bounds(gap.interval()) == (0.029, 5.971)
    assert gap.at_most(0.9) == pytest.approx(4.881, abs=1e-3)
    assert (gap.of_size(2.101 * math.sqrt(2)).p, (-gap).p) == pytest.approx((0.025, 1), abs=1e-4)
    assert Gap.between(Summary(1, 0, 10), Summary(2, 0, 10)) is None


def test_a_standard_error_shows_whether_the_scores_were_passes_and_failures():
    assert passes_behind(0.75, 0.25) == 4
    assert passes_behind(0.75, 0.2) is None


@pytest.mark.parametrize(
    ("figure", "n", "expected"),
    [
        (rate(80, 100), 100, (0.7112, 0.8666)),  # Wilson's
        (rate(80, 100), None, (0.7112, 0.8666)),  # n follows from the standard error
        (rate(10, 10), 10, (0.7225, 1)),
        ({"acc,none": 0.8, "acc_stderr,none": "N/A"}, 100, (0.7112, 0.8666)),
        ({"acc,none": 0.5, "acc_stderr,none": 0.1}, 10, (0.2738, 0.7262)),  # graded scores, and t is 2.262
    ],
)
def test_a_stored_figure_has_the_interval_that_its_scores_would_give(root, figure, n, expected):
    assert bounds(load_run(stored(root, 1, n, quiz=figure)).metrics[ACC].measured.interval) == expected


@pytest.mark.parametrize(
    ("before", "after", "n", "expected"),
    [
        (800, 750, 1000, ["regression"]),  # within the margin, but z is 2.7
        (800, 780, 1000, []),
        (750, 800, 1000, []),
        (16, 15, 20, ["inconclusive"]),
        (15, 16, 20, ["inconclusive"]),  # a fall of a tenth is not ruled out
        (16, 16, 20, ["inconclusive"]),
        (80, 80, 100, []),
    ],
)
def test_stored_rates_are_reviewed_by_the_usual_rule(root, before, after, n, expected):
    stored(root, 1, n, quiz=rate(before, n))
    stored(root, 2, n, quiz=rate(after, n))
    assert codes(root, TRUSTING) == expected
    found = run("diff", root, "--json").json["metrics"][ACC]
    assert (found["from_stored_figures"], found["n_paired"]) == (True, 0)
    assert found["delta"] == pytest.approx((after - before) / n)


def test_a_rise_is_the_fall_where_lower_is_better(root):
    for day, value in ((1, 20.0), (2, 21.0)):
        stored(root, day, quiz={"perplexity,none": value, "perplexity_stderr,none": 0.1})
    assert codes(root, TRUSTING) == ["regression"]


def test_a_mean_with_no_standard_error_has_no_margin(root):
    for day, value in ((1, 0.80), (2, 0.78)):
        stored(root, day, quiz={"rouge,none": value, "rouge_stderr,none": "N/A"})
    assert codes(root, TRUSTING) == ["inconclusive"]


def test_running_again_does_not_clear_a_fall(root):
    others = {f"task_{number}": rate(500, 1000) for number in range(60)}  # they must not dilute the lead
    for day, right in enumerate((800, 745, 745), 1):
        stored(root, day, quiz=rate(right, 1000), **others)
    assert codes(root, TRUSTING) == ["drift"]


def test_small_falls_add_up_against_a_baseline_whose_log_is_gone(root):
    settle(root)
    for day, right in enumerate((800, 770, 740), 1):
        path = stored(root, day, quiz=rate(right, 1000))
        if right > 740:
            assert run("promote", path, TRUSTING, "--yes").code == 0
            path.unlink()
    assert codes(path, TRUSTING) == ["drift"]


def test_a_run_with_samples_is_compared_with_one_without(root):
    lm_eval_log(root, pattern(90, 100))
    next(root.glob("samples_*")).unlink()
    lm_eval_log(root, pattern(70, 100), 2)
    assert codes(root) == ["regression"]


def test_a_group_is_tested_with_the_standard_error_of_its_tasks(root):
    def with_group(results, value):
        results["results"]["both"] = {"acc,none": value, "acc_stderr,none": "N/A"}
        results["group_subtasks"] = {"both": ["a", "b"]}

    for day, right in ((1, 800), (2, 765)):  # z is 1.9 in each task, and 2.7 in both
        tasks = dict.fromkeys("ab", rate(right, 1000))
        stored(root, day, edit=lambda results, right=right: with_group(results, right / 1000), **tasks)
    concerns = run("diff", root, TRUSTING, "--json").json["concerns"]
    assert [(concern["code"], concern["metrics"]) for concern in concerns] == [("regression", ["both/acc"])]


def test_compare_ranks_stored_figures_and_says_that_they_are(root):
    paths = [stored(root, day, quiz=rate(right, 1000)) for day, right in enumerate((800, 700, 790), 1)]
    three, two = (run("compare", *chosen, "--json").json["metrics"][ACC] for chosen in (paths, paths[:2]))
    assert [one["outcome"] for one in three["runs"]] == ["best", "behind", "tied"]
    assert (three["winner"], two["winner"]) == (None, "A")
    text = " ".join(run("compare", *paths).out.split())
    assert "unpaired" in text
    assert "raw scores" not in text


def test_a_gate_reads_the_bound_of_a_stored_rate(root):
    stored(root, 1, 100, quiz=rate(80, 100))
    assert [run("gate", settle(root, table(ACC, at_least=floor))).code for floor in (0.71, 0.72)] == [0, 1]


def test_promptfoo_totals_give_means_without_the_errors(root):
    path = promptfoo_log(root, "CCCIE", edit=lambda whole: whole["results"].update(results=[]))
    assert [figures(path, name) for name in ("pass", "score")] == [(0.75, 4, 5)] * 2
    assert figures(path, "facts")[0] == 0.75  # stored as a sum of 3
    assert bounds(load_run(path).metrics["pass"].measured.interval) == (0.3006, 0.9544)
    assert "1 of 5 rows ended in an error" in notices(path)


def test_a_named_metric_in_totals_has_the_direction_of_its_assertions(root):
    def totals_only(whole):
        whole["config"]["defaultTest"] = {"assert": [{"type": "icontains", "metric": "facts"}]}
        whole["results"]["results"] = []

    for day, right in ((1, 180), (2, 182)):
        promptfoo_log(root, pattern(right, 200), day, edit=totals_only)
    assert codes(root, TRUSTING) == []


@pytest.mark.parametrize(("value", "stderr", "expected"), [(0.75, 0.25, (0.3006, 0.9544)), (1.0, 0.0, (0.5101, 1))])
def test_an_inspect_log_with_no_samples_has_an_interval(root, value, stderr, expected):
    def start(log):
        log["eval"]["config"]["log_samples"] = False

    def edit(log):
        metrics = {"accuracy": {"value": value}, "stderr": {"value": stderr}}
        log["results"]["scores"][0].update(metrics=metrics, scored_samples=4)
        del log["reductions"]

    path = inspect_log(root, [], start=start, planned=4, edit=edit)
    assert bounds(load_run(path).metrics["match"].measured.interval) == expected


def test_a_comment_on_hundreds_of_tasks_fits_with_what_matters_first(root):
    tasks = {f"a_task_with_a_long_name_{number}": rate(500, 1000) for number in range(800)}
    stored(root, 1, **tasks, fell=rate(800, 1000), rose=rate(500, 1000))
    stored(root, 2, **tasks, fell=rate(600, 1000), rose=rate(700, 1000))
    comment = run("diff", root, "--format", "markdown").out
    rows = [line for line in comment.splitlines() if line.startswith("| ") and "/acc" in line]
    assert len(comment) <= 65_536
    assert [row.split()[1] for row in rows[:3:2]] == ["fell/acc", "rose/acc"]
    assert f"{802 - len(rows)} more are left out" in comment
    assert "| Candidate |" in comment


def test_a_comment_cuts_its_concerns_last_and_counts_an_emoji_twice():
    concerns = [f"- concern {number} {'😀' * 50}" for number in range(1000)]
    comment = as_comment(["### Reject", "", *concerns, "", "| a |", "|---|", *["| row |"] * 100, "", "x" * 70_000])
    assert 55_000 < len(comment.encode("utf-16-le")) / 2 <= 60_000
    assert comment.count("| row |") == 20
    assert f"{1000 - comment.count('- concern')} more are left out" in comment


def without_samples(root, signs, day=1, **dataset):
    """An Inspect log that has its reductions, and no samples."""
    samples = [one | {"id": one["id"] + 1} for one in inspect_samples(signs)]
    path = inspect_log(root, samples, day, ".json", start=lambda log: log["eval"]["dataset"].update(dataset))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"samples": []}))
    return path


def test_errors_block_a_gate_although_their_samples_were_not_logged(root):
    path = without_samples(root, pattern(70, 100, errors=30))
    assert figures(path, "match") == (1, 70, 100)
    assert "30 samples ended in an error" in notices(path)
    assert run("gate", settle(root, table("match", at_least=0.9))).code == 1


@pytest.mark.parametrize(("is_shuffled", "pairs"), [(False, 4), (True, 0)])
def test_shuffled_positions_with_no_samples_are_not_paired(root, is_shuffled, pairs):
    for day, signs in ((1, "CCII"), (2, "IICC")):
        without_samples(root, signs, day, shuffled=is_shuffled)
    found = run("diff", root, "--json").json["metrics"]["match"]
    assert (found["n_paired"], found["from_stored_figures"]) == (pairs, is_shuffled)


def test_another_dataset_is_a_concern_where_no_samples_show_what_changed(root):
    for day in (1, 2):
        stored(
            root,
            day,
            edit=lambda results, day=day: results["configs"]["quiz"].update(test_split=f"v{day}"),
            quiz=rate(800, 1000),
        )
    assert codes(root, TRUSTING) == ["reference_changed"]


def test_a_run_without_samples_is_not_said_to_have_no_failures(root):
    figures_only, all_right = stored(root / "a", 1, quiz=rate(500, 1000)), lm_eval_log(root / "b", "CC")
    assert "does not show which items fail in" in clusters_listing(load_run(figures_only), []).empty
    assert clusters_listing(load_run(all_right), []).empty.startswith("Nothing fails")
