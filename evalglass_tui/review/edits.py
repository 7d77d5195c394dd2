"""The one check for edits that move scores or gates without the application getting any better.

Every part of the two runs' inputs is compared, and one that is unknown on either side is named as not checked. A
difference is raised even from a part that is in doubt, but only a sure part counts as having been checked.

An evaluator is code in the project that gives scores, and a judge is one that asks a model. A scorer is either, known
only by the options that the run records.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evalglass_tui.gates.deciding import decide, gate_in_words
from evalglass_tui.model.inputs import PARTS, RunInputs
from evalglass_tui.privacy import public_name
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.review.example_edits import example_edits
from evalglass_tui.stats.claims import claim_text
from evalglass_tui.wording import first_few, plural


def find_edits(diff: Diff, before: RunInputs, after: RunInputs) -> ReviewFindings:
    """Returns the findings from comparing the parent's inputs, `before`, with the candidate's, `after`."""
    findings = ReviewFindings(notices=[*before.notices, *after.notices])
    findings.unchecked += _unknown_parts(diff, before, after)
    findings.unchecked += dict.fromkeys([*before.unchecked, *after.unchecked])
    findings += _scores_set_by_hand(after)
    findings.concerns += _rule_edits(diff, before, after)
    findings.concerns += _definition_edits(diff, before, after)
    findings += _scorer_edits(before, after)
    findings += _evaluator_edits(diff, before, after)
    findings += example_edits(diff, before, after)
    findings.unchecked += _edits_of_unknown_effect(before, after)
    findings.concerns += list(_edits_after_the_run(before, after, findings.concerns))
    return findings


def _changed_parts(diff: Diff) -> set[str]:
    """Returns the parts of the inputs that differ, going by the runner's own fingerprints."""
    return {fingerprint.part for fingerprint in diff.changed_fingerprints.values()}


def _unknown_parts(diff: Diff, before: RunInputs, after: RunInputs) -> Iterator[str]:
    """Yields a line for each reason why some parts could not be compared. A part that cannot matter is left out."""
    # A sub-metric has no authority, and no entry in the config. A built-in evaluator has no files, so its entry is {}.
    configured = [name for name, metric in diff.candidate.metrics.items() if metric.authority]
    matters = {
        "definitions": "definitions" in _changed_parts(diff),
        "evaluators": after.evaluators is None or not all(after.evaluators.get(name) == {} for name in configured),
        "shared_files": bool(before.shared_files or after.shared_files),
        "unknown_settings": bool(before.unknown_settings or after.unknown_settings),
    }
    parts_by_reason: dict[str, list[str]] = {}
    for part, words in PARTS.items():
        why = _why_part_is_unknown("parent", before, part) or _why_part_is_unknown("candidate", after, part)
        if why and matters.get(part, True):
            parts_by_reason.setdefault(why, []).append(words)
    return (f"changes to {', '.join(parts)}: {why}" for why, parts in parts_by_reason.items())


def _why_part_is_unknown(role: str, inputs: RunInputs, part: str) -> str:
    """Returns why a part of one run's inputs is unknown or in doubt, or "" if it is known for sure."""
    if not inputs.source:
        return f"the {role} has no receipt or saved context, which evalglass-tui promote writes"
    if part in inputs.doubts:
        return f"for the {role}, {inputs.doubts[part]}"
    return f"for the {role}, they are not in {inputs.source}" if getattr(inputs, part) is None else ""


def _scores_set_by_hand(after: RunInputs) -> ReviewFindings:
    if not after.scored_by_hand:
        return ReviewFindings()
    message = f"the scores of {plural(len(after.scored_by_hand), 'example')} were set by hand"
    return ReviewFindings([Concern("evaluator_changed", message, items="edited")], edited=list(after.scored_by_hand))


def _rule_edits(diff: Diff, before: RunInputs, after: RunInputs) -> Iterator[Concern]:
    """Yields a concern for each metric whose gating rules differ, or may differ, from the parent's."""
    old, new = before.rules, after.rules
    fingerprint_differs = "rules" in _changed_parts(diff)
    is_explained = False
    for name, metric in diff.metrics.items():
        if old is not None and new is not None and old.get(name) != new.get(name):
            is_explained = True
            if name in old and name in new:
                yield Concern("rules_changed", _rule_change_in_words(old[name], new[name]), (name,))
            else:
                summary = f"{'appeared' if name in new else 'disappeared'} since the parent"
                yield Concern("rules_changed", "", (name,), summary=summary)
        elif not fingerprint_differs and (words := _parents_gate_under_todays_policy(metric)):
            yield Concern("rules_changed", words, (name,))
    if fingerprint_differs and not is_explained:
        message = "a threshold, status, approval, calibration, param or scope of some metric differs from the parent's"
        yield Concern("rules_changed", message, tuple(diff.metrics), summary="may have run under other rules")


def _rule_change_in_words(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    old_policy = old.get("decision_policy")
    new_policy = new.get("decision_policy")
    if isinstance(old_policy, dict) and isinstance(new_policy, dict):
        # The policy's fields are listed as if they were the rule's own. Where both have one, the rule's is shown.
        changed = _changed_fields({**old_policy, **old}, {**new_policy, **new})
        changed.pop("decision_policy", None)
        return "; ".join(changed.values()) or "its policy's threshold differs"
    changed = _changed_fields(old, new)
    if "decision_policy" in changed:
        changed["decision_policy"] = f"a decision policy was {'added' if new_policy else 'removed'}"
    return "; ".join(changed.values())


def _changed_fields(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """Returns, for each key whose value differs, words such as "threshold 0.9 → 0.8"."""
    keys = (key for key in {**old, **new} if old.get(key) != new.get(key))
    return {key: f"{key} {claim_text(old.get(key))} → {claim_text(new.get(key))}" for key in keys}


def _parents_gate_under_todays_policy(metric: MetricDiff) -> str:
    """Returns words for how the candidate's rule would decide the parent's gate, or "" if just as recorded."""
    parent = metric.parent
    rule = metric.candidate.rule if metric.candidate else None
    if not (parent and parent.gate and parent.can_gate and rule):
        return ""
    gate = decide(rule, parent.measured)
    if gate == parent.gate:
        return ""
    return (
        f"the parent recorded {gate_in_words(parent.gate)}, and today's decision policy gives it {gate_in_words(gate)}"
    )


def _definition_edits(diff: Diff, before: RunInputs, after: RunInputs) -> Iterator[Concern]:
    """Yields a concern for each metric that is defined differently.

    Such an edit also makes the runs not comparable. Someone who waives that for a new dataset must still see it.
    """
    for name, metric in diff.metrics.items():
        if not (metric.parent and metric.candidate):
            continue
        old = (before.definitions or {}).get(name)
        new = (after.definitions or {}).get(name)
        if old is None or new is None:  # without the definitions, the runs still record their aggregation
            old, new = ({"aggregation": side.aggregation} for side in (metric.parent, metric.candidate))
        changed = _changed_fields(old, new)
        changed.pop("version", None)
        if words := changed.pop("evaluator_ref", None):
            yield Concern("evaluator_changed", words, (name,))
        if changed:
            yield Concern("rules_changed", "; ".join(changed.values()), (name,))


def _scorer_edits(before: RunInputs, after: RunInputs) -> ReviewFindings:
    findings = ReviewFindings()
    if not before.lists_scorers and (after.scorers or after.gradings):
        findings.unchecked.append(f"changes to scorers and assertions: for the parent, they are not in {before.source}")
    for name, now in after.scorers.items():
        if (was := before.scorers.get(name)) and was.settings != now.settings:
            message = f"{name} is set up differently than in the parent"
            findings.concerns.append(Concern("evaluator_changed", message, tuple(now.metrics)))
    return findings


def _evaluator_edits(diff: Diff, before: RunInputs, after: RunInputs) -> ReviewFindings:
    """Returns the metrics whose evaluator's files or version changed, and the files that could not be compared."""
    old = before.evaluators or {}
    new = after.evaluators or {}
    findings = ReviewFindings()
    unread: list[str] = []  # metrics whose files are not known for both runs
    unlisted: dict[str, None] = {}  # files that a version 1 receipt or saved context would not have listed
    for name, metric in diff.metrics.items():
        edited, one_sided = _differing_files(name, old, new)
        if before.lists_every_file and after.lists_every_file:
            edited = sorted(edited + one_sided)
        else:
            fuller = old if before.lists_every_file else new
            unlisted |= dict.fromkeys(file for file in one_sided if file in fuller[name])
        if edited:
            message = f"{first_few(edited)} changed since the parent"
            findings.concerns.append(Concern("evaluator_changed", message, (name,)))
        else:
            findings.concerns += _version_edit(diff, metric)
        has_files = name in after.metrics_with_own_code or old.get(name) or new.get(name)
        if metric.parent and metric.candidate and has_files and not (name in old and name in new):
            unread.append(metric.title)
    if before.without_doubtful_parts.evaluators is None or after.without_doubtful_parts.evaluators is None:
        return findings  # `_unknown_parts` has already named the evaluators as not checked
    if unread:
        findings.unchecked.append(
            f"changes to the evaluator of {first_few(unread)}: its files are not known for both runs"
        )
    if unlisted:
        findings.unchecked.append(f"changes to {first_few(unlisted)}: not in a version 1 receipt or saved context")
    return findings


def _differing_files(
    metric: str, old: Mapping[str, Mapping[str, str]], new: Mapping[str, Mapping[str, str]]
) -> tuple[list[str], list[str]]:
    """Returns a metric's files whose content differs, and those that only one side has.

    A file counts as a helper until a metric names it as its evaluator, so it is also looked for under other metrics.
    """
    if metric not in old or metric not in new:
        return [], []
    edited = []
    one_sided = []
    for file in sorted({*old[metric], *new[metric]}, key=str):
        was, now = (side[metric].get(file) or _digest_anywhere(file, side) for side in (old, new))
        if was is None or now is None:
            one_sided.append(file)
        elif was != now:
            edited.append(file)
    return edited, one_sided


def _digest_anywhere(file: str, by_metric: Mapping[str, Mapping[str, str]]) -> str | None:
    return next((digests[file] for digests in by_metric.values() if file in digests), None)


def _version_edit(diff: Diff, metric: MetricDiff) -> Iterator[Concern]:
    """Yields a concern if the scores name another version of their evaluator.

    Only paired scores count, because a runner may stamp its own version on an evaluator's crash.
    """
    old, new = diff.parent.scores.version, diff.candidate.scores.version
    old_rows = metric.before.row[metric.is_paired]
    new_rows = metric.after.row[metric.is_paired]
    as_new_codes = new.codes_of(old.values)
    differing = np.flatnonzero(as_new_codes[old.codes[old_rows]] != new.codes[new_rows])
    if len(differing):
        was, now = str(old[old_rows[differing[0]]]), str(new[new_rows[differing[0]]])
        words = "the evaluator's version went from {} to {}"
        in_public = words.format(public_name(was), public_name(now))
        yield Concern("evaluator_changed", words.format(was, now), (metric.name,), public_message=in_public)


def _edits_of_unknown_effect(before: RunInputs, after: RunInputs) -> Iterator[str]:
    """Yields a "not checked" line for each change, or possible change, whose effect on the scores is unknown."""
    if settings := _changed_keys(before.unknown_settings, after.unknown_settings):
        yield f"the effect of changing {first_few(settings)} in the config: no such setting is known here"
    if files := _changed_keys(before.shared_files, after.shared_files):
        yield f"whether the edit to {first_few(files)} changed the scoring: an evaluator or judge loads it"
    for what in after.not_digested or ():
        yield f"changes to {what}"
    if after.newer_application:
        yield f"the application as it is today: {after.newer_application}"


def _changed_keys(old: Mapping[str, str] | None, new: Mapping[str, str] | None) -> list[str]:
    return [] if old is None or new is None else list(_changed_fields(old, new))


def _edits_after_the_run(before: RunInputs, after: RunInputs, raised: Sequence[Concern]) -> Iterator[Concern]:
    """Yields a concern for files saved after the run. An edit that was run and then taken back leaves no other sign."""
    for part, code in (("evaluators", "evaluator_changed"), ("examples", "reference_changed")):
        may_hide_an_edit = part in after.edited_after_run and getattr(before, part) is not None
        if may_hide_an_edit and all(concern.code != code for concern in raised):
            yield Concern(code, f"the run may be out of date: {after.doubts[part]}. Rerun it")
