"""A group for every failure, with or without a diagnostic."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.scores import Cluster, ScoreTable, tally_findings
from evalglass_tui.triage.items import TROUBLES, Items
from evalglass_tui.triage.query import literal


@dataclass(frozen=True)
class UndiagnosedGroup:
    """Failing or unscored items that carry no diagnostic, and so are in none of the run's clusters."""

    metric: str
    trouble: str
    count: int


def undiagnosed_groups(items: Items) -> list[UndiagnosedGroup]:
    scores, groups = items.scores, []
    for metric in by_urgency(items.run.metrics.values()):
        rows = scores.rows_of(metric.name)
        silent = rows[scores.findings.codes[rows] == 0]
        groups += [UndiagnosedGroup(metric.name, t, int(np.count_nonzero(items.tags[t][silent]))) for t in TROUBLES]
    return [group for group in groups if group.count]


def members(group: Cluster | UndiagnosedGroup) -> str:
    """The filter that lists a group."""
    kind = f"code:{literal(group.code)}" if isinstance(group, Cluster) else f"is:{group.trouble} -code:*"
    return f"metric:{literal(group.metric)} {kind}"


def messages(scores: ScoreTable, cluster: Cluster) -> list[tuple[str, int]]:
    """The distinct messages inside a cluster, commonest first."""
    tally: Counter[str] = Counter()
    for findings, carriers in tally_findings(scores, scores.rows_of(cluster.metric)):
        for message in dict.fromkeys(str(finding.message) for finding in findings if finding.code == cluster.code):
            tally[message] += carriers
    return tally.most_common()
