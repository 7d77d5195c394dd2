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
    value: Any
    groups: dict[str, str]


def is_built_in(metric: StoredMetric) -> bool:
    return metric.group in _BUILT_IN_GROUPS if metric.group else metric.name in _BUILT_IN


def is_random(metric: StoredMetric) -> bool:
    return (unqualified(mapping(metric.params, "metric").get("name")) if metric.group else metric.name) in _RANDOM


def possible_values(metric: StoredMetric, items: Sequence[Item], release: Release) -> list[float]:
    """What an honest log could store, the likeliest first. Empty if that cannot be worked out."""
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
        return _grouped(metric, items, release)
    if metric.group == "frequency":
        times = sum(str(item.value) == metric.name for item in items)
        return [float(times) if metric.params.get("normalize") is False else times / len(items)]
    numbers = [to_number(item.value) for item in items]
    if metric.group:
        return _bound(metric, numbers)
    if metric.name == "stderr" and (key := metric.params.get("cluster")) is not None:
        return _clustered(numbers, [item.groups[text(key)] for item in items], release)
    if metric.name not in _SPREADS:
        return [average(numbers)]
    n = len(numbers)
    variance = _variance(numbers)
    if metric.name == "var":
        return [variance, *([variance * (n - 1) / n] if release.may_precede(0, 3, 64) else [])]
    return [math.sqrt(variance / (n if metric.name == "stderr" else 1))]


def _variance(numbers: Sequence[float]) -> float:
    return float(np.var(numbers, ddof=1)) if len(numbers) > 1 else 0.0


def _clustered(numbers: Sequence[float], clusters: Sequence[str], release: Release) -> list[float]:
    mean = average(numbers)
    sums = dict.fromkeys(clusters, 0.0)
    if len(sums) == 1:
        return [0.0, *([math.nan] if release.may_precede(0, 3, 221) else [])]
    for cluster, value in zip(clusters, numbers, strict=True):
        sums[cluster] += value - mean
    return [math.sqrt(sum(s * s for s in sums.values()) * len(sums) / (len(sums) - 1)) / len(numbers)]


def _grouped(metric: StoredMetric, items: Sequence[Item], release: Release) -> list[float]:
    params = metric.params
    inner = mapping(metric.params, "metric")
    within = StoredMetric("", text(inner.get("name")).removeprefix("inspect_ai/"), "", mapping(inner, "params"), 0.0)
    template = text(params.get("name_template", "{group_name}"))
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(template.replace("{group_name}", item.groups[text(params.get("group_key"))]), []).append(item)
    if params.get("all") is False or metric.name != params.get("all_label", "all"):
        return _possible_values(within, groups[metric.name], release)
    if params.get("all") != "groups":
        return _possible_values(within, items, release)
    each = (_possible_values(within, members, release) for members in groups.values())
    return [average(values) for values in zip(*each, strict=False)]


def _bound(metric: StoredMetric, numbers: Sequence[float]) -> list[float]:
    level = _level(metric.params)
    sign = {"lower": -1, "upper": 1}.get(metric.name)
    if level is None or sign is None or metric.params.get("cluster") or metric.params.get("method") not in (None, "t"):
        return []
    n = len(numbers)
    mean = average(numbers)
    if metric.group == "ci":
        return [mean + sign * t_quantile(n - 1, (1 + level) / 2) * math.sqrt(_variance(numbers) / n) if n > 1 else mean]
    if not 0 <= mean <= 1:
        return []
    interval = wilson(mean * n, n, level)
    return [interval.upper if sign > 0 else interval.lower]


def _level(params: Json) -> float | None:
    level = finite(params.get("level", LEVEL))
    return level if level is not None and 0 < level < 1 else None
