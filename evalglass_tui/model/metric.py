"""One metric of a run. It has a gate only if its runner records one, or the user's settings give it one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from typing_extensions import TypeVar

from evalglass_tui.model.checks import Check
from evalglass_tui.model.gate import Authority, Gate, GateResult, GateRule, Reason, UserGate, verdict_word
from evalglass_tui.model.measurement import SUCCESS, Delta, Direction, Measurement
from evalglass_tui.model.settings import MetricSettings

POSSIBLE_SCORES = "Possible scores, not reviewed until confirmed"
"""The group of the metrics that only may be scores."""
_URGENCY = ("contradicted", "fail", "blocked", "pass", "informational", "ungated")


@dataclass(frozen=True)
class FailureRule:
    """The values at which an item fails: under `below`, over `above`, or from `at_least` up.

    With none of them set, the item's diagnostics decide.
    """

    below: float | None = None
    above: float | None = None
    at_least: float | None = None

    @classmethod
    def of_binary(cls, direction: Direction) -> "FailureRule":
        return cls(below=SUCCESS) if direction == "higher_is_better" else cls(at_least=SUCCESS)

    @classmethod
    def short_of(cls, direction: Direction, limit: float) -> "FailureRule":
        """Returns the rule by which a value fails if it is on the worse side of a limit."""
        return cls(below=limit) if direction == "higher_is_better" else cls(above=limit)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A metric's value, its gate, and all else that a run says or that was recomputed about it."""

    name: str
    measured: Measurement
    """The value and interval, recomputed from the scores whatever the run says."""
    aggregation: str = "mean"
    is_derived: bool = False
    """Whether the interval is ours, because the run stores no estimate."""
    is_run_level: bool = False
    """Whether it is no mean of item scores that the run holds, and so has no paired delta."""
    lacks_scores: bool = False
    """Whether it stands for scores that were not logged, so that all that is known of it is what the run stores."""
    stderr: float | None = None
    """The stored standard error of a run-level metric. It gives an interval and a test where scores are lacking."""
    made_from: tuple[str, ...] = ()
    """For a figure with no items of its own, the metrics that have them."""
    is_usage: bool = False
    """Whether it measures cost, time or tokens, which say nothing of quality and move a little in every run."""
    is_possible: bool = False
    """Whether it only may be a score. It is shown, and neither passes nor fails a review until it is confirmed."""
    negligible_change: float = 0.0
    """The size under which a change counts as noise, however sure it is.

    A busier machine slows every item of a run alike.
    """
    direction: Direction | None = None
    """Which way is better. None unless that is certain, since claims rest on it."""
    likely_direction: Direction | None = None
    """A guess at which way is better, good enough for sorting where `direction` is None."""
    is_binary: bool = False
    counts_passes: bool = False
    """Whether each score is a pass or a failure, or the share of an example's repeats that passed."""
    score_range: tuple[float, float] | None = None
    failure_rule: FailureRule | None = None
    """The values at which an item fails, if they are set.

    With None, anything short of full marks fails if it `counts_passes`, and the wrong outcome if it is binary.
    Otherwise an item with a warning or an error does.
    """
    delta: Delta | None = None
    """The change against a baseline that the run itself recorded."""
    delta_ignores_repeats: bool = False
    """Whether the runner paired only one repeat of each example, so that even the sign of `delta` can be wrong."""
    doubts: tuple[Check, ...] = ()
    """This metric's checks that are not ok. The run fills them in."""

    label: str = ""
    description: str = ""
    rubric: str = ""
    """What its judge is told to look for."""
    group: str = ""
    order: float | None = None
    tier: str = ""
    caution: str = ""
    """A word of warning, shown beside its role."""
    evaluator_file: Path | None = None
    remarks: tuple[tuple[str, str], ...] = ()
    """Labelled lines for its detail, such as what else the run stores about it."""

    settings: MetricSettings = field(default_factory=MetricSettings)
    """What the user's settings say of it."""
    user_gate: UserGate | None = None
    """The gate that those settings put on it."""
    gate: Gate | None = None
    """The gate as the run recorded it."""
    recomputed_gate: Gate | None = None
    rule: GateRule | None = None
    """The threshold and policy of the user's gate, or of the runner's if the run provably used that threshold."""
    authority: Authority | None = None
    """Whether it may gate, as recorded, unless that is contradicted.

    A sub-metric has a gate, which is informational, and no authority.
    """
    is_blocked_by_unscored: bool = False
    gate_reasons: str = ""
    """The gate's reason codes, as a clause of plain words."""
    authority_reasons: str = ""
    """The reason codes for why it cannot gate, as a clause of plain words."""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.name})" if self.label and self.label != self.name else self.name

    @property
    def contradicted(self) -> bool:
        return any(check.status == "contradicted" for check in self.doubts)

    @property
    def has_gate(self) -> bool:
        return self.gate is not None or self.user_gate is not None

    @property
    def result(self) -> GateResult | None:
        """The graver of the recorded gate's result and the user's. None if it has neither gate."""
        return self._with_users_result(self.gate)

    def _with_users_result(self, gate: Gate | None) -> GateResult | None:
        gates = list(filter(None, [gate, self.user_gate.gate if self.user_gate else None]))
        return verdict_word(gate.result for gate in gates) if gates else None

    @property
    def threshold(self) -> float | None:
        return self.rule.threshold if self.rule else None

    @property
    def effective_gate(self) -> Gate | None:
        """The threshold's gate to believe: the user's, the recorded one, or if that is contradicted, the recomputed."""
        if self.user_gate and self.user_gate.threshold:
            return self.user_gate.threshold.gate
        return self.recomputed_gate if self.contradicted and self.recomputed_gate else self.gate

    @property
    def effective_result(self) -> GateResult | None:
        return self._with_users_result(self.effective_gate)

    @property
    def effective_rule(self) -> GateRule | None:
        """The rule, or None if it does not give `effective_gate`, and so is not the rule that the run used."""
        return self.rule if self.gate is None or self.recomputed_gate == self.effective_gate else None

    @property
    def obstacles(self) -> list[Reason]:
        """What keeps the metric from gating, each with what would lift it in the runner's own settings."""
        return []

    @property
    def effective_failure_rule(self) -> FailureRule:
        """The failure rule in force: `failure_rule`, or else the default for this kind of metric."""
        if self.failure_rule or self.direction is None:
            return self.failure_rule or FailureRule()
        if self.counts_passes:
            return FailureRule.short_of(self.direction, 1 if self.direction == "higher_is_better" else 0)
        return FailureRule.of_binary(self.direction) if self.is_binary else FailureRule()

    @property
    def has_no_failure_rule(self) -> bool:
        """Whether no value fails in itself, so that only an item's diagnostics can fail it."""
        return self.effective_failure_rule == FailureRule()

    @property
    def is_high_bad(self) -> bool:
        """Whether a higher value is worse. It may be a guess, so use it only for choosing what to show first."""
        return (self.direction or self.likely_direction) == "lower_is_better"

    @property
    def can_gate(self) -> bool:
        return self.user_gate is not None or (self.authority is not None and self.authority.can_gate)

    @property
    def state(self) -> str:
        """One word for how it stands: "contradicted", its gate's result, or "ungated"."""
        if self.contradicted:
            return "contradicted"
        return self.result or "ungated"

    @property
    def needs_attention(self) -> bool:
        """Whether it is contradicted, or its gate failed or was blocked."""
        return _URGENCY.index(self.state) < _URGENCY.index("pass")


MetricT = TypeVar("MetricT", bound=Metric, default=Metric)


def by_urgency(metrics: Iterable[Metric]) -> list[Metric]:
    """Returns the metrics in the order in which to look at them: contradicted and failing ones first."""

    def rank(metric: Metric) -> tuple[int, bool, float]:
        return (
            _URGENCY.index(metric.state),
            metric.authority is None,
            math.inf if metric.order is None else metric.order,
        )

    return sorted(metrics, key=rank)


def agreed_direction(metrics: Iterable[Metric]) -> Direction | None:
    """Returns the direction of one metric in several runs, or None if no run knows it or they disagree."""
    known = {metric.direction for metric in metrics if metric.direction}
    return known.pop() if len(known) == 1 else None
