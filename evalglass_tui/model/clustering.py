"""Examples that stand or fall together, such as the questions about one document."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from evalglass_tui.model.scores import Rows


class Clustering(NamedTuple):
    """The cluster of each example, as a log or the settings declare it."""

    key: str
    """The metadata key whose values name the clusters."""
    cluster_of: Mapping[str, str]
    """By example id. An example that is left out stands alone."""

    def numbers_of(self, ids: Iterable[str]) -> Rows:
        """Returns a number for each id, which those of one cluster share."""
        numbers: dict[object, int] = {}
        clusters = (self.cluster_of.get(name, (name,)) for name in ids)
        return np.array([numbers.setdefault(cluster, len(numbers)) for cluster in clusters], dtype=np.intp)
