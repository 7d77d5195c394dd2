"""Inspect's built-in metrics, recomputed from the values of the items."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui.formats.inspect_ai.header import StoredMetric
from evalglass_tui.formats.inspect_ai.samples import Likelihood
from evalglass_tui.formats.inspect_ai.values import average, is_unscored, to_number
from evalglass_tui.formats.logs.fields import Json, finite, mapping, sequence, text
from evalglass_tui.formats.logs.recognition import Release
from evalglass_tui.stats.distributions import t_quantile
from evalglass_tui.stats.estimates import LEVEL, wilson

_SPREADS = ("var", "std", "stderr")
_RANDOM = ("bootstrap_stderr", "bootstrap_std")
_PERPLEXITIES = ("perplexity_per_token", "perplexity_per_seq")
_ALPHA = "krippendorff_alpha"
_BUILT_IN = ("accuracy", "mean", *_SPREADS, *_RANDOM, *_PERPLEXITIES, _ALPHA, "aggregate")
_BUILT_IN_GROUPS = ("grouped", "ci", "ci_wilson", "frequency", "aggregate")
_WRAPPED_OPTION = {"grouped": "metric", "aggregate": "agg"}
"""For each metric that applies another, the option that holds that one."""


class Item(NamedTuple):
    """One value that goes into a metric, with what else the metric may read."""

    value: Any
    groups: dict[str, str]
    likelihood: Likelihood | None = None


def is_built_in(metric: StoredMetric) -> bool:
    return metric.group in _BUILT_IN_GROUPS if metric.group else metric.name in _BUILT_IN


def _wrapped(metric: StoredMetric) -> StoredMetric | None:
    """Returns the metric that this one applies to a group or to a key, if it is of that kind."""
    option = _WRAPPED_OPTION.get(metric.group or metric.name)
    if option is None:
        return None
    inner = mapping(metric.params, option)
    name = text(inner.get("name")).removeprefix("inspect_ai/")
    # One of several figures for a key, such as the lower end of an interval, is stored under its own name.
    name, group = (metric.name, name) if metric.group == "aggregate" else (name, "")
    return metric._replace(name=name, group=group, params=mapping(inner, "params"))


def is_random(metric: StoredMetric) -> bool:
    """Whether a metric, or the one that it wraps, is a bootstrap, whose value cannot be repeated."""
    if inner := _wrapped(metric):
        return is_random(inner)
    return metric.params.get("method") == "bootstrap" if metric.group == "ci" else metric.name in _RANDOM


def is_a_figure_of_its_own(metric: StoredMetric) -> bool:
    """Whether a built-in metric says something that the mean of the scores and its interval do not."""
    return not metric.group and metric.name in (*_PERPLEXITIES, _ALPHA)


def possible_values(metric: StoredMetric, items: Sequence[Item], release: Release) -> list[float]:
    """Returns the values that an honest log could store for a metric, the likeliest first.

    The list is empty if they cannot be worked out.
    """
    try:
        with np.errstate(all="ignore"):
            return _possible_values(metric, items, release)
    except (KeyError, TypeError):  # the metadata that it groups by is not there, or a value is of no use to it
        return []


def _possible_values(metric: StoredMetric, items: Sequence[Item], release: Release) -> list[float]:
    if not is_built_in(metric) or is_random(metric) or metric.params.get("to_float") is not None:
        return []
    if not items:
        return [math.nan, 0.0]
    if metric.group == "grouped":
        return _grouped_values(metric, items, release)
    if inner := _wrapped(metric):
        return _possible_values(inner, list(_items_at_key(metric.params, items)), release)
    if is_a_figure_of_its_own(metric):
        return [_alpha(metric.params, items) if metric.name == _ALPHA else _perplexity(metric.name, items)]
    if metric.group == "frequency":
        times = sum(str(item.value) == metric.name for item in items)
        return [float(times) if metric.params.get("normalize") is False else times / len(items)]
    numbers = [to_number(item.value) for item in items]
    cluster_key = metric.params.get("cluster")
    clusters = None if cluster_key is None else [item.groups[text(cluster_key)] for item in items]
    if metric.group:
        return _interval_bound(metric, numbers, clusters, release)
    if metric.name == "stderr" and clusters:
        return _clustered_stderr(numbers, clusters, release)
    if metric.name not in _SPREADS:
        return [average(numbers)]
    n = len(numbers)
    variance = _variance(numbers)
    if metric.name == "var":
        if release.may_precede(0, 3, 64):
            return [variance, variance * (n - 1) / n]
        return [variance]
    if metric.name == "stderr":
        return [math.sqrt(variance / n)]
    return [math.sqrt(variance)]


def _variance(numbers: Sequence[float]) -> float:
    return float(np.var(numbers, ddof=1)) if len(numbers) > 1 else 0.0


def _clustered_stderr(numbers: Sequence[float], clusters: Sequence[str], release: Release) -> list[float]:
    """Returns the possible values of a clustered standard error. `clusters` has the cluster of each number."""
    mean = average(numbers)
    sums = dict.fromkeys(clusters, 0.0)
    if len(sums) == 1:
        return [0.0, math.nan] if release.may_precede(0, 3, 221) else [0.0]
    for cluster, value in zip(clusters, numbers, strict=True):
        sums[cluster] += value - mean
    squares = sum(deviation * deviation for deviation in sums.values())
    return [math.sqrt(squares * len(sums) / (len(sums) - 1)) / len(numbers)]


def _grouped_values(metric: StoredMetric, items: Sequence[Item], release: Release) -> list[float]:
    """Returns the possible values of a `grouped` metric, which is another metric for one group or over all groups."""
    params = metric.params
    inner_metric = _wrapped(metric)
    assert inner_metric
    template = text(params.get("name_template", "{group_name}"))
    groups: dict[str, list[Item]] = {}
    for item in items:
        group = item.groups[text(params.get("group_key"))]
        groups.setdefault(template.replace("{group_name}", group), []).append(item)
    if params.get("all") is False or metric.name != params.get("all_label", "all"):
        return _possible_values(inner_metric, groups[metric.name], release)
    if params.get("all") != "groups":
        return _possible_values(inner_metric, items, release)
    by_group = (_possible_values(inner_metric, members, release) for members in groups.values())
    return [average(values) for values in zip(*by_group, strict=False)]


def _items_at_key(params: Json, items: Sequence[Item]) -> Iterator[Item]:
    """Yields the items with the values that `aggregate` takes from them, which lie under one key."""
    for item in items:
        value = mapping(item.value).get(text(params.get("key")))
        if not is_unscored(value):
            yield item._replace(value=value)
        elif value is None and params.get("on_missing") == "zero":
            yield item._replace(value=0.0)


def _perplexity(name: str, items: Sequence[Item]) -> float:
    """Returns the perplexity over all tokens or, with each sequence weighing the same, over all sequences."""
    known = [item.likelihood for item in items if item.likelihood and item.likelihood.tokens]
    if not known:
        return math.nan
    if name == "perplexity_per_seq":
        return float(np.exp(-average([total / tokens for tokens, total in known])))
    return float(np.exp(-sum(total for _, total in known) / sum(tokens for tokens, _ in known)))


def _alpha(params: Json, items: Sequence[Item]) -> float:
    """Returns Krippendorff's alpha, where each item's value is a list of ratings."""
    rated = ([rating for rating in sequence(item.value) if not is_unscored(rating)] for item in items)
    units = [ratings for ratings in rated if len(ratings) > 1]
    if not units:
        return math.nan
    level = params.get("level", "nominal")
    if level == "ordinal":  # each rating stands for its middle rank
        counts = sorted(Counter(rating for unit in units for rating in unit).items())
        ends = accumulate(times for _, times in counts)
        rank = {rating: end - times / 2 for (rating, times), end in zip(counts, ends, strict=True)}
        units = [[rank[rating] for rating in unit] for unit in units]

    def disagreement(ratings: list[Any]) -> float:
        """Returns the sum of the distances between all pairs of ratings, divided by one less than their number."""
        n = len(ratings)
        if level == "nominal":
            return (n * n - sum(times * times for times in Counter(ratings).values())) / (n - 1)
        return 2 * n * _variance(list(map(to_number, ratings)))

    by_chance = disagreement([rating for unit in units for rating in unit])
    return 1 - sum(map(disagreement, units)) / by_chance if by_chance else 1.0


def _interval_bound(
    metric: StoredMetric, numbers: Sequence[float], clusters: Sequence[str] | None, release: Release
) -> list[float]:
    """Returns the possible values of one end of a `ci` or `ci_wilson` interval."""
    level = _confidence_level(metric.params)
    sign = {"lower": -1, "upper": 1}.get(metric.name)
    if level is None or sign is None or metric.params.get("method") not in (None, "t"):
        return []
    n = len(numbers)
    mean = average(numbers)
    stderr = _clustered_stderr(numbers, clusters, release)[0] if clusters else math.sqrt(_variance(numbers) / n)
    quantile = t_quantile(max(1, len(set(clusters)) - 1 if clusters else n - 1), (1 + level) / 2)
    if metric.group == "ci":
        return [mean + sign * quantile * stderr]
    if not 0 <= mean <= 1:
        return []
    worth = float(n)
    if clusters:  # they count as fewer examples, and Student's quantile takes the place of the normal one
        worth = min(worth, mean * (1 - mean) / stderr**2) if stderr and 0 < mean < 1 else worth
        worth *= (NormalDist().inv_cdf((1 + level) / 2) / quantile) ** 2
    interval = wilson(mean * worth, worth, level)
    return [interval.upper if sign > 0 else interval.lower]


def _confidence_level(params: Json) -> float | None:
    level = finite(params.get("level", LEVEL))
    return level if level is not None and 0 < level < 1 else None
