"""FOLDER::TEXT, and runs that are kept in one folder each."""

import os
import shlex
from datetime import datetime

import pytest

from tests.support.commands import run
from tests.support.logs import LOG_OF, METRIC_OF, inspect_log, lm_eval_log, promptfoo_log, promptfoo_rows
from tests.support.settings import pattern, settle


def write(folder, day, task, model, signs="CCI"):
    return inspect_log(folder, signs, day, start=lambda log: log["eval"].update(task=task, model=model))


def test_each_choice_is_listed_in_a_form_that_picks_it(root, monkeypatch):
    series = [("sums", "acme/big"), ("sums", "acme/big-mini"), ("two words", "acme/big")]
    newest = [write(root / "logs", 10 * age + day, *one) for age in (0, 1) for day, one in enumerate(series, 1)][3:]
    monkeypatch.chdir(root)
    done = run("diff", "logs")
    choices = [shlex.split(line)[0] for line in done.err.splitlines()[1:]]
    assert done.code == 2
    assert choices == ["logs::two words", "logs::acme/big-mini", "logs::sums / acme/big"]
    assert [run("diff", choice, "--json").json["candidate"]["path"] for choice in choices] == list(
        map(str, newest[::-1])
    )
    assert run("show", "logs::MINI").code == 0
    assert "holds 2 latest runs" in run("show", "logs::big").err
    assert "logs::acme/big-mini" in run("show", "logs::nothing").err


def test_a_damaged_file_is_not_passed_over_by_naming_a_series(root):
    for day in (1, 2):
        write(root, day, "sums", "big")
    (root / "day-3.eval").write_bytes(b"PK")
    assert run("diff", f"{root}::big").code == 2


@pytest.mark.parametrize("runner", LOG_OF)
def test_runs_in_one_folder_each_are_a_series(root, runner):
    metric = METRIC_OF[runner]
    logs = [
        LOG_OF[runner](root / "runs" / name, pattern(right, 40), day)
        for day, (name, right) in enumerate({"monday": 38, "tuesday": 39, "friday": 20}.items(), 1)
    ]
    (root / "runs/plots").mkdir()
    (root / "runs/plots/trend.png").touch()
    for path in (root, root / "runs/friday", logs[2]):
        review = run("diff", path, "--json").json
        assert (review["parent"]["path"], review["metrics"][metric]["worse"]) == (str(logs[1]), 19)
    assert len(run("history", root, "--json").json["runs"]) == 3
    assert len(run("compare", root / "runs", "--json").json["runs"]) == 3


def test_the_harness_makes_a_folder_for_the_model_in_each(root):
    model = (
        run("show", lm_eval_log(root / "probe", "CI"), "--json").json["run_id"].partition(" / ")[2].replace("/", "__")
    )
    monday, _ = (
        lm_eval_log(root / "out" / name / model, "CCI", day) for day, name in enumerate(("monday", "tuesday"), 1)
    )
    assert run("diff", root / "out", "--json").json["parent"]["path"] == str(monday)


def test_a_note_follows_its_example_to_the_next_folder(root):
    inspect_log(root / "monday", "CI")
    assert run("label", root / "monday", "1", "--tag", "bug").code == 0
    inspect_log(root / "tuesday", "CI", when=2)
    assert run("items", root, "--filter", "metric:match tag:bug", "--format", "jsonl").json["example_id"] == "1"


def test_folders_with_a_series_of_their_own_stay_apart(root):
    for day, name in enumerate(("dev", "dev", "prod", "prod"), 1):
        inspect_log(root / "logs" / name, "CCI", day)
    assert "holds 2 latest runs" in run("diff", root / "logs").err
    for day, name in enumerate(("ours", "theirs"), 1):
        inspect_log(settle(root / "projects" / name), "CCI", day)
    assert run("diff", root / "projects/theirs").code == 2


def test_a_damaged_log_in_the_newest_folder_stops_the_review(root):
    for day, name in enumerate(("monday", "tuesday"), 1):
        inspect_log(root / name, "CCI", day)
    (root / "friday").mkdir()
    (root / "friday/day-3.eval").write_bytes(b"PK")
    assert run("diff", root).code == 2


def test_folders_for_other_suites_stay_apart(root):
    tests = promptfoo_rows("CCICCI")
    promptfoo_log(root / "evals/safety", tests[:3])
    promptfoo_log(root / "evals/billing", tests[3:], when=2)
    for day, language in enumerate(("french", "english"), 1):
        inspect_log(
            root / "results" / language,
            "CI",
            day,
            start=lambda log, one=language: log["eval"].update(task_args={"language": one}),
        )
    for name in ("evals", "results"):
        assert "holds 2 latest runs" in run("gate", root / name).err


def test_a_model_that_is_named_in_full_is_not_taken_for_a_longer_one(root):
    write(root, 1, "sums", "acme/big-mini")
    assert run("show", f"{root}::acme/big").code == run("show", f"{root}::sums acme/big").code == 2
    assert run("show", f"{root}::sums acme/big-mini").code == run("show", f"{root}::sum mini").code == 0


def test_a_damaged_log_in_the_folder_before_is_not_passed_over(root):
    inspect_log(root / "monday", "CCI")
    inspect_log(root / "friday", "CCI", when=5)
    damaged = inspect_log(root / "tuesday", "CCI", when=2)
    damaged.write_bytes(b"PK")
    os.utime(damaged, (datetime.fromisoformat("2026-03-02T08:00:00+00:00").timestamp(),) * 2)
    assert "may be the run before this one" in run("diff", root / "friday").err


def test_two_folders_of_logs_among_a_projects_others_stay_apart(root):
    for name in ("docs", "src"):
        (root / name).mkdir(parents=True)
        (root / name / "file.txt").touch()
    for when, name in enumerate(("fixtures", "logs"), 1):
        inspect_log(root / name, "CCI", when)
    assert run("diff", root / "logs").code == 2
