"""The concerns that only a plain table raises, since it declares neither a scale for its scores nor its roles."""

from collections.abc import Iterator

from evalglass_tui.formats.tables.roles import rivals_of_the_output
from evalglass_tui.formats.tables.table import Table
from evalglass_tui.model.columns import POSSIBLE, as_flag
from evalglass_tui.privacy import public_name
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


def unsure_output(table: Table) -> Iterator[Concern]:
    """Yields a concern if the column that was taken for the output may as well be the reference.

    An edit to it would then pass for a better answer.
    """
    output = table.column("output")
    free = [name for name in table.columns("metadata", POSSIBLE) if name not in table.given]
    if output and output not in table.given and (rivals := rivals_of_the_output(table.sheet, table.roles, free)):
        answer, rival = public_name(output), public_name(rivals[0])
        message = f"the output may be {answer} or {rival}: if {answer} is the reference, an edit to it is not seen"
        remedy = f"give {as_flag('output', answer)} or {as_flag('output', rival)}"
        yield Concern("unchecked", message, remedy=remedy, subject="output")
