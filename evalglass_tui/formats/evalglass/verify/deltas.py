"""Checks a run's paired deltas for consistency, and against the parent run, which is looked for on disk."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import numpy as np

from evalglass_tui.files.paths import BACKUPS, entries, is_ours, modified_time, our_folder
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.schema.scorecard import Comparison, Scorecard
from evalglass_tui.formats.evalglass.store.discovery import looks_like_record
from evalglass_tui.formats.evalglass.verify.measurements import interval_fields
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.measurement import Delta, Direction
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.claims import describe_differences
from evalglass_tui.stats.estimates import TOLERANCE, is_close
from evalglass_tui.stats.pairing import Pairing, outcome, paired_delta

_FieldsByMetric = dict[str, dict[str, Any]]
"""The compared fields of each metric's delta, by metric."""
_MOST_OPENED = 40


def check_deltas(verifier: Verifier, with_parent: bool) -> None:
    """Checks the stored deltas in themselves and, if `with_parent`, against the run on disk that fits them best."""
    claim = verifier.record.head.comparable
    comparison = verifier.card.comparison
    if not (claim and claim.baseline and comparison and comparison.comparison):
        return
    stored = verifier.card.deltas
    expected = [name for name in verifier.card.names if len(verifier.scores.rows_of(name))]
    if not set(expected) <= stored.keys() <= set(verifier.card.names):
        message = "the deltas do not cover the run's metrics"
        verifier.add("paired_delta", "contradicted", message, None, list(stored), expected)
    directions = {name: _check_consistency(verifier, name, delta) for name, delta in stored.items()}
    if not with_parent:
        verifier.add_missing_history("paired_delta", "the parent run was not looked for")
        return

    claimed = {name: _delta_fields(delta) for name, delta in stored.items()}
    closest: tuple[Path, _FieldsByMetric, list[str]] | None = None
    for path, parent in _possible_parents(verifier, claim.baseline.dimensions):
        actual = dict(_recomputed_deltas(verifier, parent, directions))
        mismatched = [
            name for name in claimed | actual if describe_differences(claimed.get(name, {}), actual.get(name, {}))
        ]
        if mismatched and parent.identity == verifier.record.identity:
            continue  # this is the run itself, which has since taken its parent's place as baseline
        if closest is None or len(mismatched) < len(closest[2]):
            closest = path, actual, mismatched
        if not mismatched:
            _check_labels(verifier, parent, comparison)
            break
    if closest is None:
        verifier.add_missing_history("paired_delta", "the parent run is gone: no baseline or history copy can be it")
        return
    path, actual, mismatched = closest
    parent_name = path.parent.name if path.name == verifier.ref.path.name else path.name
    if any(map(is_ours, path.parts)):
        parent_name = "a baseline that has been replaced since"
    for name in mismatched or claimed:
        both = claimed.get(name, {}), actual.get(name, {})
        if mismatched:
            differing = describe_differences(*both)
            message = f"no run on disk reproduces it, so the parent may be gone; against {parent_name}, {differing}"
            verifier.add("paired_delta", "unconfirmed", message, name, *both)
        else:
            message = f"{stored[name].outcome} over {stored[name].n_paired:,} pairs, against {parent_name}"
            verifier.add("paired_delta", "ok", message, name, *both)


def _check_consistency(verifier: Verifier, name: str, delta: Delta) -> Direction:
    """Checks that a delta's outcome follows from its own numbers, which needs no parent.

    Returns the metric's direction, which is taken from the delta itself when the config is not proven.
    """
    spec = verifier.proven_spec(name)
    raw_delta = delta.delta
    stored: dict[str, Any] = {"metric": delta.metric, "outcome": delta.outcome}
    attempts: list[tuple[Direction, dict[str, Any]]] = []
    directions = [spec.direction] if spec else get_args(Direction)
    for direction in directions:
        implied: dict[str, Any] = {"metric": name, "outcome": outcome(delta.n_paired, delta.interval, direction)}
        if delta.direction_adjusted_delta is not None:
            stored["direction_adjusted_delta"] = delta.direction_adjusted_delta
            implied["direction_adjusted_delta"] = (
                raw_delta if raw_delta is None or direction == "higher_is_better" else -raw_delta
            )
        if not describe_differences(stored, implied):
            return direction
        attempts.append((direction, implied))
    direction, implied = attempts[0]
    message = f"by its own delta and interval, {describe_differences(stored, implied)}"
    verifier.add("delta_outcome", "contradicted", message, name, stored, implied)
    return direction


def _recomputed_deltas(
    verifier: Verifier, parent: Record, directions: dict[str, Direction]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each metric's name with the fields of its delta, as recomputed against this parent."""
    pairing = Pairing(parent.scores, verifier.scores)
    for name in verifier.card.names:
        if len(parent.scores.rows_of(name)) or len(verifier.scores.rows_of(name)):
            direction = directions.get(name, "higher_is_better")
            delta = paired_delta(name, _paired_differences(pairing, name), direction)
            yield name, _delta_fields(delta)


def _delta_fields(delta: Delta) -> dict[str, Any]:
    """Returns the fields of a delta that are compared."""
    # With no pairs there is no mean, whether that is written as null or as zero.
    mean = None if delta.n_paired == 0 and is_close(delta.delta or 0.0, 0.0) else delta.delta
    return {"n_paired": delta.n_paired, "delta": mean} | interval_fields(delta.interval)


def _check_labels(verifier: Verifier, parent: Record, comparison: Comparison) -> None:
    """Checks the comparison's list of skipped metrics, and the run id that it gives for the baseline."""
    stored = list(comparison.skipped_metrics)
    expected = sorted({*parent.scores.metric.values, *verifier.scores.metric.values} - set(verifier.card.names))
    if sorted(stored) != expected:
        verifier.add(
            "paired_delta", "unconfirmed", "skipped_metrics is not the list of sub-metrics", None, stored, expected
        )
    names = {holder.baseline_run_id for holder in (comparison, comparison.comparison) if holder}
    for name in names - {None, parent.run_id}:
        verifier.add("paired_delta", "unconfirmed", "baseline_run_id is not the parent's id", None, name, parent.run_id)


def _possible_parents(verifier: Verifier, fingerprint: dict[str, str]) -> Iterator[tuple[Path, Record]]:
    """Yields the runs that have the stored baseline fingerprint, likeliest first. Each is opened only on demand."""
    for path in _possible_parent_files(verifier):
        record = verifier.cache.record_if_readable(path)
        if record and record.dimensions == fingerprint:
            yield path, record


def _possible_parent_files(verifier: Verifier) -> Iterator[Path]:
    """Yields the files that could be the parent: the baseline, then copies in the history, then replaced baselines."""
    if verifier.project and verifier.project.baseline:
        yield verifier.project.baseline
    reports = verifier.ref.folder or (verifier.project.reports if verifier.project else None)
    copies = [record.path for record in reversed(verifier.cache.history(reports))] if reports else []
    distances = {path: _distance_from_deltas(verifier.card, verifier.cache.scorecard(path)) for path in copies}
    plausible = [path for path in copies if distances[path] < math.inf]
    yield from sorted(plausible, key=distances.__getitem__)[:_MOST_OPENED]
    if verifier.project:
        # The backups are the baselines that our own promotions replaced.
        backups = sorted(
            entries(our_folder(verifier.project.root) / BACKUPS), key=lambda path: -(modified_time(path) or 0)
        )
        yield from islice(filter(looks_like_record, backups), _MOST_OPENED)


def _distance_from_deltas(card: Scorecard, parent: Scorecard | None) -> float:
    """Returns how far another run's scorecard is from the parent that the stored deltas imply.

    The distance is infinite if that run cannot be the parent.
    """
    if parent is None:
        return float(len(card.deltas))
    parent_summaries = {entry.metric: entry for entry in parent.metrics}
    distance = 0.0
    for after in card.metrics:
        delta = card.deltas.get(after.metric)
        before = parent_summaries.get(after.metric)
        if delta is None or not delta.n_paired:
            continue
        if before is None or before.included_count < delta.n_paired:
            return math.inf
        if after.value is None or before.value is None or delta.delta is None:
            continue
        if after.aggregation in ("mean", "rate"):
            gap = abs(after.value - delta.delta - before.value) / max(1.0, abs(after.value), abs(before.value))
            if gap > 100 * TOLERANCE and delta.n_paired == after.included_count == before.included_count:
                return math.inf  # every score is paired, so the means must differ by exactly the delta
            distance += gap
    return distance


def _paired_differences(pairing: Pairing, metric: str) -> Floats:
    """Returns candidate minus parent for each example that counts on both sides, as EvalGlass computes it.

    Of several scores with one id, it takes the last that counts. A review averages them instead.
    """
    before, after = pairing.sides(metric, None)
    paired = (before.counting > 0) & (after.counting > 0)
    with np.errstate(over="ignore"):
        gaps: Floats = pairing.candidate.value[after.row[paired]] - pairing.parent.value[before.row[paired]]
    return np.nan_to_num(gaps)
