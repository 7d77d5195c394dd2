"""JSON as Ontave sees it: keys are in camel case, every number is a double, and true is not 1."""

import hashlib
from typing import Any

import rfc8785
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from evalglass_tui.json_codec import round_trip
from evalglass_tui.model.base import Model


class OpenModel(Model):
    """A model with camel-case keys that allows unknown ones."""

    model_config = ConfigDict(alias_generator=to_camel)


class ClosedModel(BaseModel):
    """A model with camel-case keys that refuses unknown ones."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, extra="forbid", defer_build=True)


def canonical_bytes(value: Any) -> bytes | None:
    """Returns a value as canonical JSON (RFC 8785), or None if it holds NaN or half a surrogate pair."""
    try:
        return rfc8785.dumps(round_trip(value, parse_int=float))
    except ValueError:
        return None


def digest(value: Any) -> str | None:
    """Returns the SHA-256 of a value's canonical JSON, or None if it has no canonical form."""
    text = canonical_bytes(value)
    return None if text is None else hashlib.sha256(text).hexdigest()


def identical(a: Any, b: Any) -> bool:
    """Whether two JSON values are equal. Unlike with `==`, true is not 1 and false is not 0."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(identical(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(identical, a, b))
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)
