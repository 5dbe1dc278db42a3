"""Array types and helpers that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


class ReadOnlyArrays:
    """Mixin for frozen dataclasses: their arrays cannot be written to either."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        ReadOnlyArrays.__post_init__(self)


def run_starts(values: NDArray[Any]) -> Ints:
    """Index of the first element of each run of equal values."""
    return np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1])))


def reduce_ranges(reduce: np.ufunc, values: Floats, start: Ints, stop: Ints) -> Floats:
    """Reduce ``values[start:stop]`` for each of many non-empty ranges, which may overlap."""
    padded = np.concatenate((values, values[:1]))
    return reduce.reduceat(padded, np.column_stack((start, stop)).ravel())[::2]
