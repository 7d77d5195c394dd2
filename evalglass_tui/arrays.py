"""What we do with NumPy's arrays in every layer."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_Scalar = TypeVar("_Scalar", bound=np.generic)


def distinct_in(values: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """Returns the distinct values, sorted, as `np.unique` does.

    Asked for no counts, that imports NumPy's masked arrays, which takes as long as verifying a small run.
    """
    return np.unique(values, return_counts=True)[0]
