"""The contract of a format: every command works on it. They run in this process, where the toy format is registered."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

import evalglass_tui
from evalglass_tui.cli.commands import cli
from evalglass_tui.files.score_columns import score_table
from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.workspace.catalog import Catalog
from tests.support import toy
from tests.support.commands import run
from tests.support.formats import quiz_run, write_quiz
from tests.support.loading import load_run

pytestmark = pytest.mark.usefixtures("with_toy_format")


def test_no_command_is_left_out_here():
    """watch is in the contract of the screens, and the last four have test files of their own."""
    assert set(cli.commands) == {
        *(
            "explore",
            "show",
            "verify",
            "items",
            "slices",
            "breakdown",
            "history",
            "compare",
            "diff",
            "promote",
            "watch",
        ),
        *("init", "gate"),
        *("label", "agreement", "confusion", "report"),
    }


def test_verify_show_and_the_api_agree(sample):
    loaded, shown, verified = (
        load_run(sample.path),
        run("show", "--json", sample.path),
        run("verify", "--json", sample.path),
    )
    (row,) = verified.json["runs"]
    assert (verified.code, row["status"], row["format"], row["run_id"]) == (
        0,
        sample.status,
        loaded.ref.format,
        loaded.run_id,
    )
    assert shown.json.items() >= row.items()
    assert shown.json["metrics"][sample.metric]["n"] == loaded.metrics[sample.metric].measured.n > 0
    assert sample.status_word in run("verify", sample.path).out
    assert run("show", sample.path).out == run("explore", sample.path).out != ""


def test_items_are_filtered_searched_sliced_and_exported(sample):
    query = f'metric:{sample.metric} is:failing "{sample.its_text}"'
    found = run("items", sample.path, "--filter", query, "--format", "jsonl").json
    assert (found["example_id"], found["metric"], found["value"]) == (sample.failing_id, sample.metric, 0)
    assert sample.failing_id in run("items", sample.path).out.splitlines()[1]
    assert sample.failing_id in run("items", sample.path, "--format", "csv").out.splitlines()[1]
    sliced = run("slices", sample.path, "--metric", sample.metric, "--json").json
    assert (sliced["slices"], sliced["text_slices"]) == ([], [])  # one failure is no finding
    assert sample.metric in run("items", sample.path, "--per-example", "--format", "csv").out.splitlines()[0]
    assert "metadata" in run("breakdown", sample.path, "--by", "no_such_key").err


def test_history_and_compare(sample):
    found = run("history", sample.path, "--metric", sample.metric, "--json").json
    item = next(item for item in found["items"] if item["id"] == sample.failing_id)
    is_alone = len(found["runs"]) == 1  # the one trial beside it is held back until `fix_and_run`
    assert (item["values"], item["pattern"]) == (([0], "chronic") if is_alone else ([1, 0], "broke"))
    assert sample.metric in run("history", sample.path).out
    sample.fix_and_run()
    newest_first = sorted(Catalog().find_distinct(sample.path.parent), key=lambda ref: -ref.time)
    every = [ref.shown_path for ref in newest_first[:2]]
    compared = run("compare", *every, "--metric", sample.metric, "--json").json
    assert sorted(one["outcome"] for one in compared["runs"]) == ["best", "tied"]
    assert [one["id"] for one in compared["disagreements"]] == [sample.failing_id]
    for form in ("text", "markdown"):
        assert "None" not in run("compare", *every, "--metric", sample.metric, "--format", form).out


def test_diff_in_every_form(sample):
    done = run("diff", sample.path, "--json")
    assert (done.json["recommendation"], done.code) == (sample.recommendation, int(sample.recommendation != "promote"))
    for form in ("text", "markdown"):
        printed = run("diff", sample.path, "--format", form).out
        assert sample.recommendation in printed.splitlines()[0].lower()
        assert "Not checked" in printed
        assert "None" not in printed


def test_init_changes_no_result_and_a_gate_needs_no_parent(sample, root):
    (root / "evalglass-tui.toml").unlink(missing_ok=True)
    before = run("show", "--json", sample.path).json
    assert run("init", root).code == 0
    assert run("show", "--json", sample.path).json == before
    assert run("gate", sample.path).code == (1 if before["verdict"] == "fail" else 2)


def test_promote_either_asks_or_says_what_to_use(sample):
    has_baselines = load_run(sample.path).ref.features.has_baseline
    done = run("promote", sample.path, "--allow=inconclusive")
    assert (done.code, "Add --yes" if has_baselines else "use diff") == (
        2,
        re.search("Add --yes|use diff", done.err)[0],
    )


def test_a_damaged_run_is_unreadable_and_named(sample):
    path = load_run(sample.path).path
    is_log = load_run(path).ref.features.is_known_by_series and path.suffix != ".csv"
    path.write_bytes(path.read_bytes()[: 200 if is_log else 40])
    done = run("verify", "--json", sample.path)
    assert (done.code, [(row["status"], row["path"]) for row in done.json["runs"]]) == (2, [("unreadable", str(path))])


def test_a_format_without_gates_rejects_any_regression_and_says_what_it_cannot_check(root):
    write_quiz(root / "a.quiz", quiz_run(1e9))
    review = run("diff", write_quiz(root / "b.quiz", quiz_run(2e9, wrong=range(10))), "--json", "--strict").json
    assert (review["recommendation"], review["metrics"]["accuracy"]["delta"]) == ("reject", -0.5)
    assert [concern["code"] for concern in review["concerns"]] == ["regression", "unchecked"]


def test_a_false_claim_is_contradicted_in_any_format(root):
    path = write_quiz(root / "a.quiz", quiz_run(1e9, wrong=[0], accuracy=1.0))
    assert (run("verify", path).code, load_run(path).metrics["accuracy"].contradicted) == (1, True)
    assert "CONTRADICTED" in run("show", path).out


def test_a_file_may_hold_several_runs(root):
    path = write_quiz(root / "both.quiz", quiz_run(1e9), quiz_run(2e9, wrong=[1, 2]))
    assert [row["part"] for row in run("verify", "--json", root).json["runs"]] == [1, 2]
    assert [run("show", "--json", one).json["part"] for one in (path, f"{path}::1")] == [2, 1]
    assert run("diff", f"{path}::2", "--json").json["metrics"]["accuracy"]["worse"] == 2
    assert "has no run 3" in run("show", f"{path}::3").err


def test_a_file_of_no_format_is_not_taken_for_a_baseline(tmp_path):
    (tmp_path / "package.json").write_text('{"name": "shop", "scores": []}')
    (row,) = run("verify", "--json", tmp_path / "package.json").json["runs"]
    assert (row["status"], row["format"]) == ("unreadable", None)
    assert re.search(
        "EvalGlass.*Ontave.*Inspect AI.*promptfoo.*lm-evaluation-harness.*quizzes",
        run("show", tmp_path / "package.json").err,
    )


def test_the_toy_format_is_short():
    assert len(Path(toy.__file__).read_text().splitlines()) < 100


def test_a_ref_has_the_features_of_its_format(sample):
    refs = Catalog().find(sample.path.parent)
    assert {ref.features for ref in refs} == {Catalog().format(refs[0].format).features}


def test_nothing_outside_the_formats_names_one():
    """import-linter keeps imports out. This keeps out names in strings, by which code could still branch."""
    package, names = Path(evalglass_tui.__file__).parent, "|".join(FORMATS.keys() - {"table"})  # that is a plain word
    naming = re.compile(rf"\b({names}|trials?)\b(?!-(tui|dark|light|demo|notes))", re.IGNORECASE)
    folders = [package / "formats" / entry.module.split(".")[-2] for entry in FORMATS.values()]
    allowed = [package / "api.py", package / "formats/registry.py", *folders]
    files = (file for file in package.rglob("*.py") if not any(map(file.is_relative_to, allowed)))
    assert {file.name: found[0] for file in files if (found := naming.search(file.read_text("utf-8")))} == {}


def test_a_folder_stands_for_the_newest_run_of_each_series(root):
    write_quiz(root / "z.quiz", quiz_run(1e9))
    newest = write_quiz(root / "a.quiz", quiz_run(2e9))
    assert run("show", "--json", root).json["path"] == str(newest)
    write_quiz(root / "other.quiz", quiz_run(1e9, quiz="anagrams"))
    assert "holds 2 latest runs" in run("show", root).err


@pytest.mark.parametrize(("other", "words"), [(None, "is unknown"), (2e9, "is unknown"), ("damaged", "b.quiz: line 1")])
def test_the_previous_run_is_never_guessed(root, other, words):
    write_quiz(root / "a.quiz", quiz_run(1e9))
    between = write_quiz(root / "b.quiz", quiz_run(other))
    if other == "damaged":
        between.write_text("[{")
        os.utime(between, (1.5e9, 1.5e9))
    done = run("diff", write_quiz(root / "0.quiz", quiz_run(2e9)))
    assert done.code == 2
    assert words in done.err


def without_direction(run):
    return replace(run, metrics={"accuracy": replace(run.metrics["accuracy"], direction=None)})


def without_item_scores(run):
    return replace(run, scores=score_table([], run.path))


@pytest.mark.parametrize(
    ("change", "wrong", "codes"),
    [
        (without_direction, 20, ["direction_unknown"]),
        (without_direction, 10, []),
        (without_item_scores, 20, ["inconclusive", "unchecked"]),
        (without_item_scores, 0, ["unchecked"]),  # with no pair, a better mean does not rule out a regression
        (lambda run: replace(run, verdict="fail"), 10, ["verdict_red"]),
        (lambda run: replace(run, checks=()), 10, ["unconfirmed"]),
    ],
)
def test_what_a_format_leaves_out_is_no_reason_to_promote(root, monkeypatch, change, wrong, codes):
    load = toy.Quiz.load
    monkeypatch.setattr(toy.Quiz, "load", lambda *given: change(load(*given)))
    write_quiz(root / "a.quiz", quiz_run(1e9, wrong=range(10)))
    review = run("diff", write_quiz(root / "b.quiz", quiz_run(2e9, wrong=range(wrong))), "--json").json
    assert [concern["code"] for concern in review["concerns"]] == codes
