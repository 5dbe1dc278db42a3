"""The loss of Tanweer and Khasawneh: a soft count of the bars, less their total persistence."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from phreg._arrays import Floats, Ints
from phreg.topology import grid_persistence, higher_persistence

# Each bar costs at least a half however short it is, so round-off must not make any.
_FLOOR = 1e-9


@dataclass(frozen=True)
class Loss:
    """The loss of a density on a grid, once it is scaled to a maximum of one."""

    count_weight: float = 1.0
    persistence_weight: float = 1.0
    power: int = 1
    all_dimensions: bool = False

    def bars(self, density: Floats) -> tuple[Ints, Ints, Floats]:
        """The cells of birth and death of each bar, highest peak first, and its lifetime."""
        values = np.maximum(density / density.max(), _FLOOR)
        tree = grid_persistence(values)
        pairs = [
            (tree.birth, tree.death),
            *(higher_persistence(values) if self.all_dimensions else ()),
        ]
        birth, death = (np.concatenate(cells) for cells in zip(*pairs, strict=True))
        lifetime = values.ravel()[birth].astype(float) - values.ravel()[death]
        real = lifetime > 0
        return birth[real], death[real], lifetime[real]

    def value(self, lifetime: Floats) -> float:
        count, persistence = expit(lifetime).sum(), (lifetime**self.power).sum()
        return float(self.count_weight * count - self.persistence_weight * persistence)

    def gradient(self, lifetime: Floats) -> Floats:
        """The derivative with respect to each lifetime."""
        count, persistence = (
            expit(lifetime) * expit(-lifetime),
            self.power * lifetime ** (self.power - 1),
        )
        return self.count_weight * count - self.persistence_weight * persistence

    def of(self, density: Floats) -> float:
        return self.value(self.bars(density)[2])
