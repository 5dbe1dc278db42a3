"""The answers that users get: verdicts, peak counts and confidence sets."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from phreg.report.text import show_pvalue
from phreg.topology import Barcode


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """A verdict on slope or on bend.

    Attributes
    ----------
    verdict : str
        "increasing", "decreasing", "non-monotone" or "inconclusive" for monotonicity;
        "convex", "concave", "neither" or "inconclusive" for convexity.
    statement : str
        What was shown and what was not, in words.
    pvalue : float
        The least alpha at which any slope (or bend) is shown in the region, adjusted for the
        whole search. NaN for the paper's method.
    """

    verdict: str
    statement: str
    pvalue: float
    _evidence: dict[str, Any]

    @property
    def evidence(self) -> pd.DataFrame:
        """One row a stretch: ``sign, lower, upper, pvalue``.

        Somewhere between `lower` and `upper` the curve rises or bends up (sign 1), or falls or
        bends down (sign -1). The p-value is adjusted for the whole search.
        """
        return pd.DataFrame(self._evidence)

    def __repr__(self) -> str:
        return _with_table(f"{self.verdict}: {self.statement}", self.evidence)


@dataclass(frozen=True, eq=False, repr=False)
class Modality:
    """The peaks and valleys that the data prove.

    Attributes
    ----------
    n_peaks, n_valleys : int
        Lower bounds: the curve may have more.
    statement : str
        The counts in words.
    """

    n_peaks: int
    n_valleys: int
    statement: str
    _turns: dict[str, Any]

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the peaks and valleys from left to right.

        Returns
        -------
        pandas.DataFrame
            Columns ``kind, location, lower, upper, pvalue``. All the intervals hold their
            peak or valley at once with probability 1 - alpha; the p-value is for its existence.
        """
        return pd.DataFrame(self._turns)

    def __repr__(self) -> str:
        return _with_table(self.statement, self.to_frame())


@dataclass(frozen=True, eq=False, repr=False)
class ConfidenceSet:
    """All barcodes within a bottleneck distance of the estimated one.

    Attributes
    ----------
    z : float
        The bound on the slope's error; for the paper's method, z of its equation (4.2).
    radius : float
        The bottleneck radius: `z`, or ``5 * z`` for the paper's method.
    alpha : float
        The set misses with at most this probability (nominally, for the paper's method).
    method : str
    centre : Barcode
    """

    z: float
    radius: float
    alpha: float
    method: str
    centre: Barcode

    def contains(self, barcode: Barcode | ArrayLike) -> bool:
        """Say whether a barcode lies in the set.

        Parameters
        ----------
        barcode : Barcode or array_like of shape (k, 2)

        Returns
        -------
        bool
        """
        return self.centre.bottleneck(barcode) <= self.radius

    def __repr__(self) -> str:
        target = "slope (nominal level)" if self.method == "paper" else "smoothed slope"
        return (
            f"{100 * (1 - self.alpha):g}% confidence set ({self.method}) for the barcode of the "
            f"{target}: bottleneck radius {self.radius:.4g}"
        )


def _with_table(heading: str, table: pd.DataFrame) -> str:
    if table.empty:
        return heading
    return f"{heading}\n{table.to_string(index=False, formatters={'pvalue': show_pvalue})}"
