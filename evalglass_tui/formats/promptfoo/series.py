"""Tells which columns of different files are versions of one another.

A column is known by its provider and its prompt's label. That is not enough where the prompt has no label, and so is
known only by a text that gets edited, or where two providers share an id. Those are matched from one file to the next.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

from evalglass_tui import json_codec
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import cached_until_changed
from evalglass_tui.files.reading import read_start
from evalglass_tui.formats.logs.fields import digest, mapping, text
from evalglass_tui.formats.logs.folders import are_one_suite
from evalglass_tui.formats.logs.settings import scoring_digest
from evalglass_tui.formats.promptfoo.output import HEAD_BYTES, ColumnRef, read_output
from evalglass_tui.model.ref import RunKey, RunRef

_VARIABLES = re.compile(r'"vars"\s*:\s*(?=\{)')
_WORDS_COMPARED = 300
_SIMILAR = 0.5
_BY_SIMILARITY = "of its file's prompts, the parent has the most similar one. For another, give --parent FILE::N"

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


def versions_of(ref: RunRef, own_file: Sequence[RunRef], others: Sequence[RunRef]) -> list[RunRef]:
    """Returns those of `others` that are versions of a column. One that was picked among several says so."""
    together = {one.key: one for one in (ref, *own_file, *others)}
    series_of = {one.key: one.series for one in linked(list(together.values()))}
    alike = Counter((one.path, one.kind) for one in others if isinstance(one, ColumnRef))

    def explained(other: RunRef) -> RunRef:
        if not (isinstance(ref, ColumnRef) and isinstance(other, ColumnRef)) or alike[other.path, other.kind] < 2:
            return other
        is_plain = _share_a_file(ref, other) or ref.prompt_text == other.prompt_text
        return other if is_plain else replace(other, why_chosen=_BY_SIMILARITY)

    return [explained(other) for other in others if series_of[other.key] in (series_of[ref.key], "")]


def _chains(columns: list[ColumnRef]) -> list[_Chain]:
    """Divides columns of one kind into chains, going back from the newest evaluation."""

    def evaluation(ref: ColumnRef) -> tuple[float, Path]:
        return -(ref.time or 0), ref.path

    chains: list[_Chain] = []
    for _, of_one_evaluation in groupby(sorted(columns, key=evaluation), key=evaluation):
        older = list(of_one_evaluation)
        pairs = [(chain, ref) for chain, ref in product(chains, older) if _are_of_one_suite(chain[-1], ref)]
        if len(pairs) > 1:
            pairs.sort(key=lambda pair: _likeness(pair[0][-1], pair[1]), reverse=True)
        ends = {chain[-1].key for chain in chains}
        for chain, ref in pairs:
            if chain[-1].key not in ends or ref not in older:
                continue
            # A prompt that was written anew follows another only if it can have replaced no third.
            rivals = (other for own, other in pairs if own is chain and other in older)
            if _is_an_edit(chain[-1], ref) or all(other.prompt_text == ref.prompt_text for other in rivals):
                chain.append(ref)
                older.remove(ref)
        chains += ([ref] for ref in older)
    return chains


def _are_of_one_suite(newer: ColumnRef, older: ColumnRef) -> bool:
    """Whether two columns are of one evaluation, going by their tests, their prompts and their files' descriptions."""
    if not newer.prompt_text:  # the user's own label says so
        return True
    if are_one_suite(_first_variables(newer.path), _first_variables(older.path)) and _is_an_edit(newer, older):
        return True
    try:
        new, old = _suite(newer.path), _suite(older.path)
    except InputError:
        return True
    has_same_description = new.description == old.description
    if are_one_suite(new.marks, old.marks):
        return has_same_description or _is_an_edit(newer, older)
    return has_same_description and newer.prompt_text == older.prompt_text


def _is_an_edit(newer: ColumnRef, older: ColumnRef) -> bool:
    return _share_a_file(newer, older) or _similarity(newer.prompt_text, older.prompt_text) >= _SIMILAR


def _share_a_file(newer: ColumnRef, older: ColumnRef) -> bool:
    return bool(newer.prompt_file) and newer.prompt_file == older.prompt_file


@lru_cache(maxsize=1024)
def _similarity(one: str, other: str) -> float:
    """Returns the share of their words that two prompts have in common."""
    if one == other:
        return 1.0
    words, other_words = (prompt.split()[:_WORDS_COMPARED] for prompt in (one, other))
    return SequenceMatcher(None, words, other_words, autojunk=False).ratio()


def _likeness(newer: ColumnRef, older: ColumnRef) -> tuple[float, ...]:
    """Returns a key that is the greatest for the likeliest versions of one column."""
    return (
        not (newer.has_a_twin or older.has_a_twin) or _config_of(newer) == _config_of(older),
        _share_a_file(newer, older),
        newer.prompt_text == older.prompt_text,
        _similarity(newer.prompt_text, older.prompt_text),
        newer.own_series == older.own_series,
    )


def _config_of(ref: ColumnRef) -> str | None:
    if ref.has_a_twin:
        return ref.config
    with suppress(InputError, IndexError):
        return _suite(ref.path).configs[(ref.part or 1) - 1]
    return None


class _Suite(NamedTuple):
    """What only the whole of a file tells of its evaluation."""

    description: str
    marks: set[str]
    """A mark for each value of a test's variables, since nothing else need tell two suites apart."""
    configs: list[str]
    """A digest of the config of each column's provider."""


@cached_until_changed
def _suite(path: Path) -> _Suite:
    output = read_output(path)
    rows = (row for column in output.columns for row in column.rows)
    marks = {digest([row.description, *pair]) for row in rows for pair in row.lasting_vars.items() or [()]}
    configs = [scoring_digest(output.provider_config(column)) for column in output.columns]
    return _Suite(text(output.config.get("description")), marks, configs)


def marks_of_tests(path: Path) -> set[str]:
    return _suite(path).marks


@cached_until_changed
def _first_variables(path: Path) -> set[str]:
    """Returns marks of the tests at the start of a file, which mostly saves reading the rest of it."""
    return set(map(digest, _objects_after(_VARIABLES, read_start(path, HEAD_BYTES))))


def _objects_after(key: re.Pattern[str], start: str) -> Iterator[object]:
    for match in key.finditer(start):
        with suppress(ValueError, RecursionError):
            yield from filter(None, [mapping(json_codec.decode_at(start, match.end())[0])])
