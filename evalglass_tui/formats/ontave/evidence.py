"""A piece of evidence, put together from its excerpts, and where a quote lies in it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from evalglass_tui import json_codec
from evalglass_tui.formats.ontave.base import OpenModel, digest
from evalglass_tui.formats.ontave.evaluation import Citation
from evalglass_tui.model.base import Count, Flag, Model

_MOST_OCCURRENCES = 10_000
_SEPARATORS = re.compile(r"[\s,:]*")

Span = tuple[int, int]


class _Range(OpenModel):
    """Where an excerpt starts in the whole evidence, and whether more follows it."""

    start_byte: Count = 0
    has_more: Flag = False


class QuoteLocation(NamedTuple):
    """Where a quote lies in the evidence, or why it has no single place there."""

    spans: tuple[Span, ...]
    """The quote's spans in the payload. There is one, unless the quote is absent or ambiguous."""
    fault: str = ""


class JsonValue(NamedTuple):
    """A value of JSON evidence, and its span in the payload."""

    value: Any
    span: Span


class Evidence(Model):
    """The text that an extraction reads, or an excerpt of it, as `evidence.get` exports it."""

    source: Any = None
    kind: Literal["text", "attestation", "json"]
    payload: str
    metadata: Any = None
    source_policy: Any = None
    envelope_hash: str | None = None
    range: _Range = _Range.model_construct()

    @property
    def digest(self) -> str | None:
        covered = {key: getattr(self, key) for key in ("source", "kind", "payload", "metadata")}
        return digest(covered | {"policy": self.source_policy})

    def find(self, quote: str, occurrence: int | None) -> QuoteLocation:
        """Returns where a quote lies in the payload.

        Occurrences may overlap. They are counted over the whole text, even in JSON evidence.
        """
        starts: list[int] = []
        offset = self.payload.find(quote) if quote else -1
        while offset >= 0 and len(starts) < _MOST_OCCURRENCES:
            starts.append(offset)
            offset = self.payload.find(quote, offset + 1)
        spans = tuple((start, start + len(quote)) for start in starts)
        if not spans:
            return QuoteLocation((), "is not in the evidence")
        if occurrence is None:
            fault = f"occurs {len(spans)} times, and none is picked" if len(spans) > 1 else ""
            return QuoteLocation(spans, fault)
        picked = spans[occurrence : occurrence + 1]
        return QuoteLocation(picked, "" if picked else f"has no occurrence {occurrence}, counting from 0")

    def fault_of(self, citation: Citation) -> str:
        """Returns why Ontave would refuse a quote with this occurrence and path, or "" if it would not."""
        location = self.find(citation.quote, citation.occurrence)
        path = citation.path
        if location.fault:
            return location.fault
        if self.kind != "json":
            return "" if path is None else "has a path, which only JSON evidence takes"
        if path is None:
            return "has no path, which JSON evidence needs"
        target = self.value_at(path)
        if target is None:
            return f"has a path, {path}, that is no JSON Pointer to a value of the evidence"
        return "" if lies_within(location.spans[0], target.span) else f"lies outside the value at {path}"

    def value_at(self, pointer: Any) -> JsonValue | None:
        """Returns the value that a JSON Pointer leads to, or None if there is none or the evidence is not JSON."""
        if self.kind != "json" or not isinstance(pointer, str) or pointer[:1] not in ("", "/"):
            return None
        try:
            current: JsonValue | None = self._value_from(0)
            for step in pointer.split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                current = current and next((child for name, child in self._children(current) if name == key), None)
        except (ValueError, RecursionError):
            return None
        return current

    def _value_from(self, offset: int) -> JsonValue:
        """Returns the first JSON value at or after an offset in the payload."""
        separators = _SEPARATORS.match(self.payload, offset)
        start = separators.end() if separators else offset
        value, end = json_codec.decode_at(self.payload, start)
        return JsonValue(value, (start, end))

    def _children(self, container: JsonValue) -> Iterator[tuple[str, JsonValue]]:
        """Yields the members of an object or a list, each under the name that a pointer gives it."""
        if not isinstance(container.value, dict | list):
            return
        offset = container.span[0] + 1
        for index in range(len(container.value)):
            name = str(index)
            if isinstance(container.value, dict):
                name, (_, offset) = self._value_from(offset)
            child = self._value_from(offset)
            offset = child.span[1]
            yield name, child


def lies_within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def join_excerpts(excerpts: Sequence[Evidence]) -> tuple[Evidence, int | None]:
    """Returns the evidence up to its first gap, and the first byte that is missing, or None if it is whole.

    Excerpts may overlap, and may come in any order. If the start is missing, the earliest excerpt is returned alone.
    """
    ordered = sorted(excerpts, key=lambda excerpt: excerpt.range.start_byte)
    if ordered[0].range.start_byte > 0:
        return ordered[0], 0
    content = b""
    has_more = True
    for excerpt in ordered:
        if excerpt.range.start_byte > len(content):
            break
        overlap = len(content) - excerpt.range.start_byte
        content += excerpt.payload.encode(errors="surrogatepass")[overlap:]
        has_more = has_more and excerpt.range.has_more
    whole = ordered[0].model_copy(update={"payload": content.decode(errors="replace")})
    missing_from = len(content) if has_more else None
    return whole, missing_from
