"""Finds where the terms of a search occur in a text, so that the screen can mark them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from evalglass_tui.triage.example_text import LETTER, words_of
from evalglass_tui.triage.folding import folded
from evalglass_tui.triage.query import REGEX, WHOLE_WORDS, Query, Term, compile_regex

_REGEX_SECONDS = 0.05

Stretch = tuple[int, int]
"""The start and end offsets of a part of a text."""


class Matches(NamedTuple):
    stretches: list[Stretch]
    is_cut: bool = False
    """Whether the search ran out of time, so that later matches are missing. The screen waits for it."""


MatchFinder = Callable[[str, str], Matches]
"""A function that returns the matches in a text, in order.

It takes the names of the fields that the text stands for, such as "output", separated by spaces, and then the text.
"""


def match_finder(query: Query) -> MatchFinder | None:
    """Returns a function that finds a query's matches in a text, or None if the query has no text to mark."""
    terms = [
        term
        for term in query.terms
        if term.reads_text and not (term.negated or term.aspect) and term.operator in (":", REGEX, WHOLE_WORDS)
    ]
    patterns = [(term.field, *entry) for term in terms for entry in _regexes_of(term)]

    def find(field: str, text: str) -> Matches:
        fields = ("text", *field.split())
        wanted = [(pattern, is_for_folded) for term_field, pattern, is_for_folded in patterns if term_field in fields]
        searched = folded(text) if any(is_for_folded for _, is_for_folded in wanted) else text
        in_folded = [_find_matches(pattern, searched) for pattern, is_for_folded in wanted if is_for_folded]
        in_original = [_find_matches(pattern, text) for pattern, is_for_folded in wanted if not is_for_folded]
        stretches = [stretch for matches in in_folded for stretch in matches.stretches]
        if stretches and not text.isascii():
            original_offset = _offsets_before_folding(text)
            stretches = [(original_offset(start, False), original_offset(end, True)) for start, end in stretches]
        stretches += (stretch for matches in in_original for stretch in matches.stretches)
        is_cut = any(matches.is_cut for matches in in_folded + in_original)
        return Matches(_merge_overlaps(stretches), is_cut)

    return find if patterns else None


def _regexes_of(term: Term) -> Iterator[tuple["regex.Pattern[str]", bool]]:
    """Yields the regexes that find a term, each with whether it is meant for folded text."""
    if term.operator == REGEX:
        yield compile_regex(term.exact[0]), False
    elif term.operator == WHOLE_WORDS:
        for words in (words_of(folded(phrase)) for phrase in term.exact):
            starts_with_letter = regex.match(LETTER, words[0][0], regex.V1)
            ends_with_letter = regex.match(LETTER, words[-1][-1], regex.V1)
            left_edge = f"(?<!{LETTER})" if starts_with_letter else ""
            right_edge = f"(?!{LETTER})" if ends_with_letter else ""
            phrase = r"\W*?".join(map(regex.escape, words))
            yield regex.compile(left_edge + phrase + right_edge, regex.V1), True
    else:
        for piece in filter(None, (piece for pattern in term.patterns for piece in pattern)):
            if words := folded(piece).split():
                yield regex.compile(r"\s+".join(map(regex.escape, words))), True
            else:  # a search for a blank, of which folding would leave nothing
                yield regex.compile(regex.escape(piece)), False


def _find_matches(pattern: "regex.Pattern[str]", text: str) -> Matches:
    stretches: list[Stretch] = []
    try:
        stretches.extend(match.span() for match in pattern.finditer(text, timeout=_REGEX_SECONDS) if match[0])
    except TimeoutError:
        return Matches(stretches, is_cut=True)
    return Matches(stretches)


def _offsets_before_folding(text: str) -> Callable[[int, bool], int]:
    """Returns a function that maps an offset in the folded text back to one in `text`.

    Folding changes the length of a few characters, such as ß. A match that starts or ends inside one takes all of it,
    so the function must be told whether the offset is a match's end.
    """
    resized = "".join(sorted(character for character in set(text) if len(folded(character)) != 1))
    piece_pattern = r".[\p{M}\u1160-\u11ff\uff9e\uff9f]+" + (f"|[{re.escape(resized)}]" if resized else "")
    # Each piece whose length folding may change: its start and end in the folded text, and then in the original.
    pieces = [(0, 0, 0, 0)]
    shift = 0
    for match in regex.finditer(piece_pattern, text):
        start = match.start() + shift
        size = len(folded(match[0]))
        pieces.append((start, start + size, *match.span()))
        shift += size - len(match[0])

    def original(offset: int, is_end: bool) -> int:
        index = bisect_right(pieces, offset - is_end, key=lambda piece: piece[0]) - 1
        _, end, old_start, old_end = pieces[index]
        if offset >= end:
            return old_end + offset - end
        return old_end if is_end else old_start

    return original


def _merge_overlaps(stretches: list[Stretch]) -> list[Stretch]:
    merged: list[Stretch] = []
    for start, end in sorted(stretches):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
