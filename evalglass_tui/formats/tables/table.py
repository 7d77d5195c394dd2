"""A sheet together with what its columns mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from evalglass_tui.errors import InputError
from evalglass_tui.formats.logs.direction import Sense
from evalglass_tui.formats.tables.cells import Numbers
from evalglass_tui.formats.tables.identity import Identities, identify
from evalglass_tui.formats.tables.roles import column_with
from evalglass_tui.formats.tables.sheet import Sheet
from evalglass_tui.formats.tables.totals import Total
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.columns import Given
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.metric import FailureRule
from evalglass_tui.wording import first_few, suggestion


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
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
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

    def identities(self) -> Identities:
        id_column, input_column, reference = map(self.column, ("id", "input", "reference"))
        return identify(self.sheet, id_column, self.columns("id_part"), input_column, reference)

    def of_run(self, rows: Sequence[int]) -> "Table":
        """Returns the table of one run's rows. The totals of a file with several may be of any."""
        if len(rows) == len(self.sheet):
            return self
        numbers = {name: column.take(rows) for name, column in self.numbers.items()}
        return replace(self, sheet=self.sheet.take(rows), numbers=numbers, totals=())

    def no_such_column(self, given: Given) -> str:
        advice = suggestion(given.name, self.roles, 0.6) or f" It has {first_few(self.roles, 12)}."
        return f"there is no column {given.name}, which {given.source} names as {given.role}.{advice}"
