"""Colours and axes that every figure shares. matplotlib is imported on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from phreg.inputs.axis import Axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
)  # fmt: skip
INK, GREY = "#1A1A1A", "#999999"
LEGEND_ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "borderaxespad": 0,
    "frameon": False,
    "fontsize": "small",
    "columnspacing": 1,
    "handletextpad": 0.4,
}
_MOST_POINTS = 5000


def new_figure(width: float, height: float) -> Figure:
    """Open a figure, measured in inches."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Axes | None) -> Axes:
    """Use the caller's axes, or those of a new figure."""
    return new_figure(6.4, 4).add_subplot() if ax is None else ax


def label(ax: Axes, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Label axes with users' text, which must not be read as mathematics."""
    if x is not None:
        ax.set_xlabel(x, parse_math=False)
    if y is not None:
        ax.set_ylabel(y, parse_math=False)
    if title is not None:
        ax.set_title(title, parse_math=False, loc="left", fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)


def position(axis: Axis, values: Any) -> Any:
    """Positions that matplotlib can draw: it knows dates, but not durations."""
    if isinstance(axis.origin, pd.Timedelta):
        return values + axis.origin / axis.decode_width(1.0)
    return axis.decode(values)


def label_x(ax: Axes, axis: Axis) -> None:
    """Label the horizontal axis with the curve's variable."""
    is_duration = isinstance(axis.origin, pd.Timedelta)
    label(ax, x=f"{axis.name} ({axis.unit}s)" if is_duration else axis.name)
    if isinstance(axis.origin, pd.Timestamp):
        from matplotlib.dates import ConciseDateFormatter

        locator = ax.xaxis.get_major_locator()
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=axis.origin.tz))


def scatter(ax: Axes, x: Any, y: Any, colour: Any = GREY) -> None:
    """Draw the data, thinned evenly when there are too many points to see."""
    step = len(x) // _MOST_POINTS + 1
    colour = colour if isinstance(colour, str) else colour[::step]
    size, opacity = (12, 0.7) if len(x) <= 500 else (5, 0.4)
    ax.scatter(x[::step], y[::step], size, colour, alpha=opacity, lw=0, rasterized=len(x) > 2000)
