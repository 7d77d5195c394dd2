"""The groups that the words and short phrases of one text field make."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
import regex

from evalglass_tui import progress
from evalglass_tui.model.scores import Codes
from evalglass_tui.triage.example_text import BREAK, is_unspaced
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.slices.findings import Condition
from evalglass_tui.triage.slices.groups import SMALLEST, Group, Memberships

# In a script without spaces each character counts as a word, and two real words take about four.
_LONGEST_UNSPACED, _LONGEST_COMPLETED = 4, 12
_LONGEST_WORD = 40  # longer ones are hashes and encoded data
_count_hiragana = regex.compile(r"\p{Hiragana}").findall  # at the edge of a word, it is usually a particle


class WordCollector:
    def __init__(self) -> None:
        self.code_of: dict[str, int] = defaultdict(count().__next__)
        self.codes, self.examples, self.lengths = array("i"), array("i"), array("i")
        self._break = self.code_of[BREAK]

    def add(self, example: int, words: Sequence[str]) -> None:
        self.codes.extend(map(self.code_of.__getitem__, words))
        self.codes.append(self._break)
        self.examples.append(example)
        self.lengths.append(len(words) + 1)


class WordGroups(Memberships):
    """A word's label is its code. A phrase's, counted on from those, is the place where it first stands."""

    def __init__(self, field: str, size: int, collected: WordCollector) -> None:
        self._words = words = list(collected.code_of)
        self._codes = codes = np.array(collected.codes, dtype=np.int32)
        example = np.repeat(np.array(collected.examples, dtype=np.int32), collected.lengths)
        is_word = np.array([word != BREAK and len(word) <= _LONGEST_WORD for word in words])
        is_usable = (is_word & (np.bincount(codes, minlength=len(words)) >= SMALLEST))[codes]
        unspaced = np.array([not word.isascii() and bool(is_unspaced(word)) for word in words])[codes]
        starts = np.flatnonzero(is_usable)
        examples, labels = [example[starts]], [codes[starts].astype(np.int64)]
        for length in range(2, _LONGEST_UNSPACED + 1):
            progress.report("looking for causes")
            ends = starts + length - 1
            goes_on = is_usable[ends] & (length == 2 or unspaced[starts] & unspaced[ends - 1] & unspaced[ends])
            starts, phrases = starts[goes_on], labels[-1][goes_on] * len(words) + codes[ends[goes_on]]
            _, first, which, counts = np.unique(phrases, return_index=True, return_inverse=True, return_counts=True)
            is_common = counts[which] >= SMALLEST
            labels.append(len(words) + starts[first][which[is_common]] * _LONGEST_UNSPACED + length - 1)
            starts = starts[is_common]
            examples.append(example[starts])
        super().__init__("word", field, size, np.concatenate(examples), np.concatenate(labels), self._condition)

    def _codes_in(self, label: int) -> list[int]:
        if label < len(self._words):
            return [label]
        start, further = divmod(label - len(self._words), _LONGEST_UNSPACED)
        return list(map(int, self._codes[start : start + further + 1]))

    def _completed(self, piece: list[int]) -> list[int]:
        """A piece of an unspaced word, with the characters that always stand beside it."""
        codes = self._codes
        starts = np.flatnonzero(codes == piece[0])
        for offset, code in enumerate(piece):
            starts = starts[codes[starts + offset] == code]
        while len(piece) < _LONGEST_COMPLETED:
            if self._are_one_letter(after := codes[starts + len(piece)]):
                piece = [*piece, int(after[0])]
            elif self._are_one_letter(before := codes[starts - 1]):
                piece, starts = [int(before[0]), *piece], starts - 1
            else:
                break
        return piece

    def _are_one_letter(self, codes: Codes) -> bool:
        letter = self._words[codes[0]]
        return bool(is_unspaced(letter) and not _count_hiragana(letter) and (codes == codes[0]).all())

    def _phrase(self, codes: list[int]) -> str:
        words = [self._words[code] for code in codes]
        return ("" if all(map(is_unspaced, words)) else " ").join(words)

    def _condition(self, label: int) -> tuple[Condition]:
        field, codes = self.field, self._codes_in(label)
        phrase = self._phrase(self._completed(codes) if len(codes) == _LONGEST_UNSPACED else codes)
        words = f'{field} has "{phrase}"', f'{field} lacks "{phrase}"'
        return (Condition(field, f"{field}.word", phrase, f"{field}~{literal(phrase)}", *words),)

    def halves(self, index: int) -> Sequence[Group]:
        codes = self._codes_in(int(self.labels[index]))
        return list(map(self.labelled, codes)) if " " in self._phrase(codes) else ()

    def awkwardness(self, index: int) -> tuple[int, ...]:
        phrase = self._phrase(self._codes_in(int(self.labels[index])))
        return " " in phrase, len(_count_hiragana(phrase)), -len(phrase)
