"""Which logs a path stands for, also beside runs of other kinds."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from datetime import datetime

import pytest

from evalglass_tui.api import find_runs
from evalglass_tui.workspace.catalog import Catalog
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import LOG_OF, METRIC_OF, day, figures, inspect_log, lm_eval_log, promptfoo_log, promptfoo_rows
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


def test_a_renamed_log_is_known_by_its_content(root):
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
    again = shutil.copytree(tmp_path, tmp_path / "again", ignore=shutil.ignore_patterns("*.jsonl"))
    monkeypatch.delattr(json, "loads")
    assert Catalog().find(again) == []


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


JSON_LOGS = {
    "inspect": lambda root, pattern, when: inspect_log(root, pattern, when, ".json"),
    "promptfoo": promptfoo_log,
    "lm-eval": lm_eval_log,
}
GOOD, BAD = "C" * 20, "I" * 20


def reordered(value, arrange):
    if isinstance(value, dict):
        return {key: reordered(value[key], arrange) for key in arrange(list(value))}
    return [reordered(inner, arrange) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("runner", JSON_LOGS)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_log_is_known_whichever_key_comes_first(root, runner, indent):
    path = JSON_LOGS[runner](root, "CCI", 1)
    whole = json.loads(path.read_text())
    forms = [{key: whole[key]} | whole for key in whole] + [reordered(whole, sorted), reordered(whole, reversed)]
    for form in forms:
        path.write_text(json.dumps(form, indent=indent))
        loaded = load_run(root)
        assert (loaded.status, loaded.metrics[METRIC_OF[runner]].measured.value) == ("verified", 2 / 3), list(form)


@pytest.mark.parametrize("runner", JSON_LOGS)
def test_beside_other_logs_even_an_unknown_key_may_come_first(root, runner):
    JSON_LOGS[runner](root, GOOD, 1)
    newest = JSON_LOGS[runner](root, BAD, 2)
    newest.write_text(json.dumps({"a new key": "x" * 100_000} | json.loads(newest.read_text()), indent=1))
    assert run("diff", root, "--json").json["recommendation"] == "reject"


def test_an_inspect_header_is_read_whole_when_the_samples_lie_in_the_middle_of_it(root):
    path = inspect_log(root, "CI", suffix=".json")
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    catalog = Catalog()
    assert catalog.format("inspect").stored_summary(catalog.find_one(path)).metrics["match"].measured.value == 0.5


def test_json_lines_are_known_however_long_the_first_row(root):
    answers = promptfoo_rows("IC")
    answers[0] = {"error": "A long reason. " * 10_000} | {key: answers[0][key] for key in answers[0] if key != "error"}
    promptfoo_log(root, answers, suffix=".jsonl")
    assert figures(root, "pass") == (0.5, 2, 2)


DAMAGES = {
    "empty": (lambda whole: b"", "the file is empty"),
    "blank": (lambda whole: b"\n", "the file is empty"),
    "cut in its first key": (lambda whole: whole[:5], "cut short"),
    "cut after its first key": (lambda whole: whole[:18], "cut short"),
    "zeros, as after a power cut": (lambda whole: bytes(3_000_000), "not JSON"),
    "UTF-16": (lambda whole: whole.decode().encode("utf-16"), "not UTF-8"),
    "after a banner": (lambda whole: b"Running 20 tests\n" + whole, "not JSON"),
    "a pointer of Git LFS": (lambda whole: b"version https://example.invalid/spec/v1\nsize 9\n", "not JSON"),
}


@pytest.mark.parametrize("runner", JSON_LOGS)
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_newer_file_that_may_be_a_log_is_never_passed_over(root, runner, damage):
    oldest, _, newest = (JSON_LOGS[runner](root, GOOD, when) for when in (1, 2, 3))
    spoil, cause = DAMAGES[damage]
    newest.write_bytes(spoil(newest.read_bytes()))
    for done in (run("diff", root), run("show", root), run("verify", root), run("diff", oldest, "--parent", root)):
        assert done.code == 2
        assert newest.name in done.out + done.err
        assert cause in done.out + done.err


def test_a_damaged_file_that_is_named_like_the_logs_of_another_folder_is_not_passed_over(root):
    for when in (1, 2):
        lm_eval_log(root / "one model", GOOD, when)
    lm_eval_log(root / "another model", BAD, 3).write_text("")
    assert "another model" in run("diff", root).err


def test_an_older_damaged_file_stops_only_the_review_whose_parent_it_may_be(root):
    logs = [promptfoo_log(root, GOOD, when) for when in (1, 3, 4)]
    (damaged := root / "day-2.json").touch()
    os.utime(damaged, (datetime.fromisoformat(day(2)).timestamp(),) * 2)
    assert run("diff", root).code == 0
    assert "day-2.json: the file is empty" in run("diff", logs[1]).err
    assert run("verify", root).code == 2


def test_a_damaged_file_among_two_runners_logs_is_listed_once(root):
    promptfoo_log(root, GOOD)
    inspect_log(root, GOOD)
    (root / "new.json").touch()
    assert sorted(one["status"] for one in run("verify", root, "--json").json["runs"]) == [
        "unreadable",
        "verified",
        "verified",
    ]


OTHER_PROGRAMS_FILES = {
    "package.json": '{"name": "app", "version": "1.0.0"}',
    "tsconfig.json": '{\n  // comments are no JSON\n  "compilerOptions": {},\n}',
    "settings.json": '{\n"editor.tabSize": 2,\n}',
    "search.json": '{"results": [], "version": 2, "config": {}}',
    "prompt.json": '{% if polite %}[{"role": "system"}]{% endif %}',
    "comments.jsonl": "# made by hand\n",
    "._day-2.json": "\0\5\26\7",
    "nothing.json": "{}",
    "tests.json": '[\n{"vars": {"q": 1}},',
    "tests.jsonl": '{"vars": {"q": 1}, "prompt": "p"}\n{"vars": {}}\n',
    "listing.json": '{\n"a.eval": {"eval": {"task": "t", "task_id": "i", "task_version": 0}}}',
    "evalglass-notes.jsonl": "",
    "fixtures/empty.json": "",
}


@pytest.mark.parametrize("runner", LOG_OF)
def test_other_programs_files_beside_the_logs_stop_nothing(root, runner):
    for when in (1, 2):
        LOG_OF[runner](root, GOOD, when)
    (root / "fixtures").mkdir()
    for name, text in OTHER_PROGRAMS_FILES.items():
        (root / name).write_text(text)
    (root / "windows.json").write_text('{\n"name": "app"}', "utf-16")
    assert [run(command, root).code for command in ("diff", "verify")] == [0, 0]


def test_the_file_that_a_command_is_writing_to_is_no_damaged_log(root):
    for when in (1, 2):
        promptfoo_log(root, GOOD, when)
    subprocess.run(
        f"{shlex.quote(sys.executable)} -m evalglass_tui diff --json >out.json", shell=True, cwd=root, check=True
    )
    assert json.loads((root / "out.json").read_text())["recommendation"] == "promote"
