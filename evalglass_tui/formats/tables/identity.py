"""Which run and which example each row of a sheet belongs to. An example is never known by its position."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from evalglass_tui.errors import InputError
from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.sheet import Sheet

K = TypeVar("K", bound=Hashable)

MOST_RUNS = 200
_ID_DIGITS = 10
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")


class RunColumn(NamedTuple):
    """A column that tells apart the rows of one example."""

    name: str
    is_sure: bool
    """Whether its name says that those rows are of different runs. Otherwise they may as well be repeats."""


def run_column(sheet: Sheet, key_columns: Iterable[str], candidates: Sequence[str]) -> RunColumn | None:
    """Returns the candidate that says which run a row is from, if the id or the input among `key_columns` recurs."""
    recurring = [sheet.texts(name) for name in key_columns if len(sheet.distinct(name)) < len(sheet)]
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


class Identities(NamedTuple):
    of_rows: list[str]
    """The id of each row's example. Rows that share one are repeats."""
    unsound: Sequence[str] = ()
    """The file's own ids that cover several inputs, whose rows are known by their input instead."""


def identify(sheet: Sheet, id_column: str | None, input_column: str | None, reference_column: str | None) -> Identities:
    """Returns the example of each row: by its id or, with none that will do, by a digest of its input.

    Notes and baselines store these ids, so how they are made must never change.
    """
    ids = sheet.texts(id_column)
    if ids[0].endswith(".0"):  # pandas writes whole numbers so in a column that has a gap
        ids = [match[1] if (match := _WHOLE_NUMBER.fullmatch(name)) else name for name in ids]
    distinct = sheet.distinct(id_column)
    if "" not in distinct and (len(distinct) == len(ids) or input_column is None):
        return Identities(ids)
    if input_column is None:
        raise InputError(sheet.path, f"it has no {id_column}, and no input to be known by", sheet.place(ids.index("")))
    inputs = sheet.texts(input_column)
    unsound = covers_several_inputs(ids, inputs) - {""} if id_column else set()
    keys: Sequence[object] = inputs
    if len(sheet.distinct(input_column)) < len(
        inputs
    ):  # rows that are asked the same may differ in another part, or in what is right
        parts = [reference_column, *filter(names.is_part_of_the_input, sheet.columns)]
        wholes = list(zip(inputs, *map(sheet.texts, parts), strict=True))
        is_divided = covers_several_inputs(inputs, list(wholes))
        keys = [whole if text in is_divided else text for text, whole in zip(inputs, wholes, strict=True)]
    # The prefix keeps it from being the digest of the input, which is the salt of a baseline.
    by_input = [
        name if name and name not in unsound else digest(f"id {key}" if type(key) is str else key)[:_ID_DIGITS]
        for name, key in zip(ids, keys, strict=True)
    ]
    return Identities(by_input, sorted(unsound))
