"""Metrics, gates, authority and clusters that appeared, went or changed."""

from collections.abc import Iterator
from typing import NamedTuple

from evalglass_tui.model.report import Metric
from evalglass_tui.review.diff import Diff


class Change(NamedTuple):
    kind: str
    metric: str
    before: str | int | None
    """None if it was not there."""
    after: str | int | None
    code: str | None = None
    """A cluster's."""


def changes(diff: Diff) -> Iterator[Change]:
    for name, metric in diff.metrics.items():
        before, after = metric.parent, metric.candidate
        if before is None or after is None:
            gates = (side.gate.result if side else None for side in (before, after))
            yield Change("metric", name, next(gates), next(gates))
            continue
        if before.gate.result != after.gate.result:
            yield Change("gate", name, before.gate.result, after.gate.result)
        if before.authority != after.authority:
            yield Change("authority", name, _authority(before), _authority(after))
    old, new = ({(c.metric, c.code): c.count for c in side.clusters} for side in (diff.parent, diff.candidate))
    for key in new | old:
        if old.get(key) != new.get(key):
            yield Change("cluster", key[0], old.get(key), new.get(key), key[1])


def _authority(metric: Metric) -> str:
    if metric.authority is None:
        return "none"
    return "can gate" if metric.can_gate else f"cannot gate ({', '.join(metric.authority.reasons)})"
