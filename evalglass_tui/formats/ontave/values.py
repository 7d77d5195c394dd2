"""Field values: whether one fits its type, and whether two are equal."""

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


_FITS: dict[str, Callable[[Any], bool]] = {
    "text": lambda value: isinstance(value, str),
    "decimal": _is_decimal,
    "money": is_money,
    "date": lambda value: bool(date.fromisoformat(value).isoformat() == value),
    "timestamp": lambda value: bool(datetime.fromisoformat(value)),
    "boolean": lambda value: isinstance(value, bool),
    "integer": lambda value: type(value) is int,
}
# Names that are easily taken for types of Ontave's. Of any other name, it is not known whether it is one.
NOT_TYPES = ("datetime", "number")


def fits(field: Field, value: Any) -> bool | None:
    """None for a type that is not known here."""
    if value is None:
        return field.nullable
    if field.type == "enum":
        return any(identical(value, allowed) for allowed in field.values or ())
    try:
        return _FITS[field.type](value) if field.type in _FITS else None
    except (TypeError, ValueError):
        return False


def equal(kind: str, a: Any, b: Any) -> bool:
    return identical(_normal(kind, a), _normal(kind, b))


def _normal(kind: str, value: Any) -> Any:
    if kind == "money" and is_money(value):
        return value | {"amount": _normal("decimal", value["amount"])}
    if kind != "decimal" or not _is_decimal(value):
        return value
    trimmed = value.rstrip("0").rstrip(".") if "." in value else value
    return "0" if trimmed == "-0" else trimmed


def value_words(value: Any) -> str:
    if is_money(value):
        return f"{value['amount']} {value['currency']}"
    return readable_json(value)
