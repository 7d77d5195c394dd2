"""Every way in which the package writes a value as JSON text, or reads one back.

Stored digests are made from `canonical_json` and `sorted_json`, so what those two write must never change.
"""

import json
from functools import partial
from json.encoder import encode_basestring_ascii
from typing import Any

import pydantic_core
from pydantic import BaseModel

DecodeError = json.JSONDecodeError

# These are made once, since making an encoder takes longer than encoding a small value.
_canonical_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)
_sorted_encoder = json.JSONEncoder(sort_keys=True, ensure_ascii=False)
_readable_encoder = json.JSONEncoder(ensure_ascii=False, default=str)
_compact_encoder = json.JSONEncoder(separators=(",", ":"))
_decoder = json.JSONDecoder()


def decode(text: str | bytes) -> Any:
    """Decodes JSON as Python writes it, with bare NaN and half surrogate pairs. Raises ValueError."""
    try:
        return decode_quickly(text)
    except (ValueError, TypeError):  # the standard decoder takes more, and explains its errors
        return json.loads(text)


def decode_quickly(text: str | bytes) -> Any:
    """Decodes JSON twice as fast as `decode`, but refuses half a surrogate pair and very deep nesting."""
    return pydantic_core.from_json(text, cache_strings="keys")


def decode_at(text: str, start: int = 0) -> tuple[Any, int]:
    """Returns the JSON value that begins at `start`, and the index at which it ends."""
    return _decoder.raw_decode(text, start)


def canonical_json(value: Any) -> str:
    """Returns compact ASCII text that is the same for equal values, whatever the order of their keys."""
    if type(value) is str:
        return encode_basestring_ascii(value)
    return "null" if value is None else _canonical_encoder.encode(value)  # the encoder is slow to get going


def sorted_json(value: Any) -> str:
    """Returns readable text that is the same for equal values, whatever the order of their keys."""
    return _sorted_encoder.encode(value)


def readable_json(value: Any, indent: int | None = None) -> str:
    """Returns JSON in which non-ASCII characters are not escaped."""
    if indent is None:
        return _readable_encoder.encode(value)
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def as_text(value: Any) -> str:
    """Returns a string unchanged, and any other value as readable JSON."""
    return value if isinstance(value, str) else readable_json(value)


def indented_json(value: Any) -> str:
    """Returns readable, indented JSON, twenty times as fast as `readable_json` does with an indent."""
    try:
        return pydantic_core.to_json(value, indent=2).decode()
    except pydantic_core.PydanticSerializationError:  # half a surrogate pair
        return readable_json(value, indent=2)


def to_json(value: Any, indent: int | None = 2, is_ascii: bool = True) -> str:
    """Returns JSON that is strict enough for jq: a bare NaN or Infinity becomes a string."""
    dumps = partial(json.dumps, indent=indent, ensure_ascii=is_ascii, default=_as_plain)
    try:
        return dumps(value, allow_nan=False)
    except ValueError:
        return dumps(json.loads(dumps(value), parse_constant=str))


def _as_plain(value: Any) -> Any:
    """Converts a value that `json` cannot write: a pydantic model to a dict, and anything else to a string."""
    return dict(value) if isinstance(value, BaseModel) else str(value)


def json_bytes(value: Any, indent: int | None = 1) -> bytes:
    """Returns the content of a JSON file, or with no indent, one line of a JSON Lines file."""
    return json.dumps(value, indent=indent, default=dict).encode() + b"\n"


def compact_json(value: Any) -> str:
    """Returns ASCII text with no spaces, and the keys in their own order."""
    return _compact_encoder.encode(value)


def round_trip(value: Any, **parsers: Any) -> Any:
    """Returns the value as it would be after writing it and reading it back. `parsers` go to `json.loads`."""
    return json.loads(json.dumps(value, default=str, skipkeys=True), **parsers)
