"""Paired deltas, against themselves and against the parent run, which is looked for among the runs on disk."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import numpy as np

from evalglass_tui.files.paths import BACKUPS, entries, is_ours, modified, our_folder
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.schema.scorecard import Comparison, Scorecard
from evalglass_tui.formats.evalglass.store.discovery import looks_like_record
from evalglass_tui.formats.evalglass.verify.measurements import interval_fields
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.measurement import Delta, Direction
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.claims import differences
from evalglass_tui.stats.estimates import TOLERANCE, close
from evalglass_tui.stats.pairing import Pairing, outcome, paired_delta

_Fields = dict[str, dict[str, Any]]
_MOST_OPENED = 40


def check_deltas(verifier: Verifier, with_parent: bool) -> None:
    claim = verifier.record.head.comparable
    comparison = verifier.card.comparison
    if not (claim and claim.baseline and comparison and comparison.comparison):
        return
    stored = verifier.card.deltas
    due = [name for name in verifier.card.names if len(verifier.scores.rows_of(name))]
    if not set(due) <= stored.keys() <= set(verifier.card.names):
        verifier.add(
            "paired_delta", "contradicted", "the deltas do not cover the run's metrics", None, list(stored), due
        )
    directions = {name: _check_own_terms(verifier, name, delta) for name, delta in stored.items()}
    if not with_parent:
        verifier.miss_history("paired_delta", "the parent run was not looked for")
        return

    claimed = {name: _fields(delta) for name, delta in stored.items()}
    closest: tuple[Path, _Fields, list[str]] | None = None
    for path, parent in possible_parents(verifier, claim.baseline.dimensions):
        actual = dict(_recompute(verifier, parent, directions))
        wrong = [name for name in claimed | actual if differences(claimed.get(name, {}), actual.get(name, {}))]
        if wrong and parent.identity == verifier.record.identity:  # it has since taken its parent's place as baseline
            continue
        if closest is None or len(wrong) < len(closest[2]):
            closest = path, actual, wrong
        if not wrong:
            _check_labels(verifier, parent, comparison)
            break
    if closest is None:
        verifier.miss_history("paired_delta", "the parent run is gone: no baseline or history copy can be it")
        return
    path, actual, wrong = closest
    parent_name = path.parent.name if path.name == verifier.ref.path.name else path.name
    if any(map(is_ours, path.parts)):
        parent_name = "a baseline that has been replaced since"
    for name in wrong or claimed:
        both = claimed.get(name, {}), actual.get(name, {})
        if wrong:
            message = (
                f"no run on disk reproduces it, so the parent may be gone; against {parent_name}, {differences(*both)}"
            )
            verifier.add("paired_delta", "unconfirmed", message, name, *both)
        else:
            message = f"{stored[name].outcome} over {stored[name].n_paired:,} pairs, against {parent_name}"
            verifier.add("paired_delta", "ok", message, name, *both)


def _check_own_terms(verifier: Verifier, name: str, delta: Delta) -> Direction:
    """What needs no parent. Returns the direction, taken from the delta itself when the config is not proven."""
    spec = verifier.proven_spec(name)
    raw = delta.delta
    stored: dict[str, Any] = {"metric": delta.metric, "outcome": delta.outcome}
    attempts: list[tuple[Direction, dict[str, Any]]] = []
    for direction in [spec.direction] if spec else get_args(Direction):
        follows: dict[str, Any] = {"metric": name, "outcome": outcome(delta.n_paired, delta.interval, direction)}
        if delta.direction_adjusted_delta is not None:
            stored["direction_adjusted_delta"] = delta.direction_adjusted_delta
            follows["direction_adjusted_delta"] = raw if raw is None or direction == "higher_is_better" else -raw
        if not differences(stored, follows):
            return direction
        attempts.append((direction, follows))
    direction, follows = attempts[0]
    message = f"by its own delta and interval, {differences(stored, follows)}"
    verifier.add("delta_outcome", "contradicted", message, name, stored, follows)
    return direction


def _recompute(
    verifier: Verifier, parent: Record, directions: dict[str, Direction]
) -> Iterator[tuple[str, dict[str, Any]]]:
    pairing = Pairing(parent.scores, verifier.scores)
    for name in verifier.card.names:
        if len(parent.scores.rows_of(name)) or len(verifier.scores.rows_of(name)):
            fields = _fields(
                paired_delta(name, stored_differences(pairing, name), directions.get(name, "higher_is_better"))
            )
            yield name, fields


def _fields(delta: Delta) -> dict[str, Any]:
    # With no pairs there is no mean, whether that is written as null or as zero.
    mean = None if delta.n_paired == 0 and close(delta.delta or 0.0, 0.0) else delta.delta
    return {"n_paired": delta.n_paired, "delta": mean} | interval_fields(delta.interval)


def _check_labels(verifier: Verifier, parent: Record, comparison: Comparison) -> None:
    stored = list(comparison.skipped_metrics)
    due = sorted({*parent.scores.metric.values, *verifier.scores.metric.values} - set(verifier.card.names))
    if sorted(stored) != due:
        verifier.add("paired_delta", "unconfirmed", "skipped_metrics is not the list of sub-metrics", None, stored, due)
    names = {holder.baseline_run_id for holder in (comparison, comparison.comparison) if holder}
    for name in names - {None, parent.run_id}:
        verifier.add("paired_delta", "unconfirmed", "baseline_run_id is not the parent's id", None, name, parent.run_id)


def possible_parents(verifier: Verifier, fingerprint: dict[str, str]) -> Iterator[tuple[Path, Record]]:
    """Runs with the stored baseline fingerprint, likeliest first. Each is opened only when it is asked for."""
    for path in _candidates(verifier):
        record = verifier.cache.record_if_readable(path)
        if record and record.dimensions == fingerprint:
            yield path, record


def _candidates(verifier: Verifier) -> Iterator[Path]:
    if verifier.project and verifier.project.baseline:
        yield verifier.project.baseline
    reports = verifier.ref.folder or (verifier.project.reports if verifier.project else None)
    copies = [record.path for record in reversed(verifier.cache.series(reports))] if reports else []
    distances = {path: _distance(verifier.card, verifier.cache.scorecard(path)) for path in copies}
    yield from sorted((path for path in copies if distances[path] < math.inf), key=distances.__getitem__)[:_MOST_OPENED]
    if verifier.project:  # the baselines that our own promotions replaced
        backups = sorted(entries(our_folder(verifier.project.root) / BACKUPS), key=lambda path: -(modified(path) or 0))
        yield from islice(filter(looks_like_record, backups), _MOST_OPENED)


def _distance(card: Scorecard, parent: Scorecard | None) -> float:
    """How far a run's small scorecard is from what the stored deltas imply. Infinite if it cannot be the parent."""
    if parent is None:
        return float(len(card.deltas))
    theirs = {summary.metric: summary for summary in parent.metrics}
    distance = 0.0
    for mine in card.metrics:
        delta = card.deltas.get(mine.metric)
        other = theirs.get(mine.metric)
        if delta is None or not delta.n_paired:
            continue
        if other is None or other.included_count < delta.n_paired:
            return math.inf
        if mine.aggregation in ("mean", "rate") and not (
            mine.value is None or other.value is None or delta.delta is None
        ):
            gap = abs(mine.value - delta.delta - other.value) / max(1.0, abs(mine.value), abs(other.value))
            if gap > 100 * TOLERANCE and delta.n_paired == mine.included_count == other.included_count:
                return math.inf  # every score is paired, so the means must differ by exactly the delta
            distance += gap
    return distance


def stored_differences(pairing: Pairing, metric: str) -> Floats:
    """Candidate minus parent, over the examples that count on both sides, as EvalGlass stores it.

    Of several scores with one id, it takes the last that counts. A review averages them instead.
    """
    before, after = pairing.sides(metric, None)
    paired = (before.counting > 0) & (after.counting > 0)
    with np.errstate(over="ignore"):
        gaps: Floats = pairing.candidate.value[after.row[paired]] - pairing.parent.value[before.row[paired]]
    return np.nan_to_num(gaps)
