"""The compiled loops behind `Lattice`. Importing this module imports numba."""

import numpy as np

from phreg._arrays import Floats, Ints
from phreg._compiled import compiled


@compiled
def add_axis(
    flat: Ints, column: Floats, cell: float, shift: float, nodes: Floats, turn: int, box: Floats
) -> None:
    """Extend flat indices by the node below each value, once that is shifted by some cells.

    The index becomes -1 if that node is not kept, or the value is outside the `box`.
    """
    middle = len(nodes) // 2
    for row in range(len(column)):
        scaled = column[row] / cell
        if flat[row] < 0 or not box[0] <= scaled < box[1] + 1:
            flat[row] = -1
            continue
        wanted = np.floor(scaled + shift)
        if turn:
            wanted = nodes[0] + (wanted - nodes[0]) % turn
        # Most points lie in the unbroken run of nodes at the middle, and need no search.
        index = int(min(max(wanted - nodes[middle] + middle, 0), len(nodes) - 1))
        if nodes[index] != wanted:
            index = min(np.searchsorted(nodes, wanted), len(nodes) - 1)
        flat[row] = flat[row] * len(nodes) + index if nodes[index] == wanted else -1


@compiled
def share_among_corners(
    counts: Floats, strides: Ints, flat: Ints, scaled: Floats, weight: Floats
) -> None:
    """Add each weight to the corners of the cell above its `flat` node, by their nearness."""
    for row in range(len(flat)):
        for corner in range((flat[row] >= 0) << len(strides)):
            node, part = flat[row], weight[row]
            for k in range(len(strides)):
                above, side = scaled[row, k] - np.floor(scaled[row, k]), corner >> k & 1
                node += side * strides[k]
                part *= above if side else 1 - above
            counts[node] += part
