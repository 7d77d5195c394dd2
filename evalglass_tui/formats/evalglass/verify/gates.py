"""Checks each metric's authority to gate, each gate, and the verdict."""

import math
from collections.abc import Collection, Iterator
from itertools import product
from typing import Any, get_args

from evalglass_tui.formats.evalglass.rules.authority import (
    DATA_POLICIES,
    DATASET_STATUSES,
    SourceStatus,
    authority,
    lane_policy,
    lanes_read,
    source_status,
)
from evalglass_tui.formats.evalglass.rules.gates import gate_rule, gate_without_measuring, recorded_gate, verdict
from evalglass_tui.formats.evalglass.rules.reasons import meaning_of, reasons_in_words
from evalglass_tui.formats.evalglass.schema.config import MetricSpec, Project
from evalglass_tui.formats.evalglass.schema.scorecard import Verdict
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.gates.deciding import decide, gate_in_words
from evalglass_tui.model.gate import Authority, DecisionPolicy, Gate, GateRule, Statistic
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.stats.claims import differences
from evalglass_tui.stats.estimates import LEVEL

_ANY_THRESHOLD = (-math.inf, math.inf)


def proven_rule(verifier: Verifier, name: str) -> GateRule | None:
    spec = verifier.proven_spec(name)
    gating = verifier.gating(name)
    return gate_rule(spec, gating) if spec and gating else None


def check_gate(verifier: Verifier, name: str, authority: Authority | None, measured: Measurement) -> Gate | None:
    """Returns the gate as recomputed, where it can be."""
    if authority is None:
        return None
    stored = recorded_gate(verifier.card.verdict, name)
    rule = proven_rule(verifier, name)
    unmeasured = gate_without_measuring(authority)
    today = unmeasured or (decide(rule, measured) if rule else None)
    both = _with_codes(stored), _with_codes(today) if today else None
    was, now = gate_in_words(stored, meaning_of), gate_in_words(today, meaning_of) if today else None
    if was == now and today != stored:  # two codes can mean the same
        was, now = both
    if rule and rule.policy and rule.policy.interval_level != LEVEL:
        level = rule.policy.interval_level
        verifier.notice(f"{name}: interval_level is {level:g}, but EvalGlass does not apply it and decides at {LEVEL}")

    if today == stored:
        verifier.add("gate", "ok", was, name, *both)
    elif unmeasured or all(decide(other, measured) != stored for other in _possible_rules(verifier, name)):
        outcome = f"recomputes to {now}" if today else "no threshold would give that"
        verifier.add("gate", "contradicted", f"is stored as {was} but {outcome}", name, *both)
    elif today:
        message = (
            f"is stored as {was}, but today's decision policy gives {now}; "
            "the run does not record its policy, so it may have been edited since"
        )
        verifier.add("gate", "unconfirmed", message, name, *both)
    else:
        verifier.add(
            "gate", "unconfirmed", "cannot be recomputed without the run's threshold and direction", name, *both
        )
    return today


def check_verdict(verifier: Verifier) -> None:
    stored = verifier.card.verdict
    recomputed = verdict({name: recorded_gate(stored, name) for name in verifier.card.names})
    verifier.compare(
        "verdict",
        None,
        _verdict_fields(stored),
        _verdict_fields(recomputed),
        f"{stored.verdict} follows from the stored gates",
    )


def _possible_rules(verifier: Verifier, name: str) -> Iterator[GateRule]:
    """One rule for each result that some decision policy could give, under what the fingerprints prove."""
    spec = verifier.proven_spec(name)
    gating = verifier.gating(name)
    plain_thresholds = [gating.threshold] if gating else [None, *_ANY_THRESHOLD]
    # A calibration file replaces the fingerprinted threshold, while a policy keeps the config's own.
    policy_thresholds = [gating.threshold] if gating and gating.judge_calibration is None else _ANY_THRESHOLD
    policies = [DecisionPolicy(min_n_effective=2**62), DecisionPolicy(min_n_effective=0)]
    policies += [
        DecisionPolicy(decision_statistic=statistic, min_n_effective=0, max_missing_fraction=1)
        for statistic in get_args(Statistic)
    ]
    for direction in [spec.direction] if spec else get_args(Direction):
        yield from (GateRule(direction, threshold, None) for threshold in plain_thresholds)
        yield from (GateRule(direction, *pair) for pair in product(policy_thresholds, policies))


def _with_codes(gate: Gate) -> str:
    return f"{gate.result} ({', '.join(gate.reasons)})" if gate.reasons else gate.result


def _verdict_fields(entry: Verdict) -> dict[str, Any]:
    fields = {key: list(value) if isinstance(value, tuple) else value for key, value in entry if key != "reasons"}
    return fields | {f"reasons for {name}": list(codes) for name, codes in entry.reasons.items() if codes}


def check_authority(verifier: Verifier, name: str, baseline_state: str) -> Authority | None:
    """Returns the authority that the metric's gate should rest on: the stored one, unless that is contradicted."""
    stored = verifier.card.authority.get(name)
    if stored is None:
        return None
    project = verifier.project
    spec = verifier.current_spec(name)
    gating = verifier.gating(name)
    if project is None or spec is None or gating is None:
        if _is_coherent(stored):
            message = "cannot be recomputed without the config that the run used"
            verifier.add("authority", "unconfirmed", message, name, _authority_fields(stored))
            return stored
        verifier.add(
            "authority",
            "contradicted",
            "its level, flags and reasons do not fit together",
            name,
            _authority_fields(stored),
        )
        return None

    lanes = lanes_read(project.config, verifier.record.head.source_manifests)
    today = authority(gating, source_status(spec, project.config, lanes), baseline_state)
    both = _authority_fields(stored), _authority_fields(today)
    wrong = differences(*both)
    if not wrong and verifier.proves("dataset", "policy"):
        holds = "can gate" if today.can_gate else f"cannot gate: {reasons_in_words(today.reasons)}"
        verifier.add("authority", "ok", holds, name, *both)
    elif not wrong:
        verifier.add("authority", "unconfirmed", "agrees with today's sources, but they are not the run's", name, *both)
    elif _is_coherent(stored) and any(reason.startswith("grant_") for reason in stored.reasons):
        verifier.add("authority", "unconfirmed", "rests on an approval that is not in the config", name, *both)
    elif any(
        authority(gating, sources, baseline_state) == stored
        for sources in _possible_source_statuses(verifier, project, spec)
    ):
        message = f"{wrong}; a later change to datasets, traces, lanes or data policies could explain that"
        verifier.add("authority", "unconfirmed", message, name, *both)
    else:
        verifier.add("authority", "contradicted", wrong, name, *both)
        return today
    return stored


def _authority_fields(entry: Authority) -> dict[str, Any]:
    return dict(entry) | {"reasons": list(entry.reasons)}


def _is_coherent(entry: Authority) -> bool:
    if entry.level != "gating":
        return not entry.can_gate and not entry.blocked
    return entry.can_gate != entry.blocked and bool(entry.reasons) == entry.blocked


def _possible_source_statuses(verifier: Verifier, project: Project, spec: MetricSpec) -> list[SourceStatus]:
    """Every dataset status and data policy that the metric's sources could have had, given the fingerprints."""
    config = project.config
    bound = {binding.name for binding in spec.sources}
    only_datasets = bool(bound) and bound <= {dataset.name for dataset in config.datasets}

    statuses: Collection[str] = DATASET_STATUSES
    if verifier.proves("dataset"):
        seen = [dataset.status for dataset in config.datasets if not bound or dataset.name in bound]
        worst = min(seen, key=DATASET_STATUSES.index, default="proposed")
        statuses = {worst} if only_datasets or worst == "retired" else {worst, "proposed"}

    policies: Collection[str] = DATA_POLICIES
    lanes = [lane for lane in config.lanes if lane.enabled]
    if verifier.proves("policy") and (only_datasets or verifier.proves("config")):
        in_use: set[str] = {source.data_policy for source in config.sources} | {lane.data_policy for lane in lanes}
        policies = in_use | {lane_policy(lane) for lane in lanes}
        if in_use and not bound and not lanes:
            policies = {min(in_use, key=DATA_POLICIES.index)}
    return [SourceStatus(*pair) for pair in product(statuses, policies)]
