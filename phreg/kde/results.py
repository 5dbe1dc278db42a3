"""The result of TopologicalKDE."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats, ReadOnlyArrays
from phreg.figures.panel import BLUE, GREY, INK, VERMILION, Layer, Panel
from phreg.inputs.axis import Axis
from phreg.inputs.options import check_choice
from phreg.inputs.sample import Sample
from phreg.kde.bracketed import losses_at
from phreg.kde.bumps import ALPHA, Bumps
from phreg.kde.paper import Objective
from phreg.report import densities
from phreg.report.summary import Summary, Table
from phreg.report.text import counted, show_level
from phreg.smoothing.kde import log_density
from phreg.topology import Barcode

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS_DRAWN = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class TopologicalKDEResults(ReadOnlyArrays):
    """A density estimate, as `TopologicalKDE.fit` returns it.

    Attributes
    ----------
    method : str
    """

    method: str
    _sample: Sample
    _matrix: Floats
    _multiples: Floats
    _losses: Floats
    _descent: Objective | None
    _bumps: Bumps

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self._sample.values)

    @property
    def bandwidth(self) -> Floats:
        """The kernel's standard deviation along each column."""
        return np.sqrt(self._matrix.diagonal())

    @property
    def bandwidth_matrix(self) -> Floats:
        """The kernel's covariance matrix."""
        return self._matrix.copy()

    @property
    def loss(self) -> pd.DataFrame:
        """The ``bandwidth`` and ``loss`` of each candidate, or of each step of the descent.

        In several dimensions the bandwidth is that of a round kernel of the same volume.
        """
        return pd.DataFrame(
            {"bandwidth": self._multiples * _size(self._matrix), "loss": self._losses}
        )

    @property
    def n_modes(self) -> int:
        """The number of bumps that stand out from counting noise at the 5% level."""
        return int(self._bumps.significant.sum())

    @property
    def locations(self) -> Floats:
        """The significant modes, highest first, as a (k, d) array."""
        return self._bumps.birth_place[self._bumps.significant]

    @property
    def heights(self) -> Floats:
        """The estimate at each significant mode."""
        return self._bumps.birth[self._bumps.significant]

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the significant modes.

        Returns
        -------
        pandas.DataFrame
            One column for each of the sample's, then ``height, prominence``.
        """
        prominence = self.heights - self._bumps.death[self._bumps.significant]
        measures = {"height": self.heights, "prominence": prominence}
        return densities.mode_frame(self._sample, self.locations, measures)

    def pdf(self, points: Any) -> Floats:
        """Evaluate the density exactly, at a cost of rows times points.

        Parameters
        ----------
        points : array_like or DataFrame
            One point a row. A DataFrame's columns are matched by name.

        Returns
        -------
        numpy.ndarray
        """
        return np.exp(self.logpdf(points))

    def logpdf(self, points: Any) -> Floats:
        """Evaluate the logarithm of `pdf`, which stays finite far from the data.

        Parameters
        ----------
        points : array_like or DataFrame

        Returns
        -------
        numpy.ndarray
        """
        return log_density(self._sample.points(points), self._sample.values, self._matrix)

    def barcode(self, dimension: int = 0) -> Barcode:
        """Give the barcode of the estimate.

        Parameters
        ----------
        dimension : int
            0 for modes, 1 for loops, and so on, below the number of columns. Significance is
            calibrated for modes; above 0 the same rule is only a guide.

        Returns
        -------
        Barcode
        """
        check_choice(dimension, "dimension", range(len(self._sample.names)))
        bumps = Bumps.of(self._sample.values, self._matrix, dimension) if dimension else self._bumps
        return densities.located_barcode(**vars(bumps))

    def compare(self) -> pd.DataFrame:
        """Tabulate the classical selectors beside this one.

        Returns
        -------
        pandas.DataFrame
            Columns ``method``, ``bandwidth`` (as in `loss`), in several dimensions
            ``bandwidth_<name>`` for each column, the significant ``n_modes``, and ``n_bumps``,
            which counts every local maximum.
        """
        rows, names = [], self._sample.names
        for method, matrix in {self.method: self._matrix, **self._classical()}.items():
            bumps = Bumps.of(self._sample.values, matrix)
            by_column = zip(names, np.sqrt(matrix.diagonal()), strict=True)
            rows.append(
                {"method": method, "bandwidth": _size(matrix)}
                | {f"bandwidth_{name}": sd for name, sd in by_column if len(names) > 1}
                | {"n_modes": bumps.significant.sum(), "n_bumps": len(bumps.birth)}
            )
        return pd.DataFrame(rows)

    def summary(self, *, first: int = 0) -> Summary:
        """Give the bandwidth and the significant modes.

        Parameters
        ----------
        first : int
            The number to give the first mode.

        Returns
        -------
        Summary
        """
        facts = densities.sample_facts(self._sample) | {
            "Method": self.method,
            "Bandwidth": ", ".join(f"{width:.3g}" for width in self.bandwidth),
        }
        note = (
            f"A mode is a bump that stands out from counting noise with {show_level(ALPHA)} "
            "confidence at this bandwidth; DensityModes searches all bandwidths."
        )
        if self.method == "paper":
            note += " This method's bandwidth depends on the units, and can erase real modes."
        modality = f"Modality: {self._statement} among {counted(len(self._bumps.birth), 'bump')}."
        tables = densities.mode_tables(self._sample, self.to_frame(), first)
        return Summary("Topological KDE Results", (Table.of_facts(facts), modality, *tables, note))

    def plot(self) -> Figure:
        """Draw the density beside the loss curve, with the classical bandwidths marked.

        Returns
        -------
        matplotlib.figure.Figure
        """
        figure, ax = densities.draw_density(self.panels(), len(self._sample.names))
        self._add_other_bandwidths(ax)
        return figure

    def panels(self) -> list[Panel]:
        """Give what `plot` draws, as tables, but for the costly classical bandwidths."""
        panels = densities.density_panels(
            self._sample, *self._grid(), self.locations, None, self._statement
        )
        size = np.array([_size(self._matrix)])
        layers = [
            Layer("points", INK, size * self._multiples, self._losses, label="searched"),
            Layer("place", VERMILION, size, label="chosen"),
        ]
        return [*panels, Panel("Loss", Axis("bandwidth"), "loss", layers)]

    def __repr__(self) -> str:
        return f"<TopologicalKDEResults: {self._statement}, method={self.method!r}>"

    @property
    def _statement(self) -> str:
        return counted(self.n_modes, "significant mode")

    def _classical(self) -> dict[str, Floats]:
        from phreg.smoothing.classical import classical_matrices  # scipy.stats is slow to import

        return classical_matrices(self._sample.values)

    def _grid(self) -> tuple[list[Floats], Floats]:
        """The density over the plotted range, in one or two dimensions."""
        values, d = self._sample.values, len(self._sample.names)
        if d > 2:
            return [], np.empty(0)
        axes = [
            np.linspace(lower, upper, 400 if d == 1 else 70)
            for lower, upper in densities.view_limits(values, self.locations)
        ]
        mesh = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        rows = values[:: len(values) // (_MOST_ROWS_DRAWN * (10 if d == 1 else 1)) + 1]
        return axes, np.exp(log_density(mesh.reshape(-1, d), rows, self._matrix)).reshape(
            mesh.shape[:-1]
        )

    def _add_other_bandwidths(self, ax: Axes) -> None:
        from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

        size, multiples = (
            _size(self._matrix),
            np.geomspace(0.5, 2.5, 15 if len(self.bandwidth) < 4 else 7),
        )
        if self._descent is None:
            losses = losses_at(self._sample.values, self._matrix, multiples)
        else:
            losses = self._descent.values_at(size * multiples)
        ax.plot(size * multiples, losses, color=GREY, lw=1.2)
        for marker, (name, matrix) in zip("osD^vPX*", self._classical().items(), strict=True):
            height = 0.97 - 0.045 * "osD^vPX*".index(marker)
            ax.plot(
                _size(matrix),
                height,
                marker,
                color=BLUE,
                ms=5,
                transform=ax.get_xaxis_transform(),
                label=name,
            )
        ax.set_xscale("log")
        ax.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=FormatStrFormatter("%g"),
            minor_formatter=NullFormatter(),
        )
        ax.legend(frameon=False, fontsize="x-small", loc="upper left", bbox_to_anchor=(1, 1))
        ax.set_title("Loss (markers give bandwidths only)", loc="left", fontsize="medium")


def _size(matrix: Floats) -> float:
    """The standard deviation of a round kernel of the same volume."""
    return float(np.exp(np.linalg.slogdet(matrix)[1] / (2 * len(matrix))))
