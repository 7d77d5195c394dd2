"""Reads a task's samples file, which has a row for each document under each filter, and makes examples of the rows."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import read_json, read_json_lines, read_start
from evalglass_tui.formats.lm_eval.results import NO_FILTER, Figure, Results
from evalglass_tui.formats.logs.fields import (
    Json,
    digest,
    finite,
    mapping,
    mappings,
    names_in_template,
    sequence,
    text,
    without_gold,
    words_in,
)
from evalglass_tui.formats.logs.run import KeptExample, brief_metadata
from evalglass_tui.json_codec import readable_json
from evalglass_tui.model.examples import Attempt, Choice, Example, Grade
from evalglass_tui.model.run import Traits

_HASHES = ("doc_hash", "prompt_hash", "target_hash")
NO_MATCH = "[invalid]"
"""What a regex filter leaves where it finds nothing."""
_ID_DIGITS = 10

_LONGEST_VALUE = 200


class Row(NamedTuple):
    """What is kept of one document under one filter."""

    values: Json
    """The document's value for each metric, by the metric's name."""
    found_no_answer: bool
    read: Callable[[], Any]
    """Reads the whole row again."""


@dataclass(eq=False)
class Samples:
    """What is kept of one task's samples file."""

    path: Path
    rows: dict[str, dict[str, Row]] = field(default_factory=dict)
    """The rows, by filter and then by the id of the example."""
    digests: dict[str, KeptExample] = field(default_factory=dict)
    traits: dict[str, Traits] = field(default_factory=dict)
    task_hash: str = ""
    """The task's hash, recomputed from the hashes that the rows store."""
    wrong_hashes: Counter[str] = field(default_factory=Counter)
    """For each kind of hash, how many rows store one that their text does not give."""
    checksum: str = ""


def read_samples(results: Results, task: str, path: Path) -> Samples:
    """Reads a task's samples, gives each document an id that depends on its content, and recomputes the hashes."""
    config = results.task_config(task)
    filters = [text(entry.get("name")) for entry in mappings(config.get("filter_list"))] or [NO_FILTER]
    metrics = {figure.metric for figure in results.figures[task]}
    samples = Samples(path)
    appearances: Counter[str] = Counter()
    equal_documents: Counter[tuple[str, str]] = Counter()
    graded_fields = _fields_named_in(config.get("doc_to_target"))
    sent_fields = _fields_named_in(config.get("doc_to_text")) | _fields_named_in(config.get("doc_to_choice"))
    stored_hashes = hashlib.sha256()
    checksums = []
    for place, row, read, checksum in _rows_in(path):
        if not (isinstance(row, dict) and "doc_id" in row):
            raise InputError(path, "should be a sample, with a doc_id", place)
        doc_id = text(row["doc_id"])
        # In older releases a row does not name its filter, and a document comes up once for each filter, in order.
        filter_name = text(row.get("filter")) or filters[appearances[doc_id] % len(filters)]
        appearances[doc_id] += 1

        document = readable_json(row.get("doc"), indent=2)
        prompt = text(_prompt_of(row))
        target = str(row.get("target"))
        hashes = dict(zip(_HASHES, map(_sha256, (document, prompt, target)), strict=True))
        to_check = _HASHES[:2] if "target" in metrics else _HASHES  # a metric of that name overwrites the target
        samples.wrong_hashes.update(name for name in to_check if row.get(name, hashes[name]) != hashes[name])
        stored_hashes.update("".join(text(row.get(name)) for name in _HASHES).encode("utf-8", "replace"))
        checksums.append(checksum)

        name = digest([task, row.get("doc_hash", hashes["doc_hash"])])[:_ID_DIGITS]
        equal_documents[filter_name, name] += 1
        if (times := equal_documents[filter_name, name]) > 1:
            name += f"-{times}"
        values = {metric: row[metric] for metric in metrics if metric in row}
        found_no_answer = NO_MATCH in sequence(row.get("filtered_resps"))
        samples.rows.setdefault(filter_name, {})[name] = Row(values, found_no_answer, read)
        if name not in samples.digests:
            input_digest = digest([prompt, _continuations_in(row)])
            samples.digests[name] = KeptExample(
                brief_metadata(mapping(row, "doc")), input_digest, hashes["target_hash"][:16]
            )
            question = without_gold(mapping(row, "doc"), graded_fields, sent_fields.__contains__)
            samples.traits[name] = digest([task, question]), hashes["doc_hash"][:16]
    samples.task_hash = stored_hashes.hexdigest()
    samples.checksum = digest(checksums)
    return samples


def _rows_in(path: Path) -> Iterator[tuple[str, Any, Callable[[], Any], int]]:
    """Yields each row's place in the file, its JSON, a function that reads it again, and a checksum.

    Release 0.4.2 writes one JSON array, and later ones JSON Lines.
    """
    if read_start(path, 64).lstrip().startswith("["):
        rows = read_json(path, limits.WHOLE_JSON_BYTES)
        for index, row in enumerate(rows):
            yield f"[{index}]", row, partial(rows.__getitem__, index), int(digest(row), 16)
    else:
        for line, row in read_json_lines(path):
            yield f"line {line.number:,}", row, line.read, line.checksum


def _fields_named_in(setting: Any) -> set[str]:
    """Returns the fields that a setting such as `doc_to_text` may use. It is a template, a field's name or code."""
    return names_in_template(text(setting)) or words_in(text(setting))


def _sha256(content: str) -> str:
    return hashlib.sha256(content.encode("utf-8", "replace")).hexdigest()


def _requests_in(row: Json) -> list[list[Any]]:
    """Returns the arguments of each request in a row. Release 0.4.2 stores lists, and later ones objects."""
    arguments = row.get("arguments")
    requests = arguments.values() if isinstance(arguments, dict) else sequence(arguments)
    return [list(request.values()) if isinstance(request, dict) else sequence(request) for request in requests]


def _prompt_of(row: Json) -> Any:
    """Returns the prompt of a row's first request. A chat API's is unwrapped from a list of one JSON string."""
    prompt = next((request[0] for request in _requests_in(row)[:1] if request), None)
    return prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt


def _continuations_in(row: Json) -> list[str]:
    """Returns the texts whose likelihood was asked for. A request to generate has settings in their place."""
    return [request[1] for request in _requests_in(row) if len(request) > 1 and isinstance(request[1], str)]


def example_of(name: str, task: str, rows: dict[str, Json], figures: list[Figure], pass_metrics: set[str]) -> Example:
    """Returns the example for a document, from its row under each filter.

    `pass_metrics` names the metrics that are 1 for a right answer.
    """
    first = next(iter(rows.values()))
    prompt = _prompt_of(first)
    choices = _choices(first)
    reference = first.get("target")
    grades = [
        _grade(figure, rows[figure.filter], figure.name in pass_metrics)
        for figure in figures
        if figure.metric in rows.get(figure.filter, ())
    ]
    if len(choices) > 1:
        outputs = [next((choice.text for choice in choices if choice.is_chosen), None)]
        reference = next((choice.text for choice in choices if choice.is_expected), reference)
    elif choices:
        outputs = [None]
    else:
        outputs = _responses(first) or [None]
    if len(outputs) == 1:
        attempts = [Attempt("", outputs[0], grades, choices=choices)]
    else:  # the filters work on all repeats together, so the grades belong to none of them
        attempts = [Attempt(f"Repeat {n}", output) for n, output in enumerate(outputs, 1)]
        attempts.append(Attempt("Scored", _filtered_response(first), grades))
    # The question is the prompt's last paragraph, which comes after any worked examples.
    preview = prompt.strip().rpartition("\n\n")[2] if isinstance(prompt, str) else ""
    return Example(
        name,
        prompt,
        outputs[0] if len(outputs) == 1 else outputs,
        reference,
        metadata=mapping(first, "doc"),
        context={"task": task, "doc_id": first["doc_id"]},
        attempts=attempts,
        preview=preview,
        why_no_output="The model was asked only how likely a text is.",
    )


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


def _choices(row: Json) -> list[Choice]:
    """Returns the choices whose likelihood a row asked for, marking the likeliest and the expected one."""
    texts = _continuations_in(row)
    responses = sequence(row.get("filtered_resps"))
    if "acc_mutual_info" in row:  # this metric asks about each choice once more, without the question
        texts = texts[: len(texts) // 2]
    likelihoods = [_likelihood(response) for response in responses[: len(texts)]]
    known = [value for value in likelihoods if value is not None]
    chosen = likelihoods.index(max(known)) if len(known) > 1 else None
    target = text(row.get("target")).strip()
    is_index = target.isdecimal() and len(target) < 6 and len(texts) > 1 and int(target) < len(texts)
    choices = []
    for place, (continuation, likelihood) in enumerate(zip(texts, likelihoods, strict=False)):
        choice = continuation.strip()
        is_expected = place == int(target) if is_index else choice == target
        choices.append(Choice(choice, likelihood, place == chosen, is_expected))
    return choices


def _grade(figure: Figure, row: Json, is_pass_metric: bool) -> Grade:
    value = row[figure.metric]
    scored = _filtered_response(row)
    responses = _responses(row)
    reason = f"scored as: {scored}" if isinstance(scored, str) and responses and responses != [scored] else ""
    return Grade(figure.short_name, text(value)[:_LONGEST_VALUE], reason, value == 1 if is_pass_metric else None)
