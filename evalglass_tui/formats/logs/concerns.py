"""The concerns that only a log can raise, because of how its runner folds repeats and records a failed scorer."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.model.scores import Codes, ScoreTable
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.wording import plural


def log_concerns(diff: Diff) -> list[Concern]:
    return [*_fewer_repeats(diff), *_gains_over_failed_scorers(diff)]


def _gains_over_failed_scorers(diff: Diff) -> Iterator[Concern]:
    """Yields a concern for each metric on which examples gained only because the parent's scorer failed.

    Any candidate beats a 0 that only stands for an outage, and such gains can hide real losses.
    """
    findings = diff.parent.scores.findings
    code = cast(LogRun, diff.parent).scorer_failure_code
    has_failed = findings.where(
        [any(finding.code == code for finding in row_findings) for row_findings in findings.values]
    )
    for name, metric in diff.metrics.items():
        parent_rows_of_gains = metric.before.row[metric.moves == MOVES.index("better")]
        if false_gains := int(has_failed[parent_rows_of_gains].sum()):
            message = f"{plural(false_gains, 'example')} gained only because the parent's scorer failed ({code})"
            yield Concern("unchecked", message, (name,), "better")


def _counting_repeats(scores: ScoreTable) -> Codes:
    """Returns, for each row, how many of its repeats count."""
    folded, counting = scores.repeat_counts()
    return np.where(folded > 0, counting, 1)


def _fewer_repeats(diff: Diff) -> Iterator[Concern]:
    """Yields a concern for each metric on which fewer of an example's repeats count than in the parent.

    A log's repeats are folded into one score, so the review's own check of repeats does not see these.
    """
    before = _counting_repeats(diff.parent.scores)
    after = _counting_repeats(diff.candidate.scores)
    for name, metric in diff.metrics.items():
        paired = metric.is_paired
        has_fewer = after[metric.after.row[paired]] < before[metric.before.row[paired]]
        if thinned := int(has_fewer.sum()):
            message = f"in {plural(thinned, 'example')}, fewer of the epochs or repeats count than in the parent"
            yield Concern("scores_lost", message, (name,))
