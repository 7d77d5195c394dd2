"""The examples' part of the check for edits: what differs in them, and whether a gain comes from their outputs."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.model.inputs import FROM_A_TASK, RunInputs, input_part, reference_part
from evalglass_tui.model.scores import Floats, Mask, ScoreTable
from evalglass_tui.model.settings import setting_line
from evalglass_tui.privacy import public_name
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import MOVES, Diff, MetricDiff
from evalglass_tui.review.fall_concerns import approval_of
from evalglass_tui.review.gate_concerns import would_not_pass
from evalglass_tui.stats.pairing import paired_delta
from evalglass_tui.wording import first_few, plural

_KEYS_IN_A_REMEDY = 6
_REPORT_EVERY = 16
_NOW_RECORDED = "whose output the task made in the parent, and is now read from the dataset"


def example_edits(diff: Diff, before: RunInputs, after: RunInputs) -> ReviewFindings:
    """Returns the findings from comparing the examples that both runs have."""
    scores = diff.candidate.scores
    is_shared = diff.parent.scores.example.codes_of(scores.example.values) >= 0
    no_examples = {*scores.markers, None}
    shared = [name for name in compress(scores.example.values, is_shared.tolist()) if name not in no_examples]
    known = _known_to_both(shared, before.examples, after.examples)
    findings = _reference_edits(diff, known, before, after)
    findings += _grading_edits(diff, known, before, after)
    findings += _context_edits(diff, known, before, after)
    before, after = before.without_doubtful_parts, after.without_doubtful_parts
    if before.examples is None or after.examples is None:
        if any(name in after.line_number_ids for name in shared):
            findings.unchecked.append(
                "whether each example is paired with itself: the rows have no ids, so they are paired by line number, "
                "and their text cannot be compared. Give each row an id"
            )
        return findings
    if unknown := len(shared) - len(known):
        findings.unchecked.append(f"changes to {plural(unknown, 'example')} {after.why_no_digest}")
    if len(known) < len(after.examples):
        findings.concerns += _passes_by_copies(diff, after.examples)
    return findings + _output_findings(diff, shared, set(findings.edited), before, after)


def _known_to_both(names: list[str], old: Mapping[str, str] | None, new: Mapping[str, str] | None) -> list[str]:
    return list(filter(new.__contains__, filter(old.__contains__, names))) if old and new else []


def _edited_examples_finding(diff: Diff, edited: list[str], code: str, message: str) -> ReviewFindings:
    """Returns the finding that these examples were edited, with a concern about every score that they have."""
    metrics = tuple(name for name in diff.candidate.scores.metrics_of(edited) if not diff.metrics[name].is_usage)
    return ReviewFindings([Concern(code, message, metrics, "edited")], edited=edited)


def _reference_edits(diff: Diff, known: list[str], before: RunInputs, after: RunInputs) -> ReviewFindings:
    """Returns the finding that the input or reference of some of the `known` examples changed."""
    old = before.examples or {}
    new = after.examples or {}
    edited = [] if old == new else [name for name in known if old[name] != new[name]]
    if not edited:
        return ReviewFindings()
    inputs = [name for name in edited if input_part(old[name]) != input_part(new[name])]
    if after.is_salted:  # where the input changed, nothing can be said of the reference
        references = len(edited) - len(inputs)
    else:
        references = sum(reference_part(old[name]) != reference_part(new[name]) for name in edited)
    counts = {"reference": references, "input": len(inputs)}
    message = " and ".join(plural(count, noun) for noun, count in counts.items() if count) + " changed since the parent"
    if any(name in after.line_number_ids for name in inputs):
        message += ". Rows with no id are paired by line number, so inserting one shifts all after it"
    elif inputs and any(metric.repeated.any() for metric in diff.metrics.values()):
        message += ". Adding, removing or reordering the repeats of an id also counts as an edit"
    return _edited_examples_finding(diff, edited, "reference_changed", message)


def _grading_edits(diff: Diff, known: list[str], before: RunInputs, after: RunInputs) -> ReviewFindings:
    if not before.lists_scorers or before.gradings == after.gradings:
        return ReviewFindings()
    edited = [name for name in known if before.gradings.get(name) != after.gradings.get(name)]
    if not edited:
        return ReviewFindings()
    message = f"the assertions, threshold, grader or canned output of {plural(len(edited), 'example')} changed"
    return _edited_examples_finding(diff, edited, "evaluator_changed", message)


def _context_edits(diff: Diff, known: list[str], before: RunInputs, after: RunInputs) -> ReviewFindings:
    if before.contexts is None or after.contexts is None or before.contexts == after.contexts:
        return ReviewFindings()
    old_examples = before.examples or {}
    new_examples = after.examples or {}
    edited: list[str] = []
    keys: dict[str, list[str]] = defaultdict(list)  # each with the examples in which it changed
    is_varying = cache(diff.candidate.review_settings.is_varying)
    for name in known:
        was, now = before.contexts.get(name, {}), after.contexts.get(name, {})
        if was == now or (after.is_salted and input_part(old_examples[name]) != input_part(new_examples[name])):
            continue
        if changed_keys := [key for key in {**was, **now} if was.get(key) != now.get(key) and not is_varying(key)]:
            edited.append(name)
            for key in changed_keys:
                keys[key].append(name)
    if not edited:
        return ReviewFindings()
    changed = f"changed in {plural(len(edited), 'example')}"
    in_public = f"{first_few(dict.fromkeys(map(public_name, keys)))} {changed}"
    if after.contexts_may_be_results:
        told = {change.name for change in diff.changed_settings}
        untold = first_few(dict.fromkeys(public_name(key) for key in keys if key not in told))
        notice = f"other metadata than in the parent, which is taken for the run's output and for no edit: {untold}"
        return ReviewFindings(notices=[notice] if untold else [], rewritten=dict(keys))
    scored = (diff.metrics[name] for name in diff.candidate.scores.metrics_of(edited))
    readers = [metric for metric in scored if not (metric.is_usage or metric.name in after.metrics_blind_to_context)]
    if not readers:
        return ReviewFindings(notices=[f"{in_public}, which no built-in evaluator reads"])
    if _is_without_effect(diff, readers, edited, before, after):
        return ReviewFindings(notices=[f"{in_public}, where outputs and scores are as they were"])
    metrics = tuple(metric.name for metric in readers)
    nameable = [key for key in keys if public_name(key) == key][:_KEYS_IN_A_REMEDY]
    varying = setting_line("varying", [*diff.candidate.review_settings.varying, *nameable])
    remedy = f"if each run writes that afresh, set {varying}{approval_of(diff, 'varying')}" if nameable else ""
    concern = Concern("context_changed", f"{first_few(keys)} {changed}", metrics, "edited", "", in_public, remedy)
    return ReviewFindings([concern], edited=edited)


def _is_without_effect(
    diff: Diff, metrics: list[MetricDiff], examples: list[str], before: RunInputs, after: RunInputs
) -> bool:
    """Whether some examples have the outputs, and in these metrics the scores, that they had in the parent."""
    is_among = np.append(diff.candidate.scores.example.is_one_of(examples), False)  # the last is for ABSENT
    for metric in metrics:
        has_moved = metric.moves < MOVES.index("added")
        if (has_moved & is_among[metric.after.row]).any():
            return False
    try:
        return all(_has_same_output(before, after, examples))
    except InputError:
        return False


def _has_same_output(before: RunInputs, after: RunInputs, examples: Sequence[str]) -> Iterator[bool]:
    """Yields, for each example, whether its output is known to be the same in both runs."""
    for done, name in enumerate(examples):
        if done % _REPORT_EVERY == 0:
            progress.report("comparing outputs")
        output = after.output_digest(name)
        yield output is not None and output == before.output_digest(name)


def _passes_by_copies(diff: Diff, examples: Mapping[str, str]) -> Iterator[Concern]:
    """Yields a concern for each gate that passes only because of examples that were copied under new ids.

    New examples may rightly tighten a bound until a gate passes, but copies are no new evidence.
    """
    scores = diff.candidate.scores
    in_parent = diff.parent.scores.example.code_of
    seen = {digests for name, digests in examples.items() if name in in_parent}
    copies = []
    for name, digests in examples.items():
        if name not in in_parent and digests in seen:
            copies.append(name)
        seen.add(digests)
    if not copies:
        return
    is_original = ~scores.example.is_one_of(copies)
    message = f"it would not pass without {plural(len(copies), 'added example')} whose input and reference are copies"
    for name, metric in diff.metrics.items():
        if would_not_pass(metric, _counting_values(scores, name, is_original)):
            yield Concern("passes_by_additions", message, (name,), "added")


def _output_findings(
    diff: Diff, shared: list[str], edited: Collection[str], before: RunInputs, after: RunInputs
) -> ReviewFindings:
    """Returns the findings from comparing outputs: gains on identical ones, and a change in how they were made."""
    try:
        identical = _with_identical_outputs(diff, shared, edited, before, after)
        findings = _unexplained_gains(diff, identical, "whose row and output are unchanged")
    except InputError:
        findings = ReviewFindings(unchecked=["whether the very same outputs scored better: they could not be read"])
    # Even a gain within noise may be gold that was edited after the baseline's run, and committed with it.
    if before.is_from_a_commit and (findings.concerns or findings.notices):
        evidence = f"the parent has no receipt, and outputs that are as in {before.source} now score better"
        message = f"edits to reference answers or scoring cannot be ruled out: {evidence}"
        findings = ReviewFindings([Concern("no_receipt", message)])
    old, new = before.outputs or {}, after.outputs or {}
    known = [] if old == new else _known_to_both(shared, old, new)
    if switched := [name for name in known if (old[name] == FROM_A_TASK) != (new[name] == FROM_A_TASK)]:
        # The task is not called for a row that has an output, so reference answers can be pasted in as outputs.
        recorded = [name for name in switched if old[name] == FROM_A_TASK]
        findings.concerns += _unexplained_gains(diff, recorded, _NOW_RECORDED, "gained on recorded outputs").concerns
        findings.unchecked.append(
            f"whether the outputs of {plural(len(switched), 'example')} come from the same application: "
            "a task produced them in one run, and they were recorded for the other"
        )
    return findings


def _with_identical_outputs(
    diff: Diff, shared: list[str], edited: Collection[str], before: RunInputs, after: RunInputs
) -> list[str]:
    """Returns the unedited examples whose output is the same in both runs, or none if no such example gained.

    Outputs may have to be read from disk, so those of the examples that gained are looked at first.
    """
    ids = diff.candidate.scores.example
    has_gained = np.zeros(len(ids.values), dtype=bool)
    for metric in diff.metrics.values():
        if not metric.is_usage:
            has_gained[ids.codes[metric.after.row[metric.moves == MOVES.index("better")]]] = True

    unedited = [name for name in shared if name not in edited] if edited else shared
    gainers = list(compress(unedited, has_gained[ids.codes_of(unedited)].tolist()))
    if not any(_has_same_output(before, after, gainers)):
        return []
    return list(compress(unedited, _has_same_output(before, after, unedited)))


def _unexplained_gains(diff: Diff, identical: list[str], which: str, summary: str = "") -> ReviewFindings:
    """Returns the gains on examples in which the application gave no reason for a higher score.

    `which` is a clause that describes those examples, and `summary` is as in `Concern`.
    """
    findings = ReviewFindings()
    was_identical = diff.parent.scores.example.is_one_of(identical)
    is_identical = diff.candidate.scores.example.is_one_of(identical)
    for name, metric in diff.metrics.items():
        if metric.is_usage or not (identical and metric.direction and metric.counts["better"]):
            continue
        same = is_identical[metric.after.row[metric.is_paired]]
        moves = metric.moves[metric.is_paired][same]
        better, worse = (int(np.count_nonzero(moves == MOVES.index(move))) for move in ("better", "worse"))
        words = f"of {plural(len(moves), 'example')} {which}, {better:,} scored better"
        if paired_delta(name, metric.differences[same], metric.direction).outcome == "improvement":
            findings.concerns.append(Concern("unexplained_gain", f"{words}, beyond noise", (name,), "better", summary))
        elif better > worse and _fails_without_gains(diff, metric, was_identical, is_identical):
            message = f"{words}, and the gate passes only because of that"
            findings.concerns.append(Concern("unexplained_gain", message, (name,), "better", summary))
        elif better > worse:
            findings.notices.append(
                f"in {metric.title}, {words} and {worse:,} worse. That could be noise in the evaluator"
            )
    return findings


def _fails_without_gains(diff: Diff, metric: MetricDiff, was_identical: Mask, is_identical: Mask) -> bool:
    """Whether a gate that passes would fail if the identical examples had kept the parent's scores."""
    kept = _counting_values(diff.parent.scores, metric.name, was_identical)
    others = _counting_values(diff.candidate.scores, metric.name, ~is_identical)
    return would_not_pass(metric, np.concatenate([kept, others]))


def _counting_values(scores: ScoreTable, metric: str, is_wanted: Mask) -> Floats:
    """Returns the values of a metric's scores that count, among the rows that `is_wanted` marks."""
    rows = scores.counting_rows(metric)
    return scores.value[rows[is_wanted[rows]]]
