"""The design of a survey: clusters that were drawn within strata."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from phreg._arrays import Floats, indicators
from phreg.inputs.survey import Sampling
from phreg.regression.covariance.designs import Clustered
from phreg.regression.families.levels import dense
from phreg.regression.working.model import WorkingModel
from phreg.regression.working.sweep import is_mostly_empty


def linearised(sampling: Sampling, first: Any, second: Any) -> Floats:
    """The covariance of two sets of totals, from each PSU's, centred within its stratum.

    A PSU that is alone is centred on the grand mean, which for influences is zero.
    """
    spare = np.where(sampling.sizes > 1, sampling.sizes - 1, np.inf)[sampling.strata]
    if not is_mostly_empty(first):
        first, second = dense(first), dense(second)
    totals = indicators(sampling.strata, spare**-0.5).T
    own = first.T @ (diags_array(1 + 1 / spare) @ second)
    return dense(own) - dense((totals @ first).T @ (totals @ second))


@dataclass(frozen=True, eq=False)
class Surveyed(Clustered):
    """So few PSUs cannot carry hundreds of windows, so the clusters' model holds those up."""

    sampling: Sampling

    cov_type = "survey"

    @property
    def description(self) -> str:
        return "survey design"

    @property
    def df(self) -> float:
        return float(self.sampling.df)

    def products(self, totals: Any) -> Floats:
        return linearised(self.sampling, totals, totals)

    def of_coefficients(self, model: WorkingModel) -> Floats:
        """The linearised covariance alone, as survey software gives it."""
        return self.products(model.score_sums(self.clusters, model.residual))
