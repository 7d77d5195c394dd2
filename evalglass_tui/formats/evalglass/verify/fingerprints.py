"""Which parts of today's project the run provably used, and whether it compares with its baseline."""

from typing import Any

from evalglass_tui.files.paths import is_inside, real, repository_of
from evalglass_tui.formats.evalglass.rules.fingerprints import (
    DIMENSIONS,
    GATING_DIMENSIONS,
    PARTICULARS,
    baseline_state,
    changed,
)
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.sources import newer_sources
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.checks import Notice
from evalglass_tui.wording import listed

# Claims rest on these. A change in the others only makes the run stale.
_NEEDED = ("metric_spec", "authority", "dataset", "policy")
_STALE = {
    "evaluator": "a metric names another evaluator than in this run",
    "config": "the run id, output folder, judge, a rubric or a lane has changed since this run",
    "baseline": "the baseline path has changed since this run",
}


def check_fingerprints(verifier: Verifier, no_config: str, written: float) -> None:
    project = verifier.project
    if missing := [DIMENSIONS[name] for name in DIMENSIONS if name not in verifier.record.dimensions]:
        verifier.add("fingerprint", "unconfirmed", f"the record has no fingerprint of {listed(missing)}")
    if project is None:
        verifier.add("config", "unconfirmed", f"thresholds, directions and authority are unknown: {no_config}")
        return
    for name in _NEEDED:
        stored, today = verifier.record.dimensions.get(name), project.digests.get(name)
        if verifier.proves(name):
            message = f"{DIMENSIONS[name]}: as in {project.config_path.name} today"
            verifier.add("fingerprint", "ok", message, None, stored, today)
        elif today is None:
            message = f"{DIMENSIONS[name]} cannot be checked: {'; '.join(project.problems)}"
            verifier.add("fingerprint", "unconfirmed", message, None, stored)
        else:
            particulars = f" ({PARTICULARS[name]})" if name in PARTICULARS else ""
            message = f"an edit since this run changed {DIMENSIONS[name]}{particulars}"
            verifier.add("fingerprint", "unconfirmed", message, None, stored, today)
    if edited := [DIMENSIONS[name] for name in _NEEDED if name in project.digests and not verifier.proves(name)]:
        verifier.notice(f"{project.config_path.name} has been edited since this run: {listed(edited)}", stale=True)
    for name, message in _STALE.items():
        if name in project.digests and not verifier.proves(name):
            verifier.notice(message, stale=True)
    for path in newer_sources(project, written):
        verifier.notice(f"{path} is newer than this run", stale=True)
    for problem in project.problems:
        verifier.notice(problem)
    _notice_files_outside(verifier, project)
    if verifier.proves("metric_spec"):
        stored_metrics = {"metrics": [f"{m.metric} ({m.aggregation})" for m in verifier.card.metrics]}
        configured = {"metrics": [f"{m.name} ({m.aggregation})" for m in project.config.metrics]}
        verifier.compare("metric_list", None, stored_metrics, configured, "the scorecard holds every configured metric")


def _notice_files_outside(verifier: Verifier, project: Project) -> None:
    repository = repository_of(project.root)
    files = [verifier.ref.path, *(project.root / source.path for source in project.config.sources)]
    for path in (*files, *filter(None, [project.baseline])):
        if not is_inside(path, repository):
            verifier.notices.append(
                Notice(f"{path} leads outside {repository}, to {real(path)}", leaves_repository=True)
            )


def check_comparability(verifier: Verifier) -> str:
    """Returns the baseline state as recomputed."""
    card, claim = verifier.card, verifier.record.head.comparable
    if claim is None:
        state = card.baseline_state or "comparison_not_requested"
        if card.comparison or state != "comparison_not_requested":
            verifier.add(
                "comparability", "unconfirmed", "the record holds no baseline fingerprint to compare", None, state
            )
        return state

    gating = {*GATING_DIMENSIONS, *claim.gating_dimensions}
    differing = (
        sorted(changed(claim.baseline.dimensions, verifier.record.dimensions, gating)) if claim.baseline else None
    )
    state = baseline_state(claim.requested, differing)
    pairs: dict[str, tuple[Any, Any]] = {
        "state": (claim.state, state),
        "baseline_state": (card.baseline_state or state, state),
        "gating_dimensions": (sorted(claim.gating_dimensions), sorted(gating)),
        "changed_dimensions": (sorted(claim.changed_dimensions), differing or []),
    }
    for name in changed(
        claim.current.dimensions, verifier.record.dimensions, claim.current.dimensions | verifier.record.dimensions
    ):
        pairs[f"current {name}"] = claim.current.dimensions.get(name), verifier.record.dimensions.get(name)
    if comparison := card.comparison:
        pairs["a comparison"] = True, claim.baseline is not None
        pairs["comparison.state"] = comparison.state, state
        due = differing if state == "not_comparable" else []
        pairs["comparison.changed_dimensions"] = sorted(comparison.changed_dimensions), due
        pairs["paired deltas"] = comparison.comparison is not None, state == "comparable"
    stored, recomputed = ({key: pair[side] for key, pair in pairs.items()} for side in (0, 1))
    holds = f"{state.replace('_', ' ')}, as follows from the fingerprints"
    if verifier.compare("comparability", None, stored, recomputed, holds) and state == "comparable" and not comparison:
        if card.populations is None:
            verifier.notice("an older record, without paired deltas")
        else:
            verifier.add("paired_delta", "unconfirmed", "the run is comparable, but its comparison has been left out")
    return state
