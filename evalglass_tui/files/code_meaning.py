"""Digests of what Python code does, which comments, docstrings, type hints and formatting leave as they are.

The code is parsed and never run. Where it is unclear whether something can matter, it is taken to.
"""

import ast
import hashlib
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import read_bytes

_READS_DOCSTRINGS = (b".__doc__", b"getdoc", b"getsource", b"__annotations__", b"get_type_hints")
_PLAIN_DECORATORS = ("cache", "lru_cache", "cached_property", "property", "staticmethod", "classmethod", "dataclass")
"""The decorators that are known to make no prompt or schema of what they are put on."""
_MOST_BYTES = 4 * limits.MIB
"""How much code is parsed in all. A syntax tree takes dozens of times the memory of its text."""


def parse_modules(paths: Iterable[Path]) -> dict[Path, ast.Module]:
    """Returns the bare syntax tree of each of these files that is Python which we can parse."""
    sources = {}
    room = _MOST_BYTES
    for path in paths:
        with suppress(InputError):
            if path.suffix == ".py" and room > 0:
                sources[path] = read_bytes(path, limits.CONFIG_BYTES)
                room -= len(sources[path])
    are_read = any(word in source for source in sources.values() for word in _READS_DOCSTRINGS)
    trees = {path: _tree(source, are_read or b"__doc__" in source) for path, source in sources.items()}
    return {path: tree for path, tree in trees.items() if tree}


def _tree(source: bytes, keeps_docstrings: bool) -> ast.Module | None:
    """Returns None for code that cannot be parsed, as that for a later Python. Only its text is then known."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        module = ast.parse(source)
        for node in () if keeps_docstrings else ast.walk(module):
            _strip(node)
        return module
    return None


def _strip(node: ast.AST) -> None:
    """Takes the docstring and type hints off a definition, unless a decorator or a base class may read them."""
    if not isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        return
    decorators = (ast.unparse(decorator).partition("(")[0] for decorator in getattr(node, "decorator_list", ()))
    if getattr(node, "bases", None) or any(name.rpartition(".")[2] not in _PLAIN_DECORATORS for name in decorators):
        return
    node.body = [
        part for part in node.body if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
    ]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        node.returns = None
        for argument in ast.walk(node.args):
            if isinstance(argument, ast.arg):
                argument.annotation = None


def meaning_of(statements: Sequence[ast.stmt]) -> str:
    """Returns a digest of some statements. Unlike `ast.dump`, it leaves out empty fields, as later Pythons add."""
    digest = hashlib.sha256()
    waiting: list[Any] = [list(statements)]
    while waiting:
        item = waiting.pop()
        if isinstance(item, ast.AST):
            fields = {name: value for name, value in ast.iter_fields(item) if value is not None and value != []}
            digest.update(f"{type(item).__name__}{list(fields)}".encode())
            waiting += fields.values()
        elif isinstance(item, list):
            digest.update(f"[{len(item)}]".encode())
            waiting += item
        else:
            digest.update(ascii(hex(item) if type(item) is int else item).encode())
    return digest.hexdigest()[:16]
