"""The rules that raise concerns, and name what could not be checked, in a review of any format."""

from collections.abc import Iterator, Sequence

from evalglass_tui.model.checks import Check, overall
from evalglass_tui.model.run import Run
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.estimates import close
from evalglass_tui.stats.significance import ALPHA, FEW_PAIRS, paired_p
from evalglass_tui.wording import first_few, is_or_are, listed, plural

_NOTABLE_FALL = 0.1
"""As a share of the parent's value."""


def run_findings(parent: Run | None, candidate: Run) -> ReviewFindings:
    """Returns what can be said of the two runs as wholes, before any score is paired."""
    found = ReviewFindings(list(_run_concerns(parent, candidate)), notices=_warnings("candidate", candidate))
    if parent is None:
        return found
    if parent.ref.why_chosen:
        found.notices.append(parent.ref.why_chosen)
    if parent.identity == candidate.identity:
        found.notices.append("both runs have the very same record. If you expected a new run, check that it was made")
    found.notices += _warnings("parent", parent)
    if parent.ref.origin and parent.ref.origin == candidate.ref.origin:
        message = "no change to the model was tested: one log is a retry, copy or rescoring of the other"
        found.concerns.append(Concern("unchecked", message))
    return found


def _warnings(role: str, run: Run) -> list[str]:
    return [f"in the {role}: {notice.message}" for notice in run.notices if notice.qualifies_scores]


def _run_concerns(parent: Run | None, candidate: Run) -> Iterator[Concern]:
    for role, run in (("parent", parent), ("candidate", candidate)):
        if run and run.status == "contradicted":
            yield doubt_concern("contradicted", f"the {role} disagrees with its own data", run.checks)
    if left := candidate.unfinished:
        yield Concern("unfinished", f"the candidate {left.why_and_how_far}")
    if parent and (left := parent.unfinished):
        yield Concern(
            "unchecked", f"the parent is unfinished: it {left.why_and_how_far}. Name a finished one with --parent"
        )
    if candidate.status == "unconfirmed":
        yield doubt_concern("unconfirmed", "the candidate is not fully verified", candidate.checks)
    for name, metric in candidate.metrics.items():
        if metric.recorded_result == "fail":
            yield Concern("verdict_red", metric.gate_reasons, (name,), "failing")
        elif metric.recorded_result == "blocked":
            yield Concern(
                "verdict_red", metric.gate_reasons, (name,), "unscored", "could not be decided, and so failed CI"
            )
    if candidate.verdict in ("fail", "blocked") and not any(metric.gate for metric in candidate.metrics.values()):
        yield Concern("verdict_red", f"the candidate's own verdict is {candidate.verdict}", items="failing")
    if parent and (broken := candidate.incomparable_in(parent)):
        differing = listed([own.in_full for own in broken.values()])
        yield Concern("not_comparable", f"the runs are not comparable: they differ in {differing}")


def item_concerns(metric: MetricDiff) -> Iterator[Concern]:
    counts = metric.counts
    names = (metric.name,)
    if metric.delta.outcome == "regression":
        code = "regression" if metric.is_decisive else "informational_regression"
        message = f"{plural(counts['worse'], 'example')} worse and {counts['better']:,} better, which is beyond noise"
        yield Concern(code, message, names, "worse")
    if metric.delta.outcome == "direction_unknown" and metric.has_moved_beyond_noise:
        way = "rose" if (metric.delta.delta or 0) > 0 else "fell"
        message = "that is beyond noise, and nothing says whether more of it is better or worse"
        yield Concern("direction_unknown", message, names, "changed", summary=way)
    if counts["lost"]:
        yield Concern(
            "scores_lost", f"{plural(counts['lost'], 'example')} had a score in the parent, and none now", names, "lost"
        )
    if dropped := counts["dropped"]:
        gone = f"{dropped:,} of the parent's examples {is_or_are(dropped)} gone"
        yield Concern("examples_dropped", gone, names, "dropped")
    # Losing an example's failing repeats raises its mean, while it still counts in both runs.
    has_fewer = metric.is_paired & (metric.after.counting < metric.before.counting)
    if thinned := int(has_fewer.sum()):
        message = f"in {plural(thinned, 'example')}, fewer repeats count than in the parent"
        yield Concern("scores_lost", message, names, "duplicate")
    if repeated := int(metric.repeated.sum()):
        message = f"the scores of {plural(repeated, 'id')} are averaged before pairing"
        yield Concern("duplicate_ids", message, names, "duplicate")


def improvement_concerns(diff: Diff | None) -> Iterator[Concern]:
    decisive = [metric for metric in diff.metrics.values() if metric.is_decisive] if diff else []
    improved = [metric for metric in decisive if metric.delta.outcome == "improvement"]
    # Gates are few and chosen beforehand. Among the dozens of scores in a log, one would improve by chance.
    tries = max(1, sum(not metric.can_gate and not metric.is_run_level for metric in decisive))
    if not improved:
        which = "score" if diff and not diff.candidate.ref.features.has_verdict else "metric that can gate"
        yield Concern("no_improvement", f"an improvement is required, and no {which} shows one")
    elif all(tries * paired_p(metric.differences, binary=False) >= ALPHA for metric in improved):
        why = f"among {tries:,} scores" if tries > 1 else "on so few examples"
        gains = first_few(metric.title for metric in improved)
        yield Concern("no_improvement", f"an improvement is required, and the gain in {gains} could be chance {why}")


def doubt_concern(code: str, opening: str, checks: Sequence[Check]) -> Concern:
    """Returns a concern that gives the first of the gravest checks. A check's message can quote what a run stores."""
    status = overall(checks)
    first = next(check for check in checks if check.status == status)
    in_public = f"{opening}: evalglass-tui verify says why, under {first.subject}"
    return Concern(code, f"{opening}: {first.in_words}", public_message=in_public)


def parent_doubts(parent: Run, was_verified: bool) -> ReviewFindings:
    """Returns what could not be confirmed of the parent. `was_verified` is what its receipt says."""
    found = ReviewFindings()
    if was_verified:
        if parent.status == "unconfirmed" and not parent.lacks_only_history:
            words = "the parent cannot be fully verified here, but its receipt says that it was when promoted"
            found.notices.append(words)
        return found
    # A doubt about how the parent compared with its own parent has no bearing on this review.
    faults = [c for c in parent.checks if c.status != "ok" and (c.check, c.status) != ("paired_delta", "unconfirmed")]
    claims = list(dict.fromkeys(check.what for check in faults if check.status == "unconfirmed"))
    if faults and all(check.needs_history for check in faults):
        words = "whether the parent is an unedited copy: its figures hold, but the original is not in this clone"
        found.unchecked.append(words)
    elif claims:
        words = f"the parent's {listed(claims)}: the parent is unconfirmed, and evalglass-tui verify says why"
        found.unchecked.append(words)
    return found


def untested_metrics(diff: Diff) -> Iterator[str]:
    no_direction = []
    too_few = []
    figures = []
    for metric in diff.metrics.values():
        name = metric.title
        has_values = all(side and side.measured.n for side in (metric.parent, metric.candidate))
        if metric.is_run_level:
            figures.append(name)
        elif metric.delta.outcome == "direction_unknown" and metric.counts["changed"]:
            no_direction.append(name)
        elif (
            metric.delta.outcome == "unresolved" and has_values and not metric.counts["same"] + metric.counts["better"]
        ):
            too_few.append(name)
    if no_direction:
        yield f"regressions in {first_few(no_direction)}: the direction is unknown"
    if figures:
        yield f"whether a move in {first_few(figures)} is more than noise: there are no item scores to pair"
    if too_few:
        yield f"regressions in {first_few(too_few)}: fewer than two examples count in both runs"


def evidence_concerns(diff: Diff) -> Iterator[Concern]:
    """Yields what could not be tested of the metrics with no gate. The comparison is all that those have to pass."""
    for metric in diff.metrics.values():
        if metric.either.gate is None:
            untested = list(_untested_move(metric))
            yield from untested
            yield from (concern for concern in _thin_evidence(metric) if concern.code != "unchecked" or not untested)


def _untested_move(metric: MetricDiff) -> Iterator[Concern]:
    """Yields a concern for a value that may have got worse, which must not pass just because it has no pairs."""
    was, now = (side.measured.value if side else None for side in (metric.parent, metric.candidate))
    if metric.is_usage or was is None or close(was, now):
        return
    if metric.delta.outcome not in ("direction_unknown", "unresolved") or metric.delta.interval is not None:
        return
    if now is None or metric.direction is None or (now < was) == (metric.direction == "higher_is_better"):
        ended = "no value" if now is None else f"{now:.6g}"
        message = f"it went from {was:.6g} to {ended}, and that could not be tested for a regression"
        yield Concern("unchecked", message, (metric.name,))


def _thin_evidence(metric: MetricDiff) -> Iterator[Concern]:
    if metric.is_usage or metric.parent is None or metric.candidate is None:
        return
    before = metric.parent.measured
    after = metric.candidate.measured
    names = (metric.name,)
    pairs = metric.delta.n_paired
    if metric.is_run_level:
        is_told = metric.counts["dropped"] or metric.counts["lost"] or metric.candidate.made_from
        if after.n < before.n and not is_told:
            message = f"it rests on {plural(after.n, 'example')}, against {before.n:,} in the parent"
            yield Concern("examples_dropped", message, names)
        elif before.value is None or 2 * before.n < after.n:
            yield Concern("unchecked", "the parent has no value for it, or one from under half as many examples", names)
    elif not after.n:
        yield Concern("unchecked", "no example has a score in the candidate", names, "unscored")
    elif 2 * pairs < after.n:
        message = f"the parent has a score for only {pairs:,} of the {plural(after.n, 'example')} that have one now"
        yield Concern("unchecked", message, names)
    elif pairs < FEW_PAIRS and _fall_put_down_to_noise(metric) > _NOTABLE_FALL * abs(before.value or 0):
        did, items = ("got worse", "worse") if metric.direction else ("moved", "changed")
        message = f"it {did} by over a tenth, and {pairs} pairs are too few to put that down to noise"
        yield Concern("unchecked", message, names, items)


def _fall_put_down_to_noise(metric: MetricDiff) -> float:
    """Returns how far a score fell within noise. Where its direction is unknown, a move either way may be a fall."""
    delta = metric.delta
    if not metric.is_compared or delta.interval is None or metric.has_moved_beyond_noise:
        return 0
    return -(delta.direction_adjusted_delta or 0) if metric.direction else abs(delta.delta or 0)
