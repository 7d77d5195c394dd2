"""The decision rule: whether each metric's fall is proven, is too large to pass, or cannot be ruled out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from evalglass_tui.review.diff import Diff, MetricDiff
from evalglass_tui.review.margins import Margins, lead_names, margins_of, pooled_members
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.stats.losses import BOUND_LEVEL, RISK, Losses
from evalglass_tui.stats.significance import holm
from evalglass_tui.stats.unpaired import Gap

Finding = Literal["none", "not_ruled_out", "past_margin", "past_ceiling", "proven"]
"""What the rule makes of a fall, the mildest first."""
_STRICTER = 1.25
"""The factor on the p of a score that does not lead, which keeps the chance of any false rejection under 5%."""


@dataclass(frozen=True, eq=False)
class Fall:
    """How much worse one metric got, with all that decides whether that matters. A gain is a fall below zero."""

    metric: MetricDiff
    losses: Losses
    margins: Margins
    is_lead: bool
    p: float = 1.0
    """The one-sided p of the fall, corrected for the other tests of its family."""
    tries: int = 1
    """The number of tests in that family."""
    worse_figure: str = ""
    """The word for the metric's figure, such as "median", if that raises a concern which the mean does not show."""

    @property
    def size(self) -> float:
        return self.losses.mean if len(self.losses) else self.metric.worse_sign * self.metric.change

    @property
    def gap(self) -> Gap | None:
        """The fall as stored figures show it, where there are no scores to pair."""
        return self.metric.gap_for_the_worse

    @property
    def own_p(self) -> float:
        """The one-sided p of the fall, before any correction."""
        return (self.gap or self.losses).p

    @property
    def has_moved(self) -> bool:
        return bool(abs(self.gap.size) > TOLERANCE if self.gap else self.losses.worse or self.losses.better)

    @property
    def bound(self) -> float | None:
        """How large the true fall may be, or None with no test. With no direction, it is the larger of both ways."""
        if self.gap:
            return self.gap.at_most(BOUND_LEVEL)  # with no direction, it is already taken the way that it moved
        if not len(self.losses):
            return None
        return self.losses.bound if self.metric.direction else max(self.losses.bound, (-self.losses).bound)

    @property
    def is_negligible(self) -> bool:
        return self.size < self.margins.negligible - TOLERANCE

    @property
    def finding(self) -> Finding:
        margin = self.margins.margin
        if self.p < RISK and not self.is_negligible:
            return "proven"
        if self.margins.is_ceiling and self.size > max(margin - TOLERANCE, TOLERANCE):
            return "past_ceiling"
        if self.size > margin + TOLERANCE:
            return "past_margin"
        # Without pairs, even equal figures may hide examples that got worse.
        may_have_worse = self.gap or (self.losses.worse if self.metric.direction else self.has_moved)
        if self.is_lead and may_have_worse and (self.bound or 0) > margin + TOLERANCE:
            return "not_ruled_out"
        return "none"

    @property
    def is_regression(self) -> bool:
        return self.finding in ("proven", "past_ceiling")


def judge_falls(diff: Diff) -> dict[str, Fall]:
    """Returns the fall of each metric that can be judged."""
    judged = [metric for metric in diff.metrics.values() if _can_be_judged(metric)]
    names = {metric.name for metric in judged}
    # The parent's leads stay, so that putting the metrics in another order unseats none.
    runs = (diff.candidate, diff.parent)
    leads = {
        lead for run in runs for lead in lead_names(run, (own for own in run.metrics.values() if own.name in names))
    }
    falls = []
    for metric in judged:
        assert metric.parent
        margins = margins_of(diff.parent, metric.parent, metric.either.settings)
        if metric.lacks_scores and not metric.gap and metric.either.settings.margin is None:
            margins = Margins(0.0)  # nothing shows its noise, and on thousands of examples a tenth is far beyond that
        falls.append(Fall(metric, _losses(diff, metric), margins, metric.name in leads))
    corrected = _corrected(falls)
    return {fall.metric.name: corrected.get(fall, fall) for fall in falls}


def _can_be_judged(metric: MetricDiff) -> bool:
    has_values = None not in metric.values or metric.delta.n_paired > 0
    return has_values and metric.is_compared and not metric.is_neutral


def _losses(diff: Diff, metric: MetricDiff) -> Losses:
    """Returns a metric's losses. Those of a mean of means are those of all its parts together."""
    parts = [diff.metrics[name] for name in pooled_members(diff.candidate, metric.either)]
    if not parts or metric.gap:
        return metric.losses
    sizes = np.concatenate([metric.worse_sign * part.differences for part in parts])
    clusters = [part.losses.clusters for part in parts if part.losses.clusters is not None]
    return Losses(sizes, np.concatenate(clusters) if len(clusters) == len(parts) else None)


def _corrected(falls: list[Fall]) -> Mapping[Fall, Fall]:
    """Returns, for each fall in which something moved, one with its p after Holm's correction in its family.

    The lead scores are a family, so that dozens of others cannot dilute them. Cost, tokens and time are another.
    """
    families = defaultdict(list)
    for fall in falls:
        if fall.has_moved:
            families[fall.is_lead, fall.metric.is_usage].append(fall)
    corrected: dict[Fall, Fall] = {}
    for family in families.values():
        p_values = holm([fall.own_p * _weight(fall) for fall in family])
        corrected |= {fall: replace(fall, p=p, tries=len(family)) for fall, p in zip(family, p_values, strict=True)}
    return corrected


def _weight(fall: Fall) -> float:
    """Returns the factor on a fall's p. With no direction, a move either way is tested."""
    return (1 if fall.is_lead else _STRICTER) * (1 if fall.metric.direction else 2)
