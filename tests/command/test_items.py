"""The items command: what it exports, and what it holds back."""

import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys

import numpy as np

from evalglass_tui.formats.evalglass.review.context import examples_of
from evalglass_tui.present.scores.exports import per_example_export
from evalglass_tui.triage.items import Items
from evalglass_tui.workspace.workspace import Workspace
from tests.support.commands import run
from tests.support.projects import HOSTILE, SAMPLES, UNSAFE, Project, call, metric, row, rows


def exported(path, *flags):
    return [json.loads(line) for line in run("items", path, "--format=jsonl", *flags).out.splitlines()]


def test_forbidden_text_needs_asking_for_and_cannot_be_probed(root):
    project = Project.create(root, rows([1]), policy="forbidden")
    assert [item["input"] for item in exported(project.root)] == [None]
    assert exported(project.root, "--filter=question") == []
    assert [item["input"] for item in exported(project.root, "--include-forbidden")] == ["question 0"]


def test_exports_keep_hostile_text_harmless(root):
    project = Project.create(root, [row(0, 0, input="=cmd()", output=HOSTILE)])
    assert exported(project.root)[0]["output"] == HOSTILE
    (cells,) = csv.DictReader(io.StringIO(run("items", project.root, "--format=csv").out))
    assert cells["input"] == "'=cmd()"
    assert not set(UNSAFE) & set(cells["output"])


def test_items_is_quiet_when_its_pipe_closes():
    reader, writer = os.pipe()
    os.close(reader)
    argv = [sys.executable, "-m", "evalglass_tui", "items", SAMPLES / "library-desk", "--format=jsonl"]
    done = subprocess.run(argv, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert b"Error" not in done.stderr


def test_slices_command():
    found = run("slices", SAMPLES / "library-desk", "--metric=right_action", "--json").json
    assert found["slices"][0]["where"] == {"channel": "phone", "topic": "renewal"}
    assert "It has: right_action" in run("slices", SAMPLES / "library-desk", "--metric=nope").err


def test_slips_are_named(desk):
    said = run("items", desk.root, "--filter", "metric:right meta.chanel:phone").err
    assert "Did you mean right_action?" in said
    assert "Did you mean channel?" in said
    assert "Did you mean verify?" in run("verfy", desk.root).err
    (desk.root / "datasets/questions.jsonl").write_text('[\n{"input": "a"},\n]')
    desk.record.touch()
    assert "line 1: not a row" in run("items", desk.root).err


def saved_text(root):
    return b"".join(gzip.decompress(file.read_bytes()) for file in root.rglob("*.gz"))


def test_a_row_with_its_own_forbidden_policy_is_neither_exported_nor_saved(root):
    secret = call("b", data_policy="forbidden", behavior={"input": "SECRET", "output": "x", "tools": "SECRET"})
    nameless = {key: value for key, value in call("c").items() if key != "unit_id"}
    project = Project.create(root, rows([1])).with_trace([call("a"), secret, nameless])
    for form in ("jsonl", "csv", "table"):
        printed = run("items", root, f"--format={form}").out
        assert "SECRET" not in printed
        assert "a in" in printed
    assert "SECRET" in run("items", root, "--format=jsonl", "--include-forbidden").out
    assert run("promote", root, "--yes").code == 0
    assert b"SECRET" not in saved_text(root)
    assert b"a in" in saved_text(root)
    # The row after it is still on line 3, from which its id was made.
    saved = examples_of(project.load(), as_it_was=True)
    assert [e and e.input for e in saved.read(saved.of_score.tolist())] == ["question 0", "a in", None, "c in"]


def test_a_row_marked_forbidden_after_it_was_saved_is_not_exported(root):
    project = Project.create(root, rows([1])).with_trace([call("a")])
    run("promote", root, "--yes")
    project.with_trace([call("a", data_policy="forbidden", score=0)])
    printed = run("items", project.baseline, "--format=jsonl").out
    assert "a in" not in printed
    assert "question 0" in printed


def table_of(done):
    assert done.out.startswith("\ufeff")  # as a spreadsheet needs, to read it as UTF-8
    return list(csv.DictReader(io.StringIO(done.out[1:])))


def test_exports_keep_numbers_and_other_scripts_as_they_are(root):
    Project.create(root, [row(0, 1, input="東京", output="-5", reference="-5+cmd()", context={"doc": "über"})])
    (cells,) = table_of(run("items", root, "--format=csv"))
    assert [cells[key] for key in ("input", "output", "reference")] == ["東京", "-5", "'-5+cmd()"]
    assert (list(cells)[-5:-3], json.loads(cells["context"])) == (["rationale", "context"], {"doc": "über"})
    assert '"東京"' in run("items", root, "--format=jsonl").out


def test_the_items_of_a_diff_come_with_the_parents_value(root):
    Project.create(root, rows([1, 0, 1, 1])).copy_to_baseline().run(rows([0, 1, None, 1]))
    found = (run("items", root, f"--filter=is:{move}", "--format=jsonl").json for move in ("worse", "better", "lost"))
    assert [(one["example_id"], one["parent_value"], one["value"]) for one in found] == [
        ("e0", 1, 0),
        ("e1", 0, 1),
        ("e2", 1, None),
    ]


def test_per_example_has_a_column_for_each_metric_and_no_zero_for_an_error(root):
    exact = metric("exact", evaluator_ref="evaluators/check.py:exact")
    Project.create(root, [row(0, 1), row(1, None, output="gold 1")], [metric(), exact])
    table = table_of(run("items", root, "--per-example", "--format=csv"))
    found = {cells["example_id"]: (cells["correct"], cells["exact"], "correct" in cells["unscored"]) for cells in table}
    assert found == {"e0": ("1.0", "0.0", False), "e1": ("", "1.0", True)}


def test_what_a_judge_said_is_exported_unless_the_text_is_forbidden(desk):
    def said():
        return {json.loads(line)["rationale"] for line in run("items", desk.root, "--format=jsonl").out.splitlines()}

    recorded = set(re.findall(r'"rationale": ?"([^"]+)"', desk.record.read_text()))
    assert said() - {None} == recorded != set()
    desk.configure(lambda config: [one.update(data_policy="forbidden") for one in config["datasets"]])
    assert said() == {None}


def test_an_export_by_example_leaves_out_forbidden_text_that_the_screen_shows(root):
    loaded = Project.create(root, rows([1]), policy="forbidden").load()
    items = Items(loaded, Workspace(include_forbidden=True).examples(loaded))
    withheld, asked_for = (next(per_example_export(items, np.array([0]), ask).documents) for ask in (False, True))
    assert (withheld["input"], asked_for["input"]) == (None, "question 0")


def test_a_filtered_list_gives_its_own_mean(root):
    Project.create(root, rows([1, 0, 0, 0, None, 1]))
    assert "0.250 (n = 4)" in run("items", root, "--filter=-id:e5").err
