"""Values as text: counts and lists as they stand in a sentence, and the texts inside nested data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

_MOST_COMPARED = 2000
GAP = "…"
"""What stands for the part of a message that differs from case to case."""


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Returns a count with its noun, as in "1 run" or "2 runs". `nouns` is for an irregular plural."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def three_digits(number: float) -> str:
    """Returns a number with three significant digits, or from a thousand up, whole and with no exponent."""
    return f"{number:,.0f}" if 999.5 <= abs(number) < 1e15 else f"{number:.3g}"


def is_or_are(count: int) -> str:
    return "is" if count == 1 else "are"


def first_few(names: Iterable[object], most: int = 3) -> str:
    """Lists the first names and counts the rest, as in "a, b, c and 4 more"."""
    texts = list(map(str, names))
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def join_with_and(names: Sequence[str]) -> str:
    """Lists all the names, as in "a, b and c"."""
    all_but_last = ", ".join(names[:-1])
    return " and ".join(filter(None, [all_but_last, *names[-1:]]))


def sentence(clause: str) -> str:
    """Gives a clause a capital and a full stop. It must begin with an ordinary word, and not with a name."""
    return clause[:1].upper() + clause[1:].removesuffix(".") + "."


def one_line(text: str, most: int) -> str:
    """Returns the first `most` characters of a text, with each run of white space as one space."""
    return " ".join(text[:most].split())


def texts_in(value: object) -> Iterator[str]:
    """Yields each value inside nested dicts, lists and tuples as text. Keys and None are left out."""
    if isinstance(value, dict | list | tuple):
        children = value.values() if isinstance(value, dict) else value
        for child in children:
            yield from texts_in(child)
    elif value is not None:
        yield str(value)


def shortened(text: str, most: int) -> str:
    """Cuts a text to `most` characters, the last of which is then an ellipsis."""
    return text if len(text) <= most else text[: most - 1] + "…"


def with_gaps_joined(text: str) -> str:
    """Returns a text with one GAP in place of several that only spaces and punctuation part."""
    return re.sub(rf"{GAP}(?:[ ,.;-]*+{GAP})+", GAP, text)


def without_colours(text: str) -> str:
    """Returns a program's output without the terminal codes for colours and for clearing a line."""
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", text)


def suggestion(name: str, known: Iterable[str], least_likeness: float = 0.5) -> str:
    """Returns " Did you mean ...?", to follow an error about a name. Empty if no known name is close."""
    from difflib import get_close_matches  # imported late, since `--help` has no use for it

    spellings = {other.casefold(): other for other in islice(known, _MOST_COMPARED) if 0 < len(other) < 200}
    close = get_close_matches(name.casefold(), list(spellings), 1, least_likeness)
    return f" Did you mean {spellings[close[0]]}?" if close else ""


def as_clauses(sentences: Iterable[str]) -> str:
    """Joins sentences with semicolons, for use inside another sentence."""
    return "; ".join(text[:1].lower() + text[1:].removesuffix(".") for text in sentences)


def words_in_name(name: str) -> list[str]:
    """Returns a name's words in lower case. It splits `errorRate`, `error_rate` and `Error rate` alike."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])", name)]
