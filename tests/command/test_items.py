"""The items command: what it exports, and what it holds back."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys

from evalglass_tui.formats.evalglass.review.context import examples_of
from tests.support.projects import HOSTILE, SAMPLES, UNSAFE, Project, call, command, row, rows


def exported(path, *flags):
    return [json.loads(line) for line in command("items", path, "--format=jsonl", *flags).stdout.splitlines()]


def test_forbidden_text_needs_asking_for_and_cannot_be_probed(root):
    project = Project.create(root, rows([1]), policy="forbidden")
    assert [item["input"] for item in exported(project.root)] == [None]
    assert exported(project.root, "--filter=question") == []
    assert [item["input"] for item in exported(project.root, "--include-forbidden")] == ["question 0"]


def test_exports_keep_hostile_text_harmless(root):
    project = Project.create(root, [row(0, 0, input="=cmd()", output=HOSTILE)])
    assert exported(project.root)[0]["output"] == HOSTILE
    (cells,) = csv.DictReader(io.StringIO(command("items", project.root, "--format=csv").stdout))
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
    found = json.loads(command("slices", SAMPLES / "library-desk", "--metric=right_action", "--json").stdout)
    assert found["slices"][0]["where"] == {"channel": "phone", "topic": "renewal"}
    assert "It has: right_action" in command("slices", SAMPLES / "library-desk", "--metric=nope").stderr


def test_slips_are_named(desk):
    said = command("items", desk.root, "--filter", "metric:right meta.chanel:phone").stderr
    assert ("Did you mean right_action?" in said, "Did you mean channel?" in said) == (True, True)
    assert "Did you mean verify?" in command("verfy", desk.root).stderr
    (desk.root / "datasets/questions.jsonl").write_text('[\n{"input": "a"},\n]')
    desk.record.touch()
    assert "line 1: not a row" in command("items", desk.root).stderr


def saved_text(root):
    return b"".join(gzip.decompress(file.read_bytes()) for file in root.rglob("*.gz"))


def test_a_row_with_its_own_forbidden_policy_is_neither_exported_nor_saved(root):
    secret = call("b", data_policy="forbidden", behavior={"input": "SECRET", "output": "x", "tools": "SECRET"})
    nameless = {key: value for key, value in call("c").items() if key != "unit_id"}
    project = Project.create(root, rows([1])).with_trace([call("a"), secret, nameless])
    for form in ("jsonl", "csv", "table"):
        printed = command("items", root, f"--format={form}").stdout
        assert ("SECRET" in printed, "a in" in printed) == (False, True)
    assert "SECRET" in command("items", root, "--format=jsonl", "--include-forbidden").stdout
    assert command("promote", root, "--yes").returncode == 0
    assert (b"SECRET" in saved_text(root), b"a in" in saved_text(root)) == (False, True)
    # The row after it is still on line 3, from which its id was made.
    saved = examples_of(project.load(), as_it_was=True)
    assert [e and e.input for e in saved.read(saved.of_score.tolist())] == ["question 0", "a in", None, "c in"]


def test_a_row_marked_forbidden_after_it_was_saved_is_not_exported(root):
    project = Project.create(root, rows([1])).with_trace([call("a")])
    command("promote", root, "--yes")
    project.with_trace([call("a", data_policy="forbidden", score=0)])
    printed = command("items", project.baseline, "--format=jsonl").stdout
    assert ("a in" in printed, "question 0" in printed) == (False, True)
