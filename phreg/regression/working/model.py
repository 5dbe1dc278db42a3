"""The working model: the curve's stand-in, any groups' curves and all effects, fitted once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from phreg._arrays import Floats, Ints, chunks, indicators
from phreg.regression.data import RegressionData
from phreg.regression.families.base import WIDEST_ETA, Family, Outcome
from phreg.regression.families.levels import dense
from phreg.regression.working.effects import Effects
from phreg.regression.working.identification import refuse_collinear
from phreg.regression.working.knots import knots_by_events, knots_by_rows
from phreg.regression.working.pilot import Pilot
from phreg.regression.working.selection import fit_terms, refit
from phreg.regression.working.solver import MOST_SOLVED_DENSELY
from phreg.regression.working.sweep import Nuisance, Sweep, gram_of, pseudo_inverse
from phreg.regression.working.terms import Terms
from phreg.smoothing.cells import Cells, Rows

_MOST_KNOTS_BESIDE_FACTORS = 48  # each costs a solve of the factors' equations


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """The pilot at its maximum. A row's influence on the coefficients is `inverse` @ `residualised`
    times its score.

    Attributes
    ----------
    eta
        The linear predictor where the likelihood was taken, with all the factors' effects.
    curve
        The line, with any group's own, at each row.
    residualised
        What the curves and the factors leave of the covariates' columns.
    risk_sets
        For a Cox model: the table that `Levels.timing` reads.
    centre
        The columns' means, unweighted and weighted.
    slopes
        The matrix that takes the coefficients to the covariates' reported slopes.
    level_weights, level_labels
        For each absorbed factor, the information in each level, and its label.
    """

    family: Family
    pilot: Pilot
    effects: Effects
    eta: Floats
    curve: Floats
    residualised: Floats
    risk_sets: Floats
    centre: Floats
    slopes: Floats
    level_weights: tuple[Floats, ...]
    level_labels: tuple[pd.Index, ...]

    @classmethod
    def of(
        cls,
        data: RegressionData,
        order: Ints,
        rows: Rows,
        masses: Floats,
        clusters: Ints | None,
        groups: Ints | None,
        like: WorkingModel | None,
    ) -> WorkingModel:
        """Fit to the rows, which are the data in the given order. Any groups keep their curves.

        A further imputed table takes the terms of the first, `like`.
        """
        covariates = np.empty((len(data.x), 0)) if data.covariates is None else data.covariates
        centred, factors = covariates.take(order, axis=0), data.absorbed_by_role()
        family = data.family(_outcome(data, order, rows, factors))
        size = family.outcome.weights if family.takes_totals and family.outcome.counted else None
        centre = np.average(centred, 0, size) if centred.size else np.empty(0)
        centre = centre if like is None else like.effects.centre
        centred -= centre
        knots = _knots(family, rows, centred, masses)
        nuisance = Nuisance(rows.x, knots, family.outcome.others, groups, family.linked)
        refuse_collinear(data, family, rows, centred, nuisance)
        terms, columns, pilot = (
            fit_terms(data, family, nuisance, centred, size, clusters)
            if like is None
            else refit(data, family, nuisance, centred, like.effects.terms, like.pilot)
        )
        del centred

        solution, weight = pilot.solution, pilot.working.weight
        size = size if data.population is None else rows.w
        sizes = np.ones(len(rows)) if size is None else size, weight
        means = np.array([own @ columns / own.sum() for own in sizes])
        levels, shift, eta = _level_effects(data, family, pilot, factors)
        offset = float(means[0] @ solution.columns)
        curve = nuisance.line @ (solution.heights + offset + shift)
        if groups is not None:
            curve += nuisance.own_lines @ solution.others[: nuisance.own_lines.shape[1]]
        effects = Effects(centre, solution.columns, terms, offset, levels)
        risk_sets = pilot.sweep.residualise(columns)
        # The strata of a relative curve have no effects, and so no error in them.
        totals = tuple(
            np.bincount(own.codes[order], weight)
            + (np.inf if own.is_stratum and family.relative else 0)
            for own in data.absorbed
        )
        slopes = _slopes(pilot.sweep, terms, len(centre))
        by_level = totals, tuple(own.levels for own in data.absorbed)
        return cls(family, pilot, effects, eta, curve, columns, risk_sets, means, slopes, *by_level)

    @property
    def sweep(self) -> Sweep:
        return self.pilot.sweep

    @property
    def weight(self) -> Floats:
        return self.pilot.working.weight

    @cached_property
    def residual(self) -> Floats:
        return self.pilot.working.score / self.weight - self.last_move

    @cached_property
    def last_move(self) -> Floats:
        """What takes η from where the likelihood was taken to the maximum."""
        return self.sweep.less_levels(self.pilot.move)

    @cached_property
    def flattening(self) -> Floats:
        """What would take it to the best flat curve instead, with the effects as they are."""
        change = self.last_move + np.average(self.curve, None, self.weight) - self.curve
        whole = Cells.cut(Rows(change, change), np.zeros(1, int))
        shifted, shift = self.family.shifted(self.pilot.working, change, whole), np.zeros(1)
        for _ in range(2 * WIDEST_ETA):
            step = np.divide(*shifted(whole.start, shift))
            shift += step.clip(-1, 1)
            if abs(step[0]) < 1e-6:
                break
        return change + shift

    @property
    def factors(self) -> list[Ints]:
        outcome = self.family.outcome
        return [] if outcome.sets is None else [outcome.sets, *outcome.others]

    @property
    def n_effects(self) -> float:
        """The number of coefficients and absorbed levels."""
        rank = np.sum(self.sweep.inverse * self.sweep.information)
        return float(rank + sum(codes.max() for codes in self.factors))

    @cached_property
    def leverage(self) -> Floats:
        """Each row's, taking the line and the factors as unrelated."""
        sweep, weight, (count, right) = self.sweep, self.weight, self.sweep.nuisance.spans
        own, shared = sweep.inverse_alone.diagonal(), sweep.inverse_alone.diagonal(1)
        # That on the line is a parabola between each two knots.
        terms = own[:-1], 2 * (shared - own[:-1]), own[:-1] + own[1:] - 2 * shared
        constant, linear, square = (term.repeat(count) for term in terms)
        kept = 1 - weight * (constant + right * (linear + right * square))
        for codes in self.factors:
            kept *= 1 - weight / np.bincount(codes, weight)[codes]
        for part in chunks(len(weight) * bool(self.residualised.size)):
            own = self.residualised[part]  # a product sums short rows far faster than sum()
            kept[part] -= weight[part] * (((own @ sweep.inverse) * own) @ np.ones(own.shape[1]))
        return 1 - kept.clip(0)

    def influence(self, labels: Ints, loads: Floats) -> Floats:
        """What each label's rows add to the coefficients, if their noise is `loads`."""
        return indicators(labels, self.weight * loads).T @ self.residualised @ self.sweep.inverse

    def score_sums(self, labels: Ints, residual: Floats) -> Floats:
        """`influence` of the rows' own residuals."""
        sums, timing = self.influence(labels, residual), self._timing
        if timing is None:
            return sums
        return sums + (indicators(labels).T @ timing) @ (self.risk_sets @ self.sweep.inverse)

    def sandwich(self, residual: Floats) -> Floats:
        """The coefficients' covariance from independent rows' own residuals."""
        if self._timing is None:
            return self.covariance_under(residual**2)
        meat = np.zeros_like(self.sweep.inverse)
        for part in chunks(len(residual)):
            scores = self.residualised[part] * (self.weight[part] * residual[part])[:, None]
            meat += gram_of(scores + self._timing[part] @ self.risk_sets)
        return self.sweep.inverse @ meat @ self.sweep.inverse

    def covariance_under(self, variance: Floats) -> Floats:
        """The coefficients', if the rows are independent with the given variances."""
        inverse, weight = self.sweep.inverse, self.weight
        meat = gram_of(self.residualised, weight**2 * variance)
        if self._timing is not None:  # the time of each event tells something too
            hidden = self.sweep.information - gram_of(self.residualised, weight)
            meat += hidden * np.average(weight * variance, None, weight)
        return inverse @ meat @ inverse

    def column_means(self, averaging: csr_array) -> Floats:
        """Averages of the columns, less the factors' share in them and less their means."""
        sweep, nuisance = self.sweep, self.sweep.nuisance
        on_own = sweep.on_others[: nuisance.own_lines.shape[1]]

        def of(matrix: Any) -> Floats:
            means = matrix @ self.residualised + (matrix @ nuisance.line) @ sweep.on_line
            return dense(means + (matrix @ nuisance.own_lines) @ on_own if len(on_own) else means)

        shift = self.centre[1] - of(self.weight[None] / self.weight.sum())[0] if sweep.levels else 0
        return of(averaging) + shift - self.centre[0]

    @cached_property
    def _timing(self) -> csr_array | None:
        return None if self.sweep.levels is None else self.sweep.levels.timing


def _outcome(data: RegressionData, order: Ints, rows: Rows, factors: list[int]) -> Outcome:
    exposure, entry, exit = (
        None if v is None else v[order] for v in (data.exposure, data.entry, data.exit)
    )
    codes = [data.absorbed[k].codes[order] for k in factors]
    y, weights = (data.y[order], rows.w) if data.family.linked else (rows.y, rows.w)
    counted, repeats = (
        data.weights is None or data.weighting != "relative",
        data.weighting == "frequencies",
    )
    sets = codes[0] if codes else None
    return Outcome(y, np.array(weights), counted, repeats, exposure, entry, exit, sets, codes[1:])


def _knots(family: Family, rows: Rows, centred: Floats, masses: Floats) -> Floats:
    """A knot beside a point mass gives it a level of its own."""
    x, outcome = rows.x, family.outcome
    costly = [*outcome.others, *([outcome.sets] if family.conditions else [])]
    n_levels = sum(codes.max() for codes in costly if codes is not None)
    most = [_MOST_KNOTS_BESIDE_FACTORS] * int(n_levels > MOST_SOLVED_DENSELY)
    knots = (
        knots_by_events(x, family.events, *most)
        if family.linked
        else knots_by_rows(rows, centred, *most)
    )
    beside = x[[x.searchsorted(x[0], "right"), x.searchsorted(x[-1]) - 1]]
    return np.union1d(knots, beside[np.isin(x[[0, -1]], masses)])


def _level_effects(
    data: RegressionData, family: Family, pilot: Pilot, factors: list[int]
) -> tuple[tuple[Floats, ...], float, Floats]:
    """Each factor's effects with a mean of zero, the sum of the means taken, and the whole η."""
    outcome, found, shift = family.outcome, {}, 0.0
    if outcome.sets is None:
        return (), 0.0, pilot.eta
    sizes = [codes.max() + 1 for codes in outcome.others]
    others = pilot.solution.others[len(pilot.solution.others) - sum(sizes) :]
    first = np.zeros(outcome.sets.max() + 1)
    if not (family.relative and data.absorbed[factors[0]].is_stratum):
        first = family.level_effects(pilot.eta + pilot.move)
    effects = [first, *np.split(others, np.cumsum(sizes))]
    for k, codes, own in zip(factors, [outcome.sets, *outcome.others], effects, strict=False):
        mean = float(np.average(own[codes], None, pilot.working.weight))
        found[k], shift = own - mean, shift + mean
    return tuple(found[k] for k in sorted(found)), shift, pilot.eta + first[outcome.sets]


def _slopes(sweep: Sweep, terms: Terms, q: int) -> Floats:
    """Each covariate's coefficient in the additive model in which it alone is straight."""
    information, spans = sweep.information, terms.spans(q)
    p = q + sum(own.width for own in terms.bent.values())
    covariance = (
        pseudo_inverse(information[:p, :p], sweep.squares[:p]) if terms.index else sweep.inverse
    )
    slopes = np.eye(q, p)
    for j, own in spans.items():
        slopes[j, own] = -covariance[j, own] @ pseudo_inverse(
            covariance[own, own], covariance.diagonal()[own]
        )
    return slopes @ np.c_[np.eye(p), covariance @ information[:p, p:]]
