"""How two texts differ: the words that only one has, and the differences that cannot be seen."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

import regex

from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.invisible import Names, about_characters, is_lookalike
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
_MOST_TOLD = 3
_NEARLY_THE_SAME = 0.8
"""Under this share of equal words, a difference in ordinary blanks is beside the point."""
_STYLES = ("removed", "added")


class WordDiff(NamedTuple):
    first: Passage
    second: Passage
    notes: list[str]
    """Sentences on what cannot be seen, and on what is not marked."""


class _Tokens(NamedTuple):
    texts: list[str]
    """The first holds only the blanks at the start, if there are any."""
    starts: list[int]
    """With one more, for where the last ends."""

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "_Tokens":
        blanks = _LEADING_BLANKS.findall(text, start, min(end, start + _MOST_TOKENS))[0]
        found = (token[0] for token in _TOKEN.finditer(text, start + len(blanks), end))
        texts = [blanks, *islice(found, _MOST_TOKENS)]
        return cls(texts, list(accumulate(map(len, texts), initial=start)))

    @property
    def looks(self) -> list[str]:
        return [normal_form(token).strip() for token in self.texts]


def word_diff(names: Names, first: str, second: str) -> WordDiff:
    """Words that only the first has are marked as removed, and those that only the second has, as added."""
    texts = without_media(first), without_media(second)
    if texts[0] == texts[1]:
        notes = [] if first == second else ["They differ only inside an image or file, of the same type and size."]
        return WordDiff(Passage(texts[0]), Passage(texts[1]), notes)
    start, spare = _differing_part(*texts)
    sides = _Tokens.of(texts[0], start, len(texts[0]) - spare), _Tokens.of(texts[1], start, len(texts[1]) - spare)
    marks, unseen = _marks(sides, texts, start + spare)
    notes = [
        about_characters(names, texts[0], a.start, a.end, texts[1][b.start : b.end]) for a, b in unseen[:_MOST_TOLD]
    ]
    if len(unseen) > _MOST_TOLD:
        notes.append(f"The text shows {plural(len(unseen) - _MOST_TOLD, 'more such difference')}.")
    if any(side.starts[-1] < len(text) - spare for side, text in zip(sides, texts, strict=True)):
        line_number = texts[0].count("\n", 0, start) + 1
        notes.append(f"Differences are marked only in {_MOST_TOKENS:,} words, from line {line_number:,} on.")
    for side, own in enumerate(marks):
        own += (pair[side] for pair in unseen if pair[side].end > pair[side].start)
    return WordDiff(Passage(texts[0], sorted(marks[0])), Passage(texts[1], sorted(marks[1])), notes)


def alike_at_start(first: str, second: str) -> int:
    return bisect_left(range(1, min(len(first), len(second)) + 1), True, key=lambda size: first[:size] != second[:size])


def _alike_at_each_end(first: str, second: str) -> tuple[int, int]:
    start = alike_at_start(first, second)
    return start, alike_at_start(first[start:][::-1], second[start:][::-1])


def _differing_part(first: str, second: str) -> tuple[int, int]:
    """How many characters at the start and at the end need no comparing. It cuts only between words."""
    start, spare = _alike_at_each_end(first, second)
    start = max(first.rfind(" ", 0, start), first.rfind("\n", 0, start), start - _MOST_TOKENS // 2, 0)
    tail = first[len(first) - spare :]
    word_ends = (at for at in (tail.find(" "), tail.find("\n")) if at >= 0)
    return start, max(spare - min(word_ends, default=spare) - 1, 0)


def _marks(
    sides: tuple[_Tokens, _Tokens], texts: tuple[str, str], alike: int
) -> tuple[tuple[list[Mark], list[Mark]], list[tuple[Mark, Mark]]]:
    """For each side, the words that it alone has; and for both, each place where they only look the same."""
    from rapidfuzz.distance import Indel  # slow to import, and most commands compare no text

    marks: tuple[list[Mark], list[Mark]] = ([], [])
    pairs: list[tuple[int, int]] = []
    changed: list[tuple[range, range]] = []
    for step in Indel.opcodes(sides[0].looks, sides[1].looks):
        places = range(step.src_start, step.src_end), range(step.dest_start, step.dest_end)
        if step.tag == "equal":
            pairs += zip(*places, strict=True)
            alike += sides[0].starts[step.src_end] - sides[0].starts[step.src_start]
        elif changed and (changed[-1][0].stop, changed[-1][1].stop) == (step.src_start, step.dest_start):
            changed[-1] = range(changed[-1][0].start, step.src_end), range(changed[-1][1].start, step.dest_end)
        else:
            changed.append(places)
    beside_a_change: set[int] = set()
    lookalikes = []
    for places in changed:
        words = ["".join(side.texts[own.start : own.stop]).rstrip() for side, own in zip(sides, places, strict=True)]
        if len(places[0]) == len(places[1]) == 1 and is_lookalike(*words):
            lookalikes.append((places[0].start, places[1].start))
            continue
        beside_a_change.add(places[0].start - 1)
        for side, own, word, style, found in zip(sides, places, words, _STYLES, marks, strict=True):
            found += [Mark(side.starts[own.start], side.starts[own.start] + len(word), style)] if word else []
    if beside_a_change and alike < _NEARLY_THE_SAME * max(map(len, texts)):
        pairs = [
            pair for pair in pairs if not all(side.texts[at].isascii() for side, at in zip(sides, pair, strict=True))
        ]
    return marks, list(_unseen(sides, sorted(lookalikes + [p for p in pairs if p[0] not in beside_a_change])))


def _unseen(sides: tuple[_Tokens, _Tokens], pairs: list[tuple[int, int]]) -> Iterator[tuple[Mark, Mark]]:
    for places in pairs:
        first, second = sides[0].texts[places[0]], sides[1].texts[places[1]]
        if first != second:
            start, spare = _alike_at_each_end(first, second)
            old, new = (
                Mark(side.starts[at] + start, side.starts[at + 1] - spare, style, shows_blanks=True)
                for side, at, style in zip(sides, places, _STYLES, strict=True)
            )
            yield old, new
