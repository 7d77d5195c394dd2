"""The diff command: its parent, its exit codes and what it prints."""

import shutil

import pytest

from evalglass_tui.present.text import markdown_text
from tests.support.commands import run
from tests.support.projects import GATE, HOSTILE, UNSAFE, Project, metric, passing, previous, row, rows
from tests.support.reviews import EIGHT_OF_TEN, edit_gold, gated, repeats, reviewed
from tests.support.shop import Shop, examples, in_a_fresh_clone


def test_the_run_before_a_revert_is_the_last_other_one(root):
    project = Project.create(root, passing(1)).run(passing(2)).run(passing(3))
    assert previous(root) == (0.2, "")
    value, why = previous(project.run(passing(2)).root)
    assert value == 0.3
    assert "identical to an earlier run" in why


def diff_json(root, *flags):
    return run("diff", root, "--json", *flags).json


def test_a_tiny_sample_that_moves_alike_is_flagged(root):
    project = gated(root, [0, 0, 0]).copy_to_baseline().run(rows([1, 1, 1]))
    assert "The interval has no width" in run("diff", project.root).out


def test_another_checkout_brings_its_own_sources(root):
    parent, candidate = gated(root / "old"), gated(root / "new")
    edit_gold(candidate)
    done = run("diff", candidate.root, "--parent", parent.root, "--format=json")
    assert (done.code, [c["code"] for c in done.json["concerns"]]) == (1, ["reference_changed"])


def test_repeats_are_averaged_before_pairing(root):
    project = Project.create(root, repeats(1, 1, 0)).copy_to_baseline().run(repeats(0, 0, 1))
    found = reviewed(project).diff.metrics["correct"]
    assert (found.delta.n_paired, found.delta.delta) == (4, pytest.approx(1 / 3 - 2 / 3))
    assert (found.delta.outcome, found.counts["worse"], project.load().status) == ("regression", 4, "verified")
    assert found.significance.test != "exact_flips"  # a mean of repeats is no flip
    assert "e0 0.667 0.333 worse" in " ".join(run("diff", root).out.split())


def new_version(project):
    return project.configure(lambda config: config["datasets"][0].update(version="2"))


def test_waiving_not_comparable_compares_the_runs(root):
    project = new_version(gated(root, [1] * 10, threshold=0.1).as_baseline()).run(rows([1] * 4 + [0] * 6))
    plain, waived = (diff_json(root, *flags) for flags in ([], ["--allow=not_comparable"]))
    assert (plain["recommendation"], plain["metrics"]["correct"]["outcome"]) == ("review", "not_comparable")
    assert (waived["recommendation"], [c["code"] for c in waived["concerns"]]) == ("reject", ["regression"])
    assert run("promote", root, "--yes", "--allow=not_comparable").code == 1
    project.run(rows([1] * 10))
    assert diff_json(root, "--allow=not_comparable")["recommendation"] == "promote"


def test_a_waiver_takes_one_metric_out_of_a_concern(root):
    project = Project.create(root, rows([1] * 6), [metric(name, **GATE, threshold=0) for name in "ab"])
    project.as_baseline().run(rows([0] * 6))
    found = diff_json(root, "--allow=regression:a")
    listed = [[(c["metrics"], c["waiver"]) for c in found[key]] for key in ("concerns", "waived")]
    assert listed == [[(["b"], "regression:b")], [(["a"], "regression:a")]]


@pytest.mark.parametrize("gone", ["reports", "reports/suite"])
def test_with_no_latest_run_there_is_nothing_to_review(root, gone):
    project = gated(root).copy_to_baseline().run(rows([1] * 10))
    shutil.rmtree(root / gone)
    for name in ("diff", "promote"):
        done = run(name, root, "--allow=unconfirmed")
        assert done.code == 2
        assert "no latest run" in done.err
    assert run("diff", project.baseline, "--allow=unconfirmed").code == 2


def test_a_run_is_not_its_own_parent(root):
    assert run("diff", root, "--parent", gated(root).latest).code == 2


def test_the_t_test_is_two_sided_and_adjusted_across_metrics(root):
    # The ten differences of Student's sleep data, for which R's t.test gives p = 0.002833.
    gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    project = Project.create(root, rows([0] * 10), [metric(name, score_type="continuous") for name in "abc"])
    project.copy_to_baseline().run(rows(gains))
    advice = diff_json(root)["metrics"]["a"]["advice"]
    assert (advice["p"], advice["adjusted_p"]) == pytest.approx((0.002833, 3 * 0.002833), rel=1e-3)


def test_waivers_and_exit_codes(root):
    project = Project.create(root, rows(EIGHT_OF_TEN), [metric("a"), metric("b")])
    assert run("diff", root).code == 2
    project.as_baseline().run(rows(EIGHT_OF_TEN[:8]))
    attempts = ([], ["examples_dropped:a"], ["examples_dropped:a", "examples_dropped:b"], ["examples_dropped"], ["x"])
    exits = [run("diff", root, "--previous", *(f"--allow={w}" for w in given)).code for given in attempts]
    assert exits == [1, 1, 0, 0, 2]


def test_markdown_keeps_hostile_text_as_text(root):
    assert markdown_text("a_b *c* [x](www.y) @z <b>|") == r"a_b \*c\* \[x\](www\.y) @&#8288;z \<b\>\|"
    name, metrics = "[/bold]\x1b\u202e", [metric(HOSTILE.replace("\ud83d", ""))]
    project = Project.create(root, [row(0, 1, id=name)], metrics).copy_to_baseline().run([row(0, 0, id=name)])
    printed = run("diff", project.root, "--format=markdown").out
    assert r"| \[/bold\]\\x1b\\u202e | \[/bold\] " in printed
    assert not set(UNSAFE) & set(printed)


@pytest.fixture
def shop(root):
    return in_a_fresh_clone(Shop.create(root, judge=False).promote())


def test_a_waiver_for_no_metric_is_pointed_out(shop):
    done = run("diff", shop.run(examples(wrong=0)).root, "--allow", "regression:corect")
    assert (done.out + done.err).count("regression:corect") == 1
    assert "--allow regression:corect matches no concern" in done.err


def test_strict_on_the_command_line(shop):
    shop.run(examples(wrong=0))
    assert run("diff", shop.root, "--strict").code == 0
    (shop.root / "baselines/main.receipt.json").unlink()
    calls = (
        ["diff"],
        ["diff", "--strict"],
        ["diff", "--strict", "--allow=unchecked"],
        ["promote", "--yes", "--strict"],
    )
    assert [run(*call, "--allow=no_receipt", shop.root).code for call in calls] == [0, 1, 0, 1]
