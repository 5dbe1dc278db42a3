"""What the plots of a curve show."""

from dataclasses import replace

import numpy as np

from phreg._arrays import Floats, Ints, run_starts
from phreg.figures import panel as p
from phreg.figures.panel import Layer, Panel
from phreg.regression.fit import Fit
from phreg.report.text import show_level

# A strip's label, its colour, and how far below the data it lies, as a share of their range.
_STRIPS = {1: ("rises", p.BLUE, 0.06), -1: ("falls", p.VERMILION, 0.1)}
_STRIP_HEIGHT = 0.028


def panels(fit: Fit) -> dict[str, Panel]:
    """The three panels of a fit, from the top down."""
    return {"fit": fit_panel(fit), "derivative": slope_panel(fit), "barcode": barcode_panel(fit)}


def fit_panel(fit: Fit, title: str = "Fit", y_range: Floats | None = None) -> Panel:
    """The data and the curve with its turns, over strips that mark the evidence of slope."""
    data, y, slope = fit.data, fit.adjusted_y, fit.slope
    shown, level = p.thinned(len(y)), fit.level(slope.x)
    layers = [Layer("points", p.GREY, data.x[shown], y[shown])]
    layers += [Layer("line", p.INK, slope.x[piece], level[piece]) for piece in _pieces(fit)]

    reading = fit.read_slope()
    bottom, top = (y.min(), y.max()) if y_range is None else y_range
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
            height = fit.level(location)
            layers.append(Layer("intervals", p.GREEN, lower, height, upper))
            layers.append(
                Layer("up" if sign > 0 else "down", p.GREEN, location, height, label=name)
            )
    adjusted = "" if data.covariates is None else " (adjusted)"
    return Panel(f"{title}: {reading.verdict}", data.axis, data.response + adjusted, layers)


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


def _pieces(fit: Fit) -> list[Ints]:
    """The points of the slope's grid, split at the gaps in x."""
    return np.split(np.arange(len(fit.slope.x)), run_starts(fit.slope.piece)[1:])
