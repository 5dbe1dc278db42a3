"""The modes of a density estimate: those of the sample, measured on the estimate."""

import numpy as np

from phreg._arrays import Floats
from phreg.inputs.sample import Sample
from phreg.kde.bumps import ALPHA, Bumps
from phreg.modes.default import find_modes
from phreg.modes.found import label_rest_by_nearest, no_intervals
from phreg.report.densities import Modes
from phreg.smoothing.kde import Centres, log_density
from phreg.smoothing.tally import Tally


def shared_modes(
    sample: Sample, tally: Tally, centres: Centres, matrix: Floats
) -> tuple[Modes, Bumps]:
    """The modes of `DensityModes`, as one bandwidth cannot count modes at two scales.

    Each marks the highest bump in its basin, or adds one of no length if it was smoothed away.
    """
    from scipy.spatial import KDTree

    domain = centres.domain
    found, bumps = find_modes(sample, tally, ALPHA), Bumps.of(centres, matrix)
    places, sd = found.birth_place[: found.n_modes], np.sqrt(matrix.diagonal())
    height = np.exp(log_density(places, centres, matrix))
    rows = slice(None, None, len(sample.values) // 5000 + 1)
    anchors = domain.cut(np.vstack((places, sample.values[rows]))) / sd
    nearest = KDTree(anchors).query(domain.cut(bumps.birth_place) / sd)[1]
    basin = np.r_[: found.n_modes, found.labels[rows]][nearest]
    lost = np.setdiff1d(np.arange(found.n_modes), basin)
    own = np.unique(np.r_[basin, lost], return_index=True)[1]
    bumps = Bumps(
        np.r_[bumps.birth, height[lost]],
        np.r_[bumps.death, height[lost]],
        np.isin(np.arange(len(basin) + len(lost)), own),
        np.vstack((bumps.birth_place, places[lost])),
        np.vstack((bumps.death_place, places[lost])),
    )
    order, prominence = np.argsort(-height, kind="stable"), np.maximum(height - bumps.death[own], 0)
    labels = np.argsort(order)[found.labels]
    intervals = found.lower[order], found.upper[order]
    return Modes(places[order], *intervals, height[order], prominence[order], labels), bumps


def modes_among(bumps: Bumps, sample: Sample, matrix: Floats) -> Modes:
    """The bumps that stand out at this one bandwidth; a row goes to the nearest."""
    shown, sd = bumps.significant, np.sqrt(matrix.diagonal())
    places, height = bumps.birth_place[shown], bumps.birth[shown]
    labels = label_rest_by_nearest(np.full(len(sample.values), -1), sample.values / sd, places / sd)
    prominence, intervals = height - bumps.death[shown], no_intervals(*places.shape)
    return Modes(places, **intervals, height=height, prominence=prominence, labels=labels)
