"""Baselines of logs: what is committed, what a fresh clone can tell from it, and which baseline a run takes."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.command.test_promotion import KILLED_AT_A_RENAME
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
from tests.support.projects import SAMPLES
from tests.support.settings import FILE, codes, pattern, settle, table


def promoted(root, *flags):
    done = run("promote", root / "logs", "--yes", *flags)
    assert done.code == 0, done.err
    return root


def without_logs(root):
    """Leaves only what is committed, as in a fresh clone."""
    for folder in (root / "logs", root / ".evalglass-tui"):
        shutil.rmtree(folder)
    return root / "logs"


def stored(root):
    return {file.name: file.read_bytes() for file in (root / "baselines").glob("[!.]*")}


def baseline_of(root):
    (file,) = (root / "baselines").glob("*.jsonl")
    return file


def with_model(name):
    return lambda log: log["eval"].update(model=name)


@pytest.mark.parametrize("runner", LOG_OF)
def test_a_fresh_clone_gives_the_review_that_the_log_would(root, runner):
    errors = "" if runner == "lm-eval" else "E"
    parent = LOG_OF[runner](settle(root) / "logs", "C" * 38 + "II" + errors)
    promoted(root)
    candidate = LOG_OF[runner](root / "logs", "CI" * 20 + errors, when=2)
    keys = ("recommendation", "concerns", "metrics", "changes", "changed_settings", "worse_slices", "unchecked")
    expected = run("diff", candidate, "--parent", parent, "--json").json
    at_hand = run("diff", candidate, "--json").json
    LOG_OF[runner](without_logs(root), "CI" * 20 + errors, when=2)
    in_clone = run("diff", candidate, "--json").json
    assert in_clone["parent"]["path"] == at_hand["parent"]["path"] == str(baseline_of(root))
    assert (
        {key: in_clone[key] for key in keys}
        == {key: at_hand[key] for key in keys}
        == {key: expected[key] for key in keys}
    )
    assert in_clone["metrics"][METRIC_OF[runner]]["worse"] == 19
    assert in_clone["worse_slices"][0]["slices"][0]["where"] == {"side": "1"}


def test_the_parents_outputs_are_shown_while_its_log_is_at_hand(root):
    parent = inspect_log(settle(root) / "logs", "CC")
    promoted(root)
    candidate = inspect_log(root / "elsewhere", "CI", when=2)

    def parents_output():
        return run("items", candidate, "--filter", "metric:match is:worse", "--format", "jsonl").json["parent_output"]

    assert parents_output() == "yes"
    parent = parent.rename(root / "elsewhere/moved.eval")
    assert parents_output() == "yes"
    inspect_log(root / "logs", "II").replace(parent)  # another run in its place, with its time and id
    assert parents_output() is None


def edited(signs, **fields):
    first, *others = inspect_samples(signs)
    return [first | fields, *others]


@pytest.mark.parametrize(
    ("samples", "start", "expected"),
    [
        (inspect_samples("CCI"), lambda log: None, []),
        (edited("CCI", target="es"), lambda log: None, ["reference_changed"]),
        (edited("CCI", input="another riddle"), lambda log: None, ["reference_changed"]),
        (edited("CCI", metadata={"side": 5}), lambda log: None, []),
        (edited("ICI", metadata={"side": 5}), lambda log: None, ["inconclusive", "context_changed"]),
        (edited("ICI", metadata={}), lambda log: None, ["inconclusive", "context_changed"]),
        (inspect_samples("CC"), lambda log: None, ["examples_dropped"]),
        (inspect_samples("CEI"), lambda log: None, ["scores_lost"]),
        (
            inspect_samples("CCI"),
            lambda log: log["eval"]["scorers"][0].update(options={"lax": 1}),
            ["not_comparable", "evaluator_changed"],
        ),
    ],
)
def test_a_fresh_clone_sees_edits(root, samples, start, expected):
    inspect_log(settle(root) / "logs", "CCI")
    inspect_log(without_logs(promoted(root)), samples, when=2, start=start)
    assert codes(root / "logs") == expected


def test_a_fresh_clone_sees_the_same_outputs_score_better(root):
    inspect_log(settle(root) / "logs", "I" * 20)
    lenient = [one | {"scores": {"match": {"value": "C"}}} for one in inspect_samples("I" * 20)]
    inspect_log(without_logs(promoted(root)), lenient, when=2)
    assert codes(root / "logs") == ["unexplained_gain"]


def test_a_fresh_clone_sees_an_edited_assertion(root):
    promptfoo_log(settle(root) / "logs", "CCI")
    tests = promptfoo_rows("CCI")
    tests[0]["testCase"]["assert"][0]["value"] = "y"
    promptfoo_log(without_logs(promoted(root)), tests, when=2)
    assert codes(root / "logs") == ["evaluator_changed"]


def test_private_names_are_not_stored_and_are_still_paired(root):
    def write(day, signs, prompt):
        samples = [
            one | {"id": f"ask {n} of SECRET@example.org", "metadata": {"what SECRET told us today": "SECRET"}}
            for n, one in enumerate(inspect_samples(signs))
        ]
        samples[-1]["error"] = {"message": "SECRET went wrong"}
        inspect_log(
            root / "logs",
            samples,
            day,
            start=lambda log: log["eval"].update(task_args={"prompt": prompt, "api_key": "SECRET"}),
        )

    write(1, "CCE", "SECRET words")
    without_logs(promoted(settle(root)))
    assert not any(b"secret" in content.lower() or b"riddle" in content for content in stored(root).values())
    write(2, "CIE", "other words")
    review = run("diff", root / "logs", "--json").json
    assert (review["metrics"]["match"]["n_paired"], review["metrics"]["match"]["worse"], review["changes"]) == (
        2,
        1,
        [],
    )
    assert "context_changed" not in codes(root / "logs")
    assert review["changed_settings"] == [{"name": "task_args.prompt", "before": "(not kept)", "after": "other words"}]


def test_equal_answers_do_not_get_equal_digests(root):
    """Otherwise the gold answers of a test with four choices could be read from the baseline."""
    inspect_log(settle(root) / "logs", "CCCC")
    lines = [json.loads(line) for line in baseline_of(promoted(root)).read_text().splitlines()[1:]]
    assert len({fields["reference"] for kind, _, fields in lines if kind == "example"}) == 4
    assert len({fields["digest"] for kind, _, fields in lines if kind == "output"}) == 4


def test_git_shows_only_what_moved(root):
    inspect_log(settle(root) / "logs", "CCCCI")
    before = stored(promoted(root))
    assert stored(promoted(root)) == before
    old_lines = baseline_of(root).read_text().splitlines()
    inspect_log(root / "logs", inspect_samples("CCCCC")[::-1], when=2)
    new_lines = baseline_of(promoted(root)).read_text().splitlines()
    changed = [json.loads(new)[:2] for old, new in zip(old_lines[1:], new_lines[1:], strict=True) if old != new]
    assert changed == [["metric", "match"], ["scores", "4"], ["output", "4"]]


def test_line_ends_and_a_bom_change_nothing(root):
    inspect_log(settle(root, table("match", margin=0.5)) / "logs", "CCI")
    inspect_log(without_logs(promoted(root)), "CCI", when=2)
    for file in (root / "baselines").iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    review = run("diff", root / "logs", "--json", "--strict").json
    assert (review["concerns"], review["notices"]) == ([], [])


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: "<<<<<<< HEAD\n" + text, "a merge conflict"),
        (lambda text: "", "the file is empty"),
        (lambda text: text.replace("baseline/1", "baseline/2"), "this release reads evalglass-tui.baseline/1"),
        (lambda text: text + '["scores","0",{"match":1}]\n', "a second line"),
        (lambda text: text.replace('{"match":0}', '{"match":"no"}'), "line "),
        (lambda text: text + "[1]\n", "not a line of a baseline"),
    ],
)
def test_a_damaged_baseline_is_never_passed_over(root, damage, said):
    inspect_log(settle(root) / "logs", "CCI")
    file = baseline_of(promoted(root))
    file.write_text(damage(file.read_text()))
    inspect_log(root / "logs", "CCI", when=2)
    for done in (run("diff", root / "logs"), run("promote", root / "logs", "--yes")):
        assert done.code == 2
        assert file.name in done.err
        assert said in done.err


def test_a_baseline_whose_scores_were_edited_is_contradicted(root):
    inspect_log(settle(root) / "logs", "CCI")
    file = baseline_of(promoted(root))
    assert run("verify", file).code == 0
    file.write_text(file.read_text().replace('{"match":1}', '{"match":0}'))
    inspect_log(root / "logs", "CCI", when=2)
    assert run("verify", file).code == 1
    assert codes(root / "logs") == ["contradicted"]


def test_a_rerun_of_a_rejected_run_is_rejected_too(root):
    inspect_log(settle(root) / "logs", pattern(38, 40))
    promoted(root)
    for day in (2, 3):
        inspect_log(root / "logs", pattern(20, 40), day)
    assert codes(root / "logs") == ["regression"]
    assert run("promote", root / "logs", "--yes").code == 1


def test_with_only_a_baseline_there_is_no_run_to_review(root):
    inspect_log(settle(root, table("match", at_least=0.1)) / "logs", "CCC")
    without_logs(promoted(root))
    assert run("diff", root).code == run("gate", root).code == run("promote", root, "--yes").code == 2


@pytest.mark.parametrize(
    ("before", "after", "is_loosened"),
    [
        ({"at_least": 0.5}, {"at_least": 0.4}, True),
        ({"at_least": 0.5}, {"at_least": 0.6}, False),
        ({"at_least": 0.5}, {}, True),
        ({}, {"at_least": 0.5, "statistic": "point"}, False),
        ({"at_least": 0.5}, {"at_least": 0.5, "statistic": "point"}, True),
        ({"at_least": 0.5}, {"at_least": 0.5, "max_unscored": 0.1}, True),
        ({"at_least": 0.5}, {"at_least": 0.5, "only": "another"}, True),
        ({"must_pass": "id:0,1"}, {"must_pass": "id:0"}, True),
        ({}, {"must_pass": "id:0"}, False),
        ({}, {"direction": "higher"}, False),
        ({}, {"direction": "none"}, True),
        ({}, {"direction": "lower"}, True),
        ({"direction": "lower", "at_most": 0.99}, {"direction": "lower", "at_most": 1}, True),
        ({"margin": 0.1}, {"margin": 0.2}, True),
        ({"margin": "9%"}, {"margin": "10%"}, True),
        ({"margin": 0.2}, {"margin": 0.1}, False),
        ({}, {"margin": 0.01}, False),
        ({}, {"margin": 0.3}, True),
    ],
)
def test_only_a_looser_setting_is_a_concern(root, before, after, is_loosened):
    inspect_log(settle(root, table("match", **before)) / "logs", pattern(90, 100))
    inspect_log(without_logs(promoted(root)), pattern(90, 100), when=2)
    assert codes(settle(root, table("match", **after))) == (["rules_changed"] if is_loosened else [])


@pytest.mark.parametrize(
    ("settings", "edit", "expected"),
    [
        ("scoring = ['s/*.py']", lambda folder: (folder / "a.py").write_bytes(b"A = 1\r\n"), []),
        ("scoring = ['s/*.py']", lambda folder: (folder / "a.py").write_text("A = 2\n"), ["evaluator_changed"]),
        ("scoring = ['s/*.py']", lambda folder: (folder / "b.py").touch(), ["evaluator_changed"]),
        ("scoring = ['s/*.py']", lambda folder: (folder / "a.py").unlink(), ["evaluator_changed"]),
        ("scoring = ['s', '*.md']", lambda folder: (folder.parent / "new.md").touch(), []),
        ("scoring = ['s']", lambda folder: (folder / "a.py").write_text("A = 2\n"), ["evaluator_changed"]),
        ("scoring = []", lambda folder: None, ["rules_changed"]),
        ("scoring = ['s/*.py']\nvarying = ['*']", lambda folder: None, ["rules_changed"]),
    ],
)
def test_the_receipt_knows_the_files_that_score(root, settings, edit, expected):
    (settle(root, "[review]\nscoring = ['s/*.py']") / "s").mkdir()
    (root / "s/a.py").write_text("A = 1\n")
    inspect_log(root / "logs", "CCI")
    logs = without_logs(promoted(root))
    edit(settle(root, f"[review]\n{settings}") / "s")
    inspect_log(logs, "CCI", when=2)
    assert codes(logs) == expected


def test_a_new_model_takes_its_tasks_only_baseline(root):
    inspect_log(settle(root) / "logs", pattern(38, 40))
    first = baseline_of(promoted(root))
    second = inspect_log(root / "logs", pattern(20, 40), 2, start=with_model("other/b"))
    assert run("diff", second, "--json").json["parent"]["path"] == str(first)
    assert run("promote", second, "--yes").code == 1
    assert run("promote", second, "--yes", "--allow", "regression").code == 0
    assert len(stored(root)) == 4
    done = run("diff", inspect_log(root / "logs", pattern(20, 40), 3, start=with_model("other/c")))
    assert done.code == 2
    assert "its task has several" in done.err
    assert run("diff", inspect_log(root / "logs", "CI", 4, start=lambda log: log["eval"].update(task="b"))).code == 2


def test_each_column_and_a_run_of_several_files_has_a_baseline_and_an_undo(root):
    both = promptfoo_log(settle(root) / "logs", {"small": "CCI", "large": "CCC"})
    several = lm_eval_log(root / "out", {"quiz": "CCI", "exam": "CI"})
    states = [stored(root)]
    for path in (f"{both}::small", f"{both}::large", several):
        assert run("promote", path, "--yes").code == 0
        states.append(stored(root))
    assert len(states[-1]) == 6
    assert run("promote", f"{both}::large", "--undo", "--yes").code == 0
    assert stored(root).keys() == states[1].keys() | (states[3].keys() - states[2].keys())
    assert run("promote", root, "--undo", "--yes").code == 0
    assert stored(root) == states[1]


def test_with_no_settings_it_writes_some_where_they_will_be_found(root, monkeypatch):
    inspect_log(root / "logs", "CCI")
    monkeypatch.chdir(root)
    assert run("promote", "logs").code == 2
    assert sorted(path.name for path in root.iterdir()) == ["logs"]
    assert FILE in run("promote", "logs", "--yes").out
    monkeypatch.chdir(root.parent)
    inspect_log(root / "logs", "CCI", when=2)
    assert run("diff", root / "logs", "--json").json["parent"]["path"] == str(baseline_of(root))


def test_an_unfinished_log_is_refused_whatever_is_waived(root):
    inspect_log(settle(root) / "logs", "CC", planned=3, ends=False)
    assert run("promote", root, "--yes", "--allow", "unfinished", "--allow", "unconfirmed").code == 1
    assert stored(root) == {}


@pytest.mark.parametrize("renames", range(6))
def test_killed_at_any_point_it_leaves_a_whole_baseline_and_a_way_back(root, renames):
    inspect_log(settle(root) / "logs", "CCI")
    before = stored(promoted(root))
    inspect_log(root / "logs", "CCC", when=2)
    argv = [sys.executable, "-c", KILLED_AT_A_RENAME, str(renames), "promote", root / "logs", "--yes"]
    assert subprocess.run(argv, capture_output=True, check=False).returncode == (0 if renames == 5 else 9)
    assert run("verify", baseline_of(root)).code == 0
    if baseline_of(root).read_bytes() != before[baseline_of(root).name]:
        assert run("promote", root / "logs", "--undo", "--yes").code == 0
    assert stored(root) == before


def test_the_committed_sample_baseline_still_reads(root):
    shutil.copytree(SAMPLES / "ticket-routing", root, ignore=shutil.ignore_patterns("2026-12-10*"))
    assert codes(root) == ["verdict_red", "regression"]


def test_a_scoring_file_may_lie_beside_the_run(root):
    (settle(root, "[review]\nscoring = ['rubric.json']") / "rubric.json").write_text('["kind"]')
    assert run("promote", promptfoo_log(root, "CCI"), "--yes").code == 0
    (root / "rubric.json").write_text('["anything"]')
    assert codes(promptfoo_log(root, "CCI", when=2)) == ["evaluator_changed"]


def test_deleting_the_settings_gets_round_neither_the_baseline_nor_its_gates(root):
    inspect_log(settle(root, table("match", at_least=0.5)) / "logs", pattern(38, 40))
    (promoted(root) / FILE).unlink()
    for day in (2, 3):
        inspect_log(root / "logs", pattern(8, 40), day)
    assert codes(root / "logs") == ["regression", "rules_changed"]


def test_what_a_changed_input_hides_in_a_fresh_clone_is_named_as_not_checked(root):
    inspect_log(settle(root) / "logs", "CCI")
    logs = without_logs(promoted(root))
    inspect_log(logs, edited("CCI", input="another riddle", metadata={"side": 7}), when=2)
    assert codes(logs, "--allow", "reference_changed", "--strict") == ["unchecked"]


def test_the_run_that_was_promoted_is_no_test_of_a_change(root):
    inspect_log(settle(root) / "logs", "CCI")
    assert codes(promoted(root), "--strict") == ["unchecked"]


def test_a_password_goes_into_no_digest(root):
    def lines_with(password):
        options = {"password": password, "url": f"https://me:{password}@judge.invalid"}
        inspect_log(
            settle(root / password) / "logs", "CCI", start=lambda log: log["eval"]["scorers"][0].update(options=options)
        )
        return baseline_of(promoted(root / password)).read_text().splitlines()[1:]

    assert lines_with("hunter2") == lines_with("letmein")


def test_a_suite_takes_no_other_suites_baseline_but_keeps_its_own_when_described_anew(root):
    def write(day, tests, description):
        return promptfoo_log(
            root / "logs", tests, day, edit=lambda whole: whole["config"].update(description=description)
        )

    settle(root)
    assert run("promote", write(1, promptfoo_rows("CCICCI")[:3], "Billing"), "--yes").code == 0
    assert run("diff", write(2, "CCI", "Invoices"), "--json").json["parent"]["path"] == str(baseline_of(root))
    assert run("promote", write(3, promptfoo_rows("CCICCI")[3:], "Safety"), "--yes").code == 0


def test_any_character_in_an_id_or_a_key_survives(root):
    samples = [
        one | {"id": f"é\ud800{n}", "metadata": {"k\ud800": "v"}} for n, one in enumerate(inspect_samples("CCI"))
    ]
    for day in (1, 2):
        inspect_log(settle(root) / "logs", samples, day, suffix=".json")
        if day == 1:
            without_logs(promoted(root))
    assert codes(root / "logs", "--strict") == []
