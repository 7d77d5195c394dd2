"""A sheet together with what its columns mean, and the steps by which that is guessed for a plain table."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from evalglass_tui.errors import InputError, OpenQuestion
from evalglass_tui.formats.logs.direction import Sense
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import PARTIAL, Numbers
from evalglass_tui.formats.tables.identity import MOST_RUNS, run_column
from evalglass_tui.formats.tables.long_tables import widened
from evalglass_tui.formats.tables.roles import all_roles, column_with, text_roles, without_unsound_id
from evalglass_tui.formats.tables.sheet import Sheet
from evalglass_tui.formats.tables.totals import Total, rows_that_are_no_examples, stored_totals, without_rows
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.columns import POSSIBLE, SINGLE_ROLES, Given
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.metric import FailureRule
from evalglass_tui.wording import first_few, one_line, suggestion

_OTHER_WAY = "or under [table] in the settings"


class Declared(NamedTuple):
    """What a tool's own file says of one of its scores."""

    sense: Sense | None = None
    failure_rule: FailureRule | None = None
    failed: Sequence[bool] = ()
    """For each row, whether the tool took its score for a failure."""
    remarks: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that are all examples, with a role for each column."""

    sheet: Sheet
    roles: Mapping[str, str]
    numbers: Mapping[str, Numbers]
    """The columns that are metrics."""
    notices: Sequence[Notice] = ()
    file_digest: str = ""

    # What only a plain table has.
    is_guessed: bool = False
    given: Mapping[str, Given] = field(default_factory=dict)
    """What the user said, by the name that the column has in the file."""
    missing: Sequence[Given] = ()
    """What the user said of columns that the file lacks."""
    totals: Sequence[Total] = ()
    question: InputError | None = None
    """What the user must settle before it can be read as a run."""

    # What only a tool's own file has.
    declared: Mapping[str, Declared] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    written: frozenset[str] = frozenset()
    """The columns of metadata that the run wrote."""
    task: str = ""
    origin: str = ""

    def column(self, role: str) -> str | None:
        return column_with(role, self.roles)

    def columns(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    @cached_property
    def rows_by_run(self) -> dict[str, list[int]]:
        """The rows of each run, by its name. It is empty if there is no column of runs."""
        column = self.column("run")
        rows: dict[str, list[int]] = {}
        for row, value in enumerate(self.sheet.texts(column) if column else ()):
            rows.setdefault(value, []).append(row)
        # A name that is only a number could not be told from a run's place in the file.
        return {
            f"{column} {name or 'not set'}" if name.isdecimal() or not name else name: own for name, own in rows.items()
        }

    def of_run(self, rows: Sequence[int]) -> "Table":
        """Returns the table of one run's rows. The totals of a file with several may be of any."""
        if len(rows) == len(self.sheet):
            return self
        numbers = {name: column.take(rows) for name, column in self.numbers.items()}
        return replace(self, sheet=self.sheet.take(rows), numbers=numbers, totals=())

    def no_such_column(self, given: Given) -> str:
        advice = suggestion(given.name, self.roles, 0.6) or f" It has {first_few(self.roles, 12)}."
        return f"there is no column {given.name}, which {given.source} names as {given.role}.{advice}"


def guess_table(sheet: Sheet, said: Sequence[Given]) -> Table:
    """Returns a plain sheet with its roles. Of two things that the user `said`, the later stands."""
    sheet = widened(sheet, [name for name, given in _given_roles(sheet, said)[0].items() if given.role != "score"])
    given, missing = _given_roles(sheet, said)
    roles = text_roles(sheet, {name: own.role for name, own in given.items()})
    keys = [name for role in ("id", "input") if (name := column_with(role, roles))]
    left_out = rows_that_are_no_examples(sheet, keys, column_with("output", roles)) if keys else {}
    totals = stored_totals(sheet, left_out)
    notices = [_left_out_notice(sheet, list(left_out))] if left_out else []
    if len(left_out) == len(sheet):
        raise InputError(sheet.path, "it holds only totals, and no row for an example")
    if left_out:
        sheet = without_rows(sheet, left_out)
        roles = text_roles(sheet, {name: own.role for name, own in given.items()})
    roles, numbers = all_roles(sheet, roles)
    free = [name for name, role in roles.items() if role in ("metadata", POSSIBLE) and name not in given]
    runs = None if "run" in roles.values() else run_column(sheet, keys, free)
    if runs and runs.is_sure:
        roles[runs.name] = "run"
        numbers.pop(runs.name, None)
    if column_with("id", roles) not in given:
        roles = without_unsound_id(sheet, roles, sheet.texts(column_with("run", roles)))
    table = Table(sheet, roles, numbers, notices, is_guessed=True, given=given, missing=missing, totals=totals)
    return replace(table, question=_open_question(table, runs.name if runs and not runs.is_sure else None))


def _given_roles(sheet: Sheet, said: Sequence[Given]) -> tuple[dict[str, Given], list[Given]]:
    """Returns what was said of each column, whose name may be in any letter case, and what was said of none."""
    in_any_case = {name.casefold(): name for name in sheet.columns}
    given: dict[str, Given] = {}
    missing = []
    for own in said:
        name = own.name if own.name in sheet.columns else in_any_case.get(own.name.casefold())
        if name is None:
            missing.append(own)
            continue
        if own.role in SINGLE_ROLES:
            given = {other: earlier for other, earlier in given.items() if earlier.role != own.role}
        given[name] = own
    return given, missing


def _left_out_notice(sheet: Sheet, rows: list[int]) -> Notice:
    places = first_few(map(sheet.place, rows))
    return Notice(f"left out as totals or remarks, and no example: {places}", qualifies_scores=len(rows) > 1)


def _open_question(table: Table, may_be_runs: str | None) -> InputError | None:
    sheet = table.sheet
    ask = partial(OpenQuestion, sheet.path)
    has_text = table.column("input") or table.column("output")
    size = next((name for name in table.roles if names.is_size(name) and sheet.first_filled(name)), "")
    if size and not has_text and table.column("id") not in table.given:
        return ask(
            f"each row seems to sum up many examples, as it has {size}",
            "Open a file with a row for each example. If this is one, name its id with --column id=NAME",
        )
    if not table.columns("score", POSSIBLE):
        return ask("no column looks like a score", f"{_listed(table)} Name one with --column score=NAME, {_OTHER_WAY}")
    if not (table.column("id") or table.column("input")):
        return ask(
            "no column says which example a row is, and its position will not do",
            f"{_listed(table)} Name one with --column id=NAME or --column input=NAME, {_OTHER_WAY}",
        )
    for name in table.columns("score", "usage"):
        numbers = table.numbers[name]
        if numbers.ambiguous:
            return ask(f"in {name}, {numbers.ambiguous}", f"Mend that, or give {_flag('ignore', name)}", column=name)
        if numbers.strange and table.roles[name] == "score" and name not in table.given:
            word = next(iter(numbers.strange))
            return ask(
                f'"{one_line(word, 40)}" in {name} is no number or verdict. '
                f'If that is a score, "partial" counts as {PARTIAL} and other words are unscored',
                f"Give {_flag('score', name)} for that, or else {_flag('metadata', name)}",
                sheet.place(sheet.texts(name).index(word)),
                name,
            )
    if may_be_runs:
        values = first_few(one_line(value, 20) for value in dict.fromkeys(sheet.texts(may_be_runs)))
        return ask(
            f"each example has a row for each {may_be_runs} ({values}). Those may be runs, or repeats to average",
            f"Give {_flag('run', may_be_runs)} for runs, or {_flag('metadata', may_be_runs)} for repeats",
            column=may_be_runs,
        )
    if len(table.rows_by_run) > MOST_RUNS:
        return ask(f"{table.column('run')} names more than the limit of {MOST_RUNS} runs", "Give it another role")
    return None


def _flag(role: str, name: str) -> str:
    return f"--column {shlex.quote(f'{role}={name}')}"


def _listed(table: Table) -> str:
    return f"It has {first_few((one_line(name, 40) for name in table.roles), 12)}."
