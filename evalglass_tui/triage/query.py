"""The filter language: parsing a filter into terms, and writing values so that a filter can hold them."""

import fnmatch
import glob
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from evalglass_tui import limits
from evalglass_tui.errors import UserError
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.scores import POOLED, SEVERITIES, STATUSES, VALIDITIES
from evalglass_tui.notes.notebook import LABEL_KINDS, STATES
from evalglass_tui.triage.example_text import SHAPES, words_of
from evalglass_tui.triage.folding import as_number, folded, normal_form

DIFF_WORDS = ("worse", "lost", "dropped", "better", "regained", "added", "changed", "edited", "duplicate")
"""The words that `is:` takes only in a diff."""
AGENT_WORDS = ("tool-error", "repeated-call", "truncated")
"""The words that `is:` takes about transcripts."""
WORDS = {
    "status": (*STATUSES, POOLED, *VALIDITIES),
    "severity": SEVERITIES,
    "is": ("failing", "unscored", *AGENT_WORDS, *STATES, *PATTERNS, *DIFF_WORDS),
    "label": LABEL_KINDS,
}
"""The fields that take a fixed set of words, each with its words."""
AGENT_FIELDS = ("tool", "tool-error", "repeated-call", "stop")
"""The fields that ask for a deed in a transcript."""
COUNTS = ("turns", "calls")
"""The numbers that each attempt has."""
FIELDS = ("metric", "id", "code", "tag", *WORDS, *AGENT_FIELDS)
TEXT_FIELDS = ("input", "output", "reference", "context")
ORDERINGS = ("<", "<=", ">", ">=")
CONNECTIVES = ("OR", "AND", "NOT")
REGEX = "/"
WHOLE_WORDS = "~"

Pattern = tuple[str, ...]
"""A text with wildcards, as the literal pieces between them. A single piece means that there is no wildcard."""

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_KEY = rf'{_QUOTED}|[^\s:"<>=!~]*+'
_COMPARISON = "<=|>=|!=|==|<|>|="
_TEXT_FIELD = "|".join(TEXT_FIELDS)
_NUMBER_FIELD = "|".join(("value", *COUNTS))
_REGEX = r"/(?:[^/\\]|\\.)++/"
# One term: a /regex/, or text up to the next space outside quotes. A comparison may have spaces round its operator.
_TERM = re.compile(
    rf"-?(?:(?:{_TEXT_FIELD})(?:\.(?:{_KEY}))?:)?{_REGEX}(?!\S)"
    rf"|(?:-?(?:{_NUMBER_FIELD}|(?:meta|{_TEXT_FIELD})\.(?:{_KEY}))\s*+(?:{_COMPARISON})\s++)?"
    rf"(?:-?(?:{_NUMBER_FIELD}|(?:meta|{_TEXT_FIELD})\.(?:{_KEY}))\s++(?={_COMPARISON}))?"
    rf'(?:{_QUOTED}|[^\s"])++(?:".*)?|".*',
    re.DOTALL,
)
# The field, key and operator that open a term about a number, metadata or a text field.
_COMPARISON_HEAD = re.compile(
    rf"(?P<name>(?:meta|{_TEXT_FIELD})(?=\.)|{_NUMBER_FIELD}|{_TEXT_FIELD})(?:\.(?P<key>{_KEY}))?"
    rf"\s*+(?P<operator>{_COMPARISON}|:|~)\s*+",
    re.DOTALL,
)
_FIELD_HEAD = re.compile(r"(tool-error|repeated-call|[A-Za-z_]++):")
# The pieces of a list of alternatives: quoted text, bare text, a comma, or a quote that is not closed.
_PIECE = re.compile(rf'{_QUOTED}|[^",]++|,|"', re.DOTALL)
_TEXT_PIECE = re.compile(rf'{_QUOTED}|(?:[^",]|(?<=\d),(?=\d))++|,|"', re.DOTALL)
_QUOTED_CHARACTER = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\[\\\"*]|.", re.DOTALL)
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_NEEDS_NO_QUOTES = re.compile(r'[^\s",*\\/=][^\s",*\\]*')


class QueryError(UserError):
    """A mistake in a filter. Its message underlines the `span` of the filter that is at fault."""

    def __init__(self, query: str, span: tuple[int, int], cause: str) -> None:
        start, end = span
        super().__init__(f"bad filter: {cause}\n  {query}\n  {' ' * start}{'^' * (end - start)}")
        self.span = span
        self.cause = cause


@dataclass(frozen=True)
class Term:
    """One condition of a filter, such as `metric:accuracy` or `-output.length>200`."""

    field: str
    """What the term tests: one of FIELDS, TEXT_FIELDS or COUNTS, "meta", "value", or "text" for all text."""
    operator: str = ":"
    """How the term tests it: a colon, a comparison, REGEX or WHOLE_WORDS."""
    key: str = ""
    """The metadata key, or the path to a field of the text."""
    aspect: str = ""
    """The property of a text that is tested in place of its content: "length", or "has" for its shapes."""
    patterns: tuple[Pattern, ...] = ()
    """The alternatives that were typed, separated by commas. A numeric term has `numbers` instead."""
    numbers: tuple[float, ...] = ()
    negated: bool = False
    span: tuple[int, int] = (0, 0)
    """Where the term starts and ends in the filter's text."""

    @property
    def reads_text(self) -> bool:
        return self.field in ("text", *TEXT_FIELDS)

    @property
    def reads_transcripts(self) -> bool:
        return bool(self.agent_words) or self.field in (*AGENT_FIELDS, *COUNTS)

    @property
    def agent_words(self) -> list[str]:
        """Those of AGENT_WORDS that an `is:` term asks for."""
        return list(filter(name_matcher(self.patterns), AGENT_WORDS)) if self.field == "is" else []

    @property
    def exact(self) -> list[str]:
        """The term's alternatives that have no wildcard."""
        return [pattern[0] for pattern in self.patterns if len(pattern) == 1]


@dataclass(frozen=True)
class Query:
    """A parsed filter."""

    text: str
    clauses: tuple[tuple[Term, ...], ...]
    """The terms, grouped by OR. An item is kept if at least one term of every clause holds."""
    connectives: tuple[str, ...] = ()
    """The CONNECTIVES that the filter uses."""

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(term for clause in self.clauses for term in clause)

    @property
    def needs_parent(self) -> bool:
        return self._asks_for(DIFF_WORDS)

    @property
    def needs_edits(self) -> bool:
        return self._asks_for(("edited",))

    @property
    def needs_history(self) -> bool:
        return self._asks_for(PATTERNS)

    def _asks_for(self, flags: tuple[str, ...]) -> bool:
        """Whether an `is:` term names any of these flags."""
        return any(word in flags for term in self.terms if term.field == "is" for word in term.exact)

    def written(self, term: Term) -> str:
        """Returns a term as the user typed it."""
        return self.text[slice(*term.span)]

    def error(self, term: Term, cause: str) -> QueryError:
        return QueryError(self.text, term.span, cause)


def parse(text: str) -> Query:
    """Returns the query that a filter's text stands for. Raises QueryError if the text has a mistake."""
    clauses: list[list[Term]] = []
    connectives_used: dict[str, None] = {}
    pending_connectives: list[str] = []
    matches = list(_TERM.finditer(text))
    for match in matches:
        word = match.group()
        # A connective that lacks a term to act on is an ordinary word, as in a search for OR, the state of Oregon.
        if word in CONNECTIVES and match is not matches[-1] and (clauses or word == "NOT"):
            connectives_used[word] = None
            pending_connectives.append(word)
            continue
        try:
            term = _parse_term(word.removeprefix("-"))
        except ValueError as error:
            raise QueryError(text, match.span(), str(error)) from None
        is_negated = (word.startswith("-") + pending_connectives.count("NOT")) % 2 == 1
        if "OR" not in pending_connectives:
            clauses.append([])
        clauses[-1].append(replace(term, negated=is_negated, span=match.span()))
        pending_connectives = []
    return Query(text, tuple(map(tuple, clauses)), tuple(connectives_used))


def last_term(text: str) -> str:
    """Returns the term that is still being typed at the end of the text, or "" if there is none."""
    return next((match.group() for match in _TERM.finditer(text) if match.end() == len(text)), "")


def _parse_term(body: str) -> Term:
    """Parses one term, given without its leading minus. Raises ValueError if it has a mistake."""
    if body.startswith("/"):
        if len(body) < 3 or not body.endswith("/"):
            raise ValueError("a /regex/ needs its closing slash; put quotes round a path")
        return _regex_term(Term("text"), body)
    if head := _COMPARISON_HEAD.match(body):
        return _parse_comparison(head, body[head.end() :])
    head = _FIELD_HEAD.match(body)
    if head is None:
        return Term("text", patterns=_parse_patterns(body, "a term", is_text=True))
    name = head[1]
    term = Term(name, patterns=_parse_patterns(body[head.end() :], f"a value after {name}:"))
    if name not in FIELDS:
        known = ", ".join((*FIELDS, *TEXT_FIELDS))
        raise ValueError(f"no such field; try meta.{name}:, quotes for text, or one of {known}")
    if name in WORDS and not set(term.exact) <= set(WORDS[name]):
        or_else = "; for metadata, write meta.label:" if name == "label" else ""
        raise ValueError(f"{name}: takes {', '.join(WORDS[name])}{or_else}")
    return term


def _parse_comparison(head: re.Match[str], value: str) -> Term:
    """Parses a term about a number, metadata or a text field. These take other operators besides the colon."""
    name = head["name"]
    key = head["key"]
    operator = head["operator"].replace("==", "=")
    term = Term(name, operator)
    expected = f"a value after {head.group().strip()}"
    if name in TEXT_FIELDS and key in ("length", "has"):
        term = replace(term, aspect=key)
    elif key is not None:
        term = replace(term, key="*".join(_parse_patterns(key, f"a key after {name}.")[0]))
    if operator == WHOLE_WORDS and (name not in TEXT_FIELDS or term.aspect):
        raise ValueError("~ finds whole words in a text, as in input~refund")
    is_a_number = name == "value" and (operator in ORDERINGS or re.match(r"[-+.\d]|$", value))
    if name == "value" and not is_a_number:
        return replace(term, operator=operator.replace(":", "="), patterns=_parse_patterns(value, expected))
    if is_a_number or name in COUNTS or term.aspect == "length" or operator in ORDERINGS:
        # value=50,100 lists two values, but in a length or a limit such a comma separates thousands.
        takes_thousands = term.aspect == "length" or operator in ORDERINGS
        numbers = _parse_numbers(value, head.group().strip(), takes_thousands)
        return replace(term, operator=operator.replace(":", "="), numbers=numbers)
    if name != "meta" and operator == ":" and not term.aspect and re.fullmatch(_REGEX, value):
        return _regex_term(term, value)
    term = replace(term, patterns=_parse_patterns(value, expected, is_text=name != "meta"))
    if term.aspect == "has" and (operator != ":" or not all("*".join(pattern) in SHAPES for pattern in term.patterns)):
        raise ValueError(f'{name}.has: takes {", ".join(SHAPES)}; for a field of that name, write {name}."has":')
    if operator == WHOLE_WORDS and not all(map(_is_plain_words, term.patterns)):
        raise ValueError(f"~ takes whole words, with no wildcard; for any other text, write {name}:")
    return term


def _is_plain_words(pattern: Pattern) -> bool:
    """Whether a pattern has at least one word, and no wildcard."""
    return len(pattern) == 1 and bool(words_of(folded(pattern[0])))


def _regex_term(term: Term, slashed: str) -> Term:
    source = slashed[1:-1]
    compile_regex(source)  # only so that a bad regex is reported while parsing
    return replace(term, operator=REGEX, patterns=((source,),))


def _parse_numbers(text: str, head: str, takes_thousands: bool) -> tuple[float, ...]:
    is_one_number = takes_thousands and THOUSANDS.fullmatch(text)
    pieces = [text.replace(",", "")] if is_one_number else text.split(",")
    numbers = [as_number(piece) for piece in pieces]
    if None in numbers:
        raise ValueError(f"expected a number, as in {head}{3 if head.startswith(COUNTS) else 0.5}")
    return tuple(number for number in numbers if number is not None)


def _parse_patterns(text: str, expected: str, is_text: bool = False) -> tuple[Pattern, ...]:
    """Parses alternatives that are separated by commas. `expected` says what is missing if there are none.

    In a search for text (`is_text`), a star in quotes is no wildcard, and a comma between digits is part of the number.
    """
    alternatives = []
    pieces = [""]
    is_empty = True
    parts = (_TEXT_PIECE if is_text else _PIECE).findall(text)
    for part in [*parts, ","]:  # the extra comma ends the last alternative
        if part == '"':
            raise ValueError("a quote is not closed")
        if part == ",":
            if not is_empty:
                alternatives.append(tuple(pieces))
            pieces = [""]
            is_empty = True
            continue
        is_empty = False
        is_quoted = part.startswith('"')
        tokens = _QUOTED_CHARACTER.findall(part[1:-1]) if is_quoted else part
        for token in tokens:
            if token == "*" and not (is_text and is_quoted):
                pieces.append("")
            elif len(token) > 2:  # an escape that gives a code point in hexadecimal
                pieces[-1] += chr(int(token[2:], 16))
            else:
                pieces[-1] += token[-1]
    if not alternatives:
        raise ValueError(f"expected {expected}")
    return tuple(alternatives)


def compile_regex(source: str) -> "regex.Pattern[str]":
    """Compiles a user's regex, or raises ValueError. It uses `regex` because `re` has no time limit."""
    # Compiling unrolls counted repeats, and nested ones multiply.
    repeat_counts = re.findall(r"\{(\d+)", source)
    if math.prod(int(count[:10]) or 1 for count in repeat_counts) > limits.REGEX_REPEATS:
        raise ValueError(f"the regex's counted repeats multiply to more than {limits.REGEX_REPEATS:,}")
    try:
        return regex.compile(source, regex.IGNORECASE | regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, LookupError) as error:
        raise ValueError(f"not a regex: {error}") from None


def name_matcher(patterns: Sequence[Pattern]) -> Callable[[str | None], bool]:
    """Returns a test of whether a whole name matches any of the patterns, in any Unicode form."""
    exact = {normal_form(pattern[0]) for pattern in patterns if len(pattern) == 1}
    globs = ["*".join(glob.escape(normal_form(piece)) for piece in pattern) for pattern in patterns if len(pattern) > 1]
    if not globs:
        return lambda name: name is not None and normal_form(name) in exact
    match_glob = re.compile("|".join(map(fnmatch.translate, globs))).match

    def matches(name: str | None) -> bool:
        if name is None:
            return False
        normal = normal_form(name)
        return normal in exact or match_glob(normal) is not None

    return matches


def literal(value: str) -> str:
    """Returns a value as filter text that matches only that value, in printable characters."""
    return value if value.isprintable() and _NEEDS_NO_QUOTES.fullmatch(value) else _quoted(value)


def _quoted(value: str) -> str:
    escaped = re.sub(r'[\\"*]', r"\\\g<0>", value)
    printable = "".join(char if char.isprintable() or ord(char) > 0xFFFF else f"\\u{ord(char):04x}" for char in escaped)
    return f'"{printable}"'


def any_of(start: str, values: Iterable[str]) -> str:
    """Returns the term that matches just these values. `start` is its field and operator, such as `id:`."""
    return start + ",".join(map(literal, values))


def keyed(field: str, key: str) -> str:
    """Returns the start of a term about a metadata key or a field inside a text, such as `meta.locale`."""
    is_reserved = field != "meta" and key in ("length", "has")
    needs_quotes = is_reserved or re.search("[:<>=!~]", key)
    return f"{field}.{_quoted(key) if needs_quotes else literal(key)}"
