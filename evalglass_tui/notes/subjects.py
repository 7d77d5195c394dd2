"""How a run's items are known in the notes file, and which of them an entry is about."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations, islice
from typing import Any

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.json_codec import canonical_json
from evalglass_tui.model.examples import NO_ROW, Example, Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.notes.entries import Entry, Subject
from evalglass_tui.notes.id_tracking import IdTracker

_DIGITS = 16
_REPORT_EVERY = 256
_LONG_OUTPUT_CHARACTERS = 20
_MOST_OUTPUTS_TRIED = 50_000
_MOST_SUBSETS = 16
_MEASUREMENT = re.compile(r"(?:^|_)(?:latency|duration|timings?|time|timestamp|ms|at|tokens|usage|cost|model)(?:_|$)")
"""Keys of a trace that differ from one recording to the next, although the application did the same."""

SubjectsByRow = dict[int, Subject]


def _digest(*parts: Any) -> str:
    """Returns the SHA-256 of some values as canonical JSON. Stored notes depend on it, so it must never change."""
    return hashlib.sha256(canonical_json(parts).encode()).hexdigest()


def short_digest(*parts: Any) -> str:
    return _digest(*parts)[:_DIGITS]


def _series_digest(ref: RunRef) -> str:
    return short_digest(ref.series_in_notes or ref.series)


def _without_measurements(details: Any) -> Any:
    """Returns the details of one call, or of each step, without the keys that vary between recordings."""
    if isinstance(details, list):
        return list(map(_without_measurements, details))
    if not isinstance(details, dict):
        return details
    return {key: value for key, value in details.items() if not _MEASUREMENT.search(key)} or None


def _keys_of(output: Any, prefix: str = "output") -> Iterator[str]:
    """Yields the dotted name of each key in an output, as the settings would write it."""
    if isinstance(output, list):
        yield from (key for step in output for key in _keys_of(step, prefix))
    elif isinstance(output, dict):
        for key, value in output.items():
            yield from (f"{prefix}.{key}", *_keys_of(value, f"{prefix}.{key}"))


def _without_keys(output: Any, keys: Collection[str], prefix: str = "output") -> Any:
    if keys and isinstance(output, list):
        return [_without_keys(step, keys, prefix) for step in output]
    if keys and isinstance(output, dict):
        kept = (key for key in output if f"{prefix}.{key}" not in keys)
        return {key: _without_keys(output[key], keys, f"{prefix}.{key}") for key in kept}
    return output


def _subsets(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yields all the keys, then none of them, and then some of the choices in between."""
    yield keys
    smaller = (subset for size in range(len(keys)) for subset in combinations(keys, size))
    yield from islice(smaller, _MOST_SUBSETS)


class Subjects:
    """The digests by which a run's examples are known in the notes file, and the rows that each entry is about.

    Text is read only for the examples that are asked about, and only once.
    """

    def __init__(self, run: Run, examples: Examples) -> None:
        self.run = run
        self.examples = examples
        self.series = _series_digest(run.ref) if run.ref.features.is_known_by_series else None
        self._digests: dict[int, tuple[str | None, str | None]] = {NO_ROW: (None, None)}
        """The digests of each example's input and output, by the example's number."""
        self._other_outputs: dict[str, set[str]] = {}
        """By the digest of an output: those that it had while fewer of its keys were declared to vary."""
        self._placed: dict[Entry, SubjectsByRow] = {}
        self._id_tracker = IdTracker(run, _series_digest)
        self._outputs_tried = 0

    def read(self, rows: Sequence[int]) -> None:
        """Reads and caches the digests of some rows' examples. Raises InputError if a file changed since indexing."""
        numbers = sorted(set(self.examples.of_score[list(rows)].tolist()) - self._digests.keys())
        for done, (number, example) in enumerate(zip(numbers, self.examples.read(numbers), strict=True)):
            if done % _REPORT_EVERY == 0:
                progress.report("reading notes", done / len(numbers))
            if example:
                self._digests[number] = self._digests_of(example, example.example_id)

    def of(self, rows: Sequence[int]) -> list[Subject]:
        """Returns the subject of each row. The rows must be examples."""
        with suppress(InputError):  # the text is then not known
            self.read(rows)
        run = self.run
        scores = run.scores
        subjects = []
        # An id can have several units, such as the calls of one trace, and each has an output of its own.
        run_digests = {unit: short_digest(run.outputs_key, unit) for unit in {scores.unit[row] for row in rows}}
        for row in rows:
            name = scores.example[row]
            input_digest, output_digest = self._digests.get(int(self.examples.of_score[row]), (None, None))
            run_digest = run_digests[scores.unit[row]]
            subjects.append(
                Subject(name, run.is_row_number(name), input_digest, output_digest, run_digest, self.series)
            )
        return subjects

    def for_writing(self, rows: Sequence[int]) -> list[Subject]:
        """Returns the subject of each row, with its traits and twins. Raises InputError if a file has changed."""
        self.read(rows)
        likeness_of = self._id_tracker.index.likeness_of
        return [subject._replace(**likeness_of(subject.id)._asdict()) for subject in self.of(rows)]

    def _digests_of(self, example: Example, name: str) -> tuple[str, str | None]:
        """Returns the digests of an example's input and output, under the id `name`. The output's is None if unknown.

        Only the start of the input's digest is stored, but all of it goes into the output's, as a salt. Otherwise
        a short output could be guessed from the notes file.
        """
        key = self.run.input_key(name)
        input_digest = _digest(example.input if key is None else key)
        results = example.output, _without_measurements(example.details)
        is_known = example.has_results and results != (None, None)
        if not is_known:
            return input_digest[:_DIGITS], None
        review = self.run.review_settings
        varying = sorted({key for key in _keys_of(example.output) if review.is_varying(key)}) if review.varying else []
        output_digest, *others = (
            short_digest(input_digest, _without_keys(example.output, keys), results[1]) for keys in _subsets(varying)
        )
        if others:
            self._other_outputs.setdefault(output_digest, set()).update(others)
        return input_digest[:_DIGITS], output_digest

    def place(self, entries: Sequence[Entry]) -> list[SubjectsByRow]:
        """Returns the rows that each entry is about: those of its example, in its metric if it names one."""
        new = [entry for entry in entries if entry not in self._placed]
        by_id = self._rows_by_id([entry.id for entry in new])
        rows_of = {
            entry: {row: subject for row, subject in by_id[entry.id].items() if _is_about(entry, subject)}
            for entry in new
        }

        # An example whose id is a row number may have moved, so it is looked for by its input.
        may_have_moved = [
            entry for entry in new if entry.is_row_number and entry.input and not _has_its_output(entry, rows_of[entry])
        ]
        with_same_input = {entry: self.row_numbers_by_input.get(entry.input or "", []) for entry in may_have_moved}
        by_id = self._rows_by_id([name for names in with_same_input.values() for name in names])
        for entry, names in with_same_input.items():
            # Where several examples have its input, the output tells them apart.
            with_its_output = (by_id[name] for name in names if _has_its_output(entry, by_id[name]))
            rows_of[entry] = by_id[names[0]] if len(names) == 1 else next(with_its_output, rows_of[entry])

        rows_of |= self._rows_under_new_ids(new)
        metric_of = self.run.scores.metric
        for entry, rows in rows_of.items():
            self._placed[entry] = {
                row: self._as_written_in(entry, subject)
                for row, subject in rows.items()
                if entry.metric is None
                or metric_of[row] == self._metric_with_rows(entry.metric, entry.run == subject.run)
            }
        return [self._placed[entry] for entry in entries]

    def _metric_with_rows(self, name: str, is_of_this_run: bool) -> str:
        """Returns the metric that now lists the items which an entry knows by this name. That is mostly the same."""
        run = self.run
        if not run.ref.features.holds_its_text or len(run.scores.rows_of(name)):
            return name
        if name in run.metrics:
            return next(iter(run.metrics[name].made_from), name)
        scorer = name.partition("/")[0]
        renamed = (other for other in run.scores.metric.values if is_of_this_run and other.partition("/")[0] == scorer)
        return next(renamed, name)

    def _as_written_in(self, entry: Entry, subject: Subject) -> Subject:
        """Returns the subject with the entry's digest, if that is another digest of this very output.

        It may be from before a key was said to vary, or from a release that read less of this same log.
        """
        is_of_this_log = self.run.ref.features.holds_its_text and entry.run == subject.run and entry.output
        is_the_same = is_of_this_log or entry.output in self._other_outputs.get(subject.output or "", ())
        return subject._replace(output=entry.output) if is_the_same else subject

    def _rows_under_new_ids(self, entries: Sequence[Entry]) -> dict[Entry, SubjectsByRow]:
        """Returns the rows of each entry whose example may now have another id."""
        closest = self._id_tracker.new_ids(entries, last_resort=self._id_by_output)
        by_id = self._rows_by_id([name for names in closest.values() for name in names])
        rows_of = {}
        for entry, names in closest.items():
            rows = {
                row: self._with_digests_under_old_id(entry, row, subject)
                for name in names
                for row, subject in by_id[name].items()
            }
            # Where several examples are equally close, the output tells them apart, and failing that the id.
            rows = {row: subject for row, subject in rows.items() if subject.output == entry.output} or rows
            rows_of[entry] = {row: subject for row, subject in rows.items() if subject.id == entry.id} or rows
        return rows_of

    def _id_by_output(self, entry: Entry) -> list[str]:
        """Returns the id of the example whose output an entry was written on, if that output could be no other's.

        This is the last resort for an entry of release 0.1 whose log has been overwritten.
        """
        self._outputs_tried += len(self.examples)
        if self._outputs_tried > _MOST_OUTPUTS_TRIED:
            return []
        names = [
            example.example_id
            for example in self._examples_with_long_outputs
            if self._digests_of(example, entry.id)[1] == entry.output
        ]
        return names if len(names) == 1 else []

    @cached_property
    def _examples_with_long_outputs(self) -> list[Example]:
        """The examples whose outputs are too long to be alike by chance."""
        with suppress(InputError):
            examples = filter(None, self.examples.read(range(len(self.examples))))
            return [example for example in examples if len(str(example.output)) >= _LONG_OUTPUT_CHARACTERS]
        return []

    def _with_digests_under_old_id(self, entry: Entry, row: int, subject: Subject) -> Subject:
        """Returns the subject with the digests that it would have under the entry's id, which goes into them."""
        with suppress(InputError):
            if example := self.examples.for_score(row):
                input_digest, output_digest = self._digests_of(example, entry.id)
                return subject._replace(input=input_digest, output=output_digest)
        return subject

    def _rows_by_id(self, names: Sequence[str]) -> defaultdict[str, SubjectsByRow]:
        """Returns the rows and subjects of the examples with these ids. An id that the run lacks has no rows."""
        scores = self.run.scores
        by_id = scores.example_rows_with(scores.example, names) if names else {}
        rows = [row for example_rows in by_id.values() for row in example_rows]
        subjects_by_id: defaultdict[str, SubjectsByRow] = defaultdict(dict)
        for row, subject in zip(rows, self.of(rows), strict=True):
            subjects_by_id[subject.id][row] = subject
        return subjects_by_id

    @cached_property
    def row_numbers_by_input(self) -> dict[str, list[str]]:
        """The ids that are only row numbers, by the digest of the input that each stands for in this run."""
        run = self.run
        scores = self.run.scores
        ids_by_input = defaultdict(list)
        first_rows = np.sort(np.unique(scores.example.codes, return_index=True)[1])
        unread = []
        for row in first_rows[scores.is_example[first_rows]].tolist():
            if run.is_row_number(name := scores.example[row]):
                if (key := run.input_key(name)) is None:
                    unread.append(row)
                else:
                    ids_by_input[short_digest(key)].append(name)
        for subject in self.of(unread):
            if subject.input:
                ids_by_input[subject.input].append(subject.id)
        return ids_by_input


def _is_about(entry: Entry, subject: Subject) -> bool:
    """Whether an entry is about an example that has its id, and not about another that once had that id."""
    if entry.input and subject.input:
        return entry.input == subject.input
    return not entry.is_row_number or entry.run == subject.run


def _has_its_output(entry: Entry, rows: SubjectsByRow) -> bool:
    return any(subject.output == entry.output for subject in rows.values())


def judges_output(label: Entry, subject: Subject) -> bool:
    """Whether a label is of this very output or, where that is not known, of this very run."""
    return label.output == subject.output if label.output and subject.output else label.run == subject.run


def has_seen_output(entry: Entry, subject: Subject) -> bool:
    """Whether the output is as it was when the entry was written, as far as can be told."""
    if entry.input is None:  # it was written while the text was unknown, so it has no digest of an output
        return subject.output is None or entry.run == subject.run
    return subject.input is None or entry.output == subject.output or (not entry.output and entry.run == subject.run)
