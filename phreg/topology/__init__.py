"""Barcodes, H0 persistence on a line and on a grid, and distances."""

from phreg.topology.barcode import Barcode, bottleneck_matrix
from phreg.topology.line import line_persistence

__all__ = ["Barcode", "bottleneck_matrix", "line_persistence"]
