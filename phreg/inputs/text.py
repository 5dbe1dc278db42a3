"""Names and labels as people type them, and what to say when they look mistaken."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from phreg._language import spelled

_AROUND_A_NUMBER = r"[\s,'%$€£¥₹]"
_FILLED_IN = re.compile(r"Unnamed: \d+|X(\.\d+)?")  # by pandas and R, where a header has no name
_MOST_NAMES_LISTED = 12


def alphabetical(label: Any) -> str:
    """The key that sorts labels."""
    return str(label).casefold()


def no_such_column(name: Any, columns: Sequence[Any]) -> str:
    """Say that a column is missing, and what was probably meant."""
    folded = {re.sub(r"[\W_]", "", str(own)).casefold(): own for own in columns}
    near = get_close_matches(re.sub(r"[\W_]", "", str(name)).casefold(), folded, 1, 0.75)
    known = ", ".join(map(repr, columns[:_MOST_NAMES_LISTED]))
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"Use one of: {known}."
    has_blanks = any(_FILLED_IN.fullmatch(str(own)) for own in columns[1:])
    names = [str(own) for own in set(columns) - {"row.names"}]
    if has_blanks or (len(names) == 1 and not names[0].isidentifier()):
        hint += " If the file was misread, check its separator and skip any lines above its header."
    elif not all(str(own).replace(".", "").isidentifier() for own in columns):
        hint += " In a formula, put a name with spaces or symbols in backticks."
    return f"The data have no column {name!r}. {hint}"


def odd_cell(values: pd.Series) -> Any:
    """The first of the cells that look least like a number or a date."""
    values = values.drop_duplicates().astype(object)
    text = values.astype(str)
    is_number = pd.to_numeric(text, errors="coerce").notna()
    is_date = pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True).notna()
    likeness = 2 * (is_number | is_date) + _nearly_number(text) + text.str.contains(r"\d")
    return values.iloc[int(np.argmin(likeness))]


def check_labels(name: Any, levels: pd.Index, *, may_be_numbers: bool = True) -> None:
    """Refuse labels that differ only in blanks, and text that is mostly numbers."""
    if levels.dtype.kind != "O":
        return
    seen: dict[str, str] = {}
    for label in levels:
        key = normalize("NFC", " ".join(str(label).split()))
        if isinstance(label, str) and seen.setdefault(key, label) != label:
            raise ValueError(
                f"{name!r} has the labels {seen[key]!r} and {label!r}, which differ only in blanks "
                "or in how an accent is stored. "
                f"Trim them with {spelled('.str.strip()', 'trimws()')}, or rename one."
            )
    if not may_be_numbers and is_mostly_numbers(levels.to_series()):
        raise ValueError(
            f"{name!r} holds numbers as text, such as {odd_cell(levels.to_series())!r}. Convert it "
            f"with {spelled('pd.to_numeric', 'as.numeric()')}, "
            f"or write {spelled('C', 'factor')}({name}) if they are labels."
        )


def refuse_labels(column: pd.Series, remedy: str) -> None:
    """Refuse words, which no conversion would turn into numbers."""
    labels = column.unique().tolist() if column.dtype.kind == "O" else []
    if infer_dtype(labels) == "string" and not re.search(r"\d", "".join(labels)):
        held = "categories" if isinstance(column.dtype, pd.CategoricalDtype) else "text"
        raise ValueError(
            f"{column.name!r} holds {held}, such as {labels[0]!r}, where numbers are needed. "
            f"{remedy}."
        )


def is_mostly_numbers(cells: pd.Series) -> bool:
    """Whether most cells would be numbers, but for a currency, a separator or a blank."""
    return bool(_nearly_number(cells.astype(str)).mean() > 0.5)


def _nearly_number(text: pd.Series) -> pd.Series:
    bare = text.str.replace(_AROUND_A_NUMBER, "", regex=True).str.replace("−", "-")
    return pd.to_numeric(bare, errors="coerce").notna()
