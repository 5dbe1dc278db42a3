"""Intervals for the true curve: the drawn curve's own error, and an allowance for its bias.

They rest on the curve that the data choose, whatever bandwidth a stated one is drawn at.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from phreg._arrays import Floats
from phreg.regression.covariance.moments import Covariance, Moments
from phreg.regression.curve.level import Smoother
from phreg.regression.curve.separation import NO_SEPARATION, Separation
from phreg.regression.curve.spline import Line, PosteriorLine
from phreg.regression.working.sweep import line_basis

# The posterior allows for the average bias along the curve. A peak has more (benchmarks/sizes.py).
_BIAS = 1.5
# A difference may hide sharp features of either curve in the noise of both (benchmarks/groups.py).
_BIAS_OF_A_DIFFERENCE = 2.5
_DF = 7  # the t that is closest, at a band's tail, if the log variance has a variance of 0.5


class Band(NamedTuple):
    """Limits that hold at all `x` at once, and are joined by straight lines."""

    x: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Intervals:
    """The curve of the cell means. If it is `relative`, only its differences are identified."""

    smoother: Smoother
    covariance: Covariance
    relative: bool = False
    separation: Separation = NO_SEPARATION
    is_difference: bool = False

    @cached_property
    def _posterior(self) -> PosteriorLine:
        return PosteriorLine.of(self.smoother, self.covariance.own)

    @cached_property
    def line(self) -> Line:
        """The drawn curve."""
        return Line(self._posterior.knots, self._posterior.heights)

    @cached_property
    def nodes(self) -> Floats:
        """Where limits are worked out. Straight lines join them."""
        support = self.smoother.support
        inner = self.smoother.cells.x if len(self.separation.x) else self._posterior.knots
        nodes = np.r_[support.lower, inner, support.upper]
        return np.unique(nodes[support.holds(nodes)])

    def limits(self, x: Floats, tail: float, reference: float | None = None) -> Band:
        """For the curve less that at any `reference`. Each misses with the chance `tail`."""
        centre, moments = self.estimates(x, reference)
        below, above = moments.margins(tail)
        return Band(x, *self.bounded(centre - below, centre + above, tail, x, reference))

    def band(self, alpha: float, reference: float | None = None) -> Band:
        """A simultaneous band for the same."""
        x = self.nodes if reference is None else np.union1d(self.nodes, reference)
        tail = self.covariance.simultaneous_tail(self._contrasts(x, reference)[1], alpha)
        return self.limits(x, tail, reference)

    def estimates(self, x: Floats, reference: float | None = None) -> tuple[Floats, Moments]:
        """The curve at some points, less that at any `reference`."""
        centre, weights, bias = self._contrasts(x, reference)
        return centre, self._widened(self.covariance.moments(weights), bias)

    def bounded(
        self,
        lower: Floats,
        upper: Floats,
        tail: float,
        x: Floats,
        reference: float | None = None,
        slack: Floats | float = 0,
    ) -> tuple[Floats, Floats]:
        """Narrow limits for the curve at x, less any reference, to what `separation` allows."""
        if self.relative or not len(self.separation.x):
            return lower, upper
        centre, moments = self.estimates(self.nodes)
        floor, ceiling = self.separation.limits(self.nodes, -stdtrit(moments.df, tail))
        below, above = moments.margins(tail)
        lowest = np.minimum(np.maximum(centre - below, floor), ceiling - below)
        highest = np.maximum(np.minimum(centre + above, ceiling), floor + above)
        least, most = np.interp(x, self.nodes, lowest), np.interp(x, self.nodes, highest)
        if reference is not None:
            least -= np.interp(reference, self.nodes, highest)
            most -= np.interp(reference, self.nodes, lowest)
        least, most = least - slack, most + slack
        # Limits that lie wholly beyond the bound are only the smoother's extrapolation.
        return (
            np.where(lower < most, np.maximum(lower, least), least),
            np.where(upper > least, np.minimum(upper, most), most),
        )

    def at(self, x: Floats, columns: Floats | None) -> tuple[Floats, Moments]:
        """The curve, and its uncertainty with that of the effects of the covariates' `columns`."""
        covariance, (centre, weights, bias) = self.covariance, self._contrasts(self.nodes, None)
        loads, between = weights @ covariance.shared, line_basis(x, self.nodes)
        k = covariance.effect_root.shape[1]
        alone = self._widened(
            covariance.moments(weights, np.square(loads[:, k:]).sum(axis=1)), bias
        )
        loads = between @ loads[:, :k]
        if columns is not None:
            loads -= (columns - covariance.effect_centre) @ covariance.effect_root
        moments = Moments(*(between @ own for own in alone)).widened(loads)
        return between @ centre, covariance.with_imputations(moments, loads)

    def _widened(self, moments: Moments, bias: Floats) -> Moments:
        """Doubt about a local variance is lognormal, with far lighter tails than a t of few df."""
        return moments.widened(bias)._replace(df=np.maximum(moments.df, self._fewest_df))

    @cached_property
    def _fewest_df(self) -> float:
        """No more than the whole curve's mean has."""
        return min(float(self.covariance.moments(self.smoother.cells.weight[None]).df[0]), _DF)

    def _contrasts(self, x: Floats, reference: float | None) -> tuple[Floats, Floats, Floats]:
        """The curve, the matrix that takes the cell means to it, and a factor of its bias."""
        posterior, cells = self._posterior, self.smoother.cells
        shares = line_basis(x, posterior.knots).toarray()
        if reference is not None:
            shares -= line_basis(np.array([reference]), posterior.knots).toarray()
        elif self.relative:
            shares -= cells.weight @ line_basis(cells.x, posterior.knots) / cells.weight.sum()
        return (
            shares @ posterior.heights,
            shares @ posterior.weights,
            (_BIAS_OF_A_DIFFERENCE if self.is_difference else _BIAS) * shares @ posterior.bias,
        )
