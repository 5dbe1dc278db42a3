"""The barcode that every result returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike

from phreg._arrays import Bools, Floats
from phreg.figures.draw import draw
from phreg.figures.panel import INK, Layer, Panel
from phreg.inputs.axis import Axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS_DRAWN = 30


@dataclass(frozen=True, eq=False, repr=False)
class Barcode:
    """The bars of a superlevel filtration, longest first.

    A bar is born at a local maximum and dies, lower down, where its component joins a higher
    one. The highest maximum's bar dies at the minimum.
    """

    _bars: dict[str, Any]
    _quantity: str

    @classmethod
    def from_bars(
        cls,
        birth: Floats,
        death: Floats,
        significant: Bools,
        locations: Mapping[str, Any],
        quantity: str,
    ) -> Self:
        """Collect bars, given in any order, with the columns that locate them."""
        persistence = np.maximum(birth - death, 0)
        columns = {"birth": birth, "death": death, "persistence": persistence}
        columns |= {**locations, "significant": significant}
        order = np.argsort(-persistence, kind="stable")
        return cls({name: own[order] for name, own in columns.items()}, quantity)

    def to_dict(self) -> dict[str, Any]:
        """Give the columns of `to_frame` as arrays, by name.

        Returns
        -------
        dict
        """
        return {name: own.copy() for name, own in self._bars.items()}

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the bars.

        Returns
        -------
        pandas.DataFrame
            Columns ``birth, death, persistence, x_birth, x_death, significant``. A density in
            several dimensions has ``x1_birth, x2_birth, ...``, in the order of its columns.
        """
        return pd.DataFrame(self._bars)

    def bottleneck(self, other: Barcode | ArrayLike) -> float:
        """Compute the exact bottleneck distance to another barcode.

        Parameters
        ----------
        other : Barcode or array_like of shape (k, 2)
            One bar a row; its two ends may come in either order.

        Returns
        -------
        float
        """
        return bottleneck(self, other)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the significant bars in black, and the longest others in grey: 30 at most.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw(self.panel(), ax)

    def panel(self) -> Panel:
        """Give what `plot` draws, as tables."""
        bars = self._bars
        shown = np.sort(np.argsort(~bars["significant"], kind="stable")[:_MOST_BARS_DRAWN])
        birth, death, is_significant = (bars[k][shown] for k in ("birth", "death", "significant"))
        layers = []
        for significant in pd.unique(is_significant):
            label, colour = ("significant", INK) if significant else ("not significant", "#B3B3B3")
            k = np.flatnonzero(is_significant == significant)
            layers.append(Layer("boxes", colour, death[k], -k - 0.25, birth[k], 0.25 - k, label))
        y_label = "bars" if len(shown) == len(self) else f"{len(shown)} of {len(self)} bars"
        y_limits = np.array([0.25 - max(len(shown), 4), 0.75])
        return Panel("Barcode", Axis(self._quantity), y_label, layers, None, y_limits, False)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        return np.array([self._bars["birth"], self._bars["death"]], dtype).T

    def __len__(self) -> int:
        return len(self._bars["birth"])

    def __repr__(self) -> str:
        head = f"Barcode of the {self._quantity}: {self._bars['significant'].sum()} significant"
        return f"{head} of {len(self)}\n{self.to_frame().to_string(max_rows=10)}"


def bottleneck(first: Barcode | ArrayLike, second: Barcode | ArrayLike) -> float:
    """The exact bottleneck distance between two barcodes."""
    from gudhi.hera import bottleneck_distance

    diagrams = _as_diagram(first), _as_diagram(second)
    ends = np.concatenate(diagrams)
    if not ends.size or not np.ptp(ends):
        return 0.0
    # hera takes bars under 1e-10 for nothing. A power of two rescales them without round-off.
    unit = 2.0 ** np.round(np.log2(np.ptp(ends)))
    return float(unit * bottleneck_distance(*(own / unit for own in diagrams), delta=0))


def _as_diagram(bars: Barcode | ArrayLike) -> Floats:
    """Put the lower end first: gudhi ignores bars with birth > death."""
    ends = np.asarray(bars, dtype=float)
    if isinstance(bars, Barcode):
        ends = ends[ends[:, 0] > ends[:, 1]]  # a certified bar may be born below its death
    if ends.size and (ends.ndim != 2 or ends.shape[1] != 2 or not np.isfinite(ends).all()):
        raise ValueError("A barcode needs two finite numbers a bar. Pass an array of shape (k, 2).")
    return np.ascontiguousarray(np.sort(ends.reshape(-1, 2), axis=1))
