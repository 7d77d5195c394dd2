"""Finding and reading EvalGlass runs, however their files are laid out or damaged."""

import hashlib
import json
import os
import shutil
from datetime import datetime

import pytest

from evalglass_tui.api import find_runs
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.score_columns import fold_scores
from evalglass_tui.formats.evalglass.store.record import read_record
from tests.support.loading import load_run
from tests.support.projects import HOSTILE, Project, doubts, metric, note, rows


@pytest.fixture
def project(root):
    return Project.create(root, rows([1, 0]))


def test_a_record_that_is_hashed_in_several_blocks_has_the_digest_of_its_text(project):
    project.forge(lambda record: record.update(padding=[f"{number} é" * 30 for number in range(20_000)]))
    text = project.record.read_bytes()
    assert len(text) > 6_000_000
    assert read_record(project.record).identity == hashlib.sha256(text).hexdigest()


def test_a_file_that_may_not_be_read_says_why(project, monkeypatch):
    """Simulated, since tests may run as root."""
    opening = type(project.record).open

    def refuse(path, *args, **options):
        if path.name == "runrecord.json":
            raise PermissionError(13, "Permission denied")
        return opening(path, *args, **options)

    monkeypatch.setattr(type(project.record), "open", refuse)
    with pytest.raises(UserError, match=r"permission denied.*0600"):
        project.load()


def test_every_kind_of_path_leads_to_the_latest_run(desk):
    for path in (
        desk.root.parent,
        desk.root,
        desk.root / "reports",
        desk.latest,
        desk.record,
        desk.latest / "scorecard.json",
    ):
        assert load_run(path).path == desk.record


def test_history_and_baselines_are_found_and_environments_are_not(desk):
    for skipped in ("node_modules", ".git", "env"):
        shutil.copytree(desk.latest, desk.root / skipped / "reports/old")
    (desk.root / "env/pyvenv.cfg").touch()
    found = find_runs(desk.root)
    assert (found[0], found[-1], len(found)) == (desk.record, desk.baseline, 9)


def test_several_latest_runs_are_listed_as_choices(desk):
    Project.sample(desk.root.parent, "tampered-recipes")
    with pytest.raises(UserError, match=r"(?s)2 latest runs.*desk.*recipes"):
        load_run(desk.root.parent)


def test_an_empty_folder_says_where_it_looked(tmp_path):
    with pytest.raises(UserError, match=r"No run found in .*runrecord\.json.*--demo"):
        load_run(tmp_path)


def test_the_config_is_the_one_that_rebuilds_the_digest(root):
    project = Project.create(root, rows([1, 0]))
    shutil.copyfile(project.config, root / "nightly.yml")
    project.configure(lambda config: config.update(run={"id": "other"}, metrics=[metric("other")]))
    report = project.load()
    assert (report.project.config_path.name, report.status) == ("nightly.yml", "verified")


def test_reports_moved_out_of_the_project(tmp_path):
    project = Project.create(tmp_path / "evals", rows([1, 0]))
    shutil.move(project.root / "reports", tmp_path / "out")
    assert load_run(tmp_path / "out").status == "verified"


@pytest.mark.parametrize("piece", [1, 7, 64, 700, 5000])
@pytest.mark.parametrize("layout", [{"indent": 2, "sort_keys": True}, {"separators": (",", ":")}, {"indent": "\t"}])
def test_any_layout_in_any_size_of_piece_gives_the_same_scores(root, piece, layout):
    tricky = {
        "value": 0.25,
        "diagnostics": [{"code": c, "severity": "info", "message": '},{"x": [' + HOSTILE} for c in "ab"],
    }
    project = Project.create(root, rows([1, tricky, None, 1e-7, 12345678] * 6))
    record = json.loads(project.record.read_text())
    project.record.write_text(json.dumps({"scores": record["scores"]} | record | {"later": 1234567}, **layout))
    run = read_record(project.record, piece)
    assert [run.scores.score(row) for row in range(30)] == record["scores"]
    assert run.fields["later"] == 1234567


def test_what_evaluators_and_later_releases_add_is_kept(root):
    loose = note("x", message=7) | {"evaluator_version": [1], "evidence_refs": [7], "later": {"ratio": float("inf")}}
    report = Project.create(root, rows([loose])).forge(lambda record: record.update({"later\ud83d": 1})).load()
    assert report.status == "verified"
    assert report.scores.score(0).items() >= loose.items()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"value": 0.0', '"value": NaN', r"scores\[1\]\.value: should be a finite number"),
        ('"value": 0.0', '"value": false', r"scores\[1\]\.value: should be a finite number"),
        ('"value": 0.0', '"value": ' + "9" * 400, r"scores\[1\]\.value: should be a finite number"),
        ('"status": "error"', '"status": "fine"', r"scores\[2\]\.status: should be one of"),
        ('"value": null', '"value": 0', r"scores\[2\]\.value: should be null"),
        ('"included_count": 2', '"included_count": "2"', r"scorecard\.metrics\[0\]\.included_count"),
        ('"run_id": "suite",', '"run_id": "suite"', r"line \d+, column 3: not JSON"),
        ('"scores"', '"results"', "no scores list"),
    ],
)
def test_a_bad_record_names_the_place_and_the_cause(root, old, new, message):
    project = Project.create(root, rows([1, 0, None]))
    project.record.write_text(project.record.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=rf"runrecord\.json: .*{message}"):
        project.load()


def test_a_record_that_was_cut_short_says_so(desk):
    desk.record.write_text(desk.record.read_text()[:200_000])
    with pytest.raises(InputError, match="cut short"):
        desk.load()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("metrics: [\n", "line 2"), ("metrics:\n- name: a\n", "metrics[0].evaluator_ref: missing"), ("", "empty")],
)
def test_a_broken_config_does_not_keep_the_run_from_opening(desk, text, cause):
    desk.config.write_text(text)
    report = desk.load()
    assert (report.status, report.metrics["right_action"].measured.n) == ("unconfirmed", 195)
    assert cause in next(check.message for check in report.checks if check.check == "config")


def test_files_saved_with_a_bom_and_crlf_are_the_same_run(desk):
    identity = desk.load().identity
    for file in (path for path in desk.root.rglob("*") if path.is_file() and path.suffix != ".pyc"):
        bom = b"" if file.suffix == ".md" else b"\xef\xbb\xbf"  # to EvalGlass, a BOM is part of a rubric's text
        file.write_bytes(bom + file.read_bytes().replace(b"\n", b"\r\n"))
    report = desk.load()
    assert (doubts(report), report.notices, report.identity) == (set(), (), identity)


def test_an_older_record_gets_derived_estimates_and_clusters(root):
    project = Project.create(root, rows([1, 1, note("weak")]))
    report = project.forge(
        lambda r: [r["scorecard"].pop(key) for key in ("estimates", "clusters", "populations")]
    ).load()
    assert (report.status, report.metrics["correct"].is_derived) == ("verified", True)
    assert report.metrics["correct"].measured.interval.method == "wilson"
    assert [(cluster.code, cluster.count) for cluster in report.clusters] == [("weak", 1)]


def test_a_rerun_with_the_same_result_has_its_own_time_and_a_copy_keeps_the_old_one(desk):
    assert desk.load().ref.time == datetime.fromisoformat("2026-12-14T16:31:00+00:00").timestamp()
    later = desk.record.stat().st_mtime + 60
    os.utime(desk.record, (later, later))
    assert desk.load().ref.time == pytest.approx(later)


def test_a_field_that_only_one_score_of_a_batch_has_is_kept(root):
    project = Project.create(
        root, rows([1] * 20 + [{"value": 1, "novel": [1]}, {"value": 0, "provenance": None}] + [1] * 3000)
    )
    scores = project.load().scores
    assert [scores.extras(row) for row in (19, 20, 21)] == [{}, {"novel": [1]}, {"provenance": None}]


@pytest.mark.parametrize("later", ["abcd", "acbd", "bcde", "aabd", "dcba"])
def test_a_batch_keeps_its_ids_whether_or_not_it_repeats_an_earlier_order(root, later):
    def batch(name, ids):
        return [{"metric": name, "example_id": one, "status": "scored", "validity": "valid", "value": 1} for one in ids]

    table = fold_scores([batch("first", "abcd"), batch("second", later)], root)
    assert "".join(table.example[place] for place in range(8)) == "abcd" + later
