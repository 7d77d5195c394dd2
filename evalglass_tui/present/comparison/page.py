"""A comparison as a page with a column for each run, and one metric of it in full."""

from collections.abc import Sequence

from rich.text import Text

from evalglass_tui.files.paths import short_path
from evalglass_tui.number_text import NO_VALUE, number, share, signed, span, timestamp
from evalglass_tui.present.badges import badge, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.comparison.cautions import cautions, doubts, evidence_limits, letter, letters, remarks
from evalglass_tui.present.drawings import Axis, Scale
from evalglass_tui.present.history.sentences import revision_words
from evalglass_tui.present.layout import facts, spaced, stack
from evalglass_tui.present.listing import COLUMN_TITLES, GAP, Cell, Col, Listing, Remark, Wrapped, widest
from evalglass_tui.present.metrics.names import label_and_name, name_column
from evalglass_tui.present.runs.header import status_badge, verdict_badge
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.review.comparison import Comparison, MetricComparison, Result
from evalglass_tui.stats.pairing import bonferroni_level
from evalglass_tui.stats.significance import FEW_PAIRS
from evalglass_tui.wording import first_few, is_or_are, plural

Row = int | Remark | MetricComparison
"""A row of the page. A number is the position of a run in the comparison."""


def _shown_outcome(compared: MetricComparison, place: int) -> str | None:
    """Returns the outcome to show for a run. Only a winner is called best: otherwise its mean may be luck."""
    outcome = compared.results[place].outcome
    return "tied" if outcome == "best" and compared.winner is None else outcome


def result_text(compared: MetricComparison, place: int, trusted: bool, with_interval: bool = True) -> Text:
    """Returns the cell of one run in one metric: its value, interval and outcome."""
    if place not in compared.results:
        return line((NO_VALUE, "muted"))
    measured = compared.results[place].measured
    outcome = _shown_outcome(compared, place)
    interval = (f"({span(measured.interval)})", "muted") if with_interval and measured.interval else None
    value = number(measured.value), "strong" if outcome == "best" else ""
    outcome_word = (outcome, tone(outcome, trusted)) if outcome else None
    return join_parts(" ", value, interval, outcome_word)


def shared_count(compared: MetricComparison) -> str:
    """Returns the number of examples that count in every run, as text."""
    return NO_VALUE if compared.metric.is_run_level else f"{compared.n_common:,}"


def headline(comparison: Comparison) -> str:
    """Returns the sentences that say which runs lead, and which are behind in which score.

    Cost and time are left to the table, unless there is nothing else.
    """
    ranked = [m for m in comparison.metrics.values() if any(result.outcome for result in m.results.values())]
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
    most_shared = max(compared.n_common for compared in scores)
    if not sentences and most_shared < FEW_PAIRS and not any(compared.is_unpaired for compared in scores):
        sentences = [f"{most_shared} shared examples are too few to tell the runs apart."]
    elif not sentences:
        sentences = ["No run is behind another in any score, beyond noise."]
    elif leaders:
        sentences.insert(0, f"{letters(leaders)} {'leads' if len(leaders) == 1 else 'lead'}.")
    if cautions(comparison):
        sentences.append("But see the cautions.")
    return " ".join(sentences)


def run_label(comparison: Comparison, place: int, is_public: bool = False) -> str:
    """Returns a run's id, with the name of its file where nothing else tells it from another run."""
    names = [(is_public and run.public_name) or run.run_id for run in comparison.runs]
    names_and_times = [(name, timestamp(run.ref.made_at)) for name, run in zip(names, comparison.runs, strict=True)]
    name = names[place]
    file = comparison.runs[place].ref.shown_path.name
    return f"{name} ({file})" if names_and_times.count(names_and_times[place]) > 1 and file != name else name


def _run_words(comparison: Comparison, place: int) -> Text:
    run = comparison.runs[place]
    made = (timestamp(run.ref.made_at), "muted") if run.ref.made_at else ("the baseline", "muted")
    commit = revision_words(comparison.revisions[place], with_subject=False)
    return join_parts("  ", run_label(comparison, place), made, verdict_badge(run), status_badge(run), commit)


def _columns(comparison: Comparison, with_intervals: bool) -> list[Col]:
    metrics = comparison.metrics.values()
    places = range(len(comparison.runs))
    texts = ([result_text(compared, place, False, with_intervals) for compared in metrics] for place in places)
    return [
        name_column((compared.metric for compared in metrics), narrow=60 if with_intervals else 20),
        Col("n", widest(map(shared_count, metrics), 1), align="right"),
        *(Col(letter(place), widest(cells, 2, 80)) for place, cells in enumerate(texts)),
    ]


def full_width(comparison: Comparison) -> int:
    """Returns the width that the page needs to show every interval."""
    return sum(column.width + GAP for column in _columns(comparison, with_intervals=True))


def comparison_listing(comparison: Comparison, with_intervals: bool = True, with_paths: bool = True) -> Listing[Row]:
    places = range(len(comparison.runs))
    metrics = list(comparison.metrics.values())
    trusted = not doubts(comparison)

    def cells(row: Row) -> Sequence[Cell]:
        if isinstance(row, MetricComparison):
            results = (result_text(row, place, trusted, with_intervals) for place in places)
            return [lambda width: label_and_name(row.metric, width=width), shared_count(row), *results]
        if isinstance(row, Remark):
            return [row.cell]
        path = (short_path(comparison.runs[row].ref.shown_path), "muted") if with_paths else None
        return [Wrapped(line((letter(row), "key")), join_parts("  ", _run_words(comparison, row), path))]

    columns = _columns(comparison, with_intervals)
    sections: list[tuple[str, Sequence[Row]]] = [
        ("", list(places)),
        ("", [Remark("warning", words) for words in doubts(comparison)]),
        (COLUMN_TITLES, metrics),
        ("Cautions", [Remark("warning", words) for words in evidence_limits(comparison)]),
        ("", [Remark("notice", words) for words in remarks(comparison)]),
    ]
    opening = line((headline(comparison), "strong"))
    basis = "on the examples that count in all of them" if comparison.has_item_scores else "by their stored figures"
    banner = line((f"{len(places):,} runs, {basis}", "muted"))
    return Listing(
        columns,
        sections,
        cells,
        key=_row_key,
        sideways=not with_intervals,
        banner=lambda width: banner,
        is_page=True,
        opening=opening,
    )


def _row_key(row: Row) -> object:
    return row.metric.name if isinstance(row, MetricComparison) else row


def compared_metric_detail(comparison: Comparison, compared: MetricComparison) -> Piece:
    """Returns one metric's table, with a row for each run: its value, its interval and its gap from the best."""
    results = compared.results
    trusted = not doubts(comparison)
    intervals = [result.measured.interval for result in results.values() if result.measured.interval]
    values = [result.measured.value for result in results.values()]
    scale = Scale.around(values, intervals=intervals)

    def cells(place: int) -> list[Cell]:
        measured = results[place].measured
        outcome = _shown_outcome(compared, place)
        return [
            (letter(place), "key"),
            (number(measured.value), "strong"),
            Axis(measured.value, measured.interval, None, scale, tone="accent"),
            span(measured.interval),
            badge(outcome, trusted) if outcome else None,
            gap_from_best(results[place]),
            f"{measured.n:,}/{measured.total:,}",
        ]

    level = share(bonferroni_level(len(results)))
    columns = [
        Col("", 2),
        Col("value", widest(map(number, values), 5), align="right"),
        Col("", 9, 30, drop_order=2),
        Col("95% interval", widest(map(span, intervals), 12)),
        Col("", 8),
        Col(f"from the top ({level})", widest(map(gap_from_best, results.values()), 22, 60)),
        Col(
            "n" if compared.metric.is_run_level else "shared",
            widest((f"{r.measured.n:,}/{r.measured.total:,}" for r in results.values()), 6),
            drop_order=1,
        ),
    ]
    direction = (compared.direction or "direction unknown").replace("_", " ")
    differing = f", and the runs disagree on {plural(len(compared.disagreements), 'example')}"
    subtitle = direction if compared.metric.is_run_level else direction + differing
    title = line(label_and_name(compared.metric, "strong"), (f"  {subtitle}", "muted"))
    return stack(title, Listing(columns, [("", list(results))], cells))


def gap_from_best(result: Result) -> str:
    """Returns a run's difference from the best run, with its interval. Empty if there is no interval."""
    return f"{signed(result.delta)} ({span(result.interval)})" if result.interval else ""


def row_detail(comparison: Comparison, row: Row) -> Piece:
    if isinstance(row, MetricComparison):
        return compared_metric_detail(comparison, row)
    if isinstance(row, Remark):
        return line(row.words)
    run = comparison.runs[row]
    differing_settings = (
        (name, setting.shown)
        for name, setting in run.settings.items()
        if any(other.settings.get(name) != setting for other in comparison.runs)
    )
    opening = stack(_run_words(comparison, row), line((str(run.ref.shown_path), "muted")))
    return spaced(opening, facts(differing_settings))
