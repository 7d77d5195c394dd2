"""Finds an example again after its id has changed.

Where an id is a digest of the whole test, correcting the gold answer changes it, and so does adding a test with the
same variables. An entry therefore also records the example's traits, and is matched by those.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from evalglass_tui.model.run import Traits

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
