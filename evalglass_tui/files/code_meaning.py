"""Digests of what Python code does, which comments, docstrings and formatting leave as they are. Nothing is run."""

import ast
import hashlib
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import read_bytes

_UNUSED = "unused"
"""Stands for the meaning of a file that no code which runs has a name for."""
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_READS_DOCSTRINGS = {"__doc__", "getdoc", "getsource"}
_READS_ANY_NAME = {"eval", "exec", "globals", "vars", "__dict__", "getmembers"}
_ANY_NAME = "*"


def meanings(paths: Iterable[Path]) -> dict[Path, str]:
    """Returns a digest of the meaning of each of these files that is Python which we can parse."""
    modules = _parsed(paths)
    keeps_docstrings = any(not _READS_DOCSTRINGS.isdisjoint(_words(module)) for module in modules.values())
    return {path: _digest(module.body, keeps_docstrings) for path, module in modules.items()}


def meanings_in_use(shared: Sequence[Path], users: Collection[Path], opaque: Callable[[Path], bool]) -> dict[Path, str]:
    """Returns, for each shared file, a digest of the part of it that the `users` may use.

    That is whatever they name, and so on in turn, with all that runs on import. A file is left out if any of it may be
    used. `opaque` tells code that we cannot parse, which may use anything, from data.
    """
    modules = _parsed([*users, *shared])
    if any(opaque(path) and path not in modules for path in users):
        return {}
    words = {word for path in users if path in modules for word in _words(modules[path])}
    own_functions = {
        node.name for module in modules.values() for node in module.body if isinstance(node, ast.FunctionDef)
    }
    waiting = [(path, node) for path in shared if path in modules for node in modules[path].body]
    used: set[ast.stmt] = set()
    while newly_used := [node for path, node in waiting if path.name in words or _may_run(node, words, own_functions)]:
        used.update(newly_used)
        words.update(word for node in newly_used for word in _words(node))
        waiting = [(path, node) for path, node in waiting if node not in used]
    named = [path for path in shared if path not in modules and (path.name in words or _ANY_NAME in words)]
    if any(opaque(path) and path not in modules for path in shared if path in named or path.suffix == ".py"):
        return {}
    keeps_docstrings = not _READS_DOCSTRINGS.isdisjoint(words)
    return {
        path: _digest([node for node in modules[path].body if node in used], keeps_docstrings)
        if path in modules
        else _UNUSED
        for path in shared
        if path not in named
    }


def _parsed(paths: Iterable[Path]) -> dict[Path, ast.Module]:
    modules = {}
    for path in paths:
        # Code for a later Python than ours cannot be parsed, and is then known only by its text.
        with (
            suppress(InputError, SyntaxError, ValueError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if path.suffix == ".py":
                modules[path] = ast.parse(read_bytes(path, limits.CONFIG_BYTES))
    return modules


def _words(code: ast.AST) -> Iterator[str]:
    """Yields each name that some code uses, and each word in its strings. It yields _ANY_NAME if it works names out."""
    for node in ast.walk(code):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                yield from name.split(".") if name != "*" else ()
                yield from [_ANY_NAME] if name in _READS_ANY_NAME else ()
            case ast.Constant(value=str(text)):
                yield from (
                    (text.rpartition("/")[2], *re.findall(r"[\w.-]+", text))
                    if text.rpartition("/")[2] != _ANY_NAME
                    else ()
                )
            case ast.Call(func=ast.Name(id="getattr"), args=[_, wanted, *_]) if not isinstance(wanted, ast.Constant):
                yield _ANY_NAME


def _may_run(statement: ast.stmt, words: Collection[str], own_functions: Collection[str]) -> bool:
    """Whether a statement at the top of a module can matter to code that uses these words."""
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            # A decorator from the project itself may put the function in a table.
            if any(word in own_functions for decorator in statement.decorator_list for word in _words(decorator)):
                return True
            bound = [statement.name]
        case ast.Import(names=names) | ast.ImportFrom(names=names) if names[0].name != "*":
            bound = [name.asname or name.name.partition(".")[0] for name in names]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            bound = [name]
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]), orelse=[]):
            bound = ["runpy", "subprocess"]  # only running the file as a script reaches it
        case ast.Expr(value=ast.Constant()):
            bound = ["__doc__"]
        case _:
            return True
    return _ANY_NAME in words or any(name in words for name in bound)


def _digest(statements: Sequence[ast.stmt], keeps_docstrings: bool) -> str:
    """Returns a digest of some statements. Unlike `ast.dump`, it leaves out empty fields, as later Pythons add."""
    digest = hashlib.sha256()
    waiting: list[Any] = [_without_docstring(statements, keeps_docstrings)]
    while waiting:
        item = waiting.pop()
        if isinstance(item, ast.AST):
            fields = {name: value for name, value in ast.iter_fields(item) if value is not None and value != []}
            # A decorator or a base class can make a prompt of the docstring.
            if isinstance(item, _DEFINITIONS) and not (item.decorator_list or fields.get("bases")):
                fields["body"] = _without_docstring(item.body, keeps_docstrings)
            digest.update(f"{type(item).__name__}{list(fields)}".encode())
            waiting += fields.values()
        elif isinstance(item, list):
            digest.update(f"[{len(item)}]".encode())
            waiting += item
        else:
            digest.update(ascii(hex(item) if type(item) is int else item).encode())
    return digest.hexdigest()[:16]


def _without_docstring(body: Sequence[ast.stmt], keeps_docstrings: bool) -> list[ast.stmt]:
    return [
        node
        for node in body
        if keeps_docstrings or not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    ]
