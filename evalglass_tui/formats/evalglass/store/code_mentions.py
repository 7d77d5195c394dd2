"""The words of a script that could name modules, folders or files."""

import re
from typing import NamedTuple

# Patterns, since `ast` cannot parse code that is written for a later Python than ours.
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import[ \t]+(\([^)]*|[^\n#;]*)", re.MULTILINE)
_IMPORT_BY_NAME = re.compile(r"""import_module\(\s*["']([\w.]+)""")
_JOINED_BY_SLASH = re.compile(r"""["']\s*/\s*["']""")
_JOINED_BY_COMMA = re.compile(r"""["']\s*,\s*["']""")
_CALL_THAT_JOINS = re.compile(r"(?:join|joinpath|Path)\((?:[^()\n]|\([^\n]{0,80}?\)){0,300}")
_THEN_WRITTEN = r"""\)*(?:\s*,\s*|\.open\()(?:mode=)?["'][wax][bt]?["']|\)\.write_"""
_QUOTED_FILE = re.compile(rf"""["']([^"'\n]{{1,200}}\.\w{{1,10}})["'](?!{_THEN_WRITTEN})""")
_QUOTED_FOLDER = re.compile(r"""["']([\w.-][\w./-]{0,200})["']""")
_APPENDED_TO = re.compile(r"""(?:\bopen\((\w+),\s*|\b(\w+)\.open\()(?:mode=)?["']a[bt]?["']""")
_UNQUOTED_FILE = re.compile(r"(?<![\w./$-])\$?[\w./-]{1,200}\.\w+")
_JAVASCRIPT_MODULE = re.compile(r"""["'](\.\.?/[\w./-]{1,200})["']""")


class Mentions(NamedTuple):
    modules: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Its words that could be the names of folders, from which it may open files or import modules."""
    files: tuple[str, ...] = ()
    """Its words that could be the names of files."""


def mentions_in(code: str, suffix: str) -> Mentions:
    is_python = suffix == ".py" or (code.startswith("#!") and "python" in code.partition("\n")[0])
    mentions = _in_python(code) if is_python else _in_other_code(code)
    # In f"{ROOT}/gold.json" or "$HERE/judge.py", the variable most likely holds the script's folder or the project's.
    after_a_variable = (found[1] for name in mentions.files if (found := re.match(r"(?:\$\w+|.*\})?/(.+)", name)))
    return mentions._replace(files=tuple(dict.fromkeys((*mentions.files, *after_a_variable))))


def _in_python(code: str) -> Mentions:
    modules = _IMPORT_BY_NAME.findall(code)
    for package, imported in _IMPORT.findall(code):
        names = re.findall(r"(?:^\(?|,)\s*([\w.]+|\*)", re.sub("#.*", "", imported))
        modules += [f"{package}.{name}" if package.strip(".") else package + name for name in names]
    code = _CALL_THAT_JOINS.sub(lambda call: _JOINED_BY_COMMA.sub("/", call[0]), _JOINED_BY_SLASH.sub("/", code))
    logs = {"".join(variable) for variable in _APPENDED_TO.findall(code)}
    code = "\n".join(line for line in code.splitlines() if line.partition("=")[0].strip() not in logs)
    found = (modules, _QUOTED_FOLDER.findall(code), _QUOTED_FILE.findall(code))
    return Mentions(*(tuple(dict.fromkeys(words)) for words in found))


def _in_other_code(code: str) -> Mentions:
    endings = (".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")
    modules = (name + ending for name in _JAVASCRIPT_MODULE.findall(code) for ending in endings)
    return Mentions(files=(*_UNQUOTED_FILE.findall(code), *modules))
