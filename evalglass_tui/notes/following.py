"""Finds an example again after its id has changed.

Where an id is a digest of the whole test, correcting the gold answer changes it, and so does adding a test with the
same variables. An entry therefore also records the example's traits, and is matched by those.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from evalglass_tui.model.run import Traits

_MOST_TWINS = 20
_TOO_MANY_TO_LIST = ("*",)


class Likeness(NamedTuple):
    """What an entry records in order to know its example again."""

    traits: Traits = ()
    twins: tuple[str, ...] = ()
    """A digest for each other example that had the same question. The entry never moves to one of those."""


def _digest(traits: Traits) -> str:
    """Stored notes depend on it, so it must never change."""
    return hashlib.sha256(" ".join(traits).encode()).hexdigest()[:8]


class TraitIndex:
    """The examples of one run, by the question that each asks."""

    def __init__(self, traits: Mapping[str, Traits]) -> None:
        self._traits, self._by_question = traits, defaultdict[str, list[str]](list)
        for name, own in traits.items():
            self._by_question[own[0]].append(name)

    def likeness_of(self, name: str) -> Likeness:
        if (own := self._traits.get(name)) is None:
            return Likeness()
        twins = {self._traits[other] for other in self._by_question[own[0]]} - {own}
        return Likeness(own, _TOO_MANY_TO_LIST if len(twins) > _MOST_TWINS else tuple(sorted(map(_digest, twins))))

    def closest_to(self, wanted: Likeness) -> list[str]:
        """Returns the ids of the examples that have its question, and agree best in its other traits."""
        names = self._by_question.get(wanted.traits[0], [])
        if wanted.twins == _TOO_MANY_TO_LIST:
            return [name for name in names if self._traits[name] == wanted.traits]
        names = [name for name in names if _digest(self._traits[name]) not in wanted.twins]
        for trait in wanted.traits[1:]:
            names = [name for name in names if trait in self._traits[name]] or names
        return names

    def once_known_as(self, former_id: str) -> list[str]:
        """Returns the ids of the examples that would have this id if each had no twin."""
        return [name for name, own in self._traits.items() if any(trait.startswith(former_id) for trait in own)]
