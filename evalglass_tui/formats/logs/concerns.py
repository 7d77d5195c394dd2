"""The concerns that only a log can raise, because it records a failed scorer as 0, or declares its own clusters."""

from collections.abc import Iterator
from typing import cast

from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.wording import plural


def log_concerns(diff: Diff) -> list[Concern]:
    return [*_other_clusters(diff), *_gains_over_failed_scorers(diff)]


def _other_clusters(diff: Diff) -> Iterator[Concern]:
    """Yields a concern if the task declares other clusters than the parent's did, which can make a fall unprovable."""
    if any(change.name == "cluster" for change in diff.changed_settings):
        yield Concern("rules_changed", "the task declares other clusters than in the parent", subject="cluster")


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
            yield Concern("unchecked", message, (name,), "better", remedy="run the parent again")
