"""The lines of a dataset or trace file, and what each format keeps in a row."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from evalglass_tui import json_codec, limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import LINE_TOO_LONG, NOT_UTF8, is_too_deep
from evalglass_tui.formats.evalglass.schema.config import Dataset, Trace
from evalglass_tui.model.scores import ScoreTable

_SPAN_INPUTS = ("llm.input_messages", "input.value", "gen_ai.prompt")
_SPAN_OUTPUTS = ("llm.output_messages", "output.value", "gen_ai.completion")
_SPAN_DETAILS = {
    "raw_output": ("llm.output.raw", "raw_output.value", "output.raw.value"),
    "parser_diagnostics": ("evalglass.parser_diagnostics", "parser.diagnostics"),
    "tool_calls": ("llm.tools", "tool_calls", "message.tool_calls", "gen_ai.tool.calls"),
    "model": ("llm.model_name", "gen_ai.request.model"),
}


Line = tuple[int, int, int, str]
"""A line's number from 1, its offset and size in bytes, and its text. A named tuple is much slower to make."""


@dataclass(slots=True)
class Row:
    """The parts of one line of a dataset or trace file, whatever its format."""

    own_id: str | None
    """A dataset row's example id, or a trace row's unit id, where the row gives one."""
    trace_id: str | None
    input: Any
    output: Any
    reference: Any
    context: Any
    metadata: Any
    whole_trace_row: dict[str, Any] | None = None
    details: dict[str, Any] | None = None
    """What a trace holds of a call besides its input and output, such as tool calls."""
    is_forbidden: bool = False
    """Whether the row has a data policy of its own that forbids its use."""
    is_rejected: bool = False
    """Whether the runner passes over the row, so that it is neither an example nor a step of one."""
    is_an_agents_step: bool = False
    """Whether it is one step of a trace in which only the first input comes from the user."""


def read_lines(file: BinaryIO, path: Path) -> Iterator[Line]:
    """Yields a file's lines, numbered as `str.splitlines` would, since ids are made from those numbers."""
    offset = len(codecs.BOM_UTF8) if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else 0
    file.seek(offset)
    number = 0
    while raw := file.readline(limits.LINE_BYTES + 1):
        if len(raw) > limits.LINE_BYTES:
            raise InputError(path, LINE_TOO_LONG, f"line {number + 1:,}")
        try:
            pieces = raw.decode().splitlines(keepends=True)
        except UnicodeDecodeError:
            raise InputError(path, NOT_UTF8, f"line {number + 1:,}") from None
        for text in pieces:
            number += 1
            size = len(raw) if len(pieces) == 1 else len(text.encode())
            yield number, offset, size, text
            offset += size


def parse_row(text: str, source: Dataset | Trace, is_indexed: bool = False) -> Row | None:
    """Returns the row in a line, or None if the runner would not take the line as a row.

    `is_indexed` skips the check of its depth, which was made when the line was indexed.
    """
    try:
        data = json_codec.decode(text.strip())
    except (ValueError, RecursionError):
        return None
    may_be_too_deep = (
        not is_indexed and len(text) > 2 * limits.NESTING and text.count("[") + text.count("{") > limits.NESTING
    )
    if not isinstance(data, dict) or (may_be_too_deep and is_too_deep(data)):
        return None
    if isinstance(source, Dataset):
        return _dataset_row(data)
    return _local_row(data) if source.format == "local" else _span_row(data, source.format)


def _dataset_row(data: dict[str, Any]) -> Row | None:
    if "input" not in data:
        return None
    own_id = _id_text(data.get("id")) or _id_text(data.get("example_id"))
    get = data.get
    return Row(own_id, None, data["input"], get("output"), get("reference"), get("context"), get("metadata"))


def _local_row(data: dict[str, Any]) -> Row | None:
    """Returns a row of a trace in EvalGlass's own format."""
    behavior = data.get("behavior")
    trace_id = _id_text(data.get("trace_id"))
    if not isinstance(behavior, dict) or not trace_id:
        return None
    return Row(
        own_id=_id_text(data.get("unit_id")),
        trace_id=trace_id,
        input=behavior.get("input"),
        output=behavior.get("output"),
        reference=None,
        context=None,
        metadata=data.get("metadata"),
        whole_trace_row=data,
        details={key: value for key, value in behavior.items() if key not in ("input", "output")} or None,
        is_forbidden=data.get("data_policy") == "forbidden",
    )


def _span_row(data: dict[str, Any], convention: str) -> Row | None:
    """Returns a row of a trace in the OpenTelemetry or OpenInference format."""
    attributes = data.get("attributes")
    context = data.get("context")
    if not isinstance(attributes, dict):
        return None

    def first_of(keys: tuple[str, ...]) -> Any:
        return next((attributes[key] for key in keys if attributes.get(key) is not None), None)

    holders = (context if isinstance(context, dict) else {}, data)
    ids = (_id_text(holder.get(key)) for key in ("trace_id", "span_id") for holder in holders)
    output = first_of(_SPAN_OUTPUTS)
    details = {name: value for name, keys in _SPAN_DETAILS.items() if (value := first_of(keys)) is not None}
    metadata = {"convention": convention}
    if "name" in data:
        metadata["span_name"] = data["name"]
    return Row(
        own_id=None,
        trace_id=next(filter(None, ids), None),
        input=first_of(_SPAN_INPUTS),
        output=output,
        reference=None,
        context=None,
        metadata=metadata,
        whole_trace_row=data,
        details=details or None,
        is_rejected=output is None and details.keys().isdisjoint({"raw_output", "parser_diagnostics"}),
    )


def _id_text(value: Any) -> str | None:
    """Returns an id as stripped text, or None if it is missing or blank."""
    if value is None:
        return None
    return str(value).strip() or None


def is_from_a_line(name: str | None) -> bool:
    """Whether an id was made from a line number, as in `gold#12`."""
    return name is not None and "#" in name and name.rpartition("#")[2].isdecimal()


def is_a_line_number(name: str, scores: ScoreTable) -> bool:
    """Whether an example's id was made from its line number, because the example has none of its own."""
    return is_from_a_line(name) and name in scores.unit.code_of
