"""The default method for several columns: the significant peaks of every scale."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from phreg._arrays import Floats, Ints
from phreg.modes.collect import collect_modes
from phreg.modes.found import Found, label_rest_by_nearest
from phreg.modes.ladder import Scale, ladder
from phreg.modes.line import find_modes_on_line
from phreg.modes.projections import clusters_in_projections
from phreg.smoothing.robust import robust_correlation, robust_spread
from phreg.smoothing.tally import Points, Tally
from phreg.smoothing.ties import SMOOTH_IN_STEPS

_MOST_ROWS_FOR_UNITS, _ALPHA_FOR_UNITS = 20_000, 0.07  # lenient, as it claims no mode
_THIN_DIRECTION = 0.03
_TOP_SHARE = 0.85


class _Top(NamedTuple):
    scale: Scale
    location: Floats
    height: float
    interval: Floats


def find_modes_in_space(tally: Tally, sample: Floats, alpha: float) -> Found:
    """Count and locate the modes and label the sample's rows, with P(too many) at most alpha."""
    centre, basis, points, finest, periods = standardised(tally)
    scales = list(ladder(points, finest, periods))
    inverse, volume = np.linalg.inv(basis), abs(np.linalg.det(basis))
    clusters = [] if periods.any() else clusters_in_projections(points, finest, alpha)
    seeds, separate_from = collect_modes(scales, points, clusters, alpha)
    label = partial(_label, scales[separate_from.max()], seeds)

    # Each mode, and each lesser bar around it, is measured at the scale that suits its cluster.
    d, sizes = (
        sample.shape[1],
        np.bincount(label((tally.values - centre) @ inverse), tally.mass, len(seeds)),
    )
    tops = [
        _describe(scales[first:], seeds, mode, max(1.25 * size ** (4 / (d + 4)), 8), alpha)
        for mode, (first, size) in enumerate(zip(separate_from, sizes, strict=True))
    ]
    heights, major, minor = np.array([top.height for top in tops]), [], []
    for mode, (scale, location, height, _) in enumerate(tops):
        saddle = np.array([_saddle(scale, seeds, heights, mode)])
        death, place = _measure(scale, saddle)
        major.append(([height], np.minimum(death, height), [location], place))
        ends = [_measure(scale, cells) for cells in _minor_bars(scale, seeds, mode)]
        minor.append((ends[0][0], ends[1][0], ends[0][1], ends[1][1]))
    birth, death, birth_place, death_place = map(np.concatenate, zip(*major, *minor, strict=True))

    shown = min((top.scale for top in tops), key=lambda scale: scale.lattice.cell.prod())
    axes = zip(shown.lattice.axes, basis.diagonal(), centre, strict=True)
    upright = np.count_nonzero(basis) == d
    return Found(
        birth=birth / volume,
        death=death / volume,
        birth_place=birth_place @ basis + centre,
        death_place=death_place @ basis + centre,
        n_modes=len(seeds),
        labels=label((sample - centre) @ inverse),
        axes=[axis * unit + origin for axis, unit, origin in axes] if upright else (),
        density=shown.counts.reshape(shown.lattice.shape) * shown.to_density / volume,
        lower=np.array([(top.interval @ basis).min(axis=0) for top in tops]) + centre,
        upper=np.array([(top.interval @ basis).max(axis=0) for top in tops]) + centre,
    )


def standardised(tally: Tally) -> tuple[Floats, Floats, Points, Floats, Floats]:
    """A centre and a basis (one vector a row); in them, the sample, finest scales and periods."""
    spread, domain = tally.spread(), tally.domain
    points, steps = spread.values, spread.steps
    centre, d = np.median(points, axis=0), points.shape[1]
    points, basis = points - centre, np.diag([robust_spread(column) for column in points.T])
    finest = np.zeros(1)
    if d > 1:
        # Nearly collinear columns are turned, or the grid could not see across their thin side.
        strength, directions = np.linalg.eigh(robust_correlation(points))
        if 1e-10 < strength[0] < _THIN_DIRECTION and not domain.circular.any():
            basis = directions.T @ basis
        units = [_spread_within_modes(column) for column in (points @ np.linalg.inv(basis)).T]
        basis = basis * np.array(units)[:, None]
        # Finer than the rounding, neighbouring cells on a diagonal would fall apart.
        finest = SMOOTH_IN_STEPS * np.linalg.norm(steps[:, None] * np.linalg.inv(basis), axis=0)
    standard = spread._replace(values=np.asfortranarray(points @ np.linalg.inv(basis)))
    periods = np.divide(domain.length, basis.diagonal(), np.zeros(d), where=domain.circular)
    return centre, basis, standard, finest, periods


def _spread_within_modes(column: Floats) -> float:
    """Far-apart clusters would otherwise squeeze each other into a few cells."""
    column = np.sort(column)[:: len(column) // _MOST_ROWS_FOR_UNITS + 1]
    found = find_modes_on_line(Tally.of_rows(column[:, None]), column, _ALPHA_FOR_UNITS)
    overall = robust_spread(column)
    within = robust_spread(column - found.birth_place[found.labels, 0])
    return float(np.clip(within, overall / 1000, overall))


def _label(scale: Scale, seeds: Floats, rows: Floats) -> Ints:
    if len(seeds) == 1:
        return np.zeros(len(rows), int)
    territory, cells = (
        scale.territory_of_cells(scale.lattice.nearest(seeds)),
        scale.lattice.nearest(rows),
    )
    known = np.flatnonzero((territory >= 0) & (scale.counts > 1))
    anchors = np.vstack((seeds, scale.lattice.positions(known)))
    labels = np.where(cells >= 0, territory[cells], -1)
    return label_rest_by_nearest(labels, rows, anchors, np.r_[: len(seeds), territory[known]])


def _describe(
    scales: list[Scale], seeds: Floats, mode: int, least_count: float, alpha: float
) -> _Top:
    """The finest scale at which a mode holds enough rows, and the mode as seen at it."""
    chosen = None
    for scale in scales:
        own = scale.territory_of_cells(scale.lattice.nearest(seeds)) == mode
        if not own.any():
            continue
        if chosen is not None and scale.counts[own].max() < least_count:
            break
        chosen = scale, own
    if chosen is None:
        chosen = (
            scales[0],
            np.arange(len(scales[0].counts)) == scales[0].lattice.nearest(seeds)[mode],
        )
    scale, own = chosen
    summit = int(np.argmax(scale.counts * own))
    height = float(scale.counts[summit])
    level = max(min(_TOP_SHARE * height, height - 2 * np.sqrt(height)), height / 2)
    top = np.flatnonzero(own & (scale.counts >= level))
    location = np.average(_around(scale, summit, top), 0, scale.counts[top] - level + 1e-9)
    cell = scale.lattice.nearest(location[None])[0]
    if cell < 0 or scale.counts[cell] < 0.3 * height:  # a curved top's centroid lies off it
        location = scale.lattice.positions(np.array([summit]))[0]
    # Its interval holds the cells that are not clearly lower; a count's root has the sd 1/2.
    as_high = np.sqrt(scale.counts) >= np.sqrt(height) + ndtri(alpha / 2) / np.sqrt(2)
    cells, half = _around(scale, summit, np.flatnonzero(own & as_high)), scale.lattice.cell / 2
    interval = np.vstack((cells - half, cells + half, location))
    return _Top(scale, location, height * scale.to_density, interval)


def _around(scale: Scale, summit: int, cells: Ints) -> Floats:
    """The cells' positions, on a circle in the turn that is centred on the summit."""
    lattice = scale.lattice
    centre, periods = lattice.positions(np.array([summit])), lattice.cell * lattice.turns
    offsets = lattice.positions(cells) - centre
    return centre + offsets - periods * np.round(offsets / np.where(periods > 0, periods, np.inf))


def _saddle(scale: Scale, seeds: Floats, heights: Floats, mode: int) -> int:
    """The cell where a mode first connects to a higher one."""
    tree = scale.tree
    owners = tree.territories(tree.basin[scale.lattice.nearest(seeds)])[tree.meetings]
    rank = np.argsort(np.argsort(-heights, kind="stable"))
    group = np.arange(len(seeds))
    for k in np.flatnonzero(owners[:, 0] != owners[:, 1]):
        group[group == group[owners[k, 0]]] = group[owners[k, 1]]
        if rank[group == group[mode]].min() < rank[mode]:
            return int(tree.saddles[k])
    return int(tree.death[0])


def _minor_bars(scale: Scale, seeds: Floats, mode: int) -> tuple[Ints, Ints]:
    """The cells of birth and death of the bars in a mode's territory, other than its highest."""
    tree = scale.tree
    owner = scale.territory_of_cells(scale.lattice.nearest(seeds))[tree.birth]
    minor = np.flatnonzero(owner == mode)[1:]
    minor = minor[scale.counts[tree.birth[minor]] > scale.counts[tree.death[minor]]]
    return tree.birth[minor], tree.death[minor]


def _measure(scale: Scale, cells: Ints) -> tuple[Floats, Floats]:
    """The density at some cells, which is zero where it was negligible, and their positions."""
    density = scale.counts[cells] * scale.to_density * (scale.tree.basin[cells] >= 0)
    return density, scale.lattice.positions(cells)
