"""The groups that the text of examples makes: by its fields, values, shapes, length, words and phrases."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, count

import numpy as np
import regex

from evalglass_tui import limits, progress
from evalglass_tui.model.scores import Codes
from evalglass_tui.triage.example_text import BREAK, SHAPES, Content, is_unspaced
from evalglass_tui.triage.folding import as_number, value_key
from evalglass_tui.triage.query import keyed, literal
from evalglass_tui.triage.slices.findings import Condition
from evalglass_tui.triage.slices.groups import SMALLEST, Absences, Group, Groups, Memberships
from evalglass_tui.triage.slices.metadata_groups import Lengths, Ranges, extremes

SLICED_FIELDS = ("input", "reference", "output")
_LONGEST_VALUE = 60
_MOST_NUMERIC_FIELDS = 20

# In a script without spaces each character counts as a word, and two real words take about four.
_LONGEST_UNSPACED = 4
_LONGEST_COMPLETED = 12
_LONGEST_WORD = 40  # longer ones are hashes and encoded data
# Hiragana at the edge of a word is usually a particle, and no part of the word.
_find_hiragana = regex.compile(r"\p{Hiragana}").findall


class _Labels:
    """A record of which examples have which paths or values. Each gets a label, and is kept as it was first written."""

    def __init__(self) -> None:
        self.examples = array("i")
        self.labels = array("i")
        self.written: list[tuple[str, str]] = []
        self._label_of: dict[Hashable, int] = {}

    def add(self, example: int, key: Hashable, written: tuple[str, str]) -> None:
        label = self._label_of.setdefault(key, len(self.written))
        if label == len(self.written):
            self.written.append(written)
        self.examples.append(example)
        self.labels.append(label)


class TextCollector:
    """Collects one text field of each example, and then makes the groups."""

    def __init__(self, field: str, size: int) -> None:
        self._field = field
        self._size = size
        self._words = _WordCollector()
        self._values = _Labels()
        self._paths = _Labels()
        self._shape_examples = array("i")
        self._shape_labels = array("i")
        self._lengths = np.full(size, np.nan)
        self._numbers: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def add(self, example: int, content: Content) -> None:
        if not content.searched:
            return
        self._words.add(example, content.words)
        self._lengths[example] = content.length
        for label, shape in enumerate(SHAPES):
            if content.has(shape):
                self._shape_examples.append(example)
                self._shape_labels.append(label)
        for path in _with_prefixes(tuple(dict(content.fields))):
            self._paths.add(example, path, (path, ""))
        for path, text in content.fields:
            if len(text) <= _LONGEST_VALUE:
                self._values.add(example, (path, value_key(text)), (path, text))
                if (number := as_number(text)) is not None:
                    self._numbers[path].append((example, number))

    def groups(self) -> list[Groups]:
        """Returns the groups, with the plainest to read first, since the order settles a tie."""
        field = self._field
        size = self._size
        values = self._memberships(self._values, _value_condition)
        paths = self._memberships(self._paths, _presence_condition)
        examples = np.array(self._shape_examples)
        labels = np.array(self._shape_labels)
        shapes = Memberships("form", field, size, examples, labels, partial(_shape_condition, field))
        lengths = Lengths(field, self._lengths, partial(_length_condition, field))
        words = _WordGroups(field, size, self._words)
        lacking = [Absences(shapes)]
        # An output can be wrong for a word that it leaves out. One that an input leaves out is rarely a cause.
        if field == "output":
            lacking.append(Absences(words))
        return [Absences(paths), values, paths, shapes, *self._ranges(), lengths, words, *lacking]

    def _memberships(self, collected: _Labels, describe: Callable[[str, str, str], Condition]) -> Memberships:
        field = self._field
        written = collected.written
        examples = np.array(collected.examples)
        labels = np.array(collected.labels)

        def conditions(label: int) -> tuple[Condition]:
            path, value = written[label]
            return (describe(field, path, value),)

        return Memberships("form", field, self._size, examples, labels, conditions)

    def _ranges(self) -> Iterator[Ranges]:
        """Yields the ranges of the commonest numeric fields inside the text."""
        commonest = sorted(self._numbers.items(), key=lambda entry: -len(entry[1]))[:_MOST_NUMERIC_FIELDS]
        for path, entries in commonest:
            examples, numbers = np.array(entries, dtype=float).T
            if len(entries) >= SMALLEST:
                lowest, highest = extremes(self._size, examples.astype(np.intp), numbers)
                yield Ranges("form", self._field, lowest, highest, partial(_range_condition, self._field, path))


@lru_cache(16)  # most examples have the same fields
def _with_prefixes(paths: tuple[str, ...]) -> list[str]:
    """Returns these paths and all that lead to them, each once: "", "a", "a.b" and "a.b.c" for the last."""
    prefixes = (prefix for path in paths for prefix in accumulate(path.split(".", limits.NESTING), "{}.{}".format))
    return list(dict.fromkeys(["", *prefixes]))


def _name_and_term_start(field: str, path: str) -> tuple[str, str]:
    """Returns the name of a field inside a text as a reader sees it, and as a filter's term starts."""
    return (f"{field}.{path}", keyed(field, path)) if path else (field, field)


def _value_condition(field: str, path: str, value: str) -> Condition:
    name, start = _name_and_term_start(field, path)
    return Condition(field, name, value, f"{start}={literal(value)}", f"{name}={literal(value)}")


def _presence_condition(field: str, path: str, _: str) -> Condition:
    name, start = _name_and_term_start(field, path)
    return Condition(field, name, "set", f"{start}:*", f"{name} is set", f"{name} is missing")


def _range_condition(field: str, path: str, operator: str, cut: str) -> Condition:
    name, start = _name_and_term_start(field, path)
    return Condition(field, name, operator + cut, start + operator + cut, name + operator + cut)


def _shape_condition(field: str, label: int) -> tuple[Condition]:
    shape, (noun, _) = list(SHAPES.items())[label]
    words = f"{field} has {noun}", f"{field} lacks {noun}"
    return (Condition(field, f"{field}.has", shape, f"{field}.has:{shape}", *words),)


def _length_condition(field: str, operator: str, cut: str) -> Condition:
    words = f"{field} is {'over' if operator == '>' else 'at most'} {int(cut):,} characters"
    if (operator, cut) == ("<=", "0"):
        words = f"{field} is empty"
    return Condition(field, f"{field}.length", operator + cut, f"{field}.length{operator}{cut}", words)


class _WordCollector:
    """The words of all the examples as one array of codes, with a BREAK after each example's words."""

    def __init__(self) -> None:
        self.code_of: dict[str, int] = defaultdict(count().__next__)
        self.codes = array("i")
        self.examples = array("i")
        self.lengths = array("i")
        self._break = self.code_of[BREAK]

    def add(self, example: int, words: Sequence[str]) -> None:
        self.codes.extend(map(self.code_of.__getitem__, words))
        self.codes.append(self._break)
        self.examples.append(example)
        self.lengths.append(len(words) + 1)


class _WordGroups(Memberships):
    """The groups of the examples that hold a word or a short phrase.

    A word's label is its code. The labels of phrases come after those, and encode the place where the phrase first
    occurs and its length.
    """

    def __init__(self, field: str, size: int, collected: _WordCollector) -> None:
        self._words = words = list(collected.code_of)
        self._codes = codes = np.array(collected.codes, dtype=np.int32)
        example = np.repeat(np.array(collected.examples, dtype=np.int32), collected.lengths)
        is_word = np.array([word != BREAK and len(word) <= _LONGEST_WORD for word in words])
        is_usable = (is_word & (np.bincount(codes, minlength=len(words)) >= SMALLEST))[codes]
        unspaced = np.array([not word.isascii() and bool(is_unspaced(word)) for word in words])[codes]
        starts = np.flatnonzero(is_usable)
        examples = [example[starts]]
        labels = [codes[starts].astype(np.int64)]
        # Each round extends the common phrases by one word. Only those in unspaced scripts grow past two.
        for length in range(2, _LONGEST_UNSPACED + 1):
            progress.report("looking for causes")
            ends = starts + length - 1
            goes_on = is_usable[ends] & (length == 2 or unspaced[starts] & unspaced[ends - 1] & unspaced[ends])
            starts = starts[goes_on]
            phrases = labels[-1][goes_on] * len(words) + codes[ends[goes_on]]
            _, first, phrase_index, counts = np.unique(
                phrases, return_index=True, return_inverse=True, return_counts=True
            )
            is_common = counts[phrase_index] >= SMALLEST
            labels.append(len(words) + starts[first][phrase_index[is_common]] * _LONGEST_UNSPACED + length - 1)
            starts = starts[is_common]
            examples.append(example[starts])
        super().__init__("word", field, size, np.concatenate(examples), np.concatenate(labels), self._condition)

    def _codes_in(self, label: int) -> list[int]:
        """Returns the codes of the words in the word or phrase with this label."""
        if label < len(self._words):
            return [label]
        start, extra_words = divmod(label - len(self._words), _LONGEST_UNSPACED)
        return list(map(int, self._codes[start : start + extra_words + 1]))

    def _complete_word(self, piece: list[int]) -> list[int]:
        """Returns a piece of an unspaced word, extended by the characters that always stand beside it."""
        codes = self._codes
        starts = np.flatnonzero(codes == piece[0])
        for offset, code in enumerate(piece):
            starts = starts[codes[starts + offset] == code]
        while len(piece) < _LONGEST_COMPLETED:
            if self._are_same_letter(after := codes[starts + len(piece)]):
                piece = [*piece, int(after[0])]
            elif self._are_same_letter(before := codes[starts - 1]):
                piece = [int(before[0]), *piece]
                starts = starts - 1
            else:
                break
        return piece

    def _are_same_letter(self, codes: Codes) -> bool:
        """Whether the codes all stand for the same character of an unspaced script, other than hiragana."""
        letter = self._words[codes[0]]
        return bool(is_unspaced(letter) and not _find_hiragana(letter) and (codes == codes[0]).all())

    def _phrase(self, codes: list[int]) -> str:
        words = [self._words[code] for code in codes]
        return ("" if all(map(is_unspaced, words)) else " ").join(words)

    def _condition(self, label: int) -> tuple[Condition]:
        field = self.field
        codes = self._codes_in(label)
        phrase = self._phrase(self._complete_word(codes) if len(codes) == _LONGEST_UNSPACED else codes)
        words = f'{field} has "{phrase}"', f'{field} lacks "{phrase}"'
        return (Condition(field, f"{field}.word", phrase, f"{field}~{literal(phrase)}", *words),)

    def halves(self, index: int) -> Sequence[Group]:
        codes = self._codes_in(int(self.labels[index]))
        return list(map(self.labelled, codes)) if " " in self._phrase(codes) else ()

    def awkwardness(self, index: int) -> tuple[int, ...]:
        phrase = self._phrase(self._codes_in(int(self.labels[index])))
        return " " in phrase, len(_find_hiragana(phrase)), -len(phrase)
