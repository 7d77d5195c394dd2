"""The concerns that only a log can raise, as it counts what failed as 0, names its own clusters, or lacks samples."""

from collections.abc import Iterator
from typing import cast

from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.settings import DATASET
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.wording import first_few, plural


def log_concerns(diff: Diff) -> list[Concern]:
    return [*_other_clusters(diff), *_gains_over_failed_scorers(diff), *_unread_scores(diff), *_other_dataset(diff)]


def _unread_scores(diff: Diff) -> Iterator[Concern]:
    if unread := cast(LogRun, diff.candidate).unread_metrics:
        message = f"the runner could read no score of {first_few(unread)}, and counted each as 0, so nothing was tested"
        yield Concern("unchecked", message, remedy="have the scorer give numbers, or C and I", subject="unread")


def _other_dataset(diff: Diff) -> Iterator[Concern]:
    """Yields a concern if the dataset's settings changed, and no samples can show whether its examples did."""
    has_changed = any(change.name.startswith(f"{DATASET}.") for change in diff.changed_settings)
    if has_changed and any(metric.lacks_scores for metric in diff.metrics.values()):
        yield Concern(
            "reference_changed", "a task's dataset or target was changed, and there are no samples to compare"
        )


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
