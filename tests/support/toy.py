"""A whole format, to show how little one takes. A `.quiz` file is a JSON list of runs, each of them like this:

{"quiz": "capitals", "time": 1700000000, "accuracy": 0.5, "answers": [{"id", "question", "given", "right", "topic"}]}
"""

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import modified_time
from evalglass_tui.files.reading import file_digest, read_json
from evalglass_tui.files.score_columns import score_table
from evalglass_tui.formats.base import Format
from evalglass_tui.formats.registry import Registration
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Fingerprint, Run
from evalglass_tui.stats.claims import comparison_check
from evalglass_tui.stats.estimates import measure

REGISTRATION = Registration(module=__name__, title="quizzes (.quiz)", patterns=("*.quiz",))


class Quiz(Format):
    name, noun = "quiz", "a quiz"

    def find(self, search):
        for path in (path for path in search.files if path.suffix == ".quiz"):
            try:
                runs = read_json(path)
            except InputError:
                yield RunRef(self.name, path, time=modified_time(path), folder=path.parent)  # loading it will say why
                continue
            for part, run in enumerate(runs, 1):
                about = {"name": run["quiz"], "series": run["quiz"], "time": run["time"], "folder": path.parent}
                yield RunRef(self.name, path, part=part if len(runs) > 1 else None, **about)

    def load(self, ref, use):
        stored = _stored(ref)
        scores = score_table([_score(answer) for answer in stored["answers"]], ref.path)
        measured = measure(scores.value[scores.counting_rows("accuracy")], len(scores), "mean", binary=True)
        claimed, recomputed = {"value": stored["accuracy"]}, {"value": measured.value}
        return Run(
            ref=ref,
            run_id=stored["quiz"],
            identity=f"{file_digest(ref.path)}-{ref.part}",
            scores=scores,
            metrics={
                "accuracy": Metric(name="accuracy", measured=measured, direction="higher_is_better", is_binary=True)
            },
            checks=(
                comparison_check("aggregate", "accuracy", claimed, recomputed, "the answers give the stored accuracy"),
            ),
            fingerprints={"quiz": Fingerprint(stored["quiz"], "which quiz it is")},
            facts=(Fact("a quiz", "muted"),),
        )

    def examples(self, run, use):
        examples = [
            Example(one["id"], one["question"], one["given"], one["right"], metadata={"topic": one["topic"]})
            for one in _stored(run.ref)["answers"]
        ]
        return Examples.in_memory(run.scores, examples)


def _stored(ref):
    return read_json(ref.path)[(ref.part or 1) - 1]


def _score(answer):
    is_right = answer["given"] == answer["right"]
    score = {"metric": "accuracy", "example_id": answer["id"], "status": "scored", "validity": "valid"}
    wrong = {} if is_right else {"diagnostics": [{"code": "wrong", "severity": "error"}]}
    return score | {"value": int(is_right)} | wrong


FORMAT = Quiz
