"""The pilot fit, by Newton's method: a broken line in x, any factors, and the covariates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phreg._arrays import Floats
from phreg.regression.families.base import Family, Working
from phreg.regression.working.sweep import EFFECT_SD, Nuisance, Solution, Sweep

_MOST_STEPS = 60
# Newton's next step is about the square of this one; stop when that is a 30th of a standard error.
_SETTLED, _SMALL_MOVE = 1e-3, 0.01
_SAFE_MOVE = 1.0  # in η; over no more than this a step cannot overshoot


@dataclass(frozen=True, eq=False)
class Pilot:
    """The `solution` after the last `step`, and the likelihood and equations that gave that step.

    `eta` is where the likelihood was taken, and `move` what the step added to it.
    """

    working: Working
    sweep: Sweep
    solution: Solution
    step: Solution
    eta: Floats
    move: Floats
    converged: bool

    @property
    def residual(self) -> Floats:
        """That of the working response."""
        return self.working.score / self.working.weight - self.sweep.less_levels(self.move)


def maximise(
    family: Family, nuisance: Nuisance, columns: Floats, n_straight: int, start: Solution | None
) -> Pilot:
    """Under a link, the columns after the first `n_straight` have a weak prior."""
    prior = family.linked * (np.arange(columns.shape[1]) >= n_straight) / EFFECT_SD**2
    line, others = nuisance.line, nuisance.others
    at = start or Solution(
        np.full(line.shape[1], family.start), np.zeros(others.shape[1]), np.zeros(len(prior))
    )

    def predictor(own: Solution) -> Floats:
        eta = line @ own.heights
        for matrix, coefficients in ((others, own.others), (columns, own.columns)):
            if coefficients.any():
                eta += matrix @ coefficients
        return eta

    def pull(own: Solution) -> Solution:
        return Solution(
            nuisance.line_prior @ own.heights,
            nuisance.others_prior @ own.others,
            prior * own.columns,
        )

    def penalty(own: Solution) -> float:
        return float(np.concatenate(own) @ np.concatenate(pull(own)))

    eta = predictor(at)
    working, steps_left = family.working(eta), _MOST_STEPS
    while True:
        weight, score = working.weight, working.score
        sweep = Sweep(nuisance, columns, weight, working.levels, prior)
        gradient = Solution(line.T @ score, others.T @ score, score @ columns)
        step = sweep.solve(_plus(gradient, pull(at), -1))
        move = predictor(step)
        if not family.linked:
            return Pilot(working, sweep, _plus(at, step, 1), step, eta, move, True)
        within = sweep.less_levels(move) ** 2
        settled = (
            weight @ within**2 < 4 * _SETTLED and weight @ within < _SMALL_MOVE**2 * weight.sum()
        )
        if settled or not steps_left:
            return Pilot(working, sweep, _plus(at, step, 1), step, eta, move, bool(settled))
        before, share = working.deviance + penalty(at), 1.0
        del sweep, working  # a million rows have no room for two
        while True:
            working = family.working(eta + share * move)
            gained = working.deviance + penalty(_plus(at, step, share)) <= before
            if gained or share**2 * within.max() < _SAFE_MOVE**2:
                break
            share /= 2
        at, eta, steps_left = _plus(at, step, share), eta + share * move, steps_left - 1


def _plus(first: Solution, second: Solution, share: float) -> Solution:
    return Solution(*(a + share * b for a, b in zip(first, second, strict=True)))
