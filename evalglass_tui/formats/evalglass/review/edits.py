"""Edits that move scores or gates without the application getting any better.

Every part of the runs' inputs is compared, and one that is unknown on either side is named as not checked. A difference
is raised even from a part that is in doubt, but only a sure one counts as having been checked.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalglass_tui.formats.evalglass.review.example_edits import example_edits
from evalglass_tui.formats.evalglass.review.gate_concerns import EvalGlassDiff
from evalglass_tui.formats.evalglass.review.inputs import PARTS, KnownInputs, RunInputs, newer_than_run
from evalglass_tui.formats.evalglass.rules.gates import decide
from evalglass_tui.formats.evalglass.rules.reasons import gate_in_words
from evalglass_tui.formats.evalglass.run import EvalGlassMetric, EvalGlassRun
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles, is_builtin
from evalglass_tui.formats.evalglass.store.examples import is_latest
from evalglass_tui.privacy import public_name
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import MetricDiff
from evalglass_tui.stats.claims import plain
from evalglass_tui.wording import first_few


def find_edits(diff: EvalGlassDiff, before: KnownInputs, after: KnownInputs) -> ReviewFindings:
    found = ReviewFindings(unchecked=list(_unknown_parts(diff, before, after)))
    found.concerns += [*_rules(diff, before.inputs, after.inputs), *_definitions(diff, before.inputs, after.inputs)]
    found += _evaluators(diff, before, after) + example_edits(diff, before, after)
    found.unchecked += [*_unknown_settings(before.inputs, after.inputs), *_shared_files(before.inputs, after.inputs)]
    found.unchecked += [f"changes to {what}" for what in after.inputs.not_digested or ()]
    found.unchecked += _newer_application(diff.candidate)
    for part, code in (("evaluators", "evaluator_changed"), ("examples", "reference_changed")):
        # An edit that was run and then taken back leaves only a newer file.
        could_tell = part in after.edited_after_run and getattr(before.inputs, part) is not None
        if could_tell and all(concern.code != code for concern in found.concerns):
            message = f"the run may be out of date: {after.doubts[part]}. Rerun it"
            found.concerns.append(Concern(code, message))
    return found


def _unknown_parts(diff: EvalGlassDiff, before: KnownInputs, after: KnownInputs) -> Iterator[str]:
    evaluators = after.inputs.evaluators
    applies = {
        "definitions": "metric_spec" in diff.changed_dimensions,
        "evaluators": evaluators is None or any(evaluators.get(name) != {} for name in diff.candidate.scorecard.names),
        "shared_files": bool(before.inputs.shared_files or after.inputs.shared_files),
        "unknown_settings": bool(before.inputs.unknown_settings or after.inputs.unknown_settings),
    }
    parts_by_reason: dict[str, list[str]] = {}
    for part, words in PARTS.items():
        why = _why_unknown("parent", before, part) or _why_unknown("candidate", after, part)
        if why and applies.get(part, True):
            parts_by_reason.setdefault(why, []).append(words)
    return (f"changes to {', '.join(parts)}: {why}" for why, parts in parts_by_reason.items())


def _why_unknown(role: str, known: KnownInputs, part: str) -> str:
    if not known.source:
        return f"the {role} has no receipt or saved context, which evalglass-tui promote writes"
    if part in known.doubts:
        return f"for the {role}, {known.doubts[part]}"
    return f"for the {role}, they are not in {known.source}" if getattr(known.inputs, part) is None else ""


def _rules(diff: EvalGlassDiff, before: RunInputs, after: RunInputs) -> Iterator[Concern]:
    old, new = before.rules, after.rules
    authority_differs, explained = "authority" in diff.changed_dimensions, False
    for name, metric in diff.metrics.items():
        if old is not None and new is not None and old.get(name) != new.get(name):
            explained = True
            if name in old and name in new:
                yield Concern("rules_changed", _rule_words(old[name], new[name]), (name,))
            else:
                summary = f"{'appeared' if name in new else 'disappeared'} since the parent"
                yield Concern("rules_changed", "", (name,), summary=summary)
        elif not authority_differs and (words := _gate_under_todays_policy(metric)):
            yield Concern("rules_changed", words, (name,))
    if authority_differs and not explained:
        message = "a threshold, status, approval, calibration, param or scope of some metric differs from the parent's"
        yield Concern("rules_changed", message, tuple(diff.metrics), summary="may have run under other rules")


def _rule_words(old: dict[str, Any], new: dict[str, Any]) -> str:
    old_policy, new_policy = old.get("decision_policy"), new.get("decision_policy")
    if isinstance(old_policy, dict) and isinstance(new_policy, dict):
        changed = _changed_fields(old_policy | old, new_policy | new)
        changed.pop("decision_policy", None)
        return "; ".join(changed.values()) or "its policy's threshold differs"
    changed = _changed_fields(old, new)
    if "decision_policy" in changed:
        changed["decision_policy"] = f"a decision policy was {'added' if new_policy else 'removed'}"
    return "; ".join(changed.values())


def _changed_fields(old: dict[str, Any], new: dict[str, Any]) -> dict[str, str]:
    keys = (key for key in old | new if old.get(key) != new.get(key))
    return {key: f"{key} {plain(old.get(key))} → {plain(new.get(key))}" for key in keys}


def _gate_under_todays_policy(metric: MetricDiff[EvalGlassMetric]) -> str:
    parent, rule = metric.parent, metric.candidate.rule if metric.candidate else None
    if not (parent and parent.can_gate and rule and (gate := decide(rule, parent.measured)) != parent.gate):
        return ""
    return (
        f"the parent recorded {gate_in_words(parent.gate)}, and today's decision policy gives it {gate_in_words(gate)}"
    )


def _definitions(diff: EvalGlassDiff, before: RunInputs, after: RunInputs) -> Iterator[Concern]:
    """These also make the runs not comparable. Someone who waives that for a new dataset must still see them."""
    for name, metric in diff.metrics.items():
        if not (metric.parent and metric.candidate):
            continue
        old, new = (before.definitions or {}).get(name), (after.definitions or {}).get(name)
        if old is None or new is None:  # the records show at least this much
            old, new = ({"aggregation": side.aggregation} for side in (metric.parent, metric.candidate))
        changed = _changed_fields(old, new)
        changed.pop("version", None)
        if words := changed.pop("evaluator_ref", None):
            yield Concern("evaluator_changed", words, (name,))
        if changed:
            yield Concern("rules_changed", "; ".join(changed.values()), (name,))


def _evaluators(diff: EvalGlassDiff, before: KnownInputs, after: KnownInputs) -> ReviewFindings:
    old, new = before.inputs.evaluators or {}, after.inputs.evaluators or {}
    found, unread, unlisted = ReviewFindings(), [], dict[str, None]()
    for name, metric in diff.metrics.items():
        edited, one_sided = _differing_files(name, old, new)
        if before.inputs.lists_every_file and after.inputs.lists_every_file:
            edited = sorted(edited + one_sided)
        elif not before.inputs.lists_every_file:
            unlisted |= dict.fromkeys(file for file in one_sided if file in new[name])
        else:
            unlisted |= dict.fromkeys(file for file in one_sided if file in old[name])
        if edited:
            found.concerns.append(
                Concern("evaluator_changed", f"{first_few(edited)} changed since the parent", (name,))
            )
        elif versions := _changed_version(diff, metric):
            message, in_public = (
                f"the evaluator's version went from {was} to {now}"
                for was, now in (versions, map(public_name, versions))
            )
            found.concerns.append(Concern("evaluator_changed", message, (name,), public_message=in_public))
        spec = metric.candidate.current_spec if metric.parent and metric.candidate else None
        has_files = spec and (not is_builtin(spec) or spec.uses_judge or old.get(name) or new.get(name))
        if has_files and not (name in old and name in new):
            unread.append(metric.title)
    if before.certain.evaluators is not None and after.certain.evaluators is not None:
        if unread:
            found.unchecked.append(
                f"changes to the evaluator of {first_few(unread)}: its files are not known for both runs"
            )
        if unlisted:
            found.unchecked.append(f"changes to {first_few(unlisted)}: not in a version 1 receipt or saved context")
    return found


def _differing_files(
    metric: str, old: dict[str, dict[str, str]], new: dict[str, dict[str, str]]
) -> tuple[list[str], list[str]]:
    """Those whose content differs, and those that only one side has.

    A file counts as a helper until a metric names it as its evaluator, so it is also looked for under other metrics.
    """
    if metric not in old or metric not in new:
        return [], []
    edited, one_sided = [], []
    for file in sorted(old[metric] | new[metric], key=str):
        was, now = (side[metric].get(file) or _digest_anywhere(file, side) for side in (old, new))
        if was is None or now is None:
            one_sided.append(file)
        elif was != now:
            edited.append(file)
    return edited, one_sided


def _digest_anywhere(file: str, by_metric: dict[str, dict[str, str]]) -> str | None:
    return next((digests[file] for digests in by_metric.values() if file in digests), None)


def _changed_version(diff: EvalGlassDiff, metric: MetricDiff[EvalGlassMetric]) -> tuple[str, ...]:
    """Returns the old and the new version, if they differ.

    Among paired scores only: the runner stamps its own version on an evaluator's crash.
    """
    old, new = diff.parent.scores, diff.candidate.scores
    before, after = metric.before.row[metric.is_paired], metric.after.row[metric.is_paired]
    in_new = new.version.codes_of(old.version.values)
    differing = np.flatnonzero(in_new[old.version.codes[before]] != new.version.codes[after])
    return (str(old.version[before[differing[0]]]), str(new.version[after[differing[0]]])) if len(differing) else ()


def _unknown_settings(before: RunInputs, after: RunInputs) -> Iterator[str]:
    old, new = before.unknown_settings, after.unknown_settings
    if old is not None and new is not None and (changed := _changed_fields(old, new)):
        yield f"the effect of changing {first_few(changed)} in the config: no such setting is known here"


def _shared_files(before: RunInputs, after: RunInputs) -> Iterator[str]:
    old, new = before.shared_files, after.shared_files
    if old is not None and new is not None and (changed := _changed_fields(old, new)):
        yield f"whether the edit to {first_few(changed)} changed the scoring: an evaluator or judge loads it"


def _newer_application(candidate: EvalGlassRun) -> Iterator[str]:
    project = candidate.project
    if project is None or not is_latest(candidate):
        return
    if newer := newer_than_run(ProjectFiles(project).application, candidate, project):
        yield f"the application as it is today: {newer}"
