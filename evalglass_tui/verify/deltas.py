"""Paired deltas, against themselves and against the parent run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from evalglass_tui.model.measurement import Delta, Direction
from evalglass_tui.model.run import Record
from evalglass_tui.model.scorecard import Comparison
from evalglass_tui.rules.comparison import stored_differences
from evalglass_tui.stats.estimates import close
from evalglass_tui.stats.pairing import Pairing, outcome, paired_delta
from evalglass_tui.store.layout import OUR_FOLDER
from evalglass_tui.verify.measurements import interval_fields
from evalglass_tui.verify.parents import possible_parents
from evalglass_tui.verify.verifier import Verifier, differences

_Fields = dict[str, dict[str, Any]]


def check_deltas(verifier: Verifier) -> None:
    claim, comparison = verifier.record.head.comparable, verifier.card.comparison
    if not (claim and claim.baseline and comparison and comparison.comparison):
        return
    stored = verifier.card.deltas
    due = [name for name in verifier.card.names if len(verifier.scores.rows_of(name))]
    if not set(due) <= stored.keys() <= set(verifier.card.names):
        verifier.add(
            "paired_delta", "contradicted", "the deltas do not cover the run's metrics", None, list(stored), due
        )
    directions = {name: _check_own_terms(verifier, name, delta) for name, delta in stored.items()}

    claimed = {name: _fields(delta) for name, delta in stored.items()}
    closest: tuple[Path, _Fields, list[str]] | None = None
    for path, parent in possible_parents(verifier, claim.baseline.dimensions):
        actual = dict(_recompute(verifier, parent, directions))
        wrong = [name for name in claimed | actual if differences(claimed.get(name, {}), actual.get(name, {}))]
        if closest is None or len(wrong) < len(closest[2]):
            closest = path, actual, wrong
        if not wrong:
            _check_labels(verifier, parent, comparison)
            break
    if closest is None:
        verifier.add("paired_delta", "unconfirmed", "the parent run is gone: no baseline or history copy can be it")
        return
    path, actual, wrong = closest
    parent_name = path.parent.name if path.name == verifier.ref.path.name else path.name
    if OUR_FOLDER in path.parts:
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
    spec, raw = verifier.proven_spec(name), delta.delta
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
