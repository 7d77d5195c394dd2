"""A title for some messages: what they all share, with a gap wherever they differ."""

from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from evalglass_tui.triage.example_text import UNSPACED
from evalglass_tui.wording import one_line

GAP = "…"
_MOST_COMPARED = 60
_LONGEST = 300
_FEWEST_SHARED = 6
# Numbers, ids and paths are one token each, so that no piece of one survives.
_PART = rf"[\w--[{UNSPACED}]]++"
_TOKEN = regex.compile(rf"{_PART}(?:[-.,:/@]{_PART})*+|.", regex.V1)
_RUN_OF_GAPS = regex.compile(rf"{GAP}(?:[ ,.;-]*+{GAP})+")


def shared_title(messages: Sequence[str]) -> str:
    """The messages must be distinct. It is empty if they share too little to name them by."""
    if len(messages) < 2:
        return "".join(messages)
    compared = messages[:: -(-len(messages) // _MOST_COMPARED)]
    shared, *others = map(_tokens, compared)
    if len(compared) < len(messages):  # a number that these share may differ in those that were passed over
        shared = [GAP if any(map(str.isdigit, token)) else token for token in shared]
    for tokens in others:
        changes = SequenceMatcher(None, shared, tokens, autojunk=False).get_opcodes()
        shared = [t for kind, start, end, *_ in changes for t in (shared[start:end] if kind == "equal" else GAP)]
    title = _RUN_OF_GAPS.sub(GAP, "".join(shared))
    return title if sum(map(str.isalpha, title)) >= min(_FEWEST_SHARED, _fewest_letters(compared) or 1) else ""


def _tokens(message: str) -> list[str]:
    text = one_line(message, 4 * _LONGEST)
    tokens = _TOKEN.findall(text[:_LONGEST])
    return [*tokens[:-1], GAP] if len(text) > _LONGEST else tokens


def _fewest_letters(messages: Sequence[str]) -> int:
    return min(sum(map(str.isalpha, message[:_LONGEST])) for message in messages)
