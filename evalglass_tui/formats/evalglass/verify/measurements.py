"""Checks a scorecard's sections, aggregates, populations, estimates, intervals and clusters against the scores."""

import hashlib
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from evalglass_tui.formats.evalglass.schema.scorecard import Estimate, Population, Summary
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.measurement import Interval, Measurement
from evalglass_tui.model.scores import Cluster, ScoreTable
from evalglass_tui.stats.claims import agree, claim_text, describe_differences
from evalglass_tui.stats.estimates import LEVEL, METHOD_NAMES, WARNINGS, is_close, measure, rule_of_three

_OUTCOME_FIELDS = ("scored_valid", "non_evaluable", "blocked", "skipped", "error")
_FUNNEL_FIELDS = ("available", "selector_matched", "selector_excluded", "eligible", "prerequisite_excluded")
_MOST_CLUSTERS_REPORTED = 20


def check_sections(verifier: Verifier) -> None:
    """Checks that each section has one entry per metric, and that a current record has every section."""
    card = verifier.card
    names = verifier.card.names
    sections = {"metrics": names, "authority": list(card.authority)}
    if card.estimates is not None or card.populations is not None:
        sections["estimates"] = [entry.metric for entry in card.estimates or ()]
    if card.populations is not None:
        sections["populations"] = [entry.metric for entry in card.populations]
    for section, listed in sections.items():
        if Counter(listed) != Counter(set(names)):
            message = f"{section} should have one entry for each metric"
            verifier.add("sections", "contradicted", message, None, listed, list(dict.fromkeys(names)))
    if absent := [name for name in ("estimates", "populations") if name not in sections]:
        verifier.notice(f"an older record, without {' or '.join(absent)}: those shown are derived from the scores")


def check_metric(verifier: Verifier, summary: Summary) -> Measurement:
    """Checks a metric's numbers, and returns its recomputed measurement, with the stored digits of each that agrees."""
    name = summary.metric
    scores = verifier.scores
    estimate = verifier.card.estimate(name)
    level = _level_of(estimate.interval) if estimate else LEVEL
    measured = derive_measurement(verifier, name, summary.aggregation, level)

    stored: dict[str, Any] = {"value": summary.value, "included_count": summary.included_count}
    recomputed: dict[str, Any] = {"value": measured.value, "included_count": measured.n}
    if summary.status_counts is not None:
        stored |= {f"{status} count": n for status, n in summary.status_counts.items() if n}
        recomputed |= {f"{status} count": n for status, n in _status_counts(scores, name).items()}
    ok_message = f"the {summary.aggregation} of {measured.n:,} counting scores is {claim_text(measured.value)}"
    if measured.value is None:
        ok_message = "there is no value"
    verifier.compare("aggregate", name, stored, recomputed, ok_message)
    _check_population(verifier, name)
    if is_close(summary.value, measured.value):
        measured = replace(measured, value=summary.value)
    if estimate is None:
        return measured
    _check_estimate(verifier, estimate, measured)
    if _check_interval(verifier, estimate, measured.interval):
        measured = replace(measured, interval=estimate.interval)
    if level != LEVEL:
        current_spec = verifier.current_spec(name)
        policy = current_spec.decision_policy if current_spec else None
        if not (policy and is_close(policy.interval_level, level)):
            message = f"the stored level, {claim_text(level)}, is neither {LEVEL} nor the decision policy's"
            verifier.add("interval_level", "unconfirmed", message, name, level, LEVEL)
    return measured


def derive_measurement(verifier: Verifier, name: str, aggregation: str, level: float = LEVEL) -> Measurement:
    """Returns a metric's measurement as computed from its scores.

    Without a proven config, whether it is binary is read off the stored interval, or else off the values.
    """
    scores = verifier.scores
    spec = verifier.proven_spec(name)
    estimate = verifier.card.estimate(name)
    values = scores.value[scores.counting_rows(name)]
    if spec:
        binary = spec.score_type == "binary"
    elif estimate:
        binary = estimate.interval is not None and estimate.interval.method == "wilson"
    else:
        binary = bool(((values == 0) | (values == 1)).all())
    score_range = spec.score_range if spec else None
    return measure(values, len(scores.rows_of(name)), aggregation, binary=binary, score_range=score_range, level=level)


def _level_of(interval: Interval | None) -> float:
    """Returns an interval's confidence level, or the usual one if it has no valid level."""
    return interval.level if interval and 0 < interval.level < 1 else LEVEL


def _check_population(verifier: Verifier, name: str) -> None:
    """Checks a metric's counts of outcomes against its scores, and that its counts of selected items add up."""
    entry = verifier.card.population(name)
    if entry is None:
        return
    counted = count_population(verifier.scores, name)
    stored = {key: getattr(entry, key) for key in _OUTCOME_FIELDS}
    recomputed = {key: getattr(counted, key) for key in _OUTCOME_FIELDS}
    funnel = [getattr(entry, key) for key in _FUNNEL_FIELDS]
    if None not in funnel:
        available, matched, excluded, eligible, unmet = funnel
        stored |= {"available": available, "selector_matched": matched}
        recomputed |= {"available": matched + excluded, "selector_matched": eligible + unmet}
    elif any(count is not None for count in funnel):
        verifier.add("population", "contradicted", f"holds only some of {', '.join(_FUNNEL_FIELDS)}", name)
    verifier.compare("population", name, stored, recomputed, "the counts match the scores and add up")


def _check_estimate(verifier: Verifier, estimate: Estimate, measured: Measurement) -> None:
    """Checks an estimate's point, sample size and warnings, and the bound in a rule-of-three warning."""
    warnings = [diagnostic for diagnostic in estimate.diagnostics if diagnostic.code in WARNINGS]
    stored: dict[str, Any] = {"point": estimate.point, "n_effective": estimate.n_effective}
    recomputed: dict[str, Any] = {"point": measured.value, "n_effective": measured.n}
    stored["warnings"] = [diagnostic.code for diagnostic in warnings]
    recomputed["warnings"] = [measured.warning] if measured.warning else []
    if stored["warnings"] == recomputed["warnings"] == ["rule_of_three"]:
        bound = rule_of_three(measured.n)
        details = warnings[0].details
        values = details.values() if isinstance(details, dict) else ()
        # The bound is looked for under any key of the details. If no value matches, the first possible one is reported.
        possible = [float(value) for value in values if type(value) in (int, float) and abs(value) <= 1]
        first = possible[0] if possible else None
        stored["rule of three"] = next((value for value in possible if is_close(value, bound)), first)
        recomputed["rule of three"] = bound
    ok_message = "the point, the sample size and the warnings agree"
    verifier.compare("estimate", estimate.metric, stored, recomputed, ok_message)


def interval_fields(interval: Interval | None) -> dict[str, Any]:
    return dict(interval) if interval else {}


def _check_interval(verifier: Verifier, estimate: Estimate, recomputed: Interval | None) -> bool:
    """Checks an estimate's stored interval against the recomputed one, and returns whether the stored one stands."""
    stored = estimate.interval
    name = estimate.metric
    both = interval_fields(stored), interval_fields(recomputed)
    if stored is None or recomputed is None:
        if stored is recomputed:
            verifier.add("interval", "ok", "none is stored, and none is due", name)
        else:
            message = "an interval is stored where none is due" if stored else "the interval has been left out"
            verifier.add("interval", "contradicted", message, name, *both)
        return stored is recomputed
    mismatch = describe_differences(*both)
    if mismatch and verifier.proven_spec(name) is None and _could_be_clamped(stored, recomputed):
        message = f"{mismatch}; a score_range could explain that, but the run's is unknown"
        verifier.add("interval", "unconfirmed", message, name, *both)
        return True
    method = METHOD_NAMES.get(stored.method, stored.method)
    ok_message = f"the {method} interval is {claim_text(recomputed.lower)} to {claim_text(recomputed.upper)}"
    return verifier.compare("interval", name, *both, ok_message)


def _could_be_clamped(stored: Interval, unclamped: Interval) -> bool:
    """Whether the stored interval could be the recomputed one, cut off at the ends of some score range."""
    return (
        stored.method == unclamped.method == "student_t"
        and stored.level == unclamped.level
        and (stored.lower > unclamped.lower or agree(stored.lower, unclamped.lower))
        and (stored.upper < unclamped.upper or agree(stored.upper, unclamped.upper))
    )


def _status_counts(scores: ScoreTable, metric: str) -> dict[str, int]:
    """Returns how many of a metric's scores have each status."""
    tally = np.bincount(scores.status.codes[scores.rows_of(metric)])
    return {scores.status.values[code]: int(count) for code, count in enumerate(tally) if count}


def count_population(scores: ScoreTable, metric: str) -> Population:
    """Returns a metric's population as counted from its scores. A scored item that is not valid counts as an error."""
    tally = _status_counts(scores, metric)
    valid = len(scores.counting_rows(metric))
    return Population(
        metric=metric,
        scored_valid=valid,
        non_evaluable=tally.get("non_evaluable", 0),
        blocked=tally.get("blocked", 0),
        skipped=tally.get("skipped", 0),
        error=tally.get("error", 0) + tally.get("scored", 0) - valid,
    )


def check_clusters(verifier: Verifier) -> None:
    """Checks the stored clusters of diagnostics, and their order, against those that the scores give."""
    recomputed = verifier.scores.clusters
    card = verifier.card
    if card.clusters is None and card.populations is None:
        if recomputed:
            verifier.notice("an older record, without clusters: those shown are derived from the scores")
        return
    stored = card.clusters or ()
    claimed = {(cluster.metric, cluster.code): _cluster_fields(cluster) for cluster in stored}
    actual = {(cluster.metric, cluster.code): _cluster_fields(cluster) for cluster in recomputed}
    mismatched = [key for key in claimed | actual if claimed.get(key) != actual.get(key)]
    for key in mismatched[:_MOST_CLUSTERS_REPORTED]:
        metric, code = key
        if key not in claimed:
            message = f"{code} is on {actual[key]['count']:,} of the scores but is not listed"
        elif key not in actual:
            message = f"{code} is listed but is on no score"
        else:
            message = f"{code}: {describe_differences(claimed[key], actual[key])}"
        verifier.add("clusters", "contradicted", message, metric, claimed.get(key), actual.get(key))
    if not mismatched:
        in_order = [(cluster.metric, cluster.code) for cluster in stored] == list(actual)
        message = "the diagnostics give the stored clusters" if in_order else "clusters are repeated or out of order"
        verifier.add("clusters", "ok" if in_order else "contradicted", message, None, len(stored), len(recomputed))


def _cluster_fields(cluster: Cluster) -> dict[str, Any]:
    """Returns what is compared of a cluster. Its message may quote forbidden text, so that is only a digest."""
    digest = hashlib.sha256(str(cluster.message).encode(errors="surrogatepass")).hexdigest()[:16]
    return {"count": cluster.count, "severity": cluster.severity, "message": f"the text with the digest {digest}"}
