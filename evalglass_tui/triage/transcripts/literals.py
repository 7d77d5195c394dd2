"""Reads a cell that holds a structure, as JSON or as Python prints it. That is how pandas saves a list of messages."""

import ast
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from evalglass_tui import limits
from evalglass_tui.triage.example_text import decode_if_json

_OPENING = re.compile(r"\[?\{'|\['|\[[A-Z]\w{0,60}\(|b'\[")
_LONGEST = 2_000_000


def structure_in(value: Any) -> Any:
    """Returns the list or object that a text holds, or else the value unchanged."""
    value = decode_if_json(value)
    return _printed(value) if isinstance(value, str) and len(value) <= _LONGEST and _OPENING.match(value) else value


@lru_cache(8)  # a detail asks for the same cell several times
def _printed(text: str) -> Any:
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        return decode_if_json(_as_json(ast.parse(text, mode="eval").body, 0))
    return text


def _as_json(node: ast.expr, depth: int) -> Any:
    """Returns the value that an expression spells. Nothing is run: an object gives its fields, and its "class"."""
    match node:
        case _ if depth > limits.NESTING:
            raise ValueError
        case ast.Constant(bytes(content)):
            return content.decode()
        case ast.Constant(None | str() | int() | float() as value):
            return value
        case ast.List(elements) | ast.Tuple(elements):
            return [_as_json(element, depth + 1) for element in elements]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(_as_json(key, depth + 1)): _as_json(value, depth + 1) for key, value in pairs if key}
        case ast.Call(ast.Name(name), [], fields):
            return {"class": name} | {str(field.arg): _as_json(field.value, depth + 1) for field in fields}
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    return ast.unparse(node)
