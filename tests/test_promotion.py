"""Promotion: consent, the bytes that are written, what is kept, and being killed."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evalglass_tui.errors import UserError
from evalglass_tui.review import baseline_file
from evalglass_tui.review.baseline_file import BaselineFile
from evalglass_tui.review.promotion import prepare
from evalglass_tui.store.run_cache import RunCache
from tests.driving import explore
from tests.projects import Project, command, rows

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
    return Project.create(root, rows([0, 0, 1])).copy_to_baseline().run(rows([1, 0, 1]))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_without_consent_or_with_an_open_concern_nothing_is_written(project):
    before = files(project.root)
    assert command("promote", project.root).returncode == 2
    assert files(project.root) == before
    before = files(project.run(rows([1, 1])).root)
    refused = command("promote", project.root, "--yes")
    assert (refused.returncode, files(project.root)) == (1, before)
    assert "--allow examples_dropped:correct" in refused.stderr


def test_a_promotion_is_logged_with_its_waivers_and_can_be_undone_step_by_step(root):
    project = Project.create(root, rows([1, 0, 1]))
    first = project.record.read_bytes()
    assert command("promote", root, "--yes").returncode == 0
    receipt = (root / "baselines/main.receipt.json").read_bytes()
    assert command("promote", project.run(rows([1, 1])).root, "--yes", "--allow=examples_dropped").returncode == 0
    assert project.baseline.read_bytes() == project.record.read_bytes()
    log = (root / ".evalglass-tui/promotions.jsonl").read_text().splitlines()
    assert [json.loads(line)["waivers"] for line in log] == [[], ["examples_dropped"]]
    assert command("promote", root, "--undo", "--yes").returncode == 0
    assert list(files(root / "baselines").values()) in ([first, receipt], [receipt, first])
    assert [command("promote", root, "--undo", "--yes").returncode for _ in range(2)] == [0, 2]
    assert files(root / "baselines") == {}


def test_undo_leaves_a_baseline_that_came_by_other_means(project):
    command("promote", project.root, "--yes")
    project.run(rows([1, 1, 1])).copy_to_baseline()
    assert "other means" in command("promote", project.root, "--undo", "--yes").stderr


def test_what_is_saved_is_private_ignored_and_free_of_forbidden_text(root):
    Project.create(root, rows([1]), policy="forbidden")
    assert command("promote", root, "--yes").returncode == 0
    saved = files(root / ".evalglass-tui")
    assert {path.stat().st_mode & 0o777 for path in saved} == {0o600}
    assert saved[root / ".evalglass-tui/.gitignore"] == b"*\n"
    contents = [gzip.decompress(data) if path.suffix == ".gz" else data for path, data in saved.items()]
    assert not any(b"question" in data for data in [*contents, *files(root / "baselines").values()])


def test_sources_newer_than_the_run_are_not_saved(project):
    os.utime(project.root / "gold.jsonl", (time.time() + 60,) * 2)
    assert "its text is not saved: gold.jsonl is newer than the run" in command("promote", project.root, "--yes").stderr
    assert json.loads((project.root / "baselines/main.receipt.json").read_text())["examples"] is None


def test_the_reviewed_bytes_are_written_even_if_a_rerun_lands(project):
    reviewed, report = project.record.read_bytes(), project.load()
    project.run(rows([0, 0, 0]))
    promotion = prepare(report, None, RunCache())
    project.run(rows([0, 1, 0]))
    promotion.carry_out(frozenset())
    assert project.baseline.read_bytes() == reviewed


def test_a_baseline_replaced_during_the_review_is_left_alone(project):
    promotion = prepare(project.load(), None, RunCache())
    project.run(rows([1, 1, 1])).copy_to_baseline()
    with pytest.raises(UserError, match="has changed since it was reviewed"):
        promotion.carry_out(frozenset())


def test_an_unsealed_run_is_refused_whatever_is_waived(project):
    (project.latest / "run.complete").unlink()
    assert "not sealed" in command("promote", project.root, "--yes", "--allow=unconfirmed").stderr


def test_a_baseline_outside_the_project_needs_to(root):
    project = Project.create(root / "evals", rows([1]), baseline={"path": "../elsewhere.json"})
    assert command("promote", project.root, "--yes").returncode == 2
    assert not (root / "elsewhere.json").exists()
    assert command("promote", project.root, "--yes", "--to", root / "elsewhere.json").returncode == 0
    assert "never replaced" in command("promote", project.root, "--yes", "--to", project.config).stderr


def test_a_linked_folder_of_ours_is_not_written_through(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.root / ".evalglass-tui").symlink_to(tmp_path / "outside")
    assert command("promote", project.root, "--yes").returncode == 2
    assert files(tmp_path / "outside") == {}


@pytest.mark.parametrize("renames", range(10))
def test_killed_at_any_point_it_leaves_a_whole_baseline_and_a_way_back(project, renames):
    old, new = project.baseline.read_bytes(), project.record.read_bytes()
    argv = [sys.executable, "-c", KILLED_AT_A_RENAME, str(renames), "promote", project.root, "--yes"]
    done = subprocess.run(argv, capture_output=True, check=False)
    assert done.returncode == (0 if renames == 9 else 9)
    if project.baseline.read_bytes() == new:
        baseline = BaselineFile.of(project.load().project, None)
        baseline.undo(baseline.last_promotion())
    assert project.baseline.read_bytes() == old


def test_of_two_promotions_confirmed_together_only_one_succeeds(project, monkeypatch):
    promotions = [prepare(project.run(rows(scores)).load(), None, RunCache()) for scores in ([1, 0, 1], [1, 1, 1])]
    log_bytes, refusals = baseline_file.log_bytes, []
    monkeypatch.setattr(baseline_file, "log_bytes", lambda state: (time.sleep(0.3), log_bytes(state))[1])

    def confirm(promotion):
        try:
            promotion.carry_out(frozenset())
        except UserError as error:
            refusals.append(str(error))

    with ThreadPoolExecutor() as threads:
        list(threads.map(confirm, promotions))
    assert ["has changed since it was reviewed" in refusal for refusal in refusals] == [True]
    receipt = json.loads((project.root / "baselines/main.receipt.json").read_text())
    assert receipt["identity"] == hashlib.sha256(project.baseline.read_bytes()).hexdigest()


def test_of_two_undos_asked_together_the_second_is_refused(project):
    for scores in ([1, 0, 1], [1, 1, 1]):
        prepare(project.run(rows(scores)).load(), None, RunCache()).carry_out(frozenset())
    baseline = BaselineFile.of(project.load().project, None)
    last = baseline.last_promotion()
    baseline.undo(last)
    with pytest.raises(UserError, match="has changed since you were asked"):
        baseline.undo(last)


def test_an_open_concern_stops_a_promotion_whoever_asks_for_it(project):
    with pytest.raises(UserError, match="a concern is still open"):
        prepare(project.run(rows([1, 1])).load(), None, RunCache()).carry_out(frozenset())


def test_a_receipt_replaced_during_the_review_is_left_alone(project):
    first, second = (prepare(project.copy_to_baseline().load(), None, RunCache()) for _ in range(2))
    first.carry_out(frozenset())
    with pytest.raises(UserError, match="has changed since it was reviewed"):
        second.carry_out(frozenset())


@pytest.mark.parametrize("version", [1, "", None, ["1"]])
def test_a_record_that_evalglass_could_not_load_is_refused(root, version):
    project = Project.create(root, rows([1, {"value": 1, "evaluator_version": version}]))
    done = command("promote", root, "--yes")
    assert (done.returncode, "scores[1] (correct)" in done.stderr, project.baseline.exists()) == (1, True, False)


def test_a_bom_is_not_carried_into_the_baseline(project):
    record = project.record.read_bytes()
    project.record.write_bytes(b"\xef\xbb\xbf" + record)
    assert (command("promote", project.root, "--yes").returncode, project.baseline.read_bytes()) == (0, record)


def test_a_promoted_run_stays_verified_with_no_history(project):
    shutil.rmtree(project.root / "reports/.series")
    assert command("promote", project.root, "--yes").returncode == 0
    assert project.load().status == "verified"


def test_with_no_baseline_in_the_config_diff_finds_what_promote_wrote(root):
    project = Project.create(root, rows([1, 0, 1]), baseline={})
    assert "{path: baselines/main.json, comparison_requested: true}" in command("promote", root, "--yes").stderr
    assert command("diff", project.run(rows([1, 1])).root).returncode == 1
    assert "every run exits 2" in command("promote", root, "--undo", "--yes").stderr


def test_a_config_that_requests_no_comparison_gets_advice(root):
    project = Project.create(root, rows([1]), baseline={"path": "old.json"})
    assert "{path: old.json, comparison_requested: true}" in command("promote", root, "--yes").stderr
    project.configure(lambda config: config["baseline"].update(comparison_requested=True)).run()
    assert command("promote", root, "--yes").stderr == ""


@pytest.mark.parametrize("leaving", [["1", "d"], ["escape", "4"], ["4"], ["slash", "3", "4"]])
async def test_a_run_picked_in_history_is_dropped_on_leaving(project, leaving):
    project.run(rows([1, 1, 1]))
    async with explore(project.root) as ui:
        await ui.press("6", "j", "d", *leaving, "P")
        assert ("the latest run" in ui.text, "NOT" in ui.text, "correct 0.333 → 1.000" in ui.text) == (
            True,
            False,
            True,
        )
        await ui.press("y")
    assert project.baseline.read_bytes() == project.record.read_bytes()


async def test_the_dialog_says_that_a_picked_run_is_not_the_latest(project):
    async with explore(project.run(rows([1, 1, 1])).root) as ui:
        await ui.press("6", "j", "d", "P")
        assert ("NOT the latest run" in ui.text, "correct 0.333 → 0.667" in ui.text) == (True, True)


async def test_waiving_not_comparable_in_the_dialog_brings_up_the_fall(root):
    project = Project.create(root, rows([1] * 8)).copy_to_baseline()
    old = project.configure(lambda c: c["datasets"][0].update(version="2")).run(rows([0] * 8)).baseline.read_bytes()
    async with explore(root) as ui:
        await ui.press("4", "P", "space", "y")
        assert "[ ] informational_regression" in ui.text
        await ui.press("space")
        assert "informational_regression" not in ui.text.partition("Promote suite")[2]
    assert project.baseline.read_bytes() == old


async def test_the_explorer_asks_for_each_waiver(project):
    old = project.run(rows([1, None])).baseline.read_bytes()
    async with explore(project.root) as ui:
        await ui.press("4", "P", "y", "space", "y")
        assert "1 open concern, 1 waived" in ui.text
        assert project.baseline.read_bytes() == old
        await ui.press("j", "space", "y")
        assert "Promoted" in ui.text
    assert project.baseline.read_bytes() == project.record.read_bytes()
