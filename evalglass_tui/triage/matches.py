"""Where in a text the terms of a search are found, so that the screen can mark them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import regex

from evalglass_tui.triage.example_text import LETTER, words_of
from evalglass_tui.triage.folding import folded
from evalglass_tui.triage.query import REGEX, WHOLE_WORDS, Query, Term, compile_regex

Stretch = tuple[int, int]


class Matches(NamedTuple):
    stretches: list[Stretch]
    is_cut: bool = False
    """The screen was waiting, so later ones were not looked for."""


MatchFinder = Callable[[str, str], Matches]
"""From the names of the fields that a text stands for, such as `output`, and the text, to its matches in order."""

_REGEX_SECONDS = 0.05


def match_finder(query: Query) -> MatchFinder | None:
    """None if the query looks for no text that could be marked."""
    terms = [
        term
        for term in query.terms
        if term.reads_text and not (term.negated or term.aspect) and term.operator in (":", REGEX, WHOLE_WORDS)
    ]
    patterns = [(term.field, *entry) for term in terms for entry in _patterns(term)]

    def find(field: str, text: str) -> Matches:
        wanted = [(pattern, on_folded) for own, pattern, on_folded in patterns if own in ("text", *field.split())]
        searched = folded(text) if any(on_folded for _, on_folded in wanted) else text
        in_folded = [_matches(pattern, searched) for pattern, on_folded in wanted if on_folded]
        as_written = [_matches(pattern, text) for pattern, on_folded in wanted if not on_folded]
        found = [at for matches in in_folded for at in matches.stretches]
        if found and not text.isascii():
            original = _offsets_before_folding(text)
            found = [(original(start, False), original(end, True)) for start, end in found]
        found += (at for matches in as_written for at in matches.stretches)
        return Matches(_merged(found), any(matches.is_cut for matches in in_folded + as_written))

    return find if patterns else None


def _patterns(term: Term) -> Iterator[tuple["regex.Pattern[str]", bool]]:
    """Each with whether it is meant for folded text."""
    if term.operator == REGEX:
        yield compile_regex(term.exact[0]), False
    elif term.operator == WHOLE_WORDS:
        for words in (words_of(folded(phrase)) for phrase in term.exact):
            before, after = (regex.match(LETTER, end, regex.V1) for end in (words[0][0], words[-1][-1]))
            phrase = r"\W*?".join(map(regex.escape, words))
            whole = (f"(?<!{LETTER})" if before else "") + phrase + (f"(?!{LETTER})" if after else "")
            yield regex.compile(whole, regex.V1), True
    else:
        for piece in filter(None, (piece for pattern in term.patterns for piece in pattern)):
            if words := folded(piece).split():
                yield regex.compile(r"\s+".join(map(regex.escape, words))), True
            else:  # a search for a blank, of which folding would leave nothing
                yield regex.compile(regex.escape(piece)), False


def _matches(pattern: "regex.Pattern[str]", text: str) -> Matches:
    found: list[Stretch] = []
    try:
        found.extend(match.span() for match in pattern.finditer(text, timeout=_REGEX_SECONDS) if match[0])
    except TimeoutError:
        return Matches(found, is_cut=True)
    return Matches(found)


def _offsets_before_folding(text: str) -> Callable[[int, bool], int]:
    """Folding changes the length of a few characters, such as ß. A match that ends inside one takes all of it."""
    odd = "".join(sorted(character for character in set(text) if len(folded(character)) != 1))
    composed = r".[\p{M}\u1160-\u11ff\uff9e\uff9f]+" + (f"|[{re.escape(odd)}]" if odd else "")
    pieces = [(0, 0, 0, 0)]
    shift = 0
    for match in regex.finditer(composed, text):
        start = match.start() + shift
        size = len(folded(match[0]))
        pieces.append((start, start + size, *match.span()))
        shift += size - len(match[0])

    def original(offset: int, is_end: bool) -> int:
        _, end, old_start, old_end = pieces[bisect_right(pieces, offset - is_end, key=lambda piece: piece[0]) - 1]
        return old_end + offset - end if offset >= end else old_end if is_end else old_start

    return original


def _merged(stretches: list[Stretch]) -> list[Stretch]:
    merged: list[Stretch] = []
    for start, end in sorted(stretches):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
