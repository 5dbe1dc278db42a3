"""The validated data of a regression."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints, ReadOnlyArrays
from phreg.inputs.axis import Axis, curve_axis
from phreg.inputs.columns import (
    CannotFit,
    as_column,
    as_columns,
    as_floats,
    complete_rows,
    normalise,
    select,
    take,
)
from phreg.inputs.design import (
    ArrayDesign,
    Factor,
    FormulaDesign,
    many_levels,
    stack,
)
from phreg.inputs.formula import Formula, Term
from phreg.inputs.limits import check_covariates
from phreg.inputs.outcome import (
    FEWEST_ROWS,
    check_family,
    event_of,
    read_exposure,
    read_response,
    read_times,
    survival_terms,
)
from phreg.inputs.roles import MAY_BEND, bending_of
from phreg.inputs.text import refuse_labels

FEWEST_DISTINCT = 3
NOT_A_CURVE = "The first term is the curve: put another first, or give these labels an order"
NOT_A_RESPONSE = "A response of labels must have just two"


@dataclass(frozen=True, eq=False)
class RegressionData(ReadOnlyArrays):
    """The usable rows of a regression, in the caller's order.

    `time` orders the rows. It is declared by ``time=``, or else comes from a dated index.
    `bending` says for each covariate whether its effect may bend. For a Cox model y is the event,
    and the row is at risk after `entry` and until `exit`. A response of two labels is 1 at
    its `event`. `adjusted_for` names the covariates' variables.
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
    family: str = "gaussian"
    exposure: Floats | None = None
    exposure_name: str = ""
    entry: Floats | None = None
    exit: Floats | None = None
    absorbed: tuple[Factor, ...] = ()
    bending: tuple[int, ...] = ()
    event: Any = None
    adjusted_for: tuple[str, ...] = ()


class Extras(NamedTuple):
    """The options that give one value a row: each None, a column's name, or the values."""

    weights: Any = None
    groups: Any = None
    time: Any = None
    exposure: Any = None
    entry: Any = None
    exit: Any = None


def factors_to_absorb(absorb: Any, frame: pd.DataFrame | None = None) -> list[Any]:
    """Split ``absorb=`` into its factors: one or several names, arrays or columns of a table."""
    if absorb is None or isinstance(absorb, str):
        absorb = [] if absorb is None else [absorb]
    if isinstance(absorb, pd.DataFrame):
        return as_columns(absorb, "absorb")
    if not isinstance(absorb, list | tuple):
        return list(np.transpose(absorb)) if np.ndim(absorb) == 2 else [absorb]
    if (
        frame is not None
        and all(isinstance(name, str) for name in absorb)
        and len(absorb) < len(frame)
    ):
        return [select(frame, name) for name in absorb]
    return list(absorb) if all(np.ndim(part) == 1 for part in absorb) else [absorb]


def read_arrays(
    endog: Any,
    exog: Any,
    extras: Extras,
    absorb: list[Any],
    family: str,
    missing: str,
    whole: RegressionData | None = None,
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
    check_covariates(len(index), len(columns) - 1)
    family = check_family(family, extras.exit is not None, extras.exposure is not None)
    keep, per_row = _usable_rows([normalise(y), *columns], extras, absorb, family, missing)
    x, *others = (take(column, keep) for column in columns)
    design = ArrayDesign(tuple(str(column.name) for column in columns))
    covariates = stack(others), design.names[1:]
    per_row |= {"bending": (MAY_BEND,) * len(others), "adjusted_for": design.names[1:]}
    return _assemble(take(y, keep), x, *covariates, per_row, keep, design, whole)


def read_formula(
    formula: Formula,
    curve: Term,
    frame: pd.DataFrame,
    extras: Extras,
    absorb: list[Any],
    family: str,
    missing: str,
    whole: RegressionData | None = None,
) -> RegressionData:
    """Validate the columns that a formula names. A group is coded as the `whole` table was."""
    extras = Extras(*(select(frame, v) if isinstance(v, str) else v for v in extras))
    *times, response = survival_terms(formula) or formula.response
    family = check_family(family, bool(times), extras.exposure is not None)
    large = many_levels(formula, curve, frame)
    terms = tuple(term for term in formula.terms if term != curve and term not in large)
    columns = formula.read(frame, response, *times, curve, *terms)
    absorb = [*absorb, *large.values()]
    keep, per_row = _usable_rows(list(columns.values()), extras, absorb, family, missing)
    columns = {slot: take(column, keep) for slot, column in columns.items()}
    y, x = formula.evaluate(response, columns), formula.evaluate(curve, columns)
    if times:
        *entry, exit = (formula.evaluate(term, columns) for term in times)
        per_row |= read_times(entry[0] if entry else None, exit)
    covariates, names, owners = formula.matrix(terms, columns) if terms else (None, [], [])
    per_row["bending"] = bending_of([formula.pieces(term) for term in owners])
    mentioned = (name for term in terms for name in sorted(map(str, formula.variables(term))))
    per_row["adjusted_for"] = tuple(dict.fromkeys(mentioned))
    design = FormulaDesign(formula, curve, terms, columns)
    data = _assemble(y, x, covariates, tuple(names), per_row, keep, design, whole)
    return replace(data, response=formula.label(formula.response[0][0])) if times else data


def _usable_rows(
    columns: list[pd.Series], given: Extras, absorb: list[Any], family: str, missing: str
) -> tuple[Bools, dict[str, Any]]:
    """Mark the usable rows, and give the fields of `RegressionData` that the extras fill."""
    if given.groups is not None and given.time is not None:
        raise ValueError(
            "groups already allows any correlation within a cluster, and cannot be combined with "
            "time. Use groups for units followed over time, or time for shocks that they share."
        )
    index, weights = columns[0].index, None
    extras = {k: as_column(v, k, index) for k, v in given._asdict().items() if v is not None}
    factors = [as_column(values, "absorb", index) for values in absorb]
    keep = complete_rows([*columns, *extras.values(), *factors], missing)
    if "weights" in extras:
        weights = as_floats(extras["weights"], allow_missing=True)
        if (weights < 0).any():
            raise ValueError(
                f"{extras['weights'].name!r} has a negative weight, {np.nanmin(weights):g}. "
                "Weights are precisions: use positive values, or 0 to drop a row."
            )
        keep &= weights > 0
        weights = weights[keep]
    if keep.sum() < (FEWEST_ROWS if family == "gaussian" else FEWEST_DISTINCT):
        raise CannotFit(
            f"Only {keep.sum()} of {len(keep)} rows are usable. "
            f"A fit needs at least {FEWEST_ROWS} complete rows, "
            "or with a family that many trials or events."
        )
    kept = {name: take(column, keep) for name, column in extras.items()}
    fields = read_times(kept.get("entry"), kept["exit"]) if "exit" in kept else {}
    if "exposure" in kept:
        fields = {
            "exposure": read_exposure(kept["exposure"]),
            "exposure_name": kept["exposure"].name,
        }
    return keep, fields | {
        "family": family,
        "absorbed": tuple(Factor.of(column[keep]) for column in factors),
        "weights": weights,
        "clusters": Factor.of(kept["groups"]).codes if "groups" in extras else None,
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
    whole: RegressionData | None = None,
) -> RegressionData:
    axis = whole.axis if whole else curve_axis(x)
    event = whole.event if whole else None if per_row["family"] == "cox" else event_of(y)
    if not axis.levels:
        refuse_labels(x, NOT_A_CURVE)
    if event is None:
        refuse_labels(y, NOT_A_RESPONSE)
    else:
        y = (y == event).astype(float).rename(f'{y.name} == "{event}"')
    y_values, x_values = read_response(y, per_row["family"], per_row["weights"]), axis.encode(x)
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
        event=event,
        axis=axis,
        covariate_names=names,
        index=y.index,
        n_dropped=int((~keep).sum()),
        design=design,
        **per_row,
    )
