"""Settings that do not fit a run: an error where they cannot be meant, and otherwise a notice."""

import re
from collections.abc import Iterator, Sequence

from evalglass_tui.errors import InputError
from evalglass_tui.gates.user_gates import is_out_of_range
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import MetricTable, SettingsFile
from evalglass_tui.settings.named_files import files_named
from evalglass_tui.wording import first_few, suggestion

_NAMES_LISTED = 12
_NAME_OF_A_RATE = re.compile(r"(?<![a-z])(?:rate|ratio|share|fraction|percent|pct|accuracy)|Rate")
"""Tells a rate from a count, whose scores in a good run may also all be 0 or 1."""


def check_metric_names(runs: Sequence[Run], settings: SettingsFile) -> None:
    """Raises InputError for the first metric that the settings name exactly, and that none of some runs has."""
    names = dict.fromkeys(name for run in runs for name in run.metrics)
    for run in runs:
        for table in settings.tables_for(run.series_names):
            if not table.is_pattern and table.name not in names:
                advice = suggestion(table.name, names, 0.6) or f" It has {first_few(names, _NAMES_LISTED)}."
                other_series = "" if table.only else ' If this is meant for another task, add only = "TASK".'
                cause = f"the run {run.run_id} has no such metric.{advice}{other_series}"
                raise InputError(settings.path, cause, table.place)


def check_threshold(run: Run, metric: Metric, settings: SettingsFile) -> None:
    """Raises InputError if the threshold in a metric's settings cannot be meant for it."""
    wanted = metric.settings.gate_direction
    if wanted is None:
        return
    key, other_key = ("at_least", "at_most") if wanted == "higher_is_better" else ("at_most", "at_least")
    tables = settings.tables_for(run.series_names, metric)
    place = next(f"{table.place}.{key}" for table in reversed(tables) if key in table.settings.given)
    if metric.gate is not None:
        config = run.config_path.name if run.config_path else "the runner's own config"
        cause = f"the threshold of {metric.name} belongs in {config}, which also says whether it may gate"
        raise InputError(settings.path, cause, place)
    if is_out_of_range(metric, metric.settings.threshold) and _NAME_OF_A_RATE.search(metric.name):
        raise InputError(settings.path, f"{metric.name} is a rate from 0 to 1, so 5% is written 0.05", place)
    if metric.direction not in (None, wanted):
        better, worse = ("higher", "lower") if metric.direction == "higher_is_better" else ("lower", "higher")
        remedy = f'Write {other_key}, or direction = "{worse}"'
        cause = f"{better} is better in {metric.name}, so this would pass the worst runs. {remedy}"
        raise InputError(settings.path, cause, place)


def missing_cluster_key(settings: SettingsFile, examples: Examples) -> Notice:
    """Returns a notice that no example has the key under `cluster`, which may be meant for another task.

    Raises InputError if they have one that is spelt much like it.
    """
    words = f"no example has the metadata key {settings.review.cluster_key}"
    if advice := suggestion(settings.review.cluster_key, examples.metadata.common_keys, 0.8):
        raise InputError(settings.path, f"{words}.{advice}", "review.cluster")
    return Notice(f"{words}, so the cluster in {settings.path.name} is not applied", qualifies_scores=True)


def unused_tables(run: Run, settings: SettingsFile) -> list[MetricTable]:
    """Returns the tables that are meant for a run's series, and name none of its metrics."""
    tables = settings.tables_for(run.series_names)
    return [table for table in tables if not any(map(table.is_for_metric, run.metrics.values()))]


def slip_notices(run: Run, settings: SettingsFile) -> Iterator[Notice]:
    """Yields a notice for each setting that has no effect on a run, and may have been meant to."""
    file_name = settings.path.name
    warnings = [
        f"{table.place} in {file_name} names no metric of this run"
        for table in unused_tables(run, settings)
        if table.settings.has_gate or not table.is_pattern
    ]
    warnings += _gates_for_other_series(run, settings)
    for metric in run.metrics.values():
        amounts = {"threshold": metric.settings.threshold, "margin": metric.settings.margin_at(0)}
        warnings += (
            f"every score of {metric.name} is from 0 to 1, and its {key} is {amount:g}. A rate of 5% is written 0.05"
            for key, amount in amounts.items()
            if is_out_of_range(metric, amount)
        )
    warnings += (
        f"{pattern} in {file_name} matches no file, so no edit to one is seen"
        for pattern in dict.fromkeys((*settings.review.scoring, *settings.review.application))
        if not files_named(settings, [pattern], [run.path])
    )
    return (Notice(warning, qualifies_scores=True) for warning in warnings)


def _gates_for_other_series(run: Run, settings: SettingsFile) -> Iterator[str]:
    """Yields words for each gate whose `only` leaves a metric with none, or looks like a slip for this series."""
    for table in settings.tables:
        metrics = list(filter(table.is_for_metric, run.metrics.values()))
        if table.settings.has_gate and metrics and not table.is_for_series(run.series_names):
            advice = suggestion(table.only.strip("*"), run.series_names, 0.8)
            if advice or not any(metric.user_gate for metric in metrics):
                yield f"the gate in {table.place} is not applied, since it is only for {table.only}.{advice}".rstrip(
                    "."
                )
