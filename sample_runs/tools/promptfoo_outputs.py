"""Writes output files as promptfoo lays them out, for tests whose assertions look for a piece of text."""

import json
from collections import Counter
from pathlib import Path

from arithmetic import Json

PROVIDER, LABEL = "synthetic-helper", "reply"


def case(question: str, *wanted: str, **metadata: object) -> Json:
    assertions = [{"type": "icontains", "value": piece, "metric": "facts"} for piece in wanted]
    return {"vars": {"question": question}, "assert": assertions, "options": {}, "metadata": metadata}


def row(test: Json, output: str | None, template: str = "{{question}}", milliseconds: int = 400) -> Json:
    """With no output, the provider has failed."""
    prompt = {"raw": template.replace("{{question}}", test["vars"].get("question", "")), "label": LABEL}
    fields = {"cost": 0, "latencyMs": milliseconds, "prompt": prompt, "provider": {"id": "echo", "label": PROVIDER}}
    fields |= {"testCase": test, "vars": test["vars"], "namedScores": {}}
    if output is None:
        error = f"API error: 529 overloaded, request {milliseconds}"
        return fields | {"error": error, "gradingResult": None, "score": 0, "success": False, "failureReason": 2}
    components = [_graded(assertion, output) for assertion in test["assert"]]
    failed = [component["reason"] for component in components if not component["pass"]]
    score = 1 - len(failed) / len(components)
    grading = {"pass": not failed, "score": score, "reason": failed[-1] if failed else "All assertions passed"}
    grading |= {"namedScoreWeights": {"facts": len(components)}, "componentResults": components}
    tokens = {"prompt": len(prompt["raw"]) // 4, "completion": len(output) // 4}
    response = {"output": output, "tokenUsage": tokens | {"total": sum(tokens.values())}}
    fields |= {"cost": sum(tokens.values()) / 8192, "gradingResult": grading, "response": response}
    fields |= {"namedScores": {"facts": score}, "score": score, "success": not failed, "failureReason": len(failed[:1])}
    return fields | ({"error": failed[-1]} if failed else {})


def _graded(assertion: Json, output: str) -> Json:
    holds = assertion["value"].lower() in output.lower()
    reason = "Assertion passed" if holds else f'Expected output to contain "{assertion["value"]}"'
    return {"pass": holds, "score": int(holds), "reason": reason, "assertion": assertion}


def _metrics(rows: list[Json]) -> Json:
    outcomes = Counter(one["failureReason"] for one in rows)
    graded = [one for one in rows if one["gradingResult"]]
    passes = [component["pass"] for one in graded for component in one["gradingResult"]["componentResults"]]
    return {
        "score": sum(one["score"] for one in rows),
        "testPassCount": outcomes[0],
        "testFailCount": outcomes[1],
        "testErrorCount": outcomes[2],
        "assertPassCount": passes.count(True),
        "assertFailCount": passes.count(False),
        "totalLatencyMs": sum(one["latencyMs"] for one in rows),
        "tokenUsage": {"total": sum(one["response"]["tokenUsage"]["total"] for one in graded)},
        "namedScores": {"facts": passes.count(True)},
        "namedScoresCount": {"facts": len(passes)},
        "namedScoreWeights": {"facts": len(passes)},
        "cost": sum(one["cost"] for one in rows),
    }


def output(when: str, columns: dict[str, list[Json]], template: str = "{{question}}", description: str = "") -> Json:
    """`columns` has the rows of each provider."""
    prompts = [
        {"raw": template, "label": LABEL, "provider": p, "metrics": _metrics(rows)} for p, rows in columns.items()
    ]
    results = [
        one | {"promptIdx": column, "testIdx": place, "provider": {"id": "echo", "label": provider}}
        for column, (provider, rows) in enumerate(columns.items())
        for place, one in enumerate(rows)
    ]
    outcomes = Counter(one["failureReason"] for one in results)
    stats = {"successes": outcomes[0], "failures": outcomes[1], "errors": outcomes[2]}
    summary = {"version": 3, "timestamp": when, "prompts": prompts, "results": results, "stats": stats}
    return {"evalId": f"eval-{when}", "results": summary, "config": {"description": description}}


def write_output(path: Path, whole: Json) -> Path:
    """JSON Lines holds the rows alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = whole["results"]["results"] if path.suffix == ".jsonl" else [whole]
    path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines), "utf-8", newline="\n")
    return path
