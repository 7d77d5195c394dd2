"""Checks a run's fingerprints: against today's project, against its baseline's, and against its own example ids."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalglass_tui.files.paths import is_inside, real, repository_of
from evalglass_tui.formats.evalglass.rules.fingerprints import (
    DIMENSIONS,
    GATING_DIMENSIONS,
    PARTICULARS,
    baseline_state,
    differing_dimensions,
    example_digests,
    rebuilds_examples,
)
from evalglass_tui.formats.evalglass.schema.config import MetricSpec, Project
from evalglass_tui.formats.evalglass.schema.record import NO_MATCH, ROUTE_ERROR
from evalglass_tui.formats.evalglass.store.source_rows import is_from_a_line
from evalglass_tui.formats.evalglass.store.sources import index_sources, newer_sources, sources_rebuild_run
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.scores import Rows, ScoreTable
from evalglass_tui.wording import join_with_and

# The run's claims cannot be confirmed without these fingerprints. A change in the others only makes the run stale.
_NEEDED_FOR_CLAIMS = ("metric_spec", "authority", "dataset", "policy")
_STALE_NOTICES = {
    "evaluator": "a metric names another evaluator than in this run",
    "config": "the run id, output folder, judge, a rubric or a lane has changed since this run",
    "baseline": "the baseline path has changed since this run",
}


def check_fingerprints(verifier: Verifier, why_no_config: str, written: float) -> None:
    """Checks which parts of today's project the run provably used, and adds notices on what has changed since.

    `why_no_config` explains a missing project, and `written` is the record file's modification time.
    """
    project = verifier.project
    if missing := [DIMENSIONS[name] for name in DIMENSIONS if name not in verifier.record.dimensions]:
        verifier.add("fingerprint", "unconfirmed", f"the record has no fingerprint of {join_with_and(missing)}")
    if project is None:
        verifier.add("config", "unconfirmed", f"thresholds, directions and authority are unknown: {why_no_config}")
        return
    for name in _NEEDED_FOR_CLAIMS:
        stored = verifier.record.dimensions.get(name)
        today = project.digests.get(name)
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
    if edited := [
        DIMENSIONS[name] for name in _NEEDED_FOR_CLAIMS if name in project.digests and not verifier.proves(name)
    ]:
        verifier.notice(
            f"{project.config_path.name} has been edited since this run: {join_with_and(edited)}", stale=True
        )
    for name, message in _STALE_NOTICES.items():
        if name in project.digests and not verifier.proves(name):
            verifier.notice(message, stale=True)
    for path in newer_sources(project, written):
        verifier.notice(f"{path} is newer than this run", stale=True)
    for problem in project.problems:
        verifier.notice(problem)
    _notice_files_outside(verifier, project)
    if verifier.proves("metric_spec"):
        stored_metrics = {"metrics": [f"{metric.metric} ({metric.aggregation})" for metric in verifier.card.metrics]}
        configured = {"metrics": [f"{metric.name} ({metric.aggregation})" for metric in project.config.metrics]}
        verifier.compare("metric_list", None, stored_metrics, configured, "the scorecard holds every configured metric")


def _notice_files_outside(verifier: Verifier, project: Project) -> None:
    """Adds a notice for the record, each source and the baseline, if its path leads outside the repository."""
    repository = repository_of(project.root)
    files = [verifier.ref.path, *(project.root / source.path for source in project.config.sources)]
    if project.baseline:
        files.append(project.baseline)
    for path in files:
        if not is_inside(path, repository):
            message = f"{path} leads outside {repository}, to {real(path)}"
            verifier.notices.append(Notice(message, leaves_repository=True))


def check_comparability(verifier: Verifier) -> str:
    """Checks the run's claim on whether it compares with its baseline, and returns the recomputed baseline state."""
    card = verifier.card
    claim = verifier.record.head.comparable
    if claim is None:
        state = card.baseline_state or "comparison_not_requested"
        if card.comparison or state != "comparison_not_requested":
            message = "the record holds no baseline fingerprint to compare"
            verifier.add("comparability", "unconfirmed", message, None, state)
        return state

    gating = {*GATING_DIMENSIONS, *claim.gating_dimensions}
    recorded = verifier.record.dimensions
    differing = sorted(differing_dimensions(claim.baseline.dimensions, recorded, gating)) if claim.baseline else None
    state = baseline_state(claim.requested, differing)
    pairs: dict[str, tuple[Any, Any]] = {
        "state": (claim.state, state),
        "baseline_state": (card.baseline_state or state, state),
        "gating_dimensions": (sorted(claim.gating_dimensions), sorted(gating)),
        "changed_dimensions": (sorted(claim.changed_dimensions), differing or []),
    }
    claimed = claim.current.dimensions
    for name in differing_dimensions(claimed, recorded, claimed | recorded):
        pairs[f"current {name}"] = claimed.get(name), recorded.get(name)
    if comparison := card.comparison:
        pairs["a comparison"] = True, claim.baseline is not None
        pairs["comparison.state"] = comparison.state, state
        expected = differing if state == "not_comparable" else []
        pairs["comparison.changed_dimensions"] = sorted(comparison.changed_dimensions), expected
        pairs["paired deltas"] = comparison.comparison is not None, state == "comparable"
    stored = {key: value for key, (value, _) in pairs.items()}
    recomputed = {key: value for key, (_, value) in pairs.items()}
    ok_message = f"{state.replace('_', ' ')}, as follows from the fingerprints"
    agrees = verifier.compare("comparability", None, stored, recomputed, ok_message)
    if agrees and state == "comparable" and not comparison:
        if card.populations is None:
            verifier.notice("an older record, without paired deltas")
        else:
            verifier.add("paired_delta", "unconfirmed", "the run is comparable, but its comparison has been left out")
    return state


def check_examples(verifier: Verifier) -> None:
    """Checks that the scores hold every example that the run fingerprinted, so that none was removed or added."""
    scores = verifier.scores
    stored = verifier.record.dimensions.get("example")
    proven = verifier.proves("metric_spec", "authority")
    specs = list(filter(None, map(verifier.proven_spec, verifier.card.names))) if proven else []
    unscoped = [spec.name for spec in specs if _scores_every_example(spec)]
    if stored is None or None in scores.example.code_of:
        verifier.add("examples", "unconfirmed", "the record lacks the example ids or their fingerprint")
        return

    known: dict[bytes, bool] = {}
    rebuilt = {
        name: _rows_rebuild_examples(verifier, scores.rows_of(name), known) for name in unscoped or verifier.card.names
    }
    for name in unscoped:
        if not rebuilt[name]:
            _report_missing_examples(verifier, name)
    has_every_example = all(rebuilt.values()) if unscoped else any(rebuilt.values())
    if has_every_example:
        message = f"the scores hold every example that the run fingerprinted ({scores.example_count:,} ids)"
        verifier.add("examples", "ok", message, None, stored, stored)
    elif not unscoped:
        _check_against_sources(verifier)
    for spec in specs:
        _check_eligible(verifier, spec)


def _scores_every_example(spec: MetricSpec) -> bool:
    return not spec.applies_to and not spec.sources and spec.emits == (spec.name,)


def _rows_rebuild_examples(verifier: Verifier, rows: Rows, known: dict[bytes, bool]) -> bool:
    """Whether the example ids in these rows rebuild the run's fingerprints, with or without their repeats.

    `known` remembers the answers, which spares hashing the same list of ids once per metric.
    """
    scores = verifier.scores
    for folded in _ways_to_fold(scores, rows):
        key = scores.example.codes[folded].tobytes()
        if key not in known:
            known[key] = rebuilds_examples(_fingerprinted_ids(scores, folded), verifier.record.dimensions)
        if known[key]:
            return True
    return False


def _fingerprinted_ids(scores: ScoreTable, rows: Rows) -> list[str]:
    """Returns the example ids in these rows as the runner fingerprints them, with any route-error marker once, last."""
    ids = scores.example.take(rows[scores.is_example[rows]])
    marked = scores.example.codes[rows] == scores.example.code_of.get(ROUTE_ERROR, -1)
    return [*ids, ROUTE_ERROR] if marked.any() else ids


def _ways_to_fold(scores: ScoreTable, rows: Rows) -> Iterator[Rows]:
    """Yields the rows as they are, then with repeats (from a batch, or another metric's `emits`) folded.

    Folding keeps the first of each subject's rows, then the last, then the first of each unbroken stretch.
    """
    yield rows
    subjects = scores.subject[rows]
    yield rows[np.sort(np.unique(subjects, return_index=True)[1])]
    yield rows[np.sort(len(rows) - 1 - np.unique(subjects[::-1], return_index=True)[1])]
    yield rows[np.diff(subjects, prepend=-1) != 0]


def _report_missing_examples(verifier: Verifier, name: str) -> None:
    """Records that a metric which should score every example does not rebuild the example fingerprints."""
    scores = verifier.scores
    stored = verifier.record.dimensions["example"]
    rows = scores.rows_of(name)
    recomputed = example_digests(_fingerprinted_ids(scores, rows))["example"]
    message = f"its {len(rows):,} scores do not rebuild the run's example and evidence fingerprints"
    _, first, times = np.unique(scores.subject[rows], return_index=True, return_counts=True)
    repeated_units = scores.unit.take(rows[first[times > 1]])
    # Folding repeats is only sure to be right where a unit id is a line number. Other ids can honestly occur twice.
    if all(is_from_a_line(unit) for unit in repeated_units):
        message += ": examples were removed, added or moved"
        verifier.add("examples", "contradicted", message, name, stored, recomputed)
    else:
        message += "; repeated unit ids could explain that"
        verifier.add("examples", "unconfirmed", message, name, stored, recomputed)


def _check_against_sources(verifier: Verifier) -> None:
    """Checks the example fingerprint against today's sources, for a run in which no metric's scores rebuild it."""
    stored = verifier.record.dimensions["example"]
    indexes = index_sources(verifier.project, verifier.record, with_metadata=False)[0] if verifier.project else []
    known_ids = {name for index in indexes for name in index.example_ids} | {ROUTE_ERROR, NO_MATCH}
    if sources_rebuild_run(indexes, verifier.record) and known_ids.issuperset(verifier.scores.example.values):
        message = "the sources on disk rebuild the run's example fingerprint"
        verifier.add("examples", "ok", message, None, stored, stored)
    else:
        message = "no metric is known to score every example, and the sources on disk do not rebuild their fingerprint"
        verifier.add("examples", "unconfirmed", message, None, stored)


def _check_eligible(verifier: Verifier, spec: MetricSpec) -> None:
    """Checks that a metric has a score for each eligible example.

    A scoped metric cannot rebuild the fingerprint, but it can still be held to this.
    """
    scores = verifier.scores
    population = verifier.card.population(spec.name)
    score_count = int(np.count_nonzero(scores.is_example[scores.rows_of(spec.name)]))
    if population and population.eligible and spec.emits == (spec.name,) and score_count < population.eligible:
        message = f"{population.eligible:,} examples were eligible, but only {score_count:,} have a score"
        verifier.add("examples", "unconfirmed", message, spec.name, population.eligible, score_count)
