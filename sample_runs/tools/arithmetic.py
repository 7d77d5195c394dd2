"""The sample runner's statistics and gates.

Written apart from evalglass_tui, in plain Python, so that verifying a sample compares two implementations.
"""

import math
import statistics
from collections import Counter, defaultdict
from typing import Any

from scipy.special import stdtrit

Json = dict[str, Any]
Z = statistics.NormalDist().inv_cdf(0.975)
SEVERITY = {"info": 0, "warning": 1, "error": 2}
AGGREGATE = {"mean": statistics.fmean, "rate": statistics.fmean, "median": statistics.median, "min": min, "max": max}


def counts(score: Json) -> bool:
    return score["status"] == "scored" and score["validity"] == "valid"


def band(method: str, lower: float, upper: float) -> Json:
    return {"method": method, "level": 0.95, "lower": round(lower, 12), "upper": round(upper, 12)}


def t_band(values: list[float], low: float = -math.inf, high: float = math.inf) -> Json:
    half = float(stdtrit(len(values) - 1, 0.975)) * statistics.stdev(values) / math.sqrt(len(values))
    return band("student_t", max(low, statistics.fmean(values) - half), min(high, statistics.fmean(values) + half))


def wilson_band(hits: int, n: int) -> Json:
    root = Z * math.sqrt(Z * Z + 4 * hits * (n - hits) / n)
    lower, upper = ((2 * hits + Z * Z + sign * root) / (2 * (n + Z * Z)) for sign in (-1, 1))
    return band("wilson", max(0.0, lower), min(1.0, upper))


def estimate(spec: Json, values: list[float]) -> Json:
    n, how = len(values), spec["aggregation"]
    point = AGGREGATE[how](values) if values and how != "none" else None
    result: Json = {"metric": spec["name"], "point": point, "n_effective": n}
    note: Json = {}
    if point is None:
        return result
    if spec["score_type"] == "binary" and how in ("mean", "rate"):
        hits = sum(value >= 0.5 for value in values)
        result["interval"] = wilson_band(hits, n)
        if hits in (0, n):
            note = {"code": "rule_of_three", "details": {"failure_rate_95pct_upper_bound": min(1.0, 3 / n)}}
    elif how == "mean":
        if n > 1:
            result["interval"] = t_band(values, *spec.get("score_range", ()))
        if n < 5:
            note = {"code": "low_reliability_small_n", "severity": "warning"}
    else:
        note = {"code": "no_interval_for_aggregation"}
    if note:
        result["diagnostics"] = [{"severity": "info", "message": note["code"].replace("_", " ")} | note]
    return result


def clusters(scores: list[Json]) -> list[Json]:
    sizes: Counter[tuple[str, str]] = Counter()
    notes = defaultdict(list)
    for score in scores:
        sizes.update({(score["metric"], note["code"]) for note in score.get("diagnostics", [])})
        for note in score.get("diagnostics", []):
            notes[score["metric"], note["code"]].append(note)
    found = []
    for (metric, code), count in sizes.items():
        worst = min(notes[metric, code], key=lambda note: (-SEVERITY[note["severity"]], note["message"]))
        found.append({"metric": metric, "code": code, "count": count} | {k: worst[k] for k in ("severity", "message")})
    return sorted(found, key=lambda c: (-SEVERITY[c["severity"]], -c["count"], c["metric"], c["code"]))


def gate(spec: Json, measured: Json, total: int) -> tuple[str, str | None]:
    policy, point, n = spec.get("decision_policy"), measured["point"], measured["n_effective"]
    higher = spec["direction"] == "higher_is_better"
    if point is None:
        return "blocked", "no_measured_value"
    if policy is None:
        if n < total or spec["threshold"] is None:
            return "blocked", "incomplete_measurement" if n < total else "no_approved_threshold"
        figure, prefix = point, ""
    else:
        which = policy.get("decision_statistic", "lower_confidence_bound" if higher else "upper_confidence_bound")
        if n < policy.get("min_n_effective", 2):
            return "blocked", "insufficient_samples"
        if (total - n) / total > policy.get("max_missing_fraction", 0):
            return "blocked", "excessive_missing_evidence"
        if which != "point" and "interval" not in measured:
            return "blocked", "decision_statistic_unavailable"
        figure, prefix = point if which == "point" else measured["interval"][which[:5]], f"{which}_"
    if figure >= spec["threshold"] if higher else figure <= spec["threshold"]:
        return "pass", None
    return "fail", f"{prefix}{'below' if higher else 'above'}_threshold"


def delta(spec: Json, parent: list[Json], candidate: list[Json]) -> Json:
    before, after = (
        {s["example_id"]: s["value"] for s in side if s["metric"] == spec["name"] and counts(s)}
        for side in (parent, candidate)
    )
    gaps = [after[name] - before[name] for name in after if name in before]
    sign = 1 if spec["direction"] == "higher_is_better" else -1
    result: Json = {"metric": spec["name"], "n_paired": len(gaps), "delta": None, "outcome": "unresolved"}
    if gaps:
        result |= {"delta": statistics.fmean(gaps), "direction_adjusted_delta": sign * statistics.fmean(gaps)}
    if len(gaps) > 1:
        interval = result["interval"] = t_band(gaps)
        moved = "improvement" if sign * result["delta"] > 0 else "regression"
        result["outcome"] = "within_noise" if interval["lower"] <= 0 <= interval["upper"] else moved
    return result
