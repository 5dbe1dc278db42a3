"""The result of TopologicalKDE."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from phreg._arrays import Floats, ReadOnlyArrays
from phreg.figures.panel import BLUE, GREY, INK, VERMILION, Layer, Panel
from phreg.inputs.axis import Axis
from phreg.inputs.options import check_choice
from phreg.inputs.sample import Sample
from phreg.kde.bracketed import AS_GOOD, losses_at
from phreg.kde.bumps import ALPHA, Bumps
from phreg.kde.modes import modes_among, shared_modes
from phreg.kde.paper import Objective
from phreg.report import densities
from phreg.report.densities import Modes
from phreg.report.summary import Summary, Table
from phreg.report.text import counted, show_level
from phreg.smoothing.kde import BinnedKDE, Centres, log_density
from phreg.smoothing.tally import Tally
from phreg.topology import Barcode

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class TopologicalKDEResults(ReadOnlyArrays):
    """A density estimate, as `TopologicalKDE.fit` returns it.

    Attributes
    ----------
    method : str
    """

    method: str
    _sample: Sample
    _centres: Centres
    _matrix: Floats
    _multiples: Floats
    _losses: Floats
    _descent: Objective | None = None
    _stored: tuple[Modes, Bumps] | None = None
    _counted: Tally | None = None

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._sample.nobs

    @property
    def bandwidth(self) -> Any:
        """The kernel's standard deviation along each column; a Timedelta for one of times."""
        axes, sd = self._sample.axes, np.sqrt(self._matrix.diagonal())
        return np.array([axis.decode_width(own) for axis, own in zip(axes, sd, strict=True)])

    @property
    def bandwidth_matrix(self) -> Floats:
        """The kernel's covariance matrix. Times count in the unit that `pdf` is per."""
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
        """The number of modes shown at the 5% level, which is that of `DensityModes`."""
        return len(self._modes.height)

    @property
    def locations(self) -> Any:
        """The modes, highest first, as a (k, d) array."""
        return densities.as_array(self._sample, self._modes.location.copy())

    @property
    def heights(self) -> Floats:
        """The estimate at each mode."""
        return self._modes.height.copy()

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the modes.

        Returns
        -------
        pandas.DataFrame
            The columns of `DensityModesResults.to_frame`.
        """
        return densities.mode_frame(self._sample, self._modes)

    def pdf(self, points: Any) -> Floats:
        """Evaluate the density exactly, at a cost of rows times points.

        Parameters
        ----------
        points : array_like or DataFrame
            One point a row. A table's columns are matched by name, and go through any formula. An
            array is on the fitted scale. The density is always that of the fitted terms.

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
        return log_density(self._sample.points(points), self._centres, self._matrix)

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
        bumps = Bumps.of(self._centres, self._matrix, 1, dimension) if dimension else self._bumps
        return densities.located_barcode(self._sample, **vars(bumps))

    def compare(self) -> pd.DataFrame:
        """Tabulate the classical selectors beside this one.

        Returns
        -------
        pandas.DataFrame
            Columns ``method``, ``bandwidth`` (for several columns as in `loss`, and then also
            ``bandwidth_<name>`` for each), ``n_modes`` that stand out at that
            bandwidth (for this fit, its own), and ``n_bumps``, which counts every local maximum.
        """
        rows, names = [], self._sample.names
        for method, matrix in {self.method: self._matrix, **self._classical()}.items():
            bumps = Bumps.of(self._centres, matrix, self._tally.dispersion)
            widths = list(map(Axis.decode_width, self._sample.axes, np.sqrt(matrix.diagonal())))
            by_column = zip(names, widths, strict=True)
            rows.append(
                {"method": method, "bandwidth": widths[0] if len(names) == 1 else _size(matrix)}
                | {f"bandwidth_{name}": sd for name, sd in by_column if len(names) > 1}
                | {"n_modes": bumps.significant.sum(), "n_bumps": len(bumps.birth)}
            )
        rows[0]["n_modes"] = self.n_modes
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
        domain, widths = self._centres.domain, np.sqrt(self._matrix.diagonal())
        facts = densities.sample_facts(self._sample, domain) | {
            "Method": self.method,
            "Bandwidth": ", ".join(map(Axis.show_width, self._sample.axes, widths)),
        }
        note = (
            f"With {show_level(ALPHA)} confidence the density has at least this many modes; the "
            f"other bumps may be noise.{densities.bounds_note(self._sample, domain)}"
        )
        if self.method == "paper":
            note = (
                "A mode is a bump that stands out from counting noise at this bandwidth, which "
                "depends on the units and can erase real modes."
            )
        modality = f"Modality: {self._statement} among {counted(len(self._bumps.birth), 'bump')}."
        tables = densities.mode_tables(self._sample, self._modes, first)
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
            self._sample, self._centres.domain, *self._grid(), self._modes, self._statement
        )
        size = np.array([_size(self._matrix)])
        layers = [
            Layer("points", INK, size * self._multiples, self._losses, label="searched"),
            Layer("place", VERMILION, size, label="chosen"),
        ]
        note = ""
        if self.method != "paper":
            as_good = np.array([self._losses.min() + AS_GOOD])
            layers.append(Layer("level", GREY, y=as_good))
            note = "chosen: nearest the plug-in\namong those under the dashes"
        return [*panels, Panel("Loss", Axis("bandwidth"), "loss", layers, note=note)]

    def __repr__(self) -> str:
        return f"<TopologicalKDEResults: {self._statement}, method={self.method!r}>"

    @cached_property
    def _tally(self) -> Tally:
        return self._counted or Tally.of(self._sample, self._centres.domain)

    @cached_property
    def _found(self) -> tuple[Modes, Bumps]:
        if self._stored is not None:
            return self._stored
        if self.method != "paper":
            return shared_modes(self._sample, self._tally, self._centres, self._matrix)
        bumps = Bumps.of(self._centres, self._matrix, self._tally.dispersion)
        return modes_among(bumps, self._sample, self._matrix), bumps

    @property
    def _modes(self) -> Modes:
        return self._found[0]

    @property
    def _bumps(self) -> Bumps:
        return self._found[1]

    @property
    def _statement(self) -> str:
        return counted(self.n_modes, "significant mode")

    def _classical(self) -> dict[str, Floats]:
        from phreg.smoothing.classical import classical_matrices  # scipy.stats is slow to import

        sample = self._sample
        plain = sample.weights is None and sample.counts is None
        return classical_matrices(
            self._centres.domain.cut(sample.values) if plain else self._tally.resampled()
        )

    def _grid(self) -> tuple[list[Floats], Floats]:
        """The density over the plotted range, in one or two dimensions."""
        domain, d = self._centres.domain, len(self._sample.names)
        if d > 2:
            return [], np.empty(0)
        axes, places = [], self._modes.location.T
        limits = densities.shown_limits(self._sample, domain, self._modes.location)
        for (lower, upper), own, sd in zip(
            limits, places, np.sqrt(self._matrix.diagonal()), strict=True
        ):
            around = own[:12, None] + sd * np.linspace(-6, 6, 49 if d == 1 else 7)
            axes.append(
                np.union1d(
                    np.linspace(lower, upper, 400 if d == 1 else 70), around.clip(lower, upper)
                )
            )
        mesh = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        heights = BinnedKDE.of(self._centres, self._matrix).at(domain.cut(mesh.reshape(-1, d)))
        return axes, heights.reshape(mesh.shape[:-1])

    def _add_other_bandwidths(self, ax: Axes) -> None:
        from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

        size, multiples = (
            _size(self._matrix),
            np.geomspace(0.5, 2.5, 15 if len(self.bandwidth) < 4 else 7),
        )
        if self._descent is None:
            losses = losses_at(self._centres, self._matrix, multiples)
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
            major_locator=LogLocator(
                subs=(1, 2, 5) if np.ptp(np.log10(ax.get_xlim())) < 1.5 else (1,)
            ),
            major_formatter=FormatStrFormatter("%g"),
            minor_formatter=NullFormatter(),
        )
        ax.legend(frameon=False, fontsize="x-small", loc="upper left", bbox_to_anchor=(1, 1))
        ax.set_title("Loss (markers give bandwidths only)", loc="left", fontsize="medium")


def _size(matrix: Floats) -> float:
    """The standard deviation of a round kernel of the same volume."""
    return float(np.exp(np.linalg.slogdet(matrix)[1] / (2 * len(matrix))))
