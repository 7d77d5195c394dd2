"""Writes tables of scores, and files shaped like those of DeepEval 4.3 and pydantic-evals 2.85.

A string of signs gives the examples: C is right, I is wrong, and E is an error.
"""

import csv
import json

from tests.support.commands import run

TIMEOUT = "TimeoutError: no answer after 30 s"


def rows_of(signs, **more):
    """Returns a row for each sign. Each of `more` is a further column: a function of the row's number, or a value."""
    return [
        {
            "id": f"q{n}",
            "question": f"riddle {n}",
            "expected": "yes",
            "answer": {"C": "yes", "I": "no", "E": None}[sign],
            "correct": {"C": True, "I": False, "E": None}[sign],
            "error": TIMEOUT if sign == "E" else None,
            **{name: value(n) if callable(value) else value for name, value in more.items()},
        }
        for n, sign in enumerate(signs)
    ]


def without(rows, *names):
    return [{name: cell for name, cell in row.items() if name not in names} for row in rows]


def write(path, content):
    """Writes text as it is, rows as the suffix says, and any other value as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", newline="")
    elif path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(name for row in content for name in row)))
            writer.writeheader()
            writer.writerows(content)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in content))
    else:
        path.write_text(json.dumps(content))
    return path


def shown(path, *flags):
    done = run("show", "--json", path, *flags)
    assert done.code == 0, done.err
    return done.json


def figures(path, *flags):
    """Returns each metric's value to six places, how many examples count, and how many there are."""
    metrics = shown(path, *flags)["metrics"]
    return {name: (own["value"] and round(own["value"], 6), own["n"], own["total"]) for name, own in metrics.items()}


def deepeval_result(name, score, success, threshold=0.5, **more):
    result = {"name": name, "threshold": threshold, "success": success, "strictMode": False, "flaky": False}
    return result | ({} if score is None else {"score": score}) | more


def deepeval_run(results_by_case, inputs=None, **stored):
    cases = [
        {
            "name": f"test_case_{n}",
            "input": inputs[n] if inputs else f"riddle {n}",
            "actualOutput": f"scores {[result.get('score') for result in results]}",
            "success": all(result["success"] for result in results),
            "metricsData": results,
            "order": n,
        }
        for n, results in enumerate(results_by_case)
    ]
    passed = sum(case["success"] for case in cases)
    totals = {"testPassed": passed, "testFailed": len(cases) - passed}
    return {"testCases": cases, "conversationalTestCases": [], "metricsScores": [], **totals, **stored}


def deepeval_file(path, signs):
    results = [[deepeval_result("correct", float(sign == "C"), sign == "C")] for sign in signs]
    return write(path.with_suffix(".json"), {"testRunData": deepeval_run(results)})


def pydantic_result(name, value, evaluator="Check", reason=None, arguments=None):
    return {
        name: {"name": name, "value": value, "reason": reason, "source": {"name": evaluator, "arguments": arguments}}
    }


def pydantic_case(n, **more):
    given = {"name": f"q{n}", "inputs": f"riddle {n}", "metadata": None, "expected_output": "yes", "output": "yes"}
    empty = {key: {} for key in ("metrics", "attributes", "scores", "labels", "assertions")}
    return given | empty | {"task_duration": 0.5, "total_duration": 0.6, "evaluator_failures": []} | more


def pydantic_file(path, signs):
    cases = [
        pydantic_case(n, output=sign, assertions=pydantic_result("correct", sign == "C"))
        for n, sign in enumerate(signs)
    ]
    cases[0]["total_duration"] = sum(map(ord, path.name))  # no two runs take the same time
    return write(
        path.with_suffix(".json"), {"name": "solve", "cases": cases, "failures": [], "dataset_name": "riddles"}
    )


TABLE_OF = {
    "table": lambda path, signs: write(path.with_suffix(".csv"), rows_of(signs)),
    "deepeval": deepeval_file,
    "pydantic-evals": pydantic_file,
}
