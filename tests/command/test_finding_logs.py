"""Which logs a path stands for, also beside runs of other kinds."""

import json
import shutil

import pytest

from evalglass_tui.api import find_runs, load_run
from evalglass_tui.catalog import Catalog
from tests.support.commands import run
from tests.support.logs import LOG_OF, inspect_log, promptfoo_log
from tests.support.projects import Project, rows


@pytest.fixture
def mixed(root):
    project = Project.create(root, rows([1, 1]))
    for name, write in LOG_OF.items():
        write(root / "logs" / name, "CI")
    return project


def test_commands_keep_to_evalglass_runs_unless_told_otherwise(mixed, root):
    def formats(*arguments):
        return {row["format"] for row in run("verify", "--json", *arguments).json["runs"]}

    assert (formats(root), formats(root / "logs")) == ({"evalglass"}, set(LOG_OF))
    assert (formats(root, "--runner", "all"), formats(root, "--runner", "lm-eval")) == (
        {"evalglass", *LOG_OF},
        {"lm-eval"},
    )
    assert (load_run(root).ref.format, {path.name for path in find_runs(root)}) == ("evalglass", {"runrecord.json"})
    assert run("show", "--json", root, "--runner", "promptfoo").json["format"] == "promptfoo"


@pytest.mark.parametrize("gone", ["reports", "reports/suite"])
def test_a_log_is_not_reviewed_in_place_of_a_run_that_failed_to_start(root, gone):
    Project.create(root, rows([1, 1]))
    for when in (1, 2):
        promptfoo_log(root / "logs", "CC", when)
    shutil.rmtree(root / gone)
    done = run("diff", root)
    assert done.code == 2
    assert "Did the run fail to start?" in done.err
    assert gone != "reports" or run("verify", root).code == run("show", root).code == 2
    assert run("diff", root, "--runner", "promptfoo").code == run("diff", root / "logs").code == 0


@pytest.mark.parametrize(
    "write", [lambda folder: inspect_log(folder, "CI", suffix=".json"), lambda folder: promptfoo_log(folder, "CI")]
)
def test_a_log_in_a_folder_called_baselines_is_still_a_log(root, write):
    path = write(root / "baselines")
    assert load_run(path).status == load_run(root).status == "verified"


def test_a_renamed_log_is_known_by_how_it_begins(root):
    path = inspect_log(root, "CI", suffix=".json")
    assert load_run(path.rename(root / "notes.txt")).ref.format == "inspect"


STRANGERS = {
    "package.json": {"version": "1.0.0", "name": "shop"},
    "logs.json": {"a.eval": {"version": 2, "status": "success", "eval": {"task": "a"}}},
    "scan.json": {"version": 3, "results": [{"rule": "x"}], "stats": {}},
    "page.json": {"results": {"first": {"title": "x"}}, "config": {}},
    "data.jsonl": {"id": 1, "prompt": "hello", "success": True},
}


def test_other_json_is_passed_over_without_being_parsed(tmp_path, monkeypatch):
    for name, value in STRANGERS.items():
        (tmp_path / name).write_text(json.dumps(value))
    assert Catalog().find(tmp_path) == []
    monkeypatch.delattr(json, "loads")
    assert Catalog().find(shutil.copytree(tmp_path, tmp_path / "again")) == []


def test_the_shards_of_a_log_are_not_logs_of_their_own(root):
    whole = inspect_log(root, "CI")
    inspect_log(root / "day-1.shards", "C", 2)
    assert find_runs(root) == [whole]


def test_a_column_is_named_by_number_or_by_a_piece_of_its_label(root):
    path = promptfoo_log(root, {"acme/small": "II", "acme/large": "CI"})
    assert [load_run(f"{path}::{part}").ref.part for part in ("2", "LARGE", "acme/small")] == [2, 2, 1]
    assert "has 2 runs that fit acme" in run("show", f"{path}::acme").err
    assert "::2  (acme/large / reply)" in run("show", path).err
    assert run("diff", f"{path}::2", "--parent", f"{path}::1", "--json").json["metrics"]["pass"]["better"] == 1
    assert run("diff", f"{path}::2", "--parent", f"{path}::1").code == 0


def test_a_series_is_one_task_and_model(root):
    first = inspect_log(root, "CI")
    inspect_log(root, "CI", 2, start=lambda log: log["eval"].update(model="other/model"))
    assert run("diff", inspect_log(root, "CI", 3), "--json").json["parent"]["path"] == str(first)
    assert "holds 2 latest runs" in run("show", root).err


def test_each_run_that_find_runs_gives_can_be_loaded(root):
    promptfoo_log(root, {"one": "CC", "other": "CI"})
    assert [load_run(path).metrics["pass"].measured.value for path in find_runs(root)] == [1, 0.5]
