"""Barcodes, H0 persistence on a line and on a grid, and distances."""

from phreg.topology.barcode import Barcode, bottleneck
from phreg.topology.grid import MergeTree, grid_persistence, higher_persistence
from phreg.topology.line import line_persistence

__all__ = [
    "Barcode",
    "MergeTree",
    "bottleneck",
    "grid_persistence",
    "higher_persistence",
    "line_persistence",
]
