"""The JSON that the commands print. Keys are a public interface: add, but never rename or remove."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from evalglass_tui.model.checks import Check, Notice, overall
from evalglass_tui.model.report import Metric, Run
from evalglass_tui.present.gate_words import explain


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
