"""Tells which columns of different files are versions of one another.

A column is known by its provider and its prompt's label. That is not enough where the prompt has no label, and so is
known only by a text that gets edited, or where two providers share an id. Those are matched from one file to the next.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby, product
from pathlib import Path

from evalglass_tui import json_codec
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import cached_until_changed
from evalglass_tui.files.reading import read_start
from evalglass_tui.formats.logs.fields import digest, mapping
from evalglass_tui.formats.logs.folders import are_one_suite
from evalglass_tui.formats.logs.settings import settings_digest
from evalglass_tui.formats.promptfoo.output import HEAD_BYTES, ColumnRef, read_output
from evalglass_tui.model.ref import RunKey, RunRef

_VARIABLES = re.compile(r'"vars"\s*:\s*(?=\{)')
_WORDS_COMPARED = 300

_Chain = list[ColumnRef]
"""The versions of one column, newest first."""


def linked(refs: Sequence[RunRef]) -> list[RunRef]:
    """Returns the refs, each with the series of the newest column among them that is a version of it."""
    by_kind: dict[str, list[ColumnRef]] = defaultdict(list)
    for ref in refs:
        if isinstance(ref, ColumnRef):
            by_kind[ref.kind].append(ref)
    series_of: dict[RunKey, str] = {}
    for columns in by_kind.values():
        taken = set()
        for number, chain in enumerate(_chains(columns)):
            series = chain[0].own_series
            series += f" {number}" if series in taken else ""
            taken.add(series)
            series_of |= {ref.key: series for ref in chain}
    return [replace(ref, series=series_of[ref.key]) if ref.key in series_of else ref for ref in refs]


def _chains(columns: list[ColumnRef]) -> list[_Chain]:
    """Divides columns of one kind into chains, going back from the newest evaluation."""

    def evaluation(ref: ColumnRef) -> tuple[float, Path]:
        return -(ref.time or 0), ref.path

    chains: list[_Chain] = []
    for _, of_one_evaluation in groupby(sorted(columns, key=evaluation), key=evaluation):
        older = list(of_one_evaluation)
        pairs = [(chain, ref) for chain, ref in product(chains, older) if _may_follow(chain[-1], ref)]
        if len(pairs) > 1:
            pairs.sort(key=lambda pair: _likeness(pair[0][-1], pair[1]), reverse=True)
        ends = {chain[-1].key for chain in chains}
        for chain, ref in pairs:
            if chain[-1].key in ends and ref in older:
                chain.append(ref)
                older.remove(ref)
        chains += ([ref] for ref in older)
    return chains


def _may_follow(newer: ColumnRef, older: ColumnRef) -> bool:
    """Whether a column can be a version of another. Under another prompt, it must have mostly the same tests."""
    if newer.label == older.label or are_one_suite(_first_variables(newer.path), _first_variables(older.path)):
        return True
    with suppress(InputError):
        return are_one_suite(all_variables(newer.path), all_variables(older.path))
    return True


def _likeness(newer: ColumnRef, older: ColumnRef) -> tuple[bool, bool, float, bool]:
    """Returns a key that is the greatest for the likeliest versions of one column."""
    has_same_config = not (newer.has_a_twin or older.has_a_twin) or _config_of(newer) == _config_of(older)
    words = (ref.label.split()[:_WORDS_COMPARED] for ref in (newer, older))
    is_same_prompt = newer.label == older.label
    similarity = 1.0 if is_same_prompt else SequenceMatcher(None, next(words), next(words)).ratio()
    return has_same_config, is_same_prompt, similarity, newer.own_series == older.own_series


def _config_of(ref: ColumnRef) -> str | None:
    with suppress(InputError, IndexError):
        return _configs(ref.path)[(ref.part or 1) - 1]
    return None


@cached_until_changed
def _configs(path: Path) -> list[str]:
    output = read_output(path)
    return [settings_digest(output.provider_config(column)) for column in output.columns]


@cached_until_changed
def all_variables(path: Path) -> set[str]:
    """Returns a mark for each value of a test's variables, since nothing else need tell two suites apart."""
    rows = (row for column in read_output(path).columns for row in column.rows)
    return {digest([row.description, *pair]) for row in rows for pair in row.lasting_vars.items() or [()]}


@cached_until_changed
def _first_variables(path: Path) -> set[str]:
    """Returns marks of the tests at the start of a file, which mostly saves reading the rest of it."""
    return set(map(digest, _objects_after(_VARIABLES, read_start(path, HEAD_BYTES))))


def _objects_after(key: re.Pattern[str], start: str) -> Iterator[object]:
    for match in key.finditer(start):
        with suppress(ValueError, RecursionError):
            yield from filter(None, [mapping(json_codec.decode_at(start, match.end())[0])])
