"""Finds the credentials in examples, and finds them again where they are cut, split or quoted without their name.

An example is evidence, and is often prose or code. So less is taken for a credential than in a setting or an error.
"""

import re
import string
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import Any

from evalglass_tui.privacy import CREDENTIAL_BY_SHAPE, NAME_APART_FROM_ITS_VALUE, is_secret_name

_SHORTEST = 6
"""A shorter value, such as a number or `true`, would be found in too many other places."""
_SHORTEST_RANDOM = 16
_LONGEST = 4000
_PIECE = 10
_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # `lower` can change a text's length

_ALWAYS_SECRET = re.compile(
    r"((api|access|secret|private)[ _-]?key|(api|access|auth|bearer|refresh|session)[ _-]?token"
    r"|(client|app|api|jwt|webhook)[ _-]?secret|pass(wd|word|phrase|code)|pwd)s?$",
    re.IGNORECASE,
)
_SECRET_UNLESS_WORDS = re.compile(r"(secret|authori[sz]ation|credential|cookie)s?$", re.IGNORECASE)
_WORDS = re.compile(r"(?!(?:Basic|Token) \S++$)(?:[^\W\d]|[ ,.'-])++|\S++ \S++ .*+")
_TURN_OF_A_RANDOM_WORD = re.compile(r"[A-Za-z]\d|[a-z][A-Z]")

# Every repeat is bounded or cannot backtrack, since a run's text is untrusted.
_NAME = re.compile(
    r"""(?<![\w.-])(?P<name>(?i:(?:api|access|secret|private|auth|client)[ ])?[\w.-]{1,80}+)"""
    r"""(?=[\\"'`*\]]{0,4}+(?::[ ]?str)?[ \t]{0,40}+(?P<sign>=>|:=|[:=|]|(?<=[ ])is:?(?=\s))|(?P<blank>[ ]))"""
)
_VALUE = re.compile(
    r"""[\s*\[]{0,40}+(?:\\?(?P<quote>["'`])(?![\s),])(?P<quoted>(?:(?!(?P=quote))[^\n\\]){1,4000}+)\\?(?P=quote)"""
    r"""|(?P<bare>(?:Basic |Token )?(?:(?![&;]\w++=|\\n)[^\s"'`]){1,500}+))"""
)
_CODE = re.compile(r"[A-Za-z_.]++[(\[].*+|(?:\$[{(]|%\(|\{).*+|<[\w-]++>?|\$[A-Z_]++|\**+")
"""A value that is a call, a look-up or a placeholder."""
_VARIABLE = re.compile(r"[A-Za-z]*+[_.][A-Za-z_.]++")
_MORE_PROSE = re.compile(r",? [^\W\d]")


def credentials_in(value: Any, name: str = "", harmless_names: Container[str] = ()) -> Iterator[str]:
    """Yields the credentials in a text, or at any depth of nested data. `name` is the key that it stands under."""
    if isinstance(value, dict):
        for key, part in value.items():
            is_telling = isinstance(key, str) and key not in harmless_names and is_secret_name(key)
            yield from credentials_in(part, key if is_telling else name, harmless_names)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from credentials_in(part, name, harmless_names)
    elif isinstance(value, str):
        named = [(name, value[:_LONGEST]), *_named_values(value)]
        yield from (text for key, text in named if key not in harmless_names and _is_credential(key, text))
        for match in CREDENTIAL_BY_SHAPE.finditer(value):
            is_query = value.endswith(("?", "&"), 0, match.start())
            if not (is_query or re.fullmatch(r"(?i:bearer) [a-z]++\.?", match[0])):
                yield match[0]


def _named_values(text: str) -> Iterator[tuple[str, str]]:
    """Yields each name in a text that hints at a credential, with the value that it is given."""
    for pattern in NAME_APART_FROM_ITS_VALUE:
        yield from ((match["name"], match["value"]) for match in pattern.finditer(text))
    for named in _NAME.finditer(text):
        name = named["name"]
        sign = named["sign"] and named["sign"].replace("is:", ":")
        if not ((sign or name.startswith("--")) and is_secret_name(name)):
            continue
        given = _VALUE.match(text, named.end("sign" if sign else "blank"))
        if given and given["quoted"]:
            yield name, given["quoted"]
        elif given:
            bare = given["bare"].rstrip(".,;:)]}*|\\")
            if sign == "is":  # as in "the password is incorrect"
                is_prose = bool(_WORDS.fullmatch(bare.rstrip("!?"))) and "*" not in given[0]
            else:
                goes_on = _MORE_PROSE.match(text, given.start("bare") + len(bare)) is not None
                is_prose = sign == ":" and bare.isalpha() and goes_on
            is_variable = bare.lower() == name.lower() or (_VARIABLE.fullmatch(bare) and is_secret_name(bare))
            if not (is_prose or is_variable or _CODE.fullmatch(given["bare"].rstrip(".,;:)"))):
                yield name, bare


def _is_credential(name: str, value: str) -> bool:
    """Whether a value is a credential. The less that its name says so, the more the value has to look like one."""
    if not (name and is_secret_name(name)):
        return False
    if _ALWAYS_SECRET.search(name) or (_SECRET_UNLESS_WORDS.search(name) and not _WORDS.fullmatch(value)):
        return True
    return looks_random(value)


def looks_random(value: str) -> bool:
    """Whether a value is too long and too mixed to be anything but itself, wherever it is found."""
    is_one_word = len(value) >= _SHORTEST_RANDOM and re.fullmatch(r"(?=\D*+\d)[\w+/=.~-]++", value)
    return bool(is_one_word) and len(_TURN_OF_A_RANDOM_WORD.findall(value)) > 2


class Credentials:
    """Known credentials. Any stretch of one is recognised, in either letter case."""

    def __init__(self) -> None:
        self.values: set[str] = set()
        self._pieces_by_size: dict[int, set[str]] = defaultdict(set)

    def learn(self, values: Iterable[str]) -> None:
        for value in map(str.strip, values):
            if len(value) >= _SHORTEST and value not in self.values:
                self.values.add(value)
                size = min(len(value), _PIECE)
                folded = value.translate(_LOWER_CASE)
                self._pieces_by_size[size].update(folded[at : at + size] for at in range(len(folded) - size + 1))

    def places_in(self, text: str) -> Iterator[tuple[int, int]]:
        """Yields the start and end of each stretch of a text that is part of a known credential. They may overlap."""
        folded = text.translate(_LOWER_CASE) if self.values else ""
        for size, pieces in self._pieces_by_size.items():
            yield from ((at, at + size) for at in range(len(folded) - size + 1) if folded[at : at + size] in pieces)
