"""EvalGlass's rules for authority: whether a metric may decide the verdict."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from evalglass_tui.formats.evalglass.schema.config import Calibration, Config, Gating, Lane, MetricSpec
from evalglass_tui.formats.evalglass.schema.record import SourceManifest
from evalglass_tui.model.gate import Authority

DATASET_STATUSES = ("retired", "proposed", "validated")  # worst first
DATA_POLICIES = ("forbidden", "missing", "unknown", "redacted", "permitted")  # worst first
TRACE_LANES = ("trace-backend", "async-observation", "langfuse-trace", "phoenix-trace", "langsmith-trace")
FAKE_JUDGE = "synthetic_test_double"


class SourceStatus(NamedTuple):
    """The worst dataset status and data policy among the sources that a metric reads."""

    dataset_status: str
    data_policy: str


def effective_gating(spec: MetricSpec, calibration: Calibration | None, adapter: str) -> Gating:
    """Returns a metric's gating fields, after applying its calibration file and the judge adapter."""
    threshold = spec.threshold
    approval = spec.threshold_approval
    calibration_status = spec.judge_calibration
    if calibration:
        calibration_status = calibration.calibration.status
        threshold = calibration.threshold.value if calibration.threshold else None
        approval = "approved" if calibration.threshold else "proposed"
    elif spec.is_judge:
        calibration_status = "uncalibrated"
        approval = "proposed"
    capability = None
    if spec.is_judge:
        capability = FAKE_JUDGE if adapter == "fake" else "measurement"
    return Gating(spec.metric_status, threshold, approval, calibration_status, spec.requires_baseline, capability)


def lanes_read(config: Config, manifests: Iterable[SourceManifest]) -> list[Lane]:
    """Returns the enabled trace lanes, except those that the run's manifests say were not read."""
    unread = {
        manifest.source
        for manifest in manifests
        if any(diagnostic.code == "lane_not_read" for diagnostic in manifest.diagnostics)
    }
    return [lane for lane in config.lanes if lane.enabled and lane.name in TRACE_LANES and lane.name not in unread]


def lane_policy(lane: Lane) -> str:
    """Returns a lane's data policy. One in its options comes first, and an invalid one counts as unknown."""
    policy = lane.options.get("data_policy") or lane.data_policy
    return policy if policy in DATA_POLICIES else "unknown"


def source_status(spec: MetricSpec, config: Config, lanes: Collection[Lane]) -> SourceStatus:
    """Returns the worst status among a metric's sources: those that it is bound to, or else all of them."""
    sources = [(dataset.name, SourceStatus(dataset.status, dataset.data_policy)) for dataset in config.datasets]
    sources += [(trace.name, SourceStatus("proposed", trace.data_policy)) for trace in config.traces]
    sources += [(lane.name, SourceStatus("proposed", lane_policy(lane))) for lane in lanes]
    bound_names = {binding.name for binding in spec.sources}
    in_scope = [source for name, source in sources if not bound_names or name in bound_names]
    return SourceStatus(
        min((source.dataset_status for source in in_scope), key=DATASET_STATUSES.index, default="proposed"),
        min((source.data_policy for source in in_scope), key=DATA_POLICIES.index, default="unknown"),
    )


def resolve_authority(gating: Gating, sources: SourceStatus, baseline_state: str) -> Authority:
    """Returns a metric's authority: informational, blocked, or able to gate, with the reason codes."""
    calibration = gating.judge_calibration
    informational = {
        "judge_fake_non_authoritative": gating.judge_capability == FAKE_JUDGE,
        f"metric_status={gating.metric_status}": gating.metric_status != "gating",
        "threshold_proposed": gating.threshold_approval != "approved",
        "dataset_proposed": sources.dataset_status == "proposed",
        f"judge_{calibration}": calibration in ("uncalibrated", "calibrating"),
    }
    if reasons := tuple(code for code, applies in informational.items() if applies):
        return Authority(can_gate=False, blocked=False, level="informational", reasons=reasons)
    blocking = {
        f"policy_{sources.data_policy}": sources.data_policy not in ("permitted", "redacted"),
        f"judge_{calibration}": calibration in ("drifted", "retired"),
        "dataset_retired": sources.dataset_status == "retired",
        f"baseline_{baseline_state}": gating.requires_baseline and baseline_state != "comparable",
    }
    reasons = tuple(code for code, applies in blocking.items() if applies)
    return Authority(can_gate=not reasons, blocked=bool(reasons), level="gating", reasons=reasons)
