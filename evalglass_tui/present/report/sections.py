"""What a report says above its examples: the verdict, the concerns, the metrics, the causes and the trend."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric, by_urgency
from evalglass_tui.model.run import EVERY_KEY, Run, short_hash
from evalglass_tui.number_text import timestamp
from evalglass_tui.present.agents.changes import BEHAVIOUR_TITLE
from evalglass_tui.present.badges import loud_badge, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.history.details import break_detail, trend_listing
from evalglass_tui.present.history.overview import Overview
from evalglass_tui.present.history.sentences import extent_words, failures_by_past, history_notices
from evalglass_tui.present.layout import and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import COLUMN_TITLES, Listing, Remark, Wrapped
from evalglass_tui.present.metrics.confusion import matrix_with_notes
from evalglass_tui.present.metrics.explanation import metric_summary
from evalglass_tui.present.metrics.gates import gate_sentences
from evalglass_tui.present.metrics.names import label_and_name
from evalglass_tui.present.metrics.repeats import reliability_section
from evalglass_tui.present.metrics.slices import finding_sentences
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.report.material import Material
from evalglass_tui.present.report.trend import TrendChart
from evalglass_tui.present.reviews.concerns import concern_sign, concern_words, concerns_in_brief, headline
from evalglass_tui.present.reviews.metrics import WORSE_TITLE, diff_cells, diff_columns
from evalglass_tui.present.reviews.overview import Row, parents_status, review_sections, row_words
from evalglass_tui.present.runs.checks import checks_in_brief, checks_line, notice_state
from evalglass_tui.present.runs.gate_report import gate_cautions, gate_headline, gate_outcome
from evalglass_tui.present.runs.header import reading_line, status_badge, verdict_badge
from evalglass_tui.present.runs.overview import clusters_in_brief, tools_in_brief
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.review.diff import MetricDiff
from evalglass_tui.review.review import Review
from evalglass_tui.wording import plural, sentence

_METRICS_EXPLAINED = 12
_METRICS_CHARTED = 6
_CLUSTERS_LISTED = 20
_BREAKS_EXPLAINED = 3


class Verdict(NamedTuple):
    """The first thing that a report says."""

    badge: Text
    tone: str
    reason: Piece


class Section(NamedTuple):
    title: str
    body: Piece
    charts: Sequence[TrendChart] = ()
    folded: tuple[str, Piece] | None = None
    """The title and content of a part that the reader can open."""


def verdict_of(material: Material) -> Verdict:
    """Returns the recommendation of the review or, if there is none, the outcome of the run's gates."""
    run = material.items.run
    if review := material.review:
        counts = line((sentence(concerns_in_brief(review)), "muted")) if review.concerns else None
        return Verdict(loud_badge(review.recommendation), tone(review.recommendation), stack(headline(review), counts))
    outcome = gate_outcome(run)
    gates = line(gate_headline(run, outcome) if outcome else "The run has no gate, so it neither passes nor fails.")
    reason = stack(gates, line(("It was not compared with another run, so no change was tested.", "muted")))
    if outcome in (None, "pass") and _may_have_a_parent(material):
        why = line("Earlier runs were made, but none could be taken as its parent. A fall since then would go unseen.")
        return Verdict(loud_badge("warning", word="not compared"), "warn", stack(why, gates))
    if outcome:
        return Verdict(loud_badge(outcome), tone(outcome), reason)
    return Verdict(loud_badge("informational", word="no verdict"), "muted", reason)


def _may_have_a_parent(material: Material) -> bool:
    """Whether there are signs of an earlier run, as when a baseline is lost or the order of the runs is unknown."""
    history = material.items.history
    has_earlier_runs = history and (history.has_past or history.skipped or history.unread)
    return bool(has_earlier_runs or any(metric.delta for metric in material.items.run.metrics.values()))


def run_facts(material: Material) -> Piece:
    """Returns what identifies the run and its parent. It has no path, which would mean nothing to a reader."""

    def described(run: Run, status: Text) -> Text:
        committed = f" at {run.ref.committed.revision}" if run.ref.committed else ""
        return join_parts(
            ", ",
            f"the baseline{committed}" if run.ref.role == "baseline" else None,
            material.name_of(run),
            timestamp(run.ref.made_at, "seconds") if run.ref.made_at else None,
            f"commit {short_hash(run.revision.commit)}" if run.revision else None,
            plural(run.size, run.size_unit),
            verdict_badge(run),
            status,
            (run.identity[:12], "muted"),
        )

    run = material.items.run
    if material.movers is None:
        return facts([("run", described(run, status_badge(run)))])
    parent = material.movers.diff.parent
    return facts(
        [("candidate", described(run, status_badge(run))), ("parent", described(parent, parents_status(parent)))]
    )


def sections_of(material: Material) -> list[Section]:
    """Returns the sections that have something to say."""
    run = material.items.run
    review = material.review
    rows = review_sections(review, True, material.is_public) if isinstance(review, Review) else {}

    def sentences(title: str) -> Piece:
        if not isinstance(review, Review):
            return None
        others = (row for row in rows[title] if not isinstance(row, MetricDiff))
        return _bullets([row_words(review, row, True, material.is_public) for row in others])

    sections = [
        Section("Concerns", _concerns(material)),
        *(Section(*own) for own in material.presenter.report_sections(run, material.is_public)),
        Section("Metrics", _metrics(material, rows.get(COLUMN_TITLES, ()), sentences(COLUMN_TITLES))),
        _causes(material, [section(title, sentences(title)) for title in (BEHAVIOUR_TITLE, WORSE_TITLE)]),
        Section("What changed", sentences("What changed")),
        _trend(material),
        Section("Checks", _checks(material, sentences("Not checked"))),
    ]
    return [own for own in sections if own.body is not None]


def _spaced(*pieces: Piece) -> Piece:
    return spaced(*pieces) if any(piece is not None for piece in pieces) else None


def _bullets(entries: Sequence[Wrapped]) -> Piece:
    return stack(*(bullet(entry.sign, entry.words) for entry in entries)) if entries else None


def _concerns(material: Material) -> Piece:
    """Returns the review's concerns and notices or, with no review, what could make a pass mean less than it seems."""
    review = material.review
    if review is None:
        return _bullets([Remark("warning", sentence(words)).cell for words in gate_cautions(material.items.run)])
    concerns = [own.with_public_message if material.is_public else own for own in review.concerns]
    entries = [Wrapped(concern_sign(review, own), concern_words(review, own, True)) for own in concerns]
    for entry in entries:
        entry.words.highlight_regex("--allow", "muted short")  # or a browser would break the line after the dashes
    notices = _bullets([Remark("stale", sentence(notice)).cell for notice in review.notices])
    return _spaced(_bullets(entries), section("Notices", notices))


def _metrics(material: Material, rows: Sequence[Row], remarks: Piece) -> Piece:
    run = material.items.run
    if material.movers is None:
        return metrics_listing(run.metrics.values(), run.trusted)
    # The change that a run records may be against another parent, and would be a second figure beside the review's.
    own = metrics_listing(run.metrics.values(), run.trusted, changes={})
    diff, falls = material.movers.diff, material.movers.review.falls
    metrics = [row for row in rows if isinstance(row, MetricDiff)]
    changes = Listing(
        diff_columns(diff, falls),
        [("", metrics)],
        lambda metric: diff_cells(metric, falls.get(metric.name), diff.trusted),
    )
    return spaced(section("Against the parent", changes, remarks), section("In the candidate", own))


def _metrics_that_matter(material: Material) -> tuple[list[Metric], list[Metric]]:
    """Returns the metrics that are red or that a concern names, or else the first; and then the other scores."""
    run = material.items.run
    concerns = material.review.concerns if material.review else ()
    named = [name for concern in concerns for name in concern.metrics if name in run.metrics]
    red = [metric.name for metric in by_urgency(run.metrics.values()) if metric.needs_attention]
    gated = [metric.name for metric in run.metrics.values() if metric.can_gate]
    in_order = list(dict.fromkeys([*named, *red, *gated, *(metric.name for metric in run.scored_metrics)]))
    metrics = [run.metrics[name] for name in in_order]
    urgent_count = len({*named, *red}) or 1
    return metrics[:urgent_count], metrics[urgent_count:]


def _causes(material: Material, since_the_parent: Sequence[Piece]) -> Section:
    urgent, others = _metrics_that_matter(material) if material.presenter.explains_metrics else ([], [])
    metrics = [*urgent, *others][:_METRICS_EXPLAINED]
    explained = [_explanation(material, metric) for metric in metrics]
    more = and_more(len(urgent) + len(others) - len(explained), " metrics, in which no cause was looked for")
    matrix = _confusion(material, metrics[0]) if metrics and not material.is_public else None
    shown, folded = explained[: len(urgent)], explained[len(urgent) :]
    body = _spaced(*since_the_parent, *shown, None if folded else more, matrix, *_tools_and_clusters(material))
    return Section("Causes", body, folded=("The other metrics", spaced(*folded, more)) if folded else None)


def _tools_and_clusters(material: Material) -> Iterator[Piece]:
    items = material.items
    if material.is_public or not material.presenter.explains_metrics:  # a cluster is known by its message
        return
    behaviour = items.behaviour()
    yield tools_in_brief(items, behaviour) if behaviour and items.run.scored_metrics else None
    yield clusters_in_brief(items, behaviour, _CLUSTERS_LISTED)


def _explanation(material: Material, metric: Metric) -> Piece:
    items = material.items
    rankings = items.rankings(metric.name)
    title = line(label_and_name(metric), style="heading")
    repeats = reliability_section(items.reliability(metric.name))
    if material.is_public:
        named = (finding_sentences(own, lambda group: group.public_name(EVERY_KEY, "slices")) for own in rankings)
        gates = gate_sentences(metric, items.run.trusted)
        return section(title, *gates, failures_by_past(items.history, metric.name), *chain(*named), repeats)
    return section(title, spaced(metric_summary(items, metric), repeats))


def _confusion(material: Material, metric: Metric) -> Piece:
    """Returns a metric's confusion matrix, if it scores by labels."""
    try:
        confusion = material.items.confusion(metric.name)
    except UserError:
        return None
    matrix = matrix_with_notes(confusion) if confusion.is_the_metrics else None
    return section(f"Confusion in {metric.title}", matrix)


def _trend(material: Material) -> Section:
    items = material.items
    history = items.history
    if history is None:
        return Section("Trend", None)
    # The reason for skipping a run has its path, and may quote it.
    why = "it is unreadable or contradicted, as evalglass-tui history explains"
    history = replace(history, skipped=[own._replace(why=why) for own in history.skipped])
    remarks = _bullets([Remark("notice", words).cell for words in history_notices(history)])
    metrics = [*chain(*_metrics_that_matter(material))] or list(items.run.metrics.values())
    if not (history.has_past and metrics):
        return Section("Trend", remarks)
    events = [own for own in Overview(items, history).events if len(own.items) and own.is_beyond_noise]
    breaks = [break_detail(history, own) for own in events[:_BREAKS_EXPLAINED]]
    body = spaced(
        and_more(len(metrics) - _METRICS_CHARTED, " metrics, which are not drawn"),
        section("The largest breaks", _spaced(*breaks), and_more(len(events) - len(breaks), ", which are smaller")),
        remarks,
    )
    table = f"{metrics[0].title} over {extent_words(history)}, as a table", trend_listing(history, metrics[0].name)
    return Section("Trend", body, [TrendChart.of(history, metric) for metric in metrics[:_METRICS_CHARTED]], table)


def _checks(material: Material, unchecked: Piece) -> Piece:
    run = material.items.run
    if material.review and unchecked is None:  # a format's own review has no rows
        unchecked = _bullets([Remark("notice", sentence(words)).cell for words in material.review.unchecked])
    if material.is_public:  # a check may quote what the run stores
        checks: Piece = stack(checks_line(run), reading_line(run))
    else:
        notices = [Remark(notice_state(notice), notice.message).cell for notice in run.notices]
        notices += [Remark("warning", problem).cell for problem in material.items.notebook.contents.problems]
        checks = stack(checks_in_brief(run), reading_line(run), _bullets(notices))
    return spaced(checks, section("Not checked", unchecked))
