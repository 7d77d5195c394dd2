"""How a run's items are known in the notes file, and which of them an entry is about."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW, Example, Examples
from evalglass_tui.model.run import Run
from evalglass_tui.notes.entries import Entry, Subject

_DIGITS = 16
_SEED = "evalglass-tui.sample/1"
_REPORT_EVERY = 256


def _digest(*parts: Any) -> str:
    """Stored notes depend on it, so it must never change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


class Subjects:
    """Text is read only for the examples that are asked about, and only once."""

    def __init__(self, run: Run, examples: Examples) -> None:
        self.run, self.examples = run, examples
        self._digests: dict[int, tuple[str | None, str | None]] = {NO_ROW: (None, None)}
        """Of the input and the output, by the example's number."""

    def of(self, rows: Sequence[int]) -> list[Subject]:
        """For rows that are examples."""
        run, scores, numbers = self.run, self.run.scores, self.examples.of_score[list(rows)].tolist()
        self._read(sorted(set(numbers) - self._digests.keys()))
        in_run = {unit: _digest(run.identity, unit)[:_DIGITS] for unit in {scores.unit[row] for row in rows}}
        return [
            Subject(name, run.is_row_number(name), *self._digests.get(number, (None, None)), in_run[scores.unit[row]])
            for row, number in zip(rows, numbers, strict=True)
            for name in [scores.example[row]]
        ]

    def _read(self, numbers: Sequence[int]) -> None:
        with suppress(InputError):  # the file has changed, so the text is not known
            for done, (number, example) in enumerate(zip(numbers, self.examples.read(numbers), strict=True)):
                if done % _REPORT_EVERY == 0:
                    progress.report("reading notes", done / len(numbers))
                if example:
                    self._digests[number] = self._digests_of(example)

    def _digests_of(self, example: Example) -> tuple[str, str | None]:
        """Only the start of the input's digest is stored, and all of it goes into the output's, which may be short."""
        key = self.run.input_key(example.example_id)
        of_input, results = _digest(example.input if key is None else key), (example.output, example.details)
        is_known = self.run.has_scored_outputs and example.has_results and results != (None, None)
        return of_input[:_DIGITS], _digest(of_input, *results)[:_DIGITS] if is_known else None

    def rows_with_ids(self, names: Sequence[str]) -> dict[str, list[int]]:
        scores, found = self.run.scores, defaultdict(list)
        for row in np.flatnonzero(scores.example.among(names) & scores.is_example).tolist():
            found[scores.example[row]].append(row)
        return found

    def place(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, dict[int, Subject]]]:
        """Each entry, with the rows of its example in this run, whatever their metric."""
        by_id = self._with_ids([entry.id for entry in entries])
        own = [{row: one for row, one in by_id[entry.id].items() if _is_about(entry, one)} for entry in entries]
        lost = {e.input for e, rows in zip(entries, own, strict=True) if not rows and e.is_row_number and e.input}
        moved_to = {digest: self._row_numbers_by_input.get(digest, []) for digest in lost}
        by_id = self._with_ids([name for names in moved_to.values() for name in names])
        for entry, rows in zip(entries, own, strict=True):
            if not rows and entry.is_row_number:
                rows = _the_one_meant(entry, [by_id[name] for name in moved_to.get(entry.input or "", ())])
            yield entry, rows

    def _with_ids(self, names: Sequence[str]) -> defaultdict[str, dict[int, Subject]]:
        rows = [row for own in self.rows_with_ids(names).values() for row in own] if names else []
        found = defaultdict[str, dict[int, Subject]](dict)
        for row, subject in zip(rows, self.of(rows), strict=True):
            found[subject.id][row] = subject
        return found

    @cached_property
    def _row_numbers_by_input(self) -> dict[str, list[str]]:
        """The ids that are only places in a file, by the digest of the input that each stands for in this run."""
        run, scores, found = self.run, self.run.scores, defaultdict(list)
        firsts = np.sort(np.unique(scores.example.codes, return_index=True)[1])
        unread = []
        for row in firsts[scores.is_example[firsts]].tolist():
            if run.is_row_number(name := scores.example[row]):
                if (key := run.input_key(name)) is None:
                    unread.append(row)
                else:
                    found[_digest(key)[:_DIGITS]].append(name)
        for subject in self.of(unread):
            if subject.input:
                found[subject.input].append(subject.id)
        return found

    @cached_property
    def lots(self) -> dict[str, int]:
        """A seeded random number for each example, which it keeps from run to run, whatever else comes or goes."""
        scores, keys = self.run.scores, dict[str, str]()
        for digest, names in self._row_numbers_by_input.items():
            keys |= {name: f"{digest} {twin}" for twin, name in enumerate(names)}
        lots = {}
        for done, name in enumerate(dict.fromkeys(scores.example.take(np.flatnonzero(scores.is_example)))):
            if done % (100 * _REPORT_EVERY) == 0:
                progress.report("drawing the sample", done / len(scores.example.values))
            text = f"{_SEED} {keys.get(name, name)}".encode(errors="backslashreplace")
            lots[name] = int.from_bytes(hashlib.sha256(text).digest()[:8])
        return lots

    def is_judged_by(self, label: Entry, subject: Subject) -> bool:
        """Whether a label is of the very output that this run scored."""
        if label.output and subject.output and label.output != subject.output:
            return False
        is_sure = label.output is not None and label.output == subject.output and not self.examples.caveat
        return is_sure or label.run == subject.run


def _is_about(entry: Entry, subject: Subject) -> bool:
    """For an example with the entry's id."""
    if entry.input and subject.input:
        return entry.input == subject.input
    return not entry.is_row_number or entry.run == subject.run


def _the_one_meant(entry: Entry, candidates: Sequence[dict[int, Subject]]) -> dict[int, Subject]:
    """Of the examples that now have the entry's input. Where there are several, the output tells them apart."""
    if len(candidates) > 1:
        candidates = [rows for rows in candidates if any(one.output == entry.output for one in rows.values())]
    return candidates[0] if candidates else {}


def has_seen(entry: Entry, subject: Subject) -> bool:
    """Whether the output is as it was when the entry was written, as far as can be told."""
    if entry.input is None:
        return subject.output is None or entry.run == subject.run
    return subject.input is None or entry.output == subject.output
