"""Finds the credentials in a run's text again where they are cut, split or quoted without their name."""

import string
from collections import defaultdict
from collections.abc import Iterable, Iterator

_SHORTEST = 6
"""A shorter value, such as a number or `true`, would be found in too many other places."""
_PIECE = 10
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # `lower` can change a text's length


class Credentials:
    """Known credentials. Any stretch of one is recognised, in either letter case."""

    def __init__(self) -> None:
        self.values: set[str] = set()
        self._pieces_by_size: dict[int, set[str]] = defaultdict(set)

    def learn(self, values: Iterable[str]) -> None:
        for value in map(str.strip, values):
            if len(value) >= _SHORTEST and value not in self.values:
                self.values.add(value)
                size = min(len(value), _PIECE)
                folded = value.translate(_LOWER_CASE)
                self._pieces_by_size[size].update(folded[at : at + size] for at in range(len(folded) - size + 1))

    def places_in(self, text: str) -> Iterator[tuple[int, int]]:
        """Yields the start and end of each stretch of a text that is part of a known credential. They may overlap."""
        folded = text.translate(_LOWER_CASE) if self.values else ""
        for size, pieces in self._pieces_by_size.items():
            yield from ((at, at + size) for at in range(len(folded) - size + 1) if folded[at : at + size] in pieces)
