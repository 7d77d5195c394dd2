"""What differs between two runs besides their scores: the metrics that they have, gates, authority and clusters."""

from collections.abc import Iterator
from typing import NamedTuple

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.review.diff import Diff

NO_GATE = "no gate"


class Change(NamedTuple):
    """A difference in the runs' structure: a metric that came or went, a gate, an authority or a cluster's size."""

    kind: str
    metric: str
    before: str | int | None
    """The parent's value, or None if the parent had no such thing. `after` is likewise the candidate's."""
    after: str | int | None
    code: str | None = None
    """The diagnostic code, for a change to a cluster."""


def changes(diff: Diff) -> Iterator[Change]:
    for name, metric in diff.metrics.items():
        before, after = metric.parent, metric.candidate
        if before is None or after is None:
            was, now = ((side.result or NO_GATE) if side else None for side in (before, after))
            yield Change("metric", name, was, now)
            continue
        is_undecided = before.user_gate is not None and before.user_gate.gate is None
        if before.result != after.result and not is_undecided:
            yield Change("gate", name, before.result, after.result)
        if before.authority != after.authority:
            yield Change("authority", name, _authority_text(before), _authority_text(after))
    old = _cluster_sizes(diff.parent)
    new = _cluster_sizes(diff.candidate)
    for key in new | old:
        if old.get(key) != new.get(key):
            name, code = key
            yield Change("cluster", name, old.get(key), new.get(key), code)


def _cluster_sizes(run: Run) -> dict[tuple[str, str], int]:
    return {(cluster.metric, cluster.code): cluster.count for cluster in run.clusters}


def _authority_text(metric: Metric) -> str:
    """Returns a metric's authority as text. It goes into the JSON export, so the reason codes are kept as they are."""
    if metric.authority is None:
        return "none"
    return "can gate" if metric.can_gate else f"cannot gate ({', '.join(metric.authority.reasons)})"
