"""Edits that move scores without the model getting any better: to the rules, the evaluators or the gold."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evalglass_tui.review.basis import KnownBasis
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import Diff, MetricDiff, counting_values
from evalglass_tui.rules.gates import decide
from evalglass_tui.store.evaluators import is_builtin
from evalglass_tui.verify.case import plain

_PARTS = {"rules": "decision policies", "evaluators": "evaluator code", "examples": "gold answers"}


@dataclass
class Edits:
    concerns: list[Concern] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    """The ids whose input or reference was edited."""


def find_edits(diff: Diff, before: KnownBasis, after: KnownBasis) -> Edits:
    """A difference is raised even from a basis in doubt, but only a sure one counts as having been checked."""
    edits = Edits([*_rules(diff, before, after), *_evaluators(diff, before, after)])
    _gold(diff, before, after, edits)
    for part, code in (("evaluators", "evaluator_changed"), ("examples", "reference_changed")):
        # An edit that was run and then taken back leaves only a newer file.
        if part in after.overtaken and getattr(before.basis, part) and all(c.code != code for c in edits.concerns):
            edits.concerns.append(
                Concern(code, f"{after.doubts[part]}, which may have used another version; run it again")
            )
    parts_by_reason: dict[str, list[str]] = {}
    for part, words in _PARTS.items():
        if why := _why_unknown("parent", before, part) or _why_unknown("candidate", after, part):
            parts_by_reason.setdefault(why, []).append(words)
    edits.unchecked = [f"edits to {', '.join(parts)}: {why}" for why, parts in parts_by_reason.items()]
    old, new = before.certain.evaluators, after.certain.evaluators
    if old is not None and new is not None:
        specs = (metric.candidate.declared for metric in diff.metrics.values() if metric.parent and metric.candidate)
        if unread := [s.name for s in specs if s and not is_builtin(s) and not (s.name in old and s.name in new)]:
            edits.unchecked.append(f"edits to the evaluator of {', '.join(unread)}: its file was not there to read")
    return edits


def _why_unknown(role: str, known: KnownBasis, part: str) -> str:
    if not known.source:
        return f"the {role} has no receipt or saved context"
    if part in known.doubts:
        return f"for the {role}, {known.doubts[part]}"
    return f"for the {role}, they are not in {known.source}" if getattr(known.basis, part) is None else ""


def _rules(diff: Diff, before: KnownBasis, after: KnownBasis) -> Iterator[Concern]:
    old, new = before.basis.rules, after.basis.rules
    authority_differs, explained = "authority" in diff.changed_dimensions, False
    for name, metric in diff.metrics.items():
        if old is not None and new is not None and old.get(name) != new.get(name):
            explained = True
            yield Concern("rules_changed", _rule_words(old.get(name), new.get(name)), (name,))
        elif not authority_differs and (words := _gate_under_todays_policy(metric)):
            yield Concern("rules_changed", words, (name,))
    if authority_differs and not explained:
        message = "a threshold, status, approval, calibration, param or scope differs from the parent's"
        yield Concern("rules_changed", message, tuple(diff.metrics))


def _rule_words(old: dict[str, Any] | None, new: dict[str, Any] | None) -> str:
    if old is None or new is None:
        return "the metric is new" if old is None else "the metric was removed"
    flat = []
    for side in (old, new):
        policy = side.get("decision_policy")
        flat.append((policy if isinstance(policy, dict) else {}) | side | {"decision_policy": bool(policy)})
    keys = [key for key in flat[0] | flat[1] if flat[0].get(key) != flat[1].get(key)]
    return "; ".join(f"{k} {plain(flat[0].get(k))} → {plain(flat[1].get(k))}" for k in keys) or "its policy's threshold"


def _gate_under_todays_policy(metric: MetricDiff) -> str:
    parent, rule = metric.parent, metric.candidate.rule if metric.candidate else None
    if not (parent and parent.can_gate and rule and (gate := decide(rule, parent.measured)) != parent.gate):
        return ""
    recorded, today = (" ".join([g.result, *(f"({reason})" for reason in g.reasons)]) for g in (parent.gate, gate))
    return f"the decision policy differs: the parent recorded {recorded}, and today's would give it {today}"


def _evaluators(diff: Diff, before: KnownBasis, after: KnownBasis) -> Iterator[Concern]:
    old, new = before.basis.evaluators or {}, after.basis.evaluators or {}
    for name, metric in diff.metrics.items():
        if name in old and name in new and old[name] != new[name]:
            files = sorted(file for file in old[name] | new[name] if old[name].get(file) != new[name].get(file))
            more = f" and {len(files) - 3} more" if len(files) > 3 else ""
            yield Concern("evaluator_changed", f"edited since the parent: {', '.join(files[:3])}{more}", (name,))
        elif versions := _changed_version(diff, metric):
            yield Concern("evaluator_changed", f"evaluator_version {versions}", (name,))


def _changed_version(diff: Diff, metric: MetricDiff) -> str:
    """Among paired scores only: the runner stamps its own version on an evaluator's crash."""
    old, new = diff.parent.run.scores, diff.candidate.run.scores
    paired = ~np.isnan(counting_values(old, metric.before)) & ~np.isnan(counting_values(new, metric.after))
    before, after = metric.before[paired], metric.after[paired]
    in_new = np.array([new.version.code_of.get(version, -1) for version in old.version.values], dtype=np.int32)
    differing = np.flatnonzero(in_new[old.version.codes[before]] != new.version.codes[after])
    return f"{old.version[before[differing[0]]]} → {new.version[after[differing[0]]]}" if len(differing) else ""


def _gold(diff: Diff, before: KnownBasis, after: KnownBasis, edits: Edits) -> None:
    old, new = before.basis.examples or {}, after.basis.examples or {}
    edits.examples = [name for name, digests in new.items() if old.get(name, digests) != digests]
    if edits.examples:
        inputs = sum(old[name].partition(" ")[0] != new[name].partition(" ")[0] for name in edits.examples)
        counts = {"reference": len(edits.examples) - inputs, "input": inputs}
        words = " and ".join(f"{count:,} {what}{'s' if count > 1 else ''}" for what, count in counts.items() if count)
        scores = diff.candidate.run.scores
        codes = np.unique(scores.metric.codes[scores.example.among(edits.examples)]).tolist()
        metrics = tuple(scores.metric.values[code] for code in codes)
        edits.concerns.append(Concern("reference_changed", f"edited since the parent: {words}", metrics, "edited"))
