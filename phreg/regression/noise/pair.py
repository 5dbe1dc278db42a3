"""The noise of one group's cell means less another's."""

import numpy as np
from scipy.sparse import csr_array

from phreg._arrays import Floats, Ints
from phreg.regression.noise.base import (
    Contrasts,
    Noise,
    Studentiser,
    as_matrix,
    at_least,
    diagonal,
    products,
    quadratic_forms,
)
from phreg.regression.noise.clustered import ClusteredNoise


class PairNoise(Studentiser):
    """Each group keeps its own model, and the two are independent unless they share clusters.

    The attributes are those of a `Noise`.
    """

    def __init__(self, noises: list[Noise], clusters: list[Ints] | None) -> None:
        """`clusters` label each group's own clusters, in order, alike in both groups."""
        self._noises, (first, second) = noises, noises
        self.cov_type = second.cov_type if first.cov_type == "robust" else first.cov_type
        self.description = "; ".join(dict.fromkeys(own.description for own in noises))
        self.covariance = _sum(first.covariance, second.covariance)
        self.sandwich = _sum(first.sandwich, second.sandwich)
        variances = [diagonal(own.covariance) for own in noises]
        self.df = _welch(variances, [own.df for own in noises])
        self.pooled_df = _welch(variances, [own.pooled_df for own in noises])
        self._paired = clusters is not None and bool(len(np.intersect1d(clusters[0], clusters[1])))
        if clusters is not None and self._paired:
            self._pair_clusters(clusters)

    def _pair_clusters(self, clusters: list[Ints]) -> None:
        """What a cluster adds to both groups cancels, in the sandwich and in the model."""
        labels, scores, shares = np.union1d(*clusters), [], []
        for noise, own in zip(self._noises, clusters, strict=True):
            assert isinstance(noise, ClusteredNoise)
            places = np.arange(len(own)), labels.searchsorted(own)
            placing = csr_array((np.ones(len(own)), places), (len(own), len(labels)))
            scores.append(noise.scores @ placing)
            shares.append(noise.shares @ placing)
        sums, sizes = ([own.sum(axis=0) for own in tables] for tables in (scores, shares))
        across = (sums[0] @ sums[1]) / (sizes[0] @ sizes[1]) * (shares[0] @ shares[1].T).toarray()
        apart = self.covariance
        self.covariance = at_least(1e-6 * apart, apart - across - across.T, apart)
        self.sandwich = products(scores[0] - scores[1])
        self.pooled_df = np.minimum(*(own.pooled_df for own in self._noises))
        self.description = f"{len(labels):,} clusters, paired"

    def assess(self, contrasts: Contrasts) -> tuple[Floats, Floats]:
        variances, dfs = zip(*(own.assess(contrasts) for own in self._noises), strict=True)
        if self._paired:
            both = (quadratic_forms(contrasts, own) for own in (self.covariance, self.sandwich))
            return np.maximum(*both), np.minimum(*dfs)
        return variances[0] + variances[1], _welch(list(variances), list(dfs))

    def skewness(self, contrasts: Contrasts) -> Floats:
        variances = np.array([quadratic_forms(contrasts, own.covariance) for own in self._noises])
        first, second = (variances / (variances.sum(axis=0) + 1e-300)) ** 1.5
        return first * self._noises[0].skewness(contrasts) - second * self._noises[1].skewness(
            contrasts
        )


def _sum(first: Floats, second: Floats) -> Floats:
    return first + second if first.ndim == second.ndim else as_matrix(first) + as_matrix(second)


def _welch(variances: list[Floats], dfs: list[Floats]) -> Floats:
    shares = (np.array(variances) + 1e-300) / (np.sum(variances, axis=0) + 2e-300)
    return 1 / np.sum(shares**2 / np.array(dfs), axis=0)
