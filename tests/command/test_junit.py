"""JUnit XML from `diff` and `gate`: it fails exactly when they do, and what was not tested is never a pass."""

from xml.etree import ElementTree

import pytest

from tests.support.commands import run
from tests.support.logs import inspect_log
from tests.support.projects import GATE, SAMPLES, Project, metric, rows
from tests.support.settings import settle, table


def cases(*arguments):
    """Returns each case's result by its name, after checking the file against its totals and the exit code."""
    done = run(*arguments, "--format", "junit")
    (suite,) = ElementTree.fromstring(done.out.encode())
    results = {case.get("name"): case[0].tag.replace("system-out", "pass") for case in suite.iter("testcase")}
    counts = [len(results), *(list(results.values()).count(result) for result in ("failure", "skipped"))]
    assert [int(suite.get(key)) for key in ("tests", "failures", "skipped")] == counts
    assert done.code == ("failure" in results.values())
    return results


def test_every_format_has_a_failing_case_for_each_open_concern(sample):
    codes = [concern["code"] for concern in run("diff", sample.path, "--json").json["concerns"]]
    failing = [name for name, result in cases("diff", sample.path).items() if result == "failure"]
    assert [name.split()[1].removesuffix(":") for name in failing if name.startswith("concern")] == codes != []


def test_a_review_has_a_case_for_each_gate_and_concern_and_a_waived_one_is_skipped(root):
    settle(root, table("match", at_least=0.8))
    inspect_log(root, "C" * 30, 1)
    inspect_log(root, "I" * 15 + "C" * 15, 2)
    about_the_fall = ["concern verdict_red: match", "concern regression: match", "gate: match"]
    assert cases("diff", root) == {
        "recommendation": "failure",
        **dict.fromkeys(about_the_fall, "failure"),
        "not checked": "skipped",
    }
    waived = cases("diff", root, "--allow", "verdict_red", "--allow", "regression")
    assert waived == {"recommendation": "pass", **dict.fromkeys([*about_the_fall, "not checked"], "skipped")}


def test_an_informational_gate_is_skipped():
    results = cases("gate", SAMPLES / "library-desk")
    assert [results[f"gate: {name}"] for name in ("right_action", "cites_rule", "helpfulness")] == [
        "failure",
        "pass",
        "skipped",
    ]


@pytest.mark.parametrize(("pattern", "result"), [("C" * 30, "pass"), ("C" * 15 + "E" * 15, "failure")])
def test_a_gate_passes_or_fails_and_a_blocked_one_fails(root, pattern, result):
    settle(root, table("match", at_least=0.8))
    assert cases("gate", inspect_log(root, pattern)) == {"verdict": result, "gate: match": result}


def test_no_gate_of_a_contradicted_run_passes(root):
    project = Project.create(root, rows([1] * 30), [metric(**GATE, threshold=0.5)])
    assert cases("gate", root)["gate: correct"] == "pass"
    project.forge(lambda record: record["scorecard"]["metrics"][0].update(value=0.9))
    assert cases("gate", root) == {"verdict": "failure", "gate: correct": "skipped"}


def test_a_name_that_xml_cannot_hold_stays_text(root):
    Project.create(root, rows([0] * 3), [metric(name="]]><a>&\x1b\uffff", **GATE, threshold=0.5)])
    assert cases("gate", root)["gate: ]]><a>&\\x1b\\uffff"] == "failure"


def test_a_review_of_the_baselines_own_run_is_no_pass(root):
    settle(root, "")
    inspect_log(root, "C" * 30)
    assert run("promote", root, "--yes").code == 0
    assert cases("diff", root)["recommendation"] == "skipped"
