"""The compiled sweep behind `grid_persistence`. Importing this module imports numba."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from phreg._arrays import Ints


def _compiled(function: Callable[..., Any]) -> Any:
    """Cache the machine code, unless no folder can be written, as on many shared machines."""
    try:
        return numba.njit(function, cache=True)
    except RuntimeError:
        return numba.njit(function)


@_compiled
def _root(parent: Ints, peak: int) -> int:
    while parent[peak] != peak:
        parent[peak] = parent[parent[peak]]
        peak = parent[peak]
    return peak


@_compiled
def sweep(order: Ints, offsets: Ints, size: int, stands_for: Ints) -> tuple[Ints, Ints, Ints]:
    """Add the cells of a padded grid from the highest down, joining their neighbours.

    Returns the basin of each cell (-1 if it is never added), the cell of each basin's peak, and
    one row a merge: the peak that dies, the saddle's cell, and the two basins that meet there.
    Peaks are numbered as they are born, so the lower number is the elder. On a circle, each
    cell of the padding `stands_for` one at the other end; otherwise that is empty.
    """
    basin = np.full(size, -1, np.int32)
    step_of = np.full(size, size, np.int32)
    peaks = np.empty(len(order), np.int64)
    parent = np.empty(len(order), np.int32)
    merges = np.empty((len(order) // 2 + 1, 4), np.int64)
    n_peaks = n_merges = 0
    for step, cell in enumerate(order):
        highest = cell
        for offset in offsets:
            beside = stands_for[cell + offset] if len(stands_for) else cell + offset
            if step_of[beside] < step_of[highest]:
                highest = beside
        step_of[cell] = step
        if highest == cell:
            basin[cell] = parent[n_peaks] = n_peaks
            peaks[n_peaks] = cell
            n_peaks += 1
            continue
        own = basin[cell] = basin[highest]
        for offset in offsets:
            other = basin[stands_for[cell + offset] if len(stands_for) else cell + offset]
            if other >= 0 and other != own:
                first, second = _root(parent, own), _root(parent, other)
                if first != second:
                    younger = max(first, second)
                    parent[younger] = min(first, second)
                    merges[n_merges, 0], merges[n_merges, 1] = younger, cell
                    merges[n_merges, 2], merges[n_merges, 3] = own, other
                    n_merges += 1
    return basin, peaks[:n_peaks].copy(), merges[:n_merges].copy()


@_compiled
def flood(owner: Ints, meetings: Ints) -> Ints:
    """Join basins in the order that they meet, but never two that have different owners."""
    parent = np.arange(len(owner)).astype(np.int32)
    owner = owner.copy()
    for k in range(len(meetings)):
        first, second = _root(parent, meetings[k, 0]), _root(parent, meetings[k, 1])
        if owner[first] < 0:
            parent[first] = second
        elif owner[second] < 0:
            parent[second] = first
    return np.array([owner[_root(parent, peak)] for peak in range(len(owner))])
