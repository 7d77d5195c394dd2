"""Markdown in which a run's text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evalglass_tui.present.text import safe

# An underscore inside a word is plain, and a colon or a dot only where it could start a link or an emoji.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$!#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def markdown_text(text: str) -> str:
    """For use inside a line. A word joiner after @ and # keeps a forge from making mentions and links of them."""
    return re.sub("[@#]", "\\g<0>&#8288;", _ACTIVE.sub(r"\\\g<0>", safe(text)))


def markdown_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield from ("", f"| {' | '.join(titles)} |", "|---" * len(titles) + "|")
    yield from (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)


def markdown_list(title: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield from ("", f"**{title}**", "") if title else ("",)
        yield from (f"- {markdown_text(entry)}" for entry in entries)
