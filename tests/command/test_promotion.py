"""The promote command: consent, undoing, and being killed."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from evalglass_tui.formats.evalglass.format import EvalGlass
from tests.support.commands import run
from tests.support.projects import Project, rows
from tests.support.settings import codes, settle

KILLED_AT_A_RENAME = """
import os, sys
from evalglass_tui.cli.main import main
left, rename = int(sys.argv.pop(1)), os.replace
def dying(*paths):
    global left
    left -= 1
    return rename(*paths) if left >= 0 else os._exit(9)
os.replace = dying
main()
"""


@pytest.fixture
def project(root):
    """With a baseline, and a latest run that is better."""
    return Project.create(root, rows([0, 0, 1])).as_baseline().run(rows([1, 0, 1]))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_without_consent_or_with_an_open_concern_nothing_is_written(project):
    before = files(project.root)
    assert run("promote", project.root).code == 2
    assert files(project.root) == before
    before = files(project.run(rows([1, 1])).root)
    refused = run("promote", project.root, "--yes")
    assert (refused.code, files(project.root)) == (1, before)
    assert "--allow examples_dropped:correct" in refused.err


def test_a_promotion_is_logged_with_its_waivers_and_can_be_undone_step_by_step(root):
    project = Project.create(root, rows([1, 0, 1]))
    first = project.record.read_bytes()
    assert run("promote", root, "--yes").code == 0
    receipt = (root / "baselines/main.receipt.json").read_bytes()
    assert run("promote", project.run(rows([1, 1])).root, "--yes", "--allow=examples_dropped").code == 0
    assert project.baseline.read_bytes() == project.record.read_bytes()
    log = (root / ".evalglass-tui/promotions.jsonl").read_text().splitlines()
    assert [json.loads(line)["waivers"] for line in log] == [[], ["examples_dropped"]]
    assert run("promote", root, "--undo", "--yes").code == 0
    assert list(files(root / "baselines").values()) in ([first, receipt], [receipt, first])
    assert [run("promote", root, "--undo", "--yes").code for _ in range(2)] == [0, 2]
    assert files(root / "baselines") == {}


def test_undo_leaves_a_baseline_that_came_by_other_means(project):
    run("promote", project.root, "--yes")
    project.run(rows([1, 1, 1])).copy_to_baseline()
    assert "other means" in run("promote", project.root, "--undo", "--yes").err


def test_what_is_saved_is_private_ignored_and_free_of_forbidden_text(root):
    Project.create(root, rows([1]), policy="forbidden")
    assert run("promote", root, "--yes").code == 0
    saved = files(root / ".evalglass-tui")
    assert {path.stat().st_mode & 0o777 for path in saved} == {0o600}
    assert saved[root / ".evalglass-tui/.gitignore"] == b"*\n"
    contents = [gzip.decompress(data) if path.suffix == ".gz" else data for path, data in saved.items()]
    assert not any(b"question" in data for data in [*contents, *files(root / "baselines").values()])


def test_sources_newer_than_the_run_are_not_saved(project):
    os.utime(project.root / "gold.jsonl", (time.time() + 60,) * 2)
    assert (
        "its text is not saved: gold.jsonl is newer than the run"
        in run("promote", project.root, "--yes", "--allow=stale_run").err
    )
    assert json.loads((project.root / "baselines/main.receipt.json").read_text())["examples"] is None


def test_an_unsealed_run_is_refused_whatever_is_waived(project):
    (project.latest / "run.complete").unlink()
    assert "not sealed" in run("promote", project.root, "--yes", "--allow=unconfirmed").err


def test_a_baseline_outside_the_project_needs_to(root):
    project = Project.create(root / "evals", rows([1]), baseline={"path": "../elsewhere.json"})
    assert run("promote", project.root, "--yes").code == 2
    assert not (root / "elsewhere.json").exists()
    assert run("promote", project.root, "--yes", "--to", root / "elsewhere.json").code == 0
    assert "never replaced" in run("promote", project.root, "--yes", "--to", project.config).err


def test_a_linked_folder_of_ours_is_not_written_through(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.root / ".evalglass-tui").symlink_to(tmp_path / "outside")
    assert run("promote", project.root, "--yes").code == 2
    assert files(tmp_path / "outside") == {}


@pytest.mark.parametrize("renames", range(11))
def test_killed_at_any_point_it_leaves_a_whole_baseline_and_a_way_back(project, renames):
    old, new = project.baseline.read_bytes(), project.record.read_bytes()
    argv = [sys.executable, "-c", KILLED_AT_A_RENAME, str(renames), "promote", project.root, "--yes"]
    done = subprocess.run(argv, capture_output=True, check=False)
    assert done.returncode == (0 if renames == 10 else 9)
    if project.baseline.read_bytes() == new:
        baseline = EvalGlass().baseline_file(project.root, None, [], None)
        baseline.undo(baseline.last_promotion())
    assert project.baseline.read_bytes() == old


@pytest.mark.parametrize("version", [1, "", None, ["1"]])
def test_a_record_that_evalglass_could_not_load_is_refused(root, version):
    project = Project.create(root, rows([1, {"value": 1, "evaluator_version": version}]))
    done = run("promote", root, "--yes")
    assert done.code == 1
    assert "scores[1] (correct)" in done.err
    assert not project.baseline.exists()


def test_a_bom_is_not_carried_into_the_baseline(project):
    record = project.record.read_bytes()
    project.record.write_bytes(b"\xef\xbb\xbf" + record)
    assert (run("promote", project.root, "--yes").code, project.baseline.read_bytes()) == (0, record)


def test_a_promoted_run_stays_verified_with_no_history(project):
    shutil.rmtree(project.root / "reports/.series")
    assert run("promote", project.root, "--yes").code == 0
    assert project.load().status == "verified"


def test_with_no_baseline_in_the_config_diff_finds_what_promote_wrote(root):
    project = Project.create(root, rows([1, 0, 1]), baseline={})
    assert "{path: baselines/main.json, comparison_requested: true}" in run("promote", root, "--yes").err
    assert run("diff", project.run(rows([1, 1])).root).code == 1
    assert "every run exits 2" in run("promote", root, "--undo", "--yes").err


def test_a_config_that_requests_no_comparison_gets_advice(root):
    project = Project.create(root, rows([1]), baseline={"path": "old.json"})
    assert "{path: old.json, comparison_requested: true}" in run("promote", root, "--yes").err
    project.configure(lambda config: config["baseline"].update(comparison_requested=True)).run()
    assert run("promote", root, "--yes").err == ""


def test_a_version_2_receipt_is_read_as_made_with_no_settings(project):
    assert run("promote", project.root, "--yes").code == 0
    path = project.root / "baselines/main.receipt.json"
    kept = {
        key: value
        for key, value in json.loads(path.read_text()).items()
        if key not in ("promotions", "settings", "anchor")
    }
    path.write_text(json.dumps(kept | {"format": "evalglass-tui.receipt/2"}))
    shutil.rmtree(project.root / ".evalglass-tui")
    assert codes(project.root, "--strict") == []
    assert codes(settle(project.root, "[review]\nvarying = ['context.score']")) == ["rules_changed"]
