"""Writes logs as Inspect AI lays them out, with one scorer whose values are the letters C and I."""

import json
import statistics
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from arithmetic import Json

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

SCORER = "match"
MODEL = "synthetic/tutor-small"


def sample(name: int | str, question: str, target: str, answer: str | None, epoch: int = 1, **more: object) -> Json:
    """With no answer, it ends in an error. `more` adds fields or replaces them."""
    asked = {"id": f"ask-{name}-{epoch}", "role": "user", "content": question}
    fields = {"id": name, "epoch": epoch, "input": question, "target": target, "metadata": {}, "attachments": {}}
    if answer is None:
        error = {"message": f"TimeoutError('no reply to request {name} within 60 s')", "traceback": "Traceback …"}
        return fields | {"messages": [asked], "output": {"choices": []}, "scores": {}, "error": error} | more
    said = {"id": f"say-{name}-{epoch}", "role": "assistant", "content": answer}
    tokens = {"input_tokens": len(question) // 4, "output_tokens": len(answer) // 4 + 1}
    usage = tokens | {"total_tokens": sum(tokens.values())}
    output = {"model": MODEL, "choices": [{"message": said, "stop_reason": "stop"}], "completion": answer}
    score = {"value": "C" if answer.endswith(target) else "I", "answer": answer.split()[-1], "explanation": answer}
    events = [{"event": "model", "input": [asked], "output": output}, {"event": "score", "score": score}]
    told = {"messages": [asked, said], "output": output, "scores": {SCORER: score}, "events": events}
    return fields | told | {"model_usage": {MODEL: usage}} | more


def with_calls(answered: Json, calls: Iterable[tuple[str, Json, str | Exception]]) -> Json:
    """Puts tool calls before a sample's answer, each in a turn of its own. One whose result is an exception failed."""
    asked, said = answered["messages"]
    between = []
    for number, (tool, arguments, result) in enumerate(calls):
        call = {"id": f"call-{number}", "function": tool, "arguments": arguments, "type": "function"}
        reply = {"role": "tool", "content": result, "tool_call_id": call["id"], "function": tool}
        if isinstance(result, Exception):
            reply |= {"content": "", "error": {"type": "unknown", "message": str(result)}}
        between += [{"role": "assistant", "content": "", "tool_calls": [call]}, reply]
    return answered | {"messages": [asked, *between, said]}


def opening(ids: list[int | str], created: str, task: str = "timetable", epochs: int = 1, prompt: str = "") -> Json:
    """What is known before the first sample."""
    metrics = [{"name": f"inspect_ai/{name}", "options": {}} for name in ("accuracy", "stderr")]
    steps = [{"solver": "system_message", "params": {"template": prompt}}] if prompt else []
    return {
        "version": 2,
        "status": "started",
        "eval": {
            "eval_id": f"eval {created}",
            "task_id": f"task {created}",
            "created": created,
            "task": task,
            "task_version": 0,
            "task_args": {},
            "model": MODEL,
            "dataset": {"name": task, "samples": len(ids), "sample_ids": ids},
            "config": {"epochs": epochs},
            "packages": {"inspect_ai": "0.3.298"},
            "scorers": [{"name": SCORER, "options": {}, "metrics": metrics}],
        },
        "plan": {"steps": [*steps, {"solver": "generate", "params": {}}], "config": {}},
    }


class _Tally:
    def __init__(self) -> None:
        self.total = self.completed = 0
        self.epochs: dict[int | str, list[Json]] = {}

    def add(self, one: Json) -> Json:
        self.total, self.completed = self.total + 1, self.completed + ("error" not in one)
        if SCORER in one["scores"]:
            self.epochs.setdefault(one["id"], []).append(one["scores"][SCORER])
        return one

    def ending(self) -> Json:
        reduced = [
            scores[0] | {"value": statistics.fmean(score["value"] == "C" for score in scores), "sample_id": name}
            for name, scores in self.epochs.items()
        ]
        values = [one["value"] for one in reduced]
        accuracy = statistics.fmean(values) if values else float("nan")
        stderr = statistics.stdev(values) / len(values) ** 0.5 if len(values) > 1 else 0.0
        metrics = {n: {"name": n, "value": v, "params": {}} for n, v in (("accuracy", accuracy), ("stderr", stderr))}
        entry = {"name": SCORER, "scorer": SCORER, "scored_samples": len(values), "unscored_samples": 0}
        counts = {"total_samples": self.total, "completed_samples": self.completed}
        return {
            "status": "success",
            "results": counts | {"scores": [entry | {"metrics": metrics}]},
            "reductions": [{"scorer": SCORER, "samples": reduced}],
        }


def write_log(
    path: Path,
    start: Json,
    samples: Iterable[Json],
    ends: bool = True,
    edit: Callable[[Json], object] = lambda log: None,
    method: int = zipfile.ZIP_ZSTANDARD,
) -> Path:
    """As a zip or as JSON, by the suffix. `edit` may change the header and the reductions before they are written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tally, scratch = _Tally(), path.with_name(".writing")
    if path.suffix == ".json":
        written = list(map(tally.add, samples))
        edit(log := start | (tally.ending() if ends else {}))
        reductions = log.pop("reductions", None)
        scratch.write_text(json.dumps(log | {"samples": written, "reductions": reductions}, indent=2), "utf-8")
        return scratch.replace(path)
    with zipfile.ZipFile(scratch, "w") as archive:

        def put(name: str, value: object) -> None:
            archive.writestr(zipfile.ZipInfo(name), json.dumps(value, separators=(",", ":")), method)

        put("_journal/start.json", {key: start[key] for key in ("version", "eval", "plan")})
        for one in map(tally.add, samples):
            put(f"samples/{one['id']}_epoch_{one['epoch']}.json", one)
        if ends:
            edit(log := start | tally.ending())
            if reductions := log.pop("reductions", None):
                put("reductions.json", reductions)
            put("header.json", log)
    return scratch.replace(path)
