"""Writes the projects that are measured, with the sample runner."""

import json
import random
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase

import runner

METRICS = 10
LONG_ITEMS = 40  # enough to fill the list on screen
LONG_SHAPES = {
    "steps": "100 steps that repeat the chat",
    "chat": "1,000 turns",
    "json": "1 MB of JSON",
    "json-text": "1 MB of JSON in a string",
}
WORDS = ("take", "the", "crates", "times", "parts", "add", "carry", "so", "then", "check", "total", "again")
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
        file.writelines(json.dumps(_parcel(number)) + "\n" for number in range(scores // METRICS))


def _parcel(n: int) -> dict[str, object]:
    texts = {"input": f"When is parcel {n} due?", "output": f"It is due in {n % 9} days.", "reference": "Soon."}
    return {
        "id": f"parcel-{n:07d}",
        "metadata": {"locale": ("en", "de", "ja")[n % 3], "depot": f"depot-{n % 20}"},
    } | texts


def _chat(turns: int, draw: random.Random) -> list[dict[str, str]]:
    return [
        {"role": ("user", "assistant")[t % 2], "content": " ".join(draw.choices(WORDS, k=40))} for t in range(turns)
    ]


def _run_of(root: Path, rows: Iterable[dict[str, object]], metrics: list[dict[str, object]], **settings) -> None:
    configure(root, 0)
    config = json.loads((root / "evalglass.yaml").read_text()) | {"metrics": metrics} | settings
    (root / "evalglass.yaml").write_text(json.dumps(config))
    with (root / "gold.jsonl").open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    runner.seal(root / "reports/bench", runner.evaluate(root))


def one_run(root: Path, scores: int, seed: int) -> None:
    configure(root, scores)
    random.seed(seed)
    runner.seal(root / "reports/bench", runner.evaluate(root))


def wordy_run(root: Path, examples: int) -> None:
    """Each example has about 1 KB of text, from 30,000 words that are spread as in a language."""
    random.seed(1)
    words = ["".join(random.choices(ascii_lowercase, k=random.randint(2, 8))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lengths = {"input": 80, "output": 70, "reference": 20}
    rows = (
        _parcel(n) | {key: " ".join(random.choices(words, cum_weights=weights, k=k)) for key, k in lengths.items()}
        for n in range(examples)
    )
    _run_of(root, rows, [_metric(0)])


def _order(number: int, draw: random.Random) -> dict[str, object]:
    return {
        "id": number,
        "sku": f"crate-{draw.randrange(9999)}",
        "paid": True,
        "note": " ".join(draw.choices(WORDS, k=8)),
    }


def long_items(root: Path, shape: str) -> None:
    """A few examples of one long shape. The `steps` each repeat the chat so far."""
    draw, rows = random.Random(1), []
    for n in range(LONG_ITEMS):
        row = {"id": f"q{n}", "input": "What is on order?", "metadata": {"locale": "en"}}
        chat = _chat(1000, draw)
        orders = {"orders": [_order(number, draw) for number in range(10_000)]}
        if shape == "steps":
            calls = ({"input": chat[: 2 * step + 1], "output": chat[2 * step + 1]["content"]} for step in range(100))
            rows += [row | {"trace_id": f"t{n}", "behavior": call} for call in calls]
        elif shape == "chat":
            rows.append(row | {"input": chat, "output": "Nothing."})
        else:
            rows.append(row | {"output": orders if shape == "json" else json.dumps(orders)})
    traces = {"datasets": [], "traces": [{"path": "gold.jsonl", "unit": "trajectory", "data_policy": "permitted"}]}
    _run_of(root, rows, [_metric(0)], **traces if shape == "steps" else {})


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


def many_runs(root: Path, runs: int, scores: int) -> None:
    """Each is compared with a baseline, which moves on every tenth run."""
    random.seed(1)
    configure(root, scores, compared=True)
    (root / "baselines").mkdir()
    for number in range(runs):
        record = runner.publish(root, runner.evaluate(root)) / "runrecord.json"
        if number % 10 == 0:
            (root / "baselines/main.json").write_bytes(record.read_bytes())


def judged(root: Path, scores: int, seed: int) -> None:
    """Five judge metrics. Every score names its own call, which has a rationale of 40 words."""
    random.seed(seed)

    def row(number: int) -> dict[str, object]:
        call = {"value": round(random.random(), 2), "rationale": " ".join(random.choices(WORDS, k=40))}
        return _parcel(number) | {"context": {"judge": call | {"response_fingerprint": random.randbytes(32).hex()}}}

    judge = {"evaluator_ref": "judge_score@1", "lens": "non_reference", "score_type": "continuous"}
    judge |= {"score_range": [0, 1], "required_evidence": ["judge"]}
    metrics = [judge | {"name": f"metric_{number}"} for number in range(5)]
    _run_of(root, map(row, range(scores // 5)), metrics, judge={"adapter": "fake"})


def chats(root: Path, examples: int, seed: int) -> None:
    """Each input is 100 turns of 40 words."""
    random.seed(seed)
    rows = (_parcel(number) | {"input": _chat(100, random.Random(number))} for number in range(examples))
    _run_of(root, rows, [_metric(0), _metric(1)])


def many_metrics(root: Path, examples: int, seed: int) -> None:
    random.seed(seed)
    _run_of(root, map(_parcel, range(examples)), [_metric(number) for number in range(300)])


def keyed_by_document(root: Path, examples: int, seed: int) -> None:
    """Metadata holds a map from five document ids to their ranks, so that there are more keys than examples."""
    random.seed(seed)

    def row(number: int) -> dict[str, object]:
        same, parcel = random.Random(number), _parcel(number)
        ranks = {f"doc-{same.randrange(5 * examples)}": rank for rank in range(5)}
        return parcel | {"metadata": parcel["metadata"] | {"retrieved": ranks}}

    _run_of(root, map(row, range(examples)), [_metric(0), _metric(1)])
