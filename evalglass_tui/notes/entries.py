"""A line of the notes file, and which lines are in force."""

import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

FORMAT = "evalglass-tui.note/1"
USUAL_TAGS = ("bug", "bad-gold", "bad-evaluator", "flaky")
PASS, FAIL = "pass", "fail"

Kind = Literal["tag", "note", "label", "clear", "undo"]


class Subject(NamedTuple):
    """What an entry is about, in ids and digests. A digest is None where the text is not known."""

    id: str
    is_row_number: bool
    input: str | None
    output: str | None
    run: str
    """Of the run, and of the example's place in it."""
    series: str | None = None
    """The logs of several tasks and models can share one notes file."""
    traits: tuple[str, ...] = ()
    twins: tuple[str, ...] = ()
    """With the traits, what finds the example again under a new id. Both are filled in only for writing."""


class ImportedSample(msgspec.Struct, frozen=True):
    """An import of which the user said that it was drawn at random."""

    name: str
    size: Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
    """How many examples it had, with or without a label."""
    population: Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
    """How many the run had."""


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: str
    entry: str
    """A random name, by which a later entry takes this one's place."""
    time: str
    id: str
    metric: str | None = None
    """None for a tag or a note on the whole example."""
    kind: Kind
    value: str = ""
    drawn: bool = False
    """The labelling flow drew the item at random."""
    sample: ImportedSample | None = None
    saw_score: bool = False
    """The label changed an earlier one, or was given in the flow with the score in view."""
    replaces: tuple[str, ...] = ()
    is_row_number: bool = False
    input: str | None = None
    output: str | None = None
    run: str
    series: str | None = None
    traits: tuple[str, ...] = ()
    twins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.kind == "label" and (self.value not in (PASS, FAIL) or self.metric is None):
            raise ValueError("a label needs a metric, and is pass or fail")

    @staticmethod
    def from_fields(fields: Any) -> "Entry":
        """Returns the entry that a decoded line holds. Raises ValueError if it holds none."""
        try:
            return msgspec.convert(fields, Entry)
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None

    def as_fields(self) -> Any:
        return msgspec.to_builtins(self)


def new_entry(
    subject: Subject,
    metric: str | None,
    kind: Kind,
    value: str = "",
    replaces: Iterable[Entry] = (),
    **of_label: Any,
) -> Entry:
    return Entry(
        format=FORMAT,
        entry=secrets.token_hex(8),
        time=datetime.now(UTC).isoformat(timespec="microseconds"),
        metric=metric,
        kind=kind,
        value=value,
        **of_label,
        replaces=tuple(sorted({entry.entry for entry in replaces})),
        **subject._asdict(),
    )


def undoing(entry: Entry) -> Entry:
    subject = Subject(entry.id, entry.is_row_number, entry.input, entry.output, entry.run, entry.series)
    return new_entry(subject, entry.metric, "undo", replaces=[entry])


def in_force(entries: Iterable[Entry]) -> list[Entry]:
    """The tags, notes and labels that stand, oldest first, whatever the order of the lines and their repeats.

    An entry names those that it replaces, so a wrong clock cannot bring one back. An undone entry replaces nothing.
    """
    distinct = set(entries)
    undone = {name for entry in distinct if entry.kind == "undo" for name in entry.replaces}
    done = [entry for entry in distinct if entry.kind != "undo" and entry.entry not in undone]
    replaced = {name for entry in done for name in entry.replaces}
    standing = (entry for entry in done if entry.kind != "clear" and entry.entry not in replaced)
    return sorted(standing, key=lambda entry: (entry.time, entry.entry, entry.value, entry.id))


def tag_name(typed: str) -> str:
    """In lower case, with hyphens between words, so that one tag has one spelling and needs no quotes in a filter."""
    return re.sub(r"""[\s,;"'\[\]]+""", "-", typed.casefold()).strip("-")
