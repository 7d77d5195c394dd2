"""A metric's change against the run's parent, as a cell and in words."""

from collections.abc import Mapping

from rich.text import Text

from evalglass_tui.model.measurement import OUTCOME_WORDS, Delta, MetricChange
from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import signed, span
from evalglass_tui.present.badges import glyph, tone
from evalglass_tui.present.text import line
from evalglass_tui.wording import plural

Changes = Mapping[str, MetricChange] | None
"""The change in each metric, or None if the run has not been compared with a parent."""


def plain_change(delta: Delta, parent: str, trusted: bool) -> MetricChange:
    """Returns a change that no review has judged, which goes by the outcome of its own interval."""
    words = OUTCOME_WORDS.get(delta.outcome, delta.outcome.replace("_", " "))
    return MetricChange(parent, delta, None, delta.outcome, words, trusted)


def change_of(metric: Metric, changes: Changes, trusted: bool) -> MetricChange | None:
    """Returns a metric's change against the parent or, with no parent at hand, the one that its run records."""
    if changes is not None:
        return changes.get(metric.name)
    if metric.delta is None or metric.delta_ignores_repeats:
        return None
    return plain_change(metric.delta, "its baseline, as recorded", trusted and not metric.doubts)


def change_cell(change: MetricChange | None) -> Text:
    """Returns a signed change, followed by the glyph of what it amounts to. Beside a median, it says whose it is."""
    if change is None or change.delta.delta is None:
        return Text()
    size = signed(change.delta.delta), tone(change.shown_state, change.trusted)
    return line(("mean " * change.is_of_the_mean, "muted"), size, " ", glyph(change.shown_state, change.trusted))


def _figures(change: MetricChange, pairs: str) -> str:
    delta = change.delta
    if delta.interval is None and not delta.n_paired:
        return signed(delta.delta)
    size = signed(delta.delta) + " in the mean" * change.is_of_the_mean
    return f"{size} ({span(delta.interval)}, {pairs if delta.n_paired else 'unpaired'})"


def _outcome(change: MetricChange) -> Text:
    left_out = f", leaving out {change.left_out:,} lost or dropped" if change.left_out else ""
    return line((change.words, tone(change.shown_state, change.trusted)), (left_out, "warn"))


def change_in_brief(change: MetricChange) -> Text:
    """Returns a change's figures, the run that it is against, and what it amounts to."""
    return line(f"{_figures(change, f'n {change.delta.n_paired:,}')} vs {change.parent}: ", _outcome(change))


def review_words(change: MetricChange | None) -> str:
    """Returns what else a review would stop at, or "". A regression is alarm enough, and has only its own."""
    if change is None:
        return ""
    return "; ".join([*change.concerns, *(() if change.is_regression else change.run_concerns)])


def change_sentence(change: MetricChange | None) -> Text | None:
    if change is None:
        return None
    figures = _figures(change, plural(change.delta.n_paired, "pair"))
    doubts = (f" A review would stop here: {words}.", "warn") if (words := review_words(change)) else None
    return line(f"Against {change.parent}: {figures}, ", _outcome(change), ".", doubts)
