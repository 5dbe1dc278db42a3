"""Cox's partial likelihood, with Efron's rule for ties, as a Poisson model.

Given the baseline hazard, each row is a count with its cumulative hazard as exposure. The
baseline's own error matters only where it changes slowly, so a few cosines in time carry it.
"""

import numpy as np

from phreg._arrays import Floats, cross, run_starts, sort_with_order
from phreg.regression.prepare.families import Baseline, Family, Working

_COSINES = 4


class Cox(Family):
    def __init__(
        self, event: Floats, entry: Floats | None, exit: Floats, weight: Floats | None
    ) -> None:
        self._weight = np.ones(len(event)) if weight is None else weight
        self.events, self.start, self.counted = event * self._weight, 0.0, weight is None
        ordered, order = sort_with_order(exit)
        self._failed = order[event[order] > 0]
        first = run_starts(exit[self._failed])
        times, ties = exit[self._failed[first]], np.diff(first, append=len(self._failed))
        self._time, self._exit = np.repeat(np.arange(len(times)), ties), np.empty(len(exit), int)
        self._exit[order] = times.searchsorted(ordered, "right")
        self._entry = None if entry is None else times.searchsorted(entry, "right")
        self._gone = (np.arange(len(self._time)) - first[self._time]) / ties[self._time]
        self._mass = np.bincount(self._time, self._weight[self._failed])
        self._each = (self._mass / ties)[self._time]
        rank = (self._mass.cumsum() - self._mass / 2) / self._mass.sum()
        self._waves = np.cos(np.pi * np.outer(rank, np.arange(1, min(_COSINES + 1, len(times)))))

    def working(self, eta: Floats) -> Working:
        risk, time, size = self._weight * np.exp(eta.clip(-30, 30)), self._time, len(self._mass) + 1
        leaving = np.bincount(self._exit, risk, size)
        if self._entry is not None:
            leaving -= np.bincount(self._entry, risk, size)
        at_risk, failing = leaving[:0:-1].cumsum()[::-1], np.bincount(time, risk[self._failed])
        total = np.maximum(at_risk, failing)[time] - self._gone * failing[time]
        hazard = np.bincount(time, self._each / total)
        spared = np.bincount(time, self._gone * self._each / total)

        def integral(values: Floats) -> Floats:
            """Of each column over each row's time at risk, against the baseline hazard."""
            reached = np.pad(np.cumsum(values * hazard[:, None], axis=0), ((1, 0), (0, 0)))
            own = reached.take(self._exit, axis=0)
            if self._entry is not None:
                own -= reached.take(self._entry, axis=0)
            if spared.any():
                own[self._failed] -= (values * spared[:, None])[time]
            return own

        integrals = integral(np.c_[np.ones(len(hazard)), self._waves])
        # A row that meets no event tells nothing, but must not divide by zero.
        expected = np.maximum(integrals[:, 0], 1e-9 * hazard.sum())
        mean, baseline = risk * expected, integrals[:, 1:] / expected[:, None]
        within = (self._waves.T * self._mass) @ self._waves - cross(baseline, mean, baseline)
        deviance = 2 * (self._each @ np.log(total) - self.events @ eta)
        scores = self._waves.take(self._exit - 1, axis=0)
        scores -= baseline
        scores *= self.events[:, None]
        hidden = Baseline(baseline, scores, within, expected)
        return Working(self.events - mean, mean, deviance, self.events, hidden)
