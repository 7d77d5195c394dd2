"""What the first screen says of a run, and what survives at 80 columns."""

import shutil

import pytest

from tests.support.commands import run
from tests.support.driving import explore
from tests.support.history import commit, project_with
from tests.support.logs import inspect_log, lm_eval_log, promptfoo_log
from tests.support.projects import SAMPLES, Project, metric, note, row, rows
from tests.support.settings import pattern, settle, table
from tests.support.tables import rows_of, write

DESK = SAMPLES / "library-desk"
BEFORE, AFTER = pattern(38, 40), pattern(26, 40)  # from 0.95 to 0.65


def words(text):
    return " ".join(text.split())


def row_of(ui, name):
    return words(next(text for text in ui.lines[3:] if f" {name} " in text))


def logs(write_log):
    return lambda root: [write_log(root, BEFORE, 1), write_log(root, AFTER, 2)]


def tables(root):
    for day, signs in ((1, BEFORE), (2, AFTER)):
        write(root / f"2026-03-0{day}.csv", rows_of(signs))
    settle(root, '[table]\nfiles = ["*.csv"]\n')


def evalglass(root):
    before, after = (rows([int(sign == "C") for sign in signs]) for signs in (BEFORE, AFTER))
    Project.create(root, before).run(after)  # with no baseline, it records no change itself


@pytest.mark.parametrize("make", [logs(inspect_log), logs(promptfoo_log), logs(lm_eval_log), tables, evalglass])
async def test_a_fall_is_on_the_first_screen_of_every_format(root, make):
    make(root)
    async with explore(root) as ui:
        assert "0.650 −0.300 ✗" in words(ui.cursor_line)
        # 12 of 40 fell: 0.3 ± 2.0227 * √(0.3 * 0.7 / 39)
        assert "change −0.300 (−0.448 to −0.152, n 40) vs the previous run: regression" in ui.text
    change = next(iter(run("show", root, "--json").json["metrics"].values()))["change"]
    assert (change["against"], change["before"], change["is_regression"]) == ("the previous run", 0.95, True)
    assert change["delta"] == pytest.approx(-0.3)


async def test_a_metric_that_regressed_comes_first_and_has_the_cursor(root):
    tasks = [{"calm": "C" * 40, "rough": signs} for signs in (BEFORE, AFTER)]
    for day, both in enumerate(tasks, 1):
        lm_eval_log(root, both, day)
    async with explore(root) as ui:
        assert "▼ rough/" in ui.cursor_line
        assert "got worse, from 0.950 to 0.650; 14 of 40 items fail." in ui.text


async def test_a_change_is_called_what_the_review_calls_it():
    async with explore(DESK) as ui:
        assert "+70.85 ~" in row_of(ui, "reply_ms")  # the run records it as a regression, but it is under 10%
        await ui.press("G")
        assert "vs the baseline: negligible" in ui.text


async def test_a_run_that_was_just_promoted_is_compared_with_the_one_before(root):
    inspect_log(settle(root), BEFORE, 1)
    inspect_log(root, AFTER, 2)
    assert run("promote", root, "--yes", "--allow", "regression").code == 0
    by_group = run("breakdown", root, "--by", "side", "--json").json["groups"]
    assert [group["metrics"]["match"]["delta"] for group in by_group] == pytest.approx([-0.3, -0.3])
    async with explore(root) as ui:
        assert "vs the previous run: regression" in ui.text


async def test_runs_that_cannot_be_compared_show_no_improvement(root):
    inspect_log(root, AFTER, 1)
    inspect_log(root, BEFORE, 2, start=lambda log: log["eval"].update(task_version=2))
    async with explore(root) as ui:
        assert "+0.300 ≉" in words(ui.cursor_line)
        assert "not comparable" in ui.text


async def test_a_gain_says_how_many_examples_it_leaves_out(root):
    inspect_log(root, "I" * 20 + "C" * 20, 1)
    inspect_log(root, "C" * 10 + "E" * 10 + "C" * 20, 2)
    async with explore(root) as ui:
        assert "improvement, leaving out 10 lost or dropped" in ui.text


def dated(root, *tables):
    for day, own in enumerate(tables, 1):
        write(root / f"2026-03-0{day}.csv", own)
    return settle(root, '[table]\nfiles = ["*.csv"]\n')


@pytest.mark.parametrize(
    ("before", "after", "cell", "concern"),
    [
        (rows_of(AFTER), rows_of(AFTER)[:26], "0.000 !", "lost examples"),
        (rows_of(AFTER, expected="yes"), rows_of("C" * 40, expected="any"), "+0.350 !", "ran on edited examples"),
        (
            rows_of("C" * 20 + "I" * 20, team=lambda n: "abcd"[n // 10]),
            rows_of("I" * 10 + "C" * 20 + "I" * 10, team=lambda n: "abcd"[n // 10]),
            "0.000 !",
            "got worse in one group",
        ),
    ],
)
async def test_a_change_that_a_review_would_stop_at_does_not_look_fine(root, before, after, cell, concern):
    for day, own in enumerate((before, after), 1):
        write(root / f"2026-03-0{day}.csv", own)
    settle(root, '[table]\nfiles = ["*.csv"]\n[metrics.correct]\nlead = false\n')
    async with explore(root) as ui:
        assert cell in words(ui.cursor_line)
        assert f"review {concern} d shows it" in ui.text
    assert f"A review would stop: correct {concern}." in words(run("show", root).out)
    assert run("show", root, "--json").json["metrics"]["correct"]["change"]["concerns"] == [concern]


async def test_the_lack_of_a_receipt_casts_doubt_on_a_gain_alone():
    async with explore(DESK) as ui:
        await ui.press("j")
        assert "improvement review edits to reference answers or scoring cannot be ruled out" in ui.text
        await ui.press("G")
        assert "cannot be ruled out" not in ui.text


async def test_a_median_that_got_worse_does_not_hide_behind_an_unchanged_mean(root):
    spec = metric("wait", score_type="continuous", aggregation="median", direction="lower_is_better")
    project = Project.create(root, rows([10] * 300 + [130] * 100), [spec]).as_baseline()
    project.run(rows([40] * 400))  # both have a mean of 40, and enough examples to be sure of it
    async with explore(root) as ui:
        assert "mean 0.000 !" in words(ui.cursor_line)
        assert "median worse" in ui.text
        assert "0.000 in the mean" in ui.text
        await ui.press("question_mark", "G")
        assert "✓ ✗ ! ~" in ui.text


async def test_a_metric_that_is_gone_is_told_under_the_others(root):
    async with explore(dated(root, rows_of(AFTER, relevance=0.5), rows_of(AFTER))) as ui:
        assert "review relevance is gone" in ui.text


async def test_a_baseline_that_cannot_be_read_does_not_give_way_to_the_previous_run(root):
    """That has the same fall, so it would show none."""
    inspect_log(settle(root), BEFORE, 1)
    assert run("promote", root, "--yes").code == 0
    inspect_log(root, AFTER, 2)
    inspect_log(root, AFTER, 3)
    baseline = next(root.glob("baselines/*.jsonl"))
    baseline.write_text(baseline.read_text() + "<<<<<<< HEAD\n")
    async with explore(root) as ui:
        assert "0.000" not in ui.cursor_line
        assert "change The parent cannot be read" in ui.text
    assert "no change is shown" in run("show", root).err


async def test_a_fall_is_not_told_by_two_values_that_rose(root):
    inspect_log(root, "I" * 40 + "C" * 20, 1)  # 0.333
    inspect_log(root, "E" * 40 + "I" * 12 + "C" * 8, 2)  # 0.4
    async with explore(root) as ui:
        assert "match got worse on the examples that both runs have" in ui.text


def test_a_break_has_the_date_of_the_first_of_two_runs_with_one_result(root):
    found = run("history", dated(root, *map(rows_of, (BEFORE, BEFORE, AFTER, AFTER))))
    assert "12 broke on 2026-03-03" in words(found.out)
    assert "broke 1 run ago" in words(found.out)


def test_a_first_promotion_does_not_bury_a_regression(root):
    inspect_log(settle(root), BEFORE, 1)
    inspect_log(root, AFTER, 2)
    refused = run("promote", root, "--yes")
    assert (refused.code, list(root.glob("baselines/*"))) == (1, [])
    assert "which is beyond noise. That is against the previous run." in words(refused.out)


def test_a_fall_of_a_thousand_has_no_exponent(root):
    slow = (rows_of("C" * 40, latency_ms=lambda n, base=base: base + n) for base in (100, 1100))
    assert "got worse: by 1,000, with" in words(run("diff", dated(root, *slow)).out)


async def test_bounded_scores_share_a_scale_and_an_amount_has_no_bar(root):
    lm_eval_log(root, {"high": pattern(36, 40), "low": pattern(4, 40)})
    async with explore(root, (160, 50)) as ui:
        assert "0 to 1" in ui.lines[3]
        for task, value in (("high", 0.9), ("low", 0.1)):
            bar = next(part for text in ui.lines[4:9] if f" {task}/" in text for part in text.split() if "●" in part)
            assert bar.index("●") == round(value * (len(bar) - 1))
    async with explore(DESK, (160, 50)) as ui:
        assert "●" not in row_of(ui, "reply_ms")


async def test_an_amount_has_a_bar_once_it_has_a_threshold(root):
    shutil.copytree(SAMPLES / "ticket-routing", root)
    async with explore(root, (160, 50)) as ui:
        assert all(sign in row_of(ui, "usage/tokens") for sign in "●┃")


async def test_a_narrow_table_keeps_the_change_and_marks_a_caution():
    async with explore(DESK) as ui:
        assert row_of(ui, "right_action").endswith("0.806–0.903 195/200 GATE")
        assert "0.862 −0.103 ✗" in row_of(ui, "right_action")
        assert row_of(ui, "helpfulness").endswith("INFO▲")


async def test_the_examples_that_must_pass_lead_where_the_threshold_is_met(root):
    inspect_log(settle(root, table("match", at_least=0.5, must_pass="id:39")), pattern(39, 40))
    async with explore(root) as ui:
        assert "match fails your gate. must pass id:39: 1 of the 1 example fails" in ui.text
        assert "threshold match passes your gate" in ui.text


async def test_a_break_names_its_commit_in_words_at_80_columns(root):
    project = project_with(root, *["✓✗"] * 12)
    commit(project.root, "Start", "2026-02-28T08:00:00Z")
    commit(project.root, "Ask for shorter answers", "2026-03-01T20:00:00Z")
    async with explore(root) as ui:
        assert "(inferred) Ask for shorter answers" in ui.text.partition(" commit ")[2]
        await ui.press("4")
        assert "(inferred) Ask for shorter answers" in ui.text
        assert "e0 ✓ ✗ broke in this run question 0" in ui.text
        await ui.press("r")
        assert "? Ask for short" in ui.cursor_line


async def test_the_narrow_footers_keep_the_best_keys():
    async with explore(DESK) as ui:
        assert words(ui.lines[-1]) == "enter why L label w what if c compare X report / filter ? help q quit"
        await ui.press("d")
        assert "P promote" in ui.lines[-1]


async def test_clusters_and_checks_have_a_tab_only_with_something_to_say(root):
    project = Project.create(root, rows([1, 0]))
    async with explore(root) as ui:
        assert words(ui.lines[1]) == "[1 Metrics] 2 Items 3 Diff 4 History 5 Labels"
        await ui.press("left")
        assert "[5 Labels]" in ui.text
        await ui.press("7")
        assert "checks hold" in ui.text
    project.run([row(0, note("weak"))]).forge(lambda record: record["scorecard"]["metrics"][0].update(value=1))
    async with explore(root) as ui:
        assert "5 Labels 6 Clusters 7 Checks" in ui.text


async def test_a_list_of_one_metric_gives_its_room_to_the_message_and_the_input(root):
    message = "the reply names a shelf that is not in the catalogue, and gives no source for it"
    Project.create(root, [row(n, note("shelf", message=message)) for n in range(20)], [metric(), metric("other")])
    async with explore(root, (160, 50)) as ui:
        await ui.press("a")
        assert words(ui.cursor_line).startswith(f"▌✗ e0 0.000 {message} question 0")
    async with explore(root) as ui:
        await ui.press("2")
        assert sum(" ✗ e" in text.replace("▌", " ") for text in ui.lines) >= 8
        assert "correct" in ui.cursor_line


async def test_one_key_compares_a_run_with_the_one_before_and_its_baseline(root):
    async with explore(DESK) as ui:
        await ui.press("c")
        assert [text.split()[2] for text in ui.lines if " desk " in text] == ["2026-12-14", "2026-12-10", "2026-12-07"]
    async with explore(inspect_log(root, "CI")) as ui:
        await ui.press("c")
        assert "This run has no earlier one." in ui.text


async def test_a_title_that_is_wider_than_its_cells_is_whole_where_there_is_room():
    async with explore(SAMPLES / "runner-logs", (160, 50)) as ui:  # the only model that is listed is "echo"
        assert "size model time" in ui.text


async def test_the_picker_shows_scores_and_filters_by_what_is_not_yet_in_view():
    async with explore(SAMPLES) as ui:
        await ui.press("slash")
        await ui.type("CONTRADICTED")
        assert "1 of 25" in ui.text
        assert "recipes says pass ≠ contradicted 0.800" in words(ui.cursor_line)
        await ui.type(" nothing")
        await ui.press("enter")
        assert "No run matches." in ui.text
        await ui.press("escape")
        assert "desk" in ui.cursor_line
