"""Which scores fail."""

from collections.abc import Mapping

import numpy as np

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Mask, ScoreTable


def failing_scores(scores: ScoreTable, metrics: Mapping[str, Metric]) -> Mask:
    flagged = scores.findings.where([any(f.severity != "info" for f in found) for found in scores.findings.values])
    failing = np.zeros(len(scores), dtype=bool)
    for name, metric in metrics.items():
        rows, rule = scores.counting_rows(name), metric.fails_by
        if metric.is_graded:
            failing[rows] = flagged[rows]
        for limit, past in ((rule.below, np.less), (rule.above, np.greater), (rule.at_least, np.greater_equal)):
            if limit is not None:
                failing[rows] |= past(scores.value[rows], limit)
    return failing
