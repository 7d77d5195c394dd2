"""The concern that only a plain table raises, since it declares no scale for its scores."""

from collections.abc import Iterator

from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import Diff

_HIGHEST_GRADE = 10


def other_scales(diff: Diff) -> Iterator[Concern]:
    """Yields a concern for each score that runs from 0 to 1 in one run and is on average above that in the other.

    A change from shares to percentages would look like a great gain.
    """
    for name, metric in diff.metrics.items():
        if metric.is_usage or not metric.is_paired.any():
            continue
        smaller, larger = sorted((side.value[metric.is_paired] for side in (metric.before, metric.after)), key=max)
        may_be_lowest_grades = smaller.min() == 1 and larger.max() <= _HIGHEST_GRADE
        is_far_above = larger.max() > 2 and larger.mean() > 1
        if 0 < smaller.max() <= 1 and is_far_above and not may_be_lowest_grades:
            message = "its scores are from 0 to 1 in one run, and on a larger scale in the other"
            yield Concern("unchecked", message, (name,), remedy="write both on one scale")
