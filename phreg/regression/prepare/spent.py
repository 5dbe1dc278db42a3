"""What the pilot fit took from the rows, for the noise models to give back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from phreg._arrays import Floats, Ints, sums_by
from phreg.regression.prepare.adjustment import Adjustment

_OVERDISPERSION_LEVEL = 0.1  # lenient, as missing it costs errors and assuming it only power


class Spent(NamedTuple):
    """Shares of the degrees of freedom that went on effects.

    Attributes
    ----------
    rows
        Of the rows, on all coefficients and absorbed levels.
    absorbed
        Of the rows, on the absorbed levels that do not each lie within one cluster.
    between
        Of the clusters, on the covariates.
    """

    rows: float = 0.0
    absorbed: float = 0.0
    between: float = 0.0

    @classmethod
    def of(cls, adjustment: Adjustment, weight: Floats, clusters: Ints | None) -> Spent:
        n, crossing = len(weight), 0
        if clusters is None:
            return cls(adjustment.n_spent / n)
        for codes in adjustment.step.sweep.nuisance.factors:
            home = np.empty(codes.max() + 1, int)
            home[codes] = clusters
            crossing += len(home) * (home[codes] != clusters).any()
        sums, totals = sums_by(clusters, adjustment.influence), sums_by(clusters, weight)
        between = np.sum((sums @ adjustment.step.information) * sums / totals[:, None])
        return cls(adjustment.n_spent / n, min(crossing / n, 0.9), between / len(totals))


@dataclass(frozen=True, eq=False)
class Counts:
    """Under a link: each row's `Working` score and squares, and its leverage.

    They are `counted` if whole, and `exact` if also not overdispersed. Absorbed levels multiply
    the variance by `inflation`.
    """

    score: Floats
    squares: Floats
    leverage: Floats
    counted: bool
    exact: bool
    inflation: float

    @classmethod
    def of(cls, adjustment: Adjustment) -> Counts:
        working, counted = adjustment.step.working, adjustment.family.counted
        exact, inflation = counted and not _overdispersed(adjustment), _incidental(adjustment)
        return cls(working.score, working.squares, adjustment.leverage, counted, exact, inflation)

    def take(self, rows: Ints) -> Counts:
        """Select some rows."""
        score, squares, leverage = self.score[rows], self.squares[rows], self.leverage[rows]
        return replace(self, score=score, squares=squares, leverage=leverage)


def _incidental(adjustment: Adjustment) -> float:
    """Levels of T trials each inflate squared z by T / (T - 1), in all but a Poisson model."""
    working, kept = adjustment.step.working, 1.0
    trials = adjustment.family.trials if working.baseline is None else 1
    for codes in adjustment.step.sweep.nuisance.factors:
        share = working.weight / np.bincount(codes, working.weight)[codes] / trials
        kept *= 1 - np.average(share, None, working.weight)
    return 1 / max(kept, 0.1)


def _overdispersed(adjustment: Adjustment) -> bool:
    """Dean's (1992) score test: are the squared residuals more than single trials would give?"""
    working, several = adjustment.step.working, 1 - 1 / adjustment.family.trials
    if working.baseline is not None or np.max(several) <= 0:
        return False  # no row holds two events
    excess = working.score**2 - working.squares + adjustment.leverage * working.weight * several
    spread = np.sqrt(2 * np.sum(working.weight**2 * several * (1 - adjustment.leverage).clip(0)))
    free = len(excess) - len(adjustment.step.sweep.nuisance.knots) - adjustment.n_spent
    return bool(free >= 2 and excess.sum() > -ndtri(_OVERDISPERSION_LEVEL) * spread)
