"""Ontave trials in the commands."""

import json

import pytest

from tests.support.commands import run
from tests.support.projects import SAMPLES, Project, rows
from tests.support.trials import forge, sample_trials


@pytest.fixture
def top(root):
    return sample_trials(root)


def test_verify_takes_trials_beside_runs_and_passes_over_other_tools_files(top):
    Project.create(top / "evals", rows([1]))
    for name, text in (("other-tool", '{"accuracy": 0.9}'), ("cut-short", '{"report": {"suiteHash": ')):
        (top / name).mkdir()
        (top / name / "evaluation.json").write_text(text)
    done = run("verify", "--json", top)
    found = [(row["run_id"], row["status"]) for row in done.json["runs"] if row["kind"] == "trial"]
    assert (done.code, found) == (
        2,
        [(None, "unreadable"), ("revised-suite", "verified"), ("strict-suite", "verified")],
    )


def test_diff_recommends_only_a_passing_verified_trial(top):
    def advice(name, *flags):
        done = run("diff", top / name, "--format", "json", *flags)
        result = done.json
        return done.code, result["recommendation"], [concern["code"] for concern in result["concerns"]]

    assert advice("revised-suite") == (0, "promote", [])
    assert advice("strict-suite") == (1, "reject", ["verdict_red", "no_improvement"])
    assert advice("revised-suite", "--parent", top / "strict-suite") == (1, "review", ["rules_changed"])
    forge(top / "strict-suite", lambda e, r: e.update(passed=True))
    assert advice("revised-suite", "--parent", top / "strict-suite")[1] == "reject"
    (top / "revised-suite/parent.json").unlink()
    assert advice("revised-suite") == (1, "review", ["unconfirmed"])


def test_show_gives_each_lists_rates_and_unknown_usage(top):
    shown = run("show", "--json", top / "strict-suite/evaluation.json").json
    parent, candidate = (shown["tasks"][1][side] for side in ("parent", "candidate"))
    assert (shown["cause"], parent["usage"], candidate["lists"]["fields"]["precision"]) == ("failed_task", None, 0.75)


def test_promote_says_where_a_trial_is_published(top):
    done = run("promote", top / "revised-suite")
    assert done.code == 2
    assert "published in Ontave" in done.err


def test_a_trial_and_a_run_are_never_compared(top):
    project, trial = Project.create(top / "evals", rows([1])).root, top / "revised-suite"
    for candidate, parent, words in ((project, trial, "not an EvalGlass run"), (trial, project, "not an Ontave trial")):
        done = run("diff", candidate, "--parent", parent)
        assert done.code == 2
        assert words in done.err


def test_each_task_is_an_item_scored_as_recomputed(top):
    forge(top / "strict-suite", lambda e, r: r["outcomes"][1].update(candidate=1, passed=True))
    (failing,) = map(
        json.loads, run("items", top / "strict-suite", "--filter=is:failing", "--format=jsonl").out.splitlines()
    )
    assert (failing["example_id"], failing["value"], failing["metadata"]) == (
        "cracked-spine",
        0,
        {"kind": "extract", "parent": "fail"},
    )
    assert "Send it for rebinding" in failing["input"]


def test_an_edited_task_is_found_and_the_evidence_is_named_as_not_checked():
    revised, strict = (SAMPLES / "damage-trials" / name for name in ("revised-suite", "strict-suite"))
    done = run("items", revised, "--parent", strict, "--filter", "is:edited", "--format", "jsonl")
    assert [json.loads(row)["example_id"] for row in done.out.splitlines()] == ["cracked-spine"]
    assert "not checked: changes to the evidence" in done.err
