"""Following examples across runs: patterns, breaks, seams, and what other commands say of them."""

import json
import shutil
from types import SimpleNamespace

import pytest
from inspect_logs import sample

from evalglass_tui import number_text
from evalglass_tui.cli import show
from evalglass_tui.workspace import history_reader
from tests.support.commands import run
from tests.support.formats import quiz_run, write_quiz
from tests.support.history import at, by_id, copies, empty_project, first_fall, project_with, run_on, seconds
from tests.support.logs import day, inspect_log, inspect_samples
from tests.support.projects import GATE, HOSTILE, UNSAFE, metric, row

GATED = [metric(**GATE, threshold=0.9, decision_policy={"max_missing_fraction": 0.9})]
PATTERNS = {
    "✓✓✓✓✓": ("steady", 0),
    "✗✗✗✗✗": ("chronic", 0),
    "✓✓✗✗✗": ("broke", 2),
    "✗✗✗✓✓": ("fixed", 3),
    "✗✓✓✓✗": ("broke", 4),
    "✓✗✗✓✓": ("fixed", 3),
    "✓✗✓✗✗": ("flaky", 3),
    "✓·✓·✓": ("steady", 0),
    "✗·✗·✗": ("chronic", 0),
    "✓··✗·": ("broke", 3),
    "  ✓ ✗": ("broke", 4),
    "    ✗": ("chronic", 4),
    "·····": (None, None),
}


def words(text):
    return " ".join(text.split())


def test_a_pattern_comes_from_the_changes_and_a_gap_is_none(root):
    items = by_id(run("history", project_with(root, *PATTERNS).root, "--json").json)
    assert {strip: (items[f"e{n}"]["pattern"], items[f"e{n}"]["since"]) for n, strip in enumerate(PATTERNS)} == PATTERNS
    assert (items["e9"]["values"], items["e10"]["values"]) == ([1, None, None, 0, None], [None, None, 1, None, 0])


@pytest.mark.parametrize("pattern", ["broke", "fixed", "flaky", "chronic"])
def test_each_pattern_is_a_filter_term(root, pattern):
    project_with(root, *PATTERNS)
    wanted = {f"e{n}" for n, (name, _) in enumerate(PATTERNS.values()) if name == pattern}
    lines = run("items", root, "--filter", f"is:{pattern}", "--format", "jsonl").out.splitlines()
    assert {json.loads(text)["example_id"] for text in lines} == wanted
    assert set(by_id(run("history", root, "--filter", f"is:{pattern}", "--json").json)) == wanted


def test_an_item_shows_its_past_in_signs_and_words(root, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    project_with(root, "✓✓✓✓·✓✗✗✗", "✓✗✓✓✗✗✗✗✗", "        ✗", "✗✗✗✗✗✗✗✗✓")
    assert "✓✓✓✓·✓✗✗✗ broke" in words(run("items", root).out)
    assert "e0 ✓ ✓ ✓ ✓ · ✓ ✗ ✗ ✗ broke 2 runs ago" in words(run("history", root).out)
    for printed in (run("items", root).out, run("history", root).out):
        for past in ("✗ broke 2 runs ago", "flaky, last 5 failed", "✗ no earlier score", "✓ fixed in this run"):
            assert past in words(printed)


def test_the_gate_sorts_its_failures(root, monkeypatch):
    monkeypatch.setattr(number_text, "time", SimpleNamespace(time=lambda: seconds(day(6))))
    strips = ["✓✓✗✗"] * 3 + ["✓✓✓✗", "✗✗✗✗", "✗✗·✗", "✓✗✓✗", "✗✓✗✓", "   ✗", "✓✓✗·"]
    project_with(root, *strips, metrics=GATED)
    sentence = (  # 3 March 2026 is a Tuesday
        "Its failures over 4 runs: 3 broke together on Tuesday, 1 at another time, 2 have always failed, 1 is flaky, "
        "1 has no earlier score."
    )
    assert sentence in run("show", root, "--json").json["metrics"]["correct"]["explanation"]
    assert sentence in words(run("show", root).out)


def test_breaks_are_largest_first_and_leave_out_the_flaky(root):
    project_with(root, "✓✗✗✗✗", "✓✓·✗✗", "✓✓·✗✗", "✓✓✓✗✗", "✓✗✓✗✗", "✓✓✗✓✓", "✓✓✓✗✓")
    found = run("history", root, "--json").json
    brief = [(b["run"], b["last_good"], b["broke"], b["fixed_since"]) for b in found["within_noise"]]
    assert brief == [(3, 1, 3, 1), (1, 0, 1, 0), (2, 1, 0, 1)]
    assert [b["broke"] for b in run("history", root, "--filter", "id:e1,e4", "--json").json["within_noise"]] == [1]


def test_a_diff_counts_its_flaky_movers_and_does_not_excuse_them(root):
    project_with(root, *["✓✗✓✗"] * 12, "✓✓✓✗", "✗✓✗✓", "✗✗✗✓", metrics=GATED)
    review = run("diff", root, "--previous", "--json").json
    assert review["flaky"] == {"worse": 12, "better": 1, "runs": 4}
    assert "regression" in [concern["code"] for concern in review["concerns"]]
    for form in ("text", "markdown"):  # the example that holds the day gets better in every run
        said = words(run("diff", root, "--previous", "--format", form).out)
        assert "flaky, over 4 runs: 12 of 13 that got worse and 1 of 3 that got better" in said


def test_three_runs_cannot_show_that_nothing_is_flaky(root):
    project_with(root, "✓✗✓")
    assert run("diff", root, "--previous", "--json").json["flaky"] is None
    assert "flaky" not in run("diff", root, "--previous").out


def test_a_new_threshold_alone_breaks_nothing(root):
    project = empty_project(root, [metric(score_type="continuous", threshold=0.5)])
    run_on(run_on(project, 1, [row(0, 0.6)]).set_metric(threshold=0.7), 2, [row(0, 0.6)])
    assert by_id(run("history", root, "--json").json)["e0"]["pattern"] == "chronic"


def test_a_graded_metric_with_no_threshold_gets_no_ticks(root):
    project = empty_project(root, [metric(score_type="continuous")])
    run_on(run_on(project, 1, [row(0, 0.9)]), 2, [row(0, 0.1)])
    assert "✓" not in run("items", root).out
    assert "no value fails as such" in run("history", root).out


def test_repeats_are_one_example_which_fails_if_any_does(root):
    project = run_on(empty_project(root), 1, [row(0, 1), row(0, 1)])
    found = run("history", run_on(project, 2, [row(0, 1), row(0, 0), row(0, None)]).root, "--json").json
    assert (by_id(found)["e0"]["values"], first_fall(found)["broke"]) == ([1, 0.5], 1)


def test_a_damaged_or_contradicted_run_is_skipped_with_a_notice(root):
    _, cut, edited, _ = copies(project_with(root, "✓✗✓✗"))
    (cut / "runrecord.json").write_text("{")
    (edited / "runrecord.json").write_text((edited / "runrecord.json").read_text() + " ")
    done = run("history", root, "--json")
    assert (done.code, by_id(done.json)["e0"]["values"], first_fall(done.json)["last_good"]) == (0, [1, 0], 0)
    assert [one["path"] for one in done.json["skipped"]] == [str(one / "runrecord.json") for one in (edited, cut)]
    assert "cut short" in done.err
    assert "contradicted" in done.err


def test_a_cut_history_says_how_much_is_left(root, monkeypatch):
    project_with(root, "✓✓✗✗✗", metrics=GATED)
    found = run("history", root, "--last", 3, "--json").json
    assert ([one["time"] for one in found["runs"]], found["unread"]) == ([day(3), day(4), day(5)], 2)
    assert "2 older runs were not read" in found["notices"][0]
    size = sum(file.stat().st_size for file in (root / "reports/suite").iterdir())
    monkeypatch.setattr(show, "QUICK_WINDOW", history_reader.Window(100, 1.5 * size))
    assert "over the last 2 runs: 1 failed in all of them" in words(run("show", root).out)


def test_an_older_run_knows_only_its_own_past(root):
    second = copies(project_with(root, "✓✗✓"))[1]
    assert by_id(run("history", second, "--json").json)["e0"]["values"] == [1, 0]


def test_a_rerun_with_the_same_result_is_no_new_run(root):
    project = run_on(project_with(root, "✓✗"), 9)
    assert [one["time"] for one in run("history", project.root, "--json").json["runs"]] == [day(1), day(2)]


def test_in_a_fresh_clone_the_baseline_is_the_run_before(root):
    project = project_with(root, "✓").copy_to_baseline()
    assert len(run("history", root, "--json").json["runs"]) == 1
    shutil.rmtree(root / "reports")
    found = run("history", run_on(project, 2, [row(0, 0)]).root, "--json").json
    assert ([one["time"] for one in found["runs"]], by_id(found)["e0"]["pattern"]) == ([None, day(2)], "broke")


def test_runs_that_are_not_comparable_have_a_seam(root):
    project = project_with(root, "✓✓").configure(lambda config: config["datasets"][0].update(version="2"))
    run_on(project, 3, [row(0, 0)])
    assert first_fall(run("history", root, "--json").json)["not_comparable"] == ["the list of datasets"]
    assert "✓ ✓┊✗ broke in this run" in words(run("history", root).out)
    assert "┊ examples or scoring changed" in run("history", root).out


def test_edited_gold_and_a_new_evaluator_have_seams(root):
    project = project_with(root, "✗", "✓")
    assert run("promote", root, "--yes").code == 0
    (root / "evaluators/check.py").write_text("def scripted(row):\n    return row['score']  # edited\n")
    run_on(project, 2, [row(0, 1, reference="easier"), row(1, 0)])
    found = run("history", root, "--json").json
    assert ([by_id(found)[name]["edited"] for name in ("e0", "e1")], first_fall(found)["scoring_changed"]) == (
        [[1], []],
        True,
    )


def test_a_log_marks_only_the_example_that_was_edited(root):
    inspect_log(root, "CC", 1)
    inspect_log(root, [sample(0, "riddle 0", "another answer", "yes"), inspect_samples("CI")[1]], 2)
    printed = words(run("history", root).out)
    assert "0 ✓┊✗ broke" in printed
    assert "1 ✓ ✗ broke" in printed
    assert "1 of them was edited" in printed


def test_a_retry_is_no_run_of_its_own(root):
    inspect_log(root, "CC", 1)
    for when, pattern in ((2, "CE"), (3, "CI")):
        inspect_log(root, pattern, when, start=lambda log: log["eval"].update(task_id="retried"))
    assert by_id(run("history", root, "--metric", "match", "--json").json)["1"]["values"] == [1, 0]


def test_what_is_not_followed_is_said(root):
    project = run_on(empty_project(root), 1, [row(n, 1) for n in range(3)])
    assert "no earlier run" in run("history", root).out
    assert "no earlier run" in run("items", root, "--filter", "is:flaky").err
    run_on(project, 2, [{"score": 1, "input": "no id"}, row(0, 1)])
    notices = " ".join(run("history", root, "--json").json["notices"])
    assert "had 2 others" in notices
    assert "line numbers" in notices
    assert "may leave no mark" in notices


def test_a_filter_gives_no_all_clear_for_the_rest(root):
    project_with(root, "✓✗", "✗✗")
    assert "None of the examples below broke" in run("history", root, "--filter", "is:chronic").out


def test_a_return_to_an_earlier_result_is_a_run_of_its_own(root):
    project = project_with(root, "✓✗")
    found = run("history", run_on(project, 1, [row(0, 1)]).root, "--json").json
    assert (by_id(found)["e0"]["values"], first_fall(found)["run"]) == ([1, 0, 1], 1)
    assert found["runs"][2]["time"] > day(2)


def test_hostile_ids_stay_text(root):
    project = run_on(empty_project(root), 1, [row(0, 1, id=HOSTILE)])
    printed = run("history", run_on(project, 2, [row(0, 0, id=HOSTILE)]).root).out
    assert "[/bold]" in printed
    assert set(UNSAFE) & set(printed) == set()


@pytest.mark.parametrize(
    ("then", "said"),
    [(at(9, 7), "today at 07:00"), (at(8, 23), "yesterday at 23:00"), (at(3), "on Tuesday"), (at(2), "on 2026-03-02")],
)
def test_a_day_is_named_only_within_a_week(monkeypatch, then, said):
    monkeypatch.setattr(number_text, "time", SimpleNamespace(time=lambda: seconds(at(9).removesuffix("+00:00"))))
    assert number_text.day(seconds(then.removesuffix("+00:00"))) == said


def test_a_date_alone_is_given_no_time_of_day(monkeypatch):
    midnight = seconds("2026-03-08T00:00:00")
    monkeypatch.setattr(number_text, "time", SimpleNamespace(time=lambda: seconds("2026-03-09T08:00:00")))
    assert [number_text.timestamp(midnight), number_text.day(midnight)] == ["2026-03-08", "yesterday"]
    assert [number_text.timestamp(midnight + 1), number_text.day(midnight + 1)] == [
        "2026-03-08 00:00",
        "yesterday at 00:00",
    ]


@pytest.mark.parametrize(("times", "is_a_guess"), [((1e9, 1.1e9), False), ((1e9, 1e9), True)])
def test_runs_of_one_time_are_said_to_be_in_a_guessed_order(root, with_toy_format, times, is_a_guess):
    paths = [write_quiz(root / f"{n}.quiz", quiz_run(time, wrong=[n])) for n, time in enumerate(times)]
    found = max((run("history", path, "--json").json for path in paths), key=lambda one: len(one["runs"]))
    assert len(found["runs"]) == 2
    assert any("a guess" in words for words in found["notices"]) == is_a_guess


@pytest.mark.parametrize(
    ("strips", "is_a_break"),
    [
        (["✓✗"] * 2 + ["✗✓"], False),
        (["✓✗"] * 8 + ["✓✓"] * 8, True),
        (["✓✓✓✓✓✓✓✓✓✗"] * 3, True),  # nothing ever recovers: 3 tests * 9 steps * 0.1³ is 0.027
        (["✓✓✓✓✓✓✓✓✓✗"] * 3 + ["✗✓✗✓✗✓✗✓✓✓"] * 3, False),
        (["✓✓✓✓✓✓✗✗✗✗✗✗"], True),  # one order of 924, * 3 tests * 11 steps, is 0.036
    ],
)
def test_a_break_is_beyond_noise(root, strips, is_a_break):
    project_with(root, *strips)
    found = run("history", root, "--json").json
    assert (bool(found["breaks"]), bool(found["within_noise"])) == (is_a_break, not is_a_break)


def test_one_event_is_one_row(root):
    project_with(root, *["✓✗"] * 12, "✓✓", metrics=[metric("a"), metric("b")])
    breaks = run("history", root).out.partition("Breaks")[2].partition("Examples")[0]
    assert (breaks.count("▼"), "also in 1 other metric" in breaks) == (1, True)
    assert [one["metric"] for one in run("history", root, "--json").json["breaks"]] == ["a", "b"]
