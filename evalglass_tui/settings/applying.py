"""Applies the user's settings to a run: its metrics' directions and gates, its verdict, and whether it is stale."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from evalglass_tui.errors import InputError
from evalglass_tui.gates.deciding import reason_meaning
from evalglass_tui.gates.user_gates import decide_must_pass, decide_threshold, is_out_of_range, user_rule
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.gate import GateResult, MustPass, UserGate, verdict_word
from evalglass_tui.model.measurement import Direction
from evalglass_tui.model.metric import FailureRule, Metric
from evalglass_tui.model.ref import Use
from evalglass_tui.model.run import Fact, Run
from evalglass_tui.model.settings import MetricSettings, MetricTable, SettingsFile, SettingsRecord, merged_settings
from evalglass_tui.settings.named_files import files_named, saved_after, scoring_digests
from evalglass_tui.wording import as_clauses, first_few, suggestion

_DIRECTIONS: dict[str, Direction | None] = {"higher": "higher_is_better", "lower": "lower_is_better", "none": None}
_UNSCORED_REASONS = {"passes_only_without_unscored", "must_pass_unscored", "no_measured_value"}
_NAMES_LISTED = 12
_NAME_OF_A_RATE = re.compile(r"(?<![a-z])(?:rate|ratio|share|fraction|percent|pct|accuracy)|Rate")
"""Tells a rate from a count, whose scores in a good run may also all be 0 or 1."""


def apply_settings(run: Run, settings: SettingsFile, use: Use, read_examples: Callable[[Run], Examples]) -> Run:
    """Returns a run as the settings would have it. Raises InputError if they contradict what is known of a metric.

    A name that the run lacks is only a notice here, and blocks the verdict if it has a gate.
    """
    tables = settings.tables_for(run.series_names)
    examples = cache(lambda: read_examples(run))
    metrics = {}
    for name, metric in run.metrics.items():
        own_tables = [table for table in tables if table.is_for_metric(name, metric.is_usage)]
        if own_tables:
            metric = _with_direction(run, metric, own_tables, settings)
            metric = _with_gate(run, metric, use, examples)
        metrics[name] = metric
    notices = tuple(_notices(run, metrics, settings)) if use == "subject" else ()
    applied = replace(run, metrics=metrics, notices=run.notices + notices, settings_file=settings)
    lacks_a_gate = any(table.settings.has_gate and not table.is_pattern for table in _unused_tables(run, settings))
    return _with_verdict(applied, lacks_a_gate)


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


def settings_record(run: Run, settings: SettingsFile | None, with_files: bool = True) -> SettingsRecord:
    """Returns what some settings hold a run to. With `with_files`, it has today's digests of the scoring files."""
    if settings is None:
        return SettingsRecord()
    tables = settings.tables_for(run.series_names)
    metrics = {
        name: merged_settings(own_tables)
        for name, metric in run.metrics.items()
        if (own_tables := [table for table in tables if table.is_for_metric(name, metric.is_usage)])
    }
    scoring_files = scoring_digests(run, settings) if with_files else {}
    return SettingsRecord(metrics=metrics, review=settings.review, scoring_files=scoring_files)


def record_for_receipt(run: Run) -> SettingsRecord:
    """Returns the record of a run's settings, without the digests of files that it may not have been scored by."""
    settings = run.settings_file
    record = settings_record(run, settings)
    certain = {
        pattern: digests
        for pattern, digests in record.scoring_files.items()
        if settings and not saved_after(run, settings, [pattern])
    }
    return record.model_copy(update={"scoring_files": certain})


def _unused_tables(run: Run, settings: SettingsFile) -> list[MetricTable]:
    """Returns the tables that are meant for a run's series, and name none of its metrics."""
    return [
        table
        for table in settings.tables_for(run.series_names)
        if not any(table.is_for_metric(name, metric.is_usage) for name, metric in run.metrics.items())
    ]


def _gate_direction(settings: MetricSettings) -> Direction | None:
    return _DIRECTIONS[settings.implied_direction or "none"]


def _with_direction(run: Run, metric: Metric, tables: list[MetricTable], file: SettingsFile) -> Metric:
    """Returns a metric with its settings, and the direction that they state or that their threshold implies."""
    settings = merged_settings(tables)
    implied = _gate_direction(settings)
    direction = _DIRECTIONS[settings.direction] if settings.direction else metric.direction or implied
    if implied:
        key = "at_most" if settings.at_least is None else "at_least"
        place = next(f"{table.place}.{key}" for table in reversed(tables) if key in table.settings.given)
        if metric.gate is not None:
            config = run.config_path.name if run.config_path else "the runner's own config"
            cause = f"the threshold of {metric.name} belongs in {config}, which also says whether it may gate"
            raise InputError(file.path, cause, place)
        if is_out_of_range(metric, settings.threshold) and _NAME_OF_A_RATE.search(metric.name):
            raise InputError(file.path, f"{metric.name} is a rate from 0 to 1, so 5% is written 0.05", place)
        if direction not in (None, implied):
            better, worse = ("higher", "lower") if direction == "higher_is_better" else ("lower", "higher")
            other_key = "at_least" if key == "at_most" else "at_most"
            remedy = f'Write {other_key}, or direction = "{worse}"'
            cause = f"{better} is better in {metric.name}, so this would pass the worst runs. {remedy}"
            raise InputError(file.path, cause, place)
    if direction == metric.direction and not settings.direction:
        return replace(metric, settings=settings)
    failure_rule = metric.failure_rule if direction == (metric.direction or metric.likely_direction) else None
    return replace(metric, settings=settings, direction=direction, likely_direction=None, failure_rule=failure_rule)


def _with_gate(run: Run, metric: Metric, use: Use, examples: Callable[[], Examples]) -> Metric:
    settings = metric.settings
    if not settings.has_gate:
        return metric
    decision = None
    if (direction := _gate_direction(settings)) and settings.threshold is not None:
        rule = user_rule(metric, direction, settings)
        metric = replace(metric, rule=rule)
        if rule.worst_score is None:  # the scores are graded, so the threshold is the only mark for an item too
            metric = replace(metric, failure_rule=FailureRule.short_of(direction, settings.threshold))
        decision = decide_threshold(run, metric, rule)
    must_pass = _must_pass(run, metric, settings.must_pass, use, examples()) if settings.must_pass else None
    user_gate = UserGate(decision, must_pass)
    reasons = user_gate.gate.reasons if user_gate.gate else ()
    clauses = [metric.gate_reasons, as_clauses(map(reason_meaning, reasons))]
    return replace(
        metric,
        user_gate=user_gate,
        gate_reasons="; ".join(filter(None, clauses)),
        is_blocked_by_unscored=metric.is_blocked_by_unscored or not _UNSCORED_REASONS.isdisjoint(reasons),
    )


def _must_pass(run: Run, metric: Metric, text: str, use: Use, examples: Examples) -> MustPass:
    from evalglass_tui.notes.notebook import Notebook  # verify needs none of these unless a filter is set
    from evalglass_tui.triage.matching import matching
    from evalglass_tui.triage.query import parse

    if not len(examples) and (use != "subject" or run.ref.role in ("baseline", "history")):
        return MustPass(text, None)
    return decide_must_pass(run, metric, text, matching(parse(text), Notebook.of(run, examples), examples, {}))


def _with_verdict(run: Run, lacks_a_gate: bool) -> Run:
    """Returns a run whose verdict takes in the user's gates. That of a contradicted run stays a mere claim."""
    gates = [metric.user_gate.gate for metric in run.metrics.values() if metric.user_gate]
    results: list[GateResult] = [gate.result for gate in gates if gate]
    if lacks_a_gate:
        results.append("blocked")
    is_undecided = None in gates and verdict_word(results) not in ("fail", "blocked")
    if not results or is_undecided or not run.trusted:
        return run
    verdict = verdict_word([*results, *(metric.result for metric in run.metrics.values() if metric.result)])
    if verdict == run.verdict:
        return run
    facts = (Fact(f"the run itself says {run.verdict}"), *run.facts) if run.verdict else run.facts
    label = f"{verdict}: your gates"
    return replace(run, verdict=verdict, recomputed_verdict=verdict, verdict_label=label, facts=facts)


def _notices(run: Run, metrics: dict[str, Metric], settings: SettingsFile) -> Iterator[Notice]:
    """Yields what the user should know about settings that have no effect, and about files saved since the run."""
    file_name = settings.path.name
    for table in _unused_tables(run, settings):
        if table.settings.has_gate or not table.is_pattern:
            yield Notice(f"{table.place} in {file_name} names no metric of this run", qualifies_scores=True)
    for metric in metrics.values():
        if is_out_of_range(metric, metric.settings.threshold):
            why = f"every score of {metric.name} is from 0 to 1, and its threshold is {metric.settings.threshold:g}"
            yield Notice(f"{why}. A rate of 5% is written 0.05", qualifies_scores=True)
    patterns = (*settings.review.scoring, *settings.review.application)
    for pattern in dict.fromkeys(patterns):
        if not files_named(settings, [pattern]):
            yield Notice(f"{pattern} in {file_name} matches no file, so no edit to one is seen", qualifies_scores=True)
    if run.ref.role != "baseline" and (newer := saved_after(run, settings, patterns)):
        yield Notice(f"{newer} is newer than this run", stale=True)
