"""How many columns each covariate's spline gets. No test decides whether it gets one.

Each starts generous, and grows while more columns predict the response or x. What is then left of
confounding is the product of two errors that are each too small to show (Belloni, Chernozhukov
and Hansen, 2014).
"""

from __future__ import annotations

import numpy as np
from scipy.fft import dct
from scipy.linalg import hankel, solve_triangular, toeplitz
from scipy.special import ndtri

from phreg._arrays import Floats, Ints, sort_with_order, unsorted
from phreg.inputs.roles import ANY_FLEXIBILITY
from phreg.regression.working.knots import Distribution
from phreg.regression.working.terms import Spline, Terms

# These are set by benchmarks/drawn.py and outcomes.py.
_UNITS_PER_COLUMN = 6
_MOST_DF_AT_FIRST, _MOST_DF = 6, 150
_LEAST_COST, _COST_PER_LOG_ROW = 4.0, 0.6  # of a column, in χ²
_MOST_COLUMNS, _MOST_ENTRIES = 600, 5e7  # bound time and memory
_MOST_SAMPLED = 100_000


class Flexibility:
    """The degrees of freedom `df` of each covariate that may bend.

    `room` counts the rows or events that are left for splines. A covariate that is constant within
    some `units`, such as clusters, has only their number.
    """

    def __init__(
        self,
        centred: Floats,
        stated: tuple[int, ...],
        rank: Floats,
        size: Floats | None,
        room: float,
        units: list[Ints],
    ) -> None:
        (n, q), skip = centred.shape, len(centred) // _MOST_SAMPLED + 1
        self._spread = {}
        for j in np.flatnonzero(np.array(stated) != 1).tolist():
            own = Distribution(centred[::skip, j], None if size is None else size[::skip])
            if len(own.values) > 2:
                self._spread[j] = own
        self.df = {j: max(stated[j], 1) for j in self._spread}
        free = [j for j in self._spread if stated[j] == ANY_FLEXIBILITY]
        self._within = {
            j: [k for k, own in enumerate(units) if _is_constant(centred[:, j], own)] for j in free
        }
        self._left = {k: (own.max() + 1) / _UNITS_PER_COLUMN for k, own in enumerate(units)}
        spent = sum(self.df.values()) - len(self.df)
        self._left[-1] = min(room / _UNITS_PER_COLUMN, _MOST_COLUMNS, 2 * _MOST_ENTRIES / n) - spent
        wanted = int(np.clip(round(np.log(max(room, 1)) - 0.5), 2, _MOST_DF_AT_FIRST))
        wanted = min(wanted, max(int(_MOST_ENTRIES / n / max(q, 1)), 2))
        # When there are too few to go round, those that predict x come first.
        if len(free) > 1:
            score = ndtri(rank[::skip])
            free.sort(key=lambda j: -_dependence(centred[::skip, j], score))
        for df in range(2, wanted + 1):
            for j in free:
                self._raise(j, df)

    def terms(self) -> Terms:
        bent = {}
        for j, df in sorted(self.df.items()):
            own = self._spread[j]
            has_spike = j in self._within and df > 2 and not np.isnan(own.spike)
            if df > 1 and len(knots := own.knots(df - has_spike)) > 2:
                bent[j] = Spline.basis(knots, own.spike if has_spike else np.nan)
        return Terms(bent)

    def grow(self, centred: Floats, scores: list[Floats]) -> bool:
        """Given the weighted residuals of the response and of x; say whether any spline grew."""
        before = dict(self.df)
        for j in self._within:
            df, own = self.df[j], self._spread[j]
            most = int(min(_MOST_DF, len(own.values) - 1, df + self._spare(j)))
            if most > df:
                edges = own.quantiles(np.linspace(0, 1, 4 * most + 1))
                ordered, order = sort_with_order(centred[:, j].copy())
                bins = unsorted(edges.searchsorted(ordered).clip(max=len(edges) - 1), order)
                needed = max(_waves_needed(bins, score, df, most) for score in scores)
                # A spline needs several knots for each wave of a cosine series.
                self._raise(j, min(needed + 2 * (needed - df), most))
        return self.df != before

    def _spare(self, j: int) -> int:
        return int(min(self._left[k] for k in (-1, *self._within[j])))

    def _raise(self, j: int, df: int) -> None:
        more = min(min(df, len(self._spread[j].values) - 1) - self.df[j], self._spare(j))
        if more > 0:
            self.df[j] += more
            for k in (-1, *self._within[j]):
                self._left[k] -= more


def _is_constant(z: Floats, units: Ints) -> bool:
    own = np.empty(units.max() + 1)
    own[units] = z
    return bool((own[units] == z).all())


def _dependence(z: Floats, score: Floats) -> float:
    """The share of a score's variance that a parabola in z explains."""
    z = z / (z.std() or 1)
    powers = np.c_[np.ones(len(z)), z, z * z]
    return round(
        float(
            score @ powers @ np.linalg.lstsq(powers.T @ powers, score @ powers)[0] / (score @ score)
        ),
        9,
    )


def _waves_needed(bins: Ints, score: Floats, df: int, most: int) -> int:
    """The number of cosines, in the order of the bins, that gains most χ² over its cost."""
    total, variance = np.bincount(bins, score), np.bincount(bins, score * score)
    total, variance = total[variance > 0], variance[variance > 0]
    if (most := min(most, len(total) - 1)) <= df:
        return df
    variance = (variance + variance.mean()) / 2  # a few rows' own squares are too rough
    # A product of two cosines is half the sum of two others.
    cosines, loads = dct([variance, total])
    cosines = np.concatenate((cosines, [0], -cosines[:0:-1]))[: 2 * most + 1]
    gram = toeplitz(cosines[: most + 1]) + hankel(cosines[: most + 1], cosines[most:])
    white = solve_triangular(np.linalg.cholesky(gram).T, loads[: most + 1], "T", check_finite=False)
    gained = np.cumsum(white**2)[df:]
    # Rows that share noise make every cosine gain, and neighbouring bins differ.
    roughness = np.mean(np.diff(total / np.sqrt(variance)) ** 2) / 2 if len(total) > 4 * df else 1
    cost = max(_LEAST_COST, _COST_PER_LOG_ROW * np.log(len(bins))) * max(roughness, 1)
    return df + int(np.argmax(gained - cost * np.arange(len(gained))))
