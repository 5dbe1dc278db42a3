"""What the plots of a curve show."""

from collections.abc import Callable, Iterable
from dataclasses import astuple, replace
from typing import Any, NamedTuple

import numpy as np

from phreg._arrays import Floats, Ints, run_starts
from phreg.figures import panel as p
from phreg.figures.panel import Layer, Panel
from phreg.inputs.axis import Axis
from phreg.inputs.options import check_choice
from phreg.inputs.units import ControlAxis
from phreg.regression import sizes
from phreg.regression.curve.spline import Line
from phreg.regression.curve.support import bulk
from phreg.regression.fit import Fit, Region
from phreg.regression.multiscale.evidence import Stretch
from phreg.report.text import counted, show_level
from phreg.smoothing.cells import Cells, Rows

# A strip's sign, its colour, and how far below the data it lies, as a share of their range.
_STRIPS = (1, p.BLUE, 0.06), (-1, p.VERMILION, 0.1)
_STRIP_HEIGHT = 0.028
_CROWD, _MOST_POINTS = 600, 2000
_MOST_BINS, _ROWS_PER_BIN = 30, 25
# The outermost 200th of the rows is left off an axis if it would lengthen it by a quarter.
_TAIL, _LONG_TAIL = 0.005, 0.25


def panels(fit: Fit) -> dict[str, Panel]:
    """The three panels of a fit, from the top down."""
    return {"fit": fit_panel(fit), "derivative": slope_panel(fit), "barcode": barcode_panel(fit)}


class View(NamedTuple):
    """A fit's points, curve and band within the x that are shown.

    Heights are on the link's scale less `zero`, or else on the response's. `n_off` counts the rows
    that lie beyond each axis.
    """

    fit: Fit
    reference: float | None
    zero: float
    x: Floats
    y: Floats
    grid: Floats
    piece: Ints
    curve: sizes.Interval
    at_masses: list[Floats]
    y_range: Floats
    n_off: tuple[int, int]
    line: Line | None
    scale: Callable[[Floats], Floats]

    @classmethod
    def of(
        cls,
        fit: Fit,
        reference: float | None = None,
        on_response: bool = False,
        points: bool = True,
        line: Line | None = None,
    ) -> "View":
        """On a link's scale the reference is by default the median of x."""
        if reference is None and fit.family.ratio and not on_response:
            reference = float(fit.typical_x(0.5))
        level = line or fit.level
        scale: Any = fit.family.inverse if on_response else np.asarray
        zero = 0.0 if reference is None else float(level(np.array([reference]))[0])
        lowest, highest = x_range(fit)
        x, y = shown_points(fit) if points else np.empty((2, 0))
        within = fit.slope.within(lowest, highest)
        grid, piece = fit.slope.x[within], fit.slope.piece[within]
        more = np.r_[[] if reference is None else reference, [] if line is None else line.knots]
        more = more[(more > grid[0]) & (more < grid[-1]) & ~np.isin(more, fit.masses)]
        grid, piece = np.union1d(grid, more), piece[grid.searchsorted(np.union1d(grid, more))]
        curve = sizes.Interval(*[fit.level(grid) - zero] * 3)
        if fit.has_sizes:
            curve = sizes.Interval(*map(scale, sizes.band(fit, grid, reference, line)))
        kept = (x >= lowest) & (x <= highest)
        x, y = x[kept], scale(y[kept] - zero)
        alone = list(map(scale, sizes.at_masses(fit, reference, line)))
        heights = np.r_[_trimmed(np.sort(y)) if len(y) else [], curve.estimate, *alone]
        y_range = y_range_of(fit, heights, grid, *curve[1:])
        beyond = np.sum((fit.data.x < lowest) | (fit.data.x > highest)) * points
        n_off = int(beyond), int(np.sum((y < y_range[0]) | (y > y_range[1])))
        return cls(
            fit, reference, zero, x, y, grid, piece, curve, alone, y_range, n_off, line, scale
        )


def fit_panel(
    fit: Fit,
    reference: float | None = None,
    scale: str = "link",
    points: bool = True,
    line: Line | None = None,
) -> Panel:
    """The panel of one fit on its own axes."""
    check_choice(scale, "scale", ("link", "response"))
    check_choice(points, "points", (False, True))
    on_response = scale == "response" and fit.family.linked
    if on_response and reference is not None:
        raise ValueError("A reference gives ratios, and not the response. Leave it or scale out.")
    view = View.of(fit, reference, on_response, points, line)
    return view_panel(view, "Fit" if line is None else "Constrained fit", view.y_range)


def view_panel(view: View, title: str, y_range: Floats) -> Panel:
    """The data and the curve with its band and turns, over strips that mark the evidence."""
    fit, shown, is_crowded = view.fit, p.thinned(len(view.x), _MOST_POINTS), len(view.x) > _CROWD
    band, fill = f"{show_level(fit.alpha)} band", p.SKY + "80" if is_crowded else p.PALE_SKY
    layers = curve_layers(view.grid, view.piece, view.curve, fill, p.INK, band)
    layers = layers[0 if fit.has_sizes else len(layers) // 2 :]
    n_bands = sum(layer.mark == "band" for layer in layers)
    if view.reference is not None:
        layers.insert(n_bands, p.zero_rule("level"))
    if len(view.x):  # a crowd goes behind the band
        rows = Layer("points", "#B3B3B3" if is_crowded else p.GREY, view.x[shown], view.y[shown])
        layers.insert(0 if is_crowded else n_bands, rows)
    evidence = fit.legs() if fit.all_turns else fit.read_slope().stretches
    marks, limits = strips(evidence, ("rises", "falls"), x_range(fit), y_range)
    layers += marks + mass_layers(fit.masses, view.at_masses, p.INK)
    for sign, name in ((1, "peak"), (-1, "valley")):
        if places := [turn[1:4] for turn in fit.all_turns if turn.sign == sign]:
            at, left, right = np.transpose(places)
            y = view.scale((view.line or fit.level)(at) - view.zero)
            layers.append(Layer("intervals", p.GREEN, left, y, right))
            layers.append(Layer("up" if sign > 0 else "down", p.GREEN, at, y, label=name))

    data, are_ratios = fit.data, bool(fit.family.ratio) and view.reference is not None
    label = fit.family.level.format(data.response) + " per unit exposure" * (
        data.exposure is not None
    )
    label += " (adjusted)" * (data.covariates is not None or bool(data.absorbed))
    if view.reference is not None:
        against = data.axis.show(view.reference, bulk(fit.cells))
        label = f"{fit.family.ratio or label} against {against}"
    x_note, y_note = (f"{counted(n, 'point')} off the axis" * (n > 0) for n in view.n_off)
    label += f"\n({y_note})" * bool(y_note)
    panel = Panel(f"{title}: {fit.read_slope().verdict}", data.axis, label, layers, None, limits)
    panel = with_doses(replace(panel, note=x_note), fit.extent[1])
    return panel.as_ratios() if are_ratios else panel


def with_doses(panel: Panel, highest: float) -> Panel:
    """Log doses with a control are labelled by the doses themselves."""
    if not isinstance(axis := panel.axis, ControlAxis):
        return panel
    return replace(panel, axis=Axis(axis.column), x_ticks=axis.ticks(highest))


def curve_layers(
    x: Floats, piece: Ints, curve: sizes.Interval, fill: str, colour: str, label: str = ""
) -> list[Layer]:
    """A labelled band for each piece of the grid, and then as many lines."""
    runs = _runs(piece)
    bands = [Layer("band", fill, x[k], curve.lower[k], None, curve.upper[k], label) for k in runs]
    return bands + [Layer("line", colour, x[k], curve.estimate[k]) for k in runs]


def mass_layers(masses: Floats, heights: Iterable[Floats], colour: str) -> list[Layer]:
    """Each point mass of x as a point, on a line that spans its limits."""
    if not len(masses):
        return []
    estimate, lower, upper = heights
    lines = zip(np.c_[masses, masses], np.c_[lower, upper], strict=True)
    return [
        *(Layer("line", colour, *line) for line in lines),
        Layer("dots", colour, masses, estimate),
    ]


def strips(
    stretches: list[Stretch], names: tuple[str, str], x_range: Region, y_range: Floats
) -> tuple[list[Layer], Floats]:
    """Strips under a range of y for the upward and downward stretches, and limits that hold all."""
    layers, height = [], np.ptp(y_range) or 1
    for name, (sign, colour, depth) in zip(names, _STRIPS, strict=True):
        own = np.clip([stretch[1:3] for stretch in stretches if stretch.sign == sign], *x_range)
        if len(own):
            floor = np.full(len(own), y_range[0] - depth * height)
            ceiling = floor + _STRIP_HEIGHT * height
            layers.append(Layer("boxes", colour, own[:, 0], floor, own[:, 1], ceiling, name))
    return layers, y_range[0] + height * np.array([-0.12, 1.04])


def x_range(fit: Fit) -> tuple[float, float]:
    """The x that are shown: all but any long thin tail, and every turn's interval."""
    ends = np.r_[_trimmed(fit.sorted_x), *(turn[2:4] for turn in fit.all_turns)]
    return (ends.min(), ends.max()) if fit.slope.within(*ends[:2]).sum() > 2 else fit.extent


def _trimmed(ordered: Floats) -> Floats:
    k = int(_TAIL * len(ordered))
    ends = ordered[[0, k, -1 - k, -1]]
    long = np.diff(ends)[::2] > _LONG_TAIL * (ends[2] - ends[1])
    return np.where(long & (ends[2] > ends[1]), ends[1:3], ends[::3])


def y_range_of(fit: Fit, heights: Floats, x: Floats, lower: Floats, upper: Floats) -> Floats:
    """Some heights and a band. Beyond the middle nine tenths of the rows it adds only so much."""
    first, last = np.quantile(
        fit.cells.x, [0.05, 0.95], weights=fit.cells.count, method="inverted_cdf"
    )
    central = (x >= first) & (x <= last)
    bottom, top = np.nanquantile(np.r_[heights, lower[central], upper[central]], [0, 1])
    room = _LONG_TAIL * (top - bottom)
    whole = np.nanquantile(np.r_[heights, lower, upper], [0, 1])
    return np.clip(whole, bottom - room, top + room)


def shown_points(fit: Fit) -> tuple[Floats, Floats]:
    """The adjusted rows; for a binary response or under a link, their binned means."""
    data, cells = fit.data, fit.cells
    if not fit.family.ratio and ((data.y != data.y.min()) & (data.y != data.y.max())).any():
        return data.x, fit.adjusted_y()
    size = np.clip(cells.count.sum() // _ROWS_PER_BIN, 8, _MOST_BINS)
    starts = run_starts(cells.midrank * size // cells.count.sum())
    bins = Cells.cut(Rows(cells.x, cells.y, cells.weight), starts)
    return bins.x, bins.y + fit.mean


def slope_panel(fit: Fit) -> Panel:
    """The slope inside its band."""
    within, layers = fit.slope.within(*x_range(fit)), [p.zero_rule("level")]
    x, piece, slope, margin = (column[within] for column in astuple(fit.slope))
    lower, upper = slope - margin, slope + margin
    for k in _runs(piece):
        if fit.method != "paper":
            layers.insert(0, Layer("band", p.PALE_SKY, x[k], lower[k], None, upper[k]))
        layers.append(Layer("line", p.INK, x[k], slope[k]))
    title = f"Smoothed slope, with its {show_level(fit.alpha)} band"
    if fit.method == "paper":
        title = "Nadaraya-Watson derivative"
    ends = y_range_of(fit, np.r_[0, slope], x, lower, upper)
    limits = ends[0] + (np.ptp(ends) or 1) * np.array([-0.05, 1.05])
    return with_doses(
        Panel(title, fit.data.axis, fit.slope_name, layers, None, limits), fit.extent[1]
    )


def barcode_panel(fit: Fit) -> Panel:
    """The certified barcode; for the paper's method, the barcode against a line at zero."""
    if fit.has_sizes:
        return fit.certified_barcode().panel()
    bars = fit.barcode().panel()
    return replace(bars, title="Barcode of the slope", layers=[*bars.layers, p.zero_rule("place")])


def _runs(piece: Ints) -> list[Ints]:
    """The points of a grid, split at the gaps in x."""
    return np.split(np.arange(len(piece)), run_starts(piece)[1:])
