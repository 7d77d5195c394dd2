"""The slices and breakdown commands, and what a diff says about where it got worse."""

import json
import math

import pytest

from evalglass_tui.present.reviews.metrics import worse_notes
from evalglass_tui.workspace.workspace import Workspace
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import LOG_OF, METRIC_OF
from tests.support.notes import listed
from tests.support.projects import GATE, Project, metric, row


def examples(wrong=(), text=lambda n: "where is my parcel", **metadata):
    """Sixty, of which every third is German."""

    def tags(n):
        return {"locale": "en" if n % 3 else "de"} | {key: value(n) for key, value in metadata.items()}

    return [row(n, int(n not in wrong), input=text(n), metadata=tags(n)) for n in range(60)]


def changed(root, before, after, **options):
    return Project.create(root, before, **options).copy_to_baseline().run(after).root


def with_voucher(n):
    return f"{'abcde'[n % 5]}: where is my {'voucher' if n < 14 else 'invoice'} {'fghijkl'[n % 7]}"


def test_slices_names_text_and_its_filter_lists_the_failures(root):
    Project.create(root, examples([*range(14), 50], with_voucher), [metric(**GATE, threshold=0.9)])
    found = run("slices", root, "--metric=correct", "--json").json
    (voucher,) = found["text_slices"]
    assert (voucher["where"], voucher["n"], voucher["failing"], found["slices"]) == (
        {"input.word": "voucher"},
        14,
        14,
        [],
    )
    assert len(run("items", root, "--format=jsonl", "--filter", voucher["filter"]).out.splitlines()) == 14
    assert run("items", root, "--format=jsonl", "--filter", found["rest"]["filter"]).json["example_id"] == "e50"
    assert "explains 14 of 15 failures" in " ".join(run("show", root).out.split())


def test_forbidden_text_is_not_sliced_unless_asked_for(root):
    changed(root, examples((), with_voucher), examples(range(14), with_voucher), policy="forbidden")
    for arguments in (["slices", "--metric=correct"], ["show"], ["show", "--json"], ["diff"], ["diff", "--json"]):
        assert "voucher" not in run(*arguments, root).out
    assert "voucher" not in run("items", root, "--per-example", "--format=csv").out
    assert "voucher" in run("slices", root, "--metric=correct", "--include-forbidden").out


@pytest.mark.parametrize("name", LOG_OF)
def test_logs_are_sliced_and_broken_down(root, name):
    path, chosen = LOG_OF[name](root, "CI" * 20), METRIC_OF[name]
    found = run("slices", path, "--metric", chosen, "--json").json["slices"][0]
    ((key, value),) = found["where"].items()
    assert key.endswith("side")
    assert value == "1"
    assert found["n"] == 20
    assert found["failing"] == 20
    groups = run("breakdown", path, "--by", key, "--json").json["groups"]
    assert {group["group"]: group["metrics"][chosen]["value"] for group in groups} == {"0": 1, "1": 0}


def test_what_got_worse_is_sliced_and_not_what_always_failed(root):
    always = [1, 2, 4, 5, 7, 8, 10, 11, 13, 14, 16, 17]
    changed(root, examples(always), examples([*always, *range(0, 36, 3)]))
    (found,) = run("slices", root, "--metric=correct", "--worse", "--json").json["slices"]
    assert (found["where"], found["n"], found["failing"]) == ({"locale": "de"}, 20, 12)
    for form in ("text", "markdown"):
        printed = " ".join(run("diff", root, "--format", form).out.replace("\\", "").split())
        assert "got worse where locale=de: 12 of 20 (60" in printed


def test_a_group_that_only_moves_both_ways_did_not_get_worse(root):
    changed(root, examples(range(0, 60, 6)), examples(range(3, 60, 6)))
    assert run("slices", root, "--metric=correct", "--worse", "--json").json["slices"] == []


def test_a_group_that_only_got_worse_is_found_though_others_got_better(root):
    # Ten worse and six better is noise. Ten of ten is p = 1 / 1024, and few of the 22 groups have that many moves.
    ticket = {"ticket": lambda n: f"t{n // 3}"}
    changed(root, examples(range(40, 58, 3), **ticket), examples(range(0, 30, 3), **ticket))
    (found,) = run("slices", root, "--metric=correct", "--worse", "--json").json["slices"]
    assert (found["where"], found["failing"]) == ({"locale": "de"}, 10)


def test_what_already_failed_or_has_no_pair_takes_no_part(root):
    # The English ones failed before, so only the German ones could get worse.
    changed(root, examples([n for n in range(60) if n % 3]), [*examples(range(60)), row(60, 0)])
    found = run("slices", root, "--metric=correct", "--worse", "--json").json
    assert (found["slices"], found["notices"], found["all"]["n"]) == ([], ["Every item that could get worse did."], 60)


def test_the_metrics_of_a_review_share_the_risk(root):
    project = Project.create(root, examples(), [metric(), metric("too")]).copy_to_baseline()
    parent, candidate = project.load(), project.run(examples(range(0, 60, 3))).load()
    worse = Workspace().review(candidate, parent).worse
    # The 20 German ones are the 20 that got worse, in two metrics, and there are two values.
    assert [one.finding.adjusted_p for one in worse] == [
        pytest.approx(2 * 2 / 0.3 / math.comb(60, 20), rel=1e-9, abs=0)
    ] * 2


def test_why_nothing_was_sliced_stays_out_of_the_comment(root):
    project = Project.create(root, examples()).copy_to_baseline()
    parent, candidate = project.load(), project.run(examples(range(9))).load()
    (root / "gold.jsonl").unlink()
    review = Workspace().review(candidate, parent)
    assert "Slices need" in " ".join(worse_notes(review))
    assert list(worse_notes(review, is_public=True)) == ["No slice of correct was tested."]


@pytest.mark.parametrize("asked", [None, "where is my voucher", "voucherを返金してください", "voucher@example.com"])
def test_the_comment_holds_no_example_text(root, asked):
    text = {"asked": lambda n: asked if n < 14 else "no"} if asked else {"text": with_voucher}
    changed(root, examples(**text), examples(range(14), **text))
    assert "voucher" in run("diff", root).out
    comment = run("diff", root, "--format=markdown").out
    assert "voucher" not in comment
    assert "14 of 14" in comment


def test_a_recorded_change_that_ignores_repeats_is_not_shown_as_an_improvement(root):
    # Of each example's three repeats, the last got better and the other two worse.
    before, after = ([row(n, score) for n in range(5) for score in repeats] for repeats in ((1, 1, 0), (0, 0, 1)))
    shown = run("show", changed(root, before, after)).out
    assert "−0.333" in shown
    assert "+1.000" not in shown


def figures(done):
    return {group["group"]: group["metrics"].get("correct") for group in done.json["groups"]}


def test_breakdown_gives_value_interval_and_change(root):
    changed(root, examples(), examples(range(0, 30, 3)))
    groups = figures(run("breakdown", root, "--by=locale", "--json"))
    german = groups["de"]
    assert (german["value"], german["n"], german["delta"], german["outcome"]) == (0.5, 20, -0.5, "regression")
    # Wilson's interval for 10 of 20 is 0.5 ± 1.96 √(5 + 1.96² / 4) / (20 + 1.96²).
    assert [german["interval"][end] for end in ("lower", "upper")] == pytest.approx([0.2993, 0.7007], abs=1e-4)
    assert (groups["en"]["value"], groups["en"]["n"], groups["en"]["delta"]) == (1, 40, 0)
    assert figures(run("breakdown", root, "--by=locale", "--filter=id:e?,e1,e3", "--json"))["de"]["n"] == 1
    within = figures(run("breakdown", root, "--by=locale", "--filter=is:failing", "--json"))["de"]
    assert len(run("items", root, "--format=jsonl", "--filter", within["filter"]).out.splitlines()) == within["n"] == 10
    assert "Did you mean locale?" in run("breakdown", root, "--by=local").err


def test_a_change_in_one_of_many_groups_allows_for_their_number(root):
    # Six pairs that all got worse have p = 2 / 2⁶ = 0.031, which is beyond noise alone, but not as one of six.
    tens = {"ten": lambda n: n // 10}
    changed(root, examples(**tens), examples(range(6), **tens))
    assert figures(run("breakdown", root, "--by=ten", "--json"))["0"]["outcome"] == "within_noise"
    assert figures(run("breakdown", root, "--by=ten", "--filter=meta.ten:0", "--json"))["0"]["outcome"] == "regression"


def test_breakdown_counts_examples_by_element_and_keeps_those_without_the_key(root):
    tagged = [(0, 1, ["a", 5]), (0, 0, ["a", 5]), (1, 1, ["a"]), (2, 0, 5.0), (3, 1, None), (4, None, ["a"])]
    Project.create(root, [row(n, score, metadata={"tags": tags}) for n, score, tags in tagged], [metric()])
    groups = figures(run("breakdown", root, "--by=tags", "--json"))
    assert {name: (one["value"], one["n"], one["total"]) for name, one in groups.items()} == {
        "a": (0.75, 2, 3),
        "5": (0.25, 2, 2),
        None: (1, 1, 1),
    }


@pytest.mark.parametrize(("own_metadata", "key"), [({}, "source"), ({"source": "web"}, "source_name")])
def test_a_run_of_several_datasets_is_broken_down_by_them(root, own_metadata, key):
    project = Project.create(root, [row(number, 1, metadata=own_metadata) for number in range(2)])
    (root / "extra.jsonl").write_text("".join(json.dumps(row(number, 0)) + "\n" for number in range(2, 5)))
    project.configure(lambda config: config["datasets"].append({"name": "extra", "path": "extra.jsonl"})).run()
    lines = [line.split() for line in run("breakdown", root, "--by", key).out.splitlines()]
    assert [line[:2] for line in lines if line and line[0] in ("gold", "extra")] == [
        ["extra", "0.000"],
        ["gold", "1.000"],
    ]
    assert listed(root, f"meta.{key}:gold") == ["e0", "e1"]


def test_a_judges_outage_is_explained_by_its_own_message(root):
    cause = (
        "Traceback:\n  File judge.py\nAuthError: 401 invalid API key sk-proj-abcdefghijklmnopqrstuvwxyz123456\nBye\n"
    )
    diagnostics = [
        {
            "code": "judge.provider_error",
            "severity": "error",
            "message": "judge evidence is not usable (status=provider_error)",
        },
        {"code": "judge_nonzero_exit", "severity": "error", "message": "host judge exited with code 1", "cause": cause},
    ]
    outage = {"value": None, "status": "blocked", "diagnostics": diagnostics}
    Project.create(root, [row(number, outage) for number in range(4)], [metric(threshold=0.5, **GATE)])
    shown = " ".join(run("show", root).out.split())
    assert load_run(root).status == "verified"
    assert "Nothing was scored: AuthError: 401 invalid API key (hidden)" in shown
    assert "decision_policy" not in shown
    assert "not usable" not in shown
    assert "host judge exited with code 1" in [cluster.message for cluster in load_run(root).clusters]
