"""The text of a document: what was asked, the choices or the answer, and the grades."""

import os
import re
from typing import Any, NamedTuple

from evalglass_tui.formats.lm_eval.results import Figure
from evalglass_tui.formats.lm_eval.samples import asks_for_a_likelihood, continuations_in, prompt_of, requests_in
from evalglass_tui.formats.logs.fields import Json, finite, mapping, sequence, text
from evalglass_tui.formats.logs.questions import last_question, without_answers_opening
from evalglass_tui.model.examples import Attempt, Choice, Example, Grade
from evalglass_tui.wording import texts_in

_LONGEST_VALUE = 200
_LONGEST_WORD = 20
_SHORTEST_TEXT = 4
_PARAGRAPHS_TRIED = 3
_UNFINISHED_WORD = re.compile(rf"(?<!\S)\S{{1,{_LONGEST_WORD}}}\Z")


def example_of(name: str, task: str, rows: dict[str, Json], figures: list[Figure], pass_metrics: set[str]) -> Example:
    """Returns the example for a document, from its row under each filter.

    `pass_metrics` names the metrics that are 1 for a right answer.
    """
    first = next(iter(rows.values()))
    prompt, texts, question = _asked_in(first)
    choices = _choices(first, texts)
    reference = first.get("target")
    grades = [
        _grade(figure, rows[figure.filter], figure.name in pass_metrics)
        for figure in figures
        if figure.metric in rows.get(figure.filter, ())
    ]
    if len(choices) > 1:
        outputs = [next((choice.text for choice in choices if choice.is_chosen), None)]
        reference = next((choice.text for choice in choices if choice.is_expected), reference)
    elif choices and len(requests_in(first)) == 1:
        outputs = [None]
    else:
        outputs = _responses(first) or [None]
    if len(outputs) == 1:
        attempts = [Attempt("", outputs[0], grades, choices=choices)]
    else:  # the filters work on all repeats together, so the grades belong to none of them
        attempts = [Attempt(f"Repeat {n}", output) for n, output in enumerate(outputs, 1)]
        attempts.append(Attempt("Scored", _filtered_response(first), grades))
    return Example(
        name,
        prompt,
        outputs[0] if len(outputs) == 1 else outputs,
        reference,
        metadata=mapping(first, "doc"),
        context={"task": task, "doc_id": first["doc_id"]},
        attempts=attempts,
        preview=_preview(question, mapping(first, "doc")),
        why_no_output="The model was asked only how likely a text is.",
    )


def _preview(question: str, document: Json) -> str:
    """Returns the end of a question, which comes after any instructions and worked examples.

    That is from the last paragraph that holds a text of the document, or else the last paragraph.
    """
    paragraphs = question.split("\n\n")[-_PARAGRAPHS_TRIED:]
    starts = [value.strip()[:_LONGEST_WORD] for value in texts_in(document) if len(value.strip()) >= _SHORTEST_TEXT]
    with_text = (place for place, paragraph in enumerate(paragraphs) if any(start in paragraph for start in starts))
    return "\n\n".join(paragraphs[max(with_text, default=-1) :])


class _Asked(NamedTuple):
    """What a row's requests start with, the text whose likelihood each then asks for, and the question alone."""

    prompt: Any
    choices: list[str]
    question: str


def _asked_in(row: Json) -> _Asked:
    """Returns what was asked. In a task such as Winogrande it is the prompts that differ, and the ending is shared."""
    requests = [request for request in requests_in(row) if asks_for_a_likelihood(request)]
    if "acc_mutual_info" in row:  # this metric asks about each choice once more, without the question
        requests = requests[: len(requests) // 2]
    endings = [request[1] for request in requests]
    if len({text(request[0]) for request in requests}) <= 1:
        return _Asked(prompt_of(row), endings, last_question(prompt_of(row)))
    contexts = [without_answers_opening(text(request[0])) for request in requests]
    shared = _shared_start(contexts, mapping(row, "doc"))
    options = [context.removeprefix(shared) for context in contexts]
    gap = "" if contexts[0] == requests[0][0] else " "  # after a chat template, an ending has no space of its own
    choices = [option + gap + ending for option, ending in zip(options, endings, strict=True)]
    question = last_question(f"{shared}[{' | '.join(options)}]{gap}{endings[0]}")
    return _Asked(shared if shared.strip() else prompt_of(row), choices, question)


def _shared_start(contexts: list[str], document: Json) -> str:
    """Returns what some contexts start with, short of any option or word in which they differ."""
    shared = os.path.commonprefix(contexts)  # noqa: RUF071
    values = [value for value in texts_in(document) if value]
    starts = [len(context) - len(value) for context in contexts for value in values if context.endswith(value)]
    if near := [start for start in starts if len(shared) - _LONGEST_WORD < start <= len(shared)]:
        return shared[: min(near)]
    return _UNFINISHED_WORD.sub("", shared)


def _responses(row: Json) -> list[Any]:
    """Returns what the model wrote, once for each repeat, before any filter."""
    return sequence(next(iter(sequence(row.get("resps"))), None))


def _filtered_response(row: Json) -> Any:
    """Returns the response that was scored, which is what the filter left."""
    return next(iter(sequence(row.get("filtered_resps"))), None)


def _likelihood(response: Any) -> float | None:
    """Returns the log-likelihood in a response, or None. Later releases store it as text."""
    try:
        return finite(float(response[0]))
    except (TypeError, ValueError, LookupError, OverflowError):
        return None


def _choices(row: Json, texts: list[str]) -> list[Choice]:
    """Returns the choices whose likelihood a row asked for, marking the likeliest and the expected one."""
    answered = zip(requests_in(row), sequence(row.get("filtered_resps")), strict=False)
    responses = [response for request, response in answered if asks_for_a_likelihood(request)]
    likelihoods = [_likelihood(response) for response in responses[: len(texts)]]
    known = [value for value in likelihoods if value is not None]
    chosen = likelihoods.index(max(known)) if len(known) > 1 else None
    expected = _expected_places(row, texts, chosen)
    return [
        Choice(choice.strip(), likelihood, place == chosen, place in expected)
        for place, (choice, likelihood) in enumerate(zip(texts, likelihoods, strict=False))
    ]


def _expected_places(row: Json, texts: list[str], chosen: int | None) -> list[int]:
    """Returns the places of the right choices, as far as the row shows them."""
    target = text(row.get("target")).strip()
    places = range(len(texts))
    if len(texts) > 1 and len(set(continuations_in(row)[: len(texts)])) == 1:
        # The target is then the shared ending, and only the score tells which context was right.
        if row.get("acc") == 1:
            return [place for place in places if place == chosen]
        return [place for place in places if place != chosen] if row.get("acc") == 0 and len(texts) == 2 else []
    if target.isdecimal() and len(target) < 6 and len(texts) > 1 and int(target) < len(texts):
        return [int(target)]
    return [place for place in places if texts[place].strip() == target]


def _grade(figure: Figure, row: Json, is_pass_metric: bool) -> Grade:
    value = row[figure.metric]
    scored = _filtered_response(row)
    responses = _responses(row)
    reason = f"scored as: {scored}" if isinstance(scored, str) and responses and responses != [scored] else ""
    return Grade(figure.short_name, text(value)[:_LONGEST_VALUE], reason, value == 1 if is_pass_metric else None)
