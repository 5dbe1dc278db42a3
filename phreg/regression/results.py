"""The result of PHRegression: a fit, in the user's units and tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg._arrays import sort_with_order
from phreg.figures.draw import draw, new_figure
from phreg.inputs.design import as_table
from phreg.inputs.options import check_choice, check_count
from phreg.inputs.outcome import as_days
from phreg.regression.curve.turns import Turn
from phreg.regression.display import panels
from phreg.regression.display.summary import state_turns, summarise
from phreg.regression.fit import Fit, Reading, Region
from phreg.regression.multiscale.evidence import Stretch
from phreg.regression.sizer_comparison import SizerComparison
from phreg.regression.verdicts import ConfidenceSet, Modality, Verdict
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
class PHRegressionResults:
    """The shape of a fitted curve, as `PHRegression.fit` returns it.

    A ``region`` is a pair ``(lower, upper)`` in the units of the curve's variable; an end that
    is None is open. With the default method, regions may be chosen after looking at the fit.
    """

    _fit: Fit

    @property
    def method(self) -> str:
        """The method that was used."""
        return self._fit.method

    @property
    def family(self) -> str:
        """The model: "gaussian", "binomial", "poisson" or "cox"."""
        return self._fit.data.family

    @property
    def alpha(self) -> float:
        """The chance of any false claim about slope; and likewise for bends."""
        return self._fit.alpha

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self._fit.data.y)

    @property
    def bandwidth(self) -> Any:
        """The kernel's scale for the curve, its slope and its barcode, in the units of x.

        Where x is sparse the kernel is wider than this.
        """
        return self._fit.data.axis.decode_width(self._fit.bandwidth)

    @property
    def cov_type(self) -> str:
        """The noise model that was used: "robust", "serial" or "cluster"; the paper has none.

        Rows that share an effect at each x, or at each time, count as clusters.
        """
        return self._fit.cov_type

    @property
    def params(self) -> pd.Series:
        """The covariates' coefficients, on the curve's scale; a bent effect's average slope."""
        return self.coefficients()["estimate"].rename(None)

    @property
    def bse(self) -> pd.Series:
        """The standard errors of `params`."""
        return self.coefficients()["std_error"].rename(None)

    @property
    def fittedvalues(self) -> pd.Series:
        """`predict` at each row used, with the data's index."""
        return pd.Series(self._fit.fitted(), self._fit.data.index)

    @property
    def resid(self) -> pd.Series:
        """The response less `fittedvalues`; for a Cox model, the martingale residuals."""
        return pd.Series(self._fit.residuals(), self._fit.data.index)

    def coefficients(self) -> pd.DataFrame:
        """Tabulate the covariates' coefficients.

        Returns
        -------
        pandas.DataFrame
            Columns ``estimate, std_error, statistic, pvalue, lower, upper``, indexed by term.
        """
        columns = ["estimate", "std_error", "statistic", "pvalue", "lower", "upper"]
        index = pd.Index(self._fit.data.covariate_names, dtype=str, name="term")
        return pd.DataFrame(self._fit.coefficients.table(self.alpha), index, columns)

    def conf_int(self) -> pd.DataFrame:
        """Give the ``lower`` and ``upper`` confidence limits of `params`, at the fit's alpha.

        Returns
        -------
        pandas.DataFrame
        """
        return self.coefficients()[["lower", "upper"]]

    def predict(self, new_data: Any = None) -> pd.Series:
        """Evaluate the mean response at new rows; for a Cox model, the hazard over a typical row's.

        Parameters
        ----------
        new_data : DataFrame or array_like, optional
            The formula's variables, or values laid out like ``exog``. By default, the rows used.
            With no column for it, the exposure is 1 and an absorbed effect is average.

        Returns
        -------
        pandas.Series
            One value a row: NaN where an input is missing, or x is beyond the data or in a gap.
        """
        if new_data is None:
            return self.fittedvalues
        data = self._fit.data
        index, complete, x, covariates = data.design.read(new_data)
        table = as_table(new_data)

        codes = [
            f.codes_of(table[f.name][complete]) if f.name in table else None for f in data.absorbed
        ]
        exposure = (
            as_days(table[data.exposure_name][complete]) if data.exposure_name in table else 1
        )
        predicted = np.full(len(index), np.nan)
        predicted[complete] = self._fit.predict(data.axis.encode(x), covariates, codes, exposure)
        return pd.Series(predicted, index)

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
        return self._verdict(self._fit.read_slope(self._region(region)))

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
        return self._verdict(self._fit.read_bend(self._region(region)))

    def modality(self, region: Any = None) -> Modality:
        """Count and locate the peaks and valleys. The ends of the data are neither.

        Parameters
        ----------
        region : (lower, upper), optional

        Returns
        -------
        Modality
        """
        turns = self._fit.turns(self._region(region))
        kinds = ["peak" if turn.sign > 0 else "valley" for turn in turns]
        table = self._table("kind", np.array(kinds, dtype=str), turns, Turn._fields)
        return Modality(kinds.count("peak"), kinds.count("valley"), state_turns(turns), table)

    def barcode(self, region: Any = None, negate: bool = False) -> Barcode:
        """Compute the H0 superlevel barcode of the slope.

        Parameters
        ----------
        region : (lower, upper), optional
        negate : bool
            Take the negative of the slope, so that bars are born where the curve falls fastest.

        Returns
        -------
        Barcode
        """
        return self._fit.barcode(self._region(region), negate)

    def derivative(self) -> pd.DataFrame:
        """Tabulate the slope wherever there are data.

        Returns
        -------
        pandas.DataFrame
            Columns ``x, estimate, lower, upper``. The band holds the slope, as smoothed at
            `bandwidth`, at all x at once. The paper's method has no band, and gives NaN.
        """
        curve = self._fit.slope
        return pd.DataFrame(
            {
                "x": self._fit.data.axis.decode(curve.x),
                "estimate": curve.slope,
                "lower": curve.slope - curve.half_width,
                "upper": curve.slope + curve.half_width,
            }
        )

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
        x, order = sort_with_order(self._fit.data.x)
        compute = sizer_states if engine == "native" else regression_states
        states = compute(
            Rows(x, self._fit.adjusted_y()[order]),
            int(derivative),
            check_count(grid_length, "grid_length", 4),
        )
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
            regions = [self._region(region) for region in regions] or None
        return SizerComparison.of(self._fit, self.sizer(derivative, engine), regions)

    def summary(self) -> Summary:
        """Say what was shown, where, and what was not.

        Returns
        -------
        Summary
            Prints as text; has ``as_text``, ``as_html`` and ``as_latex``.
        """
        return summarise(self._fit)

    def plot(self) -> Figure:
        """Draw the fit, the slope and the barcode in one figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        figure = new_figure(6.8, 7.6)
        axes = figure.subplots(3, height_ratios=[3, 2, 1.1])
        for panel, ax in zip(panels.panels(self._fit).values(), axes, strict=True):
            draw(panel, ax)
        axes[1].sharex(axes[0])
        return figure

    def plot_fit(self, ax: Axes | None = None) -> Axes:
        """Draw the data and the curve, with its peaks and its stretches of rise and fall.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw(panels.fit_panel(self._fit), ax)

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
        """Draw the barcode of the slope.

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

    def _region(self, region: Any) -> Region:
        x, axis, (lowest, highest) = self._fit.data.x, self._fit.data.axis, self._fit.extent
        lower, upper = axis.encode_region(region)
        if region is not None and not ((x >= lower) & (x <= upper)).any():
            ends = (axis.show(end, highest - lowest) for end in (lowest, highest))
            raise ValueError(
                f"region {region!r} is empty: it holds no data. Choose one that does; "
                f"{axis.name!r} runs from {' to '.join(ends)}."
            )
        # An end copied from a table may have been rounded on its way through a date.
        slack = 1e-9 * (highest - lowest) if axis.unit else 0
        return lower - slack, upper + slack

    def _verdict(self, reading: Reading) -> Verdict:
        verdict, statement, evidence, pvalue = reading
        signs = np.array([stretch.sign for stretch in evidence], dtype=int)
        return Verdict(
            verdict, statement, pvalue, self._table("sign", signs, evidence, Stretch._fields)
        )

    def _table(
        self, name: str, labels: Any, records: list[Any], fields: tuple[str, ...]
    ) -> dict[str, Any]:
        """The columns of records that hold a sign, some positions and a p-value."""
        _, *positions, pvalue = np.array(records, dtype=float).reshape(-1, len(fields)).T
        decoded = dict(zip(fields[1:-1], map(self._fit.data.axis.decode, positions), strict=True))
        return {name: labels, **decoded, "pvalue": pvalue}
