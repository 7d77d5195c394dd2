"""Checks each metric's authority to gate, each gate, and the verdict."""

import math
from collections.abc import Collection, Iterator
from itertools import product
from typing import Any, get_args

from evalglass_tui.formats.evalglass.rules.authority import (
    DATA_POLICIES,
    DATASET_STATUSES,
    SourceStatus,
    lane_policy,
    lanes_read,
    resolve_authority,
    source_status,
)
from evalglass_tui.formats.evalglass.rules.gates import (
    gate_rule,
    gate_without_measuring,
    recorded_gate,
    verdict_from_gates,
)
from evalglass_tui.formats.evalglass.rules.reasons import meaning_of, reasons_in_words
from evalglass_tui.formats.evalglass.schema.config import MetricSpec, Project
from evalglass_tui.formats.evalglass.schema.scorecard import Verdict
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.gates.deciding import decide, gate_in_words
from evalglass_tui.model.gate import Authority, DecisionPolicy, Gate, GateRule, Statistic
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.stats.claims import describe_differences
from evalglass_tui.stats.estimates import LEVEL

_ANY_THRESHOLD = (-math.inf, math.inf)
"""Two thresholds that stand in for an unknown one: every value meets one of them and misses the other."""


def check_authority(verifier: Verifier, name: str, baseline_state: str) -> Authority | None:
    """Checks a metric's stored authority, and returns the one that its gate should rest on.

    That is the stored one unless it is contradicted. Then it is the recomputed one, or None if there is none.
    """
    stored = verifier.card.authority.get(name)
    if stored is None:
        return None
    project = verifier.project
    spec = verifier.current_spec(name)
    gating = verifier.proven_gating(name)
    if project is None or spec is None or gating is None:
        if _is_coherent(stored):
            message = "cannot be recomputed without the config that the run used"
            verifier.add("authority", "unconfirmed", message, name, _authority_fields(stored))
            return stored
        message = "its level, flags and reasons do not fit together"
        verifier.add("authority", "contradicted", message, name, _authority_fields(stored))
        return None

    lanes = lanes_read(project.config, verifier.record.head.source_manifests)
    today = resolve_authority(gating, source_status(spec, project.config, lanes), baseline_state)
    both = _authority_fields(stored), _authority_fields(today)
    mismatch = describe_differences(*both)
    if not mismatch and verifier.proves("dataset", "policy"):
        ok_message = "can gate" if today.can_gate else f"cannot gate: {reasons_in_words(today.reasons)}"
        verifier.add("authority", "ok", ok_message, name, *both)
    elif not mismatch:
        verifier.add("authority", "unconfirmed", "agrees with today's sources, but they are not the run's", name, *both)
    elif _is_coherent(stored) and any(reason.startswith("grant_") for reason in stored.reasons):
        verifier.add("authority", "unconfirmed", "rests on an approval that is not in the config", name, *both)
    elif any(
        resolve_authority(gating, sources, baseline_state) == stored
        for sources in _possible_source_statuses(verifier, project, spec)
    ):
        message = f"{mismatch}; a later change to datasets, traces, lanes or data policies could explain that"
        verifier.add("authority", "unconfirmed", message, name, *both)
    else:
        verifier.add("authority", "contradicted", mismatch, name, *both)
        return today
    return stored


def _authority_fields(entry: Authority) -> dict[str, Any]:
    return dict(entry) | {"reasons": list(entry.reasons)}


def _is_coherent(entry: Authority) -> bool:
    """Whether an authority's level, flags and reasons fit together."""
    if entry.level != "gating":
        return not entry.can_gate and not entry.blocked
    return entry.can_gate != entry.blocked and bool(entry.reasons) == entry.blocked


def _possible_source_statuses(verifier: Verifier, project: Project, spec: MetricSpec) -> list[SourceStatus]:
    """Returns every dataset status and data policy that the metric's sources could have had, given the fingerprints."""
    config = project.config
    bound_names = {binding.name for binding in spec.sources}
    only_datasets = bool(bound_names) and bound_names <= {dataset.name for dataset in config.datasets}

    statuses: Collection[str] = DATASET_STATUSES
    if verifier.proves("dataset"):
        in_scope = [dataset.status for dataset in config.datasets if not bound_names or dataset.name in bound_names]
        worst = min(in_scope, key=DATASET_STATUSES.index, default="proposed")
        statuses = {worst} if only_datasets or worst == "retired" else {worst, "proposed"}

    policies: Collection[str] = DATA_POLICIES
    lanes = [lane for lane in config.lanes if lane.enabled]
    if verifier.proves("policy") and (only_datasets or verifier.proves("config")):
        in_use: set[str] = {source.data_policy for source in config.sources} | {lane.data_policy for lane in lanes}
        policies = in_use | {lane_policy(lane) for lane in lanes}
        if in_use and not bound_names and not lanes:
            policies = {min(in_use, key=DATA_POLICIES.index)}
    return [SourceStatus(*pair) for pair in product(statuses, policies)]


def proven_rule(verifier: Verifier, name: str) -> GateRule | None:
    """Returns the rule of a metric's gate, if the fingerprints prove the metric's definition and gating fields."""
    spec = verifier.proven_spec(name)
    gating = verifier.proven_gating(name)
    return gate_rule(spec, gating) if spec and gating else None


def check_gate(verifier: Verifier, name: str, authority: Authority | None, measured: Measurement) -> Gate | None:
    """Checks a metric's stored gate, and returns the gate as recomputed, or None if it cannot be."""
    if authority is None:
        return None
    stored = recorded_gate(verifier.card.verdict, name)
    rule = proven_rule(verifier, name)
    gate_by_authority = gate_without_measuring(authority)
    today = gate_by_authority or (decide(rule, measured) if rule else None)
    todays_codes = _gate_with_codes(today) if today else None
    both = _gate_with_codes(stored), todays_codes
    stored_words = gate_in_words(stored, meaning_of)
    todays_words = gate_in_words(today, meaning_of) if today else None
    if (
        stored_words == todays_words and today != stored
    ):  # two codes can have the same words, and then only the codes show the difference
        stored_words, todays_words = both
    if rule and rule.policy and rule.policy.interval_level != LEVEL:
        level = rule.policy.interval_level
        verifier.notice(f"{name}: interval_level is {level:g}, but EvalGlass does not apply it and decides at {LEVEL}")

    if today == stored:
        verifier.add("gate", "ok", stored_words, name, *both)
    elif gate_by_authority or all(decide(other, measured) != stored for other in _possible_rules(verifier, name)):
        outcome = f"recomputes to {todays_words}" if today else "no threshold would give that"
        verifier.add("gate", "contradicted", f"is stored as {stored_words} but {outcome}", name, *both)
    elif today:
        message = (
            f"is stored as {stored_words}, but today's decision policy gives {todays_words}; "
            "the run does not record its policy, so it may have been edited since"
        )
        verifier.add("gate", "unconfirmed", message, name, *both)
    else:
        message = "cannot be recomputed without the run's threshold and direction"
        verifier.add("gate", "unconfirmed", message, name, *both)
    return today


def _possible_rules(verifier: Verifier, name: str) -> Iterator[GateRule]:
    """Yields one rule for each result that some decision policy could give, under what the fingerprints prove."""
    spec = verifier.proven_spec(name)
    gating = verifier.proven_gating(name)
    plain_thresholds = [gating.threshold] if gating else [None, *_ANY_THRESHOLD]
    # A calibration file replaces the fingerprinted threshold, while a policy keeps the config's own.
    policy_thresholds = [gating.threshold] if gating and gating.judge_calibration is None else _ANY_THRESHOLD
    policies = [DecisionPolicy(min_n_effective=2**62), DecisionPolicy(min_n_effective=0)]
    policies += [
        DecisionPolicy(decision_statistic=statistic, min_n_effective=0, max_missing_fraction=1)
        for statistic in get_args(Statistic)
    ]
    directions = [spec.direction] if spec else get_args(Direction)
    for direction in directions:
        yield from (GateRule(direction, threshold, None) for threshold in plain_thresholds)
        yield from (GateRule(direction, *pair) for pair in product(policy_thresholds, policies))


def _gate_with_codes(gate: Gate) -> str:
    """Returns a gate's result with its raw reason codes, as text."""
    return f"{gate.result} ({', '.join(gate.reasons)})" if gate.reasons else gate.result


def check_verdict(verifier: Verifier) -> None:
    """Checks that the stored verdict follows from the stored gates."""
    stored = verifier.card.verdict
    recomputed = verdict_from_gates({name: recorded_gate(stored, name) for name in verifier.card.names})
    ok_message = f"{stored.verdict} follows from the stored gates"
    verifier.compare("verdict", None, _verdict_fields(stored), _verdict_fields(recomputed), ok_message)


def _verdict_fields(entry: Verdict) -> dict[str, Any]:
    fields = {key: list(value) if isinstance(value, tuple) else value for key, value in entry if key != "reasons"}
    return fields | {f"reasons for {name}": list(codes) for name, codes in entry.reasons.items() if codes}
