"""What the agent did in every attempt of a run, as arrays. The transcripts are read once, and none is kept."""

import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from evalglass_tui.arrays import distinct_in, seeded_sample
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW, Examples
from evalglass_tui.model.scores import NO_ROWS, Codes, Floats, Mask, Rows
from evalglass_tui.triage.query import COUNTS
from evalglass_tui.triage.transcripts.deeds import Deed, Kind, deeds_of
from evalglass_tui.triage.transcripts.transcript import Record, Transcript, transcripts_of
from evalglass_tui.wording import plural

PROBED = 1000
"""The size of the samples that tell whether a run is an agent's."""
MOST_MESSAGES = 50
"""The most kinds of error that are told apart for one tool."""
OTHER_MESSAGES = "(other messages)"
FLAGS: dict[str, Callable[[Deed], bool]] = {
    "tool-error": lambda deed: deed.kind == "tool-error",
    "repeated-call": lambda deed: deed.kind == "repeated-call",
    "truncated": lambda deed: deed.is_truncation,
}
"""For each word that `is:` takes about transcripts, the test of the deeds that make it true."""
TURNS, CALLS = COUNTS


@dataclass(frozen=True, eq=False)
class Behaviour:
    """The deeds of a run's attempts. An example has a deed if any attempt with its id does."""

    owners: Codes
    """For each example's number, and for NO_ROW, a code that those with the same id share."""
    numbers: Codes
    """For each attempt, the number of its example. They are in order."""
    counts: dict[str, Floats]
    """For each attempt, its "turns" and its "calls", or NaN where that is not known."""
    deeds: dict[Deed, tuple[Rows, Rows]]
    """For each deed, the attempts that show it, and how often each does."""
    unread: int
    """The number of attempts whose transcript seems to have calls in a shape that is not known."""
    why_doubtful: str
    """Why the transcripts may not be those that were scored, or ""."""

    @property
    def caveat(self) -> str:
        """Sentences on transcripts that could not be read or may not be the scored ones, or "" if all is well."""
        unread = f"Calls may be missing: {plural(self.unread, 'transcript')} could not be read in full."
        doubt = f"The text may not be what was scored: {self.why_doubtful.removesuffix('.')}."
        return " ".join([unread] * bool(self.unread) + [doubt] * bool(self.why_doubtful))

    @cached_property
    def has_agents(self) -> bool:
        """Whether any attempt called a tool, took several turns or was cut off."""
        has_acted = any(deed.kind != "stop" or deed.is_truncation for deed in self.deeds)
        return has_acted or self.unread > 0 or bool((self.counts[TURNS] > 1).any())

    def of_kind(self, kind: Kind) -> list[Deed]:
        """Returns the deeds of one kind, the commonest first. The errors of one tool are one deed here."""
        deeds = (deed for deed in self.deeds if deed.kind == kind and not deed.message)
        return sorted(deeds, key=lambda deed: (-len(self.deeds[deed][0]), deed))

    def errors_of(self, tool: str) -> list[Deed]:
        """Returns the kinds of error that a tool gave, the commonest first."""
        return self._errors_by_tool.get(tool, [])

    @cached_property
    def _errors_by_tool(self) -> dict[str, list[Deed]]:
        by_tool = defaultdict(list)
        for deed in sorted(self.deeds, key=lambda deed: (-self.times(deed), deed)):
            if deed.message:
                by_tool[deed.name].append(deed)
        return by_tool

    def times(self, deed: Deed) -> int:
        """Returns how often a deed occurs, in all attempts together."""
        return int(self.deeds[deed][1].sum()) if deed in self.deeds else 0

    def attempts_with(self, *deeds: Deed) -> Rows:
        """Returns the attempts that show any of some deeds. One that shows several is there as often."""
        return np.concatenate([NO_ROWS, *(self.deeds[deed][0] for deed in deeds if deed in self.deeds)])

    def count_examples(self, deed: Deed) -> int:
        return len(distinct_in(self.owners[self.numbers[self.attempts_with(deed)]]))

    def holders(self, attempts: Rows | Mask) -> Mask:
        """Returns, for each example's number and for NO_ROW, whether its id has one of these attempts."""
        is_held = np.zeros(len(self.owners), dtype=bool)
        is_held[self.owners[self.numbers[attempts]]] = True
        return is_held[self.owners]

    def having(self, is_wanted: Callable[[Deed], bool]) -> Mask:
        """Returns, as `holders` does, the examples that have any deed which passes a test."""
        return self.holders(self.attempts_with(*filter(is_wanted, self.deeds)))


@dataclass
class _Known:
    """What has been read of one run's transcripts."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    behaviour: Behaviour | None = None
    is_plain: bool | None = None
    """Whether samples of the examples showed no agent. None until that has been asked."""


_known: WeakKeyDictionary[Examples, _Known] = WeakKeyDictionary()


def behaviour_of(examples: Examples) -> Behaviour:
    """Returns the behaviour in all of a run's transcripts. Raises InputError if they can no longer be read."""
    known = _known.setdefault(examples, _Known())
    with known.lock:
        if known.behaviour is None:
            known.behaviour = _read(examples, _numbers_of(examples, examples.of_score))
        return known.behaviour


def agents_behaviour(examples: Examples, in_trouble: Mask) -> Behaviour | None:
    """Returns a run's behaviour if it is an agent's, for work to which that is only an extra.

    So that a large run with no agent costs next to nothing, it first reads two seeded samples: of all the examples,
    and of those whose scores are `in_trouble`.
    """
    known = _known.setdefault(examples, _Known())
    with suppress(InputError):  # whatever shows the text says that it cannot be read
        if known.behaviour is None and known.is_plain is None:
            everyone = _numbers_of(examples, examples.of_score)
            samples = _sample(_numbers_of(examples, examples.of_score[in_trouble])), _sample(everyone)
            transcripts = (own for sample in samples for _, own in _transcripts(examples, sample))
            is_large = len(everyone) > sum(map(len, samples))
            known.is_plain = is_large and not any(own.is_an_agents or _is_cut_off(own) for own in transcripts)
        if not known.is_plain:
            behaviour_of(examples)
    return known_behaviour(examples)


def _sample(numbers: Codes) -> Codes:
    return np.sort(seeded_sample(numbers, PROBED))


def known_behaviour(examples: Examples) -> Behaviour | None:
    """Returns an agent's behaviour if it has been read already. It never waits, so a screen may ask."""
    behaviour = _known.get(examples, _Known()).behaviour
    return behaviour if behaviour and behaviour.has_agents else None


def is_read_in_full(examples: Examples) -> bool:
    """Whether there are transcripts and all have been read, so that finding no agent means that there is none."""
    behaviour = _known.get(examples, _Known()).behaviour
    return behaviour is not None and len(behaviour.numbers) > 0


def _is_cut_off(transcript: Transcript) -> bool:
    return any(deed.is_truncation for deed in deeds_of(transcript))


def _numbers_of(examples: Examples, of_scores: Codes) -> Codes:
    """Returns the numbers of the examples that some scores refer to, which leaves out any that are withheld."""
    is_scored = np.zeros(len(examples) + 1, dtype=bool)
    is_scored[of_scores] = True
    return np.flatnonzero(is_scored[:NO_ROW]).astype(np.int32)


def _transcripts(examples: Examples, numbers: Codes) -> Iterator[tuple[int, Transcript]]:
    for number, example in examples.each(numbers, "reading transcripts"):
        yield from ((number, transcript) for transcript in transcripts_of(example))


def _read(examples: Examples, wanted: Codes) -> Behaviour:
    numbers = array("i")
    turns, calls = array("d"), array("d")
    entries: dict[Deed, array[int]] = defaultdict(lambda: array("i"))
    records: list[Record] = []
    messages_by_tool: Counter[str] = Counter()
    for number, transcript in _transcripts(examples, wanted):
        deeds: Counter[Deed] = Counter()
        for deed, times in deeds_of(transcript).items():
            if deed.message and deed not in entries:
                messages_by_tool[deed.name] += 1
                deed = deed._replace(message=OTHER_MESSAGES) if messages_by_tool[deed.name] > MOST_MESSAGES else deed
            deeds[deed] += times
        for deed, times in deeds.items():
            entries[deed].extend((len(numbers), times))
        numbers.append(number)
        turns.append(np.nan if transcript.turns is None else transcript.turns)
        calls.append(len(transcript.calls) if transcript.steps else np.nan)
        records.append(transcript.record)
    # A bare answer shows that no call was made only where others list calls, and none has a chat that it lacks.
    telling = ("calls", "answer") if "chat" not in records and np.nansum(calls) else ("chat", "calls")
    is_known = np.array([record in telling for record in records], dtype=bool)
    has_turns = is_known | ((np.array(turns) > 1) & np.array([record != "unread" for record in records], dtype=bool))
    return Behaviour(
        _owners(examples.ids()),
        np.array(numbers, dtype=np.int32),
        {TURNS: np.where(has_turns, turns, np.nan), CALLS: np.where(is_known, calls, np.nan)},
        {deed: (np.array(own[::2], np.intp), np.array(own[1::2], np.intp)) for deed, own in entries.items()},
        records.count("unread"),
        examples.caveat,
    )


def _owners(ids: Iterable[str]) -> Codes:
    """Returns, for each example, the number of the first that has its id, and last a code of its own for NO_ROW."""
    first: dict[str, int] = {}
    owners = [first.setdefault(name, number) for number, name in enumerate(ids)]
    return np.array([*owners, len(owners)], dtype=np.int32)
