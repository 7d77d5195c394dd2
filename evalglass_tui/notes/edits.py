"""The entries that it takes to tag, note, label or clear an item. There are none for what is already so."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evalglass_tui.errors import UserError
from evalglass_tui.notes.entries import Entry, ImportedSample, Kind, Subject, new_entry, tag_name
from evalglass_tui.notes.notebook import ItemNotes, Notebook, can_be_labelled, check_can_be_labelled
from evalglass_tui.wording import suggestion


@dataclass(frozen=True)
class Target:
    notebook: Notebook
    rows: Sequence[int]
    """Of one example."""
    metric: str | None
    """None for the whole example."""
    is_cleared: bool = False
    """Whatever has been said of it is about to be taken back."""

    @classmethod
    def at(cls, notebook: Notebook, row: int) -> "Target":
        scores = notebook.run.scores
        if not scores.is_example[row]:
            raise UserError("This row is no example, so nothing can be noted on it.")
        return cls(notebook, [row], scores.metric[row])

    @cached_property
    def _outputs(self) -> dict[Subject, list[ItemNotes]]:
        """What is said of each different output. Repeats of an example may have several."""
        found: dict[object, tuple[Subject, list[ItemNotes]]] = {}
        for said, subject in zip(self.said, self.notebook.subjects.for_writing(self.rows), strict=True):
            found.setdefault(subject.output or subject.run, (subject, []))[1].append(said)
        return dict(found.values())

    def _check_can_be_found_again(self) -> None:
        """An example with no id of its own is known by its input, and a broken config hides that for a while."""
        problem = self.notebook.run.config_problem
        if problem and any(subject.is_row_number and subject.input is None for subject in self._outputs):
            raise UserError(f"{self.name} has no id, so notes on it must wait until the config is mended: {problem}")

    @property
    def name(self) -> str:
        return next(iter(self._outputs)).id

    @property
    def title(self) -> str:
        return f"{self.name} in {self.metric or 'every metric'}"

    @property
    def output_key(self) -> object:
        """Equal for two targets that one label would judge."""
        subject = next(iter(self._outputs))
        return subject.id, self.metric, subject.output or subject.run

    @property
    def said(self) -> list[ItemNotes]:
        return [ItemNotes() if self.is_cleared else self.notebook[row] for row in self.rows]

    def is_already_said(self, kind: Kind, value: str) -> bool:
        """Whether this very thing has been said of the output as it is now."""
        return not self._saying(kind, value)

    def _saying(self, kind: Kind, value: str) -> list[Entry]:
        def has_it(said: ItemNotes) -> bool:
            return any((entry.kind, entry.value) == (kind, value) for entry in said.seen)

        self._check_can_be_found_again()
        wanting = (subject for subject, saids in self._outputs.items() if not all(map(has_it, saids)))
        return [new_entry(subject, self.metric, kind, value) for subject in wanting]

    def tagging(self, typed: str) -> list[Entry]:
        if not tag_name(typed):
            raise UserError("A tag needs a name.")
        return self._saying("tag", tag_name(typed))

    def noting(self, text: str) -> list[Entry]:
        if not text.strip():
            raise UserError("The note is empty.")
        return self._saying("note", text.strip())

    def labelling(
        self, value: str, is_drawn: bool = False, sample: ImportedSample | None = None, saw_score: bool = False
    ) -> list[Entry]:
        """An item that was sampled at random stays so under a new label, or a sample could lose its disputes."""
        assert self.metric is not None
        check_can_be_labelled(self.notebook.run, self.notebook.run.metrics[self.metric])
        if len(self._outputs) > 1:
            units = ", ".join(dict.fromkeys(str(self.notebook.run.scores.unit[row]) for row in self.rows))
            raise UserError(f"{self.name} has several outputs, and a label is of one. Name one of its units: {units}")
        (subject,) = self._outputs
        current = list(dict.fromkeys(entry for row in self.rows for entry in self.notebook[row].labels))
        is_drawn = is_drawn or any(entry.drawn for entry in current)
        samples = [entry.sample for entry in current if entry.sample]
        sample = next((known for known in samples if sample is None or known.name == sample.name), sample)
        is_unchanged = [(one.value, one.drawn, one.sample) for one in current] == [(value, is_drawn, sample)]
        if is_unchanged and not self.is_cleared:
            return []
        self.notebook.check_text_is_sure()
        saw_score = saw_score or any(entry.saw_score or entry.value != value for entry in current)
        how = {"drawn": is_drawn, "sample": sample, "saw_score": saw_score}
        return [new_entry(subject, self.metric, "label", value, current, **how)]

    def untagging(self, name: str) -> list[Entry]:
        return self._removing([entry for said in self.said for entry in said.tags if entry.value == name])

    def clearing(self) -> list[Entry]:
        """A stale label stays, as it holds for another output. So does what is on the whole example."""
        entries = (entry for said in self.said for entry in (*said.tags, *said.notes, *said.labels))
        return self._removing([entry for entry in entries if self.metric in (None, entry.metric)])

    def _removing(self, entries: Sequence[Entry]) -> list[Entry]:
        return [new_entry(next(iter(self._outputs)), self.metric, "clear", replaces=entries)] if entries else []


class NamedItems:
    """A name is an example's id or, for one of several repeats, its unit id."""

    def __init__(self, notebook: Notebook, names: Sequence[str]) -> None:
        self._notebook = notebook
        scores = notebook.run.scores
        self._rows = scores.example_rows_with(scores.unit, names) | scores.example_rows_with(scores.example, names)
        notebook.subjects.of([row for rows in self._rows.values() for row in rows])  # in one pass over the files

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def target(self, name: str, metric: str | None, needs_metric: bool, unit: str = "") -> Target:
        """With `needs_metric`, an only one is taken. `unit` picks one of the example's repeats, if it has any."""
        run = self._notebook.run
        scores = self._notebook.run.scores
        if name not in self._rows:
            advice = suggestion(name, filter(None, scores.example.values), 0.6)
            raise UserError(f"This run has no example {name}.{advice}")
        rows = [row for row in self._rows[name] if scores.unit[row] == unit] or self._rows[name]
        if metric is None and needs_metric:
            own = dict.fromkeys(scores.metric[row] for row in rows)
            choices = [one for one in own if one in run.metrics and can_be_labelled(run, run.metrics[one])] or [*own]
            if len(choices) > 1:
                raise UserError(f"A label is of one metric. Name one with --metric: {', '.join(choices)}")
            metric = choices[0]
        if not (rows := [row for row in rows if metric in (None, scores.metric[row])]):
            raise UserError(f"{name} has no score in {metric}.")
        return Target(self._notebook, rows, metric)
