"""Cox's partial likelihood, with Efron's rule for ties and a baseline hazard for each stratum.

Given the baseline, each row is a count with its cumulative hazard as exposure.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from phreg._arrays import Floats, Ints, run_starts, sort_with_order, sums_by
from phreg.inputs.columns import CannotFit, as_floats
from phreg.inputs.outcome import refuse_labels_as_status, refuse_rows
from phreg.regression.families.base import WIDEST_ETA, Family, Outcome, Working
from phreg.regression.families.binomial import EVENTS_PER_LEVEL
from phreg.regression.families.levels import Levels, dense

_PERIODS = 256  # a stratum; a risk set's mean changes little within one
_MOST_STEPS = 100


class Cox(Family):
    key = name = "cox"
    scale, ratio = "log hazard", "hazard ratio"
    subject, level = "the hazard", "relative hazard"
    relative = conditions = is_bounded = True

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        weight, n = outcome.weights, len(outcome.y)
        self.events, self.is_exact = outcome.y * weight, outcome.counted
        self._strata = np.zeros(n, int) if outcome.sets is None else outcome.sets
        entry, exit, order = _on_one_clock(outcome, self._strata)
        self._failed = order[outcome.y[order] > 0]
        first = run_starts(exit[self._failed])
        times, ties = exit[self._failed[first]], np.diff(first, append=len(self._failed))
        # A row is at risk at the event times from `_entry` up to, but not including, `_exit`.
        self._time, self._exit = np.repeat(np.arange(len(times)), ties), np.empty(n, int)
        self._exit[order] = times.searchsorted(exit[order], "right")
        self._entry = times.searchsorted(entry, "right")
        self._gone = (np.arange(len(self._time)) - first[self._time]) / ties[self._time]
        self._each = (np.bincount(self._time, weight[self._failed]) / ties)[self._time]
        stratum = self._strata[self._failed[first]]
        count = np.bincount(stratum)
        rank = np.arange(len(times)) - (count.cumsum() - count)[stratum]
        self._periods = run_starts(stratum * _PERIODS + rank * _PERIODS // count[stratum])

    def working(self, eta: Floats) -> Working:
        eta = self._levelled(eta)
        risk = self.outcome.weights * np.exp(eta)
        total, reached, exit = self._hazards(risk)
        # A row that meets no event tells nothing, but must not divide by zero.
        mean = np.maximum(risk * (exit - reached[self._entry]), 1e-12)
        deviance = 2 * float(self._each @ np.log(total) - self.events @ eta)
        levels = _RiskSets(self, risk, mean, reached, exit)
        none = np.zeros(len(eta))
        return Working(
            self.events - mean, mean, deviance, levels, none[:0], mean, self.events, none
        )

    def over_time(self, eta: Floats, z: Floats, by_row: bool) -> tuple[list[Floats], list[Floats]]:
        """For columns z times gᵏ: the scores for k = 0 and 1, and the information up to k = 2.

        g is the share that has failed before each time. The scores are totals, or `by_row`.
        """
        risk, failed = self.outcome.weights * np.exp(self._levelled(eta)), self._failed
        total, g = self._hazards(risk)[0], self._share_failed()
        mean = self._at_risk(risk[:, None] * z) / total[:, None]
        at_time = (sums_by(self._time, mean) / np.bincount(self._time)[:, None])[self._time]
        surprise = z.take(failed, axis=0) - at_time
        scores: list[Floats] = []
        information: list[Floats] = []
        for k in range(3):
            each = self._each * g**k
            exposed = risk * self._while_at_risk(each / total).clip(0)
            information.append((z.T * exposed) @ z - (mean.T * each) @ mean)
            counted = self.events[failed] * g**k
            if k < 2 and by_row:
                rows = risk[:, None] * self._while_at_risk((each / total)[:, None] * mean)
                rows -= exposed[:, None] * z
                rows[failed] += counted[:, None] * surprise
                scores.append(rows)
            elif k < 2:
                scores.append(counted @ surprise)
        return scores, information

    def _share_failed(self) -> Floats:
        """One less Kaplan and Meier's estimate just before each event, over all strata."""
        entry, exit = self.outcome.entry, self.outcome.exit
        assert exit is not None
        times, of_event, failing = np.unique(
            exit[self._failed], return_inverse=True, return_counts=True
        )
        entered = len(exit) if entry is None else np.sort(entry).searchsorted(times)
        surviving = np.cumprod(1 - failing / (entered - np.sort(exit).searchsorted(times)))
        return 1 - np.r_[1, surviving][of_event]

    def _levelled(self, eta: Floats) -> Floats:
        """All strata share one running sum, so none may have risks of another order."""
        sets = self.outcome.sets
        eta = eta - (eta.mean() if sets is None else (sums_by(sets, eta) / np.bincount(sets))[sets])
        return eta.clip(-WIDEST_ETA / 2, WIDEST_ETA / 2)

    def _at_risk(self, values: Floats) -> Floats:
        """The total of a column, or of several, over each event's risk set."""
        time, size = self._time, self._time[-1] + 2
        leaving = sums_by(self._exit, values, size) - sums_by(self._entry, values, size)
        at_risk, failing = leaving[:0:-1].cumsum(axis=0)[::-1], sums_by(time, values[self._failed])
        if values.ndim == 1:  # of risks, which round-off must not take below the events' own
            at_risk = np.maximum(at_risk, failing)
        return at_risk[time] - (self._gone * failing[time].T).T

    def _reached(self, steps: Floats) -> tuple[Floats, Floats]:
        """The running total of the events' `steps` before each time, and at each row's exit."""
        reached = np.insert(sums_by(self._time, steps).cumsum(axis=0), 0, 0, axis=0)
        exit = reached[self._exit]
        exit[self._failed] -= sums_by(self._time, (self._gone * steps.T).T)[self._time]
        return reached, exit

    def _while_at_risk(self, steps: Floats) -> Floats:
        reached, exit = self._reached(steps)
        return exit - reached[self._entry]

    def _hazards(self, risk: Floats) -> tuple[Floats, Floats, Floats]:
        """Each event's risk set, the cumulative hazard before each time, and at each row's exit."""
        total = self._at_risk(risk)
        return total, *self._reached(self._each / total)

    def level_effects(self, eta: Floats) -> Floats:
        """Those that give each stratum its events under one common baseline."""
        common, observed = (
            Cox(self.outcome._replace(sets=None)),
            np.bincount(self._strata, self.events),
        )
        effects = np.zeros(len(observed))
        for _ in range(_MOST_STEPS):
            risk = self.outcome.weights * np.exp(eta + effects[self._strata])
            _, reached, exit = common._hazards(risk)
            step = np.log(
                observed / np.bincount(self._strata, risk * (exit - reached[common._entry]))
            )
            effects += step
            if np.average(step**2, None, observed) < 1e-4:
                return effects
        raise CannotFit(
            "The absorbed levels share no baseline hazard. Put them in strata() instead."
        )

    def most_levels(self) -> float:
        """L levels inflate β by about L / events, and so its z by at most L / √events."""
        return float(min(self.events.sum() / EVENTS_PER_LEVEL, 2 * np.sqrt(self.events.sum())))

    def baseline(self, working: Working, eta: Floats) -> Floats | None:
        return super().baseline(working._replace(mean=working.mean / self.outcome.weights), eta)

    @classmethod
    def response(cls, column: pd.Series) -> pd.Series:
        refuse_labels_as_status(column)
        y = as_floats(column)
        y = y - 1 if y.max() == 2 and y.min() >= 1 else y  # as in R, 1 and 2 are censored and dead
        remedy = (
            "Code events as 1 and censoring as 0. With competing risks, take one cause at a time, "
            "as in Surv(time, status == 1), or fit the rows that R's survival::finegray() gives"
        )
        refuse_rows(column, ~np.isin(y, (0, 1)), "is not an event", remedy)
        return pd.Series(y, column.index, name=column.name, copy=False)


def _on_one_clock(outcome: Outcome, strata: Ints) -> tuple[Ints, Ints, Ints]:
    """Entries and exits as ranks, with the strata one after another, and the order of the exits."""
    assert outcome.exit is not None
    n, times = (
        len(strata),
        outcome.exit if outcome.entry is None else np.r_[outcome.exit, outcome.entry],
    )
    ordered, order = sort_with_order(times)
    rank = np.empty(len(times), int)
    rank[order] = np.cumsum(np.r_[True, ordered[1:] > ordered[:-1]])
    origin, order = strata * (len(times) + 1), order[order < n]
    order = order[np.argsort(strata[order], kind="stable")]
    return origin + (0 if outcome.entry is None else rank[n:]), origin + rank[:n], order


class _RiskSets(Levels):
    """The baseline's level in each period. A row lies in those through which it is at risk.

    `table` holds integrals against the baseline hazard, up to the edges of the periods.
    """

    def __init__(self, cox: Cox, risk: Floats, mean: Floats, reached: Floats, exit: Floats) -> None:
        edges, n = reached[np.append(cox._periods, -1)], len(risk)
        self._width = np.maximum(np.diff(edges), 1e-300)
        period = np.repeat(
            np.arange(len(self._width)), np.diff(cox._periods, append=len(reached) - 1)
        )
        last, first = (
            period[np.maximum(cox._exit - 1, 0)],
            period[cox._entry.clip(max=len(period) - 1)],
        )
        late = (exit - edges[last]) / self._width[last]
        early = (reached[cox._entry] - edges[first]) / self._width[first]
        places = np.c_[last, last + 1, first, first + 1].ravel()
        shape, rows = (n, len(edges)), 4 * np.arange(n + 1)
        shares = np.c_[1 - late, late, early - 1, -early] * (cox._exit > cox._entry)[:, None]
        self._exposure = csr_array(((shares * risk[:, None]).ravel(), places, rows), shape).T
        shares *= (risk / mean)[:, None]
        self.loads = csr_array((shares.ravel(), places, rows), shape)
        self._events, self._last = cox.events, last
        self.weight = self.totals(np.ones(n))

    def totals(self, columns: Any) -> Any:
        later = np.cumsum(dense(self._exposure @ columns)[:0:-1], axis=0)[::-1]
        return (later.T * self._width).T

    def table(self, means: Floats) -> Floats:
        integrals = np.cumsum((means.T * self._width).T, axis=0)
        return np.concatenate((np.zeros((1, *means.shape[1:])), integrals))

    @property
    def timing(self) -> csr_array:  # type: ignore[override]
        """An event is compared with its own risk set, and not with all that its row was in."""
        rate, n = 1 / self._width[self._last], len(self._last)
        places = np.c_[self._last, self._last + 1].ravel()
        own = csr_array(
            (np.c_[-rate, rate].ravel(), places, 2 * np.arange(n + 1)), self.loads.shape
        )
        return csr_array((self.loads - own) * self._events[:, None])
