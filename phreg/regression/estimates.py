"""The numbers of a fit, in the user's units and tables: coefficients, predictions and sizes."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats
from phreg._language import spelled
from phreg.inputs.design import as_table
from phreg.inputs.options import check_alpha, check_choice, check_positive
from phreg.inputs.outcome import read_new_exposure
from phreg.regression import sizes
from phreg.regression.curve.spline import Line
from phreg.regression.display.lead import state_change
from phreg.regression.features.constrained import SHAPES, constrained, contradiction
from phreg.regression.fit import Fit
from phreg.regression.hazards import proportional_hazards
from phreg.regression.thresholds import Breakpoint, breakpoint_of, crossing_table
from phreg.regression.verdicts import Change, Prediction


@dataclass(frozen=True, eq=False, repr=False)
class FitEstimates:
    """The part of `PHRegressionResults` that estimates, rather than tests."""

    _fit: Fit

    @property
    def method(self) -> str:
        """The method that was used."""
        return self._fit.method

    @property
    def family(self) -> str:
        """The model: "gaussian", "binomial", "poisson" or "cox"."""
        return self._fit.family.name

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
        """The kernel's scale for the slope and its barcode, in the units of x.

        Where x is sparse the kernel is wider than this.
        """
        return self._fit.data.axis.decode_width(self._fit.bandwidth)

    @property
    def cov_type(self) -> str:
        """The noise model that was used: "robust", "serial", "cluster" or "survey".

        Rows that share an effect at each x, or at each time, count as clusters. The paper has none.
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
    def tvalues(self) -> pd.Series:
        """`params` over their standard errors."""
        return self.coefficients()["statistic"].rename(None)

    @property
    def pvalues(self) -> pd.Series:
        """The two-sided p-values of `params`."""
        return self.coefficients()["pvalue"].rename(None)

    @property
    def fittedvalues(self) -> pd.Series:
        """`predict` at each row used, with the data's index; of imputed tables, the first's."""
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
        return pd.DataFrame(self._fit.coefficient_table(self.alpha), index, columns)

    def conf_int(self, alpha: float | None = None) -> pd.DataFrame:
        """Give the ``lower`` and ``upper`` confidence limits of `params`.

        Parameters
        ----------
        alpha : float, optional
            By default the fit's own.

        Returns
        -------
        pandas.DataFrame
        """
        table = self._fit.coefficient_table(self.alpha if alpha is None else check_alpha(alpha))
        return pd.DataFrame(table[:, 4:], self.params.index, ["lower", "upper"])

    def cov_params(self) -> pd.DataFrame:
        """Give the covariance matrix of `params`.

        Returns
        -------
        pandas.DataFrame
        """
        terms = self.params.index
        return pd.DataFrame(self._fit.coefficients.covariance.copy(), terms, terms)

    def predict(self, new_data: Any = None, *, shape: str | None = None) -> pd.Series:
        """Evaluate the mean response at new rows; for a Cox model, the hazard over a typical row's.

        Parameters
        ----------
        new_data : DataFrame or array_like, optional
            The formula's variables, or values laid out like ``exog``. By default, the rows used.
            The exposure is 1, and an absorbed effect average, unless it came from a column of the
            data and the new rows have that column.
        shape : str, optional
            Predict from the curve that `constrained` gives.

        Returns
        -------
        pandas.Series
            One value a row: NaN where an input is missing, or x is beyond the data or in a gap.
        """
        index, complete, (x, covariates, codes, exposure) = self._rows(new_data)
        predicted = np.full(len(index), np.nan)
        predicted[complete] = self._fit.predict(
            x, covariates, codes, exposure, shaped(self._fit, shape)
        )
        return pd.Series(predicted, index)

    def get_prediction(self, new_data: Any = None) -> Prediction:
        """Predict as `predict` does, with standard errors and intervals.

        Parameters
        ----------
        new_data : DataFrame or array_like, optional

        Returns
        -------
        Prediction
            Its ``summary_frame()`` has statsmodels' columns.
        """
        index, complete, rows = self._rows(new_data)
        self._fit.intervals  # noqa: B018  (a fit that has no errors is refused here, not later)
        return Prediction(index, complete, partial(sizes.predictions, self._fit, *rows), self.alpha)

    def curve(self, at: Any = None, reference: Any = None) -> pd.DataFrame:
        """Tabulate the curve inside a band that holds the true curve at all x at once.

        Parameters
        ----------
        at : scalar or array_like, optional
            Points with data around them; by default a grid over the data.
        reference : scalar, optional
            Give the difference from the curve at this x; under a link, the ratio.

        Returns
        -------
        pandas.DataFrame
            Columns ``x, estimate, lower, upper``. With no reference they are on the scale of
            `predict`, with the covariates' effect at its mean and an exposure of 1.
        """
        return _band_table(self._fit, at, reference, None)

    def constrained(
        self, shape: str = "shown", at: Any = None, reference: Any = None
    ) -> pd.DataFrame:
        """Tabulate the closest curve of a given shape. `predict` and `plot_fit` take a shape too.

        Parameters
        ----------
        shape : {"shown", "increasing", "decreasing", "convex", "concave", "unimodal", "u-shaped"}
            "shown" has exactly the turns that the certified barcode proves. Bends are on the
            link's scale.
        at, reference
            As in `curve`.

        Returns
        -------
        pandas.DataFrame
            As from `curve`, whose band takes no shape for granted.

        Warns
        -----
        UserWarning
            If the verdicts contradict the shape.
        """
        check_choice(shape, "shape", SHAPES)
        return _band_table(self._fit, at, reference, shaped(self._fit, shape))

    def crossing(self, level: float, reference: Any = None) -> pd.DataFrame:
        """Find where the curve reaches a level, such as an ED50 or a hazard ratio of 1.2.

        Parameters
        ----------
        level : float
            On the scale of `curve`.
        reference : scalar, optional
            The level is then a difference from the curve at this x; under a link, a ratio.

        Returns
        -------
        pandas.DataFrame
            One row a crossing: ``location, lower, upper, direction`` ("up" or "down"). A limit
            beyond the data is infinite, or for dates and levels missing. For ``log(dose)`` and its
            like, ``dose, dose_lower, dose_upper`` follow.
        """
        fit = self._fit
        return crossing_table(
            fit, level, None if reference is None else fit.point(reference, "reference")
        )

    def breakpoint(self, kind: str = "kink") -> Breakpoint:
        """Fit a line with one break, and say whether that is a threshold or only a smooth bend.

        Parameters
        ----------
        kind : {"kink", "jump"}
            A change of slope, or a step.

        Returns
        -------
        Breakpoint
        """
        return breakpoint_of(self._fit, kind)

    def change(self, a: Any, b: Any = None, *, reference: Any = None) -> Any:
        """Estimate the curve at `b` less the curve at `a`; under a link, their ratio.

        Each interval is for points chosen in advance. `curve` gives a band that holds at all x.

        Parameters
        ----------
        a, b : scalar
            With a `reference`, `a` holds one or more points, and there is no `b`.
        reference : scalar, optional
            Estimate the curve at each of `a` less that at this x.

        Returns
        -------
        Change or pandas.DataFrame
            With a reference, one row a point: ``x, estimate, lower, upper, pvalue``.
        """
        fit = self._fit
        if (b is None) == (reference is None):
            usage = spelled(
                "change([30, 40], reference=50)", "change(fit, c(30, 40), reference = 50)"
            )
            raise ValueError(f"Give two points, a and b, or several and a reference: {usage}.")
        if reference is None:
            start, end = fit.point(a, "a"), fit.point(b, "b")
            return Change(*_change(fit, start, end), state_change(fit, start, end))
        x, start = fit.points(a, "a"), fit.point(reference, "reference")
        *columns, pvalue = np.transpose([_change(fit, start, end) for end in x])
        return curve_table(fit, x, *columns).assign(pvalue=np.where(x == start, np.nan, pvalue))

    def proportional_hazards(self) -> pd.DataFrame:
        """Test whether each effect in a Cox model stays the same over time, as ``cox.zph`` does.

        Returns
        -------
        pandas.DataFrame
            Columns ``statistic, df, pvalue``, indexed by term. The curve's variable comes first,
            and is tested as a spline of up to 3 degrees of freedom. With weights, clusters or a
            survey the test allows for them.
        """
        return proportional_hazards(self._fit)

    def plateaus(self, tolerance: float) -> pd.DataFrame:
        """Find the stretches over which the curve is shown to change by less than `tolerance`.

        Parameters
        ----------
        tolerance : float
            In the units of the response; under a link, a log ratio such as ``np.log(1.2)``.

        Returns
        -------
        pandas.DataFrame
            Columns ``lower, upper``. All the rows hold at once. Stretches shorter than a tenth of
            the range of x are left out.
        """
        ends = sizes.plateaus(self._fit, check_positive(tolerance, "tolerance")).T
        decode = self._fit.data.axis.decode
        return pd.DataFrame({"lower": decode(ends[0]), "upper": decode(ends[1])})

    def derivative(self, order: int = 1) -> pd.DataFrame:
        """Tabulate the slope, or the second derivative, wherever there are data.

        Parameters
        ----------
        order : {1, 2}

        Returns
        -------
        pandas.DataFrame
            Columns ``x, estimate, lower, upper``. The band holds the derivative, as smoothed at
            `bandwidth` (1.5 times it for order 2), at all x at once. The paper's method has no
            band, and gives NaN.
        """
        check_choice(order, "order", (1, 2))
        curve = self._fit.slope if order == 1 else self._fit.bend()
        ends = curve.slope - curve.half_width, curve.slope + curve.half_width
        x = self._fit.grid if order == 1 else curve.x
        return curve_table(self._fit, x, *(np.interp(x, curve.x, y) for y in (curve.slope, *ends)))

    def _rows(self, new_data: Any) -> tuple[pd.Index, Bools, tuple[Any, ...]]:
        """The index, which rows are complete, and those as `Fit.predict` takes them."""
        data = self._fit.data
        if new_data is None:
            return data.index, np.ones(len(data.x), bool), self._fit.own_rows
        index, complete, x, covariates = data.design.read(new_data)
        if not complete.any():
            x, covariates, codes, _ = self._fit.own_rows
            empty = None if covariates is None else covariates[:0]
            return index, complete, (x[:0], empty, [None] * len(codes), 1)
        table = as_table(new_data)
        codes = [
            f.codes_of(table[f.column][complete]) if f.column in table else None
            for f in data.absorbed
        ]
        named = data.exposure_column in table
        exposure = read_new_exposure(table[data.exposure_column][complete]) if named else 1
        return index, complete, (data.axis.encode(x), covariates, codes, exposure)


def shaped(fit: Fit, shape: str | None) -> Line | None:
    """The curve of any shape, with a warning if the verdicts contradict it."""
    if shape is None:
        return None
    line = constrained(fit, shape)
    if message := contradiction(fit, shape):
        warnings.warn(message, stacklevel=3)
    return line


def _band_table(fit: Fit, at: Any, reference: Any, line: Line | None) -> pd.DataFrame:
    x = np.union1d(fit.grid, fit.masses) if at is None else fit.points(at, "at")
    if at is None and line is not None:  # so that no narrow turn falls between the points
        x = x if fit.data.axis.levels else np.union1d(x, line.knots)
    start = None if reference is None else fit.point(reference, "reference")
    scale = fit.family.inverse if reference is None else fit.contrast
    return curve_table(fit, x, *map(scale, sizes.band(fit, x, start, line)))


def _change(fit: Fit, start: float, end: float) -> tuple[float, float, float, float]:
    interval, pvalue = sizes.change(fit, start, end)
    estimate, lower, upper = (float(fit.contrast(own)[0]) for own in interval)
    return estimate, lower, upper, pvalue


def curve_table(fit: Fit, x: Floats, *columns: Floats) -> pd.DataFrame:
    """Tabulate estimates and their limits along x."""
    values = dict(zip(("estimate", "lower", "upper"), columns, strict=True))
    return pd.DataFrame({"x": fit.data.axis.decode(x)} | values)
