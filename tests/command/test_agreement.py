"""The `agreement` command, the random sample behind its corrected rate, and its line in watch mode."""

import hashlib
import json

import pytest
from pytest import approx

from evalglass_tui.notes.agreement import Progress, Uncounted
from evalglass_tui.present.notes.sentences import progress_words
from evalglass_tui.watch.present import agreement_line
from tests.support.commands import run
from tests.support.driving import until
from tests.support.logs import inspect_log
from tests.support.notes import NOTES, agreement, draw, import_labels, listed, table
from tests.support.projects import GATE, Project, metric, note, row, rows
from tests.support.watching import following


def test_an_evaluator_that_abstains_is_said_to(root):
    import_labels(Project.create(root, rows([1, None, None])), "PFF")
    printed = report(root)
    assert "It gave no score to 2 more." in printed
    assert "of the 1 in 3 that have a score" in printed


def report(root):
    """As one line, so that wrapping does not matter."""
    return " ".join(run("agreement", root).out.split())


def graded(**fields):
    return [metric(score_type="continuous", score_range=[0, 10], **fields)]


def test_the_figures_of_a_lenient_evaluator(root):
    """It passes 80 of 100. The sample has 40 of those, with 34 labelled pass, and 10 others, with one."""
    project = Project.create(root, rows([1] * 80 + [0] * 20))
    import_labels(project, "P" * 34 + "F" * 6 + " " * 40 + "P" + "F" * 9, "--random")
    run("label", root, "e79", "--fail")  # chosen by hand, so it is in the matrix but not in the corrected rate
    found, printed = agreement(root), report(root)
    assert table(root) == (34, 7, 1, 9)
    assert found["kappa"] == approx((43 * 51 - (41 * 35 + 10 * 16)) / (51 * 51 - (41 * 35 + 10 * 16)))
    assert (found["true_positive_rate"]["value"], found["true_negative_rate"]["value"]) == approx((34 / 35, 9 / 16))
    assert (found["corrected"]["value"], found["corrected"]["n"], found["random"]) == (approx(0.7), 50, 50)
    assert "the evaluator says 0.800 (n = 100); corrected, 0.700 (" in printed
    assert "agrees with 43 of 51 labels" in printed
    assert "1 label of 51 is not known to be random" in printed


def test_where_lower_is_better_a_pass_is_a_zero(root):
    project = Project.create(root, rows([0, 0, 1]), [metric(direction="lower_is_better")])
    import_labels(project, "PFF")
    assert table(root) == (1, 1, 0, 1)


def test_a_label_on_an_unscored_item_is_not_a_dispute(root):
    import_labels(Project.create(root, rows([1, None])), "PP")
    assert (table(root), agreement(root)["unscored"], listed(root, "is:disputed")) == (
        (1, 0, 0, 0),
        1,
        [],
    )


@pytest.mark.parametrize(
    ("direction", "values", "best"), [("higher", [2, 4, 6, 8, 9], 8), ("lower", [8, 6, 4, 2, 1], 2)]
)
def test_a_graded_evaluator_at_each_threshold(root, direction, values, best):
    project = Project.create(root, rows(values), graded(direction=f"{direction}_is_better", threshold=5, **GATE))
    import_labels(project, "FFFPP")
    found = agreement(root)
    assert [(one["threshold"], one["fp"], one["fn"]) for one in found["thresholds"]] == list(
        zip([*values[:2], 5, *values[2:]], [3, 2, 1, 1, 0, 0], [0, 0, 0, 0, 0, 1], strict=True)
    )
    assert ([one["threshold"] for one in found["thresholds"] if one["best"]], table(root)) == (
        [best],
        (2, 1, 0, 2),
    )
    assert f"{best} was chosen on these same labels" in report(root)


@pytest.mark.parametrize(
    ("scores", "counts", "words"),
    [
        ([4, 5, 9], (1, 1, 0, 1), "a value under 5, the middle of its range"),
        ([9, note("bad", value=9), 4], (0, 1, 1, 1), "a warning or an error"),
    ],
)
def test_with_no_threshold_it_says_what_failing_means(root, scores, counts, words):
    import_labels(Project.create(root, rows(scores), graded()), "FFP")
    assert table(root) == counts
    assert words in report(root)


def test_two_branches_that_disagree_give_the_later_label_and_a_notice(root):
    Project.create(root, rows([1]))
    sides = []
    for flag in ("--pass", "--fail"):
        run("label", root, "e0", flag)
        sides.append((root / NOTES).read_text())
        (root / NOTES).unlink()
    for text in (sides[0] + sides[1], sides[1] + sides[0]):
        (root / NOTES).write_text(text)
        assert table(root) == (0, 1, 0, 0)
        assert "labelled both ways" in report(root)


def sample_state(root):
    found = agreement(root)
    return found["labels_needed"], found["corrected"] and found["corrected"]["n"]


def test_it_says_how_many_more_labels_are_needed(root):
    Project.create(root, rows([1] * 200))
    draw(root, 38)
    assert sample_state(root) == (12, None)
    assert "takes 12 more random labels" in report(root)
    draw(root, 12)
    assert sample_state(root) == (0, 50)


def test_the_draw_is_the_same_whatever_the_order_of_the_rows_or_their_scores(root):
    examples = rows([1] * 100)
    others = [example | {"score": number % 2} for number, example in enumerate(reversed(examples))]
    drawn = [draw(Project.create(root / name, own).root, 10) for name, own in (("a", examples), ("b", others))]
    by_lot = sorted(range(100), key=lambda n: hashlib.sha256(f"evalglass-tui.sample/1 e{n}".encode()).digest())
    assert drawn == [[f"e{n}" for n in by_lot[:10]]] * 2


def test_an_item_that_was_labelled_by_choice_is_still_drawn(root):
    import_labels(Project.create(root, rows([1] * 4)), "PF")
    assert sorted(draw(root, 4)) == ["e0", "e1", "e2", "e3"]


def test_a_drawn_label_stays_random_when_it_is_changed(root):
    Project.create(root, rows([1] * 5))
    run("label", root, draw(root, 5)[0], "--fail")
    assert agreement(root)["corrected"]["value"] == approx(0.8)


def test_labels_that_were_changed_to_agree_are_counted_in_a_warning(root):
    project = Project.create(root, rows([1, 1, 1]))
    import_labels(project, "FFP")
    import_labels(project, "PPF")
    assert "agrees with 2 labels given or changed when its score could be seen" in agreement(root)["notices"][0]


def test_an_imported_sample_cannot_lose_its_disputed_items_unnoticed(root):
    project = Project.create(root, rows([1] * 200))
    import_labels(project, "P" * 60 + "F" * 30, "--random")
    import_labels(project, " " * 60 + "F" * 30)
    assert agreement(root)["corrected"]["value"] == approx(2 / 3)
    for number in range(60, 80):
        run("label", root, f"e{number}", "--clear")
    assert agreement(root)["corrected"] is None


def test_the_rows_that_an_imported_sample_left_blank_are_gaps(root):
    Project.create(root, rows([1] * 200))
    (root / "labels.csv").write_text("id,label\n" + "".join(f"e{n},{'pass' * (n < 50)}\n" for n in range(150)))
    run("label", root, "--import", root / "labels.csv", "--random")
    assert agreement(root)["corrected"] is None


def test_each_imported_sample_stands_on_its_own(root):
    project = Project.create(root, rows([1] * 200))
    import_labels(project, "P" * 50, "--random")
    project.run([row(n, 1, output="new") for n in range(200)])
    import_labels(project, " " * 100 + "P" * 60, "--random")
    assert sample_state(root) == (0, 60)


def test_an_example_in_two_imported_samples_is_missing_from_neither(root):
    project = Project.create(root, rows([1] * 200))
    import_labels(project, "P" * 60, "--random")
    import_labels(project, " " * 30 + "P" * 60, "--random")
    assert sample_state(root) == (0, 90)


def test_skipped_items_widen_the_interval(root):
    for name, count, skip in (("whole", 50, ()), ("skipping", 55, range(5))):
        draw(Project.create(root / name, rows([1] * 200)).root, count, skip)
    whole, skipping = (agreement(root / name) for name in ("whole", "skipping"))
    # The exact lower bounds of 50 in 50, and of 50 in 55, are 0.929 and 0.800. The rate's own interval adds a little.
    assert [one["corrected"]["interval"]["lower"] for one in (whole, skipping)] == approx([0.929, 0.8], abs=0.003)
    assert "lacks 5 labels" in skipping["notices"][0]


@pytest.mark.parametrize("how", ["drawn", "imported"])
def test_labels_of_only_the_unchanged_outputs_give_no_corrected_rate(root, how):
    project = Project.create(root, rows([1] * 200))
    draw(root, 200) if how == "drawn" else import_labels(project, "P" * 200, "--random")
    project.run([row(n, 1, output="worse") if n % 2 else row(n, 1) for n in range(200)])
    found = agreement(root)
    assert found["n"] == 100
    assert found["corrected"] is None
    assert found["labels_needed"] > 0
    draw(root, found["labels_needed"])
    assert sample_state(root)[0] == 0


@pytest.mark.parametrize("how", ["drawn", "imported"])
def test_a_sample_of_the_old_examples_says_nothing_of_new_ones(root, how):
    project = Project.create(root, rows([1] * 100))
    draw(root, 60) if how == "drawn" else import_labels(project, "P" * 60, "--random")
    needed, counted = sample_state(project.run(rows([1] * 300)).root)
    assert needed > 20
    assert counted is None
    draw(root, needed)
    assert sample_state(root)[0] == 0


def test_the_draft_names_no_approver_and_overwrites_nothing(root):
    project, file = Project.create(root, rows([1, 1, 0])), root / "calibration/judge.json"
    assert run("agreement", root, "--draft-calibration", file).code == 2
    assert not file.exists()
    import_labels(project, "PFF")
    done, draft = run("agreement", root, "--json", "--draft-calibration", file), json.loads(text := file.read_text())
    rationale = draft["calibration"].pop("rationale")
    assert draft == {"calibration": {"status": "uncalibrated", "approver": "", "variance_runs": 1}}
    assert "tp 1, fp 1, fn 0, tn 1" in rationale
    assert "kappa 0.400" in rationale
    assert "answer" not in rationale
    assert done.json["n"] == 3
    assert "refuses the file until a person has filled in the approver" in done.err
    (root / "link").symlink_to("nowhere")
    run("label", root, "e1", "--pass")
    assert [run("agreement", root, "--draft-calibration", path).code for path in (file, root / "link")] == [2, 2]
    assert file.read_text() == text
    assert not (root / "nowhere").exists()


def test_a_log_has_no_calibration_file(root):
    run("label", inspect_log(root, "CI"), "0", "--pass")
    assert "reads no calibration file" in run("agreement", root, "--draft-calibration", root / "c.json").err


@pytest.mark.parametrize(("unscored", "is_green"), [(0, True), (1, False)])
def test_a_gain_is_not_green_where_labels_have_dropped_out(unscored, is_green):
    words = progress_words(Progress("correct", 9, 9, Uncounted(0, unscored, 0, 0), 2, 0, is_compared=True))
    assert "up 2" in words.plain
    assert any(span.style == "good" for span in words.spans) == is_green


async def test_each_save_says_whether_the_evaluator_got_better(root):
    project = Project.create(root, rows([1, 1, 1, 1, 1, 1]))
    import_labels(project, "PPFFF")
    async with following(root) as (watcher, said):

        async def says(words):
            await until(lambda: said and agreement_line(watcher.follower.timeline.iterations[-1]).plain == words)

        await says("correct agrees with 2 of 5 labels")
        project.run(rows([1, 0, 0, 0, 0, 1]))
        await says("correct agrees with 4 of 5 labels, up 2; 1 newly disputed")
        run("label", root, "e5", "--pass")  # one more label is no progress
        await says("correct agrees with 5 of 6 labels, up 2; 1 newly disputed")
        run("label", root, "e4", "--pass")  # both runs are held against the label as it is now
        await says("correct agrees with 4 of 6 labels, level; 2 newly disputed")
        run("label", root, "e4", "--fail")
        project.run([row(0, 1), row(1, None), row(2, 0, output="new"), row(3, 0), row(4, 0), row(5, 1)])
        await says("correct agrees with 4 of 4 labels, no change; 1 stale; 1 unscored")
        project.run(rows([1, 1, 0, 1, 1, 1]))
        await says("correct agrees with 4 of 6 labels, down 2; 2 newly disputed")
