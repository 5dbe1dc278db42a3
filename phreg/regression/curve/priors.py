"""Gaussian priors on the bends of a broken line, and how the cell means weigh them.

Each prior says where along x the curve bends most, whether neighbouring bends are alike, and how
large they are. A straight line has no prior.
"""

import numpy as np

from phreg._arrays import Floats
from phreg.regression.covariance.moments import Whitening, diagonal, root_of

# The constants of this file are set by benchmarks/accuracy.py and sizes.py.
_SIZES = np.geomspace(0.5, 1e12, 30)  # the prior variance of the plainest bend, over its noise's
_TILTS, _BUMPS, _BUMP_WIDTH, _FLOOR, _LENGTHS = (3, 7), 10, 0.07, 0.03, (2.0, 0.25, 0.1)
_LOCAL_ODDS = 0.5  # of all the tilts, and half those of the bumps, against each other prior
_SIZE_POWER, _SCALE_DF = 0.1, 15


def priors_on(knots: Floats, x: Floats, all_kinds: bool) -> tuple[Floats, Floats]:
    """Factors of the covariance of the changes of slope at the inner knots, and their odds."""
    inner, width = knots[1:-1], (knots[2:] - knots[:-2]) / np.ptp(knots)
    rank, order = np.linspace(0, 1, len(knots))[1:-1], np.arange(len(x))
    reach = max(len(x) / 12, 0.5) * np.array([[-1], [1]])
    around = np.clip(np.interp(inner, x, order) + reach, 0, order[-1])
    spacing = np.diff(np.interp(around, order, x), axis=0)[0] / np.diff(around, axis=0)[0]
    # A curve that is as rough in log x as others are in x bends like this where x is geometric.
    with_density = (spacing / spacing.min()) ** -1.5

    shapes = [np.ones(len(inner)), with_density]
    if not all_kinds:
        return np.diag(np.sqrt(width) * with_density)[None], np.ones(1)
    odds, smooth = [1.0, 1.0], []
    tilts = [np.exp(-rate * side) for rate in _TILTS for side in (rank, 1 - rank)]
    centres = (np.arange(_BUMPS)[:, None] + 0.5) / _BUMPS
    bumps = _FLOOR + np.exp(-(((rank - centres) / _BUMP_WIDTH) ** 2) / 2)
    for place, shape in zip(((inner - knots[0]) / np.ptp(knots), rank), shapes, strict=True):
        offset = place[:, None] - np.linspace(-0.3, 1.3, len(inner))
        smooth += [(width * shape)[:, None] * np.exp(-((offset / k) ** 2)) for k in _LENGTHS]
    shapes += [*tilts, *(bumps * np.sqrt(with_density))]
    odds += [_LOCAL_ODDS / len(tilts)] * len(tilts) + [_LOCAL_ODDS / _BUMPS * 2] * _BUMPS
    rough = [np.diag(np.sqrt(width) * shape) for shape in shapes]
    return np.array(rough + smooth), np.array(odds + [1.0] * len(smooth))


class Posterior:
    """Of the heights at the `knots`, given cell means with a `basis` and a `noise`."""

    def __init__(
        self, knots: Floats, basis: Floats, noise: Floats, priors: tuple[Floats, Floats]
    ) -> None:
        t = (knots - knots[len(knots) // 2]) / np.ptp(knots)
        line, hinges = np.c_[np.ones(len(t)), t], np.abs(t[:, None] - t[1:-1]) / 2
        self._unit = np.sqrt(diagonal(noise).min())
        self._whiten = Whitening(noise / self._unit**2)
        self._design = self._whiten(basis)
        self._on_line = line @ np.linalg.pinv(self._design @ line)
        self._hinges = hinges - self._on_line @ (self._design @ hinges)
        self._bends, (factors, self._odds) = self._design @ self._hinges, priors
        self._information = self._bends.T @ self._bends
        # In each prior's own directions, both it and the information are diagonal.
        strength, directions = np.linalg.eigh(factors.mT @ self._information @ factors)
        top = strength[:, -1:] + 1e-300
        self._directions = factors @ directions / np.sqrt(top[:, None])
        # By prior, size and direction.
        self._variance = 1 / (1 / _SIZES[:, None] + (strength / top).clip(0)[:, None])

    def means(self, y: Floats) -> Floats:
        """For many curves, one a column."""
        loads, chance, _ = self._weigh(y)
        bends = np.sum(self._directions @ (loads * (self._variance.mT @ chance)), axis=0)
        return self._on_line @ self._whiten(y) + self._unit * self._hinges @ bends

    def weights_and_bias(self, y: Floats) -> tuple[Floats, Floats]:
        """For one curve: the matrix that takes y to its mean, and a factor of what that misses."""
        loads, chance, scale = (own[..., 0] for own in self._weigh(y[:, None]))
        directions, variance, hinges = self._directions, self._variance, self._hinges
        within = np.sum((directions * (chance[:, None] @ variance)) @ directions.mT, axis=0)
        means = ((variance * loads[:, None]) @ directions.mT).reshape(chance.size, -1)
        apart = (means - chance.ravel() @ means) * np.sqrt(chance.reshape(-1, 1))
        bias = np.sum(chance * scale) * (within - within @ self._information @ within)
        weights = self._whiten.after(self._on_line + hinges @ within @ self._bends.T)
        return weights, self._unit * root_of(hinges @ (bias + apart.T @ apart) @ hinges.T)

    def _weigh(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Each direction's load; and each prior and size's chance, and scale of the noise."""
        y = self._whiten(y) / self._unit
        y -= self._design @ (self._on_line @ y)
        loads = self._directions.mT @ (self._bends.T @ y)
        # Means that are rougher than their rows imply may be noisier, and not a rough curve.
        squares = np.square(y).sum(axis=0) + _SCALE_DF - self._variance @ loads**2
        df = len(y) - 2 + _SCALE_DF
        scale = np.maximum(squares / df, 1)
        prior = np.log(self._odds[:, None] * _SIZES**_SIZE_POWER)
        prior += np.log(self._variance / _SIZES[:, None]).sum(axis=2) / 2
        evidence = prior[..., None] - (squares / scale + df * np.log(scale)) / 2
        chance = np.exp(np.maximum(evidence - evidence.max(axis=(0, 1)), -200))  # else it is slow
        return loads, chance / chance.sum(axis=(0, 1)), scale
