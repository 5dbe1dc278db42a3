"""A line with one kink or jump, by generalised least squares on the cell means.

Any smooth bend also beats a straight line. So the break is set against smooth curves of as many
parameters, and what it leaves is tested.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.special import expit, fdtrc, ndtr, stdtrit

from phreg._arrays import Floats
from phreg.inputs.columns import CannotFit
from phreg.regression.covariance.moments import (
    SMALLEST_PVALUE,
    Whitening,
    as_matrix,
    quadratic_forms,
)
from phreg.regression.curve.support import bulk
from phreg.regression.fit import Fit

FEWEST_X = 5  # one more than the model has parameters
_TRIM = 0.05  # of the rows at each end, which could be a segment only by chance
_CANDIDATES, _REFINEMENTS, _ENOUGH_INSIDE = 200, 3, 40
_MISFIT_DF = 6
_JUMP_SCALES = 0.04, 0.1  # of a logistic: it rises from 10 to 90% over at least a sixth of x


class Break(NamedTuple):
    """The place of a break, with its limits and its p-value against a straight line.

    `sizes` holds an estimate and its limits for each slope, or for the step. The `verdict` is
    "threshold", "smooth", "misfit" or "inconclusive". A misfit may be of the `other_kind`.
    """

    location: float
    lower: float
    upper: float
    pvalue: float
    sizes: Floats
    verdict: str
    other_kind: str = ""


class _Search:
    """The cells outside any point mass, whitened, and with a straight line taken out."""

    def __init__(self, fit: Fit, kind: str) -> None:
        cells, self.covariance, self.kind = fit.cells, fit.intervals.covariance, kind
        own = ~np.isin(cells.lower, fit.masses)
        if own.sum() < FEWEST_X:
            raise CannotFit(
                f"A breakpoint needs {FEWEST_X} distinct values of {fit.data.axis.name!r} outside "
                f"any point mass, and there are {own.sum()}. Compare them with change() instead."
            )
        self.x, self.lower, self.upper = cells.x[own], cells.lower[own], cells.upper[own]
        self.rank = (cells.count[own].cumsum() - cells.count[own] / 2) / cells.count[own].sum()
        self.unit, total = bulk(cells), as_matrix(self.covariance.total)[np.ix_(own, own)]
        self.whiten = Whitening(total)(np.eye(len(total)))
        self.whiten_cells, self.values = np.zeros((len(total), len(cells))), cells.y
        self.whiten_cells[:, own] = self.whiten
        self.line = np.c_[np.ones(len(total)), (self.x - np.median(self.x)) / self.unit]
        self._line = np.linalg.qr(self.whiten @ self.line)[0]
        self.y = self.residualised(cells.y[own, None])[:, 0]

    def places(self) -> Floats:
        """The candidates, outside the outermost rows."""
        n = len(self.x)
        first, last = np.interp([_TRIM, 1 - _TRIM], self.rank, np.arange(n))
        if self.kind == "jump":  # nothing tells two places between the same rows apart
            after = np.arange(max(int(first), 1), min(int(np.ceil(last)), n - 2))
            return (self.upper[after] + self.lower[after + 1]) / 2
        order = np.linspace(max(first, 1), min(last, n - 2), _CANDIDATES)
        return np.interp(order, np.arange(n), self.x)

    def residualised(self, columns: Floats) -> Floats:
        columns = self.whiten @ columns
        return columns - self._line @ (self._line.T @ columns)

    def columns(self, places: Floats, kind: str | None = None) -> Floats:
        """The cells' means of a break at each place. Rows spread evenly within a cell."""
        if (kind or self.kind) == "kink":
            return np.maximum(self.x[:, None] - places, 0) / self.unit
        width = np.maximum(self.upper - self.lower, 1e-12 * self.unit)[:, None]
        return np.clip((self.upper[:, None] - places) / width, 0, 1)

    def directions(self, columns: Floats) -> Floats:
        columns = self.residualised(columns)
        return columns / (np.linalg.norm(columns, axis=0) + 1e-300)

    def gain(self, columns: Floats) -> tuple[float, int]:
        """The χ² that some columns add to the line, and their rank."""
        basis, strength, _ = np.linalg.svd(self.directions(columns), full_matrices=False)
        basis = basis[:, strength > 1e-7]
        return float(np.sum((self.y @ basis) ** 2)), basis.shape[1]

    def contrasts(self, directions: Floats) -> Floats:
        contrasts = directions.T @ self.whiten_cells
        return contrasts / (np.abs(contrasts).sum(axis=1, keepdims=True) + 1e-300)


def find_break(fit: Fit, kind: str) -> Break:
    """`kind` is "kink" or "jump"."""
    search = _Search(fit, kind)
    found = _best_break(search, fit.alpha)
    if found.verdict not in ("smooth", "misfit"):
        return found
    # A cliff fits a kink no better than a cubic does, and is far from smooth.
    other = copy(search)
    other.kind = "jump" if kind == "kink" else "kink"
    gain = np.max((other.y @ other.directions(other.columns(other.places()))) ** 2)
    if gain > _smooth_gain(other) and _best_break(other, fit.alpha).verdict == "threshold":
        return found._replace(verdict="misfit", other_kind=other.kind)
    return found


def _best_break(search: _Search, alpha: float) -> Break:
    x, covariance, places = search.x, search.covariance, search.places()
    directions = search.directions(search.columns(places))
    gains, contrasts = (search.y @ directions) ** 2, search.contrasts(directions)
    moments, best = covariance.moments(contrasts), int(gains.argmax())
    # What the sandwich adds to the model's variance is taken from every χ².
    modelled = quadratic_forms(contrasts[[best]], covariance.total)[0] + 1e-300
    excess, df = max(moments.se[best] ** 2 / modelled, 1), moments.df[best]
    z = np.abs(moments.scores(contrasts @ search.values)).max()
    turning = np.arccos(np.sum(directions[:, 1:] * directions[:, :-1], axis=0).clip(-1, 1))
    # Davies's (1987) bound, in which no step adds more than Bonferroni's would.
    steps = np.minimum(turning * np.exp(-z * z / 2) / np.pi, 2 * ndtr(-z))
    pvalue = float(np.clip(2 * ndtr(-z) + steps.sum(), SMALLEST_PVALUE, 1))

    critical = excess * stdtrit(df, alpha / 2) ** 2
    location, lower, upper, gain = _profile(search, places, critical, alpha)
    own = search.columns(np.array([location]))
    if search.kind == "kink":  # a step is what moving the kink would add
        own = np.c_[own, search.columns(np.array([location]), "jump")]
    waves = np.cos(np.pi * np.outer(search.rank, np.arange(1, _MISFIT_DF + 1)))
    (fitted, spent), (more, rank) = search.gain(own), search.gain(np.c_[own, waves])
    left = min(rank, len(x) - 2) - spent
    misfit = fdtrc(left, df, max(more - fitted, 0) / excess / left) if left > 0 else 1
    verdict = "misfit" if misfit <= alpha else "threshold"
    if gain - _smooth_gain(search) < critical:
        verdict = "smooth"
    verdict = verdict if pvalue <= alpha else "inconclusive"
    return Break(location, lower, upper, pvalue, _sizes(search, own, alpha), verdict)


def _profile(
    search: _Search, places: Floats, critical: float, alpha: float
) -> tuple[float, float, float, float]:
    """The best place, the hull of those within `critical` of it, and its χ²."""
    if search.kind == "jump":  # a jump's likelihood ratio has Siegmund's (1988) law, and not χ²
        critical *= -2 * np.log(1 - np.sqrt(1 - alpha)) / stdtrit(1e9, alpha / 2) ** 2
    lower, upper = search.lower[0], search.upper[-1]
    for _ in range(_REFINEMENTS):
        gains = (search.y @ search.directions(search.columns(places))) ** 2
        near = np.flatnonzero(gains >= gains.max() - critical)
        lower, upper = np.r_[lower, places, upper][[near[0], near[-1] + 2]]
        location = places[gains.argmax()]
        if near[-1] - near[0] >= _ENOUGH_INSIDE and search.kind == "kink":
            break
        if search.kind == "jump":  # it may lie anywhere in the cells on either side
            first, last = search.x.searchsorted(places[near[[0, -1]]])
            lower = search.lower[first - 1] if near[0] else lower
            upper = search.upper[last] if near[-1] < len(places) - 1 else upper
            break
        places = np.linspace(max(lower, places[0]), min(upper, places[-1]), _CANDIDATES)
    return float(location), float(lower), float(upper), float(gains.max())


def _smooth_gain(search: _Search) -> float:
    """That of the best cubic, logarithm from either end, or for a jump also logistic."""
    t = (search.x - search.x[0]) / np.ptp(search.x)
    shifts = np.geomspace(min(np.diff(t).min(), 1e-3), 3, 20)
    columns = [np.log(side[:, None] + shifts) for side in (t, 1 - t)]
    if search.kind == "jump":
        middles = np.quantile(t, np.linspace(0.05, 0.95, 40))
        columns += [expit((t[:, None] - middles) / scale) for scale in _JUMP_SCALES]
    single = np.max((search.y @ search.directions(np.hstack(columns))) ** 2)
    return max(float(single), search.gain(np.c_[t**2, t**3])[0])


def _sizes(search: _Search, columns: Floats, alpha: float) -> Floats:
    weights = np.linalg.pinv(search.whiten @ np.c_[search.line, columns])
    weights = weights @ search.whiten_cells
    contrasts = weights[[2]]
    if search.kind == "kink":
        contrasts = np.array([weights[1], weights[1] + weights[2]]) / search.unit
    estimate = contrasts @ search.values
    below, above = search.covariance.moments(contrasts).margins(alpha / 2)
    return np.c_[estimate, estimate - below, estimate + above]
