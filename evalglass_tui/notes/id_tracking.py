"""Finds an example again after its id has changed.

Where an id is a digest of the whole test, correcting the reference changes it, and so does adding a test with the
same variables. An entry therefore also records the example's traits, and is matched by those. Traits are digests of
the example: of its question first, and then of what else tells it from others.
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


class _Likeness(NamedTuple):
    """What an entry records so that its example can be found under another id."""

    traits: Traits = ()
    twins: tuple[str, ...] = ()
    """The traits, in brief, of each other example that had the same question."""


def _brief_traits(traits: Traits) -> str:
    """Returns the start of each trait but the question. Stored notes depend on it, so it must never change."""
    return " ".join(trait[:_TWIN_DIGITS] for trait in traits[1:])


class _TraitIndex:
    """The traits of one run's examples, by id and by question. Examples that ask the same question are twins."""

    def __init__(self, traits_by_id: Mapping[str, Traits]) -> None:
        # Examples that are alike in every trait can only be told apart by their order. Their count is added as a trait,
        # since the order cannot be relied on once the count has changed.
        counts = Counter(traits_by_id.values())
        self._traits = {
            name: (*traits, f"x{counts[traits]}") if counts[traits] > 1 else traits
            for name, traits in traits_by_id.items()
        }
        self._by_question: defaultdict[str, list[str]] = defaultdict(list)
        for name, traits in traits_by_id.items():
            self._by_question[traits[0]].append(name)

    def __len__(self) -> int:
        return len(self._traits)

    def is_unchanged(self, name: str, wanted: _Likeness) -> bool:
        """Whether the example with an id still has the traits that an entry recorded."""
        return self._traits.get(name) == wanted.traits

    def is_closer_to_a_twin(self, name: str, wanted: _Likeness) -> bool:
        """Whether an example has more in common with one of the twins than with the example that is wanted."""
        brief = set(_brief_traits(self._traits.get(name, ())).split())
        in_common = [len(brief.intersection(other.split())) for other in (_brief_traits(wanted.traits), *wanted.twins)]
        return max(in_common) > in_common[0]

    def likeness_of(self, name: str) -> _Likeness:
        traits = self._traits.get(name)
        if traits is None:
            return _Likeness()
        twins = {self._traits[other] for other in self._by_question[traits[0]]} - {traits}
        if len(twins) > _MOST_TWINS:
            return _Likeness(traits, _TOO_MANY_TO_LIST)
        return _Likeness(traits, tuple(sorted(map(_brief_traits, twins))))

    def closest_to(self, wanted: _Likeness) -> list[str]:
        """Returns the ids of the examples that ask the wanted example's question, and best match its other traits."""
        names = self._by_question.get(wanted.traits[0], [])
        if wanted.twins == _TOO_MANY_TO_LIST:
            return [name for name in names if self._traits[name] == wanted.traits]
        names = [name for name in names if not self.is_closer_to_a_twin(name, wanted)]
        for trait in wanted.traits[1:]:
            names = [name for name in names if trait in self._traits[name]] or names
        return names

    def current_ids_of(self, former_id: str) -> list[str]:
        """Returns the ids of the examples that would have `former_id` as their id if each had no twin."""
        return self._ids_by_trait_prefix.get(former_id, [])

    @cached_property
    def _ids_by_trait_prefix(self) -> dict[str, list[str]]:
        """The ids, by the start of each of their traits. An example with no twin has such a start as its id."""
        ids_by_prefix: defaultdict[str, list[str]] = defaultdict(list)
        for name, traits in self._traits.items():
            for trait in traits:
                ids_by_prefix[trait[:_ID_DIGITS]].append(name)
        return ids_by_prefix


class IdTracker:
    """Works out which ids the examples of some entries have in one run."""

    def __init__(self, run: Run, series_digest: Callable[[RunRef], str]) -> None:
        self._run = run
        self._series_digest = series_digest
        self._series = series_digest(run.ref)
        self._same_suite: dict[str | None, bool] = {self._series: True}

    @cached_property
    def index(self) -> _TraitIndex:
        return _TraitIndex(self._run.read_traits())

    @cached_property
    def _fleeting_ids(self) -> Mapping[str, str]:
        return self._run.read_fleeting_ids()

    def new_ids(self, entries: Sequence[Entry], last_resort: Callable[[Entry], list[str]]) -> dict[Entry, list[str]]:
        """Returns the closest examples of each entry whose own id cannot be relied on. The others are left out."""
        ids_of = {}
        for entry, likeness in self._likenesses(entries).items():
            if entry.id in self._fleeting_ids:
                ids_of[entry] = [self._fleeting_ids[entry.id]]
            elif likeness is None:
                ids_of[entry] = self.index.current_ids_of(entry.id) or last_resort(entry)
            elif self.index.is_unchanged(entry.id, likeness):
                continue
            elif names := self.index.closest_to(likeness):
                if self._is_of_this_suite(entry.series):
                    ids_of[entry] = names
            elif self.index.is_closer_to_a_twin(
                entry.id, likeness
            ):  # its example is gone, and a twin has moved up to its id
                ids_of[entry] = []
        return ids_of

    def _likenesses(self, entries: Sequence[Entry]) -> dict[Entry, _Likeness | None]:
        """Returns the likeness of each entry's example, or None where it is needed but cannot be found.

        An entry of release 0.1 has no traits. If its id is gone, they are looked up in the other runs of its series.
        Other entries with no traits are left out.
        """
        ids = self._run.scores.example.code_of
        orphans = [
            entry
            for entry in entries
            if not entry.traits and entry.series == self._series and entry.id not in ids and len(self.index) > 0
        ]
        missing = {entry.id for entry in orphans}
        recalled: dict[str, _Likeness] = {}
        other_runs = self._other_runs_of(self._series) if missing else ()
        for other in other_runs:
            traits = other.read_traits()
            index = _TraitIndex(traits)
            recalled |= {name: index.likeness_of(name) for name in missing.intersection(traits)}
            missing = missing.difference(traits)
            if not missing:
                break
        recorded = {entry: _Likeness(entry.traits, entry.twins) for entry in entries if entry.traits}
        return {**recorded, **{entry: recalled.get(entry.id) for entry in orphans}}

    def _is_of_this_suite(self, series: str | None) -> bool:
        """Whether a series runs the same tests as this one, as under another prompt.

        It does if this run has at least half of its ids. If its logs are gone, it is assumed to.
        """
        if series not in self._same_suite:
            other = next(iter(self._other_runs_of(series)), None)
            ids = other.scores.example.values if other else ()
            shared = sum(name in self._run.scores.example.code_of for name in ids)
            self._same_suite[series] = 2 * shared >= len(ids)
        return self._same_suite[series]

    def _other_runs_of(self, series: str | None) -> Iterable[Run]:
        return self._run.read_runs_beside(lambda ref: self._series_digest(ref) == series)
