"""The result of compare_curves."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats
from phreg._language import spelled
from phreg.figures.draw import draw, draw_grid, new_figure
from phreg.figures.panel import Panel
from phreg.inputs.columns import CannotFit
from phreg.inputs.limits import check_size
from phreg.regression.display.summary import study_facts
from phreg.regression.groups.difference import NO_HEIGHTS, CurveDifference
from phreg.regression.groups.fits import GroupFits, group_name
from phreg.regression.groups.overall import MOST_TESTED_UNASKED, Tests, compare_all
from phreg.regression.groups.panels import COLOURS, MOST_PANELS, one_each, overlay
from phreg.regression.results import PHRegressionResults
from phreg.report.progress import in_parallel
from phreg.report.summary import Summary, Table
from phreg.report.text import counted, show_level, show_rows, state_pvalue
from phreg.topology import bottleneck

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
        return self._groups.grouped.by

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

        They are computed when first asked for, which takes time quadratic in the groups.
        Cluster them with ``scipy.cluster.hierarchy.linkage(squareform(distances))``.
        """
        groups = self._index(list(self))
        return pd.DataFrame(self._distances.copy(), groups, groups)

    @cached_property
    def _distances(self) -> Floats:
        barcodes = [result.barcode() for result in self.values()]
        return distances_between(barcodes, self._groups.n_jobs, self._groups.progress)

    @cached_property
    def _tests(self) -> Tests:
        return compare_all(self._groups)

    def test(self) -> pd.DataFrame:
        """Test whether all the fitted groups' curves are equal, and whether they are parallel.

        Curves are compared where they have data, with the covariates' effects shared. Up to five
        groups are compared in all pairs; more, each with the largest and with one other.

        Returns
        -------
        pandas.DataFrame
            Indexed "equal" and "parallel", with the column ``pvalue``. The first is NaN if
            absorbed levels or covariates take up the groups' heights.
        """
        index = pd.Index(["equal", "parallel"], name="hypothesis")
        return pd.DataFrame({"pvalue": self._tests[:2]}, index)

    def difference(self, first: Any, second: Any) -> CurveDifference:
        """Estimate the curve of one group less that of another.

        Parameters
        ----------
        first, second
            Two fitted groups.

        Returns
        -------
        CurveDifference
        """
        return CurveDifference.of(self._groups, first, second, len(self))

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the verdicts, one row a group.

        Returns
        -------
        pandas.DataFrame
            The `by` columns, then ``nobs, monotonicity, convexity, n_peaks, n_valleys``, the
            highest peak's ``peak, peak_lower, peak_upper``, and a ``note`` that says why a
            group was not fitted. Last come each group's own ``pvalue`` for any slope,
            ``bend_pvalue`` and ``turn_pvalue``. The verdicts set them against alpha over the
            number of groups; for a false discovery rate, see `screen_curves`.
        """
        groups = list(self._groups.outcomes)
        table = pd.DataFrame(map(self._row, groups), self._index(groups))
        axis = next(iter(self._groups.fitted.values())).data.axis
        for name in ("peak", "peak_lower", "peak_upper"):
            table[name] = axis.decode(table[name].to_numpy())
        counts = dict.fromkeys(["n_peaks", "n_valleys"], "Int64")
        return table.astype(counts).reset_index(allow_duplicates=True)

    def summary(self) -> Summary:
        """Say whether the curves differ, and what was shown for each group.

        Returns
        -------
        Summary
        """
        fits = list(self._groups.fitted.values())
        first, data, (lowest, highest) = fits[0], fits[0].data, fits[0].extent
        dropped = self._groups.grouped.n_unassigned + sum(fit.data.n_dropped for fit in fits)
        facts = {
            "Dep. Variable": data.response,
            "Curve in": data.axis.name + f" ({first.family.scale})" * bool(first.family.scale),
            "Observations": show_rows(sum(len(fit.data.y) for fit in fits), dropped),
            "Groups": f"{len(self):,} of {len(self._groups.outcomes):,} fitted",
            "alpha, in all": f"{self.alpha:g}",
            "alpha, each": f"{first.alpha:.3g}",
        }
        facts |= study_facts(self._groups.grouped.whole)
        rows = []
        for group in list(self._groups.outcomes)[: _MOST_ROWS + 1]:
            row = self._row(group)
            peak = "" if np.isnan(row["peak"]) else data.axis.show(row["peak"], highest - lowest)
            counts = ("" if row["note"] else str(row[name]) for name in ("n_peaks", "n_valleys"))
            verdicts = row["monotonicity"], row["convexity"]
            rows.append([group_name(group), f"{row['nobs']:,}", *verdicts, *counts, peak])
        headers = ["n", "monotonicity", "convexity", "peaks", "valleys", "top peak"]
        notes = [
            f"With {show_level(self.alpha)} confidence no claim about slope is false in any group, "
            "and likewise for bends. Counts are lower bounds. Different verdicts do not show that "
            f"two curves differ: see {spelled('.difference()', 'difference()')}."
        ]
        full = spelled(".to_frame()", "tidy()")
        if serial := sum(fit.cov_type == "serial" for fit in fits):
            notes.append(f"Serial correlation is allowed for in {counted(serial, 'group')}.")
        if len(self) < len(self._groups.outcomes):
            notes.append(f"The notes in {full} say why a group was not fitted.")
        rows += rows[-1:] * (len(self._groups.outcomes) - len(rows))  # only to be counted
        table = Table.of_first(_MOST_ROWS, rows, [", ".join(self.by), *headers], full)
        return Summary(
            f"The shape of {data.response} against {data.axis.name}, by {', '.join(self.by)}",
            (self._state_tests(), Table.of_facts(facts), table, " ".join(notes)),
        )

    def plot(self, groups: Sequence[Any] | None = None) -> Figure:
        """Draw the groups' curves.

        Up to six are overlaid with their bands, and two get their difference too. Up to 24 get a
        panel each. More are overlaid as thin lines.

        Parameters
        ----------
        groups : sequence, optional
            The groups to draw; by default all that were fitted.

        Returns
        -------
        matplotlib.figure.Figure
        """
        shown, shared = self._panels(groups)
        if shared:
            return draw_grid(shown)
        figure = new_figure(6.8, 1.4 + 2.8 * len(shown))
        axes = figure.subplots(len(shown), sharex=True, squeeze=False).ravel()
        for panel, ax in zip(shown, axes, strict=True):
            draw(panel, ax)
        return figure

    def _panels(self, groups: Sequence[Any] | None = None) -> tuple[list[Panel], bool]:
        """The panels, and whether they share their axes."""
        is_one = isinstance(groups, Hashable) and groups in self._groups.outcomes
        shown = list(self) if groups is None else [groups] if is_one else list(groups)
        for group in shown:
            self._groups.fit_of(group)  # refuses one that has no fit
        if not len(COLOURS) < len(shown) <= MOST_PANELS:
            with suppress(CannotFit):  # the summary says why the groups have no joint model
                panels = [overlay(self._groups, shown)]
                with suppress(CannotFit):
                    panels += [self.difference(*shown[::-1]).panel()] if len(shown) == 2 else []
                return panels, False
        return one_each(self._groups, shown), True

    def _state_tests(self) -> str:
        if len(self) > MOST_TESTED_UNASKED:
            test = spelled(".test()", 'tidy(comparison, "test")')
            return f"Whether so many curves differ takes a while to test: see {test}."
        try:
            equal, parallel, _ = self._tests
        except CannotFit as error:
            return f"The curves were not compared. {error}"
        shape = "are not parallel" if parallel <= self.alpha else "may be parallel"
        shape += f" ({state_pvalue(parallel)})"
        if np.isnan(equal):
            return f"The curves {shape}. {NO_HEIGHTS}"
        if parallel <= self.alpha < equal:
            return f"The curves {shape}. The broader test of equality gives {state_pvalue(equal)}."
        level = "differ" if equal <= self.alpha else "are not shown to differ"
        return f"The curves {level} ({state_pvalue(equal)}), and {shape}."

    def __repr__(self) -> str:
        return f"<CurveComparison by {', '.join(self.by)}, {counted(len(self), 'fitted group')}>"

    def _index(self, groups: list[Any]) -> pd.Index:
        if len(self.by) > 1:
            return pd.MultiIndex.from_tuples(groups, names=self.by)
        return pd.Index(groups, name=self.by[0])

    def _row(self, group: Any) -> dict[str, Any]:
        fit = self._groups.outcomes[group]
        peak, pvalues = [np.nan] * 3, [np.nan] * 3
        if isinstance(fit, str):
            values: list[Any] = [
                self._groups.grouped.sizes[group],
                "not fitted",
                "not fitted",
                None,
                None,
            ]
        else:
            signs = fit.turn_signs()
            if top := fit.foremost_turn(1):
                peak = list(top[1:4])
            slope, bend = fit.read_slope(), fit.read_bend()
            verdicts, pvalues = (
                (slope.verdict, bend.verdict),
                [slope.pvalue, bend.pvalue, fit.turn_pvalue()],
            )
            values = [len(fit.data.y), *verdicts, signs.count(1), signs.count(-1)]
        names = "nobs monotonicity convexity n_peaks n_valleys peak peak_lower peak_upper note"
        names += " pvalue bend_pvalue turn_pvalue"
        note = fit if isinstance(fit, str) else ""
        return dict(zip(names.split(), [*values, *peak, note, *pvalues], strict=True))


def distances_between(barcodes: Sequence[Any], n_jobs: int | None, progress: bool) -> Floats:
    """The bottleneck distance between each pair of barcodes, a row at a time."""
    check_size(len(barcodes), "barcodes to compare")
    bars = [np.asarray(own) for own in barcodes]
    jobs = [partial(_distances_from, own, bars[:k]) for k, own in enumerate(bars)]
    rows = in_parallel(jobs, n_jobs, "Distances", progress)
    lower = np.array([np.pad(row, (0, len(bars) - len(row))) for row in rows])
    return lower + lower.T


def _distances_from(bars: Floats, others: list[Floats]) -> Floats:
    return np.array([bottleneck(bars, other) for other in others], float)
