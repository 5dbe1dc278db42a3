"""From the rows to the covariance of their cell means, with the error of the effects."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from phreg._arrays import Floats, indicators, run_starts, sorted_set
from phreg.inputs.columns import CannotFit
from phreg.regression.covariance.designs import Clustered, Independent
from phreg.regression.covariance.moments import Covariance, root_of
from phreg.regression.covariance.rows import RowNoise
from phreg.regression.covariance.series import FEWEST_TERMS, along_time, along_x
from phreg.regression.covariance.survey import Surveyed
from phreg.regression.working.effects import NO_COEFFICIENTS, Coefficients
from phreg.regression.working.model import WorkingModel
from phreg.regression.working.panel import FEWEST_CLUSTERS
from phreg.regression.working.rows import Prepared
from phreg.regression.working.sweep import EFFECT_SD, gram_of, line_basis
from phreg.smoothing.cells import Cells


class Estimate(NamedTuple):
    """Cell means, less `mean`, with their covariance and the effects that were taken out of them.

    A `relative` curve has no level of its own. `levels` labels those of each absorbed factor.
    """

    cells: Cells
    mean: float
    covariance: Covariance
    coefficients: Coefficients = NO_COEFFICIENTS
    relative: bool = False
    levels: tuple[pd.Index, ...] = ()


def design_of(prepared: Prepared, rows: RowNoise, cov_type: str) -> Independent:
    """The design that was declared, with any noise that the rows share along x or in time."""
    design, x, time, clusters = Independent(rows), prepared.rows.x, prepared.time, prepared.clusters
    if clusters is not None:
        if prepared.sampling is not None:
            return Surveyed(rows, clusters, prepared.sampling, between=prepared.spent_between)
        if clusters.max() + 1 < FEWEST_CLUSTERS:
            raise CannotFit(
                f"groups has {clusters.max() + 1} clusters, and cluster-robust inference "
                f"needs at least {FEWEST_CLUSTERS}. Enter them as a covariate instead."
            )
        design = Clustered(rows, clusters, between=prepared.spent_between)
    has_clusters = clusters is not None and clusters.max() + 1 < len(x)
    if cov_type == "robust" or (time is None and has_clusters):
        return design
    is_time, asked, found = (
        time is not None and _in_one_order(x, time),
        cov_type == "serial",
        design,
    )
    if time is not None and not is_time:
        found = along_time(prepared, time, design, asked)
    if found.cov_type == "robust" or found is design:
        found = along_x(prepared, found, is_time, asked and found is design)
    if asked and found is design:
        raise CannotFit(
            f"cov_type='serial' needs at least {FEWEST_TERMS} distinct times or x, with events. "
            "Use cov_type='robust', or groups= for repeated measures."
        )
    return found


def estimate(prepared: Prepared, design: Independent, seed: int) -> Estimate:
    """That of the design's cells."""
    model, cells, noise = prepared.model, design.rows.cells, design.noise()
    if model is None:
        alone = Covariance(noise, np.empty((len(cells), 0)), prepared.round_off, seed)
        return Estimate(cells, prepared.mean, alone)
    covariance, slopes, level = design.of_coefficients(model), model.slopes, design.rows.level
    root = root_of(covariance)
    factors = [model.column_means(prepared.averaging(cells)) @ root]
    if model.sweep.levels is not None:
        heights = root_of(_from_levels(prepared, model, level))
        factors.append(line_basis(cells.x, model.sweep.nuisance.knots) @ heights)
    most = EFFECT_SD**2 if prepared.linked else np.inf
    variances = tuple(
        np.minimum(level * (1 / own - 1 / own.sum()), most) for own in model.level_weights
    )
    estimates = slopes @ model.effects.weights, slopes @ covariance @ slopes.T
    shared = np.hstack(factors)
    return Estimate(
        cells,
        prepared.mean,
        Covariance(noise, shared, prepared.round_off, seed, root, model.centre[0], variances),
        Coefficients(*estimates, np.full(len(slopes), design.df), model.effects),
        model.family.relative,
        model.level_labels,
    )


def _from_levels(prepared: Prepared, model: WorkingModel, level: float) -> Floats:
    """What the error of absorbed levels, or of a baseline, adds to that of the line's heights."""
    sweep, line = model.sweep, model.sweep.nuisance.line
    centring = np.eye(len(sweep.mass)) - sweep.mass / sweep.mass.sum()
    inverse = sweep.inverse_alone
    jointly, alone = (centring @ own @ centring.T for own in (sweep.line_inverse, inverse))
    added = level * (jointly - alone)
    if (clusters := prepared.clusters) is None or not model.factors:
        return added
    scores = indicators(clusters, model.weight * model.residual)
    # The line was fitted to these residuals. Each cluster's visit to a span between knots is a
    # degree of freedom, and each knot spent one.
    visits = len(sorted_set(clusters * len(alone) + line.indices[::2]))
    sandwiches = sweep.height_sandwich(scores), inverse @ gram_of(scores.T @ line) @ inverse
    own = centring @ np.subtract(*sandwiches) @ centring.T / max(1 - len(alone) / visits, 0.25)
    scale = np.sqrt(np.outer(jointly.diagonal(), jointly.diagonal())) + 1e-300
    excess, directions = np.linalg.eigh((own - added) / scale)
    return added + scale * ((directions * np.maximum(excess, 0)) @ directions.T)


def _in_one_order(x: Floats, time: Floats) -> bool:
    """Whether time only rises, or only falls, from each sorted x to the next."""
    if time is x:
        return True
    first, last = (end.reduceat(time, run_starts(x)) for end in (np.minimum, np.maximum))
    return bool((last[:-1] <= first[1:]).all() or (first[:-1] >= last[1:]).all())
