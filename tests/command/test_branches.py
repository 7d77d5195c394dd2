"""diff --base: a branch is reviewed against what is committed, and approves its own concerns in sight of all."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from tests.support.commands import launch, run
from tests.support.logs import inspect_log, inspect_samples
from tests.support.projects import Project, row
from tests.support.settings import FILE, codes, pattern, settle, table


class Checkout:
    """A repository whose main branch has a baseline of 36 right answers in 40, and which is on a branch of its own."""

    def __init__(self, root, kind):
        self.root = root
        self._day = 0
        self.project = Project.create(root, [row(0, 1)]) if kind == "evalglass" else None
        self.metric = "correct" if self.project else "match"
        settle(root)
        (root / ".gitignore").write_text("logs/\nreports/\n")
        self.git("init", "-b", "main")
        self.evaluate(36)
        self.promote()
        self.git("checkout", "-b", "work")

    def git(self, *arguments):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", "-C", self.root, *who, *arguments], check=True, capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "A step")

    def evaluate(self, right, edited_gold=0):
        self._day += 1
        if self.project:
            self.project.run(
                [
                    row(n, int(n < right), output=f"{n} {self._day}", reference=f"gold {n < edited_gold}")
                    for n in range(40)
                ]
            )
            return
        samples = [
            one | ({"target": "es"} if n < edited_gold else {})
            for n, one in enumerate(inspect_samples(pattern(right, 40)))
        ]
        shutil.rmtree(self.root / "logs", ignore_errors=True)
        inspect_log(self.root / "logs", samples, self._day)

    def promote(self, *flags):
        done = run("promote", self.root, "--yes", *flags)
        assert done.code == 0, done.err
        self.commit()

    def review(self):
        """The codes of the open concerns, and of those that are approved."""
        return tuple(codes(self.root, "--base", "main", key=key) for key in ("concerns", "waived"))


@pytest.fixture(params=["evalglass", "inspect"])
def branch(request, root):
    return Checkout(root, request.param)


@pytest.fixture
def log_branch(root):
    return Checkout(root, "inspect")


def test_a_promotion_approves_what_it_waived_and_the_change_is_still_shown(branch):
    branch.evaluate(40, edited_gold=2)
    assert branch.review() == (["reference_changed"], [])
    assert "--base main --allow reference_changed:" in run("diff", branch.root, "--base", "main").err
    branch.promote("--allow", "reference_changed")
    branch.evaluate(40, edited_gold=2)
    assert branch.review() == ([], ["reference_changed"])
    assert run("diff", branch.root, "--base", "main", "--json").json["metrics"][branch.metric]["better"] == 4
    comment = run("diff", branch.root, "--base", "main", "--format", "markdown")
    assert comment.code == 0
    assert "Approved in this change" in comment.out


def test_an_approval_outlives_a_second_promotion_and_covers_no_later_edit(branch):
    branch.evaluate(36, edited_gold=2)
    branch.promote("--allow", "reference_changed")
    branch.evaluate(37, edited_gold=2)
    branch.promote()
    assert branch.review() == ([], ["reference_changed"])
    branch.evaluate(37, edited_gold=9)
    assert branch.review() == (["reference_changed"], ["reference_changed"])


def test_an_approval_ends_with_its_branch(branch):
    branch.evaluate(36, edited_gold=2)
    branch.promote("--allow", "reference_changed")
    branch.git("branch", "-f", "main")
    branch.evaluate(36, edited_gold=9)
    assert branch.review() == (["reference_changed"], [])


def test_a_baseline_that_was_made_afresh_approves_nothing(log_branch):
    shutil.rmtree(log_branch.root / "baselines")
    log_branch.evaluate(20)
    log_branch.promote()
    assert log_branch.review() == (["regression"], [])
    log_branch.promote("--base", "main", "--allow", "regression")
    assert log_branch.review() == ([], ["regression"])


def test_a_branch_that_is_behind_is_reviewed_against_the_newer_baseline(log_branch):
    log_branch.git("checkout", "main")
    log_branch.evaluate(36, edited_gold=2)
    log_branch.promote("--allow", "reference_changed")
    log_branch.git("checkout", "work")
    log_branch.evaluate(36, edited_gold=2)
    assert log_branch.review() == ([], [])


def test_the_settings_at_the_base_hold_until_their_loosening_is_approved(log_branch):
    """The floor came after the last promotion, so no receipt has it."""
    settle(log_branch.root, table("match", at_least=0.9))
    log_branch.commit()
    log_branch.git("branch", "-f", "main")
    log_branch.evaluate(36)
    settle(log_branch.root, table("match", at_least=0.5))
    assert log_branch.review() == (["verdict_red", "rules_changed"], [])
    log_branch.promote("--base", "main", "--allow", "rules_changed:match")
    assert log_branch.review() == ([], ["rules_changed"])


def test_deleting_the_settings_and_the_baseline_gets_round_nothing(log_branch):
    (log_branch.root / FILE).unlink()
    shutil.rmtree(log_branch.root / "baselines")
    log_branch.evaluate(20)
    assert log_branch.review() == (["regression"], [])


def test_a_red_gate_can_be_approved(log_branch):
    settle(log_branch.root, table("match", at_least=0.9))
    log_branch.promote("--allow", "verdict_red")
    log_branch.evaluate(36)
    assert log_branch.review() == ([], ["verdict_red"])


def test_a_first_baseline_needs_approval_and_that_covers_no_later_fall(log_branch):
    shutil.rmtree(log_branch.root / "baselines")
    log_branch.commit()
    log_branch.git("branch", "-f", "main")
    assert run("diff", log_branch.root, "--base", "main").code == 2
    log_branch.promote()
    log_branch.evaluate(28)
    log_branch.promote("--allow", "regression")
    assert log_branch.review() == (["no_baseline"], [])
    log_branch.promote("--base", "main", "--allow", "no_baseline")
    log_branch.evaluate(28)
    assert log_branch.review() == ([], ["no_baseline"])
    log_branch.evaluate(2)
    assert log_branch.review() == (["regression"], ["no_baseline"])


def test_moving_the_baseline_gets_round_nothing(root):
    branch = Checkout(root, "evalglass")
    branch.project.configure(lambda config: config["baseline"].update(path="baselines/other.json"))
    branch.evaluate(2)
    branch.promote()
    assert branch.review() == (["no_baseline"], [])


def test_the_approval_of_a_red_gate_covers_only_what_was_red(log_branch):
    settle(log_branch.root, table("match", must_pass="id:35,36"))
    log_branch.promote("--allow", "verdict_red")
    assert log_branch.review() == ([], ["verdict_red"])
    log_branch.evaluate(35)
    assert log_branch.review() == (["verdict_red"], [])


def test_the_approval_of_a_stale_run_covers_no_later_edit_to_a_scorer(log_branch):
    scorer = settle(log_branch.root, "[review]\nscoring = ['scorer.py']") / "scorer.py"
    scorer.write_text("A = 1")
    log_branch.evaluate(36)
    log_branch.promote()
    log_branch.git("branch", "-f", "main")
    scorer.write_text("A = 1.0")
    os.utime(scorer, (4e9, 4e9))
    log_branch.promote("--allow", "stale_run", "--allow", "evaluator_changed")
    scorer.write_text("A = 2")
    log_branch.evaluate(36)
    assert log_branch.review() == (["evaluator_changed"], ["evaluator_changed"])


def test_the_command_in_the_comment_turns_the_job_green(log_branch, monkeypatch):
    monkeypatch.chdir(log_branch.root)
    next((log_branch.root / "baselines").glob("*.receipt.json")).unlink()
    settle(log_branch.root, table("match", at_least=0.1))
    log_branch.commit()
    log_branch.git("branch", "-f", "main")
    log_branch.evaluate(36, edited_gold=2)
    job = ("diff", "logs", "--base", "main", "--strict", "--format", "markdown")
    (command,) = (line for line in run(*job).out.splitlines() if "evalglass-tui promote" in line)
    assert "--allow unchecked" in command
    assert run(*shlex.split(command)[1:], "--yes").code == 0
    log_branch.evaluate(36, edited_gold=2)
    assert run(*job).code == 0


def test_a_shallow_clone_of_the_merge_is_enough_and_no_copy_is_left(log_branch, tmp_path, monkeypatch):
    log_branch.evaluate(40, edited_gold=2)
    log_branch.promote("--allow", "reference_changed")
    log_branch.git("checkout", "main")
    log_branch.git("merge", "--no-ff", "work", "-m", "Merge")
    log_branch.git("clone", "--depth", "2", log_branch.root.as_uri(), tmp_path / "clone")
    log = shutil.copytree(log_branch.root / "logs", tmp_path / "made")
    (tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    done = launch("diff", log, "--base", "HEAD^", "--json", env=os.environ | {"TMPDIR": str(tmp_path / "scratch")})
    assert (done.code, [concern["approved"] for concern in done.json["waived"]]) == (0, [True])
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--base", "nowhere"], "no such revision"),
        (["--base", ""], "it is empty"),
        (["--base", "main", "--previous"], "not both"),
    ],
)
def test_a_base_that_cannot_be_used_exits_2(log_branch, flags, said):
    done = run("diff", log_branch.root, *flags)
    assert done.code == 2
    assert said in done.err


def test_a_damaged_file_at_the_base_is_named_as_such(log_branch):
    settle(log_branch.root, "[metrics")
    log_branch.commit()
    settle(log_branch.root)
    assert f"{FILE} at work: " in run("diff", log_branch.root, "--base", "work").err


def test_a_waiver_from_before_the_branch_approves_nothing_in_it(log_branch):
    log_branch.evaluate(28)
    log_branch.promote("--allow", "regression")
    log_branch.git("branch", "-f", "main")
    log_branch.evaluate(26)
    log_branch.promote("--allow", "inconclusive")
    log_branch.evaluate(24)  # neither step is beyond noise, and the two together are
    assert log_branch.review() == (["regression", "inconclusive", "drift"], [])


def test_an_approval_does_not_stand_where_later_edits_cannot_be_seen(root):
    branch = Checkout(root, "evalglass")
    branch.evaluate(36, edited_gold=2)
    os.utime(root / "gold.jsonl", (4e9, 4e9))  # so the receipt cannot hold the gold answers
    branch.promote("--allow", "reference_changed", "--allow", "stale_run")
    branch.evaluate(36, edited_gold=9)
    assert branch.review() == (["no_receipt", "unchecked"], ["reference_changed"])


def test_a_receipt_does_not_call_a_run_verified_because_the_branch_approved_its_doubt(log_branch):
    for flags in (["--allow", "unconfirmed"], []):
        shutil.rmtree(log_branch.root / "logs")
        inspect_log(log_branch.root / "logs", pattern(36, 40), 5 + len(flags), edit=lambda log: log.pop("results"))
        log_branch.promote("--base", "main", *flags)
    (receipt,) = log_branch.root.glob("baselines/*.receipt.json")
    assert json.loads(receipt.read_text())["waivers"] == ["unconfirmed"]
