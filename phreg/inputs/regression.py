"""The validated data of a regression."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.inputs.axis import Axis
from phreg.inputs.columns import (
    CannotFit,
    as_column,
    as_columns,
    as_floats,
    as_frame,
    complete_rows,
    normalise,
    select,
    take,
)
from phreg.inputs.formula import Formula, Term

FEWEST_ROWS = 8
FEWEST_DISTINCT = 3


@dataclass(frozen=True, eq=False)
class FormulaDesign:
    """Turns new rows into x and covariates, as the formula turned the fitted rows."""

    formula: Formula
    curve: Term
    covariates: tuple[Term, ...]
    fitted: dict[str, pd.Series]

    def read(self, new_data: Any) -> tuple[pd.Index, Bools, pd.Series, Floats | None]:
        """The index of the new rows, which are complete, and x and the covariates of those."""
        if not (isinstance(new_data, Mapping) or hasattr(new_data, "columns")):
            variables = self.formula.variables(self.curve, *self.covariates)
            if len(variables) == 1:
                new_data = as_column(_as_rows(new_data), "new_data").to_frame(variables.pop())
        if isinstance(new_data, Mapping):
            new_data = {name: _as_rows(values) for name, values in new_data.items()}
        frame = as_frame(new_data)
        columns = self.formula.read(frame, self.curve, *self.covariates)
        keep = _complete(list(columns.values()))
        columns = {slot: column[keep] for slot, column in columns.items()}
        x = self.formula.evaluate(self.curve, self.fitted, columns)
        if not self.covariates:
            return frame.index, keep, x, None
        return frame.index, keep, x, self.formula.matrix(self.covariates, self.fitted, columns)[0]


@dataclass(frozen=True)
class ArrayDesign:
    """Reads new rows laid out like ``exog``."""

    names: tuple[str, ...]

    def read(self, new_data: Any) -> tuple[pd.Index, Bools, pd.Series, Floats | None]:
        """The index of the new rows, which are complete, and x and the covariates of those."""
        columns = as_columns(_as_rows(new_data), "x")
        by_name = {column.name: column for column in columns}
        if all(name in by_name for name in self.names):
            columns = [by_name[name] for name in self.names]
        if len(columns) != len(self.names):
            raise ValueError(f"new_data must have the columns of exog: {', '.join(self.names)}.")
        keep = _complete(columns)
        return columns[0].index, keep, columns[0][keep], _stack([c[keep] for c in columns[1:]])


@dataclass(frozen=True, eq=False)
class RegressionData(ReadOnlyArrays):
    """The usable rows of a regression, in the caller's order.

    `time` orders the rows. It is declared by ``time=``, or else comes from a dated index.
    """

    y: Floats
    x: Floats
    covariates: Floats | None
    weights: Floats | None
    clusters: Ints | None
    response: str
    axis: Axis
    covariate_names: tuple[str, ...]
    index: pd.Index
    n_dropped: int
    design: FormulaDesign | ArrayDesign
    time: Floats | None = None
    time_declared: bool = False


class Extras(NamedTuple):
    """The options that give one value a row: each None, a column's name, or the values."""

    weights: Any = None
    groups: Any = None
    time: Any = None


def read_arrays(
    endog: Any, exog: Any, extras: Extras, missing: str, axis: Axis | None = None
) -> RegressionData:
    """Validate arrays; the first column of `exog` is the curve's variable."""
    labelled = [v for v in (endog, exog) if isinstance(v, pd.Series | pd.DataFrame)]
    y = as_column(endog, "y")
    index = labelled[0].index if labelled else y.index
    y = as_column(endog, "y", index)
    columns = [
        normalise(as_column(c if len(labelled) == 2 else c.array, "exog", index).rename(c.name))
        for c in as_columns(exog, "x")
    ]
    if not columns:
        raise ValueError("exog has no columns. Pass the curve's variable as its first column.")
    keep, per_row = _usable_rows([normalise(y), *columns], extras, missing)
    x, *others = (take(column, keep) for column in columns)
    design = ArrayDesign(tuple(str(column.name) for column in columns))
    covariates = _stack(others), design.names[1:]
    return _assemble(take(y, keep), x, *covariates, per_row, keep, design, axis)


def parse_regression(
    text: str, frame: pd.DataFrame, names: Mapping[str, Any]
) -> tuple[Formula, Term]:
    """Parse a regression formula and find the curve's term."""
    formula = Formula.parse(text, frame, names)
    if len(formula.response) != 1 or not formula.terms:
        raise ValueError(f"The formula {text!r} needs one response and a variable, as in 'y ~ x'.")
    marked = {(code,) for term in formula.terms for code in term if re.match(r"s\(", code)}
    if len(marked) > 1:
        raise ValueError(
            "Only one term can be the curve. Keep one s(), and write the others as plain "
            "covariates or as splines such as bs(z, df=4)."
        )
    curve = marked.pop() if marked else formula.terms[0][:1]
    variables = formula.variables(curve)
    for term in formula.terms:
        if term != curve and variables and variables <= formula.variables(term):
            label, x = formula.label(":".join(term)), formula.label(curve[0])
            if len(term) > 1:
                raise ValueError(
                    f"{label!r} is an interaction with the curve's variable. For one curve per "
                    "group, use compare_curves(formula, data, by=...)."
                )
            if variables == formula.variables(term):
                raise ValueError(
                    f"{label!r} is collinear with the curve in {x!r}, which can take any shape "
                    "already. Remove that term."
                )
    return formula, curve


def read_formula(
    formula: Formula,
    curve: Term,
    frame: pd.DataFrame,
    extras: Extras,
    missing: str,
    axis: Axis | None = None,
) -> RegressionData:
    """Validate the columns that a formula names. Groups of one table share an `axis`."""
    extras = Extras(*(select(frame, v) if isinstance(v, str) else v for v in extras))
    columns = formula.read(frame, *formula.response, *formula.terms)
    keep, per_row = _usable_rows(list(columns.values()), extras, missing)
    columns = {slot: take(column, keep) for slot, column in columns.items()}
    y, x = formula.evaluate(formula.response[0], columns), formula.evaluate(curve, columns)
    terms = tuple(term for term in formula.terms if term != curve)
    covariates, names = formula.matrix(terms, columns) if terms else (None, [])
    design = FormulaDesign(formula, curve, terms, columns)
    return _assemble(y, x, covariates, tuple(names), per_row, keep, design, axis)


def _usable_rows(
    columns: list[pd.Series], given: Extras, missing: str
) -> tuple[Bools, dict[str, Any]]:
    """Mark the usable rows, and give the fields of `RegressionData` that the extras fill."""
    if given.groups is not None and given.time is not None:
        raise ValueError(
            "groups already allows any correlation within a cluster, and cannot be combined with "
            "time. Use groups for units followed over time, or time for shocks that they share."
        )
    index, weights = columns[0].index, None
    extras = {k: as_column(v, k, index) for k, v in given._asdict().items() if v is not None}
    keep = complete_rows([*columns, *extras.values()], missing)
    if "weights" in extras:
        weights = as_floats(extras["weights"], allow_missing=True)
        if (weights < 0).any():
            raise ValueError(
                f"{extras['weights'].name!r} has a negative weight, {np.nanmin(weights):g}. "
                "Weights are precisions: use positive values, or 0 to drop a row."
            )
        keep &= weights > 0
        weights = weights[keep]
    if keep.sum() < FEWEST_ROWS:
        raise CannotFit(
            f"Only {keep.sum()} of {len(keep)} rows are usable. "
            f"A fit needs at least {FEWEST_ROWS} complete rows."
        )
    return keep, {
        "weights": weights,
        "clusters": pd.factorize(extras["groups"][keep])[0] if "groups" in extras else None,
        "time": _order_in_time(extras.get("time"), index, keep),
        "time_declared": "time" in extras,
    }


def _order_in_time(time: pd.Series | None, index: pd.Index, keep: Bools) -> Floats | None:
    if time is None:
        if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) or index[keep].hasnans:
            return None
        time = index.to_series()
    time = time[keep]
    if isinstance(time.dtype, pd.CategoricalDtype) and time.dtype.ordered:
        time = time.cat.codes
    time = normalise(time)
    return Axis.of(time).encode(time)


def _assemble(
    y: pd.Series,
    x: pd.Series,
    covariates: Floats | None,
    names: tuple[str, ...],
    per_row: dict[str, Any],
    keep: Bools,
    design: FormulaDesign | ArrayDesign,
    axis: Axis | None = None,
) -> RegressionData:
    axis = axis or Axis.of(x)
    y_values, x_values = as_floats(y), axis.encode(x)
    if not ((x_values > x_values.min()) & (x_values < x_values.max())).any():
        raise CannotFit(
            f"{axis.name!r} has fewer than {FEWEST_DISTINCT} distinct values, too few for a "
            "curve. Put a variable with more values first, or mark it with s()."
        )
    return RegressionData(
        y=y_values,
        x=x_values,
        covariates=covariates if names else None,
        response=str(y.name),
        axis=axis,
        covariate_names=names,
        index=y.index,
        n_dropped=int((~keep).sum()),
        design=design,
        **per_row,
    )


def _as_rows(values: Any) -> Any:
    return [values] if np.ndim(values) == 0 and not isinstance(values, Mapping) else values


def _complete(columns: list[pd.Series]) -> Bools:
    return np.logical_and.reduce([column.notna().to_numpy() for column in columns])


def _stack(columns: list[pd.Series]) -> Floats | None:
    return np.column_stack([as_floats(column) for column in columns]) if columns else None
