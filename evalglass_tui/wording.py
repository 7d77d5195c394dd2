"""Values as text: counts and lists as they stand in a sentence, and the texts inside nested data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

_MOST_COMPARED = 2000


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def is_or_are(count: int) -> str:
    return "is" if count == 1 else "are"


def first_few(names: Iterable[object], most: int = 3) -> str:
    texts = list(map(str, names))
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sentence(clause: str) -> str:
    """For a clause that begins with an ordinary word, and not with a name."""
    return clause[:1].upper() + clause[1:].removesuffix(".") + "."


def one_line(text: str, most: int) -> str:
    """Its first `most` characters, with each run of white space as one space."""
    return " ".join(text[:most].split())


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from texts_in(child)
    elif value is not None:
        yield str(value)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def without_colours(text: str) -> str:
    """Of a program's output, from which the terminal codes for colours and for clearing a line are removed."""
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", text)


def suggestion(name: str, known: Iterable[str], least_likeness: float = 0.5) -> str:
    """A sentence to follow an error about the name, with a space before it. Empty if no known name is close."""
    from difflib import get_close_matches  # `--help` has no use for it

    spelled = {one.casefold(): one for one in islice(known, _MOST_COMPARED) if 0 < len(one) < 200}
    close = get_close_matches(name.casefold(), list(spelled), 1, least_likeness)
    return f" Did you mean {spelled[close[0]]}?" if close else ""


def as_clauses(sentences: Iterable[str]) -> str:
    """Joins sentences with semicolons, for use inside another sentence."""
    return "; ".join(one[:1].lower() + one[1:].removesuffix(".") for one in sentences)
