"""Testing a block of responses on the shared design, and one response as a whole fit."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from phreg._arrays import Floats, Ints
from phreg.regression.covariance.moments import Covariance, Noise, root_of
from phreg.regression.curve.level import WIDEST_STEP, kernel_scale
from phreg.regression.curve.spline import Line, smooth_each
from phreg.regression.data import RegressionData
from phreg.regression.default.fit import MultiscaleFit
from phreg.regression.default.study import claims_of
from phreg.regression.multiscale.certified import WindowSlopes
from phreg.regression.multiscale.claims import NO_CLAIMS
from phreg.regression.multiscale.evidence import chain_levels
from phreg.regression.multiscale.windows import Windows
from phreg.regression.screen.design import SharedDesign
from phreg.regression.screen.null import SharedNull
from phreg.regression.screen.responses import PRIOR_COUNT
from phreg.regression.working.effects import Coefficients
from phreg.regression.working.sweep import line_basis

_AFTER_THE_CHANGE = 1 + 1e-9  # nothing more is shown at the very alpha that shows a change


class Evidence(NamedTuple):
    """For each response, the least alpha that shows a change, its other sign, a turn, and two.

    `sign` is that of the change, and `first` that of the first leg of one turn and of two. The
    curves' `heights` have one column a response.
    """

    change: Floats
    other: Floats
    turn: Floats
    turns: Floats
    sign: Ints
    first: Ints
    heights: Floats

    @classmethod
    def of(
        cls, levels: Floats, pvalue: Any, change: Floats, sign: Ints, heights: Floats
    ) -> Evidence:
        """From the levels of chains of up to three claims, and what takes those to p-values."""
        other, turn, turns = (
            np.maximum(pvalue(own), change * _AFTER_THE_CHANGE).clip(max=1)
            for own in (np.where(sign > 0, levels[0, 1], levels[0, 0]), *levels[1:].min(axis=1))
        )
        first = 1 - 2 * (levels[1:, 1] < levels[1:, 0])
        return cls(change, other, turn, turns, sign, first, heights)


@dataclass(frozen=True, eq=False)
class Tester:
    """The design, with the `typical` mean squares of its components and their moderated `df`.

    Counts have their `library` sizes and `unit`, as in `Responses`.
    """

    design: SharedDesign
    typical: Floats
    df: Floats
    library: Floats | None
    unit: float

    @cached_property
    def _contrasts(self) -> Floats:
        return self.design.windows.slope_contrasts().toarray()

    @cached_property
    def _covariances(self) -> Floats:
        """That of the cell means under a unit of each component."""
        return np.array([own @ own.T for own in self.design.factors(self.design.to_cells)])

    @cached_property
    def _variances(self) -> Floats:
        """The same of the windows' contrasts, one row a window."""
        return np.sum(self._contrasts @ self._covariances * self._contrasts, axis=2).T

    @cached_property
    def _usual(self) -> Floats:
        """The cells' covariance for a typical response, over its rows' own variance."""
        components = self.design.components(self.typical)
        return np.tensordot(components / components[0], self._covariances, 1)

    @cached_property
    def null(self) -> SharedNull:
        design, df = self.design, self._satterthwaite(self._variances)
        root, overlap = root_of(self._usual), np.zeros_like(self._usual)
        if not design.random:  # without replicates, the cells' own noise is in the residuals too
            basis, triangle = np.linalg.qr((design.to_cells / design.root).T)
            fitted, root = design.fixed.T @ basis, triangle.T
            overlap = np.eye(len(root)) - fitted.T @ fitted
        return SharedNull.of(design.windows, self._contrasts @ root, overlap, df)

    def _satterthwaite(self, variances: Floats) -> Floats:
        parts = variances @ self.design.to_components * self.typical
        df = parts.sum(axis=1) ** 2 / (parts**2 @ (1 / self.df) + 1e-300)
        return df.clip(self.df.min(), self.df.sum())

    def curves(self, means: Floats, squares: Floats) -> tuple[Floats, Floats]:
        """Knots, and the heights of the responses with these cell means and mean squares."""
        design = self.design
        usual = self._usual + 1e-9 * np.diag(self._usual.diagonal())
        if not design.random:  # what the covariates add hardly bears on the smoothing
            usual = usual.diagonal()
        return smooth_each(design.cells, design.support.masses, usual, means, np.sqrt(squares[0]))

    def test(self, means: Floats, squares: Floats) -> Evidence:
        """For some responses' cell means and moderated mean squares."""
        knots, heights = self.curves(means, squares)
        t = self._t(means, squares, knots, heights)
        ranks, legs = self.null.read(t)
        best, levels = (ranks.argmin(axis=0), np.arange(t.shape[1])), chain_levels(legs, 3)
        change, sign = self.null.change.pvalue(ranks[best]), np.where(t[best] < 0, -1, 1)
        return Evidence.of(levels, self.null.leg.pvalue, change, sign, heights.astype(np.float32))

    def _t(self, means: Floats, squares: Floats, knots: Floats, heights: Floats) -> Floats:
        components = self.design.components(squares)
        variance = self._variances @ components
        if self.library is not None:
            shares = self._contrasts**2 * self._covariances[0].diagonal()
            relative = self._relative_variances(squares[0], knots, heights)
            rows = self._variances[:, :1] * components[0]
            variance += rows * (shares / shares.sum(axis=1, keepdims=True) @ relative - 1)
        return self._contrasts @ means / np.sqrt(variance)

    def _relative_variances(self, square: Floats, knots: Floats, heights: Floats) -> Floats:
        """Of each cell's log counts: a share is Poisson noise, which is large at low counts."""
        design, library = self.design, self.library
        assert library is not None
        count = np.exp2(line_basis(design.cells.x, knots) @ heights) / self.unit
        cell = design.cells.lower.searchsorted(design.data.x, "right") - 1
        thinness = np.bincount(cell, 1 / library) / design.cells.count
        # By the delta method, with the count's mean less the prior count as its variance.
        counting = thinness[:, None] * np.maximum(count - PRIOR_COUNT, 0.25) / count**2
        average = design.cells.count @ counting / design.cells.count.sum()
        share = np.minimum(average / np.log(2) ** 2 / square, 1)
        return 1 - share + share * counting / average

    def fit(self, data: RegressionData, squares: Floats, alpha: float) -> MultiscaleFit:
        """One response's whole fit, from its rows and its moderated mean squares."""
        design, cells, windows = self.design, self.design.cells, self.design.windows
        means, squares = design.reduce(data.y[:, None])[0], squares[:, None]
        knots, heights = self.curves(means, squares)
        t = self._t(means, squares, knots, heights)
        ranks, legs = self.null.read(t)
        best, change = ranks.argmin(), self.null.change.pvalue(ranks.min())
        pvalue = np.maximum(self.null.leg.pvalue(legs.pvalue[:, 0]), change * _AFTER_THE_CHANGE)
        pvalue[best + len(t) * (t[best, 0] < 0)] = change
        slopes = replace(legs, pvalue=pvalue).where(pvalue < 1)

        mean, components = float(data.y.mean()), design.components(squares)[:, 0]
        coefficients, covariance = self._estimates(data.y - mean, components)
        cells = replace(cells, y=means[:, 0] - mean)
        spaced = Windows(cells, windows.first[1:], windows.last[1:])
        spaced, bends = spaced.after(int(data.axis.has_control)).spanning(3), NO_CLAIMS
        if len(spaced.first) and not data.axis.levels:
            bends = claims_of(spaced, spaced.bend_contrasts(), cells, covariance)
        clusters = "" if data.clusters is None else f"{data.clusters.max() + 1:,} clusters"
        return MultiscaleFit(
            *(data, alpha, cells, None, mean, coefficients, None),
            cov_type="cluster" if clusters else "robust",
            noise=f"{clusters or 'independent'}, moderated",
            support=design.support,
            scale=kernel_scale(cells, design.support),
            widest_step=WIDEST_STEP,
            slopes=slopes,
            bends=bends,
            covariance=covariance,
            window_slopes=WindowSlopes.of(windows, cells.y, covariance, data.axis.has_control),
            relative=False,
            known_line=Line(knots, heights[:, 0] - mean),
        )

    def _estimates(self, y: Floats, components: Floats) -> tuple[Coefficients, Covariance]:
        design, (terms, to_weights, slopes, to_levels) = self.design, self.design.effect
        n_cells, weights = len(design.cells), to_weights @ y
        factors = design.factors(np.r_[design.to_cells, -to_weights])
        joint: Any = sum(size * own @ own.T for size, own in zip(components, factors, strict=True))
        # The cells' noise apart from the effects' error is what the effects do not predict.
        root = root_of(joint[n_cells:, n_cells:])
        shared = joint[:n_cells, n_cells:] @ np.linalg.pinv(root).T
        noise, df = joint[:n_cells, :n_cells] - shared @ shared.T, float(self.df.min())
        doubt = np.full((n_cells, 1), np.sqrt(2 / df))
        noise = Noise(noise, noise, np.full(n_cells, np.inf), doubt, np.zeros(n_cells))
        levels = [own @ y for own in to_levels]
        levels = [
            own - own[f.codes].mean() for own, f in zip(levels, design.data.absorbed, strict=True)
        ]
        effects = replace(
            terms, weights=weights, offset=float(terms.weights @ weights), levels=tuple(levels)
        )
        variances = tuple(
            components[0] * np.square(own / design.root).sum(axis=1) for own in to_levels
        )
        covariance = Covariance(
            noise, shared, 1e-12 * float(np.ptp(y)), 0, root, terms.weights, variances
        )
        errors = slopes @ root
        return Coefficients(
            slopes @ weights, errors @ errors.T, np.full(len(slopes), df), effects
        ), covariance
