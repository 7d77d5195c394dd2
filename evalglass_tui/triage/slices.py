"""Where in the metadata the failures concentrate."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.examples import NO_ROW
from evalglass_tui.model.measurement import Interval
from evalglass_tui.model.scores import Codes, Column, Mask
from evalglass_tui.stats.estimates import wilson
from evalglass_tui.stats.significance import ALPHA, holm, log_fisher
from evalglass_tui.triage.query import literal, meta_field

SMALLEST = 3
KEYS_PAIRED = 12
MOST_LISTED = 15
_MOST_WEIGHED = 300
# A slice that overlaps a simpler or stronger one must stand out from it at this level to be listed.
_LOG_DISTINCT = math.log(0.01)


@dataclass(frozen=True)
class Slice:
    where: dict[str, str]
    n: int
    hits: int
    n_elsewhere: int
    hits_elsewhere: int
    p: float
    adjusted_p: float

    @property
    def rate(self) -> float:
        return self.hits / self.n

    @property
    def rate_elsewhere(self) -> float:
        return self.hits_elsewhere / self.n_elsewhere

    @property
    def interval(self) -> Interval:
        return wilson(self.hits, self.n)

    @property
    def significant(self) -> bool:
        return self.adjusted_p < ALPHA

    @property
    def terms(self) -> str:
        return " ".join(meta_field(key) + literal(value) for key, value in self.where.items())


@dataclass(frozen=True)
class Ranking:
    slices: tuple[Slice, ...] = ()
    tried: int = 0
    skipped_keys: tuple[str, ...] = ()
    """Nearly unique, so they name items rather than group them."""

    @property
    def finding(self) -> Slice | None:
        return self.slices[0] if self.slices and self.slices[0].significant else None


class _Cell(NamedTuple):
    codes: tuple[tuple[str, int], ...]
    n: int
    hits: int


def rank_slices(metadata: Mapping[str, Column], examples: Codes, hit: Mask) -> Ranking:
    """`examples` and `hit` run over the same items. Items whose source row is unknown take no part."""
    examples, hit = examples[examples != NO_ROW], hit[examples != NO_ROW]
    total, all_hits = len(hit), int(hit.sum())
    if all_hits in (0, total):
        return Ranking()
    keys, skipped = _usable_keys(metadata, examples)
    cells = [cell for cell in _cells(keys, hit) if SMALLEST <= cell.n < total]
    test = cache(partial(log_fisher, all_hits=all_hits, total=total))
    raised = [cell for cell in cells if cell.hits * total > all_hits * cell.n]
    raised.sort(key=lambda cell: (test(cell.hits, cell.n), len(cell.codes)))
    p_values = [math.exp(test(cell.hits, cell.n)) for cell in raised[:_MOST_WEIGHED]]

    singles = {cell.codes[0]: cell for cell in cells if len(cell.codes) == 1}
    slices: list[Slice] = []
    covered = np.zeros(total, dtype=bool)
    for cell, p, adjusted in zip(raised, p_values, holm(p_values, len(cells)), strict=False):
        progress.report("ranking slices")
        wholes = [singles.get(code) for code in cell.codes] if len(cell.codes) > 1 else []
        if not all(whole and log_fisher(cell.hits, cell.n, whole.hits, whole.n) < _LOG_DISTINCT for whole in wholes):
            continue
        where = {key: metadata[key].values[code] for key, code in cell.codes}
        inside = np.logical_and.reduce([keys[key] == code for key, code in cell.codes])
        sharpens = any(kept.where.items() < where.items() for kept in slices)
        if sharpens or _adds_to(covered, inside, hit):
            covered |= inside
            slices.append(Slice(where, cell.n, cell.hits, total - cell.n, all_hits - cell.hits, p, adjusted))
        if len(slices) == MOST_LISTED:
            break
    return Ranking(tuple(slices), len(cells), skipped)


def _adds_to(covered: Mask, inside: Mask, hit: Mask) -> bool:
    """False for a near-copy: a slice whose hits mostly lie in stronger ones, and whose remainder is ordinary."""
    fresh, outside = inside & ~covered, ~covered
    fresh_hits, own_hits, outside_hits = (int((hit & part).sum()) for part in (fresh, inside, outside))
    if 2 * fresh_hits > own_hits:
        return True
    return log_fisher(fresh_hits, int(fresh.sum()), outside_hits, int(outside.sum())) < _LOG_DISTINCT


def _usable_keys(metadata: Mapping[str, Column], examples: Codes) -> tuple[dict[str, Codes], tuple[str, ...]]:
    """Fewest values first."""
    usable, skipped = [], []
    for key, column in metadata.items():
        codes = column.codes[examples]
        sizes = np.bincount(codes)[1:]
        if (distinct := int(np.count_nonzero(sizes))) * 2 > sizes.sum():
            skipped.append(key)
        elif distinct:
            usable.append((distinct, key, codes))
    return {key: codes for _, key, codes in sorted(usable, key=lambda entry: entry[:2])}, tuple(skipped)


def _cells(keys: dict[str, Codes], hit: Mask) -> Iterator[_Cell]:
    varying = [key for key, codes in keys.items() if codes.min() != codes.max()]
    for names in [*combinations(varying, 1), *combinations(sorted(varying[:KEYS_PAIRED]), 2)]:
        progress.report("ranking slices")
        shape = [int(keys[name].max()) + 1 for name in names]
        flat = np.ravel_multi_index([keys[name] for name in names], shape)
        found, sizes = np.unique(flat, return_counts=True)
        hits = np.bincount(np.searchsorted(found, flat[hit]), minlength=len(found))
        for index in np.flatnonzero(sizes >= SMALLEST).tolist():
            codes = [int(code) for code in np.unravel_index(found[index], shape)]
            if 0 not in codes:
                yield _Cell(tuple(zip(names, codes, strict=True)), int(sizes[index]), int(hits[index]))
