"""The rows in order of x, centred and adjusted for the covariates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from phreg._arrays import Floats, Ints, are_whole, run_starts, sorted_set
from phreg.inputs.columns import CannotFit
from phreg.inputs.limits import check_size
from phreg.inputs.survey import Sampling
from phreg.inputs.units import Units
from phreg.regression.data import FEWEST_DISTINCT, RegressionData
from phreg.regression.working.dispersion import Dispersion
from phreg.regression.working.knots import point_masses
from phreg.regression.working.model import WorkingModel
from phreg.smoothing.cells import Cells, Rows

_FEWEST_JOINED = 8
_TRIALS_PER_INFORMATION = 4  # a trial at even odds carries a quarter of a unit


@dataclass(frozen=True, eq=False)
class Prepared:
    """Sorted rows whose y is less `mean` and the covariates' effects.

    If they are `linked`, y is the working response and the weights are its information.

    Attributes
    ----------
    round_off
        How far round-off can move a mean; nothing smaller is evidence.
    masses
        The ends of x that are point masses.
    time
        The order of the rows in time, if they are known to have one.
    on_edge
        With no link: the share of the responses that lie on a floor or a ceiling.
    counting_variance
        For proportions or rates whose weights count their trials or exposure: the variance that
        chance alone gives each row.
    flat_information
        Under a link: that of a flat curve, shared among the rows by any trials or exposure.
    baseline
        For a relative curve: each row's expected events at a ratio of one, in the caller's order.
    groups
        Each row's group, if each group has a curve of its own.
    positions
        If these are only some of the model's rows: which.
    spent, spent_between
        The shares of the rows' degrees of freedom, and of the clusters', that went on effects.
    sampling
        How the clusters were drawn, if they are a survey's PSUs.
    is_transformed
        Whether x is a column's logarithm or root.
    """

    rows: Rows
    mean: float
    round_off: float
    masses: Floats
    clusters: Ints | None
    time: Floats | None
    groups: Ints | None
    on_edge: float
    counting_variance: Floats | None = None
    model: WorkingModel | None = None
    dispersion: Dispersion | None = None
    flat_information: Floats | None = None
    baseline: Floats | None = None
    positions: Ints | None = None
    spent: float = 0.0
    spent_between: float = 0.0
    sampling: Sampling | None = None
    is_transformed: bool = False

    @property
    def linked(self) -> bool:
        return self.dispersion is not None

    @property
    def overdispersion(self) -> str:
        """A phrase on it, if it is estimated and shows."""
        own = self.dispersion
        ratio = f"{own.variance.sum() / self.rows.w.sum():.3g}" if own and own.share else "1"
        return f", dispersion {ratio}" * (ratio != "1")

    def take(self, chosen: Ints) -> "Prepared":
        """Some of the rows, in order."""

        def own(values: Any) -> Any:
            return None if values is None else values[chosen]

        clusters, sampling = own(self.clusters), None
        if clusters is not None:
            kept, clusters = np.unique(clusters, return_inverse=True)
            sampling = self.sampling and self.sampling.take(kept)
        return replace(
            self,
            rows=Rows(self.rows.x[chosen], self.rows.y[chosen], own(self.rows.weight)),
            clusters=clusters,
            sampling=sampling,
            time=own(self.time),
            groups=own(self.groups),
            counting_variance=own(self.counting_variance),
            dispersion=self.dispersion and self.dispersion.take(chosen),
            flat_information=own(self.flat_information),
            positions=chosen if self.positions is None else self.positions[chosen],
        )

    @property
    def size(self) -> float:
        """The number of rows; under a link, of trials at even odds that would tell as much."""
        information = self.flat_information
        return (
            len(self.rows) if information is None else _TRIALS_PER_INFORMATION * information.sum()
        )

    def cells(self, size: int, widest: float | None = None) -> Cells:
        """Cut the rows. Under a link each cell expects about an event, lest its mean be wild."""
        cells, x = Cells.of(self.rows, size, widest), self.rows.x
        starts = cells.start
        if self.linked and len(cells) >= _FEWEST_JOINED:
            joined = cells.starts_of_runs(min(1, cells.weight.sum() / (2 * _FEWEST_JOINED)))
            starts = joined if len(joined) > 3 else starts
        if len(self.masses):
            edges = np.r_[x.searchsorted(self.masses), x.searchsorted(self.masses, "right")]
            starts = np.union1d(starts, edges[edges < len(x)])
        return cells if starts is cells.start else Cells.cut(self.rows, starts)

    def ranked(self, cells: Cells) -> Cells:
        """The cells counted in the units of `size`, so that rows and their totals rank alike."""
        if self.flat_information is None:
            return cells
        per_unit = _TRIALS_PER_INFORMATION * min(1, 1e15 / self.size)  # that integers can hold
        count = np.maximum(np.round(cells.total(self.flat_information) * per_unit), 1).astype(int)
        return replace(cells, start=count.cumsum() - count, count=count)

    def averaging(self, cells: Cells) -> csr_array:
        """The matrix that takes the model's rows to the cells' means."""
        assert self.model is not None
        n, shares = len(self.rows), self.rows.w / cells.expand(cells.weight)
        places = np.arange(n) if self.positions is None else self.positions
        return csr_array(
            (shares, places, np.append(cells.start, n)), (len(cells), len(self.model.weight))
        )

    @cached_property
    def evenly_spaced(self) -> bool:
        """Whether most steps between distinct x are alike, as those between months are."""
        x = self.rows.x
        marks = sorted_set(x[np.linspace(0, len(x) - 1, 200).round().astype(int)])
        after, before = x[x.searchsorted(marks[:-1], "right")], x[x.searchsorted(marks[1:]) - 1]
        steps = np.concatenate((after - marks[:-1], marks[1:] - before))
        return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.12) > 0.7)


def prepare_tables(data: RegressionData, groups: list[Ints] | None = None) -> list[Prepared]:
    """Each imputed table, or the only one. All have the terms and point masses of the first."""
    tables: list[Prepared] = []
    for k, own in enumerate(data.tables):
        tables.append(prepare(own, groups[k] if groups else None, tables[0] if tables else None))
    return tables


def cut_alike(tables: list[Prepared], cells: Cells) -> list[Cells]:
    """Cut each table at the x where `cells` start, unless that would leave a cell empty in one."""
    if len(tables) == 1:
        return [cells]
    starts = np.array([np.r_[0, own.rows.x.searchsorted(cells.lower[1:])] for own in tables]).T
    kept, sizes = [starts[0]], [len(own.rows) for own in tables]
    for start in starts[1:]:
        if ((kept[-1] < start) & (start < sizes)).all():
            kept.append(start)
    if len(kept) < FEWEST_DISTINCT:
        raise CannotFit(
            "The imputed tables share too few values of x for a curve. Check the imputations."
        )
    return [
        Cells.cut(own.rows, start) for own, start in zip(tables, np.transpose(kept), strict=True)
    ]


def prepare(
    data: RegressionData, groups: Ints | None = None, like: Prepared | None = None
) -> Prepared:
    """Sort, centre and adjust."""
    (x, order), family, weight = data.by_x, data.family, data.weights
    if weight is not None and data.weighting == "frequencies" and not family.takes_totals:
        check_size(weight.sum(), "rows")
        order, weight = np.repeat(order, weight[order].round().astype(int)), None
        x = data.x[order]
    if weight is not None:
        weight = weight[order] / (1 if family.linked else weight.mean())
    y = data.y[order]
    mean = float(y.mean())
    rows = Rows(x, y - mean, weight)
    clusters, groups = (None if own is None else own[order] for own in (data.clusters, groups))
    time = data.time[order] if data.time is not None else x if data.axis.unit else None
    time = time if clusters is None or data.time_declared else None
    masses = _masses(x, weight if family.takes_totals and data.weighting != "relative" else None)
    masses = np.union1d(masses, x[:1]) if data.axis.has_control else masses
    masses = masses if like is None else like.masses
    on_edge = 0 if family.linked else (max(np.sum(y == y.min()), np.sum(y == y.max())) - 1) / len(y)
    prepared = Prepared(rows, mean, _round_off(rows, mean), masses, clusters, time, groups, on_edge)
    is_transformed = Units.of(data.axis.name) is not None
    prepared = replace(prepared, sampling=data.sampling, is_transformed=is_transformed)
    if data.sampling is None and not family.linked and weight is not None:
        prepared = replace(prepared, counting_variance=_counting_variance(data, order))
    if data.covariates is None and not data.absorbed and not family.linked:
        return prepared
    model = WorkingModel.of(
        data, order, rows, masses, clusters, groups, like.model if like else None
    )
    y, prepared = model.curve + model.residual, replace(prepared, **_spent(model, clusters))
    if not family.linked:
        return replace(prepared, rows=Rows(x, y, weight), model=model)

    mean, baseline = float(np.average(model.curve, None, model.weight)), None
    information = model.family.information(model.pilot.working, model.flattening)
    if family.relative:
        baseline = np.empty(len(x))
        baseline[order] = model.family.baseline(model.pilot.working, model.eta - mean)
    else:  # a covariate that follows x would crowd the windows at the end of high risk
        sizes = rows.w * (1 if data.exposure is None else data.exposure[order])
        information = sizes * (information.sum() / sizes.sum())
    return replace(
        prepared,
        rows=Rows(x, y - mean, model.weight),
        mean=0.0 if family.relative else mean,
        round_off=1e-9,
        counting_variance=1 / model.weight,
        model=model,
        dispersion=Dispersion.of(model),
        flat_information=information,
        baseline=baseline,
    )


def _spent(model: WorkingModel, clusters: Ints | None) -> dict[str, Any]:
    n, between = len(model.weight), 0.0
    if clusters is not None:
        sums, totals = model.influence(clusters, np.ones(n)), np.bincount(clusters, model.weight)
        between = np.sum((sums @ model.sweep.information) * sums / totals[:, None]) / len(totals)
    # Dummies for the clusters themselves leave only comparisons within them.
    return {"spent": min(model.n_effects / n, 0.99), "spent_between": between * (between < 0.9)}


def _masses(x: Floats, size: Floats | None) -> Floats:
    if size is None and x[0] < x[1] and x[-2] < x[-1]:
        return x[:0]
    starts = run_starts(x)
    counts = np.diff(starts, append=len(x)) * 1.0 if size is None else np.add.reduceat(size, starts)
    return x[[0, -1]][list(point_masses(counts))]


def _counting_variance(data: RegressionData, order: Ints) -> Floats | None:
    if data.weights is None or data.y.min() < 0 or (data.y == data.y.round()).all():
        return None
    if not are_whole(data.y * data.weights):
        return None
    return (data.y * (1 - data.y * (data.y.max() <= 1)) / data.weights)[order]


def _round_off(rows: Rows, mean: float) -> float:
    """How far round-off in y, or in x times the slope, can move a mean."""
    x, spread = rows.x, float(np.ptp(rows.y))
    x_digits_lost = max(abs(x[0]), abs(x[-1])) / (x[-1] - x[0])
    return max(1e-15 * (abs(mean) + spread * x_digits_lost) + 1e-12 * spread, 1e-100)
