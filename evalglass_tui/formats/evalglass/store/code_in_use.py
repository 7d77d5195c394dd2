"""The part of a project's Python code that one evaluator may use: what it names, and all that runs on import.

Names are matched across all the modules at once, which can only find too much.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from evalglass_tui.files.code_meaning import meaning_of
from evalglass_tui.formats.evalglass.store.code_files import CODE_SUFFIXES
from evalglass_tui.model.inputs import UNUSED

_ANY_NAME = "/"
"""Stands among the names in use if some are worked out at run time."""
_READS_ANY_NAME = ("eval", "exec", "globals", "__dict__", "getmembers", "modules")
_IMPORTS_BY_NAME = ("import_module", "__import__")
_ADDS_TO_A_TABLE = ("add", "append", "extend", "insert", "register", "setdefault", "update")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def meanings_in_use(
    files: Sequence[Path], parsed: Mapping[Path, ast.Module], whole: Collection[Path], function: str
) -> dict[Path, str]:
    """Returns, for each file, a digest of the part that may be used by a function or by the files that run `whole`.

    It is UNUSED if there is no such part. A file is left out if only its text can tell: data that is in use, and
    all that is not `parsed` once such code is in use.
    """
    modules = {path: parsed[path] for path in files if path in parsed}
    statements = {path: list(_one_import_each(module.body)) for path, module in modules.items()}
    try:
        usage = _Usage(statements, {function, "__getattr__", *(path.name for path in whole)})
    except RecursionError:
        return {}
    in_use = [path for path in files if path not in modules and usage.names_file(path)]
    is_unreadable = any(path.suffix == ".py" for path in files if path not in modules)
    if is_unreadable or any(path.suffix in ("", *CODE_SUFFIXES) for path in in_use):
        return {path: meaning_of(module.body) for path, module in modules.items()}
    meanings = {path: UNUSED for path in files if path not in in_use}
    for path, body in statements.items():
        if used := [statement for statement in body if statement in usage.statements]:
            meanings[path] = meaning_of(sorted(used, key=_place_among_imports))
    return meanings


def _one_import_each(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names)
        else:
            yield statement


def _place_among_imports(statement: ast.stmt) -> str:
    """Returns a key that sorts imports by the name that they bind, and leaves the order of all else as it is."""
    return _imported_name(statement.names[0]) if isinstance(statement, ast.Import | ast.ImportFrom) else ""


def _imported_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


class _Usage:
    """The names, file names and top-level statements that are in use, starting from some names."""

    def __init__(self, modules: Mapping[Path, Sequence[ast.stmt]], names: set[str]) -> None:
        self.names = names
        self.statements: set[ast.stmt] = set()
        waiting = [(path, statement) for path, body in modules.items() for statement in body]
        self._definitions = {node.name: node for _, node in waiting if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        self._variables = {name for _, node in waiting for name in _assigned_name(node)}
        aliases = (node for _, statement in waiting for node in ast.walk(statement) if isinstance(node, ast.alias))
        self._imported = {_imported_name(alias): alias.name.rpartition(".")[2] for alias in aliases}
        while used := [node for path, node in waiting if path.name in self.names or self._may_matter(node)]:
            self.statements.update(used)
            self.names.update([name for node in used for name in self._names_in(node, frozenset())])
            waiting = [(path, node) for path, node in waiting if node not in self.statements]

    def names_file(self, path: Path) -> bool:
        return not self.names.isdisjoint((path.name, f"{path.parent.name}/", _ANY_NAME))

    def _may_matter(self, statement: ast.stmt) -> bool:
        """Whether a statement at the top of a module binds a name that is in use, or does more on import."""
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                bound = [statement.name]
                if self._registers_itself(statement):
                    return True
            case ast.Import(names=[alias]) | ast.ImportFrom(names=[alias]) if alias.name != "*":
                bound = [_imported_name(alias)]
            case ast.Assign() | ast.AnnAssign() if bound := _assigned_name(statement):
                if self._adds_to_a_table(statement, follows_calls=True):
                    return True
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()]), orelse=[]):
                bound = ["runpy", "subprocess"]  # only running the file as a script reaches it
            case _:
                return True
        return not self.names.isdisjoint((*bound, _ANY_NAME))

    def _registers_itself(self, definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
        """Whether a decorator of the project's own, or a base class that is in use, may put a definition in a table."""
        decorators = {name for node in definition.decorator_list for name in _identifiers(node)}
        bases = {name for node in getattr(definition, "bases", ()) for name in _identifiers(node)}
        has_own_decorator = decorators & {*self._definitions, *(self._variables & self.names)}
        return bool(has_own_decorator or bases & self.names & self._definitions.keys())

    def _adds_to_a_table(self, code: ast.AST, follows_calls: bool) -> bool:
        """Whether some code changes a variable that is in use, or calls a function of the project that does."""
        tables = self.names & {*self._variables, *self._definitions}
        for node in ast.walk(code):
            match node:
                case ast.Call(func=ast.Attribute(value=table, attr=method)) if method in _ADDS_TO_A_TABLE:
                    changed = _identifiers(table)
                case ast.Subscript(value=table, ctx=ast.Store()) | ast.Attribute(value=table, ctx=ast.Store()):
                    changed = _identifiers(table)
                case ast.Global(names=names):
                    changed = set(names)
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if (
                    follows_calls and name in self._definitions
                ):
                    changed = tables if self._adds_to_a_table(self._definitions[name], follows_calls=False) else set()
                case _:
                    continue
            if changed & tables:
                return True
        return False

    def _names_in(self, node: ast.AST, local: frozenset[str]) -> Iterator[str]:
        """Yields the top-level names and the files that some code may use. A `local` variable hides its name."""
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                # Decorators and default values are worked out outside the function.
                for outer in (*getattr(node, "decorator_list", ()), node.args):
                    yield from self._names_in(outer, local)
                local |= _local_names(node)
            case ast.Attribute() if (chain := _dotted(node)) and chain[0] in self._imported and chain[0] not in local:
                yield from (*chain, *(_ANY_NAME for name in chain if name in _READS_ANY_NAME))
                return
            case ast.Name(id=name) if name not in local:
                yield _ANY_NAME if name in _READS_ANY_NAME else name
                if name in self._imported:  # it may be a module, which is handed on whole
                    yield f"{self._imported[name]}.py"
            case ast.alias(name=name):
                yield from name.split(".")
            case ast.Constant(value=str(text)):
                yield from re.findall(r"[\w-][\w.-]*\.\w+|[\w.-]+/", text if " " in text else f"{text}/")
                yield from [text.rpartition("/")[2]] if "." in text else ()
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *_]) if (
                name in _IMPORTS_BY_NAME
            ):
                yield f"{str(first.value).rpartition('.')[2]}.py" if isinstance(first, ast.Constant) else _ANY_NAME
        for child in children:
            yield from self._names_in(child, local)


def _assigned_name(statement: ast.stmt) -> list[str]:
    """Returns the one name that a plain assignment binds, or nothing for any other statement."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []


def _identifiers(code: ast.AST) -> set[str]:
    nodes = (node for node in ast.walk(code) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in nodes}


def _dotted(node: ast.expr) -> list[str]:
    """Returns the parts of a name such as `a.b.c`, or nothing if it is any other expression."""
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and [*start, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def _local_names(function: ast.AST) -> set[str]:
    """Returns a function's parameters and the variables that it assigns, without those of the scopes within it."""
    names: set[str] = set()
    declared_global: set[str] = set()
    waiting = list(ast.iter_child_nodes(function))
    while waiting:
        match node := waiting.pop():
            case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.Global():
                declared_global.update(node.names)
            case _ if not isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.comprehension)):
                waiting += ast.iter_child_nodes(node)
    return names - declared_global
