"""What the plots of several groups show."""

from dataclasses import replace
from typing import Any

import numpy as np

from phreg.figures import panel as p
from phreg.figures.panel import Layer, Panel
from phreg.regression import sizes
from phreg.regression.data import RegressionData
from phreg.regression.display.panels import (
    View,
    curve_layers,
    mass_layers,
    view_panel,
    with_doses,
    x_range,
    y_range_of,
)
from phreg.regression.groups.fits import GroupFits, group_name
from phreg.report.text import show_level

COLOURS = p.BLUE, p.VERMILION, p.GREEN, p.PURPLE, p.ORANGE, p.SKY
MOST_PANELS = 24
_FAINT, _THIN = "30", "70"  # opacities, as the last digits of a colour


def overlay(groups: GroupFits, shown: list[Any]) -> Panel:
    """The curves at the same covariates: a few in colour with their bands, or many in grey."""
    data, few, layers, ranges = groups.grouped.whole, len(shown) <= len(COLOURS), [], []
    for k, group in enumerate(shown):
        fit = groups.curve(group)
        within = fit.slope.within(*x_range(groups.fitted[group]))
        x, piece = fit.slope.x[within], fit.slope.piece[within]
        curve = sizes.band(fit, x) if few else sizes.Interval(*[fit.level(x)] * 3)
        curve = _as_drawn(data, curve)
        alone = _as_drawn(data, sizes.at_masses(fit)) if few else ()
        ranges.append(y_range_of(fit, np.r_[curve.estimate, *alone], x, *curve[1:]))
        colour = COLOURS[k] if few else p.INK
        own = curve_layers(x, piece, curve, colour + _FAINT, colour)
        bands, lines = own[: len(own) // 2], own[len(own) // 2 :]
        layers += (
            bands
            + [replace(line, label=groups.name(group)) for line in lines]
            + mass_layers(fit.masses, alone, colour)
            if few
            else [Layer("contour", colour + _THIN, line.x, line.y) for line in lines]
        )
    label = data.family.level.format(data.response)
    label += " (adjusted)" * (data.covariates is not None or len(data.absorbed) > 1)
    title = f"{show_level(groups.alpha)} bands" if few else f"All {len(shown):,} groups"
    limits = np.min(ranges) + (np.ptp(ranges) or 1) * np.array([-0.04, 1.04])
    layers.sort(key=lambda layer: layer.mark != "band")
    highest = max(groups.fitted[group].extent[1] for group in shown)
    panel = with_doses(Panel(title, data.axis, label, layers, None, limits), highest)
    return panel.as_ratios() if data.family.on_log_axis else panel


def _as_drawn(data: RegressionData, curve: sizes.Interval) -> sizes.Interval:
    if not data.family.on_log_axis:
        curve = sizes.Interval(*map(data.family.inverse, curve))
    return sizes.Interval(*np.clip(curve, 0, 1)) if data.is_binary else curve


def one_each(groups: GroupFits, shown: list[Any]) -> list[Panel]:
    """Each group's own fit, for shared axes; under a link, as ratios against one x."""
    fits = [groups.fit_of(group) for group in shown]
    middle, views = np.median(np.concatenate([fit.data.x for fit in fits])), []
    for fit in fits:
        nearest = fit.data.x[np.abs(fit.data.x - middle).argmin()]
        reference = middle if fit.has_data_at(middle) else nearest
        views.append(View.of(fit, reference if fit.family.ratio else None))
    y_range = np.quantile([view.y_range for view in views], [0, 1])
    return [view_panel(v, group_name(g), y_range) for v, g in zip(views, shown, strict=True)]
