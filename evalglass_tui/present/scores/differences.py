"""How two values differ: by word for text, and by key for JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from rich.text import Text

from evalglass_tui.json_codec import as_text, readable_json
from evalglass_tui.present.blocks import Adaptive, Piece
from evalglass_tui.present.json_text import json_piece
from evalglass_tui.present.layout import InField, Labelled, SideBySide, bullet, facts, section, spaced, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.present.scores.fields import is_one_line, under_heading
from evalglass_tui.present.scores.invisible import Names, is_same, kind_of, type_difference
from evalglass_tui.present.scores.word_diff import word_diff
from evalglass_tui.present.text import line, with_visible_blanks
from evalglass_tui.triage.example_text import decode_if_json
from evalglass_tui.triage.media import without_media
from evalglass_tui.triage.transcripts.messages import messages_of

_MOST_KEYS = 60
_MOST_DIFFERENCES = 20
_SIDE_BY_SIDE_WIDTH = 90
_ABSENT = object()


class _Leaf(NamedTuple):
    """The two sides' values at one path into their JSON. A side that lacks the path has _ABSENT."""

    path: str
    first: Any
    second: Any


def comparison_detail(names: Names, first: Any, second: Any, fields: tuple[str, str] = ("", "")) -> Piece:
    """Returns two values with their differences marked, or the value once if they are the same.

    `fields` says which field each side is to a search, such as `output`.
    """
    if is_same(first, second):
        title = line((names[0], "heading"), (f"  same as the {names[1].lower()}", "muted"))
        return InField(" ".join(fields), section(title, readable(first)))
    parsed = decode_if_json(first), decode_if_json(second)
    if all(isinstance(side, dict | list) for side in parsed):
        return _structure_comparison(names, (first, second), parsed, fields)
    if any(isinstance(side, dict | list) for side in (first, second)) or None in (first, second):
        types = None if None in (first, second) else _kinds_note(names, first, second)
        return stack(types, _side_by_side(names, (readable(first), readable(second)), fields))
    return _scalar_comparison(names, first, second, fields)


def _scalar_comparison(names: Names, first: Any, second: Any, fields: tuple[str, str]) -> Piece:
    """Returns two values compared as text: one above the other if each is one line, and otherwise side by side."""
    *sides, notes = _marked_scalars(names, first, second)
    if not (is_one_line(first) and is_one_line(second)):
        return stack(difference_notes(notes), _side_by_side(names, sides, fields))
    headings = (name.ljust(max(map(len, names))) for name in names)
    rows = (
        InField(field, under_heading(heading, side, is_inline=True))
        for heading, side, field in zip(headings, sides, fields, strict=True)
    )
    return stack(*rows, difference_notes(notes))


def _side_by_side(names: Names, sides: Iterable[Piece], fields: tuple[str, str]) -> Piece:
    columns = zip(names, sides, fields, strict=True)
    return SideBySide([InField(field, section(name, side)) for name, side, field in columns])


def difference_notes(sentences: Iterable[str]) -> Piece:
    """Returns sentences about a difference as a list of warnings. Empty ones are left out."""
    return stack(*(bullet(("≠", "warn"), (sentence, "warn")) for sentence in sentences if sentence))


def _marked_scalars(names: Names, first: Any, second: Any) -> tuple[Piece, Piece, list[str]]:
    """Returns each of two values with its differences marked, and notes on those that cannot be seen."""
    if note := type_difference(names, first, second):
        return _wholly_marked(first, "removed"), _wholly_marked(second, "added"), [note]
    old, new, notes = word_diff(names, as_text(first), as_text(second))
    return old if old.text else readable(""), new if new.text else readable(""), notes


def _wholly_marked(value: Any, style: str) -> Passage:
    text = without_media(readable_json(value))
    return Passage(text, [Mark(0, len(text), style)])


def _kinds_note(names: Names, first: Any, second: Any) -> Piece:
    """Returns a sentence that gives the type of each side, or None if they are of one type."""
    kinds = [kind_of(side) if decode_if_json(side) is side else "text that holds JSON" for side in (first, second)]
    words = f"The {names[0].lower()} is {kinds[0]}, and the {names[1].lower()} is {kinds[1]}."
    return None if kinds[0] == kinds[1] else line((words, "muted"))


def _structure_comparison(
    names: Names, originals: tuple[Any, Any], parsed: tuple[Any, Any], fields: tuple[str, str]
) -> Piece:
    """Returns two objects or lists compared key by key. Of large ones and chats, only differing keys are listed.

    `parsed` is `originals` with each side that is text replaced by the JSON that it holds.
    """
    types = _kinds_note(names, *originals)
    if is_same(*parsed) and types is None:
        *sides, notes = word_diff(names, *originals)
        return stack(
            difference_notes(["The JSON is the same, but it is written differently.", *notes]),
            _side_by_side(names, sides, fields),
        )
    if is_same(*parsed):
        return _scalar_comparison(names, *originals, fields)
    leaves = list(islice(_leaves(*parsed, with_equal=True), _MOST_KEYS + 1))
    if len(leaves) <= _MOST_KEYS and not any(map(messages_of, parsed)):
        return stack(_ByKey(names, leaves, fields), types)
    leaves = list(islice(_leaves(*parsed, with_equal=False), _MOST_DIFFERENCES + 1))
    in_full = _side_by_side(names, map(readable, parsed), fields)
    which = f"the first {_MOST_DIFFERENCES} differences" if len(leaves) > _MOST_DIFFERENCES else "all the differences"
    rest = line((f"These are {which}. Both sides follow in full.", "muted"))
    return spaced(stack(_ByKey(names, leaves[:_MOST_DIFFERENCES], fields), rest, types), in_full)


def _leaves(first: Any, second: Any, with_equal: bool, path: str = "") -> Iterator[_Leaf]:
    """Yields the innermost values of two JSON structures, paired by path. Equal pairs come only with `with_equal`."""
    if not with_equal and is_same(first, second):
        return
    if isinstance(first, dict) and isinstance(second, dict) and (first or second):
        for key in first | second:
            name = key if key and key == key.strip() and key.isprintable() else f"“{with_visible_blanks(key)}”"
            inner = f"{path}.{name}" if path else name
            yield from _leaves(first.get(key, _ABSENT), second.get(key, _ABSENT), with_equal, inner)
    elif isinstance(first, list) and isinstance(second, list) and not is_same(first, second):
        for index, pair in enumerate(zip_longest(first, second, fillvalue=_ABSENT)):
            yield from _leaves(pair[0], pair[1], with_equal, f"{path}[{index}]")
    else:
        yield _Leaf(path, first, second)


def _leaf_value(value: Any) -> Piece:
    return Passage(readable_json(value)) if value is None or value == "" else json_piece(value)


@dataclass(frozen=True)
class _ByKey(Adaptive):
    """A table of two structures by key: differing keys first, then those on one side only, then the equal ones."""

    names: Names
    leaves: list[_Leaf]
    fields: tuple[str, str]

    def at_width(self, width: int) -> Piece:
        is_wide = width >= _SIDE_BY_SIDE_WIDTH
        leaves = sorted(self.leaves, key=lambda leaf: (is_same(leaf.first, leaf.second), _ABSENT in leaf))
        rows = [self._row(leaf, is_wide) for leaf in leaves]
        if is_wide:
            headings = SideBySide([line((name, "heading")) for name in self.names], least_width=1)
            return Labelled([(Text(), headings), *rows])
        title = line((f"{self.names[0]} against {self.names[1].lower()}", "heading"))
        return stack(title, Labelled(rows))

    def _row(self, leaf: _Leaf, is_wide: bool) -> tuple[Text, Piece]:
        path, *values = leaf
        same = is_same(*values)
        notes: list[str] = []
        if same:
            mark = ("=", "muted")
        elif _ABSENT in values:
            mark = ("±", "warn")
        else:
            mark = ("≠", "bad")
        if same or _ABSENT in values or any(isinstance(value, dict | list) for value in values):
            sides = [None if value is _ABSENT else _leaf_value(value) for value in values]
            notes = [] if _ABSENT in values else [type_difference(self.names, *values)]
        else:
            *sides, notes = _marked_scalars(self.names, *values)
        sides = [side and InField(field, side) for side, field in zip(sides, self.fields, strict=True)]
        labels = [name.lower().ljust(max(map(len, self.names))) for name in self.names]
        if is_wide:
            body: Piece = SideBySide([side or line(("absent", "muted")) for side in sides], least_width=1)
        elif same:
            body = facts([("both".ljust(len(labels[0])), InField(" ".join(self.fields), _leaf_value(values[0])))])
        else:
            body = facts(zip(labels, sides, strict=True))
        return line(mark, f" {path}"), stack(body, difference_notes(notes))
