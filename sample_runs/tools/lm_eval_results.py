"""Writes results and samples as lm-evaluation-harness lays them out."""

import hashlib
import json
import statistics
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from arithmetic import Json

MODEL = "synthetic/atlas-1b"


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _row(doc: Json, target: str, requests: list[object], responses: list[object], scores: Json) -> Json:
    prompt = f"Question: {doc['question']}\nAnswer:"
    return {
        "doc": doc,
        "target": target,
        "arguments": {f"gen_args_{n}": {"arg_0": prompt, "arg_1": request} for n, request in enumerate(requests)},
        "resps": [[response] for response in responses],
        "filtered_resps": responses,
        "filter": "none",
        "metrics": list(scores),
        "doc_hash": _sha256(json.dumps(doc, indent=2, ensure_ascii=False)),
        "prompt_hash": _sha256(prompt),
        "target_hash": _sha256(target),
    } | scores


def choice_row(doc: Json, likelihoods: list[float]) -> Json:
    """`doc` has a question, its choices, and the place of the right one as its label."""
    responses = [[str(likelihood), "False"] for likelihood in likelihoods]
    scores = {"acc": float(likelihoods.index(max(likelihoods)) == doc["label"])}
    return _row(doc, str(doc["label"]), [f" {choice}" for choice in doc["choices"]], responses, scores)


def written_row(doc: Json, answer: str) -> Json:
    """`doc` has a question and its answer."""
    return _row(doc, doc["answer"], [{"until": ["\n"]}], [answer], {"exact_match": float(answer == doc["answer"])})


def _means(rows: list[Json]) -> Json:
    figures = {}
    for metric in rows[0]["metrics"]:
        values = [row[metric] for row in rows]
        figures[f"{metric},none"] = statistics.fmean(values)
        figures[f"{metric}_stderr,none"] = statistics.stdev(values) / len(values) ** 0.5
    return figures


def write_results(
    folder: Path, when: str, tasks: dict[str, list[Json]], edit: Callable[[Json], object] = lambda results: None
) -> Path:
    """`edit` may change the results before they are written."""
    folder.mkdir(parents=True, exist_ok=True)
    moment = datetime.fromisoformat(when)
    stamp = moment.strftime("%Y-%m-%dT%H-%M-%S.%f")
    declared = {
        task: [{"metric": metric, "aggregation": "mean"} for metric in rows[0]["metrics"]]
        for task, rows in tasks.items()
    }
    hashes = {
        t: _sha256("".join(r["doc_hash"] + r["prompt_hash"] + r["target_hash"] for r in rows))
        for t, rows in tasks.items()
    }
    results = {
        "results": {task: {"alias": task} | _means(rows) for task, rows in tasks.items()},
        "group_subtasks": {},
        "configs": {task: {"task": task, "num_fewshot": 0, "metric_list": declared[task]} for task in tasks},
        "versions": dict.fromkeys(tasks, 1.0),
        "higher_is_better": {task: dict.fromkeys(rows[0]["metrics"], True) for task, rows in tasks.items()},
        "n-samples": {task: {"original": len(rows), "effective": len(rows)} for task, rows in tasks.items()},
        "config": {"model": "hf", "model_args": {"pretrained": MODEL}, "limit": None},
        "date": moment.timestamp(),
        "lm_eval_version": "0.4.13",
        "task_hashes": hashes,
        "model_name": MODEL,
    }
    edit(results)
    path = folder / f"results_{stamp}.json"
    path.write_text(json.dumps(results, indent=2), "utf-8", newline="\n")
    for task, rows in tasks.items():
        lines = (json.dumps({"doc_id": n} | row, ensure_ascii=False) + "\n" for n, row in enumerate(rows))
        path.with_name(f"samples_{task}_{stamp}.jsonl").write_text("".join(lines), "utf-8", newline="\n")
    return path
