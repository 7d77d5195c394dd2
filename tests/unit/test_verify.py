"""Honest runs verify, whatever became of their project; forged ones never do."""

import json
import shutil

import pytest

from evalglass_tui.api import find_runs
from tests.support.loading import load_run
from tests.support.projects import GATE, SAMPLES, Project, doubts, metric, note, row, rows


def card(record):
    return record["scorecard"]


def make_green(record):
    verdict = card(record)["verdict"]
    verdict.update(verdict="pass", ci_should_fail=False, reasons={})
    verdict.update(passing_gates=verdict["failing_gates"] + verdict["passing_gates"], failing_gates=[])


def test_the_samples_are_what_they_say():
    statuses = {(path.relative_to(SAMPLES).parts[0], load_run(path).status) for path in find_runs(SAMPLES)}
    assert {("library-desk", "verified"), ("tampered-recipes", "contradicted")} <= statuses
    assert ("library-desk", "unconfirmed") not in statuses


FORGERIES = {
    "aggregate": lambda r: card(r)["metrics"][0].update(value=0.99),
    "population": lambda r: card(r)["populations"][0].update(available=500),
    "estimate": lambda r: card(r)["estimates"][0].update(n_effective=2000),
    "interval": lambda r: card(r)["estimates"][4]["interval"].update(upper=1050.0),
    "clusters": lambda r: card(r)["clusters"].pop(0),
    "judge_evidence": lambda r: r["evidence"][0].update(parsed_value=0.123),
    "authority": lambda r: card(r)["authority"]["helpfulness"].update(can_gate=True, level="gating", reasons=[]),
    "gate": lambda r: (
        card(r)["verdict"]["informational_metrics"].remove("reply_ms")
        or card(r)["verdict"]["passing_gates"].append("reply_ms")
    ),
    "verdict": lambda r: card(r)["verdict"].update(ci_should_fail=False),
    "comparability": lambda r: r["comparable"]["baseline"]["dimensions"].update(dataset="0"),
    "delta_outcome": lambda r: card(r)["comparison"]["comparison"]["deltas"]["right_action"].update(
        outcome="improvement"
    ),
    "examples": lambda r: r["scores"].pop(3),
    "sections": lambda r: card(r)["estimates"].pop(),
    "metric_list": lambda r: card(r)["metrics"].pop(),
}


@pytest.mark.parametrize("check", FORGERIES)
def test_a_resealed_forgery_is_contradicted_by_the_right_check(desk, check):
    assert (check, "contradicted") in doubts(desk.forge(FORGERIES[check]).load())


def test_a_check_reports_stored_and_recomputed_values():
    report = load_run(SAMPLES / "tampered-recipes")
    check = next(check for check in report.checks if check.check == "aggregate")
    assert (check.stored["value"], check.recomputed["value"]) == (28 / 30, 24 / 30)
    assert (report.verdict, report.recomputed_verdict) == ("pass", "fail")


def test_a_gate_that_some_policy_would_pass_is_only_unconfirmed(root):
    project = Project.create(root, rows([1, 1, 1]), [metric(**GATE, threshold=0.9, decision_policy={})])
    assert project.load().metrics["correct"].gate.result == "fail"
    assert doubts(project.forge(make_green).load()) == {("gate", "unconfirmed")}


def test_a_gate_that_no_policy_would_pass_is_contradicted(root):
    project = Project.create(root, rows([0] * 20), [metric(**GATE, threshold=0.9)])
    assert doubts(project.forge(make_green).load()) == {("gate", "contradicted")}


def test_without_a_config_a_narrow_bound_may_be_a_clamp_but_a_wide_one_cannot(root):
    project = Project.create(root, rows([0.1, 0.9]), [metric(score_type="continuous", score_range=[0, 1])])
    project.config.unlink()
    assert ("interval", "unconfirmed") in doubts(project.load())
    project.forge(lambda r: card(r)["estimates"][0]["interval"].update(upper=50.0))
    assert ("interval", "contradicted") in doubts(project.load())


def test_the_seal(desk):
    desk.record.write_text(desk.record.read_text().replace("Does what", "Did what", 1))
    assert doubts(desk.load()) == {("seal", "contradicted")}
    (desk.latest / "run.complete").unlink()
    assert doubts(desk.load()) == {("seal", "unconfirmed")}


def test_a_baseline_that_was_written_out_again_is_still_sealed(desk):
    record = json.loads(desk.baseline.read_text())
    record["scores"][0]["value"] = int(record["scores"][0]["value"])
    desk.baseline.write_text(json.dumps(record))
    assert load_run(desk.baseline).status == "verified"
    record["evidence"][0]["rationale"] = "edited"
    desk.baseline.write_text(json.dumps(record))
    assert doubts(load_run(desk.baseline)) == {("seal", "unconfirmed")}


def replace_baseline_and_history(project):
    project.copy_to_baseline()
    shutil.rmtree(project.root / "reports/.series")


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda p: p.set_metric(threshold=0.1), "unconfirmed"),
        (lambda p: p.set_metric(direction="lower_is_better"), "unconfirmed"),
        (lambda p: p.set_metric(decision_policy={"decision_statistic": "point"}), "unconfirmed"),
        (lambda p: p.set_metric(calibration="absent.json"), "unconfirmed"),
        (lambda p: p.configure(lambda c: c["datasets"][0].update(status="retired")), "unconfirmed"),
        (lambda p: p.configure(lambda c: c.update(traces=[{"path": "t", "data_policy": "permitted"}])), "unconfirmed"),
        (lambda p: p.configure(lambda c: c.update(judge={"adapter": "command"})), "unconfirmed"),
        (replace_baseline_and_history, "unconfirmed"),
        (lambda p: p.copy_to_baseline(), "verified"),
        (lambda p: p.set_metric(display={"label": "New", "order": "first"}), "verified"),
        (lambda p: shutil.rmtree(p.root / "datasets"), "verified"),
        (lambda p: (p.root / "rubrics/helpfulness.md").write_text("Be kind."), "verified"),
    ],
)
def test_an_honest_run_is_never_contradicted_by_a_later_change(desk, change, status):
    change(desk)
    assert desk.load().status == status


def test_clusters_take_the_worst_severity_and_its_least_message(root):
    twice = {
        "value": 0,
        "diagnostics": note("a", "error", "zebra")["diagnostics"] + note("a", "info", "ant")["diagnostics"],
    }
    report = Project.create(root, rows([note("b"), note("b"), note("b"), twice, note("a", "error", "yak")])).load()
    found = [(c.code, c.severity, c.count, c.message) for c in report.clusters]
    assert found == [("a", "error", 2, "yak"), ("b", "warning", 3, "something is off")]


def test_the_last_duplicate_is_paired_and_unscored_items_drop_out(root):
    project = Project.create(root, rows([0, 0, 1, 0])).copy_to_baseline()
    report = project.run([*rows([0, 1, None, 0]), row(0, 1)]).load()
    delta = report.metrics["correct"].delta
    assert (report.status, delta.n_paired, delta.delta) == ("verified", 3, pytest.approx(2 / 3))
