"""Tables and figures that both density models share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints
from phreg.inputs.axis import Axis
from phreg.inputs.sample import Sample
from phreg.report import plots
from phreg.report.summary import Table
from phreg.report.text import show_rows
from phreg.topology import Barcode

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_MODES_LISTED = 12
_CLUSTER_COLOURS = np.array([plots.BLUE, plots.ORANGE, plots.GREEN, plots.PURPLE, plots.SKY])


def located_barcode(
    birth: Floats, death: Floats, significant: Bools, birth_place: Floats, death_place: Floats
) -> Barcode:
    """Build the barcode of a density from bars and their (k, d) locations."""
    d = birth_place.shape[1]
    locations = {
        f"x{k + 1 if d > 1 else ''}_{end}": place[:, k]
        for end, place in (("birth", birth_place), ("death", death_place))
        for k in range(d)
    }
    return Barcode.from_bars(birth, death, significant, locations, "density")


def mode_frame(sample: Sample, locations: Floats, measures: dict[str, Any]) -> pd.DataFrame:
    """One row a mode. A column named like a measure, such as height, gets a suffix."""
    names = [f"{name}_location" if name in measures else name for name in sample.names]
    table = pd.concat([pd.DataFrame(locations, columns=names), pd.DataFrame(measures)], axis=1)
    return table.rename_axis("mode")


def sample_facts(sample: Sample) -> dict[str, str]:
    """The head of a summary."""
    rows = show_rows(len(sample.values), int((~sample.kept).sum()))
    return {"Columns": ", ".join(sample.names), "Observations": rows}


def mode_tables(sample: Sample, modes: pd.DataFrame, first: int) -> list[Table]:
    """The summary's table of modes, if there are any, numbered from `first`."""
    d, spans = len(sample.names), np.diff(view_limits(sample.values))[:, 0]
    rows = [
        [
            str(mode + first),
            *(Axis("").show(value, span) for value, span in zip(values[:d], spans, strict=True)),
            *(f"{v:,}" if isinstance(v, int) else f"{v:.3g}" for v in values[d:]),
        ]
        for mode, *values in modes.itertuples()
    ]
    headers = ["Mode", *modes.columns]
    return [Table.of_first(_MOST_MODES_LISTED, rows, headers, "see .to_frame()")] if rows else []


def view_limits(values: Floats, modes: Floats | None = None) -> Floats:
    """For each column, a range that shows the bulk and the modes but no far outliers."""
    lower, upper = np.quantile(values, [0.05, 0.95], axis=0)
    reach = np.where(upper > lower, 1.5 * (upper - lower), np.inf)
    near = np.where((values >= lower - reach) & (values <= upper + reach), values, lower)
    shown = near if modes is None else np.vstack((near, modes))
    margin = 0.08 * np.ptp(shown, axis=0)
    return np.column_stack((shown.min(axis=0) - margin, shown.max(axis=0) + margin))


def density_beside(
    sample: Sample,
    axes: Sequence[Floats],
    density: Floats,
    modes: Floats,
    labels: Ints | None,
    title: str,
) -> tuple[Figure, Axes]:
    """Draw a density with its modes, and return empty axes beside it.

    Above two dimensions, pairs of columns are drawn in place of the density.
    """
    values, names, d = sample.values, sample.names, len(sample.names)
    limits = view_limits(values, modes)
    figure = plots.new_figure(9.5, 3.8) if d < 3 else plots.new_figure(2.3 * d + 2.5, 2.3 * d - 2)
    halves = figure.add_gridspec(1, 2, width_ratios=[max(d - 1, 1.5), 1])
    left, right = halves[0], halves[1]
    marker: dict[str, Any] = {
        "ls": "",
        "marker": "^",
        "mfc": plots.VERMILION,
        "mec": "white",
        "ms": 10,
    }
    if d == 1:
        ax = figure.add_subplot(left)
        shown = values[(values >= limits[0, 0]) & (values <= limits[0, 1])]
        counts, edges = np.histogram(shown, _histogram_edges(shown))
        ax.stairs(counts / len(values) / np.diff(edges), edges, fill=True, color="0.87")
        ax.plot(axes[0], density, color=plots.INK, lw=1.6)
        ax.plot(modes[:, 0], np.interp(modes[:, 0], axes[0], density), **marker)
        ax.set_xlim(*limits[0])
        plots.label(ax, names[0], "density", f"Density: {title}")
        return figure, figure.add_subplot(right)

    colour = plots.GREY if labels is None else _CLUSTER_COLOURS[labels % len(_CLUSTER_COLOURS)]
    grid = left.subgridspec(d - 1, d - 1)
    for i, j in combinations(range(d), 2):
        ax = figure.add_subplot(grid[j - 1, i])
        plots.scatter(ax, values[:, i], values[:, j], colour)
        if len(axes) == 2:
            levels = density.max() * np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.9])
            ax.contour(*axes, density.T, levels, colors=plots.INK, linewidths=0.7)
        ax.plot(modes[:, i], modes[:, j], **marker)
        ax.set(xlim=limits[i], ylim=limits[j])
        heading = f"Density: {title}" if j == 1 else None
        plots.label(ax, names[i] if j == d - 1 else None, None if i else names[j], heading)
    return figure, figure.add_subplot(right)


def _histogram_edges(values: Floats) -> Floats:
    """Bins that are a whole number of rounding steps wide, so that rounding draws no comb."""
    step = float(np.median(np.diff(np.unique(values))))
    wanted = np.ptp(values) / np.clip(2.5 * len(values) ** 0.4, 10, 100)
    width = step * max(round(wanted / step), 1)
    return np.arange(values.min() - step / 2, values.max() + width, width)


def draw_barcode(barcode: Barcode, ax: Axes) -> None:
    """Draw a density's barcode as a panel."""
    plots.label(barcode.plot(ax), title="Barcode")
