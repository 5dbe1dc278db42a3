"""Finding the columns, and the caller's names, in the text of a formula."""

import ast
import builtins
import keyword
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from phreg.inputs.columns import select
from phreg.inputs.transforms import FUNCTIONS

_STRING = r"""(?:"[^"]*"|'[^']*')"""
_TOKEN = re.compile(
    rf"`(?P<ticked>[^`]+)`|\bQ\(\s*(?P<quoted>{_STRING})\s*\)|{_STRING}"
    r"|(?<![\w.])(?P<name>[^\W\d][\w.]*)(?P<use>\s*(?:\(|=(?!=)))?|\^"
)
_FACTOR_CALL = re.compile(r"\b(?:C|factor)\(\s*$")


class Scanner:
    """Swaps column names for slots, and notes which of the caller's names are used."""

    def __init__(self, frame: pd.DataFrame, names: Mapping[str, Any]) -> None:
        self.frame, self.names = frame, names
        self.columns = {str(name): name for name in frame.columns.tolist()}
        self.slots: dict[tuple[Any, bool], str] = {}
        self.used: dict[str, Any] = {}

    def code_of(self, text: str) -> str:
        """The formula as patsy is to see it."""
        return _TOKEN.sub(self._replace, text)

    def _replace(self, token: re.Match[str]) -> str:
        if token[0] == "^":
            return "**"
        if token["ticked"] or token["quoted"]:
            return self._slot(token["ticked"] or ast.literal_eval(token["quoted"]), token)
        name = token["name"]
        if name is None:
            return token[0]
        if name in self.columns and not token["use"]:
            return self._slot(name, token)
        root, dot, rest = token[0].partition(".")
        if dot and root in self.columns and root not in ("np", "pd"):
            return f"{self._slot(root, token, whole=False)}.{rest}"
        root = name.partition(".")[0]
        value = self.names.get(root)
        # A per-row variable outside the data would fall out of step when rows are dropped.
        per_row = isinstance(value, np.ndarray | pd.Series) and np.size(value) == len(self.frame)
        hides_function = token["use"] and not dot and not callable(value)
        if root in self.names and not (per_row or hides_function):
            self.used[root] = value
        elif not (token["use"] or root in FUNCTIONS or keyword.iskeyword(root)):
            self._refuse_unknown(name, token.string)
        return token[0]

    def _refuse_unknown(self, name: str, text: str) -> None:
        """Only a lambda or a comprehension can bind a name, and only a call can use a builtin."""
        as_argument = hasattr(builtins, name.partition(".")[0]) and f"{name})" in text
        if not (as_argument or re.search(r"\b(lambda|for)\b", text)):
            select(self.frame, name)

    def _slot(self, name: str, token: re.Match[str], *, whole: bool = True) -> str:
        column = self.columns.get(name, name)
        if name not in self.columns:
            select(self.frame, name)
        as_label = whole and _FACTOR_CALL.search(token.string[: token.start()]) is not None
        as_label &= token.string[token.end() :].lstrip()[:1] in ",)"
        return self.slots.setdefault((column, as_label), f"_column{len(self.slots)}_")
