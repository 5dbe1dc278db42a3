"""Fitting the pilot with the covariates' splines, and again whenever they grow."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from phreg._arrays import Floats, Ints, chunks, run_starts
from phreg.inputs.columns import CannotFit
from phreg.regression.data import RegressionData
from phreg.regression.families.base import Family, Outcome
from phreg.regression.working.flexibility import Flexibility
from phreg.regression.working.identification import drifting, refuse_separation
from phreg.regression.working.knots import Distribution
from phreg.regression.working.pilot import Pilot, maximise
from phreg.regression.working.sweep import Nuisance, Solution, Sweep, pseudo_inverse
from phreg.regression.working.terms import Index, Spline, Terms

_ROWS_TO_CHOOSE_ON = 100_000
_MOST_GROWTHS = 3
_INDEX_DF, _ROWS_FOR_AN_INDEX = 4, 60


def fit_terms(
    data: RegressionData,
    family: Family,
    nuisance: Nuisance,
    centred: Floats,
    size: Floats | None,
    clusters: Ints | None,
) -> tuple[Terms, Floats, Pilot]:
    """The terms, their columns and their fit. Each row stands for `size` trials."""
    (n, q), starts = centred.shape, run_starts(nuisance.x)
    tied = np.diff(starts, append=n)
    counts = tied if size is None else np.add.reduceat(size, starts)
    rank = ((counts.cumsum() - counts / 2) / counts.sum()).repeat(tied)
    room = _room(family, counts.sum()) - len(nuisance.knots) - q
    ties = np.arange(len(starts)).repeat(tied) if len(starts) < n else None
    units = [own for own in (clusters, ties) if own is not None and own.max() + 1 < n]
    flexibility = Flexibility(centred, data.flexibility, rank, size, room, units)
    # A family states its link. With none, risks may multiply, and then their sum bends.
    has_index = not family.linked and len(data.adjusted_for) > 1 and room >= _ROWS_FOR_AN_INDEX
    has_index &= any(df != 1 for df in data.flexibility)

    skip, outcome = n // _ROWS_TO_CHOOSE_ON, family.outcome
    if skip > 1 and outcome.sets is None and nuisance.groups is None:
        # With very many rows, some of them choose the terms and give a start.
        thinned: Any = [own[::skip] if isinstance(own, np.ndarray) else own for own in outcome]
        few, some = replace(nuisance, x=nuisance.x[::skip]), centred[::skip].copy()
        with suppress(CannotFit):
            if not family.linked or family.events[::skip].sum() > _ROWS_TO_CHOOSE_ON / 100:
                rough = type(family)(Outcome(*thinned))
                terms, _, pilot = _grown(
                    data, rough, few, some, rank[::skip], flexibility, has_index
                )
                start = pilot.solution if family.linked else None
                return _fitted(data, family, nuisance, centred, terms, start=start)
    return _grown(data, family, nuisance, centred, rank, flexibility, has_index)


def refit(
    data: RegressionData,
    family: Family,
    nuisance: Nuisance,
    centred: Floats,
    terms: Terms,
    near: Pilot,
) -> tuple[Terms, Floats, Pilot]:
    """The same for given terms, from the fit of a table that is much alike."""
    own = near.sweep.nuisance
    heights = np.interp(nuisance.knots, own.knots, near.solution.heights)
    start = Solution(heights, np.zeros(nuisance.others.shape[1]), near.solution.columns)
    return _fitted(data, family, nuisance, centred, terms, start=start if family.linked else None)


def _fitted(
    data: RegressionData,
    family: Family,
    nuisance: Nuisance,
    centred: Floats,
    terms: Terms,
    spare: int = 0,
    start: Solution | None = None,
) -> tuple[Terms, Floats, Pilot]:
    columns = terms.columns(centred, spare)
    pilot = maximise(family, nuisance, columns, centred.shape[1], start)
    if family.linked:
        if pilot.converged and drifting(centred, pilot) is not None:  # a finite one stops next
            pilot = maximise(family, nuisance, columns, centred.shape[1], pilot.solution)
        refuse_separation(data, centred, pilot)
    return terms, columns, pilot


def _grown(
    data: RegressionData,
    family: Family,
    nuisance: Nuisance,
    centred: Floats,
    rank: Floats,
    flexibility: Flexibility,
    has_index: bool,
) -> tuple[Terms, Floats, Pilot]:
    fit = partial(_fitted, data, family, nuisance, centred)
    if not flexibility.df and not has_index:
        return fit(Terms())
    score = ndtri(rank)  # x, with no long tail
    for growths_left in reversed(range(_MOST_GROWTHS + 1)):
        terms, columns, pilot = fit(flexibility.terms(), _INDEX_DF * has_index)
        on_x, x_residual = _regression_of(score, pilot.sweep, columns)
        # The line can soak up what a spline misses, so the response is also tried without it.
        residual, curve = pilot.residual, nuisance.line @ pilot.solution.heights
        without_x = residual + _regression_of(curve, pilot.sweep, columns)[1]
        scores: Any = [pilot.working.weight * own for own in (residual, without_x, x_residual)]
        if not growths_left or not flexibility.grow(centred, scores):
            break
        columns = np.empty((0, 0))  # a million rows have no room for two
    if not has_index:
        return terms, columns, pilot
    if not (index := _index(columns[:, :-_INDEX_DF], pilot.solution.columns, on_x)):
        return fit(terms)
    for part in chunks(len(columns)):
        columns[part, -_INDEX_DF:] = index(columns[part, :-_INDEX_DF])
    del pilot
    return replace(terms, index=index), columns, maximise(family, nuisance, columns, 0, None)


def _room(family: Family, n_trials: float) -> float:
    """The rows, or under a link twice the rarer events, less the absorbed levels."""
    outcome = family.outcome
    rows = n_trials if outcome.repeats else len(outcome.y)
    rows -= sum(codes.max() for codes in (outcome.sets, *outcome.others) if codes is not None)
    return float(min(rows, 2 * family.events.sum()) if family.linked else rows)


def _regression_of(values: Floats, sweep: Sweep, columns: Floats) -> tuple[Floats, Floats]:
    """A column's coefficients and residuals on the covariates and the levels, with no curve."""
    k, weight = len(sweep.mass), sweep.weight
    values = sweep.less_levels(values - np.average(values, None, weight))
    mean = sweep.gram[:k, k:].sum(axis=0) / weight.sum()
    information = sweep.gram[k:, k:] - np.outer(mean, mean) * weight.sum()
    coefficients = pseudo_inverse(information, sweep.squares) @ ((weight * values) @ columns)
    residual = values - sweep.less_levels(columns @ coefficients)
    return coefficients, residual - np.average(residual, None, weight)


def _index(additive: Floats, coefficients: Floats, on_x: Floats) -> Index | None:
    """A spline of the fitted sum, and its product with the covariates' prediction of x."""
    direction, across = (own[: additive.shape[1]] for own in (coefficients, on_x))
    skip = len(additive) // _ROWS_TO_CHOOSE_ON + 1
    knots = Distribution(additive[::skip] @ direction, None).knots_at_most(_INDEX_DF)
    if len(knots) <= _INDEX_DF or np.diff(knots).min() < 1e-6 * np.ptp(knots):
        return None
    gain = Spline(knots, (knots[:, None] - knots.mean()) ** 2 / np.ptp(knots))
    return Index(direction, Spline.basis(knots), gain, across[:, None])
