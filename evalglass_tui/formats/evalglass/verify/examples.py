"""That no example was removed after the run."""

from collections.abc import Iterator

import numpy as np

from evalglass_tui.formats.evalglass.rules.fingerprints import example_digests, rebuilds_examples
from evalglass_tui.formats.evalglass.schema.config import MetricSpec
from evalglass_tui.formats.evalglass.schema.record import NO_MATCH, ROUTE_ERROR
from evalglass_tui.formats.evalglass.store.source_rows import is_from_a_line
from evalglass_tui.formats.evalglass.store.sources import index_sources, rebuild_run
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.scores import Rows, ScoreTable


def check_examples(verifier: Verifier) -> None:
    scores, stored = verifier.scores, verifier.record.dimensions.get("example")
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
    scores, stored = verifier.scores, verifier.record.dimensions["example"]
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
    scores, population = verifier.scores, verifier.card.population(spec.name)
    held = int(np.count_nonzero(scores.is_example[scores.rows_of(spec.name)]))
    if population and population.eligible and spec.emits == (spec.name,) and held < population.eligible:
        message = f"{population.eligible:,} examples were eligible, but only {held:,} have a score"
        verifier.add("examples", "unconfirmed", message, spec.name, population.eligible, held)
