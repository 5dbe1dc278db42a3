"""Reading a regression's rows from arrays, or from a formula and its tables."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints
from phreg.inputs import transforms
from phreg.inputs.axis import Axis
from phreg.inputs.coding import Coding, levels_of
from phreg.inputs.columns import (
    as_column,
    as_columns,
    as_floats,
    as_mask,
    complete_rows,
    named,
    normalise,
    refuse_stray_text,
    select,
    take,
)
from phreg.inputs.design import ArrayDesign, Factor, FormulaDesign, stack
from phreg.inputs.formula import Term
from phreg.inputs.limits import check_covariates
from phreg.inputs.outcome import (
    read_exposure,
    read_times,
    survival_terms,
)
from phreg.inputs.roles import ANY_FLEXIBILITY, absorbed_terms, flexibility_of, labels_of
from phreg.inputs.survey import Sampling, Survey, refuse_beside_survey
from phreg.inputs.text import refuse_labels
from phreg.inputs.units import curve_axis
from phreg.inputs.variables import Evaluator, Variable
from phreg.inputs.weights import Weighting
from phreg.regression.data import RegressionData, check_rows
from phreg.regression.families import Family, family_of

NOT_A_CURVE = "The first term is the curve: put another first, or give these labels an order"


class Extras(NamedTuple):
    """The options that give one value a row: each None, a column's name, or the values.

    A survey gives each row's `stratum`, and the `n_psu` of that in the whole design.
    """

    weights: Any = None
    groups: Any = None
    time: Any = None
    exposure: Any = None
    entry: Any = None
    exit: Any = None
    stratum: Any = None
    n_psu: Any = None
    subset: Any = None

    def on(self, frame: pd.DataFrame, survey: Survey | None) -> Extras:
        """With names looked up, `subset` as a mask, and what a survey gives."""
        for name, given in self._asdict().items():
            is_short_list = isinstance(given, list | tuple) and 0 < len(given) < len(frame)
            if is_short_list and all(isinstance(own, str) and own in frame for own in given):
                raise ValueError(
                    f"{name} takes one column, and not a list of names. To cross several, pass "
                    f"data.groupby({list(given)!r}).ngroup()."
                )
        extras = Extras(*(select(frame, v) if isinstance(v, str) else v for v in self))
        extras = extras._replace(subset=as_mask(extras.subset, frame.index))
        if survey is None:
            return extras
        if not isinstance(survey, Survey):
            raise ValueError("survey must be a Survey(weights=, strata=, psu=).")
        refuse_beside_survey([name for name, v in self._asdict().items() if v is not None])
        return extras._replace(**survey.columns(frame, extras.subset))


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
    weighting: Weighting | None = None,
    strata: str | None = None,
) -> RegressionData:
    """Validate arrays; the first column of `exog` is the curve's variable.

    `strata` names the absorbed factor that is the strata.
    """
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
    model = family_of(family, extras.exit is not None, extras.exposure is not None, bool(strata))
    keep, per_row = _usable_rows([normalise(y), *columns], extras, absorb, model, missing)
    refuse_stray_text([y, *columns], keep)
    x, *others = (take(column, keep) for column in columns)
    design = ArrayDesign(tuple(str(column.name) for column in columns))
    data = replace(
        _assemble(take(y, keep), x, per_row, design),
        covariates=stack(others),
        covariate_names=design.names[1:],
        flexibility=(ANY_FLEXIBILITY,) * len(others),
        adjusted_for=design.names[1:],
        terms=design.names[1:],
        absorbed=tuple(
            replace(own, column=own.name, is_stratum=own.name == strata)
            for own in per_row["absorbed"]
        ),
    )
    return _with_weighting(data, weighting).checked()


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """A formula's usable rows: the data but for its covariates, and their `variables`."""

    bare: RegressionData
    kept: Bools
    terms: tuple[Term, ...]
    variables: dict[str, Variable]

    @classmethod
    def of(
        cls,
        evaluator: Evaluator,
        curve: Term,
        frame: pd.DataFrame,
        extras: Extras,
        absorb: list[Any],
        family: str,
        missing: str,
    ) -> ModelFrame:
        """Evaluate the formula on the whole table, and then drop the incomplete rows."""
        formula = evaluator.formula
        *times, response = map(evaluator.single, survival_terms(formula) or formula.response)
        strata = [term for term in formula.terms if formula.pieces(term)[0].is_stratum]
        model = family_of(family, bool(times), extras.exposure is not None, bool(strata))
        terms = [term for term in formula.terms if term != curve and term not in strata]
        numeric = response, evaluator.single(curve), *times
        variables = evaluator.evaluate(frame, numeric, *terms, *strata)
        large = _many_levels(evaluator, terms, variables)
        factors = [*absorb, *large.values(), *_crossed(evaluator, strata, variables)]
        markers = evaluator.markers(variables, frame.index)
        kept, per_row = _usable_rows(markers, extras, factors, model, missing)
        refuse_stray_text((variables[k].column(evaluator.name(k)) for k in numeric), kept)
        variables = {code: own.take(kept) for code, own in variables.items()}
        y, x, *at_risk = (variables[k].column(evaluator.name(k)) for k in numeric)
        x = named(x, evaluator.curve_name(numeric[1]))
        if at_risk:
            per_row |= read_times(at_risk[0] if len(at_risk) > 1 else None, at_risk[-1])
        per_row["absorbed"] = tuple(
            replace(own, is_stratum=True)
            if strata and values is factors[-1]
            else replace(own, column=_column_of(values, frame))
            for own, values in zip(per_row["absorbed"], factors, strict=True)
        )
        per_row["exposure_column"] = _column_of(extras.exposure, frame)
        data = _assemble(y, x, per_row, FormulaDesign(evaluator, numeric[1], None))
        if times:
            data = replace(data, response=formula.label(formula.response[0][0]))
        return cls(data, kept, tuple(term for term in terms if term not in large), variables)

    def whole(self) -> RegressionData:
        """All the usable rows."""
        return _with_weighting(self._coded(self.bare, self.variables), None).checked()

    def recoded(self, group: RegressionData, rows: Ints) -> RegressionData:
        """Give a group, at some of the usable rows, columns for just the levels that it has."""
        return self._coded(group, {code: own.take(rows) for code, own in self.variables.items()})

    def _coded(self, data: RegressionData, variables: dict[str, Variable]) -> RegressionData:
        if not self.terms:
            return data
        assert isinstance(data.design, FormulaDesign)
        coding = Coding.of(data.design.evaluator, self.terms, variables)
        (values, names, owners), formula = coding.matrix(variables), coding.evaluator.formula
        for k in np.flatnonzero(~np.isfinite(values).all(axis=0)):
            as_floats(pd.Series(values[:, k], data.index, name=names[k]))
        mentioned = (v for term in self.terms for v in sorted(map(str, formula.variables(term))))
        return replace(
            data,
            covariates=values if names else None,
            covariate_names=tuple(names),
            flexibility=flexibility_of([formula.pieces(term) for term in owners]),
            adjusted_for=tuple(dict.fromkeys(mentioned)),
            terms=labels_of([formula.pieces(term) for term in owners]),
            design=replace(data.design, coding=coding if names else None),
        )


def _many_levels(
    evaluator: Evaluator, terms: list[Term], variables: dict[str, Variable]
) -> dict[Term, pd.Series]:
    """The labels of the terms that are absorbed. Each is one column, perhaps in C()."""
    sizes, columns = [], []
    for code, *_ in terms:
        plain = re.fullmatch(r"(?:(?:C|factor)\()?(_column\d+_)\)?", code)
        levels = levels_of(variables[code], evaluator.name(code)) if plain else None
        sizes.append(0 if levels is None else len(levels))
        columns.append(plain and variables[code].values.rename(evaluator.name(plain[1])))
    large = absorbed_terms([evaluator.formula.pieces(term) for term in terms], sizes)
    return {terms[k]: columns[k] for k in large}


def _crossed(
    evaluator: Evaluator, strata: list[Term], variables: dict[str, Variable]
) -> list[pd.Series]:
    """All the strata() as one factor, if there are any."""
    if not strata:
        return []
    names = (evaluator.name(term[0]).removeprefix("strata(")[:-1] for term in strata)
    return [transforms.strata(*(variables[t[0]].values for t in strata)).rename(", ".join(names))]


def _column_of(values: Any, frame: pd.DataFrame) -> Any:
    """The column that holds just these values. A Series keeps its name through arithmetic."""
    if not isinstance(values, pd.Series):
        return None
    names: Iterable[Any] = (name for name in frame.columns if str(name) == str(values.name))
    same = (k for k in names if normalise(select(frame, k)).equals(normalise(values)))
    return next(same, None)


def _usable_rows(
    columns: list[pd.Series], given: Extras, absorb: list[Any], family: type[Family], missing: str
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
    keep = complete_rows([*columns, *extras.values(), *factors], missing, given.subset)
    n_rows = len(keep) if extras.pop("subset", None) is None else int(given.subset.sum())
    if "weights" in extras:
        weights = as_floats(extras["weights"], allow_missing=True)
        if (weights < 0).any():
            raise ValueError(
                f"{extras['weights'].name!r} has a negative weight, {np.nanmin(weights):g}. "
                "Use positive values, or 0 to drop a row."
            )
        keep &= weights > 0
        weights = weights[keep]
    check_rows(int(keep.sum()), n_rows, family)
    refuse_stray_text((extras[k] for k in extras.keys() - {"groups"}), keep)
    kept = {name: take(column, keep) for name, column in extras.items()}
    fields = read_times(kept.get("entry"), kept["exit"]) if "exit" in kept else {}
    if "exposure" in kept:
        fields = {"exposure": read_exposure(kept["exposure"])}
    clusters, sampling = Factor.of(kept["groups"]).codes if "groups" in extras else None, None
    if clusters is not None and "stratum" in extras:
        sampling = Sampling.of(clusters, kept["stratum"].to_numpy(), kept["n_psu"].to_numpy())
    return keep, fields | {
        "n_dropped": n_rows - int(keep.sum()),
        "sampling": sampling,
        "family": family,
        "absorbed": tuple(Factor.of(column[keep]) for column in factors),
        "weights": weights,
        "clusters": clusters,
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
    per_row: dict[str, Any],
    design: FormulaDesign | ArrayDesign,
) -> RegressionData:
    axis = curve_axis(x)
    if not axis.levels:
        refuse_labels(x, NOT_A_CURVE)
    y = per_row["family"].response(y)
    return RegressionData(
        y=y.to_numpy(),
        x=axis.encode(x),
        covariates=None,
        response=str(y.name),
        axis=axis,
        covariate_names=(),
        index=y.index,
        design=design,
        **per_row,
    )


def _with_weighting(data: RegressionData, stated: Weighting | None) -> RegressionData:
    """Under a link, weights that count nothing have no scale, and are made to average 1."""
    if data.weights is None:
        return data
    weighting = stated or "relative"
    if stated is None and data.sampling is None:
        others = data.clusters, data.exposure, data.time, *(own.codes for own in data.absorbed)
        covariates = () if data.covariates is None else data.covariates.T
        patterns: Any = [data.x, *covariates, *(own for own in others if own is not None)]
        weighting = data.family.weighting(data.y, data.weights, patterns)
    scale = data.weights.mean() if weighting == "relative" and data.family.linked else 1
    return replace(data, weights=data.weights / scale, weighting=weighting)
