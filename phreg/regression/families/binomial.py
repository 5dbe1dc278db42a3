"""Events among trials, on the scale of the log odds. Absorbed levels are conditioned out."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from phreg._arrays import Bools, Floats, Ints, are_whole
from phreg.inputs.columns import CannotFit
from phreg.inputs.outcome import refuse_rows
from phreg.inputs.weights import Weighting, weighting_of
from phreg.regression.families.base import WIDEST_ETA, Family, Outcome, Shifted, Working, ratio_of
from phreg.regression.families.conditional import Sets
from phreg.regression.families.levels import Levels
from phreg.smoothing.cells import Cells

EVENTS_PER_LEVEL = 10  # Peduzzi et al. (1996)
_STEP = 0.25  # of the tables in η; a line between their entries errs by under a thousandth


class Binomial(Family):
    key = name = "binomial"
    scale, ratio = "log odds", "odds ratio"
    subject, level = "the log odds of {}", "chance of {}"
    conditions = takes_totals = is_bounded = True
    on_log_axis = False

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self._successes, trials = outcome.y * outcome.weights, outcome.weights
        odds = self._successes.sum() / (trials - self._successes).sum()
        self.start = float(np.log(odds))
        self.events = self._successes if odds < 1 else trials - self._successes
        self.is_exact = outcome.counted and are_whole(self._successes)
        self._sets = (
            None if outcome.sets is None else Sets(outcome.sets, outcome.y, trials, self.is_exact)
        )

    def working(self, eta: Floats) -> Working:
        k, n, sets = self._successes, self.outcome.weights, self._sets
        effects = np.empty(0) if sets is None else sets.effects(eta)
        eta = (eta if sets is None else eta + effects[sets.codes]).clip(-WIDEST_ETA, WIDEST_ETA)
        inverse = 1 + np.exp(-eta)
        p, deviance = 1 / inverse, 2 * float((n - k) @ eta + n @ np.log(inverse))
        weight, levels, score = n * p * (1 - p), None, k - n * p
        if sets is not None:
            if sets.are_exact:
                p, weight, log_chance = sets.conditional(p)
                score, deviance = k - n * p, deviance + 2 * log_chance
            levels = Levels(sets.codes, weight)
            score = score + self._bias_correction(p, weight, levels)
        squares = (k * (1 - p) ** 2 + (n - k) * p**2) * weight / (n * p * (1 - p))
        pairs = weight * (n - 1) * (self.outcome.counted and not self.outcome.repeats)
        return Working(score, weight, deviance, levels, effects, p, squares, pairs)

    def _estimated(self) -> list[Ints]:
        """The factors that are not conditioned out."""
        sets = self._sets
        return self.outcome.others + ([] if sets is None or sets.are_exact else [sets.codes])

    def _bias_correction(self, p: Floats, weight: Floats, levels: Levels) -> Floats:
        """Firth's (1993) term for the leverage of estimated levels, which removes their bias."""
        leverage, sets = np.zeros(len(p)), self._sets
        assert sets is not None
        within = weight * (1 - sets.are_exact * weight / levels.weight[sets.codes])
        for codes in self._estimated():
            leverage += weight / np.bincount(codes, within)[codes]
        term = leverage * (0.5 - p) * (1 if self.outcome.counted else self.outcome.weights)
        return term - weight * (levels.loads @ levels.fitted(term / weight))

    def most_levels(self) -> float:
        own = sum(codes.max() for codes in self._estimated()[len(self.outcome.others) :])
        return self.events.sum() / EVENTS_PER_LEVEL - own

    def information(self, working: Working, change: Floats) -> Floats:
        p, eta = working.mean, (logit(working.mean) + change).clip(-WIDEST_ETA, WIDEST_ETA)
        return working.weight / (p * (1 - p)) * expit(eta) * expit(-eta)

    def extremes(self, working: Working) -> list[tuple[int, Bools, Floats]]:
        y, n, odds = self.outcome.y, self.outcome.weights, working.mean / (1 - working.mean)
        return [(1, y == 0, n * odds), (-1, y == 1, n / odds)]

    def shifted(self, working: Working, change: Floats, cells: Cells) -> Shifted:
        """A cell's expected share of events is tabulated, on the logit scale, against the shift."""
        p = working.mean
        size, place = working.weight / (p * (1 - p)), logit(p) + change
        observed, total = cells.total(working.score + size * p), cells.total(size)
        centre = cells.total(size * place) / total
        steps = (place - cells.expand(centre)).clip(-WIDEST_ETA, WIDEST_ETA) / _STEP
        whole = np.floor(steps)
        lowest, width, above = whole.min(), int(np.ptp(whole)) + 2, size * (steps - whole)
        index = cells.expand(np.arange(len(cells)) * width) + (whole - lowest).astype(int)
        mass = np.bincount(index, size - above, len(cells) * width)
        mass += np.bincount(index + 1, above, len(cells) * width)
        grid = np.arange(-WIDEST_ETA, WIDEST_ETA + _STEP, _STEP)
        eta, mass = _STEP * (lowest + np.arange(width))[:, None] + grid, mass.reshape(-1, width)
        table = np.log((mass @ expit(eta)) / (mass @ expit(-eta))).ravel()

        def at(cell: Ints, shift: Floats) -> tuple[Floats, Floats]:
            position = ((centre[cell] + shift + WIDEST_ETA) / _STEP).clip(0, len(grid) - 1.001)
            entry = position.astype(int)
            below = cell * len(grid) + entry
            rise = table[below + 1] - table[below]
            share = expit((table[below] + rise * (position - entry)).clip(-WIDEST_ETA, WIDEST_ETA))
            mean = total[cell] * share
            return observed[cell] - mean, mean * (1 - share) * rise / _STEP

        return at

    @staticmethod
    def inverse(eta: Floats) -> Floats:
        return np.asarray(expit(eta))

    @staticmethod
    def link(mean: float) -> float:
        return float(logit(mean))

    @classmethod
    def gain(cls, eta: Floats) -> Floats:
        return cls.inverse(eta) * (1 if cls.relative else expit(-eta))

    @staticmethod
    def variance(mean: Floats) -> Floats:
        return mean * (1 - mean).clip(1e-9)

    @classmethod
    def stratified(cls) -> type[Family]:
        return ConditionalLogistic

    @classmethod
    def response(cls, column: pd.Series) -> pd.Series:
        y, remedy = (
            super().response(column),
            "Use 0 and 1, or a proportion with its trials as weights",
        )
        refuse_rows(y, (y < 0) | (y > 1), "is outside 0 to 1", remedy)
        return y

    @staticmethod
    def weighting(y: Floats, weights: Floats, patterns: list[Floats]) -> Weighting:
        return weighting_of(y, weights, patterns, True)

    @staticmethod
    def sizes(weights: Floats | None, exposure: Floats | None) -> Floats | None:
        return weights

    @classmethod
    def check(cls, y: Floats, weights: Floats, name: str) -> None:
        if y.min() == 1:
            raise CannotFit(f"{name!r} is an event in every row. Check its coding.")
        super().check(y, weights, name)

    @staticmethod
    def has_contrast(y: Floats, sets: Ints) -> Bools:
        return (np.bincount(sets, y) > 0) & (np.bincount(sets, 1 - y) > 0)


class ConditionalLogistic(Binomial):
    """Matched sets, whose design fixes their cases. Only odds ratios have a meaning."""

    key, level = "conditional", "relative odds"
    relative = on_log_axis = True

    @staticmethod
    def inverse(eta: Floats) -> Floats:
        return ratio_of(eta)

    @staticmethod
    def link(mean: float) -> float:
        return Family.link(mean)
