"""An example and a series are known by what they are, whatever a run or an edit does to their names."""

import json
import uuid

import pytest
import runner
from inspect_logs import sample
from promptfoo_outputs import case, row

from evalglass_tui.formats.promptfoo import output as promptfoo_output
from evalglass_tui.notes.edits import Target
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import ANSWERS, inspect_log, promptfoo_log, promptfoo_rows
from tests.support.notes import listed, notebook_of
from tests.support.projects import Project, rows
from tests.support.settings import codes, pattern, settle


def columns_log(root, day, *columns, riddle="riddle", provider_id="desk", suffix=".json", description=""):
    """Each column is a prompt's label, its text, its provider's temperature, and a pattern."""

    def edit(whole):
        for result in whole["results"]["results"]:
            result["provider"] = {"id": "desk"}
            result["prompt"]["label"] = columns[result["promptIdx"]][0]
        for stored, (label, text, _, _) in zip(whole["results"]["prompts"], columns, strict=True):
            stored.update(provider="desk", label=label, raw=text)
        temperatures = dict.fromkeys(column[2] for column in columns)
        whole["config"]["providers"] = [{"id": provider_id, "config": {"temperature": one}} for one in temperatures]

    tests = {
        str(place): [row(case(f"{riddle} {n}", "yes"), ANSWERS[sign]) for n, sign in enumerate(column[3])]
        for place, column in enumerate(columns)
    }
    return promptfoo_log(root, tests, day, suffix, edit, description=description)


def unlabelled(text, signs="CCCI", temperature=0):
    return text, text, temperature, signs


def parent_of(*arguments):
    parent = run("diff", *arguments, "--json").json["parent"]
    return parent["path"].rpartition("/")[2], parent["part"]


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
@pytest.mark.parametrize("label", ["{}", "prompts/reply.txt: {}", "mine: reply.txt: {}"])
def test_an_edited_prompt_with_no_label_keeps_its_series(root, label, suffix):
    for day, (text, right) in enumerate((("Answer: {{question}}", 20), ("Be brief: {{question}}", 10)), 1):
        columns_log(root, day, (label.format(text), text, 0, pattern(right, 20)), suffix=suffix)
    assert codes(root, "--allow=unconfirmed") == ["regression"]


def test_labels_that_the_user_gave_keep_series_apart(root):
    for day, label in enumerate(("terse", "warm"), 1):
        columns_log(root, day, (f"{label}: reply.txt: {{{{question}}}}", "{{question}}", 0, "CI"))
    assert "2 latest runs" in run("diff", root).err


def test_prompts_that_were_moved_added_and_edited_find_their_own_parents(root, tmp_path):
    terse, warm = "Be terse, and only answer {{question}}", "Greet the customer warmly: {{question}}"
    old = columns_log(root, 1, unlabelled(terse), unlabelled(warm))
    columns = unlabelled("In verse {{question}}"), unlabelled(f"Please. {warm}"), unlabelled(terse)
    new = columns_log(root, 2, *columns)
    assert [parent_of(f"{new}::{part}") for part in (2, 3)] == [(old.name, 2), (old.name, 1)]
    assert ["most similar" in run("diff", f"{new}::{part}").out for part in (2, 3)] == [True, False]
    assert "no run before" in run("diff", f"{new}::1").err
    elsewhere = columns_log(tmp_path / "branch", 3, *columns)
    assert parent_of(f"{elsewhere}::3", "--parent", old) == (old.name, 1)


def test_two_suites_in_one_folder_stay_apart(root):
    billing = columns_log(root, 1, unlabelled("Help: {{question}}"), riddle="invoice")
    columns_log(root, 2, unlabelled("Help now: {{question}}"), riddle="threat")
    edited = columns_log(root, 3, unlabelled("Help kindly: {{question}}"), riddle="invoice")
    assert "2 latest runs" in run("diff", root).err
    assert parent_of(edited) == (billing.name, None)


def test_a_prompts_file_says_more_than_its_text(root):
    def in_file(name, text, signs):
        return f"{name}.txt: {text}", text, 0, signs

    good, bad = "Answer well: {{question}}", "Say anything at all to {{question}}"
    old = columns_log(root, 1, in_file("live", good, "CCCC"), in_file("trial", bad, "CIII"))
    assert parent_of(columns_log(root, 2, in_file("live", bad, "CIII"))) == (old.name, 1)


def test_a_new_prompt_in_place_of_two_has_no_guessed_parent(root):
    columns_log(root, 1, unlabelled("Answer well: {{question}}"), unlabelled("Say anything at all to {{question}}"))
    assert (
        "no run before" in run("diff", columns_log(root, 2, unlabelled("In verse, and kindly, say {{question}}"))).err
    )


@pytest.mark.parametrize(
    ("other_prompt", "other_riddle"), [("{{question}}", "refund"), ("Put it in French {{question}}", "riddle")]
)
def test_a_suite_with_the_same_prompt_or_the_same_tests_stays_apart(root, other_prompt, other_riddle):
    first = columns_log(root, 1, unlabelled("{{question}}"), description="one")
    columns_log(root, 2, unlabelled(other_prompt), riddle=other_riddle, description="another")
    assert parent_of(columns_log(root, 3, unlabelled("Sum up briefly {{question}}"), description="one")) == (
        first.name,
        None,
    )
    assert "2 latest runs" in run("diff", root).err


def test_a_session_id_that_means_something_is_part_of_its_test(root):
    for day, level in ((1, "hard"), (2, "easy")):
        results = promptfoo_rows("CCI")
        for result in results:
            result["vars"]["sessionId"] = level
        promptfoo_log(root, results, day)
    assert "examples_dropped" in codes(root)


def test_a_redacted_variable_in_the_prompt_is_said_to_be_unchecked(root):
    for day in (1, 2):
        results = promptfoo_rows("CI")
        for result in results:
            result["vars"]["account"] = "[REDACTED]"
        promptfoo_log(root, results, day, template="{{account}}: {{question}}")
    assert "variable account, which promptfoo redacts" in run("diff", root, "--json").json["unchecked"][0]


def test_an_edited_prompt_keeps_its_baseline(root):
    for day, text in enumerate(("A {{question}}", "B {{question}}", "C {{question}}"), 1):
        assert run("promote", columns_log(settle(root), day, unlabelled(text)), "--yes").code == 0
    assert len(list(root.glob("baselines/*.jsonl"))) == 1


@pytest.mark.parametrize(("edit", "parent"), [("", "baselines"), ("Please. ", "day-1.json")])
def test_a_prompt_never_takes_the_baseline_of_one_that_was_deleted(root, edit, parent):
    poor, good = "Guess {{question}}", "Think hard and answer {{question}}"
    old = columns_log(settle(root), 1, unlabelled(poor, pattern(10, 40)), unlabelled(good, pattern(40, 40)))
    assert [run("promote", f"{old}::{part}", "--yes").code for part in (1, 2)] == [0, 0]
    found = run("diff", columns_log(root, 2, unlabelled(edit + good, pattern(20, 40))), "--json").json
    assert found["recommendation"] == "reject"
    assert parent in found["parent"]["path"]
    assert run("promote", f"{old}::1", "--undo", "--yes").code == 0
    assert [load_run(path).metrics["pass"].measured.value for path in root.glob("baselines/*.jsonl")] == [1]


def test_of_two_edited_prompts_neither_owns_the_one_baseline(root):
    old = columns_log(settle(root), 1, unlabelled("A {{question}}"), unlabelled("B {{question}}"))
    assert run("promote", f"{old}::1", "--yes").code == 0
    new = columns_log(root, 2, unlabelled("A! {{question}}"), unlabelled("B! {{question}}"))
    assert run("promote", f"{new}::2", "--yes").code == 0
    assert len(list(root.glob("baselines/*.jsonl"))) == 2


def test_two_suites_with_no_description_have_a_baseline_each(root):
    for day, riddle in enumerate(("invoice", "threat"), 1):
        path = columns_log(settle(root), day, unlabelled("{{question}}"), riddle=riddle)
        assert run("promote", path, "--yes", "--allow=examples_dropped", "--allow=unchecked").code == 0
    assert len(list(root.glob("baselines/*.jsonl"))) == 2


def test_tests_that_differ_only_in_what_looks_made_up_are_no_repeats(root):
    results = [row(case("hello", "yes"), answer) for answer in ("yes", "no")]
    for session, result in enumerate(results):
        result["vars"]["sessionId"] = str(uuid.UUID(int=session))
    assert load_run(promptfoo_log(root, results, suffix=".jsonl")).size == 2


@pytest.mark.parametrize("declared_id", ["desk", "file://desk.js"])
def test_providers_with_one_id_are_told_apart_by_their_config(root, declared_id):
    cold, hot = unlabelled("{{question}}", "CCCC"), unlabelled("{{question}}", "CIII", temperature=1)
    old = columns_log(root, 1, cold, hot, provider_id=declared_id)
    new = columns_log(root, 2, hot, cold, provider_id=declared_id)
    assert [parent_of(f"{new}::{part}") for part in (1, 2)] == [(old.name, 2), (old.name, 1)]
    second = load_run(f"{new}::2")
    assert (second.run_id, second.settings["config.temperature"].shown) == ("desk #2 / {{question}}", "0")


def test_twins_keep_their_parents_when_the_prompt_is_written_anew(root):
    for day, text in enumerate(("Answer well: {{question}}", "In verse, and kindly, say {{question}}"), 1):
        path = columns_log(root, day, unlabelled(text), unlabelled(text, temperature=1))
    assert [parent_of(f"{path}::{part}") for part in (1, 2)] == [("day-1.json", 1), ("day-1.json", 2)]


def with_variable(day, signs, name, **test_fields):
    results = promptfoo_rows(signs)
    for place, result in enumerate(results):
        fresh = str(uuid.UUID(int=100 * day + place))
        result["vars"] = result["vars"] | {name: fresh}
        result["testCase"] |= {"vars": result["vars"], "metadata": {"evaluationId": f"eval-{day}"}} | test_fields
    return results


@pytest.mark.parametrize(
    ("name", "options", "pairs"),
    [("sessionId", {}, 4), ("request", {"transformVars": "{...vars, request: context.uuid}"}, 4), ("customer", {}, 0)],
)
def test_only_a_variable_that_the_run_made_up_is_no_part_of_a_test(root, name, options, pairs):
    for day, signs in ((1, "CCII"), (2, "CCCI")):
        promptfoo_log(root, with_variable(day, signs, name, options=options), day)
    assert run("diff", root, "--json").json["metrics"]["pass"]["n_paired"] == pairs
    assert "context_changed" not in codes(root)
    assert len(listed(root, f"metric:pass meta.vars.{name}:*")) == 4


def test_a_session_id_that_the_config_gives_tells_tests_apart(root):
    results = [row(case("hello", "yes"), answer) for answer in ("yes", "no")]
    for result, session in zip(results, (1, 2), strict=True):
        result["vars"]["sessionId"] = str(uuid.UUID(int=session))
    path = promptfoo_log(
        root, results, edit=lambda whole: whole["config"].update(tests=[r["testCase"] for r in results])
    )
    assert (load_run(path).size, load_run(path).unchecked) == (2, [])


def test_a_label_from_when_the_session_id_was_part_of_the_test_stays_on_it(root, monkeypatch):
    path = promptfoo_log(root, with_variable(1, "CI", "sessionId"))
    with monkeypatch.context() as earlier:
        earlier.setattr(promptfoo_output, "fresh_variables", lambda *_: frozenset())
        notebook = notebook_of(path)
        notebook.file.append(Target.at(notebook, 1).label_entries("fail"))
    assert notebook.run.scores.example[1] not in load_run(path).scores.example.values
    assert listed(path, "label:fail", "input") == ["riddle 1"]


def test_a_label_stays_on_its_log_if_more_of_the_output_is_read(root):
    path = promptfoo_log(root, "CI")
    notebook = notebook_of(path)
    notebook.file.append(Target.at(notebook, 1).label_entries("fail"))
    notes = root / "evalglass-notes.jsonl"
    notes.write_text(json.dumps(json.loads(notes.read_text()) | {"output": "0" * 16}) + "\n")
    assert listed(path, "label:fail", "input") == ["riddle 1"]


def solved(number, sign, given, written):
    start = {"event": "sample_init", "sample": {"id": number, "metadata": given}}
    return sample(number, f"riddle {number}", "yes", ANSWERS[sign], metadata=given | written, events=[start])


def test_what_a_solver_writes_into_metadata_is_no_edit_and_can_be_filtered_by(root):
    for day, signs in ((1, "CCII"), (2, "CCCI")):
        inspect_log(root, [solved(n, s, {"kind": "a"}, {"kind": s, "plan": day}) for n, s in enumerate(signs)], day)
    assert codes(root) == []
    assert listed(root, "metric:match meta.kind:I meta.plan:2") == ["3"]


def test_an_edit_to_the_dataset_is_seen_under_what_a_solver_wrote(root):
    for day, signs in ((1, "CCII"), (2, "CCCI")):
        inspect_log(root, [solved(n, s, {"kind": day}, {"kind": "done"}) for n, s in enumerate(signs)], day)
    assert codes(root) == ["context_changed"]


@pytest.mark.parametrize(("key", "expected"), [("tests_passed", []), ("elapsed", ["unexplained_gain"])])
def test_a_result_in_metadata_explains_a_gain_and_a_time_does_not(root, key, expected):
    for day, value in ((1, "I"), (2, "C")):
        samples = [solved(n, "C", {}, {key: day}) | {"scores": {"match": {"value": value}}} for n in range(20)]
        inspect_log(root, samples, day)
    assert codes(root) == expected


def test_a_group_that_a_solver_marked_is_no_group_regression(root):
    for day, signs in ((1, "C" * 12 + "I" * 12 + "C" * 276), (2, "I" * 12 + "C" * 288)):
        inspect_log(root, [solved(n, s, {}, {"gave_up": s == "I"}) for n, s in enumerate(signs)], day)
    assert codes(root) == []


def test_part_of_a_shuffled_dataset_is_paired_by_input(root):
    for day, order in ((1, "abcd"), (2, "dcba")):
        samples = [sample(n, f"riddle {name}", "yes", "yes" if name < "c" else "no") for n, name in enumerate(order, 5)]
        inspect_log(root, samples, day, start=lambda log: log["eval"]["dataset"].update(samples=10))
    found = run("diff", root, "--json").json
    assert (found["metrics"]["match"]["same"], found["concerns"]) == (4, [])


def test_numbers_past_the_size_of_the_dataset_are_real_ids(root):
    for day, first in ((1, 2), (2, 6)):
        samples = [sample(number, "solve the task", "yes", "yes") for number in range(first, first + 3)]
        inspect_log(root, samples, day)
    assert run("diff", root, "--json").json["metrics"]["match"]["n_paired"] == 0


def test_runs_with_other_ids_are_one_series_if_the_config_names_it(root):
    project = Project.create(root, rows([1, 1]), run={"id": "other"})
    for night, scores in enumerate(([1, 1], [1, 0], [0, 0]), 1):
        project.configure(
            lambda c, night=night: c.update(run={"id": f"night-{night}"}, dashboard={"series": "nightly"})
        )
        project.write_rows(rows(scores))
        runner.publish(root, runner.evaluate(root), f"2026-03-0{night}T08:00:00+00:00", series_id="nightly")
    history = run("history", root / "reports/night-3", "--json").json
    assert [one["run_id"] for one in history["runs"]] == ["night-1", "night-2", "night-3"]
    assert run("diff", root / "reports/night-3", "--previous", "--json").json["parent"]["run_id"] == "night-2"
    assert "2 latest runs" in run("show", root).err
