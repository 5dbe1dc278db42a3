"""The shape of a regression curve or a density, with measured error rates."""

from phreg import datasets
from phreg.inputs.survey import Survey
from phreg.kde.model import TopologicalKDE
from phreg.modes.model import DensityModes
from phreg.regression.groups.compare import compare_curves
from phreg.regression.model import PHRegression
from phreg.regression.screen.model import screen_curves
from phreg.topology import Barcode

__version__ = "0.3.0"
__all__ = [
    "Barcode",
    "DensityModes",
    "PHRegression",
    "Survey",
    "TopologicalKDE",
    "compare_curves",
    "datasets",
    "screen_curves",
]
