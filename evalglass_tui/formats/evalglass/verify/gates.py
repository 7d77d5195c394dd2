"""Each gate, and the verdict."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, get_args

from evalglass_tui.formats.evalglass.rules.gates import gate_rule, gate_without_measuring, recorded_gate, verdict
from evalglass_tui.formats.evalglass.rules.reasons import meaning_of
from evalglass_tui.formats.evalglass.schema.scorecard import Verdict
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.gates.deciding import decide, gate_in_words
from evalglass_tui.model.gate import Authority, DecisionPolicy, Gate, GateRule, Statistic
from evalglass_tui.model.measurement import Direction, Measurement
from evalglass_tui.stats.estimates import LEVEL

_ANY_THRESHOLD = (-math.inf, math.inf)


def proven_rule(verifier: Verifier, name: str) -> GateRule | None:
    spec, gating = verifier.proven_spec(name), verifier.gating(name)
    return gate_rule(spec, gating) if spec and gating else None


def check_gate(verifier: Verifier, name: str, authority: Authority | None, measured: Measurement) -> Gate | None:
    """Returns the gate as recomputed, where it can be."""
    if authority is None:
        return None
    stored, rule = recorded_gate(verifier.card.verdict, name), proven_rule(verifier, name)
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
        "verdict", None, _fields(stored), _fields(recomputed), f"{stored.verdict} follows from the stored gates"
    )


def _possible_rules(verifier: Verifier, name: str) -> Iterator[GateRule]:
    """One rule for each result that some decision policy could give, under what the fingerprints prove."""
    spec, gating = verifier.proven_spec(name), verifier.gating(name)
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


def _fields(entry: Verdict) -> dict[str, Any]:
    fields = {key: list(value) if isinstance(value, tuple) else value for key, value in entry if key != "reasons"}
    return fields | {f"reasons for {name}": list(codes) for name, codes in entry.reasons.items() if codes}
