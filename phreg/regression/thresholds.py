"""Crossings and breakpoints as users get them."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats
from phreg.inputs.axis import Axis
from phreg.inputs.options import check_choice
from phreg.inputs.units import Units
from phreg.regression.curve.support import bulk
from phreg.regression.features.breakpoint import find_break
from phreg.regression.features.crossing import crossings
from phreg.regression.fit import Fit
from phreg.report.text import show_interval, show_level, show_ratios, state_pvalue

_PLACES = "location", "lower", "upper"


@dataclass(frozen=True, eq=False, repr=False)
class Breakpoint:
    """The best line with one kink or jump, as `PHRegressionResults.breakpoint` returns it.

    Attributes
    ----------
    kind : str
    verdict : str
        "threshold" if the break beats both a straight line and smooth curves. "inconclusive" if
        it does not beat the line, "smooth" if a smooth curve explains the data as well, and
        "misfit" if it leaves a pattern behind or the break is of the other kind.
    location, lower, upper
        The place, with its profile interval. They mean little unless the verdict is "threshold".
    pvalue : float
        That of a straight line, adjusted for the search.
    slopes : (float, float) or None
        For a kink: before and after it, on the curve's scale.
    step : float or None
        For a jump: its size; under a link, a ratio.
    statement : str
        All this in words.
    """

    kind: str
    verdict: str
    location: Any
    lower: Any
    upper: Any
    pvalue: float
    slopes: tuple[float, float] | None
    step: float | None
    statement: str
    _table: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the numbers in one row, with limits for the slopes or the step.

        Returns
        -------
        pandas.DataFrame
        """
        return self._table.copy()

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.statement}"


def crossing_table(fit: Fit, level: Any, reference: float | None) -> pd.DataFrame:
    """For a level on the scale of `curve`."""
    family, is_ratio = fit.family, reference is not None and bool(fit.family.ratio)
    if not isinstance(level, Real) or not np.isfinite(float(level)):
        raise ValueError(f"level must be one finite number, not {level!r}.")
    with np.errstate(divide="ignore", invalid="ignore"):
        height = float(np.log(float(level)) if is_ratio else family.link(float(level)))
    is_chance = reference is None and (fit.data.is_binary or family.inverse(np.array(99.0)) == 1)
    if not np.isfinite(height) or (is_chance and not 0 < float(level) < 1):
        raise ValueError(
            f"level = {level} is outside what the curve can reach. Give "
            + ("a probability between 0 and 1." if is_chance else "a positive ratio or rate.")
        )
    found = np.reshape(crossings(fit, height, reference), (-1, 4))
    table = _places(fit.data.axis, found[:, :3])
    table.insert(3, "direction", np.array(["down", "up"])[1 * (found[:, 3] > 0)])
    return table


def breakpoint_of(fit: Fit, kind: str) -> Breakpoint:
    """Find it, and put it into words."""
    check_choice(kind, "kind", ("kink", "jump"))
    axis = fit.data.axis
    axis.need_spacing("A breakpoint")
    *places, pvalue, sizes, verdict, other = find_break(fit, kind)
    label = f"{show_level(fit.alpha)} CI "
    at, low, high = (
        axis.show(x, bulk(fit.cells), side) for x, side in zip(places, (0, -1, 1), strict=True)
    )
    place = f"{axis.name} = {at} ({label}{low} to {high})"
    if units := Units.of(axis.name):
        place += ", that is {} = {:.3g} ({:.3g} to {:.3g})".format(
            units.column, *units(np.array(places))
        )
    if kind == "kink":
        names, shown = ["slope_before", "slope_after"], [show_interval(*own) for own in sizes]
        what = f"The {fit.slope_name} changes from {shown[0]} to {shown[1]} at {place}"
    else:
        names, sizes = ["step"], fit.contrast(sizes)
        size = f"a {fit.family.ratio} of {show_ratios(*sizes[0])}"
        size = size if fit.family.ratio else show_interval(*sizes[0])
        what = f"The curve jumps by {size} at {place}"
    bent = f"The curve is not straight ({state_pvalue(pvalue)}), but"
    statement = {
        "threshold": f"{what}. That beats a line ({state_pvalue(pvalue)}) and smooth bends.",
        "smooth": f"{bent} a smooth bend explains "
        f"the data as well as a {kind}, so no threshold is shown. The best {kind} is at {place}.",
        "misfit": f"{bent} one {kind} does not fit it either. The best {kind} is at {place}.",
        "inconclusive": f"No {kind} is shown: a straight line may fit ({state_pvalue(pvalue)}).",
    }[verdict]
    if other:
        statement = f"{bent} a {other} fits it and a {kind} does not. Ask for kind={other!r}."
    table = _places(axis, np.array([places]))
    table.insert(3, "pvalue", pvalue)
    for name, own in zip(names, sizes, strict=True):
        table[[name, f"{name}_lower", f"{name}_upper"]] = own
    location, lower, upper = (table[name].iloc[0] for name in _PLACES)
    first, last = float(sizes[0, 0]), float(sizes[-1, 0])
    slopes, step = ((first, last), None) if kind == "kink" else (None, first)
    return Breakpoint(kind, verdict, location, lower, upper, pvalue, slopes, step, statement, table)


def _places(axis: Axis, places: Floats) -> pd.DataFrame:
    """Locations and limits, also in the column's own units. Only numbers can be infinite."""
    if axis.unit or axis.levels:
        places = np.where(np.isinf(places), np.nan, places)
    table = pd.DataFrame(dict(zip(_PLACES, map(axis.decode, places.T), strict=True)))
    if units := Units.of(axis.name):
        for name, suffix in zip(_PLACES, ("", "_lower", "_upper"), strict=True):
            column = units.column + "_own" * (units.column in (*_PLACES, "direction", "pvalue"))
            table[column + suffix] = units(table[name])
    return table
