"""A sample of every format, with what is known about it from the way that it was made."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.support.loading import load_run
from tests.support.logs import LOG_OF, METRIC_OF
from tests.support.projects import Project, row, rows
from tests.support.settings import settle
from tests.support.tables import TABLE_OF
from tests.support.trials import sample_trials


@dataclass(frozen=True)
class Sample:
    path: Path
    """Of a verified run with one failing item."""
    metric: str
    failing_id: str
    its_text: str
    """A piece of the failing item's input."""
    recommendation: str
    fix_and_run: Callable[[], object]
    """Writes a later run, in which the failing item passes or cannot be paired."""
    what_moved: str = "1 fixed"
    status: str = "verified"

    @property
    def status_word(self):
        is_sealed = self.status == "verified" and load_run(self.path).ref.features.has_seal
        return "verified" if is_sealed else {"verified": "recomputed", "no_claims": "no claims"}[self.status]


def evalglass(root):
    project = Project.create(root, rows([1, 1, 1])).as_baseline().run(rows([1, 0, 1]))
    fixed = [row(n, 1, output="a new answer") for n in range(3)]
    return Sample(project.latest, "correct", "e1", "question 1", "review", lambda: project.run(fixed))


def ontave(root):
    top = sample_trials(root)
    spare = shutil.move(top / "revised-suite", root.with_name("spare"))

    def land():
        os.utime(shutil.move(spare, top / "revised-suite") / "evaluation.json")

    return Sample(
        top / "strict-suite", "candidate_passes", "cracked-spine", "rebinding", "reject", land, "another suite"
    )


def quiz_run(time, wrong=(), size=20, **stored):
    answers = [
        {
            "id": f"q{n}",
            "question": f"riddle {n}",
            "given": "no" if n in wrong else "yes",
            "right": "yes",
            "topic": n % 2,
        }
        for n in range(size)
    ]
    return {"quiz": "riddles", "time": time, "accuracy": 1 - len(wrong) / size, "answers": answers} | stored


def write_quiz(path, *runs):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(runs))
    return path


def quiz(root):
    write_quiz(root / "monday.quiz", quiz_run(1e9))
    path = write_quiz(root / "tuesday.quiz", quiz_run(1.1e9, wrong=[7]))
    os.utime(root / "monday.quiz", (1e9, 1e9))
    return Sample(
        path, "accuracy", "q7", "riddle 7", "review", lambda: write_quiz(root / "friday.quiz", quiz_run(1.2e9))
    )


def log(name, root):
    write, right = LOG_OF[name], "C" * 20
    write(root, right)
    for file in root.iterdir():
        os.utime(file, (1e9, 1e9))
    path = write(root, right[:7] + "I" + right[8:], when=2)
    # These ids are digests that people may have noted down, so they must not change.
    failing, moved = {"inspect": ("7", 1), "promptfoo": ("0aab2c9c", 3), "lm-eval": ("2fe211e78e", 1)}[name]
    return Sample(
        path, METRIC_OF[name], failing, "riddle 7", "review", lambda: write(root, right, when=3), f"{moved} fixed"
    )


def table(name, root):
    write, right = TABLE_OF[name], "C" * 20
    settle(root, '[table]\nfiles = ["*.csv"]\n')
    os.utime(write(root / "monday", right), (1e9, 1e9))
    path = write(root / "tuesday", right[:7] + "I" + right[8:])
    os.utime(path, (1.1e9, 1.1e9))
    # DeepEval's cases have no names, so this is a digest of the input. Notes and baselines store it.
    failing, moved = ("fecc1d079f", "2 fixed") if name == "deepeval" else ("q7", "1 fixed")
    status = "verified" if name == "deepeval" else "no_claims"
    return Sample(path, "correct", failing, "riddle 7", "review", lambda: write(root / "friday", right), moved, status)


SAMPLE_OF = {"evalglass": evalglass, "ontave": ontave, "quiz": quiz}
SAMPLE_OF |= {name: partial(log, name) for name in LOG_OF} | {name: partial(table, name) for name in TABLE_OF}
