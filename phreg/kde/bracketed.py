"""The default method: the least loss among bandwidths near a plug-in pilot."""

import numpy as np

from phreg._arrays import Floats, sort_with_order, unsorted
from phreg.kde.loss import Loss
from phreg.smoothing.kde import BinnedKDE, Centres
from phreg.smoothing.plug_in import plug_in_matrix, sheather_jones
from phreg.smoothing.tally import Tally
from phreg.smoothing.ties import SMOOTH_IN_STEPS, in_point_mass, spread_ties

_MULTIPLES = 1.25 ** (np.arange(-4, 5) / 4)
AS_GOOD = 0.25
_FEWEST_PILOT_ROWS = 8
_MOST_GAPS = 10


def bracket(tally: Tally) -> tuple[Centres, Floats, Floats, Floats]:
    """The kernels' centres and matrix, each candidate as a multiple of it, and their losses."""
    pilot = pilot_matrix(tally)
    centres = Centres.of(tally, pilot)
    losses = losses_at(centres, pilot, _MULTIPLES)
    good = np.flatnonzero(losses <= losses.min() + AS_GOOD)
    chosen = _MULTIPLES[min(good[::-1], key=lambda k: abs(k - len(_MULTIPLES) // 2))]
    return centres, pilot * chosen**2, _MULTIPLES / chosen, losses


def losses_at(centres: Centres, matrix: Floats, multiples: Floats) -> Floats:
    """The loss, with unsquared lifetimes, at multiples of a bandwidth."""
    binned = BinnedKDE.of(centres, matrix, multiples.max())
    return np.array([Loss().of(binned.density(multiple)) for multiple in multiples])


def pilot_matrix(tally: Tally) -> Floats:
    """A plug-in bandwidth that neither rounding nor a point mass can collapse."""
    sample, domain = tally.resampled(), tally.domain
    d = sample.shape[1]
    usual = sample[~np.any([in_point_mass(column) for column in sample.T], axis=0)]
    if len(usual) < _FEWEST_PILOT_ROWS or (np.ptp(usual, axis=0) == 0).any():
        usual = sample
    points, steps = spread_ties(usual)
    if d == 1 and not domain.is_open:
        matrix = np.array([[sheather_jones(points[:, 0], domain) ** 2]])
    else:
        points = np.column_stack([_narrow_gaps(column) for column in points.T])
        matrix = (
            np.array([[sheather_jones(points[:, 0]) ** 2]]) if d == 1 else plug_in_matrix(points)
        )
    matrix *= (len(sample) / tally.size) ** (2 / (d + 4))
    sd = np.sqrt(matrix.diagonal())
    conditional_variance = sd**2 / np.linalg.inv(matrix / np.outer(sd, sd)).diagonal()
    matrix += np.diag(np.maximum((SMOOTH_IN_STEPS * steps) ** 2 - conditional_variance, 0))
    # Beyond a quarter of the domain a kernel is all but flat, and its images would not suffice.
    narrowing = np.minimum(domain.length / 4 / _MULTIPLES[-1] / np.sqrt(matrix.diagonal()), 1)
    return matrix * np.outer(narrowing, narrowing)


def _narrow_gaps(column: Floats) -> Floats:
    """Bring far clusters in: their distance says nothing of the detail within them."""
    ordered, order = sort_with_order(np.ascontiguousarray(column))
    gaps = np.diff(ordered)
    first = len(gaps) - min(_MOST_GAPS, len(gaps) // 8)
    widest = np.argpartition(gaps, first - 1)[first:]
    filled = np.delete(gaps, widest).sum()
    if not (gaps[widest] > filled).any():
        return column
    gaps[widest] = np.minimum(gaps[widest], filled)
    return unsorted(np.append(0, gaps.cumsum()), order)
