"""What every family provides. Its class describes the model, and an instance is a likelihood."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from phreg._arrays import Bools, Floats, Ints
from phreg.inputs.columns import CannotFit, as_floats
from phreg.inputs.outcome import FEWEST_ROWS, labels_as_events
from phreg.inputs.weights import Weighting
from phreg.regression.families.levels import Levels
from phreg.smoothing.cells import Cells

# For some cells, each with a shift of η: their observed less expected events, and information.
Shifted = Callable[[Ints, Floats], tuple[Floats, Floats]]

WIDEST_ETA = 30  # beyond it a mean is zero, or one, to a double's precision


class Outcome(NamedTuple):
    """A response in order of x. `sets` is the factor that the likelihood takes out itself."""

    y: Floats
    weights: Floats
    counted: bool  # whether the weights count trials or rows
    repeats: bool  # whether they count rows
    exposure: Floats | None
    entry: Floats | None
    exit: Floats | None
    sets: Ints | None
    others: list[Ints]  # the absorbed factors whose effects are in η


class Working(NamedTuple):
    """A likelihood near a linear predictor η, with the working response η + `score` / `weight`.

    Attributes
    ----------
    effects
        The levels' own, which η leaves out.
    trial_squares
        Under a link: the sum of the squared scores of each row's single trials or events.
    pairs
        Under a link: what a unit of overdispersion adds to the variance of each score.
    """

    score: Floats
    weight: Floats
    deviance: float
    levels: Levels | None = None
    effects: Floats = np.empty(0)
    mean: Floats = np.empty(0)
    trial_squares: Floats = np.empty(0)
    pairs: Floats = np.empty(0)


class Family(ABC):
    """A model of the response.

    Attributes
    ----------
    key, name
        What a saved fit calls it, and what users do.
    scale, ratio
        The names of the link's scale, and of a ratio on it.
    subject, level
        What rises or falls in a sentence, and on an axis. The response's name fills the braces.
    relative
        Whether the curve has no level of its own.
    conditions
        Whether `sets` are conditioned out, as estimating them would bias the rest.
    takes_totals
        Whether the likelihood reads weights that repeat rows.
    is_bounded
        Whether a row has only so many events, and so hides no long tail.
    on_log_axis
        Whether several groups' curves are drawn on one.
    pairs_power
        That of the information to which `Working.pairs` is proportional.
    """

    key: ClassVar[str]
    name: ClassVar[str]
    scale = ratio = ""
    subject, level = "the mean of {}", "{}"
    linked, relative, conditions = True, False, False
    takes_exposure = takes_totals = is_bounded = False
    on_log_axis, pairs_power = True, 1

    start = 0.0  # η with nothing fitted
    events: Floats  # of the rarer kind, which limit what a fit can estimate
    is_exact = False  # whether the outcome is a count, whose variance has a known least value

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome

    @abstractmethod
    def working(self, eta: Floats) -> Working: ...

    def information(self, working: Working, change: Floats) -> Floats:
        """Each row's, once `change` is added to its η."""
        return working.weight * np.exp(change.clip(-WIDEST_ETA, WIDEST_ETA))

    def shifted(self, working: Working, change: Floats, cells: Cells) -> Shifted:
        """The likelihood of each cell, once `change` is added to the η of its rows."""
        observed = cells.total(working.score + working.weight)
        expected = cells.total(self.information(working, change))

        def at(cell: Ints, shift: Floats) -> tuple[Floats, Floats]:
            mean = expected[cell] * np.exp(shift)
            return observed[cell] - mean, mean

        return at

    def extremes(self, working: Working) -> list[tuple[int, Bools, Floats]]:
        """For no events (1), and perhaps only events (-1): those rows, and their summed odds."""
        return [(1, self.outcome.y == 0, working.mean)]

    def level_effects(self, eta: Floats) -> Floats:
        """The effect of each of the `sets`."""
        return self.working(eta).effects

    def baseline(self, working: Working, eta: Floats) -> Floats | None:
        """For a relative curve: each row's expected events over its ratio, exp η."""
        return working.mean * np.exp(-eta.clip(-WIDEST_ETA, WIDEST_ETA)) if self.relative else None

    @staticmethod
    def inverse(eta: Floats) -> Floats:
        """The way back from the link's scale."""
        return ratio_of(eta)

    @staticmethod
    def link(mean: float) -> float:
        """The way to it."""
        return float(np.log(mean))

    @classmethod
    def gain(cls, eta: Floats) -> Floats:
        """The slope of `inverse`."""
        return cls.inverse(eta)

    @staticmethod
    def variance(mean: Floats) -> Floats:
        """That of one trial or count."""
        return mean

    @classmethod
    def stratified(cls) -> type[Family]:
        """The model that ``strata()`` makes of this one."""
        return cls

    @classmethod
    def response(cls, column: pd.Series) -> pd.Series:
        """Code a response as numbers, and check their range."""
        column = labels_as_events(column)
        return pd.Series(as_floats(column), column.index, name=column.name, copy=False)

    @staticmethod
    def weighting(y: Floats, weights: Floats, patterns: list[Floats]) -> Weighting:
        """What the weights stand for."""
        return "relative"

    @staticmethod
    def sizes(weights: Floats | None, exposure: Floats | None) -> Floats | None:
        """What each row counts as in the distribution of x."""
        return exposure

    @classmethod
    def check(cls, y: Floats, weights: Floats, name: str) -> None:
        """Refuse a response that holds too little for a fit."""
        if y.max() == 0:
            raise CannotFit(
                f"{name!r} has no events. Check its coding, or use rows that have some."
            )
        sizes = cls.sizes(weights, None)
        if max(len(y), weights @ y if sizes is None else sizes.sum()) < FEWEST_ROWS:
            raise CannotFit(
                f"{name!r} is too little for a fit, which needs {FEWEST_ROWS} trials or events."
            )

    @staticmethod
    def has_contrast(y: Floats, sets: Ints) -> Bools:
        """Mark the sets that tell anything once they are conditioned out."""
        return np.bincount(sets, y) > 0

    def most_levels(self) -> float:
        """Of absorbed factors whose effects are estimated, before they would bias the rest."""
        return np.inf


def ratio_of(logarithm: Any) -> Floats:
    """exp, with 0 and ∞ for ratios beyond a double's sixteen digits, which no data could show."""
    beyond = np.abs(logarithm) > -np.log(np.finfo(float).eps)
    return np.exp(np.where(beyond, np.copysign(np.inf, logarithm), logarithm))
