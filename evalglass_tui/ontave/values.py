"""Field values: whether one fits its type, and whether two are equal."""

import json
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from evalglass_tui.ontave.canonical import identical
from evalglass_tui.ontave.definition import Field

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
    "datetime": lambda value: bool(datetime.fromisoformat(value)),
    "boolean": lambda value: isinstance(value, bool),
    "integer": lambda value: type(value) is int,
    "number": lambda value: type(value) in (int, float),
}


def fits(field: Field, value: Any) -> bool | None:
    """None for a type that is not known here."""
    if value is None:
        return field.nullable
    if field.values is not None:
        return any(identical(value, allowed) for allowed in field.values)
    try:
        return _FITS[field.type](value) if field.type in _FITS else None
    except (TypeError, ValueError):
        return False


def equal(kind: str, a: Any, b: Any) -> bool:
    return identical(_normal(kind, a), _normal(kind, b))


def _normal(kind: str, value: Any) -> Any:
    if kind == "money" and is_money(value):
        return value | {"amount": _normal("decimal", value["amount"])}
    return value.rstrip("0").rstrip(".") if kind == "decimal" and _is_decimal(value) and "." in value else value


def value_words(value: Any) -> str:
    if is_money(value):
        return f"{value['amount']} {value['currency']}"
    return json.dumps(value, ensure_ascii=False)
