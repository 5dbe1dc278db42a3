"""What the results of both methods have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, sort_with_order
from phreg.inputs.options import check_choice, check_count
from phreg.inputs.regression import RegressionData
from phreg.regression import plots
from phreg.regression.curve import SlopeCurve
from phreg.regression.evidence import Stretch, Turn
from phreg.regression.sizer_comparison import SizerComparison
from phreg.regression.summary import summarise
from phreg.regression.verdicts import ConfidenceSet, Modality, Verdict
from phreg.report.summary import Summary
from phreg.report.text import counted
from phreg.sizer.map import SizerMap
from phreg.sizer.native import sizer_states
from phreg.sizer.r import regression_states
from phreg.smoothing.cells import Rows
from phreg.topology import Barcode

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Region = tuple[float, float]
Reading = tuple[str, str, list[Stretch]]
_MOST_EXACT_POINTS = 4096


@dataclass(frozen=True, eq=False, repr=False)
class PHRegressionResults(ABC):
    """The shape of a fitted curve, as `PHRegression.fit` returns it.

    A ``region`` is a pair ``(lower, upper)`` in the units of the curve's variable; an end that
    is None is open. With the default method, regions may be chosen after looking at the fit.

    Attributes
    ----------
    method : str
    alpha : float
    """

    method: ClassVar[str]
    _data: RegressionData
    alpha: float
    _bandwidth: float

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self._data.y)

    @property
    def bandwidth(self) -> Any:
        """The kernel's scale for the curve, its slope and its barcode, in the units of x."""
        return self._data.axis.decode_width(self._bandwidth)

    @property
    def cov_type(self) -> str:
        """The noise model that was used: "robust", "serial" or "cluster"; the paper has none."""
        return "none"

    @property
    def params(self) -> pd.Series:
        """The covariates' coefficients."""
        return self.coefficients()["estimate"].rename(None)

    @property
    def bse(self) -> pd.Series:
        """The standard errors of `params`."""
        return self.coefficients()["std_error"].rename(None)

    @property
    def fittedvalues(self) -> pd.Series:
        """The fit at each row used, with the data's index."""
        data = self._data
        return pd.Series(self._level(data.x) + self._effect(data.covariates), data.index)

    @property
    def resid(self) -> pd.Series:
        """The response less `fittedvalues`."""
        return self._data.y - self.fittedvalues

    def coefficients(self) -> pd.DataFrame:
        """Tabulate the covariates' coefficients.

        Returns
        -------
        pandas.DataFrame
            Columns ``estimate, std_error, statistic, pvalue, lower, upper``, indexed by term.
        """
        columns = ["estimate", "std_error", "statistic", "pvalue", "lower", "upper"]
        index = pd.Index(self._data.covariate_names, dtype=str, name="term")
        return pd.DataFrame(self._coefficient_table(), index, columns)

    def conf_int(self) -> pd.DataFrame:
        """Give the ``lower`` and ``upper`` confidence limits of `params`, at the fit's alpha.

        Returns
        -------
        pandas.DataFrame
        """
        return self.coefficients()[["lower", "upper"]]

    def predict(self, new_data: Any = None) -> pd.Series:
        """Evaluate the fit at new rows.

        Parameters
        ----------
        new_data : DataFrame or array_like, optional
            The formula's variables, or values laid out like ``exog``. By default, the rows used.

        Returns
        -------
        pandas.Series
            One value a row: NaN where an input is missing, or x is beyond the data or in a gap.
        """
        if new_data is None:
            return self.fittedvalues
        index, complete, x_column, covariates = self._data.design.read(new_data)
        x = self._data.axis.encode(x_column)
        inside = self._has_data_at(x)
        level = np.full(len(x), np.nan)
        level[inside] = self._level(x[inside])
        predicted = np.full(len(index), np.nan)
        predicted[complete] = level + self._effect(covariates)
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
        return self._verdict(*self._read_slope(self._region(region)))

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
        return self._verdict(*self._read_bend(self._region(region)))

    def modality(self, region: Any = None) -> Modality:
        """Count and locate the peaks and valleys. The ends of the data are neither.

        Parameters
        ----------
        region : (lower, upper), optional

        Returns
        -------
        Modality
        """
        turns = self._turns(self._region(region))
        kinds = ["peak" if turn.sign > 0 else "valley" for turn in turns]
        table = self._table("kind", np.array(kinds, dtype=str), turns, Turn._fields)
        n_peaks = kinds.count("peak")
        n_valleys = len(turns) - n_peaks
        found = [counted(n, kind) for n, kind in ((n_peaks, "peak"), (n_valleys, "valley")) if n]
        statement = f"at least {' and '.join(found)}" if turns else "no peak or valley is shown"
        return Modality(n_peaks, n_valleys, statement, table)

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
        bounds = self._region(region)
        inside = self._curve.within(*bounds)
        if not inside.any():
            raise ValueError(f"region {region!r} holds too few data for a slope. Widen it.")
        birth, death, significant, *places = self._bars(inside, -1 if negate else 1, bounds)
        x_birth, x_death = map(self._data.axis.decode, places)
        quantity = "negated " * negate + self._slope_name
        locations = {"x_birth": x_birth, "x_death": x_death}
        return Barcode.from_bars(birth, death, significant, locations, quantity)

    def derivative(self) -> pd.DataFrame:
        """Tabulate the slope wherever there are data.

        Returns
        -------
        pandas.DataFrame
            Columns ``x, estimate, lower, upper``. The band holds the slope, as smoothed at
            `bandwidth`, at all x at once. The paper's method has no band, and gives NaN.
        """
        curve = self._curve
        return pd.DataFrame(
            {
                "x": self._data.axis.decode(curve.x),
                "estimate": curve.slope,
                "lower": curve.slope - curve.half_width,
                "upper": curve.slope + curve.half_width,
            }
        )

    @abstractmethod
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
        x, order = sort_with_order(self._data.x)
        compute = sizer_states if engine == "native" else regression_states
        states = compute(
            Rows(x, self._adjusted_y[order]),
            int(derivative),
            check_count(grid_length, "grid_length", 4),
        )
        return SizerMap(derivative, engine, self._data.axis, *states)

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
        return SizerComparison.of(self, self.sizer(derivative, engine), regions)

    def summary(self) -> Summary:
        """Say what was shown, where, and what was not.

        Returns
        -------
        Summary
            Prints as text; has ``as_text``, ``as_html`` and ``as_latex``.
        """
        return summarise(self)

    def plot(self) -> Figure:
        """Draw the fit, the slope and the barcode in one figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return plots.overview(self)

    def plot_fit(self, ax: Axes | None = None) -> Axes:
        """Draw the data and the curve, with its peaks and its stretches of rise and fall.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.fit(self, ax)

    def plot_derivative(self, ax: Axes | None = None) -> Axes:
        """Draw the slope with its simultaneous band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.derivative(self, ax)

    def plot_barcode(self, ax: Axes | None = None) -> Axes:
        """Draw the barcode of the slope.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plots.barcode(self, ax)

    def __repr__(self) -> str:
        model = f"{self._data.response} ~ {self._data.axis.name}"
        return f"<PHRegressionResults {model}, method={self.method!r}, {self.nobs:,} rows>"

    @property
    def _slope_name(self) -> str:
        unit = self._data.axis.unit
        return f"slope per {unit}" if unit else "slope"

    @property
    def _adjusted_y(self) -> Floats:
        return self._data.y - self._effect(self._data.covariates)

    def _region(self, region: Any) -> Region:
        lower, upper = self._data.axis.encode_region(region)
        lowest, highest = self._range
        if region is not None and not ((self._data.x >= lower) & (self._data.x <= upper)).any():
            ends = (self._data.axis.show(end, highest - lowest) for end in self._range)
            raise ValueError(
                f"region {region!r} is empty: it holds no data. Choose one that does; "
                f"{self._data.axis.name!r} runs from {' to '.join(ends)}."
            )
        # An end copied from a table may have been rounded on its way through a date.
        slack = 1e-9 * (highest - lowest) if self._data.axis.unit else 0
        return lower - slack, upper + slack

    def _level(self, x: Floats) -> Floats:
        """The curve at x; many points are interpolated between a few thousand exact ones."""
        if len(x) <= _MOST_EXACT_POINTS:
            return self._smooth(x)
        shares = np.linspace(0, 1, _MOST_EXACT_POINTS // 2)
        by_rank = np.sort(x)[(shares * (len(x) - 1)).astype(int)]
        nodes = np.union1d(by_rank, by_rank[0] + shares * (by_rank[-1] - by_rank[0]))
        return np.interp(x, nodes, self._smooth(nodes))

    def _verdict(self, verdict: str, statement: str, evidence: list[Stretch]) -> Verdict:
        signs = np.array([stretch.sign for stretch in evidence], dtype=int)
        return Verdict(verdict, statement, self._table("sign", signs, evidence, Stretch._fields))

    def _table(
        self, name: str, labels: Any, records: list[Any], fields: tuple[str, ...]
    ) -> dict[str, Any]:
        """The columns of records that hold a sign, some positions and a p-value."""
        _, *positions, pvalue = np.array(records, dtype=float).reshape(-1, len(fields)).T
        decoded = dict(zip(fields[1:-1], map(self._data.axis.decode, positions), strict=True))
        return {name: labels, **decoded, "pvalue": pvalue}

    def _has_data_at(self, x: Floats) -> Bools:
        return (x >= self._range[0]) & (x <= self._range[1])

    def _effect(self, covariates: Floats | None) -> Floats | float:
        """What the covariates add to the curve."""
        return 0.0

    def _coefficient_table(self) -> Floats:
        return np.empty((0, 6))

    @property
    @abstractmethod
    def _range(self) -> Region:
        """The lowest and highest x."""

    @property
    @abstractmethod
    def _curve(self) -> SlopeCurve: ...

    @abstractmethod
    def _smooth(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _read_slope(self, region: Region) -> Reading: ...

    @abstractmethod
    def _read_bend(self, region: Region) -> Reading: ...

    @abstractmethod
    def _turns(self, region: Region) -> list[Turn]: ...

    @abstractmethod
    def _bars(self, inside: Bools, sign: int, region: Region) -> tuple[Any, ...]:
        """Birth, death, significance, and the x of birth and of death."""

    @abstractmethod
    def _facts(self) -> dict[str, str]:
        """The method's own entries for the head of the summary."""

    @abstractmethod
    def _notes(self) -> list[str]:
        """What the summary must say about the promise."""
