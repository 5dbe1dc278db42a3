"""The figures of a regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from phreg._arrays import Floats
from phreg.report import plots
from phreg.report.text import show_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from phreg.regression.results import PHRegressionResults

_EVERYWHERE = -np.inf, np.inf
_STRIPS = {1: ("rises", plots.BLUE, 0.05), -1: ("falls", plots.VERMILION, 0.015)}
_MARKERS = {1: ("peak", "^"), -1: ("valley", "v")}


def overview(result: PHRegressionResults) -> Figure:
    """Stack the fit, the slope and the barcode."""
    figure = plots.new_figure(6.8, 7.6)
    top, middle, bottom = figure.subplots(3, height_ratios=[3, 2, 1.1])
    fit(result, top)
    derivative(result, middle)
    middle.sharex(top)
    barcode(result, bottom)
    return figure


def fit(result: PHRegressionResults, ax: Axes | None) -> Axes:
    """Draw the fit as a panel of its own."""
    ax = plots.axes_or_new(ax)
    draw_fit(result, ax, "Fit")
    make_room_for_strips(ax)
    if entries := legend_entries(ax):
        ax.legend(entries.values(), entries, ncols=4, **plots.LEGEND_ABOVE)
    return ax


def draw_fit(result: PHRegressionResults, ax: Axes, title: str) -> None:
    """Draw the data and the curve over strips that mark the evidence of rise and fall."""
    data = result._data
    plots.scatter(ax, plots.position(data.axis, data.x), result._adjusted_y)
    for x, level in _pieces(result, result._level(result._curve.x)):
        ax.plot(x, level, color=plots.INK, lw=1.6)
    verdict, _, stretches = result._read_slope(_EVERYWHERE)
    for sign, lower, upper, _ in stretches:
        name, colour, height = _STRIPS[sign]
        ends = plots.position(data.axis, np.array([lower, upper]))
        ax.axvspan(ends[0], ends[1], height, height + 0.025, color=colour, lw=0, label=name)
    for sign, *places, _ in result._turns(_EVERYWHERE):
        name, marker = _MARKERS[sign]
        level = result._level(np.array(places[:1]))
        x = plots.position(data.axis, np.array(places))
        ax.plot(x[1:], [level[0]] * 2, "|-", color=plots.GREEN, lw=1.4, ms=7)
        ax.plot(x[:1], level, marker, mfc=plots.GREEN, mec="white", ms=10, label=name)
    adjusted = "" if data.covariates is None else " (adjusted)"
    plots.label(ax, y=data.response + adjusted, title=f"{title}: {verdict}")
    plots.label_x(ax, data.axis)


def make_room_for_strips(ax: Axes) -> None:
    """Extend the vertical axis below the data."""
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - 0.07 * (top - bottom), top)


def legend_entries(*axes: Axes) -> dict[str, Any]:
    """One handle for each distinct label."""
    return {
        name: handle
        for ax in axes
        for handle, name in zip(*ax.get_legend_handles_labels(), strict=True)
    }


def derivative(result: PHRegressionResults, ax: Axes | None) -> Axes:
    """Draw the slope inside its band."""
    ax, curve = plots.axes_or_new(ax), result._curve
    ax.axhline(0, color=plots.GREY, lw=0.8, ls="--")
    for x, slope, margin in _pieces(result, curve.slope, curve.half_width):
        ax.fill_between(x, slope - margin, slope + margin, color=plots.SKY, alpha=0.35, lw=0)
        ax.plot(x, slope, color=plots.INK, lw=1.6)
    title = f"Slope, with its simultaneous {show_level(result.alpha)} band"
    if result.method == "paper":
        title = "Nadaraya-Watson derivative"
    plots.label(ax, y=result._slope_name, title=title)
    plots.label_x(ax, result._data.axis)
    return ax


def barcode(result: PHRegressionResults, ax: Axes | None) -> Axes:
    """Draw the barcode against a line at zero slope."""
    ax = result.barcode().plot(plots.axes_or_new(ax))
    ax.axvline(0, color=plots.GREY, lw=0.8, ls="--")
    plots.label(ax, title="Barcode of the slope")
    return ax


def _pieces(result: PHRegressionResults, *values: Floats) -> list[tuple[Any, ...]]:
    """Split values on the slope's grid wherever the ground is empty."""
    curve = result._curve
    x = plots.position(result._data.axis, curve.x)
    masks = [curve.piece == piece for piece in np.unique(curve.piece)]
    return [(x[mask], *(column[mask] for column in values)) for mask in masks]
