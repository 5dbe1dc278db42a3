"""The default method, whose modes both density models report."""

from dataclasses import replace

import numpy as np

from phreg._arrays import Floats, Ints
from phreg.inputs.sample import Sample
from phreg.modes.found import Found
from phreg.modes.line import find_modes_on_line
from phreg.modes.multiscale import find_modes_in_space
from phreg.smoothing.tally import Tally

_CLEARLY_COMMONER = 3  # standard errors


def find_modes(sample: Sample, tally: Tally, alpha: float) -> Found:
    """Count, locate and label the modes, with P(too many) at most alpha."""
    rows, domain = tally.domain.cut(sample.values), tally.domain
    if rows.shape[1] == 1:
        found = find_modes_on_line(tally, rows[:, 0], alpha)
    else:
        found = find_modes_in_space(tally, rows, alpha)
    places, k = domain.shown(found.birth_place.copy()), found.n_modes
    before, after = found.birth_place[:k] - found.lower, found.upper - found.birth_place[:k]
    lower, upper = places[:k] - before, places[:k] + after
    for j, column in enumerate(domain.shown(tally.values).T):
        if not domain.circular[j]:
            for own in (places[:k, j], lower[:, j], upper[:, j]):
                own[:] = own.clip(domain.lower[j], domain.upper[j])
        if _is_discrete(column, tally.count):
            gaps = column[:, None] - places[:k, j]
            if domain.circular[j]:
                gaps -= domain.length[j] * np.round(gaps / domain.length[j])
            nearest = np.abs(gaps).argmin(axis=0)
            if rows.shape[1] == 1:
                nearest = _commonest(tally, rows[:, 0], found, gaps, nearest)
            turns = column[nearest] - gaps[nearest, range(k)] - places[:k, j]
            places[:k, j], lower[:, j], upper[:, j] = (
                column[nearest],
                lower[:, j] + turns,
                upper[:, j] + turns,
            )
    cuts = found.cuts
    if cuts is not None:  # on a circle the limits move with the location, and may wrap
        cuts = cuts - cuts[:, :1] + domain.shown(cuts[:, :1].copy()) if domain.circular[0] else cuts
        cuts = cuts[np.argsort(cuts[:, 0])]
    return replace(
        found,
        cuts=cuts,
        birth_place=places,
        death_place=domain.shown(found.death_place),
        lower=np.minimum(lower, places[:k]),
        upper=np.maximum(upper, places[:k]),
    )


def _commonest(tally: Tally, rows: Floats, found: Found, gaps: Floats, nearest: Ints) -> Ints:
    """Move each mode to a clearly commoner value in its basin, if its interval reaches that.

    Smoothing a spike with a skewed tail, as of years of schooling, puts the top beside it.
    """
    values, k = tally.values[:, 0], found.n_modes
    basin, step = np.full(len(values), -1), np.gradient(values)[:, None]
    basin[values.searchsorted(rows, "right") - 1] = found.labels
    below, above = ((end - found.birth_place[:k]).T for end in (found.lower, found.upper))
    reached = (basin[:, None] == np.arange(k)) & (gaps > below - step) & (gaps < above + step)
    best = np.where(reached, tally.mass[:, None], 0).argmax(axis=0)
    lead = tally.mass[best] - tally.mass[nearest]
    clear = lead > _CLEARLY_COMMONER * np.sqrt(tally.variance[best] + tally.variance[nearest])
    return np.where(clear & reached.any(axis=0), best, nearest)


def _is_discrete(column: Floats, count: Floats) -> bool:
    """Whether the values that occur do so twice on average, so that a mode should lie on one."""
    return bool(2 * len(np.unique(column)) <= count.sum())
