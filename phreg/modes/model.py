"""DensityModes: the model that users build."""

from typing import Any

from phreg.inputs.options import check_alpha, method_options
from phreg.inputs.sample import SampleModel
from phreg.modes.multiscale import find_modes
from phreg.modes.paper import find_modes_as_published
from phreg.modes.results import DensityModesResults

_DEFAULTS: dict[str, dict[str, Any]] = {
    "multiscale": {"alpha": 0.05},
    "paper": {"delta": None, "bins": None, "thickening": None},
}


class DensityModes(SampleModel):
    """How many modes a density has, and where.

    Parameters
    ----------
    sample : array_like or DataFrame
        Independent observations, one a row, in 1 to 4 columns.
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
            "multiscale" tests each bar against counting noise over a ladder of scales. "paper"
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
            return DensityModesResults(
                method, None, sample, find_modes_as_published(sample.values, **options)
            )
        alpha = check_alpha(options["alpha"])
        return DensityModesResults(method, alpha, sample, find_modes(sample.values, alpha))
