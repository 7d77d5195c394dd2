"""The concerns that only a log can raise, as it counts what failed as 0, names its own clusters, or lacks samples."""

from collections.abc import Iterator

from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.settings import DATASET
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.wording import first_few, plural


def log_concerns(candidate: LogRun, diff: Diff | None) -> Iterator[Concern]:
    if diff:
        yield from _other_clusters(diff)
        yield from _gains_over_failed_scorers(diff)
        yield from _figures_of_other_scores(diff)
        yield from _other_dataset(diff)
    yield from _false_zeros(candidate)


def _false_zeros(candidate: LogRun) -> Iterator[Concern]:
    """Yields a concern where a 0 that stands for a failed scorer is all that a metric has, or is its best score."""
    if unread := candidate.unread_metrics:
        message = f"the runner could read no score of {first_few(unread)}, and counted each as 0, so nothing was tested"
        yield Concern("unchecked", message, remedy="have the scorer give numbers, or C and I", subject="unread")
    for name, metric in candidate.metrics.items():
        if metric.direction != "lower_is_better" or name in unread:
            continue
        if failed := int(candidate.scorer_has_failed[candidate.scores.rows_of(name)].sum()):
            message = (
                f"the scorer failed on {plural(failed, 'example')} ({candidate.scorer_failure_code}), "
                "which the runner counts as 0, and here less is better"
            )
            yield Concern("unchecked", message, (name,), remedy="mend the scorer and run it again")


def _figures_of_other_scores(diff: Diff) -> Iterator[Concern]:
    for name, metric in diff.metrics.items():
        if metric.has_moved_its_items:
            message = "its scores are of another kind than in the parent, such as verdicts in place of other words"
            yield Concern("unchecked", message, (name,), remedy="read the scores of both runs")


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
    code = diff.parent.scorer_failure_code
    for name, metric in diff.metrics.items():
        parent_rows_of_gains = metric.before.row[metric.moves == MOVES.index("better")]
        if false_gains := int(diff.parent.scorer_has_failed[parent_rows_of_gains].sum()):
            message = f"{plural(false_gains, 'example')} gained only because the parent's scorer failed ({code})"
            yield Concern("unchecked", message, (name,), "better", remedy="run the parent again")
