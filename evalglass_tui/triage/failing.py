"""Which counting items are on the wrong side."""

from dataclasses import dataclass

import numpy as np

from evalglass_tui.model.measurement import Direction
from evalglass_tui.model.report import Metric, Run
from evalglass_tui.model.scores import Mask
from evalglass_tui.stats.estimates import SUCCESS


@dataclass(frozen=True)
class FailureRule:
    """An item fails under `below`, over `above`, or from `at_least` up. With none set, its diagnostics decide."""

    below: float | None = None
    above: float | None = None
    at_least: float | None = None


def assumed_direction(metric: Metric) -> Direction | None:
    """For sorting and filtering, today's config is good enough. Claims use only `metric.direction`."""
    return metric.direction or (metric.current_spec.direction if metric.current_spec else None)


def failure_rule(run: Run, metric: Metric) -> FailureRule:
    direction, spec = assumed_direction(metric), metric.current_spec
    if direction and (spec.score_type == "binary" if spec else metric.is_binary):
        return FailureRule(below=SUCCESS) if direction == "higher_is_better" else FailureRule(at_least=SUCCESS)
    gating = run.project.gating.get(metric.name) if run.project else None
    threshold = metric.rule.threshold if metric.rule else gating.threshold if gating else None
    band = metric.display.attention
    floors = [band.below if band else None, threshold if direction == "higher_is_better" else None]
    ceilings = [band.above if band else None, threshold if direction == "lower_is_better" else None]
    return FailureRule(
        below=max((floor for floor in floors if floor is not None), default=None),
        above=min((ceiling for ceiling in ceilings if ceiling is not None), default=None),
    )


def failing_mask(run: Run) -> Mask:
    scores = run.scores
    flagged = scores.findings.where([any(f.severity != "info" for f in found) for found in scores.findings.values])
    failing = np.zeros(len(scores), dtype=bool)
    for name, metric in run.metrics.items():
        rows, side = scores.counting_rows(name), failure_rule(run, metric)
        if side == FailureRule():
            failing[rows] = flagged[rows]
        for limit, past in ((side.below, np.less), (side.above, np.greater), (side.at_least, np.greater_equal)):
            if limit is not None:
                failing[rows] |= past(scores.value[rows], limit)
    return failing
