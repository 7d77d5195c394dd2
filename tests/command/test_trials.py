"""Ontave trials in the commands."""

import json

import pytest

from tests.support.projects import Project, command, rows
from tests.support.trials import forge, sample_trials


@pytest.fixture
def top(root):
    return sample_trials(root)


def test_verify_takes_trials_beside_runs_and_passes_over_other_tools_files(top):
    Project.create(top / "evals", rows([1]))
    for name, text in (("other-tool", '{"accuracy": 0.9}'), ("cut-short", '{"report": {"suiteHash": ')):
        (top / name).mkdir()
        (top / name / "evaluation.json").write_text(text)
    done = command("verify", "--json", top)
    found = [(row["run_id"], row["status"]) for row in json.loads(done.stdout)["runs"] if row["kind"] == "trial"]
    assert (done.returncode, found) == (
        2,
        [(None, "unreadable"), ("revised-suite", "verified"), ("strict-suite", "verified")],
    )


def test_diff_recommends_only_a_passing_verified_trial(top):
    def advice(name, *flags):
        done = command("diff", top / name, "--format", "json", *flags)
        result = json.loads(done.stdout)
        return done.returncode, result["recommendation"], [concern["code"] for concern in result["concerns"]]

    assert advice("revised-suite") == (0, "promote", [])
    assert advice("strict-suite") == (1, "reject", ["verdict_red", "no_improvement"])
    assert advice("revised-suite", "--parent", top / "strict-suite") == (1, "review", ["rules_changed"])
    forge(top / "strict-suite", lambda e, r: e.update(passed=True))
    assert advice("revised-suite", "--parent", top / "strict-suite")[1] == "reject"
    (top / "revised-suite/parent.json").unlink()
    assert advice("revised-suite") == (1, "review", ["unconfirmed"])


def test_show_gives_each_lists_rates_and_unknown_usage(top):
    shown = json.loads(command("show", "--json", top / "strict-suite/evaluation.json").stdout)
    parent, candidate = (shown["tasks"][1][side] for side in ("parent", "candidate"))
    assert (shown["cause"], parent["usage"], candidate["lists"]["fields"]["precision"]) == ("failed_task", None, 0.75)


@pytest.mark.parametrize(("name", "words"), [("promote", "published in Ontave"), ("items", "is an Ontave trial")])
def test_commands_that_need_a_run_say_so(top, name, words):
    done = command(name, top / "revised-suite")
    assert (done.returncode, words in done.stderr) == (2, True)
