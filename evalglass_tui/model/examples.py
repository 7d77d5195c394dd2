"""The examples of a run: the text behind its scores, and which of that text a data policy keeps back."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.model.metadata import Metadata, MetadataEntries, flat_metadata
from evalglass_tui.model.scores import Codes, Mask, ScoreTable

_REPORT_EVERY = 16
NO_ROW = -1
"""The example number of a score whose text is not known."""


class Grade(NamedTuple):
    """What one scorer or assertion made of an output."""

    by: str
    """The name of the scorer or assertion."""
    value: str
    reason: str = ""
    passed: bool | None = None
    metadata: Any = None
    """What else the scorer recorded."""


class Choice(NamedTuple):
    """An answer whose likelihood the model was asked for."""

    text: str
    log_likelihood: float | None
    is_chosen: bool = False
    is_expected: bool = False


class Attempt(NamedTuple):
    """One try at an example: an epoch, a repeat, or the only one."""

    name: str
    output: Any
    grades: Sequence[Grade] = ()
    error: str = ""
    choices: Sequence[Choice] = ()
    conversation: Sequence[dict[str, Any]] = ()


class AgentTrace(NamedTuple):
    """What a runner recorded of an agent's work in one attempt, besides that attempt's conversation and output."""

    messages: Sequence[Any] = ()
    """The chat, in the shape of any API. It may have bare tool calls among its messages."""
    calls: Sequence[Any] = ()
    """The tool calls that were recorded apart from the chat, each with any result. The chat may have some too."""
    stop: str = ""
    """Why the attempt ended, in the runner's word."""
    turns: int | None = None
    would_show_calls: bool = False
    """Whether the runner lists tool calls, so that an attempt which shows none has made none."""
    keeps_the_chat: bool = False
    """Whether the attempt's conversation is its whole chat, and is empty only if that was a question and its answer."""


@dataclass(frozen=True)
class Example:
    """The text of one example: what the application was given, what it answered, and what was expected."""

    example_id: str
    input: Any
    output: Any
    reference: Any = None
    context: Any = None
    metadata: Any = None
    details: Any = None
    """What is kept of a call besides its input and output: raw output, tool calls and the like, by name."""
    stepwise: bool = False
    """Whether input, output and details are lists with one entry per step."""
    attempts: Sequence[Attempt] = ()
    """The tries at this example. If there are several, `output` is the list of their outputs."""
    also_scored: Any = None
    """What else of the attempts a scorer may have read, such as log-probabilities. It is compared, and never shown."""
    read_traces: Callable[[], Sequence[AgentTrace]] | None = field(default=None, compare=False)
    """A function that returns the trace of each attempt, or a single one if the example lists no attempts."""
    preview: str = ""
    """A text that tells it from the others in a list, where the start of its input would not."""
    why_no_output: str = "None was recorded."
    has_results: bool = True
    """Whether its output, details and context are known. False does not mean that it had none."""
    file_line: tuple[Path, int] | None = None
    """The file and line at which a user would edit it."""
    forbidden: bool = False
    """Whether a data policy, its own or its source's, keeps it out of exports and the clipboard."""

    @property
    def texts(self) -> list[Any]:
        """The values that a search looks in."""
        attempt_texts = [
            (attempt.grades, attempt.error, [choice.text for choice in attempt.choices], attempt.conversation)
            for attempt in self.attempts
        ]
        shown = [self.input, self.output, self.reference, self.context, self.details, self.preview or None]
        metadata_values = [value for _, value in flat_metadata(self.metadata)]
        return [*shown, metadata_values, attempt_texts]


def _source_keys() -> Iterator[str]:
    """Yields the keys that may hold the name of an example's source. The first that the user has not taken does."""
    return ("source" + "_name" * times for times in count())


class ExampleSource(ABC):
    """Some of a run's examples, in order. Ids and metadata are in memory, and text is read on demand."""

    example_ids: Sequence[str]

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.metadata = MetadataEntries()

    def __len__(self) -> int:
        return len(self.example_ids)

    @abstractmethod
    def reading(self) -> AbstractContextManager[Callable[[int], Example]]:
        """Opens the source, and gives a function that reads the example at a place. Either may raise InputError."""


class _InMemory(ExampleSource):
    def __init__(self, examples: Sequence[Example]) -> None:
        super().__init__()
        self._examples = examples
        self.example_ids = [example.example_id for example in examples]
        for place, example in enumerate(examples):
            self.metadata.add(place, example.metadata)

    def reading(self) -> AbstractContextManager[Callable[[int], Example]]:
        return nullcontext(self._examples.__getitem__)


@dataclass(frozen=True, eq=False)
class Examples:
    """All the examples of a run, joined to its scores.

    They are numbered through the sources in order. Arrays over them have a spare last slot, for NO_ROW.
    """

    of_score: Codes
    """For each score, the number of its example, or NO_ROW."""
    sources: Sequence[ExampleSource] = ()
    forbidden_sources: frozenset[str] = frozenset()
    forbidden_ids: frozenset[str] = frozenset()
    """The examples that have a row whose own data policy is forbidden."""
    caveat: str = ""
    """Why the text may not be what was scored."""
    why_missing: str = ""
    """Why some scores have no example."""
    is_from_a_copy: bool = False
    """Whether the examples come from a saved copy rather than from the project's files."""
    origin: str = ""
    """A sentence on where the text is from, if a reader would not expect that."""
    policy_unknown: Mask | None = None
    """The scores whose data policy cannot be looked up. They are treated as forbidden."""
    withheld: Mask | None = None
    """The scores whose example `exportable` took away."""
    unrestricted: "Examples | None" = None
    """The full examples from which `exportable` made these."""
    is_being_read: bool = False
    """Whether these are a placeholder, while the real ones are being read."""

    @classmethod
    def none(cls, scores: ScoreTable, why: str = "") -> "Examples":
        """Returns examples in which no score has any text."""
        return cls(np.full(len(scores), NO_ROW, dtype=np.int32), why_missing=why)

    @classmethod
    def in_memory(cls, scores: ScoreTable, examples: Sequence[Example]) -> "Examples":
        """Joins examples to the scores by id. An id that several have gets no text, since any could be wrong."""
        ids = [example.example_id for example in examples]
        id_counts = Counter(ids)
        place_of = {name: place for place, name in enumerate(ids) if id_counts[name] == 1}
        places = np.array([place_of.get(name, NO_ROW) for name in scores.example.values], dtype=np.int32)
        return cls(places[scores.example.codes], [_InMemory(examples)], why_missing="No single example has this id.")

    @cached_property
    def _starts(self) -> list[int]:
        """The number of each source's first example, and then the count of all examples."""
        return [0, *accumulate(map(len, self.sources))]

    def __len__(self) -> int:
        return self._starts[-1]

    def ids(self) -> Iterator[str]:
        """Yields the id of each example, in the order of their numbers."""
        return (name for source in self.sources for name in source.example_ids)

    @cached_property
    def forbidden(self) -> Mask:
        """For each example, whether a data policy keeps it out of exports."""
        flags = [source.name in self.forbidden_sources for source in self.sources]
        forbidden = np.repeat([*flags, False], [*map(len, self.sources), 1])
        if self.forbidden_ids:
            forbidden[:-1] |= np.array([name in self.forbidden_ids for name in self.ids()], dtype=bool)
        return forbidden

    @cached_property
    def metadata(self) -> Metadata:
        """The examples' metadata. Where they come from several sources, the name of each one's is a key too."""
        # Where text is withheld, its metadata is too, since a suggestion could spell out a forbidden value.
        hidden = None if self.withheld is None else self.forbidden
        entries = [source.metadata for source in self.sources]
        starts = self._starts[:-1]
        if len({source.name for source in self.sources if len(source)}) > 1:
            key = next(key for key in _source_keys() if not any(own.has_key(key) for own in entries))
            entries += (MetadataEntries.for_all(len(source), key, source.name) for source in self.sources)
            starts *= 2
        return Metadata(entries, [*starts, len(self)], hidden)

    @cached_property
    def exportable(self) -> "Examples":
        """The same examples, with no text for any score whose data policy forbids exporting it, or may."""
        withheld = self.forbidden[self.of_score]
        if self.forbidden_sources or self.forbidden_ids:  # a score whose row is not found may be one of theirs
            withheld |= self.of_score == NO_ROW
        if self.policy_unknown is not None:
            withheld |= self.policy_unknown
        if not withheld.any():
            return self
        of_score = np.where(withheld, np.int32(NO_ROW), self.of_score)
        why = "A data policy keeps them out here." if len(self) else self.why_missing
        return replace(self, of_score=of_score, withheld=withheld, why_missing=why, unrestricted=self)

    @property
    def has_unknown_policy(self) -> bool:
        return self.policy_unknown is not None and bool(self.policy_unknown.any())

    def is_withheld(self, row: int) -> bool:
        """Whether a score's example is kept back. What a judge said of it is too, since that may quote the text."""
        return self.withheld is not None and bool(self.withheld[row])

    def read(self, numbers: Iterable[int]) -> Iterator[Example | None]:
        """Yields the examples with these numbers, and None for NO_ROW.

        Raises InputError if a source has changed since it was indexed.
        """
        with ExitStack() as files:
            readers: dict[int, Callable[[int], Example]] = {}
            for number in numbers:
                if number == NO_ROW:
                    yield None
                    continue
                source = bisect_right(self._starts, number) - 1
                if source not in readers:
                    readers[source] = files.enter_context(self.sources[source].reading())
                example = readers[source](number - self._starts[source])
                yield replace(example, forbidden=True) if self.forbidden[number] else example

    def each(self, numbers: Codes, doing: str) -> Iterator[tuple[int, Example]]:
        """Yields some numbers, none of them NO_ROW, each with its example. It reports its progress as `doing`."""
        for done, (number, example) in enumerate(zip(numbers.tolist(), self.read(numbers.tolist()), strict=True)):
            if done % _REPORT_EVERY == 0:
                progress.report(doing, done / len(numbers))
            assert example is not None
            yield number, example

    def for_score(self, row: int) -> Example | None:
        (example,) = self.read([int(self.of_score[row])])
        return example
