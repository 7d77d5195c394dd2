"""The filter language: text to terms, and values back to text."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from evalglass_tui import limits
from evalglass_tui.errors import UserError
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.scores import POOLED, SEVERITIES, STATUSES, VALIDITIES
from evalglass_tui.notes.notebook import LABEL_KINDS, STATES
from evalglass_tui.triage.example_text import SHAPES, words_of
from evalglass_tui.triage.folding import as_number, folded

DIFF_WORDS = ("worse", "lost", "dropped", "better", "regained", "added", "changed", "edited", "duplicate")
WORDS = {
    "status": (*STATUSES, POOLED, *VALIDITIES),
    "severity": SEVERITIES,
    "is": ("failing", "unscored", *STATES, *PATTERNS, *DIFF_WORDS),
    "label": LABEL_KINDS,
}
FIELDS = ("metric", "id", "code", "tag", *WORDS)
TEXT_FIELDS = ("input", "output", "reference", "context")
ORDERINGS = ("<", "<=", ">", ">=")
CONNECTIVES = ("OR", "AND", "NOT")
REGEX, WHOLE_WORDS = "/", "~"

Pattern = tuple[str, ...]
"""The literal pieces between wildcards."""

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_KEY = rf'{_QUOTED}|[^\s:"<>=!~]*+'
_COMPARISON = "<=|>=|!=|==|<|>|="
_TEXT_FIELD = "|".join(TEXT_FIELDS)
_REGEX = r"/(?:[^/\\]|\\.)++/"
_TERM = re.compile(
    rf"-?(?:(?:{_TEXT_FIELD})(?:\.(?:{_KEY}))?:)?{_REGEX}(?!\S)"
    rf"|(?:-?(?:value|(?:meta|{_TEXT_FIELD})\.(?:{_KEY}))\s*+(?:{_COMPARISON})\s++)?"
    rf"(?:-?(?:value|(?:meta|{_TEXT_FIELD})\.(?:{_KEY}))\s++(?={_COMPARISON}))?"
    rf'(?:{_QUOTED}|[^\s"])++(?:".*)?|".*',
    re.DOTALL,
)
_HEAD = re.compile(
    rf"(?P<name>(?:meta|{_TEXT_FIELD})(?=\.)|value|{_TEXT_FIELD})(?:\.(?P<key>{_KEY}))?\s*+(?P<operator>{_COMPARISON}|:|~)\s*+",
    re.DOTALL,
)
_OTHER_HEAD = re.compile(r"([A-Za-z_]++):")
_PIECE = re.compile(rf'{_QUOTED}|[^",]++|,|"', re.DOTALL)
_TEXT_PIECE = re.compile(rf'{_QUOTED}|(?:[^",]|(?<=\d),(?=\d))++|,|"', re.DOTALL)
_IN_QUOTES = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\[\\\"*]|.", re.DOTALL)
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_BARE = re.compile(r'[^\s",*\\/=][^\s",*\\]*')


class QueryError(UserError):
    def __init__(self, query: str, span: tuple[int, int], cause: str) -> None:
        start, end = span
        super().__init__(f"bad filter: {cause}\n  {query}\n  {' ' * start}{'^' * (end - start)}")
        self.span = span
        self.cause = cause


@dataclass(frozen=True)
class Term:
    field: str
    """One of FIELDS or TEXT_FIELDS, or meta, value or text."""
    operator: str = ":"
    """A colon, a comparison, REGEX or WHOLE_WORDS."""
    key: str = ""
    """The metadata key, or the path to a field of the text."""
    aspect: str = ""
    """Of a text: `length`, or `has` for its shapes."""
    patterns: tuple[Pattern, ...] = ()
    numbers: tuple[float, ...] = ()
    negated: bool = False
    span: tuple[int, int] = (0, 0)

    @property
    def reads_text(self) -> bool:
        return self.field in ("text", *TEXT_FIELDS)

    @property
    def exact(self) -> list[str]:
        """Its alternatives that have no wildcard."""
        return [pattern[0] for pattern in self.patterns if len(pattern) == 1]


@dataclass(frozen=True)
class Query:
    text: str
    clauses: tuple[tuple[Term, ...], ...]
    """Each must hold, through any one of its terms."""
    connectives: tuple[str, ...] = ()
    """Those of CONNECTIVES that it uses."""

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
        return any(word in flags for term in self.terms if term.field == "is" for word in term.exact)

    def written(self, term: Term) -> str:
        return self.text[slice(*term.span)]

    def error(self, term: Term, cause: str) -> QueryError:
        return QueryError(self.text, term.span, cause)


def parse(text: str) -> Query:
    clauses: list[list[Term]] = []
    used: dict[str, None] = {}
    before: list[str] = []
    matches = list(_TERM.finditer(text))
    for match in matches:
        word = match.group()
        # With no term on a side, as in a search for the state of Oregon, it is only a word.
        if word in CONNECTIVES and match is not matches[-1] and (clauses or word == "NOT"):
            used[word] = None
            before.append(word)
            continue
        try:
            term = _term(word.removeprefix("-"))
        except ValueError as error:
            raise QueryError(text, match.span(), str(error)) from None
        is_negated = (word.startswith("-") + before.count("NOT")) % 2 == 1
        if "OR" not in before:
            clauses.append([])
        clauses[-1].append(replace(term, negated=is_negated, span=match.span()))
        before = []
    return Query(text, tuple(map(tuple, clauses)), tuple(used))


def last_term(text: str) -> str:
    """The term that is still being typed at the end of the text."""
    return next((match.group() for match in _TERM.finditer(text) if match.end() == len(text)), "")


def _term(body: str) -> Term:
    if body.startswith("/"):
        if len(body) < 3 or not body.endswith("/"):
            raise ValueError("a /regex/ needs its closing slash; put quotes round a path")
        return _regex_term(Term("text"), body)
    if head := _HEAD.match(body):
        return _compared_term(head, body[head.end() :])
    head = _OTHER_HEAD.match(body)
    if head is None:
        return Term("text", patterns=_patterns(body, "a term", is_text=True))
    name = head[1]
    term = Term(name, patterns=_patterns(body[head.end() :], f"a value after {name}:"))
    if name not in FIELDS:
        known = ", ".join((*FIELDS, *TEXT_FIELDS))
        raise ValueError(f"no such field; try meta.{name}:, quotes for text, or one of {known}")
    if name in WORDS and not set(term.exact) <= set(WORDS[name]):
        or_else = "; for metadata, write meta.label:" if name == "label" else ""
        raise ValueError(f"{name}: takes {', '.join(WORDS[name])}{or_else}")
    return term


def _compared_term(head: re.Match[str], value: str) -> Term:
    """For `value`, metadata and the text fields, which take more than a colon."""
    name = head["name"]
    key = head["key"]
    operator = head["operator"].replace("==", "=")
    term = Term(name, operator)
    wanted = f"a value after {head.group().strip()}"
    if name in TEXT_FIELDS and key in ("length", "has"):
        term = replace(term, aspect=key)
    elif key is not None:
        term = replace(term, key="*".join(_patterns(key, f"a key after {name}.")[0]))
    if operator == WHOLE_WORDS and (name not in TEXT_FIELDS or term.aspect):
        raise ValueError("~ finds whole words in a text, as in input~refund")
    if name == "value" or term.aspect == "length" or operator in ORDERINGS:
        # value=50,100 lists two values, but no length or limit is meant so.
        numbers = _numbers(value, head.group().strip(), term.aspect == "length" or operator in ORDERINGS)
        return replace(term, operator=operator.replace(":", "="), numbers=numbers)
    if name != "meta" and operator == ":" and not term.aspect and re.fullmatch(_REGEX, value):
        return _regex_term(term, value)
    term = replace(term, patterns=_patterns(value, wanted, is_text=name != "meta"))
    if term.aspect == "has" and (operator != ":" or not all("*".join(one) in SHAPES for one in term.patterns)):
        raise ValueError(f'{name}.has: takes {", ".join(SHAPES)}; for a field of that name, write {name}."has":')
    if operator == WHOLE_WORDS and not all(len(one) == 1 and words_of(folded(one[0])) for one in term.patterns):
        raise ValueError(f"~ takes whole words, with no wildcard; for any other text, write {name}:")
    return term


def _regex_term(term: Term, slashed: str) -> Term:
    compile_regex(slashed[1:-1])
    return replace(term, operator=REGEX, patterns=((slashed[1:-1],),))


def _numbers(text: str, head: str, takes_thousands: bool) -> tuple[float, ...]:
    is_one = takes_thousands and THOUSANDS.fullmatch(text)
    numbers = [as_number(piece) for piece in ([text.replace(",", "")] if is_one else text.split(","))]
    if None in numbers:
        raise ValueError(f"expected a number, as in {head}0.5")
    return tuple(number for number in numbers if number is not None)


def _patterns(text: str, wanted: str, is_text: bool = False) -> tuple[Pattern, ...]:
    """In a search for text, a star in quotes is a star, and a comma between digits is part of the number."""
    alternatives = []
    pieces = [""]
    empty = True
    for part in [*(_TEXT_PIECE if is_text else _PIECE).findall(text), ","]:
        if part == '"':
            raise ValueError("a quote is not closed")
        if part == ",":
            if not empty:
                alternatives.append(tuple(pieces))
            pieces = [""]
            empty = True
            continue
        empty = False
        is_quoted = part.startswith('"')
        for token in _IN_QUOTES.findall(part[1:-1]) if is_quoted else part:
            if token == "*" and not (is_text and is_quoted):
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
    return value if value.isprintable() and _BARE.fullmatch(value) else _quoted(value)


def _quoted(value: str) -> str:
    escaped = re.sub(r'[\\"*]', r"\\\g<0>", value)
    return '"' + "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in escaped) + '"'


def keyed(field: str, key: str) -> str:
    """The start of a term about a metadata key, or about a field inside a text."""
    is_reserved = field != "meta" and key in ("length", "has")
    return f"{field}.{_quoted(key) if is_reserved or re.search('[:<>=!~]', key) else literal(key)}"
