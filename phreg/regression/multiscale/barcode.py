"""The certified barcode, as users get and see it."""

from dataclasses import dataclass

import numpy as np

from phreg.figures import panel as p
from phreg.figures.panel import Layer, Panel
from phreg.inputs.axis import Axis
from phreg.topology import Barcode

_MOST_BARS_DRAWN = 12
_READINGS = {
    (True, True): "rises and falls",
    (True, False): "rises",
    (False, True): "falls",
    (False, False): "no rise or fall",
}


@dataclass(frozen=True, eq=False, repr=False)
class CertifiedBarcode(Barcode):
    """Bars that the true slope provably has, at least as long as these.

    The slope is at least `birth` somewhere between ``birth_lower`` and ``birth_upper``, and at
    most `death` somewhere between ``death_lower`` and ``death_upper``. If the first bar is born
    below its death, no window rules out a steady slope between the two.
    """

    _sign: int = 1

    def panel(self) -> Panel:
        """Give what `plot` draws: the longest bars, with a triangle for each rise and fall."""
        birth, death = np.asarray(self)[:_MOST_BARS_DRAWN].T
        y, real = -1.0 * np.arange(len(birth)), birth >= death
        layers = [p.zero_rule("place")]
        if real.any():
            low, high = y[real] - 0.1, y[real] + 0.1
            layers.append(
                Layer("boxes", p.GREY, death[real], low, birth[real], high, "slopes reached")
            )
        elif np.isfinite([birth, death]).all():
            layers.append(Layer("intervals", p.GREY, birth, y, death, label="slopes not ruled out"))
        marked = (y == 0) | ((birth >= 0) & (death <= 0))
        ends = [(birth, marked & (birth >= 0)), (death, marked & (death <= 0))][:: self._sign]
        marks: list[tuple[p.Mark, str, str]] = [
            ("up", p.BLUE, "a rise"),
            ("down", p.VERMILION, "a fall"),
        ]
        for (end, passes), (mark, colour, label) in zip(ends, marks, strict=True):
            if passes.any():
                layers.append(Layer(mark, colour, end[passes], y[passes], label=label))
        title = f"Certified barcode: {_READINGS[ends[0][1][0], ends[1][1][0]]}"
        below, above = ("falls", "rises")[:: self._sign]
        axis = Axis(f"{self._quantity} ({below} left of 0, {above} right of it)")
        y_label = "bars" if len(y) == len(self) else f"{len(y)} of {len(self)} bars"
        return Panel(title, axis, y_label, layers, None, np.array([y[-1] - 0.75, 0.75]), False)

    def __repr__(self) -> str:
        return (
            f"Certified barcode of the {self._quantity}\n{self.to_frame().to_string(max_rows=10)}"
        )
