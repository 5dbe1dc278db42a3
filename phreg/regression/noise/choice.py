"""Choosing the noise model that the design and the data call for."""

from phreg.inputs.columns import CannotFit
from phreg.regression.noise.base import Noise
from phreg.regression.noise.clustered import FEWEST_CLUSTERS, ClusteredNoise
from phreg.regression.noise.dispersion import with_real_precision
from phreg.regression.noise.independent import IndependentNoise
from phreg.regression.noise.serial import SerialNoise
from phreg.regression.noise.series import FEWEST_POINTS, Series
from phreg.regression.prepare.rows import Prepared
from phreg.smoothing.cells import Cells


def noise_model(prepared: Prepared, cells: Cells, cov_type: str) -> Noise:
    """Model the noise in the given cells."""
    rows, clusters, adjustment = prepared.rows, prepared.clusters, prepared.adjustment
    if clusters is not None:
        if clusters.max() + 1 < FEWEST_CLUSTERS:
            raise CannotFit(
                f"groups has {clusters.max() + 1} clusters, and cluster-robust inference "
                f"needs at least {FEWEST_CLUSTERS}. Enter them as a covariate instead."
            )
        return ClusteredNoise(rows, cells, clusters, adjustment)
    precise = with_real_precision(rows, cells)
    series = None
    if cov_type != "robust" and len(points := precise.merge_ties()) >= FEWEST_POINTS:
        series = Series(points) if cov_type == "serial" else Series.if_correlated(points)
    elif cov_type == "serial":
        raise CannotFit(
            f"cov_type='serial' needs at least {FEWEST_POINTS} distinct x. "
            "Use cov_type='robust', or groups= for repeated measures."
        )
    if series is None:
        return IndependentNoise(rows, precise, cells, len(adjustment.centre) if adjustment else 0)
    return SerialNoise(series, rows, cells)
