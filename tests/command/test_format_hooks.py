"""A format that only answers the hooks gets the whole check for edits, and baselines with receipts and undo."""

import json

import pytest

from evalglass_tui.baseline.baseline_file import BaselineFile
from evalglass_tui.baseline.promotion import BaselineDraft
from evalglass_tui.baseline.receipt import read_receipt, receipt_path
from evalglass_tui.files.reading import file_digest
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.base import Search
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.inputs import RunInputs, Scorer
from evalglass_tui.workspace.promoting import undo_at
from evalglass_tui.workspace.workspace import Workspace
from tests.support import toy
from tests.support.commands import run
from tests.support.formats import quiz_run, write_quiz


class QuizWithHooks(toy.Quiz):
    """The stored text stands for its own digest. An `output` key can differ from what was marked."""

    def inputs(self, run, use, with_examples=True):
        (stored,) = json.loads(run.path.read_text())
        answers = {answer["id"]: answer for answer in stored["answers"]}
        return RunInputs.held_by_the_run(
            run.metrics,
            examples={name: f"{name} {answer['right']}" for name, answer in answers.items()},
            outputs={name: answer.get("output", answer["given"]) for name, answer in answers.items()},
            scorers={"the marker": Scorer(stored.get("marker", "strict"), ["accuracy"])},
        )

    def baseline_file(self, path, to, runs=(), settings=None):
        return BaselineFile(to, StateFolder(to.parent))

    def draft_baseline(self, run, to):
        return BaselineDraft(
            file=self.baseline_file(run.path, to),
            content=run.path.read_bytes(),
            inputs=self.inputs(run, "subject"),
            find_parent=lambda: next(self.find(Search(to, [to]))) if to.exists() else None,
            is_latest=True,
        )


@pytest.fixture(autouse=True)
def with_hooks(with_toy_format, monkeypatch):
    monkeypatch.setattr(toy, "FORMAT", QuizWithHooks)


def with_every_answer(quiz, **fields):
    return quiz | {"answers": [answer | fields for answer in quiz["answers"]]}


@pytest.mark.parametrize(
    ("candidate", "codes"),
    [
        (quiz_run(2e9), []),
        (quiz_run(2e9, marker="lenient"), ["evaluator_changed"]),
        (with_every_answer(quiz_run(2e9), given="no", right="no"), ["reference_changed"]),
        (with_every_answer(quiz_run(2e9), output="no"), ["unexplained_gain"]),
    ],
)
def test_only_a_gain_that_comes_from_the_outputs_passes(root, candidate, codes):
    write_quiz(root / "a.quiz", quiz_run(1e9, wrong=range(20)))
    review = run("diff", write_quiz(root / "b.quiz", candidate), "--json").json
    assert [concern["code"] for concern in review["concerns"]] == codes


def test_a_run_is_reviewed_promoted_and_taken_back(root):
    baseline = root / "kept" / "main.quiz"
    good = write_quiz(root / "a.quiz", quiz_run(1e9))
    bad = write_quiz(root / "b.quiz", quiz_run(2e9, wrong=range(10)))

    assert run("promote", good, "--to", baseline, "--yes").code == 0
    assert json.loads((root / "kept" / "main.receipt.json").read_text())["examples"]["q0"] == "q0 yes"
    assert run("promote", bad, "--to", baseline, "--yes").code == 1
    assert baseline.read_bytes() == good.read_bytes()

    assert run("promote", bad, "--to", baseline, "--yes", "--allow", "regression").code == 0
    assert baseline.read_bytes() == bad.read_bytes()
    undo_at(Workspace(Lookup(runner="quiz")), root, baseline).carry_out()
    assert baseline.read_bytes() == good.read_bytes()


def test_what_a_receipt_does_not_hold_is_named_as_not_checked(root, monkeypatch):
    baseline = root / "kept" / "main.quiz"
    assert run("promote", write_quiz(root / "a.quiz", quiz_run(1e9)), "--to", baseline, "--yes").code == 0
    own_inputs = QuizWithHooks.inputs

    def inputs(self, quiz, use, with_examples=True):
        return (
            read_receipt(receipt_path(baseline), file_digest(baseline))
            if use == "parent"
            else own_inputs(self, quiz, use)
        )

    monkeypatch.setattr(QuizWithHooks, "inputs", inputs)
    candidate = write_quiz(root / "b.quiz", quiz_run(2e9, marker="lenient"))
    unchecked = run("diff", candidate, "--parent", baseline, "--json").json["unchecked"]
    assert "changes to scorers and assertions: for the parent, they are not in its receipt" in unchecked
