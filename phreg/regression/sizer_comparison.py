"""Our verdicts and SiZer's reading, side by side."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg.regression.verdicts import CONVEXITY, MONOTONICITY
from phreg.report import plots
from phreg.report.summary import Summary, Table
from phreg.sizer.map import DOWN, UP, SizerMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phreg.regression.results import PHRegressionResults, Region


@dataclass(frozen=True, eq=False, repr=False)
class SizerComparison:
    """A fit's verdicts beside SiZer's colours at the fit's bandwidth, region by region.

    Attributes
    ----------
    map : SizerMap
    """

    map: SizerMap
    _result: PHRegressionResults
    _rows: tuple[tuple[float, float, str, str], ...]

    @classmethod
    def of(
        cls, result: PHRegressionResults, sizer: SizerMap, regions: list[Region] | None
    ) -> SizerComparison:
        if regions is None:
            turns = sorted(turn.location for turn in result._turns(result._range))
            edges = (
                [result._range[0], *turns, result._range[1]]
                if turns
                else np.linspace(*result._range, 4)
            )
            regions = list(pairwise(edges))
        row = sizer._states[np.argmin(np.abs(np.log(sizer._h / result._bandwidth)))]
        read, words = (
            (result._read_slope, MONOTONICITY)
            if sizer.derivative == 1
            else (result._read_bend, CONVEXITY)
        )
        rows = []
        for region in regions:
            lower, upper = np.clip(region, *result._range)
            states = row[(sizer._x >= lower) & (sizer._x <= upper)]
            rows.append((lower, upper, read(region)[0], words[UP in states, DOWN in states]))
        return cls(sizer, result, tuple(rows))

    @property
    def notes(self) -> list[str]:
        """What to keep in mind, including each part of the design that SiZer ignores."""
        result, data = self._result, self._result._data
        design = {
            "the clusters": data.clusters is not None,
            "the weights": data.weights is not None,
            "the serial correlation": result.cov_type == "serial",
            "the uncertainty of the covariates' coefficients": data.covariates is not None,
        }
        ignored = " and ".join(part for part, present in design.items() if present)
        return [
            f"SiZer is read at its bandwidth nearest to {data.axis.show_width(result._bandwidth)}. "
            "Its level holds for one bandwidth at a time, and its smoothing reaches across regions."
        ] + [f"SiZer ignores {ignored}, so its colours may be false."] * bool(ignored)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the comparison.

        Returns
        -------
        pandas.DataFrame
            Columns ``lower, upper, verdict, sizer, agree``.
        """
        table = pd.DataFrame(self._rows, columns=["lower", "upper", "verdict", "sizer"])
        ends = {
            end: self._result._data.axis.decode(table[end].to_numpy(float))
            for end in ("lower", "upper")
        }
        return table.assign(**ends, agree=table["verdict"] == table["sizer"])

    def summary(self) -> Summary:
        """Give the table with its notes.

        Returns
        -------
        Summary
        """
        show, span = self._result._data.axis.show, np.ptp(self._result._range)
        rows: list[Any] = [
            [show(lower, span), show(upper, span), ours, theirs, "yes" if ours == theirs else "no"]
            for lower, upper, ours, theirs in self._rows
        ]
        table = Table(rows, ["from", "to", "phreg", "SiZer", "agree"])
        return Summary("PH Regression and SiZer", (table, *self.notes))

    def plot(self) -> Figure:
        """Draw the fit above the map, with the fit's bandwidth dashed and the regions dotted.

        Returns
        -------
        matplotlib.figure.Figure
        """
        figure = plots.new_figure(6.8, 6.2)
        top, bottom = figure.subplots(2, sharex=True)
        self._result.plot_fit(top).label_outer()
        self.map.plot(bottom).axhline(self._result._bandwidth, color=plots.INK, ls="--", lw=1.4)
        edges = np.setdiff1d([row[:2] for row in self._rows], self._result._range)
        for edge in plots.position(self._result._data.axis, edges):
            for ax in (top, bottom):
                ax.axvline(edge, color=plots.INK, ls=":", lw=0.9)
        return figure

    def __repr__(self) -> str:
        return self.summary().as_text()
