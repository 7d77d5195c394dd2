"""The Python interface gives what the commands give, and the manual's examples of it run."""

import json
import re
import subprocess
import sys

import pytest

from evalglass_tui.api import RunReport, UserError, load_run, review
from tests.support.commands import run
from tests.support.logs import inspect_log
from tests.support.projects import SAMPLES

TOP = SAMPLES.parent
MANUAL = re.findall(
    r"```python\n(.*?)```", (TOP / "docs/reference/python-api.md").read_text(encoding="utf-8"), re.DOTALL
)


@pytest.fixture
def fallen(root):
    inspect_log(root, "C" * 30, 1)
    inspect_log(root, "I" * 15 + "C" * 15, 2)
    return root


def test_items_are_the_json_lines_of_the_command(sample):
    loaded = load_run(sample.path)
    assert isinstance(loaded, RunReport)
    for query in ("", "is:failing"):
        lines = run("items", sample.path, "--filter", query, "--format", "jsonl").out.splitlines()
        assert loaded.items(query) == list(map(json.loads, lines)) != []


def test_a_review_is_that_of_the_command(sample):
    found = review(sample.path)
    printed = run("diff", sample.path, "--json").json
    assert (found.recommendation, bool(found)) == (sample.recommendation, False)
    assert (found.headline, found.metrics) == (printed["headline"], printed["metrics"])
    keys = ("code", "message", "metrics", "waiver")
    assert list(map(vars, found.concerns)) == [{key: own[key] for key in keys} for own in printed["concerns"]]


def test_items_can_be_paired_with_a_parent(fallen):
    worse = load_run(fallen).items("metric:match is:worse")
    assert {(item["move"], item["parent_value"], item["value"]) for item in worse} == {("worse", 1, 0)}
    assert len(worse) == 15
    assert (
        load_run(fallen / "day-1.eval").items("id:0 metric:match", parent=fallen / "day-2.eval")[0]["move"] == "better"
    )


def test_a_slip_in_a_filter_is_not_silent(fallen):
    with pytest.warns(UserWarning, match="mach"):
        assert load_run(fallen).items("metric:mach is:failing") == []
    with pytest.raises(UserError):
        load_run(fallen).items("is:faling")


@pytest.mark.parametrize("allow", ["regression", ["regression:match"]])
def test_a_review_is_true_once_its_concerns_are_waived(fallen, allow):
    found = review(fallen, allow=allow)
    assert found
    assert (found.concerns, [concern.code for concern in found.waived]) == ([], ["regression"])


@pytest.mark.parametrize(
    ("name", "outcome"), [("library-desk", "fail"), ("tampered-recipes", "contradicted"), ("room-booking", None)]
)
def test_a_runs_outcome_is_that_of_gate(name, outcome):
    assert load_run(SAMPLES / name).outcome == outcome


def test_the_options_of_a_review(fallen):
    backwards = fallen / "day-1.eval", fallen / "day-2.eval"
    assert review(*backwards).metrics["match"]["delta"] == 0.5
    codes = [concern.code for concern in review(fallen, previous=True, require_improvement=True).concerns]
    assert codes == ["regression", "no_improvement"]


@pytest.mark.parametrize(
    "options", [{}, {"allow": ["regresion"]}, {"base": ""}, {"parent": ""}, {"previous": True, "base": "main"}]
)
def test_a_review_that_cannot_be_made_raises(root, options):
    for day in (1, 2) if options else (1,):
        inspect_log(root, "CC", day)
    with pytest.raises(UserError):
        review(root, **options)


def test_the_manuals_scripts_print_what_their_comments_say(monkeypatch, capsys):
    monkeypatch.chdir(TOP)
    scripts = [code for code in MANUAL if "def test_" not in code]
    assert any("pandas.DataFrame(" in code for code in scripts)
    for code in scripts:
        exec(code, {})
        printed = capsys.readouterr().out.splitlines()
        promised = re.findall(r"print\(.*  # (.*)", code)
        assert promised
        assert [words for words in promised if words not in printed] == []


def test_the_manuals_test_fails_with_all_its_reasons_however_it_asserts(fallen):
    (test,) = [code for code in MANUAL if "def test_" in code]
    test = test.replace('"logs"', repr(str(fallen)))
    others = f"""
def test_by_its_recommendation():
    assert review({str(fallen)!r}).recommendation == "promote"

def test_with_a_waiver():
    assert review({str(fallen)!r}, allow="regression")
"""
    (fallen.parent / "test_evals.py").write_text(test + others, encoding="utf-8")
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_evals.py"]
    out = subprocess.run(argv, cwd=fallen.parent, capture_output=True, encoding="utf-8").stdout
    assert "2 failed, 1 passed" in out
    assert "assert <reject: Do not promote: match got worse." in out
    reason = "- match got worse: by 0.5, with 15 examples worse and 0 better, which is beyond noise."
    assert len([text for text in out.splitlines() if text.startswith(reason)]) == 2
