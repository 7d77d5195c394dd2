"""How two texts differ: the words that only one has, and the differences that cannot be seen."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import regex

from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.invisible import Names, character_difference, is_lookalike
from evalglass_tui.triage.example_text import LETTER
from evalglass_tui.triage.folding import normal_form
from evalglass_tui.triage.media import without_media
from evalglass_tui.wording import plural

_BLANK = r"[\s\p{Default_Ignorable_Code_Point}]"
# A word or any other character, with the blanks after it. So scripts without spaces are compared by character.
_TOKEN = regex.compile(
    rf"(?:{LETTER}++(?:\p{{Default_Ignorable_Code_Point}}++{LETTER}++)*+|.\p{{M}}*+){_BLANK}*+", regex.V1 | regex.DOTALL
)
_LEADING_BLANKS = regex.compile(f"{_BLANK}*+")
_MOST_TOKENS = 2000
_MOST_NOTES = 3
_NEARLY_THE_SAME = 0.8
"""The share of equal text below which a difference in ordinary blanks is not worth pointing out."""
_STYLES = ("removed", "added")


class WordDiff(NamedTuple):
    """Two texts with their differences marked."""

    first: Passage
    second: Passage
    notes: list[str]
    """Sentences on what cannot be seen, and on what is not marked."""


class _Tokens(NamedTuple):
    """A stretch of text split into words and single characters, each with the blanks after it."""

    texts: list[str]
    """The tokens. The first holds only the blanks at the start, and is empty if there are none."""
    starts: list[int]
    """Where each token starts in the text, and then where the last one ends."""

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "_Tokens":
        blanks = _LEADING_BLANKS.findall(text, start, min(end, start + _MOST_TOKENS))[0]
        tokens = (token[0] for token in _TOKEN.finditer(text, start + len(blanks), end))
        texts = [blanks, *islice(tokens, _MOST_TOKENS)]
        return cls(texts, list(accumulate(map(len, texts), initial=start)))

    @property
    def appearances(self) -> list[str]:
        """Each token in normal form and without its blanks, so that tokens that look the same are equal."""
        return [normal_form(token).strip() for token in self.texts]


def word_diff(names: Names, first: str, second: str) -> WordDiff:
    """Returns two texts with the words that only the first has marked as removed, and only the second as added."""
    texts = without_media(first), without_media(second)
    if texts[0] == texts[1]:
        notes = [] if first == second else ["They differ only inside an image or file, of the same type and size."]
        return WordDiff(Passage(texts[0]), Passage(texts[1]), notes)
    start, suffix_length = _margins_to_skip(*texts)
    sides = (
        _Tokens.of(texts[0], start, len(texts[0]) - suffix_length),
        _Tokens.of(texts[1], start, len(texts[1]) - suffix_length),
    )
    marks, invisible = _find_differences(sides, texts, start + suffix_length)
    notes = [
        character_difference(names, texts[0], old.start, old.end, texts[1][new.start : new.end])
        for old, new in invisible[:_MOST_NOTES]
    ]
    if len(invisible) > _MOST_NOTES:
        notes.append(f"The text shows {plural(len(invisible) - _MOST_NOTES, 'more such difference')}.")
    if any(side.starts[-1] < len(text) - suffix_length for side, text in zip(sides, texts, strict=True)):
        line_number = texts[0].count("\n", 0, start) + 1
        notes.append(f"Differences are marked only in {_MOST_TOKENS:,} words, from line {line_number:,} on.")
    for side, side_marks in enumerate(marks):
        side_marks += (pair[side] for pair in invisible if pair[side].end > pair[side].start)
    return WordDiff(Passage(texts[0], sorted(marks[0])), Passage(texts[1], sorted(marks[1])), notes)


def common_prefix_length(first: str, second: str) -> int:
    return bisect_left(range(1, min(len(first), len(second)) + 1), True, key=lambda size: first[:size] != second[:size])


def _common_end_lengths(first: str, second: str) -> tuple[int, int]:
    """Returns the lengths of the prefix and of the suffix that two texts share. The two never overlap."""
    start = common_prefix_length(first, second)
    return start, common_prefix_length(first[start:][::-1], second[start:][::-1])


def _margins_to_skip(first: str, second: str) -> tuple[int, int]:
    """Returns how many characters at the start and at the end need no comparing. It cuts only between words."""
    start, suffix_length = _common_end_lengths(first, second)
    start = max(first.rfind(" ", 0, start), first.rfind("\n", 0, start), start - _MOST_TOKENS // 2, 0)
    tail = first[len(first) - suffix_length :]
    word_ends = (at for at in (tail.find(" "), tail.find("\n")) if at >= 0)
    return start, max(suffix_length - min(word_ends, default=suffix_length) - 1, 0)


def _find_differences(
    sides: tuple[_Tokens, _Tokens], texts: tuple[str, str], equal_length: int
) -> tuple[tuple[list[Mark], list[Mark]], list[tuple[Mark, Mark]]]:
    """Returns marks for the words that each side alone has, and a pair of marks wherever they only look the same.

    `equal_length` is the number of characters outside the tokens that are already known to be equal.
    """
    from rapidfuzz.distance import Indel  # slow to import, and most commands compare no text

    marks: tuple[list[Mark], list[Mark]] = ([], [])
    pairs: list[tuple[int, int]] = []
    changed: list[tuple[range, range]] = []
    for step in Indel.opcodes(sides[0].appearances, sides[1].appearances):
        places = range(step.src_start, step.src_end), range(step.dest_start, step.dest_end)
        if step.tag == "equal":
            pairs += zip(*places, strict=True)
            equal_length += sides[0].starts[step.src_end] - sides[0].starts[step.src_start]
        elif changed and (changed[-1][0].stop, changed[-1][1].stop) == (step.src_start, step.dest_start):
            changed[-1] = range(changed[-1][0].start, step.src_end), range(changed[-1][1].start, step.dest_end)
        else:
            changed.append(places)
    before_a_change: set[int] = set()
    lookalikes = []
    for places in changed:
        words = ["".join(side.texts[span.start : span.stop]).rstrip() for side, span in zip(sides, places, strict=True)]
        if len(places[0]) == len(places[1]) == 1 and is_lookalike(*words):
            lookalikes.append((places[0].start, places[1].start))
            continue
        before_a_change.add(places[0].start - 1)
        for side, span, word, style, side_marks in zip(sides, places, words, _STYLES, marks, strict=True):
            if word:
                start = side.starts[span.start]
                side_marks.append(Mark(start, start + len(word), style))
    if before_a_change and equal_length < _NEARLY_THE_SAME * max(map(len, texts)):
        pairs = [
            pair for pair in pairs if not all(side.texts[at].isascii() for side, at in zip(sides, pair, strict=True))
        ]
    # A token includes the blanks after it, and those are expected to differ where a change follows.
    pairs = [pair for pair in pairs if pair[0] not in before_a_change]
    return marks, list(_invisible_differences(sides, sorted(lookalikes + pairs)))


def _invisible_differences(sides: tuple[_Tokens, _Tokens], pairs: list[tuple[int, int]]) -> Iterator[tuple[Mark, Mark]]:
    """Yields marks for the differing characters of each pair of tokens that look the same but are not."""
    for places in pairs:
        first = sides[0].texts[places[0]]
        second = sides[1].texts[places[1]]
        if first != second:
            start, suffix_length = _common_end_lengths(first, second)
            old, new = (
                Mark(side.starts[at] + start, side.starts[at + 1] - suffix_length, style, shows_blanks=True)
                for side, at, style in zip(sides, places, _STYLES, strict=True)
            )
            yield old, new
