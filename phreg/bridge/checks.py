"""The rules for formulas, names, labels and sizes, for R to apply before it sends any rows."""

from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats, Record
from phreg.inputs import limits, roles, text
from phreg.inputs.columns import as_floats
from phreg.inputs.regression import NOT_A_CURVE, NOT_A_RESPONSE


def curve_label(terms: list[list[Record]]) -> str:
    """The curve's piece among terms whose pieces each have a label and variables."""
    return roles.curve_of(_pieces(terms)).label


def bending(owners: list[list[Record]]) -> Floats:
    """Whether each column may bend."""
    return np.array(roles.bending_of(_pieces(owners)), float)


def refuse_column(name: str, columns: list[str]) -> None:
    """Say that the data lack a column."""
    raise ValueError(text.no_such_column(name, columns))


def refuse_text(name: str, values: list[str], is_factor: bool, role: str) -> None:
    """Say that a column holds text where numbers are needed."""
    column = pd.Series(values, name=name)
    if role:
        text.refuse_labels(column, {"curve": NOT_A_CURVE, "response": NOT_A_RESPONSE}[role])
    if is_factor:
        raise ValueError(
            f"{name!r} holds factor levels, such as {text.odd_cell(column)!r}, where numbers are "
            "needed. Use as.numeric(as.character()), or ordered() for a curve."
        )
    as_floats(column)


def check_labels(name: str, levels: list[str], may_be_numbers: bool) -> None:
    """Check the distinct values of a column of text."""
    text.check_labels(name, pd.Index(levels), may_be_numbers=may_be_numbers)


def check_sizes(n_rows: float, n_columns: float = 0, n_groups: float = 0) -> None:
    """Refuse too large a fit."""
    limits.check_covariates(int(n_rows), int(n_columns))
    limits.check_size(n_groups, "groups")


def _pieces(terms: Any) -> roles.Terms:
    return [[roles.Piece(p["label"], frozenset(p["variables"])) for p in term] for term in terms]
