"""What the plots of a curve show."""

from dataclasses import replace

import numpy as np

from phreg._arrays import Floats, Ints, run_starts
from phreg.figures import panel as p
from phreg.figures.panel import Layer, Panel
from phreg.regression.fit import Fit
from phreg.report.text import show_level
from phreg.smoothing.cells import Cells, Rows

# A strip's label, its colour, and how far below the data it lies, as a share of their range.
_STRIPS = {1: ("rises", p.BLUE, 0.06), -1: ("falls", p.VERMILION, 0.1)}
_STRIP_HEIGHT = 0.028
_MOST_BINS, _ROWS_PER_BIN = 30, 25


def panels(fit: Fit) -> dict[str, Panel]:
    """The three panels of a fit, from the top down."""
    return {"fit": fit_panel(fit), "derivative": slope_panel(fit), "barcode": barcode_panel(fit)}


def fit_panel(
    fit: Fit, title: str = "Fit", y_range: Floats | None = None, reference: float | None = None
) -> Panel:
    """The data and the curve with its turns, over strips that mark the evidence of slope.

    Under a link it shows ratios against the `reference`, by default the median of x.
    """
    data, slope, (x, y) = fit.data, fit.slope, shown_points(fit)
    reference = float(np.median(data.x)) if reference is None else reference
    zero = origin(fit, reference)
    y, shown, level = y - zero, p.thinned(len(y)), fit.level(slope.x) - zero
    layers = [Layer("points", p.GREY, x[shown], y[shown])]
    layers += [Layer("line", p.INK, slope.x[piece], level[piece]) for piece in _pieces(fit)]

    reading = fit.read_slope()
    bottom, top = np.quantile(np.r_[y, level], [0, 1]) if y_range is None else y_range
    for sign, (name, colour, depth) in _STRIPS.items():
        if own := [(s.lower, s.upper) for s in reading.stretches if s.sign == sign]:
            lower, upper = np.transpose(own)
            floor = np.full(len(own), bottom - depth * (top - bottom))
            ceiling = floor + _STRIP_HEIGHT * (top - bottom)
            layers.append(Layer("boxes", colour, lower, floor, upper, ceiling, name))

    turns = fit.turns()
    for sign, name in ((1, "peak"), (-1, "valley")):
        if places := [(t.location, t.lower, t.upper) for t in turns if t.sign == sign]:
            location, lower, upper = np.transpose(places)
            height = fit.level(location) - zero
            layers.append(Layer("intervals", p.GREEN, lower, height, upper))
            layers.append(
                Layer("up" if sign > 0 else "down", p.GREEN, location, height, label=name)
            )
    title = f"{title}: {reading.verdict}"
    if not fit.link.ratio:
        adjusted = " (adjusted)" * (data.covariates is not None or bool(data.absorbed))
        return Panel(title, data.axis, data.response + adjusted, layers)
    layers.insert(0, p.zero_rule("level"))
    ratios = [replace(own, y=_ratio(own.y), y_end=_ratio(own.y_end)) for own in layers]
    label = f"{fit.link.ratio} against {data.axis.show(reference, np.ptp(fit.extent))}"
    return Panel(title, data.axis, label, ratios, log_y=True)


def origin(fit: Fit, reference: float) -> float:
    """The level that ratios are taken against; there is none without a link."""
    return float(fit.level(np.clip([reference], *fit.extent))[0]) if fit.link.ratio else 0.0


def shown_points(fit: Fit) -> tuple[Floats, Floats]:
    """The adjusted rows; for a binary response or under a link, their binned means."""
    data, cells = fit.data, fit.curve_cells
    if not fit.link.ratio and ((data.y != data.y.min()) & (data.y != data.y.max())).any():
        return data.x, fit.adjusted_y()
    size = np.clip(cells.count.sum() // _ROWS_PER_BIN, 8, _MOST_BINS)
    starts = run_starts(cells.midrank * size // cells.count.sum())
    bins = Cells.cut(Rows(cells.x, cells.y, cells.weight), starts)
    return bins.x, bins.y + fit.mean


def slope_panel(fit: Fit) -> Panel:
    """The slope inside its band."""
    slope, layers = fit.slope, [p.zero_rule("level")]
    for piece in _pieces(fit):
        x, estimate, margin = slope.x[piece], slope.slope[piece], slope.half_width[piece]
        if np.isfinite(margin).all():
            layers.insert(
                0, Layer("band", p.PALE_SKY, x, estimate - margin, None, estimate + margin)
            )
        layers.append(Layer("line", p.INK, x, estimate))
    title = f"Slope, with its simultaneous {show_level(fit.alpha)} band"
    if fit.method == "paper":
        title = "Nadaraya-Watson derivative"
    return Panel(title, fit.data.axis, fit.slope_name, layers)


def barcode_panel(fit: Fit) -> Panel:
    """The barcode against a line at zero slope."""
    bars = fit.barcode().panel()
    return replace(bars, title="Barcode of the slope", layers=[*bars.layers, p.zero_rule("place")])


def _ratio(difference: Floats | None) -> Floats | None:
    return None if difference is None else np.exp(difference.clip(-30, 30))


def _pieces(fit: Fit) -> list[Ints]:
    """The points of the slope's grid, split at the gaps in x."""
    return np.split(np.arange(len(fit.slope.x)), run_starts(fit.slope.piece)[1:])
