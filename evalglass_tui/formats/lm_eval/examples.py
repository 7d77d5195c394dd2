"""The text of one document: its prompt, what the model said or chose, and what each filter made of that."""

from typing import Any

from evalglass_tui.formats.lm_eval.results import Figure
from evalglass_tui.formats.lm_eval.samples import continuations_in, prompt_of
from evalglass_tui.formats.logs.fields import Json, finite, mapping, sequence, text
from evalglass_tui.model.examples import Attempt, Choice, Example, Grade

_LONGEST_VALUE = 200


def example_of(name: str, task: str, rows: dict[str, Json], figures: list[Figure], is_right: set[str]) -> Example:
    """`rows` has the document's row under each filter. `is_right` names the metrics that are 1 for a right answer."""
    first = next(iter(rows.values()))
    prompt, choices, reference = prompt_of(first), _choices(first), first.get("target")
    grades = [
        _grade(figure, rows[figure.filter], figure.name in is_right)
        for figure in figures
        if figure.metric in rows.get(figure.filter, ())
    ]
    if len(choices) > 1:
        outputs = [next((choice.text for choice in choices if choice.is_chosen), None)]
        reference = next((choice.text for choice in choices if choice.is_expected), reference)
    else:
        outputs = [None] if choices else _responses(first) or [None]
    if len(outputs) == 1:
        attempts = [Attempt("", outputs[0], grades, choices=choices)]
    else:  # the filters work on all repeats together, so the grades belong to none of them
        attempts = [
            *(Attempt(f"Repeat {n}", one) for n, one in enumerate(outputs, 1)),
            Attempt("Scored", _scored(first), grades),
        ]
    return Example(
        name,
        prompt,
        outputs[0] if len(outputs) == 1 else outputs,
        reference,
        metadata=mapping(first, "doc"),
        context={"task": task, "doc_id": first["doc_id"]},
        attempts=attempts,
        preview=prompt.strip().rpartition("\n\n")[2] if isinstance(prompt, str) else "",  # after any worked examples
        why_no_output="The model was asked only how likely a text is.",
    )


def _responses(row: Json) -> list[Any]:
    """What the model wrote, once for each repeat, before any filter."""
    return sequence(next(iter(sequence(row.get("resps"))), None))


def _scored(row: Json) -> Any:
    return next(iter(sequence(row.get("filtered_resps"))), None)


def _likelihood(response: Any) -> float | None:
    """Later releases store it as text."""
    try:
        return finite(float(response[0]))
    except (TypeError, ValueError, LookupError, OverflowError):
        return None


def _choices(row: Json) -> list[Choice]:
    texts, responses = continuations_in(row), sequence(row.get("filtered_resps"))
    if "acc_mutual_info" in row:  # it asks about each choice once more, without the question
        texts = texts[: len(texts) // 2]
    likelihoods = [_likelihood(response) for response in responses[: len(texts)]]
    known = [value for value in likelihoods if value is not None]
    chosen = likelihoods.index(max(known)) if len(known) > 1 else None
    target = text(row.get("target")).strip()
    is_index = target.isdecimal() and len(target) < 6 and int(target) < len(texts) > 1
    return [
        Choice(one.strip(), value, place == chosen, place == int(target) if is_index else one.strip() == target)
        for place, (one, value) in enumerate(zip(texts, likelihoods, strict=False))
    ]


def _grade(figure: Figure, row: Json, is_right: bool) -> Grade:
    value, scored, raw = row[figure.metric], _scored(row), _responses(row)
    said = f"scored as: {scored}" if isinstance(scored, str) and raw and raw != [scored] else ""
    return Grade(figure.short_name, text(value)[:_LONGEST_VALUE], said, value == 1 if is_right else None)
