"""Field values: whether one fits its type, whether two are equal, and how one is shown."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from evalglass_tui.formats.ontave.base import identical
from evalglass_tui.formats.ontave.definition import Field
from evalglass_tui.json_codec import readable_json

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def _is_decimal(value: Any) -> bool:
    return isinstance(value, str) and _DECIMAL.fullmatch(value) is not None


def is_money(value: Any) -> bool:
    has_both = isinstance(value, dict) and value.keys() == {"amount", "currency"}
    return has_both and _is_decimal(value["amount"]) and isinstance(value["currency"], str)


_TYPE_TESTS: dict[str, Callable[[Any], bool]] = {
    "text": lambda value: isinstance(value, str),
    "decimal": _is_decimal,
    "money": is_money,
    "date": lambda value: bool(date.fromisoformat(value).isoformat() == value),
    "timestamp": lambda value: bool(datetime.fromisoformat(value)),
    "boolean": lambda value: isinstance(value, bool),
    "integer": lambda value: type(value) is int,
}
NOT_TYPES = ("datetime", "number")
"""Plausible type names that Ontave is known not to have. Any other unfamiliar name may or may not be a type."""


def fits_type(field: Field, value: Any) -> bool | None:
    """Whether a value fits a field's type, or None if that type is not known here."""
    if value is None:
        return field.nullable
    if field.type == "enum":
        return any(identical(value, allowed) for allowed in field.values or ())
    if field.type not in _TYPE_TESTS:
        return None
    try:
        return _TYPE_TESTS[field.type](value)
    except (TypeError, ValueError):
        return False


def equal_values(kind: str, a: Any, b: Any) -> bool:
    """Whether two values of a type are equal. Decimals and amounts of money may differ in trailing zeros."""
    return identical(_normalised(kind, a), _normalised(kind, b))


def _normalised(kind: str, value: Any) -> Any:
    """Returns a decimal or money without trailing zeros or a sign on zero, and any other value as it is."""
    if kind == "money" and is_money(value):
        return value | {"amount": _normalised("decimal", value["amount"])}
    if kind != "decimal" or not _is_decimal(value):
        return value
    trimmed = value.rstrip("0").rstrip(".") if "." in value else value
    return "0" if trimmed == "-0" else trimmed


def value_words(value: Any) -> str:
    """Returns a value as text: money as its amount and currency, and anything else as JSON."""
    if is_money(value):
        return f"{value['amount']} {value['currency']}"
    return readable_json(value)
