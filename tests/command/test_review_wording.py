"""A review opens with its recommendation and reason, in plain words."""

import re
import shutil

import pytest

from tests.support.commands import run
from tests.support.projects import GATE, Project, metric, note, row, rows
from tests.support.reviews import EIGHT_OF_TEN, gated, promote

LABEL = {"display": {"label": "Is right"}}


@pytest.fixture
def red(root):
    return gated(root, [1] * 20, **LABEL).as_baseline().run(rows([1] * 5 + [0] * 15))


def test_the_recommendation_and_its_reason_come_first(red):
    words = "Do not promote: Is right (correct) failed its gate."
    assert run("diff", red.root).out.splitlines()[1] == words
    assert run("diff", red.root, "--format=markdown").out.splitlines()[2] == words
    assert run("diff", red.root, "--json").json["headline"] == words


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_code_comes_only_after_its_sentence(red, form):
    text = " ".join(run("diff", red.root, f"--format={form}").out.split())
    assert (
        "the value is under the threshold. Fix what fails, or accept it with --allow verdict_red:correct."
        in text.replace("\\", "")
    )
    assert "Is right (correct) passed in the parent, and now fails." in text
    assert set(re.findall(r"(?<![/\w])[a-z]+_[a-z_]+\b", text.partition("Concerns")[2])) == {"verdict_red"}


def test_the_header_says_what_ci_will_do_in_words(red):
    assert "fails CI" in run("show", red.root).out.splitlines()[0]
    assert run("show", red.root, "--json").json["ci_should_fail"] is True


def test_with_no_concern_it_says_how_far_the_evidence_goes(root):
    project = gated(root).copy_to_baseline().run(rows([1] * 9 + [0]))
    headline = run("diff", root, "--json", "--allow=no_receipt").json["headline"]
    assert headline == "Every concern is waived, and nothing improved beyond noise. 1 check could not be made."
    project.run(rows([1] * 5 + [0] * 5)).as_baseline()
    project.run([row(n, 1, output="better") for n in range(10)])
    assert run("diff", root, "--json").json["headline"] == "No concern was found, and correct improved."


def test_a_waived_concern_is_not_called_absent(red):
    found = run("diff", red.root, "--json", "--allow=verdict_red", "--allow=regression").json
    assert found["headline"].startswith("Every concern is waived")


def test_a_group_that_got_worse_is_a_concern_though_the_mean_held(root):
    def examples(broken):
        return [row(n, int(n not in broken), output=str(broken), metadata={"side": n // 20}) for n in range(200)]

    gated(root).run(examples(range(20, 200, 10))).as_baseline().run(examples(range(18)))
    found = run("diff", root, "--json").json
    assert found["headline"] == "Look before you promote: correct got worse in one group."
    assert "where side=0, 18 of 20 examples got worse and 0 better" in found["concerns"][0]["message"]


@pytest.mark.parametrize("has_receipt", [True, False])
def test_a_fresh_clones_parent_does_not_alarm(root, has_receipt):
    project = promote(gated(root)) if has_receipt else gated(root).copy_to_baseline()
    shutil.rmtree(root / "reports")
    shutil.rmtree(root / ".evalglass-tui", ignore_errors=True)
    project.run([*rows(EIGHT_OF_TEN)[:9], row(9, 1, output="new")])
    for form in ("text", "markdown"):
        text = run("diff", root, f"--format={form}").out
        assert "unconfirmed" not in text
        assert "Notices" not in text
        assert "its history is not here" in text
    found = run("diff", root, "--json").json
    assert found["parent"]["status"] == "unconfirmed"
    assert any("unedited copy" in words for words in found["unchecked"]) != has_receipt


def test_a_parent_that_is_unconfirmed_for_another_reason_still_says_so(root):
    project = gated(root).copy_to_baseline()
    shutil.rmtree(root / "reports")
    project.set_metric(threshold=0.6).run()
    assert "? unconfirmed" in run("diff", root).out


def test_an_edited_parent_is_never_said_to_hold(red):
    red.baseline.write_text(red.baseline.read_text().replace('"value": 1.0', '"value": 0.5', 1))
    shutil.rmtree(red.root / "reports/.series")
    text = " ".join(run("diff", red.root).out.split())
    assert "The parent disagrees with its own data" in text
    assert "figures hold" not in text


def test_a_fall_after_an_edit_to_the_evaluator_says_so_at_once(root):
    project = promote(gated(root))
    (root / "evaluators/check.py").write_text("def scripted(row):\n    return 0\n")
    headline = run("diff", project.run().root, "--json").json["headline"]
    assert headline == "Do not promote: correct failed its gate. Note that the scoring changed."


def test_a_diagnostics_message_stays_out_of_a_pull_request(root):
    gated(root).copy_to_baseline().run([row(n, note("quoted", message="my card is 4111")) for n in range(10)])
    text = run("diff", root, "--format=markdown").out
    assert "the diagnostic quoted went from 0 to 10" in text
    assert "4111" not in text


def test_cut_lists_say_how_many_more_there_are_and_how_to_see_them(red):
    assert "and 5 more, which evalglass-tui items PATH --filter is:changed lists" in run("diff", red.root).out
    assert (
        "And 5 more, which `evalglass-tui items PATH --filter is:changed`"
        in run("diff", red.root, "--format=markdown").out
    )


def test_values_that_differ_do_not_read_the_same(root):
    graded = [metric(score_type="continuous")]
    Project.create(root, rows([0.9001, 0.9001]), graded).copy_to_baseline().run(rows([0.9004, 0.9004]))
    assert "| correct | 0.9001 | 0.9004 | +0.0003 |" in run("diff", root, "--format=markdown").out


@pytest.mark.parametrize("name", ["correct", "Is right"])
def test_a_metric_goes_by_its_name_or_its_label(root, name):
    Project.create(root, rows([1, 0]), [metric(**LABEL), metric("other")])
    listed = run("items", root, f'--filter=metric:"{name}"', "--format=csv")
    assert listed.out.count("correct,") == 2
    assert "other," not in listed.out
    assert listed.err == ""
    assert run("slices", root, "--metric", name, "--json").json["metric"] == "correct"


def test_a_name_wins_over_the_same_word_as_a_label(root):
    Project.create(root, rows([1, 0]), [metric(**GATE, threshold=0.5), metric("other", display={"label": "correct"})])
    assert "other," not in run("items", root, "--filter=metric:correct", "--format=csv").out
