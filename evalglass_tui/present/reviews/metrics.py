"""One metric in two runs: as a row, and in full."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import NO_VALUE, number, p_value, signed, span, told_apart
from evalglass_tui.present.badges import badge, glyph, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import Axis, Scale, Tally, interval_bar
from evalglass_tui.present.history.sentences import extent
from evalglass_tui.present.layout import SideBySide, bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, widest
from evalglass_tui.present.metrics.names import metric_name, name_column, titled
from evalglass_tui.present.metrics.slices import figures_words
from evalglass_tui.present.text import joined, line
from evalglass_tui.privacy import is_label, is_secret_name
from evalglass_tui.review.advice import FlakyMovers
from evalglass_tui.review.diff import MOVES, REAL_MOVES, Diff, MetricDiff
from evalglass_tui.review.review import Review
from evalglass_tui.stats.significance import POWER
from evalglass_tui.triage.slices.findings import Ranking, Slice
from evalglass_tui.wording import first_few, listed, plural

OUTCOMES = {
    "improvement": "improvement",
    "regression": "regression",
    "within_noise": "within noise",
    "unresolved": "too few pairs",
    "not_comparable": "not comparable",
    "direction_unknown": "no direction",
}

WORSE_TITLE = "Where it got worse"


def regressions_first(diff: Diff) -> list[MetricDiff]:
    return sorted(diff.metrics.values(), key=lambda m: (m.delta.outcome != "regression", not m.can_gate, m.is_usage))


def value_of(side: Metric | None) -> str:
    return number(side.measured.value) if side else NO_VALUE


def moves_words(counts: Mapping[str, int], trusted: bool = True) -> Text:
    return joined(", ", *((f"{counts[move]:,} {move}", tone(move, trusted)) for move in REAL_MOVES if counts.get(move)))


def moves_in_brief(counts: Mapping[str, int], trusted: bool = True) -> Text:
    return joined(" ", *(line(glyph(move, trusted), f"{counts[move]:,}") for move in REAL_MOVES if counts.get(move)))


def outcome_badge(metric: MetricDiff, trusted: bool = True) -> Text:
    outcome = metric.delta.outcome
    if metric.is_run_level and metric.is_compared:
        return badge(outcome, trusted, "not tested")
    is_sure = outcome == "within_noise" and metric.has_moved_beyond_noise
    return badge(outcome, trusted, "negligible" if is_sure and metric.either.negligible_change else OUTCOMES[outcome])


def values_of(metric: MetricDiff) -> tuple[str, str]:
    old, new = (side.measured.value if side else None for side in (metric.parent, metric.candidate))
    return (number(old), number(new)) if old is None or new is None else told_apart(old, new)


def _around_zero(metric: MetricDiff) -> Scale:
    interval = metric.delta.interval
    reach = max(abs(interval.lower), abs(interval.upper)) if interval else abs(metric.delta.delta or 0)
    reach = max(reach, 0.05 if metric.candidate and metric.candidate.is_binary else 0) or 1.0
    return Scale(-reach, reach)


def diff_columns(diff: Diff) -> list[Col]:
    metrics = diff.metrics.values()
    names = name_column((metric.either for metric in metrics), narrow=16, indent=2)
    return [
        replace(names, title="Metrics", drop=3),
        Col("parent", widest((values_of(m)[0] for m in metrics), 6), align="right", drop=2),
        Col("now", widest((values_of(m)[1] for m in metrics), 3), align="right"),
        Col("delta", widest((signed(m.delta.delta) for m in metrics), 5), align="right"),
        Col("┃ zero", 9, 25, drop=5),
        Col("95% interval", widest((span(m.delta.interval) for m in metrics), 12), drop=1),
        Col("pairs", widest((f"{m.delta.n_paired:,}" for m in metrics), 5), align="right", drop=6),
        Col("outcome", widest((OUTCOMES[m.delta.outcome] for m in metrics), 7)),
        Col("items", 10, widest((moves_words(m.counts) for m in metrics), 10, 80), drop=4),
    ]


def diff_cells(metric: MetricDiff, trusted: bool) -> list[Cell]:
    delta = metric.delta
    outcome = outcome_badge(metric, trusted)
    words = moves_words(metric.counts, trusted) or line(("no move" if delta.n_paired else "", "muted"))
    (old, new), style = values_of(metric), "strong" if delta.outcome == "regression" else ""
    return [
        lambda width: line(outcome[:2], titled(metric.either, style, width - 2)),
        old,
        (new, "strong"),
        signed(delta.delta),
        partial(
            interval_bar, delta.delta, delta.interval, 0.0, _around_zero(metric), tone=tone(delta.outcome, trusted)
        ),
        span(delta.interval),
        f"{delta.n_paired:,}",
        outcome[2:],
        lambda width: words if words.cell_len <= width else moves_in_brief(metric.counts, trusted),
    ]


def cautions(metric: MetricDiff) -> Iterator[str]:
    if metric.significance.false_certainty and not metric.is_usage:
        yield f"The interval has no width only because all {metric.delta.n_paired} pairs moved alike; that is too few."


def delta_notes(diff: Diff) -> list[str]:
    """For a reader who subtracts the two values and gets something else."""
    puzzling = any(metric.delta_is_not_the_difference for metric in diff.metrics.values())
    return ["Each delta is the mean change of the items that count in both runs."] if puzzling else []


def flaky_words(found: FlakyMovers) -> str:
    moves = {"worse": found.worse, "better": found.better}
    shares = listed([f"{share.flaky:,} of {share.of:,} that got {move}" for move, share in moves.items() if share.of])
    still = " They count like any other." if found.worse.flaky + found.better.flaky else ""
    return f"Items known to be flaky, over {extent(found.history)}: {shares}.{still}"


def _advice(diff: Diff, metric: MetricDiff) -> Piece:
    found = metric.significance
    test = None
    if metric.delta.outcome == "not_comparable":
        return None
    if found.p is not None:
        name = "exact, on the flips" if found.test == "exact_flips" else "paired t"
        test = f"{p_value(found.p)} ({name})"
    adjusted = diff.adjusted_p.get(metric.name)
    return section(
        "Advice",
        facts(
            [
                ("p", test),
                (
                    "adjusted p",
                    None
                    if adjusted is None
                    else f"{p_value(adjusted)} (Holm, {plural(len(diff.adjusted_p), 'metric')})",
                ),
                (
                    "can detect",
                    None if found.detectable is None else f"±{number(found.detectable)} at {POWER:.0%} power",
                ),
            ]
        ),
    )


def _side(side: Metric | None, trusted: bool) -> Text:
    if side is None:
        return line(("not in this run", "muted"))
    measured = side.measured
    figures = f"{number(measured.value)} ({span(measured.interval)}, n = {measured.n:,} of {measured.total:,})  "
    return line(figures, badge(side.effective_result, trusted) if side.effective_result else None)


def metric_diff_detail(diff: Diff, metric: MetricDiff) -> Piece:
    delta = metric.delta
    counts = metric.counts
    trusted = diff.trusted
    figures = f"  {signed(delta.delta)} ({span(delta.interval)}) over {plural(delta.n_paired, 'pair')}"
    if left_out := counts["lost"] + counts["dropped"]:
        figures += f", without {left_out:,} lost or dropped"
    rows = [(move, counts[move], tone(move, trusted)) for move in MOVES if counts[move]]
    axis = Axis(delta.delta, delta.interval, 0.0, _around_zero(metric), tone(delta.outcome, trusted))
    return spaced(
        stack(
            line(titled(metric.either, "strong"), "  ", outcome_badge(metric, trusted), figures),
            facts([("parent", _side(metric.parent, trusted)), ("candidate", _side(metric.candidate, trusted))]),
            *(bullet(("▲", "warn"), caution) for caution in cautions(metric)),
        ),
        SideBySide(
            [
                section("Items", Tally(rows, len(metric.moves)) if rows else None),
                _advice(diff, metric),
                section("Change, on the same examples", None if delta.delta is None else axis),
            ],
            least_width=36,
        ),
    )


class WorseFinding(NamedTuple):
    ranking: Ranking
    found: Slice


def worse_sentence(review: Review, finding: WorseFinding, is_public: bool = False) -> Text:
    ranking, found = finding
    name = _public_name(found, review.candidate.input_keys) if is_public else found.name
    where = " got worse where " if found is ranking.finding else " also got worse where "
    return line(
        metric_name(review.candidate, ranking.metric), where, (name, "strong"), f": {figures_words(ranking, found)}"
    )


def _public_name(found: Slice, input_keys: tuple[str, ...]) -> str:
    """Names a slice for a comment: never by an example's text, and by metadata only where that reads as a label."""
    if found.is_in_text:
        return f"the {found.conditions[0].field}s have something in common, which evalglass-tui diff names"
    keys = [condition.key for condition in found.conditions]
    if not all(map(is_label, keys)):
        return "the metadata shares a value, which evalglass-tui diff names"
    is_private = any(key.startswith(input_keys) or is_secret_name(key) for key in keys)
    if is_private or not all(is_label(condition.value) for condition in found.conditions):
        return f"the examples are alike in {listed(keys)}, as evalglass-tui diff shows"
    return found.name


def worse_notes(review: Review, is_public: bool = False) -> Iterator[str]:
    """Of the metrics with no finding, and of what the search left out. A reason may quote a file, so is not public."""
    title = review.candidate.metric_title
    tested = [ranking for ranking in review.worse if not ranking.why_untested]
    if calm := [title(ranking.metric) for ranking in tested if not ranking.findings and not ranking.is_text_untested]:
        yield f"Among the items that got worse in {first_few(calm)}, nothing stands out."
    if unread := [title(ranking.metric) for ranking in tested if ranking.is_text_untested]:
        yield f"Of the items that got worse in {first_few(unread)}, only the metadata was tested."
    untested: dict[str, list[str]] = {}
    for ranking in review.worse:
        if ranking.why_untested:
            untested.setdefault("" if is_public else ranking.why_untested, []).append(title(ranking.metric))
    yield from (f"No slice of {first_few(names)} was tested. {why}".strip() for why, names in untested.items())
    limits = dict.fromkeys(limit for ranking in review.worse for limit in ranking.limits)
    yield from ["That search had limits, which evalglass-tui diff states."] if limits and is_public else limits


def worse_findings(review: Review) -> list[WorseFinding]:
    return [WorseFinding(ranking, found) for ranking in review.worse for found in ranking.findings]
