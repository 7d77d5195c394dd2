"""How two values differ: by word for text, and by key for JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from rich.text import Text

from evalglass_tui.json_codec import as_text, readable_json
from evalglass_tui.present.blocks import Block, Divisible, Piece, ViewState
from evalglass_tui.present.json_text import free_form
from evalglass_tui.present.layout import InField, Labelled, SideBySide, bullet, facts, section, spaced, stack
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.conversation import readable, turns
from evalglass_tui.present.scores.fields import is_one_line, under_heading
from evalglass_tui.present.scores.invisible import Names, about_types, is_same, kind_of
from evalglass_tui.present.scores.word_diff import word_diff
from evalglass_tui.present.text import blanks_shown, line
from evalglass_tui.triage.example_text import decoded
from evalglass_tui.triage.media import without_media

_MOST_KEYS = 60
_MOST_DIFFERENCES = 20
_SIDE_BY_SIDE = 90
_ABSENT = object()


class _Leaf(NamedTuple):
    path: str
    first: Any
    second: Any


def compared(names: Names, first: Any, second: Any, fields: tuple[str, str] = ("", "")) -> Piece:
    """`fields` says what each side is to a search, such as `output`."""
    if is_same(first, second):
        title = line((names[0], "heading"), (f"  same as the {names[1].lower()}", "muted"))
        return InField(" ".join(fields), section(title, readable(first)))
    parsed = decoded(first), decoded(second)
    if all(isinstance(side, dict | list) for side in parsed):
        return _structures(names, (first, second), parsed, fields)
    if any(isinstance(side, dict | list) for side in (first, second)) or None in (first, second):
        types = None if None in (first, second) else _kinds(names, first, second)
        return stack(types, _both(names, (readable(first), readable(second)), fields))
    return _as_scalars(names, first, second, fields)


def _as_scalars(names: Names, first: Any, second: Any, fields: tuple[str, str]) -> Piece:
    *sides, notes = _scalars(names, first, second)
    if not (is_one_line(first) and is_one_line(second)):
        return stack(difference_notes(notes), _both(names, sides, fields))
    headings = (name.ljust(max(map(len, names))) for name in names)
    rows = (
        InField(f, under_heading(h, side, is_inline=True)) for h, side, f in zip(headings, sides, fields, strict=True)
    )
    return stack(*rows, difference_notes(notes))


def _both(names: Names, sides: Iterable[Piece], fields: tuple[str, str]) -> Piece:
    return SideBySide([InField(f, section(name, side)) for name, side, f in zip(names, sides, fields, strict=True)])


def difference_notes(sentences: Iterable[str]) -> Piece:
    return stack(*(bullet(("≠", "warn"), (sentence, "warn")) for sentence in sentences if sentence))


def _scalars(names: Names, first: Any, second: Any) -> tuple[Piece, Piece, list[str]]:
    if note := about_types(names, first, second):
        texts = (without_media(readable_json(side)) for side in (first, second))
        old, new = (Passage(t, [Mark(0, len(t), style)]) for t, style in zip(texts, ("removed", "added"), strict=True))
        return old, new, [note]
    old, new, notes = word_diff(names, as_text(first), as_text(second))
    return old if old.text else readable(""), new if new.text else readable(""), notes


def _kinds(names: Names, first: Any, second: Any) -> Piece:
    """None if they are of one kind."""
    kinds = [kind_of(side) if decoded(side) is side else "text that holds JSON" for side in (first, second)]
    words = f"The {names[0].lower()} is {kinds[0]}, and the {names[1].lower()} is {kinds[1]}."
    return None if kinds[0] == kinds[1] else line((words, "muted"))


def _structures(names: Names, given: tuple[Any, Any], parsed: tuple[Any, Any], fields: tuple[str, str]) -> Piece:
    """`parsed` has the JSON that a side which was given as text holds."""
    types = _kinds(names, *given)
    if is_same(*parsed) and types is None:
        *sides, notes = word_diff(names, *given)
        return stack(
            difference_notes(["The JSON is the same, but it is written differently.", *notes]),
            _both(names, sides, fields),
        )
    if is_same(*parsed):
        return _as_scalars(names, *given, fields)
    leaves = list(islice(_leaves(*parsed, with_equal=True), _MOST_KEYS + 1))
    if len(leaves) <= _MOST_KEYS and not any(map(turns, parsed)):
        return stack(_ByKey(names, leaves, fields), types)
    leaves = list(islice(_leaves(*parsed, with_equal=False), _MOST_DIFFERENCES + 1))
    in_full = _both(names, map(readable, parsed), fields)
    which = f"the first {_MOST_DIFFERENCES} differences" if len(leaves) > _MOST_DIFFERENCES else "all the differences"
    rest = line((f"These are {which}. Both sides follow in full.", "muted"))
    return spaced(stack(_ByKey(names, leaves[:_MOST_DIFFERENCES], fields), rest, types), in_full)


def _leaves(first: Any, second: Any, with_equal: bool, path: str = "") -> Iterator[_Leaf]:
    if not with_equal and is_same(first, second):
        return
    if isinstance(first, dict) and isinstance(second, dict) and (first or second):
        for key in first | second:
            name = key if key and key == key.strip() and key.isprintable() else f"“{blanks_shown(key)}”"
            inner = f"{path}.{name}" if path else name
            yield from _leaves(first.get(key, _ABSENT), second.get(key, _ABSENT), with_equal, inner)
    elif isinstance(first, list) and isinstance(second, list) and not is_same(first, second):
        for index, pair in enumerate(zip_longest(first, second, fillvalue=_ABSENT)):
            yield from _leaves(pair[0], pair[1], with_equal, f"{path}[{index}]")
    else:
        yield _Leaf(path, first, second)


def _value(value: Any) -> Piece:
    return Passage(readable_json(value)) if value is None or value == "" else free_form(value)


@dataclass(frozen=True)
class _ByKey(Divisible):
    """Differing keys first, then those on one side only, then the equal ones."""

    names: Names
    leaves: list[_Leaf]
    fields: tuple[str, str]

    def blocks(self, reading: ViewState, width: int) -> list[Block]:
        is_wide = width >= _SIDE_BY_SIDE
        leaves = sorted(self.leaves, key=lambda leaf: (is_same(leaf.first, leaf.second), _ABSENT in leaf))
        rows = [self._row(leaf, is_wide) for leaf in leaves]
        if is_wide:
            headings = SideBySide([line((name, "heading")) for name in self.names], least_width=1)
            return Labelled([(Text(), headings), *rows]).blocks(reading, width)
        title = line((f"{self.names[0]} against {self.names[1].lower()}", "heading"))
        return stack(title, Labelled(rows)).blocks(reading, width)

    def _row(self, leaf: _Leaf, is_wide: bool) -> tuple[Text, Piece]:
        path, *values = leaf
        same = is_same(*values)
        notes: list[str] = []
        mark = ("=", "muted") if same else ("±", "warn") if _ABSENT in values else ("≠", "bad")
        if same or _ABSENT in values or any(isinstance(value, dict | list) for value in values):
            sides = [None if value is _ABSENT else _value(value) for value in values]
            notes = [] if _ABSENT in values else [about_types(self.names, *values)]
        else:
            *sides, notes = _scalars(self.names, *values)
        sides = [side and InField(field, side) for side, field in zip(sides, self.fields, strict=True)]
        labels = [name.lower().ljust(max(map(len, self.names))) for name in self.names]
        if is_wide:
            body: Piece = SideBySide([side or line(("absent", "muted")) for side in sides], least_width=1)
        elif same:
            body = facts([("both".ljust(len(labels[0])), InField(" ".join(self.fields), _value(values[0])))])
        else:
            body = facts(zip(labels, sides, strict=True))
        return line(mark, f" {path}"), stack(body, difference_notes(notes))
