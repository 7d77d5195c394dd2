"""Works out a derived metric, if its formula is plain arithmetic. The text is parsed and never run."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

_LONGEST = 1000
_OPERATIONS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}


def arithmetic(formula: Any, names: Mapping[str, float]) -> float | None:
    """None for a call, an unknown name, a division by zero or anything else that is not sure to match promptfoo."""
    if not isinstance(formula, str) or len(formula) > _LONGEST or "\\" in formula:
        return None
    try:
        return _value(ast.parse(formula.strip().replace("^", "**"), mode="eval").body, names)
    except (SyntaxError, ValueError, LookupError, ArithmeticError, RecursionError, MemoryError):
        return None


def _value(node: ast.expr, names: Mapping[str, float]) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return names[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, names)
        case ast.BinOp(left=left, op=operation, right=right):
            return _OPERATIONS[type(operation)](_value(left, names), _value(right, names))
    raise ValueError("not arithmetic")
