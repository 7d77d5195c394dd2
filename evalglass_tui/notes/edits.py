"""Making the entries that tag, note, label or clear an item. An edit that would change nothing makes no entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import real, repository_of
from evalglass_tui.model.run import Run
from evalglass_tui.notes.entries import Entry, ImportedSample, Kind, Subject, new_entry, tag_name
from evalglass_tui.notes.notebook import ItemNotes, Notebook, can_be_labelled, check_can_be_labelled
from evalglass_tui.wording import suggestion


@dataclass(frozen=True)
class Target:
    """The score or example that an edit applies to. Its methods return the entries to write, and write nothing."""

    notebook: Notebook
    rows: Sequence[int]
    """The score rows that are meant, all of one example."""
    metric: str | None
    """The metric that is meant, or None for the whole example."""
    is_cleared: bool = False
    """Whether its tags, notes and labels are about to be cleared, so that they count as gone."""

    @classmethod
    def at(cls, notebook: Notebook, row: int) -> "Target":
        """Returns the target for one score row. Raises UserError if the row is no example."""
        scores = notebook.run.scores
        if not scores.is_example[row]:
            raise UserError("This row is no example, so nothing can be noted on it.")
        return cls(notebook, [row], scores.metric[row])

    @cached_property
    def _notes_by_output(self) -> dict[Subject, list[ItemNotes]]:
        """The notes of the rows, grouped under one subject for each distinct output. Repeats may have several."""
        groups: dict[object, tuple[Subject, list[ItemNotes]]] = {}
        for notes, subject in zip(self.item_notes, self.notebook.subjects.for_writing(self.rows), strict=True):
            _, group = groups.setdefault(subject.output or subject.run, (subject, []))
            group.append(notes)
        return dict(groups.values())

    @property
    def _first_subject(self) -> Subject:
        return next(iter(self._notes_by_output))

    def _check_can_be_found_again(self) -> None:
        """Raises UserError if an entry written now could not be matched with its example later.

        An example with no id of its own is known by its input, which cannot be read while the config is broken.
        """
        problem = self.notebook.run.config_problem
        if problem and any(subject.is_row_number and subject.input is None for subject in self._notes_by_output):
            raise UserError(f"{self.name} has no id, so notes on it must wait until the config is mended: {problem}")

    @property
    def name(self) -> str:
        """The example's id."""
        return self._first_subject.id

    @property
    def title(self) -> str:
        return f"{self.name} in {self.metric or 'every metric'}"

    @property
    def output_key(self) -> object:
        """A key that is equal for two targets that one label would judge."""
        subject = self._first_subject
        return subject.id, self.metric, subject.output or subject.run

    @property
    def item_notes(self) -> list[ItemNotes]:
        """The tags, notes and labels of each row."""
        return [ItemNotes() if self.is_cleared else self.notebook[row] for row in self.rows]

    def already_has(self, kind: Kind, value: str) -> bool:
        """Whether this tag or note has already been written on the output as it is now."""
        return not self._entries_to_add(kind, value)

    def _entries_to_add(self, kind: Kind, value: str) -> list[Entry]:
        """Returns an entry with this tag or note for each output that does not have it yet."""

        def has_it(notes: ItemNotes) -> bool:
            return any((entry.kind, entry.value) == (kind, value) for entry in notes.seen)

        self._check_can_be_found_again()
        lacking = (subject for subject, group in self._notes_by_output.items() if not all(map(has_it, group)))
        return [new_entry(subject, self.metric, kind, value) for subject in lacking]

    def tag_entries(self, typed: str) -> list[Entry]:
        """Returns the entries that add a tag."""
        if not tag_name(typed):
            raise UserError("A tag needs a name.")
        return self._entries_to_add("tag", tag_name(typed))

    def note_entries(self, text: str) -> list[Entry]:
        """Returns the entries that add a note."""
        if not text.strip():
            raise UserError("The note is empty.")
        return self._entries_to_add("note", text.strip())

    def label_entries(
        self,
        value: str,
        is_drawn: bool = False,
        sample: ImportedSample | None = None,
        saw_score: bool = False,
        is_imported: bool = False,
    ) -> list[Entry]:
        """Returns the entry that sets a label and replaces the current ones, or no entry if nothing would change.

        An item that was sampled at random stays so under a new label, or a sample could lose its disputed items.
        """
        assert self.metric is not None
        check_can_be_labelled(self.notebook.run, self.notebook.run.metrics[self.metric])
        if len(self._notes_by_output) > 1:
            units = ", ".join(dict.fromkeys(str(self.notebook.run.scores.unit[row]) for row in self.rows))
            raise UserError(f"{self.name} has several outputs, and a label is of one. Name one of its units: {units}")
        (subject,) = self._notes_by_output
        current = list(dict.fromkeys(entry for row in self.rows for entry in self.notebook[row].labels))
        is_drawn = is_drawn or any(entry.drawn for entry in current)
        samples = [entry.sample for entry in current if entry.sample]
        sample = next((known for known in samples if sample is None or known.name == sample.name), sample)
        is_unchanged = [(entry.value, entry.drawn, entry.sample) for entry in current] == [(value, is_drawn, sample)]
        if is_unchanged and not self.is_cleared:
            return []
        self.notebook.check_text_is_sure()
        saw_score = saw_score or any(entry.saw_score or entry.value != value for entry in current)
        by = "" if is_imported else _user_name(self.notebook.run)
        fields = {"drawn": is_drawn, "sample": sample, "saw_score": saw_score, "by": by}
        return [new_entry(subject, self.metric, "label", value, current, **fields)]

    def untag_entries(self, name: str) -> list[Entry]:
        """Returns the entries that take a tag off."""
        return self._entries_to_remove(
            [entry for notes in self.item_notes for entry in notes.tags if entry.value == name]
        )

    def clear_entries(self) -> list[Entry]:
        """Returns the entries that remove the target's tags, notes and labels.

        A stale label stays, as it holds for another output. When one metric is cleared, what is on the whole example
        stays too.
        """
        entries = (entry for notes in self.item_notes for entry in (*notes.tags, *notes.notes, *notes.labels))
        return self._entries_to_remove([entry for entry in entries if self.metric in (None, entry.metric)])

    def _entries_to_remove(self, entries: Sequence[Entry]) -> list[Entry]:
        return [new_entry(self._first_subject, self.metric, "clear", replaces=entries)] if entries else []


def _user_name(run: Run) -> str:
    """Returns the name to record with a label: git's user name, unless the settings turn that off."""
    if run.settings_file and not run.settings_file.labels.record_name:
        return ""
    from evalglass_tui.files.git import user_name  # importing dulwich takes a tenth of a second

    return user_name(repository_of(real(run.home)))


class NamedItems:
    """Finds the targets that some names stand for. A name is an example's id or, for one repeat, its unit id."""

    def __init__(self, notebook: Notebook, names: Sequence[str]) -> None:
        self._notebook = notebook
        scores = notebook.run.scores
        by_unit = scores.example_rows_with(scores.unit, names)
        by_example = scores.example_rows_with(scores.example, names)
        self._rows = by_unit | by_example
        # This reads and caches the text of all of them in one pass over the files.
        notebook.subjects.of([row for rows in self._rows.values() for row in rows])

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def target(self, name: str, metric: str | None, needs_metric: bool, unit: str = "") -> Target:
        """Returns the target with a name, or raises UserError.

        With `needs_metric` and no `metric`, the example must have only one metric to choose, and that is taken. `unit`
        picks one of the example's repeats, if it has any.
        """
        run = self._notebook.run
        scores = run.scores
        if name not in self._rows:
            advice = suggestion(name, filter(None, scores.example.values), 0.6)
            raise UserError(f"This run has no example {name}.{advice}")
        rows = [row for row in self._rows[name] if scores.unit[row] == unit] or self._rows[name]
        if metric is None and needs_metric:
            scored_in = list(dict.fromkeys(scores.metric[row] for row in rows))
            labellable = [key for key in scored_in if key in run.metrics and can_be_labelled(run, run.metrics[key])]
            choices = labellable or scored_in
            if len(choices) > 1:
                raise UserError(f"A label is of one metric. Name one with --metric: {', '.join(choices)}")
            metric = choices[0]
        rows = [row for row in rows if metric in (None, scores.metric[row])]
        if not rows:
            raise UserError(f"{name} has no score in {metric}.")
        return Target(self._notebook, rows, metric)
