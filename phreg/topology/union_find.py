"""The compiled sweep behind `grid_persistence`. Importing this module imports numba."""

import numpy as np

from phreg._arrays import Ints
from phreg._compiled import compiled


@compiled
def _root(parent: Ints, peak: int) -> int:
    while parent[peak] != peak:
        parent[peak] = parent[parent[peak]]
        peak = parent[peak]
    return peak


@compiled
def climb(uphill: Ints) -> Ints:
    """The peak that each cell leads to. Cells and peaks are numbered from the highest down."""
    basin, n_peaks = np.empty(len(uphill), np.int32), 0
    for cell, above in enumerate(uphill):
        basin[cell] = n_peaks if above == cell else basin[above]
        n_peaks += above == cell
    return basin


@compiled
def sweep(borders: Ints, offsets: Ints, basin: Ints, rank: Ints, n_peaks: int) -> Ints:
    """Join the basins across their border cells, which come from the highest down.

    Returns one row a merge: the peak that dies, the saddle's cell, and the two basins that meet
    there. The peak with the lower number is the elder.
    """
    parent = np.arange(n_peaks).astype(np.int32)
    merges, n_merges = np.empty((n_peaks, 4), np.int64), 0
    for cell in borders:
        own = basin[cell]
        for offset in offsets:
            other = basin[cell + offset]
            if other >= 0 and other != own and rank[cell + offset] < rank[cell]:
                first, second = _root(parent, own), _root(parent, other)
                if first != second:
                    younger = max(first, second)
                    parent[younger] = min(first, second)
                    merges[n_merges, 0], merges[n_merges, 1] = younger, cell
                    merges[n_merges, 2], merges[n_merges, 3] = own, other
                    n_merges += 1
        if n_merges == n_peaks - 1:
            break
    return merges[:n_merges]


@compiled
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
