"""Writes the projects that are measured, with the sample runner, and the logs."""

import json
import random
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase

import inspect_logs
import runner

METRICS = 10
LONG_ITEMS = 12
LONG_SHAPES = {
    "steps": "100 steps that repeat the chat",
    "chat": "1,000 turns",
    "json": "1 MB of JSON",
    "json-text": "1 MB of JSON in a string",
}
_WORDS = ("take", "the", "crates", "times", "parts", "add", "carry", "so", "then", "check", "total", "again")
EVALUATOR = """
import random

def check(row, binary):
    draw = random.random()
    if draw < 0.02:
        return {"diagnostics": [{"code": "tool.timeout", "severity": "error", "message": "no answer in time"}]}
    if draw < (0.2 if row["metadata"]["locale"] == "de" else 0.08):
        weak = {"code": "answer.weak", "severity": "warning", "message": "it misses the reference"}
        return {"value": 0 if binary else draw, "diagnostics": [weak]}
    return 1 if binary else draw

binary = lambda row: check(row, True)
graded = lambda row: check(row, False)
"""


def _metric(number: int) -> dict[str, object]:
    kind, function = ("continuous", "graded") if number % 2 else ("binary", "binary")
    spec = {"name": f"metric_{number}", "lens": "non_reference", "score_type": kind}
    gate = {"metric_status": "gating", "threshold_approval": "approved", "threshold": 0.95}
    gate |= {"decision_policy": {"max_missing_fraction": 0.5}}
    return spec | {"evaluator_ref": f"evaluators/check.py:{function}"} | (gate if number == 0 else {})


def configure(root: Path, scores: int, run_id: str = "bench", compared: bool = False) -> None:
    (root / "evaluators").mkdir(parents=True, exist_ok=True)
    (root / "evaluators/check.py").write_text(EVALUATOR)
    dataset = {"name": "gold", "path": "gold.jsonl", "status": "validated", "data_policy": "permitted"}
    config = {"run": {"id": run_id}, "datasets": [dataset], "metrics": [_metric(n) for n in range(METRICS)]}
    config["baseline"] = {"path": "baselines/main.json", "comparison_requested": compared}
    (root / "evalglass.yaml").write_text(json.dumps(config))
    with (root / "gold.jsonl").open("w") as file:
        for n in range(scores // METRICS):
            texts = {"input": f"When is parcel {n} due?", "output": f"It is due in {n % 9} days.", "reference": "Soon."}
            metadata = {"locale": ("en", "de", "ja")[n % 3], "depot": f"depot-{n % 20}"}
            file.write(json.dumps({"id": f"parcel-{n:07d}", "metadata": metadata} | texts) + "\n")


def one_run(root: Path, scores: int, seed: int) -> None:
    configure(root, scores)
    random.seed(seed)
    runner.seal(root / "reports/bench", runner.evaluate(root))


def wordy_run(root: Path, examples: int) -> None:
    """Each example has about 1 KB of text, from 30,000 words that are spread as in a language."""
    configure(root, 0)
    config = json.loads((root / "evalglass.yaml").read_text())
    (root / "evalglass.yaml").write_text(json.dumps(config | {"metrics": [_metric(0)]}))
    random.seed(1)
    words = ["".join(random.choices(ascii_lowercase, k=random.randint(2, 8))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    with (root / "gold.jsonl").open("w") as file:
        for n in range(examples):
            lengths = {"input": 80, "output": 70, "reference": 20}
            row = {key: " ".join(random.choices(words, cum_weights=weights, k=k)) for key, k in lengths.items()}
            file.write(json.dumps({"id": f"q{n}", "metadata": {"locale": ("en", "de", "ja")[n % 3]}} | row) + "\n")
    runner.seal(root / "reports/bench", runner.evaluate(root))


def _order(number: int, draw: random.Random) -> dict[str, object]:
    return {
        "id": number,
        "sku": f"crate-{draw.randrange(9999)}",
        "paid": True,
        "note": " ".join(draw.choices(_WORDS, k=8)),
    }


def long_items(root: Path, shape: str) -> None:
    """A few examples of one long shape. The `steps` each repeat the chat so far."""
    configure(root, 0)
    config, draw = json.loads((root / "evalglass.yaml").read_text()) | {"metrics": [_metric(0)]}, random.Random(1)
    rows = []
    for n in range(LONG_ITEMS):
        row = {"id": f"q{n}", "input": "What is on order?", "metadata": {"locale": "en"}}
        chat = [
            {"role": ("user", "assistant")[t % 2], "content": " ".join(draw.choices(_WORDS, k=40))} for t in range(1000)
        ]
        orders = {"orders": [_order(number, draw) for number in range(10_000)]}
        if shape == "steps":
            calls = ({"input": chat[: 2 * step + 1], "output": chat[2 * step + 1]["content"]} for step in range(100))
            rows += [row | {"trace_id": f"t{n}", "behavior": call} for call in calls]
        elif shape == "chat":
            rows.append(row | {"input": chat, "output": "Nothing."})
        else:
            rows.append(row | {"output": orders if shape == "json" else json.dumps(orders)})
    if shape == "steps":
        config |= {"datasets": [], "traces": [{"path": "gold.jsonl", "unit": "trajectory", "data_policy": "permitted"}]}
    (root / "evalglass.yaml").write_text(json.dumps(config))
    (root / "gold.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    runner.seal(root / "reports/bench", runner.evaluate(root))


def long_history(root: Path, runs: int) -> None:
    """The latest run's parent is the oldest, and the baseline that held it is gone."""
    random.seed(1)
    configure(root, 500, "other")
    runner.publish(root, runner.evaluate(root))
    configure(root, 500, compared=True)
    first = (runner.publish(root, runner.evaluate(root)) / "runrecord.json").read_bytes()
    for _ in range(runs - 3):
        runner.publish(root, runner.evaluate(root))
    baseline = root / "baselines/main.json"
    baseline.parent.mkdir()
    baseline.write_bytes(first)
    runner.publish(root, runner.evaluate(root))
    baseline.unlink()


def _sample(number: int, words: int) -> dict[str, object]:
    draw = random.Random(number)
    crates, parts = draw.randrange(11, 999), draw.randrange(11, 99)
    working = " ".join(draw.choices(_WORDS, k=draw.randrange(words // 2, words * 3 // 2)))
    answer = None if number % 100 == 0 else f"{working}. That makes {crates * parts + (draw.random() < 0.2)}"
    question = f"Order {number} is for {crates} crates of {parts} parts. How many parts are needed in all?"
    more = {"metadata": {"region": number % 6, "size": number % 3}, "working_time": round(draw.uniform(0.4, 6), 3)}
    return inspect_logs.sample(number, question, str(crates * parts), answer, **more)


def inspect_log(folder: Path, samples: int, words: int) -> None:
    """Each reply has about that many words, and stands in a sample six times, as in a real log."""
    ids = list(range(1, samples + 1))
    start = inspect_logs.opening(ids, "2026-01-05T09:00:00+00:00")
    inspect_logs.write_log(folder / "run.eval", start, (_sample(number, words) for number in ids))


def many_runs(root: Path, runs: int, scores: int) -> None:
    """Each is compared with a baseline, which moves on every tenth run."""
    random.seed(1)
    configure(root, scores, compared=True)
    (root / "baselines").mkdir()
    for number in range(runs):
        record = runner.publish(root, runner.evaluate(root)) / "runrecord.json"
        if number % 10 == 0:
            (root / "baselines/main.json").write_bytes(record.read_bytes())
