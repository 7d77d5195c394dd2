"""Which run and which example each row of a sheet belongs to. An example is never known by its position."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from evalglass_tui.errors import InputError
from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.sheet import Sheet
from evalglass_tui.json_codec import sorted_json

K = TypeVar("K", bound=Hashable)

MOST_RUNS = 200
_ID_DIGITS = 10
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")


class RunColumn(NamedTuple):
    """A column that tells apart the rows of one example."""

    name: str
    is_sure: bool
    """Whether its name says that those rows are of different runs. Otherwise they may as well be repeats."""


def parts_of_the_id(sheet: Sheet, key: str, candidates: Iterable[str]) -> list[str]:
    """Returns the candidates, such as a turn or a dataset, that tell apart rows with the same id or input."""
    count = len(sheet.distinct(key))
    named = (name for name in candidates if count < len(sheet) and names.is_id_part(name))
    return [name for name in named if len(set(zip(sheet.texts(key), sheet.texts(name), strict=True))) > count]


def run_column(
    sheet: Sheet, key_columns: Iterable[str], parts: Sequence[str], candidates: Sequence[str]
) -> RunColumn | None:
    """Returns the candidate that says which run a row is from, if the id or the input among `key_columns` recurs."""
    recurring = [
        with_parts(sheet, sheet.texts(name), parts) for name in key_columns if len(sheet.distinct(name)) < len(sheet)
    ]
    unsure = None
    for name in (name for name in candidates if recurring and not names.is_repeat(name)):
        values = sheet.texts(name)
        sizes = Counter(values)
        for keys in recurring if 1 < len(sizes) <= MOST_RUNS else ():
            pairs = set(zip(keys, values, strict=True))
            values_per_key = Counter(key for key, _ in pairs)
            examples = Counter(value for _, value in pairs)
            shared = Counter(value for key, value in pairs if values_per_key[key] > 1)
            if names.is_run(name) and any(2 * shared[value] > examples[value] for value in sizes):
                return RunColumn(name, is_sure=True)
            is_a_grid = 10 * len(pairs) >= 9 * len(sizes) * len(values_per_key) and len(values_per_key) > 1
            is_even = len(pairs) == len(sheet) or len(set(sizes.values())) == 1
            if is_a_grid and is_even and not unsure:
                unsure = RunColumn(name, is_sure=False)
    return unsure


def covers_several_inputs(ids: Sequence[K], inputs: Sequence[Hashable]) -> set[K]:
    """Returns the ids that stand beside more than one input."""
    inputs_per_id = Counter(name for name, _ in set(zip(ids, inputs, strict=True)))
    return {name for name, count in inputs_per_id.items() if count > 1}


def whole_inputs(sheet: Sheet, input_column: str | None) -> list[str]:
    """Returns each row's input. Where rows have the same one and another passage or the like, that is a part of it."""
    inputs = sheet.texts(input_column)
    if input_column is None or len(sheet.distinct(input_column)) == len(sheet):
        return inputs
    parts = [name for name in sheet.columns if name != input_column and names.is_part_of_the_input(name)]
    return _told_apart(inputs, list(map(sheet.texts, parts)))


def _told_apart(texts: list[str], other_columns: list[list[str]]) -> list[str]:
    """Returns the texts, with the cells of other columns added to those that stand beside several different ones."""
    wholes = list(zip(texts, *other_columns, strict=True))
    divided = covers_several_inputs(texts, wholes)
    return [sorted_json(whole) if whole[0] in divided else whole[0] for whole in wholes]


class Identities(NamedTuple):
    of_rows: list[str]
    """The id of each row's example. Rows that share one are repeats."""
    inputs: list[str]
    """The whole input of each row."""
    unsound: Sequence[str] = ()
    """The file's own ids that cover several inputs, whose rows are known by their input instead."""


def with_parts(sheet: Sheet, texts: list[str], parts: Sequence[str]) -> list[str]:
    """Returns each text followed by its row's cells in the columns that are parts of the id. An empty one stays so."""
    if not parts:
        return texts
    return [row[0] and "/".join(row) for row in zip(texts, *map(sheet.texts, parts), strict=True)]


def has_even_repeats(keys: Iterable[Hashable]) -> bool:
    """Whether few rows repeat a key, or most keys recur about as often as any does, as in a run with repeats."""
    counts = sorted(Counter(keys).values())
    usual = counts[len(counts) // 2]
    return 5 * sum(count for count in counts if count > 2 * usual + 1) <= sum(counts)


def identify(
    sheet: Sheet, id_column: str | None, parts: Sequence[str], input_column: str | None, reference_column: str | None
) -> Identities:
    """Returns the example of each row: by its id or, with none that will do, by a digest of its input.

    Notes and baselines store these ids, so how they are made must never change.
    """
    ids = sheet.texts(id_column)
    if ids[0].endswith(".0"):  # pandas writes whole numbers so in a column that has a gap
        ids = [match[1] if (match := _WHOLE_NUMBER.fullmatch(name)) else name for name in ids]
    ids = with_parts(sheet, ids, parts)
    inputs = whole_inputs(sheet, input_column)
    distinct = set(ids) if parts else sheet.distinct(id_column)
    if "" not in distinct and (len(distinct) == len(ids) or input_column is None):
        return Identities(ids, inputs)
    if input_column is None:
        raise InputError(sheet.path, f"it has no {id_column}, and no input to be known by", sheet.place(ids.index("")))
    # A context that differs among the rows of one id was retrieved, so only the input itself counts here.
    unsound = covers_several_inputs(ids, sheet.texts(input_column)) - {""} if id_column else set()
    keys = (
        _told_apart(inputs, [sheet.texts(reference_column)]) if len(sheet.distinct(input_column)) < len(ids) else inputs
    )
    keys = with_parts(sheet, keys, parts)
    # The prefix keeps it from being the digest of the input, which is the salt of a baseline.
    own_or_digest = [
        name if name and name not in unsound else digest(f"id {key}{name}")[:_ID_DIGITS]
        for name, key in zip(ids, keys, strict=True)
    ]
    is_by_id = "" not in distinct and not unsound
    return Identities(own_or_digest, sheet.texts(input_column) if is_by_id else inputs, sorted(unsound))
