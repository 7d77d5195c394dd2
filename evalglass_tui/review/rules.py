"""The rules that raise concerns, and name what could not be checked, in a review of any format."""

from collections.abc import Iterator, Sequence

from evalglass_tui.files.paths import SETTINGS_FILE
from evalglass_tui.model.checks import Check, overall_status
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import toml_key
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.estimates import ALPHA, TOLERANCE, is_close
from evalglass_tui.stats.significance import FEW_PAIRS, paired_p
from evalglass_tui.wording import first_few, is_or_are, join_with_and, plural

NOTABLE_FALL = 0.1
"""The fall, as a share of the parent's value, that is too large to put down to noise on only a few pairs."""


def run_findings(parent: Run | None, candidate: Run) -> ReviewFindings:
    """Returns the findings about the two runs as wholes, before any score is paired."""
    findings = ReviewFindings(list(_run_concerns(parent, candidate)), notices=_score_warnings("candidate", candidate))
    if parent is None:
        return findings
    if parent.ref.why_chosen:
        findings.notices.append(parent.ref.why_chosen)
    if parent.identity == candidate.identity:
        findings.notices.append(
            "both runs have the very same record. If you expected a new run, check that it was made"
        )
    findings.notices += _score_warnings("parent", parent)
    is_the_baseline = parent.ref.role == "baseline" and parent.identity == candidate.identity
    if parent.ref.origin and is_the_baseline:  # a run with no origin may have been made again, to the same result
        findings.unchecked.append("any change: this is the run that the baseline was made from")
    elif parent.ref.origin and parent.ref.origin == candidate.ref.origin:
        message = "no change to the model was tested: one log is a retry, copy or rescoring of the other"
        findings.concerns.append(Concern("unchecked", message))
    return findings


def _score_warnings(role: str, run: Run) -> list[str]:
    return [f"in the {role}: {notice.message}" for notice in run.notices if notice.qualifies_scores]


def _run_concerns(parent: Run | None, candidate: Run) -> Iterator[Concern]:
    for role, run in (("parent", parent), ("candidate", candidate)):
        if run and run.status == "contradicted":
            yield doubt_concern("contradicted", f"the {role} disagrees with its own data", run.checks)
    if unfinished := candidate.unfinished:
        yield Concern("unfinished", f"the candidate {unfinished.why_and_how_far}")
    if parent and (unfinished := parent.unfinished):
        yield Concern(
            "unchecked", f"the parent is unfinished: it {unfinished.why_and_how_far}. Name a finished one with --parent"
        )
    if candidate.newer_file:
        yield Concern(
            "stale_run", f"the run may be out of date: {candidate.newer_file} was saved after it. Run it again"
        )
    if candidate.status == "unconfirmed":
        yield doubt_concern("unconfirmed", "the candidate is not fully verified", candidate.checks)
    yield from red_gate_concerns(candidate)
    if parent and (incomparable := candidate.incomparable_in(parent)):
        differing = join_with_and([fingerprint.in_full for fingerprint in incomparable.values()])
        yield Concern("not_comparable", f"the runs are not comparable: they differ in {differing}")


def red_gate_concerns(candidate: Run) -> Iterator[Concern]:
    """Yields a concern for each gate that fails or is blocked, or for a red verdict that no metric explains."""
    red = [metric for metric in candidate.metrics.values() if metric.result in ("fail", "blocked")]
    for metric in red:
        if metric.result == "fail":
            yield Concern("verdict_red", metric.gate_reasons, (metric.name,), "failing")
        else:
            summary = "could not be decided, and so failed CI"
            yield Concern("verdict_red", metric.gate_reasons, (metric.name,), "unscored", summary)
    if red or candidate.verdict not in ("fail", "blocked"):
        return
    if candidate.settings_file and candidate.verdict == "blocked":
        yield Concern("verdict_red", "the settings have a gate on a metric that the candidate lacks", items="failing")
    elif not any(metric.gate for metric in candidate.metrics.values()):
        yield Concern("verdict_red", f"the candidate's own verdict is {candidate.verdict}", items="failing")


def item_concerns(metric: MetricDiff) -> Iterator[Concern]:
    """Yields the concerns about one metric's items: regressions, lost scores, dropped examples and repeated ids."""
    counts = metric.counts
    names = (metric.name,)
    if metric.delta.outcome == "regression":
        code = "regression" if metric.is_decisive else "informational_regression"
        message = f"{plural(counts['worse'], 'example')} worse and {counts['better']:,} better, which is beyond noise"
        yield Concern(code, message, names, "worse")
    if metric.delta.outcome == "direction_unknown" and metric.has_moved_beyond_noise and not metric.is_neutral:
        way = "rose" if (metric.delta.delta or 0) > 0 else "fell"
        message = (
            "that is beyond noise, and nothing says whether more of it is better or worse. To say so, put "
            f'direction = "higher", "lower" or "none" under [metrics.{toml_key(metric.name)}] in {SETTINGS_FILE}'
        )
        yield Concern("direction_unknown", message, names, "changed", summary=way)
    yield from _fall_past_the_margin(metric)
    if counts["lost"]:
        yield Concern(
            "scores_lost", f"{plural(counts['lost'], 'example')} had a score in the parent, and none now", names, "lost"
        )
    if dropped := counts["dropped"]:
        gone = f"{dropped:,} of the parent's examples {is_or_are(dropped)} gone"
        if metric.candidate is None:
            gone = "the candidate has no such metric. If it was renamed, it is not compared with the parent"
        yield Concern("examples_dropped", gone, names, "dropped")
    # Losing an example's failing repeats raises its mean, while it still counts in both runs.
    has_fewer_repeats = metric.is_paired & (metric.after.counting < metric.before.counting)
    if thinned := int(has_fewer_repeats.sum()):
        message = f"in {plural(thinned, 'example')}, fewer repeats count than in the parent"
        yield Concern("scores_lost", message, names, "duplicate")
    if repeated := int(metric.repeated.sum()):
        message = f"the scores of {plural(repeated, 'id')} are averaged before pairing"
        yield Concern("duplicate_ids", message, names, "duplicate")


def _fall_past_the_margin(metric: MetricDiff) -> Iterator[Concern]:
    """Yields a concern for a fall that is no proven regression, but is larger than the settings let go unseen."""
    margin = metric.margin
    is_told_elsewhere = metric.delta.outcome in ("regression", "not_comparable") or metric.is_neutral
    if margin is not None and not is_told_elsewhere and metric.fall > margin + TOLERANCE:
        verb, items = ("got worse", "worse") if metric.direction else ("moved", "changed")
        message = f"by {metric.fall:.3g}, which may be noise, but is more than its margin of {margin:.3g}"
        yield Concern("inconclusive", message, (metric.name,), items, summary=verb)


def improvement_concerns(diff: Diff | None) -> Iterator[Concern]:
    """Yields a concern unless some decisive metric improved by more than chance would explain."""
    decisive = [metric for metric in diff.metrics.values() if metric.is_decisive] if diff else []
    improved = [metric for metric in decisive if metric.delta.outcome == "improvement"]
    # Among the dozens of scores in a log, one would improve by chance, so p is corrected for their number. Gates are
    # not counted, because they are few and chosen beforehand.
    tries = max(1, sum(not metric.can_gate and not metric.is_run_level for metric in decisive))
    if not improved:
        which = "score" if diff and not diff.candidate.ref.features.has_verdict else "metric that can gate"
        yield Concern("no_improvement", f"an improvement is required, and no {which} shows one")
    elif all(tries * paired_p(metric.differences, binary=False) >= ALPHA for metric in improved):
        why = f"among {tries:,} scores" if tries > 1 else "on so few examples"
        gains = first_few(metric.title for metric in improved)
        yield Concern("no_improvement", f"an improvement is required, and the gain in {gains} could be chance {why}")


def doubt_concern(code: str, opening: str, checks: Sequence[Check]) -> Concern:
    """Returns a concern that quotes the first of the gravest verification checks.

    A check's message can quote what a run stores, so the public message leaves it out.
    """
    status = overall_status(checks)
    first = next(check for check in checks if check.status == status)
    public_message = f"{opening}: evalglass-tui verify says why, under {first.subject}"
    return Concern(code, f"{opening}: {first.in_words}", public_message=public_message)


def parent_doubts(parent: Run, was_verified: bool) -> ReviewFindings:
    """Returns what could not be confirmed of the parent. `was_verified` is what its receipt says."""
    findings = ReviewFindings()
    if was_verified:
        if parent.status == "unconfirmed" and not parent.lacks_only_history:
            words = "the parent cannot be fully verified here, but its receipt says that it was when promoted"
            findings.notices.append(words)
        return findings
    # A doubt about how the parent compared with its own parent has no bearing on this review.
    irrelevant = ("paired_delta", "unconfirmed")
    faults = [check for check in parent.checks if check.status != "ok" and (check.check, check.status) != irrelevant]
    claims = list(dict.fromkeys(check.readable_name for check in faults if check.status == "unconfirmed"))
    if faults and all(check.needs_history for check in faults):
        words = "whether the parent is an unedited copy: its figures hold, but the original is not in this clone"
        findings.unchecked.append(words)
    elif claims:
        words = f"the parent's {join_with_and(claims)}: the parent is unconfirmed, and evalglass-tui verify says why"
        findings.unchecked.append(words)
    return findings


def untested_metrics(diff: Diff) -> Iterator[str]:
    """Yields a "not checked" line for each reason why some metrics could not be tested for a regression."""
    no_direction = []
    too_few_pairs = []
    run_level = []
    for metric in diff.metrics.values():
        name = metric.title
        has_values = all(side and side.measured.n for side in (metric.parent, metric.candidate))
        held_or_improved = metric.counts["same"] + metric.counts["better"]
        if metric.is_neutral:
            continue
        if metric.is_run_level:
            old, new = (side.measured.value if side else None for side in (metric.parent, metric.candidate))
            run_level += [name] if metric.margin is None and (old is None or not is_close(old, new)) else []
        elif metric.delta.outcome == "direction_unknown" and metric.counts["changed"]:
            no_direction.append(name)
        elif metric.delta.outcome == "unresolved" and has_values and not held_or_improved:
            too_few_pairs.append(name)
    if no_direction:
        yield f"regressions in {first_few(no_direction)}: the direction is unknown"
    if run_level:
        yield f"whether a move in {first_few(run_level)} is more than noise: there are no item scores to pair"
    if too_few_pairs:
        yield f"regressions in {first_few(too_few_pairs)}: fewer than two examples count in both runs"


def evidence_concerns(diff: Diff) -> Iterator[Concern]:
    """Yields concerns where the evidence is too thin to clear a metric that has no gate.

    The comparison with the parent is the only test that such a metric has to pass.
    """
    for metric in diff.metrics.values():
        if metric.either.gate is None:
            untested = list(_untested_move_concerns(metric))
            yield from untested
            for concern in _thin_evidence_concerns(metric):
                if concern.code != "unchecked" or not untested:  # one "unchecked" concern is enough for a metric
                    yield concern


def _untested_move_concerns(metric: MetricDiff) -> Iterator[Concern]:
    """Yields a concern for a value that may have got worse, which must not pass just because it has no pairs."""
    was, now = (side.measured.value if side else None for side in (metric.parent, metric.candidate))
    if metric.is_usage or metric.is_neutral or was is None or is_close(was, now):
        return
    if metric.margin is not None and now is not None:
        return  # the margin decides
    if metric.delta.outcome not in ("direction_unknown", "unresolved") or metric.delta.interval is not None:
        return
    if now is None or metric.direction is None or (now < was) == (metric.direction == "higher_is_better"):
        final_value = "no value" if now is None else f"{now:.6g}"
        message = f"it went from {was:.6g} to {final_value}, and that could not be tested for a regression"
        yield Concern("unchecked", message, (metric.name,))


def _thin_evidence_concerns(metric: MetricDiff) -> Iterator[Concern]:
    """Yields a concern if the runs have too few comparable scores to show that a metric got no worse."""
    if metric.is_usage or metric.parent is None or metric.candidate is None:
        return
    before = metric.parent.measured
    after = metric.candidate.measured
    names = (metric.name,)
    pairs = metric.delta.n_paired
    if metric.is_run_level:
        is_reported_elsewhere = metric.counts["dropped"] or metric.counts["lost"] or metric.candidate.made_from
        if after.n < before.n and not is_reported_elsewhere:
            message = f"it rests on {plural(after.n, 'example')}, against {before.n:,} in the parent"
            yield Concern("examples_dropped", message, names)
        elif before.value is None or 2 * before.n < after.n:
            yield Concern("unchecked", "the parent has no value for it, or one from under half as many examples", names)
    elif not after.n:
        yield Concern("unchecked", "no example has a score in the candidate", names, "unscored")
    elif 2 * pairs < after.n:
        message = f"the parent has a score for only {pairs:,} of the {plural(after.n, 'example')} that have one now"
        yield Concern("unchecked", message, names)
    elif metric.margin is not None or metric.is_neutral:
        return  # the settings say which moves matter
    elif pairs < FEW_PAIRS and _fall_put_down_to_noise(metric) > NOTABLE_FALL * abs(before.value or 0):
        verb, items = ("got worse", "worse") if metric.direction else ("moved", "changed")
        message = f"it {verb} by over a tenth, and {pairs} pairs are too few to put that down to noise"
        yield Concern("unchecked", message, names, items)


def _fall_put_down_to_noise(metric: MetricDiff) -> float:
    """Returns how far a score fell within noise. Where its direction is unknown, a move either way may be a fall."""
    delta = metric.delta
    if not metric.is_compared or delta.interval is None or metric.has_moved_beyond_noise:
        return 0
    return metric.fall
