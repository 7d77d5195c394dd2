"""Joins a run's scores to the rows of its sources."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.store.history import records_in
from evalglass_tui.formats.evalglass.store.seal import sealed_identity
from evalglass_tui.formats.evalglass.store.sources import Indexer, SourceIndex, index_sources, source_mismatch
from evalglass_tui.model.examples import NO_ROW, Examples
from evalglass_tui.model.scores import Codes, ScoreTable

NOT_IN_A_SOURCE = "No source has this row. It may come from a lane, whose text is not kept."
_OLDER_RUN = "This is an older run, and today's sources may not be what it scored. Its own were not found in git."


def is_latest(run: EvalGlassRun) -> bool:
    """Whether today's files can stand for the run: it is its project's latest, or a copy of that."""
    return run.ref.role == "latest" or is_still_latest(run)


def is_still_latest(run: EvalGlassRun) -> bool:
    """Whether a latest run on disk has this run's identity right now. A rerun may have landed since it was read."""
    latest = records_in(run.ref.folder) if run.ref.folder else []
    return any(sealed_identity(path.parent) == run.identity for path in latest)


def todays_examples(run: EvalGlassRun, index: Indexer = index_sources) -> Examples:
    """Returns a run's examples from today's sources, or none, with the reason, if those cannot stand for the run."""
    record = run.record
    project = run.project
    if project is None:
        cause = "The config cannot be read" if run.config_problem else "No config was found"
        return Examples.none(record.scores, f"{cause}, so the sources are unknown.")
    if not is_latest(run):
        return Examples.none(record.scores, _OLDER_RUN)
    indexes, problems = index(project, record)
    caveat = source_mismatch(run, project, indexes, problems)
    if problems:
        why_missing = " ".join(problems)
    elif caveat and not any(map(len, indexes)):
        why_missing = caveat
    else:
        why_missing = NOT_IN_A_SOURCE
    return join_examples(record, indexes, caveat, why_missing)


def join_examples(record: Record, indexes: Sequence[SourceIndex], caveat: str, why_missing: str) -> Examples:
    """Returns the examples in these sources, each linked to its scores and marked where a data policy forbids it."""
    # A source is forbidden if it was so in the run or is today: loosening the config does not release what was scored.
    forbidden = {manifest.source for manifest in record.head.source_manifests if manifest.data_policy == "forbidden"}
    forbidden |= {index.source.name for index in indexes if index.source.data_policy == "forbidden"}
    forbidden_ids = frozenset(name for index in indexes for name in index.forbidden_ids)
    return Examples(
        _example_of_each_score(record.scores, indexes),
        indexes,
        frozenset(forbidden),
        forbidden_ids,
        caveat,
        why_missing,
    )


def _example_of_each_score(scores: ScoreTable, indexes: Sequence[SourceIndex]) -> Codes:
    """Returns, for each score, the number of its example, or NO_ROW.

    A score is matched by unit id where the example id agrees too. Otherwise, since lines may have moved, it is matched
    by an example id that only one example has.
    """
    unit_codes = scores.unit.codes_of(chain.from_iterable(index.unit_ids for index in indexes))
    example_codes = scores.example.codes_of(chain.from_iterable(index.example_ids for index in indexes))
    by_unit = _sole_holder(unit_codes, len(scores.unit.values)).take(scores.unit.codes)
    matches_by_unit = np.append(example_codes, np.int32(NO_ROW)).take(by_unit) == scores.example.codes
    if matches_by_unit.all():
        return by_unit
    example_codes[by_unit[matches_by_unit]] = NO_ROW  # these rows are taken, so no other score can match them by id
    by_example = _sole_holder(example_codes, len(scores.example.values))[scores.example.codes]
    return np.where(matches_by_unit, by_unit, by_example)


def _sole_holder(codes: Codes, size: int) -> Codes:
    """Returns, for each code below `size`, the one example that has it, or NO_ROW if none or several do."""
    holder = np.full(size + 1, NO_ROW, dtype=np.int32)
    holder[codes] = np.arange(len(codes))
    holder[np.flatnonzero(np.bincount(codes[codes != NO_ROW]) > 1)] = NO_ROW
    return holder[:size]
