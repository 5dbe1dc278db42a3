"""The design of a series: its terms share noise with a spectrum that is known only roughly."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import dct

from phreg._arrays import Floats, Ints
from phreg.regression.covariance.designs import Independent, Influence, Sums
from phreg.regression.covariance.moments import plus
from phreg.regression.covariance.spectrum import Dependence
from phreg.regression.families.levels import dense

_TERMS_PER_DF = 2.5  # as the spectrum's shape is estimated too


@dataclass(frozen=True, eq=False)
class Serial(Independent):
    """Adds to a `base` design what the rows of each term, and neighbouring terms, share.

    Each row lies in one of the `terms`, with a `load`. Each term's own noise has a `spread`.
    If a trend in x bore on the `dependence`, `detrended` is what the series shows without it.
    """

    base: Independent
    terms: Ints
    load: Floats
    spread: Floats
    order: str
    dependence: Dependence
    detrended: Dependence | None = None

    def for_bends(self) -> Independent:
        return self if self.detrended is None else replace(self, dependence=self.detrended)

    @property
    def cov_type(self) -> str:  # type: ignore[override]
        return self.dependence.cov_type if self.base.cov_type == "robust" else self.base.cov_type

    @property
    def description(self) -> str:
        own = {
            "serial": f"serial in {self.order}, r = {self.dependence.lag_one:.2f}",
            "cluster": f"shared at each {self.order}",
            "robust": f"perhaps serial in {self.order}",
        }[self.dependence.cov_type]
        return own if self.base.cov_type == "robust" else f"{self.base.description}, {own}"

    @property
    def df(self) -> float:
        return (
            self.base.df
            if self.cov_type == self.base.cov_type
            else min(self.base.df, len(self.spread) - 2)
        )

    def sums(self, influence: Influence, residual: Floats) -> Sums:
        model, sandwich = self.base.sums(influence, residual)
        waves = dct(dense(influence.influence(self.terms, self.load)).T * self.spread, norm="ortho")
        shared = (waves * self.dependence.excess) @ waves.T
        return Sums(plus(model, shared), plus(sandwich, shared))

    @property
    def _residual(self) -> Floats:
        return self.base._residual

    def _doubts(self) -> tuple[Floats, Floats]:
        """What the terms share is estimated from them all."""
        (df, uncertainty), share = self.base._doubts(), self.dependence.share
        added = np.full(len(df), share * np.sqrt(2 * _TERMS_PER_DF / len(self.spread)))
        return df, np.c_[(1 - share) * uncertainty, added]
