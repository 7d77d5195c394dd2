"""The lines of a dataset or trace file, and what each format keeps in a row."""

import codecs
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.model.config import Dataset, Trace
from evalglass_tui.store.files import NOT_UTF8, is_too_deep

_SPAN_INPUTS = ("llm.input_messages", "input.value", "gen_ai.prompt")
_SPAN_OUTPUTS = ("llm.output_messages", "output.value", "gen_ai.completion")


class Line(NamedTuple):
    number: int
    offset: int
    size: int
    text: str


class Row(NamedTuple):
    own_id: str | None
    """A dataset row's example id, or a trace row's unit id, where it gives one."""
    trace_id: str | None
    input: Any
    output: Any
    reference: Any
    context: Any
    metadata: Any


def lines(file: BinaryIO, path: Path) -> Iterator[Line]:
    """Numbered as `str.splitlines` would, since ids are made from those numbers."""
    offset = len(codecs.BOM_UTF8) if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else 0
    file.seek(offset)
    number = 0
    while raw := file.readline(limits.LINE_BYTES + 1):
        if len(raw) > limits.LINE_BYTES:
            cause = f"longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB"
            raise InputError(path, cause, f"line {number + 1:,}")
        try:
            pieces = raw.decode().splitlines(keepends=True)
        except UnicodeDecodeError:
            raise InputError(path, NOT_UTF8, f"line {number + 1:,}") from None
        for text in pieces:
            number += 1
            size = len(raw) if len(pieces) == 1 else len(text.encode())
            yield Line(number, offset, size, text)
            offset += size


def parse_row(text: str, source: Dataset | Trace) -> Row | None:
    """None for a line that the runner would not take as a row."""
    try:
        data = json.loads(text.strip())
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, dict) or (text.count("[") + text.count("{") > limits.NESTING and is_too_deep(data)):
        return None
    if isinstance(source, Dataset):
        return _dataset_row(data)
    return _local_row(data) if source.format == "local" else _span_row(data)


def _dataset_row(data: dict[str, Any]) -> Row | None:
    if "input" not in data:
        return None
    own_id = _text(data.get("id")) or _text(data.get("example_id"))
    get = data.get
    return Row(own_id, None, data["input"], get("output"), get("reference"), get("context"), get("metadata"))


def _local_row(data: dict[str, Any]) -> Row | None:
    behavior, trace_id = data.get("behavior"), _text(data.get("trace_id"))
    if not isinstance(behavior, dict) or not trace_id:
        return None
    unit_id = _text(data.get("unit_id"))
    return Row(unit_id, trace_id, behavior.get("input"), behavior.get("output"), None, None, data.get("metadata"))


def _span_row(data: dict[str, Any]) -> Row | None:
    attributes, context = data.get("attributes"), data.get("context")
    if not isinstance(attributes, dict):
        return None
    holders = (context if isinstance(context, dict) else {}, data)
    ids = (_text(holder.get(key)) for key in ("trace_id", "span_id") for holder in holders)
    given, produced = (
        next((attributes[key] for key in keys if attributes.get(key) is not None), None)
        for keys in (_SPAN_INPUTS, _SPAN_OUTPUTS)
    )
    return Row(None, next(filter(None, ids), None), given, produced, None, None, data.get("metadata"))


def _text(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None
