"""Array types and helpers that every layer shares."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Record = dict[str, Any]


class ReadOnlyArrays:
    """Mixin for frozen dataclasses: their arrays cannot be written to either."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        ReadOnlyArrays.__post_init__(self)


def doubles(**arrays: Any) -> Record:
    """Copy arrays as doubles, the one kind of number that a record holds. None is left out."""
    return {name: np.array(a, float, ndmin=1) for name, a in arrays.items() if a is not None}


def are_whole(values: Floats) -> bool:
    """Whether values are counts, give or take round-off."""
    return bool(np.abs(values - values.round()).max() < 1e-6)


def run_starts(values: NDArray[Any]) -> Ints:
    """Index of the first element of each run of equal values."""
    return np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1])))


def sorted_set(values: NDArray[Any]) -> NDArray[Any]:
    """``np.unique``, without the hashing that makes it slow on nearly sorted values."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def chunks(n_rows: int) -> list[slice]:
    """Runs of rows short enough for a few columns of them to stay in the processor's cache."""
    return [slice(first, first + 4096) for first in range(0, n_rows, 4096)]


def indicators(labels: Ints, values: Floats | None = None) -> csr_array:
    """One column a label, with 1 or the row's value where it has that label."""
    values = np.ones(len(labels)) if values is None else np.asarray(values, order="C")
    return csr_array((values, labels, np.arange(len(labels) + 1)))


def each_entry(matrix: Any, change: Callable[[Floats], Floats]) -> Any:
    """Apply a function that keeps zeros. scipy would check a sparse layout again each time."""
    if isinstance(matrix, np.ndarray):
        return change(matrix)
    changed = copy(matrix)
    changed.data = change(matrix.data)
    return changed


def members_of(labels: Ints) -> list[Ints]:
    """The rows of each label, in order."""
    sizes = np.bincount(labels)  # numpy sorts small integers in linear time
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, sizes.cumsum()[:-1])


def sums_by(labels: Ints, values: Any, size: int = 0) -> Any:
    """Sum the rows of a dense or sparse array that share each label, of at least `size` labels."""
    if values.ndim == 1:
        return np.bincount(labels, values, size)
    table = indicators(labels)
    table.resize(len(labels), max(size, table.shape[1]))
    return table.T @ values


def reduce_ranges(reduce: np.ufunc, values: Floats, start: Ints, stop: Ints) -> Floats:
    """Reduce ``values[start:stop]`` for each of many non-empty ranges, which may overlap."""
    padded = np.concatenate((values, values[:1]))
    return reduce.reduceat(padded, np.array((start, stop)).ravel("F"))[::2]


def sort_with_order(x: Floats) -> tuple[Floats, Ints]:
    """Sort doubles, keeping ties in order, and return the permutation too.

    Sorting keys that carry the row number in their low bits is several times faster than
    argsort, and stays so when the data outgrow the processor's cache.
    """
    low_bits = (1 << len(x).bit_length()) - 1
    keys = np.abs(x - x.min()).view(np.int64)
    keys &= ~low_bits
    keys |= np.arange(len(x))
    keys.sort()
    order = keys & low_bits
    ordered = x[order]
    if (ordered[1:] < ordered[:-1]).any():
        keys &= ~low_bits
        same = keys[1:] == keys[:-1]
        close = np.flatnonzero(np.append(same, False) | np.append(False, same))
        mended = close[np.argsort(ordered[close], kind="stable")]
        order[close], ordered[close] = order[mended], ordered[mended]
    return ordered, order


def unsorted(values: NDArray[Any], order: Ints) -> NDArray[Any]:
    """Put values that were taken in an `order` back in the rows' own."""
    restored = np.empty_like(values)
    restored[order] = values
    return restored
