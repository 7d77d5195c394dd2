"""A small stand-in for EvalGlass that scores a sample project and writes the run in the real format.

    python runner.py [PROJECT]

It knows datasets, local traces, Python evaluators, the fake and the command judge, and a task command, and nothing
else. An evaluator takes a row and returns a number, or a dict with any of value, status and diagnostics. A command
reads a row as JSON, and prints its score or its output. Exits 1 for a red verdict.
"""

import hashlib
import json
import os
import runpy
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml
from arithmetic import Json, clusters, counts, delta, estimate, gate

GATING_DIMENSIONS = ["framework", "metric_spec", "evaluator", "dataset", "config", "policy"]
MEANING = {"version": "1", "granularity": "call", "direction": "higher_is_better", "aggregation": "mean"}
GATING = {"metric_status": "informational", "threshold": None, "threshold_approval": "proposed"}
GATING |= {"judge_calibration": None, "requires_baseline": False, "params": {}}
JUDGED = {"judge_calibration": "uncalibrated", "threshold_approval": "proposed"}
LISTS = {"pass": "passing_gates", "fail": "failing_gates", "blocked": "blocked_gates"}
LISTS |= {"informational": "informational_metrics"}


def sha(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def dump(value: Any) -> str:
    return json.dumps(value, indent=2, sort_keys=True) + "\n"


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def load_config(project: Path) -> Json:
    config: Json = yaml.safe_load(read(project / "evalglass.yaml"))
    defaults = {"version": "0", "status": "proposed", "data_policy": "unknown"}
    config["datasets"] = [defaults | {"name": dataset["path"]} | dataset for dataset in config["datasets"]]
    config["traces"] = [defaults | {"name": trace["path"]} | trace for trace in config.get("traces", ())]
    adapter = config.get("judge", {}).get("adapter", "fake")
    judged = JUDGED | {"judge_capability": "synthetic_test_double" if adapter == "fake" else "measurement"}
    config["metrics"] = [MEANING | GATING | {"emits": [spec["name"]]} | spec for spec in config["metrics"]]
    for spec in config["metrics"]:
        spec |= judged if "judge" in spec.get("required_evidence", ()) else {}
        spec |= {"score_range": list(map(float, spec["score_range"]))} if "score_range" in spec else {}
        spec["threshold"] = None if spec["threshold"] is None else float(spec["threshold"])
    return config


def call(project: Path, command: list[str], row: Json) -> Any:
    return json.loads(subprocess.check_output(command, input=json.dumps(row).encode(), cwd=project))


def load_rows(project: Path, config: Json, source: Json) -> list[Json]:
    lines = enumerate(read(project / source["path"]).splitlines(), 1)
    rows = [json.loads(text) | {"unit": f"{source['name']}#{number}"} for number, text in lines if text.strip()]
    if source.get("unit") == "trajectory":  # one example for each trace, scored by its last step
        last = {f"trajectory:{row['trace_id']}": row for row in rows}
        return [row | row["behavior"] | {"id": name, "unit": name} for name, row in last.items()]
    if source in config["traces"]:
        return [row | row["behavior"] | dict.fromkeys(("id", "unit"), row.get("unit_id", row["unit"])) for row in rows]
    if "task" in config:
        argv = config["task"]["argv"]  # as in EvalGlass, it is run only for the rows that record no output
        rows = [
            row | {"output": call(project, argv, row)["output"]} if row.get("output") is None else row for row in rows
        ]
    return [row | {"id": str(row.get("id", row["unit"]))} for row in rows]


def score_all(project: Path, config: Json, spec: Json, rows: list[Json], evidence: list[Json]) -> list[Json]:
    file, _, function = spec["evaluator_ref"].removeprefix("file:").partition(":")
    evaluate = runpy.run_path(str(project / file))[function] if function else None
    scores = []
    for row in rows:
        result = evaluate(row) if evaluate else judge(spec, row, ask_judge(project, config, row), evidence)
        result = result if isinstance(result, dict) else {"value": result}
        value = None if result.get("value") is None else float(result["value"])
        state = (
            {"status": "error", "validity": "not_measured"}
            if value is None
            else {"status": "scored", "validity": "valid"}
        )
        version = f"{Path(file).stem}@1" if function else file
        names = {"metric": spec["name"], "example_id": row["id"], "unit_id": row["unit"], "evaluator_version": version}
        scores.append(state | names | result | {"value": value})
    return scores


def ask_judge(project: Path, config: Json, row: Json) -> Json | None:
    """The fake judge repeats what the row's context tells it to say."""
    if command := config.get("judge", {}).get("command"):
        return {"value": call(project, command, row)["score"]}
    script: Json | None = row["context"]["judge"]
    return script


def judge(spec: Json, row: Json, script: Json | None, evidence: list[Json]) -> Json:
    about = {"example_id": row["id"], "metric": spec["name"]}
    refs = {"evidence_refs": [f"judge:{row['id']}:{spec['name']}"]}
    if script is None:
        notes = [{"code": "judge.missing", "severity": "error", "message": "there was nothing to judge"}]
        evidence.append(about | {"status": "missing"})
        return refs | {"status": "blocked", "diagnostics": notes}
    evidence.append(
        about | {"status": "ok", "parsed_value": script["value"]} | {k: script[k] for k in script if k != "value"}
    )
    low, high = spec.get("score_range", (0, 1))
    return refs | {"value": script["value"] if low <= script["value"] <= high else None}


def fingerprints(project: Path, config: Json, ids: list[str]) -> Json:
    specs, datasets = config["metrics"], config["datasets"]
    meaning = [*MEANING, "name", "lens", "score_type", "evaluator_ref", "emits", "score_range", "required_evidence"]
    unset = dict.fromkeys(("prompt_ref", "model_ref", "parser_version"))
    rubrics = {
        spec["name"]: unset
        | {
            "rubric": path,
            "rubric_version": "1",
            "rubric_fingerprint": f"sha256:{sha((project / path).read_text('utf-8'))}",
        }
        for spec in specs
        if (path := spec.get("rubric"))
    }
    adapter = {"adapter": config["judge"]["adapter"], "default_value": None} if "judge" in config else None
    covered = {
        "framework": "evalglass@0.2.2",
        "metric_spec": [{key: spec[key] for key in meaning if key in spec} for spec in specs],
        "evaluator": [spec["evaluator_ref"] for spec in specs],
        "dataset": [{key: dataset[key] for key in ("name", "version", "status")} for dataset in datasets],
        "policy": sorted({source["data_policy"] for source in datasets + config["traces"]}),
        "authority": {
            spec["name"]: {key: spec[key] for key in [*GATING, "judge_capability"] if key in spec} for spec in specs
        },
        "example": ids,
        "evidence": {"example_count": len(ids)},
        "baseline": config.get("baseline", {}).get("path"),
        "config": {"run_id": config["run"]["id"], "output_dir": "reports", "judge": adapter, "rubrics": rubrics},
    }
    return {"dimensions": {k: sha(json.dumps(v, sort_keys=True, separators=(",", ":"))) for k, v in covered.items()}}


def authority(spec: Json, sources: list[Json]) -> Json:
    fake = spec.get("judge_capability") == "synthetic_test_double"
    reasons = ["judge_fake_non_authoritative"] * fake
    reasons += [f"metric_status={spec['metric_status']}"] * (spec["metric_status"] != "gating")
    reasons += ["threshold_proposed"] * (spec["threshold_approval"] != "approved")
    reasons += ["dataset_proposed"] * any(source["status"] == "proposed" for source in sources)
    reasons += ["judge_uncalibrated"] * ("judge_capability" in spec)
    if reasons:
        return {"can_gate": False, "blocked": False, "level": "informational", "reasons": reasons}
    policies = {source["data_policy"] for source in sources}
    reasons = [f"policy_{policy}" for policy in ("forbidden", "missing", "unknown") if policy in policies][:1]
    return {"can_gate": not reasons, "blocked": bool(reasons), "level": "gating", "reasons": reasons}


def scorecard(config: Json, scores: list[Json]) -> Json:
    card: Json = {"metrics": [], "estimates": [], "populations": [], "authority": {}, "clusters": clusters(scores)}
    verdict: Json = {name: [] for name in LISTS.values()} | {"reasons": {}}
    for spec in config["metrics"]:
        name = spec["name"]
        own = [score for score in scores if score["metric"] == name]
        measured, tally = estimate(spec, [s["value"] for s in own if counts(s)]), Counter(s["status"] for s in own)
        n, standing = measured["n_effective"], authority(spec, config["datasets"] + config["traces"])
        summary = {"aggregation": spec["aggregation"], "value": measured["point"], "included_count": n}
        funnel = dict.fromkeys(("available", "selector_matched", "eligible"), len(own))
        funnel |= {"selector_excluded": 0, "prerequisite_excluded": 0, "scored_valid": n}
        funnel |= {status: tally[status] for status in ("non_evaluable", "blocked", "skipped")}
        card["metrics"].append(summary | {"metric": name, "status_counts": dict(tally)})
        card["populations"].append(funnel | {"metric": name, "error": tally["error"] + tally["scored"] - n})
        card["estimates"].append(measured)
        card["authority"][name] = standing
        result, reason = ("blocked", standing["reasons"][0]) if standing["blocked"] else ("informational", None)
        if standing["can_gate"]:
            result, reason = gate(spec, measured, len(own))
        verdict[LISTS[result]].append(name)
        verdict["reasons"] |= {name: [reason]} if reason else {}
    word = next((word for word in ("blocked", "fail", "pass") if verdict[LISTS[word]]), "informational")
    return card | {"verdict": verdict | {"verdict": word, "ci_should_fail": word in ("blocked", "fail")}}


def compare(project: Path, config: Json, record: Json) -> None:
    settings, card = config.get("baseline", {}), record["scorecard"]
    requested, file = settings.get("comparison_requested", False), project / settings.get("path", "")
    parent = json.loads(read(file)) if requested and file.is_file() else None
    claim = {"current": record["provenance"], "requested": requested, "gating_dimensions": GATING_DIMENSIONS}
    state, changed = "missing_baseline" if requested else "comparison_not_requested", []
    if parent:
        claim["baseline"] = parent["provenance"]
        theirs, ours = parent["provenance"]["dimensions"], record["provenance"]["dimensions"]
        changed = [name for name in GATING_DIMENSIONS if theirs[name] != ours[name]]
        state, named = "not_comparable" if changed else "comparable", {"baseline_run_id": parent["run_id"]}
        deltas = {spec["name"]: delta(spec, parent["scores"], record["scores"]) for spec in config["metrics"]}
        found = {"changed_dimensions": changed} if changed else {"comparison": named | {"deltas": deltas}}
        card["comparison"] = named | found | {"purpose": "promoted_baseline", "state": state}
    record["comparable"] = claim | {"state": state, "changed_dimensions": changed}
    card["baseline_state"] = state


def evaluate(project: Path) -> Json:
    config, evidence = load_config(project), list[Json]()
    by_source = [(source, load_rows(project, config, source)) for source in config["datasets"] + config["traces"]]
    rows = [row for _, rows in by_source for row in rows]
    scores = [score for spec in config["metrics"] for score in score_all(project, config, spec, rows, evidence)]
    manifests = [
        {"source": source["name"], "kind": "trace" if source in config["traces"] else "dataset"}
        | {"completeness": "complete_within_declared_scope", "rejected": 0}
        | {"data_policy": source["data_policy"], "records_seen": len(rows), "units_emitted": len(rows)}
        for source, rows in by_source
    ]
    record = {"run_id": config["run"]["id"], "scores": scores, "scorecard": scorecard(config, scores)}
    record |= {"provenance": fingerprints(project, config, [row["id"] for row in rows]), "source_manifests": manifests}
    compare(project, config, record)
    return record | ({"evidence": evidence} if evidence else {})


def seal(folder: Path, record: Json, after_each: Callable[[str], None] = lambda name: None) -> None:
    """Write the four files in EvalGlass's order, each through a temporary file."""
    files = {"runrecord.json": dump(record), "scorecard.json": dump(record["scorecard"])}
    files["manifest.json"] = dump(
        {"schema": "evalglass.run-manifest/1", "files": {k: sha(v) for k, v in files.items()}}
    )
    files["run.complete"] = sha(files["manifest.json"]) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run.complete").unlink(missing_ok=True)
    for name, text in files.items():
        (folder / f".{name}.tmp").write_text(text, encoding="utf-8", newline="\n")
        (folder / f".{name}.tmp").replace(folder / name)
        after_each(name)


def publish(project: Path, record: Json, when: str | None = None, series_id: str = "") -> Path:
    folder, series, key = project / "reports" / record["run_id"], project / "reports/.series", sha(dump(record))[:16]
    seal(folder, record)
    if not (series / "runs" / key).exists():
        seal(series / "runs" / key, record)
        verdict = {key: record["scorecard"]["verdict"][key] for key in ("verdict", "ci_should_fail")}
        entry = verdict | {"series_id": series_id or record["run_id"], "run_id": record["run_id"], "run_key": key}
        entry["examples"] = record["scorecard"]["populations"][0]["available"]
        entry["generated_at"] = when or datetime.now(UTC).isoformat(timespec="seconds")
        with (series / "index.jsonl").open("a", encoding="utf-8", newline="\n") as index:
            index.write(json.dumps(entry, sort_keys=True) + "\n")
    return folder


if __name__ == "__main__":
    root = Path(sys.argv[1] if len(sys.argv) > 1 else os.curdir)
    finished = evaluate(root)
    print(f"{finished['scorecard']['verdict']['verdict']}: wrote {publish(root, finished)}")
    sys.exit(int(finished["scorecard"]["verdict"]["ci_should_fail"]))
