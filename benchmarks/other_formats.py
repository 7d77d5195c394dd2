"""Writes the logs and trials that are measured. Each seed gives another run of the same examples, a day later."""

import csv
import random
from pathlib import Path

import damage_trials
import inspect_logs
import lm_eval_results
import promptfoo_outputs
import trials

from benchmarks.projects import WORDS

TABLE_SCORES = ("correct", "exact_match", "grounded", "f1", "judge_score")


def _when(seed: int) -> str:
    return f"2026-01-{seed + 4:02d}T09:00:00+00:00"


def _order(number: int, seed: int, words: int = 80) -> tuple[str, str, str]:
    """A question, its answer, and a reply of about that many words, which is wrong one time in five."""
    same, draw = random.Random(number), random.Random(f"{number} {seed}")
    crates, parts = same.randrange(11, 999), same.randrange(11, 99)
    question = f"Order {number} is for {crates} crates of {parts} parts. How many parts are needed in all?"
    working = " ".join(draw.choices(WORDS, k=draw.randrange(words // 2, words * 3 // 2)))
    return question, str(crates * parts), f"{working}. That makes {crates * parts + (draw.random() < 0.2)}"


def inspect_log(folder: Path, samples: int, seed: int, words: int = 80) -> None:
    """A reply stands in its sample six times, as in a real log, and 1% of samples are errors."""

    def sample(number: int) -> dict[str, object]:
        question, answer, reply = _order(number, seed, words)
        more = {"metadata": {"region": number % 6, "size": number % 3}, "working_time": 0.4 + number % 57 / 10}
        return inspect_logs.sample(number, question, answer, reply if number % 100 else None, **more)

    ids = list(range(1, samples + 1))
    inspect_logs.write_log(folder / "run.eval", inspect_logs.opening(ids, _when(seed)), map(sample, ids))


def agent_log(folder: Path, transcripts: int, seed: int, words: int = 80) -> None:
    """Each transcript has 20 steps: a question, nine calls with their results, and an answer. 3% of the calls fail."""

    def sample(number: int) -> dict[str, object]:
        question, answer, reply = _order(number, seed)
        draw = random.Random(f"calls {number} {seed}")
        calls = [
            (f"tool_{draw.randrange(12)}", {"order": number, "page": page}, " ".join(draw.choices(WORDS, k=words)))
            if draw.random() > 0.03
            else ("tool_0", {"order": number}, OSError(f"HTTP 503 for order {number}"))
            for page in range(9)
        ]
        return inspect_logs.with_calls(inspect_logs.sample(number, question, answer, reply), calls)

    ids = list(range(1, transcripts + 1))
    inspect_logs.write_log(folder / "run.eval", inspect_logs.opening(ids, _when(seed)), map(sample, ids))


def promptfoo_output(folder: Path, tests: int, seed: int) -> None:
    rows = []
    for number in range(tests):
        question, answer, reply = _order(number, seed)
        rows.append(promptfoo_outputs.row(promptfoo_outputs.case(question, answer, region=number % 6), reply))
    whole = promptfoo_outputs.output(_when(seed), {promptfoo_outputs.PROVIDER: rows})
    promptfoo_outputs.write_output(folder / "output.json", whole)


def harness_results(folder: Path, documents: int, seed: int) -> None:
    """Of ten tasks."""
    tasks = {f"orders_{task}": [] for task in range(10)}
    for number in range(documents):
        question, answer, reply = _order(number, seed)
        row = lm_eval_results.written_row({"question": question, "answer": answer}, reply.rpartition(" ")[2])
        tasks[f"orders_{number % 10}"].append(row)
    lm_eval_results.write_results(folder, _when(seed), tasks)


def ontave_trial(folder: Path, tasks: int, seed: int) -> None:
    """The failing extraction of the sample, many times over."""
    suite, traces = damage_trials.suite(), damage_trials.traces(3)[:2]
    names = [f"task-{number}" for number in range(tasks)]
    suite |= {"maxCalls": 2 * tasks, "tasks": [suite["tasks"][1] | {"id": name} for name in names]}
    traces = [trace | {"taskId": name} for name in names for trace in traces]
    definitions, evidence = (damage_trials.PARENT, damage_trials.CANDIDATE), damage_trials.EVIDENCE
    trials.write(folder, suite, definitions, {"note-1": evidence["note-1"]}, traces, when=_when(seed))


def table(folder: Path, rows: int, seed: int) -> None:
    """Writes a CSV file with three scores that pass or fail and two that are graded. One row in fifty is an error."""
    draw = random.Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "results.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "topic", "question", "expected", "answer", *TABLE_SCORES, "error"])
        for number in range(rows):
            question, expected, answer = _order(number, seed)
            scores = [*(int(draw.random() < 0.88) for _ in range(3)), round(draw.random(), 4), draw.randint(1, 5)]
            result = [""] * 6 + ["Timeout after 30 s"] if number % 50 == 7 else [answer, *scores, ""]
            writer.writerow([f"q{number}", f"topic {number % 12}", question, expected, *result])
    (folder / "evalglass-tui.toml").write_text('[table]\nfiles = ["*.csv"]\n')
