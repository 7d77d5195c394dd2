"""The concerns that only a log can raise, because of how its runner folds repeats and records a failed scorer."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.model.scores import Codes, ScoreTable, unpack
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.wording import plural


def log_concerns(diff: Diff) -> list[Concern]:
    return [*_fewer_repeats(diff), *_gains_over_failed_scorers(diff)]


def _gains_over_failed_scorers(diff: Diff) -> Iterator[Concern]:
    """Any candidate beats a 0 that only stands for an outage, and such gains can hide real losses."""
    findings = diff.parent.scores.findings
    code = cast(LogRun, diff.parent).scorer_failure_code
    has_failed = findings.where([any(one.code == code for one in own) for own in findings.values])
    for name, metric in diff.metrics.items():
        if false_gains := int(has_failed[metric.before.row[metric.moves == MOVES.index("better")]].sum()):
            message = f"{plural(false_gains, 'example')} gained only because the parent's scorer failed ({code})"
            yield Concern("unchecked", message, (name,), "better")


def _counting_repeats(scores: ScoreTable) -> Codes:
    """For each row, how many of its repeats count."""
    repeats = (unpack(packed).get("repeats", [0]) for packed in scores.rest.values)
    return np.array([len(values) - values.count(None) for values in repeats], dtype=np.int32)[scores.rest.codes]


def _fewer_repeats(diff: Diff) -> Iterator[Concern]:
    """A log's repeats are folded into one score, so the review's own check of them does not see these."""
    before, after = _counting_repeats(diff.parent.scores), _counting_repeats(diff.candidate.scores)
    for name, metric in diff.metrics.items():
        paired = metric.is_paired
        if thinned := int((after[metric.after.row[paired]] < before[metric.before.row[paired]]).sum()):
            message = f"in {plural(thinned, 'example')}, fewer of the epochs or repeats count than in the parent"
            yield Concern("scores_lost", message, (name,))
