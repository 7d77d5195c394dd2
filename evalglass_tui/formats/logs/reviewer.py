"""Reviewing one log against another: which is the parent, and what was edited in between."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from evalglass_tui.formats.logs.evidence import about_evidence
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.reviewer import Reviewer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.scores import Codes, ScoreTable, unpack
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.review.rules import context_concern, parents_doubts
from evalglass_tui.wording import plural

LogDiff = Diff[LogRun, Any]


class LogReviewer(Reviewer[LogRun]):
    why_no_promotion = (
        "A log has no baseline to be promoted to. Keep the log that you trust, and use diff --parent with it."
    )

    never_checked = (
        "in any review of logs, whether the scores are true, and the code, files and models behind a scorer, "
        "assertion or metric: a log holds only their names and options"
    )

    def possible_parents(self, run: LogRun) -> list[RunRef]:
        """Neither a retry or copy of the run itself, nor an attempt that a retry has replaced."""
        return [
            ref
            for ref in super().possible_parents(run)
            if ref.key == run.ref.key or (ref.role != "history" and not (ref.origin and ref.origin == run.ref.origin))
        ]

    def about_candidate(self, candidate: LogRun) -> ReviewFindings:
        found = ReviewFindings(notices=list(_warnings("candidate", candidate)))
        if edited := list(candidate.set_by_hand):
            message = f"the scores of {plural(len(edited), 'example')} were set by hand"
            found += ReviewFindings([Concern("evaluator_changed", message, items="edited")], edited=edited)
        return found

    def about_outcomes(self, diff: LogDiff) -> ReviewFindings:
        """With no gate behind it, the comparison is all that a candidate has to pass."""
        found = super().about_outcomes(diff)
        told = {name for concern in found.concerns for name in concern.metrics}
        for metric in diff.metrics.values():
            found.concerns += (c for c in about_evidence(metric) if c.code != "unchecked" or metric.name not in told)
        return found + ReviewFindings(list(_gains_over_failed_scorers(diff)))

    def about_edits(self, diff: LogDiff) -> ReviewFindings:
        parent, candidate = diff.parent, diff.candidate
        found = ReviewFindings([*_scoring_changes(diff), *_fewer_repeats(diff)], list(parents_doubts(parent.checks)))
        found.notices += _warnings("parent", parent)
        if parent.ref.origin and parent.ref.origin == candidate.ref.origin:
            message = "no change to the model was tested: one log is a retry, copy or rescoring of the other"
            found.concerns.append(Concern("unchecked", message))
        found.unchecked += dict.fromkeys([*parent.unchecked, *candidate.unchecked])
        return found + _example_edits(diff)


def _warnings(role: str, run: LogRun) -> Iterator[str]:
    return (f"in the {role}: {notice.message}" for notice in run.notices if notice.qualifies_scores)


def _scoring_changes(diff: LogDiff) -> Iterator[Concern]:
    for name, now in diff.candidate.scoring.items():
        if (was := diff.parent.scoring.get(name)) and was.settings != now.settings:
            yield Concern("evaluator_changed", f"{name} is set up differently than in the parent", tuple(now.metrics))


def _gains_over_failed_scorers(diff: LogDiff) -> Iterator[Concern]:
    """Any candidate beats a 0 that only stands for an outage, and such gains can hide real losses."""
    findings, code = diff.parent.scores.findings, diff.parent.scorer_failure_code
    has_failed = findings.where([any(one.code == code for one in own) for own in findings.values])
    for name, metric in diff.metrics.items():
        if false_gains := int(has_failed[metric.before.row[metric.moves == MOVES.index("better")]].sum()):
            message = f"{plural(false_gains, 'example')} gained only because the parent's scorer failed ({code})"
            yield Concern("unchecked", message, (name,), "better")


def _counting_repeats(scores: ScoreTable) -> Codes:
    """For each row, how many of its repeats count."""
    repeats = (unpack(packed).get("repeats", [0]) for packed in scores.rest.values)
    return np.array([len(values) - values.count(None) for values in repeats], dtype=np.int32)[scores.rest.codes]


def _fewer_repeats(diff: LogDiff) -> Iterator[Concern]:
    """A log's repeats are folded into one score, so the review's own check of them does not see these."""
    before, after = _counting_repeats(diff.parent.scores), _counting_repeats(diff.candidate.scores)
    for name, metric in diff.metrics.items():
        paired = metric.is_paired
        if thinned := int((after[metric.after.row[paired]] < before[metric.before.row[paired]]).sum()):
            message = f"in {plural(thinned, 'example')}, fewer of the epochs or repeats count than in the parent"
            yield Concern("scores_lost", message, (name,))


def _example_edits(diff: LogDiff) -> ReviewFindings:
    old, new = diff.parent.digests, diff.candidate.digests
    in_parent = diff.parent.scores.example.code_of
    shared = [name for name in diff.candidate.scores.example.values if name in in_parent]
    known = [name for name in shared if name in old and name in new]
    found = ReviewFindings(edited=[name for name in known if old[name] != new[name]])
    if unknown := len(shared) - len(known):
        found.unchecked.append(f"edits to {plural(unknown, 'example')} whose text one of the logs does not hold")

    def differing(part: str) -> list[str]:
        return [name for name in found.edited if getattr(old[name], part) != getattr(new[name], part)]

    def scores_of(examples: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in diff.candidate.scores.metrics_of([*examples]) if not diff.metrics[name].is_usage)

    def concern(code: str, message: str, examples: Iterable[str]) -> None:
        found.concerns.append(Concern(code, message, scores_of(examples), "edited"))

    gold = {part: examples for part in ("input", "reference") if (examples := differing(part))}
    if gold:
        counts = " and ".join(plural(len(examples), part) for part, examples in gold.items())
        concern("reference_changed", f"{counts} changed since the parent", set().union(*gold.values()))
    if regraded := differing("grading"):
        message = f"the assertions, threshold, grader or canned output of {plural(len(regraded), 'example')} changed"
        concern("evaluator_changed", message, regraded)
    if moved := differing("metadata"):
        keys = sorted({key for name in moved for key, _ in set(old[name].metadata) ^ set(new[name].metadata)})
        found.concerns.append(context_concern(keys, len(moved), scores_of(moved)))
    return found
