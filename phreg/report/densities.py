"""Tables and figures that both density models share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints
from phreg._language import spelled
from phreg.figures import panel as p
from phreg.figures.draw import draw, new_figure
from phreg.figures.panel import Layer, Panel
from phreg.inputs.sample import Sample
from phreg.report.summary import Table
from phreg.report.text import listed, show_rows
from phreg.smoothing.domain import Domain
from phreg.smoothing.robust import quantiles
from phreg.topology import Barcode

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_MODES_LISTED = 12
_CLUSTER_COLOURS = p.BLUE, p.ORANGE, p.GREEN, p.PURPLE, p.SKY
_TALLEST_OVER_BINS = 1.5  # a smooth top may pass the tallest bin, but not by half
_CONTOUR_SHARES = 0.05, 0.15, 0.3, 0.5, 0.7, 0.9


class Modes(NamedTuple):
    """The modes from the highest down, and the position among them of each row's, or -1."""

    location: Floats
    lower: Floats
    upper: Floats
    height: Floats
    prominence: Floats
    labels: Ints


def as_array(sample: Sample, places: Floats) -> Any:
    """Points in the user's terms."""
    if not any(axis.unit for axis in sample.axes):
        return places
    return np.array([list(column) for column in sample.decode(places)], object).T


def located_barcode(
    sample: Sample,
    birth: Floats,
    death: Floats,
    significant: Bools,
    birth_place: Floats,
    death_place: Floats,
) -> Barcode:
    """Build the barcode of a density from bars and their (k, d) locations."""
    d = birth_place.shape[1]
    locations = {
        f"x{k + 1 if d > 1 else ''}_{end}": column
        for end, place in (("birth", birth_place), ("death", death_place))
        for k, column in enumerate(sample.decode(place))
    }
    return Barcode.from_bars(birth, death, significant, locations, "density")


def mode_frame(sample: Sample, modes: Modes) -> pd.DataFrame:
    """One row a mode. A column named like a measure, such as height, gets a suffix."""
    size, mass = (
        np.bincount(modes.labels + 1, own, len(modes.height) + 1)
        for own in (sample.counts, _mass(sample))
    )
    measures = {"height": modes.height, "prominence": modes.prominence}
    measures |= {"size": size[1:].astype(int), "share": mass[1:] / mass.sum()}
    for name, *ends in zip(sample.names, *map(sample.decode, modes[1:3]), strict=True):
        prefix = f"{name}_" * (len(sample.names) > 1)
        measures |= {f"{prefix}lower": ends[0], f"{prefix}upper": ends[1]}
    names = [f"{name}_location" if name in measures else name for name in sample.names]
    columns = dict(enumerate([*sample.decode(modes.location), *measures.values()]))
    table = pd.DataFrame(columns, pd.RangeIndex(len(modes.height), name="mode"))
    return table.set_axis([*names, *measures], axis=1)


def _mass(sample: Sample) -> Floats | None:
    """Each row's, unless all are alike."""
    if sample.weights is None:
        return sample.counts
    return sample.weights if sample.counts is None else sample.weights * sample.counts


def sample_facts(sample: Sample, domain: Domain) -> dict[str, str]:
    """The head of a summary."""
    rows = show_rows(sample.nobs, int((~sample.kept).sum()))
    facts = {"Columns": ", ".join(sample.names), "Observations": rows}
    if sample.weights is not None:
        mass = sample.weights * (1 if sample.counts is None else sample.counts)
        facts["Effective size"] = f"{mass.sum() ** 2 / (mass @ sample.weights):,.0f}"
    if periods := [
        axis.show_width(length)
        for axis, length, circular in zip(sample.axes, domain.length, domain.circular, strict=True)
        if circular
    ]:
        facts["Period"] = ", ".join(periods)
    return facts


def bounds_note(sample: Sample, domain: Domain) -> str:
    """A sentence on each column's bounds, to follow another."""
    notes = []
    for k, axis in enumerate(sample.axes):
        ends = [e for e in (domain.lower[k], domain.upper[k]) if np.isfinite(e)]
        if ends and not domain.circular[k]:
            shown = listed([f"{e:g}" if axis.unit is None else axis.show(e, 1) for e in ends])
            no_bounds = spelled("(-inf, inf)", "c(-Inf, Inf)")
            why = f", as many rows lie near that and none beyond; bounds={no_bounds} lifts it"
            notes.append(
                f" {axis.name} is bounded at {shown}{why * np.isnan(sample.bounds[k, 0]).item()}."
            )
    return "".join(notes)


def mode_tables(sample: Sample, modes: Modes, first: int) -> list[Table]:
    """The summary's table of modes, if there are any, numbered from `first`."""
    spans, frame, rows = np.diff(view_limits(sample.values))[:, 0], mode_frame(sample, modes), []
    shares = frame.iloc[:, len(sample.names) + 3]
    for k, share in enumerate(shares):
        rows.append([str(k + first)])
        for axis, span, *places in zip(
            sample.axes, spans, *(own[k] for own in modes[:3]), strict=True
        ):
            rows[-1].append(axis.show(places[0], span))
            if len(spans) == 1 and np.isfinite(places[1]):
                rows[-1] += [axis.show(places[1], span, -1), axis.show(places[2], span, 1)]
        rows[-1] += [f"{modes.height[k]:.3g}", f"{modes.prominence[k]:.3g}", f"{share:.1%}"]
    interval = ["from", "to"] * (len(spans) == 1 and bool(np.isfinite(modes.lower).all()))
    headers = ["Mode", *frame.columns[: len(spans)], *interval, "height", "prominence", "share"]
    rest = spelled(".to_frame()", "tidy()")
    return [Table.of_first(_MOST_MODES_LISTED, rows, headers, rest)] if rows else []


def cut_tables(sample: Sample, cuts: Floats) -> list[Table]:
    """The summary's table of the cuts between modes, if there are any."""
    span, show = float(np.ptp(view_limits(sample.values)[0])), sample.axes[0].show
    rows = [
        [
            "valley",
            *(
                show(x, span, side) if np.isfinite(x) else ""
                for x, side in zip(own, (0, -1, 1), strict=True)
            ),
        ]
        for own in cuts
    ]
    headers, rest = ["Cut", "at", "from", "to"], spelled(".cuts()", "cuts()")
    return [Table.of_first(_MOST_MODES_LISTED, rows, headers, rest)] if rows else []


def with_cuts(panel: Panel, domain: Domain, cuts: Floats) -> Panel:
    """Add a rule at each cut, with its interval along the floor."""
    assert panel.x_limits is not None
    at = replace(domain, seam=panel.x_limits[:1]).cut(cuts[:, :1])
    lower, upper = (cuts[:, 1:] - cuts[:, :1] + at).clip(*panel.x_limits).T
    layers = [Layer("place", p.BLUE, own) for own in at]
    if np.isfinite(lower).all():
        layers.append(Layer("intervals", p.BLUE, lower, 0 * lower, upper, label="cut"))
    return replace(panel, layers=panel.layers + layers)


def view_limits(values: Floats, modes: Floats | None = None) -> Floats:
    """For each column, a range that shows the bulk and the modes but no far outliers."""
    lower, upper = np.transpose([quantiles(column, 0.05, 0.95) for column in values.T])
    reach = np.where(upper > lower, 1.5 * (upper - lower), np.inf)
    near = np.where((values >= lower - reach) & (values <= upper + reach), values, lower)
    shown = near if modes is None else np.vstack((near, modes))
    margin = 0.08 * np.ptp(shown, axis=0)
    return np.column_stack((shown.min(axis=0) - margin, shown.max(axis=0) + margin))


def shown_limits(sample: Sample, domain: Domain, modes: Floats) -> Floats:
    """`view_limits` within any bounds; for a circle, the turn cut where rows are sparsest."""
    limits = view_limits(sample.values, modes).clip(domain.lower[:, None], domain.upper[:, None])
    for k in np.flatnonzero(domain.circular):
        turn = domain.limits[k]
        limits[k] = turn - domain.length[k] * (turn.mean() > domain.upper[k] - domain.length[k] / 4)
    return limits


def density_panels(
    sample: Sample,
    domain: Domain,
    axes: Sequence[Floats],
    density: Floats,
    found: Modes,
    title: str,
    labels: Ints | None = None,
) -> list[Panel]:
    """A density with its modes; above two dimensions, each pair of columns in its place."""
    limits, title = shown_limits(sample, domain, found.location), f"Density: {title}"
    view = replace(domain, seam=limits[:, 0])
    values, modes = view.cut(sample.values), view.cut(found.location)
    axes, density = _turned(view, axes, density)
    if len(sample.axes) == 1:
        x, at, reach = axes[0], modes[:, 0], np.hstack(found[1:3]) - found.location
        height, within = np.interp(at, x, density), (x >= limits[0, 0]) & (x <= limits[0, 1])
        bins = _histogram(sample, values[:, 0], limits[0])
        # The spike at a point mass is cut off, or it would flatten all else.
        ceiling = _TALLEST_OVER_BINS * bins.columns["y_end"].max()
        height = height.clip(max=ceiling)
        layers = [bins, Layer("line", p.INK, x[within], density[within].clip(max=ceiling))]
        if len(at) and np.isfinite(reach).all():
            lower, upper = (modes + reach).clip(*limits[0]).T
            layers.append(Layer("intervals", p.VERMILION, lower, height, upper))
        layers.append(Layer("up", p.VERMILION, at, height))
        return [
            Panel(
                title,
                sample.axes[0],
                "density",
                layers,
                limits[0],
                x_ticks=_clock(sample, domain, 0, limits),
            )
        ]

    names = [
        a.name + f" ({a.unit}s from {a.show(0, 1)})" if a.unit else a.name for a in sample.axes
    ]
    rows = values[p.thinned(len(values))]
    clouds = {p.GREY: rows}
    if labels is not None:
        shade = labels[p.thinned(len(values))] % len(_CLUSTER_COLOURS)
        clouds = {_CLUSTER_COLOURS[k]: rows[shade == k] for k in np.unique(shade)}
    panels = []
    for i, j in combinations(range(len(names)), 2):
        layers = [Layer("points", colour, own[:, i], own[:, j]) for colour, own in clouds.items()]
        layers += [*_contours(axes, density), Layer("up", p.VERMILION, modes[:, i], modes[:, j])]
        panel = Panel(title * (j == 1), sample.axes[i], names[j], layers, *limits[[i, j]])
        panels.append(replace(panel, x_ticks=_clock(sample, domain, i, limits)))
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


def _clock(sample: Sample, domain: Domain, k: int, limits: Floats) -> dict[float, str] | None:
    """Ticks that name a circular column's own values, wherever it was cut."""
    if not domain.circular[k] or sample.axes[k].unit:
        return None
    period, lowest = domain.length[k], domain.lower[k]
    step = period / next((parts for parts in (8, 6, 7, 5) if period % parts == 0), 8)
    at = step * np.arange(np.ceil(limits[k, 0] / step), limits[k, 1] / step)
    turns = np.floor((at - lowest) / period + 1e-9)
    return {
        float(x): f"{own:z.4g}" for x, own in zip(at, (at - turns * period).round(9), strict=True)
    }


def _turned(view: Domain, axes: Sequence[Floats], density: Floats) -> tuple[list[Floats], Floats]:
    """A grid's circular axes, brought into the turn that is shown and continued to its ends."""
    turned: list[Any] = list(axes)
    for k in np.flatnonzero(view.circular[: len(axes)]).tolist():
        start, period = float(view.seam[k]), float(view.length[k])
        x, order = np.unique(start + (axes[k] - start) % period, return_index=True)
        turned[k] = np.r_[x[-1] - period, x, x[0] + period]
        density = np.take(density, [order[-1], *order, order[0]], axis=k)
    return turned, density


def _contours(axes: Sequence[Floats], density: Floats) -> list[Layer]:
    if len(axes) != 2:
        return []
    from contourpy import contour_generator

    trace: Any = contour_generator(axes[0], axes[1], density.T).lines
    lines = [line for share in _CONTOUR_SHARES for line in trace(share * density.max())]
    return [Layer("contour", p.INK, line[:, 0], line[:, 1]) for line in lines]


def _histogram(sample: Sample, values: Floats, limits: Floats) -> Layer:
    """Bins that are a whole number of rounding steps wide, so that rounding draws no comb."""
    shown = np.unique(values[(values >= limits[0]) & (values <= limits[1])])
    step = quantiles(np.diff(shown), 0.5)[0] if len(shown) > 1 else np.ptp(limits) / 10
    wanted = np.ptp(shown) / np.clip(2.5 * sample.nobs**0.4, 10, 100)
    width = step * max(round(wanted / step), 1)
    edges = np.arange(shown[0] - step / 2, shown[-1] + width, width)
    total = len(values) if (mass := _mass(sample)) is None else mass.sum()
    heights = (
        np.histogram(values, len(edges) - 1, (edges[0], edges[-1]), weights=mass)[0] / total / width
    )
    return Layer("boxes", p.SILVER, edges[:-1], 0 * heights, edges[1:], heights)
