"""What differs in the examples of two runs, and whether a gain can be put down to their outputs."""

from collections.abc import Collection

import numpy as np

from evalglass_tui.formats.evalglass.review.example_digests import FROM_A_TASK, input_part
from evalglass_tui.formats.evalglass.review.gate_concerns import EvalGlassDiff
from evalglass_tui.formats.evalglass.review.inputs import KnownInputs, RunInputs
from evalglass_tui.formats.evalglass.rules.gates import decide
from evalglass_tui.formats.evalglass.run import EvalGlassMetric
from evalglass_tui.formats.evalglass.schema.record import MARKERS
from evalglass_tui.formats.evalglass.store.source_rows import is_a_line_number
from evalglass_tui.model.scores import Floats, Mask, ScoreTable
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import MOVES, MetricDiff
from evalglass_tui.review.rules import context_concern
from evalglass_tui.stats.estimates import measure
from evalglass_tui.stats.pairing import paired_delta
from evalglass_tui.wording import plural


def example_edits(diff: EvalGlassDiff, before: KnownInputs, after: KnownInputs) -> ReviewFindings:
    scores, in_parent = diff.candidate.scores, diff.parent.scores.example.code_of
    shared = [name for name in scores.example.values if name in in_parent and name not in (*MARKERS, None)]
    found = _gold(diff, shared, before.inputs, after.inputs) + _contexts(scores, shared, before.inputs, after.inputs)
    old, new = before.certain, after.certain
    if old.examples is None or new.examples is None:
        if any(is_a_line_number(name, scores) for name in shared):
            found.unchecked.append(
                "whether each example is paired with itself: the rows have no ids, so they are paired by line number, "
                "and their text cannot be compared. Give each row an id"
            )
        return found
    if unknown := sum(name not in old.examples or name not in new.examples for name in shared):
        found.unchecked.append(f"changes to {plural(unknown, 'example')} from a lane, whose text is in no file")
    return found + _copies(diff, new.examples) + _outputs(diff, shared, set(found.edited), old, new)


def _gold(diff: EvalGlassDiff, shared: list[str], before: RunInputs, after: RunInputs) -> ReviewFindings:
    scores, old, new = diff.candidate.scores, before.examples or {}, after.examples or {}
    edited = [name for name in shared if name in old and name in new and old[name] != new[name]]
    if not edited:
        return ReviewFindings()
    inputs = [name for name in edited if input_part(old[name]) != input_part(new[name])]
    counts = {"reference": len(edited) - len(inputs), "input": len(inputs)}
    message = " and ".join(plural(n, what) for what, n in counts.items() if n) + " changed since the parent"
    if any(is_a_line_number(name, scores) for name in inputs):
        message += ". Rows with no id are paired by line number, so inserting one shifts all after it"
    elif inputs and any(metric.repeated.any() for metric in diff.metrics.values()):
        message += ". Adding, removing or reordering the repeats of an id also counts as an edit"
    return ReviewFindings([Concern("reference_changed", message, scores.metrics_of(edited), "edited")], edited=edited)


def _contexts(scores: ScoreTable, shared: list[str], before: RunInputs, after: RunInputs) -> ReviewFindings:
    old, new, old_gold, new_gold = before.contexts, after.contexts, before.examples, after.examples
    if old is None or new is None or old_gold is None or new_gold is None:
        return ReviewFindings()
    edited, keys = [], dict[str, None]()
    for name in shared:
        was, now = old.get(name, {}), new.get(name, {})
        # The digests are salted with the input, so they all differ where that was edited.
        if was != now and name in old_gold and input_part(old_gold[name]) == input_part(new_gold.get(name, "")):
            edited.append(name)
            keys |= dict.fromkeys(key for key in was | now if was.get(key) != now.get(key))
    if not edited:
        return ReviewFindings()
    return ReviewFindings([context_concern(keys, len(edited), scores.metrics_of(edited))], edited=edited)


def _outputs(
    diff: EvalGlassDiff, shared: list[str], edited: Collection[str], before: RunInputs, after: RunInputs
) -> ReviewFindings:
    old, new = before.outputs, after.outputs
    if old is None or new is None:
        return ReviewFindings()
    known = [name for name in shared if name in old and name in new]
    found = _gains_on(diff, [name for name in known if old[name] == new[name] != FROM_A_TASK and name not in edited])
    if switched := sum((old[name] == FROM_A_TASK) != (new[name] == FROM_A_TASK) for name in known):
        found.unchecked.append(
            f"whether the outputs of {plural(switched, 'example')} come from the same application: "
            "a task produced them in one run, and they were recorded for the other"
        )
    return found


def _fails_without_gains(
    diff: EvalGlassDiff, metric: MetricDiff[EvalGlassMetric], was_identical: Mask, is_identical: Mask
) -> bool:
    """Whether a gate that passes would fail if the identical examples had kept the parent's scores."""
    kept = _values(diff.parent.scores, metric.name, was_identical)
    others = _values(diff.candidate.scores, metric.name, ~is_identical)
    return _would_not_pass(metric, np.concatenate([kept, others]))


def _copies(diff: EvalGlassDiff, examples: dict[str, str]) -> ReviewFindings:
    """New examples may tighten a bound until a gate passes, but copies under new ids are no new evidence."""
    scores, in_parent = diff.candidate.scores, diff.parent.scores.example.code_of
    seen, copies = {digests for name, digests in examples.items() if name in in_parent}, []
    for name, digests in examples.items():
        if name not in in_parent and digests in seen:
            copies.append(name)
        seen.add(digests)
    if not copies:
        return ReviewFindings()
    is_original = ~scores.example.among(copies)
    message = f"it would not pass without {plural(len(copies), 'added example')} whose input and reference are copies"
    helped = (name for name, m in diff.metrics.items() if _would_not_pass(m, _values(scores, name, is_original)))
    return ReviewFindings([Concern("passes_by_additions", message, (name,), "added") for name in helped])


def _values(scores: ScoreTable, metric: str, wanted: Mask) -> Floats:
    rows = scores.counting_rows(metric)
    return scores.value[rows[wanted[rows]]]


def _would_not_pass(metric: MetricDiff[EvalGlassMetric], values: Floats) -> bool:
    """Whether the candidate's gate passes, and would not on these values."""
    candidate = metric.candidate
    if not (candidate and candidate.rule and candidate.gate.result == "pass"):
        return False
    measured = measure(values, len(values), candidate.aggregation, binary=candidate.is_binary)
    return decide(candidate.rule, measured).result != "pass"


def _gains_on(diff: EvalGlassDiff, identical: list[str]) -> ReviewFindings:
    """An example whose row is the same, output and all, has given the evaluator no reason to score it higher."""
    found = ReviewFindings()
    was_identical, is_identical = (side.scores.example.among(identical) for side in (diff.parent, diff.candidate))
    for name, metric in diff.metrics.items():
        if not (identical and metric.direction and metric.counts["better"]):
            continue
        same = is_identical[metric.after.row[metric.is_paired]]
        moves = metric.moves[metric.is_paired][same]
        better, worse = (int(np.count_nonzero(moves == MOVES.index(move))) for move in ("better", "worse"))
        words = f"of {plural(len(moves), 'example')} whose row and output are unchanged, {better:,} scored better"
        if paired_delta(name, metric.differences[same], metric.direction).outcome == "improvement":
            found.concerns.append(Concern("unexplained_gain", f"{words}, beyond noise", (name,), "better"))
        elif better > worse and _fails_without_gains(diff, metric, was_identical, is_identical):
            message = f"{words}, and the gate passes only because of that"
            found.concerns.append(Concern("unexplained_gain", message, (name,), "better"))
        elif better > worse:
            found.notices.append(
                f"in {metric.title}, {words} and {worse:,} worse. That could be noise in the evaluator"
            )
    return found
