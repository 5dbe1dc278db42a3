"""Adjusting the response for all but the curve, letting covariates bend where they are shown to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phreg._arrays import Floats, Ints, cross, sums_by
from phreg.inputs.regression import RegressionData
from phreg.inputs.roles import ALWAYS_BENDS, MAY_BEND
from phreg.regression.prepare.bends import Bends, curved, spline_knots
from phreg.regression.prepare.covariates import Effects
from phreg.regression.prepare.cox import Cox
from phreg.regression.prepare.families import Binomial, Family, Gaussian, Poisson
from phreg.regression.prepare.identification import refuse_collinear, refuse_separation
from phreg.regression.prepare.knots import knots_by_events, knots_by_rows
from phreg.regression.prepare.pilot import Step, maximise
from phreg.regression.prepare.sweep import Nuisance
from phreg.smoothing.cells import Rows

_BEND_LEVEL = 0.01  # of each test; benchmarks/outcomes.py measures the error rate that results
_TEST_KNOTS = 4
_INDEX_STEPS = 3
_ROWS_FOR_A_START = 60_000


class _Problem(NamedTuple):
    family: Family
    nuisance: Nuisance
    centred: Floats

    def solve(self, bends: Bends, eta: Floats | None = None) -> Step:
        eta = np.full(len(self.centred), self.family.start) if eta is None else eta
        return maximise(self.family, self.nuisance, bends.columns(self.centred), eta)


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The pilot fit at its maximum, with what the noise models need of it.

    Attributes
    ----------
    y
        The working response, less the effects.
    influence
        What each row's noise adds to each coefficient.
    slopes
        The matrix that takes the coefficients to the covariates' average slopes.
    n_spent
        The number of coefficients and absorbed levels.
    level_weights
        For each absorbed factor, the total weight of each level.
    """

    family: Family
    step: Step
    effects: Effects
    y: Floats
    influence: Floats
    leverage: Floats
    slopes: Floats
    n_spent: int
    level_weights: tuple[Floats, ...]

    @property
    def residual(self) -> Floats:
        return self.step.residual

    def scores(self, residual: Floats, influence: Floats | None = None) -> Floats:
        """What each row's residual adds to each coefficient."""
        scores = (self.influence if influence is None else influence) * residual[:, None]
        if (baseline := self.step.working.baseline) is not None:
            scores += baseline.scores @ self.step.inverse[self.slopes.shape[1] :]
        return scores

    def covariance_under(self, variance: Floats) -> Floats:
        """That of the coefficients, if the rows are independent with the given variances."""
        covariance = cross(self.influence, variance, self.influence)
        if (baseline := self.step.working.baseline) is not None:
            share = self.step.inverse[self.slopes.shape[1] :]
            covariance += share.T @ baseline.information @ share
        return covariance

    @classmethod
    def of(
        cls,
        data: RegressionData,
        order: Ints,
        rows: Rows,
        clusters: Ints | None,
        groups: Ints | None,
    ) -> Adjustment:
        """Fit to the rows, which are the data in the given order. Any groups keep their curves."""
        covariates = np.empty((len(rows), 0)) if data.covariates is None else data.covariates
        centre, linked = covariates.mean(axis=0), data.family != "gaussian"
        centred, family = covariates.take(order, axis=0) - centre, _family(data, order, rows)
        knots = knots_by_events(rows.x, family.events) if linked else knots_by_rows(rows, centred)
        by_size = np.argsort([-len(factor.levels) for factor in data.absorbed], kind="stable")
        factors = [data.absorbed[k].codes[order] for k in by_size]
        nuisance = Nuisance.of(rows.x, knots, factors, penalised=linked)
        refuse_collinear(data, rows, centred, nuisance)
        if groups is not None:
            nuisance = nuisance.with_curves(rows.x, groups)
        whole = rough = _Problem(family, nuisance, centred)
        skip = len(rows) // _ROWS_FOR_A_START
        if skip > 1 and not factors and groups is None and (linked or len(centre) > 1):
            few = Rows(rows.x[::skip], rows.y[::skip], rows.w[::skip])
            own = knots if linked else knots_by_rows(few, centred[::skip])
            line = Nuisance.of(few.x, own, [], penalised=linked)
            if not linked or family.events[::skip].sum() > 10 * len(knots):
                rough = _Problem(_family(data, order[::skip], few), line, centred[::skip].copy())
        step, bends = _fit_with_bends(data, whole, rough, clusters)

        weight, slopes = step.working.weight, _average_slopes(step, centred, bends)
        columns, weights = step.columns[:, : slopes.shape[1]], step.coefficients[: slopes.shape[1]]
        effect = columns @ weights
        levels = step.sweep.level_effects(step.response - step.columns @ step.coefficients)
        y = step.response - effect + effect.mean()
        for own, codes in zip(levels, factors, strict=True):
            y -= own[codes]
        in_order = tuple(levels[k] for k in np.argsort(by_size))
        effects = Effects(centre, weights, bends, float(effect.mean()), in_order)
        influence = step.free @ step.inverse
        influence *= weight[:, None]
        leverage = step.sweep.leverage() + np.einsum("ij,ij->i", influence, step.free)
        n_spent = len(weights) + sum(len(own) - 1 for own in levels)
        totals = tuple(sums_by(factors[k], weight) for k in np.argsort(by_size))
        return cls(family, step, effects, y, influence, leverage, slopes, n_spent, totals)


def _average_slopes(step: Step, centred: Floats, bends: Bends) -> Floats:
    """Those of the straight fit to a bent effect, which hold for dummies as derivatives do not."""
    q, baseline = centred.shape[1], step.working.baseline
    if not bends:
        return np.eye(q)
    p, weight = (
        step.columns.shape[1] - (baseline.columns.shape[1] if baseline else 0),
        step.working.weight,
    )
    if bends.index is None:
        kept = np.r_[:q, p : len(step.information)]
        own = step.information[kept]
        return np.linalg.solve(own[:, kept], own[:, :p])[:q]
    free = step.sweep.remove(centred)
    return np.linalg.solve(cross(free, weight, free), cross(free, weight, step.columns))


def _family(data: RegressionData, order: Ints, rows: Rows) -> Family:
    if data.family == "gaussian":
        return Gaussian(rows.y, rows.w)
    y, weight, exposure, entry, exit = (
        None if values is None else values[order]
        for values in (data.y, data.weights, data.exposure, data.entry, data.exit)
    )
    assert y is not None
    if exit is not None:
        return Cox(y, entry, exit, None if weight is None else weight / weight.mean())
    weight = np.ones(len(y)) if weight is None else weight
    if data.family == "binomial":
        return Binomial(y, weight)
    return Poisson(y * weight, weight if exposure is None else weight * exposure)


def _solve(whole: _Problem, rough: _Problem, bends: Bends) -> tuple[Step, Bends]:
    """Settle the index, and with very many rows a start, on the `rough` share of them."""
    for _ in range(_INDEX_STEPS if bends.index else 0):
        bends = bends.refined(rough.centred, rough.solve(bends).coefficients)
    if rough is whole or not whole.nuisance.penalised:
        return whole.solve(bends), bends
    step, columns = rough.solve(bends), bends.columns(whole.centred)
    heights = step.sweep.solve((step.response - step.columns @ step.coefficients)[:, None])[0]
    eta = whole.nuisance.design @ heights[:, 0] + columns @ step.coefficients[: columns.shape[1]]
    return whole.solve(bends, eta), bends


def _fit_with_bends(
    data: RegressionData, whole: _Problem, rough: _Problem, clusters: Ints | None
) -> tuple[Step, Bends]:
    """Start straight, and add the bends that score tests show until they show no more."""
    bending, (family, nuisance, centred) = np.array(data.bending), whole
    # Knots where there are no events would send a spline's tail to infinity.
    informative = centred[family.events > 0] if nuisance.penalised else centred
    candidates = np.flatnonzero(bending == MAY_BEND).tolist()
    knots = {j: spline_knots(informative[:, j], _TEST_KNOTS) for j in candidates}
    untried, bends = {j: own for j, own in knots.items() if len(own) >= 3}, Bends()
    forced = np.flatnonzero(bending == ALWAYS_BENDS).tolist()
    # A family states its link, so only the default needs the joint effect to bend.
    may_bend_jointly = data.family == "gaussian" and centred.shape[1] > 1
    while True:
        step, bends = _solve(whole, rough, bends)
        if nuisance.penalised and not bends:
            refuse_separation(data, centred, step.change())
        if forced:
            bends, forced = bends.with_covariates(informative, forced), []
            continue
        if len(centred) < 4 * (len(nuisance.knots) + step.columns.shape[1] + _TEST_KNOTS):
            return step, bends  # too few rows to spare

        gain = bends.gain(centred)[:, None]
        pvalues = {
            j: step.pvalue(gain * curved(centred[:, j].copy(), k), clusters)
            for j, k in untried.items()
        }
        joint = 1.0
        if may_bend_jointly and not bends.index:
            index = step.columns @ step.coefficients
            if len(index_knots := spline_knots(index, _TEST_KNOTS)) >= 3:
                joint = step.pvalue(curved(index, index_knots), clusters)
        shown = [j for j, pvalue in pvalues.items() if pvalue < _BEND_LEVEL]
        if joint < _BEND_LEVEL and joint <= min(pvalues.values(), default=1):
            bends = bends.with_index(centred, step.coefficients)
        elif shown:
            bends = bends.with_covariates(informative, shown)
            untried = {j: own for j, own in untried.items() if j not in shown}
        else:
            return step, bends
        del step
