"""Writes Ontave trials. It rescores nothing: each list's counts are given by whoever calls it."""

import hashlib
import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def canonical(value: Any) -> str:
    """RFC 8785, for values with ASCII keys and no float that is whole or tiny."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def field(name: str, kind: str = "text", **more: Any) -> Json:
    return {"id": name, "name": name.title(), "description": f"The stated {name}", "type": kind} | more


def concept(name: str, description: str, *fields: Json) -> Json:
    return {"id": name, "name": name.replace("_", " ").capitalize(), "description": description, "fields": list(fields)}


def entity(mention: str, concept_id: str, name: str, /, **fields: tuple[Any, str] | Json) -> Json:
    """A field is its value and quote, or the whole object."""
    given = {key: {"value": v[0], "quote": v[1]} if isinstance(v, tuple) else v for key, v in fields.items()}
    return {"mentionId": mention, "conceptId": concept_id, "name": name, "fields": given}


def _tally(correct: int, proposed: int, expected: int) -> Json:
    def rate(total: int, if_none: int) -> float:
        return if_none if not total else correct // total if correct in (0, total) else correct / total

    counts = {"correct": correct, "proposed": proposed, "expected": expected}
    errors = {"falsePositive": proposed - correct, "missed": expected - correct}
    rates = {"precision": rate(proposed, int(not expected)), "recall": rate(expected, 1)}
    return counts | errors | rates | {"passed": not any(errors.values())}


def extraction(task: str, side: str, output: Json, usage: Json | None = None, **lists: tuple[int, int, int]) -> Json:
    """Each list is given as correct, proposed and expected."""
    output = {"entities": [], "relationships": [], "observations": []} | output
    tallies = {name: _tally(*counts) for name, counts in lists.items()}
    metrics = dict.fromkeys(("identities", "relationships", "observations")) | tallies
    call = {"status": "complete", "startedAt": "2026-12-14T09:00:00.000Z", "model": "scripted", "usage": usage}
    return (
        {"taskId": task, "side": side, "kind": "extract", "durationMs": 400 + 3 * len(json.dumps(output))}
        | call
        | {
            "output": output,
            "outputHash": digest(output),
            "metrics": metrics | {"passed": all(tally["passed"] for tally in tallies.values())},
        }
    )


def read(task: Json, side: str, output: Json) -> Json:
    checked = {"fixtureHash": digest(task["records"]), "output": output, "passed": output == task["expected"]}
    return {"taskId": task["id"], "side": side, "kind": "read"} | checked


def write(
    folder: Path,
    suite: Json,
    definitions: tuple[Json, Json],
    evidence: dict[str, Any],
    traces: list[Json],
    contracts: dict[str, tuple[Json, int, int]] | None = None,
    when: str = "2026-12-14T09:00:20.000Z",
) -> Path:
    """Evidence is text, or any other JSON value. A contract comes with its outcome on each side."""
    files: Json = {"suite.json": suite}
    for name, content in evidence.items():
        kind, payload = ("text", content) if isinstance(content, str) else ("json", canonical(content))
        covered = {"source": "desk-notes", "kind": kind, "payload": payload, "metadata": {}}
        envelope = {"source_policy": "untrusted", "envelope_hash": digest(covered | {"policy": "untrusted"})}
        files[f"evidence/{name}.json"] = (
            {"id": name} | covered | envelope | {"range": {"startByte": 0, "hasMore": False}}
        )
    outcomes = []
    for task in suite["tasks"]:
        sides = [int(t.get("metrics", t)["passed"]) for t in traces if t["taskId"] == task["id"]]
        if task["kind"] == "contract":
            name = task["contractId"]
            definition, *sides = (contracts or {})[name]
            files[f"contracts/{name}.json"] = {"id": name, "hash": digest(definition), "definition": definition}
        if sides:
            outcomes.append({"taskId": task["id"], "parent": sides[0], "candidate": sides[1], "passed": bool(sides[1])})
    files["parent.json"] = {"hash": digest(definitions[0]), "definition": definitions[0]}
    files["candidate.json"] = {"hash": digest({"proposal": definitions[1]}), "definition": definitions[1]}
    calls = sum(trace["kind"] == "extract" for trace in traces)
    read_from = [files[f"evidence/{task['evidenceId']}.json"] for task in suite["tasks"] if task["kind"] == "extract"]
    report = {
        "evaluatorVersion": "ontave-exact-task-v3",
        "status": "complete",
        "failure": None,
        "outcomes": outcomes,
        "traces": traces,
        "calls": calls,
        "inferenceAttempts": calls,
        "parentHash": files["parent.json"]["hash"],
        "candidateHash": files["candidate.json"]["hash"],
        "suiteHash": digest(suite),
        "evidenceHashes": [file["envelope_hash"] for file in read_from],
    }
    passed = all(o["passed"] for o in outcomes) and any(not o["parent"] for o in outcomes)
    stored = {"id": folder.name, "hash": digest(report), "passed": passed, "report": report, "created_at": when}
    for name, content in (files | {"evaluation.json": stored}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8", newline="\n")
    return folder
