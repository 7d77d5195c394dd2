"""One metric in two runs, as a row and in full, and the groups of examples in which it got worse."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import NO_VALUE, distinct_numbers, number, p_value, signed, span
from evalglass_tui.present.badges import badge, glyph, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Axis, Scale, Tally
from evalglass_tui.present.history.sentences import extent_words
from evalglass_tui.present.layout import SideBySide, bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, widest
from evalglass_tui.present.metrics.names import label_and_name, metric_name, name_column
from evalglass_tui.present.metrics.slices import figures_words
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.review.advice import FlakyMovers
from evalglass_tui.review.diff import MOVES, REAL_MOVES, Diff, MetricDiff
from evalglass_tui.review.falls import Fall
from evalglass_tui.review.review import Review
from evalglass_tui.review.standing import standing
from evalglass_tui.stats.losses import BOUND_LEVEL
from evalglass_tui.stats.significance import POWER
from evalglass_tui.triage.slices.findings import Ranking, Slice
from evalglass_tui.wording import first_few, join_with_and, plural

_AT_A_GLANCE = 30

WORSE_TITLE = "Where it got worse"


def regressions_first(diff: Diff, falls: Mapping[str, Fall]) -> list[MetricDiff]:
    """Returns a diff's metrics in order of urgency: falls first, then those that can gate, and usage last.

    Among more than can be taken in at a glance, the leads and the largest moves come before the rest.
    """
    is_long = len(diff.metrics) > _AT_A_GLANCE

    def rank(metric: MetricDiff) -> tuple[float, ...]:
        fall = falls.get(metric.name)
        state, _ = standing(metric, fall)
        urgency = state != "regression", state != "inconclusive", not metric.can_gate, metric.is_usage
        if not (is_long and fall):
            return *urgency, True, True, 0.0
        return (
            *urgency,
            not fall.is_lead,
            not metric.has_moved_beyond_noise,
            -abs(fall.size) / (fall.margins.margin or 1),
        )

    return sorted(diff.metrics.values(), key=rank)


def value_of(side: Metric | None) -> str:
    return number(side.measured.value) if side else NO_VALUE


def moves_words(counts: Mapping[str, int], trusted: bool = True) -> Text:
    """Returns how many items made each move, as in "3 worse, 1 better"."""
    return join_parts(
        ", ", *((f"{counts[move]:,} {move}", tone(move, trusted)) for move in REAL_MOVES if counts.get(move))
    )


def moves_in_brief(counts: Mapping[str, int], trusted: bool = True) -> Text:
    """Returns how many items made each move, with a glyph in place of each word."""
    return join_parts(
        " ", *(line(glyph(move, trusted), f"{counts[move]:,}") for move in REAL_MOVES if counts.get(move))
    )


def outcome_badge(metric: MetricDiff, fall: Fall | None, trusted: bool = True) -> Text:
    state, words = standing(metric, fall)
    return badge(state, trusted, words)


def values_of(metric: MetricDiff) -> tuple[str, str]:
    """Returns a metric's values in the parent and the candidate, with enough digits to tell them apart."""
    old, new = metric.values
    return (number(old), number(new)) if old is None or new is None else distinct_numbers(old, new)


def pairs_of(metric: MetricDiff) -> str:
    return "unpaired" if metric.gap else f"{metric.delta.n_paired:,}"


def _change_drawn(metric: MetricDiff, fall: Fall | None, trusted: bool) -> Axis:
    """Returns the drawing of a metric's change, with zero in its middle and its margin on the worse side."""
    interval = metric.delta.interval
    change = metric.change if fall else metric.delta.delta
    margin = metric.worse_sign * fall.margins.margin if fall and fall.margins.margin else None
    reach = max(abs(interval.lower), abs(interval.upper)) if interval else abs(change or 0)
    least_reach = 0.05 if metric.candidate and metric.candidate.is_binary else 0
    reach = max(reach, least_reach, abs(margin or 0)) or 1.0
    return Axis(change, interval, 0.0, Scale(-reach, reach), tone(standing(metric, fall)[0], trusted), margin)


def diff_columns(diff: Diff, falls: Mapping[str, Fall]) -> list[Col]:
    metrics = diff.metrics.values()
    names = name_column((metric.either for metric in metrics), narrow=16, indent=2)
    return [
        replace(names, title="Metrics", drop_order=3),
        Col("parent", widest((values_of(m)[0] for m in metrics), 6), align="right", drop_order=2),
        Col("now", widest((values_of(m)[1] for m in metrics), 3), align="right"),
        Col("change", widest((signed(m.delta.delta) for m in metrics), 6), align="right"),
        Col("╎margin ┃0", 11, 25, drop_order=5),
        Col("95% interval", widest((span(m.delta.interval) for m in metrics), 12), drop_order=1),
        Col("pairs", widest(map(pairs_of, metrics), 5), align="right", drop_order=6),
        Col("outcome", widest((standing(m, falls.get(m.name))[1] for m in metrics), 7)),
        Col("items", 10, widest((moves_words(m.counts) for m in metrics), 10, 80), drop_order=4),
    ]


def diff_cells(metric: MetricDiff, fall: Fall | None, trusted: bool) -> list[Cell]:
    """Returns a metric's row, with a cell for each of `diff_columns`."""
    delta = metric.delta
    outcome = outcome_badge(metric, fall, trusted)
    no_moves = "not logged" if metric.gap else "no move" if delta.n_paired else ""
    moves = moves_words(metric.counts, trusted) or line((no_moves, "muted"))
    old, new = values_of(metric)
    style = "strong" if fall and fall.is_regression else ""
    # The badge is split: its glyph goes before the metric's name, and its word in the outcome column.
    return [
        lambda width: line(outcome[:2], label_and_name(metric.either, style, width - 2)),
        old,
        (new, "strong"),
        signed(delta.delta),
        _change_drawn(metric, fall, trusted),
        span(delta.interval),
        pairs_of(metric),
        outcome[2:],
        lambda width: moves if moves.cell_len <= width else moves_in_brief(metric.counts, trusted),
    ]


def cautions(metric: MetricDiff) -> Iterator[str]:
    """Yields a warning if the interval of a metric's change looks more certain than it is."""
    if metric.significance.false_certainty and not metric.is_usage:
        yield f"The interval has no width only because all {metric.delta.n_paired} pairs moved alike; that is too few."


def delta_notes(diff: Diff) -> list[str]:
    """Returns a note on what a delta is, if a reader who subtracts a metric's two values would get something else."""
    puzzling = any(metric.delta_differs_from_value_gap for metric in diff.metrics.values())
    return ["Each change is the mean over the items that count in both runs."] if puzzling else []


def flaky_words(flaky: FlakyMovers) -> str:
    """Returns a sentence on how many of the items that moved are known to be flaky."""
    moves = {"worse": flaky.worse, "better": flaky.better}
    shares = join_with_and(
        [f"{share.flaky:,} of {share.of:,} that got {move}" for move, share in moves.items() if share.of]
    )
    reminder = " They count like any other." if flaky.worse.flaky + flaky.better.flaky else ""
    return f"Items known to be flaky, over {extent_words(flaky.history)}: {shares}.{reminder}"


def _advice_section(metric: MetricDiff) -> Piece:
    """Returns a metric's p-value and the smallest change that could be detected. They are advice only."""
    significance = metric.significance
    if metric.delta.outcome == "not_comparable":
        return None
    rows = []
    if significance.p is not None:
        test = "exact, on the flips" if significance.test == "exact_flips" else "paired t"
        rows.append(("p", f"{p_value(significance.p)} ({test})"))
    if significance.detectable is not None:
        rows.append(("can detect", f"±{number(significance.detectable)} at {POWER:.0%} power"))
    return section("Advice", facts(rows))


def _side_summary(side: Metric | None, trusted: bool) -> Text:
    """Returns a metric's value, interval, size and gate result in one of the two runs."""
    if side is None:
        return line(("not in this run", "muted"))
    measured = side.measured
    figures = f"{number(measured.value)} ({span(measured.interval)}, n = {measured.n:,} of {measured.total:,})  "
    return line(figures, badge(side.effective_result, trusted) if side.effective_result else None)


def _decision_words(fall: Fall) -> str:
    """Returns how far a metric may have fallen, and how far it may fall."""
    margin = number(fall.margins.margin) + (" (a lead score)" if fall.is_lead else "")
    if fall.bound is None or not fall.has_moved:
        return margin
    if fall.bound <= 0:
        return f"{margin}; a fall is ruled out ({BOUND_LEVEL:.0%} bound)"
    verb = "be worse" if fall.metric.direction else "have moved"
    return f"{margin}; it may {verb} by up to {number(fall.bound)} ({BOUND_LEVEL:.0%} bound)"


def metric_diff_detail(diff: Diff, metric: MetricDiff, fall: Fall | None) -> Piece:
    delta = metric.delta
    counts = metric.counts
    trusted = diff.trusted
    source = "from stored figures, unpaired" if metric.gap else f"over {plural(delta.n_paired, 'pair')}"
    figures = f"  {signed(delta.delta)} ({span(delta.interval)}) {source}"
    if left_out := counts["lost"] + counts["dropped"]:
        figures += f", without {left_out:,} lost or dropped"
    rows = [(move, counts[move], tone(move, trusted)) for move in MOVES if counts[move] and not metric.lacks_scores]
    axis = _change_drawn(metric, fall, trusted)
    return spaced(
        stack(
            line(label_and_name(metric.either, "strong"), "  ", outcome_badge(metric, fall, trusted), figures),
            facts(
                [
                    ("parent", _side_summary(metric.parent, trusted)),
                    ("candidate", _side_summary(metric.candidate, trusted)),
                    *([("margin", _decision_words(fall))] if fall else []),
                    *([("p of a fall", f"{p_value(fall.p)}, one-sided and corrected")] if fall and fall.p < 1 else []),
                ]
            ),
            *(bullet(("▲", "warn"), caution) for caution in cautions(metric)),
        ),
        SideBySide(
            [
                section("Items", Tally(rows, len(metric.moves)) if rows else None),
                _advice_section(metric),
                section(
                    "Change" if metric.gap else "Change, on the same examples", None if delta.delta is None else axis
                ),
            ],
            least_width=36,
        ),
    )


class WorseFinding(NamedTuple):
    """A slice of the examples in which a metric got worse, with the ranking that it comes from."""

    ranking: Ranking
    finding: Slice


def worse_sentence(review: Review, finding: WorseFinding, is_public: bool = False) -> Text:
    """Returns a sentence on where a metric got worse. With `is_public`, it is fit for a pull request comment."""
    ranking, group = finding
    name = group.public_name(review.candidate.input_keys) if is_public else group.name
    where = " got worse where " if group is ranking.finding else " also got worse where "
    return line(
        metric_name(review.candidate, ranking.metric), where, (name, "strong"), f": {figures_words(ranking, group)}"
    )


def worse_notes(review: Review, is_public: bool = False) -> Iterator[str]:
    """Yields sentences on the metrics in which no worse slice was found, and on what the search left out.

    A reason may quote a file, so reasons are left out with `is_public`.
    """
    title = review.candidate.metric_title
    tested = [ranking for ranking in review.worse if not ranking.why_untested]
    without_findings = [
        title(ranking.metric) for ranking in tested if not ranking.findings and not ranking.is_text_untested
    ]
    if without_findings:
        yield f"Among the items that got worse in {first_few(without_findings)}, nothing stands out."
    metadata_only = [title(ranking.metric) for ranking in tested if ranking.is_text_untested]
    if metadata_only:
        yield f"Of the items that got worse in {first_few(metadata_only)}, only the metadata was tested."
    untested_by_reason: dict[str, list[str]] = {}
    for ranking in review.worse:
        if ranking.why_untested:
            why = "" if is_public else ranking.why_untested
            untested_by_reason.setdefault(why, []).append(title(ranking.metric))
    for why, names in untested_by_reason.items():
        yield f"No slice of {first_few(names)} was tested. {why}".strip()
    limits = dict.fromkeys(limit for ranking in review.worse for limit in ranking.limits)
    if limits and is_public:
        yield "That search had limits, which evalglass-tui diff states."
    else:
        yield from limits


def worse_findings(review: Review) -> list[WorseFinding]:
    return [WorseFinding(ranking, group) for ranking in review.worse for group in ranking.findings]
