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
    start_byte: Count = 0
    has_more: Flag = False


class Place(NamedTuple):
    spans: tuple[Span, ...]
    """In the payload. One, unless the quote is absent or ambiguous."""
    fault: str = ""


class JsonValue(NamedTuple):
    value: Any
    span: Span


class Evidence(Model):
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

    def find(self, quote: str, occurrence: int | None) -> Place:
        """Occurrences may overlap, and in JSON evidence they are counted in the whole text too."""
        starts: list[int] = []
        at = self.payload.find(quote) if quote else -1
        while at >= 0 and len(starts) < _MOST_OCCURRENCES:
            starts.append(at)
            at = self.payload.find(quote, at + 1)
        spans = tuple((start, start + len(quote)) for start in starts)
        if not spans:
            return Place((), "is not in the evidence")
        if occurrence is None:
            return Place(spans, f"occurs {len(spans)} times, and none is picked" if len(spans) > 1 else "")
        picked = spans[occurrence : occurrence + 1]
        return Place(picked, "" if picked else f"has no occurrence {occurrence}, counting from 0")

    def fault_of(self, citation: Citation) -> str:
        """Why Ontave would refuse a quote with this occurrence and path. Empty if it would not."""
        place = self.find(citation.quote, citation.occurrence)
        path = citation.path
        if place.fault:
            return place.fault
        if self.kind != "json":
            return "" if path is None else "has a path, which only JSON evidence takes"
        if path is None:
            return "has no path, which JSON evidence needs"
        found = self.value_at(path)
        if found is None:
            return f"has a path, {path}, that is no JSON Pointer to a value of the evidence"
        return "" if lies_within(place.spans[0], found.span) else f"lies outside the value at {path}"

    def value_at(self, pointer: Any) -> JsonValue | None:
        if self.kind != "json" or not isinstance(pointer, str) or pointer[:1] not in ("", "/"):
            return None
        try:
            found: JsonValue | None = self._value_from(0)
            for step in pointer.split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                found = found and next((child for name, child in self._children(found) if name == key), None)
        except (ValueError, RecursionError):
            return None
        return found

    def _value_from(self, at: int) -> JsonValue:
        start = skipped.end() if (skipped := _SEPARATORS.match(self.payload, at)) else at
        value, end = json_codec.decode_at(self.payload, start)
        return JsonValue(value, (start, end))

    def _children(self, holder: JsonValue) -> Iterator[tuple[str, JsonValue]]:
        """The members of an object or a list, each under the name that a pointer gives it."""
        at = holder.span[0] + 1
        for index in range(len(holder.value) if isinstance(holder.value, dict | list) else 0):
            name = str(index)
            if isinstance(holder.value, dict):
                name, (_, at) = self._value_from(at)
            child = self._value_from(at)
            at = child.span[1]
            yield name, child


def lies_within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def joined(excerpts: Sequence[Evidence]) -> tuple[Evidence, int | None]:
    """As much as is there without a gap, and the first byte that is missing. Excerpts may overlap, in any order."""
    ordered = sorted(excerpts, key=lambda excerpt: excerpt.range.start_byte)
    if ordered[0].range.start_byte > 0:
        return ordered[0], 0
    content = b""
    has_more = True
    for excerpt in ordered:
        if excerpt.range.start_byte > len(content):
            break
        content += excerpt.payload.encode(errors="surrogatepass")[len(content) - excerpt.range.start_byte :]
        has_more = has_more and excerpt.range.has_more
    whole = ordered[0].model_copy(update={"payload": content.decode(errors="replace")})
    return whole, len(content) if has_more else None
