"""Works out which way the metrics of an Inspect log are better."""

from collections.abc import Iterator
from typing import Any

from evalglass_tui.formats.inspect_ai.header import Entry, Header, StoredMetric, unqualified
from evalglass_tui.formats.inspect_ai.values import is_readable, to_number
from evalglass_tui.formats.logs.direction import HIGHER, LOWER, UNKNOWN, Sense, sense_of
from evalglass_tui.formats.logs.fields import Json, mapping, mappings, text

_PALETTES = {"good-high": HIGHER, "good-low": LOWER, "neutral": UNKNOWN}
_BUILT_IN_SENSES = {
    **dict.fromkeys(("answer", "choice", "exact", "f1", "includes", "match", "math", "pattern"), HIGHER),
    **dict.fromkeys(("model_graded_fact", "model_graded_qa", "krippendorff_alpha"), HIGHER),
    **dict.fromkeys(("perplexity", "target_perplexity", "perplexity_per_token", "perplexity_per_seq"), LOWER),
}


def sense_of_scores(header: Header, entry: Entry, key: str | None, has_passes: bool = False) -> Sense:
    """Returns the sense of a scorer's values, or of one key of them. `has_passes` says that they are like C and I."""
    if stated := next(_stated_senses(header, key or entry.scorer), None):
        return stated
    # The declared name is used, since the second use of `match` has scores called `match1`.
    scorer = unqualified(header.scorers.get(entry.scorer, {}).get("name", entry.scorer))
    if key is None and scorer in _BUILT_IN_SENSES:
        return _BUILT_IN_SENSES[scorer]
    metrics = [metric.name for metric in entry.metrics] or header.declared_metrics(entry.scorer)
    is_pass_or_fail = has_passes or "accuracy" in map(unqualified, metrics)
    return sense_of(key or entry.scorer, is_pass_or_fail, context=entry.scorer)


def sense_of_figure(header: Header, entry: Entry, key: str | None, metric: StoredMetric) -> Sense:
    """Returns the sense of a figure that the log works out from those values."""
    if metric.group == "frequency":
        return UNKNOWN
    of_scores = sense_of_scores(header, entry, key)
    if metric.is_mean:
        return of_scores
    by_name = _BUILT_IN_SENSES.get(metric.name) or sense_of(metric.name, context=f"{entry.scorer} {key or ''}")
    if of_scores == LOWER and by_name == HIGHER:
        return UNKNOWN  # a good name proves nothing here, as for a `median_score` of harms
    return by_name


def _stated_senses(header: Header, score: str) -> Iterator[Sense]:
    """Yields the sense that each view of the task states through the colours that it gives a score."""
    views = mapping(header.eval, "viewer").get("task_samples_view")
    for view in mappings(views if isinstance(views, list) else [views]):
        scale = mapping(view, "score_color_scales").get(score)
        palette = text(mapping(scale).get("palette", scale))
        if sense := _PALETTES.get(palette) or _sense_of_roles(mapping(scale)):
            yield sense


def _sense_of_roles(roles: Json) -> Sense | None:
    """Returns the sense of a colour scale such as {"C": "bad", "I": "good"}, or None if it lacks either role."""

    def numbers(wanted: Any) -> list[float]:
        return [to_number(value) for value, role in roles.items() if role == wanted and is_readable(value)]

    good = numbers("good")
    bad = numbers("bad")
    if not (good and bad):
        return None
    if min(good) > max(bad):
        return HIGHER
    return LOWER if max(good) < min(bad) else UNKNOWN
