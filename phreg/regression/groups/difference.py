"""The difference between two groups' curves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from phreg._arrays import Floats
from phreg._language import spelled
from phreg.figures import panel as p
from phreg.figures.draw import draw
from phreg.figures.panel import Panel
from phreg.inputs.options import check_choice
from phreg.regression import sizes
from phreg.regression.covariance.moments import SMALLEST_PVALUE
from phreg.regression.curve.location import locate
from phreg.regression.curve.support import bulk
from phreg.regression.curve.turns import Turn
from phreg.regression.default.fit import MultiscaleFit
from phreg.regression.display.panels import (
    curve_layers,
    mass_layers,
    strips,
    with_doses,
    x_range,
    y_range_of,
)
from phreg.regression.estimates import curve_table
from phreg.regression.fit import Fit, Region
from phreg.regression.groups.fits import GroupFits
from phreg.regression.groups.overall import LEVEL_SHARE
from phreg.regression.multiscale import evidence
from phreg.regression.multiscale.claims import Claims
from phreg.regression.multiscale.evidence import Stretch
from phreg.regression.results import verdict_of
from phreg.regression.verdicts import Change, Verdict, positions_table
from phreg.report.summary import Summary, Table
from phreg.report.text import (
    counted,
    listed,
    show_interval,
    show_level,
    show_pvalue,
    show_ratios,
    state_pvalue,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KINDS = {"peak": 1, "valley": -1}
_MOST_FINDINGS = 14
_USUAL_ALPHA = 0.05
NO_HEIGHTS = (
    "Absorbed levels or covariates that lie within the groups take up any difference in height, so "
    "only shapes are compared."
)


@dataclass(frozen=True, eq=False, repr=False)
class CurveDifference:
    """One group's curve less another's, as `CurveComparison.difference` returns it.

    It covers the x at which both have data, with the covariates' effects shared. Under a link it
    is a ratio. With more than two groups, its error rate and p-values hold over all pairs.
    """

    _fit: MultiscaleFit
    _levels: Claims
    _names: tuple[str, str]
    _own: tuple[Fit, Fit]

    @classmethod
    def of(cls, groups: GroupFits, first: Any, second: Any, n_groups: int) -> CurveDifference:
        """Compare two of `n_groups` fitted groups, at their pair's share of alpha."""
        own, n_pairs = (groups.fit_of(first), groups.fit_of(second)), comb(n_groups, 2)
        if first == second:
            raise ValueError(f"Both groups are {first!r}. Name two different ones.")
        fit, levels = groups.pair(first, second)
        slopes = fit.slopes.at_share(1 / n_pairs)
        fit = replace(fit, n_bands=n_pairs, slopes=slopes)
        names = groups.name(first), groups.name(second)
        return cls(fit, levels.at_share(LEVEL_SHARE / n_pairs), names, own)

    @property
    def evidence(self) -> pd.DataFrame:
        """One row a stretch: ``sign, lower, upper, pvalue``.

        Somewhere between `lower` and `upper` the first group lies above the second (sign 1) or
        below it (sign -1).
        """
        return positions_table(self._fit.data.axis, self._stretches(), Stretch._fields)

    def curve(self, at: Any = None, reference: Any = None) -> pd.DataFrame:
        """Tabulate the difference inside a band that holds the true one at all x at once.

        Parameters
        ----------
        at : scalar or array_like, optional
            Points where both groups have data; by default a grid over them.
        reference : scalar, optional
            Give the difference less that at this x.

        Returns
        -------
        pandas.DataFrame
            Columns ``x, estimate, lower, upper``.
        """
        return difference_table(self._fit, at, reference)

    def monotonicity(self, region: Any = None) -> Verdict:
        """Say whether the difference rises, falls or does both.

        Parameters
        ----------
        region : (lower, upper), optional

        Returns
        -------
        Verdict
            "increasing" means that the first group gains on the second, or draws further ahead.
        """
        return verdict_of(self._fit, self._fit.read_slope(self._fit.region(region)))

    def peak_shift(self, kind: str | None = None) -> Change:
        """Estimate how far the first group's highest peak lies after the second's.

        Parameters
        ----------
        kind : {"peak", "valley"}, optional
            By default peaks if both groups show one, and else their lowest valleys.

        Returns
        -------
        Change

        Raises
        ------
        ValueError
            If either group shows none.
        """
        if kind is not None:
            check_choice(kind, "kind", _KINDS)
        if (kind := kind or self._shared_kind()) is None or None in self._turns(kind):
            kind = kind or ("valley" if self._turns("peak") == [None] * 2 else "peak")
            lacking = [n for n, t in zip(self._names, self._turns(kind), strict=True) if t is None]
            raise ValueError(
                f"No {kind} is shown for {listed(lacking)}, so there is no shift to estimate. "
                f"Compare the curves with {spelled('.curve()', 'curve_band()')} instead."
            )
        alpha, axis = self._fit.alpha / self._fit.n_bands, self._fit.data.axis
        turns = [turn for turn in self._turns(kind) if turn]
        shift, margins = _shift(self._own, turns, alpha)
        pvalue = self._shift_pvalue(turns)
        ends = shift, shift - margins[0], shift + margins[1]
        size = show_interval(
            *ends,
            f"{show_level(self._fit.alpha)} CI ",
            " levels" if axis.levels else f" {axis.unit}s" * bool(axis.unit),
        )
        statement = f"The {kind} of {self._names[0]} less that of {self._names[1]} is {size}"
        estimate, lower, upper = map(axis.decode_width, map(float, ends))
        return Change(estimate, lower, upper, pvalue, statement)

    def summary(self) -> Summary:
        """Say where the curves differ, and by how much.

        Returns
        -------
        Summary
        """
        fit, (first, second), show = self._fit, self._names, self._show
        facts = {
            "Dep. Variable": fit.data.response,
            "Curve in": fit.data.axis.name,
            "Shared range": " to ".join(map(show, fit.extent)),
            "Noise": fit.noise,
        }
        rows = [
            [words[s.sign < 0], show(s.lower, -1), show(s.upper, 1), show_pvalue(s.pvalue)]
            for stretches, words in (
                (self._stretches(), (f"{first} is above", f"{first} is below")),
                (fit.read_slope().stretches, ("difference rises", "difference falls")),
            )
            for s in stretches
        ]
        parts: list[Table | str] = [" ".join(self._sentences()), Table.of_facts(facts)]
        if rows:
            headers = ["Finding", "from", "to", "p-value"]
            parts.append(
                Table.of_first(_MOST_FINDINGS, rows, headers, spelled(".evidence", "tidy()"))
            )
        pairs = f", over all {counted(self._fit.n_bands, 'pair')} of groups" * (
            self._fit.n_bands > 1
        )
        note = (
            f"A finding holds somewhere between its ends. With {show_level(self._fit.alpha)} "
            f"confidence no claim about height is false{pairs}, and likewise for slope."
        )
        return Summary(f"{first} against {second}", (*parts, note))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the difference with its band, over strips that mark the evidence.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw(self.panel(), ax)

    def panel(self) -> Panel:
        """Give what `plot` draws, as tables."""
        fit, (first, second) = self._fit, self._names
        within = fit.slope.within(*self._shown_x())
        x, piece = fit.slope.x[within], fit.slope.piece[within]
        curve, alone = sizes.band(fit, x), sizes.at_masses(fit)
        y_range = y_range_of(fit, np.r_[0, curve.estimate, *alone], x, *curve[1:])
        band = f"{show_level(self._fit.alpha)} band"
        layers = curve_layers(x, piece, curve, p.PALE_SKY, p.INK, band)
        layers += mass_layers(fit.masses, alone, p.INK)
        marks, limits = strips(self._stretches(), ("above", "below"), self._shown_x(), y_range)
        title = f"{first} {'over' if fit.family.ratio else 'less'} {second}"
        label = (
            fit.family.ratio or f"difference in {fit.data.response}"
        ) + ", centred" * fit.relative
        panel = Panel(
            title, fit.data.axis, label, [*layers, p.zero_rule("level"), *marks], None, limits
        )
        panel = with_doses(panel, fit.extent[1])
        return panel.as_ratios() if fit.family.ratio else panel

    def __repr__(self) -> str:
        return f"<CurveDifference {' less '.join(self._names)}>"

    def _shown_x(self) -> Region:
        """The shared range, less the groups' thin tails."""
        ends = np.array([self._fit.extent, *map(x_range, self._own)])
        lower, upper = ends[:, 0].max(), ends[:, 1].min()
        return (
            (lower, upper) if self._fit.slope.within(lower, upper).sum() > 2 else self._fit.extent
        )

    def _stretches(self) -> list[Stretch]:
        shown = self._levels.where(self._levels.pvalue <= self._fit.alpha)
        return evidence.stretches(shown, self._fit.cells)

    def _turns(self, kind: str) -> list[Turn | None]:
        return [fit.foremost_turn(_KINDS[kind]) for fit in self._own]

    def _shift_pvalue(self, turns: list[Turn]) -> float:
        """Read off the interval at the usual level, so that it does not depend on alpha."""
        usual = []
        for fit, turn in zip(self._own, turns, strict=True):
            level = max(_USUAL_ALPHA * fit.alpha / self._fit.alpha, turn.pvalue)
            assert isinstance(fit, MultiscaleFit)
            same = (
                fit if np.isclose(level, fit.alpha) else replace(fit, alpha=level, known_turns=None)
            )
            alike = [own for own in same.all_turns if own.sign == turn.sign] or [turn]
            usual.append(min(alike, key=lambda own: abs(own.location - turn.location)))
        alpha = _USUAL_ALPHA / self._fit.n_bands
        shift, margins = _shift(self._own, usual, alpha)
        z = ndtri(alpha / 2) * abs(shift) / (margins[int(shift < 0)] + 1e-300)
        return float(np.clip(2 * ndtr(z) * self._fit.n_bands, SMALLEST_PVALUE, 1))

    def _shared_kind(self) -> str | None:
        return next((kind for kind in _KINDS if None not in self._turns(kind)), None)

    def _show(self, x: float, side: int = 0) -> str:
        return self._fit.data.axis.show(x, bulk(self._fit.cells), side)

    def _sentences(self) -> list[str]:
        fit = self._fit
        sentences = [NO_HEIGHTS] if fit.relative else [self._heights(self._stretches())]
        slope = fit.read_slope()
        trend = {"increasing": "rises", "decreasing": "falls", "non-monotone": "rises and falls"}
        sentences.append(
            f"The {'ratio' if fit.family.ratio else 'difference'} "
            f"{trend.get(slope.verdict, 'is not shown to change')} with {fit.data.axis.name} "
            f"({state_pvalue(slope.pvalue)})."
        )
        if self._shared_kind():
            sentences.append(f"{self.peak_shift().statement}.")
        return sentences

    def _heights(self, stretches: list[Stretch]) -> str:
        fit, (first, second) = self._fit, self._names
        sides = [w for s, w in ((1, "above"), (-1, "below")) if s in [t.sign for t in stretches]]
        pvalue = state_pvalue(self._levels.pvalue.min(initial=1))
        found = f"lies {' and elsewhere '.join(sides)}" if sides else "is not shown to differ from"
        if not sides and (slope := fit.read_slope()).pvalue <= fit.alpha:
            found, pvalue = "differs in slope from", state_pvalue(slope.pvalue)
        shares = [0.1, 0.5, 0.9]
        x = np.unique(
            np.quantile(fit.cells.x, shares, weights=fit.cells.weight, method="inverted_cdf")
        )
        ends = np.transpose([fit.contrast(own) for own in sizes.band(fit, x)])
        show = show_ratios if fit.family.ratio else show_interval
        amounts = [f"{show(*own)} at {self._show(at)}" for own, at in zip(ends, x, strict=True)]
        return (
            f"The curve of {first} {found} that of {second} ({pvalue}). With its "
            f"{show_level(self._fit.alpha)} band, the {fit.family.ratio or 'difference'} "
            f"is {listed(amounts)}."
        )


def _shift(fits: tuple[Fit, Fit], turns: list[Turn], alpha: float) -> tuple[float, Floats]:
    """The first turn less the second, and Zou and Donner's (2008) margins, which keep any skew."""
    first, second = (
        np.array(locate(fit.intervals, 1, turn.sign, turn.outer_lower, turn.outer_upper, alpha))
        for fit, turn in zip(fits, turns, strict=True)
    )
    return first[0] - second[0], np.hypot(first[1:] - first[0], second[:0:-1] - second[0])


def difference_table(fit: Fit, at: Any = None, reference: Any = None) -> pd.DataFrame:
    """`CurveDifference.curve`, which needs only the fit."""
    x = fit.grid if at is None else fit.points(at, "at")
    reference = None if reference is None else fit.point(reference, "reference")
    return curve_table(fit, x, *map(fit.contrast, sizes.band(fit, x, reference)))
