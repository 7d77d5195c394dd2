"""Finding and showing the text behind a score."""

import json

import pytest

from evalglass_tui.formats.evalglass.schema.config import Trace
from evalglass_tui.formats.evalglass.store.examples import todays_examples
from evalglass_tui.formats.evalglass.store.sources import SourceIndex
from evalglass_tui.present.notes.question import blind_detail
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.editor import editor_command
from evalglass_tui.workspace.workspace import Workspace
from tests.support.loading import load_run
from tests.support.projects import Project, row, rows
from tests.support.rendering import words_of


def inputs(report):
    examples = todays_examples(report)
    return [example and example.input for example in examples.read(examples.of_score.tolist())], examples


def test_moved_lines_are_found_by_id_with_a_caveat(root):
    project = Project.create(root, rows([1, 0]))
    project.write_rows([row(9, 1), row(1, 0), row(0, 1)])
    texts, examples = inputs(project.load())
    assert (texts, examples.caveat) == (["question 0", "question 1"], "the ids in the sources are not the run's")


def test_twins_keep_their_own_text(root):
    texts, _ = inputs(Project.create(root, [row(0, 1, id="same"), row(1, 0, id="same")]).load())
    assert texts == ["question 0", "question 1"]


def test_an_older_run_never_borrows_todays_text(root):
    project = Project.create(root, rows([1, 0])).copy_to_baseline().run(rows([0, 0]))
    assert inputs(load_run(project.baseline))[0] == [None, None]


@pytest.mark.parametrize(
    ("settings", "lines", "expected"),
    [
        ({}, [{"trace_id": "t", "unit_id": "u", "behavior": {"input": 1, "output": 2}}], ("u", 1, 2)),
        (
            {"format": "opentelemetry"},
            ["broken", {"span_id": "s", "attributes": {"gen_ai.prompt": "a", "output.value": "b"}}],
            ("calls#2", "a", "b"),
        ),
        (
            {"unit": "trajectory"},
            [{"trace_id": "t", "behavior": {"input": n, "output": -n}} for n in (1, 2)],
            ("trajectory:t", [1, 2], [-1, -2]),
        ),
    ],
)
def test_trace_rows(tmp_path, settings, lines, expected):
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with SourceIndex(Trace(path="t.jsonl", name="calls", **settings), tmp_path / "t.jsonl").reading() as read:
        example = read(0)
    assert (example.example_id, example.input, example.output) == expected


def test_editor_command(monkeypatch, tmp_path):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "code --wait")
    assert editor_command(tmp_path / "a b", 7) == ["code", "--wait", "--goto", f"{tmp_path}/a b:7"]


def test_whoever_labels_is_not_shown_what_a_fake_judge_was_told_to_say(root):
    context = {"judge": {"rationale": "scripted praise"}, "article": "opening hours"}
    run = Project.create(root, [row(0, 1, context=context)]).load()
    shown = words_of(blind_detail(Items(run, Workspace(include_forbidden=True).examples(run)), 0))
    assert "opening hours" in shown
    assert "scripted praise" not in shown
