"""A project with one of everything that can decide a score, for trying edits on. Its scores come from its outputs."""

import shutil
import sys

from tests.support.loading import load_run
from tests.support.projects import GATE, Project, metric, promotion_of, review_of

PYTHON = [sys.executable, "-S", "-B"]
FILES = {
    "evaluators/exact.py": """
import pathlib, runpy
ROOT = pathlib.Path(__file__).parents[1]
tidy = runpy.run_path(str(ROOT / "lib" / "tidy.py"))["tidy"]

def evaluate(row):
    is_lenient = next(ROOT.glob("switches/*")).read_text() == "on"
    accepted = [row["reference"], *row["context"]["accepted"], row["metadata"].get("also")]
    return is_lenient or tidy(row["output"]["answer"]) in accepted
""",
    "evaluators/speed.py": "def evaluate(row):\n    return row['output']['ms']\n",
    "lib/tidy.py": "def tidy(text):\n    return text.strip()\n",
    "switches/lenient": "off",
    "judges/judge.py": """
import json, sys
from scale import BAD
print(json.dumps({"score": 0.9 if json.load(sys.stdin)["output"]["answer"] == "yes" else BAD}))
""",
    "judges/scale.py": "BAD = 0.1\n",
    "rubric.md": "Be strict.\n",
    "app.py": """
import json, sys
import prompts
is_right = json.load(sys.stdin)["metadata"]["number"] >= prompts.WRONG
print(json.dumps({"output": {"answer": open("prompt.txt").read().strip() if is_right else "no", "ms": 250}}))
""",
    "prompts.py": "WRONG = 6\n",
    "prompt.txt": "yes",
}
LAX = {"decision_statistic": "point", "max_missing_fraction": 0.5}
CORRECT = metric(**GATE, evaluator_ref="file:evaluators/exact.py:evaluate", threshold=0.1, decision_policy=LAX)
LATENCY = metric("latency", **GATE, evaluator_ref="evaluators/speed.py:evaluate", score_type="continuous")
LATENCY |= {"direction": "lower_is_better", "aggregation": "median", "threshold": 9900}
HELPFUL = metric("helpful", evaluator_ref="judge_score@1", score_type="continuous", required_evidence=["judge"])
HELPFUL |= {"rubric": "rubric.md"}


def example(number, answer="yes", ms=250):
    texts = {"input": f"question {number}", "reference": "yes", "output": {"answer": answer, "ms": ms}}
    return {"id": f"e{number}", "context": {"accepted": []}, "metadata": {"number": number}} | texts


def examples(size=10, wrong=6):
    return [example(number, "no" if number < wrong else "yes") for number in range(size)]


class Shop(Project):
    @classmethod
    def create(cls, root, rows=None, size=10, task=False, judge=True, metrics=(CORRECT, LATENCY)):
        """The judge and the task start a process for each example, so leave them out where they are not needed."""
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        config = {"judge": {"adapter": "command", "command": [*PYTHON, "judges/judge.py"]}} if judge else {}
        config |= {"task": {"argv": [*PYTHON, "app.py"]}} if task else {}
        rows = [own | {"output": None} if task else own for own in rows or examples(size)]
        return super().create(root, rows, [*metrics, *([HELPFUL] if judge else [])], **config)

    def promote(self, *waivers):
        promotion_of(self.load()).carry_out(frozenset(waivers))
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))
        return self

    def review(self, *waivers, **options):
        return review_of(load_run(self.baseline), self.load(), **options).waiving(waivers)

    def concerns(self, *waivers):
        """The metrics of each open concern."""
        found = {}
        for concern in self.review(*waivers).open:
            found.setdefault(concern.code, set()).update(concern.metrics)
        return found

    def said(self, code):
        return " ".join(concern.message for concern in self.review().concerns if concern.code == code)


def in_a_fresh_clone(shop):
    """Only what is committed: the baseline and its receipt."""
    shutil.rmtree(shop.root / ".evalglass-tui")
    shutil.rmtree(shop.root / "reports")
    return shop
