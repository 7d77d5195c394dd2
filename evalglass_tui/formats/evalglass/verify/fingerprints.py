"""Which parts of today's project the run provably used, and whether it compares with its baseline."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalglass_tui.files.paths import is_inside, real, repository_of
from evalglass_tui.formats.evalglass.rules.fingerprints import (
    DIMENSIONS,
    GATING_DIMENSIONS,
    PARTICULARS,
    baseline_state,
    changed,
    example_digests,
    rebuilds_examples,
)
from evalglass_tui.formats.evalglass.schema.config import MetricSpec, Project
from evalglass_tui.formats.evalglass.schema.record import NO_MATCH, ROUTE_ERROR
from evalglass_tui.formats.evalglass.store.source_rows import is_from_a_line
from evalglass_tui.formats.evalglass.store.sources import index_sources, newer_sources, rebuild_run
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.scores import Rows, ScoreTable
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
    card = verifier.card
    claim = verifier.record.head.comparable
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


def check_examples(verifier: Verifier) -> None:
    scores = verifier.scores
    stored = verifier.record.dimensions.get("example")
    proven = verifier.proves("metric_spec", "authority")
    specs = [spec for name in verifier.card.names if proven and (spec := verifier.proven_spec(name))]
    whole = [spec.name for spec in specs if _scores_every_example(spec)]
    if stored is None or None in scores.example.code_of:
        verifier.add("examples", "unconfirmed", "the record lacks the example ids or their fingerprint")
        return

    known: dict[bytes, bool] = {}
    rebuilt = {name: _rebuilds(verifier, scores.rows_of(name), known) for name in whole or verifier.card.names}
    for name in whole:
        if not rebuilt[name]:
            _report_missing(verifier, name)
    if all(rebuilt.values()) if whole else any(rebuilt.values()):
        message = f"the scores hold every example that the run fingerprinted ({scores.example_count:,} ids)"
        verifier.add("examples", "ok", message, None, stored, stored)
    elif not whole:
        _check_against_sources(verifier)
    for spec in specs:
        _check_eligible(verifier, spec)


def _scores_every_example(spec: MetricSpec) -> bool:
    return not spec.applies_to and not spec.sources and spec.emits == (spec.name,)


def _rebuilds(verifier: Verifier, rows: Rows, known: dict[bytes, bool]) -> bool:
    """`known` spares hashing the same list of ids once per metric."""
    scores = verifier.scores
    for reading in _readings(scores, rows):
        key = scores.example.codes[reading].tobytes()
        if key not in known:
            known[key] = rebuilds_examples(_ids(scores, reading), verifier.record.dimensions)
        if known[key]:
            return True
    return False


def _ids(scores: ScoreTable, rows: Rows) -> list[str]:
    ids = scores.example.take(rows[scores.is_example[rows]])
    marked = scores.example.codes[rows] == scores.example.code_of.get(ROUTE_ERROR, -1)
    return [*ids, ROUTE_ERROR] if marked.any() else ids


def _readings(scores: ScoreTable, rows: Rows) -> Iterator[Rows]:
    """The rows as they are, then with repeats (from a batch, or another metric's `emits`) folded."""
    yield rows
    subjects = scores.subject[rows]
    yield rows[np.sort(np.unique(subjects, return_index=True)[1])]
    yield rows[np.sort(len(rows) - 1 - np.unique(subjects[::-1], return_index=True)[1])]
    yield rows[np.diff(subjects, prepend=-1) != 0]


def _report_missing(verifier: Verifier, name: str) -> None:
    scores = verifier.scores
    stored = verifier.record.dimensions["example"]
    rows = scores.rows_of(name)
    recomputed = example_digests(_ids(scores, rows))["example"]
    message = f"its {len(rows):,} scores do not rebuild the run's example and evidence fingerprints"
    _, first, times = np.unique(scores.subject[rows], return_index=True, return_counts=True)
    # Folding is sure only where a unit id is a line number; other unit ids can honestly occur twice.
    if all(is_from_a_line(unit) for unit in scores.unit.take(rows[first[times > 1]])):
        verifier.add(
            "examples", "contradicted", f"{message}: examples were removed, added or moved", name, stored, recomputed
        )
    else:
        verifier.add(
            "examples", "unconfirmed", f"{message}; repeated unit ids could explain that", name, stored, recomputed
        )


def _check_against_sources(verifier: Verifier) -> None:
    stored = verifier.record.dimensions["example"]
    indexes = index_sources(verifier.project, verifier.record, with_metadata=False)[0] if verifier.project else []
    known = {name for index in indexes for name in index.example_ids} | {ROUTE_ERROR, NO_MATCH}
    if rebuild_run(indexes, verifier.record) and known.issuperset(verifier.scores.example.values):
        verifier.add(
            "examples", "ok", "the sources on disk rebuild the run's example fingerprint", None, stored, stored
        )
    else:
        message = "no metric is known to score every example, and the sources on disk do not rebuild their fingerprint"
        verifier.add("examples", "unconfirmed", message, None, stored)


def _check_eligible(verifier: Verifier, spec: MetricSpec) -> None:
    """A scoped metric cannot rebuild the fingerprint, but it still owes a score to each eligible example."""
    scores = verifier.scores
    population = verifier.card.population(spec.name)
    held = int(np.count_nonzero(scores.is_example[scores.rows_of(spec.name)]))
    if population and population.eligible and spec.emits == (spec.name,) and held < population.eligible:
        message = f"{population.eligible:,} examples were eligible, but only {held:,} have a score"
        verifier.add("examples", "unconfirmed", message, spec.name, population.eligible, held)
