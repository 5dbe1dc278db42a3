"""Residuals from a pilot spline, so that no straight line, however steep, counts as noise."""

from typing import Any

import numpy as np

from phreg._arrays import Floats
from phreg.smoothing.cells import Cells, Rows
from phreg.smoothing.splines import spline_basis

_FIRST_SIZE = 40
_ROWS_FOR_A_MEAN = 4
_PENALTIES = np.geomspace(1e-4, 1e7, 34)


def pilot_residuals(rows: Rows, cells: Cells, most_df: float | None) -> tuple[Floats, Floats]:
    """Each row's residual, and the share of its variance that this keeps.

    Tied rows, and those of a full cell, are measured against their own mean, unless the pilot may
    have only `most_df`.
    """
    is_tied = (cells.lower == cells.upper) & (cells.count > 1)
    own_mean = (is_tied | (cells.count >= _ROWS_FOR_A_MEAN)) & (most_df is None)
    level, slope, leverage = cells.y, 0 * cells.y, 0 * cells.y + 1
    if own_mean.all():
        slope = np.gradient(cells.y) / np.gradient(cells.x)
    else:
        size = min(max(len(cells) // 2, min(len(cells), 4)), _FIRST_SIZE)
        level, slope, leverage = _smooth(cells, size, most_df)
        misfit = ((cells.y - level) * np.sqrt(cells.weight))[~own_mean]
        # A spike or a cycle that the knots are too few for leaves neighbours alike.
        is_rough = misfit[1:] @ misfit[:-1] > 3 * (misfit @ misfit) / np.sqrt(len(misfit) or 1)
        if most_df is None and len(cells) > size and (is_rough or leverage.sum() > 0.6 * size):
            level, slope, leverage = _smooth(cells, max(3 * len(cells) // 4, size), None)
    level, leverage = np.where(own_mean, cells.y, level), np.where(own_mean, 1, leverage)
    residual = rows.y - cells.expand(level) - cells.expand(slope) * (rows.x - cells.expand(cells.x))
    return residual, 1 - rows.w * cells.expand(leverage / cells.weight)


def _smooth(cells: Cells, size: int, most_df: float | None) -> tuple[Floats, Floats, Floats]:
    """The level, slope and leverage of a spline, averaged over its penalty by REML weights.

    The penalty is on changes of slope between knots at quantiles, and spares a parabola.
    """
    x, root = (cells.x - cells.x[0]) / np.ptp(cells.x), np.sqrt(cells.weight / cells.weight.mean())
    spline: Any = spline_basis(x, size)
    basis, y = spline(x) * root[:, None], (cells.y - cells.y.mean()) * root
    sites = np.convolve(spline.t[1:-1], np.ones(spline.k) / spline.k, "valid")
    width = np.maximum(np.diff(sites), 1e-12)[:, None]  # x may differ only by round-off
    bends = np.diff(np.diff(np.eye(size), axis=0) / width, axis=0) * np.minimum(
        width[1:], width[:-1]
    )
    parabola = bends @ sites**2
    bends -= np.outer(parabola, parabola @ bends) / (parabola @ parabola + 1e-300) * (len(x) > 8)
    gram, penalty = basis.T @ basis, bends.T @ bends
    # In this basis both are diagonal, and add up to one.
    whiten = np.linalg.inv(np.linalg.cholesky(gram + penalty + 1e-12 * np.eye(size))).T
    roughness, directions = np.linalg.eigh(whiten.T @ penalty @ whiten)
    roughness = np.where(roughness < 1e-11, 0, roughness.clip(max=1 - 1e-9))
    to_spline = whiten @ directions / np.sqrt(1 - roughness)
    columns = basis @ to_spline
    loads, n_fixed = y @ columns, np.count_nonzero(roughness == 0)
    kept = 1 / (1 + np.outer(_PENALTIES, roughness / (1 - roughness)))
    squares = np.sum((y - columns @ loads) ** 2) + (1 - kept) @ loads**2 + 1e-300
    evidence = np.log(1 - kept[:, roughness > 0]).sum(axis=1) - (len(x) - n_fixed) * np.log(squares)
    if most_df is not None:
        evidence[:-1][kept[:-1].sum(axis=1) > most_df] = -np.inf
    posterior = np.exp((evidence - evidence.max()) / 2)
    kept = posterior @ kept / posterior.sum()
    spline.c = to_spline @ (kept * loads)
    return (
        spline(x) + cells.y.mean(),
        spline(x, 1) / np.ptp(cells.x),
        (columns**2 @ kept).clip(0, 1),
    )
