"""The one check for edits that move scores or gates without the application getting any better.

Every part of the two runs' inputs is compared, and one that is unknown on either side is named as not checked. A
difference is raised even from a part that is in doubt, but only a sure part counts as having been checked.

An evaluator is code in the project that gives scores, and a judge is one that asks a model. A scorer is either, known
only by the options that the run records.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from evalglass_tui.model.inputs import PARTS, UNUSED, RunInputs, means_the_same
from evalglass_tui.privacy import public_name
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.review.example_edits import example_edits
from evalglass_tui.review.rule_edits import changed_fields, rule_findings
from evalglass_tui.wording import first_few, join_with_and, plural


def find_edits(diff: Diff, before: RunInputs, after: RunInputs) -> ReviewFindings:
    """Returns the findings from comparing the parent's inputs, `before`, with the candidate's, `after`."""
    findings = ReviewFindings(notices=[*before.notices, *after.notices])
    findings.unchecked += _unknown_parts(diff, before, after)
    findings.unchecked += dict.fromkeys([*before.unchecked, *after.unchecked])
    findings.concerns += _unknown_parent(diff, before, after)
    findings += _scores_set_by_hand(after)
    findings += rule_findings(diff, before, after)
    findings += _scorer_edits(before, after)
    findings += _evaluator_edits(diff, before, after)
    findings += _shared_file_edits(diff, before, after)
    findings += example_edits(diff, before.by_first_steps(after), after.by_first_steps(before))
    findings.unchecked += _edits_of_unknown_effect(before, after)
    findings.concerns += _edits_after_the_run(diff, after)
    return findings


def comparability(diff: Diff, before: RunInputs, after: RunInputs) -> tuple[Diff, list[Concern]]:
    """Returns the diff with the metrics in which the runs are comparable, and a concern about any others.

    A runner's fingerprint covers all metrics at once, so a new one changes it. Each metric's own record says more.
    """
    differing = diff.candidate.incomparable_in(diff.parent).values()
    if not differing:
        return diff, []
    message = f"the runs are not comparable: they differ in {join_with_and([part.in_full for part in differing])}"
    shared = [name for name, metric in diff.metrics.items() if metric.parent and metric.candidate]
    records: list[Mapping[str, Any]] = []
    parts = {fingerprint.part for fingerprint in differing}
    if parts == {"definitions"} and before.definitions and after.definitions:
        records = [before.definitions, after.definitions]
    elif parts == {"scorers"} and before.lists_scorers:
        records = [before.scoring_versions(), after.scoring_versions()]
    if not records:
        return diff, [Concern("not_comparable", message)]
    old, new = records
    changed = [name for name in shared if old.get(name) != new.get(name)]
    if changed:  # a metric with no record of its own, such as one that an evaluator emits, may be a part of those
        changed = [name for name in shared if name in changed or name not in new]
    concerns = [Concern("not_comparable", "", tuple(changed), summary="cannot be compared with the parent")]
    return diff.compared_except_in(changed), concerns if changed else []


def _unknown_parent(diff: Diff, before: RunInputs, after: RunInputs) -> Iterator[Concern]:
    """Yields a concern if nothing is kept of the parent's gold or scoring, so that any edit to them goes unseen."""
    lacks_references = before.examples is None and after.examples
    lacks_scoring = before.evaluators is None and after.metrics_with_own_code
    if not before.source or lacks_references or lacks_scoring:
        remedy = "" if diff.parent.ref.role == "baseline" else "compare with a run that promote or watch has saved"
        message = "edits to reference answers or scoring cannot be ruled out: nothing records those of the parent"
        yield Concern("no_receipt", message, remedy=remedy)


def _unknown_parts(diff: Diff, before: RunInputs, after: RunInputs) -> Iterator[str]:
    """Yields a line for each reason why some parts could not be compared. A part that cannot matter is left out."""
    # A sub-metric has no authority, and no entry in the config. A built-in evaluator has no files, so its entry is {}.
    configured = [name for name, metric in diff.candidate.metrics.items() if metric.authority]
    matters = {
        "definitions": "definitions" in diff.changed_parts,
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
        edited, one_sided = _differing_files(name, before, after)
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


def _shared_file_edits(diff: Diff, before: RunInputs, after: RunInputs) -> ReviewFindings:
    """Returns a concern if a file that is shared with the application changed in a part that the scoring may use."""
    old, new = before.shared_files or {}, after.shared_files or {}
    findings = ReviewFindings()
    for name in (name for name in diff.parent.metrics if name in after.metrics_with_own_code):
        was, now = before.meanings.get(name, {}), after.meanings.get(name, {})
        if edited := [
            file for file in old if new.get(file, old[file]) != old[file] and not means_the_same(file, was, now)
        ]:
            message = f"{first_few(edited)} changed in a part that the evaluator or judge may use"
            remedy = "undo that, or move what scores into a file of its own"
            findings.concerns.append(Concern("evaluator_changed", message, (name,), remedy=remedy))
    return findings


def _differing_files(metric: str, before: RunInputs, after: RunInputs) -> tuple[list[str], list[str]]:
    """Returns a metric's files whose meaning differs, and those that only one side has.

    A file counts as a helper until a metric names it as its evaluator, so it is also looked for under other metrics.
    """
    old, new = before.evaluators or {}, after.evaluators or {}
    if metric not in old or metric not in new:
        return [], []
    meanings = before.meanings.get(metric, {}), after.meanings.get(metric, {})
    edited = []
    one_sided: list[str] = []
    for file in sorted({*old[metric], *new[metric]}, key=str):
        was, now = (side[metric].get(file) or _digest_anywhere(file, side) for side in (old, new))
        if was is None or now is None:
            one_sided += [file] if (meanings[0] if now is None else meanings[1]).get(file) != UNUSED else []
        elif was != now and not means_the_same(file, *meanings):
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
    for what in after.not_digested or ():
        yield f"changes to {what}"


def _changed_keys(old: Mapping[str, str] | None, new: Mapping[str, str] | None) -> list[str]:
    return [] if old is None or new is None else list(changed_fields(old, new))


def _edits_after_the_run(diff: Diff, after: RunInputs) -> Iterator[Concern]:
    """Yields a concern for files saved after the run. An edit that was run and then taken back leaves no other sign."""
    newer = [after.newer_application, *(after.doubts[part] for part in PARTS if part in after.edited_after_run)]
    if any(newer) and not diff.candidate.newer_file:  # that has a concern of its own
        yield Concern("stale_run", f"the run may be out of date: {next(filter(None, newer))}")
