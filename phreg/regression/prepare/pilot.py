"""The pilot fit: a broken line in x, any absorbed factors, and the covariates' columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from phreg._arrays import Floats, Ints, cross, sums_by
from phreg.regression.prepare.families import Family, Working
from phreg.regression.prepare.sweep import Nuisance, Sweep

_MOST_STEPS = 50
# Newton's next step is about the square of this one; stop when that is a 30th of a standard error.
_SETTLED, _SMALL_MOVE = 1e-3, 0.01


@dataclass(frozen=True, eq=False)
class Step:
    """One weighted least-squares fit of the working response.

    `free` is what the line and the factors leave of the `columns`, which end with any baseline's.
    """

    working: Working
    sweep: Sweep
    response: Floats
    columns: Floats
    free: Floats
    information: Floats
    inverse: Floats
    coefficients: Floats
    residual: Floats

    @classmethod
    def of(cls, family: Family, nuisance: Nuisance, columns: Floats, eta: Floats) -> Step:
        working, q = family.working(eta), columns.shape[1]
        weight, sweep = working.weight, Sweep(nuisance, working.weight)
        response = eta + working.score / weight
        if working.baseline is not None:
            columns = np.concatenate((columns, working.baseline.columns), axis=1)
        free, left = sweep.remove(columns), sweep.remove(response[:, None])[:, 0]
        # Against the columns themselves, and not `free`, so that any prior counts too.
        information, score = cross(free, weight, columns), (left * weight) @ columns
        if working.baseline is not None:
            information[q:, q:] += working.baseline.information
            score[q:] += working.baseline.scores.sum(axis=0)
        inverse = _inverse(information)
        coefficients = inverse @ score
        residual = left - free @ coefficients
        return cls(
            working, sweep, response, columns, free, information, inverse, coefficients, residual
        )

    def change(self) -> Floats:
        """How far this step moved each coefficient."""
        total = self.working.score @ self.columns
        if (baseline := self.working.baseline) is not None:
            total[len(total) - baseline.scores.shape[1] :] += baseline.scores.sum(axis=0)
        return self.inverse @ total

    def pvalue(self, added: Floats, clusters: Ints | None) -> float:
        """The robust score test of adding some columns."""
        weight, left = self.working.weight, self.sweep.remove(np.ascontiguousarray(added))
        shares = self.inverse @ cross(self.free, weight, left)
        left -= self.free @ shares
        scores = left * (weight * self.residual)[:, None]
        if (baseline := self.working.baseline) is not None:
            scores -= baseline.scores @ shares[len(shares) - baseline.scores.shape[1] :]
        # Columns that the fit holds already leave only round-off.
        scores = scores[:, weight @ left**2 > 1e-9 * (weight @ added**2)]
        if not scores.size:
            return 1.0
        if clusters is not None:
            scores = sums_by(clusters, scores)
        total = scores.sum(axis=0)
        return float(chdtrc(len(total), total @ _inverse(scores.T @ scores) @ total))


def maximise(family: Family, nuisance: Nuisance, columns: Floats, eta: Floats) -> Step:
    """Iterate from η to the penalised maximum, and give the last step."""
    steps_left = _MOST_STEPS if nuisance.penalised else 0
    while True:
        step = Step.of(family, nuisance, columns, eta)
        if not steps_left:
            return step
        q, weight, deviance = columns.shape[1], step.working.weight, step.working.deviance
        move = step.response - step.residual - step.columns[:, q:] @ step.coefficients[q:] - eta
        squares = move * move
        if (
            weight @ squares**2 < 4 * _SETTLED
            and np.average(squares, None, weight) < _SMALL_MOVE**2
        ):
            return step
        del step  # a million rows have no room for two
        while np.abs(move).max() > 3 and family.working(eta + move).deviance > deviance:
            move /= 2
        eta, steps_left = eta + move, steps_left - 1


def _inverse(information: Floats) -> Floats:
    scale = np.sqrt(np.abs(np.outer(information.diagonal(), information.diagonal()))) + 1e-300
    return np.linalg.pinv(information / scale, 1e-11, hermitian=True) / scale
