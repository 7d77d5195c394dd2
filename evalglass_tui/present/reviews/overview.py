"""A review: as a list for the explorer, and as text for the commands."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.present.badges import badge, glyph, loud_badge
from evalglass_tui.present.layout import Piece, Stack, bullet, facts, fit, section, spaced, stack
from evalglass_tui.present.listing import COLUMN_TITLES, Cell, Listing
from evalglass_tui.present.metrics.slices import method_note, ranking_listing
from evalglass_tui.present.numbers import short_path, timestamp
from evalglass_tui.present.reviews.metrics import (
    cautions,
    delta_notes,
    diff_cells,
    diff_columns,
    metric_diff_detail,
    regressions_first,
    value_of,
)
from evalglass_tui.present.reviews.worse import WORSE_TITLE, WorseFinding, worse_findings, worse_notes, worse_sentence
from evalglass_tui.present.runs.header import status_badge, verdict_badge
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.text import joined, line
from evalglass_tui.review.concerns import REJECTING, Concern, Waivable
from evalglass_tui.review.diff import NO_GATE, Change, Diff, MetricDiff, SettingChange, changes
from evalglass_tui.review.review import Promotion, Review
from evalglass_tui.wording import plural

_NAMED = 3
_VALUES_NAMED = 4
_SETTING_SHOWN = 80
CHANGES_PRINTED = 20
_WHY_IT_MATTERS = {
    "contradicted": "Its numbers cannot be believed. Run it again.",
    "verdict_red": "A baseline that fails its own gates makes every later run look better.",
    "unfinished": "The samples that are missing may be the very ones that fail.",
    "regression": "The interval of the paired delta lies wholly on the wrong side of zero.",
    "no_improvement": "A gain is an improvement beyond noise in a metric that could also reject the candidate.",
    "informational_regression": "This metric cannot reject a candidate, but its evidence is that things got worse.",
    "unconfirmed": "The Checks tab says which claims could not be recomputed.",
    "not_comparable": "The figures only describe the two runs. Once this is waived they are compared, as usual.",
    "rules_changed": "The candidate was held to other rules than the parent, so the same verdict may mean less.",
    "scores_lost": "Unscored items leave the paired delta, so failures that turned into errors look like no change.",
    "examples_dropped": "Dropped examples leave the paired delta, so removing failures looks like no change.",
    "duplicate_ids": "That suits repeats. But different examples that share an id can hide each other's moves.",
    "reference_changed": "Scores can move because the expected answer changed, and not the model.",
    "evaluator_changed": "Scores can move because the evaluator or judge changed, and not the model.",
    "context_changed": "An evaluator can read context and metadata, so an expected answer may be kept there.",
    "unexplained_gain": "The same outputs scored better, so whatever scores them has changed.",
    "gate_disarmed": "It can no longer turn a run red, however bad it gets.",
    "passes_by_additions": "Easy new examples can carry a gate that the old ones still fail.",
    "gated_value_worse": "The paired delta is a mean, which can improve while the gated figure gets worse.",
    "unchecked": "Nothing was found there, because nothing could be looked at.",
}


class Remark(NamedTuple):
    state: str
    words: str


Row = Concern | MetricDiff | Change | SettingChange | WorseFinding | Remark


def run_name(run: Run) -> str:
    kind = run.ref.role
    return "the baseline" if kind == "baseline" else f"the run of {timestamp(run.ref.time)}"


def subject(concern: Concern) -> str:
    names = concern.metrics
    return ", ".join(names) if len(names) <= _NAMED else plural(len(names), "metric")


def concern_parts(review: Waivable, concern: Concern) -> tuple[Text, Text]:
    """Its glyph, and its words."""
    waived = concern.is_waived(review.waivers)
    mark = badge("notice" if waived else "reject" if concern.code in REJECTING else "review", word=concern.code)
    about = f"{subject(concern)}: " if concern.metrics else ""
    return mark[:1], line(
        mark[2:], (" (waived)", "muted") if waived else None, "  ", (about, "strong"), concern.message
    )


def change_words(change: Change) -> str:
    name = f"{change.metric} {change.code}" if change.code else change.metric
    if NO_GATE in (change.before, change.after):
        return f"{change.kind} {name}: {'new' if change.before is None else 'gone'}"
    if change.before is None or change.after is None:
        return f"{change.kind} {name}: " + (
            f"new ({change.after})" if change.before is None else f"gone (was {change.before})"
        )
    return f"{change.kind} {name}: {change.before} → {change.after}"


def dimension_words(diff: Diff) -> list[str]:
    told = {setting.name.partition(".")[0] for setting in diff.changed_settings}
    return [f"fingerprint {name}: {own.covers}" for name, own in diff.changed_dimensions.items() if name not in told]


def setting_words(setting: SettingChange) -> str:
    """Long values are shown from just before where they part."""
    old, new = setting.before or "", setting.after or ""
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
    is_long = max(len(old), len(new)) > _SETTING_SHOWN
    start = max(0, alike - _SETTING_SHOWN // 4) if is_long else 0

    def brief(value: str | None) -> str:
        if value is None:
            return "(not set)"
        piece = " ".join(value[start : start + _SETTING_SHOWN].split())
        return ("…" if start else "") + piece + ("…" if len(value) > start + _SETTING_SHOWN else "")

    return f"{setting.name}: {brief(setting.before)} → {brief(setting.after)}"


def changes_in_words(diff: Diff) -> list[str]:
    return [*map(setting_words, diff.changed_settings), *dimension_words(diff), *map(change_words, changes(diff))]


def concerns_in_brief(review: Waivable) -> str:
    waived = f", {len(review.waived)} waived" if review.waived else ""
    return (plural(len(review.open), "open concern") if review.open else "no open concern") + waived


def review_listing(review: Review, diff: Diff, against: str) -> Listing[Row]:
    def cells(row: Row) -> Sequence[Cell]:
        if isinstance(row, MetricDiff):
            return diff_cells(row, diff.trusted)
        if isinstance(row, Concern):
            return [Text(" ").join(concern_parts(review, row))]
        if isinstance(row, WorseFinding):
            return [line(glyph("worse"), " ", worse_sentence(row))]
        if isinstance(row, SettingChange):
            return [line("· ", setting_words(row))]
        return [line("· ", change_words(row)) if isinstance(row, Change) else line(glyph(row.state), " ", row.words)]

    sections: list[tuple[str, Sequence[Row]]] = [
        ("", [*review.concerns, *(Remark("stale", notice) for notice in review.notices)]),
        (COLUMN_TITLES, [*regressions_first(diff), *(Remark("notice", words) for words in delta_notes(diff))]),
        (WORSE_TITLE, [*worse_findings(review), *(Remark("notice", words) for words in worse_notes(review))]),
        ("Run with other settings", diff.changed_settings),
        ("Not checked", [Remark("unconfirmed", words) for words in review.unchecked]),
        ("Changes", [*changes(diff), *(Remark("notice", words) for words in dimension_words(diff))]),
    ]
    banner = partial(
        fit, [(0, loud_badge(review.recommendation)), (0, against), (1, (concerns_in_brief(review), "muted"))]
    )
    return Listing(diff_columns(diff), sections, cells, key=_key, banner=banner)


def _key(row: Row) -> Hashable:
    if isinstance(row, WorseFinding):
        return row.ranking.metric, row.found.terms
    return row.name if isinstance(row, MetricDiff) else (row.code, row.metrics) if isinstance(row, Concern) else row[:2]


def row_detail(review: Review, diff: Diff, row: Row) -> Piece:
    if isinstance(row, MetricDiff):
        return metric_diff_detail(diff, row)
    if isinstance(row, WorseFinding):
        return spaced(worse_sentence(row), ranking_listing(row.ranking), method_note(row.ranking))
    if isinstance(row, SettingChange):
        return compared((f"Parent's {row.name}", "Candidate's"), row.before, row.after)
    if not isinstance(row, Concern):
        return spaced(line(change_words(row) if isinstance(row, Change) else row.words), sides(review))
    or_later = "" if review.candidate.ref.is_log else ", or when you promote"
    waiver = f"Waive it with --allow {row.waiver}{or_later}." if row.waiver else "It cannot be waived."
    return spaced(
        stack(
            bullet(*concern_parts(review, row)),
            bullet(" ", ", ".join(row.metrics)) if len(row.metrics) > _NAMED else None,
            bullet(" ", _WHY_IT_MATTERS[row.code], (f" {waiver}", "muted")),
        ),
        metric_diff_detail(diff, diff.metrics[row.metrics[0]]) if len(row.metrics) == 1 else sides(review),
    )


def sides(review: Review) -> Piece:
    def about(run: Run) -> Text:
        return joined("  ", verdict_badge(run), status_badge(run), (short_path(run.ref.shown_path), "muted"))

    parent = about(review.diff.parent) if review.diff else line(("none yet", "muted"))
    return facts([("candidate", about(review.candidate)), ("parent", parent)])


def which_run(promotion: Promotion) -> Piece:
    """Runs of a project share their id, so this tells the one that would be promoted by its time and values."""
    candidate, diff = promotion.review.candidate, promotion.review.diff
    place = ("the latest run", "strong") if promotion.is_latest else ("▲ NOT the latest run", "warn")
    metrics, figures = by_urgency(candidate.metrics.values()), []
    for metric in metrics[:_VALUES_NAMED]:
        was = f"{value_of(diff.metrics[metric.name].parent)} → " if diff else ""
        figures.append(line((f"{metric.name} {was}", "muted"), value_of(metric)))
    more = (f"and {len(metrics) - _VALUES_NAMED:,} more", "muted") if len(metrics) > _VALUES_NAMED else None
    verdict = verdict_badge(candidate)
    return stack(joined("  ", timestamp(candidate.ref.time), place, verdict), joined(", ", *figures, more))


def printed_review(review: Review, movers: Piece = None) -> Stack:
    diff, metrics, changed = review.diff, None, []
    if diff:
        ordered = regressions_first(diff)
        metrics = stack(
            Listing(diff_columns(diff), [("", ordered)], partial(diff_cells, trusted=diff.trusted)),
            *(bullet(("▲", "warn"), f"{metric.name}: {words}") for metric in ordered for words in cautions(metric)),
            *(bullet(glyph("notice"), (words, "muted")) for words in delta_notes(diff)),
        )
        changed = changes_in_words(diff)
    hidden = len(changed) - CHANGES_PRINTED
    return spaced(
        stack(line(loud_badge(review.recommendation), "  ", concerns_in_brief(review)), sides(review)),
        section("Concerns", *(bullet(*concern_parts(review, concern)) for concern in review.concerns)),
        section("Notices", *(bullet(glyph("stale"), notice) for notice in review.notices)),
        metrics,
        section(
            WORSE_TITLE,
            *(bullet(glyph("worse"), worse_sentence(finding)) for finding in worse_findings(review)),
            *(bullet(glyph("notice"), (words, "muted")) for words in worse_notes(review)),
        ),
        section(
            "Changes",
            *(bullet("·", words) for words in changed[:CHANGES_PRINTED]),
            line((f"and {hidden:,} more", "muted")) if hidden > 0 else None,
        ),
        movers,
        section("Not checked", *(bullet(glyph("unconfirmed"), words) for words in review.unchecked)),
    )
