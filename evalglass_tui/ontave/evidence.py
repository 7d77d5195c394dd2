"""A piece of evidence, and where a quote lies in it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from evalglass_tui.model.base import Count, Flag, Model
from evalglass_tui.ontave.base import Tolerant
from evalglass_tui.ontave.canonical import digest

_MOST_OCCURRENCES = 10_000
_JSON_SYNTAX = frozenset('"\\{[,')


class _Range(Tolerant):
    start_byte: Count = 0
    has_more: Flag = False


class Envelope(Model):
    source: Any = None
    kind: Literal["text", "json"]
    payload: str
    metadata: Any = None
    source_policy: Any = None
    envelope_hash: str | None = None
    range: _Range | None = None

    @property
    def is_excerpt(self) -> bool:
        return self.range is not None and (self.range.start_byte > 0 or self.range.has_more)

    @property
    def digest(self) -> str | None:
        covered = {key: getattr(self, key) for key in ("source", "kind", "payload", "metadata")}
        return digest(covered | {"policy": self.source_policy})


class Place(NamedTuple):
    text: str
    """The payload, or the value at the quote's path."""
    spans: tuple[tuple[int, int], ...]
    """One, unless the quote is absent or ambiguous."""
    fault: str = ""
    sure: bool = True
    """False where Ontave's reading is not known."""


@dataclass(frozen=True)
class Evidence:
    envelope: Envelope

    @cached_property
    def _document(self) -> Any:
        try:
            return json.loads(self.envelope.payload, parse_float=str, parse_int=str)  # numbers as they were written
        except (ValueError, RecursionError):
            return None

    def place(self, quote: str, occurrence: int | None, path: Any) -> Place:
        text: str | None = self.envelope.payload
        if path is not None and self.envelope.kind == "json":
            if not (isinstance(path, str) and path[:1] in ("", "/")):
                return Place(self.envelope.payload, (), f"has a path, {path}, that is no JSON Pointer", sure=False)
            text = self._text_at(path)
        if text is None:
            return Place(self.envelope.payload, (), f"has a path, {path}, that leads to nothing")
        starts: list[int] = []
        while (
            quote and len(starts) < _MOST_OCCURRENCES and (at := text.find(quote, starts[-1] + 1 if starts else 0)) >= 0
        ):
            starts.append(at)
        spans = tuple((start, start + len(quote)) for start in starts)
        sure = not quote or len(starts) == text.count(quote)  # occurrences that overlap could be counted either way
        if not starts:
            takes_in_syntax = quote in self.envelope.payload and not _JSON_SYNTAX.isdisjoint(quote)
            return Place(
                text, (), "is not in the evidence" + ("" if path is None else f" at {path}"), not takes_in_syntax
            )
        if occurrence is None:
            return Place(text, spans, f"occurs {len(spans)} times, and none is picked" * (len(spans) > 1), sure)
        picked = spans[occurrence : occurrence + 1]
        return Place(text, picked, "" if picked else f"has no occurrence {occurrence}, counting from 0", sure)

    def _text_at(self, pointer: str) -> str | None:
        value = self._document
        for step in pointer.split("/")[1:]:
            children = {str(n): child for n, child in enumerate(value)} if isinstance(value, list) else value
            key = step.replace("~1", "/").replace("~0", "~")
            if not isinstance(children, dict) or key not in children:
                return None
            value = children[key]
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
