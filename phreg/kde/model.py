"""TopologicalKDE: the model that users build."""

from typing import Any

import numpy as np

from phreg._arrays import Floats
from phreg.inputs.limits import check_grid_size
from phreg.inputs.options import check_choice, check_count, check_positive, method_options
from phreg.inputs.sample_model import SampleModel
from phreg.kde import paper
from phreg.kde.bracketed import bracket
from phreg.kde.loss import Loss
from phreg.kde.results import TopologicalKDEResults
from phreg.smoothing.domain import Domain
from phreg.smoothing.kde import Centres
from phreg.smoothing.robust import robust_correlation
from phreg.smoothing.tally import Tally

_DEFAULTS: dict[str, dict[str, Any]] = {
    "bracketed": {},
    "paper": {
        "count_weight": 1.0,
        "persistence_weight": 1.0,
        "homology": "h0",
        "grid_size": None,
        "steps": 250,
        "learning_rate": 0.01,
        "tol": 0.0,
        "progress": True,
    },
}


class TopologicalKDE(SampleModel):
    """A Gaussian kernel density estimate whose bandwidth is chosen by topology.

    Parameters
    ----------
    sample, weights, counts, bounds, period, missing
        As for `DensityModes`. The estimate is mirrored at a bound, and wraps around a circle.

    Examples
    --------
    >>> from phreg import TopologicalKDE, datasets
    >>> TopologicalKDE(datasets.load("faithful")).fit().n_modes
    2
    """

    def fit(
        self,
        method: str = "bracketed",
        *,
        count_weight: float | None = None,
        persistence_weight: float | None = None,
        homology: str | None = None,
        grid_size: int | None = None,
        steps: int | None = None,
        learning_rate: float | None = None,
        tol: float | None = None,
        progress: bool | None = None,
    ) -> TopologicalKDEResults:
        """Choose the bandwidth. Only the paper's method takes options.

        Parameters
        ----------
        method : {"bracketed", "paper"}
            "bracketed" minimises the loss within 25% of a plug-in bandwidth matrix. "paper" is
            the gradient descent of Tanweer and Khasawneh on one bandwidth for all columns; it
            depends on the data's units.
        count_weight, persistence_weight : float, default 1
            The weights of the two terms of the loss.
        homology : {"h0", "all"}, default "h0"
            The bars that enter the loss.
        grid_size : int, optional
            Points a side; by default 200, 100, 40 and 20 in 1 to 4 dimensions.
        steps : int, default 250
        learning_rate : float, default 0.01
        tol : float, default 0
            Stop early once five steps in a row change the bandwidth by less than this share.
        progress : bool, default True
            Show a progress bar when the descent takes more than two seconds.

        Returns
        -------
        TopologicalKDEResults
        """
        options = method_options(
            method,
            _DEFAULTS,
            count_weight=count_weight,
            persistence_weight=persistence_weight,
            homology=homology,
            grid_size=grid_size,
            steps=steps,
            learning_rate=learning_rate,
            tol=tol,
            progress=progress,
        )
        sample = self._sample
        if len(sample.names) > 1:
            self._refuse_collinear()
        if method == "bracketed":
            tally = Tally.of(sample, Domain.of(sample))
            return TopologicalKDEResults(method, sample, *bracket(tally), _counted=tally)
        sample.refuse_design("method='paper'")
        matrix, multiples, losses, descent = _descend(sample.values, **options)
        centres = Centres.plain(sample.values)
        return TopologicalKDEResults(method, sample, centres, matrix, multiples, losses, descent)

    def _refuse_collinear(self) -> None:
        correlation = robust_correlation(self._sample.values)
        strength, directions = np.linalg.eigh(correlation)
        if strength[0] < 1e-10:
            names = np.array(self._sample.names)[np.abs(directions[:, 0]) > 0.01]
            raise ValueError(
                f"The columns {', '.join(map(repr, names.tolist()))} are collinear, so they "
                "have no joint density. Leave one out."
            )


def _descend(
    values: Floats,
    count_weight: float,
    persistence_weight: float,
    homology: str,
    grid_size: int | None,
    steps: int,
    learning_rate: float,
    tol: float,
    progress: bool,
) -> tuple[Floats, Floats, Floats, paper.Objective]:
    d = values.shape[1]
    check_choice(homology, "homology", ("h0", "all"))
    grid_size = paper.GRID_SIZE[d] if grid_size is None else check_count(grid_size, "grid_size", 4)
    check_grid_size(grid_size, d, "grid_size")
    loss = Loss(
        check_positive(count_weight, "count_weight", allow_zero=True),
        check_positive(persistence_weight, "persistence_weight", allow_zero=True),
        power=2,  # the paper's figures come from squared lifetimes
        all_dimensions=homology == "all",
    )
    objective = paper.Objective(values, grid_size, loss)
    bandwidth, path, losses = paper.descend(
        objective,
        check_count(steps, "steps", 1),
        check_positive(learning_rate, "learning_rate"),
        check_positive(tol, "tol", allow_zero=True),
        progress,
    )
    return np.eye(d) * bandwidth**2, path / bandwidth, losses, objective
