"""A curve's variable that is a column's logarithm or root, and a dose of zero beside log doses."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phreg._arrays import Floats, Record
from phreg.inputs.axis import Axis, LevelAxis
from phreg.inputs.columns import normalise

_INVERSES: dict[str, Callable[[Any], Any]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda x: 10.0**x,
    "log1p": np.expm1,
    "sqrt": np.square,
}
_NUMBER = r"\d*\.?\d+(?:e[+-]?\d+)?"
_TRANSFORMED = re.compile(
    rf"(?:np\.|numpy\.)?({'|'.join(_INVERSES)})\(([\w.]+|`[^`]+`)"
    rf"(?: *([*/]) *({_NUMBER}))?(?: *\+ *({_NUMBER}))?\)"
)
_MOST_BESIDE_ONE_CONTROL = 50  # rows. Among more, a lone zero is likelier a slip, and an error
_CONTROL_GAP = 0.2  # of the other doses' range; only figures show it


class Units(NamedTuple):
    """The variable is a `function` of a `column` times a `scale`, plus a `shift`."""

    function: str
    column: str
    scale: float
    shift: float

    @classmethod
    def of(cls, name: str) -> Units | None:
        """Read a term's label, as either language writes it."""
        if not (found := _TRANSFORMED.fullmatch(name)):
            return None
        function, column, operator, number, shift = found.groups()
        scale = (float(number or 1) or 1) ** (-1 if operator == "/" else 1)
        return cls(function, column.strip("`"), scale, float(shift or 0))

    def __call__(self, x: Any) -> Any:
        """Values of the variable in the column's own units."""
        x = np.maximum(x, 0) if self.function == "sqrt" else x
        return (_INVERSES[self.function](x) - self.shift) / self.scale


@dataclass(frozen=True)
class ControlAxis(Axis):
    """Log doses from `lowest` on. A dose of zero, whose logarithm is −∞, stands at `control`."""

    control: float = 0.0
    lowest: float = 0.0

    @property
    def has_control(self) -> bool:
        return True

    @property
    def column(self) -> str:
        """The name of the doses."""
        return self._units.column

    @property
    def _units(self) -> Units:
        units = Units.of(self.name)
        assert units is not None
        return units

    def encode(self, column: pd.Series, *, allow_missing: bool = False) -> Floats:
        column = normalise(column).replace(-np.inf, self.control)
        return super().encode(column, allow_missing=allow_missing)

    def decode(self, values: Any) -> Any:
        return np.where(values < self.lowest - 1e-9 * (self.lowest - self.control), -np.inf, values)

    def show(self, value: float, span: float, side: int = 0) -> str:
        return "log(0)" if np.isinf(self.decode(value)) else super().show(value, span, side)

    def ticks(self, highest: float) -> dict[float, str]:
        """Zero, and a few round doses at their places."""
        units = self._units
        first, last = np.log10(units(np.array([self.lowest, highest])))
        powers = 10.0 ** np.arange(np.floor(first), np.ceil(last) + 1)
        doses = np.outer(powers, [1] if last - first > 3 else [1, 2, 5]).ravel()
        doses = doses[(np.log10(doses) >= first - 0.05) & (np.log10(doses) <= last + 0.05)]
        doses = doses[:: len(doses) // 8 + 1] if len(doses) > 1 else 10 ** np.array([first, last])
        places = np.log(doses / units(0.0)) / np.log(units(1.0) / units(0.0))
        return {self.control: "0"} | {
            float(x): f"{d:g}" for x, d in zip(places, doses, strict=True)
        }

    def to_record(self) -> Record:
        return {"name": self.name, "kind": "log", "control": self.control, "lowest": self.lowest}


def curve_axis(column: pd.Series) -> Axis:
    """The axis of a curve, which may also be an ordered category, or log doses with a zero."""
    name, units = str(column.name), Units.of(str(column.name))
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        levels = column.cat.remove_unused_categories().cat.categories
        return LevelAxis(name, levels=tuple(levels.tolist()))
    if units and units.function != "log1p" and not units.shift and column.min() == -np.inf:
        doses = column[np.isfinite(column)]
        is_stray = len(doses) == len(column) - 1 > _MOST_BESIDE_ONE_CONTROL
        if doses.nunique() > 1 and not is_stray:
            gap = _CONTROL_GAP * (doses.max() - doses.min())
            return ControlAxis(name, control=float(doses.min() - gap), lowest=float(doses.min()))
    return Axis.of(column)


def axis_from_record(variable: Record) -> Axis:
    """Undo a curve's `to_record`."""
    if variable["kind"] == "log":
        return ControlAxis(variable["name"], control=variable["control"], lowest=variable["lowest"])
    return Axis.from_record(variable)
