"""Tags, notes and labels by command, and how they follow examples from run to run."""

import csv
import hashlib
import io
import json
import os
import shutil
import sys

import pytest
from inspect_logs import sample as inspect_sample

from tests.support.commands import run
from tests.support.driving import until
from tests.support.history import by_id, commit, copies
from tests.support.logs import inspect_log, lm_eval_log, lm_eval_rows, promptfoo_log, promptfoo_rows
from tests.support.notes import NOTES, agreement, import_labels, listed, table
from tests.support.projects import HOSTILE, UNSAFE, Project, call, metric, row, rows
from tests.support.watching import following


@pytest.fixture
def project(root):
    return Project.create(root, rows([0, 0, 0, 1]))


def test_it_works_for_every_format(sample):
    said = ("--metric", sample.metric, "--pass", "--tag", "Bad Gold", "--note", "Zweimal prüfen")
    assert "disputed" in run("label", sample.path, sample.failing_id, *said).out
    for query in ("tag:bad-gold", "tag:bad-*", "is:noted", "is:labelled", "is:disputed", "label:pass", "ZWEIMAL"):
        assert listed(sample.path, query) == [sample.failing_id]
    assert listed(sample.path, f"metric:{sample.metric} is:unseen") == []
    assert table(sample.path) == (0, 0, 1, 0)
    assert "failing:" in run("show", sample.path).out
    assert run("verify", sample.path).code == 0


def test_tomorrows_run_knows_what_is_unseen(project):
    assert (run("show", project.root, "--json").json["notes"], listed(project.root, "is:unseen")) == (
        None,
        ["e0", "e1", "e2"],
    )
    for name in ("e0", "e1"):
        run("label", project.root, name, "--tag", "bug")
    project.run([row(0, 0), row(1, 0, output="another mistake"), row(2, 0), row(3, 0)])
    colleagues = shutil.copytree(
        project.root, project.root.with_name("clone"), ignore=shutil.ignore_patterns(".evalglass-tui")
    )
    for path in (project.root, colleagues):
        assert "4 failing: 3 unseen; tagged 1 bug" in run("show", path).out
        assert (listed(path, "is:unseen"), listed(path, "tag:bug")) == (["e1", "e2", "e3"], ["e0", "e1"])
    run("label", project.root, "e1", "--tag", "bug")
    assert listed(project.root, "is:unseen") == ["e2", "e3"]


def test_a_label_is_of_one_output_and_holds_again_when_that_comes_back(project):
    import_labels(project, "PF")
    project.run([row(0, 0, output="new"), row(1, 1, reference="other gold")])
    assert (table(project.root), agreement(project.root)["stale"]) == ((0, 1, 0, 0), 1)
    assert listed(project.root, "label:stale") == ["e0"]
    run("label", project.root, "e0", "--fail")
    run("label", project.root, "e0", "--clear")
    assert table(project.run(rows([0, 0])).root) == (0, 0, 1, 1)


def test_another_input_under_the_same_id_is_another_example(project):
    run("label", project.root, "e0", "--tag", "bug", "--fail")
    project.run([row(0, 0, input="a new question"), row(1, 0, input="question 0", output="answer 0")])
    assert (listed(project.root, "is:noted,labelled"), agreement(project.root)["elsewhere"]) == ([], 1)
    assert "1 example with notes is gone or edited" in run("show", project.root).out


def without_ids(*examples):
    return [{key: value for key, value in example.items() if key != "id"} for example in examples]


def test_an_example_with_no_id_is_followed_by_its_input(root):
    project = Project.create(root, without_ids(row(0, 0), row(1, 0), row(2, 0)))
    run("label", root, "gold#1", "--tag", "first", "--pass")
    run("label", root, "gold#3", "--tag", "last")
    project.run(without_ids(row(2, 0), row(0, 0)))
    assert [listed(root, query, "input") for query in ("tag:first is:disputed", "tag:last")] == [
        ["question 0"],
        ["question 2"],
    ]


def test_a_row_number_is_not_followed_into_a_run_with_no_text(root):
    project = Project.create(root, without_ids(row(0, 0))).run(without_ids(row(1, 0), row(0, 0)))
    run("label", root, "gold#1", "--tag", "bug")
    assert listed(copies(project)[0], "tag:bug") == []


def test_what_was_said_with_no_text_in_view_does_not_make_a_later_failure_seen(project):
    project.run(rows([0, 1]))
    run("label", copies(project)[0], "e0", "--tag", "bug")
    assert listed(project.root, "tag:bug is:unseen") == ["e0"]


def test_rows_with_one_input_are_told_apart_by_their_outputs(root):
    twins = [row(0, 0, output="a"), row(0, 0, output="b")]
    project = Project.create(root, without_ids(*twins))
    run("label", root, "gold#2", "--pass")
    for above in ([row(5, 1)], [row(5, 1), row(6, 1)]):
        assert listed(project.run(without_ids(*above, *twins)).root, "is:labelled", "output") == ["b"]


def test_inspects_numbered_samples_are_followed_by_their_input(root):
    def samples(*riddles):
        return [inspect_sample(n, f"riddle {riddle}", "yes", "no") for n, riddle in enumerate(riddles, 1)]

    run("label", inspect_log(root, samples("a", "b")), "2", "--tag", "bug")
    assert listed(inspect_log(root, samples("new", "a", "b"), when=2), "tag:bug metric:match") == ["3"]


def test_a_test_keeps_its_notes_under_a_new_prompt(root):
    run("label", promptfoo_log(root / "p", "I"), listed(root / "p", "metric:pass")[0], "--metric", "pass", "--pass")
    run("label", lm_eval_log(root / "l", "IC"), listed(root / "l", "is:failing")[0], "--pass")
    (case,), (doc, other) = promptfoo_rows("I"), lm_eval_rows("IC")
    case["prompt"] = {"raw": "Be brief. riddle 0", "label": "brief"}
    doc["arguments"]["gen_args_0"]["arg_0"] = "Be brief. riddle 0"
    for path in (promptfoo_log(root / "p", [case], when=2), lm_eval_log(root / "l", [doc, other], when=2)):
        assert listed(path, "is:disputed", "input") == ["Be brief. riddle 0"]


def test_the_digests_in_users_files_are_as_documented(project):
    """The notes of the parcel-replies sample, written from the docs, do the same for a dataset."""

    def digests(key, output, details=None):
        of_input = hashlib.sha256(json.dumps([key]).encode()).hexdigest()
        whole = json.dumps([of_input, output, details], separators=(",", ":"))
        return [of_input[:16], hashlib.sha256(whole.encode()).hexdigest()[:16]]

    def stored(path, folder):
        name = listed(path, "is:failing")[0]
        run("label", path, name, "--tag", "bug")
        entry = json.loads((folder / NOTES).read_text())
        return name, [entry["input"], entry["output"]]

    for write in (inspect_log, promptfoo_log, lm_eval_log):
        name, found = stored(path := write(project.root.with_name(write.__name__), "IC"), path.parent)
        key = hashlib.blake2b(b"riddle 0", digest_size=8).hexdigest() if write is inspect_log else name
        assert found == digests(key, "no")
    behavior = {"input": "in", "output": "out", "tool_calls": ["search"], "latency_ms": 5, "started_at": "now"}
    project.with_trace([call("c", score=0, behavior=behavior)])
    assert stored(project.root, project.root) == ("c", digests("in", "out", {"tool_calls": ["search"]}))


def test_another_application_with_the_same_scores_makes_a_label_stale(root):
    root.mkdir()
    (root / "app.py").write_text('print(\'{"output": "good"}\')')
    project = Project.create(root, [row(0, 1, output=None)], task={"argv": [sys.executable, "app.py"]})
    run("label", root, "e0", "--pass")
    assert table(project.run().root) == (1, 0, 0, 0)
    (root / "app.py").write_text('print(\'{"output": "garbage"}\')')
    assert table(project.run().root) == (0, 0, 0, 0)


def test_labels_of_another_task_in_the_folder_are_not_reported(root):
    run("label", inspect_log(root, "CCC"), "2", "--pass")
    other = inspect_log(root, "II", when=2, start=lambda log: log["eval"].update(task="other"))
    assert [agreement(other)[key] for key in ("n", "stale", "elsewhere")] == [0, 0, 0]


def test_a_note_stays_forbidden_where_its_text_is_gone(root):
    project = Project.create(root, rows([0, 0]), policy="forbidden").copy_to_baseline()
    run("label", root, "e1", "--note", "secret")
    project.run(rows([0]))
    commands = (
        ["diff", root],
        ["items", root, "--filter", "is:dropped", "--format", "csv"],
        ["items", copies(project)[0]],
        ["label", copies(project)[0], "e1"],
    )
    for command in commands:
        printed = run(*command).out
        assert "e1" in printed
        assert "secret" not in printed


def test_where_a_task_makes_the_outputs_a_label_is_tied_to_the_run(root):
    task = {"argv": [sys.executable, "-c", "print('{\"output\": 1}')"]}
    project = Project.create(root, [row(n, 0, output=None) for n in (0, 1)], task=task)
    run("label", root, "e0", "--pass", "--tag", "bug")
    assert table(root) == (0, 0, 1, 0)
    assert "not known" not in run("show", root).out
    project.run([row(n, n, output=None) for n in (0, 1)])
    assert (table(root), agreement(root)["stale"], listed(root, "tag:bug")) == ((0, 0, 0, 0), 1, ["e0"])
    assert "0 unseen; 1 of the seen may have changed" in run("show", root).out


def test_an_older_run_with_no_text_has_only_its_own_labels(project):
    run("label", project.root, "e0", "--pass")
    project.run(rows([0, 0, 1, 1]))
    run("label", project.root, "e1", "--pass", "--tag", "bug")
    older = copies(project)[0]
    assert (listed(older, "is:labelled"), listed(older, "tag:bug")) == (["e0"], ["e1"])
    run("label", older, "e3", "--fail")
    assert (listed(older, "is:labelled"), listed(project.root, "is:labelled")) == (["e0", "e3"], ["e0", "e1"])


def test_no_label_is_taken_of_text_that_may_not_be_what_was_scored(project):
    run("label", project.root, "e0", "--pass")
    project.write_rows([row(0, 0), row(1, 0, output="never scored")])
    os.utime(project.root / "gold.jsonl", (project.record.stat().st_mtime + 60,) * 2)
    refused, found = run("label", project.root, "e1", "--pass"), agreement(project.root)
    assert refused.code == 2
    assert "Run the evaluation again" in refused.err
    assert found["n"] == 1
    assert "is newer than the run" in found["notices"][0]


def test_other_tool_calls_make_a_label_stale(project):
    def behaving(tool):
        return [call("c", behavior={"input": "in", "output": "done", "tool_calls": [tool]})]

    run("label", project.with_trace(behaving("search")).root, "c", "--pass")
    assert listed(project.with_trace(behaving("delete")).root, "label:stale") == ["c"]


def test_repeats_count_once_and_a_label_names_one_output(root):
    Project.create(root, [row(0, 1, output="a"), row(0, 0, output="b"), row(1, 1), row(1, 1)])
    refused = run("label", root, "e0", "--pass")
    assert refused.code == 2
    assert "gold#1, gold#2" in refused.err
    for name in ("gold#1", "gold#2", "e1"):
        run("label", root, name, "--pass")
    found = agreement(root)
    assert (found["n"], found["repeats"], found["stale"], listed(root, "is:disputed", "output")) == (
        2,
        1,
        0,
        ["b"],
    )


def test_without_a_metric_a_tag_is_on_the_whole_example_and_a_label_is_refused(root):
    Project.create(root, rows([0, 0]), [metric("a"), metric("b")])
    run("label", root, "e0", "--tag", "whole")
    run("label", root, "e1", "--tag", "own", "--metric", "b")
    assert (listed(root, "tag:whole", "metric"), listed(root, "tag:own", "metric")) == (["a", "b"], ["b"])
    run("label", root, "e0", "--clear", "--metric", "a")
    assert listed(root, "tag:whole", "metric") == ["a", "b"]
    assert "Name one with --metric: a, b" in run("label", root, "e0", "--pass").err


def test_clear_comes_first_and_saying_the_same_again_adds_nothing(project):
    said = ("--tag", "bug", "--note", "one", "--pass")
    run("label", project.root, "e0", *said)
    before = (project.root / NOTES).read_text()
    run("label", project.root, "e0", *said)
    assert (project.root / NOTES).read_text() == before
    run("label", project.root, "e0", "--clear", "--tag", "bug")
    assert [listed(project.root, "id:e0", key) for key in ("tags", "note", "label")] == [[["bug"]], [None], [None]]
    assert (project.root / NOTES).read_text().startswith(before)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["e00", "--pass"], "no example e00. Did you mean e0?"),
        (["e0", "--pass", "--fail"], "not both"),
        (["e0", "--pass", "--tag", " "], "needs a name"),
        (["e0", "--note", ""], "is empty"),
        (["e0", "--pass", "--metric", "other"], "has no metric other"),
        (["e0", "--pass", "--random"], "goes with --import"),
        (["e0", "--import", "file.csv"], "give none here"),
        ([], "Give a PATH and an ID"),
    ],
)
def test_a_slip_is_named_and_writes_nothing(project, arguments, words):
    done = run("label", project.root, *arguments)
    assert done.code == 2
    assert words in done.err
    assert not (project.root / NOTES).exists()


def test_reading_writes_nothing_and_a_read_only_folder_is_named(project, monkeypatch):
    assert run("label", project.root, "e0").out == "e0 has no tag, note or label.\n"
    assert "has no label that counts" in run("agreement", project.root).out
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    assert f"{project.root} is read-only" in run("label", project.root, "e0", "--pass").err
    assert not {NOTES, ".evalglass-tui", ".evalglass-tui-locks"} & {path.name for path in project.root.iterdir()}


def test_the_file_holds_no_example_text_and_a_forbidden_one_lets_out_no_note(root):
    Project.create(
        root, [row(0, 0, input="secret in", output="secret out", reference="secret gold")], policy="forbidden"
    )
    run("label", root, "e0", "--pass", "--tag", "bug")
    assert "secret" not in (root / NOTES).read_text()
    run("label", root, "e0", "--note", "it says secret out")
    commands = (
        ["items"],
        ["items", "--format", "csv"],
        ["items", "--per-example", "--format", "jsonl"],
        ["history", "--json"],
        ["agreement"],
    )
    assert [command for command in commands if "secret" in run(*command, root).out] == []
    assert (listed(root, "secret"), listed(root, "tag:bug is:disputed")) == ([], ["e0"])
    assert "it says secret out" in run("items", root, "--format", "csv", "--include-forbidden").out


def test_they_show_in_lists_diffs_history_and_exports(project):
    project.copy_to_baseline().run(rows([0, 0, 0, 0]))
    run("label", project.root, "e3", "--tag", "bad-gold", "--note", HOSTILE, "--pass")
    printed = [
        run(*command, project.root).out for command in (["items"], ["items", "--per-example"], ["diff"], ["history"])
    ]
    assert [("bad-gold ✎" in text, set(UNSAFE) & set(text)) for text in printed] == [(True, set())] * 4
    markdown = run("diff", project.root, "--format", "markdown").out
    assert "worse (tagged bad-gold)" in markdown
    assert "evil" not in markdown
    assert by_id(run("history", project.root, "--json").json)["e3"]["tags"] == ["bad-gold"]
    (exported,) = csv.DictReader(
        io.StringIO(run("items", project.root, "--filter", "is:worse is:noted", "--format", "csv").out)
    )
    assert (list(exported)[-3:], exported["label"], exported["tags"]) == (
        ["label", "tags", "note"],
        "pass",
        '["bad-gold"]',
    )


def test_a_damaged_line_and_an_unknown_tag_get_a_notice(project):
    run("label", project.root, "e0", "--tag", "bad-gold")
    with (project.root / NOTES).open("a") as file:
        file.write("oops\n")
    assert all("Line 2 of" in run(command, project.root).err for command in ("show", "items", "agreement", "history"))
    assert (
        "No item has the tag badgold. Did you mean bad-gold?"
        in run("items", project.root, "--filter", "tag:badgold").err
    )


async def test_writing_notes_is_no_edit_to_the_project(root):
    project = Project.create(root, rows([1]))
    run("label", root, "e0", "--tag", "bug")
    commit(root, "with notes")
    project.run()
    run("label", root, "e0", "--tag", "flaky")
    async with following(root, also=[root, root / NOTES]) as (watcher, said):
        await until(lambda: said and not watcher.is_saving)
        assert root / NOTES not in watcher.plan.scope.snapshot().inputs
    assert [(one["commit_source"], one["dirty"]) for one in run("history", root, "--json").json["runs"]] == [
        ("noted", False)
    ]


def test_an_output_that_is_recorded_beside_a_task_keeps_its_label_from_run_to_run(root):
    project = Project.create(root, rows([0, 0]), task={"argv": ["false"]})  # EvalGlass runs it for no such row
    run("label", root, "e0", "--pass")
    project.run(rows([0, 1]))
    assert (table(root), agreement(root)["stale"]) == ((0, 0, 1, 0), 0)
