"""Edits that make two runs' scores mean different things, although the runs may count as comparable."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evalglass_tui.model.scores import Mask

Hashes = NDArray[np.int64]
_UNKNOWN = 0


def hashes_of(digests: Mapping[str, str], names: Sequence[str]) -> Hashes:
    """A number for each name. They take a tenth of the memory, and mean nothing to another process."""
    if not digests:
        return np.zeros(len(names), dtype=np.int64)
    return np.array([hash(digests[name]) | 1 if name in digests else _UNKNOWN for name in names], dtype=np.int64)


def _is_known(hashes: Hashes) -> Mask:
    return np.asarray(hashes != _UNKNOWN)


def changes_in(runs: Sequence[Hashes]) -> list[Mask]:
    """For each run, which hashes differ from the last known ones before it."""
    last, changes = runs[0], []
    for hashes in runs:
        changes.append(_is_known(hashes) & _is_known(last) & (hashes != last))
        last = np.where(_is_known(hashes), hashes, last)
    return changes
