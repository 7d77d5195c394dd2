"""The concerns and notices that follow from the decision rule, for a whole metric or for a group of its examples."""

import math
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evalglass_tui.model.settings import setting_line
from evalglass_tui.number_text import distinct_numbers, rounded_outwards
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import MOVES, Diff, MetricDiff
from evalglass_tui.review.falls import Fall
from evalglass_tui.review.margins import pooled_members
from evalglass_tui.stats.estimates import is_close
from evalglass_tui.stats.losses import BOUND_LEVEL, RISK
from evalglass_tui.triage.slices.findings import Ranking
from evalglass_tui.wording import first_few, plural, three_digits

_LOG_THE_SAMPLES = "log the samples of both runs"


def fall_findings(diff: Diff, falls: Mapping[str, Fall]) -> ReviewFindings:
    """Returns a concern for each fall that matters, and a notice where one that is marked as a regression does not."""
    findings = ReviewFindings(unchecked=list(_untested_metrics(diff)))
    if unpaired := [metric.title for metric in diff.metrics.values() if metric.gap]:
        which = "every change" if len(unpaired) == len(diff.metrics) else f"the change in {first_few(unpaired)}"
        findings.notices.append(
            f"{which} is from stored figures, in an unpaired test. Logged samples give a sharper one"
        )
    for fall in falls.values():
        if fall.is_regression:
            findings.concerns.append(
                _regression(diff, fall) if fall.metric.direction else _move_of_unknown_direction(fall)
            )
        elif fall.finding != "none":
            findings.concerns.append(_inconclusive(diff, fall))
        elif fall.metric.delta.outcome == "regression" and not fall.is_negligible:
            why = f"among {len(falls):,} metrics" if fall.own_p < RISK else "on so few examples"
            size = three_digits(fall.size)
            findings.notices.append(f"{fall.metric.title} fell by {size}, which could be chance {why}")
    return findings


def _moves_in_words(fall: Fall) -> str:
    return f"{plural(fall.losses.worse, 'example')} worse and {fall.losses.better:,} better"


def _values_in_words(metric: MetricDiff) -> str:
    old, new = metric.values
    return "from {} to {}".format(*distinct_numbers(old or 0.0, new or 0.0))


def _regression(diff: Diff, fall: Fall) -> Concern:
    metric = fall.metric
    is_proven = fall.finding == "proven"
    code = "regression" if is_proven and metric.is_decisive else "informational_regression"
    message = f"by {three_digits(fall.size)}, with {_moves_in_words(fall)}, which is beyond noise"
    if fall.gap:
        message = f"by {three_digits(fall.size)}, which is beyond noise in an unpaired test of the stored figures"
    if not is_proven:
        message = f"it went {_values_in_words(metric)}, which is too far to put down to noise"
    if metric.is_usage and any(other.parent is None and not other.is_usage for other in diff.metrics.values()):
        message += ". That includes what a new scorer uses"
    return Concern(code, message, (metric.name,), "worse")


def _direction_remedy(metric: MetricDiff) -> str:
    guess = "lower" if metric.either.is_high_bad else "higher"
    return f'say whether "higher", "lower" or "none" is better, as with {setting_line("direction", guess, metric.name)}'


def _move_of_unknown_direction(fall: Fall) -> Concern:
    metric = fall.metric
    message = "that is beyond noise, and nothing says whether more of it is better or worse"
    way = "rose" if metric.change > 0 else "fell"
    return Concern("direction_unknown", message, (metric.name,), "changed", way, remedy=_direction_remedy(metric))


def _inconclusive(diff: Diff, fall: Fall) -> Concern:
    """Returns the concern that says how far a metric may have fallen, and what would settle that."""
    metric = fall.metric
    margin = fall.margins.margin
    verb, items = ("got worse", "worse") if metric.direction else ("moved", "changed")
    if fall.bound is None:
        message = f"it went {_values_in_words(metric)}, and there are no paired scores to tell that from noise"
        message += f". Its margin is {three_digits(margin)}" if margin else ""
        remedies = [_LOG_THE_SAMPLES] if metric.lacks_scores else []
    else:
        evidence, remedies = "by an unpaired test of the stored figures", [_LOG_THE_SAMPLES]
        if not fall.gap:
            worse, better = fall.losses.worse, fall.losses.better
            moves = f"{worse:,} worse and {better:,} better" if metric.direction else f"{worse + better:,} changed"
            evidence = f"with {moves} of {plural(len(fall.losses), 'example')}"
            remedies = [f"{words} in both runs{how_to_name_it(diff)}" for words in _more_evidence(fall)]
        may = "be worse" if metric.direction else "differ"
        bound = f"as much as {three_digits(fall.bound)} (a {BOUND_LEVEL:.0%} bound)"
        message = f"{evidence}, it may {may} by {bound}, and its margin is {three_digits(margin)}"
        verb = f"may have {verb}"
    enough = rounded_outwards(fall.bound if fall.is_lead and fall.bound else fall.size, upwards=True)
    wider_margin = f"set {setting_line('margin', enough, metric.name)}{approval_of(diff, metric.name)}"
    remedies.append(wider_margin if metric.direction else _direction_remedy(metric))
    return Concern("inconclusive", message, (metric.name,), items, verb, remedy=", or ".join(remedies))


def _more_evidence(fall: Fall) -> Iterator[str]:
    """Yields words for how many more examples, or repeats of each, would settle a fall."""
    losses = fall.losses
    more = losses.units_to_settle(fall.margins.margin, fall.tries)
    if more and losses.clusters is not None:
        yield f"add about {more:,} more clusters"
    elif more:
        times = math.ceil(1 + more / losses.units)
        yield f"add about {more:,} more examples (or {times:,} times the repeats, if outputs vary)"


def how_to_name_it(diff: Diff) -> str:
    """Returns words to follow advice to run the parent again, which a baseline would not notice by itself."""
    return ", naming the old version's new run with --parent" if diff.parent.ref.role == "baseline" else ""


def approval_of(diff: Diff, subject: str) -> str:
    """Returns words to follow advice to loosen a setting, which a baseline's receipt would then raise."""
    return (
        f" and promote once with --allow {shlex.quote(f'rules_changed:{subject}')}"
        if diff.parent.ref.role == "baseline"
        else ""
    )


def group_concerns(
    diff: Diff, falls: Mapping[str, Fall], rankings: Iterable[Ranking], rewritten: Mapping[str, Sequence[str]]
) -> Iterator[Concern]:
    """Yields a concern for each score that got worse in a group of examples, without regressing as a whole.

    `rewritten` is as in `ReviewFindings`.
    """

    def is_written(key: str, metric: MetricDiff, hits: int) -> bool:
        """Whether the run wrote a key. Where it does not say, it did if the key changed along with the scores."""
        worse = metric.after.row[metric.moves == MOVES.index("worse")]
        changed_too = int(diff.candidate.scores.example.is_one_of(rewritten.get(key, ()))[worse].sum())
        is_declared = key in diff.candidate.written_keys or diff.candidate.review_settings.is_varying(key)
        return is_declared or 2 * changed_too >= max(hits, 1)

    for ranking in rankings:
        fall = falls.get(ranking.metric)
        if fall is None or fall.is_regression or fall.margins.is_amount:
            continue
        for group in ranking.findings:
            # What a run itself wrote is a symptom: the examples that failed are bound to share it.
            if any(
                part.field == "output"
                or (part.field == "meta" and is_written(part.key, fall.metric, group.inside.hits))
                for part in group.conditions
            ):
                continue
            inside = group.inside
            counts = (
                f", {inside.hits:,} of {plural(inside.n, 'example')} got worse and {inside.opposite_hits or 0:,} better"
            )
            message, in_public = (
                f"where {name}{counts}, which is beyond noise"
                for name in (group.name, group.public_name(diff.candidate.input_keys))
            )
            yield Concern("group_regression", message, (ranking.metric,), "worse", public_message=in_public)


def improvement_concerns(diff: Diff | None) -> Iterator[Concern]:
    """Yields a concern unless some decisive metric improved by more than chance would explain."""
    decisive = [metric for metric in diff.metrics.values() if metric.is_decisive] if diff else []
    improved = [metric for metric in decisive if metric.has_improved]
    # Among the dozens of scores in a log, one would improve by chance, so p is corrected for their number. Gates are
    # not counted, because they are few and chosen beforehand.
    tries = max(1, sum(not metric.can_gate and metric.delta.interval is not None for metric in decisive))
    if not improved:
        which = "score" if diff and not diff.candidate.ref.features.has_verdict else "metric that can gate"
        yield Concern("no_improvement", f"an improvement is required, and no {which} shows one")
    elif all(tries * (-(metric.gap_for_the_worse or metric.losses)).p >= RISK for metric in improved):
        why = f"among {tries:,} scores" if tries > 1 else "on so few examples"
        gains = first_few(metric.title for metric in improved)
        yield Concern("no_improvement", f"an improvement is required, and the gain in {gains} could be chance {why}")


def _untested_metrics(diff: Diff) -> Iterator[str]:
    """Yields a "not checked" line for each reason why some metrics could not be tested for a regression."""
    no_direction = []
    too_few_pairs = []
    run_level = []
    for metric in diff.metrics.values():
        name = metric.title
        has_values = all(side and side.measured.n for side in (metric.parent, metric.candidate))
        held_or_improved = metric.counts["same"] + metric.counts["better"]
        if metric.is_neutral or (metric.gap and metric.direction):
            continue
        if metric.is_run_level:
            old, new = metric.values
            is_decided = metric.either.settings.margin is not None or pooled_members(diff.candidate, metric.either)
            run_level += [name] if not is_decided and (old is None or not is_close(old, new)) else []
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
