"""A comparison as a page with a column for each run, and one metric of it in full."""

from collections.abc import Sequence
from functools import partial

from rich.text import Text

from evalglass_tui.files.paths import short_path
from evalglass_tui.number_text import NO_VALUE, number, share, signed, span, timestamp
from evalglass_tui.present.badges import badge, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.comparison.cautions import cautions, doubts, letter, letters, limits, remarks
from evalglass_tui.present.drawings import Scale, interval_bar
from evalglass_tui.present.history.sentences import revision_words
from evalglass_tui.present.layout import facts, spaced, stack
from evalglass_tui.present.listing import COLUMN_TITLES, GAP, Cell, Col, Listing, Remark, Wrapped, widest
from evalglass_tui.present.metrics.names import name_column, titled
from evalglass_tui.present.runs.header import status_badge, verdict_badge
from evalglass_tui.present.text import joined, line
from evalglass_tui.review.comparison import Comparison, MetricComparison, Result
from evalglass_tui.stats.estimates import close
from evalglass_tui.stats.pairing import level_for
from evalglass_tui.stats.significance import FEW_PAIRS
from evalglass_tui.wording import first_few, is_or_are, plural

Row = int | Remark | MetricComparison
"""A number is the place of a run."""


def shown_outcome(compared: MetricComparison, place: int) -> str | None:
    """Of several with the very same value, the first is only the one that the others are measured from."""
    is_shared = sum(one.delta is not None and close(one.delta, 0) for one in compared.results.values()) > 1
    return "tied" if is_shared and compared.results[place].outcome == "best" else compared.results[place].outcome


def _has_a_gap(compared: MetricComparison) -> bool:
    """With none, being best may be luck, so it is not shown in green."""
    return any(result.outcome == "behind" for result in compared.results.values())


def result_text(compared: MetricComparison, place: int, trusted: bool, with_interval: bool = True) -> Text:
    if place not in compared.results:
        return line((NO_VALUE, "muted"))
    measured = compared.results[place].measured
    outcome = shown_outcome(compared, place)
    interval = (f"({span(measured.interval)})", "muted") if with_interval and measured.interval else None
    value = number(measured.value), "strong" if outcome == "best" else ""
    return joined(" ", value, interval, (outcome, tone(outcome, trusted and _has_a_gap(compared))) if outcome else None)


def shared_count(compared: MetricComparison) -> str:
    return NO_VALUE if compared.metric.is_run_level else f"{compared.n_common:,}"


def headline(comparison: Comparison) -> str:
    """Who is behind in which score. Cost and time are left to the table, unless there is nothing else."""
    ranked = [m for m in comparison.metrics.values() if any(one.outcome for one in m.results.values())]
    scores = [compared for compared in ranked if not compared.metric.is_usage] or ranked
    if not scores:
        return "No metric can be compared."
    runs_behind: dict[str, list[int]] = {}
    for place in range(len(comparison.runs)):
        behind = [m.metric.name for m in scores if place in m.results and m.results[place].outcome == "behind"]
        if behind or all(place in m.results for m in scores):
            runs_behind.setdefault(first_few(behind, 2), []).append(place)
    leaders = runs_behind.pop("", [])
    sentences = [f"{letters(runs)} {is_or_are(len(runs))} behind in {names}." for names, runs in runs_behind.items()]
    if not sentences and (most := max(compared.n_common for compared in scores)) < FEW_PAIRS:
        sentences = [f"{most} shared examples are too few to tell the runs apart."]
    elif not sentences:
        sentences = ["No run is behind the best in any score, beyond noise."]
    elif leaders:
        sentences.insert(0, f"{letters(leaders)} {'leads' if len(leaders) == 1 else 'lead'}.")
    return " ".join([*sentences, *(["But see the cautions."] if cautions(comparison) else [])])


def run_label(comparison: Comparison, place: int, is_public: bool = False) -> str:
    """Returns its id, and the name of its file where nothing else tells it from another."""
    names = [(is_public and run.public_name) or run.run_id for run in comparison.runs]
    told_by = [(name, timestamp(run.ref.made)) for name, run in zip(names, comparison.runs, strict=True)]
    name = names[place]
    file = comparison.runs[place].ref.shown_path.name
    return f"{name} ({file})" if told_by.count(told_by[place]) > 1 and file != name else name


def _run_words(comparison: Comparison, place: int) -> Text:
    run = comparison.runs[place]
    made = (timestamp(run.ref.made), "muted") if run.ref.made else ("the baseline", "muted")
    commit = revision_words(comparison.revisions[place], with_subject=False)
    return joined("  ", run_label(comparison, place), made, verdict_badge(run), status_badge(run), commit)


def _columns(comparison: Comparison, with_intervals: bool) -> list[Col]:
    metrics = comparison.metrics.values()
    places = range(len(comparison.runs))
    texts = ([result_text(compared, place, False, with_intervals) for compared in metrics] for place in places)
    return [
        name_column((compared.metric for compared in metrics), narrow=60 if with_intervals else 20),
        Col("n", widest(map(shared_count, metrics), 1), align="right"),
        *(Col(letter(place), widest(own, 2, 80)) for place, own in enumerate(texts)),
    ]


def full_width(comparison: Comparison) -> int:
    """What it takes to show every interval."""
    return sum(column.width + GAP for column in _columns(comparison, with_intervals=True))


def comparison_listing(comparison: Comparison, with_intervals: bool = True, with_paths: bool = True) -> Listing[Row]:
    places = range(len(comparison.runs))
    metrics = list(comparison.metrics.values())
    trusted = not doubts(comparison)

    def cells(row: Row) -> Sequence[Cell]:
        if isinstance(row, MetricComparison):
            own = (result_text(row, place, trusted, with_intervals) for place in places)
            return [lambda width: titled(row.metric, width=width), shared_count(row), *own]
        if isinstance(row, Remark):
            return [row.cell]
        path = (short_path(comparison.runs[row].ref.shown_path), "muted") if with_paths else None
        return [Wrapped(line((letter(row), "key")), joined("  ", _run_words(comparison, row), path))]

    columns = _columns(comparison, with_intervals)
    sections: list[tuple[str, Sequence[Row]]] = [
        ("", list(places)),
        ("", [Remark("warning", words) for words in doubts(comparison)]),
        (COLUMN_TITLES, metrics),
        ("Cautions", [Remark("warning", words) for words in limits(comparison)]),
        ("", [Remark("notice", words) for words in remarks(comparison)]),
    ]
    opening = line((headline(comparison), "strong"))
    banner = line((f"{len(places):,} runs, on the examples that count in all of them", "muted"))
    return Listing(
        columns,
        sections,
        cells,
        key=row_key,
        sideways=not with_intervals,
        banner=lambda width: banner,
        is_page=True,
        opening=opening,
    )


def row_key(row: Row) -> object:
    return row.metric.name if isinstance(row, MetricComparison) else row


def metric_in_full(comparison: Comparison, compared: MetricComparison) -> Piece:
    results = compared.results
    trusted = not doubts(comparison)
    intervals = [one.measured.interval for one in results.values() if one.measured.interval]
    values = [one.measured.value for one in results.values()]
    scale = Scale.around(values, intervals=intervals)

    def cells(place: int) -> list[Cell]:
        measured = results[place].measured
        outcome = shown_outcome(compared, place)
        return [
            (letter(place), "key"),
            (number(measured.value), "strong"),
            partial(interval_bar, measured.value, measured.interval, None, scale, tone="accent"),
            span(measured.interval),
            badge(outcome, trusted and _has_a_gap(compared)) if outcome else None,
            against_best(results[place]),
            f"{measured.n:,}/{measured.total:,}",
        ]

    level = share(level_for(len(results)))
    columns = [
        Col("", 2),
        Col("value", widest(map(number, values), 5), align="right"),
        Col("", 9, 30, drop=2),
        Col("95% interval", widest(map(span, intervals), 12)),
        Col("", 8),
        Col(f"from the best ({level})", widest(map(against_best, results.values()), 22, 60)),
        Col("shared", widest((f"{r.measured.n:,}/{r.measured.total:,}" for r in results.values()), 6), drop=1),
    ]
    way = (compared.direction or "direction unknown").replace("_", " ")
    differing = f", and the runs disagree on {plural(len(compared.disagreements), 'example')}"
    title = line(
        titled(compared.metric, "strong"), (f"  {way}{'' if compared.metric.is_run_level else differing}", "muted")
    )
    return stack(title, Listing(columns, [("", list(results))], cells))


def against_best(result: Result) -> str:
    return f"{signed(result.delta)} ({span(result.interval)})" if result.interval else ""


def row_detail(comparison: Comparison, row: Row) -> Piece:
    if isinstance(row, MetricComparison):
        return metric_in_full(comparison, row)
    if isinstance(row, Remark):
        return line(row.words)
    run = comparison.runs[row]
    others = comparison.runs
    own = ((name, one.shown) for name, one in run.settings.items() if any(o.settings.get(name) != one for o in others))
    return spaced(stack(_run_words(comparison, row), line((str(run.ref.shown_path), "muted"))), facts(own))
