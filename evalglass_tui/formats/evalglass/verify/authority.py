"""Each metric's authority to gate."""

from collections.abc import Collection
from itertools import product
from typing import Any

from evalglass_tui.formats.evalglass.rules.authority import (
    DATA_POLICIES,
    DATASET_STATUSES,
    SourceStatus,
    authority,
    lane_policy,
    lanes_read,
    source_status,
)
from evalglass_tui.formats.evalglass.rules.reasons import reasons_in_words
from evalglass_tui.formats.evalglass.schema.config import MetricSpec, Project
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.gate import Authority
from evalglass_tui.stats.claims import differences


def check_authority(verifier: Verifier, name: str, baseline_state: str) -> Authority | None:
    """Returns the authority that the metric's gate should rest on: the stored one, unless that is contradicted."""
    stored = verifier.card.authority.get(name)
    if stored is None:
        return None
    project, spec, gating = verifier.project, verifier.current_spec(name), verifier.gating(name)
    if project is None or spec is None or gating is None:
        if _is_coherent(stored):
            message = "cannot be recomputed without the config that the run used"
            verifier.add("authority", "unconfirmed", message, name, _fields(stored))
            return stored
        verifier.add(
            "authority", "contradicted", "its level, flags and reasons do not fit together", name, _fields(stored)
        )
        return None

    lanes = lanes_read(project.config, verifier.record.head.source_manifests)
    today = authority(gating, source_status(spec, project.config, lanes), baseline_state)
    both = _fields(stored), _fields(today)
    wrong = differences(*both)
    if not wrong and verifier.proves("dataset", "policy"):
        holds = "can gate" if today.can_gate else f"cannot gate: {reasons_in_words(today.reasons)}"
        verifier.add("authority", "ok", holds, name, *both)
    elif not wrong:
        verifier.add("authority", "unconfirmed", "agrees with today's sources, but they are not the run's", name, *both)
    elif _is_coherent(stored) and any(reason.startswith("grant_") for reason in stored.reasons):
        verifier.add("authority", "unconfirmed", "rests on an approval that is not in the config", name, *both)
    elif any(
        authority(gating, sources, baseline_state) == stored
        for sources in _possible_source_statuses(verifier, project, spec)
    ):
        message = f"{wrong}; a later change to datasets, traces, lanes or data policies could explain that"
        verifier.add("authority", "unconfirmed", message, name, *both)
    else:
        verifier.add("authority", "contradicted", wrong, name, *both)
        return today
    return stored


def _fields(entry: Authority) -> dict[str, Any]:
    return dict(entry) | {"reasons": list(entry.reasons)}


def _is_coherent(entry: Authority) -> bool:
    if entry.level != "gating":
        return not entry.can_gate and not entry.blocked
    return entry.can_gate != entry.blocked and bool(entry.reasons) == entry.blocked


def _possible_source_statuses(verifier: Verifier, project: Project, spec: MetricSpec) -> list[SourceStatus]:
    """Every dataset status and data policy that the metric's sources could have had, given the fingerprints."""
    config, bound = project.config, {binding.name for binding in spec.sources}
    only_datasets = bool(bound) and bound <= {dataset.name for dataset in config.datasets}

    statuses: Collection[str] = DATASET_STATUSES
    if verifier.proves("dataset"):
        seen = [dataset.status for dataset in config.datasets if not bound or dataset.name in bound]
        worst = min(seen, key=DATASET_STATUSES.index, default="proposed")
        statuses = {worst} if only_datasets or worst == "retired" else {worst, "proposed"}

    policies: Collection[str] = DATA_POLICIES
    lanes = [lane for lane in config.lanes if lane.enabled]
    if verifier.proves("policy") and (only_datasets or verifier.proves("config")):
        in_use: set[str] = {source.data_policy for source in config.sources} | {lane.data_policy for lane in lanes}
        policies = in_use | {lane_policy(lane) for lane in lanes}
        if in_use and not bound and not lanes:
            policies = {min(in_use, key=DATA_POLICIES.index)}
    return [SourceStatus(*pair) for pair in product(statuses, policies)]
