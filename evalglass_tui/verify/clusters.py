"""Failure clusters."""

from typing import Any

from evalglass_tui.model.scorecard import Cluster
from evalglass_tui.rules.clusters import clusters
from evalglass_tui.verify.verifier import Verifier, differences

_LISTED = 20


def check_clusters(verifier: Verifier) -> tuple[Cluster, ...]:
    recomputed, card = clusters(verifier.scores), verifier.card
    if card.clusters is None and card.populations is None:
        if recomputed:
            verifier.notice("an older record, without clusters: those shown are derived from the scores")
        return recomputed
    stored = card.clusters or ()
    claimed, actual = ({(c.metric, c.code): _fields(c) for c in side} for side in (stored, recomputed))
    wrong = [key for key in claimed | actual if claimed.get(key) != actual.get(key)]
    for key in wrong[:_LISTED]:
        metric, code = key
        if key not in claimed:
            message = f"{code} is on {actual[key]['count']:,} of the scores but is not listed"
        elif key not in actual:
            message = f"{code} is listed but is on no score"
        else:
            message = f"{code}: {differences(claimed[key], actual[key])}"
        verifier.add("clusters", "contradicted", message, metric, claimed.get(key), actual.get(key))
    if not wrong:
        in_order = [(c.metric, c.code) for c in stored] == list(actual)
        message = "the diagnostics give the stored clusters" if in_order else "clusters are repeated or out of order"
        verifier.add("clusters", "ok" if in_order else "contradicted", message, None, len(stored), len(recomputed))
    return recomputed


def _fields(cluster: Cluster) -> dict[str, Any]:
    return {"count": cluster.count, "severity": cluster.severity, "message": str(cluster.message)}
