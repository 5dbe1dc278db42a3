"""The result of PHRegression: a fit, in the user's units and tables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg.figures.draw import draw, new_figure
from phreg.figures.panel import Panel
from phreg.inputs.limits import check_size
from phreg.inputs.options import check_choice, check_count
from phreg.regression.curve.turns import Turn
from phreg.regression.display import panels
from phreg.regression.display.lead import state_turns
from phreg.regression.display.summary import summarise
from phreg.regression.estimates import FitEstimates, shaped
from phreg.regression.fit import EVERYWHERE, Fit, Reading, Region
from phreg.regression.sizer_comparison import SizerComparison
from phreg.regression.verdicts import ConfidenceSet, Modality, Verdict, positions_table
from phreg.report.summary import Summary
from phreg.sizer.map import SizerMap
from phreg.sizer.native import sizer_states
from phreg.sizer.r import regression_states
from phreg.smoothing.cells import Rows
from phreg.topology import Barcode

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class PHRegressionResults(FitEstimates):
    """The shape of a fitted curve, as `PHRegression.fit` returns it.

    A ``region`` is a pair ``(lower, upper)`` in the units of the curve's variable; an end that
    is None is open. With the default method, regions may be chosen after looking at the fit.
    """

    def monotonicity(self, region: Any = None) -> Verdict:
        """Say whether the curve rises, falls or does both.

        Parameters
        ----------
        region : (lower, upper), optional

        Returns
        -------
        Verdict
            "increasing" means a significant rise and no significant fall.
        """
        return verdict_of(self._fit, self._fit.read_slope(self._fit.region(region)))

    def convexity(self, region: Any = None) -> Verdict:
        """Say whether the curve bends up, bends down or does both.

        Parameters
        ----------
        region : (lower, upper), optional

        Returns
        -------
        Verdict
            "convex" means a significant upward bend and no significant downward one.
        """
        return verdict_of(self._fit, self._fit.read_bend(self._fit.region(region)))

    def modality(self, region: Any = None) -> Modality:
        """Count and locate the peaks and valleys. The ends of the data are neither.

        Parameters
        ----------
        region : (lower, upper), optional

        Returns
        -------
        Modality
        """
        ends = self._fit.region(region)
        signs = self._fit.turn_signs(ends)
        table = partial(_turns_table, self._fit, ends)
        return Modality(
            signs.count(1), signs.count(-1), state_turns(signs), self._fit.turn_pvalue(ends), table
        )

    def inflections(self, region: Any = None) -> pd.DataFrame:
        """Locate the points where the curve is shown to change its bend.

        Parameters
        ----------
        region : (lower, upper), optional

        Returns
        -------
        pandas.DataFrame
            The columns of ``modality().to_frame()``. The ``kind`` is "steepest" where a rise or
            fall is at its fastest, and "flattest" where it is at its slowest.
        """
        fit = self._fit
        turns, kinds = fit.slope_turns(self._fit.region(region)), []
        for turn in turns:
            places = np.array([turn.outer_lower, turn.location, turn.outer_upper])
            smoother = fit.intervals.smoother
            # The slope around the point decides, as that at the point itself may be zero.
            slopes = smoother.weights(places)[1] @ smoother.cells.y
            kinds.append("steepest" if turn.sign * slopes @ [1, 4, 1] > 0 else "flattest")
        return _with_kinds(fit, turns, kinds)

    def barcode(
        self, region: Any = None, negate: bool = False, *, certified: bool = False
    ) -> Barcode:
        """Compute the H0 superlevel barcode of the slope.

        Parameters
        ----------
        region : (lower, upper), optional
        negate : bool
            Take the negative of the slope, so that bars are born where the curve falls fastest.
        certified : bool
            Give bars that the true slope provably has, in place of the smoothed slope's. The curve
            is shown to rise exactly when the first bar's birth is at least 0, and to fall when its
            death is at most 0. Each further bar that spans 0 is a further rise.

        Returns
        -------
        Barcode
        """
        compute = self._fit.certified_barcode if certified else self._fit.barcode
        return compute(self._fit.region(region), negate)

    def conf_set(self, method: str | None = None, *, bounds: Any = None) -> ConfidenceSet:
        """Give a confidence set for the barcode.

        Parameters
        ----------
        method : {"bootstrap", "hoeffding"}, optional
            Both cover the barcode of the slope smoothed at `bandwidth`. "hoeffding" holds in
            finite samples of independent rows. The paper's method has only its own set.
        bounds : (lo, hi)
            For "hoeffding": limits that the response cannot pass, known without the data.

        Returns
        -------
        ConfidenceSet
        """
        z, radius, method = self._fit.radius(method, bounds)
        return ConfidenceSet(z, radius, self.alpha, method, self.barcode())

    def sizer(
        self, derivative: int = 1, engine: str = "native", *, grid_length: int = 41
    ) -> SizerMap:
        """Compute the SiZer map of the data, adjusted for any covariates.

        Parameters
        ----------
        derivative : {1, 2}
        engine : {"native", "r"}
            "r" calls R's ``SiZer::SiZer`` through rpy2; "native" needs no R and is linear in n.
        grid_length : int
            The number of points, and of bandwidths.

        Returns
        -------
        SizerMap
        """
        check_choice(derivative, "derivative", (1, 2))
        check_choice(engine, "engine", ("native", "r"))
        self._fit.data.axis.need_spacing("SiZer")
        check_size(check_count(grid_length, "grid_length", 4), "points a side")
        x, order = self._fit.data.by_x
        compute = sizer_states if engine == "native" else regression_states
        states = compute(Rows(x, self._fit.adjusted_y()[order]), int(derivative), int(grid_length))
        return SizerMap(derivative, engine, self._fit.data.axis, *states)

    def compare_sizer(
        self, regions: Any = None, *, derivative: int = 1, engine: str = "native"
    ) -> SizerComparison:
        """Put the verdicts beside SiZer's reading, region by region.

        Parameters
        ----------
        regions : list of (lower, upper), optional
            By default the stretches between the peaks and valleys, or thirds if there are none.
        derivative, engine
            As in `sizer`. The second derivative is compared with `convexity`.

        Returns
        -------
        SizerComparison
        """
        if regions is not None:
            regions = [self._fit.region(region) for region in regions] or None
        return SizerComparison.of(self._fit, self.sizer(derivative, engine), regions)

    def summary(self) -> Summary:
        """Say what was shown, where, and what was not.

        Returns
        -------
        Summary
            Prints as text; has ``as_text``, ``as_html`` and ``as_latex``.
        """
        return summarise(self._fit)

    def plot(
        self,
        *,
        reference: Any = None,
        scale: str = "link",
        points: bool = True,
        shape: str | None = None,
    ) -> Figure:
        """Draw the fit, the slope and the certified barcode in one figure.

        Parameters
        ----------
        reference, scale, points, shape
            As in `plot_fit`, which also takes an ``ax``.

        Returns
        -------
        matplotlib.figure.Figure
        """
        shown = (
            self._fit_panel(reference, scale, points, shape),
            panels.slope_panel(self._fit),
            panels.barcode_panel(self._fit),
        )
        figure = new_figure(6.8, 7.6)
        axes = figure.subplots(3, height_ratios=[3, 2, 1.1])
        for panel, ax in zip(shown, axes, strict=True):
            draw(panel, ax)
        axes[1].sharex(axes[0])
        return figure

    def plot_fit(
        self,
        ax: Axes | None = None,
        *,
        reference: Any = None,
        scale: str = "link",
        points: bool = True,
        shape: str | None = None,
    ) -> Axes:
        """Draw the data and the curve, with its band, turns and stretches of rise and fall.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        reference : scalar, optional
            The x to draw differences or ratios against. Under a link, by default the median.
        scale : {"link", "response"}
            Under a link: ratios on a log axis, or the risk, rate or relative hazard itself.
        points : bool
            Whether to draw the data.
        shape : str, optional
            Draw the curve that `constrained` gives.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw(self._fit_panel(reference, scale, points, shape), ax)

    def _fit_panel(
        self,
        reference: Any = None,
        scale: str = "link",
        points: bool = True,
        shape: str | None = None,
    ) -> Panel:
        at = None if reference is None else self._fit.point(reference, "reference")
        return panels.fit_panel(self._fit, at, scale, points, shaped(self._fit, shape))

    def plot_derivative(self, ax: Axes | None = None) -> Axes:
        """Draw the slope with its simultaneous band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw(panels.slope_panel(self._fit), ax)

    def plot_barcode(self, ax: Axes | None = None) -> Axes:
        """Draw the certified barcode; ``barcode().plot()`` draws the smoothed slope's.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw(panels.barcode_panel(self._fit), ax)

    def __repr__(self) -> str:
        model = f"{self._fit.data.response} ~ {self._fit.data.axis.name}"
        return f"<PHRegressionResults {model}, method={self.method!r}, {self.nobs:,} rows>"


def verdict_of(fit: Fit, reading: Reading) -> Verdict:
    """A reading as users get it."""
    return Verdict(reading.verdict, reading.pvalue, fit.data.axis, reading)


def _turns_table(fit: Fit, region: Region) -> pd.DataFrame:
    turns = fit.all_turns if region == EVERYWHERE else fit.turns(region)
    return _with_kinds(fit, turns, ["peak" if turn.sign > 0 else "valley" for turn in turns])


def _with_kinds(fit: Fit, turns: list[Turn], kinds: list[str]) -> pd.DataFrame:
    table = positions_table(fit.data.axis, turns, Turn._fields).rename(columns={"sign": "kind"})
    return table.assign(kind=np.array(kinds, dtype=str))
