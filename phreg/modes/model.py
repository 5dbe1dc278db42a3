"""DensityModes: the model that users build."""

from typing import Any

from phreg.inputs.options import check_alpha, method_options
from phreg.inputs.sample_model import SampleModel
from phreg.modes.default import find_modes
from phreg.modes.paper import find_modes_as_published
from phreg.modes.results import DensityModesResults
from phreg.smoothing.domain import Domain
from phreg.smoothing.tally import Tally

_DEFAULTS: dict[str, dict[str, Any]] = {
    "multiscale": {"alpha": 0.05},
    "paper": {"delta": None, "bins": None, "thickening": None},
}


class DensityModes(SampleModel):
    """How many modes a density has, and where.

    Parameters
    ----------
    sample : array_like or DataFrame
        Independent observations, one a row, in 1 to 4 columns of numbers, dates or durations.
    weights : array_like, optional
        Sampling or importance weights. Their scale does not matter.
    counts : array_like, optional
        How many times each row was seen, for a histogram or a frequency table.
    bounds : (lower, upper), or a list or dict of them by column, optional
        Limits that the values cannot pass; None or infinity leaves an end open. By default 0, and
        1 or 100 above, is a limit if the rows run up to it and stop.
    period : float or Timedelta, or a list or dict of them by column, optional
        The length of the circle, for angles or hours of the day.
    missing : {"drop", "raise"}
        What to do with incomplete rows.

    Examples
    --------
    >>> from phreg import DensityModes, datasets
    >>> DensityModes(datasets.load("faithful")).fit().n_modes
    2
    """

    def fit(
        self,
        method: str = "multiscale",
        *,
        alpha: float | None = None,
        delta: float | None = None,
        bins: int | None = None,
        thickening: int | None = None,
    ) -> DensityModesResults:
        """Find the modes.

        Parameters
        ----------
        method : {"multiscale", "paper"}
            "multiscale" tests peaks and valleys against counting noise at all scales. "paper"
            is the procedure of Henneuse as published, which controls no error rate.
        alpha : float, default 0.05
            Multiscale only: the chance of reporting more modes than there are.
        delta : float, optional
            Paper only: the least prominence of a true mode, as a density in the data's units.
            Bars longer than half of it are kept. By default Appendix B chooses the cut.
        bins : int, optional
            Paper only: cells a side; by default ``8 * (n / log(n)) ** (1 / (d + 2))``.
        thickening : int, optional
            Paper only: cells to widen the superlevel sets by; 2 in one dimension, else 3.

        Returns
        -------
        DensityModesResults
        """
        options = method_options(
            method, _DEFAULTS, alpha=alpha, delta=delta, bins=bins, thickening=thickening
        )
        sample = self._sample
        if method == "paper":
            sample.refuse_design("method='paper'")
            found, domain = (
                find_modes_as_published(sample.values, **options),
                Domain.open(len(sample.axes)),
            )
            return DensityModesResults(method, None, sample, domain, found)
        alpha, domain = check_alpha(options["alpha"]), Domain.of(sample)
        found = find_modes(sample, Tally.of(sample, domain), alpha)
        return DensityModesResults(method, alpha, sample, domain, found)
