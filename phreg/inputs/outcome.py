"""Events, exposures and the times of a Cox model, validated."""

import ast
import re
from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats
from phreg.inputs.columns import as_floats, is_time, normalise
from phreg.inputs.formula import Formula, Term
from phreg.inputs.text import alphabetical, check_labels, refuse_labels

FEWEST_ROWS = 8
_SURV_ARGUMENTS = "time", "time2", "event"


def survival_terms(formula: Formula) -> list[Term]:
    """The two or three arguments of a response ``Surv(...)``, the event last; else none."""
    code = formula.response[0][0]
    if not re.match(r"Surv\(", code):
        return []
    call: Any = ast.parse(code, mode="eval").body
    named = {keyword.arg: keyword.value for keyword in getattr(call, "keywords", [])}
    arguments = [*getattr(call, "args", []), *(named.pop(k) for k in _SURV_ARGUMENTS if k in named)]
    if named or len(arguments) not in (2, 3):
        raise ValueError(
            f"Cannot read {formula.label(code)!r}. "
            "Write Surv(time, event) or Surv(start, stop, event)."
        )
    return [(ast.unparse(argument),) for argument in arguments]


def labels_as_events(column: pd.Series) -> pd.Series:
    """Of two labels the second is the event, as in R, and is named. Numbers stay as they are."""
    if labels := _two_labels(column):
        return (column == labels[1]).astype(float).rename(f'{column.name} == "{labels[1]}"')
    refuse_labels(column, "A response of labels must have just two")
    return column


def refuse_labels_as_status(column: pd.Series) -> None:
    """The alphabet cannot tell "dead" from "living"."""
    if labels := _two_labels(column):
        raise ValueError(
            f"{column.name!r} has the labels {labels[0]!r} and {labels[1]!r}. Say which is the "
            f'event, as in Surv(time, {column.name} == "{labels[1]}").'
        )
    refuse_labels(column, 'Say which label is the event, as in Surv(time, status == "dead")')


def _two_labels(column: pd.Series) -> list[Any]:
    if normalise(column).dtype.kind != "O" or column.nunique() != 2:
        return []
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = column.cat.remove_unused_categories().cat.categories.tolist()
    else:
        labels = sorted(column.unique(), key=alphabetical)
    check_labels(column.name, pd.Index(labels))
    return list(labels)


def read_exposure(column: pd.Series) -> Floats:
    """Check the exposure of counts."""
    exposure = as_days(column)
    refuse_rows(
        column, exposure <= 0, "is not a positive exposure", "Leave out the rows that have none"
    )
    return exposure


def read_new_exposure(column: pd.Series) -> Floats:
    """Check that of rows to predict for, which may also be zero or missing."""
    exposure = as_days(column)
    refuse_rows(column, exposure < 0, "is a negative exposure", "Check its sign")
    return exposure


def read_times(entry: pd.Series | None, exit: pd.Series) -> dict[str, Floats | None]:
    """Check when each row enters and leaves the risk set."""
    if entry is None and normalise(exit).dtype.kind == "M":
        raise ValueError(f"{exit.name!r} holds dates. Subtract each row's start from it.")
    for column in (entry, exit):
        if column is not None and normalise(column).dtype.kind != "M":
            refuse_rows(column, as_days(column) < 0, "is a negative time", "Check its origin")
    first, last = None if entry is None else as_days(entry), as_days(exit)
    if entry is not None and first is not None:
        remedy = "Leave out the rows with no time at risk"
        refuse_rows(exit, last <= first, f"is not after {entry.name!r}", remedy)
    return {"entry": first, "exit": last}


def as_days(column: pd.Series) -> Floats:
    """Numbers as they are, and dates or durations in days."""
    column = normalise(column)
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz).as_unit("us")
    return as_floats(
        column.dt.total_seconds() / 86400 if is_time(column) else column, allow_missing=True
    )


def refuse_rows(column: pd.Series, bad: Any, fault: str, remedy: str) -> None:
    """Name the first of any rows that are marked as bad."""
    if bad.any():
        row = int(np.argmax(bad))
        raise ValueError(
            f"{column.name!r} {fault} in {bad.sum()} of {len(bad)} rows, such as "
            f"{column.iloc[row]} in row {column.index[row]}. {remedy}."
        )
