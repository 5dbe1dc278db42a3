"""The noise of each row, whatever the design."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Floats, Ints, sorted_set
from phreg.regression.covariance.residuals import pilot_residuals
from phreg.regression.covariance.variance import kurtosis_of, skewness_of, variance_function
from phreg.regression.working.rows import Prepared
from phreg.smoothing.cells import Cells

_FLOORS = np.r_[0, np.geomspace(0.03, 30, 7)]  # of a row's variance, in those of the median weight
_LONG_TAIL = 3  # a sample from one shows only about a third of its skewness
_VISITS_PER_DF = 6  # a cluster's visit to a stretch of x is one observation of it


@dataclass(frozen=True, eq=False)
class RowNoise:
    """Each row's modelled `variance`, its `residual` restored to that size, and its own `squares`.

    Attributes
    ----------
    df, uncertainty, skewness
        For each cell: the degrees of freedom of its squares, a factor of the covariance of its log
        variance, and the skewness of its rows.
    """

    cells: Cells
    weight: Floats
    variance: Floats
    residual: Floats
    squares: Floats
    df: Floats
    uncertainty: Floats
    skewness: Floats

    @classmethod
    def of(cls, prepared: Prepared, cells: Cells) -> RowNoise:
        rows, dispersion, clusters = prepared.rows, prepared.dispersion, prepared.clusters
        weight, alike, estimated = rows.w, np.ones(len(cells)), 1.0
        if clusters is not None:
            alike = cells.count / _visits(cells, clusters, max(len(cells) // 6, 1))
            alike = np.full(len(cells), np.average(alike, None, cells.count))
        if dispersion is None or clusters is not None:
            residual, kept = _residuals(prepared, cells, float(alike[0]))
        else:
            residual, kept = dispersion.residual, dispersion.kept
        residual = residual / np.sqrt(np.maximum(kept, 1e-6))
        informative: Floats = np.zeros(len(rows))
        if dispersion is None and rows.weight is not None:
            informative = _foretold_by(weight, residual, kept)
        if dispersion is None:
            unit, squares = (
                _unit_variances(weight, residual, kept, rows.weight is not None),
                residual**2,
            )
        else:
            unit, squares, estimated = (
                dispersion.variance / weight**2,
                dispersion.squares / weight**2,
                dispersion.share,
            )
        if estimated == 0:
            known = np.full(len(cells), np.inf), np.empty((len(cells), 0)), np.zeros(len(cells))
            return cls(cells, weight, unit, residual, squares, *known)

        # Rows count as they do in a mean, so the variance is right even if the weights are not.
        share = weight**2 * unit
        standardised = (residual - informative) / np.sqrt(unit)
        total = cells.total(share * kept) + 1e-300
        df = total**2 / (cells.total(share**2 * kept) + 1e-300)
        mean_square = cells.total(share * kept * standardised**2) / total
        scores = standardised * np.sqrt(
            share * kept / cells.expand(cells.total(share) / cells.count)
        )
        kurtosis = kurtosis_of(cells, scores**2)
        if dispersion is not None and estimated == 1:  # df already allows for unequal information
            kurtosis = max(kurtosis * df.sum() / kept.sum(), 3)
        level, uncertainty = variance_function(
            cells, mean_square, df / np.sqrt(alike), kurtosis, prepared.on_edge
        )
        df = df * 2 / (kurtosis - 1)
        skewness = estimated * skewness_of(cells, scores / cells.expand(np.sqrt(level) + 1e-150))
        if not (prepared.model and prepared.model.family.is_bounded):
            skewness *= _LONG_TAIL
        variance = unit * cells.expand(estimated * level + (1 - estimated))
        if informative.any():  # a stretch that missed the heavy rows is off by what they would add
            variance += np.mean((weight * informative) ** 2) / weight**2
        return cls(
            cells,
            weight,
            variance,
            residual,
            squares,
            df / estimated**2 + 1e-9,
            estimated * uncertainty,
            skewness,
        )

    @property
    def level(self) -> float:
        """The variance of a row of unit weight."""
        return float(np.average(self.variance * self.weight, None, self.weight))


def _residuals(prepared: Prepared, cells: Cells, alike: float) -> tuple[Floats, Floats]:
    """With `alike` rows of a cluster in a stretch of x, the pilot must not follow one."""
    most_df = None if alike == 1 else max(len(prepared.rows) / alike / _VISITS_PER_DF, 3)
    residual, kept = pilot_residuals(prepared.rows, cells, most_df)
    return residual, np.maximum(1 - alike * (1 - kept), kept / 4) * (1 - prepared.spent)


def _foretold_by(weight: Floats, residual: Floats, kept: Floats) -> Floats:
    """The part of the residuals that follows the log weights, less what chance would."""
    size = np.log(weight) - np.log(weight).mean()
    products = size * residual * np.sqrt(kept)
    shown = max(1 - 4 * (products @ products) / (products.sum() ** 2 + 1e-300), 0)
    return (
        shown * products.sum() / (kept @ size**2 + 1e-300) * (size - np.average(size, None, weight))
    )


def _visits(cells: Cells, clusters: Ints, step: int) -> Floats:
    """The number of clusters in each stretch of `step` cells, shared among its cells."""
    stretch = np.arange(len(cells)) // step
    visits = sorted_set(cells.expand(stretch) * len(clusters) + clusters) // len(clusters)
    return cells.count * (np.bincount(visits) / np.bincount(stretch, cells.count))[stretch]


def _unit_variances(weight: Floats, residual: Floats, kept: Floats, is_weighted: bool) -> Floats:
    """1 / weight plus a floor, averaged by likelihood, as weights often overstate precision."""
    if not is_weighted:
        return weight
    floors, squares = _FLOORS / np.median(weight), kept * residual**2
    deviance = np.array(
        [
            kept.sum() * np.log(np.sum(squares / (1 / weight + floor)) + 1e-300)
            + kept @ np.log(1 / weight + floor)
            for floor in floors
        ]
    )
    posterior = np.exp((deviance.min() - deviance) / 2) / (1 + _FLOORS)
    return 1 / weight + np.average(floors, None, posterior)
