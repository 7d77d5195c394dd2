"""Counts and lists as they stand in a sentence."""

from collections.abc import Iterable

_NAMED = 3


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def first_few(names: Iterable[object]) -> str:
    listed = list(map(str, names))
    more = f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more
