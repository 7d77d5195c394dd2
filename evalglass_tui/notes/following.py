"""Finds an example again after its id has changed.

Where an id is a digest of the whole test, correcting the gold answer changes it, and so does adding a test with the
same variables. An entry therefore also records the example's traits, and is matched by those.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, Traits
from evalglass_tui.notes.entries import Entry

_ID_DIGITS = 8
_TWIN_DIGITS = 6
_MOST_TWINS = 20
_TOO_MANY_TO_LIST = ("*",)


class Likeness(NamedTuple):
    """What an entry records in order to know its example again."""

    traits: Traits = ()
    twins: tuple[str, ...] = ()
    """The traits, in brief, of each other example that had the same question."""


def _in_brief(traits: Traits) -> str:
    """Stored notes depend on it, so it must never change."""
    return " ".join(trait[:_TWIN_DIGITS] for trait in traits[1:])


class TraitIndex:
    """The examples of one run, by the question that each asks."""

    def __init__(self, traits: Mapping[str, Traits]) -> None:
        # Examples that are alike in every trait are known by their order. Their number shows whether that still holds.
        alike = Counter(traits.values())
        self._traits = {name: (*own, f"x{alike[own]}") if alike[own] > 1 else own for name, own in traits.items()}
        self._by_question = defaultdict[str, list[str]](list)
        for name, own in traits.items():
            self._by_question[own[0]].append(name)

    def __len__(self) -> int:
        return len(self._traits)

    def is_unchanged(self, name: str, wanted: Likeness) -> bool:
        return self._traits.get(name) == wanted.traits

    def is_a_twin(self, name: str, wanted: Likeness) -> bool:
        """Whether an example has more in common with one of the twins than with the example that is wanted."""
        own = set(_in_brief(self._traits.get(name, ())).split())
        in_common = [len(own.intersection(other.split())) for other in (_in_brief(wanted.traits), *wanted.twins)]
        return max(in_common) > in_common[0]

    def likeness_of(self, name: str) -> Likeness:
        if (own := self._traits.get(name)) is None:
            return Likeness()
        twins = {self._traits[other] for other in self._by_question[own[0]]} - {own}
        return Likeness(own, _TOO_MANY_TO_LIST if len(twins) > _MOST_TWINS else tuple(sorted(map(_in_brief, twins))))

    def closest_to(self, wanted: Likeness) -> list[str]:
        """Returns the ids of the examples that have its question, and agree best in its other traits."""
        names = self._by_question.get(wanted.traits[0], [])
        if wanted.twins == _TOO_MANY_TO_LIST:
            return [name for name in names if self._traits[name] == wanted.traits]
        names = [name for name in names if not self.is_a_twin(name, wanted)]
        for trait in wanted.traits[1:]:
            names = [name for name in names if trait in self._traits[name]] or names
        return names

    def once_known_as(self, former_id: str) -> list[str]:
        """Returns the ids of the examples that would have this id if each had no twin."""
        return self._by_start_of_a_trait.get(former_id, [])

    @cached_property
    def _by_start_of_a_trait(self) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for name, own in self._traits.items():
            for trait in own:
                found[trait[:_ID_DIGITS]].append(name)
        return found


class Following:
    """Works out which ids the examples of some entries have in one run."""

    def __init__(self, run: Run, series_digest: Callable[[RunRef], str]) -> None:
        self._run, self._series_digest, self._series = run, series_digest, series_digest(run.ref)
        self._same_suite: dict[str | None, bool] = {self._series: True}

    @cached_property
    def index(self) -> TraitIndex:
        return TraitIndex(self._run.read_traits())

    def new_ids(self, entries: Sequence[Entry], last_resort: Callable[[Entry], list[str]]) -> dict[Entry, list[str]]:
        """Returns the closest examples of each entry whose own id cannot be relied on. The others are left out."""
        found = {}
        for entry, likeness in self._likenesses(entries).items():
            if likeness is None:
                found[entry] = self.index.once_known_as(entry.id) or last_resort(entry)
            elif self.index.is_unchanged(entry.id, likeness):
                continue
            elif names := self.index.closest_to(likeness):
                if self._is_of_this_suite(entry.series):
                    found[entry] = names
            elif self.index.is_a_twin(entry.id, likeness):  # its example is gone, and a twin has moved up to its id
                found[entry] = []
        return found

    def _likenesses(self, entries: Sequence[Entry]) -> dict[Entry, Likeness | None]:
        """Returns what is known of each entry's example.

        An entry of release 0.1 has no traits. If its id is gone, they are looked up in the other runs of its series.
        """
        ids = self._run.scores.example.code_of
        orphans = [e for e in entries if not e.traits and e.series == self._series and e.id not in ids and self.index]
        missing, recalled = {entry.id for entry in orphans}, dict[str, Likeness]()
        for other in self._other_runs_of(self._series) if missing else ():
            index = TraitIndex(traits := other.read_traits())
            recalled |= {name: index.likeness_of(name) for name in missing.intersection(traits)}
            if not (missing := missing.difference(traits)):
                break
        recorded = {entry: Likeness(entry.traits, entry.twins) for entry in entries if entry.traits}
        return {**recorded, **{entry: recalled.get(entry.id) for entry in orphans}}

    def _is_of_this_suite(self, series: str | None) -> bool:
        """Whether a series runs the same tests as this one, as under another prompt. If its logs are gone, it may."""
        if series not in self._same_suite:
            other = next(iter(self._other_runs_of(series)), None)
            ids = other.scores.example.values if other else ()
            self._same_suite[series] = 2 * sum(name in self._run.scores.example.code_of for name in ids) >= len(ids)
        return self._same_suite[series]

    def _other_runs_of(self, series: str | None) -> Iterable[Run]:
        return self._run.read_runs_beside(lambda ref: self._series_digest(ref) == series)
