"""The right-hand side of a regression: the curve's term, covariates and factors, old and new."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints
from phreg.inputs.columns import as_column, as_columns, as_floats, as_frame
from phreg.inputs.formula import Formula, Term
from phreg.inputs.roles import curve_of
from phreg.inputs.text import check_labels

_MOST_DUMMIES = 100


@dataclass(frozen=True, eq=False)
class Factor:
    """An absorbed factor: each row's position among its levels."""

    name: str
    codes: Ints
    levels: pd.Index

    @classmethod
    def of(cls, column: pd.Series) -> Factor:
        codes, levels = pd.factorize(column)
        levels = pd.Index(np.asarray(levels))
        check_labels(column.name, levels)
        return cls(str(column.name), codes, levels)

    def codes_of(self, column: pd.Series) -> Ints:
        """Find new rows' levels; -1 marks a missing one."""
        codes = self.levels.get_indexer(np.asarray(column))
        if (unseen := (codes < 0) & column.notna().to_numpy()).any():
            raise ValueError(
                f"{self.name!r} has the level {column.tolist()[unseen.argmax()]!r}, which the fit "
                "has not seen. Predict only for fitted levels, or leave the column out."
            )
        return codes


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
        frame = as_table(new_data) if isinstance(new_data, Mapping) else as_frame(new_data)
        columns = self.formula.read(frame, self.curve, *self.covariates)
        keep = _complete(list(columns.values()))
        if not keep.any():  # transforms cannot take no rows
            one_row = {slot: self.fitted[slot].iloc[:1] for slot in columns}
            x, covariates = self._evaluate(one_row)
            return frame.index, keep, x[:0], None if covariates is None else covariates[:0]
        return frame.index, keep, *self._evaluate({k: own[keep] for k, own in columns.items()})

    def _evaluate(self, columns: dict[str, pd.Series]) -> tuple[pd.Series, Floats | None]:
        x = self.formula.evaluate(self.curve, self.fitted, columns)
        if not self.covariates:
            return x, None
        return x, self.formula.matrix(self.covariates, self.fitted, columns)[0]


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
        return columns[0].index, keep, columns[0][keep], stack([c[keep] for c in columns[1:]])


def parse_regression(
    text: str, frame: pd.DataFrame, names: Mapping[str, Any]
) -> tuple[Formula, Term]:
    """Parse a regression formula and find the curve's term."""
    formula = Formula.parse(text, frame, names)
    if len(formula.response) != 1 or not formula.terms:
        raise ValueError(f"The formula {text!r} needs one response and a variable, as in 'y ~ x'.")
    curve = curve_of([formula.pieces(term) for term in formula.terms])
    return formula, next(term for term in formula.terms if formula.pieces(term) == (curve,))


def many_levels(formula: Formula, curve: Term, frame: pd.DataFrame) -> dict[Term, pd.Series]:
    """The factors of too many levels for dummies, which are absorbed unless they interact."""
    found = {}
    for term in formula.terms:
        others = formula.variables(*(other for other in formula.terms if other != term))
        if term != curve and not formula.variables(term) & others:
            labels = formula.labels_of(term, frame)
            if labels is not None and labels.nunique() > _MOST_DUMMIES:
                found[term] = labels
    return found


def as_table(new_data: Any) -> pd.DataFrame:
    """The named columns of new rows, of which an array has none."""
    if isinstance(new_data, Mapping):
        return as_frame({name: _as_rows(values) for name, values in new_data.items()})
    return as_frame(new_data) if hasattr(new_data, "columns") else pd.DataFrame()


def _as_rows(values: Any) -> Any:
    return [values] if np.ndim(values) == 0 and not isinstance(values, Mapping) else values


def _complete(columns: list[pd.Series]) -> Bools:
    return np.logical_and.reduce([column.notna().to_numpy() for column in columns])


def stack(columns: list[pd.Series]) -> Floats | None:
    """Numeric columns side by side, if there are any."""
    return np.column_stack([as_floats(column) for column in columns]) if columns else None
