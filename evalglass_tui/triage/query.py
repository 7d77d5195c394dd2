"""The filter language: text to terms, and values back to text."""

import math
import re
from dataclasses import dataclass

import regex

from evalglass_tui import limits
from evalglass_tui.errors import UserError
from evalglass_tui.model.scores import POOLED, SEVERITIES, STATUSES, VALIDITIES

MOVES = ("worse", "lost", "dropped", "better", "regained", "added", "changed", "edited", "duplicate")
WORDS = {"status": (*STATUSES, POOLED, *VALIDITIES), "severity": SEVERITIES, "is": ("failing", "unscored", *MOVES)}
FIELDS = ("metric", "id", "code", *WORDS)

Pattern = tuple[str, ...]
"""The literal pieces between wildcards."""

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_TERM = re.compile(rf'-?/(?:[^/\\]|\\.)++/(?!\S)|(?:{_QUOTED}|[^\s"])++(?:".*)?|".*', re.DOTALL)
_FIELD = re.compile(rf'meta\.(?P<key>{_QUOTED}|[^:"]*+):|(?P<name>[A-Za-z_]++):', re.DOTALL)
_COMPARISON = re.compile(r"value(<=|>=|<|>|=|:)")
_PIECE = re.compile(rf'{_QUOTED}|[^",]++|,|"', re.DOTALL)
_IN_QUOTES = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\[\\\"*]|.", re.DOTALL)
_BARE = re.compile(r'[^\s",*\\]+')


class QueryError(UserError):
    def __init__(self, query: str, span: tuple[int, int], cause: str) -> None:
        start, end = span
        super().__init__(f"bad filter: {cause}\n  {query}\n  {' ' * start}{'^' * (end - start)}")
        self.span, self.cause = span, cause


@dataclass(frozen=True)
class Term:
    field: str
    """One of FIELDS, or meta, value, text or regex."""
    negated: bool
    span: tuple[int, int]
    patterns: tuple[Pattern, ...] = ()
    key: str = ""
    """The metadata key, the comparison, or the regular expression."""
    numbers: tuple[float, ...] = ()

    @property
    def reads_text(self) -> bool:
        return self.field in ("text", "regex")


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[Term, ...]

    def error(self, term: Term, cause: str) -> QueryError:
        return QueryError(self.text, term.span, cause)


def parse(text: str) -> Query:
    terms = []
    for match in _TERM.finditer(text):
        try:
            terms.append(_term(match.group(), match.span()))
        except ValueError as error:
            raise QueryError(text, match.span(), str(error)) from None
    return Query(text, tuple(terms))


def last_term(text: str) -> str:
    """The term that is still being typed at the end of the text."""
    return next((match.group() for match in _TERM.finditer(text) if match.end() == len(text)), "")


def _term(text: str, span: tuple[int, int]) -> Term:
    negated = text.startswith("-")
    body = text.removeprefix("-")
    if body.startswith("/"):
        if len(body) < 3 or not body.endswith("/"):
            raise ValueError("a /regex/ needs its closing slash; put quotes round a path")
        compile_regex(body[1:-1])
        return Term("regex", negated, span, key=body[1:-1])
    if comparison := _COMPARISON.match(body):
        numbers = tuple(map(_number, body[comparison.end() :].split(",")))
        return Term("value", negated, span, key=comparison[1].replace(":", "="), numbers=numbers)
    field = _FIELD.match(body)
    if field is None:
        return Term("text", negated, span, _patterns(body, "a term"))
    patterns, name = _patterns(body[field.end() :], f"a value after {field.group()}"), field["name"]
    if name is None:
        return Term("meta", negated, span, patterns, key="*".join(_patterns(field["key"], "a key after meta.")[0]))
    if name not in FIELDS:
        raise ValueError(f"no such field; try meta.{name}:, quotes for text, or one of {', '.join(FIELDS)}")
    if name in WORDS and any(len(pattern) == 1 and pattern[0] not in WORDS[name] for pattern in patterns):
        raise ValueError(f"{name}: takes {', '.join(WORDS[name])}")
    return Term(name, negated, span, patterns)


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError("value needs a number, as in value<0.5")


def _patterns(text: str, wanted: str) -> tuple[Pattern, ...]:
    alternatives, pieces, empty = [], [""], True
    for part in [*_PIECE.findall(text), ","]:
        if part == '"':
            raise ValueError("a quote is not closed")
        if part == ",":
            if not empty:
                alternatives.append(tuple(pieces))
            pieces, empty = [""], True
            continue
        empty = False
        for token in _IN_QUOTES.findall(part[1:-1]) if part.startswith('"') else part:
            if token == "*":
                pieces.append("")
            else:
                pieces[-1] += chr(int(token[2:], 16)) if len(token) > 2 else token[-1]
    if not alternatives:
        raise ValueError(f"expected {wanted}")
    return tuple(alternatives)


def compile_regex(source: str) -> "regex.Pattern[str]":
    """With `regex` rather than `re`, which has no time limit."""
    # Compiling unrolls counted repeats, and nested ones multiply.
    if math.prod(int(count[:10]) or 1 for count in re.findall(r"\{(\d+)", source)) > limits.REGEX_REPEATS:
        raise ValueError(f"the regex's counted repeats multiply to more than {limits.REGEX_REPEATS:,}")
    try:
        return regex.compile(source, regex.IGNORECASE | regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, LookupError) as error:
        raise ValueError(f"not a regex: {error}") from None


def literal(value: str) -> str:
    """A value written so that it matches only itself, in printable characters."""
    if value.isprintable() and _BARE.fullmatch(value):
        return value
    escaped = re.sub(r'[\\"*]', r"\\\g<0>", value)
    return '"' + "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in escaped) + '"'


def meta_field(key: str) -> str:
    written = literal(key)
    return f'meta."{key}":' if written == key and ":" in key else f"meta.{written}:"
