"""Proposes a role for each column of a sheet, from its name and its cells. A role that the user gave always stands."""

import re
from collections.abc import Iterable, Iterator, Mapping

from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import Numbers, decimal_marks, mostly_numbers, read_numbers
from evalglass_tui.formats.tables.identity import covers_several_inputs, has_even_repeats, whole_inputs, with_parts
from evalglass_tui.formats.tables.sheet import Sheet, cell_text
from evalglass_tui.model.columns import POSSIBLE

Roles = dict[str, str]
"""The role of each column, by its name."""

_HIGHEST_GRADE = 100
_SECONDS_SINCE_1970 = 1e9


def column_with(role: str, roles: Mapping[str, str]) -> str | None:
    return next((name for name, own in roles.items() if own == role), None)


def text_roles(sheet: Sheet, given: Mapping[str, str]) -> Roles:
    """Returns the given roles, and a guess at the input, reference, output and id if they are not among those."""
    roles = dict(given)

    def candidates(role: str) -> list[str]:
        ranks = {name: names.rank_as(role, name) for name in sheet.columns if name not in roles}
        fitting = [name for name, rank in ranks.items() if rank is not None and _may_be_text(sheet, name)]
        return [] if role in roles.values() else sorted(fitting, key=lambda name: ranks[name] or 0)

    def take(role: str, fitting: list[str]) -> None:
        if fitting:
            roles[fitting[0]] = role

    take("input", _varied(sheet, candidates("input")))
    take("reference", candidates("reference"))
    outputs = candidates("output")
    take("output", sorted(outputs, key=names.is_plain_answer))
    if "output" in roles.values() and "reference" not in roles.values():
        take("reference", [name for name in sheet.columns if name not in roles and names.is_plain_answer(name)])
    ids = _varied(sheet, [name for name in candidates("id") if _may_be_ids(sheet, name)])
    first = next(iter(sheet.columns))
    if not ids and names.is_nameless(first) and first not in roles and not mostly_numbers(sheet.first_filled(first)):
        ids = [] if _is_prose(sheet, first) else _varied(sheet, [first])  # a data frame's index, and no mere count
    if "input" not in roles.values():
        take("input", [name for name in sheet.columns if name not in (*roles, *ids[:1]) and _is_prose(sheet, name)])
    if "input" not in roles.values() and "output" not in roles.values() and not _has_verdicts(sheet):
        ids = [name for name in ids if names.words(name) != ("name",)]  # they may be those of models, with their means
    take("id", [name for name in ids if name not in roles])
    return roles


def _has_verdicts(sheet: Sheet) -> bool:
    samples = (sheet.first_filled(name) for name in sheet.columns if names.is_score(name))
    return any(sample and set(read_numbers(sample).values.tolist()) <= {0, 1} for sample in samples)


def _may_be_text(sheet: Sheet, name: str) -> bool:
    """Whether a column with a text's name holds one. `expected_score` and `is_correct_answer` do not."""
    sample = sheet.first_filled(name)
    if not sample or name in sheet.named_scores:
        return False
    if names.likelihood(name) in ("unknown", "never") or not mostly_numbers(sample):
        return True
    is_an_answer = names.words(name)[-1] == "answer" and names.likelihood(name) != "usage"
    return is_an_answer and not read_numbers(sample).is_all_zero_or_one


def _varied(sheet: Sheet, candidates: list[str]) -> list[str]:
    """Returns the candidates that differ from row to row about as often as any does, as a template does not."""
    counts = {name: len(sheet.distinct(name)) for name in candidates}
    most = max(counts.values(), default=0)
    return [name for name, count in counts.items() if 2 * count > most and count >= min(2, len(sheet))]


def _may_be_ids(sheet: Sheet, name: str) -> bool:
    sample = sheet.first_filled(name)
    is_a_position = all(names.is_position(cell_text(cell)) for cell in sample)
    return not is_a_position and not any(type(cell) in (list, dict) for cell in sample)


def _is_prose(sheet: Sheet, name: str) -> bool:
    """Whether a column with an unknown name holds sentences that vary, and so may be the input."""
    is_known = names.is_known(name) or names.is_run(name) or _comments_on_scores(name) or name in sheet.objects
    texts = [cell for cell in sheet.columns[name][:50] if type(cell) is str and re.search(r"\w\W* \W*[^\W\d]", cell)]
    return not is_known and 2 * len(texts) > min(len(sheet), 50) and bool(_varied(sheet, [name]))


def _comments_on_scores(name: str) -> bool:
    return names.subject_of_reason(name) is not None or names.subject_of_error(name) is not None


def rivals_of_the_output(sheet: Sheet, roles: Mapping[str, str], free: Iterable[str]) -> list[str]:
    """Returns those of the `free` columns that may be the true output, where that was taken from a name like "answer".

    Such a column often has the same cell as the answer, or has a sentence of its own in most rows.
    """
    output = column_with("output", roles)
    if output is None or not names.is_plain_answer(output) or "reference" in roles.values():
        return []

    def may_be_an_answer(name: str) -> bool:
        same = sum(own == answer != "" for own, answer in zip(sheet.texts(name), sheet.texts(output), strict=True))
        return 10 * same >= len(sheet) or (_is_prose(sheet, name) and 2 * len(sheet.distinct(name)) > len(sheet))

    unknown = (name for name in free if names.likelihood(name) == "unknown" and not names.is_background(name))
    return list(filter(may_be_an_answer, unknown))


def without_unsound_id(sheet: Sheet, roles: Roles, runs: list[str]) -> Roles:
    """Returns the roles without a guessed id that is not an example's. `runs` has the run of each row.

    That is so if most ids cover several inputs, or if each repeat of an input has an id of its own.
    """
    id_column, input_column = column_with("id", roles), column_with("input", roles)
    if id_column is None or input_column is None:
        return roles
    if len(sheet.distinct(id_column)) == len(sheet.distinct(input_column)) == len(sheet):
        return roles
    parts = [name for name, role in roles.items() if role == "id_part"]
    ids, inputs = with_parts(sheet, sheet.texts(id_column), parts), sheet.texts(input_column)
    ids_by_run = list(zip(runs, ids, strict=True))
    count = len(set(ids_by_run))
    # Any other text may be a part of the input, unless the rows are numbered as repeats.
    is_numbered = any(map(names.is_repeat, sheet.columns))
    prose = [name for name, role in roles.items() if role == "metadata" and not is_numbered and _is_prose(sheet, name)]
    others = map(sheet.texts, [column_with("reference", roles), *prose, *parts])
    examples = set(zip(runs, whole_inputs(sheet, input_column), *others, strict=True))
    are_of_repeats = names.is_generic_id(id_column) and 2 * len(examples) <= count and " " in inputs[0]
    if not are_of_repeats and 2 * len(covers_several_inputs(ids_by_run, inputs)) <= count:
        return roles
    # A few inputs that recur very often, such as "yes", are other turns of other conversations.
    are_repeats = has_even_repeats(zip(runs, inputs, strict=True)) and not names.is_conversation(id_column)
    return roles | {id_column: "metadata" if are_repeats else "id_part"}


def all_roles(sheet: Sheet, known: Mapping[str, str]) -> tuple[Roles, dict[str, Numbers]]:
    """Returns a role for every column, in their order, and the numbers of each that is a metric."""
    samples = {name: sheet.first_filled(name) for name in sheet.columns if name not in sheet.objects}
    numeric = [
        name
        for name, sample in samples.items()
        if known.get(name) in ("score", "usage")
        or (
            name not in known
            and not _is_about_scores(name, sample)
            and (name in sheet.named_scores or mostly_numbers(sample))
        )
    ]
    marks = decimal_marks(cell for name in numeric for cell in samples[name])
    roles = dict(known)
    numbers = {}
    for name in numeric:
        if name in known or name in sheet.named_scores or names.likelihood(name) != "never":
            numbers[name] = read_numbers(sheet.columns[name], marks)
            roles.setdefault(name, _role_of_numbers(name, numbers[name], name in sheet.named_scores))
    scores = [name for name, role in roles.items() if role in ("score", POSSIBLE)]
    roles = {name: roles.get(name) or _other_role(sheet, name, roles, scores) for name in sheet.columns}
    return roles, {name: numbers[name] for name, role in roles.items() if role in ("score", "usage", POSSIBLE)}


def _is_about_scores(name: str, sample: list[object]) -> bool:
    """Whether a column holds errors or reasons, even if it is empty. An error that is a number is a score."""
    if names.is_plain_error(name):
        return read_numbers(sample).is_all_zero_or_one
    return _comments_on_scores(name) and not len(read_numbers(sample).counted)


def _role_of_numbers(name: str, numbers: Numbers, is_named_as_a_score: bool) -> str:
    likelihood = names.likelihood(name)
    values = numbers.counted
    if likelihood == "usage" and not numbers.has_verdicts:
        is_an_amount = len(values) and values.min() >= 0 and values.max() < _SECONDS_SINCE_1970
        return "usage" if is_an_amount else "metadata"
    is_judged = numbers.has_judgements and likelihood == "unknown" and not names.is_not_from_an_evaluator(name)
    if likelihood == "score" or is_named_as_a_score or is_judged:
        return "score"
    is_a_grade = len(values) > 0 and values.min() >= 0 and values.max() <= _HIGHEST_GRADE
    may_be_a_score = (is_a_grade or (likelihood == "possible" and len(values))) and not numbers.ambiguous
    return POSSIBLE if may_be_a_score else "metadata"


def _other_role(sheet: Sheet, name: str, roles: Mapping[str, str], scores: list[str]) -> str:
    is_shown_already = any(name.startswith(f"{whole}.") for whole in _whole_texts(roles))
    if (
        name in sheet.objects
        or is_shown_already
        or (names.is_nameless(name) and mostly_numbers(sheet.first_filled(name)))
    ):
        return "ignore"
    if names.is_plain_error(name) or names.scores_about(names.subject_of_error(name), scores):
        return "error"
    return "metadata" if names.subject_of_reason(name) is None else "reason"


def _whole_texts(roles: Mapping[str, str]) -> Iterator[str]:
    return (name for name, role in roles.items() if role in ("output", "reference"))
