"""The values of a metadata key as a person counts them: 5 and 5.0 are one, and a list has each of its elements."""

from typing import NamedTuple

import numpy as np

from evalglass_tui.model.scores import Codes, Column, Rows
from evalglass_tui.triage.folding import ValueKey, list_elements, value_key


class Values(NamedTuple):
    """`places` and `labels` have an entry for each value that an example has."""

    names: list[str]
    places: Rows
    labels: Rows
    """Into `names`."""
    has_lists: bool

    @property
    def are_nearly_unique(self) -> bool:
        return 2 * len(self.names) > len(self.places)


def values_of(column: Column, numbers: Codes) -> Values:
    """For the examples with these numbers. A place is an index into them."""
    codes, names, label_of = column.codes[numbers], list[str](), dict[ValueKey, int]()
    counts, labels, has_lists = np.zeros(len(column.values), dtype=np.intp), list[int](), False
    for code in (np.flatnonzero(np.bincount(codes)[1:]) + 1).tolist():
        elements = list_elements(column.values[code])
        has_lists |= bool(elements)
        own = {value_key(name): name for name in elements or [column.values[code]]}
        for key, name in own.items():
            labels.append(label_of.setdefault(key, len(names)))
            if labels[-1] == len(names):
                names.append(name)
        counts[code] = len(own)
    each = counts[codes]
    places = np.repeat(np.arange(len(codes)), each)
    within = np.arange(len(places)) - (np.cumsum(each) - each)[places]
    return Values(
        names, places, np.array(labels, np.intp)[(np.cumsum(counts) - counts)[codes][places] + within], has_lists
    )
