"""What to do about a metric: what it would take, and where to look."""

from rich.text import Text

from evalglass_tui.model.report import Metric
from evalglass_tui.present.layout import Piece, SideBySide, section, stack
from evalglass_tui.present.metrics.slices import finding_words, slices_listing
from evalglass_tui.present.numbers import setting
from evalglass_tui.present.text import line
from evalglass_tui.triage.failing import FailureRule, failure_rule
from evalglass_tui.triage.items import TROUBLES, Items
from evalglass_tui.triage.remedy import Remedy, remedy
from evalglass_tui.wording import plural

_SLICES_SHOWN = 5


def advice(items: Items, metric: Metric) -> Piece:
    scores = items.scores
    needed = remedy(metric, scores.value[scores.counting_rows(metric.name)])
    findings = [
        line(f"{trouble.capitalize()} items ", finding_words(found))
        for trouble in TROUBLES
        if (found := items.slices(metric.name, trouble).finding)
    ]
    return stack(remedy_words(needed) if needed else None, *findings)


def remedy_words(needed: Remedy) -> Text:
    failures = plural(needed.failures, "failure")
    more = needed.more_examples and f"about {plural(needed.more_examples, 'more example')} at today's rate"
    if needed.fixes is not None:
        other_way = f", as would {more}." if more else "; no number of further examples at today's rate would."
        return line("Fixing ", (f"{needed.fixes:,}", "strong"), f" of the {failures} would pass", other_way)
    if needed.more_if_all_fixed is None:
        return line("No number of fixes or examples will do: the bound can never reach this threshold.")
    passing = f"{plural(needed.more_if_all_fixed, 'more example')} with no failure"
    if not needed.failures:
        return line(f"Nothing failed; the sample is too small. It would take {passing}.")
    return line(
        f"Fixing all {failures} is not enough; it would also take {passing}", f", or else {more}." if more else "."
    )


def failing_means(items: Items, metric: Metric) -> str:
    side = failure_rule(items.run, metric)
    if side == FailureRule():
        return "a warning or an error"
    limits = (("under", side.below), ("over", side.above), ("at least", side.at_least))
    return "a value " + " or ".join(f"{word} {setting(limit)}" for word, limit in limits if limit is not None)


def where_to_look(items: Items, metric: Metric) -> Piece:
    sections = []
    for trouble in TROUBLES:
        slices = items.slices(metric.name, trouble).slices[:_SLICES_SHOWN]
        means = f", with {failing_means(items, metric)}" if trouble == "failing" else ""
        title = line((f"Slices of {items.count(metric.name, trouble):,} {trouble}", "heading"), (means, "muted"))
        sections.append(section(title, slices_listing(slices, trouble) if slices else None))
    return SideBySide(sections, least_width=74) if any(sections) else None
