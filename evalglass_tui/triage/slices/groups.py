"""Many groups of examples at once, in a form that is quick to sum over."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalglass_tui.model.scores import Floats, Mask
from evalglass_tui.triage.slices.findings import Condition

SMALLEST = 3
Family = Literal["value", "pair or range", "form", "word"]
"""Of metadata: its values, and its pairs and ranges. Of text: its shapes, length and fields, and its words."""
SHARES: dict[Family, float] = {"value": 0.3, "pair or range": 0.2, "form": 0.2, "word": 0.3}
"""Of the 5% risk of a false finding, the simplest family first. So ten thousand words do not drown five locales."""
Integers = NDArray[np.integer[Any]]


class Groups(ABC):
    family: Family
    field: str
    """`meta`, or the text that they are made from."""

    @abstractmethod
    def sums(self, weights: Floats) -> Floats:
        """Per group, the sum of its members' weights."""

    @abstractmethod
    def members(self, index: int) -> Mask: ...

    @abstractmethod
    def conditions(self, index: int) -> tuple[Condition, ...]: ...

    def halves(self, index: int) -> Sequence["Group"]:
        """For a pair or a phrase, the two simpler groups that it lies in."""
        return ()

    def awkwardness(self, index: int) -> tuple[int, ...]:
        """Of groups with equal evidence, the least awkward to read is named."""
        return ()


class Group(NamedTuple):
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
    """From a list of which example is in which group. Groups too small to test are dropped."""

    def __init__(
        self,
        family: Family,
        field: str,
        size: int,
        examples: Integers,
        labels: Integers,
        describe: Callable[[int], tuple[Condition, ...]],
    ) -> None:
        """`size` is the number of examples. A label is any number that `describe` knows its group by."""
        self.family = family
        self.field = field
        self._size = size
        self._describe = describe
        entries = np.sort(labels.astype(np.int64) * size + examples)
        entries = entries[np.diff(entries, prepend=-1) > 0]
        starts = np.flatnonzero(np.diff(entries // size, prepend=-1))
        sizes = np.diff(starts, append=len(entries))
        is_kept = sizes >= SMALLEST
        self.labels = entries[starts[is_kept]] // size
        self._examples = (entries[np.repeat(is_kept, sizes)] % size).astype(np.int32)
        self._bounds = np.concatenate([[0], np.cumsum(sizes[is_kept])])

    def sums(self, weights: Floats) -> Floats:
        return np.add.reduceat(weights[self._examples], self._bounds[:-1]) if len(self.labels) else np.zeros(0)

    def members(self, index: int) -> Mask:
        inside = np.zeros(self._size, dtype=bool)
        inside[self._examples[self._bounds[index] : self._bounds[index + 1]]] = True
        return inside

    def conditions(self, index: int) -> tuple[Condition, ...]:
        return self._describe(int(self.labels[index]))

    def labelled(self, label: int) -> Group:
        """The group must have been kept, as any is that holds a kept one."""
        return Group(self, int(np.searchsorted(self.labels, label)))


class Absences(Groups):
    """For each of some groups, the examples that are not in it."""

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
