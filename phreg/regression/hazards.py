"""The score test of proportional hazards (Grambsch and Therneau, 1994), term by term."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from phreg._arrays import Floats, sums_by, unsorted
from phreg.regression.covariance.moments import SMALLEST_PVALUE, between_tables, pooled_df
from phreg.regression.covariance.survey import linearised
from phreg.regression.data import RegressionData
from phreg.regression.families.base import Outcome
from phreg.regression.families.cox import Cox
from phreg.regression.fit import Fit
from phreg.regression.working.knots import Distribution
from phreg.regression.working.sweep import gram_of, pseudo_inverse
from phreg.regression.working.terms import Spline

_CURVE_DF = 3  # enough for a U whose depth changes, or for hazards that cross and average out
_MOST_STEPS, _SMALL_MOVE = 10, 0.03  # in η; the score's correction takes up any last step


def proportional_hazards(fit: Fit) -> pd.DataFrame:
    """For the curve and each term, whether its effect changes with Kaplan and Meier's time."""
    data = fit.data
    if data.exit is None:
        raise ValueError("Only a Cox model has hazards. Write its response as Surv(time, event).")
    spline = curve_spline(data.x)
    scores, covariances = zip(*(_scores(fit, own, spline) for own in data.tables), strict=True)
    score, within = np.mean(scores, axis=0), np.mean(covariances, axis=0)
    terms, rows = np.array([data.axis.name] * (spline.width + 1) + list(data.terms)), {}
    for term in dict.fromkeys(terms.tolist()):
        own = np.ix_(terms == term, terms == term)
        inverse = pseudo_inverse(within[own], within[own].diagonal())
        rank, df = round(np.sum(inverse * within[own])), _design_df(data)
        statistic = score[terms == term] @ inverse @ score[terms == term]
        if len(scores) > 1 and rank:  # the term's columns share one fraction of missing information
            between = between_tables(np.array(scores))[terms == term]
            missing = 1 - 1 / (1 + np.sum(inverse @ between * between) / rank)
            statistic *= 1 - missing
            df = float(pooled_df(np.array(df), missing / np.sqrt(rank), len(scores)))
        spare = max(df - rank + 1, 1)  # Hotelling's, as the covariance is estimated
        pvalue = fdtrc(rank, spare, statistic / rank * spare / df) if rank else np.nan
        rows[term] = statistic, rank, max(pvalue, SMALLEST_PVALUE)
    table = pd.DataFrame.from_dict(rows, "index", columns=["statistic", "df", "pvalue"])
    return table.rename_axis("term")


def curve_spline(x: Floats) -> Spline:
    """What the curve's columns hold beside x itself."""
    return Spline.basis(Distribution(x, None).knots_at_most(_CURVE_DF))


def _design_df(data: RegressionData) -> float:
    if data.sampling is not None:
        return data.sampling.df
    return 1e9 if data.clusters is None else int(data.clusters.max())


def _scores(fit: Fit, data: RegressionData, spline: Spline) -> tuple[Floats, Floats]:
    """Those of each column times time, less what refitting the columns would take; with covariance.

    That is the information, unless the rows have weights or clusters.
    """
    columns = np.c_[data.x, spline(data.x)]
    columns = columns if data.covariates is None else np.c_[columns, data.covariates]
    columns -= np.ones(len(columns)) @ columns / len(columns)  # far faster than mean()
    codes = [own.codes for own in data.absorbed]
    sets = codes[data.absorbed_by_role()[0]] if codes else None
    weights = np.ones(len(data.x)) if data.weights is None else data.weights
    cox = Cox(Outcome(data.y, weights, True, False, None, data.entry, data.exit, sets, []))
    fitted = [
        first.levels.get_indexer(own.levels)[own.codes]
        for first, own in zip(fit.data.absorbed, data.absorbed, strict=True)
    ]
    (x, order), level = data.by_x, fit.intervals.smoother.level(fit.cells.x)
    eta = unsorted(np.interp(x, fit.cells.x, level), order)
    eta += np.nan_to_num(fit.effect(data.covariates, list(fitted)))
    is_robust = data.weights is not None or data.clusters is not None
    for _ in range(_MOST_STEPS):  # smoothing left the columns short of their maximum
        scores, information = cox.over_time(eta, columns, by_row=is_robust)
        inverse = pseudo_inverse(information[0], information[0].diagonal())
        move = columns @ (inverse @ np.atleast_2d(scores[0]).sum(axis=0))
        if (size := np.sqrt(np.average(move**2, None, cox.events))) < _SMALL_MOVE:
            break
        eta += move / max(size, 1)
    spent = information[1] @ inverse
    residuals = scores[1] - scores[0] @ spent.T
    if not is_robust:
        return residuals, information[2] - spent @ information[1]
    total = residuals.sum(axis=0)
    # A real departure is in every row's residual, and must not count as noise.
    residuals -= np.outer(cox.events / cox.events.sum(), total)
    sums = residuals if data.clusters is None else sums_by(data.clusters, residuals)
    if data.sampling is not None:
        return total, linearised(data.sampling, sums, sums)
    return total, gram_of(sums) * len(sums) / (len(sums) - 1)
