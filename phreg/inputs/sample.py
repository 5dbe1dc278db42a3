"""The validated data of a density, and the constructors that both density models share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, ReadOnlyArrays, Record, doubles
from phreg.inputs.columns import as_columns, as_floats, as_frame, complete_rows, normalise, take
from phreg.inputs.formula import Formula, caller_names
from phreg.inputs.outcome import FEWEST_ROWS

MOST_COLUMNS = 4


@dataclass(frozen=True, eq=False)
class Sample(ReadOnlyArrays):
    """The complete rows as an (n, d) array; `kept` marks them in the input's `index`."""

    values: Floats
    names: tuple[str, ...]
    index: pd.Index
    kept: Bools

    @classmethod
    def of(cls, columns: list[pd.Series], index: pd.Index, kept: Bools) -> Sample:
        """Validate columns that hold the kept rows."""
        if not 1 <= len(columns) <= MOST_COLUMNS:
            raise ValueError(
                f"The sample has {len(columns)} columns, and a density takes 1 to {MOST_COLUMNS}, "
                "with one row per observation. Choose some, or reduce them by principal components."
            )
        values = np.column_stack([as_floats(column) for column in columns])
        if len(values) < FEWEST_ROWS:
            raise ValueError(
                f"Only {len(values)} of {len(kept)} rows are usable. "
                f"A density needs at least {FEWEST_ROWS} complete rows."
            )
        for column, numbers in zip(columns, values.T, strict=True):
            if np.ptp(numbers) <= 1e-12 * np.abs(numbers).max():
                raise ValueError(
                    f"{column.name!r} is constant, so it has no density. Leave it out."
                )
        return cls(values, tuple(str(column.name) for column in columns), index, kept)

    def to_record(self) -> Record:
        """The sample as docs/saved.md defines it."""
        return {"names": list(self.names)} | doubles(values=self.values, kept=self.kept)

    @classmethod
    def from_record(cls, record: Record) -> Sample:
        """Undo `to_record`."""
        names, kept = tuple(map(str, np.atleast_1d(record["names"]))), record["kept"] > 0
        return cls(np.array(record["values"], order="C"), names, pd.RangeIndex(len(kept)), kept)

    def points(self, points: Any) -> Floats:
        """Read points to evaluate a density at, by name if they have the sample's columns."""
        d = len(self.names)
        if np.ndim(points) == 0 and not isinstance(points, dict):
            points = [points]
        if d > 1 and np.shape(points) == (d,):
            points = [list(points)]
        columns = as_columns(points, "points")
        by_name = {column.name: column for column in columns}
        if all(name in by_name for name in self.names):
            columns = [by_name[name] for name in self.names]
        if len(columns) != d:
            raise ValueError(f"points must have one column for each of: {', '.join(self.names)}.")
        return np.column_stack([as_floats(column, allow_missing=True) for column in columns])


class SampleModel:
    """A model of one sample."""

    def __init__(self, sample: Any, *, missing: str = "drop") -> None:
        columns = [normalise(column) for column in as_columns(sample, "x")]
        if not columns:
            raise ValueError("The sample has no columns. Pass 1 to 4 columns of numbers.")
        kept = complete_rows(columns, missing)
        self._sample = Sample.of([take(c, kept) for c in columns], columns[0].index, kept)

    @classmethod
    def from_formula(cls, formula: str, data: Any, *, missing: str = "drop") -> Self:
        """Build the model from a formula. A formula runs as Python code: use only trusted ones.

        Parameters
        ----------
        formula : str
            One term a column and no response, such as ``"~ a + log(b)"``.
        data : DataFrame
            A pandas or polars frame, or a dict of columns.
        missing : {"drop", "raise"}

        Returns
        -------
        The model.
        """
        frame = as_frame(data)
        parsed = Formula.parse(formula, frame, caller_names())
        if parsed.response:
            raise ValueError(f"A density has no response. Write '~ a + b', not {formula!r}.")
        columns = parsed.read(frame, *parsed.terms)
        kept = complete_rows(list(columns.values()), missing)
        columns = {slot: take(column, kept) for slot, column in columns.items()}
        model = cls.__new__(cls)
        terms = [parsed.evaluate(term, columns) for term in parsed.terms]
        model._sample = Sample.of(terms, frame.index, kept)
        return model

    def __repr__(self) -> str:
        sample = self._sample
        return f"<{type(self).__name__} of {', '.join(sample.names)}, {len(sample.values):,} rows>"
