"""Reads a task's samples: one row for each document under each filter."""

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

HASHES = ("doc_hash", "prompt_hash", "target_hash")
NO_MATCH = "[invalid]"
"""What a regex filter leaves where it finds nothing."""
_ID_DIGITS = 10

_LONGEST_VALUE = 200


class Row(NamedTuple):
    values: Json
    """By metric."""
    found_no_answer: bool
    read: Callable[[], Any]


@dataclass(eq=False)
class Samples:
    path: Path
    rows: dict[str, dict[str, Row]] = field(default_factory=dict)
    """By filter, and then by the id of the example."""
    digests: dict[str, KeptExample] = field(default_factory=dict)
    traits: dict[str, Traits] = field(default_factory=dict)
    task_hash: str = ""
    wrong_hashes: Counter[str] = field(default_factory=Counter)
    checksum: str = ""


def requests_in(row: Json) -> list[list[Any]]:
    """The arguments of each request. Release 0.4.2 has lists, and later ones objects."""
    given = row.get("arguments")
    requests = given.values() if isinstance(given, dict) else sequence(given)
    return [list(request.values()) if isinstance(request, dict) else sequence(request) for request in requests]


def prompt_of(row: Json) -> Any:
    """A chat API's prompt is a list of one JSON string."""
    prompt = next((request[0] for request in requests_in(row)[:1] if request), None)
    return prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt


def continuations_in(row: Json) -> list[str]:
    """The texts whose likelihood was asked for. A request to generate has settings in their place."""
    return [request[1] for request in requests_in(row) if len(request) > 1 and isinstance(request[1], str)]


def _sha256(written: str) -> str:
    return hashlib.sha256(written.encode("utf-8", "replace")).hexdigest()


def _rows_in(path: Path) -> Iterator[tuple[str, Any, Callable[[], Any], int]]:
    """Each with its place, a way to get it again, and a checksum. Release 0.4.2 writes one JSON array."""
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


def read_samples(results: Results, task: str, path: Path) -> Samples:
    filters = [text(one.get("name")) for one in mappings(results.task_config(task).get("filter_list"))] or [NO_FILTER]
    metrics = {figure.metric for figure in results.figures[task]}
    samples = Samples(path)
    appearances = Counter[str]()
    equal_documents = Counter[tuple[str, str]]()
    config = results.task_config(task)
    graded = _fields_named_in(config.get("doc_to_target"))
    sent = _fields_named_in(config.get("doc_to_text")) | _fields_named_in(config.get("doc_to_choice"))
    stored_hashes = hashlib.sha256()
    checksums = []
    for place, row, read, checksum in _rows_in(path):
        if not (isinstance(row, dict) and "doc_id" in row):
            raise InputError(path, "should be a sample, with a doc_id", place)
        # Before rows named their filter, a document came up once for each, in order.
        own_filter = text(row.get("filter")) or filters[appearances[text(row["doc_id"])] % len(filters)]
        appearances[text(row["doc_id"])] += 1
        written = readable_json(row.get("doc"), indent=2), text(prompt_of(row)), str(row.get("target"))
        hashes = dict(zip(HASHES, map(_sha256, written), strict=True))
        checked = HASHES[:2] if "target" in metrics else HASHES  # a metric of that name overwrites the target
        samples.wrong_hashes.update(name for name in checked if row.get(name, hashes[name]) != hashes[name])
        stored_hashes.update("".join(text(row.get(name)) for name in HASHES).encode("utf-8", "replace"))
        checksums.append(checksum)

        name = digest([task, row.get("doc_hash", hashes["doc_hash"])])[:_ID_DIGITS]
        equal_documents[own_filter, name] += 1
        name += f"-{times}" if (times := equal_documents[own_filter, name]) > 1 else ""
        values = {metric: row[metric] for metric in metrics if metric in row}
        samples.rows.setdefault(own_filter, {})[name] = Row(
            values, NO_MATCH in sequence(row.get("filtered_resps")), read
        )
        if name not in samples.digests:
            asked = digest([written[1], continuations_in(row)])
            samples.digests[name] = KeptExample(brief_metadata(mapping(row, "doc")), asked, hashes["target_hash"][:16])
            question = without_gold(mapping(row, "doc"), graded, sent.__contains__)
            samples.traits[name] = digest([task, question]), hashes["doc_hash"][:16]
    samples.task_hash, samples.checksum = stored_hashes.hexdigest(), digest(checksums)
    return samples


def example_of(name: str, task: str, rows: dict[str, Json], figures: list[Figure], is_right: set[str]) -> Example:
    """`rows` has the document's row under each filter. `is_right` names the metrics that are 1 for a right answer."""
    first = next(iter(rows.values()))
    prompt = prompt_of(first)
    choices = _choices(first)
    reference = first.get("target")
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
    texts = continuations_in(row)
    responses = sequence(row.get("filtered_resps"))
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
    value = row[figure.metric]
    scored = _scored(row)
    raw = _responses(row)
    said = f"scored as: {scored}" if isinstance(scored, str) and raw and raw != [scored] else ""
    return Grade(figure.short_name, text(value)[:_LONGEST_VALUE], said, value == 1 if is_right else None)
