"""Grouping scores by metric and diagnostic code."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from evalglass_tui.model.scorecard import Cluster
from evalglass_tui.model.scores import SEVERITIES, Finding, Rows, ScoreTable


def clusters(scores: ScoreTable) -> tuple[Cluster, ...]:
    found = [cluster for metric in scores.rows_by_metric for cluster in _of_metric(scores, metric)]
    return tuple(sorted(found, key=lambda c: (-SEVERITIES.index(c.severity), -c.count, c.metric, c.code)))


def tally_findings(scores: ScoreTable, rows: Rows) -> Iterator[tuple[tuple[Finding, ...], int]]:
    """Each distinct list of findings among these rows, and how many of them carry it."""
    tally = np.bincount(scores.findings.codes[rows])
    for code in np.flatnonzero(tally).tolist():
        yield scores.findings.values[code], int(tally[code])


def _of_metric(scores: ScoreTable, metric: str) -> Iterator[Cluster]:
    sizes: Counter[str] = Counter()
    seen: dict[str, list[Finding]] = defaultdict(list)
    for findings, carriers in tally_findings(scores, scores.rows_of(metric)):
        for code in {finding.code for finding in findings}:
            sizes[code] += carriers
        for finding in findings:
            seen[finding.code].append(finding)
    for code, members in seen.items():
        severity = max((finding.severity for finding in members), key=SEVERITIES.index)
        message = min((finding.message for finding in members if finding.severity == severity), key=_sort_key)
        yield Cluster.model_construct(metric=metric, code=code, severity=severity, count=sizes[code], message=message)


def _sort_key(message: Any) -> tuple[float, str]:
    return (message, "") if isinstance(message, int | float) else (float("inf"), str(message))
