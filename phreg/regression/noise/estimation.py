"""The error of the estimated effects, and what it adds to the cell means."""

import numpy as np
from scipy.sparse import csr_array

from phreg._arrays import Floats
from phreg.regression.noise.base import Noise
from phreg.regression.prepare.adjustment import Adjustment
from phreg.regression.prepare.covariates import NO_COEFFICIENTS, Coefficients
from phreg.regression.prepare.rows import Prepared
from phreg.regression.prepare.sweep import line_basis
from phreg.smoothing.cells import Cells


def estimation_error(
    prepared: Prepared, cells: Cells, noise: Noise
) -> tuple[Coefficients, Floats | None]:
    """The coefficients, and a factor of the covariance that estimation adds to the means."""
    if (adjustment := prepared.adjustment) is None:
        return NO_COEFFICIENTS, None
    step, slopes, p = adjustment.step, adjustment.slopes, adjustment.slopes.shape[1]
    covariance, df = noise.coefficient_covariance(adjustment)
    n = len(prepared.rows)
    members = csr_array((prepared.rows.w, np.arange(n), np.append(cells.start, n)))
    loads = members @ step.columns / cells.weight[:, None]
    factors = [(loads - np.average(loads, 0, cells.weight)) @ _root(covariance)]
    if step.sweep.nuisance.factors:
        heights = _root(
            _from_absorbing(prepared, adjustment, float(np.average(noise.level, None, cells.count)))
        )
        factors.append(line_basis(cells.x, step.sweep.nuisance.knots) @ heights)
    estimate, effects = slopes @ step.coefficients[:p], adjustment.effects
    coefficients = Coefficients(estimate, slopes @ covariance[:p, :p] @ slopes.T, df, effects)
    shared = np.hstack(factors)
    return coefficients, shared if shared.size else None


def _from_absorbing(prepared: Prepared, adjustment: Adjustment, level: float) -> Floats:
    """What the absorbed levels' error adds to the covariance of the broken line's heights."""
    sweep = adjustment.step.sweep
    jointly, alone = sweep.height_covariances()
    added = level * (jointly - alone)
    if (clusters := prepared.clusters) is None:
        return added
    scores = sweep.weight * adjustment.residual
    totals = csr_array((scores, clusters, np.arange(len(scores) + 1))).T @ sweep.line
    # The line was fitted to these residuals, and spent a degree of freedom at each knot.
    meat = (totals.T @ totals).toarray() / max(1 - len(alone) / totals.shape[0], 0.25)
    excess, directions = np.linalg.eigh(jointly @ meat @ jointly - alone @ meat @ alone - added)
    return added + (directions * np.maximum(excess, 0)) @ directions.T


def _root(covariance: Floats) -> Floats:
    """A factor of a covariance, whatever the units of its columns."""
    se = np.sqrt(np.abs(covariance.diagonal())) + 1e-150
    strength, directions = np.linalg.eigh(covariance / np.outer(se, se))
    return se[:, None] * directions * np.sqrt(np.maximum(strength, 0))
