"""Evaluating a formula's pieces, once, on the whole table. Rows are dropped and split later."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import patsy

from phreg._arrays import Bools, Ints
from phreg.inputs.columns import as_column, named, normalise, select
from phreg.inputs.formula import Formula, Term, slots_in
from phreg.inputs.roles import unmarked
from phreg.inputs.transforms import FUNCTIONS
from phreg.inputs.units import Units

Columns = Mapping[str, pd.Series]

_TESTS_FOR_MISSING = re.compile(r"\b(is|not)(na|null|nan|finite)\(")
_FILLS = re.compile(r"fill|nan_to_num|interpolate")
# A column's methods, such as shift and map, say "missing" by NaN. Arithmetic says "undefined".
_MAY_GIVE_MISSING = re.compile(r"(?<!\bnp)\.\w+\(|\bnan\b")


@dataclass(frozen=True, eq=False)
class Variable:
    """A piece's values: a column, or several. `coding` holds the options of a ``C()``."""

    values: pd.Series | pd.DataFrame
    missing: Bools
    coding: dict[str, Any] | None = None

    def take(self, rows: Ints | Bools) -> Variable:
        """Copy some rows, so that later changes to the caller's data reach no result."""
        if rows.dtype == bool and rows.all():
            return replace(self, values=self.values.copy())
        return replace(self, values=self.values.iloc[rows].copy(), missing=self.missing[rows])

    def column(self, name: str) -> pd.Series:
        """The one column of a response, a time or a curve's variable."""
        values = self.values if self.coding is None else self.values.astype("category")
        if isinstance(values, pd.DataFrame):
            values = as_column(values, name)
        return normalise(named(values, name))


@dataclass(frozen=True, eq=False)
class Evaluator:
    """A formula, with the columns from which transforms such as ``center()`` learn."""

    formula: Formula
    training: Columns

    @classmethod
    def of(cls, formula: Formula, frame: pd.DataFrame) -> Evaluator:
        codes = [code for term in (*formula.response, *formula.terms) for code in term]
        learning = [code for code in codes if "(" in code and _prepared(formula, code)[2]]
        columns = _read(formula, frame, slots_in(*learning))
        return cls(formula, {slot: column.copy() for slot, column in columns.items()})

    def name(self, code: str) -> str:
        """A piece as output names it."""
        return unmarked(self.formula.label(code))

    def curve_name(self, code: str) -> str:
        """The same, with the backticks that tell a logarithm of one column from that of a sum."""
        slots = {
            slot: name if re.fullmatch(r"[\w.]+", str(name)) else f"`{name}`"
            for slot, name in self.formula.slots.items()
        }
        ticked = unmarked(replace(self.formula, slots=slots).label(code))
        return ticked if Units.of(ticked) else self.name(code)

    def single(self, term: Term) -> str:
        """The code of a term that has to be one variable."""
        if len(term) > 1:
            raise ValueError(
                f"{self.formula.label(':'.join(term))!r} is an interaction where one variable is "
                "needed. Write I(a * b) for a product."
            )
        return term[0]

    def evaluate(self, frame: pd.DataFrame, *terms: Term) -> dict[str, Variable]:
        """Each piece of some terms, in every row of a table."""
        codes = dict.fromkeys(code for term in terms for code in term)
        columns = _read(self.formula, frame, slots_in(*codes))
        return {code: self._variable(code, columns, frame.index) for code in codes}

    def markers(self, variables: Mapping[str, Variable], index: pd.Index) -> list[pd.Series]:
        """For each variable, a column that is missing where it is."""
        return [
            pd.Series(
                np.where(own.missing, np.float32(np.nan), 0),
                index,
                name=self.name(code),
                copy=False,
            )
            for code, own in variables.items()
        ]

    def _variable(self, code: str, columns: Columns, index: pd.Index) -> Variable:
        if code in columns:
            return Variable(columns[code], pd.isna(columns[code].array))
        own = {slot: columns[slot] for slot in slots_in(code)}
        lacking = _any_missing(list(own.values()), len(index))
        with suppress(ValueError):
            variable = self._on_rows(code, own, index, lacking)
            if not _any_missing([variable.values], len(index)).all():
                return variable
        # Many functions fail on a missing value, or spread it to every row.
        present = np.flatnonzero(~lacking)
        if not len(present):
            return Variable(pd.Series(np.nan, index), lacking)
        own = {slot: column.take(present) for slot, column in own.items()}
        variable = self._on_rows(code, own, index[present], lacking[present])
        variable = variable.take(np.maximum(np.cumsum(~lacking) - 1, 0))
        return Variable(
            variable.values.set_axis(index), variable.missing | lacking, variable.coding
        )

    def _on_rows(self, code: str, columns: Columns, index: pd.Index, lacking: Bools) -> Variable:
        values, coding = self._run(code, columns), None
        if hasattr(values, "contrast"):
            values, coding = values.data, {"contrast": values.contrast, "levels": values.levels}
        if np.ndim(values) == 2:
            values = pd.DataFrame(np.asarray(values, float), index)
        else:
            values = as_column(values, self.name(code), index)
        missing = _any_missing([values], len(index))
        calls_the_user = any(callable(f) and f"{k}(" in code for k, f in self.formula.names.items())
        if values.to_numpy().dtype.kind == "f" and not (
            calls_the_user or _MAY_GIVE_MISSING.search(code)
        ):
            missing &= lacking  # what remains is undefined, and an error if its row is used
        if not _TESTS_FOR_MISSING.search(code):
            missing |= self._hidden(code, columns, values, lacking)
        return Variable(values, missing, coding)

    def _hidden(self, code: str, columns: Columns, values: Any, lacking: Bools) -> Bools:
        """The rows in which a missing value became False, a whole number or a label."""
        compared = []
        for node in ast.walk(ast.parse(code, mode="eval")):
            if isinstance(node, ast.Compare):
                for side in map(ast.unparse, (node.left, *node.comparators)):
                    with suppress(ValueError):  # it may use a name that only a lambda binds
                        compared += [self._run(side, columns)] if slots_in(side) else []
        if compared := [side for side in compared if np.shape(side) == lacking.shape]:
            return _any_missing(compared, len(lacking))
        is_float = isinstance(values, pd.DataFrame) or values.dtype.kind in "fmM"
        return lacking & (not is_float and not _FILLS.search(code))

    def _run(self, code: str, columns: Columns) -> Any:
        if re.search("[&|~]", code):
            columns = {slot: _for_logic(column) for slot, column in columns.items()}
        with self.formula.explaining(columns.values()):
            factor, state, n_passes = _prepared(self.formula, code)
            for turn in range(n_passes):
                factor.memorize_chunk(state, turn, self.training)
                factor.memorize_finish(state, turn)
            # A function of the user's may write to what it is given.
            return factor.eval(state, {slot: column.copy() for slot, column in columns.items()})


def _prepared(formula: Formula, code: str) -> tuple[Any, dict[str, Any], int]:
    """patsy's factor, its state, and the number of passes in which it learns."""
    factor, state = patsy.EvalFactor(code), dict[str, Any]()
    with formula.explaining():
        names = patsy.EvalEnvironment([formula.names, FUNCTIONS])
        return factor, state, factor.memorize_passes_needed(state, names)


def _read(formula: Formula, frame: pd.DataFrame, slots: list[str]) -> dict[str, pd.Series]:
    columns = {slot: select(frame, formula.slots[slot]) for slot in slots}
    return {
        slot: column if slot in formula.label_slots else normalise(column)
        for slot, column in columns.items()
    }


def _for_logic(column: pd.Series) -> pd.Series:
    """Truth values were read as numbers, on which ``&``, ``|`` and ``~`` do not work."""
    if column.dtype.kind != "f" or not column.dropna().isin((0, 1)).all():
        return column
    return column.astype("boolean" if column.hasnans else bool)


def _any_missing(values: list[Any], n_rows: int) -> Bools:
    missing = np.zeros(n_rows, bool)
    for own in values:
        absent = np.asarray(pd.isna(own))
        missing |= absent.any(axis=1) if absent.ndim == 2 else absent
    return missing
