"""Fits Markdown into one comment on a pull request. Its lists and tables are written with what matters most first."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from evalglass_tui import limits

_LONGEST_LINE = 4000
_TABLE_HEAD = 2
_FEWEST_ROWS = 20
"""How many rows each table keeps for as long as a list, such as that of the concerns, can be cut instead."""


def as_comment(lines: Iterable[str]) -> str:
    """Returns lines of Markdown as one text within the limit. The ends of tables are left out first, then of lists."""
    blocks = [list(block) for _, block in groupby(lines, key=lambda line: line[:1])]
    whole = "\n".join(line for block in blocks for line in block)
    if _fits(whole):
        return whole
    most = max(map(len, blocks))

    def text(rows: int, entries: int) -> str:
        return "\n".join(line for block in blocks for line in _start_of(block, rows, entries))

    def largest(text_with: Callable[[int], str]) -> int:
        return max(1, bisect_left(range(most + 1), True, key=lambda size: not _fits(text_with(size))) - 1)

    if _fits(text(_FEWEST_ROWS, most)):
        return text(largest(lambda rows: text(rows, most)), most)
    entries = largest(lambda entries: text(_FEWEST_ROWS, entries))
    return text(min(_FEWEST_ROWS, largest(lambda rows: text(rows, entries))), entries)


def _fits(text: str) -> bool:
    """Whether a text is within the limit, even where a character such as an emoji counts as two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2 <= limits.COMMENT_CHARACTERS


def _start_of(block: list[str], rows: int, entries: int) -> Iterator[str]:
    """Yields the first rows of a table or entries of a list, and then says how many more it has."""
    kept = {"|": _TABLE_HEAD + rows, "-": entries}.get(block[0][:1], len(block))
    for line in block[:kept]:
        yield line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " … (cut to fit a comment)"
    if (left_out := len(block) - kept) > 0:
        yield from ("", f"{left_out:,} more are left out, to fit a comment. The same command with `--json` gives all.")
