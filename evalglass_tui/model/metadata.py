"""The metadata of a run's examples.

It is kept as one entry for each key that an example has. A map keyed by document id gives more keys than examples, so
a column for every key would take memory by the square of the run's size.
"""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from evalglass_tui.json_codec import readable_json
from evalglass_tui.model.scores import NO_ROWS, Codes, Column, Mask

_MOST_COMMON = 2000


def flat_metadata(metadata: Any, prefix: str = "") -> list[tuple[str, str]]:
    """Returns each key and value as text, with nested keys joined by dots. Null values are left out."""
    entries = []
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        if isinstance(value, str):
            entries.append((prefix + key, value))
        elif isinstance(value, dict):
            entries += flat_metadata(value, f"{prefix}{key}.")
        elif value is not None:
            entries.append((prefix + key, readable_json(value)))
    return entries


class MetadataEntries:
    """The metadata of one source's examples, collected while the source is indexed.

    An entry is an example's place, the code of a key and the code of its value, in three parallel arrays.
    """

    def __init__(self) -> None:
        self.places = array("i")
        self.keys = array("i")
        self.values = array("i")
        self.code_of: dict[str, int] = {}
        """The code of each distinct text, whether that is a key or a value."""

    @classmethod
    def for_all(cls, examples: int, key: str, value: str) -> "MetadataEntries":
        """Returns entries that give each of some examples one key, with the same value."""
        entries = cls()
        entries.code_of = {text: code for code, text in enumerate(dict.fromkeys([key, value]))}
        entries.places = array("i", range(examples))
        entries.keys = array("i", [entries.code_of[key]]) * examples
        entries.values = array("i", [entries.code_of[value]]) * examples
        return entries

    def has_key(self, key: str) -> bool:
        return key in self.code_of and self.code_of[key] in self.keys

    def add(self, place: int, metadata: Any) -> None:
        code_of = self.code_of
        for key, value in flat_metadata(metadata):
            self.places.append(place)
            self.keys.append(code_of.setdefault(key, len(code_of)))
            self.values.append(code_of.setdefault(value, len(code_of)))


class Metadata(Mapping[str, Column]):
    """For each key, in alphabetical order, a column over the examples in which code 0 is "not set".

    A column is built each time that it is asked for, so choose keys by their counts rather than by going through all.
    """

    def __init__(self, sources: Sequence[MetadataEntries], starts: Sequence[int], hidden: Mask | None) -> None:
        """Merges the entries of all sources, leaving out those of the `hidden` examples.

        `starts` has the number of each source's first example, and then the count of all examples.
        """
        code_of: dict[str, int] = {}
        parts = [(NO_ROWS, NO_ROWS, NO_ROWS)]
        for start, source in zip(starts, sources, strict=False):
            new_codes = np.array([code_of.setdefault(text, len(code_of)) for text in source.code_of], dtype=np.intp)
            parts.append((start + np.array(source.places), new_codes[source.keys], new_codes[source.values]))
        examples, keys, values = (np.concatenate(column, dtype=np.int32) for column in zip(*parts, strict=True))
        order = np.argsort(keys, kind="stable")
        if hidden is not None:
            order = order[~hidden[examples[order]]]
        self._examples = examples[order]
        self._keys = keys[order]
        self._values = values[order]
        self._texts = list(code_of)
        self._size = starts[-1]
        key_codes = np.flatnonzero(np.bincount(self._keys)).tolist()
        self._code_of = {self._texts[code]: code for code in sorted(key_codes, key=self._texts.__getitem__)}

    def __len__(self) -> int:
        return len(self._code_of)

    def __iter__(self) -> Iterator[str]:
        return iter(self._code_of)

    def __contains__(self, key: object) -> bool:
        return key in self._code_of

    def __getitem__(self, key: str) -> Column:
        entries = self._entries_of(key)
        code_of: dict[str | None, int] = {None: 0}
        codes = np.zeros(self._size + 1, dtype=np.int32)
        codes[self._examples[entries]] = [code_of.setdefault(value, len(code_of)) for value in self._texts_at(entries)]
        return Column(codes, list(code_of))

    def values_of(self, key: str) -> list[str]:
        """Returns the distinct values of a key, in the order that the examples have them."""
        return list(dict.fromkeys(self._texts_at(self._entries_of(key))))

    def counts_among(self, numbers: Codes) -> dict[str, int]:
        """Returns, by key, how many of the examples with these numbers have it."""
        times = np.zeros(self._size + 1, dtype=np.intp)
        np.add.at(times, numbers, 1)
        counts = np.bincount(self._keys, times[self._examples]).astype(np.intp).tolist()
        return {key: counts[code] for key, code in self._code_of.items()}

    @cached_property
    def common_keys(self) -> list[str]:
        """The keys worth offering to a user: all of them, or the commonest if there are thousands."""
        counts = np.bincount(self._keys).tolist()
        commonest_first = sorted(self, key=lambda key: -counts[self._code_of[key]])
        return sorted(commonest_first[:_MOST_COMMON])

    def _entries_of(self, key: str) -> slice:
        """Returns where a key's entries lie in the arrays, which are sorted by key."""
        code = np.int32(self._code_of[key])
        return slice(np.searchsorted(self._keys, code), np.searchsorted(self._keys, code, side="right"))

    def _texts_at(self, entries: slice) -> Iterator[str]:
        return map(self._texts.__getitem__, self._values[entries].tolist())
