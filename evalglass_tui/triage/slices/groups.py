"""Collections of groups of examples, stored so that a sum over every group at once is quick."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.triage.slices.findings import Condition

SMALLEST = 3
"""The fewest examples that a group needs in order to be tested."""
Family = Literal["value", "pair or range", "form", "word"]
"""A kind of group, within which p-values are corrected together.

Metadata and transcripts make "value" and "pair or range" groups. Text makes "form" groups (shapes, length and fields)
and "word" groups.
"""
SHARES: dict[Family, float] = {"value": 0.3, "pair or range": 0.2, "form": 0.2, "word": 0.3}
"""Each family's share of the 5% risk of a false finding, the simplest family first.

The risk is split so that ten thousand words do not drown five locales.
"""
Integers = NDArray[np.integer[Any]]


class Groups(ABC):
    """A collection of groups of examples, all of one family. A group is named by its index."""

    family: Family
    field: str
    """What the groups are made from: "meta", DID, HOW_MUCH, or the name of a text field."""

    @abstractmethod
    def sums(self, weights: Floats) -> Floats:
        """Returns, for each group, the sum of its members' weights."""

    @abstractmethod
    def members(self, index: int) -> Mask:
        """Returns a mask of the examples in one group."""

    @abstractmethod
    def conditions(self, index: int) -> tuple[Condition, ...]:
        """Returns the conditions that define one group."""

    def halves(self, index: int) -> Sequence["Group"]:
        """Returns the two simpler groups that a pair or a phrase lies in, or nothing for any other group."""
        return ()

    def awkwardness(self, index: int) -> tuple[int, ...]:
        """Returns a sort key for how awkward a group is to read. Of groups with equal evidence, the lowest is named."""
        return ()


class Group(NamedTuple):
    """One group: a collection, and the group's index in it."""

    groups: Groups
    place: int

    @property
    def members(self) -> Mask:
        return self.groups.members(self.place)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.groups.conditions(self.place)

    @property
    def halves(self) -> Sequence["Group"]:
        return self.groups.halves(self.place)

    @property
    def awkwardness(self) -> tuple[int, ...]:
        return self.groups.awkwardness(self.place)


class Memberships(Groups):
    """Groups given by a list of which example is in which group. Groups too small to test are dropped."""

    def __init__(
        self,
        family: Family,
        field: str,
        size: int,
        examples: Integers,
        labels: Integers,
        describe: Callable[[int], tuple[Condition, ...]],
    ) -> None:
        """Puts each of `examples` in the group with the matching entry of `labels`.

        `size` is the number of examples. A label is any number by which `describe` knows a group.
        """
        self.family = family
        self.field = field
        self._size = size
        self._describe = describe
        # Each membership becomes one number, so that one sort orders them by label and brings duplicates together.
        entries = np.sort(labels.astype(np.int64) * size + examples)
        entries = entries[np.diff(entries, prepend=-1) > 0]
        starts = np.flatnonzero(np.diff(entries // size, prepend=-1))
        sizes = np.diff(starts, append=len(entries))
        is_kept = sizes >= SMALLEST
        self.labels = entries[starts[is_kept]] // size
        self._examples = (entries[np.repeat(is_kept, sizes)] % size).astype(np.int32)
        self._bounds = np.concatenate([[0], np.cumsum(sizes[is_kept])])

    def sums(self, weights: Floats) -> Floats:
        if not len(self.labels):
            return np.zeros(0)
        return np.add.reduceat(weights.take(self._examples), self._bounds[:-1])

    def members(self, index: int) -> Mask:
        inside = np.zeros(self._size, dtype=bool)
        inside[self._examples[self._bounds[index] : self._bounds[index + 1]]] = True
        return inside

    def conditions(self, index: int) -> tuple[Condition, ...]:
        return self._describe(int(self.labels[index]))

    def labelled(self, label: int) -> Group:
        """Returns the group with this label. It must not have been dropped, and none that contains a kept group is."""
        return Group(self, int(np.searchsorted(self.labels, label)))


class Absences(Groups):
    """The complements of some groups: for each, the examples that are not in it."""

    def __init__(self, present: Groups) -> None:
        self.family = present.family
        self.field = present.field
        self._present = present

    def sums(self, weights: Floats) -> Floats:
        return np.asarray(weights.sum() - self._present.sums(weights))

    def members(self, index: int) -> Mask:
        return ~self._present.members(index)

    def conditions(self, index: int) -> tuple[Condition, ...]:
        return tuple(condition.negated() for condition in self._present.conditions(index))

    def awkwardness(self, index: int) -> tuple[int, ...]:
        return self._present.awkwardness(index)
