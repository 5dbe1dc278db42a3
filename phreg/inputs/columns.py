"""One column at a time: what it holds, and its values as floats."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from phreg._arrays import Bools, Floats
from phreg._language import spelled
from phreg.inputs.limits import check_size
from phreg.inputs.text import alphabetical, is_mostly_numbers, no_such_column, odd_cell

_NUMBERS = {"floating", "integer", "decimal", "boolean", "empty"}


class CannotFit(ValueError):
    """The input is well formed, but these rows hold too little for a fit."""


def as_frame(data: Any) -> pd.DataFrame:
    """View a table as a pandas DataFrame."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping) and any(hasattr(own, "columns") for own in data.values()):
        raise ValueError("data is a dict of tables. Pass one table, or a list of imputed ones.")
    if isinstance(data, Mapping) or getattr(getattr(data, "dtype", None), "names", None):
        return pd.DataFrame(data)
    if hasattr(data, "to_pandas"):
        return pd.DataFrame(data.to_pandas()).apply(_in_text_order)
    raise ValueError(
        f"data is a {type(data).__name__}, not a table. "
        "Pass a pandas or polars DataFrame, or a dict of columns."
    )


def as_columns(values: Any, name: str) -> list[pd.Series]:
    """Split a vector, a matrix or a table into named columns."""
    if isinstance(values, Mapping) or hasattr(values, "columns"):
        return [column.rename(str(label)) for label, column in as_frame(values).items()]
    if np.ndim(values) == 2:
        table = pd.DataFrame(values)
        if table.shape[1] == 1:
            return [table[0].rename(name)]
        return [table[k].rename(f"{name}{k + 1}") for k in table]
    if np.ndim(values) != 1:
        raise ValueError(f"{name} has shape {np.shape(values)}. Pass one row per observation.")
    label = getattr(values, "name", None)
    if hasattr(values, "to_pandas"):
        values = _in_text_order(values.to_pandas())
    column = pd.Series(values, copy=False)
    return [column.rename(name if label in (None, "") else str(label))]


def _in_text_order(column: pd.Series) -> pd.Series:
    """polars and Arrow list unordered categories as they first occur, which is no order at all."""
    if not isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.ordered:
        return column
    return column.cat.reorder_categories(sorted(column.cat.categories, key=alphabetical))


def as_column(values: Any, name: str, index: pd.Index | None = None) -> pd.Series:
    """Take one column; with `index`, line it up with the rows of the data."""
    columns = as_columns(values, name)
    if len(columns) != 1:
        raise ValueError(f"{name} has {len(columns)} columns. Pass a single column.")
    column = columns[0]
    if index is None:
        return column
    if isinstance(values, pd.Series | pd.DataFrame) and not column.index.equals(index):
        if not (column.index.is_unique and index.isin(column.index).all()):
            raise ValueError(
                f"The index of {name} does not match that of the data. "
                "Align them, or pass .to_numpy() to match rows by position."
            )
        return column.reindex(index)
    if len(column) != len(index):
        raise ValueError(
            f"{name} has {len(column)} values for {len(index)} rows. Pass one value per row."
        )
    return column.set_axis(index)


def select(frame: pd.DataFrame, name: Any) -> pd.Series:
    """Take a column by name."""
    if name not in frame.columns:
        if name is not None and name in frame.index.names:
            raise ValueError(f"{name!r} is in the data's index. Make it a column by reset_index().")
        raise ValueError(no_such_column(name, list(frame.columns)))
    column = frame[name]
    if isinstance(column, pd.DataFrame):
        raise ValueError(f"The data have several columns named {name!r}. Rename all but one.")
    return column if isinstance(name, str) else column.rename(str(name))


def named(column: pd.Series, name: str) -> pd.Series:
    """``rename``, which is slow beside a small fit even when it has nothing to do."""
    return column if column.name == name else column.rename(name)


def normalise(column: pd.Series) -> pd.Series:
    """Cast numbers to floats and times to numpy-backed times; leave text and categories."""
    if column.dtype == np.float64 or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "fiub":
        column = column.astype(object)
    if column.dtype.kind == "M":
        return in_safe_unit(column)
    kind = infer_dtype(column, skipna=True)
    mixed_numbers = "mixed" in kind and all(isinstance(v, Real | Decimal) for v in column.dropna())
    if kind in _NUMBERS or mixed_numbers:
        values = column.to_numpy(dtype=float, na_value=np.nan)
        return pd.Series(values, column.index, name=column.name, copy=False)
    if kind in ("datetime", "date"):
        zoned = getattr(column.dropna().iloc[0], "tzinfo", None)
        if zoned is None:
            return column.where(column.notna(), None).astype("datetime64[us]")
        return in_safe_unit(pd.to_datetime(column, utc=True).dt.tz_convert(zoned))
    return pd.to_timedelta(column) if kind == "timedelta" else column


def in_safe_unit(times: pd.Series) -> pd.Series:
    """Microseconds, unless the times are finer: a span of nanoseconds overflows at 292 years."""
    return times if times.dt.unit == "ns" and times.dt.nanosecond.any() else times.dt.as_unit("us")


def is_time(column: pd.Series) -> bool:
    """Whether a normalised column holds dates or durations."""
    return column.dtype.kind in "mM"


def as_floats(column: pd.Series, *, allow_missing: bool = False) -> Floats:
    """Take the values of a column that must hold finite numbers."""
    column = normalise(column)
    if column.dtype.kind != "f" and column.isna().all():
        column = pd.Series(np.nan, column.index, name=column.name)
    if column.dtype.kind != "f":
        raise _not_numbers(column)
    values = column.to_numpy()
    bad = np.isinf(values) if allow_missing else ~np.isfinite(values)
    if bad.any():
        row = int(np.argmax(bad))
        raise ValueError(
            f"{column.name!r} is not finite in {bad.sum()} of {len(bad)} rows, such as "
            f"{values[row]} in row {column.index[row]}. Drop those rows, or change the "
            "transformation that gave them (log1p for a log of zero)."
        )
    return values


def _not_numbers(column: pd.Series) -> ValueError:
    held = "categories" if isinstance(column.dtype, pd.CategoricalDtype) else "text"
    if is_time(column):
        return ValueError(
            f"{column.name!r} holds dates or durations where numbers are needed. "
            "Count them in days from some start."
        )
    convert = spelled("pd.to_numeric or pd.to_datetime", "as.numeric() or as.Date()")
    options = spelled("decimal= and na_values=", "dec= and na.strings=")
    return ValueError(
        f"{column.name!r} holds {held}, such as {odd_cell(column.dropna())!r}, where numbers "
        f"are needed. Convert it with {convert}, or read the file with the right {options}."
    )


def refuse_stray_text(columns: Iterable[pd.Series], keep: Bools) -> None:
    """Name a cell that made text of numbers, such as their unit, before its row is dropped."""
    for column in () if keep.all() else columns:
        is_text = column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype)
        cells = column.dropna()
        if is_text and is_mostly_numbers(cells) and odd_cell(cells) not in column[keep].tolist():
            as_floats(column)


def as_mask(subset: Any, index: pd.Index) -> Bools | None:
    """The rows of a subset. As in R, a missing value leaves its row out."""
    if subset is None:
        return None
    column = normalise(as_column(subset, "subset", index))
    if column.dtype.kind != "f" or not column.dropna().isin((0, 1)).all():
        raise ValueError("subset must be true or false in each row, as data['age'] >= 20 is.")
    if not (mask := column.to_numpy() == 1).any():
        raise CannotFit("subset holds no row. Check its condition.")
    return mask


def complete_rows(columns: list[pd.Series], missing: str, subset: Bools | None = None) -> Bools:
    """Mark the rows of any subset that have no missing value, or refuse the others."""
    if missing not in ("drop", "raise"):
        raise ValueError(f"missing must be 'drop' or 'raise', not {missing!r}.")
    check_size(len(columns[0]), "rows")
    wanted = np.ones(len(columns[0]), dtype=bool) if subset is None else subset
    keep = wanted.copy()
    for column in columns:
        absent = pd.isna(column.array) & wanted
        if missing == "raise" and absent.any():
            raise ValueError(
                f"{column.name!r} is missing in {absent.sum()} of {len(absent)} rows, such as "
                f"row {column.index[np.argmax(absent)]}. Fill them in, or use missing='drop'."
            )
        if len(absent) and (absent == wanted).all():
            raise CannotFit(f"{column.name!r} is missing in every row. Leave that column out.")
        keep &= ~absent
    return keep


def take(column: pd.Series, keep: Bools) -> pd.Series:
    """Copy the kept rows, so that later changes to the caller's data reach no result."""
    return column.copy() if keep.all() else column[keep]
