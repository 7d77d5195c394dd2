"""Turns the rows of one run into a `TableRun`. The text of an example is digested only when a review asks for it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from evalglass_tui import progress
from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.logs.run import KeptExample, LogRun, brief_metadata
from evalglass_tui.formats.logs.scoreboard import Scoreboard
from evalglass_tui.formats.logs.settings import model_fact, settings_of
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.scores import ScoredRows, add_metrics
from evalglass_tui.formats.tables.sheet import cell_text, is_filled
from evalglass_tui.formats.tables.table import Table
from evalglass_tui.formats.tables.totals import total_checks
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.columns import POSSIBLE, SINGLE_ROLES
from evalglass_tui.model.examples import AgentTrace, Attempt, Example, Grade
from evalglass_tui.model.inputs import RunInputs, Scorer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact
from evalglass_tui.privacy import is_model_name, public_name, without_credentials
from evalglass_tui.wording import first_few, plural

_LONGEST_METADATA = 120
_SCORES_NAMED = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class TableRun(LogRun):
    """A run that was read from a table."""

    table: Table

    @property
    def _columns(self) -> dict[str, Any]:
        """What was taken for what. The settings of a metric can confirm it, so the metrics have the last word."""
        metrics = self.metrics.values()
        return {role: self.table.column(role) for role in (*SINGLE_ROLES, "reason", "error")} | {
            "id_part": self.table.columns("id_part"),
            "scores": [metric.name for metric in metrics if not (metric.is_usage or metric.is_possible)],
            "usage": [metric.name for metric in metrics if metric.is_usage],
            "possible": [metric.name for metric in metrics if metric.is_possible],
        }

    @property
    def verification_keys(self) -> dict[str, Any]:
        return {"columns": self._columns, "roles": self.table.roles}

    @property
    def how_it_was_read(self) -> str:
        if not self.table.is_guessed:
            return ""
        columns = self._columns
        parts = []
        for role in ("scores", "possible", "id", "id_part", "run", "input", "output", "reference", "error", "usage"):
            if named := columns[role]:
                parts.append(f"{role} = {named if type(named) is str else first_few(named, _SCORES_NAMED)}")
            elif role == "id":
                parts.append("no id, so paired by input")
        return without_credentials(f"columns: {'; '.join(parts)}")

    @property
    def history_caveats(self) -> list[str]:
        return ["The file does not hold the code that scored it, so an edit to that is not seen."]

    def inputs(self, with_contexts: bool) -> RunInputs:
        """Returns what the run was made from. A row of an id and an error does not say what its example was."""
        inputs = super().inputs(with_contexts)
        if not (self.has_own_ids and self.table.column("input") and inputs.examples):
            return inputs
        known = {name: digests for name, digests in inputs.examples.items() if digests.strip()}
        return replace(inputs, examples=known, why_no_digest="whose row has no input in one of the runs")

    def _output_digest(self, example: Example) -> str | None:
        """Returns the digest of the outputs together with any steps of an agent's, without their random ids."""
        own = super()._output_digest(example)
        if example.read_traces is None:
            return own
        from evalglass_tui.triage.transcripts.transcript import transcripts_of

        transcripts = transcripts_of(example)
        unread = [
            trace.messages
            for trace, one in zip(example.read_traces(), transcripts, strict=True)
            if one.record == "unread"
        ]
        steps = [[step.key for step in one.steps] for one in transcripts]
        return digest([own, steps, unread]) if any(steps) or unread else own

    def input_key(self, example_id: str) -> str | None:
        return super().input_key(example_id) or example_id


def open_table(table: Table, ref: RunRef, identity: str, run_name: str) -> TableRun:
    """Returns a table that holds one run as that run, with its stored totals checked."""
    sheet = table.sheet
    identities = table.identities()
    rows = ScoredRows(table, identities.of_rows)
    board = Scoreboard()
    values = add_metrics(board, rows)
    checks = total_checks(table.totals, values, table.columns("score"), [len(sheet), len(rows.ids)])
    if identities.unsound:
        ids = first_few(map(public_name, identities.unsound))
        board.warn(f"rows whose id covers several inputs are known by their input instead: {ids}")
    if len(rows.ids) < len(sheet):
        words = f"the {len(sheet):,} rows are {plural(len(rows.ids), 'example')}, with repeats averaged"
        board.notices.append(Notice(words, qualifies_scores=len(sheet) % len(rows.ids) > 0))
    if table.column("input") and not table.columns("id_part") and 2 * len(set(identities.inputs)) <= len(rows.ids):
        board.warn(
            f"the {len(rows.ids):,} examples have only {plural(len(set(identities.inputs)), 'input')}. If they are "
            "repeats, the intervals are too narrow: give the id column the role metadata"
        )
    texts = _Texts(rows, identities.inputs)
    settings = table.settings or _constant_settings(table)
    model = next((cell_text(value) for name, value in settings.items() if names.words(name)[:1] == ("model",)), "")
    file_name = ref.path.name
    public_run = run_name if is_model_name(run_name) else public_name(run_name)
    return TableRun(
        ref=ref,
        table=table,
        run_id=ref.name,
        title=file_name,
        public_name=" / ".join(filter(None, [public_name(file_name), public_run])),
        task=table.task,
        identity=identity,
        scores=board.table(ref.path),
        metrics=board.metrics,
        checks=(*table.checks, *checks),
        notices=(*table.notices, *board.notices),
        facts=(
            model_fact(run_name or model),
            Fact(f"{len(sheet):,} rows" if len(rows.ids) < len(sheet) else "", "muted"),
        ),
        settings=settings_of(dict(settings)),
        scorers={**table.scorers, **_scoring_columns(table)},
        digests=texts,
        written_metadata={name: texts.written(name) for name in rows.ids} if table.written else {},
        open_text=lambda metrics: texts.example,
        input_keys=("input.", "inputs.", *(f"{name}." for name in table.columns("input"))),
        unchecked=list(_unchecked(table)),
        has_own_ids=table.column("id") is not None,
        has_unsure_ids=table.column("input") is not None,
        metadata_may_be_results=table.is_guessed,
    )


def _constant_settings(table: Table) -> dict[str, Any]:
    """Returns the columns that say how the run was set up, such as its model, each with its one value."""
    named = (name for name in table.columns("metadata", "run") if names.is_setting(name) or table.roles[name] == "run")
    return table.sheet.constants(
        name for name in named if "id" not in names.words(name)[1:] or "model" in names.words(name)
    )


def _scoring_columns(table: Table) -> dict[str, Scorer]:
    """Returns the columns that say how all rows were scored, such as a threshold or the judge's model."""
    columns = filter(names.is_about_the_scoring, table.columns("metadata", POSSIBLE) if table.is_guessed else ())
    scores = table.columns("score")
    return {name: Scorer(digest(value), scores) for name, value in table.sheet.constants(columns).items()}


def _unchecked(table: Table) -> Iterator[str]:
    guessed = (name for name in table.columns("metadata") if table.is_guessed and name not in table.given)
    if unread := [name for name in guessed if names.is_score(name) and not names.is_about_the_scoring(name)]:
        yield f"what is named like a score, and holds no numbers or verdicts: {first_few(unread)}"
    if table.column("input") is None:
        yield "whether each id stands for the same example in both runs: no column is the input"
    if table.column("output") is None:
        yield "whether the very same outputs scored better: no column is the output"


class _Texts(Mapping[str, KeptExample]):
    """The text of a run's examples, and by id what is kept of each."""

    def __init__(self, rows: ScoredRows, inputs: Sequence[str]) -> None:
        self._rows = rows
        self._inputs = inputs
        self._table = rows.table
        self._cells = rows.table.sheet.columns
        self._metadata = rows.table.columns("metadata", "id_part")

    def __len__(self) -> int:
        return len(self._rows.ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows.ids)

    def __getitem__(self, name: str) -> KeptExample:
        return self._kept[name]

    @cached_property
    def _kept(self) -> dict[str, KeptExample]:
        """The digests of every example. Notes and baselines store them, so how they are made must never change."""
        table = self._table
        references = table.sheet.texts(table.column("reference"))
        given = [name for name in self._metadata if name not in table.written]
        kept = {}
        for done, (name, rows) in enumerate(self._rows.rows_of.items()):
            if not done % 1000:
                progress.report("reading the examples", done / len(self))
            text, reference = self._inputs[rows[0]], references[rows[0]]
            metadata = brief_metadata(self._shared(given, rows))
            kept[name] = KeptExample(metadata, text and digest(text), reference and digest(reference))
        return kept

    def written(self, name: str) -> tuple[tuple[str, str], ...]:
        return brief_metadata(self._shared(self._table.written, self._rows.rows_of[name]))

    def _shared(self, columns: Iterable[str], rows: list[int]) -> dict[str, Any]:
        """Returns the cells that all of an example's rows agree on, without "metadata." before their names."""
        shared = {}
        for name in columns:
            cells = self._cells[name]
            cell = cells[rows[0]]
            if is_filled(cell) and (len(rows) == 1 or all(cells[row] == cell for row in rows)):
                key = name.removeprefix("metadata.")
                shared[name if key in self._cells else key] = cell.strip() if type(cell) is str else cell
        return shared

    def _cell(self, role: str, row: int) -> Any:
        name = self._table.column(role)
        cell = self._cells[name][row] if name else None
        return cell if is_filled(cell) else None

    def example(self, name: str) -> Example:
        rows = self._rows.rows_of[name]
        attempts = [self._attempt(row, number) for number, row in enumerate(rows, 1)]
        metadata = self._shared(self._metadata, rows)
        context = {key: metadata.pop(key) for key, cell in list(metadata.items()) if _is_long(cell)}
        return Example(
            name,
            self._cell("input", rows[0]),
            attempts[0].output if len(rows) == 1 else [attempt.output for attempt in attempts],
            self._cell("reference", rows[0]),
            context=context or None,
            metadata=metadata,
            attempts=attempts,
            read_traces=partial(self._traces, rows) if self._traced else None,
            why_no_output="The row has none." if self._table.column("output") else "No column is the output.",
        )

    @cached_property
    def _traced(self) -> list[str]:
        """The columns that are named like a part of an agent's trace, such as its messages or its tool calls."""
        from evalglass_tui.triage.transcripts.traces import part_named  # verify has no use for it

        given = self._table.columns("input", "reference")
        return [name for name in self._cells if part_named(name) and name not in given]

    def _traces(self, rows: list[int]) -> list[AgentTrace]:
        from evalglass_tui.triage.transcripts.traces import trace_in

        return [trace_in({name: self._cells[name][row] for name in self._traced}) for row in rows]

    def _attempt(self, row: int, number: int) -> Attempt:
        grades = []
        for column, about in self._rows.reasons.items():
            if reason := cell_text(self._cells[column][row]):
                grades += [Grade(score, cell_text(self._cells[score][row]), reason) for score in about[:1]] or [
                    Grade(column, "", reason)
                ]
        errors = dict.fromkeys(messages[row] for _, messages in self._rows.errors.values() if row in messages)
        return Attempt(f"Repeat {number}", self._cell("output", row), grades, without_credentials("\n".join(errors)))


def _is_long(cell: Any) -> bool:
    return type(cell) in (list, dict) or (type(cell) is str and len(cell) > _LONGEST_METADATA)
