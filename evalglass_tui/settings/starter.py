"""The text of a first settings file. Every line of it is a comment, so it changes no result until it is edited."""

from collections.abc import Iterator, Sequence

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import toml_key, toml_text
from evalglass_tui.number_text import number, rounded_outwards, span
from evalglass_tui.privacy import public_name
from evalglass_tui.stats.estimates import wilson
from evalglass_tui.wording import plural

_MOST_METRICS = 12
_OPENING = """\
## Settings for evalglass-tui. Commit this file. It is only data: nothing in it is run.
## To use a line, take away its "# ", and that of the [name] above it. Lines with ## explain.
##
## Under [metrics.NAME], where NAME may be a pattern such as "error_*":
##   direction      "higher", "lower", or "none" for a number that is neither good nor bad
##   at_least       a gate; or at_most. It reads the 95% bound, so leave room for the interval
##   statistic      "point" makes the gate read the value itself
##   max_unscored   the share of the examples that the gate may leave out for want of a score
##   must_pass      a gate: every example that a filter such as "meta.risk:high" keeps must pass
##   margin         the largest fall that a review may put down to noise, as 0.05 or "5%"
##   lead           true for a score in which a review must rule out a fall of that size
##   only           the task or model that the table is for
"""
_REVIEW = """\
# [review]
## Files that decide scores. An edit to one is a concern in a review.
# scoring = ["scorers/*.py"]
## Files of the application. A run is stale once one is saved, and watch mode reruns.
# application = ["app/**"]
## Keys of the metadata or context that each run writes afresh.
# varying = ["meta.request_id"]
## The key of the metadata that examples share if they stand or fall together.
# cluster = "meta.document"
"""
_TABLE = """\
# [table]
## The files that are tables of scores. With these, a folder has a latest run and a history.
# files = ["results/*.csv"]
## To correct a guess, name a column under id, id_part, input, output, reference, run, scores, usage, reason,
## error, metadata or ignore. In the explorer, O does that for you.
"""


def starter_text(runs: Sequence[Run]) -> str:
    """Returns a commented settings file, with a table for each score of each task among these runs."""
    by_task_and_name: dict[tuple[str, str], list[Metric]] = {}
    for run in runs:
        for metric in _scores_of(run)[:_MOST_METRICS]:
            by_task_and_name.setdefault((run.series_names[1], metric.name), []).append(metric)
    has_several_tasks = len({task for task, _ in by_task_and_name}) > 1
    tables = []
    for (task, _), metrics in by_task_and_name.items():
        weakest = min(metrics, key=lambda metric: _cautious_value(metric) * (-1 if metric.is_high_bad else 1))
        tables.append("\n".join(_table(weakest, task if has_several_tasks else "", len(metrics))) + "\n")
    has_tables = not runs or any(run.ref.features.has_columns for run in runs)
    return "\n".join([_OPENING, *tables, _REVIEW, *([_TABLE] if has_tables else [])])


def _cautious_value(metric: Metric) -> float:
    """Returns the figure that a gate would hold against its threshold, with unscored passes counted as failures."""
    measured = metric.measured
    interval = measured.interval
    if metric.is_binary and measured.n < measured.total:
        ones = (measured.value or 0) * measured.n + (measured.total - measured.n) * metric.is_high_bad
        interval = wilson(ones, measured.total)
    if interval is None:
        return measured.value or 0.0
    return interval.upper if metric.is_high_bad else interval.lower


def _scores_of(run: Run) -> list[Metric]:
    return [metric for metric in run.metrics.values() if not metric.is_usage]


def _table(metric: Metric, task: str, runs: int) -> Iterator[str]:
    """Yields the lines about one metric. With a `task`, they are for that alone. It is the weakest in `runs` runs."""
    measured = metric.measured
    interval = f" ({span(measured.interval)})" if measured.interval else ""
    which = "the latest run" if runs == 1 else f"the weakest of {runs} runs"
    yield f"## In {which}: {number(measured.value)}{interval}, on {plural(measured.n, 'example')}."
    if metric.is_possible:
        yield "## It may be no score, so it is not reviewed until you confirm it here or under [table]."
    elif metric.direction is None:
        yield "## Nothing says which way it is better, so a review cannot judge it until you do."
    key = f"metrics.{toml_key(metric.name)}"
    yield f"# [[{key}]]" if task else f"# [{key}]"
    if task:  # a provider can be a URL or a command, which is not for a file that is committed
        yield f"# only = {toml_text(task if public_name(task) == task else '*')}"
    is_lower = metric.is_high_bad
    yield f'# direction = "{"lower" if is_lower else "higher"}"'
    if metric.gate is None and measured.value is not None:
        bound = _cautious_value(metric)
        yield f"# {'at_most' if is_lower else 'at_least'} = {rounded_outwards(bound, upwards=is_lower):g}"
        if measured.interval is None:
            yield '# statistic = "point"'
