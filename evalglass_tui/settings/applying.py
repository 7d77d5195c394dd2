"""Applies the user's settings to a run: its metrics' directions and gates, its verdict, and whether it is stale."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from evalglass_tui.gates.deciding import reason_meaning
from evalglass_tui.gates.user_gates import decide_must_pass, decide_threshold, user_rule
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.clustering import Clustering
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.gate import GateResult, MustPass, UserGate, verdict_word
from evalglass_tui.model.metric import FailureRule, Metric
from evalglass_tui.model.ref import Use
from evalglass_tui.model.run import Fact, Run
from evalglass_tui.model.settings import MetricSettings, SettingsFile, merged_settings
from evalglass_tui.privacy import public_name
from evalglass_tui.settings.named_files import saved_after
from evalglass_tui.settings.slips import check_threshold, missing_cluster_key, slip_notices, unused_tables
from evalglass_tui.stats.clusters import as_clustered
from evalglass_tui.wording import as_clauses, first_few

_UNSCORED_REASONS = {"passes_only_without_unscored", "must_pass_unscored", "no_measured_value"}


def apply_settings(run: Run, settings: SettingsFile, use: Use, read_examples: Callable[[Run], Examples]) -> Run:
    """Returns a run as the settings would have it. Raises InputError if they contradict what is known of a metric.

    A name that the run lacks is only a notice here, and blocks the verdict if it has a gate.
    """
    examples = cache(lambda: read_examples(run))
    if settings.review.cluster:
        run = _with_clusters(run, settings, use, examples())
    metrics = {}
    for name, metric in run.metrics.items():
        if tables := settings.tables_for(run.series_names, metric):
            if metric.is_possible:  # naming it confirms it
                metric = replace(metric, is_possible=False, group="Scores")
            metric = _with_direction(metric, merged_settings(tables))
            check_threshold(run, metric, settings)
            metric = _with_gate(run, metric, use, examples)
        metrics[name] = metric
    applied = replace(run, metrics=metrics, settings_file=settings)
    if use == "subject" and run.ref.role != "baseline":
        newer = saved_after(run, settings, (*settings.review.scoring, *settings.review.application))
        stale = [Notice(f"{newer} is newer than this run", stale=True)] if newer else []
        applied = replace(applied, newer_file=newer, notices=(*run.notices, *slip_notices(applied, settings), *stale))
    lacks_a_gate = any(table.settings.has_gate and not table.is_pattern for table in unused_tables(run, settings))
    return _with_verdict(applied, lacks_a_gate)


def _with_clusters(run: Run, settings: SettingsFile, use: Use, examples: Examples) -> Run:
    """Returns a run with the clusters that the settings declare, if its examples have that key."""
    key = settings.review.cluster_key
    if key not in examples.metadata:
        is_worth_saying = use == "subject" and run.ref.role != "baseline" and not run.unfinished
        return replace(run, notices=(*run.notices, missing_cluster_key(settings, examples))) if is_worth_saying else run
    clusters = examples.metadata[key].take(examples.of_score.astype(np.intp))
    ids = run.scores.example.take(np.arange(len(run.scores)))
    cluster_of = {name: cluster for name, cluster in zip(ids, clusters, strict=True) if cluster is not None}
    return as_clustered(run, Clustering(key, cluster_of))


def _with_direction(metric: Metric, settings: MetricSettings) -> Metric:
    """Returns a metric with its settings, and the direction that they state or that their threshold implies."""
    direction = settings.direction_given(metric.direction)
    if direction == metric.direction and not settings.direction:
        return replace(metric, settings=settings)
    failure_rule = metric.failure_rule if direction == (metric.direction or metric.likely_direction) else None
    return replace(metric, settings=settings, direction=direction, likely_direction=None, failure_rule=failure_rule)


def _with_gate(run: Run, metric: Metric, use: Use, examples: Callable[[], Examples]) -> Metric:
    settings = metric.settings
    if not settings.has_gate:
        return metric
    decision = None
    if (direction := settings.gate_direction) and settings.threshold is not None:
        rule = user_rule(metric, direction, settings)
        metric = replace(metric, rule=rule)
        if rule.worst_score is None:  # the scores are graded, so the threshold is the only mark for an item too
            metric = replace(metric, failure_rule=FailureRule.short_of(direction, settings.threshold))
        decision = decide_threshold(run, metric, rule)
    must_pass = _must_pass(run, metric, settings.must_pass, use, examples()) if settings.must_pass else None
    user_gate = UserGate(decision, must_pass)
    reasons = user_gate.gate.reasons if user_gate.gate else ()
    clauses = [metric.gate_reasons, as_clauses(map(reason_meaning, reasons))]
    ids = f" ({first_few(map(public_name, must_pass.ids))})" if must_pass and must_pass.ids else ""
    return replace(
        metric,
        user_gate=user_gate,
        gate_reasons="; ".join(filter(None, clauses)) + ids,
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
