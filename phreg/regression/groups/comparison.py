"""The result of compare_curves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats
from phreg.figures.draw import draw, legend_entries, new_figure
from phreg.regression.groups.fits import GroupFits, group_name
from phreg.regression.results import PHRegressionResults
from phreg.report.summary import Summary, Table
from phreg.report.text import counted, show_level, show_rows
from phreg.topology import bottleneck_matrix

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 20


@dataclass(frozen=True, eq=False, repr=False)
class CurveComparison(Mapping[Any, PHRegressionResults]):
    """The fits of several groups: a mapping from each fitted group to its result."""

    _groups: GroupFits

    @property
    def by(self) -> tuple[str, ...]:
        """The columns that define the groups."""
        return self._groups.by

    @property
    def alpha(self) -> float:
        """The error rate over all groups together."""
        return self._groups.alpha

    def __getitem__(self, group: Any) -> PHRegressionResults:
        return PHRegressionResults(self._groups.fit_of(group))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._groups.fitted)

    def __len__(self) -> int:
        return len(self._groups.fitted)

    @property
    def distances(self) -> pd.DataFrame:
        """The bottleneck distance between the barcodes of each pair of fitted groups.

        Cluster them with ``scipy.cluster.hierarchy.linkage(squareform(distances))``.
        """
        groups = self._index(list(self))
        return pd.DataFrame(self._distances.copy(), groups, groups)

    @cached_property
    def _distances(self) -> Floats:
        return bottleneck_matrix([result.barcode() for result in self.values()])

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the verdicts, one row a group.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, then ``nobs, monotonicity, convexity, n_peaks, n_valleys``, the
            highest peak's ``peak, peak_lower, peak_upper``, and a ``note`` that says why a
            group was not fitted.
        """
        groups = list(self._groups.outcomes)
        table = pd.DataFrame(map(self._row, groups), self._index(groups))
        axis = next(iter(self._groups.fitted.values())).data.axis
        for name in ("peak", "peak_lower", "peak_upper"):
            table[name] = axis.decode(table[name].to_numpy())
        counts = dict.fromkeys(["n_peaks", "n_valleys"], "Int64")
        return table.astype(counts).reset_index(allow_duplicates=True)

    def summary(self) -> Summary:
        """Say what was shown for each group.

        Returns
        -------
        Summary
        """
        fits = list(self._groups.fitted.values())
        first, data, (lowest, highest) = fits[0], fits[0].data, fits[0].extent
        dropped = self._groups.n_unassigned + sum(fit.data.n_dropped for fit in fits)
        facts = {
            "Dep. Variable": data.response,
            "Curve in": data.axis.name + f" ({first.link.scale})" * bool(first.link.scale),
            "Observations": show_rows(sum(len(fit.data.y) for fit in fits), dropped),
            "Groups": f"{len(self):,} of {len(self._groups.outcomes):,} fitted",
            "alpha, in all": f"{self.alpha:g}",
            "alpha, each": f"{first.alpha:.3g}",
        }
        rows = []
        for group in self._groups.outcomes:
            row = self._row(group)
            peak = "" if np.isnan(row["peak"]) else data.axis.show(row["peak"], highest - lowest)
            counts = ("" if row["note"] else str(row[name]) for name in ("n_peaks", "n_valleys"))
            verdicts = row["monotonicity"], row["convexity"]
            rows.append([group_name(group), f"{row['nobs']:,}", *verdicts, *counts, peak])
        headers = ["n", "monotonicity", "convexity", "peaks", "valleys", "top peak"]
        notes = [
            f"With {show_level(self.alpha)} confidence no claim about slope is false in any group, "
            "and likewise for bends. Counts are lower bounds. Different verdicts do not show that "
            "two curves differ."
        ]
        if serial := sum(fit.cov_type == "serial" for fit in fits):
            notes.append(f"Serial correlation is allowed for in {counted(serial, 'group')}.")
        if len(self) < len(self._groups.outcomes):
            notes.append("The notes in .to_frame() say why a group was not fitted.")
        table = Table.of_first(_MOST_ROWS, rows, [", ".join(self.by), *headers], ".to_frame()")
        return Summary("PH Regression by Group", (Table.of_facts(facts), table, " ".join(notes)))

    def plot(self, groups: Sequence[Any] | None = None) -> Figure:
        """Draw one panel a group, on shared axes.

        Parameters
        ----------
        groups : sequence, optional
            The groups to draw; by default the first 24 that were fitted.

        Returns
        -------
        matplotlib.figure.Figure
        """
        shown = self._groups.panels(groups)
        n_columns = len(shown) if len(shown) <= 3 else min(int(np.ceil(np.sqrt(len(shown)))), 4)
        n_rows = -(-len(shown) // n_columns)
        figure = new_figure(3.1 * n_columns + 0.5, 2.5 * n_rows + 0.6)
        axes = figure.subplots(n_rows, n_columns, sharex=True, sharey=True, squeeze=False).ravel()
        for k, (panel, ax) in enumerate(zip(shown, axes, strict=False)):
            draw(panel, ax, legend=False)
            ax.yaxis.label.set_visible(k % n_columns == 0)
            ax.xaxis.label.set_visible(k + n_columns >= len(shown))
            ax.tick_params(labelbottom=k + n_columns >= len(shown))
        for ax in axes[len(shown) :]:
            ax.remove()
        if entries := legend_entries(*axes):
            figure.legend(
                entries.values(), entries, loc="outside lower center", ncols=4, frameon=False
            )
        if groups is None and len(shown) < len(self):
            figure.suptitle(f"The first {len(shown)} of {len(self):,} groups")
        return figure

    def __repr__(self) -> str:
        return f"<CurveComparison by {', '.join(self.by)}, {counted(len(self), 'fitted group')}>"

    def _index(self, groups: list[Any]) -> pd.Index:
        if len(self.by) > 1:
            return pd.MultiIndex.from_tuples(groups, names=self.by)
        return pd.Index(groups, name=self.by[0])

    def _row(self, group: Any) -> dict[str, Any]:
        fit = self._groups.outcomes[group]
        peak = [np.nan] * 3
        if isinstance(fit, str):
            values: list[Any] = [self._groups.sizes[group], "not fitted", "not fitted", None, None]
        else:
            turns = fit.all_turns
            peaks = np.array([turn[1:4] for turn in turns if turn.sign > 0])
            if len(peaks):
                peak = peaks[np.argmax(fit.level(peaks[:, 0]))].tolist()
            verdicts = fit.read_slope().verdict, fit.read_bend().verdict
            values = [len(fit.data.y), *verdicts, len(peaks), len(turns) - len(peaks)]
        names = "nobs monotonicity convexity n_peaks n_valleys peak peak_lower peak_upper note"
        note = fit if isinstance(fit, str) else ""
        return dict(zip(names.split(), [*values, *peak, note], strict=True))
