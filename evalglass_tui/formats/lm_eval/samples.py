"""Reads a task's samples, which have a row for each document under each filter."""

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
from evalglass_tui.formats.lm_eval.results import NO_FILTER, Results
from evalglass_tui.formats.logs.fields import (
    Json,
    digest,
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
from evalglass_tui.model.run import Traits

_HASHES = ("doc_hash", "prompt_hash", "target_hash")
NO_MATCH = "[invalid]"
"""What a regex filter leaves where it finds nothing."""
_ID_DIGITS = 10

_PlacedRow = tuple[str, Any, Callable[[], Any], int]
"""A row's place in its file, its JSON, a function that reads it again, and a checksum."""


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


def read_samples(results: Results, task: str, path: Path | None) -> Samples:
    """Reads a task's samples, gives each document an id that depends on its content, and recomputes the hashes.

    With no `path`, they are those inside the results.
    """
    rows = _rows_in(path) if path else _listed_rows(results.inline_samples(task), f"samples.{task}")
    path = path or results.path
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
    for place, row, read, checksum in rows:
        if not (isinstance(row, dict) and "doc_id" in row):
            raise InputError(path, "should be a sample, with a doc_id", place)
        doc_id = text(row["doc_id"])
        # In older releases a row does not name its filter, and a document comes up once for each filter, in order.
        filter_name = text(row.get("filter")) or filters[appearances[doc_id] % len(filters)]
        appearances[doc_id] += 1

        document = readable_json(row.get("doc"), indent=2)
        prompt = text(prompt_of(row))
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
            input_digest = digest([prompt, continuations_in(row)])
            samples.digests[name] = KeptExample(
                brief_metadata(mapping(row, "doc")), input_digest, hashes["target_hash"][:16]
            )
            question = without_gold(mapping(row, "doc"), graded_fields, sent_fields.__contains__)
            samples.traits[name] = digest([task, question]), hashes["doc_hash"][:16]
    samples.task_hash = stored_hashes.hexdigest()
    samples.checksum = digest(checksums)
    return samples


def _rows_in(path: Path) -> Iterator[_PlacedRow]:
    """Yields the rows of a samples file. Release 0.4.2 writes one JSON array, and later ones JSON Lines."""
    if read_start(path, 64).lstrip().startswith("["):
        yield from _listed_rows(read_json(path, limits.WHOLE_JSON_BYTES))
    else:
        for line, row in read_json_lines(path):
            yield f"line {line.number:,}", row, line.read, line.checksum


def _listed_rows(rows: list[Any], key: str = "") -> Iterator[_PlacedRow]:
    for index, row in enumerate(rows):
        yield f"{key}[{index}]", row, partial(rows.__getitem__, index), int(digest(row), 16)


def _fields_named_in(setting: Any) -> set[str]:
    """Returns the fields that a setting such as `doc_to_text` may use. It is a template, a field's name or code."""
    return names_in_template(text(setting)) or words_in(text(setting))


def _sha256(content: str) -> str:
    return hashlib.sha256(content.encode("utf-8", "replace")).hexdigest()


def requests_in(row: Json) -> list[list[Any]]:
    """Returns the arguments of each request in a row. Release 0.4.2 stores lists, and later ones objects."""
    arguments = row.get("arguments")
    requests = arguments.values() if isinstance(arguments, dict) else sequence(arguments)
    return [list(request.values()) if isinstance(request, dict) else sequence(request) for request in requests]


def prompt_of(row: Json) -> Any:
    """Returns the prompt of a row's first request. A chat API's is unwrapped from a list of one JSON string."""
    prompt = next((request[0] for request in requests_in(row)[:1] if request), None)
    return prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt


def asks_for_a_likelihood(request: list[Any]) -> bool:
    """Whether a request gives a text to follow its prompt. A request to generate has settings in that place."""
    return len(request) > 1 and isinstance(request[1], str)


def continuations_in(row: Json) -> list[str]:
    """Returns the texts whose likelihood was asked for."""
    return [request[1] for request in requests_in(row) if asks_for_a_likelihood(request)]
