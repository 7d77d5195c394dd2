"""What we do with NumPy's arrays in every layer."""

import random
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_Scalar = TypeVar("_Scalar", bound=np.generic)


def distinct_in(values: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """Returns the distinct values, sorted, as `np.unique` does.

    Asked for no counts, that imports NumPy's masked arrays, which takes as long as verifying a small run.
    """
    return np.unique(values, return_counts=True)[0]


def seeded_sample(values: NDArray[_Scalar], most: int) -> NDArray[_Scalar]:
    """Returns up to `most` of the values in a random order, which is the same each time.

    It uses Python's generator, since importing NumPy's would hold up the first keys in the explorer.
    """
    return values.take(random.Random(0).sample(range(len(values)), min(most, len(values))))
