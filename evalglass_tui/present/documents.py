"""The JSON that the commands print. Keys are a public interface: add, but never rename or remove."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evalglass_tui.model.checks import Check, Notice, overall
from evalglass_tui.model.report import Metric, Run
from evalglass_tui.present.gate_words import explain
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.slices import Ranking


def to_json(value: Any, indent: int | None = 2) -> str:
    """ASCII, and strict enough for jq: a bare NaN or Infinity becomes a string."""
    try:
        return json.dumps(value, indent=indent, allow_nan=False, default=_as_plain)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value, default=_as_plain), parse_constant=str), indent=indent)


def _as_plain(value: Any) -> Any:
    return dict(value) if isinstance(value, BaseModel) else str(value)


def verification(path: Path, run_id: str | None, checks: Iterable[Check], notices: Iterable[Notice]) -> dict[str, Any]:
    checks = list(checks)
    return {
        "kind": "run",
        "path": str(path),
        "run_id": run_id,
        "status": overall(checks),
        "checks": [asdict(check) for check in checks],
        "notices": [notice.message for notice in notices],
    }


def scorecard(run: Run) -> dict[str, Any]:
    return verification(run.path, run.run_id, run.checks, run.notices) | {
        "identity": run.identity,
        "verdict": run.verdict,
        "recomputed_verdict": run.recomputed_verdict,
        "ci_should_fail": run.scorecard.verdict.ci_should_fail,
        "baseline_state": run.scorecard.baseline_state,
        "examples": run.scores.example_count,
        "metrics": {name: _metric(metric) for name, metric in run.metrics.items()},
        "clusters": run.clusters,
    }


def _metric(metric: Metric) -> dict[str, Any]:
    measured, rule = metric.measured, metric.rule
    return {
        "value": measured.value,
        "aggregation": metric.aggregation,
        "n": measured.n,
        "total": measured.total,
        "interval": measured.interval,
        "derived": metric.derived,
        "gate": metric.gate.result,
        "reasons": metric.gate.reasons,
        "recomputed_gate": metric.recomputed_gate.result if metric.recomputed_gate else None,
        "threshold": rule.threshold if rule else None,
        "statistic": rule.statistic if rule else None,
        "direction": metric.direction,
        "authority": metric.authority,
        "tier": metric.current_spec.tier if metric.current_spec else None,
        "delta": metric.delta,
        "explanation": explain(metric).plain,
    }


def slices(metric: str, trouble: str, ranking: Ranking) -> dict[str, Any]:
    listed = [
        {
            "where": found.where,
            "n": found.n,
            "failing": found.hits,
            "rate": found.rate,
            "interval": found.interval,
            "rate_elsewhere": found.rate_elsewhere,
            "p": found.p,
            "adjusted_p": found.adjusted_p,
            "significant": found.significant,
            "filter": f"metric:{literal(metric)} is:{trouble} {found.terms}",
        }
        for found in ranking.slices
    ]
    return {
        "metric": metric,
        "of": trouble,
        "tried": ranking.tried,
        "skipped_keys": ranking.skipped_keys,
        "slices": listed,
    }
