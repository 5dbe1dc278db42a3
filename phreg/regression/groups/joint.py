"""All the groups in one model, in which they share the covariates' effects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from phreg._arrays import Ints
from phreg.inputs.design import ArrayDesign
from phreg.regression.covariance.imputation import mean_cells, pooled
from phreg.regression.covariance.moments import Covariance
from phreg.regression.curve.level import WIDEST_STEP, kernel_scale
from phreg.regression.curve.support import Support
from phreg.regression.data import RegressionData
from phreg.regression.default.fit import MultiscaleFit
from phreg.regression.default.study import claims_of
from phreg.regression.groups.matching import match
from phreg.regression.groups.table import JointTable
from phreg.regression.multiscale.claims import NO_CLAIMS, Claims
from phreg.regression.multiscale.windows import Windows
from phreg.regression.working.effects import NO_COEFFICIENTS
from phreg.regression.working.resolution import number_of_cells
from phreg.regression.working.rows import Prepared, cut_alike, prepare_tables
from phreg.smoothing.cells import Cells

# A mean loses less precision in a small window than a slope does, so those earn more weight
# (benchmarks/groups.py).
_LEVEL_SIZE_POWER = 1.5


class Pair(NamedTuple):
    """One group's curve less another's, with the claims about its sign."""

    fit: MultiscaleFit
    levels: Claims

    def reversed(self) -> Pair:
        """The second group less the first."""
        fit, cells = self.fit, replace(self.fit.cells, y=-self.fit.cells.y)
        slope = replace(fit.slope, slope=-fit.slope.slope)
        curve = fit.curve._replace(cells=cells, slope=slope)
        data, slopes = replace(fit.data, y=cells.y), fit.slopes.negated()
        line = fit.line and fit.line._replace(heights=-fit.line.heights)
        fit = replace(
            fit, data=data, cells=cells, known_curve=curve, known_line=line, slopes=slopes
        )
        return Pair(fit, self.levels.negated())


@dataclass(frozen=True, eq=False)
class Joint:
    """The rows of all groups, and each row's group in each table. Nothing is fitted until asked."""

    data: RegressionData
    groups: list[Ints]
    cov_type: str
    seed: int

    @cached_property
    def _tables(self) -> list[JointTable]:
        tables = prepare_tables(self.data, self.groups)
        return [JointTable(own, self.cov_type, self.seed) for own in tables]

    def pair(self, first: int, second: int, alpha: float) -> Pair:
        """Test the first group less the second, where both have data."""
        members = [[own.members[first], own.members[second]] for own in self._tables]
        matches = match([own.prepared for own in self._tables], members)
        each = zip(self._tables, matches, strict=True)
        gaps, cov_types, descriptions = zip(
            *(table.difference((first, second), own) for table, own in each), strict=True
        )
        cells, _, covariance, _, relative, _ = pooled(list(gaps))
        ranked = [own.both.ranked(gap.cells) for own, gap in zip(matches, gaps, strict=True)]
        windows = Windows.of(mean_cells(ranked), matches[0].resolution)
        levels = replace(windows, size_power=_LEVEL_SIZE_POWER)
        fit = replace(
            self._curve(cells, windows.cells, covariance, alpha),
            cov_type=cov_types[0],
            noise=descriptions[0],
            relative=relative,
            is_difference=True,
            slopes=claims_of(windows, windows.slope_contrasts(), cells, covariance),
        )
        return Pair(
            fit,
            NO_CLAIMS
            if relative
            else claims_of(levels, levels.level_contrasts(), cells, covariance),
        )

    def curve(self, group: int, alpha: float) -> MultiscaleFit:
        """One group's curve, with the covariates' effect at its mean over all the groups."""
        parts = [own.prepared.take(own.members[group]) for own in self._tables]
        cuts = cut_alike(parts, parts[0].cells(number_of_cells(parts[0])))
        cells, mean, covariance, *_ = pooled(list(map(JointTable.curve, self._tables, parts, cuts)))
        ranked = mean_cells(list(map(Prepared.ranked, parts, cuts)))
        return replace(self._curve(cells, ranked, covariance, alpha), mean=mean)

    def _curve(
        self, cells: Cells, ranked: Cells, covariance: Covariance, alpha: float
    ) -> MultiscaleFit:
        """A fit whose rows are the cells, with no claims."""
        support, own = Support.of(cells, self._tables[0].prepared.masses), self.data
        data = RegressionData(
            *(cells.y, cells.x, None, cells.weight, None, own.response, own.axis, ()),
            index=own.index[:0],
            n_dropped=0,
            design=ArrayDesign((own.axis.name,)),
            family=own.family,
        )
        return MultiscaleFit(
            *(data, alpha, cells, None, 0.0, NO_COEFFICIENTS, None),
            cov_type=self.cov_type,
            noise="",
            support=support,
            scale=kernel_scale(ranked, support),
            widest_step=WIDEST_STEP,
            slopes=NO_CLAIMS,
            bends=NO_CLAIMS,
            covariance=covariance,
            window_slopes=None,
            relative=False,
        )
