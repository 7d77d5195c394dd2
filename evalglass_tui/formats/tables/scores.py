"""Makes the metrics of a table. An error or an empty cell is unscored, and the rows of one example are repeats."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.formats.logs.direction import Sense, sense_of
from evalglass_tui.formats.logs.outcomes import Outcome, Outcomes, error_finding, finding, mean_of_repeats
from evalglass_tui.formats.logs.scoreboard import Scoreboard
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import is_an_error
from evalglass_tui.formats.tables.sheet import cell_text
from evalglass_tui.formats.tables.table import Declared, Table
from evalglass_tui.model.columns import POSSIBLE, as_flag
from evalglass_tui.model.metric import POSSIBLE_SCORES
from evalglass_tui.model.scores import Floats
from evalglass_tui.number_text import number
from evalglass_tui.privacy import public_name, without_credentials
from evalglass_tui.stats.estimates import mean
from evalglass_tui.wording import plural, shortened

_EMPTY = Outcome(None, "skipped", (finding("empty", "warning", "the row has no value for it"),))
_FAILED_TEST = re.compile(r"\s*(AssertionError|assert|wrong|incorrect|mismatch)", re.IGNORECASE)
"""The start of an error that is itself the verdict on an output, so that the score beside it stands."""
_ERROR_AS_OUTPUT = ("Error: ", "ERROR: ", "Error code: ", "Exception: ", "Traceback (most")
_LONGEST_WORD = 60


class Values(NamedTuple):
    """A metric's values in each of the ways that people take a mean of them."""

    by_row: Floats
    by_example: Floats
    as_written: Floats
    """With the scores that stand beside an error."""
    with_gaps_as_zero: Floats
    with_errors_as_zero: Floats


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows of one run, with the example that each belongs to."""

    table: Table
    ids_of_rows: list[str]

    @cached_property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(self.ids_of_rows))

    @cached_property
    def rows_of(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {name: [] for name in self.ids}
        for row, name in enumerate(self.ids_of_rows):
            rows[name].append(row)
        return rows

    @cached_property
    def scores(self) -> list[str]:
        return self.table.columns("score", POSSIBLE)

    @cached_property
    def reasons(self) -> dict[str, list[str]]:
        """For each column of reasons, the scores that it is about. With none, it is about the row."""
        columns = self.table.columns("reason")
        return {name: names.scores_about(names.subject_of_reason(name), self.scores) for name in columns}

    @cached_property
    def errors(self) -> dict[str, tuple[list[str], dict[int, str]]]:
        """For each column of errors, the scores that it is about or else none, and its message in each row."""
        errors = {}
        for name in self.table.columns("error"):
            cells = self.table.sheet.columns[name]
            filled = compress(enumerate(cells), cells)
            messages = {row: cell_text(cell) for row, cell in filled if is_an_error(cell)}
            errors[name] = names.scores_about(names.subject_of_error(name), self.scores), messages
        return errors

    def errors_of(self, metric: str) -> dict[int, str]:
        """Returns the error in each row that has one for a metric."""
        about_it = (messages for about, messages in self.errors.values() if metric in about or not about)
        return {row: message for messages in about_it for row, message in messages.items()}

    def reason_for(self, metric: str, row: int) -> str:
        columns = [name for name, about in self.reasons.items() if metric in about]
        columns = columns or [name for name, about in self.reasons.items() if not about]
        return next(filter(None, (cell_text(self.table.sheet.columns[name][row]) for name in columns)), "")


def add_metrics(board: Scoreboard, rows: ScoredRows) -> dict[str, Values]:
    """Adds a table's scores, possible scores and usage. Returns each one's values in every way that a mean is taken."""
    table = rows.table
    by_method = {}
    for name in (*table.columns("score"), *table.columns(POSSIBLE), *table.columns("usage")):
        progress.report("checking")
        as_written = table.numbers[name].values
        declared = table.declared.get(name, Declared())
        sense = Sense() if table.roles[name] != "score" else declared.sense or _sense(table, name)
        by_row = _outcomes_of_rows(rows, name, sense)
        outcomes = by_row if len(rows.ids) == len(rows.ids_of_rows) else _folded(rows, by_row)
        if table.roles[name] == "usage":
            board.add_amount(name, _only_scored(outcomes), float(by_row.counted.sum()), names.units_per_second(name))
        else:
            title = table.sheet.named_scores.get(name, "")
            remarks = declared.remarks if name.endswith(title) else [("in the file", without_credentials(title))]
            board.add_mean(name, outcomes, sense=sense, remarks=remarks)
            board.metrics[name] = replace(board.metrics[name], failure_rule=declared.failure_rule)
        if table.roles[name] == POSSIBLE:
            board.metrics[name] = replace(board.metrics[name], is_possible=True, group=POSSIBLE_SCORES)
        by_method[name] = Values(
            by_row.values, outcomes.values, as_written, np.nan_to_num(as_written), np.nan_to_num(by_row.values)
        )
    _warn_of_errors(board, rows, by_method)
    return by_method


def _sense(table: Table, name: str) -> Sense:
    return sense_of_score(name, is_pass_or_fail=table.numbers[name].has_judgements or names.is_assertion(name))


def sense_of_score(name: str, is_pass_or_fail: bool) -> Sense:
    """Returns which way a column is better. Scripts call anything a score, so that word alone does not settle it."""
    sense = sense_of(name, is_pass_or_fail)
    return (
        Sense(likely=sense.direction)
        if sense.direction and not is_pass_or_fail and names.is_vague_score(name)
        else sense
    )


def _outcomes_of_rows(rows: ScoredRows, name: str, sense: Sense) -> Outcomes:
    table = rows.table
    numbers = table.numbers[name]
    cells = table.sheet.columns[name]
    values = numbers.values.copy()
    details = dict.fromkeys(np.flatnonzero(np.isnan(values)).tolist(), _EMPTY)
    for row in list(details) if numbers.errors or numbers.unknown_words else ():
        text = cell_text(cells[row])
        if text in numbers.errors:
            details[row] = Outcome(None, "error", (error_finding(text),))
        elif text in numbers.unknown_words:
            why = finding("unreadable", "warning", "it is no number or verdict")
            details[row] = Outcome(None, "non_evaluable", (why,), text=shortened(text, _LONGEST_WORD))
    failed = table.declared.get(name, Declared()).failed
    is_explained_zero = (values == 0) & (sense.direction == "higher_is_better" and bool(rows.reasons))
    for row in np.flatnonzero(failed if len(failed) else is_explained_zero).tolist():  # their reasons form clusters
        if row not in details and ((reason := rows.reason_for(name, row)) or len(failed)):
            why = finding("failed", "warning" if len(failed) else "info", reason or "it missed its threshold")
            details[row] = Outcome(float(values[row]), findings=(why,))
    as_finding = cache(error_finding)
    for row, message in rows.errors_of(name).items():
        if table.is_guessed and _FAILED_TEST.match(message) and not np.isnan(values[row]):
            details[row] = Outcome(float(values[row]), findings=(as_finding(message)._replace(severity="info"),))
        else:
            details[row] = Outcome(None, "error", (as_finding(message),))
            values[row] = np.nan
    return Outcomes(rows.ids if len(rows.ids) == len(values) else rows.ids_of_rows, values, details)


def _folded(rows: ScoredRows, by_row: Outcomes) -> Outcomes:
    """Returns an outcome for each example, from those of its rows."""
    values = by_row.values.tolist()
    fold = cache(mean_of_repeats)
    folded = Outcomes.of(
        {
            name: fold(tuple(by_row.details.get(row) or Outcome(values[row]) for row in own))
            for name, own in rows.rows_of.items()
        }
    )
    return folded._replace(ids=rows.ids)


def _only_scored(outcomes: Outcomes) -> Outcomes:
    """Returns the amounts that are known. One that is not is no lost score."""
    if not outcomes.details:
        return outcomes
    is_known = ~np.isnan(outcomes.values)
    return Outcomes(list(compress(outcomes.ids, is_known.tolist())), outcomes.values[is_known], {})


def _warn_of_errors(board: Scoreboard, rows: ScoredRows, values: Mapping[str, Values]) -> None:
    """Adds a notice wherever errors make a figure here differ from the plain mean of its column."""
    table = rows.table
    for name in table.columns("score") if table.is_guessed else ():
        counted, as_written = values[name].by_row, values[name].as_written
        if dropped := int(np.isnan(counted).sum() - np.isnan(as_written).sum()):
            column = public_name(next(column for column, (_, messages) in rows.errors.items() if messages))
            plain = number(mean(as_written[~np.isnan(as_written)]))
            board.warn(
                f"{plural(dropped, 'row')} with an error also had a score, which is not counted. With it, {name} "
                f"would be {plain}. If such an error is a failure, give {as_flag('reason', column)}"
            )
            break
    errored = {row for _, messages in rows.errors.values() for row in messages}
    if errored and len(rows.ids) < len(rows.ids_of_rows):  # an example that has another repeat still counts
        board.warn(f"{len(errored):,} of the {len(rows.ids_of_rows):,} rows, with their repeats, have an error")
    for name in table.columns("score"):
        if unknown_words := table.numbers[name].unknown_words:
            has_halves = any("part" in word.lower() for word in unknown_words)
            halves = ', but for "partial", which counts as 0.5' if has_halves else ""
            board.warn(f"in {name}, words that are no verdict are unscored{halves}")
    if output := table.column("output"):
        reads_like_an_error = map(str.startswith, table.sheet.texts(output), repeat(_ERROR_AS_OUTPUT))
        if count := len(set(compress(range(len(table.sheet)), reads_like_an_error)) - errored):
            board.warn(f"the output of {plural(count, 'row')} reads like an error, and was scored like any other")
