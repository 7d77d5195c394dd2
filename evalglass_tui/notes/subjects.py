"""How a run's items are known in the notes file, and which of them an entry is about.

Where an id is a digest of the whole test, correcting the gold answer changes it, and so does adding a test with the
same variables. An entry therefore also records the example's traits, and `Following` matches it by those.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.json_codec import canonical_json
from evalglass_tui.model.examples import NO_ROW, Example, Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, Traits
from evalglass_tui.notes.entries import Entry, Subject

_DIGITS = 16
_REPORT_EVERY = 256
_TELLING_CHARACTERS = 20
_MOST_OUTPUTS_TRIED = 50_000
_MEASUREMENT = re.compile(r"(?:^|_)(?:latency|duration|timings?|time|timestamp|ms|at|tokens|usage|cost|model)(?:_|$)")
"""Keys of a trace that differ from one recording to the next, although the application did the same."""

Placed = dict[int, Subject]

_ID_DIGITS = 8
_TWIN_DIGITS = 6
_MOST_TWINS = 20
_TOO_MANY_TO_LIST = ("*",)


def _digest(*parts: Any) -> str:
    """Stored notes depend on it, so it must never change."""
    return hashlib.sha256(canonical_json(parts).encode()).hexdigest()


def short_digest(*parts: Any) -> str:
    return _digest(*parts)[:_DIGITS]


def _series_digest(ref: RunRef) -> str:
    return short_digest(ref.series)


def _without_measurements(details: Any) -> Any:
    """Of one call, or of each step."""
    if isinstance(details, list):
        return list(map(_without_measurements, details))
    if not isinstance(details, dict):
        return details
    return {key: value for key, value in details.items() if not _MEASUREMENT.search(key)} or None


class Subjects:
    """Text is read only for the examples that are asked about, and only once."""

    def __init__(self, run: Run, examples: Examples) -> None:
        self.run = run
        self.examples = examples
        self.series = _series_digest(run.ref) if run.ref.features.is_known_by_series else None
        self._digests: dict[int, tuple[str | None, str | None]] = {NO_ROW: (None, None)}
        """Of the input and the output, by the example's number."""
        self._placed: dict[Entry, Placed] = {}
        self._following = Following(run, _series_digest)
        self._outputs_tried = 0

    def read(self, rows: Sequence[int]) -> None:
        """Raises InputError if a file has changed since it was indexed."""
        numbers = sorted(set(self.examples.of_score[list(rows)].tolist()) - self._digests.keys())
        for done, (number, example) in enumerate(zip(numbers, self.examples.read(numbers), strict=True)):
            if done % _REPORT_EVERY == 0:
                progress.report("reading notes", done / len(numbers))
            if example:
                self._digests[number] = self._digests_of(example, example.example_id)

    def of(self, rows: Sequence[int]) -> list[Subject]:
        """For rows that are examples."""
        with suppress(InputError):  # the text is then not known
            self.read(rows)
        run = self.run
        scores = self.run.scores
        subjects = []
        in_run = {unit: short_digest(run.outputs_key, unit) for unit in {scores.unit[row] for row in rows}}
        for row in rows:
            name = scores.example[row]
            texts = self._digests.get(int(self.examples.of_score[row]), (None, None))
            subjects.append(Subject(name, run.is_row_number(name), *texts, in_run[scores.unit[row]], self.series))
        return subjects

    def for_writing(self, rows: Sequence[int]) -> list[Subject]:
        """Returns the subjects with all by which an entry is found again. Raises InputError if a file has changed."""
        self.read(rows)
        likeness_of = self._following.index.likeness_of
        return [subject._replace(**likeness_of(subject.id)._asdict()) for subject in self.of(rows)]

    def _digests_of(self, example: Example, name: str) -> tuple[str, str | None]:
        """Only the start of the input's digest is stored, and all of it goes into the output's, which may be short."""
        key = self.run.input_key(name)
        of_input = _digest(example.input if key is None else key)
        results = example.output, _without_measurements(example.details)
        is_known = self.run.has_scored_outputs and example.has_results and results != (None, None)
        return of_input[:_DIGITS], short_digest(of_input, *results) if is_known else None

    def place(self, entries: Sequence[Entry]) -> list[Placed]:
        """For each entry, the rows that it is about: those of its example, in its metric if it names one."""
        new = [entry for entry in entries if entry not in self._placed]
        by_id = self._with_ids([entry.id for entry in new])
        found = {e: {row: one for row, one in by_id[e.id].items() if _is_about(e, one)} for e in new}
        may_have_moved = [e for e in new if e.is_row_number and e.input and not _has_its_output(e, found[e])]
        namesakes = {e: self.row_numbers_by_input.get(e.input or "", []) for e in may_have_moved}
        by_id = self._with_ids([name for names in namesakes.values() for name in names])
        for entry, names in namesakes.items():
            # Where several examples have its input, the output tells them apart.
            with_its_output = (by_id[name] for name in names if _has_its_output(entry, by_id[name]))
            found[entry] = by_id[names[0]] if len(names) == 1 else next(with_its_output, found[entry])
        found |= self._under_new_ids(new)
        metric_of = self.run.scores.metric
        for entry, rows in found.items():
            self._placed[entry] = {row: one for row, one in rows.items() if entry.metric in (None, metric_of[row])}
        return [self._placed[entry] for entry in entries]

    def _under_new_ids(self, entries: Sequence[Entry]) -> dict[Entry, Placed]:
        """Returns the rows of each entry whose example may now have another id."""
        closest = self._following.new_ids(entries, last_resort=self._only_one_with_its_output)
        by_id = self._with_ids([name for names in closest.values() for name in names])
        found = {}
        for entry, names in closest.items():
            rows = {row: self._as_known_to(entry, row, one) for name in names for row, one in by_id[name].items()}
            # Where several examples are equally close, the output tells them apart, and failing that the id.
            rows = {row: one for row, one in rows.items() if one.output == entry.output} or rows
            found[entry] = {row: one for row, one in rows.items() if one.id == entry.id} or rows
        return found

    def _only_one_with_its_output(self, entry: Entry) -> list[str]:
        """Returns the id of the example whose output an entry was written on, if that output could be no other's.

        This is the last resort for an entry of release 0.1 whose log has been overwritten.
        """
        self._outputs_tried += len(self.examples)
        if self._outputs_tried > _MOST_OUTPUTS_TRIED:
            return []
        names = [one.example_id for one in self._telling if self._digests_of(one, entry.id)[1] == entry.output]
        return names if len(names) == 1 else []

    @cached_property
    def _telling(self) -> list[Example]:
        """The examples whose outputs are too long to be alike by chance."""
        with suppress(InputError):
            examples = filter(None, self.examples.read(range(len(self.examples))))
            return [example for example in examples if len(str(example.output)) >= _TELLING_CHARACTERS]
        return []

    def _as_known_to(self, entry: Entry, row: int, subject: Subject) -> Subject:
        """Returns the subject with the digests that it would have under the entry's id, which goes into them."""
        with suppress(InputError):
            if example := self.examples.for_score(row):
                of_input, of_output = self._digests_of(example, entry.id)
                return subject._replace(input=of_input, output=of_output)
        return subject

    def _with_ids(self, names: Sequence[str]) -> defaultdict[str, Placed]:
        scores = self.run.scores
        by_id = scores.example_rows_with(scores.example, names) if names else {}
        rows = [row for own in by_id.values() for row in own]
        found = defaultdict[str, Placed](dict)
        for row, subject in zip(rows, self.of(rows), strict=True):
            found[subject.id][row] = subject
        return found

    @cached_property
    def row_numbers_by_input(self) -> dict[str, list[str]]:
        """The ids that are only places in a file, by the digest of the input that each stands for in this run."""
        run = self.run
        scores = self.run.scores
        found = defaultdict(list)
        firsts = np.sort(np.unique(scores.example.codes, return_index=True)[1])
        unread = []
        for row in firsts[scores.is_example[firsts]].tolist():
            if run.is_row_number(name := scores.example[row]):
                if (key := run.input_key(name)) is None:
                    unread.append(row)
                else:
                    found[short_digest(key)].append(name)
        for subject in self.of(unread):
            if subject.input:
                found[subject.input].append(subject.id)
        return found


def _is_about(entry: Entry, subject: Subject) -> bool:
    """For an example with the entry's id."""
    if entry.input and subject.input:
        return entry.input == subject.input
    return not entry.is_row_number or entry.run == subject.run


def _has_its_output(entry: Entry, rows: Placed) -> bool:
    return any(subject.output == entry.output for subject in rows.values())


def judges(label: Entry, subject: Subject) -> bool:
    """Whether a label is of this very output or, where that is not known, of this very run."""
    return label.output == subject.output if label.output and subject.output else label.run == subject.run


def has_seen(entry: Entry, subject: Subject) -> bool:
    """Whether the output is as it was when the entry was written, as far as can be told."""
    if entry.input is None:
        return subject.output is None or entry.run == subject.run
    return subject.input is None or entry.output == subject.output


class Likeness(NamedTuple):
    """What an entry records in order to know its example again."""

    traits: Traits = ()
    twins: tuple[str, ...] = ()
    """The traits, in brief, of each other example that had the same question."""


def _in_brief(traits: Traits) -> str:
    """Stored notes depend on it, so it must never change."""
    return " ".join(trait[:_TWIN_DIGITS] for trait in traits[1:])


class TraitIndex:
    """The examples of one run, by the question that each asks."""

    def __init__(self, traits: Mapping[str, Traits]) -> None:
        # Examples that are alike in every trait are known by their order. Their number shows whether that still holds.
        alike = Counter(traits.values())
        self._traits = {name: (*own, f"x{alike[own]}") if alike[own] > 1 else own for name, own in traits.items()}
        self._by_question = defaultdict[str, list[str]](list)
        for name, own in traits.items():
            self._by_question[own[0]].append(name)

    def __len__(self) -> int:
        return len(self._traits)

    def is_unchanged(self, name: str, wanted: Likeness) -> bool:
        return self._traits.get(name) == wanted.traits

    def is_a_twin(self, name: str, wanted: Likeness) -> bool:
        """Whether an example has more in common with one of the twins than with the example that is wanted."""
        own = set(_in_brief(self._traits.get(name, ())).split())
        in_common = [len(own.intersection(other.split())) for other in (_in_brief(wanted.traits), *wanted.twins)]
        return max(in_common) > in_common[0]

    def likeness_of(self, name: str) -> Likeness:
        if (own := self._traits.get(name)) is None:
            return Likeness()
        twins = {self._traits[other] for other in self._by_question[own[0]]} - {own}
        return Likeness(own, _TOO_MANY_TO_LIST if len(twins) > _MOST_TWINS else tuple(sorted(map(_in_brief, twins))))

    def closest_to(self, wanted: Likeness) -> list[str]:
        """Returns the ids of the examples that have its question, and agree best in its other traits."""
        names = self._by_question.get(wanted.traits[0], [])
        if wanted.twins == _TOO_MANY_TO_LIST:
            return [name for name in names if self._traits[name] == wanted.traits]
        names = [name for name in names if not self.is_a_twin(name, wanted)]
        for trait in wanted.traits[1:]:
            names = [name for name in names if trait in self._traits[name]] or names
        return names

    def once_known_as(self, former_id: str) -> list[str]:
        """Returns the ids of the examples that would have this id if each had no twin."""
        return self._by_start_of_a_trait.get(former_id, [])

    @cached_property
    def _by_start_of_a_trait(self) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for name, own in self._traits.items():
            for trait in own:
                found[trait[:_ID_DIGITS]].append(name)
        return found


class Following:
    """Works out which ids the examples of some entries have in one run."""

    def __init__(self, run: Run, series_digest: Callable[[RunRef], str]) -> None:
        self._run = run
        self._series_digest = series_digest
        self._series = series_digest(run.ref)
        self._same_suite: dict[str | None, bool] = {self._series: True}

    @cached_property
    def index(self) -> TraitIndex:
        return TraitIndex(self._run.read_traits())

    def new_ids(self, entries: Sequence[Entry], last_resort: Callable[[Entry], list[str]]) -> dict[Entry, list[str]]:
        """Returns the closest examples of each entry whose own id cannot be relied on. The others are left out."""
        found = {}
        for entry, likeness in self._likenesses(entries).items():
            if likeness is None:
                found[entry] = self.index.once_known_as(entry.id) or last_resort(entry)
            elif self.index.is_unchanged(entry.id, likeness):
                continue
            elif names := self.index.closest_to(likeness):
                if self._is_of_this_suite(entry.series):
                    found[entry] = names
            elif self.index.is_a_twin(entry.id, likeness):  # its example is gone, and a twin has moved up to its id
                found[entry] = []
        return found

    def _likenesses(self, entries: Sequence[Entry]) -> dict[Entry, Likeness | None]:
        """Returns what is known of each entry's example.

        An entry of release 0.1 has no traits. If its id is gone, they are looked up in the other runs of its series.
        """
        ids = self._run.scores.example.code_of
        orphans = [e for e in entries if not e.traits and e.series == self._series and e.id not in ids and self.index]
        missing = {entry.id for entry in orphans}
        recalled: dict[str, Likeness] = {}
        for other in self._other_runs_of(self._series) if missing else ():
            index = TraitIndex(traits := other.read_traits())
            recalled |= {name: index.likeness_of(name) for name in missing.intersection(traits)}
            if not (missing := missing.difference(traits)):
                break
        recorded = {entry: Likeness(entry.traits, entry.twins) for entry in entries if entry.traits}
        return {**recorded, **{entry: recalled.get(entry.id) for entry in orphans}}

    def _is_of_this_suite(self, series: str | None) -> bool:
        """Whether a series runs the same tests as this one, as under another prompt. If its logs are gone, it may."""
        if series not in self._same_suite:
            other = next(iter(self._other_runs_of(series)), None)
            ids = other.scores.example.values if other else ()
            self._same_suite[series] = 2 * sum(name in self._run.scores.example.code_of for name in ids) >= len(ids)
        return self._same_suite[series]

    def _other_runs_of(self, series: str | None) -> Iterable[Run]:
        return self._run.read_runs_beside(lambda ref: self._series_digest(ref) == series)
