"""Whether two runs have enough in common for "no regression" to mean anything."""

from collections.abc import Iterator

from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.stats.estimates import close
from evalglass_tui.stats.significance import FEW_PAIRS
from evalglass_tui.wording import plural

_NOTABLE_FALL = 0.1
"""As a share of the parent's value."""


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
    before, after, names = metric.parent.measured, metric.candidate.measured, (metric.name,)
    pairs = metric.delta.n_paired
    if metric.is_figure:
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
