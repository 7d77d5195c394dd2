"""The entries of the notes file, one to a line, and which of them are in force."""

import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from operator import attrgetter
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

FORMAT = "evalglass-tui.note/1"
USUAL_TAGS = ("bug", "bad-gold", "bad-evaluator", "flaky")
PASS, FAIL = "pass", "fail"

Kind = Literal["tag", "note", "label", "clear", "undo"]


class Subject(NamedTuple):
    """The example and output that an entry is about, as ids and digests. A digest is None if the text is not known."""

    id: str
    is_row_number: bool
    """Whether the id is only the example's place in a file, which changes when rows move."""
    input: str | None
    output: str | None
    run: str
    """A digest of the run, and of the example's place in it."""
    series: str | None = None
    """A digest of a log's series, since the logs of several tasks and models can share one notes file."""
    traits: tuple[str, ...] = ()
    """Digests by which the example is found again under a new id. They are filled in only for writing."""
    twins: tuple[str, ...] = ()
    """The traits, in brief, of other examples with the same question. These too are filled in only for writing."""


class ImportedSample(msgspec.Struct, frozen=True):
    """A set of imported examples that the user declared to have been drawn at random."""

    name: str
    size: Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
    """How many examples the import had, with or without a label."""
    population: Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
    """How many examples the run had at the time."""


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, cache_hash=True):
    """One line of the notes file: a tag, note or label, or the clearing or undoing of earlier entries.

    It holds every field of the `Subject` that it is about.
    """

    format: str
    entry: str
    """The entry's random name, by which a later entry can replace it."""
    time: str
    id: str
    metric: str | None = None
    """The metric that it is about, or None for a tag or a note on the whole example."""
    kind: Kind
    value: str = ""
    drawn: bool = False
    """Whether the labelling flow drew the item at random."""
    sample: ImportedSample | None = None
    saw_score: bool = False
    """Whether the label changed an earlier one, or was given in the labelling flow with the score in view."""
    by: str = ""
    """Who gave the label, as git knows them. It is empty for an imported one, or if names are turned off."""
    replaces: tuple[str, ...] = ()
    """The names of the entries that this one replaces, clears or undoes."""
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
    **label_fields: Any,
) -> Entry:
    return Entry(
        format=FORMAT,
        entry=secrets.token_hex(8),
        time=datetime.now(UTC).isoformat(timespec="microseconds"),
        metric=metric,
        kind=kind,
        value=value,
        **label_fields,
        replaces=tuple(sorted({entry.entry for entry in replaces})),
        **subject._asdict(),
    )


def undo_entry(entry: Entry) -> Entry:
    """Returns a new entry that undoes an entry."""
    subject = Subject(entry.id, entry.is_row_number, entry.input, entry.output, entry.run, entry.series)
    return new_entry(subject, entry.metric, "undo", replaces=[entry])


def in_force(entries: Iterable[Entry]) -> list[Entry]:
    """Returns the tags, notes and labels that still stand, oldest first, however the lines are ordered or repeated.

    An entry names those that it replaces, so a wrong clock cannot bring one back. An undone entry replaces nothing.
    """
    distinct = dict.fromkeys(entries)  # in the order of the file, which is quick to sort
    undone = {name for entry in distinct if entry.kind == "undo" for name in entry.replaces}
    done = [entry for entry in distinct if entry.kind != "undo" and entry.entry not in undone]
    replaced = {name for entry in done for name in entry.replaces}
    standing = (entry for entry in done if entry.kind != "clear" and entry.entry not in replaced)
    return sorted(standing, key=attrgetter("time", "entry", "value", "id"))


def samples_by_entry(entries: Iterable[Entry]) -> dict[str, set[ImportedSample]]:
    """Returns, by a label's name, the imported samples that it or any label which it has replaced was in.

    A label names one sample, so an example that is imported with a second would otherwise seem to have left the first.
    """
    labels = {entry.entry: entry for entry in entries if entry.kind == "label"}
    if not any(label.sample for label in labels.values()):
        return {}
    samples = {}
    for name, label in labels.items():
        chain = {name: label}
        waiting = [label]
        while waiting:
            replaced = {old: labels[old] for old in waiting.pop().replaces if old in labels and old not in chain}
            chain |= replaced
            waiting += replaced.values()
        samples[name] = {entry.sample for entry in chain.values() if entry.sample}
    return samples


def tag_name(typed: str) -> str:
    """Returns a typed tag in lower case, with hyphens between its words.

    That gives each tag one spelling, which needs no quotes in a filter.
    """
    return re.sub(r"""[\s,;"'\[\]]+""", "-", typed.casefold()).strip("-")
