"""The steps from a plain sheet to a table: its shape, its roles, its runs, and what has to be asked."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from evalglass_tui.errors import InputError, OpenQuestion
from evalglass_tui.formats.logs.fields import digest, mappings
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import PARTIAL
from evalglass_tui.formats.tables.identity import MOST_RUNS, has_even_repeats, parts_of_the_id, run_column
from evalglass_tui.formats.tables.long_tables import widened
from evalglass_tui.formats.tables.roles import all_roles, column_with, text_roles, without_unsound_id
from evalglass_tui.formats.tables.sheet import Sheet
from evalglass_tui.formats.tables.table import Table
from evalglass_tui.formats.tables.totals import rows_that_are_no_examples, stored_totals, without_rows
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.columns import POSSIBLE, SINGLE_ROLES, Given, as_flag
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.wording import first_few, one_line

_OTHER_WAY = "or under [table] in the settings"


def guess_table(sheet: Sheet, named: Sequence[Given]) -> Table:
    """Returns a plain sheet with its roles. Of two roles that the user `named`, the later stands."""
    sheet = widened(sheet, [name for name, given in _given_roles(sheet, named)[0].items() if given.role != "score"])
    given, missing = _given_roles(sheet, named)
    roles = text_roles(sheet, {name: own.role for name, own in given.items()})
    keys = [name for role in ("id", "input") if (name := column_with(role, roles))]
    left_out = rows_that_are_no_examples(sheet, keys, column_with("output", roles)) if keys else {}
    totals = stored_totals(sheet, left_out)
    notices = [Notice(doubt, qualifies_scores=True) for doubt in sheet.doubts]
    notices += [_left_out_notice(sheet, list(left_out))] if left_out else []
    if len(left_out) == len(sheet):
        raise InputError(sheet.path, "it holds only totals, and no row for an example")
    if left_out:
        sheet = without_rows(sheet, left_out)
        roles = text_roles(sheet, {name: own.role for name, own in given.items()})
    roles, numbers = all_roles(sheet, roles)
    free = [name for name, role in roles.items() if role in ("metadata", POSSIBLE) and name not in given]
    for name in parts_of_the_id(sheet, keys[0], free) if keys else ():
        roles[name] = "id_part"
        free.remove(name)
        numbers.pop(name, None)
    parts = [name for name, role in roles.items() if role == "id_part"]
    runs = None if "run" in roles.values() else run_column(sheet, keys, parts, free)
    if runs and runs.is_sure:
        roles[runs.name] = "run"
        numbers.pop(runs.name, None)
    if column_with("id", roles) not in given:
        roles = without_unsound_id(sheet, roles, sheet.texts(column_with("run", roles)))
    table = Table(sheet, roles, numbers, notices, is_guessed=True, given=given, missing=missing, totals=totals)
    scorers = {"the counting of errors": Scorer(_errors_set_aside(named), table.columns("score"))}
    return replace(
        table, scorers=scorers, question=_open_question(table, runs.name if runs and not runs.is_sure else None)
    )


def _errors_set_aside(named: Sequence[Given]) -> str:
    """Returns a digest of the columns of errors that the user gave another role, which makes their rows count."""
    last_roles = {
        given.name.casefold(): given.role for given in named if names.subject_of_error(given.name) is not None
    }
    return digest(sorted(name for name, role in last_roles.items() if role in ("reason", "metadata", "ignore")))


def _given_roles(sheet: Sheet, named: Sequence[Given]) -> tuple[dict[str, Given], list[Given]]:
    """Returns the role that the user gave each column, in any letter case, and those for columns that it lacks."""
    in_any_case = {name.casefold(): name for name in sheet.columns}
    given: dict[str, Given] = {}
    missing = []
    for own in named:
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
    if table.column("id") not in table.given and (sign := _sign_of_totals(table)):
        return ask(
            f"each row seems to sum up many examples, as it has {sign}",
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
            return ask(f"in {name}, {numbers.ambiguous}", f"Mend that, or give {as_flag('ignore', name)}", column=name)
        if numbers.unknown_words and table.roles[name] == "score" and name not in table.given:
            word = next(iter(numbers.unknown_words))
            return ask(
                f'"{one_line(word, 40)}" in {name} is no number or verdict. '
                f'If that is a score, "partial" counts as {PARTIAL} and other words are unscored',
                f"Give {as_flag('score', name)} for that, or else {as_flag('metadata', name)}",
                sheet.place(sheet.texts(name).index(word)),
                name,
            )
    if may_be_runs:
        values = first_few(one_line(value, 20) for value in dict.fromkeys(sheet.texts(may_be_runs)))
        return ask(
            f"each example has a row for each {may_be_runs} ({values}). Those may be runs, repeats or other examples",
            f"Give {as_flag('run', may_be_runs)} for runs, {as_flag('metadata', may_be_runs)} for repeats to average, "
            f"or {as_flag('id_part', may_be_runs)}",
            column=may_be_runs,
        )
    input_column = table.column("input")
    if input_column and input_column not in table.given and not table.column("id") and not _has_even_repeats(table):
        return ask(
            f"no column is an id, and some rows have the same {input_column} far more often than others. "
            "Averaging those as repeats could hide their failures",
            f"Name what tells them apart with --column id=NAME or --column id_part=NAME. "
            f"For repeats, give {as_flag('input', input_column)}",
            column=input_column,
        )
    if len(table.rows_by_run) > MOST_RUNS:
        return ask(f"{table.column('run')} names more than the limit of {MOST_RUNS} runs", "Give it another role")
    return None


def _sign_of_totals(table: Table) -> str | None:
    """Returns a column that counts or lists the examples behind each row, in a table with no outputs of its own."""
    if table.column("output"):
        return None
    for name in table.roles:
        cells = table.sheet.first_filled(name, 1)
        if cells and ((names.is_size(name) and not table.column("input")) or _lists_examples(cells[0])):
            return name
    return None


def _lists_examples(cell: object) -> bool:
    """Whether a cell is a list of objects with a score, and an input or an output. Retrieved passages have a "text"."""
    keys = [key for row in mappings(cell)[:1] for key in row if key != "text"]
    has_text = any(names.rank_as(role, key) is not None for role in ("input", "output") for key in keys)
    return has_text and any(map(names.is_score, keys))


def _has_even_repeats(table: Table) -> bool:
    sheet = table.sheet
    if len(sheet.distinct(table.column("input"))) == len(sheet):
        return True
    ids = table.identities().of_rows
    return all(has_even_repeats(ids[row] for row in rows) for rows in table.rows_by_run.values() or [range(len(ids))])


def _listed(table: Table) -> str:
    return f"It has {first_few((one_line(name, 40) for name in table.roles), 12)}."
