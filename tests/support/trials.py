"""Small trials for tests. Every count in them is worked out in the test that gives it."""

import json
import shutil

import trials
from trials import concept, entity, extraction, field

from evalglass_tui.formats.ontave.finding import locate_trial
from evalglass_tui.formats.ontave.verify import open_trial
from tests.support.projects import SAMPLES

ITEM = concept(
    "item",
    "A thing",
    field("label"),
    field("weight", "decimal"),
    field("price", "money"),
    field("due", "date", nullable=True),
    field("state", "enum", values=["new", "worn"]),
    field("note", values=["jug"]),
    field("at", "timestamp"),
    field("size", "number"),
)
NOTHING = {"concepts": [], "relations": []}
SHOP = {"concepts": [ITEM], "relations": [{"id": "holds", "name": "Holds", "source": "item", "target": "item"}]}


def want(name, value, **more):
    return {"conceptId": "item", "fieldId": name, "value": value} | more


def item(mention="m", **fields):
    return entity(mention, "item", mention, **fields)


def one_task(folder, evidence, task, output, edit_suite=lambda suite: None, **counts):
    """A parent that defines and proposes nothing, against a candidate with this output and these counts."""
    task = {"id": "t", "kind": "extract", "evidenceId": "e", "expected": []} | task
    suite = {"name": "shop", "maxCalls": 2, "timeoutMs": 1000, "tasks": [task]}
    counts.setdefault("fields", (0, 0, 0))
    empty = {name: (0, 0, expected) for name, (_, _, expected) in counts.items()}
    traces = [extraction("t", "parent", {}, **empty), extraction("t", "candidate", output, **counts)]
    trials.write(folder, suite, (NOTHING, SHOP), {"e": evidence}, traces)
    edit_suite(suite)
    (folder / "suite.json").write_text(json.dumps(suite))
    return forge(folder, lambda evaluation, report: report.update(suiteHash=trials.digest(suite)))


def sample_trials(root):
    return shutil.copytree(SAMPLES / "damage-trials", root, copy_function=shutil.copyfile)


def edit(file, change):
    data = json.loads(file.read_text())
    change(data)
    file.write_text(json.dumps(data))


def forge(folder, change):
    """Edit the evaluation and give it a digest that fits."""

    def rehashed(evaluation):
        change(evaluation, evaluation["report"])
        evaluation["hash"] = trials.digest(evaluation["report"])

    edit(folder / "evaluation.json", rehashed)
    return load(folder)


def abort(evaluation, report):
    """The deadline passes in the sample's fourth call."""
    failure = {"code": "EVALUATION_INCOMPLETE", "message": "out of time"}
    broken = {"taskId": "nothing-damaged", "side": "candidate", "kind": "extract", "status": "failed", "error": failure}
    report.update(
        status="failed", failure=failure, outcomes=report["outcomes"][:2], traces=[*report["traces"][:3], broken]
    )
    evaluation["passed"] = False


def load(folder):
    return open_trial(locate_trial(folder))


def messages(trial):
    return " ".join(check.message for check in trial.checks if check.status != "ok")
