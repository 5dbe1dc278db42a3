"""Tables and figures that both density models share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints
from phreg.figures import panel as p
from phreg.figures.draw import draw, new_figure
from phreg.figures.panel import Layer, Panel
from phreg.inputs.axis import Axis
from phreg.inputs.sample import Sample
from phreg.report.summary import Table
from phreg.report.text import show_rows
from phreg.topology import Barcode

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_MODES_LISTED = 12
_CLUSTER_COLOURS = p.BLUE, p.ORANGE, p.GREEN, p.PURPLE, p.SKY
_CONTOUR_SHARES = 0.05, 0.15, 0.3, 0.5, 0.7, 0.9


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


def density_panels(
    sample: Sample,
    axes: Sequence[Floats],
    density: Floats,
    modes: Floats,
    labels: Ints | None,
    title: str,
) -> list[Panel]:
    """A density with its modes; above two dimensions, each pair of columns in its place."""
    values, names, title = sample.values, sample.names, f"Density: {title}"
    limits = view_limits(values, modes)
    if len(names) == 1:
        shown = values[(values >= limits[0, 0]) & (values <= limits[0, 1])]
        counts, edges = np.histogram(shown, _histogram_edges(shown))
        heights = counts / len(values) / np.diff(edges)
        layers = [
            Layer("boxes", p.SILVER, edges[:-1], 0 * heights, edges[1:], heights),
            Layer("line", p.INK, axes[0], density),
            Layer("up", p.VERMILION, modes[:, 0], np.interp(modes[:, 0], axes[0], density)),
        ]
        return [Panel(title, Axis(names[0]), "density", layers, limits[0])]

    rows = values[p.thinned(len(values))]
    clouds = {p.GREY: rows}
    if labels is not None:
        shade = labels[p.thinned(len(values))] % len(_CLUSTER_COLOURS)
        clouds = {_CLUSTER_COLOURS[k]: rows[shade == k] for k in np.unique(shade)}
    panels = []
    for i, j in combinations(range(len(names)), 2):
        layers = [Layer("points", colour, own[:, i], own[:, j]) for colour, own in clouds.items()]
        layers += [*_contours(axes, density), Layer("up", p.VERMILION, modes[:, i], modes[:, j])]
        panels.append(Panel(title * (j == 1), Axis(names[i]), names[j], layers, *limits[[i, j]]))
    return panels


def draw_density(panels: list[Panel], d: int) -> tuple[Figure, Axes]:
    """Draw the panels of a density of d columns, and the last panel beside them."""
    figure = new_figure(9.5, 3.8) if d < 3 else new_figure(2.3 * d + 2.5, 2.3 * d - 2)
    halves, side = figure.add_gridspec(1, 2, width_ratios=[max(d - 1, 1.5), 1]), max(d - 1, 1)
    grid = halves[0].subgridspec(side, side)
    for panel, (i, j) in zip(panels, combinations(range(side + 1), 2), strict=False):
        ax = draw(panel, figure.add_subplot(grid[j - 1, i]))
        ax.xaxis.label.set_visible(j == side)
        ax.yaxis.label.set_visible(i == 0)
    return figure, draw(panels[-1], figure.add_subplot(halves[1]))


def _contours(axes: Sequence[Floats], density: Floats) -> list[Layer]:
    if len(axes) != 2:
        return []
    from contourpy import contour_generator

    trace: Any = contour_generator(axes[0], axes[1], density.T).lines
    lines = [line for share in _CONTOUR_SHARES for line in trace(share * density.max())]
    return [Layer("contour", p.INK, line[:, 0], line[:, 1]) for line in lines]


def _histogram_edges(values: Floats) -> Floats:
    """Bins that are a whole number of rounding steps wide, so that rounding draws no comb."""
    step = float(np.median(np.diff(np.unique(values))))
    wanted = np.ptp(values) / np.clip(2.5 * len(values) ** 0.4, 10, 100)
    width = step * max(round(wanted / step), 1)
    return np.arange(values.min() - step / 2, values.max() + width, width)
