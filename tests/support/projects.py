"""Small projects for tests, scored by the sample runner."""

import json
import shutil
from pathlib import Path

import runner
import yaml

from evalglass_tui.review.concerns import CODES
from evalglass_tui.review.review import ReviewOptions
from evalglass_tui.workspace import promoting
from evalglass_tui.workspace.workspace import Workspace
from tests.support.commands import run
from tests.support.loading import load_run

SAMPLES = Path(__file__).parents[2] / "sample_runs"
GATE = {"metric_status": "gating", "threshold_approval": "approved"}
HOSTILE = "[/bold] [@click=app.quit]x[/] \x1b]52;c;aGk=\x07 \x9b31m \u202eevil \ud83d | `c` <b>&#27;\n=SUM(1)"
UNSAFE = "\x1b\x07\x9b\u202e\ud83d"

EVALUATOR = """
def scripted(row):
    return row["score"]

def exact(row):
    return row["output"] == row["reference"]
"""


def metric(name="correct", **fields):
    spec = {"evaluator_ref": "evaluators/check.py:scripted", "lens": "non_reference", "score_type": "binary"}
    return spec | {"name": name} | fields


def row(number, score, **fields):
    """Its score is under a key of no meaning to us, so that it stands for whatever the application did."""
    texts = {"input": f"question {number}", "output": f"answer {number}", "reference": f"gold {number}"}
    return {"id": f"e{number}", "score": score} | texts | fields


def rows(scores):
    return [row(number, score) for number, score in enumerate(scores)]


def note(code, severity="warning", message="something is off", value=0):
    return {"value": value, "diagnostics": [{"code": code, "severity": severity, "message": message}]}


class Project:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root, examples, metrics=None, policy="permitted", **config):
        project = cls(root)
        (project.root / "evaluators").mkdir(parents=True, exist_ok=True)
        (project.root / "evaluators/check.py").write_text(EVALUATOR)
        dataset = {"name": "gold", "path": "gold.jsonl", "status": "validated", "data_policy": policy}
        baseline = {"path": "baselines/main.json", "comparison_requested": True}
        settings = {"run": {"id": "suite"}, "datasets": [dataset], "baseline": baseline}
        project.config.write_text(yaml.safe_dump(settings | {"metrics": metrics or [metric()]} | config))
        return project.run(examples)

    @classmethod
    def sample(cls, root, name="library-desk"):
        return cls(shutil.copytree(SAMPLES / name, Path(root, name), copy_function=shutil.copyfile))

    config = property(lambda self: self.root / "evalglass.yaml")
    baseline = property(lambda self: self.root / "baselines/main.json")
    latest = property(lambda self: next(self.root.glob("reports/[!.]*/runrecord.json")).parent)
    record = property(lambda self: self.latest / "runrecord.json")

    def run(self, examples=None):
        if examples is not None:
            self.write_rows(examples)
        runner.publish(self.root, runner.evaluate(self.root))
        return self

    def write_rows(self, examples):
        (self.root / "gold.jsonl").write_text("".join(json.dumps(example) + "\n" for example in examples))

    def with_trace(self, calls):
        (self.root / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
        return self.configure(lambda c: c.update(traces=[{"path": "calls.jsonl", "data_policy": "permitted"}])).run()

    def configure(self, edit):
        config = yaml.safe_load(self.config.read_text())
        edit(config)
        self.config.write_text(yaml.safe_dump(config))
        return self

    def set_metric(self, index=0, **fields):
        return self.configure(lambda config: config["metrics"][index].update(fields))

    def copy_to_baseline(self):
        self.baseline.parent.mkdir(exist_ok=True)
        shutil.copyfile(self.record, self.baseline)
        return self

    def as_baseline(self):
        """Makes the latest run the baseline, with a receipt, as if another checkout had promoted it."""
        promotion_of(self.load()).carry_out(frozenset(CODES))
        shutil.rmtree(self.root / ".evalglass-tui")
        return self

    def forge(self, edit):
        """Edit the latest record and seal it again."""
        record = json.loads(self.record.read_text())
        edit(record)
        runner.seal(self.latest, record)
        return self

    def load(self):
        return load_run(self.latest)


def doubts(report):
    return {(check.check, check.status) for check in report.checks if check.status != "ok"}


def passing(count):
    return rows([1] * count + [0] * (10 - count))


def previous(path):
    found = run("diff", path, "--previous", "--json").json
    return found["metrics"]["correct"]["parent"]["value"], " ".join(found["notices"])


def call(name, **fields):
    return {
        "trace_id": name,
        "unit_id": name,
        "score": 1,
        "behavior": {"input": f"{name} in", "output": "out"},
    } | fields


def review_of(parent, candidate, **options):
    return Workspace().review(candidate, parent, ReviewOptions(**options), reads_history=False)


def promotion_of(run):
    return promoting.promotion_of(Workspace(), run)
