"""Looks for the run that a comparison was made against. The baseline file may have been replaced since."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evalglass_tui.files.paths import entries, modified
from evalglass_tui.model.run import Record
from evalglass_tui.model.scorecard import Scorecard
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.store.discovery import looks_like_record
from evalglass_tui.store.layout import BACKUPS, OUR_FOLDER
from evalglass_tui.verify.verifier import Verifier

_MOST_OPENED = 40


def possible_parents(verifier: Verifier, fingerprint: dict[str, str]) -> Iterator[tuple[Path, Record]]:
    """Runs with the stored baseline fingerprint, likeliest first. Each is opened only when it is asked for."""
    for path in _candidates(verifier):
        record = verifier.cache.record_if_readable(path)
        if record and record.dimensions == fingerprint:
            yield path, record


def _candidates(verifier: Verifier) -> Iterator[Path]:
    if verifier.project and verifier.project.baseline:
        yield verifier.project.baseline
    reports = verifier.ref.reports or (verifier.project.reports if verifier.project else None)
    copies = [record.path for record in reversed(verifier.cache.series(reports))] if reports else []
    distances = {path: _distance(verifier.card, verifier.cache.scorecard(path)) for path in copies}
    yield from sorted((path for path in copies if distances[path] < math.inf), key=distances.__getitem__)[:_MOST_OPENED]
    if verifier.project:  # the baselines that our own promotions replaced
        backups = sorted(entries(verifier.project.root / OUR_FOLDER / BACKUPS), key=lambda path: -(modified(path) or 0))
        yield from islice(filter(looks_like_record, backups), _MOST_OPENED)


def _distance(card: Scorecard, parent: Scorecard | None) -> float:
    """How far a run's small scorecard is from what the stored deltas imply. Infinite if it cannot be the parent."""
    if parent is None:
        return float(len(card.deltas))
    theirs = {summary.metric: summary for summary in parent.metrics}
    distance = 0.0
    for mine in card.metrics:
        delta, other = card.deltas.get(mine.metric), theirs.get(mine.metric)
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
