"""The confusion matrix of a metric whose references are a few labels, with precision and recall for each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.errors import UserError
from evalglass_tui.model.examples import NO_ROW, Example, Examples
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Codes, Mask, Rows
from evalglass_tui.triage.example_text import Content, words_of
from evalglass_tui.triage.folding import ValueKey, as_number, folded
from evalglass_tui.triage.query import any_of, keyed, literal
from evalglass_tui.triage.repeats import Rate, Tries, tries_of

MOST_LABELS = 30
OTHER = "(other)"
"""The name of the column for outputs that are no label."""
_LONGEST_LABEL = 60
_EXAMPLES_PER_LABEL = 3
_MOST_FIELDS = 20
_FIELDS_TRIED = 4
_MOST_SPELLINGS = 5
_AGREEMENT = 0.95
"""How often a reading of the outputs must agree with a metric's passes for the matrix to count as that metric's."""
_READING = "reading labels"
_NO_LABEL = -1


class NotLabels(UserError):
    """Says why a metric's outputs and references make no confusion matrix."""

    def __init__(self, why: str) -> None:
        super().__init__(f"There is no confusion matrix: {why}.")


class Cell(NamedTuple):
    """The attempts that have one reference and one output. Both are places among the matrix's columns."""

    reference: int
    output: int
    size: int


class _Spelling(NamedTuple):
    """A label as an example has it, and the path of the field that it is in."""

    path: str
    text: str


@dataclass(frozen=True, eq=False)
class Confusion:
    """The reference and the output of each scored attempt, as places in `columns`."""

    run: Run
    metric: Metric
    labels: list[str]
    field: str
    """The path of the field that holds the label, or "" if the reference is nothing else."""
    tries: Tries
    references: Rows
    """For each try, its label, or _NO_LABEL if its text is not known or it has no reference."""
    outputs: Rows
    is_loose: bool
    """Whether an output counts as a label if it merely names it, and no other."""
    spellings: dict[tuple[str, int], set[_Spelling]]
    """For "reference" or "output" and a label, its first few spellings. It is empty if those cannot filter by it."""
    caveat: str
    """Why the text may not be what was scored, or ""."""

    @property
    def columns(self) -> list[str]:
        return [*self.labels, OTHER] if self.counts[:, -1].any() else self.labels

    @cached_property
    def _is_read(self) -> Mask:
        return np.asarray(self.references != _NO_LABEL)

    @property
    def left_out(self) -> int:
        """The number of scored attempts whose reference or output is not known."""
        return int(np.count_nonzero(~self._is_read))

    @cached_property
    def counts(self) -> Rows:
        """The matrix, with a row for each reference. Its last column is OTHER."""
        width = len(self.labels) + 1
        cells = (self.references * width + self.outputs)[self._is_read]
        return np.bincount(cells, minlength=len(self.labels) * width).reshape(-1, width)

    @property
    def cells(self) -> list[Cell]:
        """The cells that are not empty, the largest first."""
        cells = [Cell(row, column, int(self.counts[row, column])) for row, column in np.argwhere(self.counts).tolist()]
        return sorted(cells, key=lambda cell: -cell.size)

    @cached_property
    def is_the_metrics(self) -> bool:
        """Whether the metric passes nearly the same attempts as lie on the diagonal."""
        agreement = _agreement(self.tries, self.references, self.outputs)
        is_read = self.references != _NO_LABEL
        if agreement < _AGREEMENT or self.tries.passed is None:
            return False
        # Any two things that nearly always hold agree, so most of their failures must be the same ones too.
        fails_both = ((self.references != self.outputs) & ~self.tries.passed)[is_read]
        return bool(fails_both.mean() >= 1 - agreement)

    def precision(self, label: int) -> Rate | None:
        return self.tries.rate(self.references == label, self._is_read & (self.outputs == label))

    def recall(self, label: int) -> Rate | None:
        return self.tries.rate(self.outputs == label, self.references == label)

    def rows_in(self, cell: Cell) -> Rows:
        return distinct_in(self.tries.rows[(self.references == cell.reference) & (self.outputs == cell.output)])

    def filter_for(self, cell: Cell) -> str:
        """Returns the filter that lists a cell's items: by their text where that is exact, and otherwise by id."""
        scores = self.run.scores
        terms = [self._term("reference", cell.reference), self._term("output", cell.output)]
        if not all(terms):
            terms = [any_of("id:", dict.fromkeys(map(str, scores.example.take(self.rows_in(cell)))))]
        if scores.is_unscored[scores.rows_of(self.metric.name)].any():
            terms.append("-is:unscored")
        return " ".join([f"metric:{literal(self.metric.name)}", *terms])

    def _term(self, side: str, label: int) -> str:
        spellings = self.spellings.get((side, label), set())
        if len(paths := {spelling.path for spelling in spellings}) != 1 or len(spellings) > _MOST_SPELLINGS:
            return ""
        path = paths.pop()
        return any_of(f"{keyed(side, path) if path else side}=", sorted(spelling.text for spelling in spellings))


def confusion_of(run: Run, examples: Examples, metric: Metric) -> Confusion:
    """Returns a metric's confusion matrix. Raises NotLabels, as soon as that is clear, if it has none."""
    if metric.is_usage:
        raise NotLabels(f"{metric.title} is a cost, and no score of an output")
    tries = tries_of(run, metric)
    numbers = np.setdiff1d(examples.of_score[tries.rows], [NO_ROW]).astype(np.int32)
    if not len(numbers):
        raise NotLabels(f"no item of {metric.title} has both a score and its text")
    fields = _fields_of_labels(examples, numbers, metric)
    if not fields:
        raise NotLabels(f"that takes two labels or more, and {_EXAMPLES_PER_LABEL} examples for each on average")
    return best_fitting(partial(_by_field, run, examples, metric, tries, numbers, *field) for field in fields)


def best_fitting(makers: Iterable[Callable[[], Confusion]]) -> Confusion:
    """Returns the first matrix that is its metric's, or else the first of any. With none, raises the first error."""
    others, errors = [], []
    for make in makers:
        try:
            confusion = make()
        except UserError as error:
            errors.append(error)
            continue
        if confusion.is_the_metrics:
            return confusion
        others.append(confusion)
    if not others:
        raise errors[0]
    return others[0]


def _by_field(
    run: Run, examples: Examples, metric: Metric, tries: Tries, numbers: Codes, field: str, names: dict[ValueKey, str]
) -> Confusion:
    """Returns the matrix of the labels in one field of the references. `numbers` are the examples of the tries."""
    try_numbers = examples.of_score[tries.rows]
    reader = _Reader(field, names, run.saves_every_output)
    readings = {number: reader.read(example) for number, example in examples.each(numbers, _READING)}
    entries = []
    for number, place, repeats in zip(try_numbers.tolist(), tries.places.tolist(), tries.repeats.tolist(), strict=True):
        attempts = readings.get(number, [])
        entries.append(attempts[place] if len(attempts) == repeats else (_NO_LABEL, len(names), len(names)))
    references, exact, loose = np.array(entries, dtype=np.intp).T
    loose_agreement = _agreement(tries, references, loose)
    is_loose = loose_agreement >= _AGREEMENT and loose_agreement > _agreement(tries, references, exact)
    outputs = loose if is_loose else exact
    if 2 * np.count_nonzero(outputs[references != _NO_LABEL] < len(names)) <= np.count_nonzero(references != _NO_LABEL):
        raise NotLabels("most outputs are missing, or are none of the labels that the references have")
    spellings = {} if is_loose or reader.has_met_several else dict(reader.spellings)
    return Confusion(
        run, metric, list(names.values()), field, tries, references, outputs, is_loose, spellings, examples.caveat
    )


def _agreement(tries: Tries, references: Rows, outputs: Rows) -> float:
    """Returns the share of the tries that pass if and only if their output is their reference."""
    is_read = references != _NO_LABEL
    if tries.passed is None or not is_read.any():
        return 0.0
    return float(((references == outputs) == tries.passed)[is_read].mean())


def _key(text: str) -> ValueKey:
    """Returns what the spellings of one label share. Letter case, outer spaces and a full stop do not count."""
    plain = folded(text).strip().removesuffix(".")
    number = as_number(plain)
    return plain if number is None else number


def _fields_of_labels(examples: Examples, numbers: Codes, metric: Metric) -> list[tuple[str, dict[ValueKey, str]]]:
    """Returns the first few fields of the references that hold a few labels, each with the labels' names by key.

    One that the metric is named after comes first.
    """
    by_path: dict[str, dict[ValueKey, str]] | None = None
    with_reference = 0
    for _, example in examples.each(numbers, _READING):
        if not (fields := Content(example.reference).fields):
            continue
        with_reference += 1
        times = Counter(path for path, _ in fields)
        values = {path: text for path, text in fields if times[path] == 1 and len(text) <= _LONGEST_LABEL}
        by_path = {path: {} for path in list(values)[:_MOST_FIELDS]} if by_path is None else by_path
        for path, names in list(by_path.items()):
            if path in values:
                names.setdefault(_key(values[path]), values[path].strip())
            if path not in values or len(names) > MOST_LABELS:
                del by_path[path]
        if not by_path:
            raise NotLabels(f"the references are not {MOST_LABELS} labels or fewer, with one for each example")
    if by_path is None:
        raise NotLabels("the examples have no reference")
    usable = [path for path, names in by_path.items() if 2 <= len(names) <= with_reference / _EXAMPLES_PER_LABEL]
    usable.sort(key=lambda path: path.rpartition(".")[2].casefold() not in metric.name.casefold())
    return [
        (path, dict(sorted(by_path[path].items(), key=lambda entry: (isinstance(entry[0], str), entry[0]))))
        for path in usable[:_FIELDS_TRIED]
    ]


class _Reader:
    """Reads the references and outputs of examples as places among some labels."""

    def __init__(self, field: str, names: dict[ValueKey, str], are_outputs_saved: bool) -> None:
        self._are_outputs_saved = are_outputs_saved
        self._field = field
        self._place_of = {key: place for place, key in enumerate(names)}
        self._phrases = [f" {' '.join(words_of(folded(name)))} " for name in names.values()]
        self.spellings: dict[tuple[str, int], set[_Spelling]] = defaultdict(set)
        self.has_met_several = False
        """Whether an output held several labels, so that a filter for any one of them would list it too."""

    def read(self, example: Example) -> list[tuple[int, int, int]]:
        """Returns, for each attempt, the label of its reference, and of its output if read exactly and loosely."""
        reference = self._exact("reference", Content(example.reference))
        outputs: list[Any] = [attempt.output for attempt in example.attempts] or [example.output]
        # A scored attempt that gave no output is a miss. Only one whose output nobody saved is left out.
        is_saved = example.has_results and (self._are_outputs_saved or example.output is not None)
        is_known = reference < len(self._place_of) and is_saved
        readings = []
        for output in outputs:
            content = Content(output)
            exact = self._exact("output", content)
            loose = exact if exact < len(self._place_of) else self._loose(content)
            readings.append((reference if is_known else _NO_LABEL, exact, loose))
        return readings

    def _exact(self, side: str, content: Content) -> int:
        """Returns the one label that the content has in the labels' field or, if it lacks that, in any other."""
        fields = [field for field in content.fields if field[0] == self._field] or content.fields
        short = (_Spelling(path, text) for path, text in fields if len(text) <= 2 * _LONGEST_LABEL)
        found = {self._place_of[key]: own for own in short if (key := _key(own.text)) in self._place_of}
        self.has_met_several |= len(found) > 1
        if len(found) != 1:
            return len(self._place_of)
        label, spelling = found.popitem()
        if len(known := self.spellings[side, label]) <= _MOST_SPELLINGS:
            known.add(spelling)
        return label

    def _loose(self, content: Content) -> int:
        """Returns the one label that a text names, as whole words, in its last line or else anywhere."""
        last_line = content.value.strip().rpartition("\n")[2] if isinstance(content.value, str) else ""
        for words in (words_of(folded(last_line)), content.words):
            text = f" {' '.join(words)} "
            named = {phrase: place for place, phrase in enumerate(self._phrases) if phrase.strip() and phrase in text}
            # "not spam" names "spam" too.
            longest = [place for phrase, place in named.items() if sum(phrase in other for other in named) == 1]
            if len(longest) == 1:
                return longest[0]
        return len(self._place_of)
