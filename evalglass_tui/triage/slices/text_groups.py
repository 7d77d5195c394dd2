"""The groups that the input, reference and output of examples make."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import accumulate

import numpy as np

from evalglass_tui import limits
from evalglass_tui.triage.example_text import SHAPES, Content
from evalglass_tui.triage.folding import as_number, value_key
from evalglass_tui.triage.query import keyed, literal
from evalglass_tui.triage.slices.findings import Condition
from evalglass_tui.triage.slices.groups import SMALLEST, Absences, Groups, Memberships
from evalglass_tui.triage.slices.ranges import Lengths, Ranges, extremes
from evalglass_tui.triage.slices.word_groups import WordCollector, WordGroups

SLICED_FIELDS = ("input", "reference", "output")
_LONGEST_VALUE = 60
_MOST_NUMERIC_FIELDS = 20


class _Labels:
    """Which examples have what. Each thing is remembered as it was first written."""

    def __init__(self) -> None:
        self.examples, self.labels = array("i"), array("i")
        self.written: list[tuple[str, str]] = []
        self._label_of: dict[Hashable, int] = {}

    def add(self, example: int, key: Hashable, written: tuple[str, str]) -> None:
        label = self._label_of.setdefault(key, len(self.written))
        if label == len(self.written):
            self.written.append(written)
        self.examples.append(example)
        self.labels.append(label)


class TextCollector:
    """Takes one field of each example, and then gives the groups."""

    def __init__(self, field: str, size: int) -> None:
        self._field, self._size = field, size
        self._words, self._values, self._paths = WordCollector(), _Labels(), _Labels()
        self._shapes = array("i"), array("i")
        self._lengths = np.full(size, np.nan)
        self._numbers: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def add(self, example: int, content: Content) -> None:
        if not content.searched:
            return
        self._words.add(example, content.words)
        self._lengths[example] = content.length
        for label, shape in enumerate(SHAPES):
            if content.has(shape):
                self._shapes[0].append(example)
                self._shapes[1].append(label)
        paths = dict.fromkeys(path for path, _ in content.fields)
        for path in dict.fromkeys(["", *(prefix for whole in paths for prefix in _prefixes(whole))]):
            self._paths.add(example, path, (path, ""))
        for path, text in content.fields:
            if len(text) <= _LONGEST_VALUE:
                self._values.add(example, (path, value_key(text)), (path, text))
                if (number := as_number(text)) is not None:
                    self._numbers[path].append((example, number))

    def groups(self) -> list[Groups]:
        """The plainest to read come first, since that settles a tie."""
        field, size = self._field, self._size
        values = self._memberships(self._values, _value)
        paths = self._memberships(self._paths, _presence)
        examples, labels = map(np.array, self._shapes)
        shapes = Memberships("form", field, size, examples, labels, partial(_shape, field))
        lengths = Lengths(field, self._lengths, partial(_length, field))
        words = WordGroups(field, size, self._words)
        # An output can be wrong for a word that it leaves out. One that an input leaves out is rarely a cause.
        lacking = [Absences(shapes), *([Absences(words)] if field == "output" else [])]
        return [Absences(paths), values, paths, shapes, *self._ranges(), lengths, words, *lacking]

    def _memberships(self, found: _Labels, describe: Callable[[str, str, str], Condition]) -> Memberships:
        field, written = self._field, found.written
        examples, labels = np.array(found.examples), np.array(found.labels)
        return Memberships("form", field, self._size, examples, labels, lambda at: (describe(field, *written[at]),))

    def _ranges(self) -> Iterator[Ranges]:
        commonest = sorted(self._numbers.items(), key=lambda entry: -len(entry[1]))[:_MOST_NUMERIC_FIELDS]
        for path, found in commonest:
            examples, numbers = np.array(found, dtype=float).T
            if len(found) >= SMALLEST:
                lowest, highest = extremes(self._size, examples.astype(np.intp), numbers)
                yield Ranges("form", self._field, lowest, highest, partial(_range, self._field, path))


def _prefixes(path: str) -> Iterator[str]:
    return accumulate(path.split(".", limits.NESTING), "{}.{}".format)


def _names(field: str, path: str) -> tuple[str, str]:
    """For a reader, and for a filter."""
    return (f"{field}.{path}", keyed(field, path)) if path else (field, field)


def _value(field: str, path: str, value: str) -> Condition:
    name, start = _names(field, path)
    return Condition(field, name, value, f"{start}={literal(value)}", f"{name}={literal(value)}")


def _presence(field: str, path: str, _: str) -> Condition:
    name, start = _names(field, path)
    return Condition(field, name, "set", f"{start}:*", f"{name} is set", f"{name} is missing")


def _range(field: str, path: str, operator: str, cut: str) -> Condition:
    name, start = _names(field, path)
    return Condition(field, name, operator + cut, start + operator + cut, name + operator + cut)


def _shape(field: str, label: int) -> tuple[Condition]:
    shape, (noun, _) = list(SHAPES.items())[label]
    words = f"{field} has {noun}", f"{field} lacks {noun}"
    return (Condition(field, f"{field}.has", shape, f"{field}.has:{shape}", *words),)


def _length(field: str, operator: str, cut: str) -> Condition:
    words = f"{field} is {'over' if operator == '>' else 'at most'} {int(cut):,} characters"
    words = f"{field} is empty" if (operator, cut) == ("<=", "0") else words
    return Condition(field, f"{field}.length", operator + cut, f"{field}.length{operator}{cut}", words)
