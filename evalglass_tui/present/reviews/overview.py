"""A review as a page, for the explorer and as the commands print it, and the page that confirms a promotion."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from rich.text import Text

from evalglass_tui.baseline.promotion import Promotion
from evalglass_tui.files.paths import short_path
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.number_text import timestamp
from evalglass_tui.present.agents.changes import BEHAVIOUR_TITLE, behaviour_rows, habit_sentence
from evalglass_tui.present.badges import glyph, loud_badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import Stack, and_more, bullet, facts, join_to_fit, spaced, stack
from evalglass_tui.present.listing import COLUMN_TITLES, Cell, Listing, Remark, Wrapped
from evalglass_tui.present.metrics.slices import method_note, ranking_listing
from evalglass_tui.present.reviews.changes import (
    AnyChange,
    ClusterChange,
    change_words,
    cluster_words,
    dimension_words,
    grouped_changes,
    public_setting_words,
    setting_words,
)
from evalglass_tui.present.reviews.concerns import (
    MOST_NAMED,
    WHY_IT_MATTERS,
    concern_sign,
    concern_words,
    concerns_in_brief,
    headline,
)
from evalglass_tui.present.reviews.metrics import (
    WORSE_TITLE,
    WorseFinding,
    cautions,
    delta_notes,
    diff_cells,
    diff_columns,
    flaky_words,
    metric_diff_detail,
    regressions_first,
    value_of,
    values_of,
    worse_findings,
    worse_notes,
    worse_sentence,
)
from evalglass_tui.present.runs.header import reading_line, status_badge, verdict_badge
from evalglass_tui.present.scores.differences import comparison_detail
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.privacy import public_code
from evalglass_tui.review.advice import FlakyMovers
from evalglass_tui.review.behaviour import HabitChange
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.diff import Diff, MetricDiff, SettingChange
from evalglass_tui.review.review import Review
from evalglass_tui.wording import sentence

_CHANGES_PRINTED = 20
_VALUES_NAMED = 3

Row = Concern | MetricDiff | AnyChange | WorseFinding | HabitChange | FlakyMovers | Remark
Sections = dict[str, list[Row]]


def run_name(run: Run, beside: Run | None = None) -> str:
    """Returns "the baseline", or a name for a run that gives its time.

    The time has seconds if the run that it is shown `beside` is of the same minute.
    """
    if run.ref.role == "baseline":
        return "the baseline"
    is_same_minute = beside is not None and timestamp(beside.ref.time) == timestamp(run.ref.time)
    return f"the run of {timestamp(run.ref.time, 'seconds' if is_same_minute else 'minutes')}"


def review_sections(review: Review, is_printed: bool = False, is_public: bool = False) -> Sections:
    """Returns a review's rows by section title, in the order that the explorer, the text and the Markdown share."""
    diff = review.diff
    metrics: list[Row] = []
    changed: list[Row] = []
    if diff:
        ordered = regressions_first(diff, review.falls)
        metrics += ordered
        metrics += (Remark("warning", f"{metric.title}: {words}") for metric in ordered for words in cautions(metric))
        metrics += (Remark("notice", words) for words in delta_notes(diff))
        if review.flaky:
            metrics.append(review.flaky)
        changed += diff.changed_settings
        changed += (Remark("notice", words) for words in dimension_words(diff))
        changed += grouped_changes(diff)
    hidden = len(changed) - _CHANGES_PRINTED
    if is_printed and hidden > 0:
        changed[_CHANGES_PRINTED:] = [Remark("notice", f"And {hidden:,} more, which diff --json lists.")]
    return {
        "Concerns": list(review.concerns),
        BEHAVIOUR_TITLE: list(behaviour_rows(review.behaviour)),
        "Notices": [Remark("stale", sentence(notice)) for notice in review.notices],
        COLUMN_TITLES: metrics,
        "Not checked": [
            Remark("unconfirmed" if check in review.missed else "notice", sentence(check)) for check in review.unchecked
        ],
        WORSE_TITLE: [*worse_findings(review), *(Remark("notice", words) for words in worse_notes(review, is_public))],
        "What changed": changed,
    }


def row_words(review: Review, row: Row, is_printed: bool = False, is_public: bool = False) -> Wrapped:
    """Returns the sign and the sentence of any row but a metric's."""
    if isinstance(row, Concern):
        return Wrapped(concern_sign(review, row), concern_words(review, row, with_next_step=True))
    if isinstance(row, WorseFinding):
        return Wrapped(glyph("worse"), worse_sentence(review, row, is_public))
    if isinstance(row, HabitChange):
        assert review.behaviour
        sign = glyph("worse" if row.harmed > row.moved["better"] else "notice")
        return Wrapped(sign, habit_sentence(review.behaviour, row, is_public))
    if isinstance(row, FlakyMovers):
        return Wrapped(glyph("notice"), line(flaky_words(row)))
    if isinstance(row, Remark):
        return row.cell
    assert review.diff and not isinstance(row, MetricDiff)
    if isinstance(row, ClusterChange):
        row = row._replace(code=public_code(row.code)) if is_public else row
        return Wrapped(glyph("notice"), cluster_words(review.diff, row, may_quote=not is_printed))
    if isinstance(row, SettingChange):
        words = public_setting_words(row) if is_public else setting_words(row)
        return Wrapped(glyph("notice"), line(words))
    return Wrapped(glyph("notice"), line(change_words(review.diff, row)))


def _page(review: Review, is_printed: bool, banner: Callable[[int], Text], opening: Text | None) -> Listing[Row]:
    diff = review.diff

    def cells(row: Row) -> Sequence[Cell]:
        if diff and isinstance(row, MetricDiff):
            return diff_cells(row, review.falls.get(row.name), diff.trusted)
        return [row_words(review, row, is_printed)]

    columns = diff_columns(diff, review.falls) if diff else []
    sections = list(review_sections(review, is_printed).items())
    return Listing(columns, sections, cells, key=_row_key, banner=banner, is_page=True, opening=opening)


def review_listing(review: Review, against: str) -> Listing[Row]:
    """Returns a review as the explorer's page. `against` names the parent in the banner."""
    parts = [
        (0, loud_badge(review.recommendation)),
        (0, line(against)),
        (1, line((concerns_in_brief(review), "muted"))),
    ]
    return _page(review, is_printed=False, banner=partial(join_to_fit, parts), opening=headline(review))


def printed_review(review: Review, movers: Piece = None) -> Stack:
    banner = line(loud_badge(review.recommendation), "  ", (concerns_in_brief(review), "muted"))
    page = _page(review, is_printed=True, banner=lambda width: Text(), opening=None)
    return spaced(stack(banner, headline(review)), _both_runs(review), page, movers)


def _row_key(row: Row) -> Hashable:
    """Returns what identifies a row, so that the cursor can find it again in a later listing."""
    if isinstance(row, FlakyMovers):
        return FlakyMovers
    if isinstance(row, WorseFinding):
        return row.ranking.metric, row.finding.terms
    if isinstance(row, MetricDiff):
        return row.name
    if isinstance(row, Concern):
        return row.code, row.metrics, row.message
    return row[:2]


def row_detail(review: Review, diff: Diff, row: Row) -> Piece:
    """Returns what the explorer shows in full for the row under the cursor."""
    if isinstance(row, MetricDiff):
        return metric_diff_detail(diff, row, review.falls.get(row.name))
    if isinstance(row, SettingChange):
        return comparison_detail((f"Parent's {row.name}", "Candidate's"), row.before, row.after)
    cell = row_words(review, row)
    if isinstance(row, WorseFinding):
        return spaced(cell.words, ranking_listing(row.ranking), method_note(row.ranking))
    if not isinstance(row, Concern):
        return spaced(cell.words, _both_runs(review))
    metric_titles = line(", ".join(review.candidate.metric_title(name) for name in row.metrics))
    return spaced(
        bullet(cell.sign, cell.words, below=metric_titles if len(row.metrics) > MOST_NAMED else None),
        line(WHY_IT_MATTERS[row.code]),
        metric_diff_detail(diff, diff.metrics[row.metrics[0]], review.falls.get(row.metrics[0]))
        if len(row.metrics) == 1
        else None,
        _both_runs(review),
    )


def parents_status(parent: Run) -> Text:
    """Returns the verification status of a parent.

    A baseline is committed without the history that it came from, so lacking that alone is no cause for alarm.
    """
    return line(("recomputed; its history is not here", "muted")) if parent.lacks_only_history else status_badge(parent)


def _both_runs(review: Review) -> Piece:
    """Returns the verdict, status and path of the candidate and of the parent."""

    def run_line(run: Run, status: Text) -> Text:
        revision = f" at {run.ref.committed.revision}" if run.ref.committed else ""
        return join_parts("  ", verdict_badge(run), status, (short_path(run.ref.shown_path) + revision, "muted"))

    candidate = review.candidate
    diff = review.diff
    parent = run_line(diff.parent, parents_status(diff.parent)) if diff else line(("none yet", "muted"))
    runs = facts([("candidate", run_line(candidate, status_badge(candidate))), ("parent", parent)])
    return stack(runs, reading_line(candidate))


def promoted_run_lines(promotion: Promotion) -> list[Text]:
    """Returns two lines that identify the run that would be promoted.

    The runs of a project share their id, so the lines give its time and values.
    """
    candidate = promotion.review.candidate
    diff = promotion.review.diff
    place = ("the latest run", "strong") if promotion.draft.is_latest else ("▲ NOT the latest run", "warn")
    metrics = by_urgency(candidate.metrics.values())
    figures = []
    for metric in metrics[:_VALUES_NAMED]:
        values = " → ".join(values_of(diff.metrics[metric.name])) if diff else value_of(metric)
        figures.append(line((f"{metric.title} ", "muted"), values))
    more = and_more(len(metrics) - _VALUES_NAMED, " on the Metrics tab")
    return [
        join_parts("  ", timestamp(candidate.ref.time), place, verdict_badge(candidate)),
        join_parts(", ", *figures, more),
    ]


def promotion_listing(promotion: Promotion, review: Review) -> Listing[Row]:
    """Returns the page on which the user waives concerns before promoting. `review` has the waivers given so far."""

    def cells(row: Row) -> list[Wrapped]:
        if isinstance(row, Concern):
            checkbox = line("[x]" if row in review.waived else "[ ]")
            return [Wrapped(checkbox, concern_words(review, row, with_next_step=False))]
        return [row_words(review, row)]

    rows_by_title = review_sections(review)
    rows_by_title["Notices"] += (Remark("stale", sentence(note)) for note in promotion.notes)
    rows_by_title[WORSE_TITLE] = list(worse_findings(review))
    sections = [
        (title, rows_by_title[title]) for title in ("Concerns", BEHAVIOUR_TITLE, "Notices", "Not checked", WORSE_TITLE)
    ]
    parts = [(0, loud_badge(review.recommendation)), (0, line(f"against the baseline: {concerns_in_brief(review)}"))]
    return Listing(
        [], sections, cells, key=_row_key, banner=partial(join_to_fit, parts), is_page=True, opening=headline(review)
    )


def next_step(promotion: Promotion, review: Review) -> Text:
    """Returns what the user has to do next to promote, or why the promotion is refused."""
    if promotion.refusal:
        return line((f"Refused: {promotion.refusal}.", "bad"))
    if review.open:
        return line("Each concern needs its own waiver, which is logged. Space gives one.")
    kept = "It is the first baseline." if promotion.is_first else "The old baseline is kept, for promote --undo."
    return line((f"Press y to promote. {kept}", "strong"))
