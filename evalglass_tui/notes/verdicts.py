"""What the evaluator's scores mean as pass or fail, which is all that a label can be compared with."""

from dataclasses import replace
from typing import NamedTuple

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import FailureRule, Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Mask
from evalglass_tui.stats.failing import failing_scores


class Verdicts(NamedTuple):
    metric: Metric
    """With the rule that was used."""
    passes: Mask
    """Over all rows. It means something only for this metric's scores that count."""
    is_assumed: bool


def verdicts_of(run: Run, metric: Metric) -> Verdicts:
    """An item passes unless it is failing. With no threshold, it also fails on the wrong side of its range's middle."""
    failing, rows = failing_scores(run.scores, {metric.name: metric}), run.scores.counting_rows(metric.name)
    if not metric.is_graded or not len(rows):
        return Verdicts(metric, ~failing, is_assumed=False)
    low, high = float(run.scores.value[rows].min()), float(run.scores.value[rows].max())
    low, high = metric.score_range or ((0, 1) if low >= 0 and high <= 1 else (low, high))
    middle = low / 2 + high / 2
    metric = replace(
        metric, failure_rule=FailureRule(above=middle) if metric.is_high_bad else FailureRule(below=middle)
    )
    return Verdicts(metric, ~(failing | failing_scores(run.scores, {metric.name: metric})), is_assumed=True)


def can_be_labelled(run: Run, metric: Metric) -> bool:
    return not (metric.is_usage or metric.is_figure) and len(run.scores.rows_of(metric.name)) > 0


def check_can_be_labelled(run: Run, metric: Metric) -> None:
    if not can_be_labelled(run, metric):
        raise UserError(f"{metric.name} passes or fails no item, so there is nothing to compare a label with.")
