"""The user's gates, and the command that holds a run to them. Wilson's bounds are worked out by hand."""

import os

import pytest

from tests.support.commands import run
from tests.support.logs import (
    LOG_OF,
    METRIC_OF,
    inspect_log,
    inspect_samples,
    lm_eval_log,
    promptfoo_log,
    promptfoo_rows,
)
from tests.support.projects import SAMPLES, Project, row
from tests.support.settings import codes, pattern, settle, table


def gate_of(root, signs, metric="match", **keys):
    inspect_log(settle(root, table(metric, **keys)), signs)
    done = run("gate", root, "--json")
    assert done.code == (done.json["outcome"] != "pass")
    return done.json["metrics"][metric]


@pytest.mark.parametrize("runner", LOG_OF)
@pytest.mark.parametrize(("floor", "code"), [(0.82, 0), (0.83, 1)])
def test_a_floor_reads_the_lower_bound(root, runner, floor, code):
    """For 90 of 100 that is 0.8256."""
    LOG_OF[runner](settle(root, table(METRIC_OF[runner], at_least=floor)), pattern(90, 100))
    for form in ("text", "json", "markdown"):
        assert run("gate", root, "--format", form).code == code
    assert run("show", root, "--json").json["verdict"] == run("verify", root, "--json").json["runs"][0]["verdict"]
    assert "your gate: its lower bound, 0.826" in run("gate", root).out


@pytest.mark.parametrize(("ceiling", "result"), [(0.18, "pass"), (0.17, "fail")])
def test_a_ceiling_reads_the_upper_bound(root, ceiling, result):
    """For 10 of 100 that is 0.1744."""
    assert gate_of(root, pattern(10, 100), direction="lower", at_most=ceiling)["gate"] == result


def test_a_value_that_is_on_its_threshold_passes(root):
    tests = promptfoo_rows("CCC")
    for test in tests:
        test["namedScores"] = {"similar": 0.7}  # their mean is 0.6999999999999998
    promptfoo_log(settle(root, table("similar", at_least=0.7, statistic="point")), tests)
    assert run("gate", root, "--json").json["metrics"]["similar"]["gate"] == "pass"


@pytest.mark.parametrize(
    ("signs", "keys", "result"),
    [
        (pattern(90, 100, errors=10), {"at_least": 0.82}, "pass"),  # as 90 of 100
        (pattern(90, 100, errors=10), {"at_least": 0.83}, "blocked"),  # although 90 of 90 gives 0.959
        (pattern(90, 100, errors=10), {"at_least": 0.83, "max_unscored": 0.1}, "pass"),
        (pattern(90, 100, errors=10), {"at_least": 0.83, "max_unscored": 0.09}, "blocked"),
        (pattern(30, 100, errors=1), {"at_least": 0.8}, "fail"),
        (pattern(0, 100, errors=10), {"direction": "lower", "at_most": 0.17}, "blocked"),
        ("CE " * 50, {"at_least": 0.8}, "blocked"),  # every example has a score, and half of the epochs have none
        ("EEE", {"at_least": 0.1}, "blocked"),
    ],
)
def test_what_is_unscored_cannot_flatter_a_gate(root, signs, keys, result):
    assert gate_of(root, signs, **keys)["gate"] == result


def test_errors_cannot_flatter_a_ceiling_on_usage(root):
    assert gate_of(root, "CCCC", "usage/tokens", at_most=100)["gate"] == "pass"
    assert gate_of(root, "CCCE", "usage/tokens", at_most=100)["gate"] == "blocked"


def test_what_it_takes_to_pass_counts_the_unscored_as_failing(root):
    """88 of 100 is the least with a lower bound over 0.8: 0.8019."""
    inspect_log(settle(root, table("match", at_least=0.8)), pattern(70, 100, errors=5))
    assert "To pass, fix 18 of the 25 failures" in run("gate", root).out


@pytest.mark.parametrize(
    ("signs", "query", "result", "reason"),
    [
        ("CICI", "meta.side:0", "pass", None),
        ("CIII", "meta.side:0", "fail", "must_pass_fails"),
        ("CIEI", "meta.side:0", "blocked", "must_pass_unscored"),
        ("CC II CI", "meta.side:0", "fail", "must_pass_fails"),
        ("CC II CE", "meta.side:0", "blocked", "must_pass_unscored"),
        ("CCCC", "meta.sied:0", "blocked", "must_pass_keeps_nothing"),
        ("CIII", 'input:"riddle 0"', "pass", None),
    ],
)
def test_examples_that_must_pass(root, signs, query, result, reason):
    found = gate_of(root, signs, must_pass=query)
    assert (found["gate"], found["reasons"]) == (result, [reason] if reason else [])


def test_nothing_passes_where_nothing_says_what_a_pass_is(root):
    assert gate_of(root, "II", direction="none", must_pass="id:0")["reasons"] == ["must_pass_has_no_rule"]


def test_a_figure_with_no_interval_needs_the_point_statistic(root):
    lm_eval_log(root, pattern(9, 10), edit=lambda results: results["results"].update(quiz={"rouge,none": 0.9}))
    for file in root.glob("samples*"):
        file.unlink()
    blocked = run("gate", settle(root, table("quiz/*", at_least=0.5)))
    assert blocked.code == 1
    assert 'set statistic = "point"' in blocked.out
    passed = run("gate", settle(root, table("quiz/*", at_least=0.5, statistic="point")))
    assert passed.code == 0
    assert "not all of the run could be recomputed" in passed.out


def test_a_percentage_for_a_rate_is_pointed_out(root):
    inspect_log(settle(root, table("match", direction="lower", at_most=5)), "CCCI")
    assert "A rate of 5% is written 0.05" in run("gate", root, "--json").json["notices"][0]


def test_a_percentage_is_refused_where_the_name_says_that_it_is_a_rate(root):
    tests = [test | {"namedScores": {"error_rate": 1}} for test in promptfoo_rows("CC")]
    promptfoo_log(settle(root, table("error_rate", at_most=5)), tests)
    assert run("gate", root).code == 2


def test_an_unfinished_or_contradicted_run_never_passes(root):
    settle(root, table("match", at_least=0.1))
    inspect_log(root, pattern(50, 50), planned=60, ends=False)
    assert run("gate", root, "--json").json["outcome"] == "unfinished"
    assert run("show", root, "--json").json["verdict"] == "blocked"
    inspect_log(
        root, pattern(49, 50), edit=lambda log: log["results"]["scores"][0]["metrics"]["accuracy"].update(value=1)
    )
    assert run("gate", root).code == 1
    assert run("show", root, "--json").json["verdict"] is None


def test_with_no_gate_there_is_no_pass(root):
    inspect_log(root, "CC")
    assert run("gate", root).code == 2
    done = run("gate", settle(root, table("match", only="sales", at_least=0.1)))
    assert done.code == 2
    assert "only for sales" in done.err
    assert run("gate", SAMPLES / "library-desk").code == 1
    assert run("gate", SAMPLES / "parcel-replies").code == 0


def test_a_review_rejects_a_red_gate_although_nothing_moved(root):
    for day in (1, 2):
        inspect_log(root, pattern(30, 100), day)
    assert codes(settle(root, table("match", at_least=0.8))) == ["verdict_red"]


def test_easy_new_examples_do_not_carry_a_gate(root):
    inspect_log(root, pattern(7, 10))
    inspect_log(root, inspect_samples(pattern(7, 10) + "C" * 9), when=2)
    assert codes(settle(root, table("match", at_least=0.8, statistic="point"))) == ["passes_by_additions"]


def test_examples_must_pass_in_an_evalglass_run_too(root):
    Project.create(root, [row(n, n % 2, metadata={"side": n % 2}) for n in range(4)])
    assert run("gate", root).code == 2
    assert run("gate", settle(root, table("correct", must_pass="meta.side:1"))).code == 0
    assert run("gate", settle(root, table("correct", must_pass="meta.side:0"))).code == 1
    assert run("verify", root).code == 0  # what the run recorded is still true


def test_a_stale_run_does_not_pass(root):
    inspect_log(settle(root, table("match", at_least=0.1) + "[review]\napplication = 'app.py'") / "logs", "CCCC")
    (root / "app.py").touch()
    os.utime(root / "app.py", (4e9, 4e9))
    done = run("gate", root, "--json")
    assert (done.code, done.json["outcome"]) == (1, "stale")


def test_a_slip_in_only_is_pointed_out(root):
    tables = "[[metrics.match]]\nat_least = 0.1\n[[metrics.match]]\nonly = 'timetabel'\nat_least = 0.99\n"
    inspect_log(settle(root, tables), "CCCI")
    assert "Did you mean timetable?" in run("gate", root, "--json").json["notices"][0]
