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

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW, Examples
from evalglass_tui.model.run import Habits
from evalglass_tui.model.scores import NO_ROWS, Codes, Floats, Mask, Rows
from evalglass_tui.triage.query import COUNTS
from evalglass_tui.triage.transcripts.deeds import Fact, Kind, facts_of
from evalglass_tui.triage.transcripts.steps import Transcript, transcripts_of

PROBED = 1000
"""How many examples are looked at, at most, to tell whether a run is an agent's."""
MOST_MESSAGES = 50
"""The most kinds of error that are told apart for one tool."""
OTHER_MESSAGES = "(other messages)"
FLAGS: dict[str, Callable[[Fact], bool]] = {
    "tool-error": lambda fact: fact.kind == "tool-error",
    "repeated-call": lambda fact: fact.kind == "repeated-call",
    "truncated": lambda fact: fact.is_truncation,
}
"""For each word that `is:` takes about transcripts, the test of the facts that make it true."""
TURNS, CALLS = COUNTS
_SEED = 0
_REPORT_EVERY = 16
_PLACES = 4


@dataclass(frozen=True, eq=False)
class Behaviour:
    """The facts of a run's attempts. An example has a fact if any attempt with its id does."""

    owners: Codes
    """For each example's number, and for NO_ROW, a code that those with the same id share."""
    numbers: Codes
    """For each attempt, the number of its example. They are in order."""
    counts: dict[str, Floats]
    """For each attempt, its "turns" and its "calls", or NaN where that is not known."""
    facts: dict[Fact, tuple[Rows, Rows]]
    """For each fact, the attempts that show it, and how often each does."""
    records_calls: bool
    """Whether any transcript would show a call. Otherwise, having none says nothing."""

    @cached_property
    def has_agents(self) -> bool:
        """Whether any attempt called a tool, took several turns or was cut off."""
        has_acted = any(fact.kind != "stop" or fact.is_truncation for fact in self.facts)
        return has_acted or bool((self.counts[TURNS] > 1).any())

    def of_kind(self, kind: Kind) -> list[Fact]:
        """Returns the facts of one kind, the commonest first. The errors of one tool are one fact here."""
        facts = (fact for fact in self.facts if fact.kind == kind and not fact.message)
        return sorted(facts, key=lambda fact: (-len(self.facts[fact][0]), fact))

    def errors_of(self, tool: str) -> list[Fact]:
        """Returns the kinds of error that a tool gave, the commonest first."""
        return self._errors_by_tool.get(tool, [])

    @cached_property
    def _errors_by_tool(self) -> dict[str, list[Fact]]:
        by_tool = defaultdict(list)
        for fact in sorted(self.facts, key=lambda fact: (-self.times(fact), fact)):
            if fact.message:
                by_tool[fact.name].append(fact)
        return by_tool

    def times(self, fact: Fact) -> int:
        """Returns how often a fact occurs, in all attempts together."""
        return int(self.facts[fact][1].sum()) if fact in self.facts else 0

    def attempts_with(self, *facts: Fact) -> Rows:
        """Returns the attempts that show any of some facts. One that shows several is there as often."""
        return np.concatenate([NO_ROWS, *(self.facts[fact][0] for fact in facts if fact in self.facts)])

    def count_examples(self, fact: Fact) -> int:
        return len(np.unique(self.owners[self.numbers[self.attempts_with(fact)]]))

    def holders(self, attempts: Rows | Mask) -> Mask:
        """Returns, for each example's number and for NO_ROW, whether its id has one of these attempts."""
        is_held = np.zeros(len(self.owners), dtype=bool)
        is_held[self.owners[self.numbers[attempts]]] = True
        return is_held[self.owners]

    def having(self, is_wanted: Callable[[Fact], bool]) -> Mask:
        """Returns, as `holders` does, the examples that have any fact which passes a test."""
        return self.holders(self.attempts_with(*filter(is_wanted, self.facts)))


@dataclass
class _Known:
    """What has been read of one run's transcripts."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    behaviour: Behaviour | None = None
    is_plain: bool = False
    """Whether a sample of the examples was read, and showed no agent."""


_known: WeakKeyDictionary[Examples, _Known] = WeakKeyDictionary()


def behaviour_of(examples: Examples) -> Behaviour:
    """Returns the behaviour in all of a run's transcripts. Raises InputError if they can no longer be read."""
    known = _known.setdefault(examples, _Known())
    with known.lock:
        if known.behaviour is None:
            known.behaviour = _read(examples, _scored_numbers(examples))
        return known.behaviour


def agents_behaviour(examples: Examples) -> Behaviour | None:
    """Returns a run's behaviour if it is an agent's, for work to which that is only an extra.

    Of a large run it first reads a seeded sample, so that one with no agent costs next to nothing.
    """
    known = _known.setdefault(examples, _Known())
    with suppress(InputError):  # whatever shows the text says that it cannot be read
        if known.behaviour is None and not known.is_plain and len(numbers := _scored_numbers(examples)) > PROBED:
            sample = np.sort(np.random.default_rng(_SEED).choice(numbers, PROBED, replace=False))
            transcripts = (transcript for _, transcript in _transcripts(examples, sample))
            known.is_plain = not any(own.is_an_agents or _is_cut_off(own) for own in transcripts)
        if not known.is_plain and (behaviour := behaviour_of(examples)).has_agents:
            return behaviour
    return None


def known_behaviour(examples: Examples) -> Behaviour | None:
    """Returns an agent's behaviour if it has been read already. It never waits, so a screen may ask."""
    behaviour = _known.get(examples, _Known()).behaviour
    return behaviour if behaviour and behaviour.has_agents else None


def is_read_in_full(examples: Examples) -> bool:
    """Whether there are transcripts and all have been read, so that finding no agent means that there is none."""
    behaviour = _known.get(examples, _Known()).behaviour
    return behaviour is not None and len(behaviour.numbers) > 0


def habit_key(fact: Fact) -> str:
    """Returns what stands for a fact in `Habits`. Baselines store it."""
    return f"{fact.kind}:{fact.name}"


def habits_of(behaviour: Behaviour, examples: Examples) -> Habits:
    """Returns what the agent does in each example that has a transcript."""
    ids = [name for source in examples.sources for name in source.example_ids]
    owners = behaviour.owners[behaviour.numbers]
    has_steps = ~np.isnan(behaviour.counts[CALLS])
    habits: dict[str, dict[str, float]] = {ids[owner]: {} for owner in owners[has_steps].tolist()}

    def add(key: str, totals: Counter[int], attempts: Counter[int]) -> None:
        for owner, total in totals.items():
            if ids[owner] in habits:
                habits[ids[owner]][key] = round(total / attempts[owner], _PLACES)

    attempts = Counter(owners[has_steps].tolist())
    for fact, (showing_it, _) in behaviour.facts.items():
        if not fact.message:
            add(habit_key(fact), Counter(owners[showing_it[has_steps[showing_it]]].tolist()), attempts)
    for key, counts in behaviour.counts.items() if behaviour.records_calls else ():
        is_counted = ~np.isnan(counts)
        totals = np.bincount(owners[is_counted], counts[is_counted]).astype(int)
        counted = Counter(owners[is_counted].tolist())
        add(key, Counter({owner: int(totals[owner]) for owner in counted}), counted)
    return habits


def _is_cut_off(transcript: Transcript) -> bool:
    return any(fact.is_truncation for fact in facts_of(transcript))


def _scored_numbers(examples: Examples) -> Codes:
    """Returns the numbers of the examples that a score refers to, which leaves out any that are withheld."""
    is_scored = np.zeros(len(examples) + 1, dtype=bool)
    is_scored[examples.of_score] = True
    return np.flatnonzero(is_scored[:NO_ROW]).astype(np.int32)


def _transcripts(examples: Examples, numbers: Codes) -> Iterator[tuple[int, Transcript]]:
    for done, (number, example) in enumerate(zip(numbers.tolist(), examples.read(numbers.tolist()), strict=True)):
        if done % _REPORT_EVERY == 0:
            progress.report("reading transcripts", done / len(numbers))
        assert example is not None
        yield from ((number, transcript) for transcript in transcripts_of(example))


def _read(examples: Examples, wanted: Codes) -> Behaviour:
    numbers = array("i")
    turns, calls = array("d"), array("d")
    entries: dict[Fact, array[int]] = defaultdict(lambda: array("i"))
    records_calls = False
    messages_by_tool: Counter[str] = Counter()
    for number, transcript in _transcripts(examples, wanted):
        facts: Counter[Fact] = Counter()
        for fact, times in facts_of(transcript).items():
            if fact.message and fact not in entries:
                messages_by_tool[fact.name] += 1
                fact = fact._replace(message=OTHER_MESSAGES) if messages_by_tool[fact.name] > MOST_MESSAGES else fact
            facts[fact] += times
        for fact, times in facts.items():
            entries[fact].extend((len(numbers), times))
        numbers.append(number)
        turns.append(np.nan if transcript.turns is None else transcript.turns)
        calls.append(len(transcript.calls) if transcript.steps else np.nan)
        records_calls |= transcript.would_show_calls
    return Behaviour(
        _owners(name for source in examples.sources for name in source.example_ids),
        np.array(numbers, dtype=np.int32),
        {TURNS: np.array(turns), CALLS: np.array(calls)},
        {fact: (np.array(own[::2], np.intp), np.array(own[1::2], np.intp)) for fact, own in entries.items()},
        records_calls,
    )


def _owners(ids: Iterable[str]) -> Codes:
    """Returns, for each example, the number of the first that has its id, and last a code of its own for NO_ROW."""
    first: dict[str, int] = {}
    owners = [first.setdefault(name, number) for number, name in enumerate(ids)]
    return np.array([*owners, len(owners)], dtype=np.int32)
