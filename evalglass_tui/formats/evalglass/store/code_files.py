"""The files that a command or a script uses, as far as its text shows. They are read, never run."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import (
    ENVIRONMENT_MARKS,
    Stamp,
    absolute,
    entries,
    exists,
    is_scratch,
    repository_of,
    stamp,
)
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.formats.evalglass.store.layout import VENDORED

# Code is searched with patterns, since `ast` cannot parse code that is written for a later Python than ours.
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import[ \t]+(\([^)]*|[^\n#;]*)", re.MULTILINE)
_IMPORT_BY_NAME = re.compile(r"""import_module\(\s*["']([\w.]+)""")
_JOINED_BY_SLASH = re.compile(r"""["']\s*/\s*f?["']""")
_JOINED_BY_COMMA = re.compile(r"""["']\s*,\s*f?["']""")
_CALL_THAT_JOINS = re.compile(r"(?:join|joinpath|Path)\((?:[^()\n]|\([^\n]{0,80}?\)){0,300}")
_THEN_WRITTEN = r"""\)*(?:\s*,\s*|\.open\()(?:mode=)?["'][wax][bt]?["']|\)\.write_"""
_QUOTED_FILE = re.compile(rf"""["']([^"'\n]{{1,200}}\.\w{{1,10}})["'](?!{_THEN_WRITTEN})""")
_QUOTED_FOLDER = re.compile(r"""["']([\w.-][\w./-]{0,200})["']""")
_APPENDED_TO = re.compile(r"""(?:\bopen\((\w+),\s*|\b(\w+)\.open\()(?:mode=)?["']a[bt]?["']""")
_UNQUOTED_FILE = re.compile(r"(?<![\w./$-])\$?[\w./-]{1,200}\.\w+")
_JAVASCRIPT_MODULE = re.compile(r"""["'](\.\.?/[\w./-]{1,200})["']""")
_TEXT_BY_NAME = re.compile(r"([\w./-]+)/[^/]*\{[^/]*(\.(?:txt|md|j2|jinja2?|prompt|ya?ml))")
"""A path such as `prompts/{name}.txt`, which may stand for any such file in that folder."""
_MOST_TEXTS = 20
"""A folder with more than this is taken to hold a file for each example, such as its output, and no prompts."""

MOST_FILES = 2000
"""The number of files at which a search for dependencies or helpers stops."""
CODE_SUFFIXES = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb")
_WRITTEN_BY_A_RUN = re.compile(r"\.log$|cache\.(json|jsonl|db|sqlite3?|pkl)$", re.IGNORECASE)


class Mentions(NamedTuple):
    """What a script's text may refer to."""

    modules: tuple[str, ...] = ()
    """The Python modules that it imports."""
    folders: tuple[str, ...] = ()
    """The words that could be the names of folders, from which it may open files or import modules."""
    files: tuple[str, ...] = ()
    """The words that could be the names of files."""


def _code_mentions(code: str, suffix: str) -> Mentions:
    """Returns the modules, folders and files that a script's text may refer to."""
    is_python = suffix == ".py" or (code.startswith("#!") and "python" in code.partition("\n")[0])
    mentions = _python_mentions(code) if is_python else _other_code_mentions(code)
    # In f"{ROOT}/gold.json" or "$HERE/judge.py", the variable most likely holds the script's folder or the project's.
    matches = (re.match(r"(?:\$\w+|.*\})?/(.+)", name) for name in mentions.files)
    after_a_variable = (match[1] for match in matches if match)
    return mentions._replace(files=tuple(dict.fromkeys((*mentions.files, *after_a_variable))))


def _python_mentions(code: str) -> Mentions:
    """Returns the mentions in Python code. A file that the code visibly writes or appends to is left out."""
    modules = _IMPORT_BY_NAME.findall(code)
    for package, imported in _IMPORT.findall(code):
        names = re.findall(r"(?:^\(?|,)\s*([\w.]+|\*)", re.sub("#.*", "", imported))
        modules += [f"{package}.{name}" if package.strip(".") else package + name for name in names]
    # A path that is put together, as in "a" / "b.json" or join("a", "b.json"), becomes the one string "a/b.json".
    code = _JOINED_BY_SLASH.sub("/", code)
    code = _CALL_THAT_JOINS.sub(lambda call: _JOINED_BY_COMMA.sub("/", call[0]), code)
    # A file that is appended to is a log and no input, so the line that assigns its path to a variable is dropped.
    log_variables = {"".join(variable) for variable in _APPENDED_TO.findall(code)}
    code = "\n".join(line for line in code.splitlines() if line.partition("=")[0].strip() not in log_variables)
    return Mentions(
        modules=tuple(dict.fromkeys(modules)),
        folders=tuple(dict.fromkeys(_QUOTED_FOLDER.findall(code))),
        files=tuple(dict.fromkeys(_QUOTED_FILE.findall(code))),
    )


def _other_code_mentions(code: str) -> Mentions:
    """Returns the files that code in another language, such as shell or JavaScript, may refer to."""
    endings = (".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")
    modules = (name + ending for name in _JAVASCRIPT_MODULE.findall(code) for ending in endings)
    return Mentions(files=(*_UNQUOTED_FILE.findall(code), *modules))


def files_named_in_command(words: Sequence[str], root: Path) -> list[Path]:
    """Returns the project's files that the words of a command name.

    It understands `python judge.py`, `--prompt=prompt.md`, `python -m judges.strict` and `sh -c "python judge.py"`.
    """
    pieces = [piece for word in words for piece in re.split(r"""[\s="';]+""", word)]
    paths = [absolute(root / name) for name in (*words, *pieces) if not Path(name).is_absolute()]
    paths += [absolute(Path(name)) for name in (*words, *pieces) if Path(name).is_relative_to(root)]
    for module in (name for flag, name in pairwise(pieces) if flag == "-m"):
        paths += [*_module_files(root, module), *_module_files(root, f"{module}.__main__")]
    return [path for path in dict.fromkeys(paths) if _is_project_file(path, root)]


def script_dependencies(
    scripts: Iterable[Path], root: Path, left_out: Collection[Path] = (), import_roots: Sequence[Path] = ()
) -> list[Path]:
    """Returns the scripts, the modules that they import and the files that they name, and so on in turn.

    Only files inside the repository or beside one of the scripts are followed, and nothing at or below `left_out`.
    Modules are looked for beside the scripts, in the project and its `src`, and in `import_roots`.
    """
    files = list(dict.fromkeys(scripts))
    folders = list(dict.fromkeys([*(script.parent for script in files), root]))
    seen = set(files)
    bounds = [*folders, repository_of(root)]
    for script in files:  # the list grows during the loop, so each dependency is searched in turn
        if len(files) >= MOST_FILES:
            break
        for path in _possible_dependencies(script, folders, [root / "src", *import_roots]):
            if path not in seen and any(map(path.is_relative_to, bounds)):
                seen.add(path)
                if _is_project_file(path, root) and not any(map(path.is_relative_to, left_out)):
                    files.append(path)
    return files


def _possible_dependencies(script: Path, folders: Sequence[Path], import_roots: Sequence[Path]) -> Iterator[Path]:
    """Yields every path at which something that a script mentions could be. Most of them do not exist."""
    mentions = _file_mentions(script, stamp(script)) if script.suffix in ("", *CODE_SUFFIXES) else Mentions()
    starts = list(dict.fromkeys([script.parent, *folders]))
    starts += dict.fromkeys(folder for start in starts for folder in _folders_among(mentions.folders, start))
    import_starts = [*starts, *import_roots]
    for module in mentions.modules:
        dots = len(module) - len(module.lstrip("."))
        module_starts = script.parents[dots - 1 : dots] if dots else import_starts  # dots mark a relative import
        for start in module_starts:
            yield from _module_files(start, module)
    yield from (absolute(start / name) for name in mentions.files for start in starts)
    for folder, suffix in (match.groups() for match in map(_TEXT_BY_NAME.fullmatch, mentions.files) if match):
        for start in starts:
            texts = [path for path in entries(absolute(start / folder)) if path.suffix == suffix]
            yield from texts if len(texts) <= _MOST_TEXTS else ()


@lru_cache(maxsize=MOST_FILES)
def _file_mentions(script: Path, _: Stamp | None) -> Mentions:
    """Returns the mentions in a script's file. The stamp only serves as a key of the cache."""
    try:
        code = read_bytes(script, limits.CONFIG_BYTES).decode("utf-8-sig", errors="replace")
    except InputError:
        return Mentions()
    return _code_mentions(code, script.suffix)


def _folders_among(names: Sequence[str], start: Path) -> list[Path]:
    """Returns the folders that these names lead to from `start`.

    Most words name nothing, so one listing is quicker than looking for each.
    """
    present = {"..", ".", *(entry.name for entry in entries(start))} if names else set()
    paths = (absolute(start / name) for name in names if name.partition("/")[0] in present)
    return list(filter(os.path.isdir, paths))


def _module_files(start: Path, module: str) -> Iterator[Path]:
    """Yields the files that importing a module from `start` could run. Importing `a.b` runs `a` too."""
    for name in filter(None, module.split(".")):
        yield from (start / f"{name}.py", start / name / "__init__.py")
        start /= name


def _is_project_file(path: Path, root: Path) -> bool:
    """Whether a path is a file that belongs to the project itself.

    An interpreter, an installed package, a log or a cache does not: it differs from one machine or run to the next.
    """
    if not (exists(path) and path.is_file()) or is_scratch(path.name) or _WRITTEN_BY_A_RUN.search(path.name):
        return False
    folders = [folder for folder in path.parents if not root.is_relative_to(folder)]
    return not any(
        folder.name in ("node_modules", VENDORED) or any(exists(folder / mark) for mark in ENVIRONMENT_MARKS)
        for folder in folders
    )
