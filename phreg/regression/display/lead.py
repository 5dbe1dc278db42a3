"""The sentences that open a summary, written so that they could go into a paper."""

from functools import partial
from itertools import groupby

import numpy as np

from phreg.regression import sizes
from phreg.regression.curve.support import bulk
from phreg.regression.curve.turns import Turn
from phreg.regression.fit import Fit, Reading
from phreg.regression.multiscale.evidence import Stretch
from phreg.report.text import counted, listed, show_interval, show_level, show_ratios, state_pvalue

_MOST_TURNS_TOLD = 3
_VERBS, _KINDS = {1: "rises", -1: "falls"}, {1: "peak", -1: "valley"}


def lead(fit: Fit, slope: Reading, legs: list[Stretch]) -> str:
    """Where the curve rises and falls, where it turns, and by how much it changes."""
    data, turns = fit.data, fit.all_turns
    subject = fit.family.subject.format(data.response)
    opening = f"{_adjusted(fit)}{subject}"
    opening = opening[0].upper() + opening[1:]
    if len(turns) > _MOST_TURNS_TOLD:
        return f"{opening} rises and falls repeatedly with {data.axis.name}. {_extremes(fit)}"
    if not turns:
        ends = _ends(fit, legs)
        size = f" {state_change(fit, *ends)}."
        if not legs and sizes.change(fit, *ends)[1] <= fit.alpha:
            size = " A trend is hinted at, but the search over all scales allows it to be chance."
        return f"{opening} {_without_turns(fit, slope, legs)}{size}"
    signs = [*(turn.sign for turn in turns), -turns[-1].sign]
    verbs = ", then ".join(_VERBS[sign] for sign in signs)
    pvalue = state_pvalue(max(turn.pvalue for turn in turns))
    places = [
        f"a {_KINDS[turn.sign]} at {_place(fit, turn, k == 0)}" for k, turn in enumerate(turns)
    ]
    start, end = _ends(fit, legs)
    stops = [start, *(turn.location for turn in turns), end]
    names = [_show(fit, start), *(f"the {_KINDS[turn.sign]}" for turn in turns), _show(fit, end)]
    # The drawn curve may smooth a short leg away, and then has no size for it.
    drawn = np.diff(fit.level(np.array(stops))) * signs > 0
    changes = [
        f"{'by ' * (not fit.family.ratio)}{_size(fit, stops[k], stops[k + 1], False)} "
        f"from {'there' if k and drawn[k - 1] else names[k]} to {names[k + 1]}"
        for k in np.flatnonzero(drawn)
    ]
    amount = f"The {fit.family.ratio} is" if fit.family.ratio else "It changes"
    told = f"{opening} {verbs} with {data.axis.name} ({pvalue}). It has {listed(places)}."
    return told + f" {amount} {listed(changes)}." * bool(changes) + _out_of_order(fit, slope, legs)


def state_change(fit: Fit, a: float, b: float) -> str:
    """Say how much the curve changes between two points."""
    amount = f"the {fit.family.ratio} is" if fit.family.ratio else "the mean changes by"
    return f"From {_show(fit, a)} to {_show(fit, b)} {amount} {_size(fit, a, b, True)}"


def state_turns(signs: list[int]) -> str:
    """Count the peaks and valleys in words."""
    counts = [counted(signs.count(sign), kind) for sign, kind in _KINDS.items() if sign in signs]
    return f"at least {listed(counts)}" if signs else "no peak or valley is shown"


def _adjusted(fit: Fit) -> str:
    data = fit.data
    names = [*data.adjusted_for, *(factor.name for factor in data.absorbed)]
    return f"Adjusted for {listed(names) if len(names) <= 4 else 'the covariates'}, " * bool(names)


def _without_turns(fit: Fit, slope: Reading, legs: list[Stretch]) -> str:
    name, pvalue = fit.data.axis.name, state_pvalue(slope.pvalue)
    if not legs:
        return f"is not shown to rise or fall with {name} ({pvalue})."
    sign = legs[0].sign
    if opposed := [own for own in slope.stretches if own.sign != sign]:
        return (
            f"both rises and falls with {name}, but which comes first is not shown: it "
            f"{_VERBS[sign]} somewhere {_between(fit, legs)}, and {_VERBS[-sign]} somewhere "
            f"{_between(fit, opposed)}."
        )
    where = f", most clearly {_between(fit, legs)}" * is_located(fit, legs[0].lower, legs[-1].upper)
    return f"{_VERBS[sign]} with {name} ({pvalue}){where}; no {_VERBS[-sign][:-1]} is shown."


def _out_of_order(fit: Fit, slope: Reading, legs: list[Stretch]) -> str:
    """Findings that are no leg, as each overlaps its opposite and so proves no further turn."""
    found = [
        f"{_VERBS[own.sign]} somewhere {_between(fit, [own])}"
        for own in slope.stretches
        if not any(
            leg.sign == own.sign and leg.lower <= own.upper and own.lower <= leg.upper
            for leg in legs
        )
    ]
    return f" It also {listed(found)}, but that proves no further turn." if found else ""


def is_located(fit: Fit, lower: float, upper: float) -> bool:
    """Whether a stretch leaves out enough of the rows to say where something happens."""
    cells = fit.cells
    outside = cells.count[(cells.upper < lower) | (cells.lower > upper)]
    return bool(outside.sum() > 0.1 * cells.count.sum())


def _between(fit: Fit, stretches: list[Stretch]) -> str:
    show = partial(fit.data.axis.show, span=bulk(fit.cells))
    return f"between {show(stretches[0].lower, side=-1)} and {show(stretches[-1].upper, side=1)}"


def _extremes(fit: Fit) -> str:
    peak, valley = fit.foremost_turn(1), fit.foremost_turn(-1)
    assert peak and valley  # noqa: PT018
    return (
        f"It has {state_turns(fit.turn_signs())}, with the highest peak at "
        f"{_place(fit, peak, True)} and the lowest valley at {_place(fit, valley, False)}. "
        f"{state_change(fit, valley.location, peak.location)}."
    )


def _ends(fit: Fit, legs: list[Stretch]) -> tuple[float, float]:
    """x's 5th and 95th percentiles, or further out if an outer leg's best evidence lies there."""
    x, runs = fit.sorted_x, [list(run) for _, run in groupby(legs, lambda leg: leg.sign)]
    before = (
        x.searchsorted(min(runs[0][::-1], key=_weakness).upper, "right") / len(x) if legs else 1
    )
    after = 1 - x.searchsorted(min(runs[-1], key=_weakness).lower) / len(x) if legs else 1
    shares = min(0.05, before / 2), 1 - min(0.05, after / 2)
    start, end = fit.typical_x(shares)
    if fit.family.ratio:  # beyond the end cells' means the outcome may hardly vary
        informed = x[(x >= fit.cells.x[0]) & (x <= fit.cells.x[-1])]
        start, end = max(start, informed.min()), min(end, informed.max())
    inside = start < end and all(start < turn.location < end for turn in fit.all_turns)
    return (start, end) if inside else fit.extent


def _weakness(leg: Stretch) -> float:
    return max(leg.pvalue, 0.001)


def _size(fit: Fit, a: float, b: float, labelled: bool) -> str:
    estimate, lower, upper = (float(fit.contrast(own)[0]) for own in sizes.change(fit, a, b)[0])
    label = f"{show_level(fit.alpha)} CI " * labelled
    return (show_ratios if fit.family.ratio else show_interval)(estimate, lower, upper, label)


def _place(fit: Fit, turn: Turn, labelled: bool) -> str:
    span = min(np.ptp(fit.extent), 20 * (turn.upper - turn.lower))
    at, lower, upper = (
        fit.data.axis.show(x, span, s) for x, s in zip(turn[1:4], (0, -1, 1), strict=True)
    )
    return f"{at} ({f'{show_level(fit.alpha)} CI ' * labelled}{lower} to {upper})"


def _show(fit: Fit, x: float) -> str:
    return fit.data.axis.show(x, bulk(fit.cells))
