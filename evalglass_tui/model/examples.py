"""The text behind the scores."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalglass_tui.model.metadata import Metadata, MetadataEntries, flat_metadata
from evalglass_tui.model.scores import Codes, Mask, ScoreTable

NO_ROW = -1


class Grade(NamedTuple):
    """What one scorer or assertion made of an output."""

    by: str
    value: str
    reason: str = ""
    passed: bool | None = None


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


@dataclass(frozen=True)
class Example:
    example_id: str
    input: Any
    output: Any
    reference: Any = None
    context: Any = None
    metadata: Any = None
    details: Any = None
    """What is kept of a call besides its input and output: raw output, tool calls and the like, by name."""
    stepwise: bool = False
    """Input, output and details are lists with one entry per step."""
    attempts: Sequence[Attempt] = ()
    """If there are several, `output` is the list of their outputs."""
    preview: str = ""
    """What tells it from the others in a list, where the start of its input would not."""
    why_no_output: str = "None was recorded."
    has_results: bool = True
    """False where its output, details and context are not known, which is not to say that it had none."""
    file_line: tuple[Path, int] | None = None
    """Where a user would edit it."""
    forbidden: bool = False
    """A data policy, its own or its source's, keeps it out of exports and the clipboard."""

    @property
    def texts(self) -> list[Any]:
        """What a search looks in."""
        said = [(one.grades, one.error, [c.text for c in one.choices], one.conversation) for one in self.attempts]
        shown = [self.input, self.output, self.reference, self.context, self.details, self.preview or None]
        return [*shown, [value for _, value in flat_metadata(self.metadata)], said]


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
        """Gives a function from an example's place to the example. Either may raise InputError."""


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
    """Examples are numbered through the sources in order. Arrays over them have a spare last slot, for NO_ROW."""

    of_score: Codes
    sources: Sequence[ExampleSource] = ()
    forbidden_sources: frozenset[str] = frozenset()
    forbidden_ids: frozenset[str] = frozenset()
    """The examples that have a row whose own data policy is forbidden."""
    caveat: str = ""
    """Why the text may not be what was scored."""
    why_missing: str = ""
    """Why a score that has no row has none."""
    is_saved: bool = False
    """The rows come from a saved copy rather than from the project's files."""
    origin: str = ""
    """A sentence on where the text is from, if a reader would not expect that."""
    policy_unknown: Mask | None = None
    """The scores whose data policy cannot be looked up. They are treated as forbidden."""
    withheld: Mask | None = None
    """The scores whose row `exportable` took away."""
    unrestricted: "Examples | None" = None
    """What `exportable` made these from."""
    is_being_read: bool = False
    """These stand in until the real ones are there."""

    @classmethod
    def none(cls, scores: ScoreTable, why: str = "") -> "Examples":
        return cls(np.full(len(scores), NO_ROW, dtype=np.int32), why_missing=why)

    @classmethod
    def in_memory(cls, scores: ScoreTable, examples: Sequence[Example]) -> "Examples":
        """Joined to the scores by id. An id that several examples have gets no text, since any could be wrong."""
        times = Counter(example.example_id for example in examples)
        place = {example.example_id: at for at, example in enumerate(examples) if times[example.example_id] == 1}
        places = np.array([place.get(name, NO_ROW) for name in scores.example.values], dtype=np.int32)
        return cls(places[scores.example.codes], [_InMemory(examples)], why_missing="No single example has this id.")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.sources))]

    def __len__(self) -> int:
        return self._starts[-1]

    @cached_property
    def forbidden(self) -> Mask:
        flags = [source.name in self.forbidden_sources for source in self.sources]
        forbidden = np.repeat([*flags, False], [*map(len, self.sources), 1])
        if self.forbidden_ids:
            names = (name for source in self.sources for name in source.example_ids)
            forbidden[:-1] |= np.array([name in self.forbidden_ids for name in names], dtype=bool)
        return forbidden

    @cached_property
    def metadata(self) -> Metadata:
        hidden = None if self.withheld is None else self.forbidden  # or a suggestion could spell out a forbidden value
        return Metadata([source.metadata for source in self.sources], self._starts, hidden)

    @cached_property
    def exportable(self) -> "Examples":
        """As if the forbidden sources were not there."""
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
        """What a judge said of such a score is withheld too, since it may quote the text."""
        return self.withheld is not None and bool(self.withheld[row])

    def read(self, numbers: Iterable[int]) -> Iterator[Example | None]:
        """Raises InputError if a source has changed since it was indexed."""
        with ExitStack() as files:
            readers: dict[int, Callable[[int], Example]] = {}
            for number in numbers:
                if number == NO_ROW:
                    yield None
                    continue
                which = bisect_right(self._starts, number) - 1
                if which not in readers:
                    readers[which] = files.enter_context(self.sources[which].reading())
                example = readers[which](number - self._starts[which])
                yield replace(example, forbidden=True) if self.forbidden[number] else example

    def for_score(self, row: int) -> Example | None:
        (example,) = self.read([int(self.of_score[row])])
        return example
