"""Inspect's built-in metrics, recomputed from the values of the items."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui.formats.inspect_ai.header import StoredMetric, unqualified
from evalglass_tui.formats.inspect_ai.values import average, to_number
from evalglass_tui.formats.logs.fields import Json, finite, mapping, text
from evalglass_tui.formats.logs.recognition import Release
from evalglass_tui.stats.estimates import LEVEL, t_quantile, wilson

_SPREADS = ("var", "std", "stderr")
_RANDOM = ("bootstrap_stderr", "bootstrap_std")
_BUILT_IN = ("accuracy", "mean", *_SPREADS, *_RANDOM)
_BUILT_IN_GROUPS = ("grouped", "ci", "ci_wilson", "frequency")


class Item(NamedTuple):
    """One value that goes into a metric, with the metadata that the metric may group by."""

    value: Any
    groups: dict[str, str]


def is_built_in(metric: StoredMetric) -> bool:
    return metric.group in _BUILT_IN_GROUPS if metric.group else metric.name in _BUILT_IN


def is_random(metric: StoredMetric) -> bool:
    """Whether a metric, or the one that it wraps, is a bootstrap, whose value cannot be repeated."""
    if metric.group:
        return unqualified(mapping(metric.params, "metric").get("name")) in _RANDOM
    return metric.name in _RANDOM


def possible_values(metric: StoredMetric, items: Sequence[Item], release: Release) -> list[float]:
    """Returns the values that an honest log could store for a metric, the likeliest first.

    The list is empty if they cannot be worked out.
    """
    try:
        with np.errstate(all="ignore"):
            return _possible_values(metric, items, release)
    except KeyError:  # the metadata that it groups by is not there
        return []


def _possible_values(metric: StoredMetric, items: Sequence[Item], release: Release) -> list[float]:
    if not is_built_in(metric) or is_random(metric) or metric.params.get("to_float") is not None:
        return []
    if not items:
        return [math.nan, 0.0]
    if metric.group == "grouped":
        return _grouped_values(metric, items, release)
    if metric.group == "frequency":
        times = sum(str(item.value) == metric.name for item in items)
        return [float(times) if metric.params.get("normalize") is False else times / len(items)]
    numbers = [to_number(item.value) for item in items]
    if metric.group:
        return _interval_bound(metric, numbers)
    if metric.name == "stderr" and (key := metric.params.get("cluster")) is not None:
        return _clustered_stderr(numbers, [item.groups[text(key)] for item in items], release)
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
    inner = mapping(metric.params, "metric")
    inner_name = text(inner.get("name")).removeprefix("inspect_ai/")
    inner_metric = StoredMetric(label="", name=inner_name, group="", params=mapping(inner, "params"), value=0.0)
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


def _interval_bound(metric: StoredMetric, numbers: Sequence[float]) -> list[float]:
    """Returns the possible values of one end of a `ci` or `ci_wilson` interval."""
    level = _confidence_level(metric.params)
    sign = {"lower": -1, "upper": 1}.get(metric.name)
    if level is None or sign is None or metric.params.get("cluster") or metric.params.get("method") not in (None, "t"):
        return []
    n = len(numbers)
    mean = average(numbers)
    if metric.group == "ci":
        if n <= 1:
            return [mean]
        margin = t_quantile(n - 1, (1 + level) / 2) * math.sqrt(_variance(numbers) / n)
        return [mean + sign * margin]
    if not 0 <= mean <= 1:
        return []
    interval = wilson(mean * n, n, level)
    return [interval.upper if sign > 0 else interval.lower]


def _confidence_level(params: Json) -> float | None:
    level = finite(params.get("level", LEVEL))
    return level if level is not None and 0 < level < 1 else None
